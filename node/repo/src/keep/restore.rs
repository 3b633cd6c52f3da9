//! Lists the work that a working tree has lost, and brings it back.
//!
//! This only reads the store, and judges by the files as they are now. So it also works in an agent's
//! sandbox, from where the daemon cannot be reached and the state folder cannot be written.

use std::cmp::Reverse;
use std::fs;
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use gix::bstr::{BStr, BString, ByteSlice};
use presence_proto::time::Timestamp;
use presence_system::error::Error;

use super::MAX_FILE_BYTES;
use super::action::work_as_one;
use super::merge::{History, Merged, has_conflict_markers};
use super::store::Store;
use super::texts::{Repository, Texts};
use super::version::{Edit, State, Version};
use crate::checkout::Scope;
use crate::checkout::disk::{ObjectKind, OnDisk};

/// Only this many of a path's latest versions in each state are tried.
const MAX_TRIED: u32 = 200;

/// A kept version that has something which its file lacks now.
pub struct Missing {
    version: Version,
}

impl Missing {
    pub fn path(&self) -> &BStr {
        self.version.path.as_bstr()
    }

    /// As in `Wren@desk`. `None` for a person's work.
    pub fn author(&self) -> Option<&str> {
        self.version.author().map(|author| author.address.as_str())
    }

    /// Whether its own author threw it away, by a command that plainly did so.
    pub fn was_discarded(&self) -> bool {
        self.version.was_discarded()
    }

    /// When it was last in the working tree, as far as is known.
    pub fn last_seen(&self) -> Timestamp {
        self.version
            .successor
            .as_ref()
            .map_or(self.version.changed_at, |successor| successor.at)
    }
}

pub struct Restored {
    /// The file has markers where the version and the file's later changes could not be merged.
    pub has_conflicts: bool,
    /// Uncommitted lines have given way to the version's.
    pub has_replaced: bool,
}

/// Returns one lost version for each file in `folder` that has any. `caller` is the asking session's id.
pub fn lost_in(
    store: &Store,
    root: &Path,
    folder: &BStr,
    caller: Option<&str>,
) -> Result<Vec<Missing>> {
    let mut candidates = store.versions_in(root, folder, State::Lost)?;
    // The daemon may not have seen the loss yet.
    candidates.extend(store.versions_in(root, folder, State::Present)?);
    candidates.sort_by(|a, b| a.path.cmp(&b.path));
    let mut lost = Vec::new();
    for versions in candidates.chunk_by_mut(|a, b| a.path == b.path) {
        let file = File::open(root, versions[0].path.as_bstr())?;
        lost.extend(file.first_lost(store, versions, caller)?);
    }
    Ok(lost)
}

/// Returns a lost version of this file. Failing that, it returns the latest that has anything which the file lacks.
pub fn latest_of(
    store: &Store,
    root: &Path,
    path: &BStr,
    caller: Option<&str>,
) -> Result<Option<Missing>> {
    let file = File::open(root, path)?;
    let versions = |state| store.versions_of(root, path, state, MAX_TRIED);
    let mut candidates = [versions(State::Present)?, versions(State::Lost)?].concat();
    if let Some(lost) = file.first_lost(store, &mut candidates, caller)? {
        return Ok(Some(lost));
    }
    let texts = Texts {
        store,
        repository: &file.repository,
    };
    for state in [State::Lost, State::Stashed, State::Draft, State::Displaced] {
        for version in versions(state)? {
            let remains = texts.remains(version.base.as_deref(), version.id(), file.text())?;
            let has_more =
                remains.lacks_words || (!remains.is_whole && file.can_take_deletion_of(&version));
            if has_more && !texts.is_committed_as_it_was(&version) {
                return Ok(Some(Missing { version }));
            }
        }
    }
    Ok(None)
}

/// Whether a file has this version's work again.
pub(super) fn is_back(store: &Store, root: &Path, version: &Version) -> Result<bool> {
    File::open(root, version.path.as_bstr())?.has_work_of(store, version)
}

/// Refuses unless the file as it is now could be brought back in turn.
pub fn restore(store: &Store, root: &Path, Missing { version }: &Missing) -> Result<Restored> {
    let file = File::open(root, version.path.as_bstr())?;
    let full_path = root.join(version.path.to_path_lossy());
    if let Some(path) = in_the_way(root, &full_path) {
        bail!(
            Error::refused(format!(
                "{} is in the way of {}",
                path.display(),
                version.path
            ))
            .hint("Move it, and try again.")
        );
    }
    ensure!(
        file.is_safe(store)?,
        Error::refused(format!(
            "{} has changes that could not be kept first",
            version.path
        ))
        .hint("Move it aside, and try again. `presence doctor` says what is not being kept.")
    );
    let kept = file
        .checked_out(store, version.id())?
        .context("the kept version has just been deleted")?;
    let is_link = version
        .object
        .as_ref()
        .is_some_and(|object| object.kind == ObjectKind::Link);
    let merged = match &file.on_disk.content {
        Some(present) if !is_link && !full_path.is_symlink() => {
            file.merge(store, version, &kept, present)?
        }
        _ => Merged::cleanly(kept),
    };
    write(&full_path, &merged.text, is_link, version.mode)
        .with_context(|| format!("cannot write {}", full_path.display()))?;
    Ok(Restored {
        has_conflicts: merged.has_conflicts,
        has_replaced: merged.has_replaced,
    })
}

/// Returns a folder that has the file's name, or a file or link that has the name of one of its folders.
fn in_the_way<'a>(root: &Path, file: &'a Path) -> Option<&'a Path> {
    let is_folder = |path: &Path| path.symlink_metadata().ok().map(|found| found.is_dir());
    if is_folder(file) == Some(true) {
        return Some(file);
    }
    let mut folders = file
        .ancestors()
        .skip(1)
        .take_while(|folder| *folder != root);
    folders.find(|folder| is_folder(folder) == Some(false))
}

fn write(path: &Path, content: &[u8], is_link: bool, mode: u32) -> Result<()> {
    let folder = path.parent().context("it has no folder")?;
    fs::create_dir_all(folder)?;
    let new = if is_link {
        let target = content.to_path_lossy();
        tempfile::Builder::new()
            .make_in(folder, |link| presence_system::create_link(&target, link))?
            .into_temp_path()
    } else {
        let new = tempfile::NamedTempFile::new_in(folder)?.into_temp_path();
        fs::write(&new, content)?;
        if let Some(permissions) = presence_system::permissions(mode) {
            fs::set_permissions(&new, permissions)?;
        }
        new
    };
    Ok(new.persist(path)?)
}

/// A path of the working tree as it is now.
struct File {
    repository: Repository,
    /// In that repository.
    path: BString,
    on_disk: OnDisk,
}

impl File {
    fn open(root: &Path, path: &BStr) -> Result<Self> {
        let repository = Repository::holding(root, path)?;
        let path = repository.own(path);
        Ok(Self {
            on_disk: repository.disk.read(path, MAX_FILE_BYTES)?,
            path: path.into(),
            repository,
        })
    }

    fn text(&self) -> Option<&[u8]> {
        if self.on_disk.object.is_none() {
            Some(&[])
        } else {
            self.on_disk.content.as_deref()
        }
    }

    fn committed(&self) -> Option<String> {
        self.repository
            .disk
            .committed(self.path.as_bstr())
            .map(|object| object.id)
    }

    /// What was destroyed comes before what its author discarded. Then the caller's own work comes
    /// first, then what was written in the working tree, and then the latest.
    /// A version that has only deleted lines comes last.
    fn first_lost(
        &self,
        store: &Store,
        versions: &mut [Version],
        caller: Option<&str>,
    ) -> Result<Option<Missing>> {
        let is_callers = |version: &Version| {
            let mut authors = version.edits.iter().filter_map(Edit::session);
            caller.is_some_and(|caller| authors.any(|author| work_as_one(author, caller)))
        };
        versions.sort_by_key(|version| {
            (
                version.was_discarded(),
                !is_callers(version),
                version.edits.is_empty(),
                Reverse(version.number),
            )
        });
        let texts = Texts {
            store,
            repository: &self.repository,
        };
        let mut undone_deletion = None;
        for version in versions
            .iter()
            .filter(|version| version.kept_bytes.is_some())
        {
            if self.has_work_of(store, version)? || texts.find_in_git(version)?.is_some() {
                continue;
            }
            let missing = Some(Missing {
                version: version.clone(),
            });
            if texts
                .remains(version.base.as_deref(), version.id(), self.text())?
                .lacks_words
            {
                return Ok(missing);
            } else if undone_deletion.is_none() && self.can_take_deletion_of(version) {
                undone_deletion = missing;
            }
        }
        Ok(undone_deletion)
    }

    /// A file that was emptied was destroyed, and is no work to bring back. Between conflict markers the
    /// deleted lines are still there, so the same version would be restored again and again.
    fn can_take_deletion_of(&self, version: &Version) -> bool {
        let was_emptied = version.kept_bytes == Some(0) && version.base.is_some();
        !was_emptied && !self.text().is_some_and(has_conflict_markers)
    }

    fn has_work_of(&self, store: &Store, version: &Version) -> Result<bool> {
        if version.object == self.on_disk.object {
            return Ok(true);
        }
        let texts = Texts {
            store,
            repository: &self.repository,
        };
        Ok(self.on_disk.object.is_some() && texts.has_work_of(version, self.text())?)
    }

    /// Whether it is missing, kept or committed.
    fn is_safe(&self, store: &Store) -> Result<bool> {
        let Some(object) = &self.on_disk.object else {
            return Ok(true);
        };
        if store.content(&object.id)?.is_some() {
            return Ok(true);
        }
        let scope = Scope::Paths([self.path.clone()].into());
        Ok(self.committed().is_some() && self.repository.disk.uncommitted_in(&scope)?.0.is_empty())
    }

    /// The content with this id, with the line ends that the working tree has.
    fn checked_out(&self, store: &Store, id: Option<&str>) -> Result<Option<Vec<u8>>> {
        let Some(id) = id else {
            return Ok(Some(Vec::new()));
        };
        if let Some(content) = store.content(id)? {
            return Ok(Some(content));
        }
        let disk = &self.repository.disk;
        disk.blob(id, MAX_FILE_BYTES)
            .map(|blob| disk.as_checked_out(&blob, self.path.as_bstr()))
            .transpose()
    }

    fn merge(
        &self,
        store: &Store,
        version: &Version,
        kept: &[u8],
        present: &[u8],
    ) -> Result<Merged> {
        let base = self
            .checked_out(store, version.base.as_deref())?
            .unwrap_or_default();
        let (successor, committed) = match &version.successor {
            Some(successor) => (
                self.checked_out(store, successor.id.as_deref())?,
                successor.base.clone(),
            ),
            None => (None, self.committed()),
        };
        let committed = self
            .checked_out(store, committed.as_deref())?
            .unwrap_or_default();
        let history = History {
            base: &base,
            version: kept,
            successor: successor.as_deref().unwrap_or(present),
            committed: &committed,
            present,
        };
        Ok(history.merge())
    }
}
