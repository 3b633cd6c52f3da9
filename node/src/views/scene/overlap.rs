//! The words for one overlap, which people and agents are both given.

use std::path::Path;

use presence_repo::compare::Level;
use serde::Serialize;

use super::words::folder_name;
use super::{Ages, Phrase, Tone, clean};
use crate::api::{DefinitionChange, ListedOverlap, OurSide, OverlapRow, Party, Source};

const MAX_RANGES: usize = 3;

/// Marks a name or a path as someone's text, in the way that its reader needs.
pub type Quote = fn(&str) -> String;

/// As in `lines 7-9, 20`. `None` if there are none.
pub fn ranges(lines: &[[u32; 2]]) -> Option<String> {
    let range = |&[first, last]: &[u32; 2]| {
        if first == last {
            first.to_string()
        } else {
            format!("{first}-{last}")
        }
    };
    let shown = Vec::from_iter(lines.iter().take(MAX_RANGES).map(range)).join(", ");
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

/// Where in our file, and how the other side's work stands: `lines 7-9, in parse; pushed 2h ago`.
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
pub fn steps(ListedOverlap { diff, next, .. }: &ListedOverlap) -> Vec<String> {
    diff.iter()
        .map(|command| format!("Read it: `{command}`."))
        .chain(next.clone())
        .collect()
}

/// Our side of a pair, as in `Wren@desk in shop-login`.
pub fn our_side(side: &OurSide) -> String {
    format!(
        "{} in {}",
        clean(&side.ours),
        folder_name(&side.our_checkout)
    )
}

/// Which side does what to the definition. `None` below the level `symbol`.
pub fn clash(row: &OverlapRow, quote: Quote) -> Option<String> {
    let (clash, name) = (row.clash.as_ref()?, quote(row.overlap.symbol.as_ref()?));
    let change = match (clash.change, &clash.new_name) {
        (Some(DefinitionChange::Rename), Some(new)) => {
            format!("rename the definition of {name} to {}", quote(new))
        }
        (Some(DefinitionChange::Removal), _) => format!("remove the definition of {name}"),
        (Some(DefinitionChange::Signature), _) => {
            format!("give the definition of {name} a new signature")
        }
        _ => format!("change the definition of {name}"),
    };
    let theirs = quote(&clash.their_path);
    Some(match clash.defined_by {
        Party::Us => format!("you {change}, and they add a use of it in {theirs}"),
        Party::Them => format!("you add a use, and they {change} in {theirs}"),
    })
}

/// Whose work it is, where no session's row says so.
pub fn origin(row: &OverlapRow, quote: Quote) -> String {
    let by = row.user.iter().map(|user| format!(" by {}", quote(user)));
    let on = row
        .branch
        .iter()
        .filter(|_| row.source == Source::Parked)
        .map(|it| format!(" on {}", quote(it)));
    by.chain(on).collect()
}

/// For a view that stays open.
#[derive(Clone, Serialize)]
pub struct Advice {
    /// Stays the same while rows come and go around it.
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
        let (path, with) = (&row.overlap.path, &row.with);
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
            Some(ours) => format!("{path}: {} meets {with}{by}", our_side(ours)),
            None => format!("{path} meets {with}{by}"),
        };
        Self {
            key: format!(
                "{} {path}",
                row.our_side.as_ref().map_or(with, |side| &side.pair)
            ),
            has_row: checkout == seen_from && row.source == Source::Session,
            overlap: Tone::of(row.overlap.level)
                .says(clean(&format!("{who}: {clash}{}", facts(row, plain, ages)))),
            steps: steps(&row.overlap).iter().map(|step| clean(step)).collect(),
        }
    }
}
