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
    /// The name that means it and no other.
    pub fn exact_name(&self) -> String {
        exact_name(&self.machine, self.id.checkout().map_or("", Name::as_str))
    }

    pub fn branch(&self) -> Option<&Name> {
        self.side
            .and_then(|side| side.about.branch.as_ref())
            .or(self.share.and_then(|it| it.branch.as_ref()))
    }

    /// The ids and names of the sessions that work in it, or have shared it.
    fn sessions(&self) -> impl Iterator<Item = (&Name, &Name)> {
        let live = self
            .side
            .iter()
            .flat_map(|side| &side.sessions)
            .map(|it| (&it.id, &it.name));
        live.chain(
            self.share
                .iter()
                .flat_map(|notice| &notice.session)
                .map(|it| (&it.id, &it.name)),
        )
    }

    fn is_unattended(&self) -> bool {
        self.side
            .is_none_or(|side| side.source != Some(Source::Session))
    }
}

impl<'a> Directory<'a> {
    /// `root` is our own checkout, and `paths` are the files that are asked about.
    pub fn choose(&self, typed: &str, root: &Path, paths: &[RepoPath]) -> Result<Candidate<'a>> {
        let (mut found, ours) = (self.named(typed), self.sides.at(root).map(|side| &side.id));
        let was_found = !found.is_empty();
        // Of our own checkout only its share can be meant, and only if the name means nothing else.
        let is_only_ours = found.iter().all(|it| Some(it.id) == ours);
        found.retain(|it| Some(it.id) != ours || (is_only_ours && it.share.is_some()));
        let touches = |it: &Candidate| {
            it.side
                .is_none_or(|it| it.footprint.paths().any(|it| is_within(it, paths)))
        };
        let is_readable = |it: &Candidate| it.share.is_some() || it.id.machine().is_none();
        for is_likelier in [
            &touches as &dyn Fn(&Candidate) -> bool,
            &is_readable,
            &|it| it.is_unattended(),
        ] {
            if found.iter().any(is_likelier) {
                found.retain(is_likelier);
            }
        }
        let typed = Line::new(typed);
        match &found[..] {
            [one] => Ok(one.clone()),
            [] if was_found => bail!(
                Error::invalid(format!("\"{typed}\" is this very checkout")).hint("`git diff` shows its changes.")
            ),
            [] => bail!(Error::not_found(format!("no unmerged work is known under \"{typed}\"")).hint(
                "Give a name that `presence overlap` or `presence list` shows, such as Wren@laptop, @laptop or origin/main. \
                 Use git for a branch that is merged, or whose tip is over 14 days old."
            )),
            several => {
                let offers = several.iter().take(MAX_OFFERED).map(|it| match it.branch() {
                    Some(branch) => format!("{} (on {})", it.exact_name(), quote(branch, 60)),
                    None => it.exact_name(),
                });
                bail!(
                    Error::invalid(format!("\"{typed}\" has {} checkouts with work", several.len()))
                        .hint(format!("Use one of: {}.", Vec::from_iter(offers).join(", ")))
                )
            }
        }
    }

    fn named(&self, typed: &str) -> Vec<Candidate<'a>> {
        let mut all = self.checkouts();
        let is_at = |it: &Candidate, session: &str, typed: &str| {
            address(session, &it.machine.0).eq_ignore_ascii_case(typed)
        };
        if let Some((machine, which)) = typed.split_once(':').filter(|_| typed.starts_with('@')) {
            let is_it = |name: Option<&Name>| name.is_some_and(|name| name.as_str() == which);
            all.retain(|it| {
                is_at(it, "", machine) && (is_it(it.id.checkout()) || is_it(it.branch()))
            });
            return all;
        }
        // The directory knows neither Harnery's agents nor a sharer that has long ended.
        let is_named = |it: &Candidate| it.sessions().any(|(_, name)| is_at(it, name, typed));
        if all.iter().any(is_named) {
            all.retain(is_named);
            return all;
        }
        let Ok(Address::Machine(machine, session)) = self.resolve(typed).map(|it| it.address)
        else {
            all.retain(|it| {
                it.sessions()
                    .any(|(id, name)| name.eq_ignore_ascii_case(typed) || **id == *typed)
            });
            return all;
        };
        all.retain(|it| it.machine == machine.name);
        if let Some(session) = session {
            let has_it = |it: &Candidate| it.sessions().any(|(id, _)| *id == session.id);
            // One that has ended has left its work in a checkout without a session.
            let is_known = all.iter().any(has_it);
            all.retain(|it| {
                if is_known {
                    has_it(it)
                } else {
                    it.is_unattended()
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
