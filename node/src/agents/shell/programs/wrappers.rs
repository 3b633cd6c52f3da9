//! The programs that run another command on this machine.

use super::Call;
use super::builtins::joined;
use crate::agents::shell::Shell;
use crate::agents::shell::arguments::{Arguments, Value};
use crate::agents::shell::reader::Reader;

/// Each program with its options that take a value, and the number of its operands before the command.
const WRAPPERS: [(&str, &str, usize); 14] = [
    ("builtin", "", 0),
    ("command", "", 0),
    ("doas", "-u", 0),
    ("env", "-u --unset -C --chdir", 0),
    ("exec", "-a", 0),
    ("flock", "-w --timeout -E", 1),
    ("gtimeout", "-k --kill-after -s --signal", 1),
    ("nice", "-n --adjustment", 0),
    ("nohup", "", 0),
    ("npx", "-p --package", 0),
    ("stdbuf", "-i -o -e", 0),
    ("sudo", "-u --user -g --group -D --chdir", 0),
    ("time", "-f --format -o --output", 0),
    ("timeout", "-k --kill-after -s --signal", 1),
];

impl Reader {
    pub(super) fn wrapper(&mut self, call: &Call) -> Option<Value> {
        let read = match call.name {
            "sh" | "bash" | "zsh" | "dash" | "ksh" => Self::posix_shell,
            "pwsh" | "powershell" => Self::powershell,
            "xargs" => Self::xargs,
            name if WRAPPERS.iter().any(|(wrapper, ..)| *wrapper == name) => Self::plain_wrapper,
            _ => return None,
        };
        Some(self.in_subshell(|reader| {
            reader.deeper(|reader| read(reader, call).unwrap_or_else(|| reader.may_change_files()))
        }))
    }

    fn plain_wrapper(&mut self, call: &Call) -> Option<Value> {
        let (_, with_value, skipped) = WRAPPERS.iter().find(|(name, ..)| *name == call.name)?;
        let arguments = Arguments::sort_leading(call.words, with_value);
        if call.name == "command" && arguments.has("-v -V") {
            return Some(Value::unknown());
        }
        if let Some(folder) = arguments.value("-C -D --chdir") {
            self.enter(folder);
        }
        let mut words = arguments.operands.get(*skipped..)?;
        while let Some((name, value)) = words
            .first()
            .and_then(|word| word.outline().split_once('='))
        {
            self.assign(name, vec![Value::of(value)]);
            words = &words[1..];
        }
        Some(self.run(words, call.input))
    }

    /// A script in a file is not read.
    fn posix_shell(&mut self, call: &Call) -> Option<Value> {
        let arguments = Arguments::sort_leading(call.words, "-o -O");
        if arguments.has("-n") {
            return Some(Value::unknown());
        }
        self.scope.exits_on_error = arguments.has("-e");
        let text = match &arguments.operands[..] {
            [text, rest @ ..] if arguments.has("-c") => {
                self.assign("0", Vec::from_iter(rest.first().cloned()));
                self.set_positional(rest.get(1..).unwrap_or_default());
                text
            }
            [] => call.input,
            _ => return None,
        };
        Some(self.read_text(text.outline(), Shell::Posix))
    }

    fn powershell(&mut self, call: &Call) -> Option<Value> {
        let is_option =
            |word: &Value| matches!(word.outline().to_lowercase().as_str(), "-c" | "-command");
        let start = call.words.iter().position(is_option)? + 1;
        Some(self.read_text(&joined(&call.words[start..], " "), Shell::PowerShell))
    }

    fn xargs(&mut self, call: &Call) -> Option<Value> {
        let with_value =
            "-I -i? -a --arg-file -d --delimiter -E -L -n --max-args -P --max-procs -s";
        let arguments = Arguments::sort_leading(call.words, with_value);
        let placeholder = match arguments.value("-I -i --replace") {
            Some(placeholder) => Some(placeholder.outline()),
            None => arguments.has("-i --replace").then_some("{}"),
        };
        let items = match call.input {
            _ if arguments.has("-a --arg-file") => vec![Value::unknown()],
            Value::Text(text) if placeholder.is_some() => text.lines().map(Value::of).collect(),
            Value::Text(text) => text.split_ascii_whitespace().map(Value::of).collect(),
            Value::Unknown(_) => vec![Value::unknown()],
            files => vec![files.clone()],
        };
        let Some(placeholder) = placeholder else {
            arguments.operands.first()?;
            return Some(self.run(&[arguments.operands, items].concat(), &Value::unknown()));
        };
        for item in &items {
            self.run_with(&arguments.operands, placeholder, item);
        }
        Some(Value::unknown())
    }

    /// Runs a command with `item` in the place of `placeholder`.
    pub(super) fn run_with(&mut self, words: &[Value], placeholder: &str, item: &Value) -> Value {
        let fill = |word: &Value| match word.outline() {
            text if text == placeholder => item.clone(),
            text if text.contains(placeholder) => {
                Value::of(&text.replace(placeholder, item.outline()))
            }
            _ => word.clone(),
        };
        self.deeper(|reader| reader.run(&Vec::from_iter(words.iter().map(fill)), &Value::unknown()))
    }
}
