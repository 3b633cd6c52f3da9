//! Records hook events as the events of a session. Any hook event may come first, twice, or never.

use std::path::Path;
use std::time::Duration;

use anyhow::Result;
use presence_proto::session::{Activity, Kind};
use presence_proto::text::{Line, Name, RepoPath};
use presence_repo::checkout::submodule_of;
use presence_system::now;

use super::EventPart;
use crate::agents::{AgentEvent, EventKind, Title};
use crate::api::HookCall;
use crate::daemon::room::LiveRoom;
use crate::sessions::{EndReason, Event, LocalSession, Newcomer};

/// An agent that only runs tools is still active, but that is not worth publishing each time.
const HEARTBEAT: Duration = Duration::from_secs(60);

pub(super) fn apply_event(
    room: &mut LiveRoom,
    call: &HookCall,
    root: &Path,
    edited: &[RepoPath],
) -> Result<()> {
    let event = &call.event;
    let id = event.session_id();
    // Clients do not wait for either hook, so the end of the last turn can follow that of the session.
    if event.kind == EventKind::Idle && room.sessions.has_ended(&id) {
        return Ok(());
    }
    start_family(room, call, root)?;
    let Some(session) = room.sessions.get(&id) else {
        return Ok(());
    };

    let is_clean = |path: &str| {
        room.snapshot(root)
            .is_some_and(|snapshot| !snapshot.uncommitted.contains(path))
    };
    // An edit that was declined or changed nothing sets off no scan that would end its claim.
    let needs_scan = matches!(event.kind, EventKind::Idle | EventKind::Prompt)
        && session.claims_in(root).any(|(path, _)| is_clean(path));
    let mut changes = changes(session, event, root, edited);
    if room.gate.shares_titles() {
        changes.extend(new_title(session, event));
    }
    let mut recorded = changes
        .into_iter()
        .try_for_each(|change| room.sessions.record(&id, change, now()));
    if event.kind == EventKind::Prompt && !event.hears {
        recorded = recorded.and(
            room.sessions
                .annotate(&id, |session| session.briefed.missed_prompt = true),
        );
    }
    if needs_scan {
        room.services.watcher.refresh(root);
    }
    if let EventKind::AfterEdit(_) = event.kind {
        for path in edited
            .iter()
            .filter(|path| submodule_of(root, path).is_some())
        {
            room.services.watcher.follow(root, path);
        }
    }
    recorded
}

fn new_title(session: &LocalSession, event: &AgentEvent) -> Option<Event> {
    let title = match event.title.as_ref()? {
        Title::Prompt(_) if session.title.is_some() => return None,
        Title::Given(title) | Title::Prompt(title) => Line::new(title),
    };
    (session.title.as_ref() != Some(&title)).then_some(Event::Titled { title })
}

pub(super) fn ensure_started(part: &EventPart, call: &HookCall) {
    if part
        .room
        .read()
        .sessions
        .get(&call.event.session_id())
        .is_none()
    {
        part.room.update(|room| {
            let started = start_family(room, call, &part.root);
            room.storage.note(started);
        });
    }
}

/// Starts the event's agent and subagent, unless they are live.
fn start_family(
    room: &mut LiveRoom,
    HookCall {
        event,
        process,
        pane,
        ..
    }: &HookCall,
    checkout: &Path,
) -> Result<()> {
    let agent = &event.session;
    let id = event.session_id();
    let newcomer = |id: &Name, kind, parent| Newcomer {
        id: id.clone(),
        kind,
        platform: Some(event.client.platform().into()),
        parent,
        checkout,
    };
    if room
        .sessions
        .get(agent)
        .is_none_or(|session| session.kind != Kind::Agent)
    {
        room.start_session(newcomer(agent, Kind::Agent, None))?;
    }
    if let Some(process) = *process
        && room
            .sessions
            .get(agent)
            .is_some_and(|session| session.process != Some(process))
    {
        room.sessions
            .record(agent, Event::Tied { process }, now())?;
    }
    room.sessions.set_pane(agent, pane.as_ref())?;
    if let Some(subagent) = event
        .subagent
        .as_ref()
        .filter(|_| room.sessions.get(&id).is_none())
    {
        room.start_session(newcomer(&id, Kind::Subagent, Some(agent.clone())))?;
        let task = subagent.role.as_deref().map(Line::from);
        room.sessions.record(
            &id,
            Event::Announced {
                task,
                state: None,
                files: None,
            },
            now(),
        )?;
    }
    Ok(())
}

pub(super) fn end_agent(room: &mut LiveRoom, id: &str) {
    let Some(LocalSession { parent, claims, .. }) = room.sessions.get(id).cloned() else {
        return;
    };
    // What a subagent edited is still its parent's work.
    let handed_on = parent.map_or(Ok(()), |parent| {
        claims.into_iter().try_for_each(|(checkout, claims)| {
            let paths = claims.into_keys().collect();
            room.sessions
                .record(&parent, Event::Edited { checkout, paths }, now())
        })
    });
    let ended = room.sessions.end(id, EndReason::Asked, now());
    room.storage.note(handed_on.and(ended));
}

/// Returns what `event` says that `session` does not show yet.
fn changes(
    session: &LocalSession,
    event: &AgentEvent,
    root: &Path,
    edited: &[RepoPath],
) -> Vec<Event> {
    let mut changes = Vec::new();
    if let Some(from) = event
        .forked_from
        .as_deref()
        .filter(|from| *from != session.id.as_str())
        && session.forked_from.is_none()
    {
        changes.push(Event::Forked { from: from.into() });
    }
    // An agent is where it edits, which need not be the folder that it was started in.
    let has_work_there = session.claims_in(&session.checkout).next().is_some();
    if session.checkout != root && (!edited.is_empty() || !has_work_there) {
        changes.push(Event::Moved {
            checkout: root.into(),
        });
    }
    // What a shell command has changed is claimed as soon as the keeper sees it.
    if !edited.is_empty() && !matches!(event.kind, EventKind::AfterShell(_)) {
        let checkout = root.to_owned();
        let paths = edited.to_vec();
        changes.push(match event.kind {
            EventKind::BeforeEdit(_) => Event::Claimed { checkout, paths },
            _ => Event::Edited { checkout, paths },
        });
    }

    let mut before = session.activity;
    // A turn that the user interrupts, as by declining an edit, has no event for its end.
    if event.kind == EventKind::Prompt && session.awaits_edit() {
        before = Activity::Idle;
        changes.push(Event::Activity { activity: before });
    }
    let activity = match event.kind {
        // A compaction is a start in the middle of a turn.
        EventKind::Start { .. } if before != Activity::Unknown => before,
        EventKind::Start { .. } if event.subagent.is_none() => Activity::Idle,
        EventKind::Idle | EventKind::End => Activity::Idle,
        EventKind::NeedsInput => Activity::NeedsInput,
        _ => Activity::Working,
    };
    if activity != before || (changes.is_empty() && now() > session.updated_at + HEARTBEAT) {
        changes.push(Event::Activity { activity });
    }
    changes
}
