//! Stores the new version of a path, and decides what has become of the one before it.

use std::path::Path;

use anyhow::Result;
use gix::bstr::{BStr, ByteSlice};
use presence_proto::text::{Name, RepoPath};
use presence_proto::time::Timestamp;

use super::action::{Action, Running, Tool, work_as_one};
use super::news::{Fate, News};
use super::remains::{Gone, Remains};
use super::store::Store;
use super::texts::{InGit, Repository, Texts};
use super::version::{Edit, State, Successor, Version};
use super::{MAX_FILES, MAX_STORE_BYTES};
use crate::checkout::disk::{Object, OnDisk};

/// Of the edits in one version, those that are followed. Each costs a comparison when the file changes.
const MAX_EDITS: usize = 6;
/// Of a path's lost and stashed versions, those whose return is noticed.
const MAX_AWAITED: u32 = 3;
/// For news of a claim, which is not withdrawn with any version.
const NO_VERSION: i64 = 0;

/// A path as it was just found.
pub struct Sighting<'a> {
    /// In its own repository.
    pub path: &'a BStr,
    pub on_disk: OnDisk,
    pub committed: Option<Object>,
    pub is_uncommitted: bool,
}

impl Sighting<'_> {
    fn id(&self) -> Option<&str> {
        self.on_disk
            .object
            .as_ref()
            .map(|object| object.id.as_str())
    }

    fn base(&self) -> Option<String> {
        self.committed.as_ref().map(|object| object.id.clone())
    }

    /// A missing file reads as an empty one.
    fn text(&self) -> Option<&[u8]> {
        if self.on_disk.object.is_none() {
            Some(&[])
        } else {
            self.on_disk.content.as_deref()
        }
    }
}

/// One look at one checkout.
pub struct Succession<'a> {
    pub store: &'a Store,
    pub root: &'a Path,
    running: &'a Running,
    now: Timestamp,
    present_count: Option<usize>,
    /// The ids of the new versions, since a file that has gone may only have been moved.
    ids_seen: Vec<String>,
    pub added_bytes: u64,
    /// Whether an untracked file was passed over, because the checkout has too many.
    pub is_crowded: bool,
}

/// One path's change, while it is being judged.
struct Change<'a> {
    texts: Texts<'a>,
    sighting: &'a Sighting<'a>,
    /// From the checkout's root.
    path: RepoPath,
    cause: Option<&'a Action>,
    running: &'a Running,
}

/// What a change has done to the version before it.
struct Outcome {
    state: State,
    /// The edits that are still uncommitted in the file.
    surviving: Vec<Edit>,
    /// The sessions to tell that their work has left.
    bereft: Vec<Name>,
    /// Whether the file still has all of that version's work, to the letter.
    is_contained: bool,
}

impl<'a> Succession<'a> {
    pub fn new(store: &'a Store, root: &'a Path, running: &'a Running, now: Timestamp) -> Self {
        Self {
            store,
            root,
            running,
            now,
            present_count: None,
            ids_seen: Vec::new(),
            added_bytes: 0,
            is_crowded: false,
        }
    }

    /// `last` is the version that the store has as present at that path.
    pub fn take_in(
        &mut self,
        repository: &Repository,
        last: Option<Version>,
        sighting: Sighting,
    ) -> Result<()> {
        match last {
            None if !sighting.is_uncommitted => Ok(()),
            Some(last) if last.object == sighting.on_disk.object => self.confirm(last, &sighting),
            last => {
                let path = RepoPath::from(repository.in_checkout(sighting.path).to_string());
                let cause =
                    self.running
                        .cause(&path, sighting.on_disk.changed_at, sighting.is_uncommitted);
                let is_unasked =
                    sighting.committed.is_none() && !cause.is_some_and(|cause| cause.names(&path));
                if last.is_none() && !self.has_room()? && is_unasked {
                    self.is_crowded = true;
                    return Ok(());
                }
                let texts = Texts {
                    store: self.store,
                    repository,
                };
                self.replace(
                    last,
                    &Change {
                        texts,
                        sighting: &sighting,
                        path,
                        cause,
                        running: self.running,
                    },
                )
            }
        }
    }

    /// Counts one more uncommitted file.
    fn has_room(&mut self) -> Result<bool> {
        let count = self
            .present_count
            .map_or_else(|| self.store.count_present(self.root), Ok)?;
        self.present_count = Some(count + 1);
        Ok(count < MAX_FILES)
    }

    /// The file is as it was, though git may see it otherwise.
    fn confirm(&self, last: Version, sighting: &Sighting) -> Result<()> {
        if !sighting.is_uncommitted {
            self.store.transaction(|| self.store.remove(&last))
        } else if last.stamp != sighting.on_disk.stamp || last.base != sighting.base() {
            let version = Version {
                stamp: sighting.on_disk.stamp,
                base: sighting.base(),
                ..last
            };
            self.unless_outdated(version.path.as_bstr(), Some(version.number), || {
                self.store.update(&version)
            })
        } else {
            Ok(())
        }
    }

    /// A hook that looks by itself may have stored a later version meanwhile.
    fn unless_outdated(
        &self,
        path: &BStr,
        last: Option<i64>,
        write: impl FnOnce() -> Result<()>,
    ) -> Result<()> {
        self.store.transaction(|| {
            let present = self.store.present(self.root, path)?;
            if present.map(|version| version.number) == last {
                write()
            } else {
                Ok(())
            }
        })
    }

    fn replace(&mut self, last: Option<Version>, change: &Change) -> Result<()> {
        let sighting = change.sighting;
        let path = change.texts.repository.in_checkout(sighting.path);
        let returned = self.returned(path.as_bstr(), change)?;
        let outcome = last.as_ref().map(|last| change.outcome(last)).transpose()?;

        let mut edits: Vec<_> = returned
            .iter()
            .flat_map(|version| version.edits.clone())
            .collect();
        let mut holders: Vec<_> = edits.iter().filter_map(Edit::session).cloned().collect();
        for edit in outcome.iter().flat_map(|outcome| &outcome.surviving) {
            if !edits.contains(edit) {
                edits.push(edit.clone());
            }
        }
        let is_gits_doing = change.is_gits_doing(last.as_ref(), &edits, !returned.is_empty());
        let mut extends_last_edit = false;
        if !is_gits_doing {
            extends_last_edit = change.add_edit(&mut edits, last.as_ref());
            // An edit tool's hook claims its files by itself.
            holders.extend(
                change
                    .cause
                    .filter(|cause| cause.tool == Tool::Shell)
                    .map(|it| it.session().clone()),
            );
        }
        edits.drain(..edits.len().saturating_sub(MAX_EDITS));

        let content = sighting
            .on_disk
            .content
            .as_deref()
            .filter(|_| sighting.is_uncommitted);
        let content = if content.is_some() && self.store.used_bytes()? < MAX_STORE_BYTES {
            content
        } else {
            None
        };
        let version = Version {
            number: 0,
            path: path.clone(),
            state: State::Present,
            object: sighting.on_disk.object.clone(),
            base: sighting.base(),
            kept_bytes: content.map(|content| content.len() as u64),
            mode: sighting.on_disk.mode,
            stamp: sighting.on_disk.stamp,
            changed_at: sighting.on_disk.changed_at,
            edits,
            successor: None,
        };
        self.ids_seen.extend(
            sighting
                .id()
                .filter(|_| sighting.is_uncommitted)
                .map(str::to_owned),
        );
        self.added_bytes += version.kept_bytes.unwrap_or_default();
        self.unless_outdated(
            path.as_bstr(),
            last.as_ref().map(|last| last.number),
            || {
                if sighting.is_uncommitted {
                    if let Some((id, content)) = sighting.id().zip(content) {
                        self.store.put_content(id, content)?;
                    }
                    self.store.add(self.root, &version)?;
                    holders.iter().try_for_each(|holder| {
                        self.tell(holder, NO_VERSION, Fate::Written, change)
                    })?;
                }
                if let Some((last, mut outcome)) = last.zip(outcome) {
                    if outcome.state == State::Lost && !returned.is_empty() {
                        outcome.state = State::Displaced;
                    }
                    if sighting.id().is_none() && sighting.committed.is_none() {
                        let mut authors = last.edits.iter().filter_map(Edit::session);
                        authors.try_for_each(|author| {
                            self.tell(author, NO_VERSION, Fate::Removed, change)
                        })?;
                    }
                    // No edit begins or ends with such a version, so nothing will ask for it.
                    let is_redundant = outcome.is_contained && extends_last_edit;
                    self.retire(last, &outcome, is_redundant, change)?;
                }
                returned
                    .into_iter()
                    .try_for_each(|version| self.welcome_back(version, change.cause))
            },
        )
    }

    /// The earlier versions whose work the file has again.
    fn returned(&self, path: &BStr, change: &Change) -> Result<Vec<Version>> {
        let Some(id) = change
            .sighting
            .id()
            .filter(|_| change.sighting.is_uncommitted)
        else {
            return Ok(Vec::new());
        };
        let mut returned = Vec::new();
        for state in [State::Lost, State::Stashed] {
            for version in self
                .store
                .versions_of(self.root, path, state, MAX_AWAITED)?
            {
                if version.id() == Some(id)
                    || change.texts.has_work_of(&version, change.sighting.text())?
                {
                    returned.push(version);
                }
            }
        }
        Ok(returned)
    }

    fn retire(
        &self,
        mut last: Version,
        outcome: &Outcome,
        is_redundant: bool,
        change: &Change,
    ) -> Result<()> {
        if is_redundant || last.kept_bytes.is_none() {
            return self.store.remove(&last);
        }
        let sighting = change.sighting;
        last.state = outcome.state;
        last.successor = Some(Successor {
            at: self.now,
            id: sighting.id().map(str::to_owned),
            base: sighting.base(),
        });
        self.store.update(&last)?;
        let fate = if outcome.state == State::Stashed {
            Fate::Stashed
        } else {
            Fate::Gone
        };
        outcome
            .bereft
            .iter()
            .try_for_each(|session| self.tell(session, last.number, fate, change))
    }

    /// Whoever was told that the version had left hears that it is back, unless they fetched it themselves.
    fn welcome_back(&self, mut version: Version, cause: Option<&Action>) -> Result<()> {
        for told in self.store.withdraw_news(&version)? {
            if cause.is_none_or(|cause| *cause.session() != told.session) {
                let news = News {
                    fate: Fate::Back,
                    at: self.now,
                    cause: None,
                    ..told
                };
                self.store.add_news(self.root, version.number, &news)?;
            }
        }
        version.state = State::Draft;
        self.store.update(&version)
    }

    fn tell(&self, session: &Name, version: i64, fate: Fate, change: &Change) -> Result<()> {
        let news = self.news(session, change.path.clone(), fate, change.cause);
        self.store.add_news(self.root, version, &news)
    }

    fn news(&self, session: &Name, path: RepoPath, fate: Fate, cause: Option<&Action>) -> News {
        let cause = cause.map(|cause| cause.session().clone());
        News {
            number: 0,
            root: self.root.into(),
            session: session.clone(),
            path,
            fate,
            at: self.now,
            cause,
        }
    }

    /// A version that has just been lost is not, if another path has gained the same content.
    pub fn follow_moves(&self) -> Result<()> {
        for id in &self.ids_seen {
            let same = self.store.versions_with(self.root, id)?;
            let is_just_lost = |version: &&Version| {
                version.state == State::Lost
                    && version
                        .successor
                        .as_ref()
                        .is_some_and(|it| it.at == self.now)
            };
            for moved in same.iter().filter(is_just_lost) {
                self.store.transaction(|| {
                    self.store.withdraw_news(moved)?;
                    self.store.update(&Version {
                        state: State::Draft,
                        ..moved.clone()
                    })?;
                    let arrived = same.iter().filter(|version| {
                        version.state == State::Present && version.author().is_none()
                    });
                    arrived
                        .into_iter()
                        .try_for_each(|arrived| self.hand_on(moved, arrived))
                })?;
            }
        }
        Ok(())
    }

    /// A file that a person has moved is still its author's work.
    fn hand_on(&self, moved: &Version, arrived: &Version) -> Result<()> {
        for session in moved.edits.iter().filter_map(Edit::session) {
            let news = self.news(
                session,
                arrived.path.to_string().into(),
                Fate::Written,
                None,
            );
            self.store.add_news(self.root, NO_VERSION, &news)?;
        }
        self.store.update(&Version {
            edits: moved.edits.clone(),
            ..arrived.clone()
        })
    }

    /// Work that was in a stash is lost when that stash is dropped.
    pub fn check_stashed(&self) -> Result<()> {
        for mut version in self
            .store
            .versions_in(self.root, "".into(), State::Stashed)?
        {
            let repository = Repository::holding(self.root, version.path.as_bstr())?;
            version.state = match (Texts {
                store: self.store,
                repository: &repository,
            })
            .find_in_git(&version)?
            {
                Some(InGit::Stashed) => continue,
                Some(InGit::Committed) => State::Draft,
                None => State::Lost,
            };
            let path = RepoPath::from(version.path.to_string());
            let cause = self.running.cause(&path, self.now, false);
            let authors = version.edits.iter().filter_map(Edit::session);
            let bereft = authors
                .filter(|author| cause.is_none_or(|cause| !work_as_one(author, cause.session())));
            self.store.transaction(|| {
                self.store.withdraw_news(&version)?;
                for session in bereft.filter(|_| version.state == State::Lost) {
                    self.store.add_news(
                        self.root,
                        version.number,
                        &self.news(session, path.clone(), Fate::Gone, cause),
                    )?;
                }
                self.store.update(&version)
            })?;
        }
        Ok(())
    }
}

impl Change<'_> {
    fn outcome(&self, last: &Version) -> Result<Outcome> {
        let later = self.sighting.text();
        let whole = self.texts.remains(last.base.as_deref(), last.id(), later)?;
        let mut surviving = Vec::new();
        let mut harmed = Vec::new();
        for edit in &last.edits {
            let remains = if whole.is_whole {
                Remains {
                    gone: edit.gone,
                    ..whole
                }
            } else if edit.from == last.base && edit.to.as_deref() == last.id() {
                whole
            } else {
                self.texts
                    .remains(edit.from.as_deref(), edit.to.as_deref(), later)?
            };
            if remains.is_some && !self.is_committed_since(edit, last)? {
                surviving.push(Edit {
                    gone: remains.gone,
                    ..edit.clone()
                });
            }
            if remains.gone.lines > edit.gone.lines && !self.is_revision(edit, remains) {
                harmed.push((edit, remains));
            }
        }
        let is_harmed = !harmed.is_empty() || (last.edits.is_empty() && !whole.is_intact());
        let state = if is_harmed && last.kept_bytes.is_some() {
            match self.texts.find_in_git(last)? {
                Some(InGit::Committed) => State::Draft,
                Some(InGit::Stashed) => State::Stashed,
                None => State::Lost,
            }
        } else {
            State::Draft
        };
        let mut bereft = Vec::new();
        for (edit, remains) in harmed.into_iter().filter(|_| state != State::Draft) {
            let is_news =
                remains.gone.hunks > edit.gone.hunks && !self.is_expected(edit, remains, state);
            if is_news && !self.is_committed_since(edit, last)? {
                bereft.extend(
                    edit.session()
                        .filter(|session| !bereft.contains(*session))
                        .cloned(),
                );
            }
        }
        Ok(Outcome {
            state,
            surviving,
            bereft,
            is_contained: whole.is_whole,
        })
    }

    fn is_committed_since(&self, edit: &Edit, last: &Version) -> Result<bool> {
        let base = self.sighting.base();
        if base == last.base {
            return Ok(false);
        }
        let committed = self.texts.read(base.as_deref())?;
        Ok(self
            .texts
            .remains(
                edit.from.as_deref(),
                edit.to.as_deref(),
                committed.as_deref(),
            )?
            .is_intact())
    }

    /// Whether the edit's own author has gone on working on it.
    fn is_revision(&self, edit: &Edit, remains: Remains) -> bool {
        let has_grown = remains.is_some && remains.has_new_lines;
        match (edit.session(), self.cause) {
            (Some(author), Some(cause)) => {
                work_as_one(author, cause.session()) && (cause.tool == Tool::Edit || has_grown)
            }
            (None, None) => has_grown,
            _ => false,
        }
    }

    /// Whether the edit's author knows that it has gone, or would not care.
    fn is_expected(&self, edit: &Edit, remains: Remains, state: State) -> bool {
        let is_own = |action: &Action| {
            edit.session()
                .is_some_and(|author| work_as_one(author, action.session()))
        };
        let mut running = self.running.running_at(self.sighting.on_disk.changed_at);
        if running
            .any(|action| action.tool == Tool::Shell && is_own(action) && action.covers(&self.path))
        {
            return true;
        }
        let is_reverted = !self.sighting.is_uncommitted && self.sighting.committed.is_some();
        let is_wiped =
            state == State::Lost && !remains.is_some && (edit.is_deliberate || is_reverted);
        self.cause.is_some_and(is_own) && !is_wiped
    }

    /// Whether git has merely put work back, carried it to another commit, or merged.
    fn is_gits_doing(&self, last: Option<&Version>, edits: &[Edit], has_returned: bool) -> bool {
        if self.cause.is_some_and(|cause| cause.names(&self.path)) {
            return false;
        }
        let is_carried =
            !edits.is_empty() && last.is_some_and(|last| last.base != self.sighting.base());
        let is_merged =
            self.texts.repository.disk.merge_stopped_at() >= Some(self.sighting.on_disk.changed_at);
        has_returned || is_carried || is_merged
    }

    /// Returns whether it has extended the last of `edits`, which had the same author.
    fn add_edit(&self, edits: &mut Vec<Edit>, last: Option<&Version>) -> bool {
        let holder = self
            .running
            .holders
            .get(&self.path)
            .filter(|_| last.is_none());
        let author = self.cause.map(|cause| &cause.author).or(holder).cloned();
        let to = self.sighting.id().map(str::to_owned);
        let is_deliberate = self.cause.is_some_and(|cause| cause.names(&self.path));
        let last_id = last.map(|last| last.id().map(str::to_owned));
        if let Some(edit) = edits
            .last_mut()
            .filter(|edit| edit.author == author && Some(&edit.to) == last_id.as_ref())
        {
            edit.to = to;
            edit.gone = Gone::default();
            edit.is_deliberate |= is_deliberate;
            return true;
        }
        let from = last_id
            .filter(|_| !edits.is_empty())
            .unwrap_or_else(|| self.sighting.base());
        edits.push(Edit {
            author,
            from,
            to,
            is_deliberate,
            gone: Gone::default(),
        });
        false
    }
}
