//! The words for one overlap, which people and agents are both given.

use std::path::Path;

use presence_repo::compare::Level;
use serde::Serialize;

pub use super::clash::clashes as clash;
use super::words::folder_name;
use super::{Ages, Phrase, Tone, clean};
use crate::api::{ListedOverlap, OurSide, OverlapRow, Source};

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

/// Says where the overlap is in our file, and how far the other side's change has come.
pub fn facts(row: &OverlapRow, quote: Quote, ages: Ages) -> String {
    let ListedOverlap {
        level,
        lines,
        within,
        ..
    } = &row.overlap;
    let place = match (ranges(lines), within) {
        (Some(ranges), Some(within)) => format!("{ranges}, in {}; ", quote(within)),
        (Some(ranges), None) => format!("{ranges}; "),
        (None, _) if *level == Level::Lines => "the file as a whole; ".into(),
        (None, _) => String::new(),
    };
    place + &standing(row, ages)
}

pub fn standing(row: &OverlapRow, ages: Ages) -> String {
    format!(
        "their change is {}, from {}",
        row.work.as_str(),
        ages.ago(row.age_secs)
    )
}

/// The sentences that say what to do: read the other side's change, and then act.
pub fn steps(overlap: &ListedOverlap) -> Vec<String> {
    let mut steps = Vec::new();
    if let Some(command) = &overlap.diff {
        steps.push(format!("Read it: `{command}`."));
    }
    if let Some(next) = &overlap.next {
        steps.push(next.clone());
    }
    steps
}

/// Names our side of an overlap, as in `Wren@desk in shop-login`.
pub fn our_side(side: &OurSide) -> String {
    format!(
        "{} in {}",
        clean(&side.ours),
        folder_name(&side.our_checkout)
    )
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

/// An overlap and what to do about it, as a view that stays open shows them.
#[derive(Clone, Serialize)]
pub struct Advice {
    /// The key stays the same while other rows come and go.
    pub key: String,
    /// It is this checkout's overlap with a session, and so that session's row shows it too.
    #[serde(skip)]
    pub has_row: bool,
    pub overlap: Phrase,
    pub steps: Vec<String>,
}

impl Advice {
    pub fn of(row: &OverlapRow, seen_from: &Path, ages: Ages) -> Self {
        let plain: Quote = str::to_owned;
        let clash = clash(row, plain)
            .map(|clash| format!("{clash}; "))
            .unwrap_or_default();
        let path = &row.overlap.path;
        let with = &row.with;
        let by = if row.source == Source::Session {
            String::new()
        } else {
            origin(row, plain)
        };
        let checkout = row
            .our_side
            .as_ref()
            .map_or(seen_from, |side| &side.our_checkout);
        let who = match &row.our_side {
            Some(ours) => format!("{path}: {} overlaps {with}{by}", our_side(ours)),
            None => format!("{path} overlaps {with}{by}"),
        };
        let pair = row.our_side.as_ref().map_or(with, |side| &side.pair);
        let text = clean(&format!("{who}: {clash}{}", facts(row, plain, ages)));
        Self {
            key: format!("{pair} {path}"),
            has_row: checkout == seen_from && row.source == Source::Session,
            overlap: Tone::of(row.overlap.level).says(text),
            steps: steps(&row.overlap).iter().map(|step| clean(step)).collect(),
        }
    }
}
