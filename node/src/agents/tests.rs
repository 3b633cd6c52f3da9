use std::ffi::OsString;

use serde_json::{Value, json};

use super::Client::{Claude, Codex, Cursor, Gemini, Opencode};
use super::*;

/// A payload for `named` with the fields that `sender` always sends.
fn hook(named: Client, sender: Client, name: &str, extra: Value) -> Option<Hook> {
    let mut payload = match sender {
        Cursor => {
            json!({"cursor_version": "3", "conversation_id": "s", "workspace_roots": ["/repo"], "cwd": ""})
        }
        Gemini => json!({"session_id": "s", "cwd": "/repo", "transcript_path": "", "timestamp": "2026"}),
        _ => json!({"session_id": "s", "cwd": "/repo", "transcript_path": null}),
    };
    payload["hook_event_name"] = name.into();
    payload.as_object_mut().unwrap().extend(extra.as_object().unwrap().clone());
    parse(named, payload.to_string().as_bytes())
}

fn summary(hook: Option<Hook>) -> String {
    let Some(Hook { event, .. }) = hook else { return "ignored".into() };
    let subagent = event.subagent.map(|sub| format!("/{}({})", sub.id, sub.role.unwrap_or_default()));
    let parent = event.forked_from.map(|parent| format!(" from {parent}"));
    let hears = if event.hears { " hears" } else { "" };
    let kind = match event.kind {
        EventKind::Start { is_fork } => if is_fork { "Fork" } else { "Start" }.into(),
        kind => format!("{kind:?}").replace(r"\\", "/").replace('"', ""),
    };
    format!("{}{} {kind}{}{hears}", event.session, subagent.unwrap_or_default(), parent.unwrap_or_default())
}

fn tool(name: &str, input: Value) -> Value {
    json!({"tool_name": name, "tool_input": input})
}

#[test]
fn payloads_become_events() {
    let patch = "*** Begin Patch\r\n*** Update File: a\r\n*** Move to: ../b\r\n+*** Add File: c\r\n";
    let failed =
        json!({"tool_name": "replace", "tool_input": {"file_path": "a"}, "tool_response": {"error": {}}});
    let child = json!({"subagent_id": "a", "conversation_id": "a", "parent_conversation_id": "p"});
    #[rustfmt::skip]
    let cases = [
        (Claude, "SessionStart", json!({"source": "compact"}), "s Start hears"),
        (Claude, "SessionStart", json!({"source": "new-kind", "agent_type": "x"}), "s Start hears"),
        (Claude, "SessionStart", json!({"session_id": ""}), "ignored"),
        (Claude, "SubagentStop", json!({"agent_id": "a", "agent_type": "Plan"}), "s/a(Plan) End"),
        (Claude, "SubagentStop", json!({}), "ignored"),
        (Claude, "PreToolUse", tool("NotebookEdit", json!({"notebook_path": "/n"})), "s BeforeEdit([/n]) hears"),
        (Claude, "PreToolUse", tool("Read", json!({"file_path": "/repo/a"})), "ignored"),
        (Claude, "PreToolUse", tool("Edit", json!(7)), "ignored"),
        (Claude, "PostToolUseFailure", tool("Edit", json!({"file_path": "/repo/a"})), "s AfterTool hears"),
        (Claude, "PermissionRequest", json!({}), "s NeedsInput"),
        (Claude, "Notification", json!({"notification_type": "idle_prompt"}), "s Idle"),
        (Claude, "Notification", json!({"notification_type": "auth_success"}), "ignored"),
        (Claude, "PreCompact", json!({}), "ignored"),
        (Codex, "PreToolUse", tool("apply_patch", json!({"command": patch})), "s BeforeEdit([/b, /repo/a]) hears"),
        (Codex, "Interrupt", json!({}), "s Idle"),
        (Cursor, "sessionStart", json!({}), "s Start hears"),
        (Cursor, "beforeSubmitPrompt", json!({}), "s Prompt hears"),
        (Cursor, "preToolUse", tool("Write", json!({"file_path": "/repo/a"})), "s BeforeEdit([/repo/a])"),
        (Cursor, "preToolUse", tool("Delete", json!(r#"{"path":"a"}"#)), "s BeforeEdit([/repo/a])"),
        (Cursor, "postToolUse", tool("Shell", json!({})), "s AfterTool hears"),
        (Cursor, "afterFileEdit", json!({"file_path": "/repo/a"}), "s AfterEdit([/repo/a])"),
        (Cursor, "subagentStart", child, "p/a() Start"),
        (Cursor, "subagentStop", json!({}), "ignored"),
        (Cursor, "stop", json!({}), "s Idle"),
        (Cursor, "sessionEnd", json!({}), "s End"),
        (Gemini, "BeforeTool", tool("replace", json!({"file_path": "./x/../a"})), "s BeforeEdit([/repo/a])"),
        (Gemini, "AfterTool", failed, "s AfterTool hears"),
        (Gemini, "Notification", json!({}), "s NeedsInput"),
        (Opencode, "start", json!({"source": "fork"}), "s Fork hears"),
        (Opencode, "after_tool", tool("apply_patch", json!({"patchText": patch})), "s AfterEdit([/b, /repo/a]) hears"),
        (Opencode, "idle", json!({"agent_id": "a"}), "s/a() End"),
    ];
    for (client, name, extra, expected) in cases {
        assert_eq!(summary(hook(client, client, name, extra.clone())), expected, "{client:?} {name} {extra}");
    }
}

/// Each line is a payload that a real client sent, with neutral paths and ids, after the expected event.
#[test]
fn captured_payloads_become_events() {
    let captures = [
        (Claude, include_str!("captured/claude-2.1.358.tsv")),
        (Codex, include_str!("captured/codex-0.177.3.tsv")),
        (Gemini, include_str!("captured/gemini-0.72.0.tsv")),
        (Opencode, include_str!("captured/opencode-1.19.5.tsv")),
        (Opencode, include_str!("captured/opencode-2.2.5.tsv")),
    ];
    for (client, capture) in captures {
        for (expected, payload) in capture.lines().map(|line| line.split_once('\t').unwrap()) {
            let hook = parse(client, payload.as_bytes());
            assert!(hook.as_ref().is_none_or(|hook| hook.event.client == client), "{payload}");
            assert_eq!(summary(hook), expected, "{payload}");
        }
    }
}

#[test]
fn only_json_objects_are_events_with_or_without_a_bom() {
    for junk in [&b""[..], b"null", b"[]", b"{", b"\xff\xfe", b"{}"] {
        assert!(parse(Claude, junk).is_none());
    }
    let stop = "\u{feff}{\"hook_event_name\":\"Stop\",\"session_id\":\"s\",\"cwd\":\"/\"}\r\n";
    assert_eq!(summary(parse(Claude, stop.as_bytes())), "s Idle");
}

#[test]
fn replies_use_the_dialect_of_the_real_sender() {
    let context = |name| json!({"hookSpecificOutput": {"hookEventName": name, "additionalContext": "c"}});
    let claude_deny = json!({"hookSpecificOutput":
        {"hookEventName": "PreToolUse", "permissionDecision": "deny", "permissionDecisionReason": "d"}});
    let cursor_deny = json!({"permission": "deny", "agent_message": "d", "user_message": "d"});
    let cases = [
        (Claude, Claude, "PreToolUse", "Write", Some(claude_deny)),
        (Claude, Claude, "PostToolUse", "Write", Some(context("PostToolUse"))),
        (Codex, Codex, "Stop", "", None),
        (Cursor, Cursor, "preToolUse", "Write", Some(cursor_deny)),
        (Cursor, Cursor, "sessionStart", "", Some(json!({"additional_context": "c"}))),
        (Claude, Cursor, "preToolUse", "Write", None),
        (Claude, Cursor, "sessionStart", "", None),
        (Claude, Gemini, "BeforeTool", "write_file", Some(json!({"decision": "deny", "reason": "d"}))),
        (Gemini, Gemini, "BeforeAgent", "", Some(context("BeforeAgent"))),
        (Opencode, Opencode, "before_tool", "write", Some(json!({"deny": "d"}))),
        (Opencode, Opencode, "prompt", "", Some(json!({"context": "c"}))),
    ];
    let reply = Reply { context: Some("c".into()), deny: Some("d".into()) };
    for (named, sender, name, tool_name, expected) in cases {
        let hook =
            hook(named, sender, name, tool(tool_name, json!({"file_path": "a", "path": "a"}))).unwrap();
        assert_eq!(hook.event.client, sender);
        assert_eq!(hook.render(&reply), expected.map(|json| json.to_string()), "{sender:?} {name}");
        assert_eq!(hook.render(&Reply::default()), None);
    }
}

#[test]
fn a_fork_names_the_parent_that_its_transcript_shows() {
    let marked = r#"{"sessionId":"s","forkedFrom":{"sessionId":"p"}}"#;
    let copied = "{\"sessionId\":\"grandparent\"}\nnot json\n{\"sessionId\":\"p\"}\n{\"sessionId\":\"s\"}";
    let codex = r#"{"type":"session_meta","payload":{"id":"s","forked_from_id":"p"}}"#;
    let requested = r#"{"type":"assistant","sessionId":"s","requestSessionId":"p"}"#;
    let long_ago = format!("{marked}{}", "\n{\"sessionId\":\"s\"}".repeat(20_000));
    let cases = [
        (Claude, "SessionStart", "fork", marked, "s Fork from p hears"),
        (Claude, "SessionStart", "resume", marked, "s Start from p hears"),
        (Claude, "UserPromptSubmit", "", copied, "s Prompt from p hears"),
        (Claude, "UserPromptSubmit", "", &long_ago, "s Prompt hears"),
        (Claude, "Stop", "", requested, "s Idle from p"),
        (Claude, "PostToolUseFailure", "", marked, "s AfterTool hears"),
        (Codex, "SessionStart", "startup", codex, "s Start from p hears"),
    ];
    let transcript = tempfile::NamedTempFile::new().unwrap();
    for (client, name, source, lines, expected) in cases {
        std::fs::write(&transcript, lines).unwrap();
        let extra = json!({"source": source, "transcript_path": transcript.path()});
        assert_eq!(summary(hook(client, client, name, extra)), expected);
    }
}

#[test]
fn a_client_is_told_from_the_shells_that_it_starts() {
    let cases = [
        ("claude", "claude|-p", Some(Claude)),
        ("2.1.358", "/home/u/.local/share/claude/versions/2.1.358", Some(Claude)),
        ("node.exe", r"C:\node.exe|C:\npm\@anthropic-ai\claude-code\cli.js", Some(Claude)),
        ("codex", "/npm/vendor/bin/codex|exec", Some(Codex)),
        ("Cursor Helper (Plugin)", "", Some(Cursor)),
        ("node-MainThread", "/usr/bin/node|--max-old-space-size=8192|/usr/bin/gemini", Some(Gemini)),
        ("opencode.exe", "/npm/@opencode/cli/bin/opencode.exe|serve", Some(Opencode)),
        ("sh", "/bin/sh|-c|presence hook claude", None),
        ("presence", "presence|hook|codex", None),
        ("node", "node|build.js|gemini", None),
    ];
    for (name, cmdline, expected) in cases {
        let words: Vec<OsString> = cmdline.split_terminator('|').map(Into::into).collect();
        let matching: Vec<Client> = Client::ALL.into_iter().filter(|c| c.is_process(name, &words)).collect();
        assert_eq!(matching, Vec::from_iter(expected), "{cmdline}");
    }
}
