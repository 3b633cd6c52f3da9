//! What we know of one other member: its keys, its latest state, and whether it is there.

use std::collections::{BTreeSet, VecDeque};
use std::ops::RangeInclusive;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::identity::{ExchangeKey, Identity};
use crate::journal::SessionRef;
use crate::label::RefName;
use crate::link::LinkId;
use crate::record::{Record, RecordError, Slot, Version};
use crate::seal::ContentKey;
use crate::state::{Card, State, Visibility};
use crate::time::Timestamp;

/// Harnery hides a ref after the same time.
pub const RECENT_FOR: Duration = Duration::from_secs(15 * 60);
/// Ended sessions that can still be written to by name.
const MAX_ENDED: usize = 16;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Status {
    Live,
    Recent,
    Offline,
}

impl Status {
    pub(super) fn unlinked(heard_at: Timestamp, now: Timestamp) -> Self {
        if now < heard_at + RECENT_FOR { Self::Recent } else { Self::Offline }
    }

    pub fn as_str(self) -> &'static str {
        match self {
            Self::Live => "live",
            Self::Recent => "recent",
            Self::Offline => "offline",
        }
    }
}

/// The best carrier that reaches a machine now.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Via {
    Local,
    Relay,
    Direct,
    Git,
}

impl Via {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Local => "local",
            Self::Relay => "relay",
            Self::Direct => "direct",
            Self::Git => "git",
        }
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Member {
    pub(super) name: RefName,
    pub(super) exchange: ExchangeKey,
    pub(super) visibility: Visibility,
    pub(super) card: Version,
    grant: Option<(Version, ContentKey)>,
    pub(super) reading: Option<Reading>,
    /// The last sign of life, by our clock.
    pub(super) heard_at: Timestamp,
    pub(super) doubt: Option<Doubt>,
    #[serde(default)]
    pub(super) ended: VecDeque<SessionRef>,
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
    /// Set once each side has granted the other on that link.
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
    pub(super) fn new(card: &Card) -> Self {
        Self {
            name: card.name.clone(),
            exchange: card.exchange,
            visibility: card.visibility,
            card: Version(0),
            grant: None,
            reading: None,
            heard_at: Timestamp(0),
            doubt: None,
            ended: VecDeque::new(),
            reach: Reach::default(),
        }
    }

    pub(super) fn accept_card(&mut self, version: Version, card: &Card, date: Timestamp) {
        self.name = card.name.clone();
        self.exchange = card.exchange;
        self.visibility = card.visibility;
        self.card = version;
        self.heard_at = self.heard_at.max(date);
        self.doubt.take_if(|doubt| card.outlived_link || date > doubt.since);
    }

    /// Takes a record of this member's, if it is newer than what we hold. True if it was.
    ///
    /// `written` bounds when that can have been, by our clock, whatever the author's clock says.
    pub(super) fn accept(
        &mut self,
        record: &Record,
        us: &Identity,
        written: RangeInclusive<Timestamp>,
    ) -> Result<bool, RecordError> {
        let header = record.header();
        let is_newer_state = self.reading.as_ref().is_none_or(|held| header.version > held.version);
        let state = match (header.slot, &self.grant) {
            (Slot::Grant(to), held)
                if to == us.key() && held.as_ref().is_none_or(|(version, _)| header.version > *version) =>
            {
                self.grant = Some((header.version, ContentKey::from_grant(record, us, self.exchange)?));
                return Ok(true);
            }
            // Every carrier brings the grant first, so a state that we cannot read is not for us.
            (Slot::State, Some((_, key))) if is_newer_state && key.epoch() == header.epoch => {
                State::decode(&key.decrypt(record)?)?
            }
            (Slot::Public, _) if is_newer_state => State::decode(record.verified_body()?)?,
            _ => return Ok(false),
        };
        if self.addresses() != state.addresses.as_deref() && self.reach.dial != Dial::Running {
            self.reach.dial = Dial::Unplanned;
            self.reach.failed_dials = 0;
        }
        self.note_ended(&state);
        self.reading = Some(Reading {
            version: header.version,
            date: date_within(state.at, written),
            private: header.slot == Slot::State,
            state,
        });
        Ok(true)
    }

    fn note_ended(&mut self, next: &State) {
        for session in self.reading.iter().flat_map(|reading| &reading.state.work.sessions) {
            if next.work.sessions.iter().all(|live| live.id != session.id) {
                self.ended.push_front(SessionRef { id: session.id.clone(), name: session.name.clone() });
            }
        }
        self.ended.truncate(MAX_ENDED);
    }

    /// The content of one of its journal records, if that is genuine and we may read it.
    pub(super) fn open(&self, record: &Record) -> Option<Vec<u8>> {
        match record.header().slot {
            Slot::PublicJournal => record.verified_body().ok().map(Vec::from),
            _ => self.grant.as_ref()?.1.decrypt(record).ok(),
        }
    }

    /// Corrects one of its timestamps by what its last state showed its clock to be off.
    pub(super) fn by_our_clock(&self, claimed: Timestamp) -> Timestamp {
        let Some(Reading { date, state, .. }) = &self.reading else { return claimed };
        claimed + date.since(state.at) - state.at.since(*date)
    }

    pub(super) fn rewind(&mut self, now: Timestamp) {
        self.heard_at = self.heard_at.min(now);
        if let Some(reading) = &mut self.reading {
            reading.date = reading.date.min(now);
        }
        if let Some(doubt) = &mut self.doubt {
            (doubt.since, doubt.check_at) = (doubt.since.min(now), doubt.check_at.min(now));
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

    pub(super) fn said_goodbye(&self) -> bool {
        self.reading.as_ref().is_some_and(|reading| reading.state.goodbye)
    }

    pub(super) fn has_sessions(&self) -> bool {
        self.reading.as_ref().is_some_and(|reading| !reading.state.work.sessions.is_empty())
    }

    pub(super) fn via(&self) -> Via {
        match (self.reach.relays.is_empty(), self.reach.direct) {
            (false, _) => Via::Relay,
            (true, Some(_)) => Via::Direct,
            (true, None) => Via::Git,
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
