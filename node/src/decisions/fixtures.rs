//! Data for the tests of the daemon's plain parts.

use std::sync::Arc;

use presence_proto::footprint::{
    Change, ChangedFile, Digest, Footprint, Hunk, ObjectId, Symbols, Tips,
};
use presence_proto::identity::MachineKey;
use presence_proto::journal::{Arrival, Entry, EntryId, Held, MachineRef, Number, StoredJournal};
use presence_proto::label::RefName;
use presence_proto::room::{Room, Stored};
use presence_proto::session::{Kind, Session};
use presence_proto::time::Timestamp;

use super::overlap::{About, Side, SideId};
use crate::settings::RoomSettings;

pub const NOW: Timestamp = Timestamp(1_800_000_000_000);

pub fn session(name: &str, files: &[&str]) -> Session {
    Session {
        id: name.into(),
        name: name.into(),
        kind: Kind::Agent,
        files: files.iter().map(|&path| path.into()).collect(),
        files_total: files.len() as u32,
        ..Session::default()
    }
}

/// It replaces the line `line` of each of `paths`, with a text that depends on how many those are.
pub fn footprint(paths: &[&str], line: u32) -> Arc<Footprint> {
    let hunks = vec![Hunk {
        start: line,
        len: 1,
        digest: Digest(paths.len() as u16),
    }];
    let file = |path: &&str| ChangedFile {
        path: (*path).into(),
        committed: false,
        change: Change::Edited {
            base: ObjectId::Sha1([1; 20]),
            hunks: hunks.clone(),
        },
        symbols: Symbols::default(),
    };
    Arc::new(Footprint::new(
        Tips::default(),
        paths.iter().map(file).collect(),
        0,
    ))
}

/// A checkout with one agent, which has the checkout's name and lists the files `named`.
pub fn side(machine: Option<&str>, name: &str, named: &[&str], changed: &[&str]) -> Side {
    let agent = Session {
        checkout: Some(name.into()),
        ..session(name, named)
    };
    with_sessions(machine, name, vec![agent], footprint(changed, 1))
}

pub fn parked(machine: Option<&str>, name: &str, changed: &[&str]) -> Side {
    with_sessions(machine, name, Vec::new(), footprint(changed, 1))
}

pub fn with_sessions(
    machine: Option<&str>,
    name: &str,
    sessions: Vec<Session>,
    footprint: Arc<Footprint>,
) -> Side {
    let id = machine.map_or(SideId::Here(name.into()), |it| {
        SideId::Elsewhere(RefName(it.into()), Some(name.into()))
    });
    Side::checkout(
        id,
        sessions,
        footprint,
        About {
            changed_at: NOW,
            ..About::default()
        },
        NOW,
    )
}

/// This machine, called `desk`. It has had `entries` from `laptop`, each at the time that it gives.
pub fn room(entries: Vec<Entry>) -> Room {
    let author = MachineRef {
        key: MachineKey([2; 32]),
        name: RefName("laptop".into()),
    };
    let hold = |(entry, number): (Entry, u64)| {
        let (date, arrival) = (entry.at, Arrival(Timestamp(entry.at.0 + number)));
        let (id, author) = (entry_id(number), author.clone());
        (
            arrival,
            Held {
                id,
                author,
                number: Number(number),
                arrival,
                date,
                entry,
                additions: Default::default(),
                private: false,
                sending: None,
            },
        )
    };
    let journal = StoredJournal {
        entries: entries.into_iter().zip(0..).map(hold).collect(),
        bookmarks: None,
    };
    let settings = RoomSettings::reader("desk".into()).for_protocol();
    Room::new(
        settings,
        Stored {
            journal,
            ..Stored::default()
        },
        rand::rng(),
        NOW,
    )
}

/// Of the entry at this index of those given to [`room`].
pub fn entry_id(index: u64) -> EntryId {
    EntryId::of(MachineKey([2; 32]), Number(index))
}
