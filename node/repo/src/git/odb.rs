//! Opens a user's repository for reading, and reads its objects.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::Result;
use gix::bstr::{BStr, BString};
use gix::diff::tree::{Recorder, State, recorder};
use gix::objs::TreeRefIter;
use gix::open::{Permissions, permissions};
use gix::sec::{Permission, Trust};
use gix::{ObjectId, Repository};
use presence_proto::footprint;

use super::settings::GitSettings;

/// Larger files are data or generated code, and reading them would cost more memory than the daemon has.
pub(crate) const MAX_FILE_BYTES: u64 = 2 * 1024 * 1024;

/// Callers drop the repository when done, which frees its index and unmaps its packs.
pub fn open(root: &Path) -> Result<Repository> {
    let settings = GitSettings::of(root)?;
    let mut permissions = if cfg!(test) {
        Permissions::isolated()
    } else {
        Permissions::all()
    };
    // An inherited `GIT_INDEX_FILE` or `GIT_WORK_TREE` belongs to another repository.
    permissions.env.git_prefix = Permission::Deny;
    // gix reads only the repository's own files, and git has told us the rest.
    permissions.config = permissions::Config {
        includes: true,
        ..permissions::Config::isolated()
    };
    let options = gix::open::Options::default()
        .permissions(permissions)
        .with_trust(settings.is_trusted.then_some(Trust::Full))
        .cli_overrides(settings.overrides.iter().cloned())
        .config_overrides([
            "index.skipHash=true",
            "core.safecrlf=false",
            "core.deltaBaseCacheLimit=4m",
        ]);
    Ok(options.open(root)?)
}

/// Removes the filter programs from the configuration in memory, and returns their names.
/// They cannot be run: Git LFS, for one, stores what it cleans under `.git`.
pub(crate) fn disable_filters(repo: &mut Repository) -> Result<Vec<String>> {
    let mut config = repo.config_snapshot_mut();
    let sections = config
        .sections_and_ids_by_name("filter")
        .into_iter()
        .flatten();
    let filters: Vec<_> = sections
        .filter_map(|(section, id)| Some((section.header().subsection_name()?.to_string(), id)))
        .collect();
    for (_, id) in &filters {
        config.remove_section_by_id(*id);
    }
    config.commit()?;
    Ok(filters.into_iter().map(|(name, _)| name).collect())
}

/// Returns `None` if the object is too large, is not a blob, or is missing, as it may be in a partial clone.
pub(crate) fn blob(repo: &Repository, id: ObjectId) -> Option<Vec<u8>> {
    let header = repo.try_find_header(id).ok()??;
    if header.kind() != gix::objs::Kind::Blob || header.size() > MAX_FILE_BYTES {
        return None;
    }
    // We copy the data, since the blob's own buffer is as large as its whole chain of deltas.
    Some(repo.find_blob(id).ok()?.data.clone())
}

/// The file, link or submodule at `path` in `commit`.
pub(crate) fn entry(repo: &Repository, commit: ObjectId, path: &BStr) -> Result<Option<Entry>> {
    let found = repo
        .find_commit(commit)?
        .tree()?
        .lookup_entry(path.split(|&byte| byte == b'/'))?;
    Ok(found.and_then(|found| Entry::new(found.mode(), found.object_id())))
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Entry {
    pub id: ObjectId,
    /// This is false for a link or a submodule.
    pub is_file: bool,
}

impl Entry {
    fn new(mode: gix::objs::tree::EntryMode, id: ObjectId) -> Option<Self> {
        if mode.is_tree() {
            return None;
        }
        Some(Self {
            id,
            is_file: mode.is_blob(),
        })
    }
}

/// The paths that differ between two commits, each with its entry in `to`.
pub(crate) fn changes(
    repo: &Repository,
    from: ObjectId,
    to: ObjectId,
) -> Result<BTreeMap<BString, Option<Entry>>> {
    let from = repo.find_commit(from)?.tree()?;
    let to = repo.find_commit(to)?.tree()?;
    let entries = |data| TreeRefIter::from_bytes(data, repo.object_hash());
    let mut recorder = Recorder::default();
    gix::diff::tree(
        entries(&from.data),
        entries(&to.data),
        State::default(),
        &repo.objects,
        &mut recorder,
    )?;

    let mut changes = BTreeMap::new();
    for record in recorder.records {
        match record {
            recorder::Change::Addition {
                entry_mode,
                oid,
                path,
                ..
            }
            | recorder::Change::Modification {
                entry_mode,
                oid,
                path,
                ..
            } => {
                if let Some(entry) = Entry::new(entry_mode, oid) {
                    changes.insert(path, Some(entry));
                }
            }
            recorder::Change::Deletion {
                entry_mode, path, ..
            } if !entry_mode.is_tree() => {
                changes.entry(path).or_insert(None);
            }
            recorder::Change::Deletion { .. } => {}
        }
    }
    Ok(changes)
}

/// Converts gix's type of id to the protocol's.
pub fn wire_id(id: ObjectId) -> footprint::ObjectId {
    footprint::ObjectId::from_bytes(id.as_bytes()).expect("git has only SHA-1 and SHA-256")
}
