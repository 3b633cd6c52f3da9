//! The programs that change no file, unless an option tells them to.

use presence_system::real_path;

use super::Call;
use crate::agents::shell::arguments::{Arguments, Value, is_listed};
use crate::agents::shell::reader::Reader;
use crate::agents::shell::selection::{Reach, Selection};
use crate::agents::shell::step::Effect;

const READERS: &str = ": [ basename break cksum cmp column comm continue cut date df diff dirname du egrep exit \
    expr false fgrep file fold free grep hexdump hostname id jq ls lsof md5sum nproc od paste pgrep printenv \
    ps readlink realpath return rev rg seq sha1sum sha256sum shasum sleep stat strings tac test tr true type \
    uname uptime wait wc whereis which whoami";
/// Those of our own commands that write nothing into a checkout.
const PRESENCE_READERS: &str =
    "announce board branches diff doctor inbox list log members overlap peers plan post status";

impl Reader {
    pub(super) fn reading(&mut self, call: &Call) -> Option<Value> {
        let sorted = |with_value| Arguments::sort(call.words, with_value);
        match call.name {
            "cat" | "nl" | "less" | "more" | "bat" => {
                let files = sorted(if call.name == "nl" { "-b -s -v -w" } else { "" }).operands;
                self.show(&files);
                return Some(match &files[..] {
                    [] if call.name == "cat" => call.input.clone(),
                    [file] if call.name == "cat" && is_patch(file) => self.content(file),
                    _ => Value::unknown(),
                });
            }
            "head" | "tail" => self.show(&sorted("-n --lines -c --bytes").operands),
            "sed" | "gsed" => self.sed(call),
            "awk" | "gawk" => self.awk(call)?,
            "sort" => match sorted("-o --output -k -t -S -T") {
                arguments if arguments.has("-o --output") => {
                    self.write(std::slice::from_ref(arguments.value("-o --output")?))
                }
                arguments if arguments.operands.is_empty() => return Some(call.input.clone()),
                _ => {}
            },
            "uniq" => self.write(sorted("-f -s -w").operands.get(1..).unwrap_or_default()),
            "tree" if !sorted("").has("-o") => {}
            "ls" => {
                // It prints the names of files as they are given.
                let Arguments {
                    options, operands, ..
                } = sorted("");
                let is_file = |name: &Value| self.scope.folder.path.join(name.outline()).is_file();
                if options.is_empty()
                    && (1..=64).contains(&operands.len())
                    && operands.iter().all(is_file)
                {
                    return Some(Value::of(&super::builtins::joined(&operands, "\n")));
                }
            }
            "presence" => self.presence(call)?,
            name if is_listed(name, READERS) => {}
            _ => return None,
        }
        Some(Value::unknown())
    }

    pub(super) fn show(&mut self, files: &[Value]) {
        if self.line.read.is_none()
            && !self.is_captured
            && let Some(place) = files.first().and_then(|file| self.place(file))
            && place.path.is_file()
        {
            self.line.read = Some(place.path);
        }
    }

    fn sed(&mut self, call: &Call) {
        let arguments = Arguments::sort(call.words, "-e --expression -f --file -i? -l");
        // On macOS, `-i` takes the suffix of a backup as a separate word, which is usually empty.
        let mut operands = arguments.operands.clone();
        operands.retain(|operand| !operand.outline().is_empty());
        let scripts = if arguments.has("-e --expression -f --file") {
            0
        } else {
            1
        };
        let files = operands.get(scripts..).unwrap_or_default();
        if !arguments.has("-i --in-place") {
            self.show(files);
        } else if arguments.has("--follow-symlinks") {
            self.write(files);
        } else {
            self.replace(files);
        }
    }

    fn awk(&mut self, call: &Call) -> Option<()> {
        let arguments = Arguments::sort(call.words, "-F -v -f -i");
        let (program, files) = arguments
            .operands
            .split_first()
            .filter(|_| !arguments.has("-f"))?;
        if arguments.value("-i").and_then(Value::text) == Some("inplace") {
            self.replace(files);
            return Some(());
        }
        let program = program.text()?;
        let after_print = program.split_once("print").map_or("", |(_, rest)| rest);
        if after_print.contains(['>', '|'])
            || program.contains("system")
            || program.contains("getline")
        {
            return None;
        }
        self.show(files);
        Some(())
    }

    fn presence(&mut self, call: &Call) -> Option<()> {
        let arguments = Arguments::sort(call.words, "--session");
        let (command, paths) = arguments.operands.split_first()?;
        if command.outline() != "release" {
            return is_listed(command.outline(), PRESENCE_READERS).then_some(());
        }
        if !arguments.has("--force") {
            return Some(());
        }
        let everything = [self.checkout_root()];
        for path in if paths.is_empty() {
            &everything[..]
        } else {
            paths
        } {
            let place = self.place(path)?;
            self.push(
                Effect::Release(Selection::of(real_path(&place.path)?, Reach::Tree)),
                false,
            );
        }
        Some(())
    }
}

/// Other files are not read, since a hook has no time for that.
fn is_patch(file: &Value) -> bool {
    file.outline().ends_with(".patch") || file.outline().ends_with(".diff")
}
