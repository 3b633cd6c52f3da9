//! Recognises a change in a history that lacks its commits, as after a squash or a rebase.

use anyhow::Result;
use gix::ObjectId;
use presence_proto::footprint::Hunk;

use super::objects::{Delta, MAX_COMMITS_SEARCHED, Objects};
use crate::compare::merge::lines::touch;
use crate::git::diff::Edit;
use crate::git::odb::Entry;

/// A history that may hold a branch's changes.
pub struct Holder {
    pub tip: ObjectId,
    /// The commit at which the branch starts.
    start: ObjectId,
    /// The branch's tip.
    end: ObjectId,
    /// The commits from `start` to `tip`, which are listed on first use.
    commits: Option<Vec<ObjectId>>,
}

/// How much of a branch's change to one file a history already has.
pub enum Held {
    All,
    Hunks(Vec<Hunk>),
}

impl Holder {
    pub fn new(tip: ObjectId, start: ObjectId, end: ObjectId) -> Self {
        Self {
            tip,
            start,
            end,
            commits: None,
        }
    }

    /// Finds how much of `change` this history has, even if later commits changed those lines
    /// again. `now` is what its tip has at `path`.
    pub fn holds(
        &mut self,
        objects: &mut Objects,
        path: &str,
        change: Delta,
        now: Option<Entry>,
    ) -> Result<Held> {
        if now == change.after && (now.is_some() || self.moves_alike(objects, path)?) {
            return Ok(Held::All);
        }
        if now == change.before {
            return Ok(Held::Hunks(Vec::new()));
        }
        let Some(after) = change.after else {
            return Ok(Held::Hunks(Vec::new()));
        };
        // A partial clone may lack a version of the file, and then no edit counts as held.
        let theirs = objects
            .edits(change.before, after)
            .ok()
            .flatten()
            .unwrap_or_default();
        let made = now.and_then(|now| objects.edits(change.before, now).ok().flatten());
        let is_made = |edit: &Edit| made.as_ref().is_some_and(|made| made.contains(edit));
        let (mut held, mut open): (Vec<Edit>, Vec<Edit>) =
            theirs.iter().copied().partition(is_made);
        let is_overwritten = |edit: &Edit| {
            made.as_ref()
                .is_none_or(|made| made.iter().any(|other| touch(&other.hunk, &edit.hunk)))
        };
        if made.is_none() || open.iter().any(is_overwritten) {
            let commits = self
                .commits
                .get_or_insert_with(|| objects.ancestry(self.tip, &[self.start]).commits);
            for &commit in commits.iter().take(MAX_COMMITS_SEARCHED) {
                let Some(Delta {
                    before,
                    after: Some(version),
                }) = objects.delta_in(commit, path)
                else {
                    continue;
                };
                if version == after {
                    return Ok(Held::All);
                }
                let edits = objects
                    .edits(before, version)
                    .ok()
                    .flatten()
                    .unwrap_or_default();
                let is_among =
                    |edit: &mut Edit| edits.iter().any(|other| shape(other) == shape(edit));
                held.extend(open.extract_if(.., |edit| is_overwritten(edit) && is_among(edit)));
            }
        }
        if open.is_empty() && !held.is_empty() {
            return Ok(Held::All);
        }
        Ok(Held::Hunks(held.iter().map(|edit| edit.hunk).collect()))
    }

    /// Whether both histories lack `path` for the same reason. One of them may have renamed the
    /// file that the other deletes.
    fn moves_alike(&self, objects: &mut Objects, path: &str) -> Result<bool> {
        let mut new_name = |tip| objects.renamed(self.start, tip, path).ok().flatten();
        Ok(match new_name(self.end) {
            Some(new) => objects.entry(self.tip, &new)?.is_some(),
            None => new_name(self.tip).is_none(),
        })
    }
}

/// What identifies an edit wherever in the file it is.
fn shape(edit: &Edit) -> impl PartialEq + use<> {
    (edit.hunk.len, edit.new_len, edit.hunk.digest)
}
