//! What a view that stays open is sent.

use serde::{Deserialize, Serialize};

use super::List;

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Rooms {
    pub schema: u32,
    pub rooms: Vec<List>,
}

impl Rooms {
    /// With ages in whole minutes, as views show them, so that a quiet room stays equal to itself.
    pub fn to_the_minute(&self) -> Self {
        let mut rounded = self.clone();
        for list in &mut rounded.rooms {
            let ages = (list
                .sessions
                .iter_mut()
                .map(|session| &mut session.age_secs))
            .chain(
                list.machines
                    .iter_mut()
                    .map(|machine| &mut machine.age_secs),
            )
            .chain(list.journal.iter_mut().map(|entry| &mut entry.age_secs))
            .chain(
                list.unlisted_overlaps
                    .iter_mut()
                    .chain(&mut list.pairs)
                    .map(|row| &mut row.age_secs),
            )
            .chain(&mut list.room.git.fetched_secs_ago)
            .chain(&mut list.room.git.pushed_secs_ago);
            ages.for_each(|secs| *secs -= *secs % 60);
        }
        rounded
    }
}
