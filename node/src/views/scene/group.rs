//! The words for one machine, with the rows of its sessions.

use presence_proto::state::Visibility;
use serde::Serialize;

use super::our_tones::OurTones;
use super::{Ages, Phrase, Row, Tone, clean, words};
use crate::api::{List, ListedSession};

#[derive(Clone, Serialize)]
pub struct Group {
    pub machine: String,
    /// `link`, `caution`, `more_sessions` and `user` as one series of phrases.
    pub labels: Vec<Phrase>,
    pub rows: Vec<Row>,
    /// How the machine's state reaches us.
    #[serde(skip)]
    pub link: Phrase,
    /// Why the machine is to be trusted less, if it is.
    #[serde(skip)]
    pub caution: Option<Phrase>,
    /// How many sessions the machine has beyond those that it publishes.
    #[serde(skip)]
    pub more_sessions: usize,
    #[serde(skip)]
    pub user: Option<String>,
}

impl Group {
    /// `sessions` must all be of one machine, and must not be empty.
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
        let listed = sessions.len();
        let total = machine.map_or(0, |machine| machine.sessions_total as usize);
        let user = sessions.iter().find_map(|session| session.user.as_deref());
        let mut labels = vec![link.clone()];
        labels.extend(caution.clone());
        if total > listed {
            labels.push(Tone::Faint.says(format!("{listed} of {total} sessions")));
        }
        if let Some(user) = user {
            labels.push(Tone::Faint.says(user));
        }
        let mut rows = Row::all(sessions, list, ours, ages);
        for row in &mut rows {
            for label in &labels {
                row.words += &format!(" {}", label.text.to_lowercase());
            }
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

    /// Puts each person's machines next to each other. This machine comes first, and then the
    /// reader's other machines.
    pub(super) fn gather_by_person(groups: &mut [Self], reader: Option<&str>) {
        let mut people = Vec::new();
        if let Some(reader) = reader {
            people.push(Some(reader.to_lowercase()));
        }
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
