//! The git commands that throw uncommitted work away.

use super::Git;
use crate::agents::shell::Shell;
use crate::agents::shell::arguments::{Arguments, Value};
use crate::agents::shell::selection::{Pattern, Reach, Selection};
use crate::agents::shell::step::{Action, Effect, Verb};

impl Git<'_> {
    pub fn discard(&mut self, verb: Verb, pathspecs: &[Value]) -> Option<()> {
        let files = self.select_or_everything(pathspecs);
        self.push(Action::Discard { verb, files })
    }

    /// Puts every tracked file back as a commit has it.
    pub fn discard_all(&mut self, arguments: &Arguments) -> Option<()> {
        self.discard(Verb::Reset, &[]);
        if arguments.has("--recurse-submodules") {
            self.update_submodules(self.everything(), true);
        }
        Some(())
    }

    pub fn reset(&mut self) -> Option<()> {
        let arguments = self.sorted("--pathspec-from-file");
        if arguments.has("--hard") {
            return self.discard_all(&arguments);
        }
        if arguments.has("--merge") {
            return self.discard(Verb::ResetStaged, &[]);
        }
        if arguments.has("--soft") {
            return None;
        }
        let is_commit =
            |first: &Value| !self.reader.scope.folder.path.join(first.outline()).exists();
        let commits = arguments
            .operands
            .iter()
            .take(1)
            .filter(|first| is_commit(first))
            .count();
        let files = self.select_or_everything(
            &arguments.operands[arguments.before_dashes.unwrap_or(commits)..],
        );
        self.push(Action::Unstage(files))
    }

    pub fn restore(&mut self) -> Option<()> {
        let arguments = self.sorted("-s --source --pathspec-from-file");
        if arguments.has("-p --patch")
            || (arguments.operands.is_empty() && !arguments.has("--pathspec-from-file"))
        {
            return None;
        }
        if arguments.has("-S --staged") && !arguments.has("-W --worktree") {
            let files = self.select_or_everything(&arguments.operands);
            return self.push(Action::Unstage(files));
        }
        let verb = if arguments.has("-S --staged -s --source") {
            Verb::Reset
        } else {
            Verb::Restore
        };
        self.discard(verb, &arguments.operands)
    }

    pub fn clean(&mut self) -> Option<()> {
        let arguments = self.sorted("-e --exclude");
        // `-X` removes only ignored files, which nobody holds.
        if !arguments.has("-f --force") || arguments.has("-n --dry-run -i --interactive -X") {
            return None;
        }
        let enters_untracked_folders = arguments.has("-d") || !arguments.operands.is_empty();
        let here = [Value::of(".")];
        let mut files = self.select_or_everything(if arguments.operands.is_empty() {
            &here
        } else {
            &arguments.operands
        });
        for spared in arguments
            .values("-e --exclude")
            .into_iter()
            .filter_map(Value::text)
        {
            let name = spared.trim_matches('/');
            for glob in [
                name.into(),
                format!("{name}/*"),
                format!("*/{name}"),
                format!("*/{name}/*"),
            ] {
                let reach = Reach::Pathspec {
                    glob,
                    crosses_folders: true,
                };
                files.exclude.push(Pattern {
                    base: self.checkout.root.clone(),
                    reach,
                });
            }
        }
        // A second `-f` also removes the worktrees that lie inside this checkout.
        if enters_untracked_folders && arguments.count("-f --force") > 1 {
            let nested = self
                .checkout
                .worktrees()
                .into_iter()
                .map(|worktree| worktree.root);
            for root in nested.filter(|root| *root != self.checkout.root && files.covers(root)) {
                let effect = Effect::RemoveCheckouts(Selection::of(root, Reach::Tree));
                self.reader
                    .push(effect, self.reader.scope.folder.is_relative);
            }
        }
        self.push(Action::Discard {
            verb: Verb::Clean {
                enters_untracked_folders,
            },
            files,
        })
    }

    /// The commands that discard only with certain options.
    pub fn other(&mut self, command: &str) -> Option<()> {
        let arguments = self.sorted("");
        let is_under_way =
            |markers| arguments.has("--abort --skip") && self.checkout.has_any(markers);
        match command {
            "checkout-index" if arguments.has("-f --force") && !arguments.has("--prefix") => {
                self.discard(Verb::Restore, &arguments.operands)
            }
            "read-tree" if arguments.has("--reset") && arguments.has("-u") => {
                self.discard_all(&arguments)
            }
            "rebase" if is_under_way(&["rebase-merge", "rebase-apply"]) => {
                self.discard_all(&arguments)
            }
            "merge" | "cherry-pick" | "revert"
                if is_under_way(&["MERGE_HEAD", "CHERRY_PICK_HEAD", "REVERT_HEAD"]) =>
            {
                self.discard(Verb::ResetStaged, &[])
            }
            _ => None,
        }
    }

    pub fn submodule(&mut self) -> Option<()> {
        let leading = Arguments::sort_leading(self.words, "");
        let (command, words) = leading.operands.split_first()?;
        let arguments = Arguments::sort(words, "--depth -j --jobs --reference");
        match command.text()? {
            "update" if !arguments.has("--merge --rebase") => {
                let files = self.select_or_everything(&arguments.operands);
                self.update_submodules(files, arguments.has("-f --force"))
            }
            "deinit" if arguments.has("-f --force") => {
                let files = self.select_or_everything(&arguments.operands);
                self.remove_submodules(&files);
                Some(())
            }
            "foreach" => {
                let command = Arguments::sort_leading(words, "").operands;
                for folder in self.checkout.submodules() {
                    self.reader.in_subshell(|reader| {
                        reader.scope.folder.path = folder;
                        reader.deeper(|reader| match &command[..] {
                            [text] => reader.read_text(text.outline(), Shell::Posix),
                            words => reader.run(words, &Value::unknown()),
                        })
                    });
                }
                Some(())
            }
            _ => None,
        }
    }

    pub fn remove_submodules(&mut self, files: &Selection) {
        for folder in self
            .checkout
            .submodules()
            .into_iter()
            .filter(|folder| files.covers(folder))
        {
            let effect = Effect::Remove(Selection::of(folder, Reach::Tree));
            self.reader
                .push(effect, self.reader.scope.folder.is_relative);
        }
    }

    fn update_submodules(&mut self, files: Selection, is_forced: bool) -> Option<()> {
        for root in self
            .checkout
            .submodules()
            .into_iter()
            .filter(|folder| files.covers(folder))
        {
            let pointer = Selection::of(root.clone(), Reach::Tree);
            self.push(Action::Discard {
                verb: Verb::UpdateSubmodules,
                files: pointer.clone(),
            });
            if is_forced {
                let action = Action::Discard {
                    verb: Verb::Reset,
                    files: pointer,
                };
                self.reader.push(
                    Effect::Git { root, action },
                    self.reader.scope.folder.is_relative,
                );
            }
        }
        Some(())
    }
}
