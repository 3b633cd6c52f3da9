//! `plan take`: chooses a task, and waits to hear whether it is the session's.

use std::time::{Duration, Instant};

use anyhow::{Result, bail};
use presence_proto::plan::{Listed, Outcome, Refusal, Standing, TaskId};
use presence_proto::room::TaskMove;
use presence_proto::text::{Name, RepoPath};
use presence_repo::paths::lies_in;
use presence_system::error::Error;
use presence_system::now;

use super::{Context, explain, losses};
use crate::api::Source;
use crate::daemon::room::LiveRoom;
use crate::sessions::{Caller, Take};
use crate::views::scene::plan::tally;

/// A push and a fetch take a few seconds, unless the limit on pushes delays them.
const WAIT: Duration = Duration::from_secs(10);

impl Context<'_> {
    /// Without `wanted`, this tries one ready task after another, until no other session wins it
    /// first.
    pub(super) async fn take(
        &self,
        caller: &Caller,
        wanted: Option<TaskId>,
        force: bool,
        asked_at: Instant,
    ) -> Result<(Option<Name>, TaskId)> {
        if force && wanted.is_none() {
            bail!(
                Error::invalid("only a task that you name can be taken by force")
                    .hint("Give its id.")
            );
        }
        let deadline = asked_at + WAIT;
        self.await_scan().await;
        loop {
            let (session, id) = self
                .room
                .update(|room| self.begin_take(room, caller, wanted, force))?;
            let _waiting = self.room.update(|room| room.awaited_takes.add(id));
            let holds = |room: &LiveRoom| room.protocol.tasks_of(&session).any(|held| held == id);
            let is_settled = |room: &LiveRoom| !holds(room) || is_sure(room, id);
            self.room
                .until_or(
                    deadline.saturating_duration_since(Instant::now()),
                    is_settled,
                )
                .await;
            self.room.update(|room| room.mark_told(&session, id));
            let room = self.room.read();
            if holds(&room) {
                return Ok((Some(session), id));
            } else if room.sessions.get(&session).is_none() {
                bail!(Error::not_found(
                    "the session ended while it was taking a task"
                ));
            } else if wanted.is_some() {
                bail!(explain(&room, Refusal::NotFree(id)));
            }
        }
    }

    fn begin_take(
        &self,
        room: &mut LiveRoom,
        caller: &Caller,
        wanted: Option<TaskId>,
        force: bool,
    ) -> Result<(Name, TaskId)> {
        // A take that finds nothing starts no session.
        let known = caller.session_id(&room.sessions, self.root);
        let chosen = wanted
            .or_else(|| unconfirmed(room, known.as_ref()?))
            .or_else(|| self.choose(room, known.as_ref()));
        let Some(id) = chosen else {
            bail!(none_ready(room, known.as_ref()))
        };
        let session = self.session_for(room, caller, false)?;
        let holds = room.protocol.tasks_of(&session).any(|held| held == id);
        let must_take = !holds || (force && !is_sure(room, id));
        if must_take && let Some(taker) = room.sessions.get(&session) {
            let had = room.view().task(id).and_then(|task| task.had.or(task.by));
            let take = TaskMove::Take {
                session: taker.reference(),
                force,
            };
            room.protocol
                .move_task(id, take, now())
                .map_err(|refusal| explain(room, refusal))?;
            if !holds {
                room.remember_take(&session, Take { task: id, had })?;
            }
        }
        room.show_task(&session, id)?;
        Ok((session, id))
    }

    /// Chooses the first ready task, but prefers one that the session has not given back, and whose
    /// files nobody else is changing.
    fn choose(&self, room: &LiveRoom, session: Option<&Name>) -> Option<TaskId> {
        let given_back = session
            .and_then(|id| room.sessions.recall(id))
            .map(|session| session.given_back)
            .unwrap_or_default();
        let tasks = room.protocol.tasks(now());
        let here = room.sides.at(self.root).map(|side| &side.id);
        let working = room
            .sides
            .counted()
            .filter(|side| side.source == Some(Source::Session));
        let mut busy: Vec<&RepoPath> = Vec::new();
        for side in working {
            if Some(&side.id) != here {
                busy.extend(side.footprint.paths());
            }
            busy.extend(side.sessions.iter().flat_map(|session| &session.files));
        }
        let taken = tasks
            .iter()
            .filter(|listed| matches!(listed.standing, Standing::Taken { .. }));
        busy.extend(taken.flat_map(|listed| &listed.task.files));
        let is_busy = |file: &RepoPath| {
            busy.iter()
                .any(|path| lies_in(path, file) || lies_in(file, path))
        };
        let cost = |listed: &&Listed| {
            (
                given_back.iter().position(|id| *id == listed.id),
                listed.task.files.iter().any(is_busy),
                !room.protocol.should_try_first(listed.id, now()),
            )
        };
        tasks
            .iter()
            .filter(|listed| matches!(listed.standing, Standing::Ready(_)))
            .min_by_key(cost)
            .map(|listed| listed.id)
    }
}

fn is_sure(room: &LiveRoom, id: TaskId) -> bool {
    room.protocol
        .task(id, now())
        .is_some_and(|listed| matches!(listed.standing, Standing::Taken { is_sure: true, .. }))
}

/// A task that the session holds, and does not yet know to be surely its own. Taking again waits for that one.
fn unconfirmed(room: &LiveRoom, session: &Name) -> Option<TaskId> {
    let is_untold = |id| {
        room.protocol
            .outcomes(session)
            .any(|untold| untold == (id, Outcome::Sure))
    };
    room.protocol
        .tasks_of(session)
        .find(|&id| (!is_sure(room, id) || is_untold(id)) && !room.awaited_takes.contains(id))
}

fn none_ready(room: &mut LiveRoom, session: Option<&Name>) -> Error {
    let tasks = room.view().tasks();
    let unread = room.view().unread_plan_warning();
    if tasks.is_empty() {
        return match unread {
            Some(unread) => Error::not_found(unread),
            None => Error::not_found("the plan has no tasks")
                .hint("Add one with `presence plan add TEXT`."),
        };
    }
    let error = Error::not_found(format!("no task is ready: the plan has {}", tally(&tasks)));
    let error = match tasks.iter().find(|task| task.offline) {
        Some(task) => error.hint(format!(
            "The taker of one is offline; `presence plan take {} --force` takes it over.",
            task.id
        )),
        None if tasks.iter().any(|task| !task.waits_for.is_empty()) => {
            error.hint("Try again once more are done.")
        }
        None if unread.is_some() => error,
        None => error.hint("There is nothing left to take."),
    };
    let losses = session
        .map(|session| losses(room, session))
        .unwrap_or_default();
    losses
        .iter()
        .chain(&unread)
        .fold(error, |error, note| error.then(&format!("Also, {note}")))
}
