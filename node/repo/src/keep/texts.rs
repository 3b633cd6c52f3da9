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
        let is_among = |commits: Vec<ObjectId>| {
            self.is_in_any(
                version,
                commits
                    .into_iter()
                    .filter_map(|commit| Some(disk.object_in(commit, path)?.id)),
            )
        };
        let recent = disk.recent_commits(version.changed_at);
        let has_moved = |commit: &ObjectId| {
            version
                .id()
                .is_some_and(|id| disk.has_added(*commit, id, version.changed_at))
        };
        let is_committed = self.is_in_any(
            version,
            disk.committed(path).into_iter().map(|object| object.id),
        )? || recent.iter().any(has_moved)
            || is_among(recent)?;
        if is_committed {
            Ok(Some(InGit::Committed))
        } else if is_among(disk.stashed_commits())? {
            Ok(Some(InGit::Stashed))
        } else {
            Ok(None)
        }
    }

    fn is_in_any(&self, version: &Version, ids: impl Iterator<Item = String>) -> Result<bool> {
        let mut ids: Vec<_> = ids.filter(|id| version.base.as_ref() != Some(id)).collect();
        ids.dedup();
        for id in ids {
            if self.has_work_of(version, self.read(Some(&id))?.as_deref())? {
                return Ok(true);
            }
        }
        Ok(false)
    }
}
