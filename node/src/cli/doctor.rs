//! `presence doctor`: the checks that need no daemon, around those that the daemon makes.

use std::process::ExitCode;

use anyhow::Result;
use serde_json::json;

use super::{Format, node, print, print_json};
use crate::api::{Check, Command, Outcome, SCHEMA};
use crate::git::Repository;
use crate::home::Home;
use crate::wiring::{self, Wiring};
use crate::{client, render, settings};

pub fn run(format: Format) -> Result<ExitCode> {
    let repository = Repository::current()?;
    let fail = |name, error: anyhow::Error| Check::new(name, Outcome::Fail, format!("{error:#}"));
    let home = Home::locate()?;

    // A daemon that hangs would hold the longer request for ever.
    let room = node::status(&home)
        .map(|_| client::call(Command::Doctor).and_then(|answer| client::parse::<Vec<Check>>(&answer)));
    let mut checks = match (room, node::status(&home).map(|status| status.pid)) {
        (Ok(room), Ok(Some(pid))) => {
            let daemon = Check::new("daemon", Outcome::Ok, format!("running as pid {pid}"));
            std::iter::once(daemon).chain(room.unwrap_or_else(|error| vec![fail("remote", error)])).collect()
        }
        (Err(error) | Ok(Err(error)), _) | (_, Err(error)) => vec![fail("daemon", error)],
        (Ok(Ok(_)), Ok(None)) => vec![fail("daemon", client::Departed.into())],
    };
    let switched_off = settings::switched_off(&repository.root);
    checks.extend(switched_off.map(|reason| {
        Check::new("switch", Outcome::Fail, format!("{reason}. Remove that setting to use Presence here."))
    }));
    checks.extend(check_hooks(&repository));

    let ok = checks.iter().all(|check| check.outcome != Outcome::Fail);
    if format.json {
        print_json(&json!({"schema": SCHEMA, "ok": ok, "checks": checks}).to_string())?;
    } else {
        print(&render::checks(&checks))?;
    }
    Ok(if ok { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

fn check_hooks(repository: &Repository) -> Vec<Check> {
    let clients = wiring::status(Some(&repository.root));
    let none = clients
        .is_empty()
        .then(|| Check::new("hooks", Outcome::Skipped, "no coding agent was found on this machine"));
    let checks = clients.into_iter().map(|client| match client.wiring {
        Wiring::Installed => Check::new("hooks", Outcome::Ok, format!("{}: installed", client.name)),
        Wiring::Faulty(advice) => Check::new("hooks", Outcome::Fail, format!("{}: {advice}", client.name)),
    });
    checks.chain(none).collect()
}
