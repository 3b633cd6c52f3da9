//! The body of the journal slots: an author's recent entries, and its receipts for those of others.
//!
//! ```text
//! page    = span, items: [item], receipts: [receipt]
//! span    = dropped: u64, latest: u64               the numbers above dropped, up to latest
//! item    = number: u64, sealed_for: key?, entry: bytes
//! receipt = author: [u8; 8], span                   the start of the author's key, and what was stored
//! ```
//!
//! A reader has missed entries if `dropped` passes the `latest` that it read before. An open entry may
//! outlast later ones, and `dropped` then stays below it. The page instead has a *stand-in* under the number
//! of the last entry that made way, and a reader that lacks that number has missed entries.

use bytes::Bytes;
use rand::CryptoRng;
use serde::{Deserialize, Serialize};

use super::{Entry, Held, MAX_ENTRY_FILES, Number, PassedOn, Readers};
use crate::addition::Additions;
use crate::identity::{ExchangeKey, Identity, MachineKey};
use crate::record::{RecordError, encode};
use crate::seal::{open_from, seal_for};

/// With a receipt for every member of the largest room, a page still fits one record.
pub const MAX_PAGE_BYTES: usize = 96 * 1024;
pub const MAX_PAGE_ENTRIES: usize = 500;
pub const MAX_ENTRY_BYTES: usize = 16 * 1024;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Page {
    pub span: Span,
    /// The entries, oldest first.
    pub items: Vec<Item>,
    pub receipts: Vec<Receipt>,
}

/// The numbers above `dropped`, up to `latest`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Span {
    pub dropped: Number,
    pub latest: Number,
}

impl Span {
    pub fn contains(self, number: Number) -> bool {
        self.dropped < number && number <= self.latest
    }
}

/// One entry on a page. Each is encoded separately, so that a reader can skip a kind that it does
/// not know.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Item {
    pub number: Number,
    /// The recipient of a private entry. A public page hides the recipient by naming the author
    /// instead, and then every reader tries to open the entry.
    pub sealed_for: Option<MachineKey>,
    pub entry: Bytes,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Receipt {
    /// The first bytes of the key of the author whose entries were stored.
    pub author: [u8; 8],
    pub span: Span,
}

impl Receipt {
    pub fn new(author: MachineKey, span: Span) -> Self {
        Self {
            author: std::array::from_fn(|index| author.0[index]),
            span,
        }
    }
}

impl Page {
    /// Items past [`MAX_PAGE_ENTRIES`] stay, so that their reader can count them as unread.
    pub fn decode(bytes: &[u8]) -> Result<Self, RecordError> {
        Ok(postcard::from_bytes(bytes)?)
    }

    /// Also returns the entries that are passed on after the page.
    pub(crate) fn decode_with_passed_on(
        bytes: &[u8],
    ) -> Result<(Self, Vec<PassedOn>), RecordError> {
        let (page, rest) = postcard::take_from_bytes(bytes)?;
        Ok((page, postcard::from_bytes(rest).unwrap_or_default()))
    }
}

/// Why an item gives its reader no entry.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Unopened {
    ForAnother,
    Unreadable,
}

impl Item {
    pub(super) fn of(held: &Held) -> Self {
        match held.sending.as_ref().map(|sending| &sending.readers) {
            Some(Readers::Only { key, sealed }) => Self {
                number: held.number,
                sealed_for: Some(*key),
                entry: sealed.clone(),
            },
            _ => Self {
                number: held.number,
                sealed_for: None,
                entry: plain(&held.entry, &held.additions).into(),
            },
        }
    }

    pub(super) fn hide_recipient(&mut self, author: MachineKey) {
        self.sealed_for = self.sealed_for.and(Some(author));
    }

    pub fn open(
        &self,
        author: MachineKey,
        exchange: ExchangeKey,
        us: &Identity,
    ) -> Result<(Entry, Additions), Unopened> {
        let unseal = || {
            open_from(
                us,
                exchange,
                &prologue(author, us.key(), self.number),
                &self.entry,
            )
        };
        let plain = match self.sealed_for {
            Some(key) if key != us.key() && key != author => return Err(Unopened::ForAnother),
            _ if self.entry.len() > MAX_ENTRY_BYTES => return Err(Unopened::Unreadable),
            Some(key) if key == author => unseal().map_err(|_| Unopened::ForAnother)?.into(),
            Some(_) => unseal().map_err(|_| Unopened::Unreadable)?.into(),
            None => self.entry.clone(),
        };
        let (mut entry, trailer) =
            postcard::take_from_bytes::<Entry>(&plain).map_err(|_| Unopened::Unreadable)?;
        entry.files.truncate(MAX_ENTRY_FILES);
        Ok((entry, Additions::decode(trailer, MAX_ENTRY_BYTES)))
    }
}

/// An entry's bytes before any sealing, so that its additions are as private as it is.
pub(crate) fn plain(entry: &Entry, additions: &Additions) -> Vec<u8> {
    [encode(entry), additions.encode()].concat()
}

pub(crate) fn seal(
    plain: &[u8],
    number: Number,
    author: &Identity,
    (key, exchange): (MachineKey, ExchangeKey),
    rng: &mut impl CryptoRng,
) -> Result<Readers, RecordError> {
    let sealed = seal_for(
        author,
        exchange,
        &prologue(author.key(), key, number),
        plain,
        rng,
    )?;
    Ok(Readers::Only {
        key,
        sealed: sealed.into(),
    })
}

fn prologue(author: MachineKey, recipient: MachineKey, number: Number) -> Vec<u8> {
    encode(&("presence entry", author, recipient, number))
}
