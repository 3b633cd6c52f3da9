//! Finds clashes with a pushed branch: definitions that one side breaks and the other starts to
//! use.

use std::collections::BTreeMap;
use std::sync::Arc;

use presence_proto::footprint::{Change, ChangedFile, Footprint, Symbols, Tips};
use presence_proto::text::RepoPath;

use super::attribution::BranchWork;
use super::objects::{self, Delta, Deltas, Objects};
use crate::checkout::Snapshot;
use crate::compare::overlap::Overlap;
use crate::compare::{Level, Liveness, Lookup};
use crate::symbols;

/// No more files of one branch are parsed than this, since each takes milliseconds.
pub const MAX_PARSED_FILES: usize = 300;

/// What a branch breaks and starts to use, in the form in which a peer would send it.
pub struct BranchSymbols {
    footprint: Arc<Footprint>,
    /// The branch changes more source files than were parsed.
    pub is_truncated: bool,
}

impl BranchSymbols {
    pub fn of(objects: &mut Objects, side: &BranchWork) -> Self {
        let is_new = |(here, _): &(&String, _)| side.changed.contains(here.as_str());
        let deltas = side.files.iter().map(|(here, file)| (here, file.delta));
        Self::of_deltas(objects, deltas.filter(is_new))
    }

    /// Our own symbols, as the scan found them.
    pub fn of_snapshot(ours: &Snapshot) -> Self {
        Self {
            footprint: ours.footprint.clone(),
            is_truncated: false,
        }
    }

    /// Our own symbols, with those of the `committed` changes that the scan has not seen. The scan
    /// of a shallow clone cannot reach our base, since only the cache has that history.
    pub fn of_shallow(
        objects: &mut Objects,
        ours: &Snapshot,
        committed: &Deltas,
        tips: Tips,
    ) -> Self {
        let deltas = committed.iter().map(|(path, delta)| (path, *delta));
        let unseen = Self::of_deltas(objects, deltas);
        let mut files = BTreeMap::new();
        for file in unseen
            .footprint
            .files()
            .iter()
            .chain(ours.footprint.files())
        {
            if file.symbols != Symbols::default() {
                files.insert(&file.path, file.clone());
            }
        }
        Self {
            footprint: Arc::new(Footprint::new(tips, files.into_values().collect(), 0)),
            is_truncated: unseen.is_truncated,
        }
    }

    pub fn is_empty(&self) -> bool {
        let files = self.footprint.files();
        files.iter().all(|file| file.symbols == Symbols::default())
    }

    fn of_deltas<'a>(
        objects: &mut Objects,
        deltas: impl Iterator<Item = (&'a String, Delta)>,
    ) -> Self {
        let mut sources = deltas.filter(|(here, _)| symbols::can_parse(here));
        let mut analysed = Vec::new();
        for (here, Delta { before, after }) in sources.by_ref().take(MAX_PARSED_FILES) {
            let key = (
                here.clone(),
                before.map(|entry| entry.id),
                after.map(|entry| entry.id),
            );
            let analysis = objects.memory.analyses.get(key, || {
                let old = objects::version(objects.repo, before)?;
                let new = objects::version(objects.repo, after)?;
                match (old.text(), new.text()) {
                    (Some(old), Some(new)) => Ok(Arc::new(symbols::analyse(here, old, new))),
                    _ => Ok(Arc::default()),
                }
            });
            if let Ok(analysis) = analysis {
                analysed.push((RepoPath::new(here), analysis));
            }
        }
        let mut files = Vec::new();
        let settled = symbols::settle(analysed.iter().map(|(_, analysis)| &**analysis));
        for ((path, _), symbols) in analysed.iter().zip(settled) {
            files.push(ChangedFile {
                path: path.clone(),
                committed: false,
                change: Change::Unknown,
                symbols,
            });
        }
        Self {
            footprint: Arc::new(Footprint::new(Tips::default(), files, 0)),
            is_truncated: sources.next().is_some(),
        }
    }

    pub fn clashes(&self, lookup: &mut Lookup, ours: &Self) -> Vec<Overlap> {
        let mut overlaps = lookup
            .compare(&ours.footprint, &self.footprint, Liveness::Live)
            .overlaps;
        overlaps.retain(|overlap| overlap.level == Level::Symbol);
        overlaps
    }
}
