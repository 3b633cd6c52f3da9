//! A relay with small limits, and four keys that send it anything. It checks no signatures.

use std::collections::{BTreeMap, BTreeSet};
use std::num::NonZeroU32;
use std::time::Duration;

use bytes::Bytes;
use presence_proto::identity::MachineKey;
use presence_proto::link::{Control, LinkId, Message};
use presence_proto::record::{Epoch, Header, Record, Slot, Version};
use presence_proto::relay::{Input, Limits, Output, Relay};
use presence_proto::time::Timestamp;
use serde::{Deserialize, Serialize};

use super::valid::NOW;
use super::{encode, step, steps};

const KEYS: u8 = 4;
const LIMITS: Limits = Limits {
    grants_per_key: 3,
    bytes_per_key: 150_000,
    stored_bytes: 300_000,
    messages_per_second: NonZeroU32::new(2).unwrap(),
};

/// Each is taken by one of the keys.
#[derive(Serialize, Deserialize)]
enum Step {
    Up,
    Down,
    Flushed,
    /// The payload comes as it is.
    Message,
    Grant {
        to: u8,
        epoch: Epoch,
        version: Version,
    },
    Record {
        slot: Slot,
        epoch: Epoch,
        version: Version,
        bytes: u16,
    },
    Wait {
        milliseconds: u16,
    },
    Drain,
}

pub fn samples() -> Vec<Vec<u8>> {
    let mut samples = Vec::new();
    for (who, number) in (0..KEYS).flat_map(|who| [(who, 1), (who, 2)]) {
        let (epoch, version) = (Epoch(number), Version(number));
        let steps = (0..KEYS)
            .map(|to| Step::Grant { to, epoch, version })
            .chain([
                Step::Record {
                    slot: Slot::State,
                    epoch,
                    version,
                    bytes: 100,
                },
                Step::Record {
                    slot: Slot::Journal,
                    epoch,
                    version,
                    bytes: 60_000,
                },
                Step::Wait { milliseconds: 500 },
                Step::Flushed,
            ]);
        samples.extend(
            (number == 1)
                .then_some(Step::Up)
                .into_iter()
                .chain(steps)
                .map(|it| step((who, it), &[])),
        );
    }
    let message = Message::Records(vec![record(key(0), Slot::State, Epoch(2), Version(3), 4)]);
    samples.extend([
        step((0u8, Step::Message), &message.encode()),
        step((0u8, Step::Down), &[]),
    ]);
    samples
}

pub fn check(script: &[u8]) -> bool {
    let mut bench = Bench {
        relay: Relay::new(LIMITS),
        now: NOW,
        ..Bench::default()
    };
    // Most of what can go wrong needs links.
    (0..KEYS).for_each(|who| bench.take(key(who), Step::Up, &[]));
    for ((who, step), payload) in steps::<(u8, Step)>(script) {
        bench.take(key(who % KEYS), step, payload);
    }
    (0..KEYS).for_each(|who| bench.take(key(who), Step::Down, &[]));
    assert_eq!(bench.relay.stats().stored_bytes, 0);
    bench.forwarded
}

fn key(number: u8) -> MachineKey {
    MachineKey([number; 32])
}

fn record(author: MachineKey, slot: Slot, epoch: Epoch, version: Version, bytes: u16) -> Record {
    let header = encode(&(
        1u8,
        Header {
            author,
            slot,
            epoch,
            version,
        },
    ));
    Record::parse([header, vec![0; usize::from(bytes) + 64]].concat().into()).unwrap()
}

#[derive(Default)]
struct Bench {
    relay: Relay,
    now: Timestamp,
    links: BTreeMap<MachineKey, LinkId>,
    /// Of each link that is open.
    readers: BTreeMap<LinkId, Reader>,
    last_link: u64,
    /// Author and addressee of every grant that was ever sent by its author.
    granted: BTreeSet<(MachineKey, MachineKey)>,
    forwarded: bool,
}

struct Reader {
    key: MachineKey,
    up: BTreeSet<MachineKey>,
}

impl Bench {
    fn take(&mut self, who: MachineKey, step: Step, payload: &[u8]) {
        let link = self.links.get(&who).copied().unwrap_or(LinkId(0));
        let one = |record| Input::Received {
            link,
            message: Message::Records(vec![record]),
        };
        let input = match step {
            Step::Up => {
                self.last_link += 1;
                let link = LinkId(self.last_link);
                self.links.insert(who, link);
                self.readers.insert(
                    link,
                    Reader {
                        key: who,
                        up: BTreeSet::new(),
                    },
                );
                Input::Up { link, key: who }
            }
            Step::Down => {
                self.readers.remove(&link);
                Input::Down { link }
            }
            Step::Flushed => Input::Flushed { link },
            Step::Message => match Message::decode(&Bytes::copy_from_slice(payload)) {
                Ok((Some(message), _)) => Input::Received { link, message },
                _ => return,
            },
            Step::Grant { to, epoch, version } => {
                one(record(who, Slot::Grant(key(to)), epoch, version, 80))
            }
            Step::Record {
                slot,
                epoch,
                version,
                bytes,
            } => one(record(who, slot, epoch, version, bytes)),
            Step::Wait { milliseconds } => {
                self.now = self.now + Duration::from_millis(milliseconds.into());
                Input::Deadline
            }
            Step::Drain => Input::Drain,
        };
        if let Input::Received {
            message: Message::Records(records),
            ..
        } = &input
        {
            for header in records
                .iter()
                .map(Record::header)
                .filter(|header| header.author == who)
            {
                if let Slot::Grant(to) = header.slot {
                    self.granted.insert((who, to));
                }
            }
        }
        self.relay.handle(input, self.now);
        while let Some(output) = self.relay.poll_output() {
            self.inspect(output);
        }
        assert!(self.relay.stats().stored_bytes <= LIMITS.stored_bytes);
    }

    fn inspect(&mut self, output: Output) {
        let (link, message) = match output {
            Output::Send { link, encoded } => (link, Message::decode(&encoded).unwrap().0.unwrap()),
            Output::Flush { link } => return assert!(self.readers.contains_key(&link)),
            Output::Close { link, .. } => return assert!(self.readers.remove(&link).is_some()),
        };
        let reader = self
            .readers
            .get_mut(&link)
            .expect("nothing is sent on a closed link");
        let is_mutual = |peer| {
            [(peer, reader.key), (reader.key, peer)]
                .iter()
                .all(|pair| self.granted.contains(pair))
        };
        match message {
            Message::Control(Control::PeerUp(peer)) => {
                assert!(is_mutual(peer) && reader.up.insert(peer))
            }
            Message::Control(Control::PeerDown(peer)) => assert!(reader.up.remove(&peer)),
            Message::Control(_) => {}
            Message::Records(records) => {
                for &Header { author, slot, .. } in records.iter().map(Record::header) {
                    match slot {
                        Slot::Grant(to) => {
                            assert!(to == reader.key && self.granted.contains(&(author, to)))
                        }
                        Slot::State | Slot::Journal => {
                            assert!(is_mutual(author), "a stranger was sent {slot:?}")
                        }
                        _ => panic!("{slot:?} travels on git only"),
                    }
                    self.forwarded |= slot == Slot::Journal;
                }
            }
        }
    }
}
