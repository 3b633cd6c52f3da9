//! What a relay's operator could read, if they changed the relay to keep everything.

use std::sync::{Arc, Mutex};

use presence_tests::World;

use super::support::observed_relay;

#[test]
fn no_byte_that_the_relay_handles_holds_a_task_path_or_label() {
    let handled = Arc::new(Mutex::new(Vec::new()));
    let recording = handled.clone();
    let relay = observed_relay(move |message| recording.lock().unwrap().extend_from_slice(message));

    let world = World::default();
    let [desk, laptop] = world.team(
        ["canary-desk", "canary-laptop"],
        &["--relay", relay.url(), "--no-direct", "--open"],
    );
    world.take_remote_away();
    laptop.git(&["switch", "-qc", "canary-branch"]);
    laptop.ok(&[
        "announce",
        "canary task",
        "--session",
        "canary-session",
        "--file",
        "src/canary.rs",
    ]);
    assert_eq!(
        desk.sees_via("canary task", "relay")["files"][0],
        "src/canary.rs"
    );

    let handled = handled.lock().unwrap();
    assert!(!handled.is_empty());
    for plain in ["canary", "Test User", "remote.git"] {
        assert!(
            !handled
                .windows(plain.len())
                .any(|bytes| bytes == plain.as_bytes()),
            "{plain}"
        );
    }
}
