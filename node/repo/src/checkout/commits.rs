//! The commits that were made in a checkout, as opposed to pulled, rebased or switched to.

use std::path::Path;

use anyhow::Result;
use presence_proto::text::RepoPath;

use crate::git::local;

/// More than anyone makes between two scans.
const LOOK_BACK: &str = "--max-count=20";

pub struct Commit {
    pub id: String,
    pub files: Vec<RepoPath>,
}

/// Oldest first, while `HEAD` moved from `before` to `after`. Only the reflog tells how it moved.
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
    let describe = |(id, _): (&str, &str)| {
        let files = local::ask(
            root,
            &[
                "diff-tree",
                "-r",
                "-z",
                "--name-only",
                "--no-commit-id",
                "--root",
                id,
            ],
        )?;
        let files = files
            .iter()
            .flat_map(|files| files.split_terminator('\0'))
            .map(RepoPath::from)
            .collect();
        Ok(Commit {
            id: id.into(),
            files,
        })
    };
    made.into_iter().rev().map(describe).collect()
}
