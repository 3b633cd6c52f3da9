//! One machine, with its sessions.

use presence_proto::state::Visibility;
use serde::Serialize;

use super::our_tones::OurTones;
use super::{Ages, Phrase, Row, Tone, clean, words};
use crate::api::{List, ListedSession};

#[derive(Clone, Serialize)]
pub struct Group {
    pub machine: String,
    /// The four fields below as one series of phrases.
    pub labels: Vec<Phrase>,
    pub rows: Vec<Row>,
    /// How we hear of it.
    #[serde(skip)]
    pub link: Phrase,
    /// Why its word counts for less, if it does.
    #[serde(skip)]
    pub caution: Option<Phrase>,
    /// Beyond those that travel.
    #[serde(skip)]
    pub more_sessions: usize,
    #[serde(skip)]
    pub user: Option<String>,
}

impl Group {
    /// `sessions` are all of one machine, and at least one.
    pub(super) fn of(sessions: &[ListedSession], list: &List, ours: &OurTones, ages: Ages) -> Self {
        let first = &sessions[0];
        let machine = list
            .machines
            .iter()
            .find(|machine| !first.local && machine.name == first.machine);
        let link = match (machine, list.room.visibility) {
            (Some(machine), _) => words::link(machine, ages),
            _ if !(list.room.up && list.room.member) => {
                Tone::Faint.says("this machine, not shared")
            }
            (None, Visibility::Sealed) => Tone::Faint.says("this machine, sealed"),
            (None, Visibility::Open) => Tone::Faint.says("this machine"),
        };
        let caution = match machine {
            Some(machine) if machine.key_changed => Some(Tone::Danger.says("key changed")),
            Some(machine) if !machine.verified => Some(Tone::Faint.says("Harnery, unsigned")),
            _ => None,
        };
        let (listed, total) = (
            sessions.len(),
            machine.map_or(0, |machine| machine.sessions_total as usize),
        );
        let user = sessions.iter().find_map(|session| session.user.as_deref());
        let labels = [
            Some(link.clone()),
            caution.clone(),
            (total > listed).then(|| Tone::Faint.says(format!("{listed} of {total} sessions"))),
            user.map(|user| Tone::Faint.says(user)),
        ];
        let labels: Vec<_> = labels.into_iter().flatten().collect();
        let mut rows = Row::all(sessions, &list.room.remote, ours, ages);
        for row in &mut rows {
            row.words.extend(
                labels
                    .iter()
                    .map(|label| format!(" {}", label.text.to_lowercase())),
            );
        }
        Self {
            machine: clean(&first.machine),
            labels,
            rows,
            link,
            caution,
            more_sessions: total.saturating_sub(listed),
            user: user.map(str::to_owned),
        }
    }

    /// Moves each person's further machines up to their first.
    pub(super) fn gather_by_person(groups: &mut [Self], reader: Option<&str>) {
        let mut people = Vec::from_iter(reader.map(str::to_lowercase).map(Some));
        groups.sort_by_cached_key(|group| {
            let person = group.user.as_deref().map(str::to_lowercase);
            let known = people
                .iter()
                .position(|known| person.is_some() && *known == person);
            let place = known.unwrap_or_else(|| {
                people.push(person);
                people.len() - 1
            });
            (!group.rows[0].local, place)
        });
    }
}
