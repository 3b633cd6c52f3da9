//! The daemon's documents as text for a terminal. Styles are stripped later where they are unwanted.

mod branches;
mod journal;
mod list;
mod overlaps;
mod patch;
mod plan;
mod reports;
pub mod table;

use std::io::IsTerminal;

use anstyle::{AnsiColor, Effects, Style};

pub use self::branches::{branches, trial_of_first_wave};
pub use self::journal::{Audience, board, inbox, markdown};
pub use self::list::list;
pub use self::overlaps::{all_overlaps, muted, overlaps};
pub use self::patch::{coloured, left_out, readable, stat};
pub use self::plan::{added_task, moved_task, plan};
pub use self::reports::*;
use crate::views::scene::{Phrase, Tone};
pub use crate::views::scene::{age, count};

pub const ERROR: Style = AnsiColor::Red.on_default().bold();
pub const WARNING: Style = AnsiColor::Yellow.on_default().bold();
pub const GOOD: Style = AnsiColor::Green.on_default();
pub const BRANCH: Style = AnsiColor::Cyan.on_default();
pub const STRONG: Style = Style::new().bold();
pub const FAINT: Style = Style::new().dimmed();
pub const PLAIN: Style = Style::new();

/// Returns the width to fit text into. Output for a pipe is not cut, unless `COLUMNS` asks for it.
pub fn width() -> usize {
    if std::io::stdout().is_terminal()
        && let Some((width, _)) = terminal_size::terminal_size()
    {
        return usize::from(width.0);
    }
    let columns = std::env::var("COLUMNS").unwrap_or_default();
    columns.parse().unwrap_or(usize::MAX)
}

/// A warning inside a table is not bold, since many rows may have one.
fn style(tone: Tone) -> Style {
    match tone {
        Tone::Faint => FAINT,
        Tone::Plain => PLAIN,
        Tone::Good => GOOD,
        Tone::Fresh => AnsiColor::Magenta.on_default().bold(),
        Tone::Warning => WARNING.effects(Effects::new()),
        Tone::Danger => ERROR,
    }
}

fn toned(phrase: &Phrase) -> table::Cell {
    table::cell(&phrase.text, style(phrase.tone))
}
