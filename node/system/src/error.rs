//! A failure that its reader can do something about: a kind, a cause and a hint.
//!
//! An [`Error`] travels inside `anyhow::Error`, and across the daemon's socket. Code decides by its
//! [`Kind`], never by its text. Only the command line and the MCP server turn it into a sentence.
//!
//! ```text
//! bail!(Error::refused(format!("{path} is held by {name}"))
//!     .hint("If that session is done with it, add --force.")
//!     .tool_hint("Ask that session to release it."));
//! ```

use std::fmt::{self, Display};

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    /// An argument is malformed, ambiguous or past a limit.
    Invalid,
    /// What was named does not exist.
    NotFound,
    /// The request is sound, but a setting, a claim or the room's state forbids it.
    Refused,
    /// The git remote failed, or turned us away.
    Remote,
    /// A file, folder or program on this machine cannot be used.
    System,
    /// The daemon does not start, does not answer, or is of a version that we cannot talk to.
    Daemon,
    /// The daemon left before it answered. Its successor may be asked.
    Departed,
    /// A failure that was given no kind, or one that only a later version knows.
    #[serde(other)]
    Other,
}

/// Who reads a hint, and so what it may tell them to do.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reader {
    /// A person or an agent at a shell, who can run commands and give flags.
    Shell,
    /// An agent that calls the MCP tools.
    Tool,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Error {
    kind: Kind,
    cause: String,
    hint: Option<String>,
    tool_hint: Option<String>,
}

impl Error {
    /// `cause` says what went wrong. It starts in lower case, and has no full stop.
    pub fn new(kind: Kind, cause: impl Display) -> Self {
        Self {
            kind,
            cause: cause.to_string(),
            hint: None,
            tool_hint: None,
        }
    }

    pub fn invalid(cause: impl Display) -> Self {
        Self::new(Kind::Invalid, cause)
    }

    pub fn not_found(cause: impl Display) -> Self {
        Self::new(Kind::NotFound, cause)
    }

    pub fn refused(cause: impl Display) -> Self {
        Self::new(Kind::Refused, cause)
    }

    pub fn remote(cause: impl Display) -> Self {
        Self::new(Kind::Remote, cause)
    }

    pub fn system(cause: impl Display) -> Self {
        Self::new(Kind::System, cause)
    }

    pub fn daemon(cause: impl Display) -> Self {
        Self::new(Kind::Daemon, cause)
    }

    /// The error for a command that is too old to understand the daemon's requests or answers.
    pub fn newer_daemon() -> Self {
        Self::daemon("the daemon is of a newer version than this command")
            .hint("Upgrade it, or run `presence node stop`.")
    }

    /// A hint says what to do next, in whole sentences.
    pub fn hint(self, hint: impl Into<String>) -> Self {
        Self {
            hint: Some(hint.into()),
            ..self
        }
    }

    /// Sets a separate hint for [`Reader::Tool`]. Use it when the ordinary hint names a command or a flag.
    pub fn tool_hint(self, hint: impl Into<String>) -> Self {
        Self {
            tool_hint: Some(hint.into()),
            ..self
        }
    }

    /// Adds a sentence to the hint.
    pub fn then(self, sentence: &str) -> Self {
        let hint = self
            .hint
            .as_ref()
            .map_or(sentence.into(), |hint| format!("{hint} {sentence}"));
        self.hint(hint)
    }

    /// Adds the lower-level failure to the cause, so that the hint still comes last.
    pub fn because(self, source: impl Display) -> Self {
        Self {
            cause: format!("{}: {source:#}", self.cause),
            ..self
        }
    }

    /// Turns any failure into one `Error`. Context that was added on the way up goes before the cause.
    pub fn of(error: &anyhow::Error) -> Self {
        let causes: Vec<_> = error
            .chain()
            .map(|link| {
                link.downcast_ref::<Self>()
                    .map_or_else(|| link.to_string(), |error| error.cause.clone())
            })
            .collect();
        let cause = causes.join(": ");
        match error.root_cause().downcast_ref::<Self>() {
            Some(root) => Self {
                cause,
                ..root.clone()
            },
            None => Self::new(Kind::of(error), cause),
        }
    }

    pub fn cause(&self) -> &str {
        &self.cause
    }

    pub fn worded_for(&self, reader: Reader) -> String {
        let hint = match reader {
            Reader::Tool => self.tool_hint.as_ref().or(self.hint.as_ref()),
            Reader::Shell => self.hint.as_ref(),
        };
        match hint {
            Some(hint) => format!("{}. {hint}", self.cause.trim_end_matches('.')),
            None => self.cause.clone(),
        }
    }
}

impl Kind {
    pub fn of(error: &anyhow::Error) -> Self {
        error
            .downcast_ref::<Error>()
            .map_or(Self::Other, |error| error.kind)
    }
}

/// The text includes the hint, so that a warning or a log line that quotes the error keeps it.
impl Display for Error {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.worded_for(Reader::Shell))
    }
}

impl std::error::Error for Error {}

#[cfg(test)]
mod tests {
    use anyhow::anyhow;

    use super::*;

    #[test]
    fn context_goes_before_the_cause_and_the_hint_suits_its_reader() {
        let held = Error::refused("a.rs is held")
            .hint("Add --force.")
            .tool_hint("Ask its holder.");
        let error = anyhow!(held).context("nothing was released");
        assert_eq!(Kind::of(&error), Kind::Refused);
        let worded =
            [Reader::Shell, Reader::Tool].map(|reader| Error::of(&error).worded_for(reader));
        assert_eq!(
            worded[0],
            "nothing was released: a.rs is held. Add --force."
        );
        assert_eq!(
            worded[1],
            "nothing was released: a.rs is held. Ask its holder."
        );
    }

    #[test]
    fn a_failure_without_a_kind_keeps_its_words() {
        let error = Error::of(&anyhow!("disk full").context("cannot save"));
        assert_eq!(error, Error::new(Kind::Other, "cannot save: disk full"));
    }

    #[test]
    fn a_later_versions_error_keeps_its_cause_and_hint() {
        let later = r#"{"kind":"quota","cause":"too many","hint":"Wait.","retry_secs":3}"#;
        let error: Error = serde_json::from_str(later).unwrap();
        assert_eq!(error, Error::new(Kind::Other, "too many").hint("Wait."));
    }
}
