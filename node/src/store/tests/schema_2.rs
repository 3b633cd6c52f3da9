//! The store of version 0.1.0, with an open room and a sealed one.
//!
//! `desk.sql` is the store. `ROOM.card` and `ROOM.records` are the ref that `laptop` pushed next,
//! and `ROOM.json` is what that version read from it.

use std::time::Duration;

use presence_proto::journal::Held;
use presence_proto::state::Visibility;
use serde_json::{Value, json};

use super::*;

const DUMP: &str = include_str!("schema-2/desk.sql");
const OPEN: &str = "/team/open.git";
const SEALED: &str = "/team/sealed.git";

/// Whether `read` has every field of `stored`, with its value. It may have further fields.
fn is_whole(read: &Value, stored: &Value) -> bool {
    match (read, stored) {
        (Value::Object(read), Value::Object(stored)) => {
            stored.iter().all(|(key, stored)| read.get(key).is_some_and(|read| is_whole(read, stored)))
        }
        (Value::Array(read), Value::Array(stored)) => {
            read.len() == stored.len() && read.iter().zip(stored).all(|(read, stored)| is_whole(read, stored))
        }
        _ => read == stored,
    }
}

#[track_caller]
fn assert_whole(read: impl Serialize, stored: &Value) {
    let read = json!(read);
    assert!(is_whole(&read, stored), "read   {read}\nstored {stored}");
}

#[test]
fn every_field_of_every_row_is_read() {
    let (_folder, store) = open_dump(DUMP);
    // Never migrated, so its rows stay as they were written.
    let released = Store::on(Connection::open_in_memory().unwrap(), Path::new(""));
    released.connection.execute_batch(DUMP).unwrap();

    assert_eq!(store.active_rooms().unwrap(), [OPEN, SEALED]);
    let rooms = store.rooms().unwrap();
    assert_eq!(rooms.len(), 2);
    for (room, settings) in &rooms {
        let rows = |column: &str, table: &str, order: &str| -> Value {
            let sql = format!("SELECT {column} FROM {table} WHERE room = ?1 ORDER BY {order}");
            let rows: Vec<Value> = released.query(&sql, [room]).unwrap();
            assert!(!rows.is_empty(), "{sql}");
            rows.into()
        };
        // The open room was so only by default.
        let mut stored_settings = rows("settings", "rooms", "room");
        stored_settings[0]["visibility"] = "sealed".into();
        assert_whole([settings], &stored_settings);
        let mut checkouts = store.checkouts(room).unwrap();
        checkouts.sort_by_key(|checkout| checkout.root.clone());
        assert_whole(checkouts, &rows("body", "checkouts", "root"));

        let state = store.protocol_state(room).unwrap();
        assert_whole([state.own], &rows("own", "rooms", "room"));
        assert_whole(Vec::from_iter(state.refs), &rows("body", "refs", "name"));
        assert_whole(Vec::from_iter(state.members), &rows("body", "members", "key"));
        assert_whole([state.journal.bookmarks], &rows("bookmarks", "rooms", "room"));
        assert_whole(Vec::from_iter(state.journal.entries.values()), &rows("body", "journal", "arrival"));

        assert_whole(store.events(room, 1000).unwrap(), &rows("body", "ledger", "seq"));
        let mut sessions = store.live_sessions(room).unwrap();
        for ended in store.ended_sessions(room, 1000).unwrap() {
            sessions.extend(store.session(room, &ended.id).unwrap());
        }
        sessions.sort_by_key(|session| session.id.clone());
        assert_whole(sessions, &rows("body", "sessions", "id"));

        let told = rows("json_array(reader, mark)", "told", "mark");
        for (reader, mark) in serde_json::from_value::<Vec<(String, String)>>(told).unwrap() {
            assert!(store.was_told(room, Some(&reader), &mark).unwrap(), "{mark}");
        }
    }
    for (name, value) in
        released.query::<(String, String)>("SELECT json_array(name, value) FROM facts", ()).unwrap()
    {
        assert_eq!(store.remember(&name, "another").unwrap(), value);
    }
}

#[test]
fn a_machine_stays_open_only_if_its_user_chose_that() {
    let chosen = "UPDATE rooms SET settings = json_set(settings, '$.flags.visibility', 'open');";
    for (choice, visibility) in [("", Visibility::Sealed), (chosen, Visibility::Open)] {
        let (_folder, store) = open_dump(&format!("{DUMP}{choice}"));
        assert_eq!(store.settings(OPEN).unwrap().unwrap().visibility, visibility);
    }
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
        let mut room = Room::new(settings.for_protocol(), stored, [0; 32], now);
        fetch_laptop(&mut room, card, records, now);

        let work = room.machines(now).find(|machine| machine.name.0 == "laptop").unwrap().work;
        let entries: Vec<&Held> = room.journal().entries().filter(|held| held.sending.is_none()).collect();
        assert_whole(json!({"work": work, "entries": entries}), &serde_json::from_slice(expected).unwrap());
    }
}
