//! How each client is wired, for `presence doctor`.

use std::path::Path;

use anyhow::Result;

use super::change::{Plan, Step};
use super::hooks::Target;
use super::launcher::this_program;
use super::{Action, git, heard, places};
use crate::agents::Client;
use crate::agents::setup::Scope;
use crate::api::{Check, Outcome};
use crate::settings::home::Home;

/// The best first.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Wiring {
    Installed,
    /// They run, but lack something that this version installs. With the command that adds it.
    Outdated(String),
    /// With the cause and its remedy, in one message.
    Faulty(String),
}

/// For the agents found on this machine, and for the guard of the checkout at `root` if it has one.
pub fn checks(home: &Home, root: &Path) -> Vec<Check> {
    let project = Scope::Project(root);
    let agents = Client::all()
        .filter(|client| places::is_present(*client, Scope::User))
        .map(|client| {
            let best = [Scope::User, project]
                .into_iter()
                .filter_map(|scope| wiring(Target::Agent(client), scope))
                .min();
            let install = format!("`presence hooks install {}`", client.name());
            let finding = match best {
                Some(Wiring::Installed) if !heard::has_run(home, client) => {
                    let approval = client.approval(Scope::User);
                    (
                        Outcome::Warn,
                        format!(
                            "installed, but never heard from. If you have used it since: {approval}"
                        ),
                    )
                }
                Some(wiring) => wiring.finding(),
                None if places::has_program(client) => (
                    Outcome::Fail,
                    format!("No hooks are installed. Run {install}."),
                ),
                None => (
                    Outcome::Skipped,
                    format!("only its settings folder is here. If you use it, run {install}."),
                ),
            };
            (client.name(), finding)
        });
    let guard = match git::gap(root) {
        Ok(Some(gap)) => Some((Outcome::Warn, gap)),
        _ => wiring(Target::Git, project).map(Wiring::finding),
    };
    let guard = guard.map(|finding| (Target::Git.name(), finding));
    let check =
        |(name, (outcome, detail))| Check::new("hooks", outcome, format!("{name}: {detail}"));
    let mut checks: Vec<_> = agents.chain(guard).map(check).collect();
    if checks.is_empty() {
        checks.push(Check::new(
            "hooks",
            Outcome::Skipped,
            "no coding agent was found on this machine",
        ));
    }
    checks
}

impl Wiring {
    fn finding(self) -> (Outcome, String) {
        match self {
            Self::Installed => (Outcome::Ok, "installed".into()),
            Self::Outdated(install) => (
                Outcome::Warn,
                format!("The hooks are outdated or incomplete. Run {install}."),
            ),
            Self::Faulty(advice) => (Outcome::Fail, advice),
        }
    }
}

/// `None` when nothing of ours is there.
fn wiring(target: Target, scope: Scope) -> Option<Wiring> {
    let examine = || -> Result<Option<Wiring>> {
        let removal = target.plan(Action::Uninstall, scope)?;
        if removal.steps.is_empty() {
            return Ok(None);
        }
        if target.plan(Action::Install, scope)?.steps.is_empty() {
            return Ok(Some(Wiring::Installed));
        }
        let is_shared = matches!((target, scope), (Target::Agent(_), Scope::Project(_)));
        let install = format!(
            "`presence hooks install {}{}`",
            target.name(),
            if is_shared { " --project" } else { "" }
        );
        Ok(Some(match is_shared || starts_this_program(&removal)? {
            true => Wiring::Outdated(install),
            false => Wiring::Faulty(format!(
                "The hooks start another `presence` binary. Run {install}."
            )),
        }))
    };
    examine().unwrap_or_else(|error| Some(Wiring::Faulty(format!("{error:#}"))))
}

fn starts_this_program(removal: &Plan) -> Result<bool> {
    // Each kind of file quotes a path in its own way, but keeps its letters.
    let letters = |text: &str| text.replace(|letter: char| !letter.is_alphanumeric(), "");
    let program = letters(&this_program()?);
    let names_it = |text: &str| letters(text).contains(&program);
    let is_hook = |line: &&str| line.starts_with('-') && line.contains(" hook ");
    let mut diffs = removal.steps.iter().map(Step::preview);
    Ok(diffs.all(|diff| names_it(&diff) && diff.lines().filter(is_hook).all(names_it)))
}
