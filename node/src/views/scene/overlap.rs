//! The words for one overlap, which people and agents are both given.

use super::Ages;
pub use super::clash::clashes as clash;
use crate::api::{ListedOverlap, OverlapRow, Source};

const MAX_RANGES: usize = 3;

/// Marks a name or a path as someone's text, in the way that its reader needs.
pub type Quote = fn(&str) -> String;

/// Describes line ranges, as in `lines 7-9, 20`. Returns `None` if there are none.
pub fn ranges(lines: &[[u32; 2]]) -> Option<String> {
    let range = |&[first, last]: &[u32; 2]| {
        if first == last {
            first.to_string()
        } else {
            format!("{first}-{last}")
        }
    };
    let shown: Vec<_> = lines.iter().take(MAX_RANGES).map(range).collect();
    let shown = shown.join(", ");
    match lines {
        [] => None,
        [[first, last]] if first == last => Some(format!("line {shown}")),
        _ if lines.len() > MAX_RANGES => Some(format!(
            "lines {shown} and {} more places",
            lines.len() - MAX_RANGES
        )),
        _ => Some(format!("lines {shown}")),
    }
}

pub fn standing(row: &OverlapRow, ages: Ages) -> String {
    format!(
        "their change is {}, from {}",
        row.work.as_str(),
        ages.ago(row.age_secs)
    )
}

/// The sentences that say what to do, and how to read the other side's change.
pub fn steps(overlap: &ListedOverlap) -> Vec<String> {
    let mut steps = Vec::from_iter(overlap.next.clone());
    if let Some(command) = &overlap.diff {
        steps.push(format!("Read it: `{command}`."));
    }
    steps
}

/// Says whose work it is, as in ` by Ada on topic`, for an overlap that has no session's row.
pub fn origin(row: &OverlapRow, quote: Quote) -> String {
    let mut origin = String::new();
    if let Some(user) = &row.user {
        origin += &format!(" by {}", quote(user));
    }
    if row.source == Source::Parked
        && let Some(branch) = &row.branch
    {
        origin += &format!(" on {}", quote(branch));
    }
    origin
}
