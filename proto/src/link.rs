//! What two ends of a link say. A node speaks the same messages to a relay and to another node.
//!
//! A message is `0x00` and a sequence of records, or `0x01` and a [`Control`].

use bytes::Bytes;
use serde::{Deserialize, Serialize};

use crate::identity::MachineKey;
use crate::record::{self, MAX_RECORD_BYTES, Record, RecordError, Skipped, encode};
use crate::relay::token::{Challenge, Proof};
use crate::text::Line;

pub const ALPN: &[u8] = b"presence/1";

/// The largest room. Each member holds one grant for each other.
pub const MAX_MEMBERS: usize = 1000;
/// A message can hold one record of the largest size, or the grants of the largest room.
pub const MAX_MESSAGE_BYTES: usize = 2 * MAX_RECORD_BYTES;

const RECORDS: u8 = 0;
const CONTROL: u8 = 1;

/// Names one connection for as long as a state machine lives. Never reused.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct LinkId(pub u64);

/// Who is at the other end of a node's link.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LinkEnd {
    Relay,
    /// Another node, whose key the transport has authenticated.
    Direct(MachineKey),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Message {
    /// A batch is applied as a whole, so that a change of epoch never looks like a revoked grant.
    Records(Vec<Record>),
    Control(Control),
}

/// The order of the variants is the wire format: only append.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Control {
    /// The dialling end's request to be linked. Only a `Challenge` may come before it.
    Hello {
        token: Option<String>,
    },
    /// The relay's answer to an accepted `Hello`.
    Welcome,
    /// This key is linked to the relay, and each of the two has granted the other.
    PeerUp(MachineKey),
    PeerDown(MachineKey),
    /// The relay's last message, with the cause and the remedy.
    Refused(Line),
    /// Asks a relay to show that it knows the node's token.
    Challenge(Challenge),
    /// The relay's answer to that. It is empty if the relay asks for no token.
    Proofs(Vec<Proof>),
}

impl Message {
    pub fn encode(&self) -> Bytes {
        match self {
            Self::Records(records) => encode(&(RECORDS, record::batch(records))),
            Self::Control(control) => encode(&(CONTROL, control)),
        }
        .into()
    }

    /// Returns the message, and counts of the records that were left out of its batch. The message
    /// is `None` if it is from a later version, and a reader then skips it.
    pub fn decode(bytes: &Bytes) -> Result<(Option<Self>, Skipped), RecordError> {
        if bytes.len() > MAX_MESSAGE_BYTES {
            return Err(RecordError::TooLarge);
        }
        Ok(match bytes.first() {
            Some(&RECORDS) => {
                let (records, skipped) = record::parse_batch(&bytes.slice(1..))?;
                (Some(Self::Records(records)), skipped)
            }
            Some(&CONTROL) => (
                postcard::from_bytes(&bytes[1..]).ok().map(Self::Control),
                Skipped::default(),
            ),
            Some(_) => (None, Skipped::default()),
            None => return Err(RecordError::Malformed),
        })
    }
}
