//! Puts one frame together: what stays at the top, the page that scrolls, and the keys.

use std::ops::Range;

use ratatui::Frame;
use ratatui::layout::{Constraint, Layout, Margin, Rect};
use ratatui::text::{Line, Span, Text};
use ratatui::widgets::{Scrollbar, ScrollbarOrientation, ScrollbarState};
use unicode_width::UnicodeWidthStr;

use super::state::{Mode, State};
use super::text::{ACCENT, FAINT, STRONG, style, wrapped};
use super::{branches, collisions, pages, plan, sessions};
use crate::views::scene::{Tone, clean};

/// This many lines stay in view above the selection, so that its machine and room are named.
const LINES_ABOVE: usize = 4;
/// The keys, the title of the plan and that of the journal take two lines each.
const FRAME_LINES: usize = 6;

pub fn draw(frame: &mut Frame, state: &mut State) {
    let area = frame.area().inner(Margin::new(1, 0));
    let width = usize::from(area.width);
    let top = header(state, width);
    let listing = sessions::listing(state, width);
    let height = usize::from(area.height);
    let spare = height.saturating_sub(top.len() + listing.lines.len() + FRAME_LINES);
    // The plan and the journal give way to sessions, down to a few lines each.
    let bottom = footer(state, width, (spare / 2).clamp(height / 12, height / 6));
    let [top_area, body, bottom_area, keys_area] = area.layout(&Layout::vertical([
        Constraint::Length(top.len() as u16),
        Constraint::Fill(1),
        Constraint::Length(bottom.len() as u16),
        Constraint::Length(2),
    ]));
    frame.render_widget(Text::from(top), top_area);
    frame.render_widget(Text::from(bottom), bottom_area);
    frame.render_widget(
        Text::from(vec![Line::default(), keys(state, width)]),
        keys_area,
    );

    let (lines, first) = match state.mode {
        Mode::Details => (pages::details(state, width), &mut state.page_top),
        Mode::Collisions => (collisions::page(state, width), &mut state.page_top),
        Mode::Branches => (
            branches::page(state.branches.as_ref(), width),
            &mut state.page_top,
        ),
        Mode::Journal => (pages::journal(state, width), &mut state.page_top),
        Mode::Plan => (plan::page(state, width), &mut state.page_top),
        Mode::Health => (pages::health(state, width), &mut state.page_top),
        Mode::Sessions | Mode::Typing => {
            let sessions::Listing { lines, selected } = listing;
            scroll_to_selection(state, selected, lines.len(), body.height.into());
            (lines, &mut state.list_top)
        }
    };
    scroll(frame, body, lines, first);
}

fn header(state: &State, width: usize) -> Vec<Line<'static>> {
    let mut lines = Vec::new();
    if let Some(trouble) = &state.showing.trouble {
        let text = format!("Out of date: {trouble}");
        lines.extend(wrapped("", &text, style(Tone::Danger).bold(), width));
    }
    if let [scene] = &state.showing.scenes[..] {
        lines.extend(sessions::heading(scene, width));
    }
    lines
}

fn footer(state: &State, width: usize, limit: usize) -> Vec<Line<'static>> {
    let is_list = matches!(state.mode, Mode::Sessions | Mode::Typing);
    let limit = if is_list { limit } else { 0 };
    let mut lines = plan::in_brief(state, limit, width);
    lines.extend(pages::journal_in_brief(state, limit, width));
    if let Some(remark) = &state.remark {
        lines.extend(wrapped("", &clean(remark), style(Tone::Warning), width));
    }
    lines
}

/// Scrolls the list no further than it takes to show the `selected` lines.
fn scroll_to_selection(state: &mut State, selected: Range<usize>, total: usize, height: usize) {
    // Selecting the last session brings the notes below it into view.
    let is_last = state.place() + 1 == state.rows().count();
    let end = if is_last { total } else { selected.end };
    let lowest = end.saturating_sub(height).min(selected.start);
    // Selecting the first session brings all that is above it into view.
    let highest = if state.place() == 0 {
        0
    } else {
        selected.start.saturating_sub(LINES_ABOVE)
    };
    state.list_top = state.list_top.min(highest).max(lowest);
}

/// Shows `lines` from `first` on, with a bar in the margin if there are more than fit.
fn scroll(frame: &mut Frame, area: Rect, lines: Vec<Line>, first: &mut usize) {
    let hidden = lines.len().saturating_sub(area.height.into());
    *first = hidden.min(*first);
    frame.render_widget(
        Text::from_iter(lines.into_iter().skip(*first).take(area.height.into())),
        area,
    );
    if hidden > 0 && !area.is_empty() {
        let bar = Scrollbar::new(ScrollbarOrientation::VerticalRight)
            .thumb_symbol("▐")
            .thumb_style(FAINT);
        let bar = bar.track_symbol(None).begin_symbol(None).end_symbol(None);
        let mut position = ScrollbarState::new(hidden + 1).position(*first);
        let with_margin = Rect {
            width: area.width + 1,
            ..area
        };
        frame.render_stateful_widget(bar, with_margin, &mut position);
    }
}

fn keys(state: &State, width: usize) -> Line<'static> {
    let keys: &[_] = match state.mode {
        Mode::Typing => &[("enter", "keep"), ("esc", "clear")],
        Mode::Sessions if state.is_filtered() => &[
            ("enter", "details"),
            ("t", "pane"),
            ("esc", "show all"),
            ("q", "quit"),
        ],
        Mode::Sessions => &[
            ("enter", "details"),
            ("t", "pane"),
            ("o", "collisions"),
            ("b", "branches"),
            ("p", "plan"),
            ("/", "filter"),
            ("tab", "journal"),
            ("w", "health"),
            ("!", "urgent"),
            ("q", "quit"),
        ],
        _ => &[("↑↓", "scroll"), ("esc", "back"), ("q", "quit")],
    };
    let filter = match state.mode {
        Mode::Typing => format!("/{}█   ", state.filter),
        Mode::Sessions if state.is_filtered() => filter_summary(state),
        _ => String::new(),
    };
    // In a narrow terminal, keys are dropped from the right, but the last one always stays.
    let span = |keys: &[(&str, &str)]| {
        keys.iter()
            .map(|(key, does)| key.width() + does.len() + 3)
            .sum::<usize>()
    };
    let mut keys = keys.to_vec();
    if state
        .showing
        .scenes
        .iter()
        .all(|scene| scene.plan.is_none())
    {
        keys.retain(|(key, _)| *key != "p");
    }
    while keys.len() > 1 && filter.width() + span(&keys) > width + 2 {
        keys.remove(keys.len() - 2);
    }
    let keys = keys.iter().flat_map(|(key, does)| {
        [
            Span::styled(*key, STRONG),
            Span::styled(format!(" {does}  "), FAINT),
        ]
    });
    [Span::styled(filter, ACCENT)]
        .into_iter()
        .chain(keys)
        .collect()
}

/// Says which filters are on, and how many sessions pass them.
fn filter_summary(state: &State) -> String {
    let mut text = String::new();
    if state.urgent_only {
        text += "urgent: ";
    }
    if !state.filter.is_empty() {
        text += &format!("/{}: ", state.filter);
    }
    let shown = state.rows().count();
    let total = state.all_rows().count();
    format!("{text}{shown} of {total}   ")
}
