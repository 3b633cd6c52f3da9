//! Puts one frame together: what stays at the top, the page that scrolls, and the keys.

use ratatui::Frame;
use ratatui::layout::{Constraint, Layout, Margin, Rect};
use ratatui::text::{Line, Span, Text};
use ratatui::widgets::{Scrollbar, ScrollbarOrientation, ScrollbarState};
use unicode_width::UnicodeWidthStr;

use super::state::{Mode, State};
use super::text::{ACCENT, FAINT, STRONG, style, wrapped};
use super::{pages, plan, sessions};
use crate::views::scene::{Tone, clean};

/// Kept in view above the selection: the name of its machine, and that of its room.
const LINES_ABOVE: usize = 4;

pub fn draw(frame: &mut Frame, state: &mut State) {
    let area = frame.area().inner(Margin::new(1, 0));
    let (width, height) = (usize::from(area.width), usize::from(area.height));

    let trouble = state
        .showing
        .trouble
        .iter()
        .map(|trouble| format!("Out of date: {trouble}"));
    let mut top: Vec<_> = trouble
        .flat_map(|trouble| wrapped("", &trouble, style(Tone::Danger).bold(), width))
        .collect();
    if let [scene] = &state.showing.scenes[..] {
        top.extend(sessions::heading(scene, width));
    }
    let is_list = matches!(state.mode, Mode::Sessions | Mode::Typing);
    let in_brief = if is_list { height / 6 } else { 0 };
    let mut bottom = plan::in_brief(state, in_brief, width);
    bottom.extend(pages::journal_in_brief(state, in_brief, width));
    bottom.extend(
        state
            .remark
            .iter()
            .flat_map(|remark| wrapped("", &clean(remark), style(Tone::Warning), width)),
    );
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
        Mode::Collisions => (pages::collisions(state, width), &mut state.page_top),
        Mode::Journal => (pages::journal(state, width), &mut state.page_top),
        Mode::Plan => (plan::page(state, width), &mut state.page_top),
        Mode::Health => (pages::health(state, width), &mut state.page_top),
        Mode::Sessions | Mode::Typing => {
            let sessions::Listing { lines, selected } = sessions::listing(state, width);
            // The last session brings the notes below it into view.
            let end = if state.place() + 1 == state.rows().count() {
                lines.len()
            } else {
                selected.end
            };
            let lowest = end.saturating_sub(body.height.into()).min(selected.start);
            // And the first one all that is above it.
            let highest = if state.place() == 0 {
                0
            } else {
                selected.start.saturating_sub(LINES_ABOVE)
            };
            state.list_top = state.list_top.min(highest).max(lowest);
            (lines, &mut state.list_top)
        }
    };
    scroll(frame, body, lines, first);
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
        frame.render_stateful_widget(
            bar,
            Rect {
                width: area.width + 1,
                ..area
            },
            &mut position,
        );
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
            ("/", "filter"),
            ("tab", "journal"),
            ("p", "plan"),
            ("w", "health"),
            ("!", "urgent"),
            ("q", "quit"),
        ],
        Mode::Details | Mode::Collisions | Mode::Journal | Mode::Plan | Mode::Health => {
            &[("↑↓", "scroll"), ("esc", "back"), ("q", "quit")]
        }
    };
    let filter = match state.mode {
        Mode::Typing => format!("/{}█   ", state.filter),
        Mode::Sessions if state.is_filtered() => format!(
            "{}{}{} of {}   ",
            if state.urgent_only { "urgent: " } else { "" },
            if state.filter.is_empty() {
                String::new()
            } else {
                format!("/{}: ", state.filter)
            },
            state.rows().count(),
            state.all_rows().count(),
        ),
        _ => String::new(),
    };
    // In a narrow terminal the keys before the last give way, from the right.
    let span = |keys: &[(&str, &str)]| {
        keys.iter()
            .map(|(key, does)| key.width() + does.len() + 3)
            .sum::<usize>()
    };
    let mut keys = keys.to_vec();
    keys.retain(|(key, _)| {
        *key != "p"
            || state
                .showing
                .scenes
                .iter()
                .any(|scene| scene.plan.is_some())
    });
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
