//! `plan add` and `plan import`.

use anyhow::{Result, bail};
use presence_proto::plan::{Dependency, Draft, Refusal, TaskId};
use presence_system::error::Error;
use presence_system::now;

use super::repeats::{Adding, Conflict, repeats};
use super::{Context, explain, find};
use crate::api::{After, ImportTasks, Inherited, NewTask, OneTask, Plan, SCHEMA};
use crate::daemon::room::LiveRoom;
use crate::decisions::gate::Cleared;
use crate::views::render::count;

impl Context<'_> {
    pub(super) async fn add_task(&self, task: NewTask) -> Result<OneTask> {
        let Plan {
            schema,
            warnings,
            mut tasks,
        } = self.add_tasks(&[task], Adding::One).await?;
        Ok(OneTask {
            schema,
            warnings,
            task: tasks.remove(0),
            inherited: Inherited::default(),
        })
    }

    pub(super) async fn import_tasks(
        &self,
        ImportTasks { tasks, warnings }: ImportTasks,
    ) -> Result<Plan> {
        let mut plan = self.add_tasks(&tasks, Adding::List).await?;
        plan.warnings.extend(warnings);
        Ok(plan)
    }

    async fn add_tasks(&self, tasks: &[NewTask], adding: Adding) -> Result<Plan> {
        self.ensure_can_change_plan()?;
        self.await_scan().await;
        // Without a live link, an id may be newer than our last fetch.
        let is_refused = tasks
            .iter()
            .any(|task| draft(&self.room.read(), task).is_err());
        self.look(is_refused || self.may_lack_tasks()).await;
        let plan = self.room.update(|room| add(room, tasks, adding))?;
        self.make_plan_durable().await?;
        Ok(plan)
    }
}

fn add(room: &mut LiveRoom, tasks: &[NewTask], adding: Adding) -> Result<Plan> {
    let drafts = tasks
        .iter()
        .map(|task| draft(room, task).map_err(|error| at_line(task, error)));
    let drafts = drafts.collect::<Result<Vec<_>, _>>()?;
    // Each draft either repeats a task that the plan has, or is new.
    let repeats = repeats(&drafts, room.protocol.tasks(now()), adding).map_err(|Conflict { draft, task }| {
        let error = Error::refused(format!("the open task {task} has the same text, but waits for other tasks"))
            .hint(format!("A task cannot be edited. Reword the line, or cross the task off with `presence plan done {task}` and import again."));
        at_line(&tasks[draft], error)
    })?;
    let mut new = Vec::new();
    let mut places = Vec::new();
    for (index, repeated) in repeats.into_iter().enumerate() {
        match repeated {
            Some(id) => places.push(Dependency::Task(id)),
            None => {
                places.push(Dependency::Draft(new.len()));
                new.push(index);
            }
        }
    }
    let placed = |dependency: &Dependency| match *dependency {
        Dependency::Draft(index) => places.get(index).copied().unwrap_or(*dependency),
        task => task,
    };
    let fresh = new.iter().map(|&index| &drafts[index]);
    let fresh: Vec<_> = fresh
        .map(|draft| draft.waiting_for(draft.after.iter().map(placed).collect()))
        .collect();
    let ids: Vec<TaskId> = match room.protocol.add_tasks(fresh, now()) {
        Ok(ids) => ids,
        Err(Refusal::Cycle(index)) if index < new.len() => {
            let cycle = Error::invalid("this task waits, in a cycle, for itself")
                .hint("Remove one of the dependencies.");
            bail!(at_line(&tasks[new[index]], cycle))
        }
        Err(refusal @ Refusal::TooLarge(index)) => {
            bail!(at_line(&tasks[new[index]], explain(room, refusal)))
        }
        Err(refusal) => bail!(explain(room, refusal)),
    };
    let view = room.view();
    let known = tasks.len() - new.len();
    let mut warnings = view.plan_warnings();
    if known > 0 {
        warnings.push(format!(
            "the plan already had {}, which it does not get twice.",
            count(known, "such task")
        ));
    }
    let id_at = |place| match place {
        Dependency::Task(id) => id,
        Dependency::Draft(index) => ids[index],
    };
    Ok(Plan {
        schema: SCHEMA,
        warnings,
        tasks: places
            .into_iter()
            .filter_map(|place| view.task(id_at(place)))
            .collect(),
    })
}

fn draft(
    room: &LiveRoom,
    NewTask {
        text,
        after,
        files,
        rest_in,
        ..
    }: &NewTask,
) -> Result<Cleared<Draft>, Error> {
    let after = after.iter().map(|after| match after {
        After::Id(typed) => find(room, typed).map(Dependency::Task),
        After::New(index) => Ok(Dependency::Draft(*index)),
    });
    let text = match rest_in
        .as_ref()
        .filter(|path| !room.gate.hides(path) && !room.gate.is_secret(path))
    {
        Some(path) => format!("{text} (the rest is in {path})").into(),
        None => text.clone(),
    };
    let draft = Draft {
        text,
        after: after.collect::<Result<_, _>>()?,
        files: files.clone(),
    };
    let draft = room.gate.clear_task(draft);
    // Only an excluded path is refused. A path that is named like a secret is just left out, since
    // the task may be about a file that nobody has written yet.
    match files.iter().find(|path| room.gate.hides(path)) {
        Some(path) => Err(Error::refused(format!(
            "{path} is kept private by `exclude` in your settings"
        ))
        .hint("Leave it out, or change the setting and run `presence up`.")),
        None => Ok(draft),
    }
}

fn at_line(task: &NewTask, error: Error) -> anyhow::Error {
    match task.line {
        Some(line) => {
            anyhow::Error::from(error).context(format!("nothing was added, because of line {line}"))
        }
        None => error.into(),
    }
}
