//! How much of a change is still in a later text.
//!
//! A *change* leads from one text to another, and consists of hunks. A line of it remains if most of the
//! new runs of three words in it do. Spacing and punctuation are no part of a word, so a formatter or a
//! mended typo takes nothing away.

use std::collections::HashSet;
use std::ops::Range;

use gix::bstr::ByteSlice;
use gix::diff::blob::{Algorithm, Diff, InternedInput};
use serde::{Deserialize, Serialize};

use crate::git::diff::is_text;

const WORDS_IN_A_RUN: usize = 3;

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Gone {
    pub lines: usize,
    /// A hunk counts as gone once more than half of its lines are.
    pub hunks: usize,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Remains {
    pub gone: Gone,
    /// The later text has all of the change, to the letter.
    pub is_whole: bool,
    /// How many of its lines the later text has in some form. A deletion counts as one.
    pub kept_lines: usize,
    /// The later text lacks words that the change wrote. Otherwise at most a deletion has been undone.
    pub lacks_words: bool,
    /// The later text has lines that neither of the others has.
    pub has_new_lines: bool,
}

impl Remains {
    pub const ALL: Self = Self {
        gone: Gone { lines: 0, hunks: 0 },
        is_whole: true,
        kept_lines: 1,
        lacks_words: false,
        has_new_lines: false,
    };
    pub const NOTHING: Self = Self {
        gone: Gone { lines: 1, hunks: 1 },
        is_whole: false,
        kept_lines: 0,
        lacks_words: true,
        has_new_lines: false,
    };

    /// What `later` has of the change from `before` to `after`. A missing file is an empty text.
    pub fn of(before: &[u8], after: &[u8], later: &[u8]) -> Self {
        if after == later {
            return Self::ALL;
        } else if !is_text(after) || !is_text(later) || later.is_empty() {
            return Self::NOTHING;
        }
        let before = lines(if is_text(before) { before } else { &[] });
        let after = lines(after);
        let revision = Revision::between(&after, &lines(later));
        let mut remains = Self {
            kept_lines: 0,
            ..Self::ALL
        };
        let change = hunks(&before, &after);
        for (removed, added) in &change {
            remains.add(&before[removed.clone()], &after, added.clone(), &revision);
        }
        remains.kept_lines += usize::from(change.is_empty());
        if !revision.added.is_empty() {
            let known: HashSet<_> = before.iter().chain(&after).collect();
            remains.has_new_lines = revision.added.iter().any(|line| !known.contains(line));
        }
        remains
    }

    pub fn is_mostly_gone(&self) -> bool {
        self.gone.lines > self.kept_lines
    }

    pub fn is_intact(&self) -> bool {
        self.gone.lines == 0
    }

    /// Counts one hunk, which put the lines `added` of `after` in the place of `removed`.
    fn add(
        &mut self,
        removed: &[&[u8]],
        after: &[&[u8]],
        added: Range<usize>,
        revision: &Revision,
    ) {
        let is_revised = if added.is_empty() {
            revision.has_inserted_at[added.start]
        } else {
            revision.is_removed[added.clone()].contains(&true)
        };
        if !is_revised {
            self.kept_lines += added.len().max(1);
            return;
        }
        self.is_whole = false;
        let is_undone = removed.iter().all(|line| revision.added.contains(line));
        let old_runs = runs(removed.iter().copied());
        let has_words = |index: &usize| words(after[*index]).next().is_some();
        let line_remains = |index: &usize| {
            !revision.is_removed[*index]
                || revision.has(after[*index], &old_runs).unwrap_or(!is_undone)
        };
        let (mut kept, mut gone) = (0, 0);
        for index in added.filter(has_words) {
            if line_remains(&index) {
                kept += 1
            } else {
                gone += 1
            }
        }
        self.lacks_words |= gone > 0;
        // A deletion, or a change of punctuation alone, stands until the earlier lines are back.
        if kept + gone == 0 {
            if is_undone && !removed.is_empty() {
                gone = 1
            } else {
                kept = 1
            }
        }
        self.kept_lines += kept;
        self.gone.lines += gone;
        self.gone.hunks += usize::from(gone > kept);
    }
}

/// How the later text differs from the one that the change led to.
struct Revision<'a> {
    /// For each line of the earlier text.
    is_removed: Vec<bool>,
    /// For the gap before each line, and the one after the last.
    has_inserted_at: Vec<bool>,
    added: HashSet<&'a [u8]>,
    added_runs: HashSet<Run<'a>>,
}

impl<'a> Revision<'a> {
    fn between(earlier: &[&'a [u8]], later: &[&'a [u8]]) -> Self {
        let mut is_removed = vec![false; earlier.len()];
        let mut has_inserted_at = vec![false; earlier.len() + 1];
        let mut added = Vec::new();
        for (removed, inserted) in hunks(earlier, later) {
            is_removed[removed.clone()].fill(true);
            has_inserted_at[removed.start..=removed.end].fill(true);
            added.extend_from_slice(&later[inserted]);
        }
        Self {
            is_removed,
            has_inserted_at,
            added_runs: runs(added.iter().copied()),
            added: added.into_iter().collect(),
        }
    }

    /// Whether the added lines have this one in some form. `None` if its words are no different from
    /// those that it replaced.
    fn has(&self, line: &'a [u8], old_runs: &HashSet<Run>) -> Option<bool> {
        if self.added.contains(line) {
            return Some(true);
        }
        let words: Vec<_> = words(line).collect();
        let own_runs = words.windows(words.len().min(WORDS_IN_A_RUN)).map(run);
        let new_runs: Vec<_> = own_runs.filter(|run| !old_runs.contains(run)).collect();
        let found = new_runs
            .iter()
            .filter(|run| self.added_runs.contains(*run))
            .count();
        (!new_runs.is_empty()).then_some(found * 2 > new_runs.len())
    }
}

/// Up to three words that follow each other. A shorter run ends in empty words.
type Run<'a> = [&'a [u8]; WORDS_IN_A_RUN];

fn run<'a>(words: &[&'a [u8]]) -> Run<'a> {
    std::array::from_fn(|index| words.get(index).copied().unwrap_or_default())
}

/// The runs of every length, also across line ends, since a formatter moves those.
fn runs<'a>(lines: impl Iterator<Item = &'a [u8]>) -> HashSet<Run<'a>> {
    let words: Vec<_> = lines.flat_map(words).collect();
    (1..=WORDS_IN_A_RUN)
        .flat_map(|length| words.windows(length).map(run))
        .collect()
}

fn words(line: &[u8]) -> impl Iterator<Item = &[u8]> {
    line.split(|byte| byte.is_ascii() && !byte.is_ascii_alphanumeric())
        .filter(|word| !word.is_empty())
}

/// Without their ends, which git may convert.
fn lines(text: &[u8]) -> Vec<&[u8]> {
    text.lines().collect()
}

/// The lines that each hunk removes from `before`, and those that it adds to `after`.
fn hunks(before: &[&[u8]], after: &[&[u8]]) -> Vec<(Range<usize>, Range<usize>)> {
    let mut input = InternedInput::default();
    input.update_before(before.iter().copied());
    input.update_after(after.iter().copied());
    let widen = |lines: Range<u32>| lines.start as usize..lines.end as usize;
    let diff = Diff::compute(Algorithm::Histogram, &input);
    diff.hunks()
        .map(|hunk| (widen(hunk.before), widen(hunk.after)))
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    const BEFORE: &str = "let a = 1;\n\nlet b = old(a, 2);\n\nif a < b {\n\nlast\n";

    /// The lines and the hunks that are gone, when each pair's first text is replaced by its second.
    fn gone(change: &[(&str, &str)], revision: &[(&str, &str)]) -> (usize, usize) {
        let apply = |text: &str, edits: &[(&str, &str)]| {
            edits
                .iter()
                .fold(text.to_owned(), |text, (old, new)| text.replace(old, new))
        };
        let after = apply(BEFORE, change);
        let later = apply(&after, revision);
        let Gone { lines, hunks } =
            Remains::of(BEFORE.as_bytes(), after.as_bytes(), later.as_bytes()).gone;
        (lines, hunks)
    }

    #[test]
    fn a_change_is_gone_when_it_is_undone_or_overwritten() {
        assert_eq!(gone(&[("old", "new")], &[("new", "old")]), (1, 1));
        assert_eq!(gone(&[("old", "new")], &[("new", "other")]), (1, 1));
        assert_eq!(gone(&[("<", "<=")], &[("<=", "<")]), (1, 1));
        assert_eq!(gone(&[("last\n", "")], &[("{\n\n", "{\n\nlast\n")]), (1, 1));
        assert_eq!(
            gone(&[("old", "new"), ("last", "end")], &[("end", "last")]),
            (1, 1)
        );
        assert_eq!(
            gone(&[("last", "one\ntwo\nthree")], &[("two\n", "")]),
            (1, 0)
        );
    }

    #[test]
    fn a_change_outlasts_formatting_moves_typos_and_conflict_markers() {
        let sentence = "the quick brown fox jumps over the lazzy dog again today";
        for (change, revision) in [
            (("old", "new"), ("new(a, 2)", "new(\n    a,\n    2,\n)")),
            (("old", "new"), ("\n", "\r\n")),
            (("<", "<="), ("if a", "    if a")),
            (("last", sentence), ("lazzy", "lazy")),
            (
                ("last", "ours"),
                ("ours", "<<<<<<<\ntheirs\n=======\nours\n>>>>>>>"),
            ),
            (("last\n", ""), ("{\n\n", "{\n\nsomething else\n")),
        ] {
            assert_eq!(
                gone(&[change], &[revision]),
                (0, 0),
                "{change:?}, then {revision:?}"
            );
        }
    }

    #[test]
    fn a_binary_file_remains_only_as_it_was() {
        assert_eq!(Remains::of(b"", b"a\0b", b"a\0b"), Remains::ALL);
        assert_eq!(Remains::of(b"", b"a\0b", b"a\0b\nmore"), Remains::NOTHING);
    }
}
