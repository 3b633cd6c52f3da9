//! Who can read a machine, and how it comes to be sealed.

use std::time::Duration;

use presence_proto::record::Slot;
use presence_proto::room::Input;
use presence_tests::{HttpRemote, Machine, Policy, Relay, World, eventually, tasks};
use serde_json::json;

use super::support::{
    Published, all_objects, identity_of, join_with, now, paste, publish_task, revoke_push_access,
    write_task,
};

/// The line of `up` that says who can read.
fn readers(machine: &Machine, flags: &[&str]) -> String {
    let said = machine.up(flags);
    let mut lines = said
        .lines()
        .skip_while(|line| !line.starts_with("Shared: "));
    lines.nth(1).unwrap_or_else(|| panic!("{said}")).into()
}

const OPEN: &str = "Open: anyone who can fetch can read that. `presence up --sealed` limits it to machines that can push.";

const SEALED: &str = "Sealed: only machines that can push can read that. Whoever can fetch sees this machine's name.";

#[test]
fn up_says_what_is_shared_and_with_whom() {
    let world = World::default();
    let expected = format!(
        "desk is up on {}, with no other machine yet.\n\
         Shared: tasks, your git name, branches, paths, line ranges and symbol names; never prompts or file contents.\n\
         {SEALED}\n\
         Updates travel by git alone; --relay URL or --direct makes them live.\n\
         Next: `presence overlap`, `presence list`, and `presence hooks install` so that agents appear by themselves.\n",
        world.remote.display()
    );
    assert_eq!(world.machine("desk").up(&[]), expected);
}

#[test]
fn only_the_flag_or_the_users_own_file_opens_a_machine() {
    let world = World::default();
    let web = HttpRemote::serve(&world, Policy::Private);
    let desk = world.machine_cloning("desk", &[&web.url_with_password()]);
    world.machine("laptop").up(&["--open"]);
    desk.write(".presence.toml", "sealed = false");
    assert_eq!(readers(&desk, &[]), SEALED);

    assert_eq!(readers(&desk, &["--open"]), OPEN);
    assert_eq!(readers(&desk, &[]), OPEN, "the flag is remembered");
    assert_eq!(readers(&desk, &["--reset"]), SEALED);

    desk.write_config("sealed = false");
    assert_eq!(
        desk.list()["room"]["visibility"],
        "sealed",
        "opening takes an `up`"
    );
    assert_eq!(readers(&desk, &[]), OPEN);
    desk.write(".presence.toml", "sealed = true");
    assert_eq!(readers(&desk, &[]), SEALED);
}

#[test]
fn a_machine_that_was_open_by_default_seals_at_the_upgrade_and_replaces_its_ref() {
    let world = World::default();
    let [by_default, by_choice] = world.team(["by-default", "by-choice"], &["--open"]);
    for machine in [&by_default, &by_choice] {
        machine.ok(&["post", "say", "a note"]);
        publish_task(machine, "a task");
        machine.stop_daemon();
    }
    // The store as schema 3 had it.
    let unchosen = "UPDATE rooms SET settings = json_set(settings, '$.flags.visibility', NULL);";
    for (machine, change) in [(&by_default, unchosen), (&by_choice, "")] {
        let store = rusqlite::Connection::open(machine.home.join("state/presence.db")).unwrap();
        store
            .execute_batch(&format!("{change} PRAGMA user_version = 3"))
            .unwrap();
    }

    assert_eq!(by_default.list()["room"]["visibility"], "sealed");
    let agents = || world.message_of("by-default")["agents"].take();
    eventually("the readable ref is replaced", agents, |agents| {
        *agents == json!([])
    });
    let published = Published::at(&world, "by-default");
    assert!(
        published.slot(Slot::Public).is_none() && published.slot(Slot::PublicJournal).is_none()
    );
    assert_eq!(by_choice.list()["room"]["visibility"], "open");
    assert_eq!(tasks(&by_choice.refreshed()), ["a task", "a task"]);
}

#[test]
fn a_newcomer_is_told_whose_key_it_waits_for() {
    let world = World::default();
    let [desk, laptop] = ["desk", "laptop"].map(|label| world.machine(label));
    desk.up(&[]);
    publish_task(&desk, "under way");
    desk.stop_daemon();
    for said in [laptop.up(&[]), laptop.ok(&["list"])] {
        assert!(
            said.contains("Waiting for a key from: desk.") && !said.contains("No sessions"),
            "{said}"
        );
    }
    desk.sync();
    let said = laptop.ok(&["list", "--refresh"]);
    assert!(
        said.contains("under way") && !said.contains("Waiting"),
        "{said}"
    );
}

#[test]
fn a_member_that_went_offline_before_it_sent_a_key_counts_as_not_compared() {
    let world = World::default();
    let last_night = now() - Duration::from_secs(12 * 3600);
    join_with(&world, "laptop", last_night, |room| {
        room.handle(Input::WithholdPublic(true), last_night)
    });
    let desk = world.machine("desk");
    desk.up(&[]);
    let gaps = desk.json(&["overlap"])["compared"]["gaps"].to_string();
    assert!(
        gaps.contains("laptop, which is offline and has not sent this machine its key"),
        "{gaps}"
    );
}

#[test]
fn up_and_doctor_say_that_harnery_cannot_see_a_sealed_machine() {
    let world = World::default();
    let desk = world.machine("desk");
    write_task(&world, "studio", "Harnery's");
    let said = || [desk.run(&["up"]).stderr, desk.run(&["doctor"]).stdout];
    let [up, doctor] = said();
    assert!(
        up.contains("studio runs Harnery, which cannot see this machine"),
        "{up}"
    );
    assert!(doctor.contains("studio runs Harnery"), "{doctor}");
    paste(&desk, &up, "presence up --open");
    assert!(said().iter().all(|text| !text.contains("runs Harnery")));
}

#[test]
fn a_sealed_machine_leaves_only_its_name_on_the_remote() {
    let world = World::default();
    let desk = world.machine("desk");
    desk.git(&["switch", "-qc", "canary-branch"]);
    desk.ok(&[
        "announce",
        "canary task",
        "--session",
        "canary-session",
        "--file",
        "canary.rs",
    ]);
    desk.up(&["--direct"]);
    let objects = all_objects(&world);
    assert!(objects.contains(r#""machine":"desk""#) && !objects.contains("canary"));
    assert!(Published::at(&world, "desk").slot(Slot::Public).is_none());
}

#[test]
fn open_and_sealed_machines_work_together_by_git_alone() {
    let world = World::default();
    let [open, sealed, reader] = ["open", "sealed", "reader"].map(|label| world.machine(label));
    sealed.up(&["--sealed"]);
    open.up(&["--open"]);
    publish_task(&open, "in the open");
    publish_task(&sealed, "under seal");
    for member in [&open, &sealed] {
        assert_eq!(tasks(&member.refreshed()), ["in the open", "under seal"]);
    }

    revoke_push_access(&reader);
    assert!(reader.up(&[]).contains("only reads what is not sealed"));
    sealed.sync();
    assert_eq!(tasks(&reader.refreshed()), ["in the open"]);
    let shown = reader.ok(&["list"]);
    assert!(
        shown.contains("Sealed, so only machines that can push can read them: sealed."),
        "{shown}"
    );
}

#[test]
fn a_member_of_one_room_learns_nothing_of_another_on_the_same_daemon() {
    let (world, secret_world) = (World::default(), World::default());
    let relay = Relay::start(&world);
    let flags = ["--relay", &relay.url, "--sealed"];
    let [desk, laptop] = world.team(["desk", "laptop"], &flags);
    desk.git(&[
        "clone",
        "-q",
        secret_world.remote.to_str().unwrap(),
        "../secret",
    ]);
    let (secret, insider) = (
        desk.at(desk.repo.with_file_name("secret")),
        secret_world.machine("insider"),
    );
    secret.up(&flags);
    insider.up(&flags);
    secret.announce("s", "canary");
    insider.sees_via("canary", "relay");
    publish_task(&desk, "shared");
    laptop.sees_via("shared", "relay");

    let list = laptop.refreshed();
    assert_eq!(
        (tasks(&list), list["machines"].as_array().unwrap().len()),
        (vec!["shared"], 1)
    );
    assert_eq!(desk.list()["machines"][1], json!(null));
    let (here, there) = (
        Published::at(&world, "desk"),
        Published::at(&secret_world, "desk"),
    );
    let key = here.key_for(&identity_of(&laptop)).unwrap();
    assert!(!here.read_with(&key).unwrap().contains("canary"));
    // Not even the keys tell that the two cards are one machine's.
    assert!(here.header.author != there.header.author && here.card.exchange != there.card.exchange);
    assert_eq!(there.read_with(&key), None);
}
