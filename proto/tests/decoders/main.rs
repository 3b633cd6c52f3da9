//! Seeded property tests of everything that reads a peer's bytes. They damage valid samples and
//! run the checks in `targets`, as the fuzzers in `proto/fuzz` do.
//!
//! The fuzzers need `cargo install cargo-fuzz`, and run on stable Rust:
//!
//! ```sh
//! cargo test --workspace --test decoders write_corpus -- --ignored
//! cd proto && cargo fuzz run --sanitizer none room -- -max_total_time=600
//! ```

#![allow(clippy::disallowed_methods, reason = "a test may do I/O")]

mod targets;

use std::path::Path;
use std::{env, fs};

use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::RngSeed;

use self::targets::{SEPARATOR, bodies, framing, light, relay, room};

/// Postcard's largest `u32` and `u64`, and text that must never reach a terminal.
const NASTY: &[&[u8]] = &[
    b"\xff\xff\xff\xff\x0f",
    b"\xff\xff\xff\xff\xff\xff\xff\xff\xff\x01",
    b"\x1b[2J",
    b"\\u001b",
    "\u{202e}".as_bytes(),
];

#[derive(Clone, Debug)]
enum Damage {
    Set(u8),
    Overwrite(&'static [u8]),
    /// One byte becomes several, which makes a small number huge.
    Expand(&'static [u8]),
    Remove,
    Cut,
}

fn damaged(samples: Vec<Vec<u8>>) -> impl Strategy<Value = Vec<u8>> {
    let damage = prop_oneof![
        3 => any::<u8>().prop_map(Damage::Set),
        3 => (0..4u8).prop_map(Damage::Set),
        2 => select(NASTY).prop_map(Damage::Overwrite),
        3 => select(NASTY).prop_map(Damage::Expand),
        1 => Just(Damage::Remove),
        1 => Just(Damage::Cut),
    ];
    (
        select(samples),
        prop::collection::vec((any::<Index>(), damage), 0..3),
    )
        .prop_map(|(mut bytes, damages)| {
            for (at, damage) in damages {
                let (at, end) = (at.index(bytes.len() + 1), bytes.len());
                let (until, with) = match &damage {
                    Damage::Set(byte) => (at + 1, std::slice::from_ref(byte)),
                    Damage::Overwrite(with) => (at + with.len(), *with),
                    Damage::Expand(with) => (at + 1, *with),
                    Damage::Remove => (at + 1, &[][..]),
                    Damage::Cut => (end, &[][..]),
                };
                bytes.splice(at..until.min(end), with.iter().copied());
            }
            bytes
        })
}

fn script(samples: Vec<Vec<u8>>, longest: usize) -> impl Strategy<Value = Vec<u8>> {
    prop::collection::vec(damaged(samples), 1..longest).prop_map(|steps| steps.join(SEPARATOR))
}

fn cases(cases: u32) -> ProptestConfig {
    ProptestConfig {
        cases,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    }
}

proptest! {
    #![proptest_config(cases(10_000))]

    #[test]
    fn a_damaged_body_is_refused_or_within_every_limit(bytes in damaged(bodies::samples())) {
        bodies::check(&bytes);
    }

    #[test]
    fn a_damaged_stream_gives_the_same_frames_in_any_pieces(bytes in damaged(framing::samples())) {
        framing::check(&bytes);
    }
}

proptest! {
    #![proptest_config(cases(500))]

    #[test]
    fn a_room_outlasts_whatever_a_member_signs(bytes in script(room::samples(), 10)) {
        room::check(&bytes);
    }

    #[test]
    fn a_light_link_carries_what_was_sent_or_nothing(bytes in script(light::samples(), 8)) {
        light::check(&bytes);
    }

    #[test]
    fn a_relay_outlasts_whatever_it_is_sent(bytes in script(relay::samples(), 80)) {
        relay::check(&bytes);
    }
}

/// Were they refused at the door, the tests above would prove nothing.
#[test]
fn undamaged_samples_get_all_the_way() {
    for sample in bodies::samples() {
        assert!(bodies::check(&sample), "{}", sample.escape_ascii());
    }
    assert!(
        framing::samples()
            .iter()
            .all(|sample| framing::check(sample))
    );
    assert!(light::check(&light::samples().join(SEPARATOR)));
    assert!(room::check(&room::samples().join(SEPARATOR)));
    assert!(relay::check(&relay::samples().join(SEPARATOR)));
}

#[test]
#[ignore = "writes proto/fuzz/corpus, for the fuzzers to start from"]
fn write_corpus() {
    for (target, samples) in [
        ("bodies", bodies::samples()),
        ("framing", framing::samples()),
        ("light", light::samples()),
        ("relay", relay::samples()),
        ("room", room::samples()),
    ] {
        let folder = Path::new(&env::var("CARGO_MANIFEST_DIR").unwrap())
            .join("fuzz/corpus")
            .join(target);
        fs::create_dir_all(&folder).unwrap();
        for (number, sample) in samples.iter().chain([&samples.join(SEPARATOR)]).enumerate() {
            fs::write(folder.join(format!("sample-{number}")), sample).unwrap();
        }
    }
}
