//! Recognises a share's changes once they are on the remote, where they need no share.

use std::collections::BTreeSet;
use std::path::Path;

use anyhow::Result;
use gix::bstr::{BStr, BString, ByteSlice};
use gix::{ObjectId, Repository};
use presence_proto::footprint::{ChangedFile, Footprint, Symbols};
use presence_proto::time::Timestamp;
use serde::{Deserialize, Serialize};

use super::text::Patch;
use crate::checkout::Snapshot;
use crate::compare::Comparer;
use crate::git::odb;
use crate::git::reflog::Reflog;

/// We look only at this many of the checkout's latest commits.
const MAX_COMMITS: usize = 50;

/// What we store about a share to recognise its changes later. It holds ids and line ranges, but no source code.
#[derive(Clone, Serialize, Deserialize)]
pub struct Traces {
    files: Vec<Trace>,
    /// The changes to those files. They are needed when a trunk has changed the files in other places too.
    footprint: Footprint,
    /// The checkout's commit, and the time, when it was shared.
    head: Option<String>,
    at: Timestamp,
}

#[derive(Clone, Serialize, Deserialize)]
struct Trace {
    path: String,
    /// The file's [`version`] at the checkout's base, and in the share.
    before: Option<String>,
    after: Option<String>,
}

impl Traces {
    /// `patch` ends at the commit `shared`, which `objects` has.
    pub(super) fn of(
        patch: &Patch,
        objects: &Repository,
        shared: ObjectId,
        snapshot: &Snapshot,
    ) -> Result<Self> {
        let base = snapshot
            .base
            .as_ref()
            .map(|base| base.parse())
            .transpose()?;
        let paths: BTreeSet<_> = patch.files.iter().flat_map(|file| file.paths()).collect();
        let trace = |path: &&BStr| {
            let before = match base {
                Some(base) => version(objects, base, path)?,
                None => None,
            };
            Ok(Trace {
                path: path.to_string(),
                before,
                after: version(objects, shared, path)?,
            })
        };
        let changed = snapshot
            .footprint
            .files()
            .iter()
            .filter(|file| paths.contains(BStr::new(file.path.as_str())));
        let changed = changed.map(|file| ChangedFile {
            symbols: Symbols::default(),
            ..file.clone()
        });
        Ok(Self {
            files: paths.iter().map(trace).collect::<Result<_>>()?,
            footprint: Footprint::new(snapshot.footprint.tips(), changed.collect(), 0),
            head: snapshot.head.clone(),
            at: snapshot.scanned_at,
        })
    }

    pub fn paths(&self) -> impl Iterator<Item = &str> {
        self.files.iter().map(|file| file.path.as_str())
    }

    /// Whether the remote has every change, as it was shared or as the checkout went on to commit it. Work
    /// that was stashed or reverted does not count, since the share may then be its last copy.
    ///
    /// `trunk` is the trunk's latest tip, with a repository that has it.
    pub fn are_pushed(
        &self,
        snapshot: &Snapshot,
        trunk: Option<(&Path, ObjectId)>,
    ) -> Result<bool> {
        let parse = |id: &Option<String>| id.as_ref()?.parse::<ObjectId>().ok();
        let base = parse(&snapshot.base);
        let head = parse(&snapshot.head);
        let pushed_head = if snapshot.unpushed { None } else { head };
        let (folder, trunk) = match trunk {
            Some((folder, tip)) => (folder, Some(tip)),
            // A history that shares nothing with a trunk is its own base, which then proves no push.
            None if base == head && snapshot.unpushed => (&*snapshot.root, None),
            None => (&*snapshot.root, base),
        };
        let objects = odb::open(folder)?;
        let mut comparer = Comparer::new(&snapshot.root);
        comparer.also_read(folder);
        let mut lookup = comparer.open();
        let mut finished = None;
        for Trace {
            path,
            before,
            after,
        } in &self.files
        {
            let has_it = |tip: ObjectId| {
                version(&objects, tip, path.as_str().into()).is_ok_and(|found| found == *after)
            };
            let has_landed =
                |tip| has_it(tip) || lookup.has_landed(odb::wire_id(tip), &self.footprint, path);
            // Where the share undoes a pushed change, the trunk has that version without having the work.
            if before != after && (pushed_head.is_some_and(has_it) || trunk.is_some_and(has_landed))
            {
                continue;
            }
            let is_settled = snapshot
                .footprint
                .file(path)
                .is_none_or(|file| file.committed && !snapshot.unpushed);
            if !is_settled {
                return Ok(false);
            }
            let tips: Vec<_> = trunk.into_iter().chain(pushed_head).collect();
            let finished =
                finished.get_or_insert_with(|| self.finished(&objects, &snapshot.root, &tips));
            if !finished.contains(BStr::new(path)) {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// The paths of the commits that the checkout has made since it was shared, and that one of `tips` has.
    fn finished(&self, objects: &Repository, root: &Path, tips: &[ObjectId]) -> BTreeSet<BString> {
        let has = |tip: ObjectId, id: ObjectId| {
            objects
                .merge_base(tip, id)
                .ok()
                .flatten()
                .is_some_and(|base| base == id)
        };
        let shared_head = self.head.as_ref().and_then(|head| head.parse().ok());
        let changes_of = |id: ObjectId| {
            let commit = objects.find_commit(id).ok()?;
            let is_later = commit.author().ok()?.seconds() >= (self.at.0 / 1000) as i64
                && !shared_head.is_some_and(|head| has(head, id));
            if !is_later
                || commit.parent_ids().count() != 1
                || !tips.iter().any(|tip| has(*tip, id))
            {
                return None;
            }
            let parent = commit.parent_ids().next()?;
            odb::changes(objects, parent.detach(), id).ok()
        };
        let reflog = Reflog::read(root, "HEAD");
        reflog
            .committed_or_replayed()
            .take(MAX_COMMITS)
            .filter_map(changes_of)
            .flat_map(|changes| changes.into_keys())
            .collect()
    }
}

/// The mode and the id of what `commit` has at `path`.
fn version(objects: &Repository, commit: ObjectId, path: &BStr) -> Result<Option<String>> {
    let found = objects
        .find_commit(commit)?
        .tree()?
        .lookup_entry(path.split_str("/"))?;
    let file = found.filter(|entry| !entry.mode().is_tree());
    Ok(file.map(|entry| {
        format!(
            "{} {}",
            entry.mode().kind().as_octal_str(),
            entry.object_id()
        )
    }))
}
