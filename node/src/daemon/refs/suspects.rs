//! Narrows a download that was too large down to the refs that made it so.
//!
//! Git tells nothing about a ref's size before it is downloaded. So refs are asked for in groups,
//! and the members of a group that fails are next asked for in groups of half the size. The largest
//! groups go first, because they hold the refs that are least suspect.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::PathBuf;

use gix::ObjectId;
use presence_proto::label::RefName;

use super::objects::Listing;

/// This keeps the command line short, and a group of ordinary refs within one download.
const LARGEST_GROUP: usize = 64;

pub struct Suspects {
    /// This file keeps `oversize` over a restart.
    file: PathBuf,
    oversize: BTreeSet<ObjectId>,
    /// The largest group in which a ref is asked for, if it has been in one that failed.
    group_limits: BTreeMap<RefName, usize>,
}

impl Suspects {
    pub fn load(file: PathBuf) -> Self {
        let text = fs::read_to_string(&file).unwrap_or_default();
        let oversize = text.lines().filter_map(|line| line.parse().ok()).collect();
        Self {
            file,
            oversize,
            group_limits: BTreeMap::new(),
        }
    }

    pub fn is_empty(&self) -> bool {
        self.oversize.is_empty() && self.group_limits.is_empty()
    }

    pub fn is_oversize(&self, id: &ObjectId) -> bool {
        self.oversize.contains(id)
    }

    /// Forgets what is no longer on the remote, and the suspects that are not among the `pending` refs.
    pub fn keep_to(&mut self, listing: &Listing, pending: &BTreeMap<RefName, ObjectId>) {
        self.group_limits
            .retain(|name, _| pending.contains_key(name));
        let mut still_listed = BTreeSet::new();
        for (name, listed) in &listing.0 {
            if self.oversize.contains(&listed.id) {
                // Such a ref's next commit is likely to be as large, and must not hold up any other.
                self.group_limits.insert(name.clone(), 1);
                still_listed.insert(listed.id);
            }
        }
        if still_listed != self.oversize {
            self.oversize = still_listed;
            self.save();
        }
    }

    /// Takes the refs to ask for next out of `pending`. Familiar refs and new ones go in separate groups.
    pub fn next_group(
        &self,
        pending: &mut BTreeMap<RefName, ObjectId>,
        is_familiar: impl Fn(&RefName) -> bool,
    ) -> BTreeMap<RefName, ObjectId> {
        pending.retain(|_, id| !self.is_oversize(id));
        let rank = |name: &RefName| {
            let limit = *self.group_limits.get(name).unwrap_or(&LARGEST_GROUP);
            (limit, is_familiar(name))
        };
        let best = pending.keys().map(rank).max().unwrap_or_default();
        pending
            .extract_if(.., |name, _| rank(name) == best)
            .take(best.0)
            .collect()
    }

    pub fn clear(&mut self, name: &RefName) {
        self.group_limits.remove(name);
    }

    /// Notes that the download of `group` was too large.
    pub fn blame(&mut self, group: &BTreeMap<RefName, ObjectId>) {
        let half = group.len().div_ceil(2);
        for name in group.keys() {
            self.group_limits.insert(name.clone(), half);
        }
        if let Some(id) = only_commit(group) {
            self.oversize.insert(id);
            self.save();
        }
    }

    /// If this fails, a restart only has to find them again.
    fn save(&self) {
        if self.oversize.is_empty() {
            _ = fs::remove_file(&self.file);
        } else {
            let text: String = self.oversize.iter().map(|id| format!("{id}\n")).collect();
            _ = fs::write(&self.file, text);
        }
    }
}

/// The commit of all the refs in `group`, if it is the same one.
pub fn only_commit(group: &BTreeMap<RefName, ObjectId>) -> Option<ObjectId> {
    group
        .values()
        .next()
        .copied()
        .filter(|first| group.values().all(|id| id == first))
}
