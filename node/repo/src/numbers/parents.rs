//! Finds the migrations that a migration of Django or Alembic says it follows.

use std::sync::LazyLock;

use gix::bstr::ByteSlice;
use presence_proto::footprint::Taken;

use super::syntax::{self, Syntax};

static PYTHON: LazyLock<Syntax> =
    LazyLock::new(|| Syntax::new(tree_sitter_python::LANGUAGE, include_str!("parents.scm")));

/// Django keeps migrations in `migrations`, and Alembic in `versions` or a folder inside it.
pub fn may_be_migration(path: &str) -> bool {
    let is_known = |folder| matches!(folder, "migrations" | "versions");
    path.ends_with(".py") && path.rsplit('/').skip(1).take(2).any(is_known)
}

/// The parents that `after` has and `before` lacks.
pub fn added(path: &str, before: &[u8], after: &[u8]) -> Option<Vec<Taken>> {
    let old = Migration::read(path, before)?.parents;
    let Migration { name, mut parents } = Migration::read(path, after)?;
    parents.retain(|(parent, _)| old.iter().all(|(old, _)| old != parent));
    let taken = parents.into_iter().map(|(parent, line)| Taken::Parent {
        name: name.into(),
        parent: parent.into(),
        line,
    });
    Some(taken.collect())
}

struct Migration<'a> {
    name: &'a str,
    /// Each comes with its line.
    parents: Vec<(&'a str, u32)>,
}

impl<'a> Migration<'a> {
    fn read(path: &'a str, source: &'a [u8]) -> Option<Self> {
        let mut from_the_end = path.rsplit('/');
        let mut migration = Self {
            name: from_the_end.next()?.trim_end_matches(".py"),
            parents: Vec::new(),
        };
        if !source.contains_str("dependencies") && !source.contains_str("down_revision") {
            return Some(migration);
        }
        let app = from_the_end.nth(1);
        let tree = PYTHON.parse(source)?;
        let mut in_other_apps = Vec::new();
        for parts in PYTHON.matches(&tree, source) {
            let text = |capture| parts.get(capture).map(|node| syntax::text(node, source));
            if parts.get("exempt").is_some() {
                migration.parents.clear();
                return Some(migration);
            }
            if let Some(revision) = text("revision") {
                migration.name = revision;
            }
            if let Some(node) = parts.get("parent") {
                let parent = (syntax::text(node, source), syntax::line(node));
                if text("app").is_none_or(|named| Some(named) == app) {
                    migration.parents.push(parent);
                } else {
                    in_other_apps.push(parent);
                }
            }
        }
        // An app's label need not be its folder's name.
        if migration.parents.is_empty() {
            migration.parents = in_other_apps;
        }
        Some(migration)
    }
}
