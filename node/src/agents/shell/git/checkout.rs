//! The few facts about a checkout that are plain files in its git folder. Opening it would take too long.

use std::path::{Path, PathBuf};

use gix::discover::path::{from_gitdir_file, from_plain_file};
use presence_system::real_path;

use crate::agents::shell::reader::small_text;
use crate::agents::shell::step::{Stash, StashEntry};

/// Older entries of the stash are not looked at.
const MAX_STASH_ENTRIES: usize = 100;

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
        let head = small_text(&self.git_dir.join("HEAD"))?;
        Some(head.trim().strip_prefix("ref: refs/heads/")?.into())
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
        let clone = self.common_dir();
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
        let clone = self.common_dir();
        let log = small_text(&clone.join("logs/refs/stash")).unwrap_or_default();
        let mut entries: Vec<_> = log
            .lines()
            .rev()
            .take(MAX_STASH_ENTRIES)
            .map_while(stash_entry)
            .collect();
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

    fn common_dir(&self) -> PathBuf {
        let relative = from_plain_file(&self.git_dir.join("commondir")).and_then(Result::ok);
        let common_dir = self.git_dir.join(relative.unwrap_or_default());
        real_path(&common_dir).unwrap_or(common_dir)
    }
}

/// A line of the log reads `OLD NEW AUTHOR TIME ZONE`, a tab, and `WIP on BRANCH: …` or `On BRANCH: …`.
fn stash_entry(line: &str) -> Option<StashEntry> {
    let (facts, message) = line.split_once('\t').unwrap_or((line, ""));
    let origin = message
        .strip_prefix("WIP on ")
        .or(message.strip_prefix("On "));
    let branch = origin
        .and_then(|origin| origin.split(':').next())
        .filter(|name| *name != "(no branch)");
    Some(StashEntry {
        commit: facts.split(' ').nth(1)?.into(),
        made_at: facts.rsplit(' ').nth(1)?.parse().ok()?,
        branch: branch.map(str::to_owned),
        checkout: None,
    })
}
