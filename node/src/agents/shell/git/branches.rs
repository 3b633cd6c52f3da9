//! The git commands that switch to another branch, or remove a worktree.

use presence_system::real_path;

use super::Git;
use crate::agents::shell::arguments::{Arguments, Value};
use crate::agents::shell::selection::{Reach, Selection};
use crate::agents::shell::step::{Action, Effect, Switch, Verb};

const CHECKOUT_CREATES: &str = "-b -B --orphan";
const SWITCH_CREATES: &str = "-c --create -C --force-create --orphan";

impl Git<'_> {
    pub fn checkout(&mut self) -> Option<()> {
        let arguments = self.sorted(&format!("{CHECKOUT_CREATES} --pathspec-from-file"));
        if arguments.has("-p --patch") {
            return None;
        }
        let operands = &arguments.operands[..];
        let creates = arguments.has(CHECKOUT_CREATES) || arguments.has("-d --detach -t --track");
        let names_files =
            |first: &Value| arguments.has("--ours --theirs") || self.is_surely_path(first);
        let commits = match (arguments.before_dashes, operands) {
            (Some(count), _) => count,
            (None, _) if creates => operands.len(),
            (None, [first, ..]) if !names_files(first) => 1,
            (None, _) => 0,
        };
        let (commits, pathspecs) = operands.split_at(commits);
        if !pathspecs.is_empty() || arguments.has("--pathspec-from-file") {
            let folder = &self.reader.scope.folder.path;
            return match commits.first() {
                None => self.discard(Verb::Restore, pathspecs),
                Some(first)
                    if arguments.before_dashes.is_none()
                        && folder.join(first.outline()).exists() =>
                {
                    self.discard(Verb::Restore, operands)
                }
                Some(_) => self.discard(Verb::Overlay, pathspecs),
            };
        }
        let is_forced = arguments.has("-f --force");
        match commits {
            [Value::Text(name)] if !creates && !is_forced && self.leaves_branch_for(name) => {
                let files = self.select(commits)?;
                self.push(Action::SwitchOrRestore {
                    name: name.clone(),
                    files,
                })
            }
            _ => self.leave_branch(&arguments, CHECKOUT_CREATES, is_forced),
        }
    }

    /// No branch can have such a name, or a file has it.
    fn is_surely_path(&self, word: &Value) -> bool {
        match word {
            Value::Text(text) => {
                text.starts_with(['.', ':', '/'])
                    || text.ends_with('/')
                    || text.contains(['*', '?', '['])
                    || self.reader.scope.folder.path.join(text).is_file()
            }
            Value::Files(_) | Value::Changed => true,
            Value::Unknown(_) => false,
        }
    }

    pub fn switch(&mut self) -> Option<()> {
        let arguments = self.sorted(SWITCH_CREATES);
        self.leave_branch(
            &arguments,
            SWITCH_CREATES,
            arguments.has("-f --force --discard-changes"),
        )
    }

    fn leave_branch(
        &mut self,
        arguments: &Arguments,
        creating: &str,
        is_forced: bool,
    ) -> Option<()> {
        if is_forced {
            self.discard_all(arguments);
        }
        let start = arguments.operands.first();
        let start_text = start.and_then(Value::text).map(str::to_owned);
        match arguments.value(creating) {
            Some(Value::Text(branch)) if !self.leaves_branch_for(branch) => None,
            Some(Value::Text(branch)) => self.push(Action::Switch(Switch::ToNew {
                branch: branch.clone(),
                start: start_text,
            })),
            Some(unknown) => self.switch_to(unknown),
            None if arguments.has("-d --detach") => {
                self.push(Action::Switch(Switch::Detach(start_text)))
            }
            None => self.switch_to(start?),
        }
    }

    pub fn switch_to(&mut self, branch: &Value) -> Option<()> {
        match branch.text() {
            Some(name) if !self.leaves_branch_for(name) => None,
            Some(name) => self.push(Action::Switch(Switch::To(name.into()))),
            None => self.push(Action::Switch(Switch::Unknown)),
        }
    }

    fn leaves_branch_for(&self, name: &str) -> bool {
        !matches!(name, "HEAD" | "@") && self.checkout.branch().as_deref() != Some(name)
    }

    pub fn worktree(&mut self) -> Option<()> {
        let arguments = self.sorted("");
        let [command, name, ..] = &arguments.operands[..] else {
            return None;
        };
        if self.is_guess || !matches!(command.outline(), "remove" | "move") {
            return None;
        }
        let path = real_path(&self.reader.place(name)?.path)?;
        let roots: Vec<_> = self
            .checkout
            .worktrees()
            .into_iter()
            .map(|worktree| worktree.root)
            .collect();
        // Git also takes the end of a worktree's path for its name.
        let by_ending = || roots.iter().find(|root| root.ends_with(name.outline()));
        let root = roots
            .iter()
            .find(|root| **root == path)
            .or_else(by_ending)?;
        self.reader.push(
            Effect::RemoveCheckouts(Selection::of(root.clone(), Reach::Tree)),
            false,
        );
        Some(())
    }
}
