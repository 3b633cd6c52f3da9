//! Styles text and fits it to a width. Only the terminal's own sixteen colours are used, so that
//! they suit any theme.

use ratatui::style::Style;
use ratatui::text::{Line, Span};
use unicode_width::{UnicodeWidthChar, UnicodeWidthStr};

use crate::views::render::table::cut;
use crate::views::scene::{Phrase, Tone};

pub const FAINT: Style = Style::new().dim();
pub const STRONG: Style = Style::new().bold();
pub const ACCENT: Style = Style::new().cyan();

pub fn style(tone: Tone) -> Style {
    match tone {
        Tone::Faint => FAINT,
        Tone::Plain => Style::new(),
        Tone::Good => Style::new().green(),
        Tone::Fresh => Style::new().magenta().bold(),
        Tone::Warning => Style::new().yellow(),
        Tone::Danger => Style::new().red(),
    }
}

/// Puts a mark before the phrase, whose shape tells the tone where there is no colour.
pub fn marked(phrase: &Phrase) -> String {
    let mark = match phrase.tone {
        Tone::Faint | Tone::Plain => '○',
        Tone::Good => '●',
        Tone::Fresh => '✓',
        Tone::Warning => '◆',
        Tone::Danger => '▲',
    };
    format!("{mark} {}", phrase.text)
}

pub fn joined(phrases: &[Phrase]) -> Vec<Span<'static>> {
    let mut spans = Vec::new();
    for phrase in phrases {
        if !spans.is_empty() {
            spans.push(Span::styled(" · ", FAINT));
        }
        spans.push(Span::styled(phrase.text.clone(), style(phrase.tone)));
    }
    spans
}

pub fn line(text: &str, style: Style, width: usize) -> Line<'static> {
    Line::styled(cut(text, width, false), style)
}

/// Cuts or pads `text` to `width`, and adds the gap after it. A width of zero gives nothing.
pub fn column(text: &str, style: Style, width: usize) -> Span<'static> {
    if width == 0 {
        return Span::default();
    }
    let text = cut(text, width, false);
    let padding = " ".repeat(width.saturating_sub(text.width()) + 2);
    Span::styled(text + &padding, style)
}

/// Puts `left` and `right` at the two ends of a line, and repeats `fill` between them.
pub fn spread(
    left: Vec<Span<'static>>,
    fill: &str,
    right: Vec<Span<'static>>,
    width: usize,
) -> Line<'static> {
    let used: usize = left.iter().chain(&right).map(Span::width).sum();
    let filler = Span::styled(fill.repeat(width.saturating_sub(used)), FAINT);
    Line::from([left, vec![filler], right].concat())
}

/// Breaks at spaces where it can. Every line begins with `indent`.
pub fn wrapped(indent: &str, text: &str, style: Style, width: usize) -> Vec<Line<'static>> {
    let width = width.saturating_sub(indent.width());
    let mut lines = Vec::new();
    let mut rest = text.trim();
    while !rest.is_empty() {
        let mut used = 0;
        let overflow = rest.char_indices().find(|&(at, c)| {
            used += c.width().unwrap_or(0);
            used > width && at > 0
        });
        let end = overflow.map_or(rest.len(), |(at, c)| {
            rest[..at + c.len_utf8()].rfind(' ').unwrap_or(at)
        });
        lines.push(Line::styled(format!("{indent}{}", &rest[..end]), style));
        rest = rest[end..].trim_start();
    }
    lines
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn wrapping_loses_nothing_at_any_width() {
        let wrap = |text, width| {
            wrapped("", text, FAINT, width)
                .iter()
                .map(Line::to_string)
                .collect::<Vec<_>>()
        };
        assert_eq!(wrap("fix the login", 7), ["fix the", "login"]);
        assert_eq!(wrap("src/auth.rs", 7), ["src/aut", "h.rs"]);
        assert_eq!(wrap("修复登录", 5), ["修复", "登录"]);
        assert_eq!(wrap("a 修", 0), ["a", "修"]);
    }
}
