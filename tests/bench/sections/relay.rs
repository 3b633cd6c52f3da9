//! What a relay spends on a link, and on a delivery.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};
use std::thread::sleep;
use std::time::{Duration, Instant};
use std::{fs, mem};

use presence_proto::identity::{Identity, MachineKey};
use presence_proto::record::{Epoch, Record, Slot, Version};
use presence_tests::{Relay, World, eventually};
use rand::seq::SliceRandom;

use crate::figures::{Samples, Table, cpu_share, mebibytes, millis};
use crate::rig::Path;
use crate::rig::member::Member;
use crate::rig::probe::Probe;

const EPOCH: Epoch = Epoch(1);
const STATE_BYTES: usize = 1024;
const MEMORY_TEAM: usize = 20;
const FAN_OUT_TEAM: usize = 63;
/// Of all members together, however many teams they form.
const CHANGES_PER_SECOND: u32 = 200;
const LOAD_SECONDS: u32 = 10;
/// A last state that takes longer counts as lost.
const GRACE: Duration = Duration::from_secs(10);
/// One round of keep-alives.
const IDLE_WINDOW: Duration = Duration::from_secs(4);

/// Teams on one relay. A state's version is the microsecond at which it was sent.
struct Fleet {
    members: Vec<Member>,
    team_size: usize,
    sent: HashMap<MachineKey, Version>,
    heard: Arc<Mutex<Heard>>,
    clock: Instant,
    relay: Relay,
    _world: World,
}

#[derive(Default)]
struct Heard {
    /// By author, then by reader.
    latest: HashMap<MachineKey, HashMap<usize, Version>>,
    delays: Samples,
}

pub fn memory(cases: &[(Path, usize)]) {
    let mut table = Table::new("Relay, links in teams of 20");
    for &(path, links) in cases {
        table.case(format!("{path}, {links}"));
        let team_size = MEMORY_TEAM.min(links);
        let mut fleet = Fleet::new(path, team_size);
        let mut probe = fleet.probe();
        let empty = probe.private();
        fleet.link_teams(links / team_size);
        let cpu = probe.cpu();
        sleep(IDLE_WINDOW);
        table.put(
            "Memory for each link",
            format!("{} KiB", (probe.private() - empty) / 1024 / fleet.members.len() as u64),
        );
        table.put("Memory in all", mebibytes(probe.resident()));
        table.put("CPU while idle", cpu_share(probe.cpu() - cpu, IDLE_WINDOW));
        path.assert_taken(&fleet.relay);
    }
    table.print();
}

pub fn fan_out(cases: &[(Path, usize)]) {
    let mut table = Table::new("Relay, links in teams of 63");
    for &(path, teams) in cases {
        table.case(format!("{path}, {}", teams * FAN_OUT_TEAM));
        let mut fleet = Fleet::new(path, FAN_OUT_TEAM);
        fleet.link_teams(teams);
        fleet.take_delays();
        let mut authors: Vec<_> = (0..fleet.members.len()).collect();
        authors.shuffle(&mut rand::rng());

        let mut probe = fleet.probe();
        let (cpu, started) = (probe.cpu(), Instant::now());
        for (change, &author) in (0..CHANGES_PER_SECOND * LOAD_SECONDS).zip(authors.iter().cycle()) {
            sleep((Duration::from_secs(1) * change / CHANGES_PER_SECOND).saturating_sub(started.elapsed()));
            fleet.publish(author);
        }
        let (cpu, ended) = (probe.cpu() - cpu, Instant::now());
        let in_time = fleet.heard.lock().unwrap().delays.0.len();
        while fleet.missing() > 0 && ended.elapsed() < GRACE {
            sleep(GRACE / 20);
        }
        let delays = fleet.take_delays();
        let log = fs::read_to_string(&fleet.relay.log).unwrap();
        table.put("Deliveries a second", format!("{}", in_time / LOAD_SECONDS as usize));
        table.put("Deliveries for each CPU-second", format!("{:.0}", in_time as f64 / cpu.as_secs_f64()));
        table.put("Delay, median", millis(delays.median()));
        table.put("Delay, 99th percentile", millis(delays.percentile(99)));
        table.put("Last states lost", fleet.missing().to_string());
        table.put("Links lost", log.matches("link down").count().to_string());
        table.put("Memory in all", mebibytes(probe.resident()));
        path.assert_taken(&fleet.relay);
    }
    table.print();
}

impl Fleet {
    fn new(path: Path, team_size: usize) -> Self {
        let world = World::default();
        let (members, sent, heard) = Default::default();
        Self {
            members,
            team_size,
            sent,
            heard,
            clock: Instant::now(),
            relay: path.relay(&world),
            _world: world,
        }
    }

    fn probe(&self) -> Probe {
        Probe::of(self.relay.process.child.id())
    }

    /// Returns when each member has every team-mate's state.
    fn link_teams(&mut self, teams: usize) {
        for _ in 0..teams {
            let team: Vec<_> = (0..self.team_size).map(|_| Identity::generate(&mut rand::rng())).collect();
            let keys: Vec<_> = team.iter().map(Identity::key).collect();
            for identity in team {
                let (reader, heard, clock) = (self.members.len(), self.heard.clone(), self.clock);
                let member = Member::link(identity, &self.relay.url, move |record| {
                    let header = record.header();
                    if header.slot == Slot::State {
                        let mut heard = heard.lock().unwrap();
                        heard.delays.0.push(clock.elapsed() - Duration::from_micros(header.version.0));
                        heard.latest.entry(header.author).or_default().insert(reader, header.version);
                    }
                });
                member.send(member.blank_grants(&keys, EPOCH));
                self.members.push(member);
                self.publish(reader);
            }
        }
        eventually("every team is in step", || self.missing(), |missing| *missing == 0);
    }

    fn publish(&mut self, author: usize) {
        let (member, version) = (&self.members[author], Version(self.clock.elapsed().as_micros() as u64));
        member.send(vec![Record::sign(&member.identity, Slot::State, EPOCH, version, &[0; STATE_BYTES])]);
        self.sent.insert(member.identity.key(), version);
    }

    /// The pairs of author and team-mate in which the author's last state has not arrived.
    fn missing(&self) -> usize {
        let heard = self.heard.lock().unwrap();
        let arrived = |(author, last)| {
            heard
                .latest
                .get(author)
                .map_or(0, |readers| readers.values().filter(|&version| version == last).count())
        };
        self.members.len() * (self.team_size - 1) - self.sent.iter().map(arrived).sum::<usize>()
    }

    fn take_delays(&self) -> Samples {
        mem::take(&mut self.heard.lock().unwrap().delays)
    }
}
