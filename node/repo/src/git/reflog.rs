//! What git's reflogs remember of where a branch came from.
//!
//! The commits alone cannot tell that. The branch that ours was cut from, a copy of ours, and a branch
//! that a colleague built on ours all share commits with it.

use std::path::Path;

use gix::ObjectId;

use super::local::ask;

/// Git keeps entries for 90 days, in which few people move their branches more often than this.
const MAX_ENTRIES: &str = "--max-count=5000";
/// An entry's message begins with one of these when the ref moved to a commit that was made here.
const LOCAL_WORK: [&str; 6] = ["commit", "merge", "cherry-pick", "revert", "am", "reset"];

struct Entry {
    /// The full name of the ref.
    reference: String,
    commit: ObjectId,
    parent: Option<ObjectId>,
    message: String,
}

impl Entry {
    fn is_local_work(&self) -> bool {
        LOCAL_WORK.iter().any(|verb| self.message.starts_with(verb))
    }

    /// The starting point that was named in the command that made the branch, or that detached `HEAD`.
    fn source(&self) -> Option<&str> {
        let after = |prefix| self.message.strip_prefix(prefix);
        let checked_out = || after("checkout: moving from ")?.rsplit(' ').next();
        after("branch: Created from ")
            .or_else(|| after("branch: Reset to "))
            .or_else(checked_out)
    }
}

/// The newest entry comes first. A ref may have no entries, as in a bare clone.
pub struct Reflog(Vec<Entry>);

impl Reflog {
    /// `refs` is the full name of a ref, `HEAD`, or `--branches`.
    pub fn read(root: &Path, refs: &str) -> Self {
        let format = "--format=%gD%x00%H%x00%P%x00%gs";
        let args = [
            "log",
            "--walk-reflogs",
            "--no-show-signature",
            MAX_ENTRIES,
            format,
            refs,
            "--",
        ];
        let listing = ask(root, &args).ok().flatten().unwrap_or_default();
        let entries = listing.lines().filter_map(|line| {
            let [selector, commit, parents, message] =
                line.split('\0').collect::<Vec<_>>().try_into().ok()?;
            Some(Entry {
                reference: selector.rsplit_once("@{")?.0.to_owned(),
                commit: commit.parse().ok()?,
                parent: parents
                    .split(' ')
                    .next()
                    .and_then(|parent| parent.parse().ok()),
                message: message.to_owned(),
            })
        });
        Self(entries.collect())
    }

    /// The commit at which the work on this ref began, and the name by which it was chosen.
    pub fn start(&self) -> Option<(ObjectId, Option<&str>)> {
        let entry = self
            .0
            .iter()
            .find(|entry| entry.source().is_some())
            .or(self.0.last())?;
        let commit = if entry.message.starts_with("commit") {
            entry.parent?
        } else {
            entry.commit
        };
        Some((commit, entry.source()))
    }

    /// Where a ref that is at `tip` stood before the latest run of commits that were made here.
    pub fn before_local_work(&self, tip: ObjectId) -> Option<ObjectId> {
        match self.0.iter().find(|entry| !entry.is_local_work()) {
            Some(entry) => Some(entry.commit),
            None => self.0.last().map_or(Some(tip), |oldest| oldest.parent),
        }
    }

    /// Whether `commit` was made on this ref, by a commit, a merge or a rebase.
    pub fn has_made(&self, commit: ObjectId) -> bool {
        let is_made =
            |entry: &Entry| entry.source().is_none() && !entry.message.ends_with("Fast-forward");
        self.0
            .iter()
            .any(|entry| entry.commit == commit && is_made(entry))
    }

    /// Every commit at which the ref has been.
    pub fn visited(&self) -> impl Iterator<Item = ObjectId> {
        self.0.iter().map(|entry| entry.commit)
    }

    /// The commits that `git commit` has made on the ref.
    pub fn committed(&self) -> impl Iterator<Item = ObjectId> {
        self.0
            .iter()
            .filter(|entry| entry.message.starts_with("commit"))
            .map(|entry| entry.commit)
    }

    /// The commits that `git commit` has made on the ref, and the copies that a rebase has made.
    pub fn committed_or_replayed(&self) -> impl Iterator<Item = ObjectId> {
        let is_own = |entry: &&Entry| {
            entry.message.starts_with("commit") || entry.message.contains("(pick)")
        };
        self.0.iter().filter(is_own).map(|entry| entry.commit)
    }

    /// The branch that was at `commit` before any other.
    pub fn first_at(&self, commit: ObjectId) -> Option<&str> {
        let first = self
            .0
            .iter()
            .rfind(|entry| entry.commit == commit && entry.source() != Some("HEAD"))?;
        Some(
            first
                .reference
                .strip_prefix("refs/heads/")
                .unwrap_or(&first.reference),
        )
    }
}
