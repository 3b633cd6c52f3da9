//! The daemon's documents as text for a terminal. Styles are stripped later where they are unwanted.

mod journal;
pub mod list;
pub mod quoting;
mod reports;
pub mod table;

use std::io::IsTerminal;

use anstyle::{AnsiColor, Style};

pub use self::journal::{Audience, board, inbox, markdown, open_entries};
pub use self::list::list;
pub use self::reports::*;

pub const ERROR: Style = AnsiColor::Red.on_default().bold();
pub const WARNING: Style = AnsiColor::Yellow.on_default().bold();
pub const GOOD: Style = AnsiColor::Green.on_default();
pub const BRANCH: Style = AnsiColor::Cyan.on_default();
pub const STRONG: Style = Style::new().bold();
pub const FAINT: Style = Style::new().dimmed();
pub const PLAIN: Style = Style::new();

/// The columns to fit into. Output for a pipe is not cut, unless `COLUMNS` asks for it.
pub fn width() -> usize {
    let terminal = std::io::stdout().is_terminal().then(terminal_size::terminal_size).flatten();
    let asked = || std::env::var("COLUMNS").ok()?.parse().ok();
    terminal.map(|(width, _)| usize::from(width.0)).or_else(asked).unwrap_or(usize::MAX)
}

pub fn age(secs: u64) -> String {
    match secs {
        0..60 => format!("{secs}s"),
        60..3600 => format!("{}m", secs / 60),
        3600..86400 => format!("{}h", secs / 3600),
        _ => format!("{}d", secs / 86400),
    }
}

pub fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}
