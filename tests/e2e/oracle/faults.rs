//! A checkout comes to conflict with main, and is asked about at once, while git is at work in it and
//! its daemon is disturbed. The answer may be "could not tell", and must never be "clear".

use std::thread;
use std::time::Duration;

use presence_tests::{Machine, Ran, World, eventually, signal};
use rand::rngs::StdRng;
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};

use super::{document, seeds};
use crate::sessions::{SOURCE, commit_all, with_line};

/// Each leaves the checkout with a change to line 5, which main has changed too.
const WAYS_INTO_CONFLICT: [&str; 4] = [
    "git switch -qC work clashing",
    "git reset -q --hard clashing",
    "git cherry-pick clashing",
    "git diff clashing~ clashing | git apply",
];
/// The work conflicts before and after each, so it does at every moment in between.
const UPHEAVALS: [&str; 6] = [
    "true",
    "git commit -qam Work --allow-empty && git switch -qC other twin && git switch -q work",
    "git rebase -q --force-rebase --autostash --exec 'sleep 0.02' base",
    "git rebase -q --autostash aside",
    "git merge -q --no-edit --autostash aside",
    "git commit -qa --amend --no-edit --allow-empty && git repack -qad",
];
const MAX_PAUSE_MILLIS: u64 = 120;

#[derive(Clone, Copy, Debug)]
enum Fault {
    None,
    Kill,
    Stop,
    Stall,
    RemoteAway,
}

#[derive(Debug, Default)]
struct Tally {
    overlaps: usize,
    could_not_tell: usize,
    errors: usize,
}

#[test]
fn no_fault_makes_a_conflict_look_clear() {
    let desk = prepare();
    let mut tally = Tally::default();
    for seed in seeds(0..20) {
        run(&desk, seed, &mut tally);
    }
    println!("{tally:?}");
    assert!(tally.overlaps > 0);
}

/// The branches `clashing` and `twin` conflict with main, and `base`, `calm` and `aside` do not.
fn prepare() -> Machine {
    let world = World::default();
    let desk = world.machine("desk");
    desk.git(&["branch", "base"]);
    for (branch, start) in [
        ("calm", "base"),
        ("aside", "base"),
        ("clashing", "calm"),
        ("twin", "base"),
    ] {
        desk.git(&["switch", "--quiet", "--create", branch, start]);
        // With many files, git takes long enough over a switch to be seen in the middle of it.
        for number in 0..100 {
            desk.write(
                &format!("{branch}/{number}.txt"),
                format!("{branch} {number}\n"),
            );
        }
        if ["clashing", "twin"].contains(&branch) {
            desk.write(SOURCE, with_line(&desk, 5, branch));
        }
        commit_all(&desk);
    }
    let colleague = world.machine("colleague");
    colleague.write(SOURCE, with_line(&colleague, 5, "landed"));
    commit_all(&colleague);
    colleague.git(&["push", "--quiet"]);
    desk.up(&[]);
    desk
}

fn run(desk: &Machine, seed: u64, tally: &mut Tally) {
    let rng = &mut StdRng::seed_from_u64(seed);
    let shell = |line: &str| Ran::of(desk.command("sh").args(["-c", line])).ok();
    shell("git reset -q --hard && git clean -qfd && git switch -qC work calm");
    let exit_code = || desk.run(&["overlap", "--check"]).code;
    eventually("the checkout is clear", exit_code, |code| *code == Some(0));
    let daemon = desk.daemon_pid().unwrap();

    let way = WAYS_INTO_CONFLICT.choose(rng).unwrap();
    let upheaval = UPHEAVALS.choose(rng).unwrap();
    let faults = [
        Fault::None,
        Fault::Kill,
        Fault::Stop,
        Fault::Stall,
        Fault::RemoteAway,
    ];
    let fault = *faults.choose(rng).unwrap();
    let mut pause = || Duration::from_millis(rng.random_range(0..MAX_PAUSE_MILLIS));
    let [before_fault, stall, pauses @ ..] = [(); 5].map(|()| pause());

    shell(way);
    thread::scope(|scope| {
        scope.spawn(|| shell(upheaval));
        scope.spawn(|| {
            thread::sleep(before_fault);
            disturb(desk, daemon, fault, stall);
        });
        for (pause, flag) in pauses.into_iter().zip([None, Some("--check"), None]) {
            thread::sleep(pause / 2);
            let mut ask = desk.presence(&["overlap", "--json"]);
            let ran = Ran::of(ask.args(flag));
            let story = format!("seed {seed}: `{way}`, `{upheaval}`, {fault:?}: {ran:#?}");
            count(&ran, &story, tally);
        }
    });
}

fn disturb(desk: &Machine, daemon: u32, fault: Fault, length: Duration) {
    match fault {
        Fault::None => {}
        Fault::Kill => signal(daemon, "KILL"),
        Fault::Stop => _ = desk.run(&["node", "stop"]),
        Fault::Stall => {
            signal(daemon, "STOP");
            thread::sleep(length);
            signal(daemon, "CONT");
        }
        Fault::RemoteAway => {
            desk.world.take_remote_away();
            thread::sleep(length);
            desk.world.bring_remote_back();
        }
    }
}

fn count(ran: &Ran, story: &str, tally: &mut Tally) {
    if ran.stdout.is_empty() {
        assert_eq!(ran.code, Some(1), "{story}");
        tally.errors += 1;
        return;
    }
    let answer = document(ran);
    if answer["overlaps"][0]["path"] == SOURCE {
        tally.overlaps += 1;
    } else {
        assert_eq!(answer["compared"]["complete"], false, "{story}");
        tally.could_not_tell += 1;
    }
}
