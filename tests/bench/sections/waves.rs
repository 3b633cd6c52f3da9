//! What `presence branches` costs on the code of a real repository, beside git's loop over the same pairs.

use std::path::PathBuf;
use std::time::Instant;

use presence_tests::{Machine, Ran};

use super::real::Project;
use crate::figures::{Table, mebibytes, seconds};
use crate::rig::probe::Probe;

/// Git's loop over the pairs of more branches than this would take many minutes.
const MAX_FOR_GIT: usize = 100;

pub fn run(repositories: &[PathBuf], sizes: &[usize]) {
    assert!(!repositories.is_empty(), "`waves` needs --repositories");
    let mut table = Table::new("All pairs of real branches");
    for repository in repositories {
        for &size in sizes {
            let project = Project::from_history(repository, size);
            let name = repository.file_stem().unwrap_or_default().to_string_lossy();
            table.case(format!("{name}, {}", project.tips.len()));
            let desk = project.clone_at(&project.main);
            ours(&desk, project.tips.len(), &mut table);
            let gits = if size <= MAX_FOR_GIT {
                gits(&desk, &project.tips)
            } else {
                "not run".into()
            };
            table.put("Git's loop of `merge-tree`", gits);
        }
    }
    table.print();
}

fn ours(desk: &Machine, branches: usize, table: &mut Table) {
    for measure in ["`branches`, with the daemon's start", "The same again"] {
        let started = Instant::now();
        let answer = desk.json(&["branches"]);
        table.put(measure, seconds(started.elapsed()));
        assert_eq!(
            answer["compared"]["branches"], branches,
            "{}",
            answer["compared"]
        );
    }
    let daemon = Probe::of(desk.daemon_pid().unwrap());
    table.put("The daemon's CPU for both", seconds(daemon.total_cpu()));
    table.put("Its memory at the peak", mebibytes(daemon.peak()));
}

fn gits(desk: &Machine, tips: &[String]) -> String {
    let started = Instant::now();
    for (index, one) in tips.iter().enumerate() {
        for other in &tips[..index] {
            Ran::of(
                desk.command("git")
                    .args(["merge-tree", "--write-tree", one, other]),
            );
        }
    }
    seconds(started.elapsed())
}
