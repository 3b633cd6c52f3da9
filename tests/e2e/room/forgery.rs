//! Keys without a card, and records that their author did not write or has since replaced.

use std::net::{Ipv4Addr, SocketAddr};

use presence_link::{LinkConfig, LinkEvent, Links, News};
use presence_proto::identity::Identity;
use presence_proto::link::{LinkEnd, Message};
use presence_proto::record::{Epoch, Record, Slot, Version};
use presence_proto::seal::ContentKey;
use presence_proto::session::Session;
use presence_proto::state::{State, Work};
use presence_tests::{PATIENCE, Relay, World, tasks};
use serde_json::json;

use super::support::{Published, identity_of, now, publish_task, stored, write_records};

fn state_with(task: &str) -> Vec<u8> {
    let session = Session {
        id: "s".into(),
        task: Some(task.into()),
        ..Session::default()
    };
    State {
        at: now(),
        work: Work::new(vec![session]),
        ..State::default()
    }
    .fit(&Default::default())
}

#[test]
fn a_key_with_no_card_receives_nothing_and_is_shown_to_nobody() {
    let world = World::default();
    let relay = Relay::start(&world);
    let [desk, laptop] = world.team(["desk", "laptop"], &["--relay", &relay.url]);
    desk.announce("s", "before");
    laptop.sees_via("before", "relay");

    // All that a reader of the remote can make: a sound grant for desk, and a state under that key.
    let (rng, target) = (&mut rand::rng(), Published::at(&world, "desk"));
    let (stranger, key) = (Identity::generate(rng), ContentKey::generate(Epoch(1), rng));
    let records = vec![
        key.grant(
            &stranger,
            target.header.author,
            target.card.exchange,
            Version(1),
            rng,
        )
        .unwrap(),
        key.encrypt(
            &stranger,
            Slot::State,
            Version(2),
            &state_with("intruding"),
            rng,
        ),
    ];
    let port = stored(&desk, "settings -> 'port'").parse().unwrap();
    let config = LinkConfig {
        secret: stranger.signing_secret(),
        bind: Some(Ipv4Addr::LOCALHOST.into()),
        port: None,
        relays: vec![relay.url.parse().unwrap()],
        repository_relays: Vec::new(),
        token: None,
        direct: true,
    };
    let runtime = tokio::runtime::Runtime::new().unwrap();
    let (links, News { mut events, .. }) = runtime.block_on(Links::start(config)).unwrap();
    links.open();
    links.dial(
        target.header.author,
        vec![SocketAddr::from((Ipv4Addr::LOCALHOST, port))],
    );

    let (mut on_relay, mut turned_away) = (false, false);
    while !(on_relay && turned_away) {
        match runtime
            .block_on(async { tokio::time::timeout(PATIENCE, events.recv()).await })
            .unwrap()
            .unwrap()
        {
            LinkEvent::Up { link, end, .. } => {
                links.send(link, Message::Records(records.clone()));
                assert_eq!(end, LinkEnd::Relay, "a stranger got a direct link");
                on_relay = true;
            }
            LinkEvent::DialFailed(_) => turned_away = true,
            LinkEvent::Received { message, .. } => panic!("the stranger received {message:?}"),
            _ => {}
        }
    }
    publish_task(&desk, "after");
    laptop.sees_via("after", "relay");
    for list in [desk.refreshed(), laptop.refreshed()] {
        assert_eq!(
            (tasks(&list), list["machines"].as_array().unwrap().len()),
            (vec!["after"], 1)
        );
    }
    while let Ok(event) = events.try_recv() {
        assert!(!matches!(event, LinkEvent::Received { .. }), "{event:?}");
    }
    assert!(
        Published::at(&world, "desk")
            .slot(Slot::Grant(stranger.key()))
            .is_none()
    );
}

#[test]
fn a_member_cannot_speak_for_another() {
    let world = World::default();
    let [desk, laptop, forger] = world.team(["desk", "laptop", "forger"], &["--sealed"]);
    publish_task(&laptop, "genuine");
    laptop.stop_daemon();

    // The forger holds laptop's content key, so only the signature stands in its way.
    let (genuine, forger) = (Published::at(&world, "laptop"), identity_of(&forger));
    let (key, newer) = (genuine.key_for(&forger).unwrap(), Version(u64::MAX));
    let as_forger = [
        key.encrypt(
            &forger,
            Slot::State,
            newer,
            &state_with("forged"),
            &mut rand::rng(),
        ),
        Record::sign(
            &forger,
            Slot::Public,
            Epoch(0),
            newer,
            &state_with("forged"),
        ),
    ];
    let as_laptop = as_forger.clone().map(|record| {
        let mut bytes = record.as_bytes().to_vec();
        let author = bytes
            .windows(32)
            .position(|window| window == forger.key().0)
            .unwrap();
        bytes[author..author + 32].copy_from_slice(&genuine.header.author.0);
        Record::parse(bytes.into()).unwrap()
    });
    desk.stop_daemon();
    let records = [&genuine.records[..], &as_forger, &as_laptop].concat();
    write_records(&world, "laptop", &genuine.signed_card, &records);
    write_records(&world, "alias", &genuine.signed_card, &records);

    let list = desk.refreshed();
    assert_eq!(tasks(&list), ["genuine"]);
    assert!(
        list["warnings"][0]
            .as_str()
            .unwrap()
            .contains("alias is ignored, because its card names another")
    );
}

#[test]
fn the_unsigned_message_of_a_signed_ref_counts_for_nothing() {
    let world = World::default();
    let laptop = world.machine("laptop");
    laptop.up(&["--open"]);
    publish_task(&laptop, "genuine");
    laptop.stop_daemon();
    let message = world
        .message_of("laptop")
        .to_string()
        .replace("genuine", "forged");
    let tree = format!("{}^{{tree}}", world.commit_of("laptop"));
    world.set_ref(
        "laptop",
        &world.remote_git(&["commit-tree", &tree], &message),
    );
    assert_eq!(tasks(&world.machine("desk").list()), ["genuine"]);
}

#[test]
fn a_replayed_ref_neither_rolls_a_member_back_nor_revives_one() {
    let world = World::default();
    let [desk, laptop] = world.team(["desk", "laptop"], &[]);
    publish_task(&laptop, "old");
    let old = world.commit_of("laptop");
    publish_task(&laptop, "new");
    laptop.stop_daemon();
    desk.ok(&["fetch"]);

    world.set_ref("laptop", &old);
    desk.stop_daemon();
    assert_eq!(tasks(&desk.refreshed()), ["new"]);

    desk.ok(&["forget", "laptop"]);
    world.set_ref("laptop", &old);
    let list = desk.refreshed();
    assert_eq!(list["machines"], json!([]));
    assert!(
        list["warnings"][0]
            .as_str()
            .unwrap()
            .contains("replays an older record"),
        "{list:#}"
    );
}
