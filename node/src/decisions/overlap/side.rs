//! One other body of unmerged work: a checkout, a branch or the trunk.

use std::collections::BTreeSet;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use presence_proto::footprint::{Footprint, Shapes};
use presence_proto::label::RefName;
use presence_proto::session::{Kind, Session};
use presence_proto::text::{Line, Name, RepoPath};
use presence_proto::time::Timestamp;
use presence_repo::checkout::Snapshot;
use presence_repo::compare::work::Work;

use super::duplicates::SideTopics;
use super::moved::is_at_rest;
use crate::api::Source;

/// Work that nobody has touched for this long is unlikely ever to be merged.
pub const PARKED_FOR: Duration = Duration::from_secs(7 * 24 * 3600);

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum SideId {
    /// A checkout of this machine.
    Here(Name),
    /// A checkout of another machine. It has no name if that machine runs Harnery.
    Elsewhere(RefName, Option<Name>),
    /// A branch on the remote, such as `origin/topic`.
    Pushed(String),
}

#[derive(Debug)]
pub struct Side {
    pub id: SideId,
    /// `None` for a checkout of this machine that has no session and no unshared work.
    pub source: Option<Source>,
    /// The sessions, with their times by our clock. Only a side whose source is `session` has any.
    pub sessions: Vec<Session>,
    /// This is empty for a branch, whose content is merged instead.
    pub footprint: Arc<Footprint>,
    pub about: About,
    /// Only a checkout of this machine has a snapshot, once it is scanned.
    pub snapshot: Option<Arc<Snapshot>>,
    /// Paths that this side touches and its footprint lacks: those that a session has announced or
    /// is about to edit, or all that a branch changes.
    pub(super) other_paths: Arc<BTreeSet<RepoPath>>,
    pub(super) topics: OnceLock<SideTopics>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct About {
    pub user: Option<Name>,
    pub branch: Option<Name>,
    pub head: Option<Name>,
    /// The subject of a pushed branch's latest commit.
    pub title: Option<Line>,
    /// When the work last changed, by our clock.
    pub changed_at: Timestamp,
    /// `None` where its machine does not say.
    pub has_unpushed: Option<bool>,
    /// What another machine adds to its footprint.
    pub shapes: Option<Shapes>,
}

impl About {
    pub fn of(snapshot: &Snapshot) -> Self {
        Self {
            user: snapshot.user.as_deref().map(Name::from),
            branch: snapshot.branch.as_deref().map(Name::from),
            head: snapshot.head.as_deref().map(Name::from),
            title: None,
            changed_at: snapshot.last_activity.unwrap_or(snapshot.scanned_at),
            has_unpushed: Some(snapshot.unpushed),
            shapes: None,
        }
    }
}

impl SideId {
    /// Returns `None` for this machine, and for a branch.
    pub fn machine(&self) -> Option<&RefName> {
        match self {
            Self::Elsewhere(machine, _) => Some(machine),
            Self::Here(_) | Self::Pushed(_) => None,
        }
    }

    /// Returns `None` for a branch, and for a machine that runs Harnery.
    pub fn checkout(&self) -> Option<&Name> {
        match self {
            Self::Here(checkout) | Self::Elsewhere(_, Some(checkout)) => Some(checkout),
            Self::Elsewhere(_, None) | Self::Pushed(_) => None,
        }
    }

    /// The key of this side in the store. `us` is this machine.
    pub fn key(&self, us: &RefName) -> String {
        match self {
            Self::Here(checkout) => format!("{us} {:?}", Some(checkout)),
            Self::Elsewhere(machine, checkout) => format!("{machine} {checkout:?}"),
            Self::Pushed(name) => name.clone(),
        }
    }
}

impl Side {
    /// A checkout without sessions counts as parked if it has unshared work that is recent enough.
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
        let source = if !sessions.is_empty() {
            Some(Source::Session)
        } else if is_parked {
            Some(Source::Parked)
        } else {
            None
        };
        Self {
            id,
            source,
            sessions,
            footprint,
            about,
            snapshot: None,
            other_paths,
            topics: OnceLock::new(),
        }
    }

    pub fn pushed(
        name: String,
        source: Source,
        about: About,
        changed: Arc<BTreeSet<RepoPath>>,
    ) -> Self {
        Self {
            id: SideId::Pushed(name),
            source: Some(source),
            sessions: Vec::new(),
            footprint: Arc::default(),
            about,
            snapshot: None,
            other_paths: changed,
            topics: OnceLock::new(),
        }
    }

    /// A checkout's work. That of another machine is made anew, so that only its record is kept.
    pub fn work(&self) -> Arc<Work> {
        match &self.snapshot {
            Some(snapshot) => snapshot.work.clone(),
            None => Arc::new(Work::of_record(&self.footprint, self.about.shapes.as_ref())),
        }
    }

    pub fn has_changed(&self, path: &str) -> bool {
        self.footprint.file(path).is_some()
            || (matches!(self.id, SideId::Pushed(_)) && self.other_paths.contains(path))
    }

    /// Whether this is a checkout of that branch. It is never true of the trunk.
    pub fn works_on(&self, branch: &Self) -> bool {
        let ours = &self.about;
        let theirs = &branch.about;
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
        let workers = || {
            self.sessions
                .iter()
                .filter(|session| session.kind != Kind::Checkout)
        };
        let listing = workers()
            .filter(|session| session.files.contains(path))
            .min_by_key(|session| session.task.is_none());
        let mut top_level = workers().filter(|session| session.kind != Kind::Subagent);
        let only_one = match (top_level.next(), top_level.next()) {
            (Some(only), None) => Some(only),
            _ => None,
        };
        listing
            .or(only_one)
            .or_else(|| {
                self.sessions
                    .iter()
                    .find(|session| session.kind == Kind::Checkout)
            })
            .or(self.sessions.first())
    }

    /// Whether comparing with this side gives the same result as comparing with `other`.
    pub(super) fn compares_as(&self, other: &Self) -> bool {
        let place = |side: &Self| {
            side.snapshot.as_ref().map(|snapshot| {
                (
                    snapshot.work.clone(),
                    snapshot.target.clone(),
                    snapshot.is_parsing,
                    snapshot.attributes.clone(),
                )
            })
        };
        self.id == other.id
            && self.source == other.source
            && self.footprint == other.footprint
            && self.about.user == other.about.user
            && is_at_rest(self, false) == is_at_rest(other, false)
            && self.about.head == other.about.head
            && self.about.branch == other.about.branch
            && self.about.shapes == other.about.shapes
            && place(self) == place(other)
            && self.has_same_unlisted_changes(other)
    }

    /// The changed files that a footprint leaves out, such as excluded ones, are read only when they
    /// are merged. Nothing tells whether those have changed, so each scan may have changed them.
    fn has_same_unlisted_changes(&self, other: &Self) -> bool {
        let (Some(one), Some(another)) = (&self.snapshot, &other.snapshot) else {
            return true;
        };
        let lists_all = |snapshot: &Snapshot| {
            let mut paths = snapshot.uncommitted.iter();
            paths.all(|path| snapshot.footprint.file(path).is_some())
        };
        Arc::ptr_eq(one, another) || (lists_all(one) && lists_all(another))
    }
}
