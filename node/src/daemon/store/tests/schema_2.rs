//! The store of version 0.1.0, with an open room and a sealed one.
//!
//! `desk.sql` is the store. `ROOM.card` and `ROOM.records` are the ref that `laptop` pushed next,
//! and `ROOM.json` is what that version read from it.

use std::time::Duration;

use presence_proto::journal::Held;
use serde_json::json;

use super::rows::{assert_rows_are_read, assert_whole};
use super::*;

const DUMP: &str = include_str!("schema-2/desk.sql");
const OPEN: &str = "/team/open.git";
const SEALED: &str = "/team/sealed.git";

#[test]
fn every_field_of_every_row_is_read() {
    let (_folder, store) = open_dump(DUMP);
    assert_eq!(store.active_rooms().unwrap(), [OPEN, SEALED]);
    assert_rows_are_read(&store, DUMP);
}

#[test]
fn its_keys_and_bookmarks_read_the_next_ref_whole() {
    let (_folder, store) = open_dump(DUMP);
    let open: [&[u8]; 3] = [
        include_bytes!("schema-2/open.card"),
        include_bytes!("schema-2/open.records"),
        include_bytes!("schema-2/open.json"),
    ];
    let sealed: [&[u8]; 3] = [
        include_bytes!("schema-2/sealed.card"),
        include_bytes!("schema-2/sealed.records"),
        include_bytes!("schema-2/sealed.json"),
    ];
    for (id, settings) in store.rooms().unwrap() {
        let [card, records, expected] = if id == OPEN { open } else { sealed };
        let stored = store.protocol_state(&id).unwrap();
        let now = stored.own.as_ref().unwrap().fetched_at().unwrap() + Duration::from_secs(60);
        let mut room = Room::new(settings.for_protocol(), stored, rand::rng(), now);
        fetch_laptop(&mut room, card, records, now);

        let work = room
            .machines(now)
            .find(|machine| machine.name.0 == "laptop")
            .unwrap()
            .work;
        let entries: Vec<&Held> = room
            .journal()
            .entries()
            .filter(|held| held.sending.is_none())
            .collect();
        assert_whole(
            json!({"work": work, "entries": entries}),
            &serde_json::from_slice(expected).unwrap(),
        );
    }
}
