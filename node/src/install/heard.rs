//! Remembers which clients have run their hooks. An installed hook may still wait for the user's approval.

use std::fs;
use std::path::PathBuf;

use crate::agents::Client;
use crate::settings::home::Home;

fn marker(home: &Home, client: Client) -> PathBuf {
    home.state().join(format!("heard-{}", client.name()))
}

pub fn has_run(home: &Home, client: Client) -> bool {
    marker(home, client).exists()
}

pub fn note_run(home: &Home, client: Client) {
    if !has_run(home, client) {
        _ = presence_system::open_private_file(&marker(home, client));
    }
}

/// Call this when a client's hooks have changed, since it may want them approved again.
pub fn forget(home: &Home, client: Client) {
    _ = fs::remove_file(marker(home, client));
}
