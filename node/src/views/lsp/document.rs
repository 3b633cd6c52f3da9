//! An open file. The daemon counts lines in the saved file, and the editor in its buffer.

use std::ops::Range;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use presence_proto::text::RepoPath;
use presence_repo::git::diff::Lines;
use similar::{Algorithm, DiffOp, DiffTag, capture_diff_slices_deadline};

use crate::api::Mark;

/// Past this the difference is coarser, and a keystroke is not held up.
const DIFF_TIME: Duration = Duration::from_millis(50);

pub struct Document {
    pub root: PathBuf,
    pub path: RepoPath,
    pub buffer: String,
    /// The file as it was when `marks` came.
    saved: String,
    marks: Vec<Mark>,
}

/// One range of a mark, in the buffer.
pub struct Placed<'a> {
    pub mark: &'a Mark,
    /// Counted from 0, and never empty.
    pub lines: Range<usize>,
    /// Our work meets theirs here, or will once the buffer is saved.
    pub collides: bool,
}

impl Document {
    pub fn new(root: PathBuf, path: RepoPath, buffer: String) -> Self {
        Self {
            root,
            path,
            buffer,
            saved: String::new(),
            marks: Vec::new(),
        }
    }

    pub fn set_marks(&mut self, marks: Vec<Mark>) {
        let read = || std::fs::read(self.root.join(self.path.as_str())).unwrap_or_default();
        self.saved = if marks.is_empty() {
            String::new()
        } else {
            String::from_utf8_lossy(&read()).into()
        };
        self.marks = marks;
    }

    pub fn placed(&self) -> Vec<Placed<'_>> {
        if self.marks.is_empty() {
            return Vec::new();
        }
        let (changes, mut placed) = (changes(&self.saved, &self.buffer), Vec::new());
        for mark in &self.marks {
            let overlap = &mark.row.overlap;
            if overlap.lines.is_empty() {
                let mention = |name: &str| self.buffer.lines().position(|line| line.contains(name));
                let line = overlap.symbol.as_deref().and_then(mention).unwrap_or(0);
                placed.push(Placed {
                    mark,
                    lines: line..line + 1,
                    collides: mark.is_overlap,
                });
            }
            placed.extend(overlap.lines.iter().map(|&lines| {
                let (lines, is_touched) = in_buffer(lines, &changes);
                Placed {
                    mark,
                    lines,
                    collides: mark.is_overlap || is_touched,
                }
            }));
        }
        placed
    }
}

/// Editors hide a byte order mark, and may change line ends.
fn changes(saved: &str, buffer: &str) -> Vec<DiffOp> {
    let [old, new] =
        [saved, buffer].map(|text| Vec::from_iter(text.trim_start_matches('\u{feff}').lines()));
    capture_diff_slices_deadline(
        Algorithm::Myers,
        &old,
        &new,
        Some(Instant::now() + DIFF_TIME),
    )
}

/// Where saved lines are now, and whether an edit touches them. As for git, one right beside them does.
fn in_buffer([first, last]: Lines, changes: &[DiffOp]) -> (Range<usize>, bool) {
    let saved = (first as usize).saturating_sub(1)..last.max(1) as usize;
    let now_at = |line: usize| match changes
        .iter()
        .find(|change| change.old_range().contains(&line))
    {
        Some(&DiffOp::Equal {
            old_index,
            new_index,
            ..
        }) => new_index + line - old_index..new_index + line - old_index + 1,
        Some(change) => change.new_range(),
        None => changes
            .last()
            .map_or(0..0, |last| last.new_range().end.saturating_sub(1)..0),
    };
    let start = now_at(saved.start).start;
    let mut edits = changes
        .iter()
        .filter(|change| change.tag() != DiffTag::Equal)
        .map(DiffOp::old_range);
    let is_touched = edits.any(|edit| edit.start <= saved.end && saved.start <= edit.end);
    (start..now_at(saved.end - 1).end.max(start + 1), is_touched)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_mark_follows_its_lines_through_unsaved_edits() {
        for (buffer, expected) in [
            ("a b c d e f", (2..4, false)),
            ("x y a b c d e f", (4..6, false)),
            ("b c d e f", (1..3, false)),
            ("a b c d e x", (2..4, false)),
            ("a x c d e f", (2..4, true)),
            ("a b c x y z e f", (2..6, true)),
            ("a b e f", (2..3, true)),
            ("", (0..1, true)),
        ] {
            let changes = changes(
                "\u{feff}a\r\nb\r\nc\r\nd\r\ne\r\nf\r\n",
                &buffer.replace(' ', "\n"),
            );
            assert_eq!(in_buffer([3, 4], &changes), expected, "{buffer}");
        }
        assert_eq!(
            in_buffer([3, 3], &changes("a\nb\n", "a\nb\n")),
            (1..2, false)
        );
    }
}
