//! A team in which machines run different versions.

use presence_proto::addition::{Additions, Subject, Tag};
use presence_proto::identity::Identity;
use presence_proto::journal::Entry;
use presence_proto::label::RefName;
use presence_proto::record::{Epoch, Record, Slot, Version};
use presence_proto::release::Release;
use presence_proto::room::{Answer, Content, NewEntry, Output};
use presence_proto::state::{Card, Visibility};
use presence_tests::{Machine, Relay, World};
use serde_json::json;

use super::support::{join_with, member, now, write_records};

const LATER: Tag = Tag::new(900);

/// The ref of an open machine. Its card names `release`.
fn write_machine(world: &World, name: &str, release: Release, state: Option<&[u8]>) {
    let identity = Identity::generate(&mut rand::rng());
    let card = Card {
        name: RefName(name.into()),
        visibility: Visibility::Open,
        exchange: identity.exchange_key(),
        published_at: now(),
        outlived_link: false,
    };
    let mut additions = Additions::default();
    additions.insert(
        Tag::RELEASE,
        Subject::Whole,
        postcard::to_stdvec(&release).unwrap(),
    );
    let sign = |slot, body: &[u8]| Record::sign(&identity, slot, Epoch(0), Version(now().0), body);
    let state = Vec::from_iter(state.map(|state| sign(Slot::Public, state)));
    write_records(
        world,
        name,
        &sign(
            Slot::Card,
            &[postcard::to_stdvec(&card).unwrap(), additions.encode()].concat(),
        ),
        &state,
    );
}

fn check(machine: &Machine, name: &str) -> String {
    let said = machine.run(&["doctor", "--json"]).stdout;
    let report: serde_json::Value = serde_json::from_str(&said).unwrap();
    let checks = report["checks"]
        .as_array()
        .unwrap()
        .iter()
        .filter(|check| check["name"] == name);
    checks
        .map(|check| format!("{} {}\n", check["outcome"], check["detail"]))
        .collect()
}

#[test]
fn members_and_doctor_give_the_version_of_each_machine_and_relay() {
    let world = World::default();
    let (relay, desk, current) = (
        Relay::start(&world),
        world.machine("desk"),
        Release::CURRENT.to_string(),
    );
    write_machine(&world, "older", Release::new(0, 2, 0), None);
    desk.up(&["--relay", &relay.url]);
    assert_eq!(
        [
            member(&desk, "desk")["version"].take(),
            member(&desk, "older")["version"].take()
        ],
        [json!(current), json!("0.2.0")]
    );
    let members = desk.ok(&["members"]);
    assert!(
        members.contains(" 0.2.0 ") && members.contains(&format!("{} runs {current}", relay.url)),
        "{members}"
    );
    assert!(
        check(&desk, "versions").contains(&format!("{current} on this machine; 0.2.0 on older"))
    );
    assert!(check(&desk, "relay").contains(&format!("which runs {current}")));
}

#[test]
fn a_state_that_cannot_be_decoded_gives_one_warning_and_does_not_pass_for_sealed() {
    let world = World::default();
    let desk = world.machine("desk");
    write_machine(&world, "later", Release::new(9, 1, 0), Some(&[0xff; 40]));
    desk.up(&[]);
    let expected = format!(
        "later runs Presence 9.1.0, and this machine's {} cannot read its sessions. Upgrade Presence on this machine.",
        Release::CURRENT
    );
    assert_eq!(desk.list()["warnings"], json!([expected]));
    assert!(!desk.ok(&["list"]).contains("Sealed"));
}

#[test]
fn what_a_later_version_adds_is_kept_across_a_restart_and_warned_of_once() {
    let world = World::default();
    let desk = world.machine("desk");
    desk.up(&[]);
    join_with(&world, "later", now(), |room| {
        let mut additions = Additions::default();
        additions.insert(LATER, Subject::Whole, "a detail");
        let entry = Entry {
            text: "still readable".into(),
            ..Entry::default()
        };
        let new = NewEntry {
            entry,
            private: false,
            additions,
        };
        room.handle(Content::DraftEntry(Box::new(new)), now());
        let Some(Output::Answer(Answer::Drafted(Ok(held)))) = room.poll_output() else {
            panic!("the entry was refused")
        };
        room.handle(Content::PostEntry(held), now());
    });
    desk.ok(&["fetch"]);
    for _ in 0..2 {
        let list = desk.list();
        assert_eq!(
            (
                &list["journal"][0]["text"],
                list["warnings"].as_array().unwrap().len()
            ),
            (&json!("still readable"), 1)
        );
        assert!(
            list["warnings"].to_string().contains("later runs Presence"),
            "{list:#}"
        );
        desk.kill_daemon();
    }
}

#[test]
fn a_later_versions_key_is_a_warning_and_a_misspelt_privacy_key_an_error() {
    let world = World::default();
    let desk = world.machine("desk");
    for (settings, meant) in [
        ("seald = true", "`sealed`"),
        ("[team]\nexclude = ['a']", "`exclude`"),
    ] {
        desk.write(".presence.toml", settings);
        desk.run(&["up"])
            .fails_with(&[".presence.toml, line 1", meant]);
    }
    desk.write_config("sealed = false");
    desk.write(".presence.toml", "colour = 'red'\nsealed = true");
    let list = desk.json(&["up"])["list"].take();
    assert_eq!(list["room"]["visibility"], "sealed");
    assert!(
        list["warnings"][0]
            .as_str()
            .unwrap()
            .contains("sets `colour`, which this version does not know")
    );
}
