//! What a hook asks of the keepers: to take in what has changed, and to note the action that begins or ends.

use std::collections::BTreeSet;
use std::time::Duration;

use futures_util::FutureExt;
use futures_util::future::{Shared, join_all};
use presence_proto::text::{Name, RepoPath};
use presence_repo::keep::{Action, Ending, Look, Tool};
use tokio::sync::oneshot::Receiver;
use tokio::task::{spawn_blocking, spawn_local};

use super::EventPart;
use crate::agents::EventKind;
use crate::api::HookCall;
use crate::daemon::room::{Answer, LiveRoom, Looked};
use crate::decisions::briefing::switch_notice;
use crate::settings::GuardMode;

/// One look for each part, in their order.
#[derive(Default)]
pub(super) struct Looks(Vec<(Option<Action>, Shared<Receiver<Looked>>)>);

impl Looks {
    pub fn start(call: &HookCall, parts: &[EventPart]) -> Self {
        let event = &call.event;
        let id = event.session_id();
        // An edit tool has said which files it wrote, so its hook needs nothing from the look.
        let when = if matches!(event.kind, EventKind::AfterEdit(_)) {
            Answer::OnceRead
        } else {
            Answer::AtTheEnd
        };
        let start = |part: &EventPart| {
            let begins = action(call, &id, part);
            let look = Look {
                must_be_sure: event.kind.may_write() || event.kind.writing_line().is_some(),
                needs: needs(&event.kind, &id, part),
                begins: begins.clone(),
                ends: ending(&event.kind).map(|ending| (id.clone(), ending)),
                listener: event.hears.then(|| id.clone()),
                ..Look::default()
            };
            (
                begins,
                part.room.start_look(&part.root, look, when).shared(),
            )
        };
        Self(parts.iter().map(start).collect())
    }

    pub async fn finish(&self) {
        join_all(self.0.iter().map(|(_, looked)| looked.clone())).await;
    }

    pub async fn finish_within(&self, timeout: Duration) {
        _ = tokio::time::timeout(timeout, self.finish()).await;
    }

    /// The action was refused, and so will change nothing.
    pub fn cancel(self, parts: &[EventPart]) {
        for ((action, _), part) in self.0.into_iter().zip(parts) {
            let Some(action) = action else { continue };
            let keeper = part.room.keeper(&part.root);
            spawn_local(async move {
                let keeper = keeper.lock_owned().await;
                _ = spawn_blocking(move || keeper.cancel(&action)).await;
            });
        }
    }

    /// Counts the files that a shell command has changed as edited, and notes each checkout's branch.
    pub fn take_in(&self, call: &HookCall, parts: &mut [EventPart]) {
        let id = call.event.session_id();
        for ((_, looked), part) in self.0.iter().zip(parts) {
            let Some(Ok(looked)) = looked.peek() else {
                continue;
            };
            if let Some((began_at, session)) = looked
                .command_began_at
                .zip(part.room.read().sessions.get(&id))
            {
                let claims = session.claims_in(&part.root);
                let written = claims.filter(|(_, claim)| claim.settled_at >= Some(began_at));
                part.edited = written.map(|(path, _)| path.clone()).collect();
            }
            let is_new = |branch: &&String| {
                let room = part.room.read();
                let session = room
                    .sessions
                    .get(&id)
                    .filter(|session| session.checkout == part.root);
                session.is_some_and(|session| session.branch.as_ref() != Some(branch))
            };
            if let Some(branch) = looked.branch.as_ref().filter(is_new) {
                let is_own_doing = looked.command_began_at.is_some();
                part.room
                    .update(|room| note_branch(room, &id, branch, is_own_doing));
            }
        }
    }
}

/// A session that holds files is told when someone else has moved them to another branch.
fn note_branch(room: &mut LiveRoom, id: &Name, branch: &str, is_own_doing: bool) {
    let Some(session) = room.sessions.get(id) else {
        return;
    };
    let is_guarded = room.guard(&session.checkout, None).mode != GuardMode::Off;
    let holds_files = session.claims_in(&session.checkout).next().is_some();
    if let Some(earlier) = session
        .branch
        .clone()
        .filter(|_| is_guarded && holds_files && !is_own_doing)
    {
        room.notify(id, switch_notice(&earlier, branch));
    }
    let stored = room
        .sessions
        .annotate(id, |session| session.branch = Some(branch.into()));
    room.storage.note(stored);
}

/// A command can change any file. Any other event concerns only the files that its session edits or holds.
fn needs(event: &EventKind, id: &Name, part: &EventPart) -> Option<BTreeSet<RepoPath>> {
    if event.writing_line().is_some() || matches!(ending(event), Some(Ending::Everything)) {
        return None;
    }
    let room = part.room.read();
    let held = room.sessions.get(id)?.claims_in(&part.root);
    let paths = held.map(|(path, _)| path).chain(&part.edited);
    Some(paths.cloned().collect())
}

fn action(call: &HookCall, id: &Name, part: &EventPart) -> Option<Action> {
    let (tool, key, targets) = match &call.event.kind {
        EventKind::BeforeEdit(_) => (
            Tool::Edit,
            part.edited.first()?.to_string(),
            part.edited.clone(),
        ),
        EventKind::BeforeShell(line) if !line.only_reads => {
            (Tool::Shell, line.id.clone(), part.targets.clone())
        }
        _ => return None,
    };
    let room = part.room.read();
    Some(Action {
        author: room.as_author(room.sessions.get(id)?),
        key,
        tool,
        began_at: call.began_at,
        names: part.names.clone(),
        targets,
    })
}

fn ending(event: &EventKind) -> Option<Ending> {
    match event {
        EventKind::AfterShell(line) if !line.only_reads => Some(Ending::Command(line.id.clone())),
        EventKind::AfterEdit(_) | EventKind::AfterTool => Some(Ending::Edits),
        // No hook follows an action that the user has declined.
        EventKind::Idle | EventKind::Prompt => Some(Ending::Everything),
        _ => None,
    }
}
