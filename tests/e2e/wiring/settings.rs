use std::fs;
use std::os::unix::fs::{MetadataExt, symlink};
use std::path::Path;

use presence_tests::{Ran, World};
use serde_json::Value;

use super::{BINARY, Desk, succeeded};
use crate::sessions::agent::{Agent, Event};
use crate::sessions::patient;

const EVERY_AGENT: &str = "claude codex copilot cursor gemini opencode";

const JSON: &str = r#"{
  // Mine.
  "zoom": 1.50,
  "history": "cut \ud83d",
  "hooks": {
    "SessionStart": [
      { "hooks": [{ "type": "command", "command": "other hook claude 2>/dev/null || true" }] }
    ],
    "Stop": [
      // Nothing yet.
    ]
  },
  "mcpServers": {
    "other": { "command": "é" }
  }
}
"#;
const TOML: &str = "# Mine.\nmodel = 'é' # why\n\n[mcp_servers.other]\ncommand = \"o\"\n\n[features]\nhooks = true\n";

#[test]
fn installing_twice_changes_nothing_and_uninstalling_restores_every_byte() {
    let files = [
        (".claude/settings.json", JSON),
        (".claude.json", JSON),
        (".codex/hooks.json", JSON),
        (".codex/config.toml", TOML),
        (
            ".cursor/hooks.json",
            "{\n\t\"version\": 1,\n\t\"hooks\": {\n\t\t\"stop\": [\n\t\t\t{ \"command\": \"x\" }\n\t\t]\n\t}\n}",
        ),
        (".cursor/mcp.json", JSON),
        (".gemini/settings.json", JSON),
    ];
    for (bom, newline) in [("", "\n"), ("\u{feff}", "\r\n")] {
        let desk = Desk::new();
        let originals =
            files.map(|(file, text)| (file, format!("{bom}{}", text.replace('\n', newline))));
        originals
            .iter()
            .for_each(|(file, text)| desk.write(file, text));

        assert!(
            desk.run("hooks install")
                .contains("approve the hooks in /hooks")
        );
        let installed = files.map(|(file, _)| desk.read(file));
        for text in &installed {
            assert!(text.contains(BINARY) && text.starts_with(bom), "{text}");
            assert_eq!(
                text.matches('\n').count(),
                text.matches(newline).count(),
                "{text}"
            );
        }
        assert_eq!(
            desk.run("hooks install")
                .matches("already installed")
                .count(),
            4
        );
        assert_eq!(files.map(|(file, _)| desk.read(file)), installed);

        desk.run("hooks uninstall");
        assert_eq!(files.map(|(file, _)| (file, desk.read(file))), originals);
    }
}

#[test]
fn project_files_hold_no_path_of_the_user_and_leave_without_a_trace() {
    let desk = Desk::new();
    let git = |arguments: &str| succeeded(desk.command("git").args(arguments.split(' ')));
    desk.run(&format!("hooks install --project {EVERY_AGENT}"));
    let files = git("ls-files --others");
    assert_eq!(files.lines().count(), 10, "{files}");
    for text in files.lines().map(|file| desk.read(&format!("repo/{file}"))) {
        assert!(
            text.contains("$HOME/.cargo/bin") && !text.contains(BINARY),
            "{text}"
        );
    }
    desk.write("repo/.github/CODEOWNERS", "");
    desk.run("hooks uninstall --project");
    assert_eq!(git("ls-files --others --directory"), ".github/\n");
    assert!(!desk.path("repo/.github/hooks").exists());
}

#[test]
fn the_command_finds_a_binary_that_is_not_on_path_and_hides_its_failures() {
    for (flags, file, binary) in [
        ("", ".gemini/settings.json", BINARY),
        (
            " --project",
            "repo/.gemini/settings.json",
            ".cargo/bin/presence",
        ),
    ] {
        let desk = Desk::new();
        desk.run(&format!("hooks install gemini{flags}"));
        let settings: Value = serde_json::from_str(&desk.read(file)).unwrap();
        let line = settings["hooks"]["BeforeTool"][0]["hooks"][0]["command"]
            .as_str()
            .unwrap();
        let server = &settings["mcpServers"]["presence"];
        let arguments = server["args"]
            .as_array()
            .unwrap()
            .iter()
            .map(|argument| argument.as_str().unwrap());

        desk.script(binary, "#!/bin/sh\necho \"$@\"\n");
        assert_eq!(
            succeeded(desk.command("sh").args(["-c", line])),
            "hook gemini\n"
        );
        assert_eq!(
            succeeded(
                desk.command(server["command"].as_str().unwrap())
                    .args(arguments)
            ),
            "mcp\n"
        );

        desk.script(binary, "#!/bin/sh\necho crashed >&2; exit 101\n");
        let crashed = desk.command("sh").args(["-c", line]).output().unwrap();
        assert!(
            crashed.status.success() && crashed.stderr.is_empty(),
            "{crashed:?}"
        );
    }
}

#[test]
fn a_moved_binary_is_updated_in_place() {
    let desk = Desk::new();
    desk.run(&format!("hooks install {EVERY_AGENT}"));
    let files = [
        ".codex/hooks.json",
        ".codex/config.toml",
        ".claude.json",
        ".config/opencode/plugins/presence.ts",
    ];
    let before = files.map(|file| desk.read(file));
    fs::create_dir(desk.path("it's")).unwrap();
    fs::rename(desk.path(BINARY), desk.path("it's/presence")).unwrap();
    succeeded(
        desk.command(desk.path("it's/presence"))
            .args(["hooks", "install"]),
    );
    assert!(files.iter().all(|file| !desk.read(file).contains(BINARY)));

    desk.restore_binary();
    desk.run("hooks install");
    assert_eq!(files.map(|file| desk.read(file)), before);
}

#[test]
fn a_file_that_cannot_be_edited_is_named_and_only_its_client_is_skipped() {
    let cases = [
        (".codex/config.toml", "model = 1\nmodel = 2\n", "on line 2"),
        (
            ".codex/config.toml",
            "[mcp_servers.presence]\ncommand = 'x'\n",
            "another MCP server",
        ),
        (".codex/hooks.json", "{\"a\": 1 \"b\": 2}", "not JSON"),
        (
            ".codex/hooks.json",
            "{\"hooks\": {\"Stop\": 1}}",
            "`hooks.Stop` is not a list",
        ),
    ];
    for (file, text, cause) in cases {
        let desk = Desk::new();
        desk.write(file, text);
        Ran::of(&mut desk.presence("hooks install codex gemini"))
            .fails_with(&[&format!("{file} was left alone"), cause]);
        assert_eq!(desk.read(file), text);
        assert_eq!(fs::read_dir(desk.path(".codex")).unwrap().count(), 1);
        assert!(desk.read(".gemini/settings.json").contains("hook gemini"));
    }
}

#[test]
fn links_and_permissions_are_kept() {
    let desk = Desk::new();
    desk.write("dotfiles/claude.json", "{}\n");
    desk.set_mode("dotfiles/claude.json", 0o640);
    symlink("dotfiles/claude.json", desk.path(".claude.json")).unwrap();
    desk.run("hooks install claude");
    assert!(desk.read("dotfiles/claude.json").contains("mcpServers"));
    desk.run("hooks uninstall claude");
    assert!(desk.path(".claude.json").is_symlink());
    assert_eq!(desk.read(".claude.json"), "{}\n");
    assert_eq!(
        fs::metadata(desk.path(".claude.json")).unwrap().mode() & 0o777,
        0o640
    );
}

#[test]
fn the_clients_own_variables_move_the_files() {
    let cases = [
        ("claude", "CLAUDE_CONFIG_DIR", ".claude.json"),
        ("claude", "CLAUDE_CONFIG_DIR", "settings.json"),
        ("codex", "CODEX_HOME", "hooks.json"),
        ("gemini", "GEMINI_CLI_HOME", ".gemini/settings.json"),
        ("opencode", "OPENCODE_CONFIG_DIR", "plugins/presence.ts"),
        (
            "opencode",
            "XDG_CONFIG_HOME",
            "opencode/plugins/presence.ts",
        ),
    ];
    for (client, variable, file) in cases {
        let desk = Desk::new();
        succeeded(
            desk.presence(&format!("hooks install {client}"))
                .env(variable, desk.path("moved")),
        );
        assert!(
            desk.read(&format!("moved/{file}")).contains(BINARY),
            "{variable}"
        );
    }
}

#[test]
fn a_dry_run_shows_a_diff_for_the_agents_found_and_writes_nothing() {
    let desk = Desk::new();
    Ran::of(&mut desk.presence("hooks install --dry-run")).fails_with(&["Found no coding agent"]);
    desk.script("bin/gemini", "");
    let report = desk.run("hooks install --dry-run");
    assert!(
        report.starts_with("gemini: would be installed\n--- /dev/null\n"),
        "{report}"
    );
    assert!(report.contains("+    \"BeforeTool\": ["), "{report}");
    assert!(!desk.path(".gemini").exists());
}

#[test]
fn doctor_tells_missing_unheard_working_outdated_and_stale_hooks_apart() {
    let machine = patient(World::default().machine("desk"));
    machine.up(&[]);
    let settings = Path::new(&machine.environment["HOME"]).join(".gemini/settings.json");
    fs::create_dir(settings.parent().unwrap()).unwrap();
    let diagnosis = || machine.run(&["doctor"]).stdout;
    let remedy = "`presence hooks install gemini`";
    assert!(diagnosis().contains(remedy));

    machine.ok(&["hooks", "install", "gemini"]);
    assert!(diagnosis().contains("gemini: installed, but never heard from"));
    Agent::new(&machine, "gemini", "g").send(Event::Start);
    assert!(diagnosis().contains("gemini: installed\n"));

    let installed = fs::read_to_string(&settings).unwrap();
    let mut released: Value = serde_json::from_str(&installed).unwrap();
    released["hooks"]["BeforeTool"]
        .as_array_mut()
        .unwrap()
        .pop();
    fs::write(&settings, released.to_string()).unwrap();
    assert!(diagnosis().contains("gemini: The hooks are outdated"));
    machine.ok(&["hooks", "install", "gemini"]);
    let renewed: Value = serde_json::from_slice(&fs::read(&settings).unwrap()).unwrap();
    assert_eq!(renewed, serde_json::from_str::<Value>(&installed).unwrap());

    fs::write(
        &settings,
        fs::read_to_string(&settings)
            .unwrap()
            .replace("/presence hook", "/old/presence hook"),
    )
    .unwrap();
    assert!(diagnosis().contains("another `presence` binary"));
}
