//! Words with a tone, which each view turns into its own colours.

use presence_repo::compare::Level;
use serde::Serialize;

use super::count;
use crate::api::Glance;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Tone {
    Faint,
    Plain,
    Good,
    /// Something has just happened, and nothing is wrong.
    Fresh,
    Warning,
    Danger,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Phrase {
    pub text: String,
    pub tone: Tone,
}

impl Tone {
    pub fn of(level: Level) -> Self {
        if level == Level::File {
            Self::Warning
        } else {
            Self::Danger
        }
    }

    pub fn says(self, text: impl Into<String>) -> Phrase {
        Phrase {
            text: text.into(),
            tone: self,
        }
    }
}

/// The counts that are not zero.
pub fn tally(glance: &Glance) -> Vec<Phrase> {
    let &Glance {
        schema: _,
        here,
        elsewhere,
        needs_input,
        finished,
        blocked,
        overlaps,
        open_entries,
        warnings,
    } = glance;
    let need = if needs_input == 1 { "needs" } else { "need" };
    let phrases = [
        (here + elsewhere == 0, Tone::Faint, "no sessions".into()),
        (here > 0, Tone::Plain, format!("{here} here")),
        (elsewhere > 0, Tone::Plain, format!("{elsewhere} elsewhere")),
        (
            needs_input > 0,
            Tone::Warning,
            format!("{needs_input} {need} input"),
        ),
        (finished > 0, Tone::Fresh, format!("{finished} finished")),
        (blocked > 0, Tone::Danger, format!("{blocked} blocked")),
        (overlaps > 0, Tone::Danger, count(overlaps, "overlap")),
        (
            open_entries > 0,
            Tone::Warning,
            count(open_entries, "open message"),
        ),
        (warnings > 0, Tone::Warning, count(warnings, "warning")),
    ];
    phrases
        .into_iter()
        .filter(|(shown, ..)| *shown)
        .map(|(_, tone, text)| tone.says(text))
        .collect()
}
