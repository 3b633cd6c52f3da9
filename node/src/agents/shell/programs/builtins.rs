//! The commands that change the shell itself, and those whose output becomes the argument of another.

use super::Call;
use crate::agents::shell::arguments::{Arguments, Value};
use crate::agents::shell::reader::Reader;

/// Stands for the name that `mktemp` chooses, which is that of no existing file.
const TEMPORARY_PATH: &str = "/tmp/mktemp.XXXXXX";

impl Reader {
    pub(super) fn builtin(&mut self, call: &Call) -> Option<Value> {
        let Call { name, words, input } = *call;
        if let Some(function) = self.scope.functions.get(name).cloned() {
            let outer = self.scope.variables.clone();
            self.set_positional(words);
            let output = self.command(&function, input);
            self.scope.variables.retain(|name, _| !is_positional(name));
            self.scope
                .variables
                .extend(outer.into_iter().filter(|(name, _)| is_positional(name)));
            return Some(output);
        }
        match name {
            "cd" | "pushd" => {
                let target = Arguments::sort(words, "").operands.pop();
                self.change_folder(target.or_else(|| self.variable("HOME").pop())?);
            }
            "popd" => match self.scope.earlier_folders.pop() {
                Some(folder) => self.scope.folder = folder,
                None => self.scope.folder.is_guess = true,
            },
            "set" => self.scope.exits_on_error |= Arguments::sort(words, "-o").has("-e"),
            "shift" => {
                let rest = self.variable("@");
                self.set_positional(rest.get(1..).unwrap_or_default());
            }
            "unset" => words
                .iter()
                .for_each(|name| self.assign(name.outline(), Vec::new())),
            "read" => {
                let names = Arguments::sort(words, "-d -n -p -t -u").operands;
                let is_one_line = |text: &str| text.trim().lines().count() == 1;
                let value = match input {
                    _ if names.len() > 1 => Value::unknown(),
                    Value::Text(text) if is_one_line(text) => Value::of(text.trim()),
                    Value::Files(_) | Value::Changed => input.clone(),
                    _ => Value::unknown(),
                };
                names
                    .iter()
                    .for_each(|name| self.assign(name.outline(), vec![value.clone()]));
            }
            "eval" => {
                let text = joined(words, " ");
                return Some(self.deeper(|reader| reader.read_text(&text, reader.scope.shell)));
            }
            "pwd" => return self.variable("PWD").pop(),
            "mktemp" => {
                self.may_change_files();
                return Some(Value::of(TEMPORARY_PATH));
            }
            "echo" => {
                let start = words
                    .iter()
                    .take_while(|word| matches!(word.outline(), "-n" | "-e"))
                    .count();
                return Some(printed(&words[start..], " "));
            }
            "printf" => {
                let (format, words) = words.split_first()?;
                return Some(match format.outline() {
                    r"%s\n" | "%s\n" | "%s" => printed(words, "\n"),
                    "-v" => {
                        self.assign(words.first()?.outline(), vec![Value::unknown()]);
                        Value::nothing()
                    }
                    _ => Value::unknown(),
                });
            }
            _ => return None,
        }
        Some(Value::nothing())
    }

    pub(super) fn change_folder(&mut self, target: Value) {
        let before = self.scope.folder.clone();
        match (target.outline(), self.scope.earlier_folders.last()) {
            ("-", Some(earlier)) => self.scope.folder = earlier.clone(),
            ("-", None) => self.scope.folder.is_guess = true,
            _ => self.enter(&target),
        }
        // Only if no command so far can have made the folder do we know that `cd` fails.
        if self.line.only_reads && !self.scope.exits_on_error && !self.scope.folder.path.is_dir() {
            self.failed_cd = Some(before.clone());
        }
        self.scope.earlier_folders.push(before);
    }

    /// Sets `$@`, and `$1` to `$9`.
    pub(super) fn set_positional(&mut self, words: &[Value]) {
        self.assign("@", words.to_vec());
        for number in 1..=9 {
            self.assign(
                &number.to_string(),
                Vec::from_iter(words.get(number - 1).cloned()),
            );
        }
    }
}

fn is_positional(name: &str) -> bool {
    name == "@" || name.parse::<u8>().is_ok()
}

pub fn joined(words: &[Value], separator: &str) -> String {
    Vec::from_iter(words.iter().map(Value::outline)).join(separator)
}

fn printed(words: &[Value], separator: &str) -> Value {
    match words {
        [files @ (Value::Files(_) | Value::Changed)] => files.clone(),
        _ => Value::of(&(joined(words, separator) + "\n")),
    }
}
