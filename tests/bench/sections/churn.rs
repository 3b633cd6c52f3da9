//! Ten minutes in which agents, machines, watchers and the relay come and go. Nothing may keep growing.

use std::fs;
use std::thread::sleep;
use std::time::{Duration, Instant};

use presence_tests::{Machine, Relay, eventually};

use crate::figures::Table;
use crate::rig::agent;
use crate::rig::probe::Probe;
use crate::rig::team::Team;

const THIRD: Duration = Duration::from_secs(200);
/// At most ten agents a second, which still fills the ledger within the first third.
const ROUND: Duration = Duration::from_millis(100);
/// In rounds.
const SYNC_EVERY: usize = 20;
const VISITOR_EVERY: usize = 200;
const RELAY_RESTART_EVERY: usize = 600;
/// By how much the last third's peak may exceed the one before.
const TOLERANCE: f64 = 1.15;

const MEASURES: [&str; 5] = [
    "Heap and stacks, KiB",
    "Descriptors",
    "Database, KiB",
    "Private git repository, KiB",
    "Relay's heap and stacks, KiB",
];

pub fn run() {
    let mut team = Team::gather(5);
    let [(desk, _), (laptop, _)] = ["desk", "laptop"].map(|label| team.join(label));
    // One relay lives through the whole run, and a second one is killed again and again.
    let mut flaky = Relay::start(&team.world);
    let (steady_url, flaky_url) = (team.relay.url.clone(), flaky.url.clone());
    let relays = ["--relay", &steady_url, "--relay", &flaky_url];
    desk.up(&relays);
    let (daemon, relay) = (
        Probe::of(desk.daemon_pid().unwrap()),
        Probe::of(team.relay.process.child.id()),
    );

    let mut table = Table::new("Churn, peak in each third");
    let mut rounds = 0;
    let peaks = ["first", "second", "last"].map(|third| {
        table.case(third.into());
        let (started, mut peaks) = (Instant::now(), [0; MEASURES.len()]);
        while started.elapsed() < THIRD {
            let round_began = Instant::now();
            rounds += 1;
            work(&desk, rounds);
            laptop.announce("steady", &format!("round {rounds}"));
            if rounds % SYNC_EVERY == 0 {
                desk.git(&["commit", "-qam", "Work"]);
                desk.watch().line();
                [&laptop, &desk].into_iter().for_each(Machine::sync);
                let [database, git] =
                    ["presence.db", "git"].map(|name| kibibytes_stored(&desk, name));
                let now = [
                    daemon.private() / 1024,
                    daemon.descriptors(),
                    database,
                    git,
                    relay.private() / 1024,
                ];
                peaks = std::array::from_fn(|index| now[index].max(peaks[index]));
            }
            if rounds % VISITOR_EVERY == 0 {
                visit(&team, &desk, &format!("visitor-{rounds}"), &relays);
            }
            if rounds % RELAY_RESTART_EVERY == 0 {
                let address = flaky.address().to_owned();
                flaky
                    .process
                    .child
                    .kill()
                    .and_then(|()| flaky.process.child.wait())
                    .unwrap();
                flaky = Relay::with(&team.world, &["--listen", &address]);
            }
            sleep(ROUND.saturating_sub(round_began.elapsed()));
        }
        table.put("Agents so far", rounds.to_string());
        MEASURES
            .iter()
            .zip(peaks)
            .for_each(|(measure, peak)| table.put(measure, peak.to_string()));
        peaks
    });
    table.print();
    for (index, measure) in MEASURES.iter().enumerate() {
        let earlier = peaks[0][index].max(peaks[1][index]);
        assert!(
            peaks[2][index] as f64 <= earlier as f64 * TOLERANCE,
            "still growing: {measure}"
        );
    }
}

/// The whole life of one agent.
fn work(machine: &Machine, round: usize) {
    let session = format!("agent-{round}");
    let [before, after] = agent::edit(machine, &session, "README.md");
    machine.hook("claude", &agent::event(machine, &session, "SessionStart"));
    machine.hook("claude", &before);
    machine.write("README.md", format!("# Round {round}\n"));
    machine.hook("claude", &after);
    machine.hook("claude", &agent::event(machine, &session, "SessionEnd"));
}

/// A new machine joins, is seen, dies and is forgotten, which makes the others replace their keys.
fn visit(team: &Team, host: &Machine, label: &str, relays: &[&str]) {
    let visitor = team.world.machine(label);
    visitor.up(relays);
    visitor.announce("visit", label);
    host.sees_via(label, "relay");
    visitor.kill_daemon();
    // A push can outlive its daemon, and `forget` then rightly keeps the ref.
    let forget = || {
        host.ok(&["fetch"]);
        host.run(&["forget", label])
    };
    eventually("the visitor is forgotten", forget, |ran| {
        ran.code == Some(0)
    });
}

/// Of the files and folders in a machine's state whose names start with `prefix`.
fn kibibytes_stored(machine: &Machine, prefix: &str) -> u64 {
    // The daemon may remove files meanwhile.
    fn bytes(entry: fs::DirEntry) -> u64 {
        match fs::read_dir(entry.path()) {
            Ok(entries) => entries.flatten().map(bytes).sum(),
            Err(_) => entry.metadata().map_or(0, |file| file.len()),
        }
    }
    let entries = fs::read_dir(machine.home.join("state")).unwrap().flatten();
    entries
        .filter(|entry| entry.file_name().to_string_lossy().starts_with(prefix))
        .map(bytes)
        .sum::<u64>()
        / 1024
}
