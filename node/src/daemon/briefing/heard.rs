//! The overlaps that one agent has been told of, so that it hears each once, and again only if it worsens.

use std::collections::BTreeMap;
use std::sync::Arc;

use presence_proto::overlap::{Level, Overlap};
use presence_proto::text::RepoPath;

use crate::daemon::overlap::{Contact, Overlaps, Side, SideId};

#[derive(Default)]
pub struct Heard {
    sides: BTreeMap<SideId, HeardOf>,
}

#[derive(Default)]
struct HeardOf {
    /// The highest level that was told, for each path.
    levels: BTreeMap<RepoPath, Level>,
    /// What `levels` was last brought up to. While these stay, a hook need not look at any path.
    compared: Option<Arc<[Overlap]>>,
    named: Vec<RepoPath>,
    /// `levels` has nothing that had gone by then.
    is_pruned: bool,
}

impl Heard {
    /// The overlaps that are new or worse, which from now on count as heard. `None` if nothing has
    /// changed at all. `before_restart` gives what an earlier daemon told.
    pub fn take_in<'a>(
        &mut self,
        overlaps: &Overlaps<'a>,
        before_restart: impl Fn(&SideId, &RepoPath) -> Option<Level>,
    ) -> Option<Vec<(&'a Side, Overlap)>> {
        let mut news = None::<Vec<_>>;
        for contact in &overlaps.contacts {
            if self
                .sides
                .get(&contact.side.id)
                .is_some_and(|heard| heard.covers(contact, overlaps.is_current))
            {
                continue;
            }
            let (heard, news) =
                (self.sides.entry(contact.side.id.clone()).or_default(), news.get_or_insert_default());
            let mut earlier = std::mem::take(&mut heard.levels);
            for overlap in contact.overlaps() {
                let known =
                    earlier.remove(&overlap.path).or_else(|| before_restart(&contact.side.id, &overlap.path));
                heard.levels.insert(overlap.path.clone(), overlap.level.max(known.unwrap_or(Level::File)));
                news.extend((known < Some(overlap.level)).then_some((contact.side, overlap)));
            }
            if !overlaps.is_current {
                heard.levels.append(&mut earlier);
            }
            (heard.compared, heard.is_pruned) = (contact.compared.cloned(), overlaps.is_current);
            heard.named = contact.named.iter().copied().cloned().collect();
        }
        if overlaps.is_current && self.sides.len() > overlaps.contacts.len() {
            self.sides.retain(|id, _| overlaps.contacts.iter().any(|contact| contact.side.id == *id));
            news.get_or_insert_default();
        }
        news
    }

    pub fn levels(&self) -> impl Iterator<Item = (&SideId, &RepoPath, Level)> {
        self.sides
            .iter()
            .flat_map(|(side, heard)| heard.levels.iter().map(move |(path, level)| (side, path, *level)))
    }
}

impl HeardOf {
    fn covers(&self, contact: &Contact, is_current: bool) -> bool {
        self.compared.as_ref().map(|it| it.as_ptr()) == contact.compared.map(|it| it.as_ptr())
            && self.named.iter().eq(contact.named.iter().copied())
            && (self.is_pruned || !is_current)
    }
}
