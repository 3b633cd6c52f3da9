//! The plan's tasks, as every surface shows them.

use presence_proto::plan::{Actor, Listed, Place, Standing, TaskId, Whereabouts};
use presence_proto::room::{Origin, Status};
use presence_system::first_of;

use super::View;
use crate::api::{ListedTask, ListedWork, TaskStanding, WorkPlace};
use crate::views::quoting::{address, plain};
use crate::views::render::count;

impl View<'_> {
    pub fn tasks(&self) -> Vec<ListedTask> {
        self.protocol
            .tasks(self.now)
            .into_iter()
            .map(|listed| self.listed_task(listed))
            .collect()
    }

    pub fn task(&self, id: TaskId) -> Option<ListedTask> {
        Some(self.listed_task(self.protocol.task(id, self.now)?))
    }

    pub fn plan_warnings(&self) -> Vec<String> {
        let mut warnings = Vec::new();
        warnings.extend(self.git_problem());
        warnings.extend(self.unread_plan_warning());
        let left_out = self.protocol.tasks_left_out();
        if left_out > 0 {
            warnings.push(format!("this machine has no room to pass on {} of machines that are away, so a newcomer may not get them. Cross off what is no longer needed with `presence plan done ID`.", count(left_out, "task")));
        }
        warnings.extend(self.skew_warnings(|skipped| skipped.records + skipped.additions > 0));
        warnings
    }

    pub fn unread_plan_warning(&self) -> Option<String> {
        if self.is_reader() {
            return Some(
                "only machines that can push can read the plan, and this one cannot.".into(),
            );
        }
        let unread = self.protocol.unread_planners(self.now);
        if unread.is_empty() {
            return None;
        }
        let who = first_of(unread.iter().map(|name| format!("@{}", plain(&name.0))), 1);
        Some(format!(
            "part of the plan may not have arrived, because this machine cannot read {who} yet. A member grants its key when it next fetches, so try again in a minute, or start Presence there."
        ))
    }

    fn listed_task(
        &self,
        Listed {
            id,
            task,
            added_by,
            standing,
            done_at,
            work,
        }: Listed,
    ) -> ListedTask {
        let spell = |ids: &[TaskId]| ids.iter().map(TaskId::to_string).collect();
        let ready = ListedTask {
            id: id.to_string(),
            text: task.text.clone(),
            after: spell(&task.after),
            files: task.files.clone(),
            standing: TaskStanding::Ready,
            by: None,
            provisional: false,
            offline: false,
            had: None,
            waits_for: Vec::new(),
            added_by: format!("@{}", plain(&added_by.name.0)),
            work: None,
            done_at: done_at.map(|at| at.rfc3339_millis()),
        };
        match standing {
            Standing::Ready(had) => ListedTask {
                had: had.as_ref().map(named),
                ..ready
            },
            Standing::Waiting(ids) => ListedTask {
                standing: TaskStanding::Waiting,
                waits_for: spell(&ids),
                ..ready
            },
            Standing::Taken { by, is_sure } => ListedTask {
                standing: TaskStanding::Taken,
                provisional: !is_sure,
                offline: self.is_offline(&by),
                by: Some(named(&by)),
                ..ready
            },
            Standing::Done(by) => ListedTask {
                standing: TaskStanding::Done,
                work: work.map(|work| listed_work(work, &by)),
                by: Some(named(&by)),
                ..ready
            },
        }
    }

    fn is_offline(&self, actor: &Actor) -> bool {
        let mut present = self
            .protocol
            .machines(self.now)
            .filter(|machine| machine.status != Status::Offline);
        actor.machine.key != self.protocol.own().identity().key()
            && !present.any(
                |machine| matches!(machine.origin, Origin::Signed { key, .. } if key == actor.machine.key),
            )
    }
}

fn listed_work(work: &Whereabouts, by: &Actor) -> ListedWork {
    ListedWork {
        place: match work.place {
            Place::Landed => WorkPlace::Landed,
            Place::Branch => WorkPlace::Branch,
            Place::Shared => WorkPlace::Shared,
            Place::Checkout => WorkPlace::Checkout,
        },
        branch: work.branch.clone(),
        checkout: format!("@{}:{}", plain(&by.machine.name.0), plain(&work.checkout)),
    }
}

fn named(actor: &Actor) -> String {
    address(
        actor.session.map_or("", |session| &session.name),
        &actor.machine.name.0,
    )
}
