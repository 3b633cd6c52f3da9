//! Machines of different versions in one room: nothing is skipped in silence.

use bytes::Bytes;
use presence_proto::addition::{Added, Additions, MAX_ADDED_RECORDS, Subject, Tag};
use presence_proto::journal::{Entry, Item, Number, Page, Span};
use presence_proto::publication::MAX_FILE_BYTES;
use presence_proto::record::Slot;
use presence_proto::release::Release;
use presence_proto::room::Content;
use presence_proto::session::Session;
use presence_proto::state::{State, Work};

use crate::later::{self, Later, encode};
use crate::team::{Node, Remote};

fn stage() -> (Remote, Node, Later) {
    let mut remote = Remote::default();
    let desk = Node::joined("desk", &mut remote);
    (remote, desk, Later::new())
}

fn state() -> Vec<u8> {
    State {
        work: Work::new(vec![Session::default()]),
        ..State::default()
    }
    .fit(Additions::NONE)
}

/// Entries 1 to 3, of which the second is of a kind that this version does not know.
fn page() -> Vec<u8> {
    let known = Bytes::from(encode(&Entry::default()));
    let entries = [known.clone(), Bytes::from_static(&[99]), known];
    let items = (1..).zip(entries).map(|(number, entry)| Item {
        number: Number(number),
        sealed_for: None,
        entry,
    });
    let span = Span {
        dropped: Number(0),
        latest: Number(3),
    };
    encode(&Page {
        span,
        items: items.collect(),
        receipts: Vec::new(),
    })
}

/// The numbers that `desk` tells its peers that it has received.
fn received(desk: &Node, remote: &Remote) -> Vec<u64> {
    let Some(record) = remote.record("desk", Slot::Journal) else {
        return Vec::new();
    };
    let page = Page::decode(&desk.room.own().content_key().decrypt(&record).unwrap()).unwrap();
    (1..=3)
        .filter(|&number| {
            page.receipts
                .iter()
                .any(|receipt| receipt.span.contains(Number(number)))
        })
        .collect()
}

#[test]
fn a_card_names_its_release() {
    let (mut remote, mut desk, mut later) = stage();
    Node::joined("laptop", &mut remote);
    later.push(&[], &mut desk, &mut remote);
    assert_eq!(
        desk.sees("laptop").unwrap().release(),
        Some(Release::CURRENT)
    );
    assert_eq!(
        desk.sees(later::NAME).unwrap().release(),
        Some(later::RELEASE)
    );
    assert!(desk.room.skipped(later.identity.key()).is_nothing());
}

#[test]
fn a_state_that_cannot_be_decoded_is_reported_and_hides_the_one_before() {
    let (mut remote, mut desk, mut later) = stage();
    for (content, is_readable) in [(state(), true), (vec![0xff; 40], false), (state(), true)] {
        let record = later.encrypted(Slot::State, &content);
        later.push(&[record], &mut desk, &mut remote);
        assert_eq!(desk.sees(later::NAME).unwrap().work.is_some(), is_readable);
        assert_eq!(desk.room.skipped(later.identity.key()).state, !is_readable);
    }
}

#[test]
fn records_that_are_unknown_or_past_the_limit_are_counted_until_they_are_withdrawn() {
    let (mut remote, mut desk, mut later) = stage();
    let mut records = vec![
        later.encrypted(Slot::State, &state()),
        Bytes::from_static(b"\x07 of format 7"),
    ];
    records.extend((100..120).map(|tag| later.added(tag, b"body")));
    later.push(&records, &mut desk, &mut remote);
    let machine = desk.sees(later::NAME).unwrap();
    assert_eq!(machine.work.unwrap().sessions.len(), 1);
    assert_eq!(
        (100..120)
            .filter_map(|tag| machine.added_record(Tag::new(tag)))
            .count(),
        MAX_ADDED_RECORDS
    );
    assert_eq!(desk.room.skipped(later.identity.key()).records, 21);

    later.push(&records[..1], &mut desk, &mut remote);
    assert!(desk.room.skipped(later.identity.key()).is_nothing());
}

#[test]
fn a_skipped_entry_is_counted_and_gets_no_receipt() {
    let (mut remote, mut desk, mut later) = stage();
    let record = later.encrypted(Slot::Journal, &page());
    later.push(&[record], &mut desk, &mut remote);
    assert_eq!(desk.room.journal().entries().count(), 2);
    assert_eq!(desk.room.skipped(later.identity.key()).entries, 1);
    assert_eq!(received(&desk, &remote), [1, 3]);

    let record = later.encrypted(Slot::Journal, &[0xff; 40]);
    later.push(&[record], &mut desk, &mut remote);
    assert!(desk.room.skipped(later.identity.key()).page);
}

#[test]
fn a_public_page_gets_no_receipt_since_it_may_leave_entries_out() {
    let (mut remote, mut desk, mut later) = stage();
    let record = later.plain(Slot::PublicJournal, &page());
    later.push(&[record], &mut desk, &mut remote);
    assert_eq!(
        (
            desk.room.journal().entries().count(),
            received(&desk, &remote)
        ),
        (2, vec![])
    );
}

#[test]
fn an_upgrade_reads_again_what_the_release_before_it_skipped() {
    let (mut remote, mut desk, mut later) = stage();
    later.push(&[], &mut desk, &mut remote);
    let without = |field: &str, mut row: serde_json::Value| {
        row.as_object_mut().unwrap().remove(field).unwrap();
        row
    };
    for entry in desk.disk.refs.values_mut() {
        *entry = serde_json::from_value(without("read_by", serde_json::json!(entry))).unwrap();
    }
    for member in desk.disk.members.values_mut() {
        *member =
            serde_json::from_value(without("card_additions", serde_json::json!(member))).unwrap();
    }
    desk.restart();
    let heard_at = desk.sees(later::NAME).unwrap().heard_at;
    assert_eq!(
        desk.sees(later::NAME).unwrap().release(),
        Some(Release::FIRST)
    );
    desk.sync(&mut remote);
    let machine = desk.sees(later::NAME).unwrap();
    assert_eq!(
        (machine.release(), machine.heard_at),
        (Some(later::RELEASE), heard_at)
    );
}

#[test]
fn the_largest_additions_leave_a_ref_that_readers_take() {
    let (mut remote, mut desk, _) = stage();
    let mut laptop = Node::joined("laptop", &mut remote);
    let session = Session {
        files: vec!["x".repeat(400).into(); 200],
        ..Session::default()
    };
    let mut added = Added::default();
    for tag in (100..140).map(Tag::new) {
        added.state.insert(tag, Subject::Whole, vec![0; 2000]);
        added.records.insert(tag, vec![0; 40 * 1024].into());
    }
    desk.room
        .handle(Content::Work(Work::new(vec![session; 10]), added), desk.now);
    desk.sync(&mut remote);
    laptop.sync(&mut remote);

    assert_eq!(desk.room.additions_dropped(), 8 + 38);
    assert!(remote.publication("desk").records.as_ref().unwrap().len() <= MAX_FILE_BYTES);
    let skipped = laptop.room.skipped(desk.key());
    assert_eq!(
        (skipped.state, skipped.additions, skipped.records),
        (false, 32, 2)
    );
    assert_eq!(
        laptop.sees("desk").unwrap().work.unwrap().sessions_total,
        10
    );
}
