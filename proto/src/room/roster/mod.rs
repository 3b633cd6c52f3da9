//! The roster: the presence refs on the remote, and the members whose cards they hold.

mod fetched;

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use serde::{Deserialize, Serialize};

pub(super) use self::fetched::{Found, OwnRef};
use super::RosterChanges;
use super::member::{Member, RECENT_FOR};
use crate::harnery::Unsigned;
use crate::identity::MachineKey;
use crate::label::RefName;
use crate::publication::CommitId;
use crate::record::{RecordError, Version};
use crate::release::Release;
use crate::time::Timestamp;

/// An idle machine renews its ref daily, so this forgives a week away.
pub const MEMBERSHIP_LAPSES_AFTER: Duration = Duration::from_secs(7 * 24 * 3600);
/// Peers' states can be fetched again, so saving them may wait for a batch.
const SAVE_DELAY: Duration = Duration::from_secs(5);
/// How many earlier keys we remember for each ref name.
const MAX_DISPLACED_CARDS: usize = 8;

/// What we last saw at one ref name.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct RefEntry {
    /// This is `None` once the ref is gone.
    pub(super) commit: Option<CommitId>,
    /// When the ref last changed, by our clock.
    pub(super) changed_at: Timestamp,
    pub(super) holder: Holder,
    /// The last key seen here, and the lowest version at which its card still counts.
    pub(super) card: Option<(MachineKey, Version)>,
    /// The same for the keys before it, latest first, so that a remote that goes back revives none.
    #[serde(default)]
    displaced: Vec<(MachineKey, Version)>,
    pub(super) key_changed_at: Option<Timestamp>,
    /// The release of Presence that last read the ref. A store of schema 2 does not have it.
    #[serde(default)]
    read_by: Option<Release>,
    /// Whether the last card here said that its machine lasts for one job.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub(super) is_ephemeral: bool,
}

impl RefEntry {
    /// Returns whether the last card here belonged to another key.
    fn replace_card(&mut self, key: MachineKey, floor: Version) -> bool {
        let displaced = self
            .card
            .replace((key, floor))
            .filter(|(earlier, _)| *earlier != key);
        self.displaced.retain(|(earlier, _)| *earlier != key);
        self.displaced.splice(..0, displaced);
        self.displaced.truncate(MAX_DISPLACED_CARDS);
        displaced.is_some()
    }
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) enum Holder {
    Card(MachineKey),
    Lapsed(MachineKey),
    Harnery(Unsigned),
    Unreadable(RecordError),
    #[default]
    Nobody,
}

pub(super) struct Roster {
    refs: BTreeMap<RefName, RefEntry>,
    members: BTreeMap<MachineKey, Member>,
    unsaved_refs: BTreeSet<RefName>,
    unsaved_members: BTreeSet<MachineKey>,
    save_at: Option<Timestamp>,
}

impl Roster {
    pub(super) fn restore(
        refs: BTreeMap<RefName, RefEntry>,
        members: BTreeMap<MachineKey, Member>,
    ) -> Self {
        Self {
            refs,
            members,
            unsaved_refs: BTreeSet::new(),
            unsaved_members: BTreeSet::new(),
            save_at: None,
        }
    }

    pub(super) fn refs(&self) -> &BTreeMap<RefName, RefEntry> {
        &self.refs
    }

    pub(super) fn members(&self) -> &BTreeMap<MachineKey, Member> {
        &self.members
    }

    /// Machines whose refs are still there, but have lapsed or cannot be read.
    pub(super) fn lapsed_keys(&self) -> BTreeSet<MachineKey> {
        let key = |entry: &RefEntry| match entry.holder {
            Holder::Lapsed(key) => Some(key),
            Holder::Unreadable(_) => entry.card.map(|(key, _)| key),
            _ => None,
        };
        self.refs.values().filter_map(key).collect()
    }

    /// Use this only to change a member's links, since it marks nothing as unsaved.
    pub(super) fn members_mut(&mut self) -> &mut BTreeMap<MachineKey, Member> {
        &mut self.members
    }

    pub(super) fn edit_member(&mut self, key: MachineKey) -> Option<&mut Member> {
        let member = self.members.get_mut(&key)?;
        self.unsaved_members.insert(key);
        Some(member)
    }

    pub(super) fn commit(&self, name: &RefName) -> Option<&CommitId> {
        self.refs.get(name)?.commit.as_ref()
    }

    /// The commit that we need not read again. There is none if another release read it, and this
    /// one may understand more of it.
    pub(super) fn commit_read(&self, name: &RefName) -> Option<&CommitId> {
        let entry = self.refs.get(name)?;
        let may_differ = matches!(
            entry.holder,
            Holder::Card(_) | Holder::Unreadable(RecordError::NewerFormat)
        ) || !name.is_plain();
        if may_differ && entry.read_by != Some(Release::CURRENT) {
            return None;
        }
        entry.commit.as_ref()
    }

    /// Whether pushing to `name` would overwrite someone who is still using it.
    pub(super) fn is_taken(&self, name: &RefName, us: MachineKey, now: Timestamp) -> bool {
        self.refs.get(name).is_some_and(|entry| match entry.holder {
            Holder::Card(key) => key != us,
            Holder::Harnery(_) => now < entry.changed_at + RECENT_FOR,
            Holder::Unreadable(error) => error == RecordError::NewerFormat,
            Holder::Lapsed(_) | Holder::Nobody => false,
        })
    }

    /// Makes the next fetch read `name` again.
    pub(super) fn forget_commit(&mut self, name: &RefName) {
        if let Some(entry) = self.refs.get_mut(name) {
            entry.commit = None;
            entry.card = None;
            self.unsaved_refs.insert(name.clone());
        }
    }

    /// Pulls back dates that a corrected clock has left in the future.
    pub(super) fn rewind(&mut self, now: Timestamp) {
        self.save_at = None;
        for (name, entry) in &mut self.refs {
            entry.changed_at = entry.changed_at.min(now);
            self.unsaved_refs.insert(name.clone());
        }
        for (&key, member) in &mut self.members {
            member.rewind(now);
            self.unsaved_members.insert(key);
        }
    }

    pub(super) fn save_now(&mut self, now: Timestamp) {
        self.save_at = Some(now);
    }

    pub(super) fn save_at(&self) -> Option<Timestamp> {
        self.save_at
    }

    pub(super) fn take_unsaved(&mut self, now: Timestamp) -> Option<RosterChanges> {
        if self.unsaved_refs.is_empty() && self.unsaved_members.is_empty() {
            self.save_at = None;
            return None;
        }
        let due = *self.save_at.get_or_insert(now + SAVE_DELAY);
        if now < due {
            return None;
        }
        self.save_at = None;
        Some(RosterChanges {
            refs: drain_rows(&mut self.unsaved_refs, &self.refs),
            members: drain_rows(&mut self.unsaved_members, &self.members),
        })
    }
}

fn drain_rows<K: Ord, V: Clone>(
    keys: &mut BTreeSet<K>,
    table: &BTreeMap<K, V>,
) -> Vec<(K, Option<V>)> {
    std::mem::take(keys)
        .into_iter()
        .map(|key| {
            let row = table.get(&key).cloned();
            (key, row)
        })
        .collect()
}
