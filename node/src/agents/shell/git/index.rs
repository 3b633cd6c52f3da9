//! The git commands that stage, commit, move or patch files.

use super::Git;
use crate::agents::shell::arguments::{Value, is_listed};
use crate::agents::shell::programs::{Transfer, diffed_files};
use crate::agents::shell::step::{Action, Commit, Verb};

const COMMIT_VALUES: &str = "-m --message -F --file -C --reuse-message -c --reedit-message -t --template \
    --author --date --fixup --squash --cleanup --trailer --pathspec-from-file -S? -u?";
/// These choose the files of a commit, so the command that a refusal suggests leaves them out.
const CHOOSING: &str = "-a --all -i --include -o --only";
/// With one of these, a commit opens no editor.
const GIVING_MESSAGE: &str = "-m --message -F --file -C --reuse-message --fixup --no-edit";
/// Stands in for a message that we cannot tell, or that is too long to repeat.
const ANY_MESSAGE: &str = "YOUR MESSAGE";
const MAX_MESSAGE_BYTES: usize = 2000;

impl Git<'_> {
    pub fn add(&mut self) -> Option<()> {
        let arguments = self.sorted("--pathspec-from-file");
        if arguments.has(
            "-n --dry-run -p --patch -i --interactive -e --edit --refresh --pathspec-from-file",
        ) {
            return None;
        }
        let only_tracked = arguments.has("-u --update --renormalize");
        for pathspec in &arguments.operands {
            if matches!(pathspec, Value::Changed) {
                self.push(Action::Stage {
                    files: self.everything(),
                    only_tracked: true,
                });
            }
        }
        let mut known = arguments.operands.clone();
        known.retain(|pathspec| matches!(pathspec, Value::Text(_) | Value::Files(_)));
        let is_whole = arguments.operands.is_empty() && arguments.has("-A --all -u --update");
        let files = if is_whole {
            self.everything()
        } else {
            self.select(&known)?
        };
        self.push(Action::Stage {
            files,
            only_tracked,
        })
    }

    pub fn commit(&mut self) -> Option<()> {
        let arguments = self.sorted(COMMIT_VALUES);
        if arguments
            .has("--dry-run --short --porcelain -p --patch --interactive --pathspec-from-file")
        {
            return None;
        }
        let has_paths = !arguments.operands.is_empty();
        let takes_all =
            arguments.has("-a --all") || matches!(arguments.operands[..], [Value::Changed]);
        let files = if takes_all {
            self.everything()
        } else {
            self.select(&arguments.operands)?
        };

        let mut options = Vec::new();
        for (option, value) in arguments
            .options
            .iter()
            .filter(|(option, _)| !is_listed(option, CHOOSING))
        {
            match (option.as_str(), value) {
                ("-m" | "--message", Some(message)) => options.extend(message_option(message)),
                ("-F" | "--file", Some(file)) => {
                    let text = if file.outline() == "-" {
                        self.input.clone()
                    } else {
                        self.reader.content(file)
                    };
                    options.extend(message_option(&text));
                }
                (_, None) => options.push(option.clone()),
                (_, Some(Value::Text(text))) if option.starts_with("--") => {
                    options.push(format!("{option}={text}"))
                }
                (_, Some(Value::Text(text))) => options.push(format!("{option}{text}")),
                _ => {}
            }
        }
        let ends_merge = self.checkout.has_any(&["MERGE_HEAD", "CHERRY_PICK_HEAD"]);
        if !arguments.has(GIVING_MESSAGE) {
            if ends_merge || arguments.has("--amend") {
                options.push("--no-edit".into());
            } else {
                options.extend(message_option(&Value::unknown()));
            }
        }
        let takes_index =
            arguments.has("-i --include") || !(has_paths || arguments.has("-o --only"));
        self.push(Action::Commit(Commit {
            takes_index,
            files,
            ends_merge,
            options,
        }))
    }

    pub fn remove(&mut self) -> Option<()> {
        let arguments = self.sorted("");
        if arguments.has("-n --dry-run") || arguments.operands.is_empty() {
            return None;
        }
        if arguments.has("--cached") {
            let files = self.select(&arguments.operands)?;
            return self.push(Action::Unstage(files));
        }
        // Without force, git itself leaves a file that has changes.
        let files = if arguments.has("-f --force") {
            self.select_or_everything(&arguments.operands)
        } else {
            self.select(&arguments.operands)?
        };
        self.remove_submodules(&files);
        self.push(Action::Discard {
            verb: Verb::Remove,
            files,
        })
    }

    pub fn rename(&mut self) -> Option<()> {
        let arguments = self.sorted("");
        if self.is_guess || arguments.has("-n --dry-run") {
            return None;
        }
        let (destination, sources) = arguments.operands.split_last()?;
        self.reader.remove(sources, true);
        self.reader
            .transfer(sources, destination, Transfer::Move, true)
    }

    pub fn apply(&mut self) -> Option<()> {
        let arguments = self.sorted("-p -C --directory --exclude --include --whitespace");
        let doubtful =
            "--check --stat --numstat --summary --cached --directory --exclude --include";
        if self.is_guess || arguments.has(doubtful) {
            return None;
        }
        let strip = arguments
            .value("-p")
            .map_or(Some(1), |count| count.outline().parse().ok())?;
        let files = arguments
            .operands
            .iter()
            .filter(|file| file.outline() != "-");
        let mut patches: Vec<_> = files.map(|file| self.reader.content(file)).collect();
        if patches.is_empty() {
            patches.push(self.input.clone());
        }
        self.reader.scope.folder.path = self.checkout.root.clone();
        for patch in &patches {
            self.reader.replace(&diffed_files(patch, Some(strip)));
        }
        Some(())
    }
}

fn message_option(message: &Value) -> [String; 2] {
    let text = message
        .text()
        .filter(|text| text.len() <= MAX_MESSAGE_BYTES);
    ["-m".into(), text.unwrap_or(ANY_MESSAGE).trim_end().into()]
}
