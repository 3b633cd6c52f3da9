//! How to point each client at the mock model, with every other contact turned off.

use std::fs;
use std::path::Path;
use std::process::Command;

use presence_tests::Machine;
use serde_json::{Value, json};

use super::streams::Output;

#[derive(Clone, Copy)]
pub enum Client {
    Claude,
    Codex,
    Copilot,
    Gemini,
    Opencode1,
    Opencode2,
}

impl Client {
    pub fn package(self) -> &'static str {
        match self {
            Self::Claude => "@anthropic-ai/claude-code@2.1.358",
            Self::Codex => "@openai/codex@0.177.3",
            Self::Copilot => "@github/copilot@1.0.102",
            Self::Gemini => "@google/gemini-cli@0.72.0",
            Self::Opencode1 => "opencode-ai@1.19.5",
            Self::Opencode2 => "@opencode/cli@2.2.5",
        }
    }

    /// Its program's name, which is also ours for it.
    pub fn name(self) -> &'static str {
        match self {
            Self::Claude => "claude",
            Self::Codex => "codex",
            Self::Copilot => "copilot",
            Self::Gemini => "gemini",
            Self::Opencode1 | Self::Opencode2 => "opencode",
        }
    }

    /// Writes its settings under `home`, and makes `command` run one prompt.
    pub fn prepare(self, command: &mut Command, home: &Path, checkout: &Path, model_url: &str) {
        let write = |file: &str, text: String| {
            fs::create_dir_all(home.join(file).parent().unwrap()).unwrap();
            fs::write(home.join(file), text).unwrap();
        };
        match self {
            Self::Claude => {
                // Stands in for the user's one approval of our tools and of its shell.
                command
                    .args([
                        "--allowedTools",
                        "mcp__presence,mcp__plugin_presence_presence,Bash",
                        "--permission-mode",
                        "acceptEdits",
                        "--print",
                    ])
                    .envs([
                        ("ANTHROPIC_BASE_URL", model_url),
                        ("ANTHROPIC_API_KEY", "dummy"),
                        ("CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "1"),
                        ("CLAUDE_CODE_DISABLE_OFFICIAL_MARKETPLACE_AUTOINSTALL", "1"),
                    ]);
            }
            Self::Codex => {
                write(".codex/config.toml", codex_settings(checkout, model_url));
                // Stands in for the user's approval in /hooks.
                command.args(["exec", "--dangerously-bypass-hook-trust"]);
            }
            Self::Copilot => {
                command.args(["--allow-all-tools", "--prompt"]).envs([
                    ("COPILOT_OFFLINE", "true"),
                    ("COPILOT_AUTO_UPDATE", "false"),
                    ("COPILOT_PROVIDER_BASE_URL", &format!("{model_url}/v1")),
                    ("COPILOT_MODEL", "m"),
                ]);
            }
            Self::Gemini => {
                let settings = json!({
                    "security": {"auth": {"selectedType": "gemini-api-key"}},
                    "privacy": {"usageStatisticsEnabled": false},
                    "general": {"enableAutoUpdate": false, "enableAutoUpdateNotification": false},
                });
                write(".gemini/settings.json", settings.to_string());
                command
                    .args([
                        "--model",
                        "gemini-2.5-pro",
                        "--approval-mode",
                        "yolo",
                        "--prompt",
                    ])
                    .envs([
                        ("GOOGLE_GEMINI_BASE_URL", model_url),
                        ("GEMINI_API_KEY", "dummy"),
                        ("GEMINI_CLI_TRUST_WORKSPACE", "true"),
                    ]);
            }
            Self::Opencode1 | Self::Opencode2 => {
                let options = json!({"baseURL": format!("{model_url}/v1"), "apiKey": "dummy"});
                let provider = json!({"npm": "@ai-sdk/openai-compatible", "options": options, "models": {"m": {}}});
                let settings =
                    json!({"model": "mock/m", "share": "disabled", "provider": {"mock": provider}});
                command
                    .env("OPENCODE_CONFIG_CONTENT", settings.to_string())
                    .env("npm_config_offline", "true");
                for contact in [
                    "AUTOUPDATE",
                    "MODELS_FETCH",
                    "LSP_DOWNLOAD",
                    "DEFAULT_PLUGINS",
                    "FREE_MODELS",
                ] {
                    command.env(format!("OPENCODE_DISABLE_{contact}"), "1");
                }
                // 2.x would otherwise leave a server running.
                command
                    .arg("run")
                    .args(matches!(self, Self::Opencode2).then_some("--standalone"));
            }
        }
        command.arg("Write the notes.");
    }

    /// Call it after [`Self::prepare`]. With plugins on, Codex fetches its maker's catalogue, and has no
    /// setting against that. So git may use only folders, and every request goes to the mock, which refuses it.
    pub fn allow_plugins(self, command: &mut Command, machine: &Machine, model_url: &str) {
        if let Self::Codex = self {
            let file = Path::new(&machine.environment["HOME"]).join(".codex/config.toml");
            let only_local = "plugins = true, remote_plugin = false, plugin_sharing = false";
            let settings = fs::read_to_string(&file).unwrap();
            fs::write(file, settings.replace("plugins = false", only_local)).unwrap();
            command.envs([
                ("GIT_ALLOW_PROTOCOL", "file"),
                ("HTTPS_PROXY", model_url),
                ("NO_PROXY", "127.0.0.1"),
            ]);
        }
    }

    /// A call of one of the plugin's MCP tools.
    pub fn call_plugin(self, tool: &str, input: Value) -> Output {
        match self {
            Self::Claude => Output::Call(format!("mcp__plugin_presence_presence__{tool}"), input),
            _ => self.call_ours(tool, input),
        }
    }

    /// The tool call that creates `file`.
    pub fn create(self, file: &Path) -> Output {
        let (tool, input) = match self {
            Self::Claude => ("Write", json!({"file_path": file, "content": "x\n"})),
            Self::Codex => {
                let patch = format!(
                    "*** Begin Patch\n*** Add File: {}\n+x\n*** End Patch\n",
                    file.display()
                );
                ("apply_patch", patch.into())
            }
            Self::Copilot => ("create", json!({"path": file, "file_text": "x\n"})),
            Self::Gemini => ("write_file", json!({"file_path": file, "content": "x\n"})),
            Self::Opencode1 => ("write", json!({"filePath": file, "content": "x\n"})),
            Self::Opencode2 => ("write", json!({"path": file, "content": "x\n"})),
        };
        Output::Call(tool.into(), input)
    }

    /// The tool call that runs a line of shell.
    pub fn run(self, line: &str) -> Output {
        let tool = match self {
            Self::Claude => "Bash",
            Self::Codex => return Output::Call("exec_command".into(), json!({"cmd": line})),
            Self::Gemini => "run_shell_command",
            Self::Copilot | Self::Opencode1 => "bash",
            Self::Opencode2 => "shell",
        };
        Output::Call(
            tool.into(),
            json!({"command": line, "description": "Tidy up"}),
        )
    }

    /// A call of one of our MCP tools, for Claude Code or Codex.
    pub fn call_ours(self, tool: &str, input: Value) -> Output {
        let separator = if matches!(self, Self::Codex) {
            "."
        } else {
            "__"
        };
        Output::Call(format!("mcp__presence{separator}{tool}"), input)
    }
}

/// The sandbox is the default one, but for two things. It may write to `.git`, which stands in for the user's
/// approval of a commit. It may not write to `/tmp`, where our state is, as it may not to a real state folder.
fn codex_settings(checkout: &Path, model_url: &str) -> String {
    let git_dir = json!(checkout.join(".git"));
    format!(
        r#"model = "gpt-5.5"
model_provider = "mock"
model_providers.mock = {{ name = "mock", base_url = "{model_url}/v1", wire_api = "responses" }}
sandbox_mode = "workspace-write"
sandbox_workspace_write = {{ writable_roots = [{git_dir}], exclude_slash_tmp = true }}
check_for_update_on_startup = false
analytics.enabled = false
feedback.enabled = false
otel.metrics_exporter = "none"
features = {{ plugins = false, apps = false }}
"#
    )
}
