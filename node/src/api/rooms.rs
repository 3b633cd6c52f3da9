//! The answer for a view that stays open, such as `watch` or `web`: one list for each room.

use serde::{Deserialize, Serialize};

use super::List;

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Rooms {
    pub schema: u32,
    pub rooms: Vec<List>,
}

impl Rooms {
    /// Rounds ages down to whole minutes, as views show them, so that a quiet room does not seem to
    /// change every second.
    pub fn to_the_minute(&self) -> Self {
        let round = |secs: &mut u64| *secs -= *secs % 60;
        let mut rounded = self.clone();
        for list in &mut rounded.rooms {
            for session in &mut list.sessions {
                round(&mut session.age_secs);
            }
            for machine in &mut list.machines {
                round(&mut machine.age_secs);
            }
            for entry in &mut list.journal {
                round(&mut entry.age_secs);
            }
            let collisions = list.collisions.iter_mut().flat_map(|group| &mut group.rows);
            for row in list.unlisted_overlaps.iter_mut().chain(collisions) {
                round(&mut row.age_secs);
            }
            if let Some(secs) = &mut list.room.git.fetched_secs_ago {
                round(secs);
            }
            if let Some(secs) = &mut list.room.git.pushed_secs_ago {
                round(secs);
            }
        }
        rounded
    }
}
