//! What a plan promises in situations that no seed is likely to reach, and how soon a take is sure.

use std::time::Duration;

use presence_proto::plan::{Standing, TaskId};
use presence_proto::relay::Limits;
use presence_proto::room::{Input, Settings};
use presence_proto::state::Visibility;

use crate::relays::RelayHost;
use crate::world::{DAY, MILLISECOND, MINUTE, SECOND, World};

impl World {
    fn team_of(size: usize, seed: u64, relays: &[usize]) -> Self {
        let mut world = Self::new(seed, false);
        world
            .relays
            .extend([(); 2].map(|()| RelayHost::new(Limits::default())));
        (0..size).for_each(|_| world.join_by(relays));
        world.pass(20 * MINUTE);
        world
    }

    fn join_by(&mut self, relays: &[usize]) {
        let (label, has_relays) = (format!("m{}", self.hosts.len()), !relays.is_empty());
        let settings = Settings {
            up: true,
            label,
            visibility: Visibility::Sealed,
            direct: false,
            has_relays,
        };
        self.join(settings, relays.to_vec(), Default::default());
        self.start_session(self.hosts.len() - 1);
    }

    fn standing(&self, host: usize, id: TaskId) -> Option<Standing<'_>> {
        Some(self.hosts[host].room().task(id, self.now)?.standing)
    }

    /// The longest that any of these machines waits for a take of its own, each right after the last.
    fn time_to_be_sure(&mut self, takers: &[usize]) -> Duration {
        let tasks = self.add_tasks(0, takers.len() + 1);
        self.pass(10 * MINUTE);
        let wait = |(&host, id): (&usize, TaskId)| {
            let began = self.now;
            self.take(host, id, false);
            while !matches!(
                self.standing(host, id),
                Some(Standing::Taken { is_sure: true, .. })
            ) {
                assert!(self.now < began + 10 * MINUTE, "m{host} is never sure");
                self.pass(10 * MILLISECOND);
            }
            self.now.since(began)
        };
        takers.iter().zip(tasks).map(wait).max().unwrap()
    }

    /// Everyone who is running is off for this long.
    fn pause_for(&mut self, days: u32) {
        let running = Vec::from_iter((0..self.hosts.len()).filter(|&host| self.is_awake(host)));
        running.iter().for_each(|&host| self.stop(host));
        self.pass(DAY * days);
        running.iter().for_each(|&host| self.start(host));
        self.pass(20 * MINUTE);
    }
}

#[test]
fn among_linked_machines_a_take_is_sure_within_a_second() {
    let mut world = World::team_of(8, 4, &[1]);
    let longest = world.time_to_be_sure(&[0, 1, 3, 4, 6, 7, 0, 0, 0, 0]);
    println!("by relay, a take is sure within {longest:?}");
    assert!(longest < SECOND, "{longest:?}");
}

#[test]
fn by_git_alone_a_take_is_sure_within_10_s() {
    let longest = World::team_of(5, 4, &[]).time_to_be_sure(&[0, 1, 3, 4, 1]);
    println!("by git, a take is sure within {longest:?}");
    assert!(longest < 10 * SECOND, "{longest:?}");
}

#[test]
fn a_newcomer_is_not_sure_of_a_task_that_a_member_holds_unreadably() {
    let mut world = World::team_of(2, 0, &[]);
    let [contested, free, ..] = world.add_tasks(0, 3)[..] else {
        unreachable!()
    };
    world.pass(MINUTE);
    // m0 never hears of m1's take, and m1 never grants the newcomer its key.
    world.stop(0);
    world.take(1, contested, false);
    world.pass(MINUTE);
    world.kill(1);
    world.join_by(&[]);
    world.pass(MINUTE);
    world.stop(2);
    let theirs = world
        .remote
        .refs
        .extract_if(.., |name, _| name.0 == "m1")
        .collect::<Vec<_>>();
    world.start(0);
    world.pass(MINUTE);
    world.kill(0);
    world.remote.refs.extend(theirs);
    world.start(2);
    world.pass(MINUTE);

    [contested, free]
        .into_iter()
        .for_each(|id| world.take(2, id, false));
    world.pass(5 * MINUTE);
    let is_sure = |id| {
        matches!(
            world.standing(2, id),
            Some(Standing::Taken { is_sure: true, .. })
        )
    };
    assert_eq!([contested, free].map(is_sure), [false, true]);
}

#[test]
fn tasks_outlast_their_adder_and_a_done_one_expires_for_good() {
    let mut world = World::team_of(3, 0, &[]);
    let [first, second, after_first] = world.add_tasks(0, 3)[..] else {
        unreachable!()
    };
    world.pass(MINUTE);
    [0, 2].into_iter().for_each(|host| world.kill(host));
    world.take(1, first, false);
    world.pass(MINUTE);
    world.let_go(1, true);
    world.pause_for(29);
    assert!(matches!(world.standing(1, first), Some(Standing::Done(_))));
    world.pause_for(2);

    // m2 has slept through it all, and still offers the first task as open.
    world.join_by(&[]);
    world.start(2);
    world.pass(20 * MINUTE);
    for host in 1..=3 {
        world.command(host, Input::Fetch);
        world.pass(5 * SECOND);
        let standings = [first, second, after_first].map(|id| world.standing(host, id));
        assert_eq!(
            standings,
            [
                None,
                Some(Standing::Ready(None)),
                Some(Standing::Ready(None))
            ],
            "m{host}"
        );
    }
}

#[test]
fn a_newcomer_and_a_linked_member_that_has_not_heard_of_it_are_not_both_sure() {
    for joins_first in [false, true] {
        let mut world = World::team_of(2, 0, &[1]);
        let contested = world.add_tasks(1, 2)[0];
        world.pass(MINUTE);
        // m0 keeps its link to m1, but can neither push its take nor fetch the newcomer's card.
        world.hosts[0].revoked = true;
        if !joins_first {
            world.take(0, contested, false);
            world.pass(SECOND);
        }
        world.join_by(&[]);
        world.pass(10 * SECOND);
        world.command(1, Input::Fetch);
        world.pass(10 * SECOND);
        world.command(2, Input::Fetch);
        world.pass(10 * SECOND);
        assert!(world.standing(2, contested).is_some());

        world.take(0, contested, false);
        world.take(2, contested, false);
        world.pass(3 * MINUTE);
        let is_sure = |host: usize| match world.standing(host, contested) {
            Some(Standing::Taken { by, is_sure }) => {
                is_sure && by.machine.key == world.hosts[host].key()
            }
            _ => false,
        };
        assert_eq!([0, 2].map(is_sure), [!joins_first, joins_first]);
    }
}
