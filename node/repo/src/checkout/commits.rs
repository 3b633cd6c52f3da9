//! The commits that were made in a checkout, as opposed to pulled, rebased or switched to.

use std::path::Path;

use anyhow::Result;
use presence_proto::text::RepoPath;

use crate::git::local;

/// Nobody makes more commits than this between two scans.
const LOOK_BACK: &str = "--max-count=20";

pub struct Commit {
    pub id: String,
    pub files: Vec<RepoPath>,
}

/// Returns the commits that were made while `HEAD` moved from `before` to `after`, oldest first. Only the
/// reflog tells how it moved.
pub fn commits_made(root: &Path, before: &str, after: &str) -> Result<Vec<Commit>> {
    let reflog = local::ask(
        root,
        &[
            "log",
            "--walk-reflogs",
            "--no-show-signature",
            LOOK_BACK,
            "--format=%H %gs",
            "HEAD",
            "--",
        ],
    )?;
    let moves = reflog
        .iter()
        .flat_map(|reflog| reflog.lines())
        .filter_map(|line| line.split_once(' '));
    let moves = moves
        .skip_while(|(id, _)| !id.starts_with(after))
        .take_while(|(id, _)| !id.starts_with(before));
    let made: Vec<_> = moves.filter(|(_, how)| how.starts_with("commit")).collect();
    let mut commits = Vec::new();
    for (id, _) in made.into_iter().rev() {
        commits.push(Commit {
            id: id.into(),
            files: files_of(root, id)?,
        });
    }
    Ok(commits)
}

fn files_of(root: &Path, commit: &str) -> Result<Vec<RepoPath>> {
    let arguments = [
        "diff-tree",
        "-r",
        "-z",
        "--name-only",
        "--no-commit-id",
        "--root",
        commit,
    ];
    let listing = local::ask(root, &arguments)?.unwrap_or_default();
    Ok(listing.split_terminator('\0').map(RepoPath::from).collect())
}
