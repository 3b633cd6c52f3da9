//! The shell as an edit tool, what an agent hears when its work goes, and `presence restore`.

use std::thread;

use presence_tests::{Ran, signal};
use serde_json::json;

use super::Event::*;
use super::*;

/// It holds a tracked file, and an untracked one in a new folder.
fn holder(machine: &Machine) -> Agent<'_> {
    let holder = Agent::working_on(machine, "holder", "Tidy up");
    holder
        .edit("README.md", "half done by the holder\n")
        .unwrap();
    holder
        .runs("mkdir plans && echo a plan of the holder >plans/next.md")
        .unwrap();
    holder
}

fn person(machine: &Machine, line: &str) -> Ran {
    Ran::of(machine.command("sh").args(["-c", line]))
}

/// A command that no parser sees through.
fn script(machine: &Machine, line: &str) -> String {
    let path = machine
        .world
        .path(&format!("script-{}", rand::random::<u32>()));
    fs::write(&path, line).unwrap();
    format!("sh {}", path.display())
}

fn read(machine: &Machine, path: &str) -> String {
    fs::read_to_string(machine.repo.join(path)).unwrap()
}

#[test]
fn what_a_script_writes_is_its_agents_in_every_client_and_in_every_respect() {
    let desk = alone();
    let other = Agent::working_on(&desk, "other", "Review");
    for client in CLIENTS {
        let path = format!("{client}/new/file.md");
        desk.ok(&["post", "freeze", "Under review", "--file", &path]);
        let agent = Agent::new(&desk, client, client);
        agent.send(Prompt);
        let heard = agent
            .runs(&script(
                &desk,
                &format!("mkdir -p {client}/new && echo work >{path}"),
            ))
            .unwrap();
        assert_has(&heard, &["see you with no task", "is under a freeze"]);
        assert_eq!(session(&desk, client).unwrap()["files"], json!([path]));
        assert_has(
            &other.try_send(BeforeEdit(&path)).unwrap_err(),
            &[&agent.name()],
        );
    }
}

#[test]
fn a_command_draws_the_warning_of_an_edit_and_cat_the_note_of_a_read() {
    let (_relay, desk, laptop) = pair();
    laptop.write(SOURCE, with_line(&laptop, 7, "// theirs"));
    sees_checkout(&desk, &[SOURCE]);
    let agent = Agent::working_on(&desk, "agent", "Tidy up");
    assert_has(
        &agent.runs(&format!("cat {SOURCE}")).unwrap(),
        &["may conflict with", "line 7"],
    );
    let heard = agent
        .runs(&script(&desk, &format!("sed -i 7s/line/ours/ {SOURCE}")))
        .unwrap();
    assert_has(&heard, &["the same lines in"]);
}

#[test]
fn a_command_claims_its_files_although_the_daemon_is_killed_while_it_runs() {
    let desk = alone();
    let agent = Agent::working_on(&desk, "agent", "Tidy up");
    desk.write("by-hand.md", "a person's\n");
    agent.send(BeforeShell("./generate"));
    desk.kill_daemon();
    desk.write("generated.md", "the command's\n");
    agent.send(AfterLine("./generate"));
    sees_files(&desk, "agent", &["generated.md"]);
}

#[test]
fn a_submodules_pointer_and_inner_files_are_claimed_from_the_shell() {
    let desk = alone();
    desk.git(&[
        "submodule",
        "--quiet",
        "add",
        desk.world.remote.to_str().unwrap(),
        "sub",
    ]);
    commit_all(&desk);
    let (one, two) = (
        Agent::working_on(&desk, "one", "Bump"),
        Agent::working_on(&desk, "two", "Mend"),
    );
    one.runs(&script(&desk, "git -C sub commit -q --allow-empty -m Bump"))
        .unwrap();
    sees_files(&desk, "one", &["sub"]);
    assert_has(
        &two.runs("git commit -qam Mine").unwrap_err(),
        &["sub", &one.name()],
    );
    two.runs(&script(&desk, "echo mine >>sub/src/lib.rs"))
        .unwrap();
    sees_files(&desk, "two", &["sub/src/lib.rs"]);
}

#[test]
fn however_its_edits_vanish_the_holder_hears_once_at_its_next_hook() {
    for (line, notice) in [
        ("git reset -q --hard", "\"README.md\" are gone"),
        (
            "git commit -q --allow-empty -m Other && git reset -q --hard HEAD~1",
            "\"README.md\" are gone",
        ),
        ("git clean -qfd", "\"plans/next.md\" are gone"),
        (
            "git stash -qu",
            "\"README.md\", \"plans/next.md\" have been stashed",
        ),
        (
            "git switch -qc topic",
            "from the branch \"main\" to \"topic\"",
        ),
        (
            "presence release --force README.md",
            "has released your hold on \"README.md\"",
        ),
    ] {
        let desk = alone();
        let holder = holder(&desk);
        desk.kill_daemon();
        person(&desk, line).ok();
        assert_has(&holder.send(AfterShell), &[notice]);
        assert_eq!(holder.send(AfterShell), "", "{line}");
    }
}

#[test]
fn the_command_in_the_notice_brings_the_work_back_from_any_folder() {
    let desk = alone();
    let (holder, rival) = (holder(&desk), Agent::working_on(&desk, "rival", "Clean up"));
    desk.write(SOURCE, "by hand\n");
    rival
        .runs(&script(&desk, "git reset -q --hard && git clean -qfd"))
        .unwrap();
    let lost = desk.json(&["restore"]);
    let mut lost = Vec::from_iter(
        lost["lost"]
            .as_array()
            .unwrap()
            .iter()
            .map(|it| (text(&it["path"]), it["by"].clone())),
    );
    lost.sort_by_key(|(path, _)| *path);
    let by = json!(format!("{}@desk", holder.name()));
    assert_eq!(
        lost,
        [
            ("README.md", by.clone()),
            ("plans/next.md", by),
            (SOURCE, Value::Null)
        ]
    );

    let notice = holder.send(AfterShell);
    let command = notice.split('`').nth(1).unwrap();
    assert_eq!(
        holder.runs(&format!("cd src && {command}; cd ..")).unwrap(),
        ""
    );
    assert_eq!(
        read(&desk, "README.md") + &read(&desk, "plans/next.md"),
        "half done by the holder\na plan of the holder\n"
    );
    rival.try_send(BeforeEdit("README.md")).unwrap_err();

    assert_has(
        &desk.ok(&["restore", "src"]),
        &["Restored src/lib.rs (by a person"],
    );
    assert_eq!(desk.ok(&["restore"]), "Nothing is lost.\n");
    desk.run(&["restore", SOURCE])
        .fails_with(&["no kept version has anything that src/lib.rs lacks"]);
}

#[test]
fn a_persons_work_is_kept_with_no_agent_there() {
    let desk = alone();
    desk.write("README.md", "by hand\n");
    let kept = || {
        let store = rusqlite::Connection::open(desk.home.join("state/kept/versions.db")).ok()?;
        store
            .query_row("SELECT count(*) FROM versions", (), |row| {
                row.get::<_, u32>(0)
            })
            .ok()
    };
    eventually("the version is kept", kept, |count| *count == Some(1));
    desk.stop_daemon();
    desk.git(&["checkout", "--quiet", "."]);
    desk.ok(&["restore", "README.md"]);
    assert_eq!(read(&desk, "README.md"), "by hand\n");
}

#[test]
fn work_that_a_commit_sets_aside_for_its_checks_raises_no_alarm() {
    let desk = alone();
    let (holder, committer) = (
        holder(&desk),
        Agent::working_on(&desk, "committer", "Commit"),
    );
    committer.send(BeforeShell("./commit"));
    person(&desk, "git diff >../patch && git checkout -q .").ok();
    assert_eq!(holder.send(AfterShell), "");
    person(&desk, "git apply ../patch").ok();
    committer.send(AfterLine("./commit"));
    assert_eq!(holder.send(AfterShell), "");
    assert_eq!(session(&desk, "committer").unwrap()["files"], json!([]));
    committer.try_send(BeforeEdit("README.md")).unwrap_err();
}

#[test]
fn a_claim_comes_back_with_its_edit_but_not_after_a_commit() {
    let desk = alone();
    let (holder, rival) = (holder(&desk), Agent::new(&desk, "codex", "rival"));
    desk.git(&["stash", "--quiet"]);
    assert_has(&holder.send(AfterShell), &["have been stashed"]);
    sees_files(&desk, "holder", &["plans/next.md"]);
    desk.git(&["stash", "pop", "--quiet"]);
    rival.try_send(BeforeEdit("README.md")).unwrap_err();
    assert_has(
        &holder
            .edit("README.md", "all done by the holder\n")
            .unwrap(),
        &["\"README.md\" are back"],
    );

    holder.send(AfterShell);
    commit_all(&desk);
    sees_files(&desk, "holder", &[]);
    desk.write("README.md", "all done by the holder\nand a line by hand\n");
    rival.send(BeforeEdit("README.md"));
}

#[test]
fn a_lone_agent_hears_nothing_and_is_refused_nothing() {
    let desk = alone();
    let agent = Agent::new(&desk, "claude", "agent");
    for line in [
        "echo one >a.md && echo two >>README.md",
        "echo three >a.md",
        "mv a.md b.md",
        "git stash -qu",
        "git switch -qc topic",
        "git stash pop -q",
        "git reset -q --hard",
        "git clean -qfd",
        "echo four >c.md && git add -A && git commit -qm Work",
        "git reset -q --hard HEAD~1",
    ] {
        assert_eq!(agent.runs(line), Ok(String::new()), "{line}");
    }
}

/// A hook that has company waits for the daemon, so these are the default timeouts.
#[test]
fn a_daemon_that_stalls_or_is_stopped_lets_nothing_through() {
    let mut desk = alone();
    desk.ok(&["hooks", "install", "git"]);
    let patient = desk.at(&desk.repo);
    let _holder = holder(&patient);
    desk.environment.remove("PRESENCE_HOOK_TIMEOUT_MS");
    let rival = Agent::new(&desk, "claude", "rival");
    for event in [BeforeEdit("README.md"), BeforeShell("git reset --hard")] {
        let pid = desk.daemon_pid().unwrap();
        signal(pid, "STOP");
        thread::scope(|scope| {
            scope.spawn(|| {
                thread::sleep(Duration::from_millis(300));
                signal(pid, "CONT");
            });
            rival.try_send(event).unwrap_err();
        });
    }
    desk.stop_daemon();
    let commit = rival.shell("git commit -qam Work");
    assert_eq!(commit.code, Some(1));
    assert_has(&commit.stderr, &["README.md, held by"]);
}

#[test]
fn a_hook_keeps_the_work_itself_while_the_daemon_hangs() {
    let mut desk = alone();
    let pid = desk.daemon_pid().unwrap();
    signal(pid, "STOP");
    desk.set("PRESENCE_HOOK_TIMEOUT_MS", 2000);
    desk.write("README.md", "by hand\n");
    Agent::new(&desk, "claude", "agent").send(BeforeShell("./wipe"));
    desk.git(&["checkout", "--quiet", "."]);
    signal(pid, "CONT");
    desk.ok(&["restore", "README.md"]);
    assert_eq!(read(&desk, "README.md"), "by hand\n");
}

#[test]
fn a_store_that_cannot_be_written_blocks_nobody_and_doctor_says_so() {
    let desk = alone();
    desk.stop_daemon();
    let kept = desk.home.join("state/kept");
    _ = fs::remove_dir_all(&kept);
    fs::write(&kept, "in the way").unwrap();
    let agent = Agent::new(&desk, "claude", "agent");
    assert_eq!(agent.runs("echo work >a.md"), Ok(String::new()));
    assert_has(
        &desk.run(&["doctor"]).stdout,
        &["new versions are not being kept"],
    );
    fs::remove_file(&kept).unwrap();
    assert_has(&desk.run(&["doctor"]).stdout, &["uncommitted work is kept"]);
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
            rival
                .send(AfterLine("git reset --hard"))
                .contains("your git command discards"),
            is_told
        );
        assert_eq!(
            holder.send(AfterShell).contains("\"README.md\" are gone"),
            is_told
        );
    }
}

#[test]
fn content_that_was_only_staged_is_restored() {
    let desk = alone();
    let agent = Agent::working_on(&desk, "agent", "Tidy up");
    let stage = |path: &str| {
        let blob = format!("echo only staged in {path} | git hash-object -w --stdin");
        format!("git update-index --add --cacheinfo 100644,$({blob}),{path}")
    };
    for path in ["README.md", "new.md", "both.md"] {
        agent.runs(&script(&desk, &stage(path))).unwrap();
    }
    agent.edit("both.md", "written afterwards\n").unwrap();
    eventually(
        "the staged content is kept",
        || desk.ok(&["restore"]),
        |lost| lost.contains("new.md") && lost.contains("both.md"),
    );
    person(&desk, "git reset --hard").ok();

    desk.ok(&["restore", "README.md", "new.md", "both.md"]);
    for path in ["README.md", "new.md"] {
        assert_eq!(read(&desk, path), format!("only staged in {path}\n"));
    }
    assert_eq!(read(&desk, "both.md"), "written afterwards\n");
}
