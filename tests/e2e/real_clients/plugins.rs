//! Our plugin, installed by the client's own commands, alone and beside the hooks of `hooks install`.

use std::fs;
use std::path::Path;
use std::process::Command;

use presence_tests::{Machine, Ran, binary};
use serde_json::json;

use super::clients::Client;
use super::model::Model;
use super::streams::Output;
use super::{Agent, OnPath, PEERS_TASK, hold, program, team};
use crate::room::support::script;

const TASK: &str = "Write the notes";

/// Makes the client's command, with the plugin installed.
fn with_plugin(client: Client, machine: &Machine, model: &Model) -> Command {
    let mut command = Agent::command(client, machine, model);
    let marketplace = Path::new(env!("CARGO_MANIFEST_DIR")).parent().unwrap();
    let marketplace = marketplace.to_str().unwrap();
    let install = match client {
        Client::Codex => "add",
        _ => "install",
    };
    client.allow_plugins(&mut command, machine, &model.url);
    for step in [
        &["marketplace", "add", marketplace][..],
        &[install, "presence@presence"],
    ] {
        let mut plugin = machine.command(program(client));
        let variables = command.get_envs();
        plugin.envs(variables.filter_map(|(name, value)| Some((name, value?))));
        Ran::of(plugin.arg("plugin").args(step)).ok();
    }
    command
}

pub fn works_alone_and_yields_to_installed_hooks(client: Client) {
    let (_relay, desk, laptop) = team();
    hold(&desk, "held.md");
    // This stands in the place of our copy of the program, and notes what the plugin's hooks say.
    fs::create_dir(desk.home.join("bin")).unwrap();
    let real = binary("presence");
    let real = real.display();
    let noting = format!(
        r#"[ "$1" = hook ] || exec '{real}' "$@"; said=$('{real}' "$@"); printf %s "$said" | tee -a "$0.said""#
    );
    script(desk.home.join("bin/presence"), &noting);
    let said = desk.home.join("bin/presence.said");

    for has_hooks_too in [false, true] {
        let model = Model::start();
        let command = with_plugin(client, &desk, &model);
        if has_hooks_too {
            desk.ok(&["hooks", "install", client.name()]);
        } else {
            let doctor = desk.run(&["doctor"]).stdout;
            assert!(doctor.contains("installed as a plugin"), "{doctor}");
        }
        let mut agent = Agent::spawn(command, client, &desk, OnPath::No);
        let turn = agent.next_turn(&model);
        assert_eq!(turn.request.to_string().matches(PEERS_TASK).count(), 1);
        turn.answer(&client.create(&desk.repo.join("held.md")));

        let turn = agent.next_turn(&model);
        assert!(turn.request.to_string().contains("presence release"));
        let task = format!("{TASK}, with hooks: {has_hooks_too}");
        turn.answer(&client.call_plugin("announce", json!({"task": task})));

        let turn = agent.next_turn(&model);
        let platform = laptop.sees(&task)["platform"].to_string();
        assert!(platform.contains(client.name()), "{platform}");
        turn.answer(&Output::Text("Done."));
        agent.exits();
        assert_eq!(fs::read_to_string(&said).unwrap().is_empty(), has_hooks_too);
        fs::remove_file(&said).unwrap();
    }
}
