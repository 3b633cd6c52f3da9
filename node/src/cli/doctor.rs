//! `presence doctor`: reports the daemon's checks, together with those that need no daemon.

use std::process::ExitCode;

use anyhow::Result;
use presence_repo::git::Repository;
use presence_system::now;
use serde_json::json;

use super::{Format, node, print, print_json, worded};
use crate::api::{Check, Outcome, SCHEMA, client, request};
use crate::cli::hook::timeouts;
use crate::settings::home::Home;
use crate::views::render;
use crate::{install, settings};

pub fn run(format: Format) -> Result<ExitCode> {
    let repository = Repository::current()?;
    let home = Home::locate()?;
    let mut checks = check_daemon(&home).unwrap_or_else(|error| vec![failed("daemon", &error)]);
    if let Some(reason) = settings::switched_off(&repository.root) {
        let detail = format!("{reason}. Remove that setting to use Presence here.");
        checks.push(Check::new("switch", Outcome::Fail, detail));
    }
    checks.extend(install::checks(&home, &repository.root));
    checks.extend(check_timeouts(&home));

    let ok = checks.iter().all(|check| check.outcome != Outcome::Fail);
    let printed = if format.json {
        print_json(&json!({"schema": SCHEMA, "ok": ok, "checks": checks}).to_string())
    } else {
        print(&render::checks(&checks))
    };
    // The verdict comes before a failure to print, since a closed pipe would count as a success.
    if !ok {
        return Ok(ExitCode::FAILURE);
    }
    printed.map(|()| ExitCode::SUCCESS)
}

fn failed(name: &str, error: &anyhow::Error) -> Check {
    Check::new(name, Outcome::Fail, worded(error))
}

/// Fails when there is no daemon to ask.
fn check_daemon(home: &Home) -> Result<Vec<Check>> {
    // `Doctor` has no time limit, so a request that has one first rules out a daemon that hangs.
    node::status(home)?;
    let room = client::ask(request::Doctor).and_then(|answer| answer.parse());
    let Some(pid) = node::status(home)?.pid else {
        return Err(room.err().unwrap_or_else(|| client::departed().into()));
    };
    let mut checks = room.unwrap_or_else(|error| vec![failed("remote", &error)]);
    checks.insert(
        0,
        Check::new("daemon", Outcome::Ok, format!("running as pid {pid}")),
    );
    Ok(checks)
}

/// Warns only of unchecked edits. A hook that merely missed some news is harmless, since the next
/// hook brings it.
fn check_timeouts(home: &Home) -> Option<Check> {
    let counted = timeouts::count(home, now());
    let outcome = if counted.unchecked > 0 {
        Outcome::Warn
    } else {
        Outcome::Ok
    };
    render::hook_timeouts(counted).map(|detail| Check::new("timeouts", outcome, detail))
}
