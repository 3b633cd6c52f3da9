//! A room in the words and tones that the full-screen view and the web page both draw.
//!
//! All wording is settled here, and every text is safe for a terminal. The views only lay it out.

mod entry;
mod feed;
mod phrase;
mod row;

use presence_proto::room::{Status, Via};
use presence_proto::state::Visibility;
use presence_proto::text::Text;
use serde::Serialize;

pub use self::entry::Entry;
pub use self::feed::{Showing, feed};
pub use self::phrase::{Phrase, Tone, tally};
pub use self::row::Row;
use crate::api::{Glance, List, ListedMachine, RelayState, RoomSummary};
use crate::render;

#[derive(Clone, Serialize)]
pub struct Scene {
    pub remote: String,
    pub tally: Vec<Phrase>,
    pub carriers: Vec<Phrase>,
    pub warnings: Vec<String>,
    /// The machines that have sessions, this one first.
    pub groups: Vec<Group>,
    /// Who else is there, and what to do in an empty room.
    pub notes: Vec<String>,
    /// In the order of [`Entry::rank`].
    pub journal: Vec<Entry>,
}

#[derive(Clone, Serialize)]
pub struct Group {
    pub machine: String,
    /// How we hear of it, and anything else to know about it.
    pub labels: Vec<Phrase>,
    pub rows: Vec<Row>,
}

impl Scene {
    fn of(mut list: List) -> Self {
        list.drop_repeats();
        let list = &list;
        let groups = list.sessions.chunk_by(|a, b| (a.local, &a.machine) == (b.local, &b.machine));
        let groups = groups.map(|sessions| {
            let first = &sessions[0];
            let machine = list.machines.iter().find(|machine| !first.local && machine.name == first.machine);
            let user = sessions.iter().find_map(|session| session.user.as_deref());
            let labels = match machine {
                Some(machine) => labels(machine, sessions.len()),
                None => vec![Tone::Faint.says("this machine")],
            };
            Group {
                machine: clean(&first.machine),
                labels: labels.into_iter().chain(user.map(|user| Tone::Faint.says(user))).collect(),
                rows: sessions.iter().map(|session| Row::of(session, list)).collect(),
            }
        });
        let mut journal: Vec<_> = list.journal.iter().rev().map(Entry::of).collect();
        journal.sort_by_key(|entry| entry.rank);
        Self {
            remote: clean(&list.room.remote),
            tally: tally(&Glance::of(list)),
            carriers: carriers(&list.room),
            warnings: list.warnings.iter().map(|warning| clean(warning)).collect(),
            groups: groups.collect(),
            notes: render::list::footer(list).iter().map(|note| clean(note)).collect(),
            journal,
        }
    }
}

fn labels(machine: &ListedMachine, listed: usize) -> Vec<Phrase> {
    let link = match machine.status {
        Status::Live if machine.via == Via::Direct => Tone::Good.says("live, direct"),
        Status::Live => Tone::Good.says(format!("live via {}", machine.via.as_str())),
        Status::Recent => Tone::Faint.says(format!("via git, {}", ago(machine.age_secs))),
        Status::Offline => Tone::Faint.says(format!("offline, last seen {}", ago(machine.age_secs))),
    };
    let total = machine.sessions_total as usize;
    let remarks = [
        machine.key_changed.then(|| Tone::Danger.says("key changed")),
        (!machine.verified).then(|| Tone::Faint.says("Harnery, unsigned")),
        (total > listed).then(|| Tone::Faint.says(format!("{listed} of {total} sessions"))),
    ];
    [link].into_iter().chain(remarks.into_iter().flatten()).collect()
}

fn carriers(room: &RoomSummary) -> Vec<Phrase> {
    let git = match (&room.git.problem, room.git.fetched_secs_ago) {
        (Some(_), _) => Tone::Danger.says("git failing"),
        (None, Some(secs)) => Tone::Good.says(format!("git fetched {}", ago(secs))),
        (None, None) => Tone::Faint.says("git not fetched yet"),
    };
    let relays = room.relays.iter().map(|relay| {
        let (tone, state) = match relay.state {
            RelayState::Linked => (Tone::Good, "relay"),
            RelayState::Stock => (Tone::Good, "iroh relay"),
            RelayState::Connecting => (Tone::Warning, "connecting to"),
            RelayState::Unreachable => (Tone::Danger, "cannot reach"),
            RelayState::Refused => (Tone::Danger, "refused by"),
        };
        tone.says(format!("{state} {}", relay.url.rsplit("://").next().unwrap_or_default()))
    });
    let direct = (room.up && room.direct).then(|| Tone::Good.says("direct links"));
    let sharing = match room.visibility {
        _ if !room.up => Tone::Warning.says("not shared"),
        Visibility::Open => Tone::Faint.says("open"),
        Visibility::Sealed => Tone::Faint.says("sealed"),
    };
    [git].into_iter().chain(relays).chain(direct).chain([sharing]).collect()
}

/// Seconds would keep a quiet screen moving.
fn age(secs: u64) -> String {
    if secs < 60 { "now".into() } else { render::age(secs) }
}

fn ago(secs: u64) -> String {
    if secs < 60 { "just now".into() } else { format!("{} ago", render::age(secs)) }
}

/// For text that is not a [`Text`] already, and may quote a remote, a relay or a ref.
pub fn clean(text: &str) -> String {
    Text::<2000>::new(text).to_string()
}
