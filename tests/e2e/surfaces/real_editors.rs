//! Real editors, set up as the manual says, in a network namespace that has only loopback.
//!
//! ```sh
//! micromamba create -y -p /opt/editors -c conda-forge nvim code-server
//! PATH="/opt/editors/bin:$PATH" cargo test --workspace --test e2e real_editors -- --ignored
//! ```
//!
//! The manual's picture is left in `target/tmp/editor.png`.

use std::path::Path;
use std::{env, fs};

use presence_tests::{Ran, Running, binary, eventually};
use serde_json::json;

use super::browser::Browser;
use super::lsp::team_with_a_change;
use super::tmux::Tmux;
use crate::hosts::{await_port, isolated};
use crate::sessions::{SOURCE, text, with_line};

const PORT: u16 = 8443;

#[test]
#[ignore = "needs root, and Neovim 0.11 or later"]
fn neovim_marks_the_lines_and_mutes_them() {
    isolated(|world| {
        let [desk, _laptop] = team_with_a_change(world);
        let manual = include_str!("../../../docs/views.md");
        let settings = manual
            .split("```lua\n")
            .nth(1)
            .unwrap()
            .split("```")
            .next()
            .unwrap();
        fs::write(world.path("init.lua"), settings).unwrap();
        let tmux = Tmux::start(
            &desk,
            &format!("nvim -u {:?} {SOURCE}", world.path("init.lua")),
        );
        tmux.shows(&["An edit here would conflict with the work of"], &[]);
        tmux.press(&["ggOnew", "Escape", "6GA ours", "Escape"]);
        tmux.shows(
            &["These lines conflict with the work of"],
            &["An edit here"],
        );
        tmux.press(&["K"]);
        tmux.shows(&["Their task: Fix the login redirect"], &[]);

        tmux.press(&[":w", "Enter"]);
        desk.sees_session("it is saved", |session| {
            session["overlaps"][0]["level"] == "lines"
        });
        // The action comes with the marks that follow the save.
        let menu = || {
            // Sent together, Escape and `g` would be read as Alt-g, and an open menu would stay open.
            for keys in ["Escape", "gra"] {
                tmux.press(&[keys]);
                std::thread::sleep(std::time::Duration::from_millis(300));
            }
            tmux.run(&["capture-pane", "-p"])
        };
        eventually("muting is offered", menu, |screen| {
            screen.contains("2: Mute this file's overlap")
        });
        tmux.press(&["2", "Enter"]);
        eventually(
            "it is muted",
            || desk.json(&["overlap"]),
            |found| found["overlaps"][0]["muted"] == true,
        );
    });
}

#[test]
#[ignore = "needs root, npm, chromium and code-server"]
fn the_extension_marks_the_lines_and_shows_the_counts_in_code_server() {
    let vsix = Path::new(env!("CARGO_TARGET_TMPDIR")).join("presence.vsix");
    // Outside the namespace, since npm needs the network.
    if env::var_os(crate::hosts::ISOLATED).is_none() {
        let build = concat!(env!("CARGO_MANIFEST_DIR"), "/../node/editor/build");
        Ran::of(std::process::Command::new(build).arg(&vsix)).ok();
    }
    isolated(|world| {
        let [mut desk, _laptop] = team_with_a_change(world);
        desk.set("EXTENSIONS_GALLERY", "{}");
        desk.write(SOURCE, with_line(&desk, 5, "ours"));
        // The editor takes its PATH from a login shell.
        let settings = json!({
            "presence.path": binary("presence"),
            "telemetry.telemetryLevel": "off",
            "chat.disableAIFeatures": true,
            "workbench.secondarySideBar.defaultVisibility": "hidden",
        });
        for scope in ["Machine", "User"].map(|scope| world.path("data").join(scope)) {
            fs::create_dir_all(&scope).unwrap();
            fs::write(scope.join("settings.json"), settings.to_string()).unwrap();
        }
        let code_server = || {
            let mut command = desk.command("code-server");
            command
                .arg("--extensions-dir")
                .arg(world.path("extensions"))
                .arg("--user-data-dir")
                .arg(world.path("data"));
            command
        };
        Ran::of(code_server().arg("--install-extension").arg(&vsix)).ok();
        let flags = "--auth none --disable-telemetry --disable-update-check --disable-workspace-trust --bind-addr";
        let _server = Running::start(
            code_server()
                .args(flags.split(' '))
                .arg(format!("127.0.0.1:{PORT}")),
        );
        await_port(PORT);

        let folder = desk.repo.display();
        let open = json!([[
            "openFile",
            format!("vscode-remote://127.0.0.1:{PORT}{folder}/{SOURCE}")
        ]]);
        let mut page = Browser::open(
            world,
            &format!("http://127.0.0.1:{PORT}/?folder={folder}&payload={open}"),
        );
        page.resize(1100, 480);
        let has = |page: &mut Browser, selector: &str, phrase: &str| {
            let texts = format!(
                "[...document.querySelectorAll({selector:?})].map((it) => it.textContent).join()"
            );
            eventually(
                phrase,
                || page.evaluate(&texts),
                |seen| seen.is_string() && text(seen).contains(phrase),
            );
        };
        has(
            &mut page,
            ".statusbar-item",
            "1 here, 1 elsewhere, 1 collision",
        );
        page.shows(".view-overlays .squiggly-info", &[""]);
        let mut at = page.press("document.querySelector('.view-overlays .squiggly-info')");
        page.release(at.clone());
        (at["type"], at["button"]) = ("mouseMoved".into(), "none".into());
        page.call("Input.dispatchMouseEvent", at);
        has(&mut page, ".monaco-hover", "login");

        let picture = page.call("Page.captureScreenshot", json!({}));
        let mut decode = world.command("sh");
        decode
            .args(["-c", r#"base64 -d >"$0""#])
            .arg(vsix.with_file_name("editor.png"));
        Ran::with_input(&mut decode, text(&picture["data"])).ok();
    });
}
