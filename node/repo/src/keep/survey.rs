//! Finds which of some paths have changed, and whether each is uncommitted.
//!
//! Most can be told by a glance at the file and at `HEAD`. The others are left to git's status, which
//! is exact but reads the whole index.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use anyhow::Result;
use gix::bstr::{BStr, BString, ByteSlice};

use super::MAX_FILE_BYTES;
use super::change::Sighting;
use super::succession::Succession;
use super::texts::Repository;
use super::version::{State, Version};
use crate::checkout::Scope;
use crate::checkout::disk::{Disk, Object, ObjectKind, OnDisk, RawFile, Rules, Stamp};
use crate::paths::with_folders;

/// Why a path is looked at.
#[derive(Clone, Copy, PartialEq, PartialOrd, Eq, Ord)]
pub enum Reason {
    /// It may have been written.
    Touched,
    /// Git may see it otherwise than before, though it is as it was.
    Restaged,
}

/// The empty path stands for all of a repository.
pub type Paths = BTreeMap<BString, Reason>;

/// Where a survey gets the content of files.
pub struct Files {
    /// The files that have been read already, by their full paths.
    pub read_ahead: BTreeMap<PathBuf, RawFile>,
    /// Our state folder is left out, since someone may keep their whole home folder in git.
    pub state_folder: PathBuf,
}

impl Files {
    /// `None` if the file has just gone, which brings another look, or is closed to us.
    fn read(&mut self, disk: &Disk, path: &BStr) -> Option<OnDisk> {
        let full_path = disk.full_path(path);
        if full_path.starts_with(&self.state_folder) && self.state_folder.starts_with(&disk.root) {
            return None;
        }
        match self.read_ahead.remove(&full_path) {
            Some(file) => disk.describe(file).ok(),
            None => disk.read(path, MAX_FILE_BYTES).ok(),
        }
    }
}

pub fn survey(
    repository: &Repository,
    paths: Paths,
    files: &mut Files,
    succession: &mut Succession,
) -> Result<()> {
    let mut survey = Survey {
        repository,
        files,
        succession,
        doubtful: Scope::NOTHING,
        in_submodules: BTreeMap::new(),
    };
    if paths.contains_key(BStr::new("")) {
        survey.doubtful = Scope::Everything;
    } else {
        let mut rules = repository.disk.rules()?;
        for (path, reason) in &paths {
            survey.glance(path.as_bstr(), *reason, &mut rules)?;
        }
    }
    survey.ask_git()?;
    for (path, paths) in survey.in_submodules {
        // A submodule that is not checked out has no work.
        if let Ok(submodule) = repository.submodule(path.as_bstr()) {
            self::survey(&submodule, paths, survey.files, survey.succession)?;
        }
    }
    Ok(())
}

struct Survey<'a, 'b> {
    repository: &'a Repository,
    files: &'a mut Files,
    succession: &'a mut Succession<'b>,
    doubtful: Scope,
    in_submodules: BTreeMap<BString, Paths>,
}

impl Survey<'_, '_> {
    fn glance(&mut self, path: &BStr, reason: Reason, rules: &mut Rules) -> Result<()> {
        let disk = &self.repository.disk;
        if let Some(folder) = self.inner_repository(path) {
            if disk
                .committed(folder)
                .is_some_and(|object| object.kind == ObjectKind::Submodule)
            {
                let inner = path[folder.len() + 1..].into();
                self.in_submodules
                    .entry(folder.into())
                    .or_default()
                    .insert(inner, reason);
            }
            return Ok(());
        }
        let known = self.known(path)?;
        let metadata = disk.metadata(path);
        if reason == Reason::Touched && is_unchanged(known.as_ref(), metadata.as_ref()) {
            return Ok(());
        }
        let committed = disk.committed(path);
        let is_folder = metadata.as_ref().is_some_and(|found| found.is_dir());
        if committed.is_none() && rules.ignore(path, is_folder) {
            // `git add --force` makes work of an ignored file.
            if known.is_some() || reason == Reason::Restaged {
                self.doubtful.add(path.into());
            }
            return Ok(());
        }
        if path.rsplit_str("/").next() == Some(b".gitignore") {
            self.doubtful = Scope::Everything;
        }
        let was_folder = committed
            .as_ref()
            .is_some_and(|it| matches!(it.kind, ObjectKind::Folder | ObjectKind::Submodule))
            || (known.is_none() && !self.known_in(path)?.is_empty());
        if is_folder || was_folder {
            self.doubtful.add(path.into());
            return Ok(());
        }
        let Some(on_disk) = self.files.read(disk, path) else {
            return Ok(());
        };
        let is_as_known = known.as_ref().is_some_and(|known| {
            known.object == on_disk.object
                && known.base.as_ref() == committed.as_ref().map(|object| &object.id)
        });
        if !is_as_known && self.needs_git(path, &on_disk, committed.as_ref(), rules) {
            self.doubtful.add(path.into());
            return Ok(());
        }
        let is_uncommitted = on_disk.object != committed;
        self.succession.take_in(
            self.repository,
            known,
            Sighting {
                path,
                on_disk,
                committed,
                is_uncommitted,
            },
        )
    }

    /// Whether a file that differs from `HEAD` may be unchanged all the same, by git's settings.
    fn needs_git(
        &self,
        path: &BStr,
        on_disk: &OnDisk,
        committed: Option<&Object>,
        rules: &mut Rules,
    ) -> bool {
        match (&on_disk.object, committed) {
            (_, None) => false,
            (None, Some(_)) => self.repository.disk.is_sparse(),
            (Some(object), Some(committed)) if object.id == committed.id => {
                object.kind != committed.kind
            }
            (Some(_), Some(_)) => {
                on_disk
                    .content
                    .as_ref()
                    .is_none_or(|content| content.contains(&b'\r'))
                    || rules.convert(path)
            }
        }
    }

    fn ask_git(&mut self) -> Result<()> {
        let folders = match &self.doubtful {
            Scope::Paths(paths) if paths.is_empty() => return Ok(()),
            Scope::Paths(paths) => paths.clone(),
            Scope::Everything => [BString::default()].into(),
        };
        let disk = &self.repository.disk;
        let (uncommitted, submodules) = disk.uncommitted_in(&self.doubtful)?;
        let mut paths: BTreeSet<BString> = uncommitted.clone();
        for folder in &folders {
            let known = self
                .known(folder.as_bstr())?
                .into_iter()
                .chain(self.known_in(folder.as_bstr())?);
            paths.extend(known.map(|version| self.repository.own(&version.path).into()));
        }
        for path in paths.iter().map(|path| path.as_bstr()) {
            let known = self.known(path)?;
            let is_uncommitted = uncommitted.contains(path);
            let is_as_it_was =
                is_uncommitted && is_unchanged(known.as_ref(), disk.metadata(path).as_ref());
            if is_as_it_was || self.inner_repository(path).is_some() {
                continue;
            }
            let Some(on_disk) = self.files.read(disk, path) else {
                continue;
            };
            let committed = disk
                .committed(path)
                .filter(|object| object.kind != ObjectKind::Folder);
            self.succession.take_in(
                self.repository,
                known,
                Sighting {
                    path,
                    on_disk,
                    committed,
                    is_uncommitted,
                },
            )?;
        }
        for submodule in submodules
            .into_iter()
            .filter(|path| disk.full_path(path.as_bstr()).join(".git").exists())
        {
            self.in_submodules
                .entry(submodule)
                .or_default()
                .insert(BString::default(), Reason::Touched);
        }
        Ok(())
    }

    /// The folder of the submodule, the worktree or the other clone in which `path` lies.
    fn inner_repository<'p>(&self, path: &'p BStr) -> Option<&'p BStr> {
        let mut folders = with_folders(path).filter(|folder| *folder != path);
        folders.find(|folder| self.repository.disk.full_path(folder).join(".git").exists())
    }

    fn known(&self, path: &BStr) -> Result<Option<Version>> {
        let Succession { store, root, .. } = &self.succession;
        if path.is_empty() {
            Ok(None)
        } else {
            store.present(root, self.repository.in_checkout(path).as_bstr())
        }
    }

    fn known_in(&self, folder: &BStr) -> Result<Vec<Version>> {
        let Succession { store, root, .. } = &self.succession;
        store.versions_in(
            root,
            self.repository.in_checkout(folder).as_bstr(),
            State::Present,
        )
    }
}

fn is_unchanged(known: Option<&Version>, file: Option<&std::fs::Metadata>) -> bool {
    let stamp = known.and_then(|known| known.stamp);
    stamp.is_some() && stamp == file.map(Stamp::of)
}
