//! What one presence ref holds: a parentless commit with a message and a flat tree.

use bytes::Bytes;
use serde::{Deserialize, Serialize};

use crate::addition::{Additions, MAX_ADDED_BYTES, MAX_CARD_ADDITIONS_BYTES};
use crate::harnery::Unsigned;
use crate::label::RefName;
use crate::link::MAX_MESSAGE_BYTES;
use crate::record::{self, Header, MAX_RECORD_BYTES, Record, RecordError, Slot, encode};
use crate::state::Card;

/// The tree's file that holds the card.
pub const CARD_FILE: &str = "card";
/// The tree's file that holds every other record, grants first.
pub const RECORDS_FILE: &str = "records";
/// Readers refuse a larger file, so this can never grow.
pub const MAX_FILE_BYTES: usize = 12 * MAX_RECORD_BYTES;
// A file must hold the grants of the largest room, a full record in the five other slots, and the
// added records with their envelopes.
const _: () =
    assert!(MAX_MESSAGE_BYTES + 5 * MAX_RECORD_BYTES + 2 * MAX_ADDED_BYTES <= MAX_FILE_BYTES);
/// Beside what the caller adds, the room puts a few bytes of its own on a card.
const MAX_CARD_TRAILER_BYTES: usize = MAX_CARD_ADDITIONS_BYTES + 192;

/// A git object id in hex.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct CommitId(pub String);

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Publication {
    /// Harnery's JSON.
    pub message: Bytes,
    pub card: Option<Bytes>,
    pub records: Option<Bytes>,
}

/// A publication that has been read.
#[derive(Debug)]
pub enum Contents {
    /// Only the card's signature has been checked: most records are grants to others.
    Signed {
        header: Header,
        card: Card,
        records: Vec<Record>,
        surplus: Surplus,
    },
    Harnery(Unsigned),
}

/// The parts of a signed publication of which a later version may understand more.
#[derive(Debug)]
pub struct Surplus {
    pub card_additions: Additions,
    pub unparsed_records: usize,
}

impl Publication {
    pub fn new(message: String, card: &Record, records: &[Record]) -> Self {
        Self {
            message: message.into(),
            card: Some(card.as_bytes().clone()),
            records: Some(encode(&record::batch(records)).into()),
        }
    }

    /// Where there is a card the unsigned message is ignored, even if the card is bad.
    pub fn read(&self, found_at: &RefName) -> Result<Contents, RecordError> {
        let Some(card) = &self.card else {
            return Ok(Contents::Harnery(Unsigned::parse(&self.message)?));
        };
        let card = Record::parse(card.clone())?;
        let header = *card.header();
        if header.slot != Slot::Card {
            return Err(RecordError::Malformed);
        }
        let (card, trailer) = postcard::take_from_bytes::<Card>(card.verified_body()?)?;
        if card.name != *found_at {
            return Err(RecordError::Misplaced);
        }
        let (mut records, skipped) = self
            .records
            .as_ref()
            .map(record::parse_batch)
            .transpose()?
            .unwrap_or_default();
        records.retain(|record| record.header().author == header.author);
        let card_additions = Additions::decode(trailer, MAX_CARD_TRAILER_BYTES);
        let surplus = Surplus {
            card_additions,
            unparsed_records: skipped.total,
        };
        Ok(Contents::Signed {
            header,
            card,
            records,
            surplus,
        })
    }
}
