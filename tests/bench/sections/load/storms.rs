//! Hooks while many files change at once.

use std::fs;
use std::thread::{scope, sleep};
use std::time::{Duration, Instant};

use presence_tests::Machine;

use super::{Figure, Sizes};
use crate::figures::{Samples, millis};
use crate::rig::agent;
use crate::rig::project::{self, is_refusal};

const HOOK_TIMEOUT: Duration = Duration::from_millis(150);
/// Before an edit beside another agent, a hook waits this long.
const VERDICT_TIMEOUT: Duration = Duration::from_millis(1500);
/// Spreads the hooks over many scans.
const BETWEEN_HOOKS: Duration = Duration::from_millis(10);
const REBASED_COMMITS: usize = 50;
/// For each file of the repository.
const NEW_FILES: usize = 5;

pub fn timeouts(&Sizes { files, hooks, .. }: &Sizes) -> [Figure; 3] {
    let machine = project::machine(files);
    let share = files / REBASED_COMMITS;
    for commit in 0..REBASED_COMMITS {
        project::write(&machine.repo, commit * share..(commit + 1) * share, "topic");
        machine.git(&["commit", "-qam", "Work"]);
    }
    let rebase = |_| _ = machine.git(&["rebase", "-q", "--force-rebase", "origin/main"]);
    let format = |pass| project::write(&machine.repo, 0..files, &format!("pass {pass}"));
    let flood = |_| {
        let output = machine.repo.join("output");
        _ = fs::remove_dir_all(&output);
        project::write(&output, 0..files * NEW_FILES, "generated");
    };
    [
        during(&machine, hooks, "a rebase", rebase),
        during(&machine, hooks, "a formatter run", format),
        during(&machine, hooks, "a flood of new files", flood),
    ]
}

/// Repeats `storm` until the last hook has ended.
fn during(machine: &Machine, hooks: usize, name: &str, storm: impl Fn(usize)) -> Figure {
    project::rest(machine);
    let attempt = project::hold_a_file(machine);
    let [before, after] = agent::edit(machine, "editor", "ours.txt");
    machine.write("ours.txt", "ours\n");
    let run = |(event, timeout, must_refuse)| {
        sleep(BETWEEN_HOOKS);
        let started = Instant::now();
        let answer = machine.hook("claude", event);
        let took = started.elapsed();
        // A hook that gives up exits 0 and says nothing.
        (took, took >= timeout || is_refusal(&answer) != must_refuse)
    };
    let events = [
        (&attempt, VERDICT_TIMEOUT, true),
        (&before, VERDICT_TIMEOUT, false),
        (&after, HOOK_TIMEOUT, false),
    ];
    let events = events.into_iter().cycle().take(hooks);
    let (times, failures): (Vec<_>, Vec<_>) = scope(|scope| {
        let agents = scope.spawn(|| events.map(run).unzip());
        (0..).take_while(|_| !agents.is_finished()).for_each(storm);
        agents.join().unwrap()
    });
    let failed = failures.into_iter().filter(|failed| *failed).count();
    let times = Samples(times);
    Figure {
        measure: format!("Hooks that time out during {name}"),
        measured: format!(
            "{failed} of {hooks}, median {}, slowest {}",
            millis(times.percentile(50)),
            millis(times.percentile(100))
        ),
        limit: "0".into(),
        is_met: failed == 0,
    }
}
