//! Finds what the other side has changed and we do not have yet.

use std::collections::BTreeSet;
use std::path::Path;

use anyhow::Result;
use gix::ObjectId;
use gix::bstr::BStr;
use presence_proto::text::{Name, RepoPath};
use presence_system::error::Error;

use super::Side;
use super::capture::Capture;
use super::scratch::Scratch;
use super::text::Patch;
use crate::git::{local, odb};
use crate::patch::{LeftOut, Omission, Work};
use crate::paths::is_within;

/// What `diff` shows.
pub struct Shown {
    pub patch: Patch,
    pub left_out: Vec<LeftOut>,
    pub start: Start,
}

/// The commit from which a patch counts.
#[derive(PartialEq)]
pub enum Start {
    InOurHistory,
    /// The trunk has the commit, and our checkout does not yet.
    OnTheTrunk,
    /// The commit is not here, so the patch lacks what was pushed before it.
    Missing(Name),
}

/// `root` is our checkout. An empty `scope` means all files.
pub fn show(root: &Path, side: &Side, scope: &[RepoPath]) -> Result<Shown> {
    let scratch = Scratch::for_sides(root, std::slice::from_ref(side))?;
    if let Work::Shared { parent, patch, .. } = &side.work
        && scratch.commit_named(parent).is_none()
    {
        let patch = Patch::parse(&hex::decode(patch)?).within(scope);
        return Ok(Shown {
            patch,
            left_out: Vec::new(),
            start: Start::Missing(parent.clone()),
        });
    }
    let Capture {
        commit: theirs,
        mut left_out,
    } = scratch.theirs(side)?;
    left_out.retain(|file| is_within(&file.path, scope));
    let (commit, start) = scratch.start(root, side, theirs)?;
    Ok(Shown {
        patch: Patch::parse(&scratch.difference(commit, theirs)?).within(scope),
        left_out,
        start,
    })
}

/// The tip of the branch `name` in the clone of the checkout at `root`.
pub fn local_branch(root: &Path, name: &str) -> Option<ObjectId> {
    let reference = format!("refs/heads/{name}");
    let tip = local::ask(root, &["show-ref", "--verify", "--hash", &reference]);
    tip.ok()??.parse().ok()
}

impl Scratch {
    pub(super) fn for_sides(root: &Path, sides: &[Side]) -> Result<Self> {
        let mut lenders = BTreeSet::new();
        for side in sides {
            lenders.extend(side.branches.as_deref());
            if let Work::Checkout(theirs) = &side.work {
                lenders.insert(theirs.as_path());
            }
        }
        Self::new(root, lenders)
    }

    /// Finds or writes the commit that has the other side's work.
    pub(super) fn theirs(&self, side: &Side) -> Result<Capture> {
        let find = |id: &Name| {
            self.commit_named(id).ok_or_else(|| {
                Error::not_found(format!("the work of {} builds on a commit that is not here", side.with)).hint(
                    "Run `git fetch` and `presence fetch`. If it is on no remote any more, ask for a new share.",
                )
            })
        };
        let (parent, patch, unpushed) = match &side.work {
            Work::Checkout(root) => return self.capture(root),
            Work::Pushed(commit) => {
                return Ok(Capture {
                    commit: find(commit)?,
                    left_out: Vec::new(),
                });
            }
            Work::Shared {
                parent,
                patch,
                unpushed,
            } => (find(parent)?, Patch::parse(&hex::decode(patch)?), unpushed),
        };
        // A share may hold only some paths, and must not pass for all of its checkout's work.
        let base = self.merge_base(parent, &trunks(side))?.unwrap_or(parent);
        let pushed = odb::changes(&self.view, base, parent).unwrap_or_default();
        let shared: BTreeSet<_> = patch
            .files
            .iter()
            .flat_map(|file| file.paths())
            .map(|path| RepoPath::from(path.to_string()))
            .collect();
        let mut left_out = Vec::new();
        for (path, is_committed) in unpushed {
            let is_pushed = *is_committed && pushed.contains_key(BStr::new(path.as_str()));
            if !is_pushed && !shared.contains(path) {
                left_out.push(LeftOut::new(path, Omission::NotShared));
            }
        }
        Ok(Capture {
            commit: self.apply(parent, &patch)?,
            left_out,
        })
    }

    /// The latest commit of `theirs` that our checkout or a trunk has.
    pub(super) fn start(
        &self,
        root: &Path,
        side: &Side,
        theirs: ObjectId,
    ) -> Result<(ObjectId, Start)> {
        let mut ours = Vec::from_iter(local::resolve(root, "HEAD")?);
        ours.push(self.origin);
        let start = self
            .merge_base(theirs, &[&ours[..], &trunks(side)].concat())?
            .ok_or_else(|| unrelated(side))?;
        if self.merge_base(start, &ours)? == Some(start) {
            Ok((start, Start::InOurHistory))
        } else {
            Ok((start, Start::OnTheTrunk))
        }
    }

    fn commit_named(&self, id: &str) -> Option<ObjectId> {
        let id: ObjectId = id.parse().ok()?;
        if id.kind() != self.view.object_hash() || !self.has_commit(id) {
            return None;
        }
        Some(id)
    }
}

fn trunks(side: &Side) -> Vec<ObjectId> {
    side.trunks
        .iter()
        .filter_map(|id| id.parse().ok())
        .collect()
}

pub(super) fn unrelated(side: &Side) -> Error {
    Error::not_found(format!(
        "this checkout and {} have no commit in common",
        side.with
    ))
    .hint("In a shallow clone, run `git fetch --unshallow`.")
}
