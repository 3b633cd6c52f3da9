//! The command that a refusal suggests. It works as given, from any folder, and passes the guard.

use std::path::Path;

use presence_proto::text::RepoPath;
use presence_system::shell_word;

use super::pathspec;
use super::states::State;
use crate::agents::Shell;
use crate::agents::step::{Commit, Switch, Verb};

/// A longer list would crowd out the rest of the message.
const MAX_SUGGESTED: usize = 100;

/// One of the caller's own files that the refused command would have taken, as it stands before the line.
pub struct OwnFile {
    pub path: RepoPath,
    pub state: State,
}

/// Each method returns whole sentences, with the command between backticks.
pub struct Remedy<'a> {
    pub shell: Shell,
    pub root: &'a Path,
}

impl Remedy<'_> {
    pub fn elsewhere(&self) -> String {
        format!(
            "Work on other files, or in a worktree of your own: `{}`.",
            self.worktree("work", "", None)
        )
    }

    pub fn discard(&self, verb: Verb, own: &[OwnFile]) -> String {
        let is_untracked =
            |file: &&OwnFile| matches!(file.state, State::Changed(it) if it.is_untracked());
        let (untracked, tracked): (Vec<_>, Vec<_>) = own.iter().partition(is_untracked);
        let all: Vec<_> = own.iter().collect();
        let commands = match verb {
            Verb::Restore => vec![self.with_files("restore", &tracked)],
            Verb::Reset | Verb::Overlay | Verb::ResetStaged => {
                vec![
                    self.with_files("restore --staged --worktree", &tracked),
                    self.with_files("clean -f", &untracked),
                ]
            }
            Verb::Remove => vec![self.with_files("rm -f", &tracked)],
            Verb::Clean { .. } => {
                vec![
                    self.with_files("reset -q", &tracked),
                    self.with_files("clean -f", &all),
                ]
            }
            Verb::Stash {
                takes_untracked, ..
            } if takes_untracked || !untracked.is_empty() => {
                vec![self.with_files("stash push -u", &all)]
            }
            Verb::Stash { .. } => vec![self.with_files("stash push", &all)],
            Verb::UpdateSubmodules => vec![self.with_files("submodule update", &all)],
        };
        self.limited(own, commands)
    }

    pub fn commit(&self, commit: &Commit, own: &[OwnFile]) -> String {
        let options = commit
            .options
            .iter()
            .map(|option| format!(" {}", word(option, self.shell)));
        let command = format!("commit{}", String::from_iter(options));
        if commit.ends_merge {
            return "Git cannot limit the commit of a merge to some files. Stage only your own, and commit without -a. \
                    If the other session's files are part of the merge, ask the user."
                .into();
        }
        let untracked: Vec<_> = own
            .iter()
            .filter(|file| file.state.is(|state| state.is_untracked()))
            .collect();
        let all: Vec<_> = own.iter().collect();
        self.limited(
            own,
            vec![
                self.with_files("add", &untracked),
                self.with_files(&command, &all),
            ],
        )
    }

    pub fn switch(&self, switch: &Switch) -> String {
        let command = match switch {
            Switch::To(branch) => self.worktree(branch, "", Some(branch)),
            Switch::ToNew { branch, start } => self.worktree(
                branch,
                &format!("-b {} ", word(branch, self.shell)),
                start.as_deref(),
            ),
            Switch::Detach(commit) => self.worktree("work", "--detach ", commit.as_deref()),
            Switch::Unknown => self.worktree("work", "--detach ", None),
        };
        format!("Stay on this branch, or work in a worktree of your own: `{command}`.")
    }

    pub fn git(&self, command: &str) -> String {
        format!(
            "git -C {} {command}",
            word(&self.root.to_string_lossy(), self.shell)
        )
    }

    /// Runs one command after another.
    pub fn chained(&self, commands: impl IntoIterator<Item = String>) -> String {
        // The PowerShell that comes with Windows has no `&&`.
        let joint = if self.shell == Shell::PowerShell {
            "; "
        } else {
            " && "
        };
        Vec::from_iter(commands).join(joint)
    }

    fn limited(&self, own: &[OwnFile], commands: Vec<Option<String>>) -> String {
        let command = self.chained(commands.into_iter().flatten());
        if command.is_empty() || own.len() > MAX_SUGGESTED {
            let worktree = self.worktree("work", "", None);
            return format!(
                "Limit it to your own files by naming them after --, or work in a worktree of your own: `{worktree}`."
            );
        }
        format!(
            "Limit it to your own files: `{command}`. If it was meant for another checkout, name that with -C."
        )
    }

    /// `None` if there are no files, since git would then take all.
    fn with_files(&self, command: &str, files: &[&OwnFile]) -> Option<String> {
        files.first()?;
        let words: Vec<_> = files
            .iter()
            .map(|file| word(&pathspec(&file.path), self.shell))
            .collect();
        Some(self.git(&format!("{command} -- {}", words.join(" "))))
    }

    /// Adds a worktree beside this checkout, in a folder that is named after `purpose` and is still free.
    fn worktree(&self, purpose: &str, options: &str, commit: Option<&str>) -> String {
        let purpose = purpose.replace(|it: char| !it.is_alphanumeric(), "-");
        let first = format!("{}-{purpose}", self.root.display());
        let mut folders = [first.clone()]
            .into_iter()
            .chain((2..100).map(|number| format!("{first}-{number}")));
        let folder = folders
            .find(|folder| !Path::new(folder).exists())
            .unwrap_or(first.clone());
        let commit = commit
            .map(|commit| format!(" {}", word(commit, self.shell)))
            .unwrap_or_default();
        self.git(&format!(
            "worktree add {options}{}{commit}",
            word(&folder, self.shell)
        ))
    }
}

pub fn word(text: &str, shell: Shell) -> String {
    match shell {
        _ if text.is_empty() => "''".into(),
        Shell::PowerShell if text.contains('\'') => format!("'{}'", text.replace('\'', "''")),
        _ => shell_word(text),
    }
}
