use std::num::NonZeroU32;
use std::time::Duration;

use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};

use super::reader::WINDOW_BYTES;
use super::*;
use crate::addition::Tag;
use crate::identity::Identity;
use crate::record::{Epoch, Slot, Version};
use crate::seal::ContentKey;

const NAMES: [char; 4] = ['a', 'b', 'c', 'd'];
const A: usize = 0;
const B: usize = 1;
const C: usize = 2;

/// A relay and four machines, with what each has heard written as short lines.
struct Bench {
    relay: Relay,
    now: Timestamp,
    machines: Vec<Identity>,
    /// The machine of every link there has been, by link number.
    owners: Vec<usize>,
    heard: [Vec<String>; 4],
    version: u64,
    stalled: BTreeSet<LinkId>,
}

impl Bench {
    fn new(limits: Limits) -> Self {
        let mut rng = StdRng::seed_from_u64(1);
        let machines = NAMES.iter().map(|_| Identity::generate(&mut rng)).collect();
        let (relay, now) = (Relay::new(limits), Timestamp(1_000_000));
        Self {
            relay,
            now,
            machines,
            owners: vec![],
            heard: Default::default(),
            version: 0,
            stalled: [].into(),
        }
    }

    /// With `a` and `b` mutual, and nothing left to hear.
    fn pair(limits: Limits) -> Self {
        let mut bench = Self::new(limits);
        for (machine, peer) in [(A, B), (B, A)] {
            bench.up(machine);
            bench.grant(machine, 1, &[peer]);
        }
        bench.heard = Default::default();
        bench
    }

    fn link(&self, machine: usize) -> LinkId {
        LinkId(
            self.owners
                .iter()
                .rposition(|&owner| owner == machine)
                .unwrap() as u64,
        )
    }

    fn name(&self, key: MachineKey) -> char {
        NAMES[self
            .machines
            .iter()
            .position(|machine| machine.key() == key)
            .unwrap()]
    }

    fn handle(&mut self, input: Input) {
        self.relay.handle(input, self.now);
        while let Some(output) = self.relay.poll_output() {
            let (link, line) = match output {
                Output::Send { link, encoded } => (
                    link,
                    self.describe(Message::decode(&encoded).unwrap().0.unwrap()),
                ),
                Output::Close { link, refusal } => (link, format!("close {refusal:?}")),
                Output::Flush { link } => {
                    assert!(self.stalled.insert(link), "one flush at a time");
                    continue;
                }
            };
            self.heard[self.owners[link.0 as usize]].push(line);
        }
    }

    fn describe(&self, message: Message) -> String {
        match message {
            Message::Records(records) => {
                let header = records[0].header();
                let author = self.name(header.author);
                match (header.slot, records[0].tag()) {
                    (_, Some(tag)) => format!("{tag:?} {author}"),
                    (Slot::Grant(_), _) => format!("grant {author} e{}", header.epoch.0),
                    (slot, _) => format!("{slot:?} {author} v{}", header.version.0),
                }
            }
            Message::Control(Control::PeerUp(key)) => format!("up {}", self.name(key)),
            Message::Control(Control::PeerDown(key)) => format!("down {}", self.name(key)),
            Message::Control(Control::Refused(_)) => "Refused".into(),
            Message::Control(control) => format!("{control:?}"),
        }
    }

    fn up(&mut self, machine: usize) {
        self.owners.push(machine);
        self.handle(Input::Up {
            link: self.link(machine),
            key: self.machines[machine].key(),
        });
    }

    fn send(&mut self, machine: usize, records: Vec<Record>) {
        self.handle(Input::Received {
            link: self.link(machine),
            message: Message::Records(records),
        });
    }

    fn record(&self, machine: usize, slot: Slot, epoch: u64, version: u64, bytes: usize) -> Record {
        Record::sign(
            &self.machines[machine],
            slot,
            Epoch(epoch),
            Version(version),
            &vec![0; bytes],
        )
    }

    fn grant(&mut self, machine: usize, epoch: u64, peers: &[usize]) {
        self.version += 1;
        let grant = |&peer: &usize| {
            self.record(
                machine,
                Slot::Grant(self.machines[peer].key()),
                epoch,
                self.version,
                80,
            )
        };
        self.send(machine, peers.iter().map(grant).collect());
    }

    fn publish(&mut self, machine: usize, slot: Slot, epoch: u64, version: u64, bytes: usize) {
        self.send(
            machine,
            vec![self.record(machine, slot, epoch, version, bytes)],
        );
    }

    fn heard(&mut self, machine: usize) -> String {
        std::mem::take(&mut self.heard[machine]).join(", ")
    }

    fn settle(&mut self) {
        while let Some(due) = self.relay.next_deadline() {
            self.now = self.now.max(due);
            self.handle(Input::Deadline);
        }
        while let Some(link) = self.stalled.pop_first() {
            self.handle(Input::Flushed { link });
        }
    }
}

fn one_a_second() -> Limits {
    Limits {
        messages_per_second: NonZeroU32::MIN,
        ..Limits::default()
    }
}

#[test]
fn records_flow_only_once_both_have_granted() {
    let mut bench = Bench::new(Limits::default());
    bench.up(A);
    bench.grant(A, 1, &[B]);
    bench.publish(A, Slot::Journal, 1, 5, 10);
    bench.publish(A, Slot::State, 1, 6, 10);
    bench.up(B);
    bench.up(C);
    bench.grant(C, 1, &[A]);
    assert_eq!(bench.heard(B), "Welcome, grant a e1");
    bench.grant(B, 1, &[A]);
    assert_eq!(bench.heard(B), "grant a e1, State a v6, Journal a v5, up a");
    assert_eq!(bench.heard(A), "Welcome, grant c e1, grant b e1, up b");
    assert_eq!(bench.heard(C), "Welcome");
}

#[test]
fn stale_foreign_and_plain_records_are_ignored() {
    let mut bench = Bench::pair(Limits::default());
    bench.publish(A, Slot::State, 1, 6, 10);
    bench.publish(A, Slot::State, 1, 5, 10);
    bench.publish(A, Slot::Public, 9, 7, 10);
    bench.grant(A, 0, &[B]);
    bench.send(A, vec![bench.record(C, Slot::State, 9, 9, 10)]);
    assert_eq!(bench.heard(B), "State a v6");
    assert_eq!(bench.relay.stats().records_ignored, 4);
}

#[test]
fn a_rotation_drops_only_who_is_left_out() {
    let mut bench = Bench::pair(Limits::default());
    bench.up(C);
    bench.grant(C, 1, &[A]);
    bench.grant(A, 1, &[C]);
    bench.heard = Default::default();
    bench.grant(A, 2, &[B]);
    bench.publish(A, Slot::State, 2, 9, 10);
    assert_eq!(
        [A, B, C].map(|machine| bench.heard(machine)),
        ["down c", "grant a e2, State a v9", "down a"]
    );
}

#[test]
fn a_state_of_a_later_epoch_voids_the_grants() {
    let mut bench = Bench::pair(Limits::default());
    bench.publish(A, Slot::State, 2, 9, 10);
    assert_eq!(bench.heard(B), "down a");
}

#[test]
fn a_second_link_replaces_the_first() {
    let mut bench = Bench::pair(Limits::default());
    let first = bench.link(A);
    bench.up(A);
    assert_eq!(
        bench.heard(A),
        "Refused, close Some(Replaced), Welcome, grant b e1"
    );
    bench.grant(A, 1, &[B]);
    bench.handle(Input::Down { link: first });
    assert_eq!(bench.heard(B), "down a, grant a e1, up a");
}

#[test]
fn the_rate_limit_merges_changes_and_keeps_the_last() {
    let mut bench = Bench::pair(one_a_second());
    (1..=100).for_each(|version| bench.publish(A, Slot::State, 1, version, 10));
    assert_eq!(bench.heard(B), "State a v1, State a v2");
    assert_eq!(
        bench.relay.next_deadline(),
        Some(bench.now + Duration::from_secs(1))
    );
    bench.settle();
    assert_eq!(bench.heard(B), "State a v100");
}

#[test]
fn a_delayed_last_word_precedes_the_end_of_a_link_or_of_the_relay() {
    for (end, expected) in [
        (Input::Down { link: LinkId(0) }, "down a"),
        (Input::Drain, "close None"),
    ] {
        let mut bench = Bench::pair(one_a_second());
        (1..=9).for_each(|version| bench.publish(A, Slot::State, 1, version, 10));
        bench.handle(end);
        bench.handle(Input::Down {
            link: bench.link(A),
        });
        assert_eq!(
            bench.heard(B),
            format!("State a v1, State a v2, State a v9, {expected}")
        );
    }
}

#[test]
fn a_stalled_reader_is_sent_one_window_and_later_the_latest() {
    let mut bench = Bench::pair(Limits::default());
    for version in 1..=50 {
        bench.now = bench.now + Duration::from_secs(1);
        bench.publish(A, Slot::State, 1, version, WINDOW_BYTES / 2);
    }
    assert_eq!(bench.heard(B), "State a v1, State a v2");
    bench.settle();
    assert_eq!(bench.heard(B), "State a v50");
}

#[test]
fn a_busy_author_starves_no_other_on_a_slow_link() {
    for (busy, quiet) in [(A, C), (C, A)] {
        let mut bench = Bench::pair(Limits::default());
        bench.up(C);
        bench.grant(C, 1, &[B]);
        bench.grant(B, 1, &[C]);
        bench.publish(busy, Slot::State, 1, 100, WINDOW_BYTES - 200);
        bench.publish(busy, Slot::Journal, 1, 101, 1000);
        bench.publish(quiet, Slot::State, 1, 102, 10);
        bench.publish(busy, Slot::State, 1, 103, WINDOW_BYTES - 200);
        bench.publish(busy, Slot::Journal, 1, 104, 1000);
        let link = bench.stalled.pop_first().unwrap();
        bench.handle(Input::Flushed { link });
        assert!(
            bench
                .heard(B)
                .contains(&format!("State {} v102", NAMES[quiet]))
        );
    }
}

#[test]
fn a_full_relay_drops_who_holds_most() {
    let mut bench = Bench::pair(Limits {
        stored_bytes: 10_000,
        ..Limits::default()
    });
    bench.up(C);
    bench.publish(C, Slot::State, 1, 9, 7000);
    bench.publish(A, Slot::State, 1, 9, 3000);
    assert_eq!(bench.heard(C), "Welcome, Refused, close Some(MemoryFull)");
    assert_eq!(bench.heard(B), "State a v9");
}

#[test]
fn a_sender_past_a_limit_is_refused_and_not_forwarded() {
    let defaults = Limits::default();
    for (limits, refusal) in [
        (
            Limits {
                bytes_per_key: 4000,
                ..defaults
            },
            "TooManyBytes(4000)",
        ),
        (
            Limits {
                stored_bytes: 4000,
                ..defaults
            },
            "MemoryFull",
        ),
        (
            Limits {
                grants_per_key: 1,
                ..defaults
            },
            "TooManyGrants(1)",
        ),
    ] {
        let mut bench = Bench::pair(limits);
        let grant = bench.record(A, Slot::Grant(bench.machines[C].key()), 1, 9, 80);
        bench.send(A, vec![grant, bench.record(A, Slot::State, 1, 9, 4000)]);
        assert_eq!(bench.heard(A), format!("Refused, close Some({refusal})"));
        assert_eq!(bench.heard(B), "down a");
    }
}

#[test]
fn any_history_settles_with_mutual_pairs_up_to_date_and_leaves_nothing_behind() {
    for seed in 0..100 {
        let mut rng = StdRng::seed_from_u64(seed);
        let mut bench = Bench::new(one_a_second());
        let (mut epochs, mut states, mut granted) = ([1; 4], [None; 4], [[false; 4]; 4]);
        (0..4).for_each(|machine| bench.up(machine));
        for step in 1..80 {
            let (machine, peer) = (rng.random_range(0..4), rng.random_range(0..4));
            match rng.random_range(0..12) {
                0 => {
                    bench.up(machine);
                    (states[machine], granted[machine]) = (None, [false; 4]);
                }
                1 => bench.settle(),
                kind @ 2..8 if machine != peer => {
                    if kind == 2 {
                        epochs[machine] += 1;
                        granted[machine] = [false; 4];
                    }
                    granted[machine][peer] = true;
                    bench.grant(machine, epochs[machine], &[peer]);
                }
                _ => {
                    states[machine] = Some(step);
                    bench.publish(
                        machine,
                        Slot::State,
                        epochs[machine],
                        step,
                        WINDOW_BYTES / 3,
                    );
                }
            }
        }
        bench.settle();
        for (reader, author) in (0..16).map(|pair| (pair / 4, pair % 4)) {
            let name = NAMES[author];
            let session = bench.heard[reader]
                .rsplit(|line| line == "Welcome")
                .next()
                .unwrap();
            let last = |suffix: &str| session.iter().rev().find(|line| line.contains(suffix));
            let count = |word| {
                session
                    .iter()
                    .filter(|line| **line == format!("{word} {name}"))
                    .count()
            };
            let mutual = granted[reader][author] && granted[author][reader];
            assert_eq!(
                count("up") - count("down"),
                usize::from(mutual),
                "seed {seed}"
            );
            if let Some(version) = states[author].filter(|_| mutual) {
                assert_eq!(
                    last(&format!("State {name}")),
                    Some(&format!("State {name} v{version}")),
                    "seed {seed}"
                );
            }
        }
        (0..4).for_each(|machine| {
            bench.handle(Input::Down {
                link: bench.link(machine),
            })
        });
        assert_eq!(
            (bench.relay.stats().stored_bytes, bench.relay.grants.len()),
            (0, 0),
            "seed {seed}"
        );
    }
}

impl Bench {
    fn add(&mut self, machine: usize, tag: u32, bytes: usize) {
        self.version += 1;
        let rng = &mut StdRng::seed_from_u64(1);
        let (key, version) = (ContentKey::generate(Epoch(1), rng), Version(self.version));
        let record = key.encrypt_added(
            &self.machines[machine],
            Tag::new(tag),
            version,
            &vec![0; bytes],
            rng,
        );
        self.send(machine, vec![record]);
    }
}

#[test]
fn added_records_are_kept_beside_the_state_and_reach_only_mutual_keys() {
    let mut bench = Bench::pair(Limits::default());
    bench.publish(A, Slot::State, 1, 50, 10);
    bench.add(A, 700, 10);
    assert_eq!(bench.heard(B), "State a v50, Tag(700) a");
    bench.up(C);
    bench.grant(A, 1, &[C]);
    assert_eq!(bench.heard(C), "Welcome, grant a e1");
    bench.grant(C, 1, &[A]);
    assert_eq!(bench.heard(C), "grant a e1, State a v50, Tag(700) a, up a");
}

#[test]
fn an_added_record_past_a_limit_is_dropped_and_ends_no_link() {
    let (usual, small) = (Limits::default(), 20_000);
    for (limits, records, bytes, dropped) in [
        (usual, 20, 10, 4),
        (usual, 3, 100_000, 1),
        (
            Limits {
                bytes_per_key: small,
                ..usual
            },
            3,
            8_000,
            2,
        ),
        (
            Limits {
                stored_bytes: small,
                ..usual
            },
            3,
            8_000,
            2,
        ),
    ] {
        let mut bench = Bench::pair(limits);
        (0..records).for_each(|tag| bench.add(A, tag, bytes));
        bench.publish(A, Slot::State, 1, 500, 8_000);
        bench.settle();
        assert_eq!(
            (
                bench.relay.stats().additions_dropped,
                bench.heard(A).as_str()
            ),
            (dropped, "")
        );
        assert!(bench.heard(B).contains("State a v500"));
        assert!(bench.relay.stats().stored_bytes <= limits.stored_bytes);
    }
}
