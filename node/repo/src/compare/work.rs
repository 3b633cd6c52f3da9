//! One side's work: a base, and the files that differ from it. A checkout, a peer, a branch and the
//! trunk all take this form.

use std::collections::BTreeMap;
use std::ops::Bound;
use std::path::PathBuf;
use std::sync::Arc;

use gix::hash::Kind;
use presence_proto::footprint::{Digest, Hunk, Mode, ObjectId, Tips};
use presence_proto::text::RepoPath;

use crate::git::odb::{Entry, wire_id};

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Work {
    /// The commit that the changes count from.
    pub base: Option<ObjectId>,
    pub tips: Tips,
    /// The latest commit of this work's own history that a remote has.
    pub pushed: Option<ObjectId>,
    /// The checkout on this machine from which the files can be read.
    pub root: Option<PathBuf>,
    /// Each file is filed under its path, until the work is [aligned](super::Lookup::aligned) with a
    /// commit that has another name for it.
    pub files: BTreeMap<RepoPath, File>,
    /// Every renamed file that has been read names its origin. Otherwise renames are looked for when
    /// a merge depends on one.
    pub has_all_renames: bool,
}

/// The change at one path. A rename is two of these: a deletion, and an addition with an origin.
#[derive(Clone, Debug, PartialEq)]
pub struct File {
    pub path: RepoPath,
    pub before: Option<Item>,
    pub after: Option<Item>,
    /// The path that the file was renamed from.
    pub origin: Option<RepoPath>,
    /// How the content differs from that of `before`, or of the origin.
    pub edits: Edits,
    /// The hunks that are other work's by now, as after a squash.
    pub landed: Vec<Hunk>,
    /// The whole change is in the work's head.
    pub is_committed: bool,
}

/// A file, a link or a submodule.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Item {
    pub mode: Mode,
    pub id: Id,
}

/// What is known of a blob's id.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Id {
    Whole(ObjectId),
    Digest(Digest),
    Unknown,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Edits {
    /// The two versions are read when another side has changed the file too.
    Unread,
    Unchanged,
    Lines(Ranges),
    /// One of the two versions is not text.
    Binary,
    /// The content has changed, but is filtered or too large, or its ranges did not fit a record.
    Untold,
    /// A record tells only the path. The file may as well be deleted, or have a new mode.
    Unknown,
}

/// Hunks of the blob `base`, in order.
#[derive(Clone, Debug, PartialEq)]
pub struct Ranges {
    pub base: ObjectId,
    pub hunks: Arc<[Hunk]>,
}

impl Work {
    /// The work of the commits from `base` to `tip`. Nothing is read to make it.
    pub fn of_commits(
        base: gix::ObjectId,
        tip: gix::ObjectId,
        files: impl IntoIterator<Item = (RepoPath, File)>,
    ) -> Self {
        Self {
            base: Some(wire_id(base)),
            tips: Tips {
                head: Some(wire_id(tip)),
                trunk: None,
            },
            files: files.into_iter().collect(),
            ..Self::default()
        }
    }

    /// The files that both have, each with the name that it is filed under.
    pub fn common<'a>(&'a self, other: &'a Self) -> Vec<(&'a RepoPath, &'a File, &'a File)> {
        let smaller = if self.files.len() < other.files.len() {
            self
        } else {
            other
        };
        let both = |name| Some((name, self.files.get(name)?, other.files.get(name)?));
        smaller.files.keys().filter_map(both).collect()
    }

    /// The changed files in `folder`, at any depth.
    pub fn files_in<'a>(&'a self, folder: &str) -> impl Iterator<Item = &'a File> + use<'a> {
        let prefix = format!("{folder}/");
        let from = (Bound::Included(prefix.as_str()), Bound::Unbounded);
        let later = self.files.range::<str, _>(from);
        later
            .take_while(move |(name, _)| name.starts_with(&prefix))
            .map(|(_, file)| file)
    }
}

impl File {
    pub(crate) fn new(path: RepoPath, before: Option<Item>, after: Option<Item>) -> Self {
        Self {
            path,
            before,
            after,
            origin: None,
            edits: Edits::Unread,
            landed: Vec::new(),
            is_committed: false,
        }
    }

    pub(crate) fn committed(path: RepoPath, before: Option<Entry>, after: Option<Entry>) -> Self {
        Self {
            is_committed: true,
            ..Self::new(path, before.map(Item::from), after.map(Item::from))
        }
    }

    pub fn is_added(&self) -> bool {
        self.before.is_none() && self.after.is_some()
    }

    pub fn is_deleted(&self) -> bool {
        self.before.is_some() && self.after.is_none()
    }

    /// Whether the file is as in the base after all, as when an edit undoes a commit.
    pub fn is_unchanged(&self) -> bool {
        match (self.before, self.after) {
            (None, None) => true,
            (Some(before), Some(after)) if before.mode == after.mode => {
                self.edits == Edits::Unchanged || before.id.is_surely(after.id)
            }
            _ => false,
        }
    }
}

impl Entry {
    /// Returns `None` unless the whole id is known.
    pub(crate) fn of(item: Item) -> Option<Self> {
        let id = gix::ObjectId::try_from(item.id.whole()?.as_bytes()).ok()?;
        Some(Self {
            id,
            mode: item.mode,
        })
    }
}

impl From<Entry> for Item {
    fn from(entry: Entry) -> Self {
        Self {
            mode: entry.mode,
            id: Id::Whole(wire_id(entry.id)),
        }
    }
}

impl Id {
    pub fn whole(self) -> Option<ObjectId> {
        match self {
            Self::Whole(id) => Some(id),
            Self::Digest(_) | Self::Unknown => None,
        }
    }

    pub fn digest(self) -> Option<Digest> {
        match self {
            Self::Whole(id) => Some(id.into()),
            Self::Digest(digest) => Some(digest),
            Self::Unknown => None,
        }
    }

    pub fn is_empty_blob(self) -> bool {
        let empty = |kind: &Kind| Self::Whole(wire_id(kind.empty_blob()));
        Kind::all().iter().any(|kind| self.is_surely(empty(kind)))
    }

    /// Whether both are known to be the same content, as far as a digest can show that.
    pub fn is_surely(self, other: Self) -> bool {
        match (self, other) {
            (Self::Whole(one), Self::Whole(other)) => one == other,
            _ => self.digest().is_some() && self.digest() == other.digest(),
        }
    }
}
