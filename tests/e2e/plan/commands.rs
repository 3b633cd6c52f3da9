//! One machine's use of the plan.

use std::thread;

use presence_tests::{Ran, World};
use serde_json::json;

use super::*;
use crate::journal::mcp::Client;

#[test]
fn a_task_waits_is_taken_given_back_and_done() {
    let desk = World::default().machine("desk");
    desk.run(&["plan", "add", "Early"])
        .fails_with(&["presence up"]);
    desk.up(&[]);
    desk.run(&["plan", "take"]).fails_with(&["no tasks"]);
    let first = add(&desk, &["Add the table", "--file", "src/db.rs"]);
    let second = add(&desk, &["Fill it", "--after", &first[..6]]);
    assert_eq!(add(&desk, &["Add the table", "--file", "src/db.rs"]), first);
    desk.run(&["plan", "add", "Lost", "--after", "nosuch"])
        .fails_with(&["no task has the id \"nosuch\""]);
    desk.run(&["plan", "add", &"x".repeat(501)])
        .fails_with(&["501 characters"]);

    let taken = desk.json(&["plan", "take", "--session", "s1"]);
    let session = desk.sees("Add the table");
    assert_eq!(
        (id_of(&taken), &taken["by"], &taken["provisional"]),
        (first.clone(), &session["address"], &json!(false))
    );
    assert_eq!(session["files"], json!(["src/db.rs"]));
    desk.run(&["plan", "take", "--session", "s2"])
        .fails_with(&["no task is ready", "1 taken, 1 waiting"]);
    desk.run(&["plan", "take", &second, "--session", "s2"])
        .fails_with(&["waiting for", &first]);
    desk.run(&["plan", "done", &first, "--session", "s2"])
        .fails_with(&["you do not hold", "--force", "then run `presence plan done"]);
    desk.run(&["plan", "drop", &first, "--session", "s2"])
        .fails_with(&["you do not hold", "--force", "then run `presence plan drop"]);

    let dropped = desk.json(&["plan", "drop", "--session", "s1"]);
    assert_eq!(
        (&dropped["standing"], &dropped["had"]),
        (&json!("ready"), &session["address"])
    );
    assert!(presence_tests::tasks(&desk.list()).is_empty());
    assert_eq!(
        desk.json(&["plan", "take", "--session", "s2"])["had"],
        session["address"]
    );
    assert_eq!(
        desk.json(&["plan", "done", "--session", "s2"])["standing"],
        "done"
    );
    desk.run(&["plan", "take", &first, "--force", "--session", "s1"])
        .fails_with(&["done by"]);
    assert_eq!(tasks(&desk)[1]["standing"], "ready");
}

#[test]
fn a_session_that_has_lost_its_task_cannot_finish_another_by_mistake() {
    let [desk] = World::default().team(["desk"], &[]);
    let [first, second] = ["First", "Second"].map(|text| add(&desk, &[text]));
    _ = [&first, &second].map(|id| desk.ok(&["plan", "take", id, "--session", "s1"]));
    desk.run(&["plan", "done", "--session", "s1"])
        .fails_with(&["holds 2 tasks"]);
    desk.ok(&["plan", "take", &second, "--force", "--session", "s2"]);
    desk.run(&["plan", "done", "--session", "s1"])
        .fails_with(&["you have lost", &second]);
    assert_eq!(tasks(&desk)[0]["standing"], "taken");
}

#[test]
fn take_prefers_a_task_whose_files_nobody_is_changing() {
    let [desk, laptop] = World::default().team(["desk", "laptop"], &["--direct"]);
    laptop.write("src/lib.rs", "// changed\n");
    desk.sees_session("the laptop's change", |it| {
        it["files"] == json!(["src/lib.rs"]) && it["via"] == "direct"
    });
    let busy = add(&desk, &["Busy", "--file", "src"]);
    let free = add(&desk, &["Free", "--file", "docs/a.md"]);
    assert_eq!(
        ["s1", "s2"].map(|session| id_of(&desk.json(&["plan", "take", "--session", session]))),
        [free, busy]
    );
}

#[test]
fn an_import_adds_all_or_nothing_and_nothing_twice() {
    let [desk] = World::default().team(["desk"], &[]);
    let import =
        |list: &str| Ran::with_input(&mut desk.presence(&["plan", "import", "-", "--json"]), list);
    import("1. A\n2. B (after 3)\n3. C (after 2)\n").fails_with(&["line 2", "cycle"]);
    import("- A\n- B (after 0123456789)\n").fails_with(&["line 2", "no task has the id"]);
    assert!(tasks(&desk).is_empty());

    import("1. A (after 2)\n2. B\n").ok();
    let again = import("1. A (after 2)\n2. B\n3. C (after 1)\n").json();
    assert!(
        again["warnings"][0]
            .as_str()
            .unwrap()
            .contains("already had 2"),
        "{again}"
    );
    let plan = tasks(&desk);
    assert_eq!(
        Vec::from_iter(plan.iter().map(|task| &task["text"])),
        ["A", "B", "C"]
    );
    assert_eq!(
        (&plan[0]["after"][0], &plan[2]["after"][0]),
        (&plan[1]["id"], &plan[0]["id"])
    );
}

#[test]
fn an_import_reuses_no_task_whose_dependencies_differ() {
    let [desk] = World::default().team(["desk"], &[]);
    let import =
        |list: &str| Ran::with_input(&mut desk.presence(&["plan", "import", "-", "--json"]), list);
    import("1. Test\n2. Release 1 (after 1)\n").ok();
    import("1. Build\n2. Test (after 1)\n").fails_with(&["line 2", "waits for other tasks"]);
    import("1. Test\n   - A new part\n").fails_with(&["line 1", "waits for other tasks"]);
    tasks(&desk)
        .iter()
        .for_each(|task| _ = desk.ok(&["plan", "done", &id_of(task)]));

    let standings = || {
        Vec::from_iter(
            tasks(&desk)
                .into_iter()
                .map(|mut task| task["standing"].take()),
        )
    };
    for _ in 0..2 {
        import("1. Build\n2. Test (after 1)\n3. Release 2 (after 2)\n").ok();
        assert_eq!(standings(), ["done", "done", "ready", "waiting", "waiting"]);
    }
    desk.ok(&["plan", "done", &id_of(&tasks(&desk)[2])]);
    let again = import("1. [x] Build\n2. [ ] Test (after 1)\n3. [ ] Release 2 (after 2)\n").json();
    assert!(
        again["warnings"].to_string().contains("skipped line 1"),
        "{again}"
    );
    assert_eq!(again["tasks"].as_array().unwrap()[..], tasks(&desk)[3..]);
}

#[test]
fn take_prefers_a_task_that_the_session_has_not_given_back() {
    let [desk] = World::default().team(["desk"], &[]);
    let ids = ["First", "Second"].map(|text| add(&desk, &[text]));
    let run = |verb| desk.json(&["plan", verb, "--session", "s1"]);
    for id in &ids {
        let taken = run("take");
        assert_eq!((&id_of(&taken), &taken["warnings"]), (id, &json!([])));
        run("drop");
    }
    assert!(
        run("take")["warnings"]
            .to_string()
            .contains("given this task back before")
    );
}

#[test]
fn two_hundred_of_the_longest_tasks_reach_a_peer_and_one_more_is_refused() {
    let [desk, laptop] = World::default().team(["desk", "laptop"], &[]);
    desk.write(
        "PLAN.md",
        String::from_iter((0..200).map(|number| format!("- {number:x<500}\n"))),
    );
    desk.ok(&["plan", "import", "PLAN.md"]);
    desk.run(&["plan", "add", "One more"])
        .fails_with(&["200 open tasks"]);
    sync(&[&desk, &laptop]);
    assert_eq!((tasks(&laptop).len(), tasks(&laptop)), (200, tasks(&desk)));
    add(&laptop, &["Each machine has a limit of its own"]);
}

#[test]
fn an_excluded_path_is_refused_and_no_task_is_public() {
    let desk = World::default().machine("desk");
    desk.write_config("exclude = [\"secrets/\"]\n");
    desk.up(&["--open"]);
    desk.run(&["plan", "add", "Rotate", "--file", "secrets/key"])
        .fails_with(&["secrets/key is kept private"]);
    add(&desk, &["Only for members"]);
    desk.ok(&["publish"]);
    let records = desk.world.remote_git(
        &["cat-file", "blob", "refs/harnery/presence/desk:records"],
        "",
    );
    assert!(!records.is_empty() && !records.contains("Only for members"));
}

#[test]
fn one_tool_does_it_all() {
    let [desk] = World::default().team(["desk"], &[]);
    let mut client = Client::start(&desk);
    let mut call = |arguments| {
        client
            .call("plan", arguments)
            .map(|text| serde_json::from_str::<Value>(&text).unwrap())
    };
    let added = call(json!({"action": "add", "text": "Write it", "files": ["src/a.rs"]})).unwrap();
    assert_eq!(call(json!({"action": "take"})).unwrap()["id"], added["id"]);
    assert_eq!(call(json!({})).unwrap()["tally"], "1 taken");
    assert_eq!(call(json!({"action": "done"})).unwrap()["standing"], "done");
    assert!(
        call(json!({"action": "take"}))
            .unwrap_err()
            .contains("no task is ready")
    );
}

#[test]
fn the_tool_fails_while_a_take_is_provisional() {
    let [desk, _laptop] = World::default().team(["desk", "laptop"], &["--no-direct"]);
    let id = add(&desk, &["Unsure"]);
    let mut client = Client::start(&desk);
    desk.world.take_remote_away();
    let failure = client.call("plan", json!({"action": "take"})).unwrap_err();
    let task: Value = serde_json::from_str(&failure).unwrap();
    assert!(
        task["id"] == id && task["provisional"] == true && failure.contains("not yours yet"),
        "{task}"
    );

    desk.world.bring_remote_back();
    desk.sync();
    assert!(
        client
            .call("plan", json!({"action": "take"}))
            .unwrap()
            .contains(&id)
    );
}

#[test]
fn two_waiting_takes_of_one_session_get_a_task_each_and_a_later_one_resumes() {
    let [desk, _laptop] = World::default().team(["desk", "laptop"], &["--no-direct"]);
    let ids = ["First", "Second", "Third"].map(|text| add(&desk, &[text]));
    desk.world.take_remote_away();
    let take = || id_of(&take(&desk, &["--session", "shared"]));
    let taken =
        thread::scope(|scope| [scope.spawn(take), scope.spawn(take)].map(|it| it.join().unwrap()));
    assert!(
        taken[0] != taken[1] && taken.iter().all(|id| ids.contains(id)),
        "{taken:?}"
    );

    desk.world.bring_remote_back();
    desk.sync();
    assert!(taken.contains(&take()));
}
