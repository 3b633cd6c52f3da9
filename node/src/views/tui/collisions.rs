//! The collisions of this machine's checkouts: the first in brief above the sessions, and a page
//! of their own.

use ratatui::style::Style;
use ratatui::text::{Line, Span};
use unicode_width::UnicodeWidthStr;

use super::pages::{each_room, filter_note, title};
use super::state::State;
use super::text::{FAINT, column, line, spread, style, wrapped};
use crate::views::render::table::cut;
use crate::views::scene::{OtherSide, Scene};

/// Collisions stand above the sessions, and must not push those off the screen.
const MAX_IN_BRIEF: usize = 3;

pub fn page(state: &State, width: usize) -> Vec<Line<'static>> {
    each_room(state, "Collisions", width, |scene| {
        if scene.collisions.is_empty() {
            let note = "No checkout on this machine collides with other work.";
            return wrapped("  ", note, FAINT, width);
        }
        let mut lines = Vec::from_iter(filter_note(state, width));
        for side in admitted(state, scene) {
            lines.extend(in_full(side, width));
            lines.push(Line::default());
        }
        if scene.more_collisions > 0 {
            let note = format!(
                "and {} more: `presence overlap --all`",
                scene.more_collisions
            );
            lines.extend(wrapped("  ", &note, FAINT, width));
        }
        lines
    })
}

fn in_full(side: &OtherSide, width: usize) -> Vec<Line<'static>> {
    let standing = Span::styled(format!("  {}", side.standing), FAINT);
    let room = width.saturating_sub(standing.width());
    let name = cut(&format!("  {}  ", side.with.text), room, false);
    let about = cut(&side.about, room.saturating_sub(name.width()), false);
    let heading = vec![
        Span::styled(name, style(side.with.tone).bold()),
        about.into(),
    ];
    let mut lines = vec![spread(heading, " ", vec![standing], width)];
    lines.extend(wrapped(
        "    ",
        &format!("collides with {}", side.ours),
        FAINT,
        width,
    ));
    for file in &side.files {
        let text = format!("{}  {}", file.path, file.place);
        lines.extend(wrapped("    ", &text, Style::new(), width));
        for sentence in &file.breaks {
            lines.extend(wrapped("      ", sentence, Style::new(), width));
        }
    }
    if side.more_files > 0 {
        lines.push(line(
            &format!("    and {} more", side.more_files),
            FAINT,
            width,
        ));
    }
    for step in &side.steps {
        lines.extend(wrapped("    ", step, FAINT, width));
    }
    lines
}

/// Returns one line for each of the most pressing collisions.
pub fn in_brief(state: &State, scene: &Scene, width: usize) -> Vec<Line<'static>> {
    let all = admitted(state, scene);
    if all.is_empty() {
        return Vec::new();
    }
    let shown = &all[..all.len().min(MAX_IN_BRIEF)];
    let widest = |text: fn(&OtherSide) -> &str| {
        let widths = shown.iter().map(|side| text(side).width());
        widths.max().unwrap_or(0).min(width / 3)
    };
    let names = widest(|side| &side.with.text);
    let files = widest(|side| &side.files_in_brief);
    let mut lines = Vec::from(title("Collisions", width));
    for side in shown {
        let rest = format!("with {} · {}", side.ours_in_brief, side.standing);
        lines.push(Line::from(vec![
            "  ".into(),
            column(&side.with.text, style(side.with.tone), names),
            column(&cut(&side.files_in_brief, files, true), Style::new(), files),
            column(&rest, FAINT, width.saturating_sub(names + files + 6)),
        ]));
    }
    let mut more = all.len() - shown.len();
    if !state.is_filtered() {
        more += scene.more_collisions;
    }
    if more > 0 {
        lines.push(line(&format!("  and {more} more: press o"), FAINT, width));
    }
    lines
}

fn admitted<'a>(state: &State, scene: &'a Scene) -> Vec<&'a OtherSide> {
    let all = scene.collisions.iter();
    all.filter(|side| state.admits(side.urgent, &side.words))
        .collect()
}
