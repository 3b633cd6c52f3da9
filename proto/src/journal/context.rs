//! What an entry says beyond its fixed fields. Each part travels as an addition.

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::{Held, MAX_ENTRY_FILES};
use crate::addition::{Additions, Subject, Tag};
use crate::record::encode;
use crate::text::{Name, RepoPath};

#[derive(Clone, Debug, Default, PartialEq)]
pub struct EntryContext {
    /// An entry for one machine is for this person's other machines too.
    pub person: Option<Name>,
    /// An entry for one machine is only for this checkout of it.
    pub checkout: Option<CheckoutRef>,
    /// The branch on which a reflection was written.
    pub branch: Option<Name>,
    /// In each of these files, the entry is only about these definitions.
    pub definitions: Vec<DefinitionRef>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct CheckoutRef {
    pub id: Name,
    /// What the author called it, which is its branch or its id.
    pub name: Name,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct DefinitionRef {
    pub path: RepoPath,
    /// A name such as `parse`, or one with its type, such as `Token.parse`.
    pub name: Name,
}

impl EntryContext {
    pub(crate) fn additions(&self) -> Additions {
        let mut additions = Additions::default();
        if let Some(name) = &self.person {
            additions.insert(Tag::PERSON, Subject::Whole, name.to_string());
        }
        if let Some(checkout) = &self.checkout {
            additions.insert(Tag::CHECKOUT, Subject::Whole, encode(checkout));
        }
        if let Some(branch) = &self.branch {
            additions.insert(Tag::BRANCH, Subject::Whole, encode(branch));
        }
        if !self.definitions.is_empty() {
            additions.insert(Tag::DEFINITIONS, Subject::Whole, encode(&self.definitions));
        }
        additions
    }
}

/// These read the parts of an [`EntryContext`].
impl Held {
    pub fn person(&self) -> Option<Name> {
        let name = self.additions.get(Tag::PERSON, Subject::Whole)?;
        Some(Name::new(&String::from_utf8_lossy(name)))
    }

    pub fn checkout(&self) -> Option<CheckoutRef> {
        self.addition(Tag::CHECKOUT)
    }

    pub fn branch(&self) -> Option<Name> {
        self.addition(Tag::BRANCH)
    }

    pub fn definitions(&self) -> Vec<DefinitionRef> {
        let mut definitions: Vec<_> = self.addition(Tag::DEFINITIONS).unwrap_or_default();
        definitions.truncate(MAX_ENTRY_FILES);
        definitions
    }

    fn addition<T: DeserializeOwned>(&self, tag: Tag) -> Option<T> {
        postcard::from_bytes(self.additions.get(tag, Subject::Whole)?).ok()
    }
}
