//! The commands of `git stash`.

use super::Git;
use crate::agents::shell::arguments::{Arguments, Value};
use crate::agents::shell::step::{Action, Taking, Verb};

impl Git<'_> {
    pub fn stash(&mut self) -> Option<()> {
        let arguments = self.sorted("-m --message --pathspec-from-file");
        let has_command = !arguments.operands.is_empty() && arguments.before_dashes != Some(0);
        let (command, rest) = match arguments.operands.split_first() {
            Some((command, rest)) if has_command => (command.text()?, rest),
            _ => ("push", &arguments.operands[..]),
        };
        let taking = match command {
            "push" => return self.push_stash(&arguments, rest),
            "save" => return self.push_stash(&arguments, &[]),
            "pop" => Taking::Pop(position(rest.first())?),
            "apply" => Taking::Apply(position(rest.first())?),
            "drop" => Taking::Drop(position(rest.first())?),
            "clear" => Taking::Clear,
            "branch" => {
                self.switch_to(&Value::unknown());
                Taking::Pop(position(rest.get(1))?)
            }
            _ => return None,
        };
        self.push(Action::TakeStash {
            stash: self.checkout.stash(),
            taking,
        })
    }

    fn push_stash(&mut self, arguments: &Arguments, pathspecs: &[Value]) -> Option<()> {
        if arguments.has("-p --patch") {
            return None;
        }
        let verb = Verb::Stash {
            takes_staged: !arguments.has("-k --keep-index"),
            takes_unstaged: !arguments.has("-S --staged"),
            takes_untracked: arguments.has("-u --include-untracked -a --all"),
        };
        self.discard(verb, pathspecs);
        self.push(Action::PushStash(self.checkout.stash()))
    }
}

/// `None` for an entry that is named by its commit, which nobody does by mistake.
fn position(entry: Option<&Value>) -> Option<usize> {
    let Some(entry) = entry else { return Some(0) };
    let name = entry.text()?.trim_start_matches("refs/");
    match name.strip_prefix("stash@{") {
        Some(rest) => rest.strip_suffix('}')?.parse().ok(),
        None if name == "stash" => Some(0),
        None => name.parse().ok(),
    }
}
