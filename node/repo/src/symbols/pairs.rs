//! Pairs what one side stops providing, demands or takes with what the other side adds.

use presence_proto::footprint::{ChangedFile, Definition, Fact, Footprint};
use presence_proto::text::Name;
use presence_proto::unmerged::Break;

use super::suspects::{Suspect, suspects};
use crate::compare::clash::ClashKind;

/// Two files whose changes do not work together.
pub struct Pair<'a> {
    pub definer: &'a ChangedFile,
    pub user: &'a ChangedFile,
    pub definition: Definition,
    pub kind: Option<ClashKind>,
    pub new_name: Option<Name>,
    /// The pair counts only if the repository's declarations confirm this.
    pub suspect: Option<Suspect<'a>>,
}

pub fn pairs<'a>(defining: &'a Footprint, using: &'a Footprint) -> Vec<Pair<'a>> {
    suspects(defining, using).map(broken_use).collect()
}

fn broken_use(suspect: Suspect) -> Pair {
    let how = suspect
        .definer
        .symbols
        .facts()
        .iter()
        .find_map(|fact| match fact {
            Fact::Breaks { name, how } if *name == suspect.definition.name => Some(how),
            _ => None,
        });
    let (kind, new_name) = match how {
        Some(Break::RenamedTo(name)) => (Some(ClashKind::Rename), Some(name.clone())),
        Some(Break::Removed) => (Some(ClashKind::Removal), None),
        Some(Break::NewSignature) => (Some(ClashKind::Signature), None),
        None => (None, None),
    };
    Pair {
        definer: suspect.definer,
        user: suspect.user,
        definition: suspect.definition.clone(),
        kind,
        new_name,
        suspect: Some(suspect),
    }
}
