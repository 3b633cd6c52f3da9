//! Gives a file the one name by which git knows it.
//!
//! On macOS and Windows, `Readme.md` opens `README.md`, and on macOS `é` may be one character or two.
//! Git notes both facts in a clone's configuration, as `core.ignoreCase` and `core.precomposeUnicode`.

use std::borrow::Cow;
use std::path::{Path, PathBuf};

use anyhow::Result;
use gix::Repository;
use gix::bstr::ByteSlice;
use gix::worktree::Index;

pub struct Spelling {
    root: PathBuf,
    ignores_case: bool,
    precomposes: bool,
    /// The index is read only where a file can have several spellings.
    index: Option<Index>,
}

impl Spelling {
    pub fn at(root: &Path) -> Result<Self> {
        Self::of(&super::odb::open(root)?, root)
    }

    pub fn of(repo: &Repository, root: &Path) -> Result<Self> {
        let system = repo.filesystem_options()?;
        let ignores_case = system.ignore_case;
        let precomposes = system.precompose_unicode;
        let index = if ignores_case || precomposes {
            Some(repo.index_or_empty()?)
        } else {
            None
        };
        Ok(Self {
            root: root.into(),
            ignores_case,
            precomposes,
            index,
        })
    }

    /// Spells `path` as the index does. For an untracked path, the part that exists is spelled as on disk.
    pub fn name(&self, path: &str) -> String {
        let Some(index) = &self.index else {
            return path.into();
        };
        if index.entry_range(path.into()).is_some() {
            return path.into();
        }
        let mut tracked = index
            .entries()
            .iter()
            .filter_map(|entry| entry.path(index).to_str().ok());
        tracked
            .find(|tracked| self.is_same(tracked, path))
            .map_or_else(|| self.on_disk(path), str::to_owned)
    }

    fn on_disk(&self, path: &str) -> String {
        let mut folder = self.root.clone();
        let mut parts = Vec::new();
        for part in path.split('/') {
            let found = presence_system::entries(&folder)
                .filter_map(|entry| entry.file_name().into_string().ok())
                .filter(|name| self.is_same(name, part))
                .max_by_key(|name| name == part);
            let name = found.unwrap_or_else(|| part.into());
            folder.push(&name);
            parts.push(self.composed(&name).into_owned());
        }
        parts.join("/")
    }

    fn is_same(&self, one: &str, other: &str) -> bool {
        if one.is_ascii() && other.is_ascii() {
            return if self.ignores_case {
                one.eq_ignore_ascii_case(other)
            } else {
                one == other
            };
        }
        let one = self.composed(one);
        let other = self.composed(other);
        let lower_one = one.chars().flat_map(char::to_lowercase);
        let lower_other = other.chars().flat_map(char::to_lowercase);
        one == other || (self.ignores_case && lower_one.eq(lower_other))
    }

    fn composed<'a>(&self, name: &'a str) -> Cow<'a, str> {
        if self.precomposes {
            gix::utils::str::precompose(name.into())
        } else {
            name.into()
        }
    }
}
