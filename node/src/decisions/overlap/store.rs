//! Keeps an inventory's repository open from one job to the next, since a push starts a job for each worktree.

use gix::{Repository, ThreadSafeRepository};
use presence_repo::branches::Inventory;
use presence_repo::git::odb;

use super::AsOf;

/// Drop it when no job is due, so that an idle daemon maps no packs.
#[derive(Default)]
pub struct Store(Option<([u64; 2], ThreadSafeRepository)>);

impl Store {
    /// A changed side or inventory may name objects in a pack that an earlier job has not seen.
    pub(super) fn open(&mut self, inventory: &Inventory, as_of: AsOf) -> Option<Repository> {
        let key = [as_of.generation, inventory.revision];
        let repo = match self.0.take() {
            Some((opened_for, repo)) if opened_for == key => repo,
            _ => odb::open(&inventory.objects).ok()?.into_sync(),
        };
        let (_, repo) = self.0.insert((key, repo));
        Some(repo.to_thread_local())
    }
}
