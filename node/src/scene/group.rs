//! One machine, with its sessions.

use presence_proto::state::Visibility;
use serde::Serialize;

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
    pub(super) fn of(sessions: &[ListedSession], list: &List, ages: Ages) -> Self {
        let first = &sessions[0];
        let machine = list.machines.iter().find(|machine| !first.local && machine.name == first.machine);
        let link = match (machine, list.room.visibility) {
            (Some(machine), _) => words::link(machine, ages),
            _ if !(list.room.up && list.room.member) => Tone::Faint.says("this machine, not shared"),
            (None, Visibility::Sealed) => Tone::Faint.says("this machine, sealed"),
            (None, Visibility::Open) => Tone::Faint.says("this machine"),
        };
        let caution = match machine {
            Some(machine) if machine.key_changed => Some(Tone::Danger.says("key changed")),
            Some(machine) if !machine.verified => Some(Tone::Faint.says("Harnery, unsigned")),
            _ => None,
        };
        let (listed, total) = (sessions.len(), machine.map_or(0, |machine| machine.sessions_total as usize));
        let user = sessions.iter().find_map(|session| session.user.as_deref());
        let labels = [
            Some(link.clone()),
            caution.clone(),
            (total > listed).then(|| Tone::Faint.says(format!("{listed} of {total} sessions"))),
            user.map(|user| Tone::Faint.says(user)),
        ];
        Self {
            machine: clean(&first.machine),
            labels: labels.into_iter().flatten().collect(),
            rows: Row::all(sessions, &list.room.remote, ages),
            link,
            caution,
            more_sessions: total.saturating_sub(listed),
            user: user.map(str::to_owned),
        }
    }
}
