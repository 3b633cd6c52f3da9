//! Finds the texts that a version is compared with, in the store or in git.

use std::path::Path;

use anyhow::Result;
use gix::ObjectId;
use gix::bstr::{BStr, BString, ByteSlice};

use super::MAX_FILE_BYTES;
use super::remains::Remains;
use super::store::Store;
use super::version::Version;
use crate::checkout::disk::Disk;

/// A checkout's own repository, or one of its submodules.
pub struct Repository {
    pub disk: Disk,
    /// Its folder in the checkout with a slash, or nothing.
    prefix: BString,
}

impl Repository {
    pub fn of_checkout(root: &Path) -> Result<Self> {
        Ok(Self {
            disk: Disk::open(root)?,
            prefix: BString::default(),
        })
    }

    pub fn submodule(&self, path: &BStr) -> Result<Self> {
        let mut prefix = self.in_checkout(path);
        prefix.push(b'/');
        Ok(Self {
            disk: Disk::open(&self.disk.full_path(path))?,
            prefix,
        })
    }

    /// The one that holds `path`, which counts from the checkout's root.
    pub fn holding(root: &Path, path: &BStr) -> Result<Self> {
        let mut slashes = path.rfind_iter("/");
        match slashes.find(|slash| {
            root.join(path[..*slash].to_path_lossy())
                .join(".git")
                .exists()
        }) {
            Some(slash) => Self::of_checkout(root)?.submodule(&path[..slash]),
            None => Self::of_checkout(root),
        }
    }

    /// Turns a path of this repository into one of the checkout.
    pub fn in_checkout(&self, path: &BStr) -> BString {
        let joined = [self.prefix.as_slice(), path].concat();
        joined.strip_suffix(b"/").unwrap_or(&joined).into()
    }

    /// The reverse of [`Self::in_checkout`].
    pub fn own<'a>(&self, path: &'a [u8]) -> &'a BStr {
        path.strip_prefix(self.prefix.as_slice())
            .unwrap_or(path)
            .into()
    }
}

/// Where git has a version's work.
#[derive(Clone, Copy, PartialEq)]
pub enum InGit {
    Committed,
    Stashed,
}

pub struct Texts<'a> {
    pub store: &'a Store,
    pub repository: &'a Repository,
}

impl Texts<'_> {
    /// No id stands for no file, which reads as an empty one. `None` if the content is nowhere.
    pub fn read(&self, id: Option<&str>) -> Result<Option<Vec<u8>>> {
        let Some(id) = id else {
            return Ok(Some(Vec::new()));
        };
        Ok(self
            .store
            .content(id)?
            .or_else(|| self.repository.disk.blob(id, MAX_FILE_BYTES)))
    }

    /// What `later` has of the change between two ids.
    pub fn remains(
        &self,
        from: Option<&str>,
        to: Option<&str>,
        later: Option<&[u8]>,
    ) -> Result<Remains> {
        Ok(match (self.read(to)?, later) {
            (Some(after), Some(later)) => {
                Remains::of(&self.read(from)?.unwrap_or_default(), &after, later)
            }
            _ => Remains::NOTHING,
        })
    }

    pub fn has_work_of(&self, version: &Version, later: Option<&[u8]>) -> Result<bool> {
        Ok(self
            .remains(version.base.as_deref(), version.id(), later)?
            .is_intact())
    }

    pub fn find_in_git(&self, version: &Version) -> Result<Option<InGit>> {
        let disk = &self.repository.disk;
        let path = self.repository.own(&version.path);
        let has_work = |commit: &ObjectId| {
            let id = disk.object_in(*commit, path).map(|object| object.id);
            self.has_work_in(version, id)
        };
        if self.has_work_in(version, disk.committed(path).map(|object| object.id))? {
            return Ok(Some(InGit::Committed));
        }
        for commit in disk.recent_commits(version.changed_at) {
            let has_moved = version
                .id()
                .is_some_and(|id| disk.has_added(commit, id, version.changed_at));
            // A commit that has been reset away is no more use to its author than a deleted file.
            if (has_moved || has_work(&commit)?) && disk.is_reachable(commit) {
                return Ok(Some(InGit::Committed));
            }
        }
        for commit in disk.stashed_commits() {
            if has_work(&commit)? {
                return Ok(Some(InGit::Stashed));
            }
        }
        Ok(None)
    }

    /// Whether a later commit has exactly this version, whatever has become of the file since.
    pub fn is_committed_as_it_was(&self, version: &Version) -> bool {
        let successor = version.successor.as_ref();
        version.id().is_some()
            && successor.is_some_and(|successor| successor.base.as_deref() == version.id())
    }

    /// `blob` is what a commit has at the version's path.
    fn has_work_in(&self, version: &Version, blob: Option<String>) -> Result<bool> {
        if blob.is_none() || blob == version.base {
            return Ok(false);
        }
        self.has_work_of(version, self.read(blob.as_deref())?.as_deref())
    }
}
