//! The words for work that someone else is doing too, which people and agents are both given.

use super::overlap::Quote;
use crate::api::{Duplicate, Same};

pub const DUPLICATE_STEP: &str = "Agree on who does it, unless you are meant to share it.";

/// Continues a sentence that starts with the other side's name.
pub fn likeness(duplicate: &Duplicate, quote: Quote) -> String {
    let mut text = match &duplicate.same {
        Same::Issue { issue } => format!("also works on the issue {}", quote(issue)),
        Same::Title => "has the same task".into(),
        Same::Edit { paths } => {
            let first = quote(paths.first().map_or("", |path| path));
            match paths.len() {
                ..=1 => format!("has made the same edit in {first}"),
                count => format!("has made the same edit in {first} and {} more", count - 1),
            }
        }
    };
    if let Some(task) = &duplicate.task {
        text += &format!(" ({})", quote(task));
    }
    text
}
