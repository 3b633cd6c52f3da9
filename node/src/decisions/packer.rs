//! Packs this machine's sessions, footprints and parked work into what it publishes: through the gate,
//! and cut to the size of their records.
//!
//! The protocol would cut a state too, but from the start for every change, and on the thread that
//! answers hooks. The packer remembers how each footprint shrinks.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::sync::Arc;

use presence_proto::addition::{Added, MAX_STATE_ADDITIONS_BYTES};
use presence_proto::footprint::{Facts, Footprint, Shapes};
use presence_proto::record::MAX_CONTENT_BYTES;
use presence_proto::session::Session;
use presence_proto::state::{MAX_SESSIONS, Work};
use presence_proto::text::Name;
use presence_proto::unmerged::{Details, MAX_BREAKS, MAX_PARKED, ParkedCheckout};
use serde::Serialize;

use super::describe::rank;
use super::gate::{Cleared, Gate};
use super::overlap::{Side, SideId};
use crate::api::Source;

/// This leaves space for the state's addresses, and for the names of its checkouts.
const MAX_WORK_BYTES: usize = MAX_CONTENT_BYTES - 4096;
/// The limit for the footprints of parked checkouts. Every push sends them again, so they get only
/// half a record.
const MAX_PARKED_BYTES: usize = MAX_CONTENT_BYTES / 2;
/// The limit for the descriptions of broken definitions. It applies once to the state, and once to
/// the record of parked work.
const MAX_BREAKS_BYTES: usize = MAX_STATE_ADDITIONS_BYTES / 4;
/// The limit for the facts of all the checkouts that have a session.
const MAX_FACTS_BYTES: usize = MAX_STATE_ADDITIONS_BYTES / 2;
/// The limit for the facts of all parked checkouts.
const MAX_PARKED_FACTS_BYTES: usize = MAX_FACTS_BYTES / 2;

#[derive(Default)]
pub struct Packer {
    gate: Gate,
    footprints: Footprints,
}

#[derive(Clone, Default)]
pub struct Packed {
    pub work: Cleared<Work>,
    pub added: Cleared<Added>,
}

/// The footprint of each checkout.
type Footprints = BTreeMap<Name, ShrinkingFootprint>;

/// One footprint at ever smaller sizes.
struct ShrinkingFootprint {
    scanned: Arc<Footprint>,
    /// Each version with its encoded size, largest first. The first has passed the gate, and is
    /// otherwise whole.
    versions: Vec<(Cleared<Arc<Footprint>>, usize)>,
    chosen: usize,
}

impl Packer {
    pub fn pack(&mut self, gate: &Gate, sides: &[Arc<Side>]) -> Packed {
        if self.gate != *gate {
            *self = Self {
                gate: gate.clone(),
                ..Self::default()
            };
        }
        let mut sessions: Vec<_> = sides.iter().flat_map(|side| &side.sessions).collect();
        sessions.sort_by_key(|session| rank(session));
        let sessions_total = sessions.len() as u32;
        let mut sessions: Vec<_> = sessions
            .into_iter()
            .take(MAX_SESSIONS)
            .map(|session| gate.clear_session(session.clone()))
            .collect();

        let with_work = sides.iter().filter_map(|side| match &side.id {
            SideId::Here(checkout) if !side.footprint.is_empty() => Some((checkout, &**side)),
            _ => None,
        });
        let is_listed = |checkout: &Name| {
            sessions
                .iter()
                .any(|session| session.checkout.as_ref() == Some(checkout))
        };
        let listed: Vec<_> = with_work
            .clone()
            .filter(|(checkout, _)| is_listed(checkout))
            .collect();
        let mut earlier = std::mem::take(&mut self.footprints);

        let mut added = Cleared::<Added>::default();
        let mut details_bytes = 0;
        for ((checkout, _), details) in listed.iter().zip(details_of(&listed, gate)) {
            details_bytes += encoded_size(&*details) + 2 * checkout.len();
            added.set_details((*checkout).clone(), &details);
        }
        let mut footprints = footprints_of(&listed, &mut earlier, gate);
        for (checkout, facts) in facts_of(&footprints, gate, MAX_FACTS_BYTES) {
            if !facts.is_empty() {
                details_bytes += encoded_size(&*facts) + 2 * checkout.len();
            }
            added.set_facts(checkout, &facts);
        }
        cut(
            &mut footprints,
            &mut sessions,
            MAX_WORK_BYTES - details_bytes,
        );
        for (checkout, side) in listed {
            added.set_shapes(checkout.clone(), side, footprints[checkout].footprint());
        }
        let chosen = footprints
            .iter()
            .map(|(checkout, shrinking)| (checkout.clone(), shrinking.footprint().clone()))
            .collect();
        self.footprints = footprints;

        let parked: Vec<_> = with_work
            .clone()
            .filter(|(_, side)| side.source == Some(Source::Parked))
            .collect();
        // Until its first scan a checkout may hold parked work, so peers count it among the untold.
        let unread = with_work.filter(|(_, side)| side.source.is_none() && side.snapshot.is_none());
        let parked_total = (parked.len() + unread.count()) as u32;
        if parked_total > 0 {
            added.set_parked(self.pack_parked(parked, &mut earlier), parked_total);
        }
        Packed {
            work: Cleared::<Work>::new(sessions, sessions_total, chosen),
            added,
        }
    }

    fn pack_parked(
        &mut self,
        mut sides: Vec<(&Name, &Side)>,
        earlier: &mut Footprints,
    ) -> Vec<Cleared<ParkedCheckout>> {
        sides.sort_by_key(|(_, side)| Reverse(side.about.changed_at));
        sides.truncate(MAX_PARKED);
        let mut footprints = footprints_of(&sides, earlier, &self.gate);
        cut(&mut footprints, &mut [], MAX_PARKED_BYTES);
        let mut facts = facts_of(&footprints, &self.gate, MAX_PARKED_FACTS_BYTES);
        let mut parked = Vec::new();
        for (&(checkout, side), details) in sides.iter().zip(details_of(&sides, &self.gate)) {
            let footprint = footprints[checkout].footprint().clone();
            parked.push(Cleared::<ParkedCheckout>::new(
                checkout.clone(),
                side,
                footprint,
                details,
                facts.remove(checkout).unwrap_or_default(),
            ));
        }
        self.footprints.append(&mut footprints);
        parked
    }
}

fn footprints_of(sides: &[(&Name, &Side)], earlier: &mut Footprints, gate: &Gate) -> Footprints {
    let mut footprints = Footprints::new();
    for &(checkout, side) in sides {
        let mut shrinking = match earlier.remove(checkout) {
            Some(known) if known.scanned == side.footprint => known,
            _ => ShrinkingFootprint::new(side, gate),
        };
        shrinking.chosen = 0;
        footprints.insert(checkout.clone(), shrinking);
    }
    footprints
}

/// Shares `max_bytes` evenly between the checkouts. What a small one leaves goes to the larger ones.
fn facts_of(
    footprints: &Footprints,
    gate: &Gate,
    mut max_bytes: usize,
) -> BTreeMap<Name, Cleared<Facts>> {
    let mut by_size: Vec<_> = footprints.iter().collect();
    by_size.sort_by_key(|(_, shrinking)| Reverse(shrinking.versions[0].1));
    let mut all = BTreeMap::new();
    while let Some((checkout, shrinking)) = by_size.pop() {
        let (whole, _) = &shrinking.versions[0];
        let facts = gate.clear_facts(whole, max_bytes / (by_size.len() + 1));
        max_bytes = max_bytes.saturating_sub(encoded_size(&*facts));
        all.insert(checkout.clone(), facts);
    }
    all
}

fn details_of(sides: &[(&Name, &Side)], gate: &Gate) -> Vec<Cleared<Details>> {
    let mut bytes = 0;
    let of_side = |(_, side): &(&Name, &Side)| {
        let breaks = side.footprint.breaks().take(MAX_BREAKS);
        let details = Details {
            has_unpushed: side.about.has_unpushed != Some(false),
            breaks: breaks
                .map(|(path, name, how)| (path.clone(), name.clone(), how.clone()))
                .collect(),
        };
        let mut details = gate.clear_details(details, side.filtered());
        details.retain_breaks(|broken| {
            bytes += encoded_size(broken);
            bytes <= MAX_BREAKS_BYTES
        });
        details
    };
    sides.iter().map(of_side).collect()
}

/// Halves the largest footprint or the sessions' lists of files, whichever takes more space, until
/// everything fits.
fn cut(footprints: &mut Footprints, sessions: &mut [Cleared<Session>], max_bytes: usize) {
    let listed_bytes = |sessions: &[Cleared<Session>]| {
        sessions
            .iter()
            .flat_map(|session| &session.files)
            .map(|path| path.len() + 1)
            .sum::<usize>()
    };
    let mut listed = listed_bytes(sessions);
    let fixed = sessions
        .iter()
        .map(|session| encoded_size(&**session))
        .sum::<usize>()
        - listed;
    loop {
        let footprint_bytes: usize = footprints.values().map(ShrinkingFootprint::size).sum();
        if fixed + listed + footprint_bytes <= max_bytes {
            return;
        }
        let shrinkable = footprints
            .values_mut()
            .filter(|shrinking| !shrinking.footprint().files().is_empty());
        match shrinkable.max_by_key(|shrinking| shrinking.size()) {
            Some(largest) if largest.size() > listed => largest.shrink(),
            _ if listed > 0 => {
                let longest = sessions
                    .iter()
                    .map(|session| session.files.len())
                    .max()
                    .unwrap_or(0);
                for session in sessions.iter_mut() {
                    session.truncate_files(longest / 2);
                }
                listed = listed_bytes(sessions);
            }
            // Only whole sessions are left, and the protocol cuts those.
            _ => return,
        }
    }
}

impl ShrinkingFootprint {
    fn new(side: &Side, gate: &Gate) -> Self {
        let whole = gate.clear_footprint(&side.footprint, side.filtered());
        let size = size_with_shapes(&whole);
        Self {
            scanned: side.footprint.clone(),
            versions: vec![(whole, size)],
            chosen: 0,
        }
    }

    fn footprint(&self) -> &Cleared<Arc<Footprint>> {
        &self.versions[self.chosen].0
    }

    fn size(&self) -> usize {
        self.versions[self.chosen].1
    }

    fn shrink(&mut self) {
        if self.chosen + 1 == self.versions.len() {
            let smaller = self.footprint().shrunk();
            let size = size_with_shapes(&smaller);
            self.versions.push((smaller, size));
        }
        self.chosen += 1;
    }
}

fn size_with_shapes(footprint: &Footprint) -> usize {
    encoded_size(footprint) + Shapes::max_bytes(footprint.files().len())
}

fn encoded_size(value: &impl Serialize) -> usize {
    postcard::experimental::serialized_size(value).expect("counting bytes cannot fail")
}

#[cfg(test)]
mod tests {
    use presence_proto::state::State;

    use super::*;
    use crate::decisions::fixtures;

    #[test]
    fn a_large_state_fits_one_record_and_is_whole_again_once_it_is_small() {
        let paths: Vec<_> = (0..300)
            .map(|n| format!("src/some/folder/file_{n}.rs"))
            .collect();
        let paths: Vec<_> = paths.iter().map(String::as_str).collect();
        let side = |n| {
            Arc::new(fixtures::side(
                None,
                &format!("c{n}"),
                &paths[..200],
                &paths,
            ))
        };
        let sides: Vec<_> = (0..30).map(side).collect();
        let mut packer = Packer::default();

        let work = packer.pack(&Gate::default(), &sides).work;
        assert_eq!(
            State::decode(
                &State {
                    work: Work::clone(&work),
                    ..State::default()
                }
                .fit(&Default::default())
            )
            .unwrap()
            .0
            .work,
            *work
        );
        assert_eq!((work.sessions.len(), work.footprints.len()), (30, 30));
        assert!(
            work.footprints
                .values()
                .all(|footprint| footprint.files_total() == 300 && !footprint.files().is_empty())
        );

        let work = packer.pack(&Gate::default(), &sides[..1]).work;
        assert_eq!(
            (&work.sessions, &work.footprints["c0"]),
            (&sides[0].sessions, &sides[0].footprint)
        );
    }

    #[test]
    fn parked_work_is_cut_to_its_record_and_withdrawn_when_there_is_none() {
        let paths: Vec<_> = (0..300)
            .map(|n| format!("src/some/folder/file_{n}.rs"))
            .collect();
        let paths: Vec<_> = paths.iter().map(String::as_str).collect();
        let side = |n| Arc::new(fixtures::parked(None, &format!("c{n}"), &paths));
        let mut packer = Packer::default();

        let Packed { work, added } =
            packer.pack(&Gate::default(), &Vec::from_iter((0..70).map(side)));
        let parked = added.parked().unwrap();
        assert_eq!(
            (&*work, parked.total, parked.checkouts.len()),
            (&Work::default(), 70, MAX_PARKED)
        );
        assert!(encoded_size(&parked) <= MAX_CONTENT_BYTES);
        assert!(
            parked
                .checkouts
                .iter()
                .all(|checkout| checkout.footprint.files_total() == 300)
        );
        assert!(packer.pack(&Gate::default(), &[]).added.records.is_empty());
    }
}
