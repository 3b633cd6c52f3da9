//! Paths as git writes them: from the root of a checkout, with forward slashes.

use std::path::{Component, Path};

use gix::bstr::{BStr, ByteSlice};
use presence_proto::text::RepoPath;

/// Whether `path` is one of `scope` or lies under one. An empty scope is everything.
pub fn is_within(path: &str, scope: &[RepoPath]) -> bool {
    scope.is_empty() || scope.iter().any(|outer| lies_in(path, outer))
}

/// Whether `path` is `outer`, or is inside that folder or submodule.
pub fn lies_in(path: &str, outer: &str) -> bool {
    outer == "."
        || path
            .strip_prefix(outer)
            .is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
}

/// `a`, `a/b` and `a/b/c` for `a/b/c`.
pub fn with_folders(path: &BStr) -> impl Iterator<Item = &BStr> {
    path.find_iter("/")
        .chain([path.len()])
        .map(|end| &path[..end])
}

/// Whether a path stays inside its checkout. A peer may have chosen it.
pub fn is_inside(path: &str) -> bool {
    Path::new(path)
        .components()
        .all(|part| matches!(part, Component::Normal(_)))
}
