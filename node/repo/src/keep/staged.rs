//! Keeps content that is staged, and that no look has found in the working tree.
//!
//! That comes of `git apply --cached`, or of a command that stages a file and then overwrites it. The next
//! `git reset` would leave no trace of it.

use std::path::Path;

use anyhow::Result;
use gix::bstr::ByteSlice;
use presence_system::now;

use super::store::Store;
use super::texts::{Repository, Texts};
use super::version::{State, Successor, Version};
use super::{MAX_FILE_BYTES, MAX_STORE_BYTES};
use crate::checkout::disk::{ObjectKind, StagedFile};

/// Staged content is looked for among this many of a path's latest versions in each state.
const MAX_COMPARED: u32 = 20;

/// Call it after a survey, which has stored most staged content as present. Returns the bytes that it adds.
pub fn keep_staged(store: &Store, root: &Path) -> Result<u64> {
    let repository = Repository::of_checkout(root)?;
    let texts = Texts {
        store,
        repository: &repository,
    };
    let mut added_bytes = 0;
    // If git cannot read the index, the working tree must be kept all the same.
    for file in repository.disk.staged_files().unwrap_or_default() {
        if is_known(store, root, &file)? || store.used_bytes()? >= MAX_STORE_BYTES {
            continue;
        }
        if let Some((version, content)) = as_version(&texts, &file)? {
            store.transaction(|| {
                store.put_content(&file.object.id, &content)?;
                store.add(root, &version)
            })?;
            added_bytes += content.len() as u64;
        }
    }
    Ok(added_bytes)
}

fn is_known(store: &Store, root: &Path, file: &StagedFile) -> Result<bool> {
    for state in [State::Present, State::Lost, State::Draft] {
        let versions = store.versions_of(root, file.path.as_bstr(), state, MAX_COMPARED)?;
        if versions.iter().any(|it| it.id() == Some(&file.object.id)) {
            return Ok(true);
        }
    }
    Ok(false)
}

/// Returns `None` if the working tree has all of its work, or cannot be compared with it.
fn as_version(texts: &Texts, file: &StagedFile) -> Result<Option<(Version, Vec<u8>)>> {
    let disk = &texts.repository.disk;
    let path = file.path.as_bstr();
    let Ok(on_disk) = disk.read(path, MAX_FILE_BYTES) else {
        return Ok(None);
    };
    let text = match (&on_disk.object, &on_disk.content) {
        (None, _) if !disk.is_sparse() => &[][..],
        (Some(_), Some(content)) => content,
        _ => return Ok(None),
    };
    let base = disk.committed(path).map(|object| object.id);
    let remains = texts.remains(base.as_deref(), Some(&file.object.id), Some(text))?;
    // The index has what a filter such as Git LFS has made of a file, which is no use in the working tree.
    if remains.is_whole || disk.rules()?.convert(path) {
        return Ok(None);
    }
    // `git add --intent-to-add` stages an empty file.
    let blob = disk.blob(&file.object.id, MAX_FILE_BYTES);
    let Some(blob) = blob.filter(|blob| !blob.is_empty()) else {
        return Ok(None);
    };
    let content = disk.as_checked_out(&blob, path)?;
    let is_executable = file.object.kind == ObjectKind::Executable;
    let version = Version {
        number: 0,
        path: file.path.clone(),
        state: if remains.is_mostly_gone() {
            State::Lost
        } else {
            State::Draft
        },
        object: Some(file.object.clone()),
        base: base.clone(),
        kept_bytes: Some(content.len() as u64),
        mode: if is_executable { 0o755 } else { 0o644 },
        stamp: None,
        changed_at: now(),
        edits: Vec::new(),
        successor: Some(Successor {
            at: now(),
            id: on_disk.object.map(|object| object.id),
            base,
            is_discard: false,
        }),
    };
    Ok(Some((version, content)))
}
