//! Sorts branches by what their tips say: recent, too old, or not here.

use std::cmp::Reverse;
use std::collections::BTreeSet;
use std::path::Path;

use anyhow::Result;
use gix::{ObjectId, Repository};
use presence_system::now;
use tokio::task::spawn_blocking;

use super::choice::{Candidate, RECENT_FOR, Role};
use super::inventory::Branch;
use super::objects;

#[derive(Default)]
pub struct Shelf {
    /// In the order of an inventory.
    pub branches: Vec<Branch>,
    /// The tips among them that are on the remote which we fetch from.
    pub fetched: BTreeSet<ObjectId>,
    /// Those that may matter, and whose tips are not here.
    pub absent: Vec<Candidate>,
    /// Tips that are too old to matter, and need not be read or downloaded again.
    pub old: BTreeSet<ObjectId>,
}

impl Shelf {
    pub fn sort(repo: &Repository, candidates: &[Candidate], old: &BTreeSet<ObjectId>) -> Self {
        let mut shelf = Self::default();
        for candidate in candidates {
            let Candidate {
                name,
                short_name,
                tip,
                role,
                is_fetched,
            } = candidate.clone();
            if role == Role::Other && old.contains(&tip) {
                shelf.old.insert(tip);
                continue;
            }
            match objects::latest_commit(repo, tip) {
                None => shelf.absent.push(candidate.clone()),
                Some(commit) if role == Role::Other && commit.at + RECENT_FOR < now() => {
                    _ = shelf.old.insert(tip)
                }
                Some(commit) => {
                    let (is_trunk, author, at) = (role <= Role::Trunk, commit.author, commit.at);
                    shelf.branches.push(Branch {
                        name,
                        short_name,
                        is_trunk,
                        tip,
                        author,
                        at,
                    });
                    shelf.fetched.extend(is_fetched.then_some(tip));
                }
            }
        }
        shelf
            .branches
            .sort_by_key(|branch| (!branch.is_trunk).then_some(Reverse(branch.at)));
        shelf
    }

    /// The tips of `absent` that the remote can send, the most important first.
    pub fn obtainable(&self, is_wanted: impl Fn(&Candidate) -> bool) -> Vec<ObjectId> {
        let mut seen = BTreeSet::new();
        let wanted = self
            .absent
            .iter()
            .filter(|it| it.is_fetched && is_wanted(it));
        wanted
            .map(|it| it.tip)
            .filter(|tip| seen.insert(*tip))
            .collect()
    }
}

/// Reads the repository at `path` off the thread that answers hooks.
pub async fn reading<T: Send + 'static>(
    path: &Path,
    read: impl FnOnce(&Repository) -> T + Send + 'static,
) -> Result<T> {
    let path = path.to_owned();
    spawn_blocking(move || Ok(read(&objects::open(&path)?))).await?
}
