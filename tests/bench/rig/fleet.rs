//! The load generator for a relay, ours or Harnery's: teams of simulated machines, and what each has heard.

use std::path::PathBuf;
use std::sync::{Arc, Mutex};
use std::thread::sleep;
use std::time::{Duration, Instant};
use std::{fmt, fs, mem};

use presence_proto::identity::Identity;
use presence_proto::record::{Epoch, Record, Slot, Version};
use presence_tests::{Relay, World};
use rand::seq::SliceRandom;

use super::member::Member;
use super::probe::Probe;
use super::{harnery, relay, relay_at};
use crate::figures::Samples;

const EPOCH: Epoch = Epoch(1);
const STATE_BYTES: usize = 1024;
/// A last state that takes longer counts as lost.
const GRACE: Duration = Duration::from_secs(10);
const GIVE_UP: Duration = Duration::from_secs(120);
const LOOK_EVERY: Duration = Duration::from_millis(100);

#[derive(Clone)]
pub enum Contender {
    Presence,
    /// By the place of `harn`.
    Harnery(PathBuf),
}

enum Linked {
    Presence {
        members: Vec<Member>,
        relay: Relay,
    },
    Harnery {
        members: Vec<harnery::Member>,
        relay: harnery::Relay,
    },
}

/// Members are numbered team by team. A state's version is the microsecond at which it was sent.
pub struct Fleet {
    linked: Linked,
    team_size: usize,
    /// By author.
    sent: Vec<u64>,
    heard: Arc<Mutex<Heard>>,
    clock: Instant,
    world: World,
}

#[derive(Default)]
struct Heard {
    /// By reader, then by the author's seat in their team.
    latest: Vec<Vec<u64>>,
    delays: Samples,
}

/// What came of a steady stream of changes.
pub struct Load {
    pub deliveries_in_time: usize,
    pub relay_cpu: Duration,
    pub delays: Samples,
    pub last_states_lost: usize,
}

impl Fleet {
    pub fn new(contender: &Contender, team_size: usize) -> Self {
        let world = World::default();
        let linked = match contender {
            Contender::Presence => Linked::Presence {
                members: Vec::new(),
                relay: relay(&world),
            },
            Contender::Harnery(harn) => Linked::Harnery {
                members: Vec::new(),
                relay: harnery::Relay::start(&world, harn),
            },
        };
        Self {
            linked,
            team_size,
            sent: Vec::new(),
            heard: Arc::default(),
            clock: Instant::now(),
            world,
        }
    }

    pub fn probe(&self) -> Probe {
        Probe::of(match &self.linked {
            Linked::Presence { relay, .. } => relay.process.child.id(),
            Linked::Harnery { relay, .. } => relay.process.child.id(),
        })
    }

    /// Returns when each member has every team-mate's state.
    pub fn link_teams(&mut self, teams: usize) {
        for team in 0..teams {
            let identities: Vec<_> = (0..self.team_size)
                .map(|_| Identity::generate(&mut rand::rng()))
                .collect();
            let keys: Arc<[_]> = identities.iter().map(Identity::key).collect();
            for (seat, identity) in identities.into_iter().enumerate() {
                let (reader, heard, clock) = (self.sent.len(), self.heard.clone(), self.clock);
                heard.lock().unwrap().latest.push(vec![0; self.team_size]);
                let hear = move |seat: usize, version| {
                    let mut heard = heard.lock().unwrap();
                    heard
                        .delays
                        .0
                        .push(clock.elapsed() - Duration::from_micros(version));
                    heard.latest[reader][seat] = version;
                };
                match &mut self.linked {
                    Linked::Harnery { members, relay } => {
                        members.push(relay.link(team, seat, hear))
                    }
                    Linked::Presence { members, relay, .. } => {
                        let seats = keys.clone();
                        let member = Member::link(identity, &relay.url, move |record| {
                            let header = record.header();
                            if header.slot == Slot::State {
                                hear(
                                    seats.iter().position(|key| *key == header.author).unwrap(),
                                    header.version.0,
                                );
                            }
                        });
                        member.send(member.blank_grants(&keys, EPOCH));
                        members.push(member);
                    }
                }
                self.sent.push(0);
                self.publish(reader);
            }
        }
        assert_eq!(self.missing_after(GIVE_UP), 0, "every team is in step");
    }

    /// The members take turns, in a random order.
    pub fn change(&mut self, per_second: u32, seconds: u32) -> Load {
        let mut authors: Vec<_> = (0..self.sent.len()).collect();
        authors.shuffle(&mut rand::rng());
        self.heard.lock().unwrap().delays.0.clear();
        let mut probe = self.probe();
        let (cpu, started) = (probe.cpu(), Instant::now());
        for (change, &author) in (0..per_second * seconds).zip(authors.iter().cycle()) {
            sleep((Duration::from_secs(1) * change / per_second).saturating_sub(started.elapsed()));
            self.publish(author);
        }
        let (relay_cpu, deliveries_in_time) =
            (probe.cpu() - cpu, self.heard.lock().unwrap().delays.0.len());
        let last_states_lost = self.missing_after(GRACE);
        let delays = mem::take(&mut self.heard.lock().unwrap().delays);
        Load {
            deliveries_in_time,
            relay_cpu,
            delays,
            last_states_lost,
        }
    }

    /// Kills our relay and starts another. Returns how long it then takes until all have every state anew.
    pub fn restart(&mut self) -> Duration {
        let Linked::Presence { relay, .. } = &mut self.linked else {
            panic!("only ours are redialled")
        };
        relay.process.child.kill().unwrap();
        relay.process.child.wait().unwrap();
        self.heard
            .lock()
            .unwrap()
            .latest
            .iter_mut()
            .for_each(|versions| versions.fill(0));
        let started = Instant::now();
        *relay = relay_at(&self.world, relay.address());
        assert_eq!(
            self.missing_after(GIVE_UP),
            0,
            "every team is in step again"
        );
        started.elapsed()
    }

    /// Harnery's relay has no log to ask.
    pub fn links_lost(&self) -> Option<usize> {
        let Linked::Presence { relay, .. } = &self.linked else {
            return None;
        };
        Some(
            fs::read_to_string(&relay.log)
                .unwrap()
                .matches("link down")
                .count(),
        )
    }

    fn publish(&mut self, author: usize) {
        let version = self.clock.elapsed().as_micros() as u64;
        self.sent[author] = version;
        match &self.linked {
            Linked::Harnery { members, .. } => members[author].publish(version, STATE_BYTES),
            Linked::Presence { members, .. } => {
                let member = &members[author];
                member.send(vec![Record::sign(
                    &member.identity,
                    Slot::State,
                    EPOCH,
                    Version(version),
                    &[0; STATE_BYTES],
                )]);
            }
        }
    }

    fn missing_after(&self, patience: Duration) -> usize {
        let started = Instant::now();
        while self.missing() > 0 && started.elapsed() < patience {
            sleep(LOOK_EVERY);
        }
        self.missing()
    }

    /// The pairs of author and team-mate in which the author's last state has not arrived.
    fn missing(&self) -> usize {
        let heard = self.heard.lock().unwrap();
        let arrived = heard.latest.iter().enumerate().map(|(reader, versions)| {
            let team = &self.sent[reader - reader % self.team_size..];
            versions
                .iter()
                .zip(team)
                .filter(|(heard, sent)| heard == sent)
                .count()
        });
        self.sent.len() * (self.team_size - 1) - arrived.sum::<usize>()
    }
}

impl fmt::Display for Contender {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Presence => f.write_str("Presence"),
            Self::Harnery(_) => f.write_str("Harnery"),
        }
    }
}
