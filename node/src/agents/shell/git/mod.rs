//! What a git command does to the uncommitted work in a checkout, judged by its words.

mod branches;
mod checkout;
mod discards;
mod index;
mod pathspecs;
mod stash;

use presence_system::real_path;

use self::checkout::Checkout;
use super::arguments::{Arguments, Value, is_listed};
use super::programs::Call;
use super::reader::Reader;
use super::step::{Action, Effect};

/// These change neither the files of a checkout, nor its index, nor its `HEAD`.
const READERS: &str = "blame branch cat-file check-ignore cherry config count-objects describe diff diff-files \
    diff-index diff-tree fetch for-each-ref grep help log ls-files ls-remote ls-tree merge-base name-rev \
    range-diff reflog remote rev-list rev-parse shortlog show show-ref status tag version";

/// One git command in the checkout in which it runs.
struct Git<'a> {
    reader: &'a mut Reader,
    checkout: Checkout,
    /// We cannot tell in which folder it runs, and take it to be the last one that we knew.
    is_guess: bool,
    words: &'a [Value],
    input: &'a Value,
}

impl Reader {
    pub fn git(&mut self, call: &Call) -> Option<Value> {
        match call.name {
            "git" => Some(self.in_subshell(|reader| {
                reader
                    .git_command(call)
                    .unwrap_or_else(|| reader.may_change_files())
            })),
            "gh" => {
                let [command, action, ..] = call.words else {
                    return None;
                };
                if (command.outline(), action.outline()) == ("pr", "checkout") {
                    Git::new(self, call.words, call.input)?.switch_to(&Value::unknown());
                }
                None
            }
            _ => None,
        }
    }

    /// `None` for a command that may change files.
    fn git_command(&mut self, call: &Call) -> Option<Value> {
        let global = Arguments::sort_leading(call.words, "-C -c --git-dir --work-tree --namespace");
        for folder in global.values("-C") {
            self.enter(folder);
        }
        let Some((command, words)) = global.operands.split_first() else {
            return Some(Value::unknown());
        };
        let command = command.text()?;
        let texts: Vec<_> = words.iter().map(Value::outline).collect();
        match (command, &texts[..]) {
            ("rev-parse", ["--show-toplevel"]) => return Some(self.checkout_root()),
            (
                "diff",
                ["--name-only"] | ["--name-only", "HEAD" | "-z"] | ["HEAD" | "-z", "--name-only"],
            )
            | ("ls-files", ["-m" | "--modified"]) => return Some(Value::Changed),
            (_, ["--help" | "-h", ..] | [_, "--help"])
            | ("stash", ["list" | "show", ..])
            | ("worktree", ["list", ..])
            | ("submodule", [] | ["status", ..]) => return Some(Value::unknown()),
            _ if is_listed(command, READERS)
                && !texts.iter().any(|word| word.starts_with("--output")) =>
            {
                return Some(Value::unknown());
            }
            ("init", _) => {
                let folder = Arguments::sort(words, "-b --initial-branch").operands.pop();
                let place = self.place(&folder.unwrap_or(Value::of(".")))?;
                self.new_repositories
                    .extend(real_path(&place.path).filter(|it| !it.join(".git").exists()));
                return None;
            }
            _ => {}
        }

        let variable = |name: &str| {
            self.scope
                .variables
                .get(name)
                .and_then(|values| values.first())
                .cloned()
        };
        let has_other_index =
            global.has("--git-dir") || variable("GIT_DIR").or(variable("GIT_INDEX_FILE")).is_some();
        let work_tree = global
            .value("--work-tree")
            .cloned()
            .or(variable("GIT_WORK_TREE"));
        if has_other_index {
            return None;
        }
        if let Some(work_tree) = work_tree {
            self.enter(&work_tree);
        }
        Git::new(self, words, call.input)?.run(command);
        None
    }

    pub fn checkout_root(&self) -> Value {
        let checkout =
            Checkout::containing(&self.scope.folder.path).filter(|_| !self.scope.folder.is_guess);
        checkout.map_or_else(Value::unknown, |checkout| {
            Value::of(&checkout.root.to_string_lossy())
        })
    }
}

impl<'a> Git<'a> {
    fn new(reader: &'a mut Reader, words: &'a [Value], input: &'a Value) -> Option<Self> {
        let folder = real_path(&reader.scope.folder.path)?;
        let checkout = Checkout::containing(&folder)?;
        let is_inside =
            |new: &std::path::PathBuf| folder.starts_with(new) && new.starts_with(&checkout.root);
        if reader.new_repositories.iter().any(is_inside) {
            return None;
        }
        Some(Self {
            is_guess: reader.scope.folder.is_guess,
            reader,
            checkout,
            words,
            input,
        })
    }

    /// Like the methods for each command, it returns `None` if there is nothing more to tell.
    fn run(&mut self, command: &str) -> Option<()> {
        // The folder is that of a subshell, which ends with this command.
        self.reader.scope.folder.is_guess = false;
        match command {
            "add" | "stage" => self.add(),
            "commit" => self.commit(),
            "rm" => self.remove(),
            "mv" => self.rename(),
            "apply" => self.apply(),
            "reset" => self.reset(),
            "restore" => self.restore(),
            "clean" => self.clean(),
            "checkout-index" | "read-tree" | "rebase" | "merge" | "cherry-pick" | "revert" => {
                self.other(command)
            }
            "submodule" => self.submodule(),
            "checkout" => self.checkout(),
            "switch" => self.switch(),
            "worktree" => self.worktree(),
            "stash" => self.stash(),
            _ => None,
        }
    }

    fn sorted(&self, with_value: &str) -> Arguments {
        Arguments::sort(self.words, with_value)
    }

    /// Where the folder is a guess, only a command that discards counts.
    fn push(&mut self, action: Action) -> Option<()> {
        if !self.is_guess || matches!(action, Action::Discard { .. }) {
            let effect = Effect::Git {
                root: self.checkout.root.clone(),
                action,
            };
            self.reader
                .push(effect, self.reader.scope.folder.is_relative);
        }
        Some(())
    }
}
