//! Work that has moved from one machine to another is one piece of work.

use super::*;

#[test]
fn work_that_was_taken_over_does_not_overlap_its_copy_until_that_changes() {
    let (_relay, desk, laptop) = pair();
    desk.write(SOURCE, with_line(&desk, 5, "begun"));
    desk.ok(&["share"]);
    let patch = || laptop.run(&["diff", "@desk"]).stdout;
    let patch = eventually("the share arrives", patch, |patch| patch.contains("begun"));
    presence_tests::Ran::with_input(laptop.command("git").arg("apply"), &patch).ok();
    laptop.ok(&["overlap", "--check"]);
    sees_checkout(&desk, &[SOURCE]);

    let begun = fs::read_to_string(laptop.repo.join(SOURCE)).unwrap();
    laptop.write(SOURCE, begun.replace("begun", "finished"));
    laptop.ok(&["overlap", "--check"]);

    desk.write(SOURCE, begun.replace("begun", "taken up again"));
    sees_overlaps(&laptop, &["lines src/lib.rs"]);
}

#[test]
fn neither_machine_sees_a_conflict_once_most_of_the_work_has_moved_as_it_was() {
    let (_relay, desk, laptop) = pair();
    for (machine, line) in [(&desk, "begun"), (&laptop, "finished")] {
        machine.write("one.md", "one");
        machine.write("two.md", "two");
        machine.write(SOURCE, with_line(machine, 5, line));
    }
    leave_for(&desk, 2, &["one.md", "two.md", SOURCE]);
    for machine in [&desk, &laptop] {
        let look = || machine.json(&["overlap"]);
        eventually("the other is known, and no overlap", look, |found| {
            let compared = &found["compared"];
            let is_known = compared["sessions"] == 1 || compared["parked"] == 1;
            is_known && compared["complete"] == true && found["overlaps"][0].is_null()
        });
    }

    laptop.git(&["config", "user.name", "Mei"]);
    sees_overlaps(&laptop, &["lines src/lib.rs"]);
}
