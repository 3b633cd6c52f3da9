//! Definitions that one side breaks and the other starts to use.

use std::collections::BTreeMap;
use std::sync::Arc;

use presence_proto::footprint::{Change, ChangedFile, Footprint, Symbols, Tips};
use presence_proto::text::{Name, RepoPath};
use presence_proto::unmerged::Break;

use super::objects::{self, Objects};
use super::plan::Side;
use crate::checkout::Snapshot;
use crate::compare::overlap::Overlap;
use crate::compare::{Level, Liveness, Lookup};
use crate::symbols;

/// Of one side. Parsing takes milliseconds for each file.
pub const MAX_PARSED_FILES: usize = 300;

/// A side's symbols, in the form in which a peer's arrive.
pub struct Outlined {
    footprint: Footprint,
    breaks: BTreeMap<(RepoPath, Name), Break>,
    /// It changes more source files than were parsed.
    pub is_cut: bool,
}

pub fn has_symbols(ours: &Snapshot) -> bool {
    ours.footprint
        .files()
        .iter()
        .any(|file| file.symbols != Symbols::default())
}

impl Outlined {
    pub fn of(objects: &mut Objects, side: &Side) -> Self {
        let is_new_source =
            |here: &String| symbols::can_parse(here) && side.changed.contains(here.as_str());
        let mut sources = side.files.iter().filter(|(here, _)| is_new_source(here));
        let mut analysed = Vec::new();
        for (here, file) in sources.by_ref().take(MAX_PARSED_FILES) {
            let [before, after] = [file.delta.before, file.delta.after];
            let question = (here.clone(), before.map(|it| it.id), after.map(|it| it.id));
            let analysis = objects.memory.analyses.get(question, || {
                let (old, new) = (
                    objects::version(objects.repo, before)?,
                    objects::version(objects.repo, after)?,
                );
                let texts = old.text().zip(new.text());
                Ok(Arc::new(
                    texts
                        .map(|(old, new)| symbols::analyse(here, old, new))
                        .unwrap_or_default(),
                ))
            });
            analysed.extend(analysis.map(|analysis| (RepoPath::new(here), analysis)));
        }
        let (mut files, mut breaks) = (Vec::new(), BTreeMap::new());
        let settled = symbols::settle(analysed.iter().map(|(_, analysis)| &**analysis));
        for ((path, analysis), symbols) in analysed.iter().zip(settled) {
            for definition in symbols.broken().iter().map(|broken| &broken.definition) {
                let key = (path.clone(), definition.name.clone());
                breaks.extend(
                    analysis
                        .how_broken(definition)
                        .map(|how| (key, how.clone())),
                );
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
            is_cut: sources.next().is_some(),
        }
    }

    pub fn clashes(&self, lookup: &mut Lookup, ours: &Snapshot) -> Vec<Overlap> {
        let mut overlaps = lookup
            .compare(&ours.footprint, &self.footprint, Liveness::Live)
            .overlaps;
        overlaps.retain(|finding| finding.level == Level::Symbol);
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
