//! Decisions and tensions outlast the week of a page, and their author.

use std::time::Duration;

use presence_proto::journal::{Entry, EntryId, EntryKind, Refusal};
use presence_proto::room::{Answer, Content, NewEntry, Output};
use presence_proto::state::Visibility;

use crate::mail::post;
use crate::team::{Node, Remote};

const DAY: Duration = Duration::from_secs(24 * 3600);

fn entry(kind: EntryKind, text: &str, re: Option<EntryId>) -> Entry {
    Entry {
        kind,
        re,
        text: text.into(),
        ..Entry::default()
    }
}

fn write(node: &mut Node, entry: Entry, remote: &mut Remote) -> Option<EntryId> {
    post(node, entry, false, remote);
    Some(node.room.journal().entries().next_back()?.id)
}

fn pass_days(days: u32, nodes: &mut [&mut Node], remote: &mut Remote) {
    for _ in 0..days {
        for node in nodes.iter_mut() {
            node.now = node.now + DAY;
            node.sync(remote);
        }
    }
}

/// What is in force for a machine that joins now, and gets its key from `member`.
fn inherited_from(member: &mut Node, label: &str, remote: &mut Remote) -> Vec<String> {
    let mut newcomer = Node::new(label, member.now);
    newcomer.sync(remote);
    member.sync(remote);
    newcomer.sync(remote);
    newcomer.restart();
    let journal = newcomer.room.journal();
    let in_force = journal
        .in_order()
        .filter(|held| journal.is_in_force(held, newcomer.now));
    let mut texts: Vec<_> = in_force
        .map(|held| format!("{} from {}", held.entry.text, held.author.name))
        .collect();
    texts.sort();
    texts
}

#[test]
fn a_newcomer_gets_what_is_in_force_whether_or_not_its_author_is_there() {
    let remote = &mut Remote::default();
    let [mut desk, mut laptop] = ["desk", "laptop"].map(|label| Node::joined(label, remote));
    desk.set_visibility(Visibility::Sealed, remote);
    laptop.set_visibility(Visibility::Sealed, remote);
    let old = write(&mut desk, entry(EntryKind::Decision, "old", None), remote);
    let closed = write(
        &mut desk,
        entry(EntryKind::Decision, "closed", None),
        remote,
    );
    write(&mut desk, entry(EntryKind::Decision, "new", old), remote);
    write(
        &mut desk,
        entry(EntryKind::Tension, "tension", None),
        remote,
    );
    pass_days(10, &mut [&mut desk, &mut laptop], remote);
    let all = ["closed from desk", "new from desk", "tension from desk"];
    assert_eq!(inherited_from(&mut desk, "first", remote), all);

    // The author stays away until its membership has lapsed.
    write(
        &mut laptop,
        entry(EntryKind::Closed, "over", closed),
        remote,
    );
    pass_days(10, &mut [&mut laptop], remote);
    assert_eq!(inherited_from(&mut laptop, "second", remote), all[1..]);

    // The reply that closed its decision left the page long ago.
    desk.now = laptop.now;
    desk.sync(remote);
    laptop.sync(remote);
    desk.sync(remote);
    assert_eq!(inherited_from(&mut desk, "third", remote), all[1..]);

    pass_days(40, &mut [&mut laptop], remote);
    assert_eq!(inherited_from(&mut laptop, "fourth", remote), all[2..]);
}

#[test]
fn past_the_limit_a_decision_is_refused_unless_it_replaces_one() {
    let remote = &mut Remote::default();
    let mut desk = Node::joined("desk", remote);
    let decision = |re| entry(EntryKind::Decision, &"x".repeat(2000), re);
    let mut last = None;
    for _ in 0..23 {
        last = write(&mut desk, decision(None), remote);
    }
    let new = NewEntry::new(decision(None), &Default::default(), false);
    desk.room
        .handle(Content::DraftEntry(Box::new(new)), desk.now);
    let answer = desk.room.poll_output();
    assert!(
        matches!(
            answer,
            Some(Output::Answer(Answer::Drafted(Err(
                Refusal::TooManyLasting
            ))))
        ),
        "{answer:?}"
    );

    write(&mut desk, decision(last), remote);
    write(
        &mut desk,
        entry(EntryKind::Question, "There is still room", None),
        remote,
    );
    pass_days(10, &mut [&mut desk], remote);
    assert_eq!(inherited_from(&mut desk, "laptop", remote).len(), 23);
}
