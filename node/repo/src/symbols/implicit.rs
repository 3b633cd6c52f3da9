//! Finds the types whose member a name alone may be, in the languages that let `this` be left out.

use std::collections::HashSet;

use presence_proto::text::Name;
use tree_sitter::Node;

use super::access_path::AccessPaths;
use super::captures::Captures;
use super::outline::word;
use super::scopes::Scopes;

/// What one file says about the members of its types.
#[derive(Default)]
pub struct Members {
    /// Each type with each member that it declares here.
    declared: HashSet<(Name, Name)>,
    /// The types that have no other members, since they neither inherit nor are partial.
    complete: HashSet<Name>,
    /// The types whose static members the file imports all at once.
    imported: Vec<Name>,
}

impl Members {
    pub fn read(captures: &Captures, source: &[u8]) -> Self {
        let word = |node| word(node, source);
        let mut members = Self::default();
        members
            .complete
            .extend(captures.with("type").map(|(name, _)| word(name)));
        for (name, parts) in captures.with("type") {
            if parts.get("base").is_some() {
                members.complete.remove(&word(name));
            }
        }
        for parts in captures.definitions.values() {
            let Some(name) = parts.get("name") else {
                continue;
            };
            if parts.get("partial").is_some() {
                members.complete.remove(&word(name));
            }
            if let Some(owner) = captures.owner(parts).filter(|owner| *owner != name) {
                members.declared.insert((word(owner), word(name)));
            }
        }
        let imported = captures.with("opened_type").map(|(name, _)| word(name));
        members.imported.extend(imported);
        members
    }
}

impl Scopes<'_> {
    /// Whether the name at `node` may be a member, since it is neither a variable nor imported.
    pub fn is_implicit(&self, node: Node) -> bool {
        self.grammar.rules.implicit_this
            && node.is_named()
            && node.kind() != "this"
            && !self.is_variable(node)
            && !self.is_imported(node)
    }

    /// The innermost type around `node` that declares a member by its name in this file.
    pub fn declaring_type(&self, node: Node) -> Option<&Name> {
        let name = word(node, self.source);
        self.owners(node).find(|owner| {
            let member = ((*owner).clone(), name.clone());
            self.members.declared.contains(&member)
        })
    }

    /// The types whose member the name at `node` may be.
    pub fn implicit_receivers(&self, node: Node) -> AccessPaths {
        if let Some(owner) = self.declaring_type(node) {
            return AccessPaths::from_name(owner);
        }
        let open = self
            .owners(node)
            .filter(|owner| !self.members.complete.contains(*owner));
        open.chain(&self.members.imported)
            .map(|owner| AccessPaths::from_name(owner))
            .collect()
    }

    /// The access paths of a name that may be a member, or else a type with static members.
    pub fn implicit_member(&self, node: Node) -> AccessPaths {
        let name = word(node, self.source);
        let member = self.implicit_receivers(node).member(&name);
        if self.declaring_type(node).is_some() || !name.starts_with(char::is_uppercase) {
            return member;
        }
        [AccessPaths::from_name(&name), member]
            .into_iter()
            .collect()
    }
}
