//! Makes a commit of a peer's patch.
//!
//! Git applies it to an index and to no working tree, so no path in it is ever opened. Git also refuses
//! a path that leaves the repository, enters `.git` or passes through a link.

use std::collections::BTreeMap;

use anyhow::{Context, Result};
use gix::ObjectId;
use gix::bstr::{BString, ByteSlice};
use gix::objs::tree::{EntryKind, EntryMode};
use presence_system::error::Error;

use super::scratch::{Scratch, lacks_objects};
use super::text::Patch;
use crate::git::command::run;

impl Scratch {
    pub(super) fn apply(&self, parent: ObjectId, patch: &Patch) -> Result<ObjectId> {
        let writable = gix::open_opts(&self.working_tree, gix::open::Options::isolated())?;
        let git = |arguments: &[&str], input: &[u8]| {
            run(
                self.git_in_working_tree()
                    .env("GIT_INDEX_FILE", self.folder().join("index"))
                    .args(arguments),
                input,
            )
        };
        // The index needs only the files that the patch changes.
        let mut edits = BTreeMap::new();
        let mut index = Vec::new();
        for path in patch.files.iter().flat_map(|file| file.paths()) {
            let Some((kind, id)) = self.entry(parent, path)? else {
                continue;
            };
            if kind != EntryKind::Commit {
                let blob = self
                    .view
                    .find_blob(id)
                    .map_err(|error| lacks_objects(error.into()))?;
                writable.write_blob(&blob.data)?;
            }
            let mode_and_id = format!("{} {id}\t", kind.as_octal_str());
            index.extend([mode_and_id.as_bytes(), path, b"\0"].concat());
            edits.insert(BString::from(path), None);
        }
        git(&["update-index", "-z", "--index-info"], &index)?;
        git(
            &["apply", "--cached", "--whitespace=nowarn"],
            &patch.bytes(),
        )
        .map_err(|error| {
            Error::invalid("the shared patch is not sound")
                .because(error)
                .hint("Ask its owner to share it again.")
        })?;
        let listing = git(&["ls-files", "--stage", "-z"], b"")?;
        for line in listing.split_str("\0").filter(|line| !line.is_empty()) {
            let (path, kind, id) = staged(line).context("git's index cannot be read")?;
            edits.insert(path, Some((kind, id)));
        }
        self.commit_edits(parent, edits.into_iter().collect())
    }
}

/// Reads a line of the form `MODE ID STAGE<tab>PATH`.
fn staged(line: &[u8]) -> Option<(BString, EntryKind, ObjectId)> {
    let (fields, path) = line.split_once_str("\t")?;
    let mut fields = fields.to_str().ok()?.split(' ');
    let mode = EntryMode::try_from(u32::from_str_radix(fields.next()?, 8).ok()?).ok()?;
    Some((path.into(), mode.kind(), fields.next()?.parse().ok()?))
}
