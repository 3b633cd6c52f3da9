//! The plan: no two unforced takes of one task are sure at once, all end with the same plan, and every
//! loser is told.

use std::collections::{BTreeMap, BTreeSet};

use presence_proto::identity::MachineKey;
use presence_proto::journal::SessionRef;
use presence_proto::plan::{DONE_SHOWN_FOR, Dependency, Draft, Listed, Outcome, Standing, TaskId};
use presence_proto::room::{Answer, AnyInput, Content, Input, Output, TaskMove};
use presence_proto::text::Name;
use presence_proto::time::Timestamp;
use rand::RngExt;
use rand::seq::{IndexedRandom, SliceRandom};

use crate::faults::Fault;
use crate::secrecy::SECRET;
use crate::world::{SECOND, START, World};

pub const MOVES: &[Fault] = &[
    ("tasks are added", 4, |world, host| {
        _ = world.add_tasks(host, 3)
    }),
    ("a take", 3, |world, host| {
        world.with_task(host, is_ready, |world, id| world.take(host, id, false))
    }),
    ("all take the same task", 8, |world, host| {
        world.with_task(host, is_ready, World::race_for)
    }),
    ("a forced take", 1, |world, host| {
        world.with_task(host, |_| true, |world, id| world.take(host, id, true))
    }),
    ("a task is done", 3, |world, host| world.let_go(host, true)),
    ("a task is dropped", 2, |world, host| {
        world.let_go(host, false)
    }),
];

#[derive(Default)]
pub struct PlanAudit {
    /// A push that the remote forgets proves nothing.
    pub remote_went_back_at: Timestamp,
    /// Each machine whose ref was taken from it, and when it had one again. Meanwhile the others drop
    /// it, and a newcomer does not meet it.
    pub lost_their_ref: BTreeMap<MachineKey, Option<Timestamp>>,
    /// A forced take's victim stays sure until it hears of it.
    forced: BTreeSet<TaskId>,
}

/// What one machine's sessions believe.
#[derive(Default)]
pub struct Taker {
    takes: BTreeMap<(TaskId, Name), Belief>,
    /// Each machine that has been on its roster, and since when it has been back if it was ever
    /// dropped. One that is still dropped has `None`.
    met: BTreeMap<MachineKey, Option<Timestamp>>,
}

#[derive(Clone, Copy)]
struct Belief {
    key: MachineKey,
    taken_at: Timestamp,
    is_sure: bool,
    /// It stays sure for ever, so that nobody else may do the task too.
    is_done: bool,
}

pub fn is_ready(listed: &Listed) -> bool {
    matches!(listed.standing, Standing::Ready(_))
}

fn reference(session: &Name) -> SessionRef {
    SessionRef {
        id: session.clone(),
        name: session.clone(),
    }
}

impl World {
    /// `None` if the daemon is killed before it has answered.
    fn ask_room(&mut self, host: usize, input: impl Into<AnyInput>) -> Option<Answer> {
        let mut answer = None;
        self.act(host, |room, clock| {
            room.handle(input, clock);
            let Some(Output::Answer(given)) = room.poll_output() else {
                panic!("the room did not answer")
            };
            answer = Some(given);
        });
        self.hosts[host].process.as_ref()?;
        answer
    }

    fn move_task(&mut self, host: usize, id: TaskId, how: TaskMove) -> bool {
        let answer = self.ask_room(host, Input::MoveTask(id, how));
        matches!(answer, Some(Answer::TaskMoved(Ok(()))))
    }

    /// The last of them waits for the first.
    pub fn add_tasks(&mut self, host: usize, count: usize) -> Vec<TaskId> {
        let mut drafts = vec![
            Draft {
                text: SECRET.into(),
                ..Draft::default()
            };
            count
        ];
        drafts[count - 1].after.push(Dependency::Draft(0));
        match self.ask_room(host, Content::AddTasks(drafts)) {
            Some(Answer::TasksAdded(Ok(ids))) => ids,
            _ => Vec::new(),
        }
    }

    fn with_task(
        &mut self,
        index: usize,
        fits: fn(&Listed) -> bool,
        act: impl FnOnce(&mut Self, TaskId),
    ) {
        let host = &self.hosts[index];
        let tasks: Vec<_> = host
            .room()
            .tasks(host.clock(self.now))
            .into_iter()
            .filter(fits)
            .collect();
        match tasks.choose(&mut self.rng).map(|listed| listed.id) {
            Some(id) => act(self, id),
            None => _ = self.add_tasks(index, 3),
        }
    }

    fn race_for(&mut self, id: TaskId) {
        let mut hosts = Vec::from_iter(0..self.hosts.len());
        hosts.shuffle(&mut self.rng);
        for host in hosts {
            self.take(host, id, false);
            if self.rng.random_bool(0.5) {
                self.pause(20 * SECOND);
            }
        }
    }

    pub fn take(&mut self, host: usize, id: TaskId, force: bool) {
        if self.is_awake(host) && self.hosts[host].work.sessions.is_empty() {
            self.start_session(host);
        }
        if !self.is_awake(host) {
            return;
        }
        let session = self.hosts[host].work.sessions[0].id.clone();
        self.audit.plan.forced.extend(force.then_some(id));
        let belief = Belief {
            key: self.hosts[host].key(),
            taken_at: self.now,
            is_sure: false,
            is_done: false,
        };
        let take = TaskMove::Take {
            session: reference(&session),
            force,
        };
        if self.move_task(host, id, take) {
            self.tell(format_args!("m{host} takes {id}"));
            self.hosts[host]
                .audit
                .taker
                .takes
                .insert((id, session), belief);
            self.audit_plan(host);
        }
    }

    /// Finishes or drops a task that is surely its own.
    pub fn let_go(&mut self, host: usize, is_done: bool) {
        let takes = &mut self.hosts[host].audit.taker.takes;
        let Some((take, belief)) = takes.iter_mut().find(|(_, it)| it.is_sure && !it.is_done)
        else {
            return;
        };
        let (id, session) = take.clone();
        belief.is_done = true;
        let has_moved = if is_done {
            let finish = Content::FinishTask(id, Some(reference(&session)), None);
            matches!(self.ask_room(host, finish), Some(Answer::TaskMoved(Ok(()))))
        } else {
            self.move_task(host, id, TaskMove::Drop(session.clone()))
        };
        self.tell(format_args!("m{host} lets go of {id}: {has_moved}"));
        if !is_done || !has_moved {
            self.hosts[host].audit.taker.takes.remove(&(id, session));
        }
    }

    /// As the daemon does after each change.
    pub fn end_takes(&mut self, index: usize) {
        let host = &mut self.hosts[index];
        let (clock, room) = (
            host.clock(self.now),
            &mut host.process.as_mut().unwrap().room,
        );
        let is_live = |id: &Name| host.work.sessions.iter().any(|session| session.id == *id);
        for session in Vec::from_iter(room.takers().filter(|id| !is_live(id)).cloned()) {
            room.handle(Input::SessionEnded(session), clock);
        }
        host.audit
            .taker
            .takes
            .retain(|(_, session), belief| belief.is_done || is_live(session));
    }

    /// Once a change is on disk. Each session hears its outcomes, and must then believe what its machine does.
    pub fn audit_plan(&mut self, index: usize) {
        let (now, host) = (self.now, &mut self.hosts[index]);
        let (room, Taker { takes, met }) =
            (&host.process.as_ref().unwrap().room, &mut host.audit.taker);
        for (key, since) in met.iter_mut() {
            let is_member = room.member_keys().any(|member| member == *key);
            *since = if is_member { since.or(Some(now)) } else { None };
        }
        for key in room.member_keys() {
            met.entry(key).or_insert(Some(Timestamp(0)));
        }
        let mut newly_sure = Vec::new();
        takes.retain(|(id, session), belief| {
            let outcome = room
                .outcomes(session)
                .find(|(about, _)| about == id)
                .map(|(_, outcome)| outcome);
            if belief.is_done || outcome == Some(Outcome::Lost) {
                return belief.is_done;
            }
            // A copy of the machine may give the task back in its name.
            let holds_it = room.tasks_of(session).any(|held| held == *id);
            assert!(
                holds_it || self.audit.forked.contains(&belief.key),
                "m{index} lost {id}, and is not told"
            );
            if outcome == Some(Outcome::Sure) && !std::mem::replace(&mut belief.is_sure, true) {
                newly_sure.push((*id, *belief));
            }
            holds_it
        });
        newly_sure
            .into_iter()
            .for_each(|(id, belief)| self.assert_is_alone(index, id, belief));
    }

    fn assert_is_alone(&self, index: usize, id: TaskId, ours: Belief) {
        self.tell(format_args!("m{index} is sure of {id}"));
        for (other, host) in self
            .hosts
            .iter()
            .enumerate()
            .filter(|(other, _)| *other != index)
        {
            let rivals = host
                .audit
                .taker
                .takes
                .iter()
                .filter(|((task, _), it)| *task == id && it.is_sure);
            for (_, theirs) in rivals {
                let began = ours.taken_at.min(theirs.taken_at);
                let lacked_ref = |key| {
                    let back = self.audit.plan.lost_their_ref.get(key);
                    back.is_some_and(|back| back.is_none_or(|at| at >= began))
                };
                // A machine that has yet to hear of another has no excuse, unless that one had no ref.
                let has_kept = |host: usize, key| match self.hosts[host].audit.taker.met.get(key) {
                    Some(since) => since.is_some_and(|at| at < began),
                    None => !lacked_ref(key),
                };
                let is_excused = !(has_kept(index, &theirs.key) && has_kept(other, &ours.key))
                    || [ours.key, theirs.key]
                        .iter()
                        .any(|key| self.audit.forked.contains(key))
                    || self.audit.plan.forced.contains(&id)
                    || self.audit.plan.remote_went_back_at >= began;
                assert!(is_excused, "m{index} and m{other} are both sure of {id}");
            }
        }
    }

    pub fn assert_plan_is_settled(&self) {
        let team = self.team();
        // Each machine hides done tasks by its own clock.
        let with_done = !self.audit.dates_are_unreliable && self.now < START + DONE_SHOWN_FOR;
        let plan_of = |index: usize| {
            let host = &self.hosts[index];
            let tasks = host.room().tasks(host.clock(self.now)).into_iter();
            let rows = tasks.filter_map(|Listed { id, standing, .. }| match standing {
                Standing::Done(by) => {
                    with_done.then_some((id, "done", Some((by.machine.key, by.session))))
                }
                Standing::Taken { by, is_sure } => Some((
                    id,
                    if is_sure { "sure" } else { "provisional" },
                    Some((by.machine.key, by.session)),
                )),
                Standing::Ready(had) => {
                    Some((id, "ready", had.map(|by| (by.machine.key, by.session))))
                }
                Standing::Waiting(_) => Some((id, "waiting", None)),
            });
            Vec::from_iter(rows)
        };
        for &host in &team {
            let plan = plan_of(host);
            assert_eq!(
                plan,
                plan_of(team[0]),
                "m{host} and m{} have different plans",
                team[0]
            );
            for ((id, session), belief) in self.hosts[host]
                .audit
                .taker
                .takes
                .iter()
                .filter(|(_, it)| !it.is_done)
            {
                let holder = Some((belief.key, Some(&reference(session))));
                assert!(
                    plan.iter().any(|row| (row.0, row.2) == (*id, holder)),
                    "m{host} wrongly believes that it has {id}"
                );
                // A rival that never comes back may have become sure unheard.
                assert!(
                    belief.is_sure || team.len() < self.hosts.len(),
                    "m{host} never hears whether it has {id}"
                );
            }
        }
    }
}
