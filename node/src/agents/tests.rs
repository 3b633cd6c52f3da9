use std::ffi::OsString;

use serde_json::{Value, json};

use super::*;

fn parse(named: &str, payload: &[u8]) -> Option<Hook> {
    super::parse(Client::named(named).unwrap(), payload, false).hook
}

/// A payload for `named` with the fields that `sender` always sends.
fn hook(named: &str, sender: &str, name: &str, extra: Value) -> Option<Hook> {
    let mut payload = match sender {
        "cursor" => {
            json!({"cursor_version": "3", "conversation_id": "s", "workspace_roots": ["/repo"], "cwd": ""})
        }
        "gemini" => {
            json!({"session_id": "s", "cwd": "/repo", "transcript_path": "", "timestamp": "2026"})
        }
        "copilot" => json!({"session_id": "s", "cwd": "/repo", "timestamp": "2026"}),
        _ => json!({"session_id": "s", "cwd": "/repo", "transcript_path": null}),
    };
    payload["hook_event_name"] = name.into();
    payload
        .as_object_mut()
        .unwrap()
        .extend(extra.as_object().unwrap().clone());
    parse(named, payload.to_string().as_bytes())
}

fn summary(hook: Option<Hook>) -> String {
    let Some(Hook { event, .. }) = hook else {
        return "ignored".into();
    };
    let subagent = event
        .subagent
        .map(|sub| format!("/{}({})", sub.id, sub.role.unwrap_or_default()));
    let parent = event.forked_from.map(|parent| format!(" from {parent}"));
    let hears = if event.hears { " hears" } else { "" };
    let kind = match event.kind {
        EventKind::Start { is_fork } => if is_fork { "Fork" } else { "Start" }.into(),
        EventKind::BeforeShell(_) => "BeforeShell".into(),
        EventKind::AfterShell(_) => "AfterShell".into(),
        kind => format!("{kind:?}").replace(r"\\", "/").replace('"', ""),
    };
    format!(
        "{}{} {kind}{}{hears}",
        event.session,
        subagent.unwrap_or_default(),
        parent.unwrap_or_default()
    )
}

fn tool(name: &str, input: Value) -> Value {
    json!({"tool_name": name, "tool_input": input})
}

#[test]
fn payloads_become_events() {
    let patch =
        "*** Begin Patch\r\n*** Update File: a\r\n*** Move to: ../b\r\n+*** Add File: c\r\n";
    let failed = json!({"tool_name": "replace", "tool_input": {"file_path": "a"}, "tool_response": {"error": {}}});
    let replacements =
        json!({"replacements": [{"filePath": "/b"}, {"filePath": "a"}, {"filePath": "/b"}]});
    let patch_line =
        "apply_patch <<'EOF'\n*** Begin Patch\n*** Add File: a\n+x\n*** End Patch\nEOF\n";
    let child = json!({"subagent_id": "a", "conversation_id": "a", "parent_conversation_id": "p"});
    #[rustfmt::skip]
    let cases = [
        ("claude", "SessionStart", json!({"source": "compact"}), "s Start hears"),
        ("claude", "SessionStart", json!({"source": "new-kind", "agent_type": "x"}), "s Start hears"),
        ("claude", "SessionStart", json!({"session_id": ""}), "ignored"),
        ("claude", "SubagentStop", json!({"agent_id": "a", "agent_type": "Plan"}), "s/a(Plan) End"),
        ("claude", "SubagentStop", json!({}), "ignored"),
        ("claude", "PreToolUse", tool("NotebookEdit", json!({"notebook_path": "/n"})), "s BeforeEdit([/n]) hears"),
        ("claude", "PreToolUse", tool("Read", json!({"file_path": "/repo/a"})), "ignored"),
        ("claude", "PostToolUseFailure", tool("Edit", json!({"file_path": "/repo/a"})), "s AfterTool hears"),
        ("claude", "PermissionRequest", json!({}), "s NeedsInput"),
        ("claude", "Notification", json!({"notification_type": "idle_prompt"}), "s Idle"),
        ("claude", "Notification", json!({"notification_type": "auth_success"}), "ignored"),
        ("claude", "PreCompact", json!({}), "ignored"),
        ("codex", "PreToolUse", tool("apply_patch", json!({"command": patch})), "s BeforeEdit([/b, /repo/a]) hears"),
        ("codex", "Interrupt", json!({}), "s Idle"),
        ("codex", "PreToolUse", tool("Bash", json!({"command": "git reset --hard"})), "s BeforeShell hears"),
        ("codex", "PreToolUse", tool("Bash", json!({"command": "git status"})), "s BeforeShell hears"),
        ("copilot", "UserPromptSubmit", json!({}), "s Prompt"),
        ("copilot", "PreToolUse", tool("Edit", patch.into()), "s BeforeEdit([/b, /repo/a]) hears"),
        ("copilot", "PreToolUse", tool("create_file", json!({"filePath": "/repo/a"})), "s BeforeEdit([/repo/a]) hears"),
        ("copilot", "PreToolUse", tool("run_in_terminal", json!({"command": "git restore ."})), "s BeforeShell hears"),
        ("copilot", "PreToolUse", tool("multi_replace_string_in_file", replacements), "s BeforeEdit([/b, /repo/a]) hears"),
        ("copilot", "PreToolUse", tool("Edit", json!({"command": "view", "path": "a"})), "ignored"),
        ("claude", "PreToolUse", tool("ExitWorktree", json!({"action": "keep"})), "ignored"),
        ("claude", "PreToolUse", tool("Monitor", json!({"ws": {}})), "ignored"),
        ("codex", "PreToolUse", tool("Bash", json!({"command": patch_line})), "s BeforeEdit([/repo/a]) hears"),
        ("cursor", "preToolUse", tool("FetchMcpResource", json!({"download_path": "a"})), "s BeforeEdit([/repo/a])"),
        ("opencode", "failed_tool", tool("write", json!({"filePath": "a"})), "s AfterTool"),
        ("copilot", "Stop", json!({"session_id": "a", "agent_id": "a", "parent_agent_id": "p"}), "p/a() Idle"),
        ("cursor", "preToolUse", tool("Shell", json!({"command": "git reset --hard"})), "s BeforeShell"),
        
        ("gemini", "BeforeTool", tool("run_shell_command", json!({"command": "git restore ."})), "s BeforeShell"),
        ("opencode", "before_tool", tool("bash", json!({"command": "git restore ."})), "s BeforeShell"),
        ("cursor", "sessionStart", json!({}), "s Start hears"),
        ("cursor", "beforeSubmitPrompt", json!({}), "s Prompt hears"),
        ("cursor", "preToolUse", tool("Write", json!({"file_path": "/repo/a"})), "s BeforeEdit([/repo/a])"),
        ("cursor", "preToolUse", tool("Delete", json!(r#"{"path":"a"}"#)), "s BeforeEdit([/repo/a])"),
        ("cursor", "postToolUse", tool("Shell", json!({})), "s AfterShell hears"),
        ("cursor", "afterFileEdit", json!({"file_path": "/repo/a"}), "s AfterEdit([/repo/a])"),
        ("cursor", "subagentStart", child, "p/a() Start"),
        ("cursor", "subagentStop", json!({}), "ignored"),
        ("cursor", "stop", json!({}), "s Idle"),
        ("cursor", "sessionEnd", json!({}), "s End"),
        ("gemini", "BeforeTool", tool("replace", json!({"file_path": "./x/../a"})), "s BeforeEdit([/repo/a])"),
        ("gemini", "AfterTool", failed, "s AfterTool hears"),
        ("gemini", "Notification", json!({}), "s NeedsInput"),
        ("opencode", "start", json!({"source": "fork"}), "s Fork hears"),
        ("opencode", "after_tool", tool("apply_patch", json!({"patchText": patch})), "s AfterEdit([/b, /repo/a]) hears"),
        ("opencode", "idle", json!({"agent_id": "a"}), "s/a() End"),
    ];
    for (client, name, extra, expected) in cases {
        assert_eq!(
            summary(hook(client, client, name, extra.clone())),
            expected,
            "{client:?} {name} {extra}"
        );
    }
}

/// The line that the events before and after a call carry, which must be the same.
fn line_around(client: &str, events: [&str; 2], call: &Value) -> CommandLine {
    match events.map(|name| hook(client, client, name, call.clone()).map(|hook| hook.event.kind)) {
        [
            Some(EventKind::BeforeShell(before)),
            Some(EventKind::AfterShell(after)),
        ] if before == after => before,
        other => panic!("{client} {events:?} {call}: {other:?}"),
    }
}

#[test]
fn every_shell_tool_gives_its_line_and_folder_before_and_after_it_also_when_it_fails() {
    const LINE: &str = "git restore a";
    let here = json!({"command": LINE});
    let below = |field: &str| json!({"command": LINE, field: "sub"});
    let task = json!({"workspaceFolder": "/repo/sub", "task": {"command": "git", "args": ["restore", "a"]}});
    let claude = ["PreToolUse", "PostToolUse", "PostToolUseFailure"];
    let cursor = ["preToolUse", "postToolUse", "postToolUseFailure"];
    let gemini = ["BeforeTool", "AfterTool", "AfterTool"];
    let opencode = ["before_tool", "after_tool", "failed_tool"];
    let cases = [
        ("claude", claude, "Bash", here.clone(), "/repo"),
        ("claude", claude, "PowerShell", here.clone(), "/repo"),
        ("claude", claude, "Monitor", here.clone(), "/repo"),
        (
            "codex",
            ["PreToolUse", "PostToolUse", "PostToolUse"],
            "Bash",
            here.clone(),
            "/repo",
        ),
        ("copilot", claude, "Bash", here.clone(), "/repo"),
        (
            "copilot",
            claude,
            "write_bash",
            json!({"input": LINE}),
            "/repo",
        ),
        ("copilot", claude, "run_in_terminal", here.clone(), "/repo"),
        ("copilot", claude, "send_to_terminal", here.clone(), "/repo"),
        ("copilot", claude, "create_and_run_task", task, "/repo/sub"),
        ("cursor", cursor, "Shell", below("cwd"), "/repo/sub"),
        (
            "cursor",
            cursor,
            "Shell",
            below("working_directory").to_string().into(),
            "/repo/sub",
        ),
        (
            "gemini",
            gemini,
            "run_shell_command",
            below("dir_path"),
            "/repo/sub",
        ),
        ("opencode", opencode, "bash", below("workdir"), "/repo/sub"),
        ("opencode", opencode, "shell", here, "/repo"),
    ];
    for (client, [before, after, failed], name, input, folder) in cases {
        let shell = match (client, name) {
            ("claude", "PowerShell") => Shell::PowerShell,
            ("claude", _) => Shell::Posix,
            _ => super::tool::SYSTEM_SHELL,
        };
        let expected = CommandLine::read(LINE, Path::new(folder), shell);
        let mut call = tool(name, input);
        assert_eq!(
            line_around(client, [before, after], &call),
            expected,
            "{client} {call}"
        );
        call["tool_response"] = json!({"error": {}});
        assert_eq!(
            line_around(client, [before, failed], &call),
            expected,
            "{client} {call}"
        );

        let subscriptions = Client::named(client).unwrap().hook_format().subscriptions;
        for event in [before, after, failed]
            .into_iter()
            .filter(|_| client != "opencode")
        {
            let takes_it = |(subscribed, matcher): &setup::Subscription| {
                *subscribed == event && matcher.is_none_or(|matcher| matcher.contains(name))
            };
            assert!(
                subscriptions.iter().any(takes_it),
                "{client} is not subscribed to {event} for {name}"
            );
        }
    }
}

#[test]
fn a_tool_that_may_change_any_file_counts_as_a_command() {
    let events = ["PreToolUse", "PostToolUse"];
    let task = line_around(
        "copilot",
        events,
        &tool("run_task", json!({"id": "format"})),
    );
    assert_eq!(task, CommandLine::unknown(Path::new("/repo")));
    for input in [
        json!(7),
        json!({"command": format!("*** Add File: a\n{}", "x".repeat(9 << 20))}),
    ] {
        assert_eq!(
            line_around("codex", events, &tool("apply_patch", input)),
            task
        );
    }
    let removal = line_around(
        "claude",
        events,
        &tool("ExitWorktree", json!({"action": "remove"})),
    );
    assert_eq!(
        removal,
        CommandLine::read(
            "git worktree remove --force .",
            Path::new("/repo"),
            Shell::Posix
        )
    );
}

#[test]
fn the_sender_is_known_also_of_an_event_that_we_do_not_use() {
    let payload = json!({"cursor_version": "3", "hook_event_name": "preCompact"}).to_string();
    let input = super::parse(Client::named("claude").unwrap(), payload.as_bytes(), false);
    assert!(input.hook.is_none());
    assert_eq!(input.sender.neutral_answer(), Some("{}"));
}

/// Each line is a payload that a real client sent, with neutral paths and ids, after the expected event.
#[test]
fn captured_payloads_become_events() {
    let captures = [
        ("claude", include_str!("captured/claude-2.1.358.tsv")),
        ("codex", include_str!("captured/codex-0.177.3.tsv")),
        ("gemini", include_str!("captured/gemini-0.72.0.tsv")),
        ("opencode", include_str!("captured/opencode-1.19.5.tsv")),
        ("opencode", include_str!("captured/opencode-2.2.5.tsv")),
    ];
    for (client, capture) in captures {
        for (expected, payload) in capture.lines().map(|line| line.split_once('\t').unwrap()) {
            let hook = parse(client, payload.as_bytes());
            assert!(
                hook.as_ref()
                    .is_none_or(|hook| hook.event.client.name() == client),
                "{payload}"
            );
            assert_eq!(summary(hook), expected, "{payload}");
        }
    }
}

#[test]
fn a_title_is_the_clients_own_or_the_start_of_a_prompt_of_any_size() {
    let long = format!("\n  {}\nmore", "é\"".repeat(20_000));
    for (fields, expected) in [
        (
            json!({"prompt": "Fix it\r\nand more"}),
            Some(Title::Prompt("Fix it".into())),
        ),
        (
            json!({"prompt": long}),
            Some(Title::Prompt("é\"".repeat(200).as_str().into())),
        ),
        (
            json!({"prompt": "Fix it", "session_title": "Login"}),
            Some(Title::Given("Login".into())),
        ),
        (json!({"prompt": " "}), None),
    ] {
        let mut payload =
            json!({"hook_event_name": "UserPromptSubmit", "session_id": "s", "cwd": "/"});
        payload
            .as_object_mut()
            .unwrap()
            .extend(fields.as_object().unwrap().clone());
        let title = |is_on| {
            super::parse(
                Client::named("claude")?,
                payload.to_string().as_bytes(),
                is_on,
            )
            .hook?
            .event
            .title
        };
        assert_eq!([title(true), title(false)], [expected, None]);
    }
}

#[test]
fn only_json_objects_are_events_with_or_without_a_bom() {
    for junk in [&b""[..], b"null", b"[]", b"{", b"\xff\xfe", b"{}"] {
        assert!(parse("claude", junk).is_none());
    }
    let stop = "\u{feff}{\"hook_event_name\":\"Stop\",\"session_id\":\"s\",\"cwd\":\"/\"}\r\n";
    assert_eq!(summary(parse("claude", stop.as_bytes())), "s Idle");
}

#[test]
fn half_an_emoji_or_a_broken_byte_loses_no_event() {
    let cases: [(&str, &[u8]); 4] = [
        (
            "Edit",
            br#"{"new_string":"cut \ud83d","\udc00":1,"file_path":"a"}"#,
        ),
        ("Edit", b"{\"new_string\":\"caf\xe9\",\"file_path\":\"a\"}"),
        (
            "apply_patch",
            br#"{"command":"+cut \ud83d\n*** Add File: a\n+\ude00"}"#,
        ),
        (
            "apply_patch",
            b"{\"command\":\"+caf\xe9\\n*** Add File: a\"}",
        ),
    ];
    for (tool, input) in cases {
        let start =
            r#"{"hook_event_name":"PreToolUse","session_id":"s","cwd":"/repo","tool_name":"#;
        let payload = [
            format!(r#"{start}"{tool}","tool_input":"#).as_bytes(),
            input,
            b"}",
        ]
        .concat();
        assert_eq!(
            summary(parse("codex", &payload)),
            "s BeforeEdit([/repo/a]) hears"
        );
    }
}

#[test]
fn a_patch_gives_a_limited_number_of_files() {
    let patch: String = (0..3000)
        .map(|number| format!("*** Add File: {number}\n"))
        .collect();
    let hook = hook(
        "codex",
        "codex",
        "PreToolUse",
        tool("apply_patch", json!({"command": patch})),
    );
    assert_eq!(hook.unwrap().event.kind.paths().len(), 2000);
}

#[test]
fn replies_use_the_dialect_of_the_real_sender() {
    let context =
        |name| json!({"hookSpecificOutput": {"hookEventName": name, "additionalContext": "c"}});
    let claude_deny = json!({"hookSpecificOutput":
        {"hookEventName": "PreToolUse", "permissionDecision": "deny", "permissionDecisionReason": "d"}});
    let cursor_deny = json!({"permission": "deny", "agent_message": "d", "user_message": "d"});
    let cases = [
        ("claude", "claude", "PreToolUse", "Write", Some(claude_deny)),
        (
            "claude",
            "claude",
            "PostToolUse",
            "Write",
            Some(context("PostToolUse")),
        ),
        ("codex", "codex", "Stop", "", None),
        ("cursor", "cursor", "preToolUse", "Write", Some(cursor_deny)),
        (
            "cursor",
            "cursor",
            "sessionStart",
            "",
            Some(json!({"additional_context": "c"})),
        ),
        ("claude", "cursor", "preToolUse", "Write", None),
        ("claude", "cursor", "sessionStart", "", None),
        (
            "claude",
            "gemini",
            "BeforeTool",
            "write_file",
            Some(json!({"decision": "deny", "reason": "d"})),
        ),
        (
            "gemini",
            "gemini",
            "BeforeAgent",
            "",
            Some(context("BeforeAgent")),
        ),
        (
            "opencode",
            "opencode",
            "before_tool",
            "write",
            Some(json!({"deny": "d"})),
        ),
        (
            "opencode",
            "opencode",
            "prompt",
            "",
            Some(json!({"context": "c"})),
        ),
    ];
    let reply = Reply {
        context: Some("c".into()),
        deny: Some("d".into()),
    };
    for (named, sender, name, tool_name, expected) in cases {
        let hook = hook(
            named,
            sender,
            name,
            tool(tool_name, json!({"file_path": "a", "path": "a"})),
        )
        .unwrap();
        assert_eq!(hook.event.client.name(), sender);
        assert_eq!(
            hook.render(&reply),
            expected.map(|json| json.to_string()),
            "{sender:?} {name}"
        );
        assert_eq!(hook.render(&Reply::default()), None);
    }
}

#[test]
fn a_fork_names_the_parent_that_its_transcript_shows() {
    let marked = r#"{"sessionId":"s","forkedFrom":{"sessionId":"p"}}"#;
    let copied =
        "{\"sessionId\":\"grandparent\"}\nnot json\n{\"sessionId\":\"p\"}\n{\"sessionId\":\"s\"}";
    let codex = r#"{"type":"session_meta","payload":{"id":"s","forked_from_id":"p"}}"#;
    let requested = r#"{"type":"assistant","sessionId":"s","requestSessionId":"p"}"#;
    let long_ago = format!("{marked}{}", "\n{\"sessionId\":\"s\"}".repeat(20_000));
    let cases = [
        (
            "claude",
            "SessionStart",
            "fork",
            marked,
            "s Fork from p hears",
        ),
        (
            "claude",
            "SessionStart",
            "resume",
            marked,
            "s Start from p hears",
        ),
        (
            "claude",
            "UserPromptSubmit",
            "",
            copied,
            "s Prompt from p hears",
        ),
        (
            "claude",
            "UserPromptSubmit",
            "",
            &long_ago,
            "s Prompt hears",
        ),
        ("claude", "Stop", "", requested, "s Idle from p"),
        (
            "claude",
            "PostToolUseFailure",
            "",
            marked,
            "s AfterTool hears",
        ),
        (
            "codex",
            "SessionStart",
            "startup",
            codex,
            "s Start from p hears",
        ),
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
        ("claude", "claude|-p", Some("claude")),
        (
            "2.1.358",
            "/home/u/.local/share/claude/versions/2.1.358",
            Some("claude"),
        ),
        (
            "node.exe",
            r"C:\node.exe|C:\npm\@anthropic-ai\claude-code\cli.js",
            Some("claude"),
        ),
        ("codex", "/npm/vendor/bin/codex|exec", Some("codex")),
        ("Cursor Helper (Plugin)", "", Some("cursor")),
        (
            "node-MainThread",
            "/usr/bin/node|--max-old-space-size=8192|/usr/bin/gemini",
            Some("gemini"),
        ),
        (
            "opencode.exe",
            "/npm/@opencode/cli/bin/opencode.exe|serve",
            Some("opencode"),
        ),
        ("sh", "/bin/sh|-c|presence hook claude", None),
        ("presence", "presence|hook|codex", None),
        ("node", "node|build.js|gemini", None),
    ];
    for (name, cmdline, expected) in cases {
        let words: Vec<OsString> = cmdline.split_terminator('|').map(Into::into).collect();
        let matching: Vec<_> = Client::all()
            .filter(|c| c.is_process(name, &words))
            .map(|c| c.name())
            .collect();
        assert_eq!(matching, Vec::from_iter(expected), "{cmdline}");
    }
}
