//! Someone who runs several agents finds the one that waits, and sees where two of them collide.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use presence_tests::{Machine, Ran, World, eventually, tasks};
use serde_json::json;

use super::HOSTILE;
use super::browser::Browser;
use super::tmux::Tmux;
use super::web::Web;
use crate::room::support::publish_task;
use crate::sessions::agent::{Agent, Event};
use crate::sessions::{SOURCE, assert_has, patient, session, text, with_line};

pub fn worktree(machine: &Machine, name: &str) -> Machine {
    machine.git(&[
        "worktree",
        "add",
        "--quiet",
        "-b",
        name,
        &format!("../{name}"),
    ]);
    machine.at(machine.repo.with_file_name(name))
}

fn up(world: &World, label: &str) -> Machine {
    let machine = patient(world.machine(label));
    machine.up(&[]);
    machine
}

#[test]
fn a_collision_between_two_worktrees_shows_once_from_the_main_checkout() {
    let desk = up(&World::default(), "desk");
    let (login, cart) = (worktree(&desk, "login"), worktree(&desk, "cart"));
    let (first, second) = (
        Agent::working_on(&cart, "a", "the cart"),
        Agent::working_on(&login, "b", "the login"),
    );
    assert_has(
        &desk.ok(&["overlap", "--all", "--check"]),
        &["No overlaps in any checkout on this machine."],
    );
    first.edit(SOURCE, &with_line(&cart, 5, "cart")).unwrap();
    second.edit(SOURCE, &with_line(&login, 5, "login")).unwrap();

    let all = || desk.json(&["overlap", "--all"])["overlaps"].take();
    let rows = eventually("they collide", all, |rows| rows[0]["level"] == "lines");
    let (ours, theirs) = (
        format!("{}@desk", first.name()),
        format!("{}@desk", second.name()),
    );
    assert_eq!(rows.as_array().unwrap().len(), 1, "{rows}");
    assert_eq!(
        [&rows[0]["ours"], &rows[0]["with"], &rows[0]["lines"]],
        [&json!(ours), &json!(theirs), &json!([[5, 5]])]
    );
    assert_eq!(desk.json(&["overlap"])["overlaps"], json!([]));
    let checked = desk.run(&["overlap", "--all", "--check"]);
    assert_eq!(checked.code, Some(1));
    assert_has(
        &checked.stdout,
        &[&format!("{ours} in cart"), &theirs, "line 5"],
    );
    let told = [&ours, &theirs].map(|name| format!("! collides with {name} in {SOURCE}"));
    assert_has(&desk.ok(&["list"]), &[&told[0], &told[1]]);
    let status = || desk.ok(&["status"]);
    eventually("it is counted once", status, |line| {
        line == "2 here, 1 collision\n"
    });
    if Browser::is_available() {
        let web = Web::start(&desk);
        let mut page = Browser::open(&desk.world, &(web.address() + "?urgent=1"));
        page.shows("#tally .danger", &["1 collision"]);
        page.shows(".session:has(.overlap.danger) .place", &["cart", "login"]);
        assert_has(text(&page.evaluate("document.title")), &["1 collision"]);
    }

    let tmux = Tmux::start(&desk, "presence watch");
    tmux.shows(
        &["Collisions", &format!("{theirs}  {SOURCE}  with {ours}")],
        &[],
    );
    tmux.press(&["o"]);
    tmux.shows(&["line 5", "esc back"], &["the cart"]);

    for (checkout, other, code) in [(&cart, &theirs, 1), (&login, &ours, 0)] {
        checkout.ok(&["overlap", "--mute", other]);
        assert_eq!(
            desk.run(&["overlap", "--all", "--check"]).code,
            Some(code),
            "{other}"
        );
    }
}

#[test]
fn an_agent_that_has_finished_stands_out_until_its_next_prompt() {
    let desk = up(&World::default(), "desk");
    let agent = Agent::working_on(&desk, "a", "the cart");
    let has_finished = || session(&desk, "a").unwrap()["just_finished"] == true;
    assert!(!has_finished());
    for event in [Event::Prompt, Event::Idle] {
        agent.send(event);
    }
    desk.stop_daemon();
    assert!(has_finished());
    assert_has(
        &desk.ok(&["list"]),
        &[
            "finished",
            &format!("folder {}, process ", desk.repo.display()),
        ],
    );
    let status = || desk.ok(&["status"]);
    eventually("it is counted", status, |line| {
        line == "1 here, 1 finished\n"
    });
    agent.send(Event::Prompt);
    assert!(!has_finished());
}

#[test]
fn one_key_goes_to_the_pane_of_a_session_and_no_peer_learns_where_that_is() {
    let world = World::default();
    let [desk, laptop] = world.team(["desk", "laptop"], &[]);
    let tmux = Tmux::start(&desk, "presence run --task 'in a pane' -- cat");
    let ours = desk.sees("in a pane");
    assert_eq!(
        (&ours["tmux_pane"], &ours["path"]),
        (&json!("%0"), &json!(desk.repo))
    );
    assert!(ours["pid"].is_u64(), "{ours}");
    desk.sync();
    laptop.refreshed();
    let theirs = laptop.sees("in a pane");
    assert_eq!(
        ["path", "pid", "tmux_pane", "tmux_socket"]
            .iter()
            .find(|key| theirs.get(key).is_some()),
        None
    );

    tmux.run(&["new-window", "presence watch"]);
    tmux.shows(&["in a pane", "%0"], &[]);
    tmux.press(&["t"]);
    eventually(
        "its pane is in front",
        || tmux.run(&["display", "-p", "#{pane_id}"]),
        |pane| pane.trim() == "%0",
    );
}

#[test]
fn notify_rings_sets_the_title_and_raises_a_notice_for_what_waits_for_me() {
    let world = World::default();
    let [desk, laptop] = world.team(["desk", "laptop"], &["--direct"]).map(patient);
    let second_peer = laptop.at(laptop.repo.with_file_name("second"));
    laptop.git(&[
        "clone",
        "--quiet",
        world.remote.to_str().unwrap(),
        "../second",
    ]);
    let (program, raised) = (world.path("notify-send"), world.path("raised"));
    fs::write(
        &program,
        format!("#!/bin/sh\nprintf '%s\\n' \"$4\" >>{raised:?}\n"),
    )
    .unwrap();
    fs::set_permissions(&program, fs::Permissions::from_mode(0o755)).unwrap();
    let notices = |phrase: &str| {
        eventually(
            phrase,
            || fs::read_to_string(&raised).unwrap_or_default(),
            |all| all.contains(phrase),
        )
    };
    let agent = Agent::working_on(&desk, "a", "the cart");
    let tmux = Tmux::start(
        &desk,
        &format!("PATH={:?}:$PATH presence watch --notify", world.path("")),
    );
    tmux.shows(&["the cart"], &[]);

    agent.send(Event::NeedsInput);
    notices(&format!("{}@desk needs input: the cart", agent.name()));
    let terminal = || tmux.run(&["display", "-p", "#{window_bell_flag} #{pane_title}"]);
    eventually("it has rung", terminal, |seen| {
        seen.trim() == "1 1 needs input · Presence"
    });

    laptop.ok(&["post", "question", "for everyone"]);
    laptop.ok(&["post", "question", HOSTILE, "--to", "@desk"]);
    laptop.write(SOURCE, with_line(&laptop, 5, "theirs"));
    agent.edit(SOURCE, &with_line(&desk, 5, "ours")).unwrap();
    agent.send(Event::Idle);
    for phrase in [
        "question from @laptop: &lt;img src=x",
        "collide in src/lib.rs",
    ] {
        notices(phrase);
    }
    notices("has finished");
    second_peer.write(
        SOURCE,
        with_line(&second_peer, 5, "on a branch of the same name"),
    );
    second_peer.announce("s", "a second peer");
    let read = || fs::read_to_string(&raised).unwrap();
    let all = eventually("its collision is news too", read, |all| {
        all.matches("collide in").count() == 2
    });
    assert!(
        !all.contains("for everyone") && all.matches("needs input").count() == 1,
        "{all}"
    );
}

#[test]
fn mine_keeps_my_machines_and_each_persons_machines_stand_together() {
    let world = World::default();
    let people = [
        ("desk", "Ada"),
        ("alpha", "Mei"),
        ("beta", "Ravi"),
        ("gamma", "Mei"),
        ("omega", "ada"),
    ];
    let [desk, ..] = people.map(|(label, user)| {
        let machine = world.machine(label);
        machine.git(&["config", "user.name", user]);
        machine.up(&[]);
        publish_task(&machine, &format!("task of {label}"));
        machine
    });
    let list = desk.ok(&["list", "--refresh"]);
    let order = Vec::from_iter(
        list.split("task of ")
            .skip(1)
            .map(|rest| rest.split(' ').next().unwrap()),
    );
    assert_eq!(order, ["desk", "omega", "alpha", "gamma", "beta"]);
    assert_eq!(
        tasks(&desk.json(&["list", "--mine"])),
        ["task of desk", "task of omega"]
    );
    assert_has(
        &desk.ok(&["list", "--mine"]),
        &["Hidden by --mine: alpha, beta, gamma."],
    );
}

#[test]
fn list_and_status_cover_every_room_from_any_folder() {
    let world = World::default();
    let desk = up(&world, "desk");
    world.git(
        &world.path(""),
        &["clone", "-q", "--bare", "remote.git", "other.git"],
    );
    desk.git(&[
        "clone",
        "-q",
        world.path("other.git").to_str().unwrap(),
        "../other",
    ]);
    let (other, outside) = (
        desk.at(desk.repo.with_file_name("other")),
        desk.at(world.path("")),
    );
    other.up(&[]);
    desk.announce("s1", "in the first room");
    other.announce("s2", "in the second room");

    assert_has(
        &outside.ok(&["list", "--all-rooms"]),
        &["remote", "in the first room", "other", "in the second room"],
    );
    let rooms = outside.json(&["list", "--all-rooms"])["rooms"].take();
    assert_ne!(
        text(&rooms[0]["room"]["remote"]),
        text(&rooms[1]["room"]["remote"])
    );
    let status = || Ran::of(&mut outside.presence(&["status", "--all-rooms"])).ok();
    eventually("both are counted", status, |line| line == "2 here\n");
}
