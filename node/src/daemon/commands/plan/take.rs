//! `plan take`: chooses a task, and waits to hear whether it is the session's.

use std::collections::BTreeSet;
use std::rc::Rc;
use std::time::{Duration, Instant};

use anyhow::{Result, bail, ensure};
use presence_proto::journal::EntryKind;
use presence_proto::plan::{Listed, Outcome, Refusal, Standing, TaskId};
use presence_proto::room::TaskMove;
use presence_proto::text::{Name, RepoPath};
use presence_repo::branches::finished::Start;
use presence_repo::paths::lies_in;
use presence_system::error::Error;
use presence_system::now;

use super::{Context, explain, losses, one_task};
use crate::api::{OneTask, Source};
use crate::daemon::room::LiveRoom;
use crate::daemon::server::Responder;
use crate::decisions::inbox::{Notice, Receipt};
use crate::sessions::{Caller, Take};
use crate::views::scene::plan::tally;

/// A push and a fetch take a few seconds, unless the limit on pushes delays them.
const WAIT: Duration = Duration::from_secs(10);

/// The answer lists this many entries about the task's files. The others wait for a hook or `inbox`.
const MAX_MESSAGES: usize = 10;

/// A task that a session holds, and that no other command of that session is given meanwhile.
struct Taken {
    session: Name,
    id: TaskId,
    _awaited: Rc<()>,
}

impl Context<'_> {
    /// A task counts as known to its session only once the answer has reached it. So the take after
    /// an interrupted one gives the same task.
    pub(super) async fn answer_take(
        &self,
        caller: &Caller,
        wanted: Option<TaskId>,
        force: bool,
        asked_at: Instant,
        responder: &Responder<'_, OneTask>,
    ) -> Result<()> {
        let taking = async {
            let taken = self.take(caller, wanted, force, asked_at).await?;
            let prerequisites = self
                .prerequisites(Some(&taken.session), taken.id, asked_at)
                .await;
            anyhow::Ok((taken, prerequisites))
        };
        let (taken, prerequisites) = tokio::select! {
            taken = taking => taken?,
            () = responder.gone() => return Ok(()),
        };
        let (mut answer, receipt) = self
            .room
            .update(|room| self.describe_take(room, &taken, wanted.is_some()))?;
        answer.inherited.prerequisites = prerequisites;
        self.make_plan_durable().await?;
        responder.answer(&answer).await?;
        if !answer.task.provisional {
            self.room.update(|room| {
                room.storage.record(receipt);
                if holds(room, &taken.session, taken.id) {
                    room.mark_told(&taken.session, taken.id);
                }
            });
        }
        Ok(())
    }

    fn describe_take(
        &self,
        room: &mut LiveRoom,
        Taken { session, id, .. }: &Taken,
        was_named: bool,
    ) -> Result<(OneTask, Receipt)> {
        // A forced take may have come while the prerequisites were looked for.
        ensure!(
            holds(room, session, *id),
            explain(room, Refusal::NotFree(*id))
        );
        let mut answer = one_task(room, Some(session), *id)?;
        if let Some(taker) = room.sessions.get(session) {
            let take = taker.takes.iter().find(|take| take.task == *id);
            answer.task.had = take.and_then(|take| take.had.clone());
            if !was_named && taker.given_back.contains(id) {
                let warning = "this session has given this task back before, and no other is \
                    free. If you cannot do it, drop it and stop taking tasks.";
                answer.warnings.push(warning.into());
            }
        }
        let inbox = room.inbox(Some(session), self.root, &[]);
        let mut entries = inbox.in_force_for(&answer.task.files);
        if let Some(freeze) = entries
            .iter()
            .find(|held| inbox.freezes(held, &answer.task.files))
        {
            let others = if was_named {
                ""
            } else {
                ", as are those of every ready task"
            };
            answer.warnings.push(format!(
                "this task's files are frozen{others}. Ask the author of freeze {} before you change them, or drop the task.",
                freeze.id
            ));
        }
        if entries.len() > MAX_MESSAGES {
            let more = entries.split_off(MAX_MESSAGES).len();
            answer.warnings.push(format!(
                "`presence inbox` has {more} more of the messages about this task's files."
            ));
        }
        answer.inherited.messages = entries.iter().map(|held| room.view().entry(held)).collect();
        let notices: Vec<_> = entries.into_iter().map(Notice::Entry).collect();
        Ok((answer, inbox.receipt(&notices)))
    }

    /// Without `wanted`, this tries one ready task after another, until no other session wins it
    /// first.
    async fn take(
        &self,
        caller: &Caller,
        wanted: Option<TaskId>,
        force: bool,
        asked_at: Instant,
    ) -> Result<Taken> {
        if force && wanted.is_none() {
            bail!(
                Error::invalid("only a task that you name can be taken by force")
                    .hint("Give its id.")
            );
        }
        let deadline = asked_at + WAIT;
        self.await_scan().await;
        let known = caller.session_id(&self.room.read().sessions, self.root);
        let lacking = match wanted {
            Some(_) => BTreeSet::new(),
            None => self.tasks_lacking_work(known.as_ref()).await,
        };
        loop {
            let (session, id) = self
                .room
                .update(|room| self.begin_take(room, caller, wanted, force, &lacking))?;
            let _awaited = self.room.update(|room| room.awaited_takes.add(id));
            let is_settled = |room: &LiveRoom| !holds(room, &session, id) || is_sure(room, id);
            self.room
                .until_or(
                    deadline.saturating_duration_since(Instant::now()),
                    is_settled,
                )
                .await;
            if holds(&self.room.read(), &session, id) {
                return Ok(Taken {
                    session,
                    id,
                    _awaited,
                });
            }
            self.room.update(|room| room.mark_told(&session, id));
            let room = self.room.read();
            if room.sessions.get(&session).is_none() {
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
        lacking: &BTreeSet<TaskId>,
    ) -> Result<(Name, TaskId)> {
        // A take that finds nothing starts no session.
        let known = caller.session_id(&room.sessions, self.root);
        let chosen = wanted
            .or_else(|| unconfirmed(room, known.as_ref()?))
            .or_else(|| self.choose(room, known.as_ref(), lacking));
        let Some(id) = chosen else {
            bail!(none_ready(room, known.as_ref()))
        };
        let session = self.session_for(room, caller, false)?;
        let holds = holds(room, &session, id);
        let must_take = !holds || (force && !is_sure(room, id));
        if must_take && let Some(taker) = room.sessions.get(&session) {
            let had = room.view().task(id).and_then(|task| task.had.or(task.by));
            let start = Some(Start {
                head: room
                    .snapshot(self.root)
                    .and_then(|snapshot| snapshot.head.clone()),
                at: now(),
            });
            let take = TaskMove::Take {
                session: taker.reference(),
                force,
            };
            room.protocol
                .move_task(id, take, now())
                .map_err(|refusal| explain(room, refusal))?;
            if !holds {
                room.remember_take(
                    &session,
                    Take {
                        task: id,
                        had,
                        start,
                    },
                )?;
            }
        }
        room.show_task(&session, id)?;
        Ok((session, id))
    }

    /// Chooses the first ready task, but passes over those that would stall. The tasks in `lacking`
    /// build on work that is not in this checkout.
    fn choose(
        &self,
        room: &LiveRoom,
        session: Option<&Name>,
        lacking: &BTreeSet<TaskId>,
    ) -> Option<TaskId> {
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
        let inbox = room.inbox(session.map(Name::as_str), self.root, &[]);
        let mut freezes: Vec<_> = inbox.journal.entries().collect();
        freezes.retain(|held| held.entry.kind == EntryKind::Freeze);
        let ours = room.protocol.tasks_to_try_first(now());
        let cost = |listed: &&Listed| {
            (
                freezes
                    .iter()
                    .any(|held| inbox.freezes(held, &listed.task.files)),
                given_back.iter().position(|id| *id == listed.id),
                lacking.contains(&listed.id),
                listed.task.files.iter().any(is_busy),
                !ours.contains(&listed.id),
            )
        };
        tasks
            .iter()
            .filter(|listed| matches!(listed.standing, Standing::Ready(_)))
            .min_by_key(cost)
            .map(|listed| listed.id)
    }
}

fn holds(room: &LiveRoom, session: &Name, id: TaskId) -> bool {
    room.protocol.tasks_of(session).any(|held| held == id)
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
