//! A room, and a member who properly signs and encrypts whatever the input says.

use std::mem::replace;
use std::sync::{LazyLock, OnceLock};
use std::time::Duration;

use bytes::Bytes;
use ed25519_dalek::{Signer, SigningKey};
use presence_proto::addition::Tag;
use presence_proto::harnery;
use presence_proto::identity::MachineKey;
use presence_proto::journal::{Address, Item, Number, Page};
use presence_proto::link::{Control, LinkEnd, LinkId, Message};
use presence_proto::plan::Standing;
use presence_proto::publication::{CommitId, Publication};
use presence_proto::record::{Epoch, Record, Slot, Version};
use presence_proto::room::{Input, Origin, Output, RemoteRef, Room, Settings, Stored, Ticket};
use presence_proto::seal::ContentKey;
use presence_proto::state::Visibility;
use presence_proto::time::Timestamp;
use serde::{Deserialize, Serialize};

use super::bodies::check_work;
use super::valid::{self, NOW, PEER, rng};
use super::{assert_harmless_text, encode, step, steps};

const RELAY: LinkId = LinkId(1);

static KEY: LazyLock<ContentKey> = LazyLock::new(|| ContentKey::generate(Epoch(1), &mut rng(2)));
/// The room has the same keys in every run, and a handshake is slow.
static GRANT: OnceLock<Record> = OnceLock::new();

#[derive(Serialize, Deserialize)]
enum Step {
    /// The payload is the body of a record, which comes by git or by the relay.
    Record {
        slot: Slot,
        version: Version,
        by_git: bool,
    },
    /// The payload is the body of a grant to the room.
    Grant(Version),
    /// The payload is the only entry of a page.
    Entry(Number),
    /// The payload comes as it is: from the relay, or as one file or the message of a ref.
    Message,
    CardFile,
    RecordsFile,
    Harnery,
    Wait {
        seconds: u32,
    },
    /// The payload is what follows the author in the only statement of a record of the plan.
    Statement(Version),
    /// The payload is the body of an added record.
    Added(Tag, Version),
}

pub fn samples() -> Vec<Vec<u8>> {
    let record = |slot, version, by_git, body: &[u8]| {
        step(
            Step::Record {
                slot,
                version: Version(version),
                by_git,
            },
            body,
        )
    };
    let (state, page) = (encode(&valid::state()), encode(&valid::page()));
    let reminders = encode(&vec![(Bench::new().us(), Version(NOW.0 + 1))]);
    let forged = encode(&(PEER.key(), NOW, "peer", 0u8, "Forged", 0u8, 0u8));
    vec![
        step(
            Step::Harnery,
            harnery::message("peer", &valid::state().work, NOW).as_bytes(),
        ),
        step(
            Step::CardFile,
            card(Version(9), &encode(&valid::card())).as_bytes(),
        ),
        record(Slot::Card, 10, true, &encode(&valid::card())),
        step(
            Step::RecordsFile,
            &encode(&vec![card(Version(1), b"").as_bytes()]),
        ),
        step(Step::Grant(Version(11)), &[7; 80]),
        // Above the cards of the memberships that the steps so far have ended.
        record(Slot::Public, 1012, true, &state),
        record(Slot::PublicJournal, 1013, true, &page),
        record(Slot::Reminders, 1014, true, &reminders),
        step(
            Step::Message,
            &Message::Control(Control::PeerUp(PEER.key())).encode(),
        ),
        record(Slot::State, 1015, false, &state),
        record(Slot::Journal, 1016, false, &page),
        step(Step::Entry(Number(1017)), &encode(&valid::entries()[0])),
        // A task, a provisional take and a result, then a task that claims to be the peer's.
        step(
            Step::Statement(Version(1019)),
            &encode(&(
                NOW,
                "peer",
                0u8,
                "A task",
                [[7u8; 5]].as_slice(),
                ["a.rs"].as_slice(),
            )),
        ),
        step(
            Step::Statement(Version(1020)),
            &encode(&(NOW, "peer", 1u8, [7u8; 5], ("id", "Wren"), 0u32, 0u8)),
        ),
        step(
            Step::Statement(Version(1021)),
            &encode(&(NOW, "peer", 2u8, [7u8; 5], Some(("id", "Wren")))),
        ),
        step(
            Step::Added(Tag::MOVES, Version(1022)),
            &encode(&vec![[forged, vec![0; 64]].concat()]),
        ),
        step(Step::Added(Tag::CONSENTS, Version(1023)), &[7; 8]),
        step(
            Step::Message,
            &Message::Control(Control::PeerDown(PEER.key())).encode(),
        ),
        // So long a wait counts as sleep, which ends the link.
        step(Step::Wait { seconds: 100 }, &[]),
        record(Slot::State, 1024, true, &state),
    ]
}

pub fn check(script: &[u8]) -> bool {
    let mut bench = Bench::new();
    for (step, payload) in steps(script) {
        bench.take(step, payload);
        bench.look();
    }
    let read_state = bench
        .room
        .machines(bench.now)
        .any(|peer| peer.version == Version(1024));
    let read_task =
        matches!(&bench.room.tasks(bench.now)[..], [it] if it.standing == Standing::Ready(None));
    read_state && read_task && bench.room.journal().entries().count() == valid::entries().len() + 1
}

fn card(version: Version, body: &[u8]) -> Record {
    Record::sign(&PEER, Slot::Card, Epoch(0), version, body)
}

struct Bench {
    room: Room,
    now: Timestamp,
    grant: Record,
    /// The peer's ref, and the room's.
    remote: [Option<RemoteRef>; 2],
    commits: u64,
    last_card: Version,
    last_state: Version,
}

impl Bench {
    /// With the peer as a member, and a relay linked.
    fn new() -> Self {
        let settings = Settings {
            up: true,
            label: "us".into(),
            visibility: Visibility::Open,
            direct: true,
            has_relays: true,
        };
        let room = Room::new(settings, Stored::default(), rng(3), NOW);
        let us = room.own().identity();
        let grant = GRANT.get_or_init(|| {
            KEY.grant(&PEER, us.key(), us.exchange_key(), Version(1), &mut rng(4))
                .unwrap()
        });
        let (last_card, last_state) = (Version(0), Version(0));
        let mut bench = Self {
            room,
            now: NOW,
            grant: grant.clone(),
            remote: [None, None],
            commits: 0,
            last_card,
            last_state,
        };
        bench.publish(bench.publication(&[]));
        bench.input(Input::LinkUp {
            link: RELAY,
            end: LinkEnd::Relay,
            dialled: true,
        });
        bench
    }

    fn us(&self) -> MachineKey {
        self.room.own().identity().key()
    }

    fn take(&mut self, step: Step, payload: &[u8]) {
        let raw = Bytes::copy_from_slice(payload);
        match step {
            Step::Record {
                slot: Slot::Card,
                version,
                ..
            } => self.publish(Publication::new(
                String::new(),
                &card(version, payload),
                &[],
            )),
            Step::Record {
                slot,
                version,
                by_git,
            } => {
                let record = match slot {
                    Slot::State | Slot::Journal => {
                        KEY.encrypt(&PEER, slot, version, payload, &mut rng(5))
                    }
                    _ => Record::sign(&PEER, slot, Epoch(0), version, payload),
                };
                match by_git {
                    true => self.publish(self.publication(&[record])),
                    false => self.input(Input::Received {
                        link: RELAY,
                        message: Message::Records(vec![record]),
                    }),
                }
            }
            Step::Grant(version) => {
                let grant =
                    Record::sign(&PEER, Slot::Grant(self.us()), KEY.epoch(), version, payload);
                self.input(Input::Received {
                    link: RELAY,
                    message: Message::Records(vec![grant]),
                });
            }
            Step::Entry(number) => {
                let page = Page {
                    items: vec![Item {
                        number,
                        sealed_for: None,
                        entry: raw,
                    }],
                    ..Page::default()
                };
                self.take(
                    Step::Record {
                        slot: Slot::Journal,
                        version: Version(number.0),
                        by_git: false,
                    },
                    &encode(&page),
                );
            }
            Step::Statement(version) => {
                let body = [&PEER.key().0, payload].concat();
                let signature = SigningKey::from_bytes(&PEER.signing_secret())
                    .sign(&[b"presence plan\0", &body[..]].concat());
                self.take(
                    Step::Added(Tag::TASKS, version),
                    &encode(&vec![[body, signature.to_vec()].concat()]),
                );
            }
            Step::Added(tag, version) => {
                let record = KEY.encrypt_added(&PEER, tag, version, payload, &mut rng(5));
                self.input(Input::Received {
                    link: RELAY,
                    message: Message::Records(vec![record]),
                });
            }
            Step::Message => {
                if let Ok((Some(message), _)) = Message::decode(&raw) {
                    self.input(Input::Received {
                        link: RELAY,
                        message,
                    });
                }
            }
            Step::CardFile => self.publish(Publication {
                card: Some(raw),
                ..Publication::default()
            }),
            Step::RecordsFile => self.publish(Publication {
                records: Some(raw),
                ..self.publication(&[])
            }),
            Step::Harnery => self.publish(Publication {
                message: raw,
                ..Publication::default()
            }),
            Step::Wait { seconds } => {
                self.now = self.now + Duration::from_secs(seconds.into());
                self.input(Input::Tick);
            }
        }
    }

    fn publication(&self, records: &[Record]) -> Publication {
        let card = card(Version(100 + self.commits), &encode(&valid::card()));
        Publication::new(
            String::new(),
            &card,
            &[std::slice::from_ref(&self.grant), records].concat(),
        )
    }

    fn commit(&mut self) -> CommitId {
        self.commits += 1;
        CommitId(self.commits.to_string())
    }

    fn publish(&mut self, publication: Publication) {
        self.remote[0] = Some(RemoteRef {
            name: valid::card().name,
            commit: self.commit(),
            publication: Some(Ok(publication)),
        });
        self.input(Input::Fetch(Ticket(0)));
    }

    /// Git answers at once, so a room that never comes to rest shows here.
    fn input(&mut self, input: Input) {
        self.room.handle(input, self.now);
        for _ in 0..200 {
            let answer = match self.room.poll_output() {
                None => return assert!(!self.room.needs_tick(self.now), "the room would spin"),
                Some(Output::Fetch { .. }) => {
                    Input::Fetched(Ok(self.remote.iter().flatten().cloned().collect()))
                }
                Some(Output::Push {
                    name, publication, ..
                }) => {
                    let card = Record::parse(publication.card.unwrap())
                        .unwrap()
                        .header()
                        .version;
                    assert!(
                        replace(&mut self.last_card, card) < card,
                        "a peer used up our versions"
                    );
                    let commit = self.commit();
                    self.remote[1] = Some(RemoteRef {
                        name,
                        commit: commit.clone(),
                        publication: None,
                    });
                    Input::Pushed(Ok(commit))
                }
                Some(Output::Dial { key, .. }) => Input::DialFailed(key),
                Some(Output::Rekeyed(_)) => panic!("a peer made us give up our keys"),
                // What the store cannot read again would keep the daemon from starting.
                Some(Output::SaveRoster(changes)) => {
                    assert_storable(&(changes.refs, changes.members));
                    continue;
                }
                Some(Output::SaveJournal(changes)) => {
                    assert_storable(&(changes.entries, changes.bookmarks));
                    continue;
                }
                Some(Output::SavePlan(changes)) => {
                    assert_storable(&Vec::from_iter(changes));
                    continue;
                }
                Some(_) => continue,
            };
            self.room.handle(answer, self.now);
        }
        panic!("the room never rests");
    }

    /// Reads all that a surface would.
    fn look(&mut self) {
        for peer in self.room.machines(self.now) {
            assert!(
                peer.heard_at <= self.now && peer.written_at <= self.now,
                "{peer:?} is dated ahead"
            );
            let Some(work) = peer.work else { continue };
            check_work(work);
            work.sessions
                .iter()
                .for_each(|session| _ = peer.age_of(session, self.now) + peer.skew());
        }
        let member = self
            .room
            .machines(self.now)
            .find(|peer| matches!(peer.origin, Origin::Signed { .. }));
        match member {
            None => self.last_state = Version(0),
            Some(peer) if peer.work.is_none() => {}
            Some(peer) => assert!(replace(&mut self.last_state, peer.version) <= peer.version),
        }
        for listed in self.room.tasks(self.now) {
            assert_harmless_text(&listed.task.text);
            assert_harmless_text(&listed.added_by.name.to_string());
        }
        let journal = self.room.journal();
        assert!(
            journal
                .by(PEER.key())
                .is_sorted_by(|a, b| a.number < b.number)
        );
        for held in journal.entries() {
            assert!(held.author.key == PEER.key() && held.date <= self.now);
            if let Address::Machine(to, _) = &held.entry.to {
                assert_harmless_text(&to.name.to_string());
            }
            journal.standing(held, self.now);
        }
    }
}

fn assert_storable<T: Serialize + serde::de::DeserializeOwned>(value: &T) {
    serde_json::from_slice::<T>(&serde_json::to_vec(value).unwrap()).unwrap();
}
