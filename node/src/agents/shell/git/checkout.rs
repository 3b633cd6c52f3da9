//! The few facts about a checkout that a shell line needs. Opening it would take too long, so most are read from files.

use std::path::{Path, PathBuf};

use gix::discover::path::{from_gitdir_file, from_plain_file};
use presence_repo::git::local::ask;
use presence_repo::git::{RefStore, common_dir_of};
use presence_system::real_path;

use crate::agents::shell::reader::small_text;
use crate::agents::shell::step::{Stash, StashEntry};

/// Older entries of the stash are not looked at.
const MAX_STASH_ENTRIES: &str = "--max-count=100";

pub struct Checkout {
    pub root: PathBuf,
    git_dir: PathBuf,
}

impl Checkout {
    /// `None` also for a folder that does not exist yet, such as that of a clone that the line makes.
    pub fn containing(folder: &Path) -> Option<Self> {
        let folder = real_path(folder).filter(|folder| folder.is_dir())?;
        folder.ancestors().find_map(Self::at)
    }

    fn at(root: &Path) -> Option<Self> {
        let dot_git = root.join(".git");
        let git_dir = if dot_git.metadata().ok()?.is_dir() {
            dot_git
        } else {
            from_gitdir_file(&dot_git).ok()?
        };
        Some(Self {
            root: root.into(),
            git_dir,
        })
    }

    pub fn branch(&self) -> Option<String> {
        RefStore::of(&self.git_dir).branch(&self.root)
    }

    /// Whether the git folder has one of these entries, which mark an operation that is under way.
    pub fn has_any(&self, markers: &[&str]) -> bool {
        markers
            .iter()
            .any(|marker| self.git_dir.join(marker).exists())
    }

    /// Those that are checked out.
    pub fn submodules(&self) -> Vec<PathBuf> {
        let text = small_text(&self.root.join(".gitmodules")).unwrap_or_default();
        let settings = text.lines().filter_map(|line| line.split_once('='));
        let paths = settings.filter(|(key, _)| key.trim() == "path");
        let folders = paths.map(|(_, path)| self.root.join(path.trim().trim_matches('"')));
        folders
            .filter(|folder| folder.join(".git").exists())
            .collect()
    }

    /// All the checkouts of the clone, this one too.
    pub fn worktrees(&self) -> Vec<Self> {
        let clone = common_dir_of(&self.git_dir);
        let linked = clone
            .join("worktrees")
            .read_dir()
            .into_iter()
            .flatten()
            .flatten()
            .filter_map(|entry| {
                let dot_git = entry
                    .path()
                    .join(from_plain_file(&entry.path().join("gitdir"))?.ok()?);
                Some(Self {
                    root: real_path(dot_git.parent()?)?,
                    git_dir: entry.path(),
                })
            });
        let main = clone
            .parent()
            .filter(|_| clone.ends_with(".git"))
            .and_then(Self::at);
        linked.chain(main).collect()
    }

    pub fn stash(&self) -> Stash {
        let clone = common_dir_of(&self.git_dir);
        let format = "--format=%H %gd %gs";
        let arguments = [
            "log",
            "--walk-reflogs",
            "--no-show-signature",
            "--date=unix",
            MAX_STASH_ENTRIES,
            format,
            "refs/stash",
            "--",
        ];
        let log = ask(&self.root, &arguments)
            .ok()
            .flatten()
            .unwrap_or_default();
        let mut entries: Vec<_> = log.lines().map_while(stash_entry).collect();
        if !entries.is_empty() {
            for worktree in self.worktrees() {
                let Some(branch) = worktree.branch() else {
                    continue;
                };
                for entry in entries
                    .iter_mut()
                    .filter(|entry| entry.branch.as_ref() == Some(&branch))
                {
                    entry.checkout = Some(worktree.root.clone());
                }
            }
        }
        Stash {
            clone,
            branch: self.branch(),
            entries,
        }
    }
}

/// A line reads `COMMIT stash@{TIME}`, and then `WIP on BRANCH: …` or `On BRANCH: …`.
fn stash_entry(line: &str) -> Option<StashEntry> {
    let (commit, rest) = line.split_once(' ')?;
    let (time, message) = rest.split_once("@{")?.1.split_once('}')?;
    let message = message.trim_start();
    let origin = message
        .strip_prefix("WIP on ")
        .or(message.strip_prefix("On "));
    let branch = origin
        .and_then(|origin| origin.split(':').next())
        .filter(|name| *name != "(no branch)");
    Some(StashEntry {
        commit: commit.into(),
        made_at: time.parse().ok()?,
        branch: branch.map(str::to_owned),
        checkout: None,
    })
}
