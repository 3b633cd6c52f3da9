//! Sorts branches by their tips into those that are recent, too old, or not downloaded yet.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use anyhow::Result;
use gix::{ObjectId, Repository};
use presence_proto::time::Timestamp;
use presence_system::now;
use tokio::task::spawn_blocking;

use super::candidates::{Candidate, RECENT_FOR, Role};
use super::inventory::Branch;
use super::objects;

/// Tips that were too old to matter, with their dates. The dates are kept because the clock may
/// have been wrong.
pub type OldTips = BTreeMap<ObjectId, Timestamp>;

pub fn is_old(date: Timestamp) -> bool {
    date + RECENT_FOR < now()
}

#[derive(Default)]
pub struct Triage {
    /// The branches that matter and whose tips are here, in the order of an inventory.
    pub branches: Vec<Branch>,
    /// The tips of those `branches` that are on the remote which we fetch from.
    pub fetched: BTreeSet<ObjectId>,
    /// The branches that may matter, and whose tips are not here.
    pub absent: Vec<Candidate>,
    /// Tips that are too old to matter, and need not be read or downloaded again.
    pub old: OldTips,
}

impl Triage {
    pub fn sort(repo: &Repository, candidates: &[Candidate], old: &OldTips) -> Self {
        let mut triage = Self::default();
        for candidate in candidates {
            let Candidate {
                name,
                short_name,
                tip,
                role,
                is_fetched,
            } = candidate.clone();
            if role == Role::Other
                && let Some(&date) = old.get(&tip)
                && is_old(date)
            {
                triage.old.insert(tip, date);
                continue;
            }
            match objects::latest_commit(repo, tip) {
                None => triage.absent.push(candidate.clone()),
                Some(commit) if role == Role::Other && is_old(commit.at) => {
                    triage.old.insert(tip, commit.at);
                }
                Some(commit) => {
                    triage.branches.push(Branch {
                        name,
                        short_name,
                        is_trunk: role <= Role::Trunk,
                        tip,
                        author: commit.author,
                        subject: commit.subject,
                        at: commit.at,
                    });
                    if is_fetched {
                        triage.fetched.insert(tip);
                    }
                }
            }
        }
        // The trunks keep their order, and the other branches follow, newest first.
        triage.branches.sort_by_key(|branch| {
            if branch.is_trunk {
                None
            } else {
                Some(Reverse(branch.at))
            }
        });
        triage
    }

    /// The tips of `absent` that the remote can send, the most important first.
    pub fn obtainable(&self, is_wanted: impl Fn(&Candidate) -> bool) -> Vec<ObjectId> {
        let mut seen = BTreeSet::new();
        let wanted = self
            .absent
            .iter()
            .filter(|branch| branch.is_fetched && is_wanted(branch));
        wanted
            .map(|branch| branch.tip)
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
