//! Machine labels, and the ref names that they reduce to.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::identity::MachineKey;

/// Presence writes to a remote only under this prefix and [that of
/// shares](crate::share::REF_PREFIX).
pub const REF_PREFIX: &str = "refs/harnery/presence/";

/// A ref is a file name, which with a suffix and git's `.lock` must stay within 255 bytes.
const MAX_NAME_BYTES: usize = 245;
const SUFFIX_BYTES: usize = 2;
const MAX_SHOWN: usize = 255;

/// What follows [`REF_PREFIX`] in a ref. It is the name by which people know a machine.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct RefName(pub String);

impl RefName {
    /// Turns a label into a ref name as Harnery does, and changes it further only where git would
    /// refuse the result.
    pub fn from_label(label: &str) -> Self {
        let mut name = String::new();
        let mut in_foreign_run = false;
        for c in label.to_lowercase().chars() {
            let allowed = is_plain(c);
            match c {
                '.' if name.ends_with('.') => {}
                c if allowed => name.push(c),
                _ if in_foreign_run => {}
                _ => name.push('-'),
            }
            in_foreign_run = !allowed;
        }
        let name = name.trim_start_matches(['.', '-']);
        let mut name = &name[..name.len().min(MAX_NAME_BYTES)];
        while let Some(shorter) = name.strip_suffix(".lock").or(name.strip_suffix('.')) {
            name = shorter;
        }
        Self(if name.is_empty() { "unknown" } else { name }.to_owned())
    }

    /// The name to take when another machine holds this one.
    pub fn suffixed(&self, key: MachineKey, attempt: usize) -> Self {
        let suffix = key
            .0
            .chunks(SUFFIX_BYTES)
            .cycle()
            .nth(attempt)
            .unwrap_or_default();
        Self(format!("{}-{}", self.0, hex::encode(suffix)))
    }

    /// Whether some label reduces to these characters. Any other name could pass for a member's.
    pub fn is_plain(&self) -> bool {
        self.0.len() <= MAX_SHOWN && self.0.chars().all(is_plain)
    }

    pub fn full(&self) -> String {
        format!("{REF_PREFIX}{}", self.0)
    }
}

fn is_plain(c: char) -> bool {
    matches!(c, 'a'..='z' | '0'..='9' | '.' | '_' | '-')
}

/// Anyone who can push chooses these names, and git allows invisible characters in them. Those are
/// spelt as in a URL, so that no two names look alike and each can be typed into a shell.
impl fmt::Display for RefName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.is_plain() {
            return f.pad(&self.0);
        }
        let spell = |byte: u8| match char::from(byte) {
            c if is_plain(c.to_ascii_lowercase()) || c == '/' => c.to_string(),
            _ => format!("%{byte:02X}"),
        };
        crate::text::Text::<MAX_SHOWN>::from(self.0.bytes().map(spell).collect::<String>()).fmt(f)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_other_name_is_shown_like_a_plain_one() {
        for (name, shown) in [
            ("b\u{200b}", "b%E2%80%8B"),
            ("\u{430}", "%D0%B0"),
            ("B", "B"),
            ("a/$(b)", "a/%24%28b%29"),
        ] {
            let name = RefName(name.into());
            assert_eq!((name.is_plain(), name.to_string().as_str()), (false, shown));
        }
    }

    #[test]
    fn labels_reduce_to_valid_ref_names() {
        for (label, name) in [
            ("Ada's ThinkPad", "ada-s-thinkpad"),
            ("build...eu.example", "build.eu.example"),
            ("-.-ci_7", "ci_7"),
            ("a - b", "a---b"),
            ("café ", "caf-"),
            ("box.LOCK", "box"),
            ("box.lock.lock.", "box"),
            ("机器", "unknown"),
        ] {
            assert_eq!(RefName::from_label(label).0, name, "{label}");
        }
        assert_eq!(
            RefName::from_label(&"y".repeat(400)).0.len(),
            MAX_NAME_BYTES
        );
    }
}
