//! Freezes, decisions and tensions, which concern whoever works on their files while they are in force.

use presence_proto::footprint::{Change, ChangedFile, Definition};
use presence_proto::journal::{Address, EntryKind, Held};
use presence_proto::text::{Name, RepoPath};
use presence_repo::paths::lies_in;

use super::{Inbox, Notice};
use crate::decisions::address::of_session;
use crate::decisions::overlap::Side;
use crate::views::quoting::address;

/// A change to a definition that is frozen.
#[derive(Clone, Copy)]
pub struct Breach<'a> {
    pub freeze: &'a Held,
    pub side: &'a Side,
    pub file: &'a ChangedFile,
}

impl Breach<'_> {
    /// The frozen definitions that the file's change removes, renames or gives another signature.
    pub fn names(self) -> Vec<Name> {
        let is_broken = |name: &str| {
            let mut broken = self.file.symbols.broken().iter();
            self.file.change == Change::Deleted
                || broken.any(|broken| is_called(&broken.definition, name))
        };
        let frozen = self
            .freeze
            .definitions()
            .into_iter()
            .filter(|frozen| frozen.path == self.file.path);
        frozen
            .map(|frozen| frozen.name)
            .filter(|name| is_broken(name))
            .collect()
    }

    pub fn spelt(self) -> String {
        Vec::from_iter(self.names().iter().map(Name::as_str)).join(", ")
    }

    /// Who makes the change. Only the freeze's own machine asks, so it names this machine as that one.
    pub fn by(self) -> String {
        let machine = self.side.id.machine().unwrap_or(&self.freeze.author.name);
        match self.side.owner(&self.file.path) {
            Some(session) => address(&session.name, &machine.0),
            None => of_session(machine, None),
        }
    }
}

/// The name of a type also covers its constructor and its members.
fn is_called(definition: &Definition, name: &str) -> bool {
    let owner = definition.owner.as_deref();
    match name.rsplit_once('.') {
        Some((type_name, member)) => owner == Some(type_name) && *definition.name == *member,
        None => {
            *definition.name == *name
                || owner == Some(name)
                || definition.constructs() == Some(name)
        }
    }
}

/// The files and folders that an entry is about.
pub fn scope(held: &Held) -> &[RepoPath] {
    match (&held.entry.files[..], &held.entry.to) {
        ([], Address::Path(path)) => std::slice::from_ref(path),
        (files, _) => files,
    }
}

/// Whether `path` lies in `scope`, or is a folder that holds a part of it.
pub fn meets(path: &str, scope: &[RepoPath]) -> bool {
    scope
        .iter()
        .any(|other| lies_in(path, other) || lies_in(other, path))
}

impl<'a> Inbox<'a> {
    /// What the reader must hear at once, because of the files that it is at or has changed.
    pub fn pressing(&self) -> Vec<Notice<'a>> {
        let mut notices = self.breaches();
        for held in self.journal.entries().rev() {
            let notice = if held.entry.kind == EntryKind::Freeze {
                let frozen = self
                    .touching
                    .iter()
                    .find(|path| self.freezes(held, std::slice::from_ref(path)));
                frozen.map(|path| Notice::Frozen(held, path))
            } else if held.entry.kind.lasts() {
                let mut paths = self.touching.iter().chain(self.reading);
                let path =
                    paths.find(|path| meets(path, scope(held)) && self.is_left_for_all(held));
                path.map(|path| Notice::Decided(held, path))
            } else {
                None
            };
            notices.extend(notice.filter(|&notice| self.is_unread(notice)));
        }
        notices
    }

    /// The unread changes to frozen definitions: the reader's own, and anyone's to those that it has frozen.
    pub fn breaches(&self) -> Vec<Notice<'a>> {
        let mut notices = Vec::new();
        for freeze in self
            .journal
            .entries()
            .filter(|held| self.is_open_freeze(held))
        {
            let mut paths: Vec<_> = freeze
                .definitions()
                .into_iter()
                .map(|frozen| frozen.path)
                .collect();
            paths.sort();
            paths.dedup();
            for path in &paths {
                for side in self.sides.counted() {
                    let Some(file) = side.footprint.file(path) else {
                        continue;
                    };
                    let breach = Breach { freeze, side, file };
                    let is_for_reader = self.wrote(freeze) != self.makes(breach);
                    if is_for_reader
                        && !breach.names().is_empty()
                        && !self.is_the_authors_own(breach)
                    {
                        notices.push(Notice::Broken(breach));
                    }
                }
            }
        }
        notices.retain(|&notice| self.is_unread(notice));
        notices
    }

    /// Whether the change is in the reader's checkout, and is not another session's there.
    fn makes(&self, Breach { side, file, .. }: Breach) -> bool {
        let editors = || {
            self.sessions
                .live()
                .filter(|session| session.claims_under(self.root, &file.path).next().is_some())
        };
        self.sides
            .at(self.root)
            .is_some_and(|ours| ours.id == side.id)
            && (editors().next().is_none() || editors().any(|session| *session.id == *self.reader))
    }

    /// Whether the side only builds on a commit in which the freeze's author made the change.
    fn is_the_authors_own(&self, Breach { freeze, side, file }: Breach) -> bool {
        let Some(author) = &freeze.entry.session else {
            return false;
        };
        let mut others = self.sides.counted().filter(|other| other.id != side.id);
        let authors =
            others.find(|other| other.sessions.iter().any(|session| session.id == author.id));
        let original = authors.and_then(|authors| authors.footprint.file(&file.path));
        file.committed
            && original.is_some_and(|original| {
                original.committed && original.symbols.broken() == file.symbols.broken()
            })
    }

    /// Whether another's open freeze covers one of these files or folders. One that names no file
    /// covers everything, for those to whom it is addressed. One of a definition covers no file.
    pub fn freezes(&self, held: &Held, paths: &[RepoPath]) -> bool {
        if !self.is_open_freeze(held) || self.wrote(held) {
            return false;
        }
        if scope(held).is_empty() {
            return self.is_addressed(held);
        }
        let definitions = held.definitions();
        let mut whole = scope(held)
            .iter()
            .filter(|file| definitions.iter().all(|frozen| frozen.path != **file));
        whole.any(|file| meets(file, paths))
    }

    /// What others have frozen, decided or left open about these files or folders, the latest first.
    pub fn in_force_for(&self, paths: &[RepoPath]) -> Vec<&'a Held> {
        let is_about = |held: &&Held| {
            let is_met = paths.iter().any(|path| meets(path, scope(held)));
            let is_for_reader =
                self.is_left_for_all(held) || self.is_open_freeze(held) && !self.wrote(held);
            self.freezes(held, paths) || is_met && is_for_reader
        };
        let mut entries: Vec<_> = self.journal.entries().rev().filter(is_about).collect();
        entries.sort_by_key(|held| held.entry.kind != EntryKind::Freeze);
        entries
    }

    /// Whether the reader is touching a file in which a definition is frozen.
    pub fn touches_frozen_definition(&self) -> bool {
        let mut freezes = self
            .journal
            .entries()
            .filter(|held| self.is_open_freeze(held) && !self.wrote(held));
        freezes.any(|held| {
            held.definitions()
                .iter()
                .any(|frozen| self.touching.contains(&frozen.path))
        })
    }

    /// Whether it is another's decision or tension that names files and is in force. Its address does
    /// not matter then, unless it is private.
    pub(super) fn is_left_for_all(&self, held: &Held) -> bool {
        held.entry.kind.lasts()
            && !scope(held).is_empty()
            && !self.wrote(held)
            && self.journal.is_in_force(held, self.now)
            && (!held.private || self.is_addressed(held))
    }

    fn is_open_freeze(&self, held: &Held) -> bool {
        held.entry.kind == EntryKind::Freeze && self.journal.is_open(held, self.now)
    }
}
