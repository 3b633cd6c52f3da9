//! The part of a definition that its users depend on.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher, Hash, Hasher};

use presence_proto::footprint::{Definition, Language};
use tree_sitter::Node;

#[derive(Debug, Default, Hash)]
pub struct Signature {
    shape: Vec<u64>,
    parameters: Vec<Parameter>,
}

#[derive(Clone, Copy, Debug, Hash)]
struct Parameter {
    /// What a caller must match: the type, and in Python the name. `None` accepts anything.
    kind: Option<u64>,
    keyword: Option<u64>,
    is_optional: bool,
}

impl Signature {
    pub fn add_shape(&mut self, node: Node, source: &[u8]) {
        self.shape.push(tokens(node, source));
    }

    pub fn set_parameters(&mut self, list: Node, language: Language, source: &[u8]) {
        self.parameters.clear();
        for node in list.named_children(&mut list.walk()).filter(|node| !node.is_extra()) {
            let kind = node.kind();
            let written_type = node.child_by_field_name("type");
            let name = node.child_by_field_name("name").or(node.named_child(0)).unwrap_or(node);
            let is_rest = [node, name].iter().any(|node| {
                ["splat", "rest", "variadic", "separator"].iter().any(|word| node.kind().contains(word))
            });
            let parameter = Parameter {
                kind: written_type
                    .or((kind == "self_parameter").then_some(node))
                    .map(|it| tokens(it, source)),
                keyword: (language == Language::Python).then(|| tokens(name, source)),
                is_optional: is_rest
                    || kind == "optional_parameter"
                    || node.child_by_field_name("value").is_some(),
            };
            // Go writes `a, b int` for two parameters.
            let count = node.children_by_field_name("name", &mut node.walk()).count().max(1);
            self.parameters.extend(std::iter::repeat_n(parameter, count));
        }
    }

    /// Whether what was written for `old` still works: nothing changed but for optional additions.
    pub fn accepts_uses_of(&self, old: &Self) -> bool {
        let Some((kept, added)) = self.parameters.split_at_checked(old.parameters.len()) else {
            return false;
        };
        // Annotating code that had no types describes it and does not change it.
        let is_annotated = old.parameters.iter().any(|parameter| parameter.kind.is_some());
        let accepts = |(new, old): (&Parameter, &Parameter)| {
            new.keyword == old.keyword
                && new.kind.zip(old.kind).is_none_or(|(new, old)| new == old)
                && (new.is_optional || !old.is_optional)
        };
        (self.shape == old.shape || !is_annotated && self.shape.starts_with(&old.shape))
            && kept.iter().zip(&old.parameters).all(accepts)
            && added.iter().all(|parameter| parameter.is_optional)
    }

    /// Recognises a definition in another file.
    pub fn fingerprint(definition: &Definition, signatures: &[Self]) -> u64 {
        BuildHasherDefault::<DefaultHasher>::default().hash_one((
            &definition.name,
            &definition.owner,
            signatures,
        ))
    }
}

/// A hash that layout, comments and trailing commas do not change.
fn tokens(node: Node, source: &[u8]) -> u64 {
    let mut hasher = DefaultHasher::new();
    let mut pending = vec![node];
    while let Some(node) = pending.pop() {
        if node.is_extra() || matches!(node.kind(), "," | ";") {
            continue;
        }
        if node.child_count() == 0 {
            source[node.byte_range()].hash(&mut hasher);
        }
        pending.extend(node.children(&mut node.walk()));
    }
    hasher.finish()
}
