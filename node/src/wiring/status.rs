//! How each client is wired, for `presence doctor`.

use std::path::Path;

use anyhow::Result;

use super::Action;
use super::hooks::Target;
use super::places;
use crate::agents::Client;
use crate::agents::setup::Scope;

#[derive(Debug)]
pub struct ClientStatus {
    /// As `presence hooks install` spells it.
    pub name: &'static str,
    pub wiring: Wiring,
}

#[derive(Debug, PartialEq, Eq)]
pub enum Wiring {
    /// Whether the user has approved the hooks is known only to the client.
    Installed,
    /// With the cause and its remedy, in one message.
    Faulty(String),
}

/// The agents found on this machine, and the guard of the checkout at `project` if it has one.
pub fn status(project: Option<&Path>) -> Vec<ClientStatus> {
    let project = project.map(Scope::Project);
    let agents = Client::all().filter(|client| places::is_present(*client, Scope::User)).map(|client| {
        let name = client.name();
        let in_scopes = [Some(Scope::User), project].into_iter().flatten();
        let mut found: Vec<Wiring> =
            in_scopes.filter_map(|scope| wiring(Target::Agent(client), scope)).collect();
        found.sort_by_key(|wiring| *wiring != Wiring::Installed);
        let missing =
            || Wiring::Faulty(format!("No hooks are installed. Run `presence hooks install {name}`."));
        ClientStatus { name, wiring: found.into_iter().next().unwrap_or_else(missing) }
    });
    let guard = project.and_then(|scope| wiring(Target::Git, scope));
    agents.chain(guard.map(|wiring| ClientStatus { name: Target::Git.name(), wiring })).collect()
}

/// `None` when nothing of ours is there.
fn wiring(target: Target, scope: Scope) -> Option<Wiring> {
    let is_done = |action| target.plan(action, scope).map(|plan| plan.steps.is_empty());
    let examine = || -> Result<Option<Wiring>> {
        if is_done(Action::Uninstall)? {
            return Ok(None);
        }
        if is_done(Action::Install)? {
            return Ok(Some(Wiring::Installed));
        }
        let flag =
            if matches!((target, scope), (Target::Agent(_), Scope::Project(_))) { " --project" } else { "" };
        Ok(Some(Wiring::Faulty(format!(
            "The hooks are incomplete or start another `presence` binary. Run `presence hooks install {}{flag}`.",
            target.name()
        ))))
    };
    examine().unwrap_or_else(|error| Some(Wiring::Faulty(format!("{error:#}"))))
}
