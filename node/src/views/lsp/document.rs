//! An open file. The daemon counts lines in the saved file, and the editor in its buffer.

use std::ops::Range;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use presence_proto::text::RepoPath;
use presence_repo::git::diff::Lines;
use similar::{Algorithm, DiffOp, DiffTag, capture_diff_slices_deadline};

use crate::api::Mark;

/// After this long the diff settles for a coarser result, so that a keystroke is not held up.
const DIFF_TIME: Duration = Duration::from_millis(50);

pub struct Document {
    pub root: PathBuf,
    pub path: RepoPath,
    pub buffer: String,
    /// The file as it was when `marks` came.
    saved: String,
    marks: Vec<Mark>,
}

/// One of a mark's line ranges, moved to where those lines are in the buffer.
pub struct PlacedMark<'a> {
    pub mark: &'a Mark,
    /// Lines count from 0, and the range is never empty.
    pub lines: Range<usize>,
    /// Our work overlaps theirs here, or will once the buffer is saved.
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
        self.saved = if marks.is_empty() {
            String::new()
        } else {
            let bytes = std::fs::read(self.root.join(self.path.as_str())).unwrap_or_default();
            String::from_utf8_lossy(&bytes).into()
        };
        self.marks = marks;
    }

    pub fn placed_marks(&self) -> Vec<PlacedMark<'_>> {
        if self.marks.is_empty() {
            return Vec::new();
        }
        let changes = changes(&self.saved, &self.buffer);
        let mut placed = Vec::new();
        for mark in &self.marks {
            let overlap = &mark.row.overlap;
            // An overlap without lines goes on the first mention of its symbol, or at the top.
            if overlap.lines.is_empty() {
                let mention = |name: &str| self.buffer.lines().position(|line| line.contains(name));
                let line = overlap.symbol.as_deref().and_then(mention).unwrap_or(0);
                placed.push(PlacedMark {
                    mark,
                    lines: line..line + 1,
                    collides: mark.is_overlap,
                });
            }
            for &saved_lines in &overlap.lines {
                let (lines, is_touched) = in_buffer(saved_lines, &changes);
                placed.push(PlacedMark {
                    mark,
                    lines,
                    collides: mark.is_overlap || is_touched,
                });
            }
        }
        placed
    }
}

fn changes(saved: &str, buffer: &str) -> Vec<DiffOp> {
    let deadline = Instant::now() + DIFF_TIME;
    capture_diff_slices_deadline(
        Algorithm::Myers,
        &lines(saved),
        &lines(buffer),
        Some(deadline),
    )
}

/// Editors hide a byte order mark and may change line ends, so neither counts as an edit.
fn lines(text: &str) -> Vec<&str> {
    text.trim_start_matches('\u{feff}').lines().collect()
}

/// Returns where saved lines are in the buffer, and whether an unsaved edit touches them. As in
/// git's merge, an edit right beside them does.
fn in_buffer([first, last]: Lines, changes: &[DiffOp]) -> (Range<usize>, bool) {
    let saved = (first as usize).saturating_sub(1)..last.max(1) as usize;
    let start = line_in_buffer(saved.start, changes).start;
    let end = line_in_buffer(saved.end - 1, changes).end.max(start + 1);
    let is_touched = changes
        .iter()
        .filter(|change| change.tag() != DiffTag::Equal)
        .map(DiffOp::old_range)
        .any(|edit| edit.start <= saved.end && saved.start <= edit.end);
    (start..end, is_touched)
}

/// Returns the lines of the buffer that one saved line has become.
fn line_in_buffer(line: usize, changes: &[DiffOp]) -> Range<usize> {
    let change = changes
        .iter()
        .find(|change| change.old_range().contains(&line));
    match change {
        Some(&DiffOp::Equal {
            old_index,
            new_index,
            ..
        }) => {
            let moved = new_index + line - old_index;
            moved..moved + 1
        }
        Some(change) => change.new_range(),
        // The line is past the end of the file. It starts at the last line, and has no end to give.
        None => {
            let length = changes.last().map_or(0, |last| last.new_range().end);
            length.saturating_sub(1)..0
        }
    }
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
