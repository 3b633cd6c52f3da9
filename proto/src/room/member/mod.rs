//! What we know of one other member: its keys, its latest state, and whether it is there.

mod accept;
mod added;
mod status;

use std::collections::{BTreeSet, VecDeque};
use std::ops::RangeInclusive;

use serde::{Deserialize, Serialize};

use self::added::AddedRecords;
pub use self::status::{RECENT_FOR, Status, Via};
use super::Skipped;
use crate::addition::Additions;
use crate::identity::ExchangeKey;
use crate::journal::SessionRef;
use crate::label::RefName;
use crate::link::LinkId;
use crate::record::Version;
use crate::seal::ContentKey;
use crate::state::{Card, State, Visibility};
use crate::time::Timestamp;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Member {
    pub(super) name: RefName,
    pub(super) exchange: ExchangeKey,
    pub(super) visibility: Visibility,
    pub(super) card: Version,
    grant: Option<(Version, ContentKey)>,
    pub(super) reading: Option<Reading>,
    /// The version of the last state that we read. It stays when `reading` is dropped.
    #[serde(default)]
    read_through: Version,
    #[serde(default)]
    pub(super) refused: Option<Refused>,
    /// The last sign of life, by our clock.
    pub(super) heard_at: Timestamp,
    pub(super) doubt: Option<Doubt>,
    #[serde(default)]
    pub(super) ended: VecDeque<SessionRef>,
    #[serde(default)]
    pub(super) card_additions: Additions,
    #[serde(default)]
    pub(super) added: AddedRecords,
    /// Its ref has messages, shares or tasks under a key that it has not granted us.
    #[serde(default)]
    pub(super) has_sealed_work: bool,
    /// How many records of its ref we could not parse, verify or open.
    #[serde(default)]
    bad_records: usize,
    /// The version of its latest state, if that is genuine and we cannot decode it.
    #[serde(default)]
    undecodable: Option<Version>,
    #[serde(skip)]
    pub(super) reach: Reach,
}

/// The latest state that we could read.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Reading {
    pub version: Version,
    /// When it was written, by our clock.
    pub date: Timestamp,
    /// It came from the encrypted slot, so its addresses are complete.
    pub private: bool,
    pub state: State,
    #[serde(default)]
    pub additions: Additions,
}

/// We could not take what a member last offered.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(super) struct Refused {
    pub since: Timestamp,
    /// The lowest version that we would take.
    pub floor: Version,
}

/// A member's link broke, and it has shown no sign of life since.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(super) struct Doubt {
    pub since: Timestamp,
    /// A fetch from this time on that shows nothing newer confirms that it is gone.
    pub check_at: Timestamp,
    pub confirmed: bool,
}

/// The links to a member, and our attempts to make one.
#[derive(Clone, Debug, Default)]
pub(super) struct Reach {
    pub relays: BTreeSet<LinkId>,
    /// The direct link, once each side has sent the other its grant on it.
    pub direct: Option<LinkId>,
    pub linked_at: Timestamp,
    /// Our end may be the one that broke: by this time, tell the remote that we are still here.
    pub reassure_at: Option<Timestamp>,
    pub dial: Dial,
    pub failed_dials: u32,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) enum Dial {
    #[default]
    Unplanned,
    At(Timestamp),
    Running,
}

impl Member {
    /// If the machine was a member before, `floor` is one above the last version that we took from
    /// it. Its last state may then be read again.
    pub(super) fn new(card: &Card, floor: Version) -> Self {
        Self {
            name: card.name.clone(),
            exchange: card.exchange,
            visibility: card.visibility,
            card: Version(0),
            grant: None,
            reading: None,
            read_through: Version(floor.0.saturating_sub(2)),
            refused: None,
            heard_at: Timestamp(0),
            doubt: None,
            ended: VecDeque::new(),
            card_additions: Additions::default(),
            added: AddedRecords::default(),
            has_sealed_work: false,
            bad_records: 0,
            undecodable: None,
            reach: Reach::default(),
        }
    }

    pub(super) fn rewind(&mut self, now: Timestamp) {
        self.heard_at = self.heard_at.min(now);
        if let Some(reading) = &mut self.reading {
            reading.date = reading.date.min(now);
        }
        if let Some(refused) = &mut self.refused {
            refused.since = refused.since.min(now);
        }
        if let Some(doubt) = &mut self.doubt {
            doubt.since = doubt.since.min(now);
            doubt.check_at = doubt.check_at.min(now);
        }
        self.reach.linked_at = self.reach.linked_at.min(now);
        self.reach.reassure_at = self.reach.reassure_at.map(|due| due.min(now));
        if let Dial::At(_) = self.reach.dial {
            self.reach.dial = Dial::Unplanned;
        }
    }

    pub(super) fn addresses(&self) -> Option<&[std::net::SocketAddr]> {
        self.reading.as_ref()?.state.addresses.as_deref()
    }

    /// What we had to skip of the member's records, apart from its journal.
    pub(super) fn skipped(&self) -> Skipped {
        let in_state = self
            .reading
            .as_ref()
            .map_or(0, |reading| reading.additions.skipped());
        Skipped {
            state: self.undecodable.is_some(),
            records: self.bad_records + self.added.skipped(),
            additions: self.card_additions.skipped() + in_state,
            ..Skipped::default()
        }
    }

    pub(super) fn said_goodbye(&self) -> bool {
        self.reading
            .as_ref()
            .is_some_and(|reading| reading.state.goodbye)
    }

    pub(super) fn has_sessions(&self) -> bool {
        self.reading
            .as_ref()
            .is_some_and(|reading| !reading.state.work.sessions.is_empty())
    }

    pub(super) fn via(&self) -> Via {
        if !self.reach.relays.is_empty() {
            Via::Relay
        } else if self.reach.direct.is_some() {
            Via::Direct
        } else {
            Via::Git
        }
    }

    pub(super) fn is_linked(&self) -> bool {
        self.via() != Via::Git
    }

    pub(super) fn status(&self, now: Timestamp) -> Status {
        if self.said_goodbye() || self.doubt.is_some_and(|doubt| doubt.confirmed) {
            Status::Offline
        } else if self.is_linked() {
            Status::Live
        } else {
            Status::unlinked(self.heard_at, now)
        }
    }
}

/// Believes a peer's timestamp as far as our own observations allow.
pub(super) fn date_within(claimed: Timestamp, bounds: RangeInclusive<Timestamp>) -> Timestamp {
    claimed.max(*bounds.start()).min(*bounds.end())
}
