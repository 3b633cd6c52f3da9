//! A mark as the protocol's diagnostic and hover. Both are plain text, which no editor reads as markup.

use gen_lsp_types::{Diagnostic, DiagnosticSeverity, Position, Range};

use super::document::PlacedMark;
use crate::api::{OverlapRow, Source};
use crate::views::scene::overlap::{Quote, clash, origin, standing, steps};
use crate::views::scene::{Ages, clean};

const PLAIN: Quote = str::to_owned;

pub fn diagnostic(placed: &PlacedMark, buffer: &[&str]) -> Diagnostic {
    let last = (placed.lines.end - 1).min(buffer.len().saturating_sub(1));
    let width = buffer
        .get(last)
        .map_or(0, |line| line.encode_utf16().count());
    let range = Range {
        start: Position::new(placed.lines.start.min(last) as u32, 0),
        end: Position::new(last as u32, width as u32),
    };
    let severity = if placed.collides {
        DiagnosticSeverity::Information
    } else {
        DiagnosticSeverity::Hint
    };
    Diagnostic {
        range,
        severity: Some(severity),
        source: Some("Presence".into()),
        message: clean(&headline(placed)).into(),
        ..Default::default()
    }
}

pub fn hover(placed: &PlacedMark) -> String {
    let row = &placed.mark.row;
    let whose = format!(
        "The other side is {}; {}.",
        who(row),
        standing(row, Ages::InMinutes)
    );
    let mut lines = vec![whose];
    if let Some(task) = &row.task {
        lines.push(format!("Their task: {task}"));
    }
    lines.extend(steps(&row.overlap));
    let lines: Vec<_> = lines.iter().map(|line| clean(line)).collect();
    lines.join("\n")
}

fn headline(PlacedMark { mark, collides, .. }: &PlacedMark) -> String {
    let row = &mark.row;
    let who = who(row);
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

/// Makes text safe for a menu or a pop-up, where VS Code would turn `[text](address)` into a link
/// and `$(name)` into an icon.
pub fn unlinked(text: &str) -> String {
    clean(text).replace("](", "] (").replace("$(", "$ (")
}
