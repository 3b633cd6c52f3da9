//! Columns that line up, and give way in a narrow terminal.

use anstyle::Style;
use unicode_width::{UnicodeWidthChar, UnicodeWidthStr};

use super::PLAIN;

pub const GAP: usize = 2;

pub struct Cell {
    text: String,
    style: Style,
    /// The text is cut at its start, which suits a path.
    keep_end: bool,
    /// Longer and shorter forms of the text. The longest that fits is shown.
    variants: Vec<String>,
}

impl Cell {
    pub fn or(self, variants: impl IntoIterator<Item = String>) -> Self {
        Self {
            variants: variants.into_iter().collect(),
            ..self
        }
    }

    fn fitted(&self, width: usize) -> String {
        let forms = self.variants.iter().chain([&self.text]);
        let best = forms
            .filter(|form| form.width() <= width)
            .max_by_key(|form| form.width());
        cut(best.unwrap_or(&self.text), width, self.keep_end)
    }
}

pub fn cell(text: impl ToString, style: Style) -> Cell {
    Cell {
        text: text.to_string(),
        style,
        keep_end: false,
        variants: Vec::new(),
    }
}

pub fn plain(text: impl ToString) -> Cell {
    cell(text, PLAIN)
}

pub fn path(text: impl ToString, style: Style) -> Cell {
    Cell {
        keep_end: true,
        ..cell(text, style)
    }
}

#[derive(Clone, Copy)]
pub struct Column {
    /// The column is not cut below this width while another column can give way.
    pub min: usize,
    pub max: usize,
    /// Columns are cut toward widths in these proportions.
    pub weight: usize,
    /// When even the minimum widths do not fit, the column with the highest number here is dropped
    /// first. A column with zero is never dropped.
    pub expendable: u8,
}

impl Column {
    pub const FIXED: Self = Self::flexible(usize::MAX, 1);

    pub const fn flexible(min: usize, weight: usize) -> Self {
        Self {
            min,
            max: usize::MAX,
            weight,
            expendable: 0,
        }
    }

    pub const fn at_most(self, max: usize) -> Self {
        Self { max, ..self }
    }

    pub const fn expendable(self, expendable: u8) -> Self {
        Self { expendable, ..self }
    }
}

fn natural_widths<const N: usize>(columns: [Column; N], rows: &[[Cell; N]]) -> [usize; N] {
    let widest = |index: usize| {
        rows.iter()
            .map(|row| row[index].text.width())
            .max()
            .unwrap_or(0)
    };
    std::array::from_fn(|index| widest(index).min(columns[index].max))
}

fn total(widths: impl IntoIterator<Item = usize>) -> usize {
    widths
        .into_iter()
        .filter(|width| *width > 0)
        .map(|width| width + GAP)
        .sum::<usize>()
        .saturating_sub(GAP)
}

/// Returns the table's width once every column is cut to its minimum.
fn squeezed<const N: usize>(columns: [Column; N], widths: [usize; N]) -> usize {
    total(
        widths
            .into_iter()
            .zip(columns)
            .map(|(width, column)| width.min(column.min)),
    )
}

/// The width below which a column is dropped, or cut past its minimum.
pub fn least_width<const N: usize>(columns: [Column; N], rows: &[[Cell; N]]) -> usize {
    squeezed(columns, natural_widths(columns, rows))
}

/// Returns a line for each row, none wider than `width`. An empty column takes no room.
pub fn layout<const N: usize>(
    columns: [Column; N],
    rows: &[[Cell; N]],
    width: usize,
) -> Vec<String> {
    let mut widths = natural_widths(columns, rows);
    // Whole columns are dropped until the others can fit.
    while squeezed(columns, widths) > width {
        let expendable = (0..N).filter(|&index| widths[index] > 0 && columns[index].expendable > 0);
        let Some(index) = expendable.max_by_key(|&index| columns[index].expendable) else {
            break;
        };
        widths[index] = 0;
    }
    // The column that is widest for its weight is then cut, one character at a time.
    while total(widths) > width {
        let pressure = |&index: &usize| {
            (
                widths[index] > columns[index].min,
                widths[index] * 100 / columns[index].weight,
            )
        };
        let Some(index) = (0..N)
            .filter(|&index| widths[index] > 0)
            .max_by_key(pressure)
        else {
            break;
        };
        widths[index] -= 1;
    }
    // What room is left goes to longer variants.
    for index in 0..N {
        if widths[index] > 0 {
            let room = (widths[index] + (width - total(widths))).min(columns[index].max);
            widths[index] = rows
                .iter()
                .map(|row| row[index].fitted(room).width())
                .max()
                .unwrap_or(0);
        }
    }
    rows.iter().map(|row| line(row, &widths)).collect()
}

fn line(row: &[Cell], widths: &[usize]) -> String {
    let mut line = String::new();
    // Padding is written only before a cell with text, so that no line ends in spaces.
    let mut owed = 0;
    for (cell, &width) in row.iter().zip(widths).filter(|(_, width)| **width > 0) {
        let text = cell.fitted(width);
        if !text.is_empty() {
            let padding = " ".repeat(owed);
            let style = cell.style;
            line += &format!("{padding}{style}{text}{style:#}");
            owed = 0;
        }
        owed += width.saturating_sub(text.width()) + GAP;
    }
    line
}

/// Shortens text to `width` with an ellipsis, which is at the start if `keep_end` is set.
pub fn cut(text: &str, width: usize, keep_end: bool) -> String {
    if text.width() <= width {
        return text.into();
    }
    let mut used = 1;
    let mut fits = |c: &char| {
        // A variation selector has no width of its own, but widens the character before it.
        used += c.width().unwrap_or(0).max(usize::from(*c == '\u{fe0f}'));
        used <= width
    };
    if keep_end {
        let kept: Vec<_> = text.chars().rev().take_while(&mut fits).collect();
        std::iter::once('…').chain(kept.into_iter().rev()).collect()
    } else {
        text.chars().take_while(&mut fits).chain(['…']).collect()
    }
}

/// Breaks lines between words, but not inside a `command`.
pub fn wrap(text: &str, width: usize) -> Vec<String> {
    let mut in_command = false;
    let words = text.split(|c| {
        in_command ^= c == '`';
        c == ' ' && !in_command
    });
    let mut lines: Vec<String> = Vec::new();
    for word in words {
        match lines.last_mut() {
            Some(line) if line.width() + 1 + word.width() <= width => line.extend([" ", word]),
            _ => lines.push(cut(word, width, true)),
        }
    }
    lines
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn wide_characters_line_up_and_nothing_exceeds_the_width() {
        let columns = [
            Column::FIXED,
            Column::flexible(4, 1),
            Column::flexible(6, 1).expendable(1),
        ];
        let rows = [
            [
                plain("a"),
                plain("修复登录重定向"),
                path("src/auth/login.rs", PLAIN),
            ],
            [plain("bb"), plain("x"), path("y", PLAIN)],
        ];
        assert_eq!(
            layout(columns, &rows, 99),
            [
                "a   修复登录重定向  src/auth/login.rs",
                "bb  x               y"
            ]
        );
        assert_eq!(
            layout(columns, &rows, 24),
            ["a   修复登录…  …login.rs", "bb  x          y"]
        );
        assert_eq!(layout(columns, &rows, 12), ["a   修复登…", "bb  x"]);
    }
}
