//! The plan's part in what an agent hears at a hook.

use presence_proto::text::Name;

use crate::agents::EventKind;
use crate::daemon::room::LiveRoom;
use crate::decisions::briefing::{begins_turn, outcome_note, plan_line};

/// From now on it counts as told.
pub(super) fn news(room: &mut LiveRoom, id: &Name, event: &EventKind) -> String {
    let outcomes = room.take_outcomes(id).into_iter();
    let mut news: String = outcomes
        .map(|(outcome, task)| format!("Presence: {}\n", outcome_note(outcome, &task)))
        .collect();
    let Some(session) = room
        .sessions
        .get(id)
        .filter(|session| begins_turn(session, event))
    else {
        return news;
    };
    let (view, checkout) = (room.view(), session.checkout.clone());
    let held = room.protocol.tasks_of(id).find_map(|task| view.task(task));
    let line = plan_line(&view.tasks(), held.as_ref());
    let earlier = std::mem::replace(&mut room.heard_by(id, &checkout).plan, line.clone());
    news.extend(
        line.filter(|line| {
            matches!(event, EventKind::Start { .. }) || Some(line) != earlier.as_ref()
        }),
    );
    news
}
