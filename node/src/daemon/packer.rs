//! Packs this machine's sessions and footprints into what it publishes: through the gate, and cut to
//! the size of one record.
//!
//! The protocol would cut it too, but from the start for every change, and on the thread that
//! answers hooks. The packer remembers how each footprint shrinks.

use std::collections::BTreeMap;
use std::sync::Arc;

use presence_proto::footprint::Footprint;
use presence_proto::record::MAX_CONTENT_BYTES;
use presence_proto::session::Session;
use presence_proto::state::{MAX_SESSIONS, Work};
use presence_proto::text::Name;
use serde::Serialize;

use super::describe::rank;
use super::gate::{Gate, Outgoing};
use super::overlap::Side;

/// Leaves room for the state's addresses, and for the names of its checkouts.
const MAX_WORK_BYTES: usize = MAX_CONTENT_BYTES - 4096;

#[derive(Default)]
pub struct Packer {
    gate: Gate,
    ladders: BTreeMap<Name, Ladder>,
}

/// One footprint at ever smaller sizes.
struct Ladder {
    scanned: Arc<Footprint>,
    /// Each with its encoded size. The first has passed the gate, and is otherwise whole.
    rungs: Vec<(Arc<Footprint>, usize)>,
    chosen: usize,
}

impl Packer {
    pub fn pack(&mut self, gate: &Gate, sides: &[Arc<Side>]) -> Work {
        if self.gate != *gate {
            *self = Self { gate: gate.clone(), ..Self::default() };
        }
        let mut sessions: Vec<_> = sides.iter().flat_map(|side| &side.sessions).collect();
        sessions.sort_by_key(|session| rank(session));
        let sessions_total = sessions.len() as u32;
        let mut sessions: Vec<_> = sessions.into_iter().take(MAX_SESSIONS).cloned().collect();
        sessions.iter_mut().for_each(|session| gate.clear(Outgoing::Session(session)));

        let mut earlier = std::mem::take(&mut self.ladders);
        let is_listed =
            |side: &&Arc<Side>| sessions.iter().any(|session| session.checkout == side.id.checkout);
        for side in sides.iter().filter(|side| !side.footprint.is_empty()).filter(is_listed) {
            let Some(checkout) = side.id.checkout.clone() else { continue };
            let known = earlier.remove(&checkout).filter(|ladder| ladder.scanned == side.footprint);
            let ladder = known.unwrap_or_else(|| Ladder::new(side, gate));
            self.ladders.insert(checkout, Ladder { chosen: 0, ..ladder });
        }
        self.cut(&mut sessions);
        let footprints =
            self.ladders.iter().map(|(checkout, ladder)| (checkout.clone(), ladder.footprint().clone()));
        Work { sessions, sessions_total, footprints: footprints.collect() }
    }

    /// Halves the largest footprint or the longest lists of files, whichever is more, until all fits.
    fn cut(&mut self, sessions: &mut [Session]) {
        let listed_bytes = |sessions: &[Session]| {
            sessions.iter().flat_map(|it| &it.files).map(|path| path.len() + 1).sum::<usize>()
        };
        let mut listed = listed_bytes(sessions);
        let fixed = encoded_size(&sessions) - listed;
        while fixed + listed + self.ladders.values().map(Ladder::size).sum::<usize>() > MAX_WORK_BYTES {
            let shrinkable =
                self.ladders.values_mut().filter(|ladder| !ladder.footprint().files().is_empty());
            match shrinkable.max_by_key(|ladder| ladder.size()) {
                Some(largest) if largest.size() > listed => largest.step_down(),
                _ if listed > 0 => {
                    let longest = sessions.iter().map(|session| session.files.len()).max().unwrap_or(0);
                    sessions.iter_mut().for_each(|session| session.files.truncate(longest / 2));
                    listed = listed_bytes(sessions);
                }
                // Only whole sessions are left, and the protocol cuts those.
                _ => return,
            }
        }
    }
}

impl Ladder {
    fn new(side: &Side, gate: &Gate) -> Self {
        let mut whole = side.footprint.clone();
        gate.clear(Outgoing::Footprint(&mut whole, &side.filtered));
        let size = encoded_size(&whole);
        Self { scanned: side.footprint.clone(), rungs: vec![(whole, size)], chosen: 0 }
    }

    fn footprint(&self) -> &Arc<Footprint> {
        &self.rungs[self.chosen].0
    }

    fn size(&self) -> usize {
        self.rungs[self.chosen].1
    }

    fn step_down(&mut self) {
        if self.chosen + 1 == self.rungs.len() {
            let mut smaller = Footprint::clone(self.footprint());
            smaller.shrink();
            let size = encoded_size(&smaller);
            self.rungs.push((Arc::new(smaller), size));
        }
        self.chosen += 1;
    }
}

fn encoded_size(value: &impl Serialize) -> usize {
    postcard::experimental::serialized_size(value).expect("counting bytes cannot fail")
}

#[cfg(test)]
mod tests {
    use presence_proto::state::State;

    use super::*;
    use crate::daemon::fixtures;

    #[test]
    fn a_large_state_fits_one_record_and_is_whole_again_once_it_is_small() {
        let paths: Vec<_> = (0..300).map(|n| format!("src/some/folder/file_{n}.rs")).collect();
        let paths: Vec<_> = paths.iter().map(String::as_str).collect();
        let side = |n| Arc::new(fixtures::side(None, &format!("c{n}"), &paths[..200], &paths));
        let sides: Vec<_> = (0..30).map(side).collect();
        let mut packer = Packer::default();

        let work = packer.pack(&Gate::default(), &sides);
        assert_eq!(
            State::decode(&State { work: work.clone(), ..State::default() }.fit()).unwrap().work,
            work
        );
        assert_eq!((work.sessions.len(), work.footprints.len()), (30, 30));
        assert!(work.footprints.values().all(|it| it.files_total() == 300 && !it.files().is_empty()));

        let work = packer.pack(&Gate::default(), &sides[..1]);
        assert_eq!((&work.sessions, &work.footprints["c0"]), (&sides[0].sessions, &sides[0].footprint));
    }
}
