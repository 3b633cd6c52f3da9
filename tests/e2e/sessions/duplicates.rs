//! An agent hears once that its work is also someone else's.

use serde_json::json;

use super::Event::*;
use super::*;

#[test]
fn two_agents_with_one_task_each_hear_of_it_once_and_the_gate_ignores_it() {
    let (_relay, desk, laptop) = pair();
    let first = Agent::working_on(&laptop, "first", "Support tree -d");
    let second = Agent::working_on(&desk, "second", "support `tree -d`");
    desk.sees("Support tree -d");
    laptop.sees("support `tree -d`");
    let told = format!("- {}@laptop has the same task", first.name());
    assert_has(&second.send(AfterShell), &["may duplicate", &told]);
    assert_has(&first.send(AfterShell), &["may duplicate"]);
    desk.stop_daemon();
    assert_eq!(second.send(AfterShell), "");

    assert_has(
        &desk.ok(&["overlap", "--check"]),
        &["Duplicate work", "has the same task"],
    );
    assert_eq!(desk.json(&["overlap"])["duplicates"][0]["same"], "title");
}

#[test]
fn a_pushed_branch_is_matched_by_its_name_or_its_subject_but_our_own_is_not() {
    let desk = alone();
    let colleague = desk.world.machine("colleague");
    for (branch, subject) in [
        ("412-login", "Start"),
        ("totals", "SHOP-7: Round the totals"),
    ] {
        colleague.git(&["switch", "--quiet", "--create", branch, "origin/main"]);
        colleague.write(branch, "x");
        colleague.git(&["add", "--all"]);
        colleague.git(&["commit", "--quiet", "--message", subject]);
        colleague.git(&["push", "--quiet", "origin", branch]);
    }
    desk.ok(&["fetch"]);
    for (task, with, issue) in [
        ("Fix #412", "origin/412-login", "#412"),
        ("Look at SHOP-7", "origin/totals", "SHOP-7"),
    ] {
        let agent = Agent::working_on(&desk, issue, task);
        assert_has(&agent.send(AfterShell), &[with, issue]);
        agent.send(End);
    }

    desk.git(&["fetch", "--quiet"]);
    desk.git(&["switch", "--quiet", "412-login"]);
    desk.announce("own", "Fix #412");
    assert_eq!(desk.json(&["overlap"])["duplicates"], json!([]));
}

#[test]
fn a_task_that_was_handed_over_on_a_branch_is_no_duplicate() {
    let desk = alone();
    let first = Agent::working_on(&desk, "first", "Fix #412");
    let second = Agent::working_on(&desk, "second", "Fix #412");
    assert_has(&second.send(AfterShell), &["may duplicate"]);
    second.send(End);
    first.shell("presence announce --state paused").ok();
    let heard = Agent::working_on(&desk, "third", "Fix #412").send(AfterShell);
    assert!(!heard.contains("duplicate"), "{heard}");
}

#[test]
fn two_checkouts_that_make_one_edit_under_different_tasks_are_told() {
    let (_relay, desk, laptop) = pair();
    let text = "Totals are rounded\nto whole cents\nbefore any tax\n";
    for (machine, task) in [(&desk, "Mend the invoice"), (&laptop, "Look at rounding")] {
        machine.announce("agent", task);
        machine.write("rounding.md", text);
    }
    let look = || desk.json(&["overlap"])["duplicates"][0].clone();
    let duplicate = eventually("the duplicate", look, |found| found["same"] == "edit");
    assert_eq!(duplicate["paths"], json!(["rounding.md"]));
}
