//! PowerShell's common commands for files, under their names and their aliases.

use super::Call;
use super::writers::Transfer;
use crate::agents::shell::arguments::{Value, is_listed};
use crate::agents::shell::reader::Reader;

const READERS: &str = "dir else elseif format-list format-table gci get-childitem get-command get-date get-item \
    get-location get-process if measure-object out-host out-null out-string resolve-path select select-object \
    select-string sls sort-object start-sleep test-path write-host write-output";
/// Any other parameter takes a value.
const SWITCHES: &str =
    "-append -f -fo -force -noclobber -nonewline -passthru -r -raw -recurse -verbose -whatif";
const PATH: &str = "-path -literalpath -filepath";

/// Names are in lower case.
struct Parameters {
    named: Vec<(String, Option<Value>)>,
    positional: Vec<Value>,
}

impl Reader {
    pub(super) fn cmdlet(&mut self, call: &Call) -> Option<Value> {
        let name = call.name.to_lowercase();
        let mut parameters = Parameters::sort(call.words);
        if parameters.has("-whatif -filter -include -exclude -noclobber")
            && !is_listed(&name, READERS)
        {
            return Some(self.may_change_files());
        }
        match name.as_str() {
            "set-location" | "sl" | "cd" | "chdir" | "push-location" => {
                self.change_folder(parameters.take(PATH).pop()?);
            }
            "pop-location" => {
                return self.builtin(&Call {
                    name: "popd",
                    ..*call
                });
            }
            "get-content" | "gc" | "cat" | "type" => self.show(&parameters.take(PATH)),
            "set-content" | "add-content" | "ac" | "clear-content" | "clc" | "out-file"
            | "tee-object" => {
                self.write(&parameters.take(PATH));
            }
            "new-item" | "ni" if parameters.has("-force") && !parameters.has("-name") => {
                self.write(&parameters.take(PATH));
            }
            "remove-item" | "ri" | "rm" | "del" | "erase" | "rd" | "rmdir" => {
                let files = [parameters.take(PATH), parameters.positional.clone()].concat();
                self.remove(&files, parameters.has("-r -recurse"));
            }
            "rename-item" | "rni" | "ren" => self.remove(&parameters.take(PATH), true),
            "copy-item" | "cpi" | "copy" | "cp" => {
                self.transfer_items(parameters, Transfer::Copy)?
            }
            "move-item" | "mi" | "move" | "mv" => {
                self.transfer_items(parameters, Transfer::Move)?
            }
            name if is_listed(name, READERS) => {}
            _ => return None,
        }
        Some(Value::unknown())
    }

    fn transfer_items(&mut self, mut parameters: Parameters, transfer: Transfer) -> Option<()> {
        let destination = parameters
            .value("-destination")
            .or_else(|| parameters.positional.pop())?;
        let sources = [parameters.take(PATH), parameters.positional].concat();
        if transfer == Transfer::Move {
            self.remove(&sources, true);
        }
        self.may_change_files();
        self.transfer(&sources, &destination, transfer, true)
    }
}

impl Parameters {
    fn sort(words: &[Value]) -> Self {
        let mut sorted = Self {
            named: Vec::new(),
            positional: Vec::new(),
        };
        let mut words = words.iter();
        while let Some(word) = words.next() {
            let name = word.outline().to_lowercase();
            if !name.starts_with('-') {
                sorted.positional.push(word.clone());
            } else if is_listed(&name, SWITCHES) || name.contains(':') {
                sorted.named.push((name, None));
            } else {
                sorted.named.push((name, words.next().cloned()));
            }
        }
        sorted
    }

    fn has(&self, names: &str) -> bool {
        self.named.iter().any(|(name, _)| is_listed(name, names))
    }

    fn value(&self, names: &str) -> Option<Value> {
        self.named
            .iter()
            .find(|(name, _)| is_listed(name, names))?
            .1
            .clone()
    }

    /// The value of a parameter that may also be given by its position. It is unknown if there is none.
    fn take(&mut self, names: &str) -> Vec<Value> {
        match self.value(names) {
            Some(value) => vec![value],
            None if self.positional.is_empty() => vec![Value::unknown()],
            None => vec![self.positional.remove(0)],
        }
    }
}
