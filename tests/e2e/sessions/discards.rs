//! Git commands that would wipe another session's edits, and what a holder hears when its edits go.

use presence_tests::Ran;

use super::Event::*;
use super::*;

/// It holds a tracked file, and an untracked one in a new folder.
fn holder(machine: &Machine) -> Agent<'_> {
    let holder = Agent::working_on(machine, "holder", "Tidy up");
    holder
        .edit("README.md", "half done by the holder\n")
        .unwrap();
    holder
        .edit("plans/next.md", "a plan of the holder\n")
        .unwrap();
    holder
}

fn person(machine: &Machine, line: &str) -> Ran {
    Ran::of(machine.command("sh").args(["-c", line]))
}

#[test]
fn under_warn_both_sides_are_told_and_under_off_neither() {
    for (guard, is_told) in [("warn", true), ("off", false)] {
        let desk = alone();
        desk.write_config(&format!("guard = '{guard}'"));
        let (holder, rival) = (holder(&desk), Agent::new(&desk, "gemini", "rival"));
        rival.send(Start);
        rival.send(BeforeShell("git reset --hard"));
        rival.shell("git reset --hard").ok();
        assert_eq!(
            rival.send(AfterShell).contains("your git command discards"),
            is_told
        );
        assert_eq!(
            holder.send(AfterShell).contains("\"README.md\" are gone"),
            is_told
        );
    }
}

#[test]
fn a_person_may_commit_what_an_idle_agent_has_left() {
    let desk = alone();
    desk.ok(&["hooks", "install", "git"]);
    let (holder, other) = (
        holder(&desk),
        Agent::working_on(&desk, "other", "Add notes"),
    );
    assert_has(
        &person(&desk, "git commit -qam Work").stderr,
        &["if you want them in this commit"],
    );
    holder.send(Idle);
    assert_has(
        &other.shell("git commit -qam Work").stderr,
        &["[idle]", "if the user wants them"],
    );
    assert_has(
        &Agent::new(&desk, "claude", "late").send(Start),
        &["[idle]; has edited"],
    );
    let commit = person(&desk, "git commit -qam Work");
    assert_has(
        &commit.stderr,
        &["files that an idle agent has edited", "README.md"],
    );
    commit.ok();
}
