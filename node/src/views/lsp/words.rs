//! A mark as the protocol's diagnostic and hover. Both are plain text, which no editor reads as markup.

use serde_json::{Value, json};

use super::document::Placed;
use crate::api::{OverlapRow, Source};
use crate::views::scene::overlap::{Quote, clash, origin, standing, steps};
use crate::views::scene::{Ages, clean};

const INFORMATION: u8 = 3;
const HINT: u8 = 4;
const PLAIN: Quote = str::to_owned;

pub fn diagnostic(placed: &Placed, buffer: &[&str]) -> Value {
    let last = (placed.lines.end - 1).min(buffer.len().saturating_sub(1));
    let width = buffer
        .get(last)
        .map_or(0, |line| line.encode_utf16().count());
    json!({
        "range": {
            "start": {"line": placed.lines.start.min(last), "character": 0},
            "end": {"line": last, "character": width},
        },
        "severity": if placed.collides { INFORMATION } else { HINT },
        "source": "Presence",
        "message": clean(&headline(placed)),
    })
}

pub fn hover(placed: &Placed) -> String {
    let row = &placed.mark.row;
    let task = row.task.as_ref().map(|task| format!("Their task: {task}"));
    let whose = format!(
        "The other side is {}; {}.",
        who(row),
        standing(row, Ages::InMinutes)
    );
    let lines = [whose].into_iter().chain(task).chain(steps(&row.overlap));
    Vec::from_iter(lines.map(|line| clean(&line))).join("\n")
}

fn headline(Placed { mark, collides, .. }: &Placed) -> String {
    let (row, who) = (&mark.row, who(&mark.row));
    match clash(row, PLAIN) {
        Some(clash) => format!("A merge with {who} may break: {clash}."),
        None if row.overlap.lines.is_empty() => {
            format!("This file as a whole conflicts with {who}.")
        }
        None if *collides => format!("These lines conflict with {who}."),
        None => format!("An edit here would conflict with {who}."),
    }
}

fn who(row: &OverlapRow) -> String {
    match row.source {
        Source::Session => format!("the work of {}", row.with),
        Source::Parked => format!("parked work at {}{}", row.with, origin(row, PLAIN)),
        Source::Branch | Source::Trunk => format!("a change on {}{}", row.with, origin(row, PLAIN)),
    }
}

/// For a menu or a pop-up, in which VS Code makes `[text](address)` a link and `$(name)` an icon.
pub fn unlinked(text: &str) -> String {
    clean(text).replace("](", "] (").replace("$(", "$ (")
}
