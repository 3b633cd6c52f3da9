//! The plan: its open tasks in brief under the sessions, and a page of its own.

use ratatui::style::Style;
use ratatui::text::{Line, Span};
use unicode_width::UnicodeWidthStr;

use super::pages::{each_room, filter_note, title};
use super::state::State;
use super::text::{ACCENT, FAINT, column, line, marked, spread, style, wrapped};
use crate::views::scene::plan::TaskRow;

/// This is wide enough for a mark and the longest standing, `waiting`.
const STANDING_WIDTH: usize = 9;

pub fn page(state: &State, width: usize) -> Vec<Line<'static>> {
    let task = |row: &TaskRow| {
        let head = vec![
            Span::styled(
                format!("  {}  ", marked(&row.standing)),
                style(row.standing.tone),
            ),
            Span::styled(row.detail.clone(), ACCENT),
        ];
        let id = Span::styled(format!("  {}", row.id), FAINT);
        let mut lines = vec![spread(head, " ", vec![id], width)];
        lines.extend(wrapped("    ", &row.text, Style::new(), width));
        lines.extend(wrapped("    ", &row.files, FAINT, width));
        lines
    };
    each_room(state, "Plan", width, |scene| match &scene.plan {
        None => vec![line(
            "  No tasks. `presence plan add` adds one.",
            FAINT,
            width,
        )],
        Some(plan) => {
            let mut lines = vec![line(&format!("  {}", plan.tally), FAINT, width)];
            lines.extend(filter_note(state, width));
            let shown = plan
                .tasks
                .iter()
                .filter(|row| state.admits(row.urgent, &row.words));
            lines.extend(shown.flat_map(task));
            if let Some(note) = &plan.note {
                lines.extend(wrapped("  ", note, FAINT, width));
            }
            lines
        }
    })
}

/// Returns one line for each of the first open tasks.
pub fn in_brief(state: &State, limit: usize, width: usize) -> Vec<Line<'static>> {
    let plans: Vec<_> = state
        .showing
        .scenes
        .iter()
        .filter_map(|scene| scene.plan.as_ref())
        .collect();
    let rows: Vec<_> = plans
        .iter()
        .flat_map(|plan| &plan.tasks)
        .filter(|row| row.is_open && state.admits(row.urgent, &row.words))
        .take(limit)
        .collect();
    if rows.is_empty() {
        return Vec::new();
    }
    let details = rows
        .iter()
        .map(|row| row.detail.width())
        .max()
        .unwrap_or(0)
        .min(width / 3);
    let lines = rows.iter().map(|row| {
        Line::from(vec![
            "  ".into(),
            column(
                &marked(&row.standing),
                style(row.standing.tone),
                STANDING_WIDTH,
            ),
            column(
                &row.text,
                Style::new(),
                width.saturating_sub(STANDING_WIDTH + details + 6),
            ),
            column(&row.detail, ACCENT, details),
        ])
    });
    let tallies = plans
        .iter()
        .map(|plan| plan.tally.as_str())
        .collect::<Vec<_>>()
        .join("; ");
    title(&format!("Plan: {tallies}"), width)
        .into_iter()
        .chain(lines)
        .collect()
}
