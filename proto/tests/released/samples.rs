//! The values behind the recorded bytes. They use every field and variant, and no two neighbouring
//! fields of one type are equal, so that swapping them shows.
//!
//! They are struct literals on purpose: a program written against the release builds them so too.

use std::convert::Infallible;
use std::sync::Arc;

use presence_proto::footprint::*;
use presence_proto::identity::{Identity, MachineKey};
use presence_proto::journal::*;
use presence_proto::label::RefName;
use presence_proto::link::{Control, Message};
use presence_proto::record::{Epoch, Header, Record, Slot, Version};
use presence_proto::seal::ContentKey;
use presence_proto::session::{Activity, Kind, Session, TaskState};
use presence_proto::state::{Card, State, Visibility, Work};
use presence_proto::time::Timestamp;
use rand::{TryCryptoRng, TryRng};
use serde_json::json;

pub const NOW: Timestamp = Timestamp(1_800_000_000_000);
pub const VISIBILITIES: [(&str, Visibility); 2] =
    [("open", Visibility::Open), ("sealed", Visibility::Sealed)];

/// Makes keys and nonces that no upgrade of a dependency changes.
pub struct Repeating(pub u8);

impl TryRng for Repeating {
    type Error = Infallible;

    fn try_next_u32(&mut self) -> Result<u32, Infallible> {
        Ok(u32::from_le_bytes([self.0; 4]))
    }

    fn try_next_u64(&mut self) -> Result<u64, Infallible> {
        Ok(u64::from_le_bytes([self.0; 8]))
    }

    fn try_fill_bytes(&mut self, bytes: &mut [u8]) -> Result<(), Infallible> {
        bytes.fill(self.0);
        Ok(())
    }
}

impl TryCryptoRng for Repeating {}

fn identity(signing: u8, exchange: u8) -> Identity {
    let (signing, exchange) = ([signing; 32], [exchange; 32]);
    serde_json::from_value(json!({"signing": signing, "exchange": exchange})).unwrap()
}

/// The author of every sample.
pub fn desk() -> Identity {
    identity(1, 2)
}

/// The member that reads them.
pub fn laptop() -> Identity {
    identity(3, 4)
}

/// A machine whose membership has lapsed.
pub fn attic() -> Identity {
    identity(5, 6)
}

pub fn content_key() -> ContentKey {
    ContentKey::generate(Epoch(NOW.0 - 5000), &mut Repeating(7))
}

pub fn card(visibility: Visibility) -> Card {
    Card {
        name: RefName("desk".into()),
        visibility,
        exchange: desk().exchange_key(),
        published_at: NOW,
        outlived_link: false,
    }
}

pub fn cards() -> [(&'static str, Card); 2] {
    [
        ("card.open", card(Visibility::Open)),
        (
            "card.outlived",
            Card {
                outlived_link: true,
                ..card(Visibility::Sealed)
            },
        ),
    ]
}

fn footprint() -> Footprint {
    let broken = |name: &str, owner: Option<&str>, has_namesake| Broken {
        definition: Definition {
            name: name.into(),
            owner: owner.map(Into::into),
        },
        has_namesake,
    };
    let routes = [
        ("check", Route::Local),
        ("decode", Route::Bare),
        ("expire", Route::Through("tokens".into())),
        ("flush", Route::Member),
    ];
    let symbols = Symbols::new(
        vec![
            broken("parse", None, false),
            broken("renew", Some("Token"), true),
        ],
        routes
            .map(|(name, route)| Reference {
                name: name.into(),
                route,
            })
            .into(),
        vec!["Cache".into()],
    );
    let hunks = vec![
        Hunk {
            start: 3,
            len: 2,
            digest: Digest(9),
        },
        Hunk {
            start: 300,
            len: 0,
            digest: Digest(65_535),
        },
    ];
    let files = [
        (
            "src/auth.rs",
            false,
            Change::Edited {
                base: ObjectId::Sha1([8; 20]),
                hunks,
            },
            symbols,
        ),
        (
            "src/new.go",
            true,
            Change::Added(Digest(258)),
            Symbols::default(),
        ),
        (
            "logo.png",
            false,
            Change::Replaced(Digest(772)),
            Symbols::default(),
        ),
        ("old.py", true, Change::Deleted, Symbols::default()),
        ("large.ts", false, Change::Unknown, Symbols::default()),
    ];
    let file = |(path, committed, change, symbols): (&str, _, _, _)| ChangedFile {
        path: path.into(),
        committed,
        change,
        symbols,
    };
    let tips = Tips {
        head: Some(ObjectId::Sha1([10; 20])),
        trunk: Some(ObjectId::Sha256([11; 32])),
    };
    Footprint::new(tips, files.map(file).into(), 7)
}

pub fn work() -> Work {
    let full = Session {
        id: "full".into(),
        name: "Wren".into(),
        kind: Kind::Subagent,
        platform: Some("codex".into()),
        user: Some("Ada".into()),
        parent: Some("agent".into()),
        forked_from: Some("earlier".into()),
        task: Some("Fix the café's login".into()),
        activity: Activity::NeedsInput,
        state: TaskState::Blocked,
        branch: Some("login".into()),
        head: Some("0a0a0a0a".into()),
        checkout: Some("busy".into()),
        files: vec!["src/auth.rs".into(), "src/new.go".into()],
        files_total: 300,
        started_at: Timestamp(NOW.0 - 2000),
        updated_at: Timestamp(NOW.0 - 1000),
    };
    let bare = |id: &str, kind, activity, state| Session {
        id: id.into(),
        name: id.to_uppercase().into(),
        kind,
        activity,
        state,
        ..Session::default()
    };
    let sessions = vec![
        full,
        bare("agent", Kind::Agent, Activity::Working, TaskState::Active),
        bare("process", Kind::Process, Activity::Idle, TaskState::Paused),
        bare("manual", Kind::Manual, Activity::Unknown, TaskState::Done),
        Session {
            checkout: Some("clean".into()),
            ..bare(
                "checkout",
                Kind::Checkout,
                Activity::Idle,
                TaskState::Active,
            )
        },
    ];
    let footprints = [
        ("busy".into(), Arc::new(footprint())),
        ("clean".into(), Arc::default()),
    ]
    .into();
    Work {
        sessions,
        sessions_total: 200,
        footprints,
    }
}

pub fn state() -> State {
    let addresses = ["192.0.2.1:3340", "[2001:db8::1]:7"].map(|address| address.parse().unwrap());
    State {
        at: NOW,
        goodbye: false,
        addresses: Some(addresses.into()),
        work: work(),
    }
}

pub fn states() -> [(&'static str, State); 2] {
    let goodbye = State {
        at: NOW,
        goodbye: true,
        addresses: None,
        work: Work::default(),
    };
    [("state.full", state()), ("state.goodbye", goodbye)]
}

/// One of each kind, with the addresses in turn. The first is the one that is sent in private.
pub fn entries() -> Vec<Entry> {
    use EntryKind::*;
    let session = |id: &str, name: &str| SessionRef {
        id: id.into(),
        name: name.into(),
    };
    let machine = MachineRef {
        key: laptop().key(),
        name: RefName("laptop".into()),
    };
    let addresses = [
        Address::Machine(machine.clone(), Some(session("theirs", "Heron"))),
        Address::Machine(machine, None),
        Address::Room,
        Address::Branch("login".into()),
        Address::Path("src/auth".into()),
        Address::Successor("rotate".into()),
    ];
    let kinds = [
        Say, Status, Question, Answer, Block, Freeze, Lift, Handover, Ack, Commit, Escalation,
        Tension, Decision, Reflection, Closed,
    ];
    let entry = |(index, (kind, to)): (usize, _)| {
        let is_full = index.is_multiple_of(2);
        Entry {
            kind,
            at: NOW,
            session: is_full.then(|| session("full", "Wren")),
            to,
            re: is_full.then(|| EntryId::of(laptop().key(), Number(41))),
            deadline_secs: is_full.then_some(600),
            text: format!("Entry № {index}").into(),
            files: if is_full {
                vec!["src/auth.rs".into()]
            } else {
                Vec::new()
            },
        }
    };
    kinds
        .into_iter()
        .zip(addresses.into_iter().cycle())
        .enumerate()
        .map(entry)
        .collect()
}

pub fn page() -> Page {
    let span = |dropped, latest| Span {
        dropped: Number(dropped),
        latest: Number(latest),
    };
    let items = vec![
        Item {
            number: Number(200),
            sealed_for: None,
            entry: "plain".into(),
        },
        Item {
            number: Number(300),
            sealed_for: Some(laptop().key()),
            entry: "sealed".into(),
        },
    ];
    Page {
        span: span(100, 300),
        items,
        receipts: vec![Receipt::new(laptop().key(), span(40, 41))],
    }
}

pub const BODY: &[u8] = b"body";

pub fn headers() -> [(&'static str, Header); 7] {
    let header = |slot| Header {
        author: desk().key(),
        slot,
        epoch: Epoch(300),
        version: Version(NOW.0),
    };
    [
        ("record.card", header(Slot::Card)),
        ("record.grant", header(Slot::Grant(laptop().key()))),
        ("record.state", header(Slot::State)),
        ("record.journal", header(Slot::Journal)),
        ("record.public", header(Slot::Public)),
        ("record.public_journal", header(Slot::PublicJournal)),
        ("record.reminders", header(Slot::Reminders)),
    ]
}

pub fn record(
    Header {
        slot,
        epoch,
        version,
        ..
    }: Header,
) -> Record {
    Record::sign(&desk(), slot, epoch, version, BODY)
}

pub fn encrypted() -> Record {
    content_key().encrypt(
        &desk(),
        Slot::State,
        Version(NOW.0),
        BODY,
        &mut Repeating(12),
    )
}

pub fn messages() -> [(&'static str, Message); 8] {
    let control = Message::Control;
    [
        (
            "message.records",
            Message::Records(vec![record(headers()[1].1), encrypted()]),
        ),
        ("message.no_records", Message::Records(Vec::new())),
        ("message.hello", control(Control::Hello { token: None })),
        (
            "message.hello_with_token",
            control(Control::Hello {
                token: Some("token".into()),
            }),
        ),
        ("message.welcome", control(Control::Welcome)),
        (
            "message.peer_up",
            control(Control::PeerUp(MachineKey([13; 32]))),
        ),
        (
            "message.peer_down",
            control(Control::PeerDown(MachineKey([14; 32]))),
        ),
        (
            "message.refused",
            control(Control::Refused("The relay is full.".into())),
        ),
    ]
}
