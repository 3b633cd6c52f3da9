//! What is worth a person's attention while they look elsewhere.

use presence_proto::room::Status;
use presence_proto::session::Activity;

use super::clean;
use crate::api::{List, ListedSession};

#[derive(Clone, Debug)]
pub struct Alert {
    /// Stays the same for as long as its cause lasts.
    pub key: String,
    pub text: String,
    /// An overlap comes and goes as both sides type, and is no news each time.
    pub may_flicker: bool,
}

/// The most pressing first.
pub fn alerts(list: &List) -> Vec<Alert> {
    let alert = |key: String, text: String, may_flicker| Alert {
        key: format!("{} {key}", list.room.remote),
        text: clean(&text),
        may_flicker,
    };
    let of_session = |session: &ListedSession, does: &str| {
        let task = session
            .task
            .as_ref()
            .map(|task| format!(": {task}"))
            .unwrap_or_default();
        let key = format!("{} {} {does}", session.machine, session.id);
        alert(key, format!("{} {does}{task}", session.address), false)
    };
    let mine = list
        .sessions
        .iter()
        .filter(|it| it.belongs_to(list.user.as_ref()) && it.status != Status::Offline);
    let waiting = mine
        .clone()
        .filter(|it| it.activity == Activity::NeedsInput)
        .map(|it| of_session(it, "needs input"));
    let finished = mine
        .filter(|it| it.has_just_finished())
        .map(|it| of_session(it, "has finished"));
    let asked = list
        .journal
        .iter()
        .filter(|entry| entry.for_me && entry.open)
        .map(|entry| {
            alert(
                entry.id.clone(),
                format!("{} from {}: {}", entry.kind, entry.from, entry.text),
                false,
            )
        });
    let collisions = list.pairs.iter().filter_map(|row| {
        let (ours, path) = (row.our_side.as_ref()?, &row.overlap.path);
        let key = format!("{} {path}", ours.pair);
        Some(alert(
            key,
            format!("{} and {} collide in {path}", ours.ours, row.with),
            true,
        ))
    });
    waiting
        .chain(asked)
        .chain(collisions)
        .chain(finished)
        .collect()
}
