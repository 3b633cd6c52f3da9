//! Puts a git command that an agent is about to run before the guard.

use tokio::task::spawn_blocking;
use tokio::time::timeout;

use super::{Refusal, session_id, time_to_spare};
use crate::agents::{AgentEvent, CommandLine, Discard};
use crate::daemon::Daemon;
use crate::daemon::guard::{Objection, Threat};
use crate::daemon::room::RoomHandle;
use crate::git::Repository;
use crate::{checkout, settings};

impl Daemon {
    pub(super) async fn check_line(&self, event: &AgentEvent, line: &CommandLine) -> Result<(), Refusal> {
        for discard in &line.steps {
            let Some((repository, threat)) = threat(discard) else { continue };
            let Some(room) = self.rooms.enter_if_up(&repository).await else { continue };
            let (root, id) = (&repository.root, session_id(event));
            let works_elsewhere =
                room.read().sessions.get(&id).is_some_and(|session| session.checkout != *root);
            if works_elsewhere && event.client.hides_shell_folder() && discard.folder == event.cwd {
                continue;
            }
            match object(&room, &repository, event, &threat).await {
                Some(Objection::Refusal(reason)) => return Err(Refusal(reason)),
                Some(Objection::Warning(warning)) => room.update(|room| room.notify(&id, warning)),
                None => {}
            }
        }
        Ok(())
    }
}

fn threat(Discard { verb, folder, paths }: &Discard) -> Option<(Repository, Threat)> {
    let repository =
        Repository::containing(folder).filter(|it| !settings::repository_switched_off(&it.root))?;
    let scope = repository.all_relative(paths).ok()?;
    Some((repository, Threat { verb: *verb, scope }))
}

/// A command passes if its files cannot be looked at in time.
async fn object(
    room: &RoomHandle,
    Repository { root, .. }: &Repository,
    event: &AgentEvent,
    threat: &Threat,
) -> Option<Objection> {
    let id = session_id(event);
    let caller = Some(&id);
    let held = Some(room.read().guard(root, caller).held_in_reach(threat)).filter(|held| !held.is_empty())?;
    room.update(|room| room.end_dead_rivals(root, caller, &held));
    let checkout = root.clone();
    let look = spawn_blocking(move || checkout::uncommitted_among(&checkout, held));
    let states = timeout(time_to_spare(event) * 3 / 2, look).await.ok()?.ok()?.ok()?;
    room.read().guard(root, caller).judge_discard(threat, &states)
}
