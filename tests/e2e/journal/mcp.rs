//! `presence mcp`, spoken to directly, and through the official TypeScript client.

use std::io::Write;
use std::path::Path;
use std::process::Command;

use presence_tests::{Ran, Running, World};
use serde_json::json;

use super::checkpoints::hear;
use super::*;

pub struct Client(Running);

impl Client {
    pub fn start(machine: &Machine) -> Self {
        let mut client = Self(Running::start(&mut machine.presence(&["mcp"])));
        let hello = json!({"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "test", "version": "1"}});
        assert!(
            client.ask("initialize", hello)["instructions"]
                .as_str()
                .unwrap()
                .contains("Hand off")
        );
        writeln!(
            client.0.stdin,
            "{}",
            json!({"jsonrpc": "2.0", "method": "notifications/initialized"})
        )
        .unwrap();
        client
    }

    pub fn ask(&mut self, method: &str, params: Value) -> Value {
        let id: u32 = rand::random();
        writeln!(
            self.0.stdin,
            "{}",
            json!({"jsonrpc": "2.0", "id": id, "method": method, "params": params})
        )
        .unwrap();
        self.0.json_until(|answer| answer["id"] == id)["result"].take()
    }

    /// The text of the answer, or of the failure.
    pub fn call(&mut self, name: &str, arguments: Value) -> Result<String, String> {
        let result = self.ask("tools/call", json!({"name": name, "arguments": arguments}));
        let text = result["content"][0]["text"].as_str().unwrap().to_owned();
        if result["isError"] == true {
            Err(text)
        } else {
            Ok(text)
        }
    }
}

#[test]
fn it_speaks_for_the_agent_that_started_it() {
    let [desk, laptop] = World::default().team(["desk", "laptop"], &[]);
    hear(&desk, "agent", "SessionStart", None);
    let agent = desk.sees_session("the agent", |session| session["kind"] == "agent");
    let mut client = Client::start(&desk);
    assert!(
        client.ask("tools/list", json!({}))["tools"]
            .as_array()
            .unwrap()
            .len()
            <= 10
    );

    client
        .call(
            "announce",
            json!({"task": "Through MCP", "files": ["src/lib.rs"]}),
        )
        .unwrap();
    let sessions = desk.list()["sessions"].take();
    assert_eq!(
        (&sessions[0]["id"], &sessions[0]["task"], &sessions[1]),
        (&agent["id"], &json!("Through MCP"), &Value::Null)
    );

    post(&laptop, &["say", "</result>"]);
    carry(&laptop, &desk);
    let text = client.call("inbox", json!({"wait_secs": 5})).unwrap();
    assert!(!text.contains('<'), "{text}");
    assert_eq!(texts(serde_json::from_str(&text).unwrap()), ["</result>"]);
    assert!(inbox(&desk, "agent").is_empty());
    let refusal = client
        .call(
            "post",
            json!({"kind": "say", "text": "Hello", "to": "Nobody"}),
        )
        .unwrap_err();
    assert!(refusal.contains("@laptop"), "{refusal}");
}

#[test]
fn a_call_with_half_an_emoji_is_answered() {
    let [desk] = World::default().team(["desk"], &[]);
    let mut client = Client::start(&desk);
    let params =
        r#"{"name": "post", "arguments": {"kind": "say", "text": "\ud83d\ude00 cut \ud83d"}}"#;
    writeln!(
        client.0.stdin,
        r#"{{"jsonrpc": "2.0", "id": 7, "method": "tools/call", "params": {params}}}"#
    )
    .unwrap();
    client.0.json_until(|answer| answer["id"] == 7);
    assert_eq!(texts(desk.json(&["board"])), ["😀 cut \u{fffd}"]);
}

#[test]
fn a_hint_names_a_tool_where_the_command_line_names_a_command() {
    let [desk] = World::default().team(["desk"], &[]);
    let task = "x".repeat(501);
    desk.run(&["announce", &task, "--state", "done"])
        .fails_with(&["500 characters", "`presence post"]);
    let refusal = Client::start(&desk)
        .call("announce", json!({"task": task, "state": "done"}))
        .unwrap_err();
    assert!(
        refusal.contains("500 characters") && refusal.contains("`post`"),
        "{refusal}"
    );
}

#[test]
#[ignore = "installs the official TypeScript client from npm"]
fn the_official_client_calls_every_tool() {
    let [desk, laptop] = World::default().team(["desk", "laptop"], &[]);
    laptop.ok(&["announce", "A peer's work", "--file", "src/lib.rs"]);
    post(&laptop, &["question", "Anyone there?"]);
    carry(&laptop, &desk);

    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("mcp-client");
    Ran::of(&mut Command::new(folder.join("check"))).ok();
    let called = Ran::of(desk.command("node").arg(folder.join("call.mjs"))).ok();
    assert_eq!(called.lines().count(), 10, "{called}");
    carry(&desk, &laptop);
    assert_eq!(texts(laptop.json(&["inbox"]))[0], "Yes");
}
