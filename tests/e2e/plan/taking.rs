//! Takes that are interrupted, or that start together.

use std::collections::BTreeSet;
use std::thread;

use presence_tests::{Running, World};

use super::*;

#[test]
fn the_take_after_an_interrupted_one_gives_the_same_task() {
    let [desk, _laptop] = World::default().team(["desk", "laptop"], &["--no-direct"]);
    for text in ["First", "Second"] {
        add(&desk, &[text]);
    }
    desk.world.take_remote_away();
    let interrupted = Running::start(&mut desk.presence(&["plan", "take", "--session", "one"]));
    let taken = || {
        tasks(&desk)
            .into_iter()
            .find(|task| task["standing"] == "taken")
    };
    let id = id_of(&eventually("a task is taken", taken, Option::is_some).unwrap());
    drop(interrupted);
    desk.world.bring_remote_back();
    sync(&[&desk]);
    sees_task(&desk, &id, |task| task["provisional"] == false);

    assert_eq!(id_of(&take(&desk, &["--session", "one"])), id);
    assert_ne!(id_of(&take(&desk, &["--session", "one"])), id);
}

#[test]
fn machines_that_start_together_begin_with_different_tasks() {
    let team = World::default().team(["a", "b", "c"], &["--no-direct"]);
    team[0].write("../PLAN.md", "- One\n- Two\n- Three\n");
    team[0].ok(&["plan", "import", "../PLAN.md"]);
    sync(&team.each_ref());
    // Each take then stays provisional, and so shows its machine's first choice.
    team[0].world.take_remote_away();
    let chosen = thread::scope(|scope| {
        let takes = team
            .each_ref()
            .map(|machine| scope.spawn(|| take(machine, &["--session", "one"])));
        BTreeSet::from(takes.map(|take| id_of(&take.join().unwrap())))
    });
    assert_eq!(chosen.len(), 3);
}
