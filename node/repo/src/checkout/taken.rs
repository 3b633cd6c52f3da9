//! Finds the numbers and keys that a checkout's changes take, and remembers since when.

use std::collections::BTreeMap;
use std::path::Path;
use std::time::SystemTime;

use gix::bstr::{BStr, BString, ByteSlice};
use gix::{ObjectId, Repository};
use presence_proto::footprint::Taken;
use presence_proto::time::Timestamp;

use super::describe::Version;
use super::has_secret_name;
use crate::compare::quiet::{Attributes, Kind};
use crate::numbers::{self, FirstChange, Takings};

/// What one file takes, before it is dated.
#[derive(Default)]
pub struct Taking {
    pub takings: Takings,
    pub needs_date: bool,
    /// The file was left unread only because too many newer ones have changed.
    pub is_put_off: bool,
}

impl Taking {
    /// Neither a generated file nor one with a secret's name is parsed.
    pub fn read(
        repo: &Repository,
        path: &BStr,
        before: &Version,
        after: &Version,
        reads_keys: bool,
    ) -> Self {
        let path = &*path.to_str_lossy();
        let is_generated = || {
            let marked = Attributes::read(repo).and_then(|mut rules| rules.of(repo, path).kind);
            marked.unwrap_or(Kind::by_name(path)) == Kind::Generated
        };
        let mut taking = Self::default();
        if let (Some(old), Some(new)) = (before.text(), after.text())
            && numbers::needs_parsing(path, old, new)
            && !is_generated()
        {
            taking.is_put_off = !reads_keys && numbers::is_data(path);
            taking.takings = if taking.is_put_off || has_secret_name(path) {
                Takings::UNREAD
            } else {
                Takings::read(path, old, new)
            };
        }
        let is_new = before.mode.is_none();
        taking.needs_date = numbers::needs_date(path, is_new, &taking.takings.taken);
        taking
    }
}

/// When each file first took its number. Later edits and commits leave that date as it is.
#[derive(Default)]
pub struct Dates {
    since: BTreeMap<BString, Timestamp>,
    last_scan: Timestamp,
    /// The base and the head for which `committed` was read.
    commits: Option<(ObjectId, ObjectId)>,
    committed: BTreeMap<BString, FirstChange>,
}

impl Dates {
    /// Dates the files at `paths` and forgets all others. `commits` has the base and the head.
    pub fn update<'a>(
        &mut self,
        repo: &Repository,
        root: &Path,
        commits: Option<(ObjectId, ObjectId)>,
        paths: impl Iterator<Item = &'a BString>,
    ) {
        let mut known = std::mem::take(&mut self.since);
        for path in paths {
            if self.commits != commits {
                self.commits = commits;
                let read = |(base, head)| numbers::first_changes(repo, base, head);
                self.committed = commits.map(read).unwrap_or_default();
            }
            let seen = known.remove(path);
            let mut since = seen.unwrap_or_else(|| self.written_at(root, path.as_bstr()));
            if let Some(first) = self.committed.get(path) {
                since = since.min(first.at);
            }
            self.since.insert(path.clone(), since);
        }
        self.last_scan = SystemTime::now().into();
    }

    pub fn since(&self, path: &BStr) -> Option<Taken> {
        self.since.get(path).copied().map(Taken::Since)
    }

    /// A renamed file keeps its times, but it did not have this number at the last scan.
    fn written_at(&self, root: &Path, path: &BStr) -> Timestamp {
        let metadata = root.join(path.to_path_lossy()).symlink_metadata();
        let modified = metadata.and_then(|file| file.modified());
        modified
            .map_or(self.last_scan, Timestamp::from)
            .max(self.last_scan)
    }
}
