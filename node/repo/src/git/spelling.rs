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
    /// `None` where a file has only one spelling.
    index: Option<Index>,
}

impl Spelling {
    pub fn at(root: &Path) -> Result<Self> {
        Self::of(&super::odb::open(root)?, root)
    }

    pub fn of(repo: &Repository, root: &Path) -> Result<Self> {
        let system = repo.filesystem_options()?;
        let (ignores_case, precomposes) = (system.ignore_case, system.precompose_unicode);
        let index = (ignores_case || precomposes)
            .then(|| repo.index_or_empty())
            .transpose()?;
        Ok(Self {
            root: root.into(),
            ignores_case,
            precomposes,
            index,
        })
    }

    /// As the index has `path`, or else as the disk has as much of it as exists.
    pub fn name(&self, path: &str) -> String {
        let is_tracked = |index: &&Index| index.entry_range(path.into()).is_some();
        let Some(index) = self.index.as_ref().filter(|index| !is_tracked(index)) else {
            return path.into();
        };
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
        let parts = path.split('/').map(|part| {
            let entries = folder.read_dir().into_iter().flatten().flatten();
            let names = entries.filter_map(|entry| entry.file_name().into_string().ok());
            let found = names
                .filter(|name| self.is_same(name, part))
                .max_by_key(|name| name == part);
            let name = found.unwrap_or_else(|| part.into());
            folder.push(&name);
            self.composed(&name).into_owned()
        });
        Vec::from_iter(parts).join("/")
    }

    fn is_same(&self, one: &str, other: &str) -> bool {
        if one.is_ascii() && other.is_ascii() {
            return if self.ignores_case {
                one.eq_ignore_ascii_case(other)
            } else {
                one == other
            };
        }
        let (one, other) = (self.composed(one), self.composed(other));
        let [lower_one, lower_other] =
            [&one, &other].map(|name| name.chars().flat_map(char::to_lowercase));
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
