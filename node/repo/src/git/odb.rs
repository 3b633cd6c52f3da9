//! Opens a user's repository for reading, and reads its objects.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use anyhow::Result;
use gix::bstr::{BStr, BString, ByteSlice};
use gix::diff::tree::{Recorder, State, recorder};
use gix::objs::TreeRefIter;
use gix::objs::tree::{EntryKind, EntryMode};
use gix::open::{Permissions, permissions};
use gix::sec::{Permission, Trust};
use gix::{ObjectId, Repository};
use presence_proto::footprint::{self, Mode};

use super::listing::{Stamp, stamp};
use super::settings::GitSettings;

/// Larger files are data or generated code, and reading them would cost more memory than the daemon has.
pub(crate) const MAX_FILE_BYTES: u64 = 32 << 20;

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

/// The stamps of the files of attributes that apply to `paths`, whether or not git tracks them.
pub(crate) fn attribute_stamps<'a>(
    repo: &Repository,
    root: &Path,
    paths: impl Iterator<Item = &'a Path>,
) -> Vec<Stamp> {
    let folders: BTreeSet<_> = paths.flat_map(|path| path.ancestors().skip(1)).collect();
    let users = repo.config_snapshot().string("core.attributesFile");
    let files = folders
        .iter()
        .map(|folder| root.join(folder).join(".gitattributes"))
        .chain([repo.common_dir().join("info/attributes")])
        .chain(users.map(|path| path.to_path_lossy().into_owned()));
    files.map(|file| stamp(&file)).collect()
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
    pub mode: Mode,
}

impl Entry {
    fn new(mode: EntryMode, id: ObjectId) -> Option<Self> {
        let mode = match mode.kind() {
            EntryKind::Tree => return None,
            EntryKind::Blob => Mode::File,
            EntryKind::BlobExecutable => Mode::Executable,
            EntryKind::Link => Mode::Link,
            EntryKind::Commit => Mode::Submodule,
        };
        Some(Self { id, mode })
    }
}

/// The paths that differ between two commits, each with its entry in `to`.
pub(crate) fn changes(
    repo: &Repository,
    from: ObjectId,
    to: ObjectId,
) -> Result<BTreeMap<BString, Option<Entry>>> {
    let deltas = deltas(repo, from, to)?.into_iter();
    Ok(deltas.map(|(path, [_, after])| (path, after)).collect())
}

/// The paths that differ between two commits, each with its entries in `from` and in `to`.
pub(crate) fn deltas(
    repo: &Repository,
    from: ObjectId,
    to: ObjectId,
) -> Result<BTreeMap<BString, [Option<Entry>; 2]>> {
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

    // A file that takes the place of a folder has two records.
    let mut deltas = BTreeMap::<_, [Option<Entry>; 2]>::new();
    for record in recorder.records {
        let (path, before, after) = match record {
            recorder::Change::Addition {
                entry_mode,
                oid,
                path,
                ..
            } => (path, None, Entry::new(entry_mode, oid)),
            recorder::Change::Deletion {
                entry_mode,
                oid,
                path,
                ..
            } => (path, Entry::new(entry_mode, oid), None),
            recorder::Change::Modification {
                previous_entry_mode,
                previous_oid,
                entry_mode,
                oid,
                path,
            } => (
                path,
                Entry::new(previous_entry_mode, previous_oid),
                Entry::new(entry_mode, oid),
            ),
        };
        if before != after {
            let delta = deltas.entry(path).or_default();
            *delta = [before.or(delta[0]), after.or(delta[1])];
        }
    }
    Ok(deltas)
}

/// Converts gix's type of id to the protocol's.
pub fn wire_id(id: ObjectId) -> footprint::ObjectId {
    footprint::ObjectId::from_bytes(id.as_bytes()).expect("git has only SHA-1 and SHA-256")
}
