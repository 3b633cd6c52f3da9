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
    /// There is news for the reader, and nothing is wrong.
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

/// Puts into words each count that is not zero.
pub fn tally(glance: &Glance) -> Vec<Phrase> {
    let &Glance {
        schema: _,
        here,
        elsewhere,
        needs_input,
        finished,
        blocked,
        overlaps: _,
        mild_overlaps,
        collisions,
        uncompared,
        open_entries,
        for_me,
        warnings,
    } = glance;
    let mut phrases = Vec::new();
    if here + elsewhere == 0 {
        phrases.push(Tone::Faint.says("no sessions"));
    }
    if here > 0 {
        phrases.push(Tone::Plain.says(format!("{here} here")));
    }
    if elsewhere > 0 {
        phrases.push(Tone::Plain.says(format!("{elsewhere} elsewhere")));
    }
    if needs_input > 0 {
        let need = if needs_input == 1 { "needs" } else { "need" };
        phrases.push(Tone::Warning.says(format!("{needs_input} {need} input")));
    }
    if finished > 0 {
        phrases.push(Tone::Fresh.says(format!("{finished} finished")));
    }
    if blocked > 0 {
        phrases.push(Tone::Danger.says(format!("{blocked} blocked")));
    }
    if collisions > 0 {
        phrases.push(Tone::Danger.says(count(collisions, "collision")));
    }
    if mild_overlaps > 0 {
        phrases.push(Tone::Warning.says(count(mild_overlaps, "overlap")));
    }
    if uncompared > 0 {
        phrases.push(Tone::Faint.says("trunk not compared"));
    }
    if for_me > 0 {
        phrases.push(Tone::Fresh.says(count(for_me, "message") + " for you"));
    }
    if open_entries > for_me {
        let noun = if for_me > 0 {
            "other message"
        } else {
            "open message"
        };
        phrases.push(Tone::Warning.says(count(open_entries - for_me, noun)));
    }
    if warnings > 0 {
        phrases.push(Tone::Warning.says(count(warnings, "warning")));
    }
    phrases
}
