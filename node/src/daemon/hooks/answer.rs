//! Gathers what an agent is told in answer to a hook.

use presence_proto::room::{Input, Status};
use presence_proto::text::Name;
use presence_system::now;

use super::{EventPart, plan, time_to_spare, timely};
use crate::agents::{AgentEvent, EventKind};
use crate::daemon::room::{LiveRoom, RoomHandle};
use crate::decisions::briefing::{Briefing, Messages, Trigger};
use crate::decisions::inbox::{Inbox, Receipt};
use crate::decisions::overlap::{Known, Overlaps};

/// Adds to `receipts` what must be recorded once the hook has the answer.
pub(super) async fn brief(
    event: &AgentEvent,
    parts: &[EventPart],
    receipts: &mut Vec<(RoomHandle, Receipt)>,
) -> Option<String> {
    if !event.hears {
        return None;
    }
    let event = &as_edit(event, parts);
    let id = event.session_id();
    let mut notes = Vec::new();
    for part in parts {
        let room = &part.room;
        let Some(home) = room
            .read()
            .sessions
            .get(&id)
            .map(|session| session.checkout.clone())
        else {
            continue;
        };
        // An edit takes the comparison as it is, unless the worker has not been keeping it current.
        let was_current = room.update(|room| room.comparisons.want(&home, now()));
        if !was_current || event.kind.paths().is_empty() {
            room.compared(&home, time_to_spare(event)).await;
        }
        let mut on_read = None;
        if part.root == home {
            if let EventKind::AfterEdit(_) = event.kind {
                timely::compare_edit(event, &id, part).await;
            }
            on_read = timely::note_on_read(event, &id, part).await;
        }
        // What is said to a hook that has given up would count as told, and never be heard.
        if now() < event.deadline
            && let Some(receipt) =
                room.update(|room| take_notes(room, event, &id, part, on_read, &mut notes))
        {
            receipts.push((room.clone(), receipt));
        }
    }
    if notes.is_empty() {
        None
    } else {
        Some(notes.join("\n\n"))
    }
}

/// A shell command that has changed files draws the same news as an edit of them.
fn as_edit(event: &AgentEvent, parts: &[EventPart]) -> AgentEvent {
    let mut event = event.clone();
    let mut edited = Vec::new();
    for part in parts {
        edited.extend(part.edited.iter().map(|path| part.root.join(path.as_str())));
    }
    if matches!(event.kind, EventKind::AfterShell(_)) && !edited.is_empty() {
        event.kind = EventKind::AfterEdit(edited);
    }
    event
}

/// Adds one room's news to `notes`. From then on they count as told, except for the messages.
fn take_notes(
    room: &mut LiveRoom,
    event: &AgentEvent,
    id: &Name,
    part: &EventPart,
    on_read: Option<String>,
    notes: &mut Vec<String>,
) -> Option<Receipt> {
    let EventPart { root, edited, .. } = part;
    if let EventKind::AfterEdit(_) = event.kind {
        notes.extend(room.guard(root, Some(id)).warn_of_edit(edited));
    }
    let of_plan = plan::news(room, id, &event.kind);
    let settings = room
        .checkouts
        .get(root)
        .and_then(|checkout| checkout.settings());
    let is_watchlisted =
        settings.is_some_and(|settings| edited.iter().any(|path| settings.watch.matches(path)));
    let session = room.sessions.get(id)?;
    let trigger = Trigger::at(&event.kind, is_watchlisted || session.briefed.missed_prompt);
    let inbox = Inbox {
        reading: part.read.as_ref(),
        ..room.inbox(Some(id), root, edited)
    };
    let messages = Messages::due(&inbox, trigger);
    let has_other_machines = room
        .protocol
        .machines(now())
        .any(|machine| machine.status != Status::Offline);
    let sides = &room.sides;
    let known = Known {
        sides,
        comparisons: &room.comparisons,
        checkout: room.checkouts.get(&session.checkout),
    };
    let overlaps = Overlaps::of(&session.checkout, &[], known, room.protocol.name(), now());
    let briefing = Briefing {
        session,
        sessions: &room.sessions,
        sides,
        overlaps,
        has_other_machines,
    };
    let heard = room
        .heard
        .entry(id.clone())
        .or_default()
        .in_checkout(&session.checkout);
    let told = of_plan
        + &on_read.unwrap_or_default()
        + messages.as_ref().map_or("", |messages| &messages.text);
    let (text, briefed) = briefing.at(&event.kind, &told, heard);
    let begins_turn = briefing.begins_turn(&event.kind);
    notes.extend(session.notices.iter().cloned().chain(text));
    if briefed != session.briefed || !session.notices.is_empty() {
        let stored = room.sessions.annotate(id, |session| {
            session.briefed = briefed;
            session.notices.clear();
        });
        room.storage.note(stored);
    }
    if begins_turn {
        room.input(Input::Attention);
    }
    messages.map(|messages| messages.receipt)
}
