//! The main page: each room's machines and their sessions.

use ratatui::style::Style;
use ratatui::text::{Line, Span};
use unicode_width::UnicodeWidthStr;

use super::collisions;
use super::pages::messages_for_me;
use super::state::State;
use super::text::{ACCENT, FAINT, STRONG, column, joined, line, marked, spread, style, wrapped};
use crate::views::render::table::cut;
use crate::views::scene::{Row, Scene, Tone};

/// A session's row shows this many overlaps. The details page has them all.
const MAX_OVERLAPS: usize = 2;
/// A room's heading shows this many warnings. The health page has them all.
const MAX_WARNINGS: usize = 2;
/// Other columns are dropped before a task is cut below this width.
const MIN_TASK: usize = 22;
/// A task that is wider than this is cut to make room for the files.
const AMPLE_TASK: usize = 48;
/// A room's name keeps at least this width beside its counts.
const MIN_NAME: usize = 12;
const GUTTER: usize = 2;
const AGE: usize = 3;

pub struct Listing {
    pub lines: Vec<Line<'static>>,
    /// The lines of the selected session.
    pub selected: std::ops::Range<usize>,
}

/// The room's name and counts, its carriers, and its first warnings.
pub fn heading(scene: &Scene, width: usize) -> Vec<Line<'static>> {
    // The last counts are the pressing ones, so the first are dropped to make room for the name.
    let span = |tally: &[Span]| tally.iter().map(Span::width).sum::<usize>();
    let mut tallies = (0..scene.tally.len()).map(|first| joined(&scene.tally[first..]));
    let tally = tallies
        .find(|tally| span(tally) + MIN_NAME + 2 <= width)
        .unwrap_or_default();
    let name = cut(
        &format!("{} · {}", scene.remote, scene.checkout),
        width.saturating_sub(span(&tally) + 2),
        true,
    );
    let name = Span::styled(name + "  ", ACCENT.bold());
    let carriers = scene.carriers.iter().map(|carrier| {
        let tone = if carrier.tone == Tone::Good {
            Tone::Faint
        } else {
            carrier.tone
        };
        let mut mark = marked(carrier);
        let text = mark.split_off(mark.len() - carrier.text.len());
        [
            Span::styled(mark, style(carrier.tone)),
            Span::styled(text + "  ", style(tone)),
        ]
    });
    let mut lines = vec![
        spread(vec![name], " ", tally, width),
        carriers.flatten().collect(),
    ];
    for warning in scene.warnings.iter().take(MAX_WARNINGS) {
        lines.push(line(&format!("! {warning}"), style(Tone::Warning), width));
    }
    lines
}

pub fn listing(state: &State, width: usize) -> Listing {
    let scenes = &state.showing.scenes;
    let widths = Widths::fitting(state, width);
    let mut lines = Vec::new();
    let mut selected = 0..0;
    for scene in scenes {
        if scenes.len() > 1 {
            lines.extend(heading(scene, width));
        }
        lines.extend(messages_for_me(state, scene, width));
        lines.extend(collisions::in_brief(state, scene, width));
        for group in &scene.groups {
            if !group.rows.iter().any(|row| state.admits_row(row)) {
                continue;
            }
            let name = vec![Span::styled(format!("{}  ", group.machine), STRONG)];
            let title = [name, joined(&group.labels), vec![" ".into()]].concat();
            lines.extend([Line::default(), spread(title, "─", Vec::new(), width)]);
            for row in group.rows.iter().filter(|row| state.admits_row(row)) {
                let start = lines.len();
                lines.extend(widths.lay_out(row, state.is_selected(row), width));
                if state.is_selected(row) {
                    selected = start..lines.len();
                }
            }
        }
        if !state.is_filtered() && !scene.notes.is_empty() {
            lines.push(Line::default());
            for note in &scene.notes {
                lines.extend(wrapped("", note, FAINT, width));
            }
        }
        lines.push(Line::default());
    }
    lines.pop();
    if scenes.is_empty() {
        lines.push(line(
            "No room is up. Run `presence up` in a clone.",
            FAINT,
            width,
        ));
    } else if state.is_filtered() && state.rows().next().is_none() {
        lines.extend([Line::default(), line("No session matches.", FAINT, width)]);
    }
    Listing { lines, selected }
}

/// The width of each column. A column of width zero is left out.
struct Widths {
    name: usize,
    what: usize,
    activity: usize,
    task: usize,
    branch: usize,
    files: usize,
    place: usize,
}

impl Widths {
    /// Measures all rows, filtered or not, so that the columns stand still while a filter is typed.
    fn fitting(state: &State, width: usize) -> Self {
        let widest = |text: fn(&Row) -> String, limit: usize| {
            state
                .all_rows()
                .map(|row| text(row).width())
                .max()
                .unwrap_or(0)
                .min(limit)
        };
        let name = widest(name, 16);
        let activity = widest(|row| marked(&row.activity), usize::MAX);
        let mut task = width.saturating_sub(GUTTER + name + activity + AGE + 3 * 2);
        // Each further column takes its width from the task's, if that leaves the task `kept`.
        let mut take = |wanted: usize, kept: usize| {
            if wanted == 0 || task < kept + wanted + 2 {
                return 0;
            }
            task -= wanted + 2;
            wanted
        };
        let branch = take(widest(|row| row.branch.clone(), width / 5), MIN_TASK);
        let place = take(widest(|row| row.place.clone(), width / 5), MIN_TASK + 6);
        let what = take(widest(|row| row.what.clone(), 10), MIN_TASK + 6);
        let files = take(
            widest(files, width / 5),
            widest(|row| row.task.text.clone(), AMPLE_TASK),
        );
        Self {
            name,
            what,
            activity,
            task,
            branch,
            files,
            place,
        }
    }

    fn lay_out(&self, row: &Row, is_selected: bool, width: usize) -> Vec<Line<'static>> {
        let gutter = || Span::styled(if is_selected { "▌ " } else { "  " }, ACCENT);
        let emphasis = if is_selected { STRONG } else { Style::new() };
        let first = Line::from(vec![
            gutter(),
            column(
                &name(row),
                if is_selected {
                    ACCENT.bold()
                } else {
                    Style::new()
                },
                self.name,
            ),
            column(&row.what, FAINT, self.what),
            column(
                &marked(&row.activity),
                style(row.activity.tone),
                self.activity,
            ),
            column(
                &row.task.text,
                style(row.task.tone).patch(emphasis),
                self.task,
            ),
            column(&cut(&files(row), self.files, true), FAINT, self.files),
            column(&cut(&row.place, self.place, true), FAINT, self.place),
            column(&row.branch, ACCENT, self.branch),
            Span::styled(format!("{:>AGE$}", row.age), FAINT),
        ]);
        let overlap_line = |text: &str, tone: Tone| {
            let text = cut(&format!("  ↳ {text}"), width.saturating_sub(GUTTER), false);
            Line::from(vec![gutter(), Span::styled(text, style(tone))])
        };
        let mut lines = vec![first];
        for overlap in row.overlaps.iter().take(MAX_OVERLAPS) {
            lines.push(overlap_line(&overlap.text, overlap.tone));
        }
        let more = row.overlaps.len().saturating_sub(MAX_OVERLAPS);
        if more > 0 {
            lines.push(overlap_line(&format!("and {more} more"), Tone::Faint));
        }
        lines
    }
}

fn name(row: &Row) -> String {
    format!("{}{}", if row.subagent { "└ " } else { "" }, row.name)
}

fn files(row: &Row) -> String {
    match (row.files.first(), row.files_total()) {
        (None, _) => String::new(),
        (Some(first), 1) => first.text.clone(),
        (Some(first), total) => format!("{} +{}", first.text, total - 1),
    }
}
