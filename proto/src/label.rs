//! Machine labels, and the ref names that they reduce to.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::identity::MachineKey;

/// The only part of a remote that Presence writes.
pub const REF_PREFIX: &str = "refs/harnery/presence/";

/// A ref is a file name, which with a suffix and git's `.lock` must stay within 255 bytes.
const MAX_NAME_BYTES: usize = 245;
const SUFFIX_BYTES: usize = 2;

/// What follows [`REF_PREFIX`] in a ref. It is the name by which people know a machine.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct RefName(pub String);

impl RefName {
    /// Harnery's reduction of a label, carried further only where git would refuse its result.
    pub fn from_label(label: &str) -> Self {
        let mut name = String::new();
        let mut in_foreign_run = false;
        for c in label.to_lowercase().chars() {
            let allowed = matches!(c, 'a'..='z' | '0'..='9' | '.' | '_' | '-');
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
        let suffix = key.0.chunks(SUFFIX_BYTES).cycle().nth(attempt).unwrap_or_default();
        Self(format!("{}-{}", self.0, hex::encode(suffix)))
    }

    pub fn full(&self) -> String {
        format!("{REF_PREFIX}{}", self.0)
    }
}

/// Anyone who can push chooses these names, and git allows direction marks in them.
impl fmt::Display for RefName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        crate::text::Text::<255>::new(&self.0).fmt(f)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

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
        assert_eq!(RefName::from_label(&"y".repeat(400)).0.len(), MAX_NAME_BYTES);
    }
}
