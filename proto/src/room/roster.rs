//! The refs on the remote, and the members that their cards make.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::RangeInclusive;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::member::{Member, RECENT_FOR, date_within};
use super::{RemoteRef, RosterChanges};
use crate::harnery::Unsigned;
use crate::identity::{Identity, MachineKey};
use crate::label::RefName;
use crate::link::MAX_MEMBERS;
use crate::publication::{CommitId, Contents};
use crate::record::{Header, Record, RecordError, Slot, Version};
use crate::state::Card;
use crate::time::Timestamp;

/// An idle machine renews its ref daily, so this forgives a week away.
pub const MEMBERSHIP_LAPSES_AFTER: Duration = Duration::from_secs(7 * 24 * 3600);
/// How long we remember whose a deleted ref was, to notice a replay or a changed key.
const REMEMBER_DELETED_FOR: Duration = Duration::from_secs(90 * 24 * 3600);
/// Peers' states can be fetched again, so saving them may wait for a batch.
const SAVE_DELAY: Duration = Duration::from_secs(5);

/// What we last saw at one ref name.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct RefEntry {
    /// `None` once the ref is gone.
    pub(super) commit: Option<CommitId>,
    /// By our clock.
    pub(super) changed_at: Timestamp,
    pub(super) holder: Holder,
    /// The newest card ever seen here.
    pub(super) card: Option<(MachineKey, Version)>,
    pub(super) key_changed_at: Option<Timestamp>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) enum Holder {
    Card(MachineKey),
    Lapsed(MachineKey),
    Harnery(Unsigned),
    Unreadable(RecordError),
    Nobody,
}

/// What a fetch brought that is not the roster's to deal with.
#[derive(Default)]
pub(super) struct Found {
    /// Signed with our own key.
    pub our_cards: Vec<(RefName, Version)>,
    pub journals: Vec<Record>,
}

pub(super) struct Roster {
    refs: BTreeMap<RefName, RefEntry>,
    members: BTreeMap<MachineKey, Member>,
    unsaved_refs: BTreeSet<RefName>,
    unsaved_members: BTreeSet<MachineKey>,
    save_at: Option<Timestamp>,
}

impl Roster {
    pub fn restore(refs: BTreeMap<RefName, RefEntry>, members: BTreeMap<MachineKey, Member>) -> Self {
        Self { refs, members, unsaved_refs: BTreeSet::new(), unsaved_members: BTreeSet::new(), save_at: None }
    }

    pub fn refs(&self) -> &BTreeMap<RefName, RefEntry> {
        &self.refs
    }

    pub fn members(&self) -> &BTreeMap<MachineKey, Member> {
        &self.members
    }

    /// For changes to links, which are not saved.
    pub fn members_mut(&mut self) -> &mut BTreeMap<MachineKey, Member> {
        &mut self.members
    }

    pub fn edit_member(&mut self, key: MachineKey) -> Option<&mut Member> {
        let member = self.members.get_mut(&key)?;
        self.unsaved_members.insert(key);
        Some(member)
    }

    pub fn commit(&self, name: &RefName) -> Option<&CommitId> {
        self.refs.get(name)?.commit.as_ref()
    }

    /// Whether pushing to `name` would overwrite someone who is still using it.
    pub fn is_taken(&self, name: &RefName, us: MachineKey, now: Timestamp) -> bool {
        self.refs.get(name).is_some_and(|entry| match entry.holder {
            Holder::Card(key) => key != us,
            Holder::Harnery(_) => now < entry.changed_at + RECENT_FOR,
            Holder::Unreadable(error) => error == RecordError::NewerFormat,
            Holder::Lapsed(_) | Holder::Nobody => false,
        })
    }

    /// Takes the result of a fetch, whose changes happened within `changed`.
    pub fn apply_fetch(
        &mut self,
        fetched: Vec<RemoteRef>,
        us: &Identity,
        changed: RangeInclusive<Timestamp>,
    ) -> Found {
        let now = *changed.end();
        let present: BTreeSet<_> = fetched.iter().map(|fetched| fetched.name.clone()).collect();
        let mut found = Found::default();
        for RemoteRef { name, commit, publication } in fetched {
            let Some(publication) = publication.filter(|_| self.commit(&name) != Some(&commit)) else {
                continue;
            };
            match publication.and_then(|publication| publication.read(&name)) {
                Ok(Contents::Signed { header, .. }) if header.author == us.key() => {
                    self.note_card(&name, commit, header.author, header.version, now);
                    found.our_cards.push((name, header.version));
                }
                Ok(Contents::Signed { header, card, records }) => {
                    self.apply_card(commit, header, &card, &records, us, changed.clone());
                    let is_journal =
                        |record: &Record| matches!(record.header().slot, Slot::Journal | Slot::PublicJournal);
                    found.journals.extend(records.into_iter().filter(is_journal));
                }
                Ok(Contents::Harnery(unsigned)) => {
                    let date = date_within(unsigned.published_at, changed.clone());
                    let entry = self.set_ref(&name, Some(commit), Holder::Harnery(unsigned), date);
                    // No key at all is a change of key, too.
                    if entry.card.is_some() {
                        entry.key_changed_at = Some(date);
                    }
                }
                Err(error) => _ = self.set_ref(&name, Some(commit), Holder::Unreadable(error), now),
            }
        }
        self.end_memberships(&present, now);
        found
    }

    fn apply_card(
        &mut self,
        commit: CommitId,
        header: Header,
        card: &Card,
        records: &[Record],
        us: &Identity,
        changed: RangeInclusive<Timestamp>,
    ) {
        let Header { author, version, .. } = header;
        if let Some(entry) = self.refs.get(&card.name)
            && entry.card.is_some_and(|(key, newest)| key == author && version < newest)
        {
            // A rolled-back ref neither ends a membership nor revives one.
            let holder = if self.members.contains_key(&author) {
                Holder::Card(author)
            } else {
                Holder::Unreadable(RecordError::Replayed)
            };
            self.set_ref(&card.name, Some(commit), holder, entry.changed_at);
            return;
        }
        let date = match self.refs.get(&card.name) {
            Some(entry) if entry.card == Some((author, version)) && entry.commit.is_some() => {
                entry.changed_at
            }
            _ => date_within(card.published_at, changed),
        };
        self.note_card(&card.name, commit, author, version, date);
        if self.members.len() + 1 < MAX_MEMBERS {
            self.members.entry(author).or_insert_with(|| Member::new(card));
        }
        let Some(member) = self.edit_member(author).filter(|member| version > member.card) else { return };
        member.accept_card(version, card, date);
        for record in records {
            // A bad record leaves the last good one in place.
            _ = member.accept(record, us, date..=date);
        }
        // A ref holds all its grants. If we still cannot read its state, what we have would go stale unseen.
        let state = records.iter().map(Record::header).find(|header| header.slot == Slot::State);
        member
            .reading
            .take_if(|held| held.date < date && state.is_some_and(|state| state.version > held.version));
    }

    pub fn note_card(
        &mut self,
        name: &RefName,
        commit: CommitId,
        key: MachineKey,
        version: Version,
        date: Timestamp,
    ) {
        let entry = self.set_ref(name, Some(commit), Holder::Card(key), date);
        if entry.card.replace((key, version)).is_some_and(|(earlier, _)| earlier != key) {
            entry.key_changed_at = Some(date);
        }
    }

    fn set_ref(
        &mut self,
        name: &RefName,
        commit: Option<CommitId>,
        holder: Holder,
        changed_at: Timestamp,
    ) -> &mut RefEntry {
        self.unsaved_refs.insert(name.clone());
        let (card, key_changed_at) =
            self.refs.get(name).map_or((None, None), |old| (old.card, old.key_changed_at));
        self.refs
            .entry(name.clone())
            .insert_entry(RefEntry { commit, changed_at, holder, card, key_changed_at })
            .into_mut()
    }

    /// Runs only when the remote has answered: an unreachable one ends nobody's membership.
    pub fn end_memberships(&mut self, present: &BTreeSet<RefName>, now: Timestamp) {
        self.save_now(now);
        self.refs.retain(|name, entry| {
            let age = now.since(entry.changed_at);
            match entry.holder {
                Holder::Nobody if age > REMEMBER_DELETED_FOR => {
                    self.unsaved_refs.insert(name.clone());
                    return false;
                }
                Holder::Nobody => return true,
                _ if !present.contains(name) => {
                    (entry.commit, entry.holder, entry.changed_at) = (None, Holder::Nobody, now)
                }
                Holder::Card(key) if age > MEMBERSHIP_LAPSES_AFTER => entry.holder = Holder::Lapsed(key),
                _ => return true,
            }
            self.unsaved_refs.insert(name.clone());
            true
        });
        self.members.retain(|&key, member| {
            let stays = self
                .refs
                .get(&member.name)
                .is_some_and(|entry| matches!(entry.holder, Holder::Card(holder) if holder == key));
            if !stays {
                self.unsaved_members.insert(key);
            }
            stays
        });
    }

    /// Has the next fetch read `name` again.
    pub fn forget_commit(&mut self, name: &RefName) {
        if let Some(entry) = self.refs.get_mut(name) {
            entry.commit = None;
            entry.card = None;
            self.unsaved_refs.insert(name.clone());
        }
    }

    /// Pulls back dates that a corrected clock has left in the future.
    pub fn rewind(&mut self, now: Timestamp) {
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

    pub fn save_now(&mut self, now: Timestamp) {
        self.save_at = Some(now);
    }

    pub fn save_at(&self) -> Option<Timestamp> {
        self.save_at
    }

    pub fn take_unsaved(&mut self, now: Timestamp) -> Option<RosterChanges> {
        if self.unsaved_refs.is_empty() && self.unsaved_members.is_empty() {
            self.save_at = None;
            return None;
        }
        self.save_at.get_or_insert(now + SAVE_DELAY);
        self.save_at.take_if(|due| *due <= now)?;
        Some(RosterChanges {
            refs: drain_rows(&mut self.unsaved_refs, &self.refs),
            members: drain_rows(&mut self.unsaved_members, &self.members),
        })
    }
}

fn drain_rows<K: Ord, V: Clone>(keys: &mut BTreeSet<K>, table: &BTreeMap<K, V>) -> Vec<(K, Option<V>)> {
    std::mem::take(keys)
        .into_iter()
        .map(|key| {
            let row = table.get(&key).cloned();
            (key, row)
        })
        .collect()
}
