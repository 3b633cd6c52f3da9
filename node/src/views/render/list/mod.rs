//! `presence list`: sessions under their machines, on one line each where that fits, else on two.

#[cfg(test)]
mod tests;

use super::journal::open_entries;
use super::overlaps::in_brief;
use super::table::{self, Cell, Column, cell, path, plain};
use super::{BRANCH, FAINT, PLAIN, STRONG, count, style, toned};
use crate::api::Source;
use crate::views::scene::{Group, Row, Scene, Tone};

const INDENT: &str = "  ";
/// A session's row shows this many overlaps. `presence overlap` and `--json` have them all.
const MAX_OVERLAPS: usize = 2;
const MAX_FILES: usize = 3;
const MAX_COLLISIONS: usize = 3;

const NAME: Column = Column::flexible(10, 1);
const WHAT: Column = Column::flexible(8, 1);
const TASK: Column = Column::flexible(36, 6);
const BRANCH_NAME: Column = Column::flexible(14, 2);
const FILES: Column = Column::flexible(18, 3);
const FIXED: Column = Column::FIXED;

pub fn list(scene: &Scene, width: usize) -> String {
    let rows: Vec<_> = scene.groups.iter().flat_map(|group| &group.rows).collect();
    let mut texts = lay_out(&rows, width.saturating_sub(INDENT.len())).into_iter();
    let mut paragraphs = Vec::new();
    for group in &scene.groups {
        let mut paragraph = heading(group, width) + "\n";
        for line in texts.by_ref().take(group.rows.len()).flatten() {
            paragraph += &format!("{INDENT}{line}\n");
        }
        if group.more_sessions > 0 {
            paragraph += &format!("{INDENT}{FAINT}and {} more{FAINT:#}\n", group.more_sessions);
        }
        paragraphs.push(paragraph);
    }
    paragraphs.extend(collisions(scene, width));
    let footer = footer(scene, width);
    if !footer.is_empty() {
        paragraphs.push(footer);
    }
    paragraphs.join("\n") + &open_entries(&scene.journal, width)
}

/// Lists the first collisions with work that has no session, and so no row above.
fn collisions(scene: &Scene, width: usize) -> Option<String> {
    let all = scene.collisions.iter();
    let unlisted: Vec<_> = all.filter(|side| side.source != Source::Session).collect();
    if unlisted.is_empty() && scene.more_collisions == 0 {
        return None;
    }
    let more = unlisted.len().saturating_sub(MAX_COLLISIONS) + scene.more_collisions;
    let note = match more {
        0 => "`presence overlap --all` says what to do.".into(),
        more => format!("and {more} more: `presence overlap --all`"),
    };
    let mut text = String::new();
    for line in table::wrap("Collisions with landed, pushed or parked work", width) {
        text += &format!("{STRONG}{line}{STRONG:#}\n");
    }
    text += &in_brief(unlisted.into_iter().take(MAX_COLLISIONS), width);
    for line in table::wrap(&note, width.saturating_sub(INDENT.len())) {
        text += &format!("{INDENT}{FAINT}{line}{FAINT:#}\n");
    }
    Some(text)
}

fn footer(scene: &Scene, width: usize) -> String {
    scene
        .notes
        .iter()
        .flat_map(|note| table::wrap(note, width))
        .map(|line| line + "\n")
        .collect()
}

/// Returns the lines of each session. All rows are laid out at once, so that columns line up across
/// machines.
fn lay_out(rows: &[&Row], width: usize) -> Vec<Vec<String>> {
    let names: Vec<_> = rows.iter().map(|row| [name(row)]).collect();
    let margin = " ".repeat(table::least_width([NAME], &names) + table::GAP);
    let inner = width.saturating_sub(margin.len());

    let columns = [NAME, WHAT, FIXED, TASK, BRANCH_NAME, FILES, FIXED];
    let wide: Vec<_> = rows.iter().map(|row| cells(row)).collect();
    let mut texts: Vec<_> = if table::least_width(columns, &wide) <= width {
        table::layout(columns, &wide, width)
            .into_iter()
            .map(|line| vec![line])
            .collect()
    } else {
        let (upper, lower): (Vec<_>, Vec<_>) = wide
            .into_iter()
            .map(|[name, what, activity, task, branch, files, age]| {
                ([name, task, age], [activity, what, branch, files])
            })
            .unzip();
        let upper = table::layout(
            [NAME.at_most(NAME.min), Column::flexible(0, 6), FIXED],
            &upper,
            width,
        );
        let lower = table::layout(
            [FIXED, WHAT.expendable(2), BRANCH_NAME, FILES.expendable(1)],
            &lower,
            inner,
        );
        upper
            .into_iter()
            .zip(lower)
            .map(|(upper, lower)| vec![upper, format!("{margin}{lower}")])
            .collect()
    };
    for (row, lines) in rows.iter().zip(&mut texts) {
        for line in remarks(row, inner) {
            lines.push(format!("{margin}{line}"));
        }
    }
    texts
}

/// Returns the lines below a session's row: where it is if it waits for its user, and its overlaps.
fn remarks(row: &Row, width: usize) -> Vec<String> {
    let mut lines = Vec::new();
    let is_waiting = matches!(row.activity.tone, Tone::Warning | Tone::Fresh);
    if is_waiting && let Some(seat) = seat(row) {
        for line in table::wrap(&seat, width) {
            lines.push(format!("{FAINT}{line}{FAINT:#}"));
        }
    }
    let mut overlaps: Vec<_> = row.overlaps.iter().take(MAX_OVERLAPS).cloned().collect();
    let more = row.overlaps.len() - overlaps.len();
    if more > 0 {
        overlaps.push(Tone::Faint.says(format!("and {more} more: `presence overlap`")));
    }
    for overlap in overlaps {
        let style = style(overlap.tone);
        let wrapped = table::wrap(&overlap.text, width.saturating_sub(2));
        for (index, line) in wrapped.iter().enumerate() {
            let mark = if index == 0 { '!' } else { ' ' };
            lines.push(format!("{style}{mark} {line}{style:#}"));
        }
    }
    lines
}

/// Where to find a session of this machine.
fn seat(row: &Row) -> Option<String> {
    let facts = row
        .facts
        .iter()
        .filter(|(name, _)| ["folder", "process", "pane"].contains(name));
    facts
        .map(|(name, value)| format!("{name} {value}"))
        .reduce(|line, fact| format!("{line}, {fact}"))
}

fn heading(group: &Group, width: usize) -> String {
    let user = group.user.as_deref().unwrap_or_default();
    let caution = group.caution.as_ref();
    let row = [
        cell(&group.machine, STRONG),
        plain(user),
        toned(&group.link),
        caution.map_or(plain(""), toned),
    ];
    let columns = [
        Column::flexible(12, 2),
        Column::flexible(12, 1).expendable(1),
        FIXED,
        FIXED,
    ];
    table::layout(columns, &[row], width).concat()
}

fn cells(row: &Row) -> [Cell; 7] {
    [
        name(row),
        cell(&row.what, FAINT),
        toned(&row.activity),
        toned(&row.task),
        cell(&row.branch, BRANCH),
        files(row),
        cell(format!("{:>3}", row.age), FAINT),
    ]
}

fn name(row: &Row) -> Cell {
    match (row.subagent, row.has_later_sibling) {
        (false, _) => cell(&row.name, STRONG),
        (true, true) => plain(format!("├ {}", row.name)),
        (true, false) => plain(format!("└ {}", row.name)),
    }
}

/// Names as many files as there is room for, and says how many more there are.
fn files(row: &Row) -> Cell {
    let total = row.files_total();
    let names: Vec<_> = row
        .files
        .iter()
        .take(MAX_FILES)
        .map(|file| file.text.as_str())
        .collect();
    let Some(first) = names.first() else {
        return plain(if total > 0 {
            count(total, "file")
        } else {
            String::new()
        });
    };
    let with_rest = |names: &[&str]| match total.saturating_sub(names.len()) {
        0 => names.join(", "),
        more => format!("{} +{more}", names.join(", ")),
    };
    let longer = (2..=names.len()).map(|shown| with_rest(&names[..shown]));
    let shorter = first
        .match_indices('/')
        .map(|(slash, _)| format!("…{}", with_rest(&[&first[slash..]])));
    path(with_rest(&[first]), PLAIN).or(longer.chain(shorter))
}
