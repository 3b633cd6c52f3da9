//! Reads the two versions of one file, and describes how they differ.

use std::fs;
use std::io::Read;
use std::path::{Path, PathBuf};

use anyhow::Result;
use gix::bstr::BStr;
use gix::index::entry::Mode as IndexMode;
use gix::{ObjectId, Repository};
use presence_proto::footprint::Mode;

use crate::compare::work::{Edits, Id, Item, Ranges};
use crate::git::odb::{Entry, wire_id};
use crate::git::{diff, local, odb};

/// What is at a path, as git would store it. The default is an absent file.
#[derive(Debug, Default)]
pub struct Version {
    pub mode: Option<Mode>,
    /// This is `None` for a working file that has not been read.
    pub id: Option<ObjectId>,
    /// This is `None` for a submodule, and for a blob that is too large or not here.
    pub content: Option<Vec<u8>>,
}

impl Version {
    pub fn stored(repo: &Repository, entry: Option<Entry>) -> Self {
        Self::unread(entry).with_content(repo)
    }

    pub fn with_content(self, repo: &Repository) -> Self {
        Self {
            content: self.id.and_then(|id| odb::blob(repo, id)),
            ..self
        }
    }

    pub fn unread(entry: Option<Entry>) -> Self {
        Self {
            mode: entry.map(|entry| entry.mode),
            id: entry.map(|entry| entry.id),
            content: None,
        }
    }

    /// An absent file reads as an empty one.
    pub fn text(&self) -> Option<&[u8]> {
        if self.mode.is_none() {
            return Some(&[]);
        }
        self.content.as_deref().filter(|_| !self.is_binary())
    }

    pub fn is_binary(&self) -> bool {
        let has_binary_content = self
            .content
            .as_ref()
            .is_some_and(|content| !diff::is_text(content));
        has_binary_content || self.mode.is_some_and(|mode| !mode.is_file())
    }

    pub fn item(&self) -> Option<Item> {
        Some(Item {
            mode: self.mode?,
            id: self.id.map_or(Id::Unknown, |id| Id::Whole(wire_id(id))),
        })
    }
}

pub fn edits(before: &Version, after: &Version) -> Edits {
    if after.mode.is_some() && after.id.is_none() {
        return Edits::Unread;
    }
    if before.id == after.id {
        return Edits::Unchanged;
    }
    if before.is_binary() || after.is_binary() {
        return Edits::Binary;
    }
    match (before.id, before.text(), after.id.and(after.text())) {
        (Some(base), Some(old), Some(new)) => Edits::Lines(Ranges {
            base: wire_id(base),
            hunks: diff::edits(old, new).iter().map(|edit| edit.hunk).collect(),
        }),
        _ => Edits::Untold,
    }
}

/// Reads files of the working tree with git's conversions, such as that of line endings.
pub struct WorkingTree<'a> {
    repo: &'a Repository,
    root: &'a Path,
    conversions: gix::filter::Pipeline<'a>,
    index: gix::worktree::IndexPersistedOrInMemory,
    has_links: bool,
    has_executable_bit: bool,
}

impl<'a> WorkingTree<'a> {
    pub fn new(repo: &'a Repository, root: &'a Path) -> Result<Self> {
        let (conversions, index) = repo.filter_pipeline(None)?;
        let system = repo.filesystem_options()?;
        Ok(Self {
            repo,
            root,
            conversions,
            index,
            has_links: system.symlink,
            has_executable_bit: system.executable_bit,
        })
    }

    /// Finds what kind of thing is at `path`, and reads nothing of it.
    pub fn look(&self, path: &BStr) -> Version {
        Version {
            mode: self.mode(path),
            ..Version::default()
        }
    }

    /// A file that is larger than `max_bytes`, or cannot be read, has only its mode.
    pub fn read(&mut self, path: &BStr, max_bytes: u64) -> Version {
        let mut version = self.look(path);
        if version.mode == Some(Mode::Submodule) {
            version.id = self.pointer(path);
        } else if version.mode.is_some()
            && let Ok(Some(content)) = self.content(path, max_bytes)
        {
            let kind = self.repo.object_hash();
            version.id = gix::objs::compute_hash(kind, gix::objs::Kind::Blob, &content).ok();
            version.content = Some(content);
        }
        version
    }

    fn full(&self, path: &BStr) -> Option<PathBuf> {
        Some(self.root.join(gix::path::from_bstr(path).ok()?))
    }

    fn mode(&self, path: &BStr) -> Option<Mode> {
        let full = self.full(path)?;
        let metadata = full.symlink_metadata().ok()?;
        // What lies behind a link is not in this repository.
        let mut folders = full
            .ancestors()
            .skip(1)
            .take_while(|folder| *folder != self.root);
        if folders.any(Path::is_symlink) {
            return None;
        }
        if metadata.is_symlink() {
            return Some(Mode::Link);
        }
        let range = self.index.entry_range(path);
        let staged = range.map(|range| self.index.entries()[range.start].mode);
        if metadata.is_dir() {
            let is_submodule = full.join(".git").exists() || staged == Some(IndexMode::COMMIT);
            return Some(Mode::Submodule).filter(|_| is_submodule);
        }
        // On a file system without links or an executable bit, the mode comes from the index.
        let is_executable = if self.has_executable_bit {
            presence_system::is_executable(&metadata)
        } else {
            staged == Some(IndexMode::FILE_EXECUTABLE)
        };
        if staged == Some(IndexMode::SYMLINK) && !self.has_links {
            Some(Mode::Link)
        } else if is_executable {
            Some(Mode::Executable)
        } else {
            Some(Mode::File)
        }
    }

    /// A submodule that is not checked out has its pointer in the index.
    fn pointer(&self, path: &BStr) -> Option<ObjectId> {
        let full = self.full(path)?;
        if !full.join(".git").exists() {
            return Some(self.index.entry_by_path(path)?.id);
        }
        local::ask(&full, &["rev-parse", "HEAD"])
            .ok()??
            .parse()
            .ok()
    }

    /// Returns `None` for a file that is too large, and for a special file such as a socket.
    fn content(&mut self, path: &BStr, max_bytes: u64) -> Result<Option<Vec<u8>>> {
        let relative = gix::path::from_bstr(path)?;
        let full = self.root.join(&relative);
        let metadata = full.symlink_metadata()?;
        if metadata.is_symlink() {
            let target = fs::read_link(&full)?;
            return Ok(Some(target.into_os_string().into_encoded_bytes()));
        }
        if !metadata.is_file() || metadata.len() > max_bytes {
            return Ok(None);
        }
        let file = fs::File::open(&full)?.take(max_bytes);
        let mut content = Vec::new();
        self.conversions
            .convert_to_git(file, &relative, &self.index)?
            .read_to_end(&mut content)?;
        Ok(Some(content))
    }
}
