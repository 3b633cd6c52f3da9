//! What a machine adds about its unmerged work: details of a footprint, and checkouts without a session.

use std::sync::Arc;

use bytes::Bytes;
use serde::{Deserialize, Serialize};

use crate::footprint::{Facts, Footprint, Shapes};
use crate::record::{RecordError, encode};
use crate::text::{Name, RepoPath};
use crate::time::Timestamp;

/// The most broken definitions that are described for one footprint. A warning about any other does
/// not say how it was broken.
pub const MAX_BREAKS: usize = 32;
/// The most parked checkouts that one machine lists. The most recently changed come first.
pub const MAX_PARKED: usize = 64;

/// What a change does to a definition. The variants and their order are the wire format.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum Break {
    RenamedTo(Name),
    Removed,
    NewSignature,
}

/// The body of [`Tag::DETAILS`](crate::addition::Tag::DETAILS).
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Details {
    /// The checkout has commits that no remote has.
    pub has_unpushed: bool,
    /// The definitions that the work breaks, each with its path and name.
    pub breaks: Vec<(RepoPath, Name, Break)>,
}

/// The body of [`Tag::PARKED`](crate::addition::Tag::PARKED).
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Parked {
    pub checkouts: Vec<ParkedCheckout>,
    /// The number of parked checkouts, including those that were left out.
    pub total: u32,
}

/// A checkout that has unshared work, and no session.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct ParkedCheckout {
    /// The checkout's id, as its sessions gave it.
    pub checkout: Name,
    pub user: Option<Name>,
    pub branch: Option<Name>,
    pub head: Option<Name>,
    /// When the work last changed, by the author's clock.
    pub changed_at: Timestamp,
    pub footprint: Arc<Footprint>,
    pub details: Details,
    /// The facts of all the checkouts follow the last fixed field of [`Parked`].
    #[serde(skip)]
    pub facts: Facts,
    /// The shapes of all the checkouts follow their facts.
    #[serde(skip)]
    pub shapes: Option<Shapes>,
}

impl Details {
    pub fn encode(&self) -> Bytes {
        encode(self).into()
    }

    pub fn decode(bytes: &[u8]) -> Result<Self, RecordError> {
        let mut details: Self = postcard::from_bytes(bytes)?;
        details.breaks.truncate(MAX_BREAKS);
        Ok(details)
    }
}

impl Parked {
    pub fn encode(&self) -> Bytes {
        let mut bytes = encode(self);
        let mut facts = Vec::new();
        let mut shapes = Vec::new();
        for checkout in &self.checkouts {
            facts.push(&checkout.facts);
            shapes.push(checkout.shapes.as_ref().map(Shapes::encode));
        }
        if facts.iter().any(|facts| !facts.is_empty()) || shapes.iter().any(Option::is_some) {
            bytes.extend(encode(&(facts, shapes)));
        }
        bytes.into()
    }

    pub fn decode(bytes: &[u8]) -> Result<Self, RecordError> {
        let (mut parked, rest): (Self, _) = postcard::take_from_bytes(bytes)?;
        let (facts, shapes): (Vec<Facts>, Vec<Option<Bytes>>) =
            postcard::from_bytes(rest).unwrap_or_default();
        for ((checkout, facts), shapes) in parked.checkouts.iter_mut().zip(facts).zip(shapes) {
            checkout.facts = facts;
            checkout.shapes = shapes.and_then(|shapes| Shapes::decode(&shapes));
        }
        parked.total = parked.total.max(parked.checkouts.len() as u32);
        parked.checkouts.truncate(MAX_PARKED);
        for checkout in &mut parked.checkouts {
            checkout.details.breaks.truncate(MAX_BREAKS);
        }
        Ok(parked)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_bytes_stay_as_they_are_and_may_be_followed_by_more() {
        let breaks = [
            Break::RenamedTo("g".into()),
            Break::Removed,
            Break::NewSignature,
        ];
        let details = Details {
            has_unpushed: true,
            breaks: breaks.map(|how| ("p".into(), "f".into(), how)).into(),
        };
        let details_bytes = b"\x01\x03\x01p\x01f\x00\x01g\x01p\x01f\x01\x01p\x01f\x02";
        assert_eq!(details.encode(), details_bytes[..]);

        let (user, branch, head) = (Some("u".into()), Some("b".into()), Some("h".into()));
        let (changed_at, footprint) = (Timestamp(5), Arc::default());
        let checkout = ParkedCheckout {
            checkout: "c".into(),
            user,
            branch,
            head,
            changed_at,
            footprint,
            details,
            facts: Facts::default(),
            shapes: None,
        };
        let parked = Parked {
            checkouts: vec![checkout],
            total: 2,
        };
        let bytes = [
            &b"\x01\x01c\x01\x01u\x01\x01b\x01\x01h\x05\x00\x00\x00\x00"[..],
            details_bytes,
            b"\x02",
        ]
        .concat();
        assert_eq!(parked.encode(), bytes);
        assert_eq!(Parked::decode(&[&bytes[..], b"later"].concat()), Ok(parked));
    }

    #[test]
    fn a_reader_cuts_what_is_past_the_limits_and_keeps_the_total() {
        let details = Details {
            has_unpushed: false,
            breaks: vec![("p".into(), "f".into(), Break::Removed); 99],
        };
        let checkouts = vec![
            ParkedCheckout {
                details,
                ..ParkedCheckout::default()
            };
            99
        ];
        let read = Parked::decode(
            &Parked {
                checkouts,
                total: 0,
            }
            .encode(),
        )
        .unwrap();
        assert_eq!((read.checkouts.len(), read.total), (MAX_PARKED, 99));
        assert_eq!(read.checkouts[0].details.breaks.len(), MAX_BREAKS);
    }
}
