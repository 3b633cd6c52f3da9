//! The main page: each room's machines and their sessions.

use ratatui::style::Style;
use ratatui::text::{Line, Span};
use unicode_width::UnicodeWidthStr;

use super::pages::{advice, title};
use super::state::State;
use super::text::{ACCENT, FAINT, STRONG, column, joined, line, marked, spread, style, wrapped};
use crate::views::render::table::cut;
use crate::views::scene::{Row, Scene, Tone};

/// Beside one session, and above one room. The details and health pages have them all.
const MAX_OVERLAPS: usize = 2;
const MAX_WARNINGS: usize = 2;
/// They stand above the sessions, which they must not push off the screen.
const MAX_COLLISIONS: usize = 2;
/// Other columns go before a task is cut below this.
const MIN_TASK: usize = 22;
/// Beyond this a task gives way to the files.
const AMPLE_TASK: usize = 48;
/// Of a room, beside its counts.
const MIN_NAME: usize = 12;
const GUTTER: usize = 2;
const AGE: usize = 3;

#[derive(Default)]
pub struct Listing {
    pub lines: Vec<Line<'static>>,
    /// The lines of the selected session.
    pub selected: std::ops::Range<usize>,
}

/// The room's name and counts, its carriers, and its first warnings.
pub fn heading(scene: &Scene, width: usize) -> Vec<Line<'static>> {
    // The last counts are the pressing ones, so the first give way to the name.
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
    let warnings = scene.warnings.iter().take(MAX_WARNINGS);
    [
        spread(vec![name], " ", tally, width),
        carriers.flatten().collect(),
    ]
    .into_iter()
    .chain(warnings.map(|warning| line(&format!("! {warning}"), style(Tone::Warning), width)))
    .collect()
}

pub fn listing(state: &State, width: usize) -> Listing {
    let (scenes, widths) = (&state.showing.scenes, Widths::fitting(state, width));
    let Listing {
        mut lines,
        mut selected,
    } = Listing::default();
    for scene in scenes {
        if scenes.len() > 1 {
            lines.extend(heading(scene, width));
        }
        lines.extend(collisions_without_a_row(scene, width));
        for group in scene
            .groups
            .iter()
            .filter(|group| group.rows.iter().any(|row| state.admits(row)))
        {
            let name = vec![Span::styled(format!("{}  ", group.machine), STRONG)];
            let title = [name, joined(&group.labels), vec![" ".into()]].concat();
            lines.extend([Line::default(), spread(title, "─", Vec::new(), width)]);
            for row in group.rows.iter().filter(|row| state.admits(row)) {
                let start = lines.len();
                lines.extend(widths.lay_out(row, state.is_selected(row), width));
                if state.is_selected(row) {
                    selected = start..lines.len();
                }
            }
        }
        if !state.is_filtered() && !scene.notes.is_empty() {
            lines.push(Line::default());
            lines.extend(
                scene
                    .notes
                    .iter()
                    .flat_map(|note| wrapped("", note, FAINT, width)),
            );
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

fn collisions_without_a_row(scene: &Scene, width: usize) -> Vec<Line<'static>> {
    let all: Vec<_> = scene.collisions.iter().filter(|it| !it.has_row).collect();
    if all.is_empty() {
        return Vec::new();
    }
    let more = all.len().saturating_sub(MAX_COLLISIONS) + scene.more_collisions;
    let more = (more > 0).then(|| line(&format!("  and {more} more: press o"), FAINT, width));
    let shown = all
        .iter()
        .take(MAX_COLLISIONS)
        .flat_map(|it| advice(it, width));
    title("Collisions", width)
        .into_iter()
        .chain(shown)
        .chain(more)
        .collect()
}

/// Of the columns. Zero leaves one out.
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
    /// By all rows, so that the columns stand still while a filter is typed.
    fn fitting(state: &State, width: usize) -> Self {
        let widest = |text: fn(&Row) -> String, limit: usize| {
            state
                .all_rows()
                .map(|row| text(row).width())
                .max()
                .unwrap_or(0)
                .min(limit)
        };
        let (name, activity) = (
            widest(name, 16),
            widest(|row| marked(&row.activity), usize::MAX),
        );
        let mut task = width.saturating_sub(GUTTER + name + activity + AGE + 3 * 2);
        let mut take = |wanted: usize, kept: usize| {
            let fits = wanted > 0 && task >= kept + wanted + 2;
            task -= if fits { wanted + 2 } else { 0 };
            if fits { wanted } else { 0 }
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
        let more = row.overlaps.len().saturating_sub(MAX_OVERLAPS);
        let more = (more > 0).then(|| Tone::Faint.says(format!("and {more} more")));
        let overlaps = row
            .overlaps
            .iter()
            .take(MAX_OVERLAPS)
            .chain(&more)
            .map(|overlap| {
                let text = cut(
                    &format!("  ↳ {}", overlap.text),
                    width.saturating_sub(GUTTER),
                    false,
                );
                Line::from(vec![gutter(), Span::styled(text, style(overlap.tone))])
            });
        [first].into_iter().chain(overlaps).collect()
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
