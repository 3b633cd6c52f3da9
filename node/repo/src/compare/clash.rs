//! A clash: two changes that git merges, and that do not work together.

use presence_proto::text::{Name, RepoPath};
use serde::{Deserialize, Serialize};

/// One side stops providing a name, demands it or takes it, and the other side's new code does not
/// fit that.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Clash {
    pub name: Name,
    /// The type or scope that has the name.
    pub owner: Option<Name>,
    /// `None` if a definition is broken, and the side that breaks it has not said how.
    pub kind: Option<ClashKind>,
    /// The name that it has now, or should get.
    pub new_name: Option<Name>,
    /// We change the definition and they add the code that relies on it. If false, it is the other
    /// way round.
    pub we_define: bool,
    pub their_path: RepoPath,
}

/// What the defining side does. The names are the values of `change` in the JSON.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ClashKind {
    Rename,
    Removal,
    Signature,
    /// The definition is made private, or is no longer exported.
    Visibility,
    ImportRemoval,
    /// The module is moved or deleted.
    ModuleRemoval,
    /// The module no longer has the name, though another may.
    Move,
    RequiredField,
    Variant,
    RequiredMethod,
    /// Both sides take the name in one scope.
    DuplicateName,
    /// Both sides add the key to one object of a data file.
    DuplicateKey,
    /// Both sides take one number in a folder. In this kind and the next two, the defining side came
    /// first, and the other must move.
    DuplicateNumber,
    /// Both sides take one number in a message or an enum of protobuf.
    DuplicateFieldNumber,
    /// Both sides add a migration with one parent.
    DuplicateParent,
}

impl Clash {
    /// The word that marks the lines of the side that relies on the definition.
    pub fn used_word(&self) -> &Name {
        use ClashKind::{RequiredField, RequiredMethod, Variant};
        match (self.kind, &self.owner) {
            (Some(RequiredField | RequiredMethod | Variant), Some(owner)) => owner,
            _ => &self.name,
        }
    }
}
