//! Finds the user's repository.

use std::path::{Path, PathBuf};
use std::time::SystemTime;

use anyhow::{Context, Result, bail};
use presence_proto::text::RepoPath;
use presence_proto::time::Timestamp;
use presence_system::real_path;
use serde::{Deserialize, Serialize};

use crate::git::{RefStore, Spelling};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Repository {
    /// The top of the working tree, or the repository itself if it is bare. It has no symbolic links.
    pub root: PathBuf,
    pub(super) git_dir: PathBuf,
    /// The git folder that all worktrees of the clone share.
    pub common_dir: PathBuf,
}

impl Repository {
    pub fn current() -> Result<Self> {
        let here = std::env::current_dir()
            .context("the current folder is gone. Change to a clone of your repository")?;
        Self::containing(&here).with_context(|| {
            format!(
                "{} is not in a git repository. Change to a clone of the repository that you work on.",
                here.display()
            )
        })
    }

    /// `path` need not exist yet.
    pub fn containing(path: &Path) -> Option<Self> {
        let dir = real_path(path.ancestors().find(|dir| dir.is_dir())?)?;
        let (found, _trust) = gix::discover::upwards_opts(
            &dir,
            gix::discover::upwards::Options {
                cross_fs: true,
                ..Default::default()
            },
        )
        .ok()?;
        let (git_dir, work_tree) = found.into_repository_and_work_tree_directories();
        Some(Self {
            root: real_path(work_tree.as_ref().unwrap_or(&git_dir))?,
            git_dir: real_path(&git_dir)?,
            common_dir: common_dir_of(&git_dir),
        })
    }

    /// This repository, and those of which it is a submodule.
    pub fn with_superprojects(self) -> impl Iterator<Item = Self> {
        std::iter::successors(Some(self), |inner| {
            let is_submodule = inner.common_dir.iter().any(|part| part == "modules");
            if !is_submodule {
                return None;
            }
            let outer = Self::containing(inner.root.parent()?)?;
            if !inner.common_dir.starts_with(&outer.common_dir) {
                return None;
            }
            Some(outer)
        })
    }

    pub fn is_bare(&self) -> bool {
        self.root == self.git_dir
    }

    /// This time changes whenever the repository's remotes may have changed.
    pub fn config_stamp(&self) -> Option<SystemTime> {
        self.common_dir
            .join("config")
            .metadata()
            .and_then(|found| found.modified())
            .ok()
    }

    /// When the checkout last changed branch.
    pub fn switched_at(&self) -> Option<Timestamp> {
        RefStore::of(&self.git_dir)
            .head_file()
            .metadata()
            .and_then(|found| found.modified())
            .ok()
            .map(Timestamp::from)
    }

    /// Returns git's names for paths that a user gave, which may be relative to the current folder.
    pub fn all_relative(&self, paths: &[PathBuf]) -> Result<Vec<RepoPath>> {
        if paths.is_empty() {
            return Ok(Vec::new());
        }
        let spelling = Spelling::at(&self.root).ok();
        let spell = |path: RepoPath| -> RepoPath {
            match &spelling {
                Some(spelling) => spelling.name(&path).into(),
                None => path,
            }
        };
        paths
            .iter()
            .map(|path| self.relative(&std::path::absolute(path)?).map(spell))
            .collect()
    }

    /// Returns `path` from the root, with forward slashes, and without correcting its [`Spelling`]. It need not
    /// exist. A symbolic link stands for its target, unless that is outside this repository.
    pub fn relative(&self, path: &Path) -> Result<RepoPath> {
        let itself = || Some(real_path(path.parent()?)?.join(path.file_name()?));
        let real = real_path(path)
            .filter(|target| target.starts_with(&self.root))
            .or_else(itself);
        let inside = real
            .as_deref()
            .and_then(|real| real.strip_prefix(&self.root).ok());
        let Some(inside) = inside else {
            bail!(
                "{} is outside this repository. Name a path under {}.",
                path.display(),
                self.root.display()
            );
        };
        let parts: Vec<_> = inside.iter().map(|part| part.to_string_lossy()).collect();
        Ok(if parts.is_empty() {
            ".".into()
        } else {
            parts.join("/").into()
        })
    }
}

/// The git folder that all worktrees of a clone share, given that of one of them.
pub fn common_dir_of(git_dir: &Path) -> PathBuf {
    let named = gix::discover::path::from_plain_file(&git_dir.join("commondir"));
    let common_dir = git_dir.join(named.and_then(Result::ok).unwrap_or_default());
    real_path(&common_dir).unwrap_or(common_dir)
}
