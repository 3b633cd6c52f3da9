//! Where the work of one checkout meets that of the others. It is only ever advice.
//!
//! A *side* is a checkout with the sessions that work in it (`sides`). Comparing two sides' footprints
//! reads git objects, so a worker does it (`comparisons`). This module only reads those results, and
//! adds the few paths that a session has named but not yet changed.

mod comparisons;
mod sides;
#[cfg(test)]
mod tests;

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::sync::Arc;

use presence_proto::overlap::{Level, Overlap};
use presence_proto::text::RepoPath;
use presence_proto::time::Timestamp;

pub use self::comparisons::{AsOf, Comparisons};
pub use self::sides::{Side, SideId, Sides};

/// All that one checkout meets.
pub struct Overlaps<'a> {
    pub contacts: Vec<Contact<'a>>,
    /// False while the worker is behind. What is missing then may not be gone.
    pub is_current: bool,
}

/// Where it meets one other side.
pub struct Contact<'a> {
    pub side: &'a Side,
    /// The verdict on files that both have changed.
    pub compared: Option<&'a Arc<[Overlap]>>,
    /// Files that one side has only named so far.
    pub named: BTreeSet<&'a RepoPath>,
}

impl<'a> Overlaps<'a> {
    /// `intended` are paths to treat as ours although we have not touched them yet.
    pub fn of(
        root: &Path,
        intended: &'a [RepoPath],
        sides: &'a Sides,
        comparisons: &'a Comparisons,
        now: Timestamp,
    ) -> Self {
        let is_current = comparisons.reach(root, sides, AsOf::now(sides, now));
        let Some(ours) = sides.at(root) else { return Self { contacts: Vec::new(), is_current } };
        let results = comparisons.results(root, sides);
        let contact = |side: &'a Arc<Side>| {
            // For a file in both footprints their verdict stands, also if it is that the changes agree.
            let is_theirs = |path: &&RepoPath| {
                side.pending.contains(*path) || (side.has_changed(path) && !ours.has_changed(path))
            };
            let we_named = ours.pending.iter().chain(intended).filter(is_theirs);
            let they_named = side.pending.iter().filter(|path| ours.has_changed(path));
            let named: BTreeSet<_> = we_named.chain(they_named).collect();
            let compared = results.and_then(|results| results.with(&side.id));
            (compared.is_some() || !named.is_empty()).then_some(Contact { side, compared, named })
        };
        let others = sides.with_sessions().filter(|side| side.id != ours.id);
        Self { contacts: others.filter_map(contact).collect(), is_current }
    }
}

impl Contact<'_> {
    /// One for each path, in order.
    pub fn overlaps(&self) -> Vec<Overlap> {
        let compared = self.compared.map_or(&[][..], |compared| compared);
        let file = |path: &&RepoPath| Overlap { level: Level::File, path: (*path).clone(), symbol: None };
        let all = self.named.iter().map(file).chain(compared.iter().cloned());
        all.map(|overlap| (overlap.path.clone(), overlap)).collect::<BTreeMap<_, _>>().into_values().collect()
    }

    pub fn meets_in(&self, path: &RepoPath) -> bool {
        let is_compared =
            |compared: &Arc<[Overlap]>| compared.binary_search_by(|it| it.path.cmp(path)).is_ok();
        self.named.contains(path) || self.compared.is_some_and(is_compared)
    }
}
