//! What a comparison with pushed work had to leave out.

use std::sync::Arc;

use super::inventory::some_of;

#[derive(Clone, Debug, PartialEq)]
pub struct Gap {
    pub extent: Extent,
    /// This says what is missing, and what to do about it.
    pub text: String,
}

/// Which branches a gap concerns.
#[derive(Clone, Debug, PartialEq)]
pub enum Extent {
    /// The remote has not been heard, so any branch may have moved.
    Unheard,
    All,
    /// The names have their remotes, as in `origin/topic`.
    Only(Arc<[String]>),
}

impl Gap {
    pub fn of_all(text: impl Into<String>) -> Self {
        Self {
            extent: Extent::All,
            text: text.into(),
        }
    }

    pub(super) fn of_some(branches: &[String], text: String) -> Self {
        Self {
            extent: Extent::Only(branches.into()),
            text,
        }
    }

    /// Makes a gap whose text starts with the names of `branches`.
    pub fn naming(branches: &[String], cause: &str) -> Self {
        let names = some_of(branches.iter().map(String::as_str));
        Self::of_some(branches, format!("{names}: {cause}"))
    }

    pub fn concerns(&self, branch: &str) -> bool {
        match &self.extent {
            Extent::Unheard | Extent::All => true,
            Extent::Only(names) => names.iter().any(|name| name == branch),
        }
    }
}
