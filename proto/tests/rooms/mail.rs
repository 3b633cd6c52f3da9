//! Messages through changes of visibility, restores and copies.

use presence_proto::journal::{Address, Delivery, Entry, EntryKind};
use presence_proto::room::{Input, Output, Ticket};
use presence_proto::state::Visibility;

use crate::team::{Node, Remote};

pub fn post(node: &mut Node, entry: Entry, private: bool, remote: &mut Remote) {
    node.now.0 += 1;
    node.post(entry, private);
    node.input(Input::Tick, remote);
}

fn note(text: &str, to: Address) -> Entry {
    Entry {
        text: text.into(),
        to,
        ..Entry::default()
    }
}

fn texts(node: &Node) -> Vec<&str> {
    node.room
        .journal()
        .in_order()
        .map(|held| held.entry.text.as_str())
        .collect()
}

#[test]
fn a_newcomer_gets_entries_in_order_from_a_machine_that_has_opened() {
    let remote = &mut Remote::default();
    let mut desk = Node::joined("desk", remote);
    for (visibility, text) in [(Visibility::Sealed, "earlier"), (Visibility::Open, "later")] {
        desk.set_visibility(visibility, remote);
        let handoff = Entry {
            kind: EntryKind::Handover,
            ..note(text, Address::Successor("main".into()))
        };
        post(&mut desk, handoff, false, remote);
    }
    desk.sync(remote);
    let mut laptop = Node::joined("laptop", remote);
    assert_eq!(texts(&laptop), ["later"]);
    desk.sync(remote);
    laptop.sync(remote);

    assert_eq!(texts(&laptop), ["earlier", "later"]);
    let journal = laptop.room.journal();
    assert!(
        journal
            .in_order()
            .map(|held| journal.is_open(held, laptop.now))
            .eq([false, true])
    );
}

#[test]
fn a_restored_machine_still_delivers_what_it_posted_after_its_backup() {
    let remote = &mut Remote::default();
    let [mut desk, mut laptop] = ["desk", "laptop"].map(|name| Node::joined(name, remote));
    desk.set_visibility(Visibility::Sealed, remote);
    desk.sync(remote);
    // Being restored once has it replace its content key, which the backup then lacks.
    let (mut backup, mut earlier_backup) = (desk.copy(), desk.copy());
    desk.sync(remote);
    earlier_backup.now = desk.now;
    earlier_backup.sync(remote);
    let mut desk = earlier_backup;
    assert_ne!(
        desk.room.own().content_key().epoch(),
        backup.room.own().content_key().epoch()
    );
    post(&mut desk, note("for all", Address::Room), false, remote);
    post(
        &mut desk,
        note("for one", Address::Machine(laptop.room.as_machine(), None)),
        true,
        remote,
    );
    desk.sync(remote);

    backup.now = desk.now;
    backup.sync(remote);
    backup.restart();
    post(&mut backup, note("restored", Address::Room), false, remote);
    backup.sync(remote);
    laptop.now = backup.now;
    laptop.sync(remote);
    assert_eq!(backup.key(), desk.key());
    assert_eq!(texts(&backup), ["for all", "restored"]);
    assert_eq!(texts(&laptop), ["for all", "for one", "restored"]);
    assert!(!laptop.room.journal().has_gap(desk.key(), laptop.now));
}

#[test]
fn a_private_entry_for_its_own_machine_follows_that_machine_to_new_keys() {
    let remote = &mut Remote::default();
    let mut desk = Node::joined("desk", remote);
    let mut copy = desk.copy();
    desk.sync(remote);
    copy.now = desk.now;
    copy.sync(remote);
    desk.now = copy.now;
    desk.sync(remote);

    remote.is_down = true;
    copy.now = desk.now;
    copy.input(Input::Fetch(Ticket(1)), remote);
    let to = Address::Machine(copy.room.as_machine(), None);
    post(&mut copy, note("to myself", to), true, remote);
    remote.is_down = false;
    copy.sync(remote);

    assert_ne!(copy.key(), desk.key());
    let journal = copy.room.journal();
    let [held] = journal.entries().collect::<Vec<_>>()[..] else {
        panic!("not exactly one entry")
    };
    assert_eq!(
        (held.author.key, journal.delivery(held)),
        (copy.key(), Some(Delivery::Received))
    );
}

/// Otherwise a store would end with an earlier state than the room has.
#[test]
fn changes_that_wait_to_be_polled_are_saved_in_their_order() {
    let mut desk = Node::joined("desk", &mut Remote::default());
    let posted = [(); 2].map(|()| desk.post(Entry::default(), false));
    let mut saved = Vec::new();
    while let Some(output) = desk.room.poll_output() {
        if let Output::SaveJournal(changes) = output {
            saved.extend(changes.entries.into_iter().map(|(arrival, _)| arrival));
        }
    }
    assert_eq!(saved, posted);
}
