//! `presence hooks install|uninstall`.

use std::env;
use std::io::{self, Write};
use std::sync::LazyLock;

use anyhow::{Result, bail, ensure};
use clap::builder::PossibleValue;
use clap::{Args, Subcommand, ValueEnum};
use presence_system::error::Error;

use super::change::ChangeSet;
use super::{Action, agent, git, heard, places, program};
use crate::agents::Client;
use crate::agents::setup::Scope;
use crate::settings::home::Home;

#[derive(Args)]
pub struct HooksCommand {
    #[command(subcommand)]
    verb: Verb,
}

#[derive(Subcommand)]
enum Verb {
    /// Add Presence's hooks and MCP server to your coding agents' settings
    Install(Options),
    /// Take Presence's hooks and MCP server out of those settings
    Uninstall(Options),
}

#[derive(Args)]
struct Options {
    /// Default: every agent found. `git` is this repository's pre-commit guard, and must be named
    #[arg(value_name = "CLIENT")]
    targets: Vec<Target>,
    /// Use this repository's settings files, which a team can commit, instead of your own
    #[arg(long)]
    project: bool,
    /// Show the changes without making them
    #[arg(long)]
    dry_run: bool,
}

#[derive(Clone, Copy)]
pub(super) enum Target {
    Agent(Client),
    Git,
}

impl Target {
    pub(super) fn name(self) -> &'static str {
        match self {
            Self::Agent(client) => client.name(),
            Self::Git => "git",
        }
    }

    pub(super) fn changes(self, action: Action, scope: Scope) -> Result<ChangeSet> {
        match (self, scope) {
            (Self::Agent(client), _) => agent::changes(action, client, scope),
            (Self::Git, Scope::Project(root)) => git::changes(action, root),
            (Self::Git, Scope::User) => {
                git::changes(action, &places::checkout_root(&env::current_dir()?)?)
            }
        }
    }
}

impl ValueEnum for Target {
    fn value_variants<'a>() -> &'a [Self] {
        static ALL: LazyLock<Vec<Target>> = LazyLock::new(|| {
            Client::all()
                .map(Target::Agent)
                .chain([Target::Git])
                .collect()
        });
        &ALL
    }

    fn to_possible_value(&self) -> Option<PossibleValue> {
        Some(PossibleValue::new(self.name()))
    }
}

impl HooksCommand {
    pub fn run(self) -> Result<()> {
        match self.verb {
            Verb::Install(options) => options.run(Action::Install),
            Verb::Uninstall(options) => options.run(Action::Uninstall),
        }
    }
}

impl Options {
    /// One client's broken file does not hold up the others.
    fn run(&self, action: Action) -> Result<()> {
        let root = if self.project {
            Some(places::checkout_root(&env::current_dir()?)?)
        } else {
            None
        };
        let scope = match &root {
            Some(root) => Scope::Project(root),
            None => Scope::User,
        };
        if action == Action::Install && !self.dry_run {
            program::update_copy()?;
        }
        let mut failures = Vec::new();
        for target in self.targets(action, scope)? {
            match target
                .changes(action, scope)
                .and_then(|changes| self.carry_out(action, target, changes))
            {
                Ok((report, shortfall)) => {
                    write!(io::stdout(), "{report}")?;
                    failures.extend(shortfall.map(|error| format!("{error:#}")));
                }
                Err(error) => failures.push(format!("{error:#}")),
            }
        }
        ensure!(failures.is_empty(), failures.join("\n"));
        Ok(())
    }

    fn targets(&self, action: Action, scope: Scope) -> Result<Vec<Target>> {
        if !self.targets.is_empty() {
            return Ok(self.targets.clone());
        }
        let wanted =
            |client: &Client| action == Action::Uninstall || places::is_present(*client, scope);
        let found: Vec<Target> = Client::all().filter(wanted).map(Target::Agent).collect();
        if found.is_empty() {
            let names = Client::all()
                .map(|client| client.name())
                .collect::<Vec<_>>()
                .join("|");
            bail!(
                Error::not_found("Found no coding agent on this machine")
                    .hint(format!("Name one: `presence hooks install {names}`."))
            );
        }
        Ok(found)
    }

    /// Returns the report, and why the job is still not done.
    fn carry_out(
        &self,
        action: Action,
        target: Target,
        changes: ChangeSet,
    ) -> Result<(String, Option<Error>)> {
        let outcome = match (action, changes.steps.is_empty(), self.dry_run) {
            _ if changes.shortfall.is_some() => "not installed",
            (Action::Install, true, _) => "already installed",
            (Action::Install, false, true) => "would be installed",
            (Action::Install, false, false) => "installed",
            (Action::Uninstall, true, _) => "not installed",
            (Action::Uninstall, false, true) => "would be uninstalled",
            (Action::Uninstall, false, false) => "uninstalled",
        };
        let mut report = format!("{}: {outcome}\n", target.name());
        for step in &changes.steps {
            if self.dry_run {
                report += &step.preview();
            } else {
                report += &format!("  {}\n", step.apply()?);
            }
        }
        if !changes.steps.is_empty() {
            if !self.dry_run
                && let Target::Agent(client) = target
                && let Ok(home) = Home::locate()
            {
                heard::forget(&home, client);
            }
            report.extend(changes.notes.iter().map(|note| format!("  {note}\n")));
        }
        Ok((report, changes.shortfall))
    }
}
