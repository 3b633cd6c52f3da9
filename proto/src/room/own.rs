//! What a machine must remember about itself: keys, versions, and what it has pushed.

use std::collections::BTreeSet;
use std::time::Duration;

use rand::CryptoRng;
use serde::{Deserialize, Serialize};

use super::MEMBERSHIP_LAPSES_AFTER;
use crate::budget::{Budget, Rate};
use crate::identity::{Identity, MachineKey};
use crate::label::RefName;
use crate::record::{Epoch, Version};
use crate::seal::ContentKey;
use crate::time::Timestamp;

/// Versions are reserved a minute ahead, so that most changes need no write before they are sent.
const VERSIONS_RESERVED: u64 = 60_000;
/// The furthest that our versions jump at once. This covers a clock that was 35 years ahead, and
/// keeps a lying member from using up our versions.
const MAX_SKIP: u64 = 1 << 40;
/// How many pushes we remember whose outcome we never learned.
const MAX_UNCONFIRMED: usize = 64;
/// If someone else writes with our key twice within this time, it is a running copy of this
/// machine, and not a restored backup.
const COPY_SUSPECTED_FOR: Duration = MEMBERSHIP_LAPSES_AFTER;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Own {
    identity: Identity,
    content_key: ContentKey,
    /// Everyone who was given `content_key`.
    granted: BTreeSet<MachineKey>,
    /// No version above this has been used.
    reserved: Version,
    #[serde(skip)]
    last_version: Version,
    /// The ref that we took, and the label's own ref name at that time.
    claim: Option<(RefName, RefName)>,
    /// The highest card version known to have been on the remote.
    pushed: Version,
    unconfirmed: Vec<Version>,
    accepted: bool,
    foreign_write_at: Option<Timestamp>,
    owes_goodbye: bool,
    push_budget: Budget,
    pushed_at: Option<Timestamp>,
    /// When the last successful fetch began.
    fetched_at: Option<Timestamp>,
    /// When a clock that was set back made `fetched_at` meaningless.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    rewound_at: Option<Timestamp>,
    #[serde(skip)]
    saved_fetched_at: Option<Timestamp>,
    #[serde(skip)]
    unsaved: bool,
}

impl Own {
    pub(super) fn generate(now: Timestamp, rng: &mut impl CryptoRng) -> Self {
        Self {
            identity: Identity::generate(rng),
            content_key: ContentKey::generate(Epoch(now.0), rng),
            granted: BTreeSet::new(),
            reserved: Version(now.0),
            last_version: Version(now.0),
            claim: None,
            pushed: Version(0),
            unconfirmed: Vec::new(),
            accepted: false,
            foreign_write_at: None,
            owes_goodbye: false,
            push_budget: Budget::default(),
            pushed_at: None,
            fetched_at: None,
            rewound_at: None,
            saved_fetched_at: None,
            unsaved: true,
        }
    }

    pub(super) fn resume(self) -> Self {
        Self {
            last_version: self.reserved,
            saved_fetched_at: self.fetched_at,
            unsaved: false,
            ..self
        }
    }

    pub fn identity(&self) -> &Identity {
        &self.identity
    }

    /// Whether the remote has accepted our card. Until then we neither link nor count as a member.
    pub fn accepted(&self) -> bool {
        self.accepted
    }

    pub fn owes_goodbye(&self) -> bool {
        self.owes_goodbye
    }

    pub fn pushed_at(&self) -> Option<Timestamp> {
        self.pushed_at
    }

    pub fn fetched_at(&self) -> Option<Timestamp> {
        self.fetched_at
    }

    /// Returns when the roster becomes too old to link by, since anyone on it may have been removed
    /// by then.
    pub(super) fn roster_expires_at(&self) -> Option<Timestamp> {
        Some(self.fetched_at.or(self.rewound_at)? + MEMBERSHIP_LAPSES_AFTER)
    }

    pub fn content_key(&self) -> &ContentKey {
        &self.content_key
    }

    pub(super) fn granted(&self) -> &BTreeSet<MachineKey> {
        &self.granted
    }

    pub(super) fn push_budget(&self) -> Budget {
        self.push_budget
    }

    /// The ref that we took for `label`, if we have taken one.
    pub(super) fn claimed(&self, label: &RefName) -> Option<&RefName> {
        self.claim
            .as_ref()
            .filter(|(_, claimed_for)| claimed_for == label)
            .map(|(name, _)| name)
    }

    pub(super) fn claim(&mut self, name: RefName, label: RefName) {
        self.edit().claim = Some((name, label));
    }

    pub(super) fn next_version(&mut self, now: Timestamp) -> Version {
        self.last_version = self.last_version.plus(1).max(Version(now.0));
        if self.last_version > self.reserved {
            self.edit().reserved = self.last_version.plus(VERSIONS_RESERVED);
        }
        self.last_version
    }

    pub(super) fn note_granted(&mut self, member: MachineKey) {
        self.unsaved |= self.granted.insert(member);
    }

    pub(super) fn replace_content_key(&mut self, now: Timestamp, rng: &mut impl CryptoRng) {
        let epoch = Epoch(self.next_version(now).0);
        self.edit().content_key = ContentKey::generate(epoch, rng);
        self.granted.clear();
    }

    /// The first push costs no budget, so that joining does not delay the first announcement.
    pub(super) fn begin_push(&mut self, card: Version, now: Timestamp, rate: Rate) {
        if self.unconfirmed.len() == MAX_UNCONFIRMED {
            self.unconfirmed.remove(0);
        }
        self.edit().unconfirmed.push(card);
        if self.pushed_at.is_some() {
            self.push_budget.spend(now, rate);
        }
    }

    pub(super) fn confirm_push(&mut self, card: Version, now: Timestamp) {
        self.edit().pushed = card;
        self.unconfirmed.clear();
        self.pushed_at = Some(now);
        self.accepted = true;
    }

    /// Our push lost the race for the ref. If a card of this version is on the remote, a copy of
    /// this machine signed it in the same millisecond.
    pub(super) fn lose_race(&mut self, card: Version) {
        self.edit()
            .unconfirmed
            .retain(|unconfirmed| *unconfirmed != card);
    }

    pub(super) fn set_accepted(&mut self, accepted: bool) {
        self.edit().accepted = accepted;
    }

    pub(super) fn set_owes_goodbye(&mut self, owes: bool) {
        self.edit().owes_goodbye = owes && self.pushed_at.is_some();
    }

    pub(super) fn note_fetch(&mut self, began: Timestamp) {
        self.edit().fetched_at = Some(began);
    }

    /// Whether a card signed with our key can have come from this copy of our state.
    pub(super) fn wrote(&self, card: Version) -> bool {
        card <= self.pushed || self.unconfirmed.contains(&card)
    }

    pub(super) fn is_behind(&self, card: Version) -> bool {
        card < self.pushed
    }

    /// Moves our versions past `version`, with a margin, since whoever used it may have used more.
    pub(super) fn skip_past(&mut self, version: Version) {
        if version > self.last_version {
            self.last_version = version
                .plus(2 * VERSIONS_RESERVED)
                .min(self.last_version.plus(MAX_SKIP));
        }
    }

    /// Jumps past a card that another copy of this machine wrote. Returns whether that has happened
    /// before, and recently.
    pub(super) fn overtake(&mut self, card: Version, now: Timestamp) -> bool {
        self.skip_past(card);
        self.edit().pushed = card;
        let previous = self.foreign_write_at.replace(now);
        previous.is_some_and(|earlier| now < earlier + COPY_SUSPECTED_FOR)
    }

    pub(super) fn forget_times(&mut self, now: Timestamp) {
        self.rewound_at = Some(now);
        self.edit().push_budget = Budget::default();
        self.fetched_at = None;
        self.pushed_at = self.pushed_at.and(Some(Timestamp(0)));
    }

    /// Returns what to save before the roster, and what after it. A ref that has changed is dated
    /// no earlier than the last fetch, so a crash must not keep the date of a fetch and lose the
    /// refs that it read.
    pub(super) fn take_unsaved(&mut self, with_roster: bool) -> (Option<Self>, Option<Self>) {
        if !std::mem::take(&mut self.unsaved) {
            return (None, None);
        }
        let earlier = std::mem::replace(&mut self.saved_fetched_at, self.fetched_at);
        if with_roster && earlier < self.fetched_at {
            let before = Self {
                fetched_at: earlier,
                ..self.clone()
            };
            (Some(before), Some(self.clone()))
        } else {
            (Some(self.clone()), None)
        }
    }

    fn edit(&mut self) -> &mut Self {
        self.unsaved = true;
        self
    }
}
