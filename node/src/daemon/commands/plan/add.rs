//! `plan add` and `plan import`.

use anyhow::{Result, bail};
use presence_proto::plan::{Dependency, Draft, Listed, Refusal, Standing, TaskId};

use super::{Context, explain, find};
use crate::api::{After, NewTask, OneTask, Plan, SCHEMA};
use crate::daemon::gate::Outgoing;
use crate::daemon::room::LiveRoom;
use crate::error::Error;
use crate::now;
use crate::render::count;

/// Whether a task of the plan is the one that a draft would add again.
type IsSame = fn(&Listed, &Draft) -> bool;

impl Context<'_> {
    /// Asked twice, as a daemon's successor may be, it adds the task once.
    pub(super) async fn add_task(&self, task: NewTask) -> Result<OneTask> {
        let is_same: IsSame = |Listed { task, standing, .. }, draft| {
            let after = Vec::from_iter(task.after.iter().copied().map(Dependency::Task));
            (&task.text, &task.files, &after) == (&draft.text, &draft.files, &draft.after)
                && !matches!(standing, Standing::Done(_))
        };
        let Plan { schema, warnings, mut tasks } = self.add_tasks(&[task], is_same).await?;
        Ok(OneTask { schema, warnings, task: tasks.remove(0) })
    }

    /// A list that has grown can be imported again.
    pub(super) async fn import_tasks(&self, tasks: Vec<NewTask>) -> Result<Plan> {
        self.add_tasks(&tasks, |listed, draft| listed.task.text == draft.text).await
    }

    async fn add_tasks(&self, tasks: &[NewTask], is_same: IsSame) -> Result<Plan> {
        self.ensure_can_change_plan()?;
        self.await_scan().await;
        // By git alone, an id may be newer than our last fetch.
        let is_refused = tasks.iter().any(|task| draft(&self.room.read(), task).is_err());
        self.look(is_refused).await;
        let plan = self.room.update(|room| add(room, tasks, is_same))?;
        self.make_plan_last().await?;
        Ok(plan)
    }
}

fn add(room: &mut LiveRoom, tasks: &[NewTask], is_same: IsSame) -> Result<Plan> {
    let drafts = tasks.iter().map(|task| draft(room, task).map_err(|error| at_line(task, error)));
    let drafts = drafts.collect::<Result<Vec<_>, _>>()?;
    // Each draft becomes a task of the plan, or one of those that are new.
    let (mut present, mut new) = (room.protocol.tasks(now()), Vec::new());
    let places = Vec::from_iter(drafts.iter().enumerate().map(|(index, draft)| {
        match present.iter().position(|listed| is_same(listed, draft)) {
            Some(found) => Dependency::Task(present.remove(found).id),
            None => {
                new.push(index);
                Dependency::Draft(new.len() - 1)
            }
        }
    }));
    let placed = |dependency: &Dependency| match *dependency {
        Dependency::Draft(index) => places.get(index).copied().unwrap_or(*dependency),
        task => task,
    };
    let fresh = new.iter().map(|&index| &drafts[index]);
    let fresh =
        Vec::from_iter(fresh.map(|it| Draft { after: it.after.iter().map(placed).collect(), ..it.clone() }));
    let ids: Vec<TaskId> = match room.protocol.add_tasks(&fresh, now()) {
        Ok(ids) => ids,
        Err(Refusal::Cycle(index)) if index < new.len() => {
            let cycle = Error::invalid("this task waits, in a cycle, for itself")
                .hint("Remove one of the dependencies.");
            bail!(at_line(&tasks[new[index]], cycle))
        }
        Err(refusal @ Refusal::TooLarge(index)) => bail!(at_line(&tasks[new[index]], explain(room, refusal))),
        Err(refusal) => bail!(explain(room, refusal)),
    };
    let (view, known) = (room.view(), tasks.len() - new.len());
    let mut warnings = view.plan_warnings();
    warnings.extend((known > 0).then(|| {
        format!("the plan already had {}, which it does not get twice.", count(known, "such task"))
    }));
    let id_at = |place| match place {
        Dependency::Task(id) => id,
        Dependency::Draft(index) => ids[index],
    };
    Ok(Plan {
        schema: SCHEMA,
        warnings,
        tasks: places.into_iter().filter_map(|place| view.task(id_at(place))).collect(),
    })
}

fn draft(room: &LiveRoom, NewTask { text, after, files, .. }: &NewTask) -> Result<Draft, Error> {
    let after = after.iter().map(|after| match after {
        After::Id(typed) => find(room, typed).map(Dependency::Task),
        After::New(index) => Ok(Dependency::Draft(*index)),
    });
    let mut draft =
        Draft { text: text.clone(), after: after.collect::<Result<_, _>>()?, files: files.clone() };
    room.gate.clear(Outgoing::Task(&mut draft));
    match files.iter().find(|path| !draft.files.contains(path)) {
        Some(path) => Err(Error::refused(format!("{path} is kept private by `exclude` in your settings"))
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
