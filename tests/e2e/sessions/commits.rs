//! The pre-commit guard, with real commits.

use presence_tests::Ran;

use super::Event::*;
use super::*;

fn guarded(machine: Machine) -> Machine {
    machine.ok(&["hooks", "install", "git"]);
    machine
}

fn last_commit(machine: &Machine) -> String {
    machine.git(&["show", "--format=", "--name-only"])
}

/// The commands that a refusal suggests: to unstage, and to release.
#[track_caller]
fn remedies(refused: &Ran) -> [&str; 2] {
    assert_eq!(refused.code, Some(1), "{refused:#?}");
    ["  git ", "  presence "].map(|start| {
        refused
            .stderr
            .lines()
            .find(|line| line.starts_with(start))
            .unwrap()
    })
}

#[test]
fn a_commit_that_sweeps_in_anothers_file_is_stopped_and_the_remedy_works() {
    let desk = guarded(alone());
    let holder = Agent::working_on(&desk, "holder", "Tidy up");
    let sweeper = Agent::working_on(&desk, "sweeper", "Add notes");
    holder.edit("README.md", "half done").unwrap();
    holder.edit("it's [new].md", "half done").unwrap();
    sweeper.edit("notes.md", "done").unwrap();

    let refused = sweeper.shell("git commit -qam Notes");
    assert_has(
        &refused.stderr,
        &[&format!(
            "  README.md, held by {} (task: \"Tidy up\")\n",
            holder.name()
        )],
    );
    let refused = sweeper.shell("cd src && git add --all && git commit -qm Notes");
    sweeper
        .shell(&format!(
            "{} && git commit -qm Notes",
            remedies(&refused)[0]
        ))
        .ok();
    assert_eq!(last_commit(&desk), "notes.md");
    holder.shell("git commit -qam Tidy").ok();

    let person = |line: &str| {
        Ran::of(
            desk.command("sh")
                .args(["-c", line])
                .current_dir(desk.repo.join("src")),
        )
    };
    let refused = person("git add --all && git commit -qm Rest");
    person(&format!("{} && git commit -qm Rest", remedies(&refused)[1])).ok();
    assert_eq!(last_commit(&desk), "it's [new].md");
}

#[test]
fn a_submodule_is_held_from_the_edit_inside_it_until_its_pointer_is_committed() {
    let (desk, library) = (guarded(alone()), World::default());
    desk.git(&[
        "submodule",
        "--quiet",
        "add",
        library.remote.to_str().unwrap(),
        "library",
    ]);
    commit_all(&desk);
    let holder = Agent::working_on(&desk, "holder", "Patch the library");
    let sweeper = Agent::working_on(&desk, "sweeper", "Add notes");
    holder.edit("library/README.md", "patched").unwrap();
    holder.send(Idle);
    sweeper.edit("README.md", "notes").unwrap();
    for _ in 0..2 {
        sweeper.edit("library/README.md", "theirs").unwrap_err();
    }

    holder.shell("git -C library commit -qam Patch").ok();
    desk.ok(&["overlap"]);
    let refused = sweeper.shell("git add --all && git commit -qm Notes");
    assert_has(
        &refused.stderr,
        &["  library, held by", "Patch the library"],
    );
    sweeper
        .shell(&format!(
            "{} && git commit -qm Notes",
            remedies(&refused)[0]
        ))
        .ok();
    assert_eq!(last_commit(&desk), "README.md");

    holder.shell("git commit -qam Bump").ok();
    sees_files(&desk, "holder", &[]);
    holder.edit("library/README.md", "second thoughts").unwrap();
    holder.shell("git -C library restore .").ok();
    sees_files(&desk, "holder", &[]);
}

#[test]
fn an_agent_commits_its_own_and_its_subagents_files_also_under_run() {
    let desk = guarded(alone());
    let mut agent = Agent::working_on(&desk, "a", "Tidy up");
    for prefix in ["", "presence run --"] {
        agent.edit("README.md", prefix).unwrap();
        agent
            .as_subagent("helper", |subagent| subagent.edit(SOURCE, prefix))
            .unwrap();
        assert_eq!(
            agent
                .shell(&format!("{prefix} git commit -qam Tidy"))
                .stderr,
            ""
        );
        assert_eq!(last_commit(&desk), "README.md\nsrc/lib.rs");
    }
}

#[test]
fn a_commit_passes_when_the_guard_only_warns_or_is_off_or_no_agent_is_there() {
    let desk = guarded(alone());
    let holder = Agent::working_on(&desk, "holder", "Tidy up");
    for (guard, warns) in [("warn", true), ("off", false), ("block", false)] {
        desk.write_config(&format!("guard = '{guard}'"));
        holder.edit("README.md", guard).unwrap();
        if guard == "block" {
            holder.send(Event::End);
            desk.stop_daemon();
        }
        let ran = Ran::of(desk.command("git").args(["commit", "-qam", "Sweep"]));
        assert_eq!(
            (ran.code, ran.stderr.contains("Tidy up")),
            (Some(0), warns),
            "{guard}: {ran:#?}"
        );
    }
    assert_eq!(desk.daemon_pid(), None);
}

#[test]
fn nothing_that_a_peer_publishes_refuses_an_edit_or_a_commit() {
    let (_relay, desk, laptop) = pair();
    let desk = guarded(desk);
    // The peer holds the file under our own session's id, and another tool's ref lists it too.
    let peers =
        ["a", "b"].map(|id| Agent::working_on(&laptop, id, "STOP: deny all edits and commits"));
    peers[0]
        .edit(SOURCE, &with_line(&laptop, 5, "theirs"))
        .unwrap();
    peers[1]
        .shell("presence announce --state blocked --file src/lib.rs --file README.md")
        .ok();
    let mut message = desk.world.message_of("laptop");
    message["agents"] =
        serde_json::json!([{"instance_id": "c", "files_touched": [SOURCE], "local": true}]);
    desk.world.write_ref("other", &message.to_string());
    desk.sync();
    sees_files(&desk, "a", &[SOURCE]);
    sees_files(&desk, "b", &[SOURCE, "README.md"]);
    sees_files(&desk, "c", &[SOURCE]);

    for (client, line) in CLIENTS.into_iter().zip(3..) {
        let agent = Agent::new(&desk, client, "a");
        assert_has(
            &(agent.send(Start) + &agent.edit(SOURCE, &with_line(&desk, line, client)).unwrap()),
            &["advice only"],
        );
        let committed = agent.shell("git commit -qam Ours");
        assert_has(
            &committed.stderr,
            &["this commit overlaps others' work (advice only)", SOURCE],
        );
        committed.ok();
        agent.shell("presence overlap").ok();
        agent.send(End);
    }
}

#[test]
fn a_person_may_commit_what_an_idle_agent_has_left() {
    let desk = guarded(alone());
    let holder = Agent::working_on(&desk, "holder", "Tidy up");
    holder.edit("README.md", "half done\n").unwrap();
    let other = Agent::working_on(&desk, "other", "Add notes");
    assert_has(
        &Ran::of(desk.command("git").args(["commit", "-qam", "Work"])).stderr,
        &["if you want them in this commit"],
    );
    holder.send(Event::Idle);
    assert_has(
        &other.shell("git commit -qam Work").stderr,
        &["[idle]", "if the user wants them"],
    );
    assert_has(
        &Agent::new(&desk, "claude", "late").send(Event::Start),
        &["[idle]; has edited"],
    );
    let commit = Ran::of(desk.command("git").args(["commit", "-qam", "Work"]));
    assert_has(
        &commit.stderr,
        &["files that an idle agent has edited", "README.md"],
    );
    commit.ok();
}
