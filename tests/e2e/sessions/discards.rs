//! Git commands that would wipe another session's edits, and what a holder hears when its edits go.

use presence_tests::Ran;

use super::Event::*;
use super::*;

/// It holds a tracked file, and an untracked one in a new folder.
fn holder(machine: &Machine) -> Agent<'_> {
    let holder = Agent::working_on(machine, "holder", "Tidy up");
    holder.edit("README.md", "half done by the holder\n").unwrap();
    holder.edit("plans/next.md", "a plan of the holder\n").unwrap();
    holder
}

fn person(machine: &Machine, line: &str) -> Ran {
    Ran::of(machine.command("sh").args(["-c", line]))
}

#[test]
fn each_client_is_refused_a_reset_and_the_suggested_command_spares_the_holder() {
    let desk = alone();
    let holder = holder(&desk);
    for client in CLIENTS {
        let rival = Agent::new(&desk, client, client);
        rival.edit(SOURCE, "a mistake\n").unwrap();
        let refusal = rival.try_send(BeforeShell("git fetch -q && git reset --hard")).unwrap_err();
        assert_has(&refusal, &["\"README.md\", held by", &holder.name(), "Tidy up"]);
        let scoped = refusal.split('`').nth(1).unwrap();
        rival.send(BeforeShell(scoped));
        rival.shell(scoped).ok();
        assert_eq!(desk.git(&["diff", "--name-only"]), "README.md", "{scoped}");
        assert!(!rival.send(AfterShell).contains("are gone"), "it discarded its own edits");
    }
    holder.send(BeforeShell("git reset --hard"));
}

/// Git itself is the judge: each line is run, and then undone.
#[test]
fn a_command_is_refused_exactly_if_it_would_take_a_held_edit() {
    let desk = alone();
    let (holder, rival) = (holder(&desk), Agent::new(&desk, "claude", "rival"));
    for line in [
        "git checkout .",
        "git checkout -- src",
        "git restore README.md",
        "cd src && git restore .",
        "git restore --staged .",
        "git clean -f",
        "git clean -fd",
        "git clean -fd src",
        "git -C src clean -fd",
        "git stash",
        "git stash push -- src",
        "git stash push -u -- plans",
        "git checkout -f main",
    ] {
        for is_staged in [false, true] {
            let held =
                ["README.md", "plans/next.md"].map(|path| (path, format!("before {line}, {is_staged}\n")));
            held.iter().for_each(|(path, content)| _ = holder.edit(path, content).unwrap());
            desk.git(if is_staged { &["add", "--all"] } else { &["reset", "--quiet"] });
            let is_refused = rival.try_send(BeforeShell(line)).is_err();
            person(&desk, line);
            let is_lost = |(path, content): &(&str, String)| {
                fs::read_to_string(desk.repo.join(path)).ok().as_ref() != Some(content)
            };
            assert_eq!(is_refused, held.iter().any(is_lost), "{line}, staged: {is_staged}");
        }
    }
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
        assert_eq!(rival.send(AfterShell).contains("your git command discards"), is_told);
        assert_eq!(holder.send(AfterShell).contains("\"README.md\" are gone"), is_told);
    }
}

#[test]
fn a_person_may_commit_what_an_idle_agent_has_left() {
    let desk = alone();
    desk.ok(&["hooks", "install", "git"]);
    let (holder, other) = (holder(&desk), Agent::working_on(&desk, "other", "Add notes"));
    assert_has(&person(&desk, "git commit -qam Work").stderr, &["if you want them in this commit"]);
    holder.send(Idle);
    assert_has(&other.shell("git commit -qam Work").stderr, &["[idle]", "if the user wants them"]);
    assert_has(&Agent::new(&desk, "claude", "late").send(Start), &["[idle]; has edited"]);
    let commit = person(&desk, "git commit -qam Work");
    assert_has(&commit.stderr, &["files that an idle agent has edited", "README.md"]);
    commit.ok();
}
