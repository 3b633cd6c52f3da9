//! `kill -9` while the daemon starts, writes, sends and pushes.

use std::collections::BTreeMap;
use std::ops::RangeFrom;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread::{scope, sleep};
use std::time::Duration;

use presence_tests::{Machine, Relay, Running, World, signal};
use rusqlite::Connection;

const ROUNDS: usize = 40;
const SESSIONS: u32 = 10;

#[test]
#[ignore = "takes about a minute"]
fn kill_9_at_any_moment_loses_nothing() {
    let world = World::default();
    let relay = Relay::start(&world);
    let [desk, victim] = world.team(["desk", "victim"], &["--relay", &relay.url]);
    let watch = desk.watch();
    let (identity, mut reserved) = inspect_store(&victim);
    let (mut steps, mut acknowledged) = (0.., BTreeMap::new());

    for _ in 0..ROUNDS {
        acknowledged.extend(work_until_killed(&victim, &mut steps));
        kill_while_starting(&victim);

        let store = inspect_store(&victim);
        assert!(
            store.0 == identity && store.1 >= reserved,
            "its keys or its versions were lost"
        );
        reserved = store.1;
        let kept = steps_in(&victim.list());
        let is_kept = |(session, step)| kept.get(session) >= Some(step);
        assert!(
            acknowledged.iter().all(is_kept),
            "{acknowledged:?} was acknowledged, but it has {kept:?}"
        );
    }
    assert_eq!(acknowledged.len(), SESSIONS as usize);

    // A version that went backwards would show as an older step, or keep the last from arriving.
    let (last, mut shown) = (steps_in(&victim.list()), BTreeMap::new());
    watch.json_until(|list| {
        for (session, step) in steps_in(list) {
            assert!(
                shown.insert(session, step) <= Some(step),
                "the peer went back to step {step}"
            );
        }
        shown == last
    });
    victim.ok(&["publish", "--force"]);
    assert_eq!(world.presence_refs(), ["desk", "victim"]);
    world.remote_git(&["fsck", "--no-dangling"], "");
}

/// Returns each step that the daemon acknowledged, with its session.
fn work_until_killed(machine: &Machine, steps: &mut RangeFrom<u32>) -> Vec<(u32, u32)> {
    let (daemon, killed) = (machine.daemon_pid().unwrap(), AtomicBool::new(false));
    let until_killed = || !killed.load(Ordering::Relaxed);
    scope(|scope| {
        scope.spawn(|| {
            sleep(Duration::from_millis(rand::random_range(0..600)));
            killed.store(true, Ordering::Relaxed);
            signal(daemon, "KILL");
        });
        scope.spawn(|| {
            while until_killed() {
                machine.run(&["publish", "--force"]);
            }
        });
        let announce = |&(session, step): &(u32, u32)| {
            machine
                .run(&[
                    "announce",
                    &step.to_string(),
                    "--session",
                    &format!("s{session}"),
                ])
                .code
                == Some(0)
        };
        steps
            .take_while(|_| until_killed())
            .map(|step| (step % SESSIONS, step))
            .filter(announce)
            .collect()
    })
}

fn kill_while_starting(machine: &Machine) {
    // A command that was cut off may have started another.
    if machine.daemon_pid().is_some() {
        machine.kill_daemon();
    }
    let _killed_when_dropped = Running::start(&mut machine.presence(&["node", "run"]));
    sleep(Duration::from_millis(rand::random_range(0..100)));
}

/// Checks its integrity, and returns its keys and the highest version that it may have used.
fn inspect_store(machine: &Machine) -> (String, i64) {
    let store = Connection::open(machine.home.join("state/presence.db")).unwrap();
    let verdict: String = store
        .query_row("PRAGMA integrity_check", (), |row| row.get(0))
        .unwrap();
    assert_eq!(verdict, "ok");
    let sql = "SELECT own -> 'identity', own ->> 'reserved' FROM rooms";
    store
        .query_row(sql, (), |row| Ok((row.get(0)?, row.get(1)?)))
        .unwrap()
}

/// The step that each session has reached.
fn steps_in(list: &serde_json::Value) -> BTreeMap<u32, u32> {
    let steps = presence_tests::tasks(list)
        .into_iter()
        .filter_map(|task| task.parse().ok());
    steps.map(|step| (step % SESSIONS, step)).collect()
}
