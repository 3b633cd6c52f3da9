//! Stores the new version of a path, retires the one before it, and leaves news for their authors.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::Result;
use gix::bstr::{BStr, BString, ByteSlice};
use presence_proto::text::{Name, RepoPath};
use presence_proto::time::Timestamp;

use super::action::{Action, Running, Tool, work_as_one};
use super::change::{Change, Outcome, Sighting};
use super::news::{Fate, News};
use super::restore::is_back;
use super::store::Store;
use super::texts::{InGit, Repository, Texts};
use super::version::{Edit, State, Successor, Version};
use super::{MAX_FILES, MAX_STORE_BYTES};

/// A version remembers this many of its edits. Each costs a comparison when the file changes.
const MAX_EDITS: usize = 6;
/// Only this many of a path's latest lost and stashed versions are recognised when they return.
const MAX_AWAITED: u32 = 3;
/// A file that was moved and edited is looked for among at most this many pairs of files.
const MAX_MOVES_COMPARED: usize = 25;
/// News of a claim belongs to no version, so that it is not withdrawn with one.
const NO_VERSION: i64 = 0;

/// One look at one checkout.
pub struct Succession<'a> {
    pub store: &'a Store,
    pub root: &'a Path,
    running: &'a Running,
    now: Timestamp,
    present_count: Option<usize>,
    /// The size of the store before this look added to it.
    earlier_bytes: Option<u64>,
    /// The paths whose files have gone in this look, and the untracked ones that have appeared.
    vanished: Vec<BString>,
    appeared: Vec<BString>,
    pub added_bytes: u64,
    /// Whether an untracked file was passed over, because the checkout has too many.
    pub is_crowded: bool,
}

impl<'a> Succession<'a> {
    pub fn new(store: &'a Store, root: &'a Path, running: &'a Running, now: Timestamp) -> Self {
        Self {
            store,
            root,
            running,
            now,
            present_count: None,
            earlier_bytes: None,
            vanished: Vec::new(),
            appeared: Vec::new(),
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

    /// Counts one more uncommitted file, and returns whether the checkout is still within its limit.
    fn has_room(&mut self) -> Result<bool> {
        let count = self
            .present_count
            .map_or_else(|| self.store.count_present(self.root), Ok)?;
        self.present_count = Some(count + 1);
        Ok(count < MAX_FILES)
    }

    fn is_store_full(&mut self) -> Result<bool> {
        let earlier = self
            .earlier_bytes
            .map_or_else(|| self.store.used_bytes(), Ok)?;
        self.earlier_bytes = Some(earlier);
        Ok(earlier + self.added_bytes >= MAX_STORE_BYTES)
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

    /// Writes only if `last` is still the present version. A hook that looks by itself may have stored a later one.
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
        let content = if content.is_some() && !self.is_store_full()? {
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
        if sighting.id().is_none() && last.is_some() {
            self.vanished.push(path.clone());
        } else if sighting.is_uncommitted && last.is_none() {
            self.appeared.push(path.clone());
        }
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
            is_discard: outcome.is_discard,
        });
        self.store.update(&last)?;
        let fate = if outcome.state == State::Stashed {
            Fate::Stashed
        } else {
            Fate::Gone
        };
        outcome
            .to_tell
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

    /// A file that has just gone is not lost if its content has appeared at another path.
    pub fn follow_moves(&self) -> Result<()> {
        if self.vanished.is_empty() {
            return Ok(());
        }
        let mut appeared = Vec::new();
        for path in &self.appeared {
            appeared.extend(self.store.present(self.root, path.as_bstr())?);
        }
        let by_id: BTreeMap<_, _> = appeared
            .iter()
            .map(|version| (version.id(), version))
            .collect();
        let may_compare = self.vanished.len() * appeared.len() <= MAX_MOVES_COMPARED;
        for path in &self.vanished {
            let lost = self
                .store
                .versions_of(self.root, path.as_bstr(), State::Lost, 1)?
                .pop();
            let is_recent = |version: &Version| {
                version
                    .successor
                    .as_ref()
                    .is_some_and(|next| next.at == self.now)
            };
            let Some(moved) = lost.filter(is_recent) else {
                continue;
            };
            let mut arrived = by_id.get(&moved.id()).copied();
            if arrived.is_none() && may_compare {
                arrived = self.find_edited_copy(&moved, &appeared)?;
            }
            if let Some(arrived) = arrived {
                self.store.transaction(|| {
                    self.store.withdraw_news(&moved)?;
                    self.store.update(&Version {
                        state: State::Draft,
                        ..moved.clone()
                    })?;
                    if arrived.author().is_none() {
                        self.hand_on(&moved, arrived)
                    } else {
                        Ok(())
                    }
                })?;
            }
        }
        Ok(())
    }

    fn find_edited_copy<'v>(
        &self,
        moved: &Version,
        appeared: &'v [Version],
    ) -> Result<Option<&'v Version>> {
        for candidate in appeared {
            let repository = Repository::holding(self.root, moved.path.as_bstr())?;
            let texts = Texts {
                store: self.store,
                repository: &repository,
            };
            let text = texts.read(candidate.id())?;
            // Both its changes and the file as a whole must be there.
            if texts.has_work_of(moved, text.as_deref())?
                && !texts
                    .remains(None, moved.id(), text.as_deref())?
                    .is_mostly_gone()
            {
                return Ok(Some(candidate));
            }
        }
        Ok(None)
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
                // The stash was popped after this look had read the file. The next look takes that in.
                None if is_back(self.store, self.root, &version).unwrap_or(false) => continue,
                None => State::Lost,
            };
            let path = RepoPath::from(version.path.to_string());
            let cause = self.running.cause(&path, self.now, false);
            let authors = version.edits.iter().filter_map(Edit::session);
            let to_tell = authors
                .filter(|author| cause.is_none_or(|cause| !work_as_one(author, cause.session())));
            self.store.transaction(|| {
                self.store.withdraw_news(&version)?;
                for session in to_tell.filter(|_| version.state == State::Lost) {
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
