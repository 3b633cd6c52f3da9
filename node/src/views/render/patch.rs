//! Patches, and lists of their files, for a reader.

use std::collections::BTreeMap;
use std::fmt::Write;

use anstyle::AnsiColor;
use gix::bstr::ByteSlice;
use presence_proto::text::Text;
use presence_repo::patch::{FilePatch, LeftOut, Omission, Patch, PatchedFile};
use presence_system::first_of;

use super::table::{Column, cell, layout, path};
use super::{BRANCH, FAINT, GOOD, PLAIN, STRONG, count, width};

const REMOVED: anstyle::Style = AnsiColor::Red.on_default();
const MAX_NAMED: usize = 10;

/// Renders a patch in colour, with nothing in it that could drive a terminal.
pub fn coloured(patch: &Patch) -> String {
    let mut text = String::new();
    for file in &patch.files {
        let mut is_in_header = true;
        for line in readable_lines(file) {
            is_in_header &= !line.starts_with("@@ ");
            let style = match line.as_bytes().first() {
                _ if is_in_header => STRONG,
                Some(b'@') => BRANCH,
                Some(b'+') => GOOD,
                Some(b'-') => REMOVED,
                _ => PLAIN,
            };
            _ = writeln!(text, "{style}{line}{style:#}");
        }
    }
    text
}

/// Renders a patch like [`coloured`], but without colours.
pub fn readable(patch: &Patch) -> String {
    patch
        .files
        .iter()
        .flat_map(readable_lines)
        .map(|line| line + "\n")
        .collect()
}

/// Returns a file's lines. A binary file's data is left out, since it means nothing to a reader.
fn readable_lines(file: &FilePatch) -> Vec<String> {
    let lines = file
        .text
        .lines_with_terminator()
        .map(|line| line.strip_suffix(b"\n").unwrap_or(line));
    let mut text: Vec<_> = lines
        .take_while(|line| *line != b"GIT binary patch")
        .map(spelt_out)
        .collect();
    if file.is_binary() {
        text.push("Binary file".into());
    }
    text
}

/// Code is where a hidden character matters most, so each is shown and not dropped.
fn spelt_out(line: &[u8]) -> String {
    let mut text = String::with_capacity(line.len());
    for chunk in line.utf8_chunks() {
        for c in chunk.valid().chars() {
            match c {
                '\t' | ' '..='~' => text.push(c),
                '\0'..='\x1f' => _ = write!(text, "^{}", char::from(c as u8 + b'@')),
                _ if Text::<1>::new(c.encode_utf8(&mut [0; 4])).starts_with(c) => text.push(c),
                _ => _ = write!(text, "\\u{{{:x}}}", u32::from(c)),
            }
        }
        for byte in chunk.invalid() {
            _ = write!(text, "\\x{byte:02x}");
        }
    }
    text
}

/// Renders a row for each file, and then their sum.
pub fn stat(files: &[PatchedFile]) -> String {
    let row = |file: &PatchedFile| {
        let (added, removed) = if file.binary {
            ("binary".into(), String::new())
        } else {
            (format!("+{}", file.added), format!("-{}", file.removed))
        };
        let from = file
            .renamed_from
            .as_ref()
            .map(|from| format!("renamed from {from}"));
        [
            path(&file.path, PLAIN),
            cell(added, GOOD),
            cell(removed, REMOVED),
            cell(from.unwrap_or_default(), FAINT),
        ]
    };
    let columns = [
        Column::flexible(16, 3),
        Column::FIXED,
        Column::FIXED,
        Column::flexible(12, 1),
    ];
    let cells: Vec<_> = files.iter().map(row).collect();
    let rows = layout(columns, &cells, width());
    let added: usize = files.iter().map(|file| file.added).sum();
    let removed: usize = files.iter().map(|file| file.removed).sum();
    let sum = format!(
        "{}, {} added, {removed} removed\n",
        count(files.len(), "file"),
        count(added, "line")
    );
    let table: String = rows.into_iter().map(|row| row + "\n").collect();
    table + &sum
}

/// Names the files that a patch leaves out, in one sentence for each reason.
pub fn left_out(files: &[LeftOut]) -> Vec<String> {
    let mut by_reason = BTreeMap::<_, Vec<_>>::new();
    for file in files {
        by_reason
            .entry(file.reason)
            .or_default()
            .push(file.path.as_str());
    }
    let sentence = |(reason, paths): (Omission, Vec<&str>)| {
        let why = match reason {
            Omission::Excluded => "the setting `exclude` keeps them private",
            Omission::Secret => {
                "they are untracked and named like secrets, which `share` sends only if you name them"
            }
            Omission::Filtered => "git passes them through a filter",
            Omission::Unreadable => "they cannot be read, or are over 64 MiB",
            Omission::Submodule => {
                "they are submodules, whose own changes are not in this repository"
            }
            Omission::NotShared => "the other side has changed them and not shared that",
        };
        let named = first_of(paths, MAX_NAMED);
        format!("changes to these files are left out, since {why}: {named}.")
    };
    by_reason.into_iter().map(sentence).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_could_drive_a_terminal_or_hide_text_is_spelt_out() {
        let line = [
            "+\té\x1b]0;x\x07\u{9b}\u{202e}\u{2028}\x7f\r".as_bytes(),
            b"\xff",
        ]
        .concat();
        assert_eq!(
            spelt_out(&line),
            "+\té^[]0;x^G\\u{9b}\\u{202e}\\u{2028}\\u{7f}^M\\xff"
        );
    }
}
