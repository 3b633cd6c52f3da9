//! Prints how soon a peer sees a save or a death. Nothing here asserts a speed.

use std::thread::sleep;
use std::time::{Duration, Instant};

use super::*;

const ROUNDS: usize = 11;

/// Returns when the round begins. Uneven pauses meet the daemon's timers at every phase.
fn pause(round: usize) -> Instant {
    sleep(Duration::from_millis(1200 + 90 * round as u64));
    Instant::now()
}

fn report(what: &str, measure: impl FnMut(usize) -> Duration) {
    let mut delays: Vec<_> = (0..ROUNDS).map(measure).collect();
    delays.sort();
    println!(
        "{what}: median {:?}, slowest {:?}",
        delays[ROUNDS / 2],
        delays[ROUNDS - 1]
    );
}

#[test]
#[ignore = "a measurement: writes 50,000 files and 90,000 ignored folders"]
fn from_a_save_in_a_large_repository_to_a_peer() {
    let (_relay, desk, laptop) = pair();
    desk.stop_daemon();
    let path = |number: usize| format!("src/{}/{}/file{number}.txt", number % 50, number % 2500);
    (0..50_000).for_each(|number| desk.write(&path(number), "same\n"));
    desk.write(".gitignore", "node_modules/");
    for number in 0..90_000 {
        fs::create_dir_all(
            desk.repo
                .join(format!("node_modules/{}/{number}", number % 300)),
        )
        .unwrap();
    }
    commit_all(&desk);
    desk.git(&["push", "--quiet"]);
    desk.write("first", "x");
    desk.list();
    sees_checkout(&laptop, &["first"]);

    let watch = laptop.watch();
    report("from a save to a peer", |round| {
        let saved = pause(round);
        desk.write(&path(round), "changed\n");
        watch.json_until(|list| list.to_string().contains(&path(round)));
        saved.elapsed()
    });
    #[cfg(target_os = "linux")]
    println!("{} watches", watches(&desk));
}

#[test]
#[ignore = "a measurement"]
fn from_a_kill_to_a_peer() {
    let (_relay, desk, laptop) = pair();
    let watch = laptop.watch();
    report("from a kill to a peer", |round| {
        let agent = Agent::working_on(&desk, "a", "Tidy up");
        watch.json_until(|list| list["sessions"][0]["task"] == "Tidy up");
        let killed = pause(round);
        drop(agent);
        watch.json_until(|list| list["sessions"][0].is_null());
        killed.elapsed()
    });
}
