//! `overlap --check` exits 0 only when it has compared all that it was asked about.

use serde_json::json;

use super::*;
use crate::journal::mcp::Client;

const GATE: [&str; 4] = ["overlap", "--check", "--with", "trunk"];

/// Runs `overlap --check` with further arguments, and returns its exit code and its JSON.
#[track_caller]
fn check(machine: &Machine, arguments: &[&str]) -> (i32, Value) {
    let ran = machine.run(&[&["overlap", "--check", "--json"], arguments].concat());
    let answer = serde_json::from_str(&ran.stdout).unwrap_or_else(|_| panic!("{}", ran.stderr));
    (ran.code.unwrap(), answer)
}

#[track_caller]
fn assert_passes(machine: &Machine, arguments: &[&str]) -> Value {
    let (code, answer) = check(machine, arguments);
    assert!(
        code == 0 && answer["compared"]["complete"] == true,
        "{answer}"
    );
    answer
}

#[track_caller]
fn assert_finds(machine: &Machine, arguments: &[&str], row: &str) {
    let (code, answer) = check(machine, arguments);
    assert_eq!((code, rows_of(&answer)), (1, vec![row.into()]), "{answer}");
}

#[track_caller]
fn assert_cannot_tell(machine: &Machine, arguments: &[&str], cause: &str) {
    let (code, answer) = check(machine, arguments);
    assert!(
        code == 3 && answer["compared"]["complete"] == false,
        "{answer}"
    );
    assert_has(&answer["compared"]["gaps"].to_string(), &[cause]);
}

/// A machine that has not run `up`, and a colleague who has git alone.
fn reader_and_colleague() -> (Machine, Machine) {
    let world = World::default();
    (world.machine("desk"), world.machine("colleague"))
}

/// Has the remote run `script` before it answers `machine`.
fn before_each_answer(machine: &Machine, script: &str) {
    let serve = format!("serve() {{ {script}; git upload-pack \"$@\"; }}; serve");
    machine.git(&["config", "remote.origin.uploadpack", &serve]);
}

#[test]
fn a_check_judges_the_remote_as_it_is_now_or_says_that_it_cannot() {
    let (desk, colleague) = reader_and_colleague();
    edit(&desk, &[5], "ours");
    assert_has(&desk.ok(&GATE), &["No overlaps with trunk.", "origin/main"]);

    desk.world.take_remote_away();
    assert_cannot_tell(&desk, &["--with", "trunk"], "could not be fetched");
    assert_cannot_tell(&desk, &["--with", "session"], "other machines");
    let said = desk.ok(&["overlap"]);
    assert!(said.starts_with("Could not tell"), "{said}");

    desk.world.bring_remote_back();
    assert_passes(&desk, &[]);
    push_edit(&colleague, "main", "main", 5);
    assert_finds(&desk, &[], "trunk origin/main [[5,5]]");
}

#[test]
fn a_check_outwaits_a_slow_remote() {
    let (desk, colleague) = reader_and_colleague();
    edit(&desk, &[5], "ours");
    push_edit(&colleague, "main", "main", 5);
    let slept = desk.world.path("slept");
    before_each_answer(&desk, &format!("mkdir {slept:?} 2>/dev/null && sleep 7"));
    assert_finds(&desk, &["--with", "trunk"], "trunk origin/main [[5,5]]");
}

#[test]
fn a_remote_that_hangs_hides_no_conflict_that_the_clone_has_fetched() {
    let (desk, colleague) = reader_and_colleague();
    edit(&desk, &[5], "ours");
    push_edit(&colleague, "main", "main", 5);
    git(&desk, "fetch --quiet");
    let hang = desk.world.path("hang");
    fs::write(&hang, "").unwrap();
    before_each_answer(&desk, &format!("while [ -e {hang:?} ]; do sleep 1; done"));

    let (code, answer) = check(&desk, &[]);
    fs::remove_file(hang).unwrap();
    assert_eq!(code, 1, "{answer}");
    assert_eq!(rows_of(&answer), ["trunk origin/main [[5,5]]"]);
    assert_has(
        &answer["compared"]["gaps"].to_string(),
        &["has not answered yet"],
    );
}

#[test]
fn the_gate_works_in_a_shallow_detached_clone_of_a_commit_that_no_branch_has() {
    let world = World::default();
    let colleague = world.machine("colleague");
    colleague.write("parser.py", "def parse_token(text):\n    return text\n");
    push_as(&colleague, "main");
    edit(&colleague, &[5], "ours");
    colleague.write(
        "app.py",
        "from parser import parse_token\n\nparse_token('')\n",
    );
    commit_all(&colleague);
    edit(&colleague, &[30], "ours");
    commit_all(&colleague);
    git(&colleague, "push --quiet origin HEAD:refs/pull/1/head");
    push_edit(&colleague, "main", "main", 15);

    let url = format!("file://{}", world.remote.display());
    let job = world.machine_cloning("job", &["--depth=1", &url]);
    git(&job, "fetch --quiet --depth=1 origin refs/pull/1/head");
    git(&job, "checkout --quiet --detach FETCH_HEAD");
    git(&job, "config remote.origin.receivepack false");
    assert_passes(&job, &["--with", "trunk"]);

    colleague.write("parser.py", "def read_token(text):\n    return text\n");
    push_as(&colleague, "main");
    let (code, answer) = check(&job, &["--with", "trunk"]);
    assert!(
        code == 1 && answer["overlaps"][0]["symbol"] == "parse_token",
        "{answer}"
    );

    push_edit(&colleague, "main", "main", 5);
    assert_finds(
        &job,
        &["--with", "trunk", SOURCE],
        "trunk origin/main [[5,5]]",
    );
    assert_eq!(world.presence_refs(), NO_ROWS);
}

#[test]
fn a_target_that_shares_no_history_is_no_all_clear() {
    let (desk, colleague) = two_people();
    git(&colleague, "checkout --quiet --orphan rewritten");
    edit(&colleague, &[5], "theirs");
    push_as(&colleague, "main");
    assert_cannot_tell(&desk, &["--with", "trunk"], "shares no history");
    desk.warns("shares no history");
    let status = || desk.ok(&["status"]);
    eventually("the prompt says so", status, |line| {
        line.contains("trunk not compared")
    });

    let mut client = Client::start(&desk);
    let answer = client.call("overlap", json!({"with": "trunk"})).unwrap();
    assert_has(&answer, &["could_not_tell", r#""complete":false"#]);
    let refusal = client.call("overlap", json!({"paths": ["origin/main"]}));
    assert_has(&refusal.unwrap_err(), &["`with`"]);
}

#[test]
fn a_check_sees_the_latest_edit_of_a_file_that_is_never_published() {
    let (desk, colleague) = reader_and_colleague();
    desk.write_config("exclude = ['src/']");
    push_edit(&colleague, "main", "main", 5);
    edit(&desk, &[30], "ours");
    assert_passes(&desk, &["--with", "trunk"]);
    edit(&desk, &[5], "ours");
    assert_finds(&desk, &["--with", "trunk"], "trunk origin/main [[5,5]]");
}

#[test]
fn a_target_that_is_far_ahead_is_compared() {
    let world = World::default();
    let desk = world.machine("desk");
    let main = world.remote_git(&["rev-parse", "main"], "");
    let commit = "commit refs/heads/main\ncommitter A <a@example.invalid> now\ndata 0\n";
    let stream = format!("{commit}from {main}\n{}", commit.repeat(50_100));
    world.remote_git(&["fast-import", "--quiet", "--date-format=now"], &stream);
    assert_passes(&desk, &["--with", "trunk"]);
}

#[test]
fn a_member_whose_key_is_awaited_matters_to_every_check_but_those_of_pushed_work() {
    let world = World::default();
    let laptop = up(world.machine("laptop"));
    laptop.sync();
    laptop.stop_daemon();
    let desk = up(world.machine("desk"));
    assert_cannot_tell(&desk, &[], "laptop");
    assert_cannot_tell(&desk, &["--with", "parked"], "laptop");
    assert_passes(&desk, &["--with", "trunk"]);
    assert_passes(&desk, &["--with", "branch"]);
}

#[test]
fn with_keeps_one_side_or_source_even_if_another_has_the_same_work() {
    let (desk, colleague) = two_people();
    push_edit(&colleague, "main", "other", 20);
    let twin = desk.at(desk.world.path("twin"));
    desk.git(&[
        "worktree",
        "add",
        "--quiet",
        "-b",
        "topic",
        twin.repo.to_str().unwrap(),
    ]);
    edit(&twin, &[5], "theirs");
    push_as(&twin, "topic");
    let address = text(&twin.announce("twin", "The topic")["address"]).to_owned();
    twin.ok(&["overlap"]);
    edit(&desk, &[5], "ours");

    let in_session = format!("session {address} [[5,5]]");
    assert_finds(&desk, &[], &in_session);
    for with in ["session", &address, "@desk"] {
        assert_finds(&desk, &["--with", with], &in_session);
    }
    for with in ["branch", "origin/topic"] {
        assert_finds(&desk, &["--with", with], "branch origin/topic [[5,5]]");
    }
    for with in ["trunk", "parked", "origin/other"] {
        assert_passes(&desk, &["--with", with]);
    }
    desk.run(&["overlap", "--with", "origin/none"])
        .fails_with(&["origin/none"]);
}

#[test]
fn a_side_is_not_taken_for_a_path_and_old_branches_are_counted() {
    let (desk, colleague) = reader_and_colleague();
    push_edit(&colleague, "main", "topic", 5);
    let old = "commit refs/heads/old\ncommitter A <a@example.invalid> 1577836800 +0000\ndata 0\n";
    desk.world.remote_git(&["fast-import", "--quiet"], old);
    let answer = assert_passes(&desk, &["./origin/topic", "new/icon@2x.png"]);
    assert_eq!(answer["compared"]["older_branches"], 1);

    for (typed, with) in [
        ("origin/topic", "origin/topic"),
        ("topic", "origin/topic"),
        ("origin/old", "origin/old"),
        ("trunk", "trunk"),
    ] {
        desk.run(&["overlap", typed])
            .fails_with(&[&format!("--with {with}")]);
    }
}
