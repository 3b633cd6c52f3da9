//! What a fetch means: who joins, who stays, and whose membership ends.

use std::collections::BTreeSet;
use std::ops::RangeInclusive;
use std::time::Duration;

use super::{Holder, MEMBERSHIP_LAPSES_AFTER, RefEntry, Roster};
use crate::addition::Additions;
use crate::identity::{Identity, MachineKey};
use crate::label::RefName;
use crate::link::MAX_MEMBERS;
use crate::publication::{CommitId, Contents, Surplus};
use crate::record::{Header, Record, RecordError, Slot, Version};
use crate::release::Release;
use crate::room::member::{Member, date_within};
use crate::room::reminders::floor_for;
use crate::room::{RemoteRef, ephemeral};
use crate::state::Card;
use crate::time::Timestamp;

/// How long we remember whose a deleted ref was, to notice a replay or a changed key.
const REMEMBER_DELETED_FOR: Duration = Duration::from_secs(90 * 24 * 3600);

/// The names of ephemeral machines are forgotten sooner, since a team's jobs may leave a thousand a
/// day.
const REMEMBER_EPHEMERAL_FOR: Duration = Duration::from_secs(24 * 3600);

/// A date further ahead than this says nothing about a card's age. A clock in the wrong time zone
/// is ahead by less.
const MAX_AHEAD: Duration = Duration::from_secs(24 * 3600);

/// Another machine's ref, whose card is genuine.
struct SignedRef<'a> {
    commit: CommitId,
    header: Header,
    card: &'a Card,
    records: &'a [Record],
    surplus: Surplus,
}

/// A ref that is signed with our own key.
pub(in crate::room) struct OwnRef {
    pub name: RefName,
    pub card: Version,
    pub card_additions: Additions,
    pub records: Vec<Record>,
}

/// What a fetch brought that is not the roster's to deal with.
#[derive(Default)]
pub(in crate::room) struct Found {
    pub our_refs: Vec<OwnRef>,
    pub journals: Vec<Record>,
    /// The highest version that another machine's reminder asks us to reach.
    pub floor: Version,
}

impl Roster {
    /// Takes the result of a fetch, whose changes happened within `changed`. It ends no membership.
    pub(in crate::room) fn apply_fetch(
        &mut self,
        fetched: Vec<RemoteRef>,
        us: &Identity,
        changed: RangeInclusive<Timestamp>,
    ) -> Found {
        let now = *changed.end();
        let mut found = Found::default();
        for RemoteRef {
            name,
            commit,
            publication,
        } in fetched
        {
            let Some(publication) = publication else {
                continue;
            };
            if self.commit_read(&name) == Some(&commit) {
                continue;
            }
            // A name such as `b` with an invisible character would pass for the member `b`.
            let publication = if name.is_plain() {
                publication
            } else {
                Err(RecordError::Misplaced)
            };
            match publication.and_then(|publication| publication.read(&name)) {
                Ok(Contents::Signed {
                    header,
                    records,
                    surplus: Surplus { card_additions, .. },
                    ..
                }) if header.author == us.key() => {
                    self.note_card(&name, commit, header.author, header.version, now);
                    found.our_refs.push(OwnRef {
                        name,
                        card: header.version,
                        card_additions,
                        records,
                    });
                }
                Ok(Contents::Signed {
                    header,
                    card,
                    records,
                    surplus,
                }) => {
                    let signed = SignedRef {
                        commit,
                        header,
                        card: &card,
                        records: &records,
                        surplus,
                    };
                    self.apply_card(signed, us, changed.clone());
                    found.floor = found
                        .floor
                        .max(floor_for(us.key(), &records).unwrap_or_default());
                    let is_journal = |record: &Record| {
                        matches!(record.header().slot, Slot::Journal | Slot::PublicJournal)
                    };
                    found
                        .journals
                        .extend(records.into_iter().filter(is_journal));
                }
                Ok(Contents::Harnery(unsigned)) => {
                    let date = date_within(unsigned.published_at, changed.clone());
                    let entry = self.set_ref(&name, Some(commit), Holder::Harnery(unsigned), date);
                    // An unsigned ref in place of a signed one counts as a change of key.
                    if entry.card.is_some() {
                        entry.key_changed_at = Some(date);
                    }
                }
                Err(error) => {
                    let unchanged = self
                        .refs
                        .get(&name)
                        .filter(|entry| entry.commit.as_ref() == Some(&commit));
                    let changed_at = unchanged.map_or(now, |entry| entry.changed_at);
                    self.set_ref(&name, Some(commit), Holder::Unreadable(error), changed_at);
                }
            }
        }
        found
    }

    fn apply_card(&mut self, signed: SignedRef, us: &Identity, changed: RangeInclusive<Timestamp>) {
        let SignedRef {
            commit,
            header,
            card,
            records,
            surplus,
        } = signed;
        let Header {
            author, version, ..
        } = header;
        let now = *changed.end();
        let floor = self.floor_of(author);
        if version < floor {
            // A rolled-back ref neither ends a membership nor revives one.
            let holder = match self.edit_member(author) {
                Some(member) => {
                    if member.name == card.name {
                        member.refuse(floor, now);
                    }
                    Holder::Card(author)
                }
                None => Holder::Unreadable(RecordError::Replayed),
            };
            let changed_at = self
                .refs
                .get(&card.name)
                .map_or(now, |entry| entry.changed_at);
            self.set_ref(&card.name, Some(commit), holder, changed_at)
                .replace_card(author, floor);
            return;
        }
        let date = match self.refs.get(&card.name) {
            Some(entry) if entry.card == Some((author, version)) && entry.commit.is_some() => {
                entry.changed_at
            }
            // The card is dated far in the future, and no earlier fetch bounds its age, so it
            // counts as lapsed. If its machine is still there, our reminder makes it push again,
            // and we can date that push.
            _ if *changed.start() == Timestamp(0)
                && card.published_at > now + MAX_AHEAD
                && !self.members.contains_key(&author) =>
            {
                now - MEMBERSHIP_LAPSES_AFTER - Duration::from_secs(1)
            }
            _ => date_within(card.published_at, changed),
        };
        let is_ephemeral = ephemeral::is_named_in(&surplus.card_additions);
        let earlier = self
            .refs
            .get(&card.name)
            .filter(|entry| entry.is_ephemeral && is_ephemeral);
        let key_changed_at = earlier.map(|entry| entry.key_changed_at);
        let entry = self.note_card(&card.name, commit, author, version, date);
        entry.is_ephemeral = is_ephemeral;
        // Jobs follow each other under one runner's name, each with its own key, so that change of
        // key is not reported.
        entry.key_changed_at = key_changed_at.unwrap_or(entry.key_changed_at);
        if self.members.len() + 1 < MAX_MEMBERS {
            self.members
                .entry(author)
                .or_insert_with(|| Member::new(card, floor));
        }
        match self.edit_member(author) {
            Some(member) if version > member.card => {
                member.accept_ref(version, card, records, surplus, us, date)
            }
            Some(member) if version == member.card => {
                member.read_ref_again(records, surplus, us, date)
            }
            _ => {}
        }
    }

    /// The lowest version at which a card of this key still counts, on any ref.
    fn floor_of(&self, author: MachineKey) -> Version {
        let cards = self
            .refs
            .values()
            .flat_map(|entry| entry.card.iter().chain(&entry.displaced));
        cards
            .filter(|(key, _)| *key == author)
            .map(|&(_, floor)| floor)
            .max()
            .unwrap_or_default()
    }

    pub(in crate::room) fn note_card(
        &mut self,
        name: &RefName,
        commit: CommitId,
        key: MachineKey,
        version: Version,
        date: Timestamp,
    ) -> &mut RefEntry {
        let entry = self.set_ref(name, Some(commit), Holder::Card(key), date);
        if entry.replace_card(key, version) {
            entry.key_changed_at = Some(date);
        }
        entry
    }

    fn set_ref(
        &mut self,
        name: &RefName,
        commit: Option<CommitId>,
        holder: Holder,
        changed_at: Timestamp,
    ) -> &mut RefEntry {
        self.unsaved_refs.insert(name.clone());
        let entry = self.refs.entry(name.clone()).or_default();
        entry.commit = commit;
        entry.holder = holder;
        entry.changed_at = changed_at;
        entry.read_by = Some(Release::CURRENT);
        entry.is_ephemeral = false;
        entry
    }

    /// Runs only when the remote has answered: an unreachable one ends nobody's membership.
    pub(in crate::room) fn end_memberships(&mut self, present: &BTreeSet<RefName>, now: Timestamp) {
        self.save_now(now);
        self.refs.retain(|name, entry| {
            let age = now.since(entry.changed_at);
            let remember_for = if entry.is_ephemeral {
                REMEMBER_EPHEMERAL_FOR
            } else {
                REMEMBER_DELETED_FOR
            };
            match entry.holder {
                Holder::Nobody if age > remember_for => {
                    self.unsaved_refs.insert(name.clone());
                    return false;
                }
                Holder::Nobody => return true,
                _ if !present.contains(name) => {
                    entry.commit = None;
                    entry.holder = Holder::Nobody;
                    entry.changed_at = now;
                }
                Holder::Card(key) if age > MEMBERSHIP_LAPSES_AFTER => {
                    entry.holder = Holder::Lapsed(key)
                }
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
                // Only a card later than all that we have taken makes it a member again.
                for (name, entry) in &mut self.refs {
                    let mut cards = entry.card.iter_mut().chain(&mut entry.displaced);
                    if let Some((_, floor)) = cards.find(|(holder, _)| *holder == key) {
                        *floor = member.floor().max(*floor);
                        self.unsaved_refs.insert(name.clone());
                    }
                }
            }
            stays
        });
    }
}
