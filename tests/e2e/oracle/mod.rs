//! Git as the judge of our answers, on seeded work and under seeded faults.

#![cfg(unix)]

mod faults;
mod tree;
mod verdicts;

use std::env;
use std::ops::Range;

use presence_tests::Ran;
use serde_json::Value;

/// The seeds that `ORACLE_SEEDS` names, or else `usual`.
fn seeds(usual: Range<u64>) -> Range<u64> {
    let Ok(seeds) = env::var("ORACLE_SEEDS") else {
        return usual;
    };
    let (first, end) = seeds
        .split_once("..")
        .expect("ORACLE_SEEDS is a range such as 0..10000");
    first.parse().unwrap()..end.parse().unwrap()
}

/// The document that `overlap --json` printed, whatever its exit code.
#[track_caller]
fn document(ran: &Ran) -> Value {
    serde_json::from_str(&ran.stdout).unwrap_or_else(|error| panic!("{error}: {ran:?}"))
}
