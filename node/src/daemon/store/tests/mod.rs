//! What earlier versions stored and published must open whole. The samples were written by them.

mod rows;
mod schema_2;
mod schema_3;

use presence_proto::journal::Entry;
use presence_proto::label::RefName;
use presence_proto::publication::{CommitId, Publication};
use presence_proto::room::{Answer, Content, Input, NewEntry, Output, RemoteRef, Room};
use presence_proto::time::Timestamp;
use tempfile::TempDir;

use super::*;

fn open_dump(dump: &str) -> (TempDir, Store) {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("store");
    Connection::open(&path)
        .unwrap()
        .execute_batch(dump)
        .unwrap();
    (folder, Store::open(&path).unwrap())
}

/// Has `room` fetch a remote whose one ref is that of `laptop`.
fn fetch_laptop(room: &mut Room, card: &'static [u8], records: &'static [u8], now: Timestamp) {
    let publication = Publication {
        card: Some(card.into()),
        records: Some(records.into()),
        ..Publication::default()
    };
    let (name, commit) = (RefName("laptop".into()), CommitId("1".repeat(40)));
    room.handle(Input::Tick, now);
    room.handle(
        Input::Fetched(Ok(vec![RemoteRef {
            name,
            commit,
            publication: Some(Ok(publication)),
        }])),
        now,
    );
}

#[test]
fn a_store_and_a_ref_from_before_the_journal_still_open() {
    let (_folder, store) = open_dump(include_str!("schema-1/desk.sql"));
    let [(id, settings)] = &store.rooms().unwrap()[..] else {
        panic!("one room")
    };
    let [session] = &store.live_sessions(id).unwrap()[..] else {
        panic!("one session")
    };
    assert_eq!(session.task.as_deref(), Some("Kept across the upgrade"));
    assert_eq!(
        (
            store.events(id, 10).unwrap().len(),
            store.checkouts(id).unwrap().len()
        ),
        (2, 1)
    );

    let stored = store.protocol_state(id).unwrap();
    let now =
        stored.own.as_ref().unwrap().fetched_at().unwrap() + std::time::Duration::from_secs(60);
    let mut room = Room::new(settings.for_protocol(), stored, rand::rng(), now);
    let task = |room: &Room| room.machines(now).next()?.work?.sessions[0].task.clone();
    assert_eq!(task(&room).as_deref(), Some("Before"));

    // The ref is sealed, so reading it proves that the keys are whole.
    fetch_laptop(
        &mut room,
        include_bytes!("schema-1/laptop.card"),
        include_bytes!("schema-1/laptop.records"),
        now,
    );
    assert_eq!(task(&room).as_deref(), Some("Written without a journal"));

    let entry = Entry {
        text: "First".into(),
        ..Entry::default()
    };
    room.handle(
        Content::DraftEntry(Box::new(NewEntry::new(entry, &Default::default(), false))),
        now,
    );
    let Some(Output::Answer(Answer::Drafted(Ok(held)))) = room.poll_output() else {
        panic!("the entry was refused")
    };
    store.save_entry(id, &held).unwrap();
    assert_eq!(
        store
            .protocol_state(id)
            .unwrap()
            .journal
            .entries
            .into_values()
            .collect::<Vec<_>>(),
        [*held]
    );
}

#[test]
fn a_store_from_a_newer_version_is_left_alone() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("store");
    Connection::open(&path)
        .unwrap()
        .execute_batch("PRAGMA user_version = 999")
        .unwrap();
    let error = format!("{:#}", Store::open(&path).err().unwrap());
    assert!(error.contains("a newer Presence wrote it"), "{error}");
}
