//! Dates the moment at which a file took its number, to tell which of two sides came later.

use std::collections::BTreeMap;

use gix::bstr::BString;
use gix::{ObjectId, Repository};
use presence_proto::time::Timestamp;

use crate::git::odb;

/// A file that only older commits of a branch have changed counts as older than any other.
const MAX_COMMITS_READ: usize = 200;

#[derive(Clone, Copy)]
pub struct FirstChange {
    pub commit: ObjectId,
    pub at: Timestamp,
}

/// When each file was first changed by the commits that `tip` has and `base` lacks. These are the
/// authors' dates, which a rebase keeps.
pub fn first_changes(
    repo: &Repository,
    base: ObjectId,
    tip: ObjectId,
) -> BTreeMap<BString, FirstChange> {
    let mut dates = BTreeMap::new();
    let Ok(commits) = repo.rev_walk([tip]).with_hidden([base]).all() else {
        return dates;
    };
    for commit in commits.take(MAX_COMMITS_READ).flatten() {
        if let [parent] = commit.parent_ids[..]
            && let Ok(changes) = odb::changes(repo, parent, commit.id)
            && let Some(at) = authored_at(repo, commit.id)
        {
            let change = FirstChange {
                commit: commit.id,
                at,
            };
            for path in changes.into_keys() {
                let first = dates.entry(path).or_insert(change);
                if at < first.at {
                    *first = change;
                }
            }
        }
    }
    dates
}

fn authored_at(repo: &Repository, commit: ObjectId) -> Option<Timestamp> {
    let seconds = repo.find_commit(commit).ok()?.author().ok()?.seconds();
    // The end of that second is taken, so that a commit never seems older than its files.
    let millis = u64::try_from(seconds).ok()?.saturating_mul(1000);
    Some(Timestamp(millis.saturating_add(999)))
}
