//! Puts the line that an agent is about to give its shell before the guard.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::time::Duration;

use presence_proto::text::Name;
use presence_system::now;
use tokio::task::spawn_blocking;
use tokio::time::timeout;

use super::{Refusal, time_to_spare};
use crate::agents::step::{Effect, Step};
use crate::agents::{AgentEvent, CommandLine, Shell};
use crate::daemon::Daemon;
use crate::daemon::room::RoomHandle;
use crate::decisions::guard::{
    Harm, HeldFile, Neighbours, Objection, Rival, States, Trial, reaches,
};
use crate::sessions::LocalSession;
use crate::settings;
use crate::views::quoting::quote;

/// Git gets at least this long, and a hook waits longer. Without git's answer, every held file counts as changed.
const MIN_PATIENCE: Duration = Duration::from_millis(700);

impl Daemon {
    /// It touches only memory, unless the line reaches a rival's work.
    pub(super) async fn check_line(
        &self,
        event: &AgentEvent,
        line: &CommandLine,
    ) -> Result<(), Refusal> {
        if line.steps.is_empty() {
            return Ok(());
        }
        let mut rooms = self.rooms.all();
        rooms.retain(|room| room.read().settings.up);
        let caller = Caller {
            id: event.session_id(),
            rooms,
        };
        let mut steps = line.steps.clone();
        if event.client.hides_shell_folder() && caller.works_away_from(&event.cwd) {
            steps.retain(|step| !step.is_relative);
        }

        let patience = time_to_spare(event).max(MIN_PATIENCE);
        let mut objections = caller
            .objections_for_files(&steps, line.shell, patience)
            .await;
        objections.extend(
            steps
                .iter()
                .find_map(|step| caller.objection_for_checkouts(step)),
        );
        objections.extend(
            self.rooms
                .stashes
                .borrow_mut()
                .judge(&steps, line.shell, &caller),
        );
        if let Some(objection) = objections.iter().find(|objection| objection.refuses()) {
            return Err(Refusal(objection.refusal()));
        }
        self.rooms
            .stashes
            .borrow_mut()
            .expect_entries(&steps, &caller.id, now());
        if let Some(objection) = objections.first()
            && let Some(room) = caller
                .rooms
                .iter()
                .find(|room| room.read().sessions.get(&caller.id).is_some())
        {
            room.update(|room| room.notify(&caller.id, objection.warning()));
        }
        Ok(())
    }
}

/// The calling session, and the rooms that are up. A line may reach into any of them.
struct Caller {
    id: Name,
    rooms: Vec<RoomHandle>,
}

impl Caller {
    /// Whether its work is in another checkout than the one that has `folder`.
    fn works_away_from(&self, folder: &Path) -> bool {
        let checkouts = self
            .rooms
            .iter()
            .filter_map(|room| Some(room.read().sessions.get(&self.id)?.checkout.clone()));
        let checkouts: Vec<_> = checkouts.collect();
        let folder = presence_system::real_path(folder).unwrap_or_else(|| folder.into());
        let is_in_checkout = folder.ancestors().any(|outer| outer.join(".git").exists());
        is_in_checkout
            && !checkouts.is_empty()
            && !checkouts
                .iter()
                .any(|checkout| folder.starts_with(checkout))
    }

    async fn objections_for_files(
        &self,
        steps: &[Step],
        shell: Shell,
        patience: Duration,
    ) -> Vec<Objection> {
        let held: Vec<_> = self
            .rooms
            .iter()
            .flat_map(|room| self.held_in_reach(room, steps))
            .collect();
        if held.is_empty() {
            return Vec::new();
        }
        let trial = Trial {
            shell,
            steps: steps.to_vec(),
            held,
        };
        let blind_trial = trial.clone();
        match timeout(patience, spawn_blocking(|| trial.judge(States::from_git()))).await {
            Ok(Ok(objections)) => objections,
            _ => blind_trial.judge(States::unknown()),
        }
    }

    /// The held files of each checkout in which the line reaches the file of a rival that is still alive.
    fn held_in_reach(&self, room: &RoomHandle, steps: &[Step]) -> Vec<HeldFile> {
        let roots: BTreeSet<_> = room
            .read()
            .sessions
            .live()
            .flat_map(|it| it.claims.keys())
            .cloned()
            .collect();
        let mut all = Vec::new();
        for root in &roots {
            let is_in_reach = |file: &Path| steps.iter().any(|step| reaches(step, file));
            let in_reach = || {
                room.read()
                    .guard(root, Some(&self.id))
                    .held_files(is_in_reach)
            };
            let theirs: Vec<_> = in_reach()
                .into_iter()
                .filter(|it| it.rival.is_some())
                .map(|it| it.path)
                .collect();
            if !theirs.is_empty() && !settings::repository_switched_off(root) {
                room.update(|room| room.end_dead_rivals(root, Some(&self.id), &theirs));
                all.extend(in_reach());
            }
        }
        all
    }

    fn objection_for_checkouts(&self, step: &Step) -> Option<Objection> {
        let (Effect::Remove(files) | Effect::RemoveCheckouts(files)) = &step.effect else {
            return None;
        };
        let (checkout, rival) =
            self.rival_in(&|checkout| files.covers_all_of(checkout) && checkout.exists())?;
        let facts = format!(
            "the checkout {}, in which {} works",
            quote(&checkout.to_string_lossy(), 200),
            rival.who
        );
        let remedy = "Leave it until that session has ended, or ask the user to remove it.".into();
        Some(Objection::new(&rival, Harm::Remove, facts, remedy))
    }

    fn rival_where(&self, is_meant: impl Fn(&LocalSession) -> bool) -> Option<(PathBuf, Rival)> {
        self.rooms.iter().find_map(|room| {
            let room = room.read();
            let mut sessions = room.sessions.live().filter(|session| is_meant(session));
            sessions.find_map(|session| {
                let rival = room
                    .guard(&session.checkout, Some(&self.id))
                    .rival(session)?;
                let is_alive = room
                    .sessions
                    .get(session.family())?
                    .overdue(now())
                    .is_none();
                is_alive.then(|| (session.checkout.clone(), rival))
            })
        })
    }
}

impl Neighbours for Caller {
    fn caller(&self) -> &Name {
        &self.id
    }

    fn rival_named(&self, id: &Name) -> Option<Rival> {
        self.rival_where(|session| session.id == *id)
            .map(|(_, rival)| rival)
    }

    fn rival_in(&self, is_meant: &dyn Fn(&Path) -> bool) -> Option<(PathBuf, Rival)> {
        self.rival_where(|session| is_meant(&session.checkout))
    }

    fn has_work(&self, root: &Path) -> bool {
        !self.rooms.iter().any(|room| {
            let room = room.read();
            // A claim shows an edit before the scanner does.
            room.snapshot(root)
                .is_some_and(|snapshot| snapshot.uncommitted.is_empty())
                && room
                    .sessions
                    .live()
                    .all(|session| session.claims_in(root).next().is_none())
        })
    }
}
