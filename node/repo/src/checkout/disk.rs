//! Reads single files byte for byte, and what git has at their paths.
//!
//! Only [`Disk::uncommitted_in`] reads the index, which takes tens of milliseconds in a large repository.

use std::collections::BTreeSet;
use std::fs::{self, Metadata};
use std::io::Read;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use anyhow::{Result, ensure};
use gix::attrs::StateRef;
use gix::bstr::{BStr, BString, ByteSlice};
use gix::index::entry::Mode;
use gix::objs::tree::EntryKind;
use gix::worktree::stack::state::{attributes, ignore};
use gix::{ObjectId, Repository};
use presence_proto::time::Timestamp;
use serde::{Deserialize, Serialize};

use super::status::{self, Scope};
use crate::git::reflog::Reflog;
use crate::git::{RefStore, command, local, odb};

/// Of the commits and the stashes that were last made, those in which missing work is looked for.
const RECENT_COMMITS: usize = 20;
/// The coarsest dates that a file system keeps.
const DATE_STEP: Duration = Duration::from_secs(2);

/// What a path holds, as git would name it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Object {
    /// In hexadecimal.
    pub id: String,
    pub kind: ObjectKind,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ObjectKind {
    File,
    Executable,
    Link,
    Folder,
    Submodule,
}

/// Differs once a file has been written again.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Stamp(u64, SystemTime);

impl Stamp {
    pub fn of(file: &Metadata) -> Self {
        Self(file.len(), presence_system::changed_at(file))
    }

    /// A file that was written a moment ago could be written again under the same date.
    pub fn if_reliable(file: &Metadata) -> Option<Self> {
        let is_old = presence_system::changed_at(file)
            .elapsed()
            .is_ok_and(|age| age > DATE_STEP);
        is_old.then(|| Self::of(file))
    }
}

/// A file or a symbolic link, read without opening its repository.
pub struct RawFile {
    metadata: Metadata,
    content: Option<Vec<u8>>,
}

impl RawFile {
    pub fn read(path: &Path, max_bytes: u64) -> Result<Self> {
        let metadata = path.symlink_metadata()?;
        ensure!(
            metadata.is_file() || metadata.is_symlink(),
            "{} is no file",
            path.display()
        );
        let content = if metadata.is_symlink() {
            Some(fs::read_link(path)?.into_os_string().into_encoded_bytes())
        } else if metadata.len() <= max_bytes {
            Some(fs::read(path)?)
        } else {
            None
        };
        Ok(Self { metadata, content })
    }
}

/// A path of the working tree at one moment.
pub struct OnDisk {
    /// `None` if nothing is there.
    pub object: Option<Object>,
    /// `None` for a submodule, and for a file that is missing or too large.
    pub content: Option<Vec<u8>>,
    pub mode: u32,
    pub changed_at: Timestamp,
    pub stamp: Option<Stamp>,
}

/// A file that the index has, and that differs from `HEAD`.
pub struct StagedFile {
    pub path: BString,
    pub object: Object,
}

/// The working tree of one repository, with the commit that was checked out when it was opened.
pub struct Disk {
    pub root: PathBuf,
    repo: Repository,
    head: Option<ObjectId>,
}

/// The commit that `HEAD` names now.
pub(crate) fn head_of(repo: &Repository, root: &Path) -> Result<Option<ObjectId>> {
    if RefStore::of(repo.git_dir()).suits_gix()
        && let Ok(id) = repo.head_id()
    {
        return Ok(Some(id.detach()));
    }
    local::resolve(root, "HEAD")
}

impl Disk {
    pub fn open(root: &Path) -> Result<Self> {
        let mut repo = odb::open(root)?;
        odb::disable_filters(&mut repo)?;
        let head = head_of(&repo, root)?;
        Ok(Self {
            root: root.into(),
            repo,
            head,
        })
    }

    pub fn full_path(&self, path: &BStr) -> PathBuf {
        self.root.join(path.to_path_lossy())
    }

    /// `None` also for what lies behind a symbolic link, which is not in this repository.
    pub fn metadata(&self, path: &BStr) -> Option<Metadata> {
        let full = self.full_path(path);
        let mut folders = full
            .ancestors()
            .skip(1)
            .take_while(|folder| folder.starts_with(&self.root));
        full.symlink_metadata()
            .ok()
            .filter(|_| !folders.any(Path::is_symlink))
    }

    pub fn read(&self, path: &BStr, max_bytes: u64) -> Result<OnDisk> {
        let full = self.full_path(path);
        let is_submodule = || full.join(".git").exists();
        match self.metadata(path) {
            Some(file) if file.is_file() || file.is_symlink() => {
                self.describe(RawFile::read(&full, max_bytes)?)
            }
            Some(_) if is_submodule() => {
                let inner = Self::open(&full)?;
                let pointer = |id: ObjectId| Object {
                    id: id.to_string(),
                    kind: ObjectKind::Submodule,
                };
                Ok(OnDisk::without_content(
                    inner.head.map(pointer),
                    inner.head_moved_at(),
                ))
            }
            _ => {
                // A deletion leaves its date on the folder.
                let deleted_at = full.ancestors().skip(1).find_map(changed_at);
                Ok(OnDisk::without_content(None, deleted_at))
            }
        }
    }

    pub fn describe(&self, RawFile { metadata, content }: RawFile) -> Result<OnDisk> {
        let file = &metadata;
        let kind = if file.is_symlink() {
            ObjectKind::Link
        } else if presence_system::is_executable(file) {
            ObjectKind::Executable
        } else {
            ObjectKind::File
        };
        // A file that is too large to read is told from its next version by its size and date.
        let stamp = format!("{:?}", Stamp::of(file));
        let named_by = content.as_deref().unwrap_or(stamp.as_bytes());
        let id = gix::objs::compute_hash(self.repo.object_hash(), gix::objs::Kind::Blob, named_by)?;
        Ok(OnDisk {
            object: Some(Object {
                id: id.to_string(),
                kind,
            }),
            content,
            mode: presence_system::mode(file),
            changed_at: presence_system::changed_at(file).into(),
            stamp: Stamp::if_reliable(file),
        })
    }

    /// What `HEAD` has at `path`.
    pub fn committed(&self, path: &BStr) -> Option<Object> {
        self.object_in(self.head?, path)
    }

    pub fn object_in(&self, commit: ObjectId, path: &BStr) -> Option<Object> {
        let tree = self.repo.find_commit(commit).ok()?.tree().ok()?;
        let entry = tree.lookup_entry(path.split_str("/")).ok()??;
        let kind = match entry.mode().kind() {
            EntryKind::Blob => ObjectKind::File,
            EntryKind::BlobExecutable => ObjectKind::Executable,
            EntryKind::Link => ObjectKind::Link,
            EntryKind::Tree => ObjectKind::Folder,
            EntryKind::Commit => ObjectKind::Submodule,
        };
        Some(Object {
            id: entry.object_id().to_string(),
            kind,
        })
    }

    /// As git stores it. `None` if the repository lacks it, or it is too large.
    pub fn blob(&self, id: &str, max_bytes: u64) -> Option<Vec<u8>> {
        let id: ObjectId = id.parse().ok()?;
        self.repo
            .try_find_header(id)
            .ok()?
            .filter(|header| header.size() <= max_bytes)?;
        Some(self.repo.find_blob(id).ok()?.take_data())
    }

    /// A blob as git would write it to `path`, with the line ends that are set for that file.
    pub fn as_checked_out(&self, blob: &[u8], path: &BStr) -> Result<Vec<u8>> {
        let (mut conversions, _index) = self.repo.filter_pipeline(None)?;
        let mut content = Vec::new();
        conversions
            .convert_to_worktree(blob, path, Default::default())?
            .read_to_end(&mut content)?;
        Ok(content)
    }

    pub fn rules(&self) -> Result<Rules<'_>> {
        let no_index = gix::index::State::new(self.repo.object_hash());
        let stack = self.repo.attributes(
            &no_index,
            attributes::Source::WorktreeThenIdMapping,
            ignore::Source::WorktreeThenIdMappingIfNotSkipped,
            None,
        )?;
        Ok(Rules(stack))
    }

    /// Whether git leaves some committed files out of this working tree.
    pub fn is_sparse(&self) -> bool {
        self.repo.config_snapshot().boolean("core.sparseCheckout") == Some(true)
    }

    /// Git's own answer: the uncommitted paths in `scope`, and then the submodules there.
    pub fn uncommitted_in(&self, scope: &Scope) -> Result<(BTreeSet<BString>, Vec<BString>)> {
        let uncommitted = status::uncommitted_in(&self.root, scope)?;
        let index = self.repo.index_or_empty()?;
        let submodules = index
            .entries()
            .iter()
            .filter(|entry| entry.mode.is_submodule());
        let submodules = submodules
            .map(|entry| entry.path(&index))
            .filter(|path| scope.covers(path));
        Ok((uncommitted, submodules.map(BString::from).collect()))
    }

    /// Whether git is writing files right now, so that they may be half those of another commit.
    pub fn is_locked(root: &Path) -> bool {
        let lock = changed_at(&super::folders::git_dir(root).join("index.lock"));
        lock.is_some_and(|locked_at| {
            Timestamp::from(SystemTime::now()).since(locked_at) < DATE_STEP * 30
        })
    }

    /// When a merge, a rebase, a cherry-pick or a revert stopped at a conflict, if one is unfinished.
    pub fn merge_stopped_at(&self) -> Option<Timestamp> {
        let markers = [
            "MERGE_HEAD",
            "REBASE_HEAD",
            "CHERRY_PICK_HEAD",
            "REVERT_HEAD",
        ];
        markers
            .into_iter()
            .filter_map(|marker| changed_at(&self.repo.git_dir().join(marker)))
            .max()
    }

    fn head_moved_at(&self) -> Option<Timestamp> {
        let refs = RefStore::of(self.repo.git_dir());
        let logs = ["HEAD", "logs/HEAD", "reftable"];
        logs.into_iter()
            .filter_map(|log| changed_at(&refs.own.join(log)))
            .max()
    }

    /// The commits that were made here lately, unless `HEAD` has stood still `since` then.
    pub fn recent_commits(&self, since: Timestamp) -> Vec<ObjectId> {
        if self.head_moved_at() < Some(since) {
            return Vec::new();
        }
        Reflog::read(&self.root, "HEAD")
            .committed()
            .take(RECENT_COMMITS)
            .collect()
    }

    /// Whether a branch or a tag has the commit. It is taken to, if git cannot say.
    pub fn is_reachable(&self, commit: ObjectId) -> bool {
        let commit = commit.to_string();
        let arguments = [
            "for-each-ref",
            "--count=1",
            "--contains",
            &commit,
            "refs/heads",
            "refs/remotes",
            "refs/tags",
        ];
        !matches!(local::ask(&self.root, &arguments), Ok(None))
    }

    /// Whether a commit that was made `since` then has added this blob, under any name.
    pub fn has_added(&self, commit: ObjectId, blob: &str, since: Timestamp) -> bool {
        let changes = || {
            let found = self.repo.find_commit(commit).ok()?;
            let made_at = Timestamp(u64::try_from(found.time().ok()?.seconds).ok()? * 1000);
            let parent = found
                .parent_ids()
                .next()
                .filter(|_| made_at + DATE_STEP >= since)?;
            odb::changes(&self.repo, parent.detach(), commit).ok()
        };
        let blob = blob.parse::<ObjectId>().ok();
        changes().is_some_and(|changes| {
            changes
                .values()
                .flatten()
                .any(|entry| Some(entry.id) == blob)
        })
    }

    /// The commits of the latest stashes, and those that hold their untracked files.
    pub fn stashed_commits(&self) -> Vec<ObjectId> {
        if Self::stash_stamp(&self.root).is_none() {
            return Vec::new();
        }
        let mut commits = Vec::new();
        for stash in Reflog::read(&self.root, "refs/stash")
            .visited()
            .take(RECENT_COMMITS)
        {
            let untracked = self
                .repo
                .find_commit(stash)
                .ok()
                .and_then(|it| Some(it.parent_ids().nth(2)?.detach()));
            commits.push(stash);
            commits.extend(untracked);
        }
        commits
    }

    /// Links, submodules and files in conflict are left out.
    pub fn staged_files(&self) -> Result<Vec<StagedFile>> {
        let empty_tree = ObjectId::empty_tree(self.repo.object_hash());
        let mut git = command::read_only(&self.root);
        git.args(["diff-index", "--cached", "-z", "--diff-filter=AM"])
            .args([&self.head.unwrap_or(empty_tree).to_string(), "--"]);
        let listing = local::output(&mut git)?;
        let mut fields = listing.split_str("\0");
        let mut files = Vec::new();
        while let (Some(change), Some(path)) = (fields.next(), fields.next()) {
            // A change reads `:OLD_MODE MODE OLD_ID ID STATUS`.
            let (kind, id) = match change.fields().collect::<Vec<_>>()[..] {
                [_, b"100644", _, id, _] => (ObjectKind::File, id),
                [_, b"100755", _, id, _] => (ObjectKind::Executable, id),
                _ => continue,
            };
            let id = id.to_str_lossy().into_owned();
            files.push(StagedFile {
                path: path.into(),
                object: Object { id, kind },
            });
        }
        Ok(files)
    }

    /// Differs once git has written the index.
    pub fn index_stamp(root: &Path) -> Option<Stamp> {
        let index = super::folders::git_dir(root).join("index").metadata();
        Some(Stamp::of(&index.ok()?))
    }

    /// Differs once a stash has been made or dropped. `None` while there is none.
    pub fn stash_stamp(root: &Path) -> Option<Stamp> {
        let refs = RefStore::of(&super::folders::git_dir(root));
        let mut logs = ["logs/refs/stash", "reftable/tables.list"].into_iter();
        logs.find_map(|log| refs.common.join(log).metadata().ok())
            .map(|log| Stamp::of(&log))
    }
}

impl OnDisk {
    fn without_content(object: Option<Object>, changed_at: Option<Timestamp>) -> Self {
        Self {
            object,
            content: None,
            mode: 0,
            changed_at: changed_at.unwrap_or_default(),
            stamp: None,
        }
    }
}

fn changed_at(path: &Path) -> Option<Timestamp> {
    path.metadata()
        .ok()
        .map(|file| presence_system::changed_at(&file).into())
}

/// What `.gitignore` and `.gitattributes` say.
pub struct Rules<'a>(gix::AttributeStack<'a>);

impl Rules<'_> {
    /// Git also refuses some names, such as `.git`, and what is under them is never work.
    pub fn ignore(&mut self, path: &BStr, is_folder: bool) -> bool {
        let mode = if is_folder { Mode::DIR } else { Mode::FILE };
        self.0
            .at_entry(path, Some(mode))
            .map_or(true, |at| at.is_excluded())
    }

    /// Whether git may store other bytes than the file has, for a reason other than its line ends.
    pub fn convert(&mut self, path: &BStr) -> bool {
        let mut found =
            self.0
                .selected_attribute_matches(["filter", "ident", "working-tree-encoding"]);
        let Ok(at) = self.0.at_entry(path, Some(Mode::FILE)) else {
            return true;
        };
        at.matching_attributes(&mut found);
        found
            .iter_selected()
            .any(|it| matches!(it.assignment.state, StateRef::Set | StateRef::Value(_)))
    }
}
