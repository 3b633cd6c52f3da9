//! What one presence ref holds: a parentless commit with a message and a flat tree.

use bytes::Bytes;
use serde::{Deserialize, Serialize};

use crate::harnery::Unsigned;
use crate::label::RefName;
use crate::record::{self, Header, MAX_RECORD_BYTES, Record, RecordError, Slot, encode};
use crate::state::Card;

/// The tree's file that holds the card.
pub const CARD_FILE: &str = "card";
/// The tree's file that holds every other record, grants first.
pub const RECORDS_FILE: &str = "records";
/// Room for the grants of the largest room and a full record in every slot, twice over.
pub const MAX_FILE_BYTES: usize = 12 * MAX_RECORD_BYTES;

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
    },
    Harnery(Unsigned),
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
            return Unsigned::parse(&self.message).map(Contents::Harnery);
        };
        let card = Record::parse(card.clone())?;
        let header = *card.header();
        if header.slot != Slot::Card {
            return Err(RecordError::Malformed);
        }
        let card: Card = postcard::from_bytes(card.verified_body()?)?;
        if card.name != *found_at {
            return Err(RecordError::Misplaced);
        }
        let mut records = self.records.as_ref().map_or(Ok(Vec::new()), record::parse_batch)?;
        records.retain(|record| record.header().author == header.author);
        Ok(Contents::Signed { header, card, records })
    }
}
