//! Finds clashes with a pushed branch: definitions that one side breaks and the other starts to
//! use.

use std::collections::BTreeMap;
use std::sync::Arc;

use presence_proto::footprint::{Change, ChangedFile, Footprint, Symbols, Tips};
use presence_proto::text::{Name, RepoPath};
use presence_proto::unmerged::Break;

use super::attribution::BranchWork;
use super::objects::{self, Delta, Objects};
use crate::checkout::Snapshot;
use crate::compare::overlap::Overlap;
use crate::compare::{Level, Liveness, Lookup};
use crate::symbols;

/// No more files of one branch are parsed than this, since each takes milliseconds.
pub const MAX_PARSED_FILES: usize = 300;

/// What a branch breaks and starts to use, in the form in which a peer would send it.
pub struct BranchSymbols {
    footprint: Footprint,
    breaks: BTreeMap<(RepoPath, Name), Break>,
    /// The branch changes more source files than were parsed.
    pub is_truncated: bool,
}

pub fn has_symbols(ours: &Snapshot) -> bool {
    ours.footprint
        .files()
        .iter()
        .any(|file| file.symbols != Symbols::default())
}

impl BranchSymbols {
    pub fn of(objects: &mut Objects, side: &BranchWork) -> Self {
        let is_new_source =
            |here: &String| symbols::can_parse(here) && side.changed.contains(here.as_str());
        let mut sources = side.files.iter().filter(|(here, _)| is_new_source(here));
        let mut analysed = Vec::new();
        for (here, file) in sources.by_ref().take(MAX_PARSED_FILES) {
            let Delta { before, after } = file.delta;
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
        let mut breaks = BTreeMap::new();
        let settled = symbols::settle(analysed.iter().map(|(_, analysis)| &**analysis));
        for ((path, analysis), symbols) in analysed.iter().zip(settled) {
            for definition in symbols.broken().iter().map(|broken| &broken.definition) {
                if let Some(how) = analysis.how_broken(definition) {
                    breaks.insert((path.clone(), definition.name.clone()), how.clone());
                }
            }
            files.push(ChangedFile {
                path: path.clone(),
                committed: false,
                change: Change::Unknown,
                symbols,
            });
        }
        Self {
            footprint: Footprint::new(Tips::default(), files, 0),
            breaks,
            is_truncated: sources.next().is_some(),
        }
    }

    pub fn clashes(&self, lookup: &mut Lookup, ours: &Snapshot) -> Vec<Overlap> {
        let mut overlaps = lookup
            .compare(&ours.footprint, &self.footprint, Liveness::Live)
            .overlaps;
        overlaps.retain(|overlap| overlap.level == Level::Symbol);
        for Overlap { path, clash, .. } in &mut overlaps {
            let Some(clash) = clash else { continue };
            let (breaks, path) = if clash.we_define {
                (&*ours.breaks, &*path)
            } else {
                (&self.breaks, &clash.their_path)
            };
            clash.how = breaks.get(&(path.clone(), clash.name.clone())).cloned();
        }
        overlaps
    }
}
