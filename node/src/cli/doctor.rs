//! `presence doctor`: the checks that need no daemon, around those that the daemon makes.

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
    let switched_off = settings::switched_off(&repository.root);
    checks.extend(switched_off.map(|reason| {
        Check::new(
            "switch",
            Outcome::Fail,
            format!("{reason}. Remove that setting to use Presence here."),
        )
    }));
    checks.extend(install::checks(&home, &repository.root));
    checks.extend(check_timeouts(&home));

    let ok = checks.iter().all(|check| check.outcome != Outcome::Fail);
    let printed = if format.json {
        print_json(&json!({"schema": SCHEMA, "ok": ok, "checks": checks}).to_string())
    } else {
        print(&render::checks(&checks))
    };
    // This comes first, since a closed pipe would count as a success.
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
    // A daemon that hangs would hold the longer request for ever.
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

/// A hook that missed only news is no cause for a warning: the next one brings it.
fn check_timeouts(home: &Home) -> Option<Check> {
    let counted = timeouts::count(home, now());
    let outcome = if counted.unchecked > 0 {
        Outcome::Warn
    } else {
        Outcome::Ok
    };
    render::hook_timeouts(counted).map(|detail| Check::new("timeouts", outcome, detail))
}
