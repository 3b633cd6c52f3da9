//! Shell lines that would harm a rival's work are refused, and the command that a refusal suggests works.

use presence_tests::Ran;

use super::Event::*;
use super::*;

const HELD: [&str; 2] = ["README.md", "plans/next.md"];

/// It holds a tracked file, and an untracked one in a new folder.
fn holder(machine: &Machine) -> Agent<'_> {
    let holder = Agent::working_on(machine, "holder", "Tidy up");
    for path in HELD {
        holder.edit(path, "half done by the holder\n").unwrap();
    }
    holder
}

fn person(machine: &Machine, line: &str) -> Ran {
    Ran::of(machine.command("bash").args(["-c", line]))
}

fn read(machine: &Machine, path: &str) -> Option<String> {
    fs::read_to_string(machine.repo.join(path)).ok()
}

/// Runs a line that must pass the guard.
#[track_caller]
fn run(agent: &Agent, line: &str) {
    agent.send(BeforeShell(line));
    agent.shell(line).ok();
    agent.send(AfterShell);
}

/// Runs the command that the refusal of `line` suggests, and returns the refusal.
#[track_caller]
fn follow_refusal(agent: &Agent, line: &str) -> String {
    let refusal = agent.try_send(BeforeShell(line)).expect_err(line);
    run(agent, refusal.split('`').nth(1).unwrap());
    refusal
}

#[test]
fn each_client_is_refused_a_reset_and_the_suggested_command_spares_the_holder() {
    let desk = alone();
    let holder = holder(&desk);
    for client in CLIENTS {
        let rival = Agent::new(&desk, client, client);
        rival.edit(SOURCE, "a mistake\n").unwrap();
        let refusal = follow_refusal(&rival, "git fetch -q && git reset --hard");
        assert_has(
            &refusal,
            &["\"README.md\", held by", &holder.name(), "Tidy up"],
        );
        assert_eq!(desk.git(&["diff", "--name-only"]), "README.md", "{refusal}");
        rival.send(End);
    }
    holder.send(BeforeShell("git reset --hard"));
}

/// The shell and git are the judges: each line is run, and then undone.
#[test]
fn a_line_is_refused_exactly_if_it_would_destroy_or_commit_a_held_edit() {
    let desk = alone();
    let holder = holder(&desk);
    let rival = Agent::new(&desk, "claude", "rival");
    let start = desk.git(&["rev-parse", "HEAD"]);
    for line in [
        "git checkout .",
        "git checkout -- src",
        "git checkout HEAD -- plans src",
        "git checkout -- '*.md'",
        "git restore . ':!README.md'",
        "cd src && git restore .",
        "git restore --staged .",
        "git reset -q && git checkout .",
        "git reset -q && git clean -fd",
        "git add -A && git checkout .",
        "git add plans && git restore -SW plans",
        "git clean -f",
        "git clean -fd",
        "git -C src clean -fd",
        "git stash",
        "git stash --keep-index",
        "git stash push -- src",
        "git stash push -u -- plans",
        "git checkout -f main",
        "git rm -rf plans",
        "git commit -m x",
        "git commit -am x",
        "git add . && git commit -m x",
        "git add -A && git reset -q -- README.md plans && git commit -m x",
        "echo x >> src/lib.rs && git commit -m x src",
        "sed -i s/before/after/ *.md",
        "cp README.md src/copy.md",
        "find . -name 'next.*' -delete",
        "mv plans old",
    ] {
        for is_staged in [false, true] {
            let content = format!("before {line}, {is_staged}\n");
            HELD.iter()
                .for_each(|path| _ = holder.edit(path, &content).unwrap());
            if is_staged {
                desk.git(&["add", "--all"]);
            }
            let is_refused = rival.try_send(BeforeShell(line)).is_err();
            rival.send(AfterShell);
            person(&desk, line);
            let committed = desk.git(&["diff", "--name-only", &start, "HEAD"]);
            let is_harmed = |path: &&str| {
                read(&desk, path).as_ref() != Some(&content) || committed.contains(path)
            };
            assert_eq!(
                is_refused,
                HELD.iter().any(is_harmed),
                "{line}, staged: {is_staged}"
            );
            person(
                &desk,
                &format!("git reset -q --hard {start} && git clean -qfd"),
            )
            .ok();
        }
    }
}

#[test]
fn the_suggested_command_does_the_same_to_the_callers_own_files_alone() {
    let desk = alone();
    let _holder = holder(&desk);
    let rival = Agent::new(&desk, "claude", "rival");
    desk.git(&["add", "README.md"]);
    let before = desk.git(&["status", "--short"]);
    for (number, line) in [
        "git add -A && git reset --hard",
        "git stash -u",
        "git add -A && git stash",
        "cd src && git add .. && git commit -m \"$(cat <<'EOF'\nIt's mine\n\nAll of it.\nEOF\n)\"",
    ]
    .iter()
    .enumerate()
    {
        rival.edit(SOURCE, &format!("attempt {number}\n")).unwrap();
        rival
            .edit("src/it's [new].rs", &format!("attempt {number}\n"))
            .unwrap();
        let refusal = follow_refusal(&rival, line);
        assert_eq!(desk.git(&["status", "--short"]), before, "{refusal}");
    }
    let commit = desk.git(&["show", "--format=%B", "--name-only"]);
    assert_eq!(
        commit,
        "It's mine\n\nAll of it.\n\n\nsrc/it's [new].rs\nsrc/lib.rs"
    );
}

#[test]
fn a_lone_agent_is_refused_nothing_and_a_dead_rival_holds_nothing() {
    let desk = alone();
    let holder = holder(&desk);
    let lines = [
        "rm -rf .",
        "git switch -c topic",
        "git add -A && git commit -m x",
        "git stash clear",
    ];
    for line in lines {
        holder.send(BeforeShell(line));
    }
    drop(holder);
    let next = Agent::new(&desk, "claude", "next");
    for line in lines {
        next.send(BeforeShell(line));
    }
}

#[test]
fn sibling_subagents_are_rivals_of_each_other_but_not_of_their_parent() {
    let desk = alone();
    let mut lead = Agent::working_on(&desk, "lead", "Tidy up");
    lead.edit(SOURCE, "begun by the lead\n").unwrap();
    lead.as_subagent("one", |one| one.edit(SOURCE, "continued by one\n"))
        .unwrap();
    for event in [
        BeforeEdit(SOURCE),
        BeforeShell("git reset --hard"),
        BeforeShell("git commit -am x"),
    ] {
        lead.as_subagent("two", |two| two.try_send(event))
            .unwrap_err();
        lead.as_subagent("one", |one| one.send(event));
        lead.send(event);
    }
    lead.as_subagent("one", |one| one.send(End));
    lead.as_subagent("two", |two| two.send(BeforeShell("git reset --hard")));
}

#[test]
fn a_switch_of_branch_under_a_holder_is_refused_in_favour_of_a_worktree() {
    let desk = alone();
    desk.git(&["branch", "docs"]);
    let _holder = holder(&desk);
    let rival = Agent::new(&desk, "claude", "rival");
    for (line, branch) in [
        ("git switch -c fix/login", "[fix/login]"),
        ("git checkout docs", "[docs]"),
    ] {
        assert_has(
            &follow_refusal(&rival, line),
            &["switch the branch", "README.md"],
        );
        assert_has(&desk.git(&["worktree", "list"]), &["[main]", branch]);
    }
    fs::remove_file(desk.repo.join(SOURCE)).unwrap();
    run(
        &rival,
        &format!("git checkout main && git checkout src && git checkout {SOURCE}"),
    );
}

#[test]
fn an_agent_takes_only_its_own_entries_from_the_shared_stash() {
    share_a_stash(&alone());
}

#[test]
fn a_stash_in_a_reftable_is_guarded_too() {
    let world = World::default();
    let remote = world.remote.to_str().unwrap();
    let desk = world.machine_cloning("desk", &["--ref-format=reftable", remote]);
    desk.up(&[]);
    share_a_stash(&desk);
}

fn share_a_stash(desk: &Machine) {
    let [one, two] = ["one", "two"].map(|id| Agent::working_on(desk, id, "Tidy up"));
    one.edit("README.md", "by one\n").unwrap();
    two.edit(SOURCE, "by two\n").unwrap();
    run(&one, "git stash push -- README.md");
    run(&two, &format!("git stash push -- {SOURCE}"));
    for line in [
        "git stash drop",
        "git stash apply stash@{0}",
        "git stash clear",
    ] {
        assert_has(
            &one.try_send(BeforeShell(line)).unwrap_err(),
            &["the stash of", &two.name()],
        );
    }
    follow_refusal(&one, "git stash pop");
    assert_eq!(desk.git(&["diff", "--name-only"]), "README.md");
    run(&one, "git stash && git stash pop");
    run(&two, "git stash pop");
}

#[test]
fn another_sessions_worktree_and_its_stash_stay_until_that_session_ends() {
    let desk = alone();
    desk.git(&[
        "worktree",
        "add",
        "--quiet",
        "-b",
        "topic",
        "../trees/topic",
    ]);
    let mut far = Agent::new(&desk, "claude", "far");
    far.extra =
        serde_json::json!({"cwd": desk.repo.join("../trees/topic").canonicalize().unwrap()});
    far.send(Start);
    person(
        &desk,
        "cd ../trees/topic && echo more >> README.md && git stash",
    )
    .ok();
    let near = Agent::new(&desk, "claude", "near");
    let lines = [
        "git worktree remove --force topic",
        "rm -rf ../trees",
        "git stash pop",
    ];
    for line in lines {
        assert_has(
            &near.try_send(BeforeShell(line)).expect_err(line),
            &[&far.name()],
        );
    }
    near.send(BeforeShell("rm -rf ../trees/topic/src"));
    far.send(End);
    for line in lines {
        near.send(BeforeShell(line));
    }
}

#[test]
fn a_submodules_pointer_and_files_are_guarded_from_outside_and_inside() {
    let desk = alone();
    let add = "git clone -q . ../library && git -c protocol.file.allow=always submodule -q add \"$PWD/../library\" lib";
    person(&desk, add).ok();
    commit_all(&desk);
    let holder = Agent::working_on(&desk, "holder", "Tidy up");
    let rival = Agent::new(&desk, "claude", "rival");
    holder
        .edit("lib/README.md", "half done by the holder\n")
        .unwrap();
    for line in [
        "git -C lib checkout .",
        "git submodule foreach git stash",
        "git submodule update -f",
        "git rm -f lib",
    ] {
        rival.try_send(BeforeShell(line)).expect_err(line);
    }
    run(&rival, "git reset --hard && git submodule update");

    person(
        &desk,
        "git -C lib -c user.name=A -c user.email=a@example.com commit -qam Work",
    )
    .ok();
    rival
        .try_send(BeforeShell("git submodule update --init"))
        .unwrap_err();
    rival.edit(SOURCE, "by the rival\n").unwrap();
    follow_refusal(&rival, "git commit -am Mine");
    assert_eq!(desk.git(&["diff", "--name-only", "HEAD"]), "lib");
}

#[test]
fn under_warn_a_line_passes_with_a_warning_and_under_off_in_silence() {
    for (guard, is_told) in [("warn", true), ("off", false)] {
        let desk = alone();
        desk.write_config(&format!("guard = '{guard}'"));
        let _holder = holder(&desk);
        let rival = Agent::new(&desk, "gemini", "rival");
        rival.send(Start);
        for (line, warning) in [
            ("rm README.md", "your command moves or removes"),
            ("git commit -am x", "your git command commits"),
            ("git switch -c topic", "your git command switches"),
        ] {
            rival.send(BeforeShell(line));
            assert_eq!(rival.send(AfterShell).contains(warning), is_told, "{line}");
        }
    }
}
