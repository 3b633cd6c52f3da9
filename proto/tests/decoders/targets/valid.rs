//! Values that use every field and variant.

use std::sync::{Arc, LazyLock};

use presence_proto::footprint::*;
use presence_proto::identity::Identity;
use presence_proto::journal::*;
use presence_proto::label::RefName;
use presence_proto::session::Session;
use presence_proto::state::{Card, State, Visibility, Work};
use presence_proto::time::Timestamp;
use rand::SeedableRng;
use rand::rngs::StdRng;

use super::encode;

pub const NOW: Timestamp = Timestamp(1_800_000_000_000);

pub static PEER: LazyLock<Identity> = LazyLock::new(|| Identity::generate(&mut rng(1)));

pub fn rng(seed: u64) -> StdRng {
    StdRng::seed_from_u64(seed)
}

pub fn card() -> Card {
    Card {
        name: RefName("peer".into()),
        visibility: Visibility::Open,
        exchange: PEER.exchange_key(),
        published_at: NOW,
        outlived_link: false,
    }
}

/// Those of two `side`s overlap at every level.
pub fn footprint(side: u8) -> Footprint {
    let id = |byte| ObjectId::Sha1([byte; 20]);
    let digest = Digest(side.into());
    let name = |side| format!("parse_{side}").into();
    let broken = |owner| Broken {
        definition: Definition {
            name: name(side),
            owner,
        },
        has_namesake: false,
    };
    let routes = [
        Route::Local,
        Route::Bare,
        Route::Through("lib".into()),
        Route::Member,
    ];
    let used = routes.map(|route| Reference {
        name: name(1 - side),
        route,
    });
    let symbols = Symbols::new(
        vec![broken(None), broken(Some("Type".into()))],
        used.into(),
        vec!["Type".into()],
    );
    let hunks = [3, 20]
        .map(|start| Hunk {
            start,
            len: 2,
            digest,
        })
        .into();
    let files = [
        (
            "a/lib.rs",
            Change::Edited {
                base: id(side),
                hunks,
            },
            symbols,
        ),
        ("b.go", Change::Added(digest), Symbols::default()),
        ("c.png", Change::Replaced(digest), Symbols::default()),
        ("d.py", Change::Deleted, Symbols::default()),
        ("e.ts", Change::Unknown, Symbols::default()),
    ];
    let file = |(path, change, symbols): (&str, _, _)| ChangedFile {
        path: path.into(),
        committed: true,
        change,
        symbols,
    };
    let tips = Tips {
        head: Some(id(side + 2)),
        trunk: Some(ObjectId::Sha256([9; 32])),
    };
    Footprint::new(tips, files.map(file).into(), 7)
}

pub fn state() -> State {
    let session = Session {
        id: "id".into(),
        name: "Wren".into(),
        platform: Some("codex".into()),
        parent: Some("parent".into()),
        task: Some("Fix the login".into()),
        branch: Some("login".into()),
        checkout: Some("c".into()),
        files: vec!["a/lib.rs".into()],
        files_total: 20,
        started_at: NOW,
        updated_at: NOW,
        ..Session::default()
    };
    let footprints = [("c".into(), Arc::new(footprint(1)))].into();
    let addresses = ["192.0.2.1:7", "[2001:db8::1]:7"].map(|address| address.parse().unwrap());
    let work = Work {
        footprints,
        ..Work::new(vec![session])
    };
    State {
        at: NOW,
        goodbye: false,
        addresses: Some(addresses.into()),
        work,
    }
}

pub fn entries() -> Vec<Entry> {
    let session = Some(SessionRef {
        id: "id".into(),
        name: "Wren".into(),
    });
    let machine = Address::Machine(
        MachineRef {
            key: PEER.key(),
            name: card().name,
        },
        session.clone(),
    );
    let entry = |(kind, to)| Entry {
        kind,
        at: NOW,
        session: session.clone(),
        to,
        re: Some(EntryId::of(PEER.key(), Number(1))),
        deadline_secs: Some(60),
        text: "May I?".into(),
        files: vec!["a/lib.rs".into()],
    };
    let kinds = [
        (EntryKind::Question, machine),
        (EntryKind::Answer, Address::Room),
        (EntryKind::Freeze, Address::Path("a".into())),
        (EntryKind::Lift, Address::Branch("login".into())),
        (EntryKind::Handover, Address::Successor("login".into())),
    ];
    kinds.map(entry).into()
}

pub fn page() -> Page {
    let item = |(entry, number)| Item {
        number: Number(number),
        sealed_for: None,
        entry: encode(entry).into(),
    };
    let span = Span {
        dropped: Number(0),
        latest: Number(5),
    };
    let entries = entries();
    Page {
        span,
        items: entries.iter().zip(1..).map(item).collect(),
        receipts: vec![Receipt::new(PEER.key(), span)],
    }
}
