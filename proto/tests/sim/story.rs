//! One seed: a team forms, suffers, heals, and must then keep every promise of a healthy one.

use std::num::NonZeroU32;
use std::time::Duration;

use presence_proto::relay::Limits;
use presence_proto::room::{Machine, Problem, RECENT_FOR, Settings, Status};
use presence_proto::state::Visibility;
use rand::RngExt;
use rand::seq::IndexedRandom;

use crate::audit::{key_of, longest_wait, push_interval};
use crate::faults::FAULTS;
use crate::plans::MOVES;
use crate::relays::RelayHost;
use crate::world::{MILLISECOND, MINUTE, SECOND, World};

const IDLE_POLL: Duration = Duration::from_secs(180);
const LONGEST_RETRY: Duration = Duration::from_secs(180);
/// Two slow git commands.
const GIT: Duration = Duration::from_secs(5);
/// Beyond this, direct links cannot reach everyone.
const FULL_MESH: usize = 32;

/// Returns how many things happened.
pub fn play(seed: u64, verbose: bool) -> u64 {
    let mut world = World::new(seed, verbose);
    world.found_team(match seed {
        _ if seed % 10_000 == 9_999 => 200,
        _ if seed % 2_000 == 1_999 => 50,
        _ if seed % 100 == 99 => 12,
        _ => [2, 3, 2, 3, 4][seed as usize % 5],
    });
    // Not in the largest teams, which take long enough.
    let has_plan = seed.is_multiple_of(2) || seed % 200 == 99;
    world.suffer(has_plan);
    world.heal();
    if has_plan {
        world.settle_plan();
    }
    [World::work_hard, World::lose_one, World::leave_a_note][seed as usize % 3](&mut world);
    world.fresh_id()
}

impl World {
    fn found_team(&mut self, size: usize) {
        for _ in 0..self.rng.random_range(0..=2) {
            let rate = NonZeroU32::new(if self.chance(0.5) { 2 } else { 50 }).unwrap();
            self.relays.push(RelayHost::new(Limits {
                messages_per_second: rate,
                ..Limits::default()
            }));
        }
        let [direct, sealed] = [(); 2].map(|()| *[0.0, 0.7, 1.0].choose(&mut self.rng).unwrap());
        for index in 0..size {
            let relays: Vec<_> = (0..self.relays.len())
                .filter(|_| self.chance(0.9))
                .collect();
            let settings = Settings {
                up: true,
                label: format!("m{index}"),
                visibility: if self.chance(sealed) {
                    Visibility::Sealed
                } else {
                    Visibility::Open
                },
                direct: self.chance(direct),
                has_relays: !relays.is_empty(),
            };
            self.join(settings, relays, Default::default());
            if self.chance(0.7) {
                self.start_session(index);
            }
            self.pause(MINUTE / size as u32);
        }
    }

    pub fn pause(&mut self, longest: Duration) {
        let pause = self.between(MILLISECOND, longest);
        self.pass(pause);
    }

    /// Each seed leaves out half of the faults, so that the others meet more often.
    fn suffer(&mut self, has_plan: bool) {
        let mut faults = FAULTS.to_vec();
        faults.retain(|fault| {
            FAULTS[..2].iter().any(|always| always.0 == fault.0) || self.chance(0.5)
        });
        for _ in 0..self.rng.random_range(5..30) {
            self.strike(&faults);
            if has_plan {
                self.pause(MINUTE);
                self.strike(MOVES);
            }
            self.pause(10 * MINUTE);
        }
    }

    /// Those who should see each other.
    pub fn team(&self) -> Vec<usize> {
        let is_in = |&host: &usize| {
            self.is_awake(host) && self.hosts[host].settings.up && !self.hosts[host].revoked
        };
        (0..self.hosts.len()).filter(is_in).collect()
    }

    fn pairs(&self) -> Vec<(usize, usize)> {
        let team = self.team();
        let pairs = team
            .iter()
            .flat_map(|&reader| team.iter().map(move |&author| (reader, author)));
        pairs.filter(|(reader, author)| reader != author).collect()
    }

    fn view(&self, reader: usize, author: usize) -> Option<Machine<'_>> {
        let (reader, key) = (&self.hosts[reader], self.hosts[author].key());
        reader
            .room()
            .machines(reader.clock(self.now))
            .find(|machine| key_of(machine) == key)
    }

    /// Nobody keeps dialling a machine that has long had no sessions.
    fn should_link(&self, reader: usize, author: usize) -> bool {
        let (reader, author) = (&self.hosts[reader], &self.hosts[author]);
        let can_dial =
            reader.settings.direct && author.settings.direct && self.hosts.len() <= FULL_MESH;
        reader
            .relays
            .iter()
            .any(|relay| author.relays.contains(relay))
            || can_dial && !author.work.sessions.is_empty()
    }

    fn assert_sees(&self, reader: usize, author: usize, when: &str) {
        let work = &self.hosts[author].work;
        let view = self
            .view(reader, author)
            .unwrap_or_else(|| panic!("{when}, m{reader} lacks m{author}"));
        assert!(
            view.work == Some(work),
            "{when}, m{reader} has the wrong work of m{author}: {view:?}"
        );
        self.assert_delivered(reader, author, when);
        self.assert_additions(reader, author, &view, when);
        let worst = match (self.should_link(reader, author), work.sessions.is_empty()) {
            (true, _) => Status::Live,
            (false, false) => Status::Recent,
            (false, true) => Status::Offline,
        };
        assert!(
            view.status <= worst,
            "{when}, m{reader} shows m{author} as {:?}",
            view.status
        );
    }

    fn next_push(&self) -> Duration {
        longest_wait(self.hosts.len()) + GIT
    }

    /// At worst a card, a grant and a grant in return must each be pushed and fetched.
    fn heal(&mut self) {
        self.pass(self.audit.healed_at.since(self.now));
        self.tell(format_args!("=== healed"));
        self.pass(LONGEST_RETRY + 3 * (self.next_push() + IDLE_POLL));
        self.pairs()
            .into_iter()
            .for_each(|(reader, author)| self.assert_sees(reader, author, "after healing"));
        for index in self.team() {
            let host = &self.hosts[index];
            assert_eq!(
                self.process_tickets(index),
                0,
                "a command on m{index} never returns"
            );
            let problem = host
                .room()
                .problems()
                .find(|problem| !matches!(problem, Problem::UnreadableRef(..)));
            assert!(problem.is_none(), "m{index} reports {problem:?}");
            let own = self.remote.refs.get(&host.room().name());
            assert_eq!(
                own.map(|commit| commit.key),
                Some(host.key()),
                "m{index} lacks its ref"
            );
            for key in host
                .room()
                .machines(self.now)
                .map(|machine| key_of(&machine))
            {
                assert!(
                    self.remote.refs.values().any(|commit| commit.key == key),
                    "m{index} keeps {key:?}"
                );
            }
        }
    }

    /// A dead machine's tasks are carried once it is offline. A take, a yielding and the sure take follow.
    fn settle_plan(&mut self) {
        self.pass(RECENT_FOR + 3 * (self.next_push() + IDLE_POLL));
        self.assert_plan_is_settled();
    }

    fn process_tickets(&self, host: usize) -> usize {
        self.hosts[host]
            .process
            .as_ref()
            .map_or(0, |process| process.audit.tickets.len())
    }

    /// Everyone edits faster than git may carry it. The host's load stays within the budget, and
    /// the last edit arrives.
    fn work_hard(&mut self) {
        self.tell(format_args!("=== everyone works"));
        let team = self.team();
        let (interval, poll) = (
            push_interval(team.len()),
            (SECOND / 2 * team.len() as u32).max(15 * SECOND),
        );
        let by_git = self.next_push() + poll + SECOND / 2 * self.hosts.len() as u32;
        team.iter().for_each(|&host| self.start_session(host));
        self.pass(by_git + IDLE_POLL);

        let (began, rounds) = (self.now, if team.len() > FULL_MESH { 2 } else { 8 });
        for _ in 0..rounds {
            team.iter().for_each(|&host| self.edit(host));
            self.pass(interval / 3);
        }
        let earned =
            |interval: Duration| self.now.since(began).div_duration_f64(interval).ceil() as usize;
        for &index in &team {
            let audit = &self.hosts[index].audit;
            let pushes = audit
                .pushes
                .iter()
                .filter(|(when, _)| *when >= began)
                .count();
            let fetches = audit.fetches.iter().filter(|when| **when >= began).count();
            assert!(
                pushes <= 3 + earned(interval),
                "m{index} pushed {pushes} times"
            );
            assert!(
                fetches <= 1 + earned(poll) + pushes,
                "m{index} fetched {fetches} times"
            );
        }

        team.iter().for_each(|&host| self.edit(host));
        self.pass(2 * SECOND);
        let (linked, unlinked): (Vec<_>, Vec<_>) = self
            .pairs()
            .into_iter()
            .partition(|&(reader, author)| self.should_link(reader, author));
        linked
            .into_iter()
            .for_each(|(reader, author)| self.assert_sees(reader, author, "2 s after an edit"));
        self.pass(by_git);
        unlinked
            .into_iter()
            .for_each(|(reader, author)| self.assert_sees(reader, author, "a poll after an edit"));
    }

    /// A linked machine that is killed is not live after 15 s, and hidden after 65 s.
    fn lose_one(&mut self) {
        let Some(&victim) = self.team().choose(&mut self.rng) else {
            return;
        };
        let key = self.hosts[victim].key();
        self.start_session(victim);
        self.pass(self.next_push() + IDLE_POLL + 10 * SECOND);
        self.pause(5 * MINUTE);
        let mut watchers = self.team();
        watchers.retain(|&reader| reader != victim && self.should_link(reader, victim));
        self.kill(victim);
        for (wait, best) in [
            (15 * SECOND, Status::Recent),
            (50 * SECOND, Status::Offline),
        ] {
            self.pass(wait);
            for &index in &watchers {
                let host = &self.hosts[index];
                let view = host
                    .room()
                    .machines(host.clock(self.now))
                    .find(|machine| key_of(machine) == key);
                assert!(
                    view.unwrap().status >= best,
                    "m{index} still shows killed m{victim}: {view:?}"
                );
            }
        }
        self.pass(20 * MINUTE);
        self.pairs()
            .into_iter()
            .for_each(|(reader, author)| self.assert_sees(reader, author, "in the end"));
    }

    /// An entry arrives although its author is gone before its reader is back.
    fn leave_a_note(&mut self) {
        let Some(&(reader, author)) = self.pairs().choose(&mut self.rng) else {
            return;
        };
        let addressee = self.hosts[reader].room().as_machine();
        self.stop(reader);
        self.post(author, Some(addressee));
        self.pass(self.next_push());
        self.kill(author);
        self.pause(10 * MINUTE);
        self.start(reader);
        self.pass(GIT);
        self.assert_delivered(reader, author, "with its author gone");
    }
}
