//! Finds the checkout that a typed name means, for `diff` and `try`.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::{Result, bail};
use presence_proto::journal::Address;
use presence_proto::label::RefName;
use presence_proto::share::Notice;
use presence_proto::text::{Line, Name, RepoPath};
use presence_repo::paths::is_within;
use presence_system::error::Error;

use super::shared::exact_name;
use super::{Side, SideId};
use crate::api::Source;
use crate::decisions::address::Directory;
use crate::views::quoting::{address, quote};

const MAX_OFFERED: usize = 20;

/// A checkout of which we know a side, a share, or both.
#[derive(Clone)]
pub struct Candidate<'a> {
    pub id: &'a SideId,
    pub machine: RefName,
    pub side: Option<&'a Side>,
    pub share: Option<&'a Notice>,
}

impl Candidate<'_> {
    /// The name that means this checkout and no other.
    pub fn exact_name(&self) -> String {
        exact_name(&self.machine, self.id.checkout().map_or("", Name::as_str))
    }

    pub fn branch(&self) -> Option<&Name> {
        self.side
            .and_then(|side| side.about.branch.as_ref())
            .or(self.share.and_then(|share| share.branch.as_ref()))
    }

    /// The ids and names of the sessions that work in it, or have shared it.
    fn sessions(&self) -> impl Iterator<Item = (&Name, &Name)> {
        let live = self
            .side
            .iter()
            .flat_map(|side| &side.sessions)
            .map(|session| (&session.id, &session.name));
        live.chain(
            self.share
                .iter()
                .flat_map(|notice| &notice.session)
                .map(|session| (&session.id, &session.name)),
        )
    }

    fn is_unattended(&self) -> bool {
        self.side
            .is_none_or(|side| side.source != Some(Source::Session))
    }
}

impl<'a> Directory<'a> {
    /// Finds the one checkout that `typed` means. `root` is our own checkout, and `paths` are the
    /// files that are asked about.
    pub fn choose(&self, typed: &str, root: &Path, paths: &[RepoPath]) -> Result<Candidate<'a>> {
        let mut found = self.named(typed);
        let ours = self.sides.at(root).map(|side| &side.id);
        let was_found = !found.is_empty();
        // Our own checkout counts only if it has a share, and if the name means nothing else.
        let is_only_ours = found.iter().all(|candidate| Some(candidate.id) == ours);
        found.retain(|candidate| {
            Some(candidate.id) != ours || (is_only_ours && candidate.share.is_some())
        });
        let touches = |candidate: &Candidate| {
            candidate
                .side
                .is_none_or(|side| side.footprint.paths().any(|path| is_within(path, paths)))
        };
        let is_readable =
            |candidate: &Candidate| candidate.share.is_some() || candidate.id.machine().is_none();
        let is_unattended = |candidate: &Candidate| candidate.is_unattended();
        // Each preference narrows the choice, unless it would leave nothing.
        let preferences: [&dyn Fn(&Candidate) -> bool; 3] =
            [&touches, &is_readable, &is_unattended];
        for is_likelier in preferences {
            if found.iter().any(is_likelier) {
                found.retain(is_likelier);
            }
        }
        let typed = Line::new(typed);
        match &found[..] {
            [one] => Ok(one.clone()),
            [] if was_found => bail!(
                Error::invalid(format!("\"{typed}\" is this very checkout"))
                    .hint("`git diff` shows its changes.")
            ),
            [] => {
                let hint = "Give a name that `presence overlap` or `presence list` shows, such as \
                    Wren@laptop, @laptop or origin/main, or any branch.";
                let cause = format!("no unmerged work is known under \"{typed}\"");
                bail!(Error::not_found(cause).hint(hint))
            }
            several => {
                let offer = |candidate: &Candidate| match candidate.branch() {
                    Some(branch) => {
                        format!("{} (on {})", candidate.exact_name(), quote(branch, 60))
                    }
                    None => candidate.exact_name(),
                };
                let offers: Vec<_> = several.iter().take(MAX_OFFERED).map(offer).collect();
                let cause = format!("\"{typed}\" has {} checkouts with work", several.len());
                bail!(Error::invalid(cause).hint(format!("Use one of: {}.", offers.join(", "))))
            }
        }
    }

    fn named(&self, typed: &str) -> Vec<Candidate<'a>> {
        let mut all = self.checkouts();
        let is_at = |candidate: &Candidate, session: &str, typed: &str| {
            address(session, &candidate.machine.0).eq_ignore_ascii_case(typed)
        };
        if typed.starts_with('@')
            && let Some((machine, which)) = typed.split_once(':')
        {
            let is_meant = |name: Option<&Name>| name.is_some_and(|name| name.as_str() == which);
            all.retain(|candidate| {
                is_at(candidate, "", machine)
                    && (is_meant(candidate.id.checkout()) || is_meant(candidate.branch()))
            });
            return all;
        }
        // The directory knows neither Harnery's agents nor a session that shared its work and ended
        // long ago, so those are looked for first.
        let is_named = |candidate: &Candidate| {
            candidate
                .sessions()
                .any(|(_, name)| is_at(candidate, name, typed))
        };
        if all.iter().any(is_named) {
            all.retain(is_named);
            return all;
        }
        let Ok(Address::Machine(machine, session)) =
            self.resolve(typed).map(|addressee| addressee.address)
        else {
            all.retain(|candidate| {
                candidate
                    .sessions()
                    .any(|(id, name)| name.eq_ignore_ascii_case(typed) || **id == *typed)
            });
            return all;
        };
        all.retain(|candidate| candidate.machine == machine.name);
        if let Some(session) = session {
            let has_session =
                |candidate: &Candidate| candidate.sessions().any(|(id, _)| *id == session.id);
            // A session that has ended has left its work in a checkout that has no session now.
            let is_known = all.iter().any(has_session);
            all.retain(|candidate| {
                if is_known {
                    has_session(candidate)
                } else {
                    candidate.is_unattended()
                }
            });
        }
        all
    }

    fn checkouts(&self) -> Vec<Candidate<'a>> {
        let new = |id: &'a SideId| {
            let machine = id
                .machine()
                .cloned()
                .unwrap_or_else(|| self.protocol.name());
            Candidate {
                id,
                machine,
                side: None,
                share: None,
            }
        };
        let mut all = BTreeMap::new();
        for side in self.sides.counted() {
            all.insert(
                &side.id,
                Candidate {
                    side: Some(side),
                    ..new(&side.id)
                },
            );
        }
        for (id, notice) in self.sides.shared.all(self.now) {
            all.entry(id).or_insert_with(|| new(id)).share = Some(notice);
        }
        all.into_values().collect()
    }
}
