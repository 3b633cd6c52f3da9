//! What further worktrees add to the cost of a hook, and of a commit.

use std::path::PathBuf;
use std::time::Duration;

use presence_tests::{Machine, eventually};

use super::{Figure, Sizes};
use crate::figures::millis;
use crate::rig::{agent, project};

pub const FEW: usize = 5;
const COMMITS: u32 = 10;
const MAX_HOOK_RATIO: f64 = 1.5;
const MAX_COMMIT_RATIO: f64 = 2.0;

pub fn costs(
    &Sizes {
        files, worktrees, ..
    }: &Sizes,
) -> [Figure; 2] {
    let machine = project::machine(files);
    let contested = 0..files / 10;
    project::write(&machine.repo, contested.clone(), "main");
    let lone_hooks = edit_hooks(&machine);

    let mut roots: Vec<_> = (0..FEW)
        .map(|number| add_worktree(&machine, number))
        .collect();
    let among_few = cpu_for_a_commit(&machine, &roots);
    roots.extend((FEW..worktrees).map(|number| add_worktree(&machine, number)));
    let among_many = cpu_for_a_commit(&machine, &roots);

    for (number, root) in roots.iter().enumerate() {
        project::write(root, contested.clone(), &format!("worktree {number}"));
    }
    project::rest(&machine);
    let overlaps = worktrees * contested.len();
    let count = || {
        machine.json(&["overlap"])["overlaps"]
            .as_array()
            .unwrap()
            .len()
    };
    eventually("every worktree overlaps ours", count, |count| {
        *count == overlaps
    });
    let crowded_hooks = edit_hooks(&machine);

    let hook =
        format!("Edit hook with {worktrees} dirty worktrees and {overlaps} overlaps, against none");
    let commit = format!("CPU for one commit with {worktrees} worktrees, against {FEW}");
    [
        ratio(hook, crowded_hooks, lone_hooks, MAX_HOOK_RATIO),
        ratio(commit, among_many, among_few, MAX_COMMIT_RATIO),
    ]
}

fn ratio(measure: String, loaded: Duration, unloaded: Duration, limit: f64) -> Figure {
    let ratio = loaded.div_duration_f64(unloaded);
    Figure {
        measure,
        measured: format!(
            "{} against {}, {ratio:.1} ×",
            millis(loaded),
            millis(unloaded)
        ),
        limit: format!("{limit} ×"),
        is_met: ratio <= limit,
    }
}

/// On a branch of its own, with one new file, so that it is a session.
fn add_worktree(machine: &Machine, number: usize) -> PathBuf {
    let root = machine.world.path(&format!("worktree-{number}"));
    machine.git(&["worktree", "add", "-q", root.to_str().unwrap()]);
    std::fs::write(root.join(format!("notes-{number}.txt")), "notes\n").unwrap();
    root
}

/// The mean of the medians of the hooks before and after an edit.
fn edit_hooks(machine: &Machine) -> Duration {
    project::rest(machine);
    let [before, after] = agent::time_edits(machine, &project::file(0));
    (before.median() + after.median()) / 2
}

/// The mean for saving and committing one file in the first of the worktrees at `roots`.
fn cpu_for_a_commit(machine: &Machine, roots: &[PathBuf]) -> Duration {
    project::rest(machine);
    // With the main checkout's.
    let sessions = || machine.list()["sessions"].as_array().unwrap().len();
    eventually("every worktree is listed", sessions, |sessions| {
        *sessions > roots.len()
    });
    let before = project::rest(machine);
    let commit = |number| {
        std::fs::write(
            roots[0].join("README.md"),
            format!("# {number} of {}\n", roots.len()),
        )
        .unwrap();
        machine.world.git(&roots[0], &["commit", "-qam", "Work"]);
        project::rest(machine)
    };
    ((0..COMMITS).map(commit).max().unwrap() - before) / COMMITS
}
