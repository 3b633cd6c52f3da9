//! Finds what the other side has changed and we do not have yet.

use std::path::Path;

use anyhow::Result;
use gix::ObjectId;
use presence_proto::text::{Name, RepoPath};

use super::capture::Capture;
use super::scratch::Scratch;
use super::text::Patch;
use crate::api::{LeftOut, Located, Work};
use crate::checkout::git;
use crate::error::Error;
use crate::sessions::is_within;

/// What `diff` shows.
pub struct Shown {
    pub patch: Patch,
    pub left_out: Vec<LeftOut>,
    /// The patch counts from this commit, which is not here, and lacks what was pushed before it.
    pub missing_parent: Option<Name>,
}

/// `root` is our checkout. An empty `scope` means all files.
pub fn show(root: &Path, located: &Located, scope: &[RepoPath]) -> Result<Shown> {
    let scratch = Scratch::for_side(root, located)?;
    if let Work::Shared { parent, patch } = &located.work
        && scratch.commit_named(parent).is_none()
    {
        let patch = Patch::parse(&hex::decode(patch)?).within(scope);
        return Ok(Shown { patch, left_out: Vec::new(), missing_parent: Some(parent.clone()) });
    }
    let Capture { commit: theirs, mut left_out } = scratch.theirs(located)?;
    left_out.retain(|it| is_within(&it.path, scope));
    let head = git::ask(root, &["rev-parse", "--quiet", "--verify", "HEAD"])?;
    let known = head.iter().chain(&located.trunks).filter_map(|id| id.parse().ok());
    let start = scratch.fork(theirs, &Vec::from_iter(known.chain([scratch.origin])))?;
    let patch = Patch::parse(&scratch.difference(start.ok_or_else(|| unrelated(located))?, theirs)?);
    Ok(Shown { patch: patch.within(scope), left_out, missing_parent: None })
}

impl Scratch {
    pub(super) fn for_side(root: &Path, located: &Located) -> Result<Self> {
        let checkout = if let Work::Checkout(root) = &located.work { Some(root) } else { None };
        Self::new(root, located.branches.iter().chain(checkout).map(|path| path.as_path()))
    }

    pub(super) fn theirs(&self, located: &Located) -> Result<Capture> {
        let find = |id: &Name| {
            self.commit_named(id).ok_or_else(|| {
                Error::not_found(format!("the work of {} builds on a commit that is not here", located.with))
                    .hint("Run `git fetch` and `presence fetch`. If it is on no remote any more, ask for a new share.")
            })
        };
        let commit = match &located.work {
            Work::Checkout(root) => return self.capture(root),
            Work::Pushed(commit) => find(commit)?,
            Work::Shared { parent, patch } => {
                self.apply(find(parent)?, &Patch::parse(&hex::decode(patch)?))?
            }
        };
        Ok(Capture { commit, left_out: Vec::new() })
    }

    fn commit_named(&self, id: &str) -> Option<ObjectId> {
        let id: ObjectId = id.parse().ok()?;
        (id.kind() == self.view.object_hash() && self.has_commit(id)).then_some(id)
    }
}

pub(super) fn unrelated(located: &Located) -> Error {
    Error::not_found(format!("this checkout and {} have no commit in common", located.with))
        .hint("In a shallow clone, run `git fetch --unshallow`.")
}
