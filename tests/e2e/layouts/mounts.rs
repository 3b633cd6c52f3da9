//! Mounts that accept a watch and send no events.

use std::fs;

use presence_tests::World;
use serde_json::json;

#[test]
fn a_change_without_an_event_is_found_while_a_session_is_live() {
    let desk = World::default().machine("desk");
    // A write through a hard link elsewhere sends no event to the checkout.
    let outside = desk.world.path("outside");
    fs::hard_link(desk.repo.join("README.md"), &outside).unwrap();
    desk.up(&[]);
    desk.announce("s", "Tidy up");
    fs::write(outside, "changed").unwrap();
    desk.sees_session("the change is listed", |session| {
        session["files"] == json!(["README.md"])
    });
}
