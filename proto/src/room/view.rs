//! Read-only views of what a room knows about other machines and about the remote.

use std::time::Duration;

use bytes::Bytes;

use super::member::{Member, Status, Via};
use super::roster::{Holder, RefEntry};
use super::schedule::Running;
use super::{GitError, GitErrorKind, MEMBERSHIP_LAPSES_AFTER, Own, Room};
use crate::addition::{Additions, Subject, Tag};
use crate::footprint::{Facts, Shapes};
use crate::harnery::Agent;
use crate::identity::MachineKey;
use crate::label::RefName;
use crate::publication::CommitId;
use crate::record::{RecordError, Version};
use crate::relays;
use crate::release::Release;
use crate::session::Session;
use crate::share::{self, Notice};
use crate::state::{Visibility, Work};
use crate::text::Name;
use crate::time::Timestamp;
use crate::unmerged::{Details, Parked};

/// Another machine. Whatever it says is advisory.
#[derive(Clone, Copy, Debug)]
pub struct Machine<'a> {
    pub name: &'a RefName,
    pub origin: Origin<'a>,
    pub status: Status,
    pub via: Via,
    /// The last sign of life, by our clock.
    pub heard_at: Timestamp,
    /// Another key wrote this name's ref within the last week.
    pub key_changed: bool,
    /// This is `None` for a sealed machine that has not granted us its key, and for a state that we
    /// cannot decode.
    pub work: Option<&'a Work>,
    /// The version of the record that `work` came from.
    pub version: Version,
    /// When `work` was written, by our clock.
    pub written_at: Timestamp,
    /// When `work` was written, by its author's clock.
    claimed_at: Timestamp,
    /// A machine that runs Harnery is not a member.
    member: Option<&'a Member>,
}

#[derive(Clone, Copy, Debug)]
pub enum Origin<'a> {
    Signed {
        key: MachineKey,
        visibility: Visibility,
    },
    Harnery(&'a [Agent]),
}

impl<'a> Machine<'a> {
    /// The version of Presence that the machine runs, or `None` if it runs Harnery.
    pub fn release(&self) -> Option<Release> {
        let named = self
            .member?
            .card_additions
            .get(Tag::RELEASE, Subject::Whole);
        Some(
            named
                .and_then(|body| postcard::from_bytes(body).ok())
                .unwrap_or(Release::FIRST),
        )
    }

    pub fn card_additions(&self) -> &'a Additions {
        self.member
            .map_or(Additions::NONE, |member| &member.card_additions)
    }

    /// Whether the machine lasts for one job, and will not come back once it is offline.
    pub fn is_ephemeral(&self) -> bool {
        super::ephemeral::is_named_in(self.card_additions())
    }

    /// The additions that came with `work`.
    pub fn state_additions(&self) -> &'a Additions {
        let reading = self.member.and_then(|member| member.reading.as_ref());
        reading.map_or(Additions::NONE, |reading| &reading.additions)
    }

    pub fn added_record(&self, tag: Tag) -> Option<&'a Bytes> {
        self.member?.added.get(tag)
    }

    /// What the machine adds to the footprint of one checkout.
    pub fn details(&self, checkout: &Name) -> Option<Details> {
        let subject = Subject::Footprint(checkout.clone());
        Details::decode(self.state_additions().get(Tag::DETAILS, subject)?).ok()
    }

    /// The shapes of one checkout's footprint.
    pub fn shapes(&self, checkout: &Name) -> Option<Shapes> {
        let subject = Subject::Footprint(checkout.clone());
        Shapes::decode(self.state_additions().get(Tag::SHAPES, subject)?)
    }

    /// The facts of one checkout's footprint.
    pub fn facts(&self, checkout: &Name) -> Facts {
        let subject = Subject::Footprint(checkout.clone());
        let body = self.state_additions().get(Tag::FACTS, subject);
        body.map(|body| Facts::decode(body)).unwrap_or_default()
    }

    /// Its checkouts that have work and no session. This decodes a large record, so call it only
    /// when [`Self::parked_version`] has changed.
    pub fn parked(&self) -> Result<Parked, RecordError> {
        match self.added_record(Tag::PARKED) {
            Some(body) if !body.is_empty() => Parked::decode(body),
            _ => Ok(Parked::default()),
        }
    }

    pub fn parked_version(&self) -> Option<Version> {
        self.member?.added.version(Tag::PARKED)
    }

    /// A notice for each patch that it has shared. A malformed record gives none.
    pub fn shares(&self) -> Vec<Notice> {
        let Some(body) = self.added_record(Tag::SHARES) else {
            return Vec::new();
        };
        share::read(body).unwrap_or_default()
    }

    /// The URLs of its relays, which may be any text, or `None` if it uses none. The list is empty
    /// for a sealed machine that has yet to let us read it.
    pub fn relays(&self) -> Option<Vec<&'a str>> {
        let in_state = self.state_additions().get(Tag::RELAYS, Subject::Whole);
        let on_card = self.card_additions().get(Tag::RELAYS, Subject::Whole);
        Some(relays::read(in_state.or(on_card)?))
    }

    /// The least amount by which the machine's clock and ours must differ.
    pub fn skew(&self) -> Duration {
        self.written_at
            .since(self.claimed_at)
            .max(self.claimed_at.since(self.written_at))
    }

    /// Time since the session last changed, without comparing the two machines' clocks.
    pub fn age_of(&self, session: &Session, now: Timestamp) -> Duration {
        now.since(self.written_at) + self.claimed_at.since(session.updated_at)
    }
}

#[derive(Clone, Copy, Debug)]
pub enum Problem<'a> {
    Fetch(&'a GitError),
    Push(&'a GitError),
    UnreadableRef(&'a RefName, RecordError),
    /// A Harnery ref with this many entries that are not agents.
    MalformedAgents(&'a RefName, usize),
}

impl Room {
    /// A number that grows whenever something in the view, other than an age, may have changed.
    pub fn revision(&self) -> u64 {
        self.revision
    }

    pub fn own(&self) -> &Own {
        &self.own
    }

    /// Every other machine with a readable ref, by name.
    pub fn machines(&self, now: Timestamp) -> impl Iterator<Item = Machine<'_>> {
        self.roster
            .refs()
            .iter()
            .filter_map(move |(name, entry)| self.machine(name, entry, now))
    }

    fn machine<'a>(
        &'a self,
        name: &'a RefName,
        entry: &'a RefEntry,
        now: Timestamp,
    ) -> Option<Machine<'a>> {
        let key_changed = entry
            .key_changed_at
            .is_some_and(|when| now < when + MEMBERSHIP_LAPSES_AFTER);
        match &entry.holder {
            Holder::Card(key) => {
                let member = self
                    .roster
                    .members()
                    .get(key)
                    .filter(|member| member.name == *name)?;
                let reading = member.reading.as_ref();
                Some(Machine {
                    name,
                    origin: Origin::Signed {
                        key: *key,
                        visibility: member.visibility,
                    },
                    status: member.status(now),
                    via: member.via(),
                    heard_at: if member.is_linked() {
                        now
                    } else {
                        member.heard_at
                    },
                    key_changed,
                    work: reading.map(|reading| &reading.state.work),
                    version: reading.map(|reading| reading.version).unwrap_or_default(),
                    written_at: reading.map_or(entry.changed_at, |reading| reading.date),
                    claimed_at: reading.map_or(entry.changed_at, |reading| reading.state.at),
                    member: Some(member),
                })
            }
            Holder::Harnery(unsigned) => Some(Machine {
                name,
                origin: Origin::Harnery(&unsigned.agents),
                status: Status::unlinked(entry.changed_at, now),
                via: Via::Git,
                heard_at: entry.changed_at,
                key_changed,
                work: Some(&unsigned.work),
                version: Version(entry.changed_at.0),
                written_at: entry.changed_at,
                claimed_at: unsigned.published_at,
                member: None,
            }),
            Holder::Lapsed(_) | Holder::Unreadable(_) | Holder::Nobody => None,
        }
    }

    /// Every presence ref on the remote, ours included, with its commit and when that changed.
    pub fn refs(&self) -> impl Iterator<Item = (&RefName, &CommitId, Timestamp)> {
        self.roster
            .refs()
            .iter()
            .filter_map(|(name, entry)| Some((name, entry.commit.as_ref()?, entry.changed_at)))
    }

    /// The key of a ref whose membership has lapsed.
    pub fn lapsed_key(&self, name: &RefName) -> Option<MachineKey> {
        match self.roster.refs().get(name)?.holder {
            Holder::Lapsed(key) => Some(key),
            _ => None,
        }
    }

    pub fn problems(&self) -> impl Iterator<Item = Problem<'_>> {
        let fetch = self
            .schedule
            .fetch_failure
            .as_ref()
            .map(|failure| Problem::Fetch(&failure.error));
        // A push that loses the race for our ref is retried at once, so one such failure is not a
        // problem.
        let push = self.schedule.push_failure.as_ref().filter(|failure| {
            self.speaks() && (failure.error.kind != GitErrorKind::StaleLease || failure.count > 1)
        });
        let refs = self
            .roster
            .refs()
            .iter()
            .filter_map(|(name, entry)| match &entry.holder {
                Holder::Unreadable(error) => Some(Problem::UnreadableRef(name, *error)),
                Holder::Harnery(unsigned) if unsigned.malformed > 0 => {
                    Some(Problem::MalformedAgents(name, unsigned.malformed))
                }
                _ => None,
            });
        // An unreachable remote fails both the fetch and the push, which we report as one problem.
        fetch
            .or(push.map(|failure| Problem::Push(&failure.error)))
            .into_iter()
            .chain(refs)
    }

    /// Whether the remote lacks a change of ours.
    pub fn has_unpushed(&self) -> bool {
        self.speaks()
            && (self.schedule.unpushed.is_some()
                || matches!(self.schedule.running, Some(Running::Push(_))))
    }

    pub fn is_fetching(&self) -> bool {
        self.schedule.is_fetching_since(Timestamp(0))
    }
}
