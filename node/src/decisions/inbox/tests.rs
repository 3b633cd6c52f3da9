use std::collections::{BTreeMap, BTreeSet};

use presence_proto::journal::{Entry, SessionRef};
use presence_proto::room::Room;

use super::*;
use crate::decisions::fixtures;
use crate::decisions::fixtures::NOW;

const HOUR: Duration = Duration::from_secs(3600);

impl Marks for BTreeSet<(String, String)> {
    fn has(&self, reader: Option<&str>, mark: &str) -> bool {
        self.iter()
            .any(|(by, told)| told == mark && reader.is_none_or(|reader| reader == by))
    }
}

/// Wren and Fox began an hour ago, and Wren holds `src/a.rs`.
struct Desk {
    room: Room,
    sessions: Sessions,
    marks: BTreeSet<(String, String)>,
}

impl Desk {
    fn with(entries: Vec<Entry>) -> Self {
        let agent = |name| LocalSession {
            started_at: NOW - HOUR,
            ..LocalSession::agent(name, "/app")
        };
        let sessions = Sessions::unstored([agent("Wren").holding("src/a.rs", 1), agent("Fox")]);
        Self {
            room: fixtures::room(entries),
            sessions,
            marks: BTreeSet::new(),
        }
    }

    /// How many notices `reader` gets, which then count as told.
    fn read(&mut self, reader: &str, touching: &[RepoPath]) -> usize {
        let inbox = Inbox {
            journal: self.room.journal(),
            us: self.room.as_machine(),
            sessions: &self.sessions,
            sides: &Sides::default(),
            reading: None,
            reader,
            root: "/app".as_ref(),
            snapshot: None,
            touching,
            marks: &self.marks,
            now: NOW,
        };
        let notices: Vec<_> = inbox
            .pressing()
            .into_iter()
            .chain(inbox.unread(Reach::Unasked, |_| true))
            .map(|notice| (notice.mark(), notice))
            .collect::<BTreeMap<_, _>>()
            .into_values()
            .collect();
        let (count, Receipt { reader, marks }) = (notices.len(), inbox.receipt(&notices));
        self.marks
            .extend(marks.into_iter().map(|mark| (reader.clone(), mark)));
        count
    }
}

#[test]
fn an_entry_reaches_those_whom_it_concerns_once() {
    let us = fixtures::room(Vec::new()).as_machine();
    let session = |name: &str| {
        Address::Machine(
            us.clone(),
            Some(SessionRef {
                id: name.into(),
                name: name.into(),
            }),
        )
    };
    for (kind, to, hours_ago, wren_then_fox) in [
        (EntryKind::Say, Address::Room, 0, [1, 1]),
        (EntryKind::Say, session("Fox"), 0, [0, 1]),
        (EntryKind::Say, session("Ended"), 0, [1, 1]),
        (EntryKind::Say, Address::Path("src".into()), 0, [1, 0]),
        (
            EntryKind::Say,
            Address::Branch("elsewhere".into()),
            0,
            [0, 0],
        ),
        // From before both began: the first reader takes it for the machine.
        (EntryKind::Say, Address::Room, 2, [1, 0]),
        (EntryKind::Say, Address::Room, 30, [0, 0]),
        (EntryKind::Question, Address::Room, 30, [1, 1]),
    ] {
        let entry = Entry {
            kind,
            to,
            at: NOW - hours_ago * HOUR,
            ..Entry::default()
        };
        let mut desk = Desk::with(vec![entry.clone()]);
        assert_eq!(
            ["Wren", "Fox"].map(|reader| desk.read(reader, &[])),
            wren_then_fox,
            "{entry:?}"
        );
        assert_eq!(
            ["Wren", "Fox"].map(|reader| desk.read(reader, &[])),
            [0, 0],
            "{entry:?}"
        );
    }
}

#[test]
fn a_freeze_is_repeated_at_the_first_touch_unless_it_has_been_lifted() {
    let freeze = Entry {
        kind: EntryKind::Freeze,
        at: NOW,
        files: vec!["db".into()],
        ..Entry::default()
    };
    let lift = Entry {
        kind: EntryKind::Lift,
        at: NOW,
        re: Some(fixtures::entry_id(0)),
        ..Entry::default()
    };
    for (entries, at_the_touch) in [(vec![freeze.clone()], 1), (vec![freeze, lift], 0)] {
        let (mut desk, frozen) = (Desk::with(entries.clone()), ["db/schema.sql".into()]);
        assert_eq!(desk.read("Fox", &["src/b.rs".into()]), entries.len());
        assert_eq!(
            [desk.read("Fox", &frozen), desk.read("Fox", &frozen)],
            [at_the_touch, 0]
        );
    }
}

#[test]
fn a_decision_about_files_is_heard_once_there_for_as_long_as_it_is_in_force() {
    let about = |kind, days_ago: u32, re| Entry {
        kind,
        re,
        at: NOW - days_ago * 24 * HOUR,
        to: Address::Branch("elsewhere".into()),
        files: vec!["db".into()],
        ..Entry::default()
    };
    let first = Some(fixtures::entry_id(0));
    for (entries, heard) in [
        (vec![about(EntryKind::Decision, 29, None)], 1),
        (vec![about(EntryKind::Decision, 30, None)], 0),
        (vec![about(EntryKind::Tension, 29, None)], 1),
        (
            vec![
                about(EntryKind::Decision, 9, None),
                about(EntryKind::Decision, 8, first),
            ],
            1,
        ),
        (
            vec![
                about(EntryKind::Decision, 9, None),
                about(EntryKind::Closed, 8, first),
            ],
            0,
        ),
        (
            vec![
                about(EntryKind::Tension, 9, None),
                about(EntryKind::Decision, 8, first),
            ],
            1,
        ),
    ] {
        let mut desk = Desk::with(entries.clone());
        let there = ["db/schema.sql".into()];
        assert_eq!(desk.read("Fox", &["src/b.rs".into()]), 0);
        let counts = ["Fox", "Fox", "Wren"].map(|reader| desk.read(reader, &there));
        assert_eq!(counts, [heard, 0, heard], "{entries:?}");
    }
}
