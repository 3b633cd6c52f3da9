//! The pages that show in full what the main page cuts short.

use ratatui::style::Style;
use ratatui::text::{Line, Span};
use unicode_width::UnicodeWidthStr;

use super::state::State;
use super::text::{ACCENT, FAINT, STRONG, column, line, marked, spread, style, wrapped};
use crate::views::scene::overlap::Advice;
use crate::views::scene::{Entry, Phrase, Scene, Tone};

pub fn title(text: &str, width: usize) -> [Line<'static>; 2] {
    let text = Span::styled(format!("{text} "), STRONG);
    [Line::default(), spread(vec![text], "─", Vec::new(), width)]
}

pub fn details(state: &State, width: usize) -> Vec<Line<'static>> {
    let Some(row) = state.selection() else {
        return vec![
            Line::default(),
            line("This session has ended.", FAINT, width),
        ];
    };
    let paragraph = |phrase: &Phrase| wrapped("  ", &phrase.text, style(phrase.tone), width);
    let mut lines = Vec::from(title(&row.address, width));
    lines.extend(paragraph(&row.task));
    lines.push(Line::default());
    let activity = format!("  {}", marked(&row.activity));
    lines.push(line(&activity, style(row.activity.tone), width));
    lines.extend(row.facts.iter().map(|(name, value)| {
        Line::from(vec![
            "  ".into(),
            column(name, FAINT, 7),
            column(value, Style::new(), width.saturating_sub(11)),
        ])
    }));
    for (name, phrases) in [("Overlaps", &row.overlaps), ("Files", &row.files)] {
        if !phrases.is_empty() {
            lines.extend(title(name, width));
            lines.extend(phrases.iter().flat_map(paragraph));
        }
    }
    if row.more_files > 0 {
        lines.push(line(
            &format!("  and {} more", row.more_files),
            FAINT,
            width,
        ));
    }
    lines
}

pub fn collisions(state: &State, width: usize) -> Vec<Line<'static>> {
    each_room(state, "Collisions", width, |scene| {
        let mut lines = Vec::new();
        for collision in &scene.collisions {
            lines.extend(advice(collision, width));
        }
        if scene.collisions.is_empty() {
            let note = "No checkout on this machine collides with other work.";
            lines.extend(wrapped("  ", note, FAINT, width));
        } else if scene.more_collisions > 0 {
            let note = format!(
                "and {} more: `presence overlap --all`",
                scene.more_collisions
            );
            lines.extend(wrapped("  ", &note, FAINT, width));
        }
        lines
    })
}

pub fn advice(Advice { overlap, steps, .. }: &Advice, width: usize) -> Vec<Line<'static>> {
    [
        wrapped("  ", &overlap.text, style(overlap.tone), width),
        wrapped("    ", &steps.join(" "), FAINT, width),
    ]
    .concat()
}

pub fn journal(state: &State, width: usize) -> Vec<Line<'static>> {
    let entry = |entry: &Entry| {
        let head = vec![
            Span::styled(format!("  {}  ", kind(entry)), style(entry.kind.tone)),
            Span::styled(entry.parties.clone(), ACCENT),
            Span::styled(if entry.for_me { "  for you" } else { "" }, STRONG),
        ];
        let age = Span::styled(format!("  {}", entry.age), FAINT);
        let mut lines = vec![spread(head, " ", vec![age], width)];
        lines.extend(wrapped("    ", &entry.text, Style::new(), width));
        lines.extend(wrapped("    ", &entry.facts, FAINT, width));
        lines
    };
    each_room(state, "Journal", width, |scene| match &scene.journal[..] {
        [] => vec![line(
            "  Nothing yet. `presence post` writes to it.",
            FAINT,
            width,
        )],
        entries => {
            let mut lines: Vec<_> = entries.iter().flat_map(entry).collect();
            if let Some(note) = &scene.journal_note {
                lines.extend(wrapped("  ", note, FAINT, width));
            }
            lines
        }
    })
}

/// Returns one line for each of the most urgent entries.
pub fn journal_in_brief(state: &State, limit: usize, width: usize) -> Vec<Line<'static>> {
    let mut entries: Vec<_> = state
        .showing
        .scenes
        .iter()
        .flat_map(|scene| &scene.journal)
        .collect();
    entries.sort_by_key(|entry| entry.rank);
    entries.truncate(limit);
    if entries.is_empty() {
        return Vec::new();
    }
    let kinds = entries
        .iter()
        .map(|entry| kind(entry).width())
        .max()
        .unwrap_or(0);
    let parties = entries
        .iter()
        .map(|entry| entry.parties.width())
        .max()
        .unwrap_or(0)
        .min(width / 3);
    let lines = entries.iter().map(|entry| {
        Line::from(vec![
            "  ".into(),
            column(&kind(entry), style(entry.kind.tone), kinds),
            column(&entry.parties, ACCENT, parties),
            column(
                &entry.text,
                Style::new(),
                width.saturating_sub(kinds + parties + 11),
            ),
            Span::styled(format!("{:>3}", entry.age), FAINT),
        ])
    });
    title("Journal", width).into_iter().chain(lines).collect()
}

fn kind(entry: &Entry) -> String {
    if entry.open {
        marked(&entry.kind)
    } else {
        format!("  {}", entry.kind.text)
    }
}

pub fn health(state: &State, width: usize) -> Vec<Line<'static>> {
    each_room(state, "Health", width, |scene| {
        let mut lines = Vec::new();
        for carrier in &scene.carriers {
            lines.extend(wrapped("  ", &marked(carrier), style(carrier.tone), width));
        }
        for warning in &scene.warnings {
            lines.push(Line::default());
            lines.extend(wrapped("  ", warning, style(Tone::Warning), width));
        }
        lines
    })
}

/// Builds a page that has one titled section for each room.
pub fn each_room(
    state: &State,
    name: &str,
    width: usize,
    content: impl Fn(&Scene) -> Vec<Line<'static>>,
) -> Vec<Line<'static>> {
    let scenes = &state.showing.scenes;
    let section = |scene: &Scene| {
        let name = if scenes.len() > 1 {
            format!("{name} of {}", scene.remote)
        } else {
            name.into()
        };
        title(&name, width).into_iter().chain(content(scene))
    };
    scenes.iter().flat_map(section).collect()
}
