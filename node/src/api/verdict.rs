//! The three answers to whether work overlaps: it does, it is clear, or that could not be told.

use serde::{Deserialize, Serialize};

#[derive(Debug, PartialEq)]
pub enum Verdict<'a> {
    /// There is an overlap that is neither quiet nor muted. There may be more.
    Overlaps,
    Clear,
    /// No such overlap was found, but one may hide behind each of these causes.
    Incomplete(&'a [String]),
}

/// Whether everything that was asked about has been compared.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Completeness {
    complete: bool,
    /// Each says in a sentence or two what could not be compared.
    gaps: Vec<String>,
}

impl Completeness {
    /// Only code that knows every cause of a gap calls this: `decisions/overlap/verdict.rs` for one
    /// checkout, and `coverage_of_all` for `branches`.
    pub fn with_gaps(gaps: Vec<String>) -> Self {
        Self {
            complete: gaps.is_empty(),
            gaps,
        }
    }

    pub fn gaps(&self) -> &[String] {
        &self.gaps
    }

    /// Adds further causes. Nothing can make an incomplete answer complete.
    pub fn add_gaps(&mut self, gaps: impl IntoIterator<Item = String>) {
        for gap in gaps {
            self.complete = false;
            if !self.gaps.contains(&gap) {
                self.gaps.push(gap);
            }
        }
    }

    pub fn verdict(&self, has_overlap: bool) -> Verdict<'_> {
        if has_overlap {
            Verdict::Overlaps
        } else if self.complete {
            Verdict::Clear
        } else {
            Verdict::Incomplete(&self.gaps)
        }
    }
}
