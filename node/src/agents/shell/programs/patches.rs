//! The programs that write the files that a patch names.

use super::Call;
use crate::agents::shell::arguments::{Arguments, Value};
use crate::agents::shell::reader::Reader;

/// These start the lines that name a file in the format of Codex's `apply_patch`.
const MARKERS: [&str; 4] = [
    "*** Add File: ",
    "*** Update File: ",
    "*** Delete File: ",
    "*** Move to: ",
];

impl Reader {
    pub(super) fn apply_patch(&mut self, call: &Call) {
        let lines = call.words.first().unwrap_or(call.input).outline().lines();
        let names =
            lines.filter_map(|line| MARKERS.iter().find_map(|marker| line.strip_prefix(marker)));
        self.write(&Vec::from_iter(names.map(|name| Value::of(name.trim()))));
    }

    pub(super) fn patch(&mut self, call: &Call) -> Option<()> {
        let with_value = "-p --strip -i --input -d --directory -o --output -F -r";
        let arguments = Arguments::sort(call.words, with_value);
        if arguments.has("--dry-run --check -o --output") {
            return None;
        }
        self.in_subshell(|reader| {
            if let Some(folder) = arguments.value("-d --directory") {
                reader.enter(folder);
            }
            if let Some(file) = arguments.operands.first() {
                reader.replace(std::slice::from_ref(file));
                return Value::unknown();
            }
            let patch = arguments
                .value("-i --input")
                .map(|file| reader.content(file));
            let strip = arguments
                .value("-p --strip")
                .and_then(|count| count.outline().parse().ok());
            reader.replace(&diffed_files(patch.as_ref().unwrap_or(call.input), strip));
            Value::unknown()
        });
        Some(())
    }
}

/// The files of a unified diff, less their first `strip` folders, or less all of them.
pub fn diffed_files(patch: &Value, strip: Option<usize>) -> Vec<Value> {
    let lines: Vec<_> = patch.outline().lines().collect();
    let mut names = Vec::new();
    for pair in lines.windows(2) {
        if let (Some(old), Some(new)) = (pair[0].strip_prefix("--- "), pair[1].strip_prefix("+++ "))
        {
            for header in [old, new] {
                let name = header
                    .split('\t')
                    .next()
                    .unwrap_or(header)
                    .trim_matches('"');
                let stripped = match strip {
                    _ if name == "/dev/null" => None,
                    Some(count) => name.splitn(count.saturating_add(1), '/').nth(count),
                    None => name.rsplit('/').next(),
                };
                names.extend(stripped);
            }
        } else if let (Some(old), Some(new)) = (
            pair[0].strip_prefix("rename from "),
            pair[1].strip_prefix("rename to "),
        ) {
            names.extend([old, new]);
        }
    }
    names.dedup();
    names.into_iter().map(Value::of).collect()
}
