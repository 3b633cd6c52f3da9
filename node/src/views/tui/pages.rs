//! The pages that show in full what the main page cuts short.

use ratatui::style::Style;
use ratatui::text::{Line, Span};
use unicode_width::UnicodeWidthStr;

use super::state::State;
use super::text::{ACCENT, FAINT, STRONG, column, line, marked, spread, style, wrapped};
use crate::views::scene::{Entry, Phrase, Scene, Tone};

/// Messages for the reader stand above the sessions, and must not push those off the screen.
const MAX_FOR_ME: usize = 2;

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

pub fn journal(state: &State, width: usize) -> Vec<Line<'static>> {
    let entry = |entry: &Entry| {
        let head = vec![
            Span::styled(format!("  {}  ", kind(entry)), style(entry.kind.tone)),
            Span::styled(entry.parties.clone(), ACCENT),
            Span::styled(if entry.for_me { "  for you" } else { "" }, STRONG),
        ];
        let age = Span::styled(format!("  {}", entry.age), FAINT);
        let mut lines = vec![spread(head, " ", vec![age], width)];
        if let Some(earlier) = &entry.replies_to {
            lines.push(line(&format!("    {earlier}"), FAINT, width));
        }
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
            let shown = entries
                .iter()
                .filter(|it| state.admits(it.urgent, &it.words));
            let mut lines = Vec::from_iter(filter_note(state, width));
            lines.extend(shown.flat_map(entry));
            if let Some(note) = &scene.journal_note {
                lines.extend(wrapped("  ", note, FAINT, width));
            }
            lines
        }
    })
}

pub fn messages_for_me(state: &State, scene: &Scene, width: usize) -> Vec<Line<'static>> {
    let entries = scene.journal.iter().filter(|entry| entry.for_me);
    let entries = entries.filter(|entry| state.admits(entry.urgent, &entry.words));
    let entries: Vec<_> = entries.collect();
    let shown = &entries[..entries.len().min(MAX_FOR_ME)];
    let mut lines = entry_lines("For you", shown, width);
    if entries.len() > shown.len() {
        lines.push(line("  and more: press tab", FAINT, width));
    }
    lines
}

/// Shows the most urgent of the entries that are not for the reader.
pub fn journal_in_brief(state: &State, limit: usize, width: usize) -> Vec<Line<'static>> {
    let mut entries: Vec<_> = state
        .showing
        .scenes
        .iter()
        .flat_map(|scene| &scene.journal)
        .filter(|entry| !entry.for_me && state.admits(entry.urgent, &entry.words))
        .collect();
    entries.sort_by_key(|entry| entry.rank);
    entries.truncate(limit);
    entry_lines("Journal", &entries, width)
}

/// Returns a titled section with one line for each entry.
fn entry_lines(name: &str, entries: &[&Entry], width: usize) -> Vec<Line<'static>> {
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
    title(name, width).into_iter().chain(lines).collect()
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

/// A page says so when it shows only a part, since the filter was set on another page.
pub fn filter_note(state: &State, width: usize) -> Option<Line<'static>> {
    if !state.is_filtered() {
        return None;
    }
    Some(line(
        "  Only what passes the filter is shown.",
        ACCENT,
        width,
    ))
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
