//! Hooks never get in the way.

use std::thread;

use presence_tests::{Ran, binary, signal};

use super::Event::*;
use super::*;

#[test]
fn bad_flags_and_bad_input_exit_0_in_silence() {
    let desk = alone();
    let no_folder =
        r#"{"hook_event_name": "SessionStart", "session_id": "s", "cwd": "/no/such/folder"}"#;
    let wrong_types =
        r#"{"hook_event_name": "PreToolUse", "session_id": 7, "cwd": [], "tool_input": null}"#;
    let cases = [
        ("hook", ""),
        ("hook --frobnicate", ""),
        ("hook emacs", "{}"),
        ("hook claude --json extra", ""),
        ("hook claude", no_folder),
        ("hook codex", wrong_types),
        ("hook cursor", "[1, 2]"),
        ("hook gemini", "{\"hook_event_name\": \"BeforeT"),
        ("hook opencode", "\0"),
        ("hook git --all", ""),
    ];
    for (arguments, input) in cases {
        let ran = Ran::with_input(
            &mut desk.presence(&Vec::from_iter(arguments.split(' '))),
            input,
        );
        let silence = if arguments == "hook cursor" {
            "{}\n"
        } else {
            ""
        };
        assert_eq!(
            (ran.code, &*ran.stdout, &*ran.stderr),
            (Some(0), silence, ""),
            "{arguments}"
        );
    }
    assert_eq!(sessions(&desk), [] as [Value; 0]);
}

#[test]
fn without_up_they_do_nothing() {
    let mut desk = patient(World::default().machine("desk"));
    let work = |machine: &Machine| {
        let agent = Agent::new(machine, "claude", "a");
        assert_eq!(agent.send(Start) + &agent.edit("a.md", "x").unwrap(), "");
    };
    work(&desk);
    assert!(!desk.home.exists());

    desk.up(&[]);
    let other_world = World::default();
    let elsewhere = desk.at(other_world.path("seed"));
    elsewhere.git(&[
        "remote",
        "add",
        "origin",
        other_world.remote.to_str().unwrap(),
    ]);
    work(&elsewhere);
    desk.set("HARNERY_PRESENCE", 0);
    work(&desk);
    let stored = "SELECT count(*) FROM sessions WHERE id = 'a'";
    assert_eq!(store(&desk).query_row(stored, [], |row| row.get(0)), Ok(0));
    assert_eq!(other_world.presence_refs(), [] as [&str; 0]);
}

#[test]
fn a_hung_daemon_holds_nothing_up_and_what_went_unheard_is_said_again() {
    let desk = alone();
    desk.ok(&["hooks", "install", "git"]);
    let holder = Agent::working_on(&desk, "holder", "Tidy up");
    holder.edit("a.md", "mine").unwrap();
    let agent = Agent::new(&desk, "claude", "a");
    agent.shell("unset PRESENCE_HOOK_TIMEOUT_MS").ok();

    let daemon = desk.daemon_pid().unwrap();
    signal(daemon, "STOP");
    assert_eq!(agent.send(Start), "");
    assert_eq!(agent.try_send(BeforeEdit("a.md")), Ok(String::new()));
    agent.shell("git add a.md && git commit -qm Sweep").ok();
    signal(daemon, "CONT");

    desk.sees_session("the start was not lost", |session| session["id"] == "a");
    agent.shell("export PRESENCE_HOOK_TIMEOUT_MS=30000").ok();
    assert_has(&agent.send(Prompt), &["Tidy up"]);

    assert_eq!(
        desk.json(&["log"])["hook_timeouts"],
        serde_json::json!({"last_day": 3, "unchecked": 2})
    );
    let said = [
        "3 hooks",
        "2 let an edit or a commit through",
        "PRESENCE_HOOK_TIMEOUT_MS",
    ];
    assert_has(&desk.run(&["log"]).stderr, &said);
    assert_has(&desk.run(&["doctor"]).stdout, &said);
}

#[test]
fn timeouts_of_over_a_day_ago_are_not_counted_or_kept() {
    let mut desk = alone();
    let old = desk.home.join("state/timeouts/1.verdict");
    fs::create_dir(old.parent().unwrap()).unwrap();
    fs::write(&old, "...").unwrap();
    assert_eq!(desk.run(&["log"]).stderr, "");

    desk.set("PRESENCE_HOOK_TIMEOUT_MS", 50);
    let daemon = desk.daemon_pid().unwrap();
    signal(daemon, "STOP");
    Agent::new(&desk, "claude", "a").send(Start);
    signal(daemon, "CONT");
    assert_has(
        &desk.run(&["log"]).stderr,
        &["1 hook ", "No edit or commit went unchecked"],
    );
    assert!(!old.exists());
}

#[cfg(target_os = "linux")]
#[test]
fn an_edit_is_guarded_whatever_its_size_and_its_text() {
    let desk = alone();
    let holder = Agent::working_on(&desk, "holder", "Tidy up");
    holder.edit("a.md", "mine").unwrap();

    let agent = Agent::new(&desk, "claude", "a");
    // Each of the two is larger than all the memory that the hook may allocate.
    let content = format!(
        r#""{} cut \ud83d", "edits": [{}0]"#,
        "x".repeat(9 << 20),
        r#"{"a":1},"#.repeat(9 << 17)
    );
    let payload = agent.payload(BeforeEdit("a.md")).to_string();
    let input = desk.world.path("payload");
    fs::write(
        &input,
        payload.replacen(&format!("\"{}\"", agent::SECRET), &content, 1),
    )
    .unwrap();
    let answer = agent
        .shell(&format!(
            "(ulimit -c 0; ulimit -d 8192; presence hook claude <{input:?})"
        ))
        .json();
    assert_eq!(answer["hookSpecificOutput"]["permissionDecision"], "deny");
}

#[test]
fn twenty_hooks_on_a_cold_start_lose_no_session() {
    let desk = World::default().machine("desk");
    desk.up(&[]);
    desk.kill_daemon();
    let starts = || desk.daemon_log().matches("started").count();
    let agents: Vec<_> = (0..20)
        .map(|number| Agent::new(&desk, "claude", &number.to_string()))
        .collect();
    let agents: Vec<_> = thread::scope(|scope| {
        let start = |agent| scope.spawn(move || (Agent::send(&agent, Start), agent).1);
        let threads: Vec<_> = agents.into_iter().map(start).collect();
        threads
            .into_iter()
            .map(|thread| thread.join().unwrap())
            .collect()
    });
    eventually("the hooks have started a daemon", starts, |starts| {
        *starts > 1
    });
    eventually(
        "all are listed",
        || sessions(&desk).len(),
        |count| *count == agents.len(),
    );
    assert_eq!(starts(), 2);
}

#[test]
fn a_hook_replaces_an_older_daemon() {
    let desk = alone();
    desk.stop_daemon();
    let older = desk.world.path("older");
    Ran::of(desk.command("cp").arg(binary("presence")).arg(&older)).ok();
    Ran::of(
        desk.command("touch")
            .args(["-t", "200101010000"])
            .arg(&older),
    )
    .ok();
    Ran::of(desk.command(&older).args(["announce", "Tidy up"])).ok();
    let old_daemon = desk.daemon_pid();

    let agent = Agent::new(&desk, "claude", "a");
    assert_has(&agent.send(Start), &["Tidy up"]);
    assert_ne!(desk.daemon_pid(), old_daemon);
}

#[test]
fn a_hook_runs_no_program_that_a_strange_repository_names() {
    let desk = alone();
    let mark = desk.world.path("ran");
    desk.git(&["init", "--quiet", "../strange"]);
    let strange = desk.at(desk.repo.with_file_name("strange"));
    strange.git(&["remote", "add", "origin", "alias:team/app"]);
    strange.git(&[
        "config",
        "core.sshCommand",
        &format!("touch {mark:?}; false"),
    ]);
    Agent::new(&strange, "claude", "a").send(Event::Start);
    assert!(!mark.exists());
    // The user's own command does, as `git fetch` would.
    strange.run(&["list"]);
    assert!(mark.exists());
}
