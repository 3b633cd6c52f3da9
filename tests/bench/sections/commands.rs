//! What a person or an agent waits for.

use std::process::Stdio;
use std::thread::sleep;
use std::time::Duration;

use presence_tests::{Machine, eventually};

use crate::figures::{Samples, Table, mebibytes, millis, seconds};
use crate::rig::agent;
use crate::rig::probe::Probe;
use crate::rig::stopwatch::{RUNS, Stopwatch};
use crate::rig::team::{CONTESTED_FILE, SESSIONS, Team};

const ANNOUNCEMENTS: usize = 200;
/// With the stopwatch's own pauses, slower than the rate above which a node merges its changes.
const BETWEEN_ANNOUNCEMENTS: Duration = Duration::from_millis(40);

pub fn run(sizes: &[usize]) {
    let mut table = Table::new("Commands");
    for &size in sizes {
        table.case(format!("{size} machines"));
        let mut team = Team::gather(size);
        let [(desk, first), (laptop, second), (_third, third)] =
            ["desk", "laptop", "third"].map(|label| team.join(label));
        table.put(
            "Joining, until all are live",
            seconds(Samples(vec![first, second, third]).median()),
        );
        queries(&mut table, &desk, size);
        announce_to_watch(&mut table, &laptop, &desk);

        edit_hooks(&mut table, "", &desk, "src/ours.rs");
        edit_hooks(&mut table, ", overlapping all", &desk, CONTESTED_FILE);
        eventually(
            "our lines overlap those of every simulated machine",
            || {
                desk.ok(&["overlap", "--json"])
                    .matches(r#""level":"lines""#)
                    .count()
            },
            |count| *count == size,
        );
        table.put(
            "Daemon's memory after all this",
            mebibytes(Probe::of(desk.daemon_pid().unwrap()).resident()),
        );
    }
    table.print();
}

fn queries(table: &mut Table, machine: &Machine, size: usize) {
    assert_eq!(
        machine.list()["sessions"].as_array().unwrap().len(),
        size * SESSIONS
    );
    for arguments in [&["list", "--json"][..], &["status"]] {
        let (mut stopwatch, mut command) = (Stopwatch::new(machine), machine.presence(arguments));
        (0..RUNS).for_each(|_| _ = stopwatch.run(&mut command, ""));
        table.put(&format!("`{}`", arguments.join(" ")), stopwatch.figure(50));
    }
}

fn announce_to_watch(table: &mut Table, author: &Machine, reader: &Machine) {
    let (mut stopwatch, watch) = (Stopwatch::new(author), reader.watch());
    watch.line();
    for step in 0..ANNOUNCEMENTS {
        let task = format!("step {step}.");
        let mut announce = author.presence(&["announce", &task, "--session", "timed"]);
        let mut announcing = stopwatch.time(|| {
            let announcing = announce.stdout(Stdio::null()).spawn().unwrap();
            while !watch.line().contains(&task) {}
            announcing
        });
        assert!(announcing.wait().unwrap().success());
        sleep(BETWEEN_ANNOUNCEMENTS);
    }
    table.put("`announce` to a peer's `watch`", stopwatch.figure(50));
    table.put("The same, 99th percentile", stopwatch.figure(99));
    table.put("Floor", millis(stopwatch.floor.median()));
}

fn edit_hooks(table: &mut Table, case: &str, machine: &Machine, file: &str) {
    let [before_edit, after_edit] = agent::time_edits(machine, file);
    table.put(
        &format!("Hook before an edit{case}"),
        before_edit.figure(50),
    );
    table.put(&format!("Hook after an edit{case}"), after_edit.figure(50));
}
