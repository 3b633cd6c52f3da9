//! What is worth a person's attention while they look elsewhere.

use presence_proto::room::Status;
use presence_proto::session::Activity;

use super::clean;
use super::other_side::files_in_brief;
use crate::api::{List, ListedSession};

#[derive(Clone, Debug)]
pub struct Alert {
    /// The key stays the same for as long as the alert's cause lasts.
    pub key: String,
    pub text: String,
    /// The cause is an overlap, which may come and go as both sides type. Its return is no news.
    pub may_flicker: bool,
}

/// Returns a room's alerts, the most pressing first.
pub fn alerts(list: &List) -> Vec<Alert> {
    let alert = |key: String, text: String, may_flicker| Alert {
        key: format!("{} {key}", list.room.remote),
        text: clean(&text),
        may_flicker,
    };
    let of_session = |session: &ListedSession, news: &str| {
        let key = format!("{} {} {news}", session.machine, session.id);
        let text = match &session.task {
            Some(task) => format!("{} {news}: {task}", session.address),
            None => format!("{} {news}", session.address),
        };
        alert(key, text, false)
    };
    let mine: Vec<_> = list
        .sessions
        .iter()
        .filter(|session| session.belongs_to(list.user.as_ref()))
        .filter(|session| session.status != Status::Offline)
        .collect();

    let mut alerts = Vec::new();
    for session in &mine {
        if session.activity == Activity::NeedsInput {
            alerts.push(of_session(session, "needs input"));
        }
    }
    for entry in &list.journal {
        if entry.for_me && entry.open {
            let text = format!("{} from {}: {}", entry.kind, entry.from, entry.text);
            alerts.push(alert(entry.id.clone(), text, false));
        }
    }
    for group in &list.collisions {
        let row = group.worst();
        if let Some(side) = &row.our_side {
            let files = files_in_brief(group);
            let text = format!("{} and {} collide in {files}", side.ours, row.with);
            alerts.push(alert(side.pair.clone(), text, true));
        }
    }
    for session in &mine {
        if session.has_just_finished() {
            alerts.push(of_session(session, "has finished"));
        }
    }
    alerts
}
