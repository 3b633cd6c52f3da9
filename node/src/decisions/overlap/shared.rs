//! The checkouts whose work has been shared, on this machine and on others.

use std::collections::BTreeMap;

use presence_proto::journal::{Address, EntryKind, Held};
use presence_proto::label::RefName;
use presence_proto::room::Room;
use presence_proto::session::Session;
use presence_proto::share::{LASTS, Notice};
use presence_proto::time::Timestamp;

use super::SideId;
use crate::api::ListedShare;
use crate::views::quoting::{address, plain};

/// Each notice has its time by our clock.
#[derive(Default)]
pub struct SharedWork {
    notices: BTreeMap<SideId, Notice>,
}

impl SharedWork {
    /// Replaces this machine's notices. Returns whether they have changed.
    pub(super) fn set_here(&mut self, notices: Vec<Notice>) -> bool {
        let earlier: Vec<_> = self
            .notices
            .extract_if(.., |id, _| id.machine().is_none())
            .collect();
        let has_changed = !earlier.iter().map(|(_, notice)| notice).eq(&notices);
        self.notices.extend(
            notices
                .into_iter()
                .map(|notice| (SideId::Here(notice.checkout.clone()), notice)),
        );
        has_changed
    }

    pub(super) fn follow(&mut self, protocol: &Room, now: Timestamp) {
        self.notices.retain(|id, _| id.machine().is_none());
        for machine in protocol.machines(now) {
            for mut notice in machine.shares() {
                let written = Session {
                    updated_at: notice.taken_at,
                    ..Session::default()
                };
                notice.taken_at = now - machine.age_of(&written, now);
                self.notices.insert(
                    SideId::Elsewhere(machine.name.clone(), Some(notice.checkout.clone())),
                    notice,
                );
            }
        }
    }

    /// The shares that have not expired. A machine that is switched off cannot withdraw its own.
    pub fn all(&self, now: Timestamp) -> impl Iterator<Item = (&SideId, &Notice)> {
        self.notices
            .iter()
            .filter(move |(_, notice)| now < notice.taken_at + LASTS)
    }

    pub fn of(&self, id: &SideId, now: Timestamp) -> Option<&Notice> {
        let (_, notice) = self.all(now).find(|(found, _)| *found == id)?;
        Some(notice)
    }

    /// `us` is this machine.
    pub fn listed(&self, id: &SideId, us: &RefName, now: Timestamp) -> Option<ListedShare> {
        let notice = self.of(id, now)?;
        let is_alone = self
            .all(now)
            .filter(|(other, _)| other.machine() == id.machine())
            .count()
            == 1;
        let machine = id.machine().unwrap_or(us);
        Some(ListedShare {
            with: if is_alone {
                address("", &machine.0)
            } else {
                exact_name(machine, &notice.checkout)
            },
            local: id.machine().is_none(),
            branch: notice.branch.clone(),
            files_total: notice.files,
            age_secs: now.since(notice.taken_at).as_secs(),
            behind: notice.is_behind,
        })
    }

    /// The command that shows the work which a handover from another machine leaves.
    pub fn handed_over(&self, held: &Held, us: &RefName, now: Timestamp) -> Option<String> {
        let Held { entry, author, .. } = held;
        if entry.kind != EntryKind::Handover {
            return None;
        }
        let branch = match &entry.to {
            Address::Branch(branch) | Address::Successor(branch) => Some(branch),
            _ => None,
        };
        let fits = |notice: &Notice| match entry.session.as_ref().zip(notice.session.as_ref()) {
            Some((writer, sharer)) if writer.id == sharer.id => true,
            _ if branch.is_some() => notice.branch.as_ref() == branch,
            sessions => sessions.is_none(),
        };
        let theirs = self
            .all(now)
            .filter(|(id, notice)| id.machine() == Some(&author.name) && fits(notice));
        let (id, _) = theirs.max_by_key(|(_, notice)| notice.taken_at)?;
        Some(format!("presence diff {}", self.listed(id, us, now)?.with))
    }
}

/// The name that tells one of a machine's checkouts from its others.
pub fn exact_name(machine: &RefName, checkout: &str) -> String {
    format!("{}:{}", address("", &machine.0), plain(checkout))
}
