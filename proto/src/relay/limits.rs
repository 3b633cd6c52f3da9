//! What one key may ask of a relay, and what it is told when it asks for more.

use std::num::NonZeroU32;
use std::time::Duration;

use super::holdings::Holdings;
use crate::link::{MAX_MEMBERS, MAX_MESSAGE_BYTES};
use crate::record::MAX_RECORD_BYTES;
use crate::time::Timestamp;

/// An author may run this far ahead of its rate, so that joining and short bursts never wait.
const BURST: Duration = Duration::from_secs(2);
/// A large message counts as one message for each this many bytes, since every member must be sent
/// it.
const BYTES_PER_MESSAGE: usize = 16 * 1024;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Limits {
    pub grants_per_key: usize,
    pub bytes_per_key: usize,
    /// The memory for the records of all keys together.
    pub stored_bytes: usize,
    /// How often one key's changes are forwarded. Faster ones are merged.
    pub messages_per_second: NonZeroU32,
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            grants_per_key: MAX_MEMBERS,
            // This holds the largest state and journal, and the grants of the largest room.
            bytes_per_key: 1 << 20,
            // This is twice what 200 machines hold with every record at its largest.
            stored_bytes: 256 << 20,
            // This is faster than anyone can read a list.
            messages_per_second: NonZeroU32::new(50).expect("not zero"),
        }
    }
}

/// Why a relay ends a link. The text, with its remedy, is what the node's user reads.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Refusal {
    #[error(
        "it asks for a token; get one from its operator, set PRESENCE_RELAY_TOKEN and run `presence up`"
    )]
    TokenMissing,
    #[error(
        "it does not accept this token; get the current one from its operator, set PRESENCE_RELAY_TOKEN and run `presence up`"
    )]
    TokenWrong,
    #[error(
        "another link with this machine's key has replaced this one; if PRESENCE_HOME was copied, delete the copy"
    )]
    Replaced,
    #[error(
        "a message is malformed, or larger than {MAX_MESSAGE_BYTES} bytes in all or {MAX_RECORD_BYTES} for one record; run the same release on node and relay"
    )]
    BadMessage,
    #[error(
        "this room has more than {0} other members; run `presence prune`, or ask the operator to raise limits.grants_per_key"
    )]
    TooManyGrants(usize),
    #[error(
        "this machine's records take more than {0} bytes; ask the operator to raise limits.bytes_per_key"
    )]
    TooManyBytes(usize),
    #[error(
        "its memory for records is full; use another relay, or ask the operator to raise limits.stored_bytes"
    )]
    MemoryFull,
    #[error(
        "it has its limit of {0} links; use another relay, or ask the operator to raise limits.links"
    )]
    TooManyLinks(usize),
    #[error(
        "it has its limit of {0} connections from this address; ask the operator to raise limits.connections_per_address"
    )]
    TooManyFromAddress(usize),
}

impl Limits {
    pub(super) fn check(&self, holdings: &Holdings) -> Result<(), Refusal> {
        if holdings.addressees().len() > self.grants_per_key {
            Err(Refusal::TooManyGrants(self.grants_per_key))
        } else if holdings.bytes() > self.bytes_per_key {
            Err(Refusal::TooManyBytes(self.bytes_per_key))
        } else {
            Ok(())
        }
    }
}

/// One author's rate: a leaky bucket, kept as the time at which it will be empty.
#[derive(Default)]
pub(super) struct Pace {
    /// The time is in microseconds, since at a high rate a message costs less than a millisecond.
    empty_at: u64,
    delay: Option<Delay>,
}

#[derive(Clone, Copy)]
struct Delay {
    until: Timestamp,
    largest_bytes: usize,
}

impl Pace {
    /// Counts a message that may be forwarded now, or says when [`Self::release`] is due.
    pub(super) fn admit(
        &mut self,
        limits: &Limits,
        bytes: usize,
        now: Timestamp,
    ) -> Result<(), Timestamp> {
        let until = Timestamp(self.empty_at.div_ceil(1000)) - BURST;
        if self.delay.is_none() && until <= now {
            self.charge(limits, bytes, now);
            return Ok(());
        }
        let delay = self.delay.get_or_insert(Delay {
            until,
            largest_bytes: 0,
        });
        delay.largest_bytes = delay.largest_bytes.max(bytes);
        Err(delay.until)
    }

    /// Counts all delayed messages as the one that is forwarded in their place.
    pub(super) fn release(&mut self, limits: &Limits, now: Timestamp) {
        if let Some(delay) = self.delay.take() {
            self.charge(limits, delay.largest_bytes, now);
        }
    }

    pub(super) fn is_delaying(&self) -> bool {
        self.delay.is_some()
    }

    fn charge(&mut self, limits: &Limits, bytes: usize, now: Timestamp) {
        let messages = bytes.div_ceil(BYTES_PER_MESSAGE) as u64;
        let cost = messages * 1_000_000 / u64::from(limits.messages_per_second.get());
        self.empty_at = self
            .empty_at
            .max(now.0.saturating_mul(1000))
            .saturating_add(cost);
    }
}
