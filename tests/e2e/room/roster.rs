//! `members`, `forget` and `prune`, and what removal means.

use std::fs;
use std::time::Duration;

use presence_proto::record::Slot;
use presence_tests::{Relay, World, tasks};
use serde_json::json;

use super::support::{
    Published, identity_of, join_at, member, now, publish_task, revoke_push_access, script,
    write_task,
};

const DAY: Duration = Duration::from_secs(24 * 3600);

fn write_silent_ref(world: &World, name: &str, days: u32) {
    let message = json!({"v": 1, "published_at": (now() - DAY * days).rfc3339(), "agents": []});
    world.write_ref(name, &message.to_string());
}

#[test]
fn members_shows_every_ref_with_its_standing() {
    let world = World::default();
    write_task(&world, "other", "work");
    world.write_ref("junk", "junk");
    let [desk, laptop] = world.team(["desk", "laptop"], &[]);
    desk.up(&["--open"]);

    let fingerprint = |machine| identity_of(machine).key().fingerprint();
    let shown = desk.ok(&["members"]);
    let cells = |line: &str| {
        let cells = line
            .split("  ")
            .map(str::trim)
            .filter(|cell| !cell.is_empty() && !cell.ends_with(" ago"));
        cells.collect::<Vec<_>>().join(" | ")
    };
    let version = env!("CARGO_PKG_VERSION");
    let expected = [
        "MACHINE | STANDING | STATUS | PUSHED | VERSION | KEY".into(),
        format!(
            "desk | member, not sealed | this machine | {version} | {}",
            fingerprint(&desk)
        ),
        "junk | unreadable | offline".into(),
        format!(
            "laptop | member, sealed | recent | {version} | {}",
            fingerprint(&laptop)
        ),
        "other | Harnery, unsigned | recent".into(),
    ];
    assert_eq!(shown.lines().map(cells).collect::<Vec<_>>(), expected);
}

#[test]
fn a_removed_members_keys_open_nothing_that_is_written_afterwards() {
    let world = World::default();
    let [desk, third, laptop] = world.team(["desk", "third", "laptop"], &["--sealed"]);
    laptop.stop_daemon();
    let removed = identity_of(&laptop);
    let keys = [(&desk, "desk"), (&third, "third")].map(|(machine, name)| {
        publish_task(machine, "before");
        let published = Published::at(&world, name);
        let key = published.key_for(&removed).unwrap();
        assert!(published.read_with(&key).unwrap().contains("before"));
        key
    });

    let said = desk.ok(&["forget", "laptop"]);
    assert!(said.contains("Revoke its push access"), "{said}");
    assert_eq!(world.presence_refs(), ["desk", "third"]);
    desk.announce("s", "after");
    desk.ok(&["publish"]);
    third.ok(&["fetch"]);
    publish_task(&third, "after");

    for (name, key) in ["desk", "third"].into_iter().zip(keys) {
        let published = Published::at(&world, name);
        assert_eq!(
            (published.key_for(&removed), published.read_with(&key)),
            (None, None),
            "{name}"
        );
    }
    assert_eq!(tasks(&third.refreshed()), ["after", "after"]);
}

#[test]
fn a_removed_member_that_stays_linked_hears_no_more() {
    let world = World::default();
    let relay = Relay::start(&world);
    let [desk, third, laptop] = world.team(
        ["desk", "third", "laptop"],
        &["--relay", &relay.url, "--sealed"],
    );
    desk.announce("s", "before");
    laptop.sees_via("before", "relay");

    revoke_push_access(&laptop);
    desk.ok(&["forget", "laptop"]);
    publish_task(&desk, "after");
    third.sees_via("after", "relay");
    assert!(
        !laptop
            .json(&["list", "--all", "--refresh"])
            .to_string()
            .contains("after")
    );
    laptop.announce("s", "still talking");
    laptop
        .run(&["publish"])
        .fails_with(&["refused our presence ref"]);
    assert_eq!(tasks(&desk.refreshed()), ["after"]);
}

#[test]
fn forget_refuses_this_machine_and_unknown_names() {
    let world = World::default();
    let desk = world.machine("desk");
    desk.up(&[]);
    desk.run(&["forget", "desk"])
        .fails_with(&["desk is this machine", "`presence down`"]);
    desk.run(&["forget", "main"])
        .fails_with(&["no machine here is called main", "`presence members`"]);
    assert_eq!(world.presence_refs(), ["desk"]);
}

#[test]
fn prune_previews_then_deletes_and_spares_our_own_ref() {
    let world = World::default();
    write_silent_ref(&world, "ancient", 40);
    write_silent_ref(&world, "holiday", 10);
    let desk = world.machine("desk");
    desk.up(&[]);

    let preview = desk.ok(&["prune"]);
    assert!(
        preview.contains("ancient") && preview.contains("--yes") && !preview.contains("holiday"),
        "{preview}"
    );
    assert_eq!(world.presence_refs(), ["ancient", "desk", "holiday"]);
    desk.ok(&["prune", "--yes"]);
    assert_eq!(world.presence_refs(), ["desk", "holiday"]);
    desk.ok(&["prune", "--older-than", "0s", "--yes"]);
    assert_eq!(world.presence_refs(), ["desk"]);
    assert_eq!(
        desk.ok(&["prune"]),
        "No other machine has been silent for 30d.\n"
    );
}

#[test]
fn prune_keeps_a_ref_that_changes_under_it() {
    let world = World::default();
    write_task(&world, "sleeper", "awake again");
    let awake = world.commit_of("sleeper");
    write_silent_ref(&world, "sleeper", 40);
    let desk = world.machine("desk");
    let wake = format!(
        r#"git -C "$1" update-ref refs/harnery/presence/sleeper {awake}; exec git receive-pack "$1""#
    );
    desk.git(&[
        "config",
        "remote.origin.receivepack",
        &script(world.path("wake"), &wake),
    ]);

    desk.run(&["prune", "--yes"])
        .fails_with(&["published while its ref was being deleted"]);
    assert_eq!(world.commit_of("sleeper"), awake);
}

#[test]
fn a_card_that_is_over_a_week_old_gets_no_key() {
    let world = World::default();
    let cards = [("six-days", 6, "member"), ("eight-days", 8, "lapsed")];
    cards
        .iter()
        .for_each(|(name, days, _)| join_at(&world, name, now() - DAY * *days));
    let desk = world.machine("desk");
    desk.up(&["--sealed"]);
    for (name, _, standing) in cards {
        let grant = Slot::Grant(Published::at(&world, name).header.author);
        assert_eq!(member(&desk, name)["standing"], standing);
        assert_eq!(
            Published::at(&world, "desk").slot(grant).is_some(),
            standing == "member"
        );
    }
}

#[test]
fn a_label_whose_key_changed_is_flagged() {
    let world = World::default();
    let [desk, laptop] = world.team(["desk", "laptop"], &[]);
    laptop.stop_daemon();
    fs::remove_dir_all(&laptop.home).unwrap();
    world.delete_ref("laptop");
    laptop.up(&[]);
    publish_task(&laptop, "with a new key");

    let list = desk.run(&["list", "--refresh"]);
    assert!(
        list.stderr.contains("the key of laptop has changed"),
        "{list:#?}"
    );
    for shown in [list.ok(), desk.ok(&["members"])] {
        assert!(
            shown
                .lines()
                .any(|line| line.starts_with("laptop") && line.ends_with("key changed")),
            "{shown}"
        );
    }
}
