//! Lists the work that a working tree has lost, and brings it back.
//!
//! This only reads the store, and judges by the files as they are now. So it also works in an agent's
//! sandbox, from where the daemon cannot be reached and the state folder cannot be written.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use gix::bstr::{BStr, BString, ByteSlice};
use gix::diff::blob::{Algorithm, InternedInput};
use gix::merge::blob::Resolution;
use gix::merge::blob::builtin_driver::{self, text};
use presence_proto::time::Timestamp;
use presence_system::error::Error;

use super::MAX_FILE_BYTES;
use super::store::Store;
use super::texts::{Repository, Texts};
use super::version::{State, Version};
use crate::checkout::Scope;
use crate::checkout::disk::{ObjectKind, OnDisk};
use crate::git::diff::is_text;

/// Of one path's versions in one state, those that are tried.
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
}

/// For each file in `folder`, the latest version whose work is neither there nor in git.
pub fn lost_in(store: &Store, root: &Path, folder: &BStr) -> Result<Vec<Missing>> {
    let mut candidates = store.versions_in(root, folder, State::Lost)?;
    // The daemon may not have seen the loss yet.
    candidates.extend(store.versions_in(root, folder, State::Present)?);
    candidates.sort_by(|a, b| a.path.cmp(&b.path).then(b.number.cmp(&a.number)));
    let mut lost = Vec::new();
    for versions in candidates.chunk_by(|a, b| a.path == b.path) {
        let file = File::open(root, versions[0].path.as_bstr())?;
        lost.extend(file.first_lost(store, versions)?);
    }
    Ok(lost)
}

/// The latest version of this file that is lost. Failing that, the latest that differs from the file at all.
pub fn latest_of(store: &Store, root: &Path, path: &BStr) -> Result<Option<Missing>> {
    let file = File::open(root, path)?;
    let versions = |state| store.versions_of(root, path, state, MAX_TRIED);
    if let Some(lost) = file.first_lost(
        store,
        &[versions(State::Present)?, versions(State::Lost)?].concat(),
    )? {
        return Ok(Some(lost));
    }
    let texts = Texts {
        store,
        repository: &file.repository,
    };
    for state in [State::Lost, State::Stashed, State::Draft, State::Displaced] {
        for version in versions(state)? {
            let remains = texts.remains(version.base.as_deref(), version.id(), file.text())?;
            // A draft is over once its file has been committed.
            let is_current = state != State::Draft || version.base == file.committed();
            if !remains.is_whole && is_current {
                return Ok(Some(Missing { version }));
            }
        }
    }
    Ok(None)
}

/// Refuses unless the file as it is now could be brought back in turn.
pub fn restore(store: &Store, root: &Path, Missing { version }: &Missing) -> Result<Restored> {
    let file = File::open(root, version.path.as_bstr())?;
    let full_path = root.join(version.path.to_path_lossy());
    let in_the_way = full_path
        .ancestors()
        .take_while(|folder| *folder != root)
        .enumerate()
        .find(|(depth, path)| {
            let found = path.symlink_metadata();
            found.is_ok_and(|found| {
                if *depth == 0 {
                    found.is_dir()
                } else {
                    !found.is_dir()
                }
            })
        });
    if let Some((_, path)) = in_the_way {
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
        _ => Merged {
            text: kept,
            has_conflicts: false,
        },
    };
    write(&full_path, &merged.text, is_link, version.mode)
        .with_context(|| format!("cannot write {}", full_path.display()))?;
    Ok(Restored {
        has_conflicts: merged.has_conflicts,
    })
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

    fn first_lost(&self, store: &Store, versions: &[Version]) -> Result<Option<Missing>> {
        let texts = Texts {
            store,
            repository: &self.repository,
        };
        for version in versions
            .iter()
            .filter(|version| version.kept_bytes.is_some())
        {
            let is_there = version.object == self.on_disk.object
                || (self.on_disk.object.is_some() && texts.has_work_of(version, self.text())?);
            if !is_there && texts.find_in_git(version)?.is_none() {
                return Ok(Some(Missing {
                    version: version.clone(),
                }));
            }
        }
        Ok(None)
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

    /// First undoes the loss, and then adds what the file has gained since.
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
        let (after_loss, committed) = match &version.successor {
            Some(successor) => (
                self.checked_out(store, successor.id.as_deref())?,
                successor.base.clone(),
            ),
            None => (None, self.committed()),
        };
        let after_loss = after_loss.as_deref().unwrap_or(present);
        if ![kept, present, after_loss, &base].into_iter().all(is_text) {
            return Ok(Merged {
                text: kept.into(),
                has_conflicts: false,
            });
        }
        let mut undone = Merged::of(&base, after_loss, kept);
        if undone.has_conflicts {
            // Whatever overwrote the version gives way, unless that is committed.
            let committed = self
                .checked_out(store, committed.as_deref())?
                .filter(|text| !text.is_empty());
            undone = Merged::of(&base, committed.as_deref().unwrap_or(&base), kept);
        }
        let merged = Merged::of(after_loss, present, &undone.text);
        Ok(Merged {
            has_conflicts: merged.has_conflicts || undone.has_conflicts,
            ..merged
        })
    }
}

struct Merged {
    text: Vec<u8>,
    has_conflicts: bool,
}

impl Merged {
    fn of(base: &[u8], present: &[u8], restored: &[u8]) -> Self {
        let labels = text::Labels {
            ancestor: None,
            current: Some("present".into()),
            other: Some("restored".into()),
        };
        let options = text::Options {
            diff_algorithm: Algorithm::Histogram,
            ..text::Options::default()
        };
        let mut text = Vec::new();
        let resolution = builtin_driver::text(
            &mut text,
            &mut InternedInput::default(),
            labels,
            present,
            base,
            restored,
            options,
        );
        Self {
            text,
            has_conflicts: resolution == Resolution::Conflict,
        }
    }
}
