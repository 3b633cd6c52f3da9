//! What an agent's hook event does to its session, and what the agent hears back.

mod briefing;
mod guard;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::Result;
use presence_proto::session::{Activity, Kind};
use presence_proto::text::{Line, Name, RepoPath};

use super::Daemon;
use super::room::{LiveRoom, RoomHandle};
use crate::agents::{AgentEvent, EventKind, Reply};
use crate::api::HookCall;
use crate::git::Repository;
use crate::sessions::{EndReason, Event, Newcomer};
use crate::{now, settings, spool};

/// A refusal first makes sure that the file has not just been committed, within the hook's time.
const RESCAN_TIMEOUT: Duration = Duration::from_millis(80);
/// An agent that only runs tools is still active, but that is not worth publishing each time.
const HEARTBEAT: Duration = Duration::from_secs(60);

/// The part of an event that concerns one checkout.
struct Scene {
    room: RoomHandle,
    root: PathBuf,
    edited: Vec<RepoPath>,
}

impl Daemon {
    pub(super) async fn read_spool(&self) {
        for mut call in spool::take(&self.home) {
            // Its hook has gone, or will send the event again to hear the answer.
            call.event.hears = false;
            self.hook(call).await;
        }
    }

    pub(super) async fn hook(&self, call: HookCall) -> Reply {
        let _turn = self.hook_turn.lock().await;
        let id = session_id(&call.event);
        if call.event.kind == EventKind::End {
            for room in self.rooms.all() {
                room.update(|room| room.end_agent(&id));
            }
            return Reply::default();
        }
        let scenes = self.scenes(&call.event).await;
        let mut notes = Vec::new();
        if let EventKind::BeforeEdit(_) = call.event.kind {
            let family = Name::from(call.event.session.as_str());
            for Scene { room, root, edited } in &scenes {
                if room.read().guard_edit(root, &family, edited).is_none() {
                    continue;
                }
                room.rescan(root, RESCAN_TIMEOUT).await;
                room.update(LiveRoom::end_overdue_sessions);
                match room.read().guard_edit(root, &family, edited) {
                    Some(guard::Verdict::Refuse(reason)) => {
                        return Reply { deny: Some(reason), context: None };
                    }
                    Some(guard::Verdict::Warn(warning)) => notes.push(warning),
                    None => {}
                }
            }
        }
        for scene in &scenes {
            scene.room.renew_ssh_agent(call.ssh_agent.as_deref());
            scene.room.update(|room| {
                if let Err(error) = room.apply_agent_event(&call, &scene.root, &scene.edited) {
                    room.note_stored(Err(error));
                }
                if call.event.hears {
                    room.publish_work();
                    notes.extend(room.brief(&id, &scene.root, &call.event.kind));
                }
            });
        }
        Reply { context: (!notes.is_empty()).then(|| notes.join("\n\n")), deny: None }
    }

    /// For each room that is up, the checkouts that the event edits, or else the one that it is in.
    async fn scenes(&self, event: &AgentEvent) -> Vec<Scene> {
        let paths = match &event.kind {
            EventKind::BeforeEdit(paths) | EventKind::AfterEdit(paths) => &paths[..],
            _ => &[],
        };
        let mut folders: BTreeSet<_> = paths.iter().filter_map(|path| path.parent()).collect();
        folders.insert(&event.cwd);
        let mut repositories: Vec<_> = folders
            .into_iter()
            .filter_map(Repository::containing)
            .flat_map(Repository::with_superprojects)
            .collect();
        // Innermost first, since a worktree may lie inside its own clone.
        repositories.sort_by(|a, b| b.root.cmp(&a.root));
        repositories.dedup();

        let mut scenes: Vec<Scene> = Vec::new();
        let mut placed = Vec::new();
        for repository in
            repositories.iter().filter(|repository| !settings::repository_switched_off(&repository.root))
        {
            let Some(room) = self.rooms.enter_if_up(repository).await else { continue };
            let mut edited = Vec::new();
            for path in paths {
                if let Some(relative) =
                    repository.relative(path).ok().filter(|_| !placed.contains(&(room.clone(), path)))
                {
                    placed.push((room.clone(), path));
                    edited.extend(Some(relative).filter(|relative| !relative.starts_with(".git/")));
                }
            }
            if !edited.is_empty() || scenes.iter().all(|scene| scene.room != room) {
                scenes.push(Scene { room, root: repository.root.clone(), edited });
            }
        }
        scenes
    }
}

/// A subagent's id is unique only within its parent.
fn session_id(event: &AgentEvent) -> Name {
    match &event.subagent {
        Some(subagent) => format!("{}/{}", event.session, subagent.id).into(),
        None => event.session.as_str().into(),
    }
}

impl LiveRoom {
    /// Any event may be a session's first, and may come twice.
    fn apply_agent_event(&mut self, call: &HookCall, root: &Path, edited: &[RepoPath]) -> Result<()> {
        let event = &call.event;
        let (parent, id) = (Name::from(event.session.as_str()), session_id(event));
        let platform = Some(Name::from(event.client.platform()));
        if self.sessions.get(&parent).is_none_or(|session| session.kind != Kind::Agent) {
            self.start_session(Newcomer {
                id: parent.clone(),
                kind: Kind::Agent,
                platform: platform.clone(),
                parent: None,
                checkout: root,
            })?;
        }
        let mut events = Vec::new();
        if let Some(subagent) = event.subagent.as_ref().filter(|_| self.sessions.get(&id).is_none()) {
            self.start_session(Newcomer {
                id: id.clone(),
                kind: Kind::Subagent,
                platform,
                parent: Some(parent.clone()),
                checkout: root,
            })?;
            events.push(Event::Announced {
                task: subagent.role.as_deref().map(Line::from),
                state: None,
                files: None,
            });
        }
        if let Some(process) = call
            .process
            .filter(|_| self.sessions.get(&parent).is_some_and(|session| session.process != call.process))
        {
            self.sessions.record(&parent, Event::Tied { process }, now())?;
        }

        let Some(session) = self.sessions.get(&id) else { return Ok(()) };
        let from = event
            .forked_from
            .as_deref()
            .map(Name::from)
            .filter(|from| *from != id && session.forked_from.is_none());
        events.extend(from.map(|from| Event::Forked { from }));
        // An agent is where it edits, which need not be the folder that it was started in.
        if session.checkout != root
            && (!edited.is_empty() || session.claims_in(&session.checkout).next().is_none())
        {
            events.push(Event::Moved { checkout: root.into() });
        }
        let activity = match event.kind {
            // A compaction is a start in the middle of a turn.
            EventKind::Start(_) if session.activity != Activity::Unknown => session.activity,
            EventKind::Start(_) if event.subagent.is_none() => Activity::Idle,
            EventKind::Idle | EventKind::End => Activity::Idle,
            EventKind::NeedsInput => Activity::NeedsInput,
            _ => Activity::Working,
        };
        let (checkout, paths) = (root.to_owned(), edited.to_vec());
        events.extend(match event.kind {
            _ if edited.is_empty() => None,
            EventKind::BeforeEdit(_) => Some(Event::Claimed { checkout, paths }),
            _ => Some(Event::Edited { checkout, paths }),
        });
        let is_clean =
            |path: &str| self.snapshot(root).is_some_and(|snapshot| !snapshot.uncommitted.contains(path));
        // An edit that was declined or changed nothing sets off no scan that would end its claim.
        let needs_scan =
            event.kind == EventKind::Idle && session.claims_in(root).any(|(path, _)| is_clean(path));
        if activity != session.activity || (events.is_empty() && now() > session.updated_at + HEARTBEAT) {
            events.push(Event::Activity { activity });
        }
        let recorded = events.into_iter().try_for_each(|event| self.sessions.record(&id, event, now()));
        if needs_scan {
            self.services.watcher.refresh(root);
        }
        recorded
    }

    fn end_agent(&mut self, id: &str) {
        let Some(session) = self.sessions.get(id) else { return };
        // What a subagent edited is still its parent's work.
        let bequests: Vec<_> = session
            .parent
            .iter()
            .flat_map(|parent| {
                session.claims.iter().map(|(checkout, claims)| {
                    (
                        parent.clone(),
                        Event::Edited { checkout: checkout.clone(), paths: claims.keys().cloned().collect() },
                    )
                })
            })
            .collect();
        let handed_on =
            bequests.into_iter().try_for_each(|(parent, event)| self.sessions.record(&parent, event, now()));
        let ended = self.sessions.end(id, EndReason::Asked, now());
        self.note_stored(handed_on.and(ended));
    }
}
