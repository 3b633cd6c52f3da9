//! A machine of an imagined later version, whose bytes a test writes by hand.

use bytes::Bytes;
use presence_proto::addition::{Additions, Subject, Tag};
use presence_proto::identity::Identity;
use presence_proto::label::RefName;
use presence_proto::publication::Publication;
use presence_proto::record::{Epoch, Record, Slot, Version};
use presence_proto::release::Release;
use presence_proto::seal::ContentKey;
use presence_proto::state::{Card, Visibility};
use serde::Serialize;

use crate::team::{Node, Remote, START};

pub const NAME: &str = "later";
pub const RELEASE: Release = Release::new(9, 1, 0);

pub struct Later {
    pub identity: Identity,
    pub key: ContentKey,
    version: u64,
}

pub fn encode(value: &impl Serialize) -> Vec<u8> {
    postcard::to_stdvec(value).unwrap()
}

impl Later {
    pub fn new() -> Self {
        let rng = &mut rand::rng();
        Self {
            identity: Identity::generate(rng),
            key: ContentKey::generate(Epoch(1), rng),
            version: START.0,
        }
    }

    fn next_version(&mut self) -> Version {
        self.version += 1;
        Version(self.version)
    }

    pub fn encrypted(&mut self, slot: Slot, content: &[u8]) -> Bytes {
        let version = self.next_version();
        self.key
            .encrypt(&self.identity, slot, version, content, &mut rand::rng())
            .as_bytes()
            .clone()
    }

    pub fn plain(&mut self, slot: Slot, body: &[u8]) -> Bytes {
        let version = self.next_version();
        Record::sign(&self.identity, slot, Epoch(0), version, body)
            .as_bytes()
            .clone()
    }

    pub fn added(&mut self, tag: u32, body: &[u8]) -> Bytes {
        let version = self.next_version();
        self.key
            .encrypt_added(
                &self.identity,
                Tag::new(tag),
                version,
                body,
                &mut rand::rng(),
            )
            .as_bytes()
            .clone()
    }

    /// Pushes a card, a grant for `reader` and `records`, and has the reader fetch them.
    pub fn push(&mut self, records: &[Bytes], reader: &mut Node, remote: &mut Remote) {
        let (to, version) = (reader.room.own().identity(), self.next_version());
        let grant = self
            .key
            .grant(
                &self.identity,
                to.key(),
                to.exchange_key(),
                version,
                &mut rand::rng(),
            )
            .unwrap();
        let card = Card {
            name: RefName(NAME.into()),
            visibility: Visibility::Sealed,
            exchange: self.identity.exchange_key(),
            published_at: reader.now,
            outlived_link: false,
        };
        let mut additions = Additions::default();
        additions.insert(
            Tag::RELEASE,
            Subject::Whole,
            encode(&(RELEASE, "a field from later on")),
        );
        let card = self.plain(Slot::Card, &[encode(&card), additions.encode()].concat());
        let records = encode(&[std::slice::from_ref(grant.as_bytes()), records].concat());
        remote.put(
            NAME,
            Publication {
                message: Bytes::new(),
                card: Some(card),
                records: Some(records.into()),
            },
        );
        reader.sync(remote);
    }
}
