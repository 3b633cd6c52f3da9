//! A scene is a room put into words. `list`, the full-screen view and the web page all draw it.
//!
//! All wording is settled here, and every text is safe for a terminal. The views only lay it out, so
//! they cannot disagree.

mod ages;
mod alert;
pub mod clash;
pub mod duplicate;
mod entry;
mod feed;
mod footer;
mod group;
mod landing;
mod other_side;
mod our_tones;
pub mod overlap;
mod phrase;
pub mod plan;
mod row;
mod search;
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
pub use self::landing::Landing;
pub use self::other_side::OtherSide;
pub use self::phrase::{Phrase, Tone, tally};
pub use self::row::Row;
use self::search::Search;
pub use self::words::count;
use crate::api::{Glance, List, OverlapGroup, RelayState, RoomSummary};

#[derive(Clone, Serialize)]
pub struct Scene {
    pub remote: String,
    /// The name of the folder whose overlaps the rows show.
    pub checkout: String,
    pub tally: Vec<Phrase>,
    /// The counts that belong in a title, with what is for the reader first.
    pub headlines: Vec<String>,
    /// The state of each way in which updates travel: git, relays and direct links.
    pub carriers: Vec<Phrase>,
    pub warnings: Vec<String>,
    /// The collisions of every checkout on this machine, the most pressing first.
    pub collisions: Vec<OtherSide>,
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
        let search = Search::of(list);
        let collision = |group: &OverlapGroup| {
            let mut side = OtherSide::of(group, ages);
            side.words =
                search.words_of_collision(group, &[&side.ours, &side.about, &side.standing]);
            side
        };
        let tally = tally(&Glance::of(list));
        let mut journal: Vec<_> = list
            .journal
            .iter()
            .rev()
            .map(|entry| Entry::of(entry, list, &search, ages))
            .collect();
        journal.sort_by_key(|entry| entry.rank);
        Self {
            remote: clean(&list.room.remote),
            headlines: headlines(&tally),
            tally,
            carriers: carriers(&list.room, ages),
            warnings: list.warnings.iter().map(|warning| clean(warning)).collect(),
            collisions: list.collisions.iter().map(collision).collect(),
            more_collisions: list.collisions_total.saturating_sub(list.collisions.len()),
            checkout: words::folder_name(&list.seen_from),
            journal_note: entry::left_out(list),
            alerts: alert::alerts(list),
            plan: plan::Panel::of(&list.plan, &search),
            groups,
            notes: footer::footer(list)
                .iter()
                .map(|note| clean(note))
                .collect(),
            journal,
        }
    }
}

fn headlines(tally: &[Phrase]) -> Vec<String> {
    let pressing = tally
        .iter()
        .filter(|count| !matches!(count.tone, Tone::Faint | Tone::Plain));
    let mut pressing: Vec<_> = pressing.collect();
    pressing.sort_by_key(|count| count.tone != Tone::Fresh);
    pressing.iter().map(|count| count.text.clone()).collect()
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
    if room.up && room.member && room.direct {
        carriers.push(Tone::Good.says("direct links"));
    }
    let sharing = match room.visibility {
        _ if !(room.up && room.member) => Tone::Warning.says("not shared"),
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
