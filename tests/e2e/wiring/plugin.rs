//! A plugin's hook beside the hooks of a project.

use std::fs;

use presence_tests::{Ran, World, eventually};
use serde_json::json;

#[test]
fn the_plugin_yields_only_to_project_hooks_that_the_client_has_read() {
    let desk = World::default().machine("desk");
    desk.up(&[]);
    desk.ok(&["hooks", "install", "claude", "--project"]);
    let below = desk.repo.join("below");
    fs::create_dir(&below).unwrap();
    let start = |id| json!({"hook_event_name": "SessionStart", "session_id": id, "cwd": below});
    desk.hook("claude", &start("by-project"));

    for (id, started_in) in [("twice", &desk.repo), ("by-plugin", &below)] {
        let mut hook = desk.presence(&["hook", "claude", "--plugin"]);
        hook.env("CLAUDE_PROJECT_DIR", started_in);
        Ran::with_input(&mut hook, &start(id).to_string()).ok();
    }
    let listed = eventually(
        "the plugin's session is listed",
        || desk.json(&["list"]).to_string(),
        |listed| listed.contains("by-plugin"),
    );
    assert!(!listed.contains("twice"), "{listed}");
}
