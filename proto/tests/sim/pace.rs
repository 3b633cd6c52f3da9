//! How long people wait in a healthy team, and what that costs the git host.

use std::time::Duration;

use presence_proto::journal::{Address, Entry, EntryId, EntryKind};
use presence_proto::room::{Input, Settings, Status};
use presence_proto::state::Visibility;
use presence_proto::time::Timestamp;
use rand::RngExt;
use rand::seq::IteratorRandom;

use crate::audit::{longest_wait, push_interval};
use crate::world::{HOUR, MINUTE, SECOND, World};

/// A question on its way, or its answer.
struct Exchange {
    asker: usize,
    addressee: usize,
    question: EntryId,
    asked_at: Timestamp,
    is_answered: bool,
}

impl World {
    /// With no relay, and with a session.
    pub fn join_at_work(&mut self, direct: bool) {
        let (index, visibility) = (self.hosts.len(), Visibility::Sealed);
        let settings = Settings {
            up: true,
            label: format!("m{index}"),
            visibility,
            direct,
            has_relays: false,
        };
        self.join(settings, Vec::new(), Default::default());
        self.command(index, Input::Publish);
        self.start_session(index);
    }

    fn has_entry(&self, host: usize, matches: impl Fn(EntryId, &Entry) -> bool) -> bool {
        self.hosts[host]
            .room()
            .journal()
            .entries()
            .any(|held| matches(held.id, &held.entry))
    }

    fn ask(&mut self) -> Exchange {
        let asker = self.rng.random_range(0..self.hosts.len());
        let addressee = (0..self.hosts.len())
            .filter(|&host| host != asker)
            .choose(&mut self.rng)
            .unwrap();
        let to = Address::Machine(self.hosts[addressee].room().as_machine(), None);
        let question = self.post_entry(
            asker,
            Entry {
                kind: EntryKind::Question,
                to,
                ..Entry::default()
            },
        );
        Exchange {
            asker,
            addressee,
            question: question.unwrap(),
            asked_at: self.now,
            is_answered: false,
        }
    }

    /// Answers a question that has arrived. True once the asker has the answer.
    fn carry_on(&mut self, exchange: &mut Exchange) -> bool {
        let Exchange {
            asker,
            addressee,
            question,
            ..
        } = *exchange;
        if !exchange.is_answered && self.has_entry(addressee, |id, _| id == question) {
            self.post_entry(
                addressee,
                Entry {
                    kind: EntryKind::Answer,
                    re: Some(question),
                    ..Entry::default()
                },
            );
            exchange.is_answered = true;
        }
        exchange.is_answered && self.has_entry(asker, |_, entry| entry.re == Some(question))
    }

    /// Everyone edits every 20 s and leaves a note every 10 minutes, and someone asks each minute.
    /// Returns the round trips.
    fn work_and_ask(&mut self, lasting: Duration) -> Vec<Duration> {
        let (mut open, mut round_trips) = (Vec::new(), Vec::new());
        for second in (0..).take_while(|second| *second < lasting.as_secs() + 10 * 60) {
            for host in 0..self.hosts.len() {
                match (second + 37 * host as u64) % 600 {
                    0 => self.post(host, None),
                    moment if moment % 20 == 0 => self.edit(host),
                    _ => {}
                }
            }
            if second % 60 == 0 && second < lasting.as_secs() {
                open.push(self.ask());
            }
            self.pass(SECOND);
            let now = self.now;
            let ended = open.extract_if(.., |exchange| self.carry_on(exchange));
            round_trips.extend(ended.map(|exchange| now.since(exchange.asked_at)));
        }
        assert!(
            open.is_empty(),
            "{} questions have no answer after ten minutes",
            open.len()
        );
        round_trips
    }
}

#[test]
fn sixteen_busy_machines_ask_and_answer_by_git_alone_within_45_s() {
    const TEAM: usize = 16;
    let mut world = World::new(0, false);
    for _ in 0..TEAM {
        world.join_at_work(false);
        world.pass(5 * SECOND);
    }
    world.pass(10 * MINUTE);
    let began = world.now;
    let mut round_trips = world.work_and_ask(HOUR);
    round_trips.sort();

    let (mut pushes, mut longest_gap) = (0, Duration::ZERO);
    for host in &world.hosts {
        let own = host
            .audit
            .pushes
            .iter()
            .map(|&(when, _)| when)
            .filter(|when| *when >= began);
        let moments = Vec::from_iter([began].into_iter().chain(own).chain([world.now]));
        pushes += moments.len() - 2;
        longest_gap = moments
            .windows(2)
            .map(|pair| pair[1].since(pair[0]))
            .fold(longest_gap, Duration::max);
    }
    let [median, p90] = [50, 90].map(|percent| round_trips[round_trips.len() * percent / 100]);
    let lasted = world.now.since(began);
    println!(
        "median {median:?}, p90 {p90:?}; {pushes} pushes in {lasted:?}, at most {longest_gap:?} apart"
    );
    assert!(
        median < 45 * SECOND,
        "the median round trip takes {median:?}"
    );
    assert!(
        pushes <= TEAM * (3 + lasted.div_duration_f64(push_interval(TEAM)) as usize),
        "{pushes} pushes"
    );
    // Every push holds all edits and notes so far, so none of those starves either.
    assert!(
        longest_gap <= longest_wait(TEAM) + 5 * SECOND,
        "an edit waits for {longest_gap:?}"
    );
}

#[test]
fn a_newcomer_has_the_key_of_every_member_at_work_by_git_alone_within_45_s() {
    let mut slowest = Duration::ZERO;
    for (seed, team) in (0..).zip([1, 2, 3, 5, 16].repeat(6)) {
        let mut world = World::new(seed, false);
        for _ in 0..team {
            world.join_at_work(false);
            world.pass(5 * SECOND);
        }
        // Steady edits use up every push that routine changes may have.
        for _ in 0..120 {
            (0..team).for_each(|host| world.edit(host));
            world.pass(5 * SECOND);
        }
        // The second finds the members short of the push that the first has cost them.
        for _ in 0..2 {
            world.pass(SECOND * (seed as u32 % 15));
            let (newcomer, joined_at) = (world.hosts.len(), world.now);
            world.join_at_work(false);
            let readable = |world: &World| {
                world.hosts[newcomer]
                    .room()
                    .machines(world.now)
                    .filter(|it| it.work.is_some())
                    .count()
            };
            while readable(&world) < newcomer && world.now < joined_at + 5 * MINUTE {
                (0..newcomer).for_each(|host| world.edit(host));
                world.pass(SECOND);
            }
            let waited = world.now.since(joined_at);
            assert!(
                waited <= 45 * SECOND,
                "seed {seed}: the newcomer to {newcomer} waits {waited:?}"
            );
            slowest = slowest.max(waited);
        }
    }
    println!("the slowest key takes {slowest:?}");
}

#[test]
fn a_third_machine_with_direct_links_alone_is_live_within_20_s() {
    let mut slowest = Duration::ZERO;
    for seed in 0..60 {
        let mut world = World::new(seed, false);
        (0..2).for_each(|_| world.join_at_work(true));
        world.pass(3 * MINUTE + SECOND * seed as u32);
        let joined_at = world.now;
        world.join_at_work(true);
        let live = |world: &World, host: usize| {
            world.hosts[host]
                .room()
                .machines(world.now)
                .filter(|it| it.status == Status::Live)
                .count()
        };
        while (0..3).any(|host| live(&world, host) < 2) && world.now < joined_at + 5 * MINUTE {
            world.pass(SECOND / 10);
        }
        slowest = slowest.max(world.now.since(joined_at));
    }
    println!("the slowest join takes {slowest:?}");
    assert!(slowest <= 20 * SECOND, "a join takes {slowest:?}");
}
