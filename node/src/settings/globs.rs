//! Path patterns as people write them in `.gitignore`.

use std::collections::BTreeSet;

use anyhow::{Result, ensure};
use gix::utils::str::{decompose, precompose};
use globset::{GlobBuilder, GlobSet};
use serde::Deserialize;

/// A pattern without a slash matches at any depth, and one that names a folder covers all in it.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(try_from = "Vec<String>")]
pub struct Globs {
    /// The patterns as they were written.
    patterns: BTreeSet<String>,
    set: GlobSet,
}

impl Globs {
    pub fn everything() -> Self {
        Self::try_from(vec!["*".to_owned()]).expect("a star is a valid pattern")
    }

    /// Patterns too many to compile together match everything, which errs on the private side.
    pub fn of<'a>(patterns: impl IntoIterator<Item = &'a String>) -> Self {
        let patterns: Vec<String> = patterns.into_iter().cloned().collect();
        Self::try_from(patterns).unwrap_or_else(|_| Self::everything())
    }

    pub fn union<'a>(all: impl IntoIterator<Item = &'a Self>) -> Self {
        Self::of(all.into_iter().flat_map(Self::patterns))
    }

    pub fn patterns(&self) -> &BTreeSet<String> {
        &self.patterns
    }

    pub fn matches(&self, path: &str) -> bool {
        self.set.is_match(path)
    }

    pub fn set(&self) -> &GlobSet {
        &self.set
    }
}

impl PartialEq for Globs {
    fn eq(&self, other: &Self) -> bool {
        self.patterns == other.patterns
    }
}

impl TryFrom<Vec<String>> for Globs {
    type Error = anyhow::Error;

    fn try_from(patterns: Vec<String>) -> Result<Self> {
        let patterns: BTreeSet<String> = patterns.into_iter().collect();
        let mut globs = Vec::new();
        for pattern in &patterns {
            let pattern = pattern.trim().trim_end_matches('/');
            // Each of these mistakes would silently match nothing.
            ensure!(!pattern.starts_with('!'), "a pattern cannot start with `!`");
            ensure!(
                !pattern.contains('\\'),
                "a pattern takes `/` between folders, and no backslash"
            );
            ensure!(
                [", ", " ,", "{ ", " }"]
                    .iter()
                    .all(|spaced| !pattern.contains(spaced)),
                "a pattern takes no space beside a comma or a brace; write \"*.{{a,b}}\", or \"*.a\", \"*.b\""
            );
            let anchored = if pattern.contains('/') {
                pattern
                    .trim_start_matches("./")
                    .trim_start_matches('/')
                    .to_owned()
            } else {
                format!("**/{pattern}")
            };
            // A file's name may spell an accent as one character or as two.
            let spellings = BTreeSet::from([
                precompose(anchored.as_str().into()),
                decompose(anchored.as_str().into()),
            ]);
            for spelling in spellings {
                for glob in [&*spelling, &format!("{spelling}/**")] {
                    // On macOS and Windows an agent may spell a path in any case.
                    globs.push(
                        GlobBuilder::new(glob)
                            .literal_separator(true)
                            .case_insensitive(true)
                            .build()?,
                    );
                }
            }
        }
        Ok(Self {
            set: GlobSet::new(&globs)?,
            patterns,
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn patterns_read_as_in_gitignore() {
        let globs = Globs::try_from(
            ["*.key", " secrets/ ", "/docs/plans", "été"]
                .map(String::from)
                .to_vec(),
        )
        .unwrap();
        for path in [
            "a.key",
            "deep/b.key",
            "secrets/x/y",
            "app/Secrets/z",
            "docs/plans/q3.md",
            "e\u{301}te\u{301}/a",
        ] {
            assert!(globs.matches(path), "{path}");
        }
        for path in ["a.keys", "secretsauce", "app/docs/plans/q3.md"] {
            assert!(!globs.matches(path), "{path}");
        }
        for futile in ["*.{key, pem}", "secrets/, *.pem", "!a", r"a\b"] {
            assert!(
                Globs::try_from(vec![futile.to_owned()]).is_err(),
                "{futile}"
            );
        }
    }
}
