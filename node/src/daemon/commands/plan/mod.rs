//! `plan`, with `done` and `drop`. `add` has the commands that add tasks, and `take` the one that waits.
//! `work` knows where the work of a done task is.

mod add;
mod refusals;
mod repeats;
mod take;
mod work;

use std::time::Instant;

use anyhow::{Result, bail, ensure};
use presence_proto::plan::{Outcome, Refusal, TaskId};
use presence_proto::room::TaskMove;
use presence_proto::text::Name;
use presence_system::error::Error;
use presence_system::now;

use self::refusals::{explain, not_held, unknown};
use super::Context;
use crate::api::{Inherited, MoveTask, OneTask, Plan, PlanCommand, SCHEMA, Verb};
use crate::daemon::room::LiveRoom;
use crate::daemon::server::{Requester, Responder};
use crate::decisions::briefing::outcome_note;
use crate::decisions::documents::unsaved;
use crate::sessions::{Caller, LocalSession};

impl Context<'_> {
    pub(super) async fn plan(&self, command: PlanCommand, from: &Requester) -> Result<()> {
        match command {
            PlanCommand::Show(asked) => {
                from.responder(&asked)
                    .answer(&self.show_plan(&asked.caller).await)
                    .await
            }
            PlanCommand::Add(asked) => {
                from.responder(&asked)
                    .answer(&self.add_task(asked.0).await?)
                    .await
            }
            PlanCommand::Import(asked) => {
                from.responder(&asked)
                    .answer(&self.import_tasks(asked).await?)
                    .await
            }
            PlanCommand::Move(asked) => {
                let responder = from.responder(&asked);
                self.move_task(asked, &responder).await
            }
        }
    }

    async fn show_plan(&self, caller: &Caller) -> Plan {
        let late = self.look(self.may_lack_tasks()).await;
        self.room.update(|room| {
            let session = caller.session_id(&room.sessions, self.root);
            let mut warnings = warnings(room, session.as_ref());
            warnings.extend(late);
            if !room.settings.up {
                let warning = "only members can read the plan, so this may be incomplete. \
                    Run `presence up` to join.";
                warnings.push(warning.into());
            }
            Plan {
                schema: SCHEMA,
                warnings,
                tasks: room.view().tasks(),
            }
        })
    }

    async fn move_task(
        &self,
        MoveTask { caller, verb, id }: MoveTask,
        responder: &Responder<'_, OneTask>,
    ) -> Result<()> {
        self.ensure_can_change_plan()?;
        let asked_at = Instant::now();
        // Without a live link, a task or its taker may be newer than our last fetch.
        let is_unknown = id
            .as_deref()
            .is_some_and(|typed| find(&self.room.read(), typed).is_err());
        if is_unknown || matches!(verb, Verb::Take { .. }) {
            let is_empty = self.room.read().protocol.tasks(now()).is_empty();
            self.look(is_unknown || is_empty || self.may_lack_tasks())
                .await;
        }
        let id = id
            .map(|typed| find(&self.room.read(), &typed))
            .transpose()?;
        let (session, id) = match verb {
            Verb::Take { force } => {
                return self
                    .answer_take(&caller, id, force, asked_at, responder)
                    .await;
            }
            Verb::Done => self.finish(&caller, id).await?,
            Verb::Drop => self.room.update(|room| self.give_back(room, &caller, id))?,
        };
        let answer = self
            .room
            .update(|room| one_task(room, session.as_ref(), id))?;
        self.make_plan_durable().await?;
        responder.answer(&answer).await
    }

    async fn finish(&self, caller: &Caller, id: Option<TaskId>) -> Result<(Option<Name>, TaskId)> {
        let session = caller.session_id(&self.room.read().sessions, self.root);
        let id = match id {
            Some(id) => id,
            None => self.room.update(|room| only_task(room, session.as_ref()))?,
        };
        let work = self.whereabouts(session.as_ref(), id).await;
        let root = self.checkout_of(session.as_ref());
        self.room.update(|room| {
            let session = session
                .map(|_| self.session_for(room, caller, false))
                .transpose()?;
            let doer = session
                .as_ref()
                .and_then(|session| room.sessions.get(session))
                .map(LocalSession::reference);
            // The command may have been repeated, to a daemon's successor.
            if !room.protocol.was_done_here(id, doer.as_ref()) {
                let work = work.map(|work| room.gate.clear_whereabouts(work));
                room.protocol
                    .finish_task(id, doer.clone(), work, now())
                    .map_err(|refusal| match refusal {
                        Refusal::NotFree(_) => not_held(room, id, "done"),
                        refusal => explain(room, refusal),
                    })?;
            }
            if let Some(doer) = &doer {
                room.mark_told(&doer.id, id);
                if let Some(task) = room.view().task(id).filter(|task| task.work.is_some()) {
                    room.name_left_work(&root, &doer.name, &task.text);
                }
            }
            Ok((session, id))
        })
    }

    fn give_back(
        &self,
        room: &mut LiveRoom,
        caller: &Caller,
        id: Option<TaskId>,
    ) -> Result<(Option<Name>, TaskId)> {
        let session = caller.session_id(&room.sessions, self.root);
        let id = id.map_or_else(|| only_task(room, session.as_ref()), Ok)?;
        let Some(holder) = session
            .as_ref()
            .filter(|session| room.protocol.tasks_of(session).any(|held| held == id))
        else {
            bail!(not_held(room, id, "drop"));
        };
        caller.refuse_ancestor(&room.sessions, holder)?;
        room.protocol
            .move_task(id, TaskMove::Drop(holder.clone()), now())
            .map_err(|refusal| explain(room, refusal))?;
        room.mark_told(holder, id);
        room.remember_drop(holder, id)?;
        Ok((session, id))
    }

    /// A fetch may bring the key that a member has granted since the last one.
    fn may_lack_tasks(&self) -> bool {
        !self.room.read().protocol.unread_planners(now()).is_empty()
    }

    fn ensure_can_change_plan(&self) -> Result<()> {
        let room = self.room.read();
        ensure!(room.settings.up, explain(&room, Refusal::NotUp));
        room.view().ensure_may_push("the plan was not changed")?;
        if let Some(error) = &room.view().store.backlog_error {
            bail!(unsaved(error));
        }
        Ok(())
    }

    /// An answer promises that the change survives a restart.
    async fn make_plan_durable(&self) -> Result<()> {
        let synced = self.sync_store().await;
        self.room.update(|room| room.storage.note(synced));
        self.ensure_can_change_plan()
    }
}

fn one_task(room: &mut LiveRoom, session: Option<&Name>, id: TaskId) -> Result<OneTask> {
    let task = room
        .view()
        .task(id)
        .ok_or_else(|| explain(room, Refusal::Unknown(id)))?;
    Ok(OneTask {
        schema: SCHEMA,
        warnings: warnings(room, session),
        task,
        inherited: Inherited::default(),
    })
}

/// A session without hooks hears here of the tasks that it has lost.
fn warnings(room: &mut LiveRoom, session: Option<&Name>) -> Vec<String> {
    let mut warnings = room.view().plan_warnings();
    if let Some(session) = session {
        warnings.extend(losses(room, session));
    }
    warnings
}

fn losses(room: &mut LiveRoom, session: &Name) -> Vec<String> {
    let outcomes: Vec<_> = room
        .untold(session)
        .into_iter()
        .filter(|(_, outcome)| *outcome == Outcome::Lost)
        .collect();
    for (id, _) in &outcomes {
        room.mark_told(session, *id);
    }
    outcomes
        .into_iter()
        .filter_map(|(id, lost)| Some(outcome_note(lost, &room.view().task(id)?)))
        .collect()
}

/// What `done` and `drop` mean without an id.
fn only_task(room: &mut LiveRoom, session: Option<&Name>) -> Result<TaskId> {
    let held: Vec<_> = session
        .into_iter()
        .flat_map(|session| room.protocol.tasks_of(session))
        .collect();
    // The session may mean a task that it has lost, and must not finish another by mistake.
    if let Some(session) = session {
        let notes = losses(room, session);
        if !notes.is_empty() {
            bail!(Error::refused(notes.join(" Also, ").trim_end_matches('.')));
        }
    }
    match held[..] {
        [id] => Ok(id),
        [] => bail!(
            Error::not_found("this session holds no task")
                .hint("Give an id; `presence plan` shows them.")
                .tool_hint("Give an `id`.")
        ),
        _ => {
            bail!(
                Error::invalid(format!("this session holds {} tasks", held.len())).hint(format!(
                    "Name one: {}.",
                    held.iter()
                        .map(TaskId::to_string)
                        .collect::<Vec<_>>()
                        .join(", ")
                ))
            )
        }
    }
}

/// Finds a task by its id, or by the start of it.
fn find(room: &LiveRoom, typed: &str) -> Result<TaskId, Error> {
    let typed = typed.trim().to_lowercase();
    let ids = room
        .protocol
        .tasks(now())
        .into_iter()
        .map(|listed| listed.id);
    let matching: Vec<_> = ids
        .filter(|id| !typed.is_empty() && id.to_string().starts_with(&typed))
        .collect();
    match matching[..] {
        [id] => Ok(id),
        [] => Err(unknown(&typed)),
        [first, second, ..] => Err(Error::invalid(format!(
            "\"{typed}\" begins both {first} and {second}"
        ))
        .hint("Give the whole id.")),
    }
}
