//! Checks whether each client's hooks are installed, for `presence doctor`.

use std::path::Path;

use anyhow::Result;

use super::change::{ChangeSet, Step};
use super::hooks::Target;
use super::{Action, git, heard, places, plugin, program};
use crate::agents::Client;
use crate::agents::setup::Scope;
use crate::api::{Check, Outcome};
use crate::settings::home::Home;

/// The state of a client's hooks. The variants are ordered from best to worst.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Installation {
    Installed,
    /// The hooks run, but lack something that this version installs. It holds the command that adds
    /// it.
    Outdated(String),
    /// The hooks do not work. It holds the cause and its remedy, in one message.
    Faulty(String),
}

/// Checks the agents found on this machine, and the commit guard of the checkout at `root` if it
/// has one.
pub fn checks(home: &Home, root: &Path) -> Vec<Check> {
    let project = Scope::Project(root);
    let agents = Client::all()
        .filter(|client| places::is_present(*client, Scope::User))
        .map(|client| {
            let best = [Scope::User, project]
                .into_iter()
                .filter_map(|scope| installation(Target::Agent(client), scope))
                .min();
            let install = format!("`presence hooks install {}`", client.name());
            let verdict = match best {
                Some(Installation::Installed) if !heard::has_run(home, client) => {
                    let approval = client.approval(Scope::User);
                    (
                        Outcome::Warn,
                        format!(
                            "installed, but never heard from. If you have used it since: {approval}"
                        ),
                    )
                }
                Some(installation) => installation.verdict(),
                None if plugin::is_enabled(client) => (Outcome::Ok, "installed as a plugin".into()),
                None if places::has_program(client) => (
                    Outcome::Fail,
                    format!("No hooks are installed. Run {install}."),
                ),
                None => (
                    Outcome::Skipped,
                    format!("only its settings folder is here. If you use it, run {install}."),
                ),
            };
            (client.name(), verdict)
        });
    let guard = match git::gap(root) {
        Ok(Some(gap)) => Some((Outcome::Warn, gap)),
        _ => installation(Target::Git, project).map(Installation::verdict),
    };
    let guard = guard.map(|verdict| (Target::Git.name(), verdict));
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

impl Installation {
    fn verdict(self) -> (Outcome, String) {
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

/// Returns `None` when nothing of ours is installed.
fn installation(target: Target, scope: Scope) -> Option<Installation> {
    let examine = || -> Result<Option<Installation>> {
        let removal = target.changes(Action::Uninstall, scope)?;
        if removal.steps.is_empty() {
            return Ok(None);
        }
        if target.changes(Action::Install, scope)?.steps.is_empty() {
            return Ok(Some(Installation::Installed));
        }
        let is_shared = matches!((target, scope), (Target::Agent(_), Scope::Project(_)));
        let install = format!(
            "`presence hooks install {}{}`",
            target.name(),
            if is_shared { " --project" } else { "" }
        );
        if is_shared || starts_this_program(&removal)? {
            return Ok(Some(Installation::Outdated(install)));
        }
        let advice = format!("The hooks start another `presence` binary. Run {install}.");
        Ok(Some(Installation::Faulty(advice)))
    };
    examine().unwrap_or_else(|error| Some(Installation::Faulty(format!("{error:#}"))))
}

fn starts_this_program(removal: &ChangeSet) -> Result<bool> {
    // Each kind of file quotes a path in its own way, but keeps its letters.
    let letters = |text: &str| text.replace(|letter: char| !letter.is_alphanumeric(), "");
    let program = letters(&program::lasting_path()?);
    let names_it = |text: &str| letters(text).contains(&program);
    let is_hook = |line: &&str| line.starts_with('-') && line.contains(" hook ");
    let mut diffs = removal.steps.iter().map(Step::preview);
    Ok(diffs.all(|diff| names_it(&diff) && diff.lines().filter(is_hook).all(names_it)))
}
