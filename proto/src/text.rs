//! Text that is safe to show, whoever wrote it.

use std::borrow::Borrow;
use std::fmt;
use std::ops::Deref;

use serde::{Deserialize, Serialize};

/// One line of at most `MAX` characters, without control, bidirectional or invisible ones.
///
/// Decoding cleans too, so no peer's text reaches a surface in any other form.
#[derive(Clone, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(from = "String")]
pub struct Text<const MAX: usize>(String);

/// An identifier, name, branch or user.
pub type Name = Text<128>;
/// A task or a reason.
pub type Line = Text<500>;
/// A path from the root of the repository, with forward slashes.
pub type RepoPath = Text<400>;

impl<const MAX: usize> Text<MAX> {
    pub const MAX_CHARS: usize = MAX;

    /// Line breaks and tabs become spaces. A cut text ends in `…`.
    pub fn new(raw: &str) -> Self {
        let mut kept = raw.chars().filter_map(|c| match c {
            '\n' | '\t' | '\u{2028}' | '\u{2029}' => Some(' '),
            c if is_unsafe(c) => None,
            c => Some(c),
        });
        let mut text: String = kept.by_ref().take(MAX).collect();
        if kept.next().is_some() {
            text.pop();
            text.push('…');
        }
        Self(text)
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }
}

/// Characters that drive a terminal, reorder a line, or hide text from a person but not from a model.
///
/// The two joiners and the two emoji selectors stay, since some scripts and file names need them.
fn is_unsafe(c: char) -> bool {
    c.is_control()
        || matches!(c,
            '\u{ad}' | '\u{34f}' | '\u{115f}' | '\u{1160}' | '\u{17b4}' | '\u{17b5}' | '\u{180b}'..='\u{180f}'
            | '\u{3164}' | '\u{fe00}'..='\u{fe0d}' | '\u{ffa0}' | '\u{1bca0}'..='\u{1bca3}' | '\u{1d173}'..='\u{1d17a}'
            | '\u{061c}' | '\u{200b}' | '\u{200e}' | '\u{200f}' | '\u{202a}'..='\u{202e}'
            | '\u{2060}'..='\u{206f}' | '\u{feff}' | '\u{fff9}'..='\u{fffb}'
            | '\u{e0000}'..='\u{e01ef}')
}

impl<const MAX: usize> From<String> for Text<MAX> {
    fn from(raw: String) -> Self {
        let is_plain = raw.len() <= MAX && raw.bytes().all(|byte| matches!(byte, b' '..=b'~'));
        if is_plain { Self(raw) } else { Self::new(&raw) }
    }
}

impl<const MAX: usize> From<&str> for Text<MAX> {
    fn from(raw: &str) -> Self {
        Self::new(raw)
    }
}

impl<const MAX: usize> Deref for Text<MAX> {
    type Target = str;

    fn deref(&self) -> &str {
        &self.0
    }
}

impl<const MAX: usize> Borrow<str> for Text<MAX> {
    fn borrow(&self) -> &str {
        &self.0
    }
}

impl<const MAX: usize> fmt::Display for Text<MAX> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

impl<const MAX: usize> fmt::Debug for Text<MAX> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn escapes_and_direction_marks_are_removed() {
        let text = Line::new("a\u{1b}[31m\u{7}\r\nb\u{202e}c\u{9b}\u{e0041}\u{fe01}\u{3164}é");
        assert_eq!(text.as_str(), "a[31m bcé");
    }

    #[test]
    fn a_cut_is_visible_and_within_the_limit() {
        assert_eq!(Text::<4>::new("äöüß").as_str(), "äöüß");
        assert_eq!(Text::<4>::new("äöüßx").as_str(), "äöü…");
    }

    #[test]
    fn decoding_cleans() {
        let bytes = postcard::to_stdvec("x\u{1b}y").unwrap();
        assert_eq!(postcard::from_bytes::<Line>(&bytes).unwrap().as_str(), "xy");
    }
}
