//! Patterns for the names of branches.

use anyhow::{Result, anyhow, ensure};
use globset::{Glob, GlobSet};
use serde::Deserialize;

/// A pattern matches a branch's name with or without its remote's, and `*` also matches `/`.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(try_from = "Vec<String>")]
pub struct BranchGlobs {
    globs: Vec<Glob>,
    set: GlobSet,
}

impl BranchGlobs {
    pub fn union<'a>(all: impl IntoIterator<Item = &'a Self>) -> Self {
        let mut globs: Vec<_> = all
            .into_iter()
            .flat_map(|patterns| patterns.globs.clone())
            .collect();
        globs.sort_by(|a, b| a.glob().cmp(b.glob()));
        globs.dedup();
        Self {
            set: GlobSet::new(&globs).unwrap_or_default(),
            globs,
        }
    }

    pub fn matches(&self, remote: &str, branch: &str) -> bool {
        !self.set.is_empty()
            && (self.set.is_match(branch) || self.set.is_match(format!("{remote}/{branch}")))
    }
}

impl PartialEq for BranchGlobs {
    fn eq(&self, other: &Self) -> bool {
        self.globs == other.globs
    }
}

impl TryFrom<Vec<String>> for BranchGlobs {
    type Error = anyhow::Error;

    fn try_from(patterns: Vec<String>) -> Result<Self> {
        let mut globs = Vec::new();
        for pattern in patterns.iter().map(|pattern| pattern.trim()) {
            // These forms would silently match nothing.
            ensure!(
                !pattern.is_empty() && !pattern.starts_with('!') && !pattern.ends_with('/'),
                "`{pattern}` matches no branch; write a name or a pattern such as \"release/*\""
            );
            ensure!(
                !pattern.contains(char::is_whitespace),
                "`{pattern}` has a space, which no branch has; put each pattern in quotes of its own"
            );
            let name = pattern
                .trim_start_matches("refs/heads/")
                .trim_start_matches("refs/remotes/");
            globs.push(
                Glob::new(name)
                    .map_err(|error| anyhow!("`{pattern}` is no pattern: {}", error.kind()))?,
            );
        }
        Ok(Self {
            set: GlobSet::new(&globs)?,
            globs,
        })
    }
}

#[cfg(test)]
impl BranchGlobs {
    pub fn of(patterns: &[&str]) -> Self {
        let patterns: Vec<_> = patterns.iter().map(ToString::to_string).collect();
        Self::try_from(patterns).unwrap()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_pattern_may_name_the_remote() {
        let globs = BranchGlobs::of(&[" release/* ", "upstream/next", "refs/heads/stable"]);
        for (remote, branch) in [
            ("origin", "release/1/hotfix"),
            ("upstream", "next"),
            ("origin", "stable"),
        ] {
            assert!(globs.matches(remote, branch), "{remote}/{branch}");
        }
        assert!(!globs.matches("origin", "next") && !globs.matches("origin", "prerelease/1"));
    }

    #[test]
    fn a_pattern_that_cannot_match_is_refused_by_name() {
        for futile in ["release/[", "release/", "!main", "main, next"] {
            let error = BranchGlobs::try_from(vec![futile.to_owned()]).unwrap_err();
            assert!(
                error.to_string().starts_with(&format!("`{futile}` ")),
                "{error}"
            );
        }
    }
}
