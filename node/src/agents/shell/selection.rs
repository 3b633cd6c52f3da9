//! The files that a command's arguments select, in a form that needs no walk through the checkout.

use std::path::{Path, PathBuf};

use gix::glob::wildmatch::Mode;
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Selection {
    pub(super) include: Vec<Pattern>,
    pub(super) exclude: Vec<Pattern>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Pattern {
    /// An absolute path, with no symbolic link among its folders.
    pub base: PathBuf,
    pub reach: Reach,
}

/// Which of the files at or under a base are meant.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Reach {
    Itself,
    Tree,
    /// A pattern of git's, in which `*` also matches a slash unless the user has asked for `:(glob)`.
    Pathspec {
        glob: String,
        crosses_folders: bool,
    },
    /// The files under `base` that a copy from this source folder would overwrite.
    CopyOf(PathBuf),
    Search(Search),
}

/// What a `find` command looks for.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Search {
    /// The folder as the command spells it, which starts each path that `-path` sees.
    pub start: String,
    pub tests: Vec<Test>,
    pub min_depth: usize,
    pub max_depth: Option<usize>,
    pub skips_files: bool,
    pub skips_folders: bool,
    /// Whether a folder that is found stands for all that is in it, as it does for `rm -r`.
    pub takes_contents: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Test {
    /// One of these must match.
    pub globs: Vec<String>,
    pub is_of_path: bool,
    pub ignores_case: bool,
    pub is_negated: bool,
}

impl Selection {
    pub(super) fn of(base: PathBuf, reach: Reach) -> Self {
        Self {
            include: vec![Pattern { base, reach }],
            exclude: Vec::new(),
        }
    }

    /// The files and folders in which all that is selected lies.
    pub fn bases(&self) -> impl Iterator<Item = &Path> {
        self.include.iter().map(|pattern| pattern.base.as_path())
    }

    /// Whether it selects the folder together with everything in it.
    pub fn covers_all_of(&self, folder: &Path) -> bool {
        self.covers(folder) && self.covers(&folder.join(".git"))
    }

    pub fn covers(&self, file: &Path) -> bool {
        let matches = |pattern: &Pattern| pattern.covers(file);
        self.include.iter().any(matches) && !self.exclude.iter().any(matches)
    }
}

impl Pattern {
    fn covers(&self, file: &Path) -> bool {
        let Ok(rest) = file.strip_prefix(&self.base) else {
            return false;
        };
        let parts = || Vec::from_iter(rest.iter().filter_map(|part| part.to_str()));
        match &self.reach {
            Reach::Itself => rest.as_os_str().is_empty(),
            Reach::Tree => true,
            Reach::Pathspec {
                glob,
                crosses_folders,
            } => {
                let mode = if *crosses_folders {
                    Mode::empty()
                } else {
                    Mode::NO_MATCH_SLASH_LITERAL
                };
                let path = parts().join("/");
                // Git first takes a pattern as a name, which finds a folder such as `[id]`.
                rest.starts_with(glob) || matches_glob(glob, &path, mode)
            }
            Reach::CopyOf(source) => source.join(rest).symlink_metadata().is_ok(),
            Reach::Search(search) => search.covers(&parts()),
        }
    }
}

impl Search {
    fn covers(&self, file: &[&str]) -> bool {
        let is_in_found_folder = || (0..file.len()).any(|depth| self.finds(&file[..depth]));
        (!self.skips_files && self.finds(file))
            || (!self.skips_folders && self.takes_contents && is_in_found_folder())
    }

    fn finds(&self, parts: &[&str]) -> bool {
        if parts.len() < self.min_depth || self.max_depth.is_some_and(|max| parts.len() > max) {
            return false;
        }
        let path = [&[self.start.trim_end_matches('/')], parts]
            .concat()
            .join("/");
        let name = path.rsplit('/').next().unwrap_or_default();
        self.tests.iter().all(|test| {
            let text = if test.is_of_path { path.as_str() } else { name };
            let mode = if test.ignores_case {
                Mode::IGNORE_CASE
            } else {
                Mode::empty()
            };
            test.globs.iter().any(|glob| matches_glob(glob, text, mode)) != test.is_negated
        })
    }
}

pub fn matches_glob(glob: &str, text: &str, mode: Mode) -> bool {
    gix::glob::wildmatch(glob.into(), text.into(), mode)
}
