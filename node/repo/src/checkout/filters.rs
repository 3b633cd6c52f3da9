//! Finds the files that git passes through a filter, such as git-crypt's or that of Git LFS.
//!
//! The remote holds something else for such a file than the working tree does, perhaps because the
//! content is secret. So nothing may be derived from it.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;
use gix::attrs::StateRef;
use gix::bstr::{BStr, BString, ByteSlice};
use gix::index::State;
use gix::index::entry::{Flags, Mode, Stat};
use gix::worktree::stack::state::attributes::Source;
use gix::{ObjectId, Repository};

use crate::paths::with_folders;

const RULES_FILE: &str = ".gitattributes";

/// Returns the files among `paths` that have a `filter` attribute in the working tree, in the index or in any
/// of `commits`, whether or not its program is installed. If the rules cannot be read, a file counts as
/// filtered, to be safe.
pub fn filtered<'a>(
    repo: &Repository,
    commits: &BTreeSet<ObjectId>,
    paths: &BTreeSet<&'a BStr>,
) -> Result<BTreeSet<&'a BStr>> {
    let mut filtered = BTreeSet::new();
    if paths.is_empty() {
        return Ok(filtered);
    }
    let folders = paths
        .iter()
        .flat_map(|path| with_folders(path).filter(move |folder| folder != path));
    let folders: BTreeSet<_> = folders.chain([BStr::new("")]).collect();

    let index = repo.index_or_empty()?;
    let staged = folders
        .iter()
        .map(|folder| child(folder, RULES_FILE.into()));
    let staged =
        staged.filter_map(|file| Some((file.clone(), index.entry_by_path(file.as_ref())?.id)));
    let mut stored_versions: Vec<RuleFiles> = vec![staged.collect()];
    for commit in commits {
        let Ok(files) = stored(repo, *commit, &folders) else {
            return Ok(paths.clone());
        };
        if !stored_versions.contains(&files) {
            stored_versions.push(files);
        }
    }
    let mut versions = vec![(RuleFiles::new(), Source::WorktreeThenIdMapping)];
    for files in stored_versions {
        versions.push((files, Source::IdMapping));
    }

    for (files, source) in versions {
        let mut rules = repo.attributes_only(&as_index(repo, &files), source)?;
        let mut found = rules.selected_attribute_matches(["filter"]);
        for path in paths {
            let has_filter = rules.at_entry(*path, Some(Mode::FILE)).map(|at| {
                at.matching_attributes(&mut found);
                found
                    .iter_selected()
                    .any(|rule| matches!(rule.assignment.state, StateRef::Set | StateRef::Value(_)))
            });
            if has_filter.unwrap_or(true) {
                filtered.insert(*path);
            }
        }
    }
    Ok(filtered)
}

/// The path and the blob of each `.gitattributes`.
type RuleFiles = BTreeMap<BString, ObjectId>;

/// Reads only the trees of `folders`, since a whole commit can be large.
fn stored(repo: &Repository, commit: ObjectId, folders: &BTreeSet<&BStr>) -> Result<RuleFiles> {
    let mut files = RuleFiles::new();
    let mut pending = vec![(
        BString::default(),
        repo.find_commit(commit)?.tree_id()?.detach(),
    )];
    while let Some((folder, tree)) = pending.pop() {
        for entry in repo.find_tree(tree)?.decode()?.entries {
            let path = || child(folder.as_ref(), entry.filename);
            if entry.mode.is_tree() && folders.contains(path().as_bstr()) {
                pending.push((path(), entry.oid.into()));
            } else if entry.mode.is_blob() && entry.filename == RULES_FILE {
                files.insert(path(), entry.oid.into());
            }
        }
    }
    Ok(files)
}

/// Puts rule files into an index, which is how gix takes rules that are not on disk.
fn as_index(repo: &Repository, files: &RuleFiles) -> State {
    let mut index = State::new(repo.object_hash());
    for (path, id) in files {
        index.dangerously_push_entry(
            Stat::default(),
            *id,
            Flags::empty(),
            Mode::FILE,
            path.as_ref(),
        );
    }
    index
}

fn child(folder: &BStr, name: &BStr) -> BString {
    gix::path::join_bstr_unix_pathsep(folder, name).into_owned()
}
