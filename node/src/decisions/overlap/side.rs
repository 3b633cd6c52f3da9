//! One other body of unmerged work: a checkout, a branch or the trunk.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::Duration;

use presence_proto::footprint::Footprint;
use presence_proto::label::RefName;
use presence_proto::session::{Kind, Session};
use presence_proto::text::{Name, RepoPath};
use presence_proto::time::Timestamp;
use presence_proto::unmerged::Break;
use presence_repo::checkout::Snapshot;

use crate::api::Source;

/// Work that nobody has touched for this long is unlikely ever to be merged.
pub const PARKED_FOR: Duration = Duration::from_secs(7 * 24 * 3600);

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum SideId {
    /// A checkout of this machine.
    Here(Name),
    /// Harnery names no checkouts.
    Elsewhere(RefName, Option<Name>),
    /// As in `origin/topic`.
    Pushed(String),
}

#[derive(Debug)]
pub struct Side {
    pub id: SideId,
    /// `None` for a checkout of this machine that has no session and no unshared work.
    pub source: Option<Source>,
    /// With their times by our clock. Only the source `session` has any.
    pub sessions: Vec<Session>,
    /// Empty for a branch, whose content is merged instead.
    pub footprint: Arc<Footprint>,
    pub about: About,
    /// For a checkout of this machine, once it is scanned.
    pub snapshot: Option<Arc<Snapshot>>,
    /// Paths that it touches and the footprint lacks: those that a session has announced or is about
    /// to edit, or all that a branch changes.
    pub(super) other_paths: Arc<BTreeSet<RepoPath>>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct About {
    pub user: Option<Name>,
    pub branch: Option<Name>,
    pub head: Option<Name>,
    /// By our clock.
    pub changed_at: Timestamp,
    /// `None` where its machine does not say.
    pub has_unpushed: Option<bool>,
    pub breaks: Arc<BTreeMap<(RepoPath, Name), Break>>,
}

impl About {
    pub fn of(snapshot: &Snapshot) -> Self {
        let [user, branch, head] = [&snapshot.user, &snapshot.branch, &snapshot.head]
            .map(|it| it.as_deref().map(Name::from));
        let changed_at = snapshot.last_activity.unwrap_or(snapshot.scanned_at);
        Self {
            user,
            branch,
            head,
            changed_at,
            has_unpushed: Some(snapshot.unpushed),
            breaks: snapshot.breaks.clone(),
        }
    }
}

impl SideId {
    /// `None` for this one, and for a branch.
    pub fn machine(&self) -> Option<&RefName> {
        match self {
            Self::Elsewhere(machine, _) => Some(machine),
            Self::Here(_) | Self::Pushed(_) => None,
        }
    }

    /// `None` for a branch, and for Harnery.
    pub fn checkout(&self) -> Option<&Name> {
        match self {
            Self::Here(checkout) | Self::Elsewhere(_, Some(checkout)) => Some(checkout),
            Self::Elsewhere(_, None) | Self::Pushed(_) => None,
        }
    }

    /// Stands for it in the store. `us` is this machine.
    pub fn key(&self, us: &RefName) -> String {
        match self {
            Self::Here(checkout) => format!("{us} {:?}", Some(checkout)),
            Self::Elsewhere(machine, checkout) => format!("{machine} {checkout:?}"),
            Self::Pushed(name) => name.clone(),
        }
    }
}

impl Side {
    /// Without sessions, it counts as parked if it has unshared work that is recent enough.
    pub fn checkout(
        id: SideId,
        sessions: Vec<Session>,
        footprint: Arc<Footprint>,
        about: About,
        now: Timestamp,
    ) -> Self {
        let listed = sessions.iter().flat_map(|session| &session.files);
        let other_paths = Arc::new(
            listed
                .filter(|path| footprint.file(path).is_none())
                .cloned()
                .collect(),
        );
        let is_unshared = about.has_unpushed != Some(false)
            || footprint.files().iter().any(|file| !file.committed);
        let is_parked = !footprint.is_empty() && is_unshared && now < about.changed_at + PARKED_FOR;
        let source = if sessions.is_empty() {
            is_parked.then_some(Source::Parked)
        } else {
            Some(Source::Session)
        };
        Self {
            id,
            source,
            sessions,
            footprint,
            about,
            snapshot: None,
            other_paths,
        }
    }

    pub fn pushed(
        name: String,
        source: Source,
        about: About,
        changed: Arc<BTreeSet<RepoPath>>,
    ) -> Self {
        let (id, sessions, footprint) = (SideId::Pushed(name), Vec::new(), Arc::default());
        Self {
            id,
            source: Some(source),
            sessions,
            footprint,
            about,
            snapshot: None,
            other_paths: changed,
        }
    }

    pub fn has_changed(&self, path: &str) -> bool {
        self.footprint.file(path).is_some()
            || (matches!(self.id, SideId::Pushed(_)) && self.other_paths.contains(path))
    }

    /// Whether this is a checkout of that branch, which the trunk is not.
    pub fn works_on(&self, branch: &Self) -> bool {
        let (ours, theirs) = (&self.about, &branch.about);
        branch.source == Some(Source::Branch)
            && !matches!(self.id, SideId::Pushed(_))
            && (ours.branch == theirs.branch || ours.head == theirs.head)
    }

    /// Its paths that git passes through a filter.
    pub fn filtered(&self) -> &BTreeSet<String> {
        const NONE: &BTreeSet<String> = &BTreeSet::new();
        self.snapshot
            .as_ref()
            .map_or(NONE, |snapshot| &snapshot.filtered)
    }

    pub fn has_expired(&self, now: Timestamp) -> bool {
        self.source == Some(Source::Parked) && self.about.changed_at + PARKED_FOR <= now
    }

    /// The session whose work `path` is: one that lists it, or else the only one there, or else the checkout itself.
    pub fn owner(&self, path: &RepoPath) -> Option<&Session> {
        let workers = || self.sessions.iter().filter(|it| it.kind != Kind::Checkout);
        let listing = workers()
            .filter(|it| it.files.contains(path))
            .min_by_key(|it| it.task.is_none());
        let mut leaders = workers().filter(|it| it.kind != Kind::Subagent);
        let (first, second) = (leaders.next(), leaders.next());
        listing
            .or(first.filter(|_| second.is_none()))
            .or_else(|| self.sessions.iter().find(|it| it.kind == Kind::Checkout))
            .or(self.sessions.first())
    }

    /// Whether a comparison with it comes out as one with `other` does.
    pub(super) fn compares_as(&self, other: &Self) -> bool {
        let place = |side: &Self| {
            side.snapshot
                .as_ref()
                .map(|it| (it.base.clone(), it.target.clone()))
        };
        (&self.id, self.source, &self.footprint) == (&other.id, other.source, &other.footprint)
            && (&self.about.head, &self.about.branch) == (&other.about.head, &other.about.branch)
            && self.about.breaks == other.about.breaks
            && place(self) == place(other)
    }
}
