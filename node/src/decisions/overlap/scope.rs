//! Which sides a question is about, as `overlap --with` names them.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::{Result, ensure};
use presence_proto::journal::Address;
use presence_proto::label::RefName;
use presence_proto::text::{Line, RepoPath};
use presence_repo::branches::Inventory;
use presence_system::error::Error;
use presence_system::shell_word;

use super::{Overlaps, Side, SideId, SideOverlaps};
use crate::api::Source;
use crate::decisions::address::Directory;

#[derive(Clone, Debug, PartialEq)]
pub enum Scope {
    Everything,
    Source(Source),
    /// Every checkout of one machine, where `None` is this machine.
    Machine(Option<RefName>),
    Side(SideId),
}

impl Scope {
    /// Reads the name of a source. Any other name needs [`Directory::scope`].
    pub fn of_source(typed: &str) -> Option<Self> {
        let source = serde_json::from_value(typed.trim().into()).ok()?;
        Some(Self::Source(source))
    }

    pub fn includes(&self, side: &Side) -> bool {
        match self {
            Self::Everything => true,
            Self::Source(source) => side.source == Some(*source),
            Self::Machine(machine) => {
                !matches!(side.id, SideId::Pushed(_)) && side.id.machine() == machine.as_ref()
            }
            Self::Side(id) => side.id == *id,
        }
    }

    /// Whether the answer depends on the remote's branches.
    pub fn needs_branches(&self) -> bool {
        matches!(
            self,
            Self::Everything
                | Self::Source(Source::Trunk | Source::Branch)
                | Self::Side(SideId::Pushed(_))
        )
    }

    /// Whether the answer depends on what other machines have published.
    pub fn needs_machines(&self) -> bool {
        matches!(
            self,
            Self::Everything
                | Self::Source(Source::Session | Source::Parked)
                | Self::Machine(Some(_))
                | Self::Side(SideId::Elsewhere(..))
        )
    }

    pub fn needs_machine(&self, name: &RefName) -> bool {
        match self {
            Self::Machine(Some(machine)) | Self::Side(SideId::Elsewhere(machine, _)) => {
                machine == name
            }
            _ => self.needs_machines(),
        }
    }
}

impl Directory<'_> {
    /// Finds what `typed` means. `root` is our own checkout, and `paths` are the files that are
    /// asked about.
    pub fn scope(
        &self,
        typed: &str,
        root: &Path,
        paths: &[RepoPath],
        inventory: Option<&Inventory>,
    ) -> Result<Scope> {
        let typed = typed.trim();
        if let Some(source) = Scope::of_source(typed) {
            return Ok(source);
        }
        if let Some(branch) = inventory.and_then(|inventory| inventory.branch_named(typed)) {
            return Ok(Scope::Side(SideId::Pushed(branch.name.clone())));
        }
        let address = self.resolve(typed).map(|addressee| addressee.address);
        if let Ok(Address::Machine(machine, None)) = address {
            if machine.name == self.protocol.name() {
                return Ok(Scope::Machine(None));
            }
            return Ok(Scope::Machine(Some(machine.name)));
        }
        Ok(Scope::Side(self.choose(typed, root, paths)?.id.clone()))
    }

    /// Refuses a path that names no file but a side, since nothing would overlap in that path.
    pub fn refuse_side_as_path(
        &self,
        typed: &str,
        root: &Path,
        inventory: Option<&Inventory>,
    ) -> Result<()> {
        let mut branches = inventory.iter().flat_map(|inventory| &inventory.branches);
        let first_part = typed.split('/').next().unwrap_or(typed);
        let has_remote = |name: &str| name.split('/').next() == Some(first_part);
        let mut with = typed;
        let mut is_side = Scope::of_source(typed).is_some();
        if let Some(branch) = branches.clone().find(|branch| branch.short_name == typed) {
            with = &branch.name;
            is_side = true;
        } else if !root.join(first_part).exists() {
            // This also catches a branch that is too old, or too new, to be in the inventory.
            is_side |= branches.any(|branch| has_remote(&branch.name));
        }
        if typed.contains('@') {
            is_side |= self.scope(typed, root, &[], inventory).is_ok();
        }
        let with = shell_word(&Line::new(with));
        ensure!(
            !is_side,
            Error::invalid(format!(
                "\"{}\" is no file here, and looks like the name of other work",
                Line::new(typed)
            ))
            .hint(format!(
                "To compare with that work, run `presence overlap --with {with}`. If you mean a file, put `./` before its name."
            ))
            .tool_hint("Give it as `with`. If you mean a file, put `./` before its name.")
        );
        Ok(())
    }
}

impl Overlaps<'_> {
    /// Leaves out the sides that `scope` does not include. Those that stay get back the rows which
    /// had gone to another side with the same work.
    pub fn narrow(&mut self, scope: &Scope) {
        if *scope == Scope::Everything {
            return;
        }
        let mut named = BTreeMap::new();
        for with_side in self.by_side.drain(..) {
            named.insert(&with_side.side.id, with_side.named);
        }
        self.others.retain(|side| scope.includes(side));
        for &side in &self.others {
            let results = self.results;
            self.by_side.push(SideOverlaps {
                side,
                compared: results.and_then(|results| results.with_repeats.get(&side.id)),
                named: named.remove(&side.id).unwrap_or_default(),
            });
        }
    }
}
