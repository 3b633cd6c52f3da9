//! The refs and the configuration that all worktrees of a clone share.
//!
//! The name of a changed file does not tell which worktree it concerns: a reftable, `packed-refs` and `config` each hold something
//! of every branch. So git is asked once for the clone, and its answer tells which worktrees to scan.

use std::collections::BTreeMap;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::path::Path;

use anyhow::Result;
use gix::ObjectId;

use crate::git::local::ask;

pub struct Refs {
    pub branches: BTreeMap<String, ObjectId>,
    /// A digest of the remote-tracking refs, any of which can decide what a worktree has not pushed.
    pub remotes: u64,
}

impl Refs {
    pub fn read(root: &Path) -> Result<Self> {
        let arguments = [
            "for-each-ref",
            "--format=%(refname) %(objectname)",
            "refs/heads",
            "refs/remotes",
        ];
        let listing = ask(root, &arguments)?.unwrap_or_default();
        let branches = listing.lines().filter_map(|line| {
            let (name, id) = line.strip_prefix("refs/heads/")?.split_once(' ')?;
            Some((name.to_owned(), id.parse().ok()?))
        });
        Ok(Self {
            branches: branches.collect(),
            remotes: digest_without("refs/heads/", &listing),
        })
    }
}

/// A digest of the clone's settings. It leaves out those of branches, since git changes them together with
/// refs, and a changed ref causes a scan anyway.
pub fn config_digest(root: &Path) -> Result<u64> {
    let listing = ask(root, &["config", "--local", "--list"])?.unwrap_or_default();
    Ok(digest_without("branch.", &listing))
}

fn digest_without(prefix: &str, listing: &str) -> u64 {
    let lines: Vec<_> = listing
        .lines()
        .filter(|line| !line.starts_with(prefix))
        .collect();
    BuildHasherDefault::<DefaultHasher>::default().hash_one(lines)
}
