//! `presence service install|uninstall`: keeps the daemon running from login on.

mod handover;
mod manager;
#[cfg(test)]
mod tests;

use std::env;
use std::io::{self, Write};
use std::path::Path;

use anyhow::{Result, bail};
use clap::{Args, Subcommand};
pub use handover::start_service;
use manager::{Call, Manager, Service};
use presence_system::error::Error;
use presence_system::short_hash;

use super::change::{Access, Change};
use super::{Action, program};
use crate::agents::setup;

/// A service starts without the shell's environment. These decide where the daemon keeps its state.
const CARRIED_FOLDERS: [&str; 3] = ["PRESENCE_HOME", "XDG_CONFIG_HOME", "XDG_DATA_HOME"];
/// These decide which address the daemon binds, and where it finds git and credential helpers.
const CARRIED_SETTINGS: [&str; 2] = ["PRESENCE_BIND", "PATH"];
/// These name the proxy for git and for links. An address in them may hold a password.
const CARRIED_PROXIES: [&str; 8] = [
    "ALL_PROXY",
    "HTTPS_PROXY",
    "HTTP_PROXY",
    "NO_PROXY",
    "all_proxy",
    "https_proxy",
    "http_proxy",
    "no_proxy",
];
/// These name the certificates that git and links trust, and the one that git shows.
const CARRIED_CERTIFICATES: [&str; 8] = [
    "CURL_CA_BUNDLE",
    "GIT_PROXY_SSL_CAINFO",
    "GIT_SSL_CAINFO",
    "GIT_SSL_CAPATH",
    "GIT_SSL_CERT",
    "GIT_SSL_KEY",
    "SSL_CERT_DIR",
    "SSL_CERT_FILE",
];

#[derive(Args)]
pub struct ServiceCommand {
    #[command(subcommand)]
    verb: Verb,
}

#[derive(Subcommand)]
enum Verb {
    /// Start the daemon now and at every login
    Install(Options),
    /// Stop the service and remove it; the daemon then starts on demand
    Uninstall(Options),
}

#[derive(Args)]
struct Options {
    /// Show the file and the commands without changing anything
    #[arg(long)]
    dry_run: bool,
}

impl ServiceCommand {
    pub fn run(self) -> Result<()> {
        match self.verb {
            Verb::Install(options) => options.run(Action::Install),
            Verb::Uninstall(options) => options.run(Action::Uninstall),
        }
    }
}

impl Options {
    fn run(&self, action: Action) -> Result<()> {
        let manager = Manager::NATIVE;
        let service = this_service()?;
        if action == Action::Install && !self.dry_run {
            program::update_copy()?;
        }
        self.carry_out(
            action,
            manager,
            &service,
            &manager.file(&service.name)?,
            &mut io::stdout(),
            execute,
        )
    }

    fn carry_out(
        &self,
        action: Action,
        manager: Manager,
        service: &Service,
        path: &Path,
        out: &mut dyn Write,
        mut execute: impl FnMut(&Call) -> Result<()>,
    ) -> Result<()> {
        let mut run_all = |calls: &[Call], out: &mut dyn Write| -> Result<()> {
            for call in calls {
                if self.dry_run {
                    writeln!(out, "run {}", call.line())?;
                } else {
                    execute(call)?;
                }
            }
            Ok(())
        };
        let text = if action == Action::Install {
            manager.definition(service)
        } else {
            String::new()
        };
        let change = Change::prepare(path, Access::Secret, |_| Ok(text))?;
        if action == Action::Uninstall && change.is_none() {
            return Ok(writeln!(out, "The service is not installed.")?);
        }
        let commands = manager.commands(action, service, path);
        run_all(&commands.before, out)?;
        if let Some(change) = change {
            let report = if self.dry_run {
                without_passwords(&change.diff())
            } else {
                change.apply()? + "\n"
            };
            write!(out, "{report}")?;
        }
        run_all(&commands.after, out)?;
        if !self.dry_run {
            let outcome = match action {
                Action::Install => "The daemon now runs as a service, and starts when you log in.",
                Action::Uninstall => "The service is removed. The daemon starts on demand.",
            };
            writeln!(out, "{outcome}")?;
        }
        Ok(())
    }
}

/// Hides the user and password of each proxy. A preview may well end up in a log.
fn without_passwords(diff: &str) -> String {
    let hide = |line: &str| {
        let name = CARRIED_PROXIES.iter().find(|name| line.contains(*name))?;
        let (start, value) = line.split_once(name)?;
        let (_, host) = value.rsplit_once('@')?;
        Some(format!("{start}{name} ***@{host}"))
    };
    diff.split_inclusive('\n')
        .map(|line| hide(line).unwrap_or_else(|| line.to_owned()))
        .collect()
}

fn execute(call: &Call) -> Result<()> {
    let cause = match call.command().status() {
        _ if call.may_fail => return Ok(()),
        Ok(status) if status.success() => return Ok(()),
        Ok(status) => status.to_string(),
        Err(error) => error.to_string(),
    };
    bail!(
        Error::system(format!("`{}` failed ({cause})", call.line())).hint(
            "Run this from a login session, or go without a service: the daemon starts on demand."
        )
    )
}

fn this_service() -> Result<Service> {
    let settings = [&CARRIED_SETTINGS[..], &CARRIED_PROXIES].concat();
    let settings = settings.into_iter().map(|name| (name, env::var(name).ok()));
    let environment = folders()
        .into_iter()
        .chain(settings)
        .chain(paths(CARRIED_CERTIFICATES))
        .filter_map(|(name, value)| Some((name, value?)))
        .collect();
    Ok(Service {
        name: service_name(),
        program: program::lasting_path()?,
        environment,
    })
}

fn folders() -> [(&'static str, Option<String>); 3] {
    paths(CARRIED_FOLDERS)
}

fn paths<const N: usize>(names: [&'static str; N]) -> [(&'static str, Option<String>); N] {
    names.map(|name| {
        (
            name,
            setup::variable(name).map(|path| path.display().to_string()),
        )
    })
}

/// Each home has its own daemon, and so its own service.
fn service_name() -> String {
    setup::variable("PRESENCE_HOME").map_or("presence".to_owned(), |home| {
        format!(
            "presence-{}",
            short_hash(home.as_os_str().as_encoded_bytes())
        )
    })
}
