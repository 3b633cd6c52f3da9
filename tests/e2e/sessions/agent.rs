//! A stand-in for a coding agent: a process under the client's name, which runs hooks and commands.

use std::cell::RefCell;
use std::fs;
use std::io::Write;
use std::os::unix::process::CommandExt;
use std::path::PathBuf;

use presence_tests::{Machine, Ran, Running};
use serde_json::{Value, json};

use super::{session, text};

pub const CLIENTS: [&str; 6] = ["claude", "codex", "copilot", "cursor", "gemini", "opencode"];
/// In every prompt and every edit's content.
pub const SECRET: &str = "the launch is on Tuesday";

#[derive(Clone, Copy, Debug)]
pub enum Event<'a> {
    Start,
    Prompt,
    BeforeEdit(&'a str),
    AfterEdit(&'a str),
    AfterRead(&'a str),
    BeforeShell(&'a str),
    AfterLine(&'a str),
    /// After a command that has only read.
    AfterShell,
    NeedsInput,
    Idle,
    End,
}

pub struct Agent<'a> {
    pub id: String,
    /// Added to each payload.
    pub extra: Value,
    machine: &'a Machine,
    client: &'static str,
    process: RefCell<Running>,
    scratch: PathBuf,
}

impl<'a> Agent<'a> {
    /// It has sent nothing yet. Dropping it kills it.
    pub fn new(machine: &'a Machine, client: &'static str, id: &str) -> Self {
        let process = Running::start(machine.command("sh").arg0(client));
        let scratch = machine.world.path(&format!("agent-{}", process.child.id()));
        fs::create_dir_all(&scratch).unwrap();
        Self {
            id: id.into(),
            extra: json!({}),
            machine,
            client,
            process: process.into(),
            scratch,
        }
    }

    /// A Claude Code session that has started and announced its task.
    pub fn working_on(machine: &'a Machine, id: &str, task: &str) -> Self {
        let agent = Self::new(machine, "claude", id);
        agent.send(Event::Start);
        agent.shell(&format!("presence announce '{task}'")).ok();
        agent
    }

    pub fn name(&self) -> String {
        text(&session(self.machine, &self.id).unwrap()["name"]).into()
    }

    pub fn shell(&self, line: &str) -> Ran {
        let [out, err] = ["out", "err"].map(|name| self.scratch.join(name));
        let mut process = self.process.borrow_mut();
        writeln!(
            process.stdin,
            "{{ {line}\n}} </dev/null >{out:?} 2>{err:?}; echo $?"
        )
        .unwrap();
        let code = process.line().parse().ok();
        Ran {
            code,
            stdout: fs::read_to_string(out).unwrap(),
            stderr: fs::read_to_string(err).unwrap(),
        }
    }

    /// Returns what the model is told.
    #[track_caller]
    pub fn send(&self, event: Event) -> String {
        self.try_send(event)
            .unwrap_or_else(|refusal| panic!("{event:?} was refused: {refusal}"))
    }

    /// Returns what the model is told, or why the edit is refused.
    #[track_caller]
    pub fn try_send(&self, event: Event) -> Result<String, String> {
        let input = self.scratch.join("payload");
        fs::write(&input, self.payload(event).to_string()).unwrap();
        let ran = self.shell(&format!("presence hook {} <{input:?}", self.client));
        assert_eq!(ran.stderr, "");
        let silence = if self.client == "cursor" { "{}\n" } else { "" };
        if ran.code == Some(0) && ran.stdout == silence {
            return Ok(String::new());
        }
        let (context, refusal) = match self.client {
            "cursor" => ("/additional_context", "/agent_message"),
            "gemini" => ("/hookSpecificOutput/additionalContext", "/reason"),
            "opencode" => ("/context", "/deny"),
            _ => (
                "/hookSpecificOutput/additionalContext",
                "/hookSpecificOutput/permissionDecisionReason",
            ),
        };
        let answer = ran.json();
        match answer.pointer(refusal) {
            Some(refusal) => Err(text(refusal).into()),
            None => Ok(text(answer.pointer(context).unwrap()).into()),
        }
    }

    /// Writes a file between its two hooks, unless the first refuses.
    #[track_caller]
    pub fn edit(&self, path: &str, content: &str) -> Result<String, String> {
        let before = self.try_send(Event::BeforeEdit(path))?;
        self.machine.write(path, content);
        Ok(before + &self.send(Event::AfterEdit(path)))
    }

    /// Runs a command between its two hooks, unless the first refuses.
    #[track_caller]
    pub fn runs(&self, line: &str) -> Result<String, String> {
        let before = self.try_send(Event::BeforeShell(line))?;
        self.shell(line).ok();
        Ok(before + &self.send(Event::AfterLine(line)))
    }

    pub fn payload(&self, event: Event) -> Value {
        let cwd = &self.machine.repo;
        let mut payload = match self.client {
            "cursor" => {
                json!({"conversation_id": self.id, "cursor_version": "3", "workspace_roots": [cwd]})
            }
            "copilot" | "gemini" => {
                json!({"session_id": self.id, "cwd": cwd, "timestamp": "2026-01-01T00:00:00Z"})
            }
            _ => json!({"session_id": self.id, "cwd": cwd}),
        };
        let [claude, cursor, gemini, opencode] = match event {
            Event::Start => ["SessionStart", "sessionStart", "SessionStart", "start"],
            Event::Prompt => [
                "UserPromptSubmit",
                "beforeSubmitPrompt",
                "BeforeAgent",
                "prompt",
            ],
            Event::BeforeEdit(_) | Event::BeforeShell(_) => {
                ["PreToolUse", "preToolUse", "BeforeTool", "before_tool"]
            }
            Event::AfterEdit(_) | Event::AfterRead(_) | Event::AfterLine(_) | Event::AfterShell => {
                ["PostToolUse", "postToolUse", "AfterTool", "after_tool"]
            }
            Event::NeedsInput => ["PermissionRequest", "none", "Notification", "needs_input"],
            Event::Idle => ["Stop", "stop", "AfterAgent", "idle"],
            Event::End => ["SessionEnd", "sessionEnd", "SessionEnd", "end"],
        };
        let file = match event {
            Event::BeforeEdit(path) | Event::AfterEdit(path) | Event::AfterRead(path) => {
                Some(cwd.join(path))
            }
            _ => None,
        };
        let patch = file
            .as_ref()
            .map(|file| format!("*** Update File: {}\n+{SECRET}\n", file.display()));
        let (name, tool, input) = match self.client {
            "claude" => (
                claude,
                "Write",
                json!({"file_path": file, "content": SECRET}),
            ),
            "codex" => (claude, "apply_patch", json!({"command": patch})),
            "copilot" => (claude, "Write", json!({"path": file, "file_text": SECRET})),
            "cursor" => (
                cursor,
                "Write",
                json!({"file_path": file, "content": SECRET}),
            ),
            "gemini" => (
                gemini,
                "write_file",
                json!({"file_path": file, "content": SECRET}),
            ),
            _ => (
                opencode,
                "write",
                json!({"filePath": file, "content": SECRET}),
            ),
        };
        let tool = match (event, self.client) {
            (Event::AfterRead(_), "gemini") => "read_file",
            (Event::AfterRead(_), "opencode") => "read",
            (Event::AfterRead(_), _) => "Read",
            _ if file.is_some() => tool,
            (_, "cursor") => "Shell",
            (_, "gemini") => "run_shell_command",
            (_, "opencode") => "bash",
            _ => "Bash",
        };
        let input = match event {
            Event::BeforeShell(line) | Event::AfterLine(line) => json!({"command": line}),
            Event::AfterShell => json!({"command": "true"}),
            _ => input,
        };
        let fields = json!({"hook_event_name": name, "tool_name": tool, "tool_input": input, "prompt": SECRET});
        for fields in [&fields, &self.extra] {
            payload
                .as_object_mut()
                .unwrap()
                .extend(fields.as_object().unwrap().clone());
        }
        payload
    }

    /// A Claude Code fork, whose transcript names this session.
    pub fn fork(&self, id: &str) -> Self {
        let mut fork = Self::new(self.machine, "claude", id);
        let transcript = fork.scratch.join("transcript.jsonl");
        fs::write(
            &transcript,
            json!({"sessionId": id, "forkedFrom": {"sessionId": self.id}}).to_string(),
        )
        .unwrap();
        fork.extra = json!({"source": "fork", "transcript_path": transcript});
        fork
    }

    /// Runs `action` with every payload marked as that of a subagent.
    pub fn as_subagent<T>(&mut self, id: &str, action: impl FnOnce(&Self) -> T) -> T {
        let own = std::mem::replace(
            &mut self.extra,
            json!({"agent_id": id, "agent_type": "Explore"}),
        );
        let result = action(self);
        self.extra = own;
        result
    }
}
