//! A checkout's work as whole files, in the form in which a commit would store them.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use anyhow::Result;
use gix::bstr::{BStr, BString, ByteSlice};
use gix::index::entry::Flags;
use gix::objs::tree::EntryKind;
use gix::{ObjectId, Repository};
use presence_proto::footprint::Mode;

use super::describe::{Version, WorkingTree};
use super::filters;
use super::status::{Scope, Status};
use crate::checkout::has_secret_name;
use crate::git::{local, odb};

/// A file is held in memory while it is read.
pub const MAX_FILE_BYTES: u64 = 64 << 20;

/// What a path holds now.
pub enum Content {
    Deleted,
    /// An object that the repository has, or a submodule's commit.
    Stored(EntryKind, ObjectId),
    New(EntryKind, Vec<u8>),
}

impl Content {
    fn of(version: Version) -> Option<Self> {
        let kind = match version.mode {
            None => return Some(Self::Deleted),
            Some(Mode::Submodule) => return Some(Self::Stored(EntryKind::Commit, version.id?)),
            Some(Mode::File) => EntryKind::Blob,
            Some(Mode::Executable) => EntryKind::BlobExecutable,
            Some(Mode::Link) => EntryKind::Link,
        };
        Some(Self::New(kind, version.content?))
    }
}

pub struct Contents {
    root: PathBuf,
    repo: Repository,
    status: Status,
    /// `None` before the first commit.
    pub head: Option<ObjectId>,
}

impl Contents {
    pub fn of(root: &Path) -> Result<Self> {
        let mut repo = odb::open(root)?;
        let mut status = Status::default();
        let filters = odb::disable_filters(&mut repo)?;
        status.update(&repo, root, &filters, &Scope::Everything)?;
        let head = local::resolve(root, "HEAD")?;
        Ok(Self {
            root: root.into(),
            repo,
            status,
            head,
        })
    }

    pub fn uncommitted(&self) -> BTreeSet<BString> {
        self.status.paths().cloned().collect()
    }

    /// Whether the file is untracked and has a secret's usual name.
    pub fn is_secret(&self, path: &BStr) -> bool {
        self.status.is_outside_index(path) && has_secret_name(&path.to_str_lossy())
    }

    /// The submodules that have uncommitted changes of their own.
    pub fn changed_submodules(&self) -> Result<BTreeSet<BString>> {
        let index = self.repo.index_or_empty()?;
        let is_changed = |path: &&BStr| {
            let root = self.root.join(path.to_path_lossy());
            root.join(".git").exists()
                && Self::of(&root).is_ok_and(|inner| inner.status.paths().next().is_some())
        };
        let submodules = index
            .entries()
            .iter()
            .filter(|entry| entry.mode.is_submodule());
        Ok(submodules
            .map(|entry| entry.path(&index))
            .filter(is_changed)
            .map(Into::into)
            .collect())
    }

    /// The files among `paths` that git passes through a filter, now or in the commit `since`.
    pub fn filtered(
        &self,
        paths: &BTreeSet<BString>,
        since: Option<ObjectId>,
    ) -> Result<BTreeSet<BString>> {
        let commits = self.head.into_iter().chain(since).collect();
        let found = filters::filtered(
            &self.repo,
            &commits,
            &paths.iter().map(|path| path.as_bstr()).collect(),
        )?;
        Ok(found.into_iter().map(Into::into).collect())
    }

    /// The file's size on disk, or 0 if it is missing.
    pub fn size(&self, path: &BStr) -> u64 {
        self.root
            .join(path.to_path_lossy())
            .symlink_metadata()
            .map_or(0, |file| file.len())
    }

    /// Hands each path to `take`, one at a time, with `None` if it cannot be read or is too large.
    pub fn read(
        &self,
        paths: &BTreeSet<BString>,
        mut take: impl FnMut(&BStr, Option<Content>) -> Result<()>,
    ) -> Result<()> {
        let index = self.repo.index_or_empty()?;
        let head = match self.head {
            Some(id) => Some(self.repo.find_commit(id)?.tree()?),
            None => None,
        };
        let mut working_tree = WorkingTree::new(&self.repo, &self.root)?;
        for path in paths.iter().map(|path| path.as_bstr()) {
            let staged = index
                .entry_range(path)
                .map(|range| &index.entries()[range.start]);
            let content = match staged {
                _ if !self.status.contains(path) => {
                    let entry = match &head {
                        Some(tree) => tree.lookup_entry(path.split_str("/"))?,
                        None => None,
                    };
                    match entry {
                        Some(entry) if !entry.mode().is_tree() => {
                            Some(Content::Stored(entry.mode().kind(), entry.object_id()))
                        }
                        _ => Some(Content::Deleted),
                    }
                }
                // After `git rm --cached`, an ignored file is still on disk, and must not be read.
                None if !self.status.is_outside_index(path) => Some(Content::Deleted),
                Some(entry) if entry.flags.contains(Flags::SKIP_WORKTREE) => entry
                    .mode
                    .to_tree_entry_mode()
                    .map(|mode| Content::Stored(mode.kind(), entry.id)),
                _ => Content::of(working_tree.read(path, MAX_FILE_BYTES)),
            };
            take(path, content)?;
        }
        Ok(())
    }
}
