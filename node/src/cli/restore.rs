//! `presence restore`, which is the only command that writes to the working tree.

use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::Arc;

use anyhow::{Result, bail};
use clap::Args;
use presence_proto::text::RepoPath;
use presence_repo::git::Repository;
use presence_repo::keep::restore::Missing;
use presence_repo::keep::{Keeper, Look, Store, Stores, restore};
use presence_system::error::Error;
use presence_system::{now, shell_word};
use serde::Serialize;

use super::{Format, print, print_json, warn};
use crate::agents::calling_session;
use crate::api::SCHEMA;
use crate::daemon::Surroundings;
use crate::settings::home::Home;
use crate::views::render::{FAINT, age};

#[derive(Args)]
pub struct Restore {
    /// Files or folders to bring back [default: only list what is lost]
    paths: Vec<PathBuf>,
    #[command(flatten)]
    format: Format,
}

#[derive(Serialize)]
struct Document {
    schema: u32,
    warnings: Vec<String>,
    /// With paths, what was brought back. Otherwise all that could be.
    lost: Vec<Row>,
}

#[derive(Serialize)]
struct Row {
    path: RepoPath,
    by: Option<String>,
    age_secs: u64,
    #[serde(skip_serializing_if = "Option::is_none")]
    conflicts: Option<bool>,
    #[serde(skip)]
    has_replaced: bool,
}

impl Row {
    fn of(missing: &Missing) -> Self {
        Self {
            path: missing.path().to_string().into(),
            by: missing.author().map(str::to_owned),
            age_secs: now().since(missing.last_seen()).as_secs(),
            conflicts: None,
            has_replaced: false,
        }
    }

    fn origin(&self) -> String {
        format!(
            "by {}, lost {} ago",
            self.by.as_deref().unwrap_or("a person"),
            age(self.age_secs)
        )
    }
}

impl Restore {
    pub fn run(self) -> Result<ExitCode> {
        let home = Home::locate()?;
        let checkout = Checkout::around(&home, self.paths.first())?;
        let lost = if self.paths.is_empty() {
            checkout.list()?
        } else {
            checkout.restore(&self.paths)?
        };
        let has_conflicts = lost.iter().any(|row| row.conflicts == Some(true));
        let document = Document {
            schema: SCHEMA,
            warnings: checkout.warnings()?,
            lost,
        };
        if self.format.json {
            print_json(&serde_json::to_string(&document)?)?;
        } else {
            print(&if self.paths.is_empty() {
                listing(&document.lost)
            } else {
                report(&document.lost)
            })?;
            warn(&document.warnings);
        }
        Ok(if has_conflicts {
            ExitCode::FAILURE
        } else {
            ExitCode::SUCCESS
        })
    }
}

/// A checkout whose versions are being kept, with the store.
struct Checkout {
    repository: Repository,
    store: Store,
    /// The id of the agent's session that runs this command.
    caller: Option<String>,
}

impl Checkout {
    /// The one that holds `path`, or else the current folder. That of a submodule is its superproject.
    fn around(home: &Home, path: Option<&PathBuf>) -> Result<Self> {
        let path = path.map(std::path::absolute).transpose()?;
        let folder = path
            .as_ref()
            .and_then(|path| path.ancestors().find(|folder| folder.is_dir()));
        let innermost = folder
            .and_then(Repository::containing)
            .map_or_else(Repository::current, Ok)?;
        let not_kept = || {
            Error::not_found("no versions are kept for this checkout")
                .hint("Run `presence up`, and they are kept from then on.")
        };
        if !home.kept().exists() {
            bail!(not_kept());
        }
        let store = Store::open_to_read(&home.kept())?;
        let mut repositories = Vec::from_iter(innermost.with_superprojects());
        let mut known = 0;
        for (index, repository) in repositories.iter().enumerate().rev() {
            if store.knows(&repository.root)? {
                known = index;
            }
        }
        let repository = repositories.swap_remove(known);
        if store.knows(&repository.root)? {
            // In a sandbox this fails, and the hook before this command has kept the files already.
            let stores = Arc::new(Stores::new(home.kept()));
            Keeper::new(repository.root.clone(), stores).look(Look::default());
        } else if !Surroundings::of(home, [repository.root.clone()].into())?.is_up() {
            bail!(not_kept());
        }
        Ok(Self {
            repository,
            store,
            caller: calling_session().map(|(_, id)| id),
        })
    }

    fn list(&self) -> Result<Vec<Row>> {
        let mut lost = restore::lost_in(
            &self.store,
            &self.repository.root,
            "".into(),
            self.caller.as_deref(),
        )?;
        lost.sort_by_key(|missing| std::cmp::Reverse(missing.last_seen()));
        Ok(lost.iter().map(Row::of).collect())
    }

    /// Writes nothing unless every path has something to bring back.
    fn restore(&self, paths: &[PathBuf]) -> Result<Vec<Row>> {
        let mut wanted: Vec<Missing> = Vec::new();
        for path in self.repository.all_relative(paths)? {
            wanted.extend(self.missing_at(&path)?);
        }
        wanted.sort_by(|a, b| a.path().cmp(b.path()));
        wanted.dedup_by(|a, b| a.path() == b.path());
        let bring_back = |missing: &Missing| {
            let restored = restore::restore(&self.store, &self.repository.root, missing)?;
            Ok(Row {
                conflicts: Some(restored.has_conflicts),
                has_replaced: restored.has_replaced,
                ..Row::of(missing)
            })
        };
        wanted.iter().map(bring_back).collect()
    }

    fn missing_at(&self, path: &RepoPath) -> Result<Vec<Missing>> {
        let root = &self.repository.root;
        let folder = if path.as_str() == "." {
            ""
        } else {
            path.as_str()
        };
        let mut missing =
            restore::lost_in(&self.store, root, folder.into(), self.caller.as_deref())?;
        // A folder brings back what its author discarded only if nothing else is lost there.
        if !missing.iter().all(Missing::was_discarded) {
            missing.retain(|missing| !missing.was_discarded());
        }
        if missing.is_empty() && !folder.is_empty() {
            missing.extend(restore::latest_of(
                &self.store,
                root,
                folder.into(),
                self.caller.as_deref(),
            )?);
        }
        if missing.is_empty() {
            bail!(
                Error::not_found(format!("no kept version has anything that {path} lacks"))
                    .hint("`presence restore` lists what can be brought back.")
            );
        }
        Ok(missing)
    }

    fn warnings(&self) -> Result<Vec<String>> {
        let left_out = self.store.left_out(&self.repository.root)?;
        Ok(Vec::from_iter(presence_repo::keep::left_out_warning(
            &left_out,
        )))
    }
}

fn listing(lost: &[Row]) -> String {
    let Some(first) = lost.first() else {
        return "Nothing is lost.\n".into();
    };
    let width = lost
        .iter()
        .map(|row| row.path.chars().count())
        .max()
        .unwrap_or_default();
    let rows: String = lost
        .iter()
        .map(|row| format!("{:width$}  {}\n", row.path.as_str(), row.origin()))
        .collect();
    let example = shell_word(&first.path);
    format!(
        "{rows}{FAINT}To bring one back, run `presence restore {example}` at the top of the checkout.{FAINT:#}\n"
    )
}

fn report(restored: &[Row]) -> String {
    let line = |row: &Row| {
        let conflicts = if row.conflicts == Some(true) {
            " The file has changed in the same place since, so resolve the conflict that is marked in it."
        } else if row.has_replaced {
            " It replaces the lines that had overwritten it. Those are kept too, and come back if you restore the file again."
        } else {
            ""
        };
        format!("Restored {} ({}).{conflicts}\n", row.path, row.origin())
    };
    restored.iter().map(line).collect()
}
