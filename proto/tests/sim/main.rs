//! Whole teams of the real `Room` and `Relay` state machines, on a simulated clock, network and remote.
//!
//! A seed decides the team and its faults (`faults`), so a failure repeats exactly. `audit` watches
//! what must hold at every moment, and `story` what must hold once the faults are over. `pace` times
//! a healthy team, and `plans` has the promises of the shared checklist.
//!
//! To see it catch a bug, remove the call of `replace_content_key` that follows a member's leaving, in
//! `proto/src/room/author.rs`. Seed 1 then fails, because a removed member reads a later state.

#![allow(clippy::disallowed_methods, reason = "a test may do I/O")]

mod audit;
mod faults;
mod host;
mod later;
mod mail;
mod network;
mod pace;
mod people;
mod plan_cases;
mod plans;
mod relays;
mod remote;
mod secrecy;
mod story;
mod world;

use std::panic::catch_unwind;
use std::sync::Mutex;
use std::{env, thread};

/// Further failures are most likely the same bug.
const MAX_FAILURES: usize = 10;
/// Stories too rare for the first few hundred: a private entry for a reader that lacks its author's
/// key, copies that push in the same millisecond, a room that shrinks and grows again, an old card
/// restored over a namesake's, an old state offered for a member that has rejoined, two rosters
/// stored under a clock that was ahead, a kill between the saves of a first fetch, a newcomer that
/// never meets a removed taker, and a home that is copied with an unsent entry.
const RARE_SEEDS: [u64; 10] = [1492, 3199, 3899, 4829, 8772, 732, 2535, 4720, 1148, 6062];

/// `SIM_SEEDS=0..10000` runs others, and `SIM_SEEDS=7` tells that one's story.
#[test]
fn every_promise_holds_under_faults() {
    match env::var("SIM_SEEDS") {
        Err(_) => run_all((0..300).chain(RARE_SEEDS)),
        Ok(seeds) => {
            let parse = |seed: &str| seed.parse().expect("SIM_SEEDS is a seed or FIRST..END");
            match seeds.split_once("..") {
                Some((first, end)) => run_all(parse(first)..parse(end)),
                None => _ = story::play(parse(&seeds), true),
            }
        }
    }
}

#[test]
fn a_seed_repeats_exactly() {
    for seed in 0..3 {
        assert_eq!(
            story::play(seed, false),
            story::play(seed, false),
            "seed {seed}"
        );
    }
}

fn run_all(seeds: impl Iterator<Item = u64> + Send) {
    let (seeds, failed) = (Mutex::new(seeds), Mutex::new(Vec::new()));
    let next = || {
        seeds
            .lock()
            .unwrap()
            .next()
            .filter(|_| failed.lock().unwrap().len() < MAX_FAILURES)
    };
    thread::scope(|scope| {
        for _ in 0..thread::available_parallelism().unwrap().get() {
            scope.spawn(|| {
                while let Some(seed) = next() {
                    if catch_unwind(|| story::play(seed, false)).is_err() {
                        eprintln!("^ seed {seed}");
                        failed.lock().unwrap().push(seed);
                    }
                }
            });
        }
    });
    let failed = failed.into_inner().unwrap();
    assert!(
        failed.is_empty(),
        "seeds {failed:?} failed; SIM_SEEDS={} tells the story",
        failed[0]
    );
}
