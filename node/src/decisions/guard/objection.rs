//! What an agent hears when its shell line would harm a rival's work.

use super::held::{HeldFile, Rival};
use super::remedy::word;
use crate::agents::Shell;
use crate::settings::GuardMode;
use crate::views::quoting::quote;

/// Of the files that would be harmed.
const MAX_NAMED: usize = 5;

pub struct Objection {
    mode: GuardMode,
    harm: Harm,
    /// What the harm is done to.
    facts: String,
    remedy: String,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Harm {
    Overwrite,
    Remove,
    Discard,
    Commit,
    Switch,
    TakeStash,
    DropStash,
}

impl Objection {
    pub fn new(rival: &Rival, harm: Harm, facts: String, remedy: String) -> Self {
        Self {
            mode: rival.mode,
            harm,
            facts,
            remedy,
        }
    }

    /// `None` if no rival's file is harmed.
    pub(super) fn to_files(
        harm: Harm,
        files: &[&HeldFile],
        remedy: String,
        shell: Shell,
    ) -> Option<Self> {
        let first = files.first()?;
        let mut named = Vec::new();
        for held in files.iter().take(MAX_NAMED) {
            named.push(format!(
                "{}, held by {}",
                quote(&held.path, 120),
                held.rival.as_ref()?.who
            ));
        }
        if files.len() > MAX_NAMED {
            named.push("and more".into());
        }
        let facts = format!(
            "the uncommitted edits of another live session in this checkout: {}",
            named.join("; ")
        );
        let released = if files.len() == 1 {
            &first.file
        } else {
            &first.root
        };
        let released = word(&released.to_string_lossy(), shell);
        let remedy =
            format!("{remedy} The user can allow it with `presence release --force {released}`.");
        Some(Self::new(first.rival.as_ref()?, harm, facts, remedy))
    }

    pub fn refuses(&self) -> bool {
        self.mode == GuardMode::Block
    }

    pub fn refusal(&self) -> String {
        let (verb, _) = self.harm.wording();
        format!(
            "Presence refused this command, because it would {verb} {}. Nothing on the line has run. {}",
            self.facts, self.remedy
        )
    }

    pub fn warning(&self) -> String {
        let (_, deed) = self.harm.wording();
        format!("Presence: your {deed} {}. Tell the user.", self.facts)
    }
}

impl Harm {
    /// For a refusal, and for a warning.
    fn wording(self) -> (&'static str, &'static str) {
        match self {
            Self::Overwrite => ("write over", "command writes over"),
            Self::Remove => ("move or remove", "command moves or removes"),
            Self::Discard => ("discard", "git command discards"),
            Self::Commit => ("commit", "git command commits"),
            Self::Switch => (
                "switch the branch under",
                "git command switches the branch under",
            ),
            Self::TakeStash => ("take", "git command takes"),
            Self::DropStash => ("drop", "git command drops"),
        }
    }
}
