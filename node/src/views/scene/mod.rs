//! A scene is a room put into words. `list`, the full-screen view and the web page all draw it.
//!
//! All wording is settled here, and every text is safe for a terminal. The views only lay it out, so
//! they cannot disagree.

mod ages;
mod alert;
pub mod clash;
mod entry;
mod feed;
mod footer;
mod group;
mod our_tones;
pub mod overlap;
mod phrase;
pub mod plan;
mod row;
mod words;

use presence_proto::state::Visibility;
use presence_proto::text::Text;
use serde::Serialize;

pub use self::ages::{Ages, age};
pub use self::alert::Alert;
pub use self::entry::Entry;
pub use self::feed::{Showing, feed};
pub use self::footer::awaited_keys;
pub use self::group::Group;
pub use self::phrase::{Phrase, Tone, tally};
pub use self::row::Row;
pub use self::words::count;
use crate::api::{Glance, List, RelayState, RoomSummary};

#[derive(Clone, Serialize)]
pub struct Scene {
    pub remote: String,
    /// The name of the folder whose overlaps the rows show.
    pub checkout: String,
    pub tally: Vec<Phrase>,
    /// The state of each way in which updates travel: git, relays and direct links.
    pub carriers: Vec<Phrase>,
    pub warnings: Vec<String>,
    /// Overlaps with work that has no session. Those with a session are in that session's row.
    pub overlaps: Vec<overlap::Advice>,
    /// The collisions of every checkout on this machine. Only views that stay open ask for them.
    pub collisions: Vec<overlap::Advice>,
    pub more_collisions: usize,
    /// The machines that have sessions, this one first, and each person's together.
    pub groups: Vec<Group>,
    /// Who else is there, and what to do in an empty room.
    pub notes: Vec<String>,
    pub plan: Option<plan::Panel>,
    /// The entries are sorted by [`Entry::rank`].
    pub journal: Vec<Entry>,
    pub journal_note: Option<String>,
    #[serde(skip)]
    pub alerts: Vec<Alert>,
}

impl Scene {
    pub fn of(mut list: List, ages: Ages) -> Self {
        list.drop_repeats();
        let list = &list;
        let groups = list
            .sessions
            .chunk_by(|a, b| (a.local, &a.machine) == (b.local, &b.machine));
        let ours = our_tones::OurTones::of(list);
        let mut groups: Vec<_> = groups
            .map(|sessions| Group::of(sessions, list, &ours, ages))
            .collect();
        Group::gather_by_person(&mut groups, list.user.as_deref());
        let advice = |row| overlap::Advice::of(row, &list.seen_from, ages);
        let mut journal: Vec<_> = list
            .journal
            .iter()
            .rev()
            .map(|entry| Entry::of(entry, ages))
            .collect();
        journal.sort_by_key(|entry| entry.rank);
        Self {
            remote: clean(&list.room.remote),
            tally: tally(&Glance::of(list)),
            carriers: carriers(&list.room, ages),
            warnings: list.warnings.iter().map(|warning| clean(warning)).collect(),
            overlaps: list.unlisted_overlaps.iter().map(advice).collect(),
            collisions: list.pairs.iter().map(advice).collect(),
            more_collisions: list.pairs_total.saturating_sub(list.pairs.len()),
            checkout: words::folder_name(&list.seen_from),
            journal_note: entry::left_out(list),
            alerts: alert::alerts(list),
            plan: plan::Panel::of(&list.plan),
            groups,
            notes: footer::footer(list)
                .iter()
                .map(|note| clean(note))
                .collect(),
            journal,
        }
    }
}

fn carriers(room: &RoomSummary, ages: Ages) -> Vec<Phrase> {
    let git = match (&room.git.problem, room.git.fetched_secs_ago) {
        (Some(_), _) => Tone::Danger.says("git failing"),
        (None, Some(secs)) => Tone::Good.says(format!("git fetched {}", ages.ago(secs))),
        (None, None) => Tone::Faint.says("git not fetched yet"),
    };
    let mut carriers = vec![git];
    for relay in &room.relays {
        let (tone, state) = match relay.state {
            RelayState::Linked => (Tone::Good, "relay"),
            RelayState::Stock => (Tone::Good, "iroh relay"),
            RelayState::Connecting => (Tone::Warning, "connecting to"),
            RelayState::Unreachable => (Tone::Danger, "cannot reach"),
            RelayState::Refused => (Tone::Danger, "refused by"),
        };
        let address = relay.url.rsplit("://").next().unwrap_or_default();
        carriers.push(tone.says(format!("{state} {address}")));
    }
    if room.up && room.direct {
        carriers.push(Tone::Good.says("direct links"));
    }
    let sharing = match room.visibility {
        _ if !room.up => Tone::Warning.says("not shared"),
        Visibility::Open => Tone::Faint.says("not sealed"),
        Visibility::Sealed => Tone::Faint.says("sealed"),
    };
    carriers.push(sharing);
    carriers
}

/// Makes text safe for a terminal. It is needed for any string that is not a [`Text`] already,
/// since that may quote a remote, a relay or a ref.
pub fn clean(text: &str) -> String {
    Text::<2000>::new(text).to_string()
}
