//! Turns the two versions of one file into what a footprint says about it.

use std::fs::{self, File};
use std::io::Read;
use std::path::Path;

use anyhow::Result;
use gix::bstr::BStr;
use gix::{ObjectId, Repository};
use presence_proto::footprint::{Change, Digest, MAX_HUNKS};

use crate::git::odb::{Entry, MAX_FILE_BYTES, wire_id};
use crate::git::{diff, local, odb};

/// A file as git would store it.
#[derive(Debug)]
pub enum Version {
    Absent,
    Text {
        id: ObjectId,
        content: Vec<u8>,
    },
    /// A binary, a link, a submodule, or a blob that is too large or not here.
    Opaque(ObjectId),
    Unreadable,
}

impl Version {
    pub fn stored(repo: &Repository, entry: Option<Entry>) -> Self {
        let Some(Entry { id, is_file }) = entry else {
            return Self::Absent;
        };
        if is_file && let Some(content) = odb::blob(repo, id) {
            return Self::of(id, content);
        }
        Self::Opaque(id)
    }

    pub fn of(id: ObjectId, content: Vec<u8>) -> Self {
        if diff::is_text(&content) {
            Self::Text { id, content }
        } else {
            Self::Opaque(id)
        }
    }

    /// An absent file reads as an empty one.
    pub fn text(&self) -> Option<&[u8]> {
        match self {
            Self::Absent => Some(&[]),
            Self::Text { content, .. } => Some(content),
            Self::Opaque(_) | Self::Unreadable => None,
        }
    }

    pub fn id(&self) -> Option<ObjectId> {
        match self {
            Self::Text { id, .. } | Self::Opaque(id) => Some(*id),
            Self::Absent | Self::Unreadable => None,
        }
    }
}

/// Returns `None` when the path is in neither version.
pub fn change(before: &Version, after: &Version) -> Option<Change> {
    let digest = |id: &ObjectId| Digest::from(wire_id(*id));
    Some(match (before, after) {
        (Version::Absent, Version::Absent) => return None,
        (_, Version::Absent) => Change::Deleted,
        (_, Version::Unreadable) => Change::Unknown,
        _ if before.id() == after.id() => Change::Unknown,
        (Version::Absent, Version::Text { id, .. }) => Change::Added(digest(id)),
        (
            Version::Text {
                id: base,
                content: old,
            },
            Version::Text { id, content: new },
        ) => {
            let hunks: Vec<_> = diff::edits(old, new).iter().map(|edit| edit.hunk).collect();
            if hunks.len() > MAX_HUNKS {
                Change::Replaced(digest(id))
            } else {
                Change::Edited {
                    base: wire_id(*base),
                    hunks,
                }
            }
        }
        (_, Version::Text { id, .. } | Version::Opaque(id)) => Change::Replaced(digest(id)),
    })
}

/// Reads files of the working tree with git's conversions, such as that of line endings.
pub struct WorkingTree<'a> {
    repo: &'a Repository,
    root: &'a Path,
    conversions: gix::filter::Pipeline<'a>,
    index: gix::worktree::IndexPersistedOrInMemory,
}

impl<'a> WorkingTree<'a> {
    pub fn new(repo: &'a Repository, root: &'a Path) -> Result<Self> {
        let (conversions, index) = repo.filter_pipeline(None)?;
        Ok(Self {
            repo,
            root,
            conversions,
            index,
        })
    }

    pub fn read(&mut self, path: &BStr) -> Version {
        self.try_read(path).unwrap_or(Version::Unreadable)
    }

    fn try_read(&mut self, path: &BStr) -> Result<Version> {
        let kind = self.repo.object_hash();
        let hash = |content: &[u8]| gix::objs::compute_hash(kind, gix::objs::Kind::Blob, content);
        Ok(match self.find(path, MAX_FILE_BYTES)? {
            TreeItem::Nothing => Version::Absent,
            TreeItem::Link(target) => Version::Opaque(hash(&target)?),
            TreeItem::Submodule(commit) => Version::Opaque(commit),
            TreeItem::File { content, .. } => Version::of(hash(&content)?, content),
            TreeItem::Unreadable => Version::Unreadable,
        })
    }

    pub fn find(&mut self, path: &BStr, max_bytes: u64) -> Result<TreeItem> {
        let relative = gix::path::from_bstr(path)?;
        let full = self.root.join(&relative);
        // What lies behind a link is not in this repository.
        let mut folders = full
            .ancestors()
            .skip(1)
            .take_while(|folder| *folder != self.root);
        let Ok(metadata) = full.symlink_metadata() else {
            return Ok(TreeItem::Nothing);
        };
        if folders.any(Path::is_symlink) {
            return Ok(TreeItem::Nothing);
        }
        Ok(if metadata.is_symlink() {
            TreeItem::Link(fs::read_link(&full)?.into_os_string().into_encoded_bytes())
        } else if metadata.is_dir() && full.join(".git").exists() {
            let head = local::ask(&full, &["rev-parse", "HEAD"])?;
            TreeItem::Submodule(head.unwrap_or_default().parse()?)
        } else if metadata.is_dir() {
            // A submodule that is not checked out has its pointer in the index.
            let pointer = self
                .index
                .entry_by_path(path)
                .filter(|entry| entry.mode.is_submodule());
            pointer.map_or(TreeItem::Nothing, |entry| TreeItem::Submodule(entry.id))
        } else if metadata.is_file() && metadata.len() <= max_bytes {
            let file = File::open(&full)?.take(max_bytes);
            let mut content = Vec::new();
            self.conversions
                .convert_to_git(file, &relative, &self.index)?
                .read_to_end(&mut content)?;
            TreeItem::File {
                content,
                is_executable: presence_system::is_executable(&metadata),
            }
        } else {
            TreeItem::Unreadable
        })
    }
}

/// What is at a path of the working tree.
pub enum TreeItem {
    Nothing,
    Link(Vec<u8>),
    Submodule(ObjectId),
    File {
        content: Vec<u8>,
        is_executable: bool,
    },
    /// A file that is too large, or a special file such as a socket.
    Unreadable,
}
