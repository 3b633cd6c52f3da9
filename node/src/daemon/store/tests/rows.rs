//! Compares what today's store reads with the rows that a released version wrote.

use serde_json::{Value, json};

use super::*;

/// They served the probe of the remote, the spreading of `sealed`, and the QUIC link to a relay.
const RETIRED_SETTINGS: [&str; 3] = [
    "audience_checked_at",
    "repository_seals",
    "forbids_relay_quic",
];

/// Whether `read` has every field of `stored`, with its value. It may have further fields.
fn is_whole(read: &Value, stored: &Value) -> bool {
    match (read, stored) {
        (Value::Object(read), Value::Object(stored)) => stored
            .iter()
            .all(|(key, stored)| read.get(key).is_some_and(|read| is_whole(read, stored))),
        (Value::Array(read), Value::Array(stored)) => {
            read.len() == stored.len()
                && read
                    .iter()
                    .zip(stored)
                    .all(|(read, stored)| is_whole(read, stored))
        }
        _ => read == stored,
    }
}

#[track_caller]
pub fn assert_whole(read: impl Serialize, stored: &Value) {
    let read = json!(read);
    assert!(is_whole(&read, stored), "read   {read}\nstored {stored}");
}

/// `store` was made from `dump`.
pub fn assert_rows_are_read(store: &Store, dump: &str) {
    // Never migrated, so its rows stay as they were written.
    let released = Store::on(Connection::open_in_memory().unwrap(), Path::new(""));
    released.connection.execute_batch(dump).unwrap();

    let rooms = store.rooms().unwrap();
    assert_eq!(
        released
            .query::<String>("SELECT json_quote(room) FROM rooms", ())
            .unwrap()
            .len(),
        rooms.len()
    );
    for (room, settings) in &rooms {
        let rows = |column: &str, table: &str, order: &str| -> Value {
            let sql = format!("SELECT {column} FROM {table} WHERE room = ?1 ORDER BY {order}");
            released.query::<Value>(&sql, [room]).unwrap().into()
        };
        let mut stored_settings = rows("settings", "rooms", "room");
        // The upgrade seals a room that was open only by default.
        if stored_settings[0]["flags"]["visibility"].is_null() {
            stored_settings[0]["visibility"] = "sealed".into();
        }
        for key in RETIRED_SETTINGS {
            stored_settings[0].as_object_mut().unwrap().remove(key);
        }
        assert_whole([settings], &stored_settings);
        let mut checkouts = store.checkouts(room).unwrap();
        checkouts.sort_by_key(|checkout| checkout.root.clone());
        assert_whole(checkouts, &rows("body", "checkouts", "root"));

        let state = store.protocol_state(room).unwrap();
        assert_whole([state.own], &rows("own", "rooms", "room"));
        assert_whole(Vec::from_iter(state.refs), &rows("body", "refs", "name"));
        assert_whole(
            Vec::from_iter(state.members),
            &rows("body", "members", "key"),
        );
        assert_whole(
            [state.journal.bookmarks],
            &rows("bookmarks", "rooms", "room"),
        );
        let entries = state.journal.entries.values();
        assert_whole(Vec::from_iter(entries), &rows("body", "journal", "arrival"));

        assert_whole(
            store.events(room, 1000).unwrap(),
            &rows("body", "ledger", "seq"),
        );
        let mut sessions = store.live_sessions(room).unwrap();
        for ended in store.ended_sessions(room, 1000).unwrap() {
            sessions.extend(store.session(room, &ended.id).unwrap());
        }
        sessions.sort_by_key(|session| session.id.clone());
        // `edits` held hashes of the claimed files. The keeper reads those files themselves at its first look.
        // `told.peers` was a digest of the last table of peers, which an agent now gets once more.
        assert_whole(
            sessions,
            &rows(
                "json_remove(body, '$.edits', '$.told.peers')",
                "sessions",
                "id",
            ),
        );

        let told = rows("json_array(reader, mark)", "told", "mark");
        for (reader, mark) in serde_json::from_value::<Vec<(String, String)>>(told).unwrap() {
            assert!(
                store.was_told(room, Some(&reader), &mark).unwrap(),
                "{mark}"
            );
        }
    }
    for (name, value) in released
        .query::<(String, String)>("SELECT json_array(name, value) FROM facts", ())
        .unwrap()
    {
        assert_eq!(store.remember(&name, "another").unwrap(), value);
    }
}
