//! When the ref of a machine that lasts for one job may be removed.

use std::time::Duration;

use presence_proto::addition::{Added, Subject, Tag};
use presence_proto::journal::{Address, CARRIED_FOR, Entry, EntryKind};
use presence_proto::room::{ABANDONED_AFTER, Content, Input};
use presence_proto::share::{self, Notice};
use presence_proto::state::Visibility;

use crate::mail::post;
use crate::team::{Node, Remote, START};

const MINUTE: Duration = Duration::from_secs(60);

fn job(remote: &mut Remote) -> Node {
    let (mut job, mut added) = (Node::new("job", START), Added::default());
    added.card.insert(Tag::EPHEMERAL, Subject::Whole, "");
    job.room
        .handle(Content::Work(Default::default(), added), START);
    job.sync(remote);
    job
}

fn pass(time: Duration, nodes: &mut [&mut Node], remote: &mut Remote) {
    for _ in 0..time.as_secs() / 10 {
        for node in &mut *nodes {
            node.now.0 += 10_000;
            node.input(Input::Tick, remote);
        }
    }
}

fn abandoned(node: &Node) -> Vec<&str> {
    node.room
        .abandoned_refs()
        .map(|(name, _)| name.0.as_str())
        .collect()
}

#[test]
fn an_idle_job_keeps_its_ref_and_a_killed_one_loses_it_once_a_fetch_shows_the_silence() {
    let remote = &mut Remote::default();
    let (mut job, _laptop, mut desk) = (
        job(remote),
        Node::joined("laptop", remote),
        Node::joined("desk", remote),
    );
    pass(2 * ABANDONED_AFTER, &mut [&mut job, &mut desk], remote);
    pass(50 * MINUTE, &mut [&mut desk], remote);
    assert_eq!(abandoned(&desk), [""; 0]);
    remote.is_down = true;
    pass(ABANDONED_AFTER, &mut [&mut desk], remote);
    assert_eq!(abandoned(&desk), [""; 0]);
    remote.is_down = false;
    desk.restart();
    desk.sync(remote);
    assert_eq!(abandoned(&desk), ["job"]);
}

#[test]
fn a_killed_job_keeps_its_ref_until_what_it_left_has_lapsed() {
    for left in [
        "share",
        "handover",
        "branch note",
        "note for laptop",
        "private note for laptop",
    ] {
        let remote = &mut Remote::default();
        let (laptop, mut desk) = (Node::joined("laptop", remote), Node::joined("desk", remote));
        let mut job = job(remote);
        job.set_visibility(Visibility::Sealed, remote);
        let mut entry = Entry::default();
        match left {
            "share" => {
                let (mut notice, mut added) = (Notice::default(), Added::default());
                notice.taken_at = job.now;
                added.card.insert(Tag::EPHEMERAL, Subject::Whole, "");
                added.records.insert(Tag::SHARES, share::write([&notice]));
                job.room
                    .handle(Content::Work(Default::default(), added), job.now);
            }
            "handover" => entry.kind = EntryKind::Handover,
            "branch note" => entry.to = Address::Branch("topic".into()),
            _ => entry.to = Address::Machine(laptop.room.as_machine(), None),
        }
        if left != "share" {
            post(&mut job, entry, left.starts_with("private"), remote);
        }
        job.sync(remote);
        desk.sync(remote);

        let mut without_key = Node::joined("newcomer", remote);
        for (time, expected) in [(2 * ABANDONED_AFTER, &[][..]), (CARRIED_FOR, &["job"])] {
            for member in [&mut desk, &mut without_key] {
                member.now = member.now + time;
                member.sync(remote);
                assert_eq!(abandoned(member), expected, "{left}");
            }
        }
    }
}

#[test]
fn a_settled_handover_and_a_note_for_the_room_keep_no_ref() {
    let remote = &mut Remote::default();
    let mut desk = Node::joined("desk", remote);
    let mut job = job(remote);
    for kind in [EntryKind::Handover, EntryKind::Status] {
        post(
            &mut job,
            Entry {
                kind,
                ..Entry::default()
            },
            false,
            remote,
        );
    }
    job.sync(remote);
    desk.sync(remote);
    let re = desk.room.journal().entries().next().map(|held| held.id);
    post(
        &mut desk,
        Entry {
            kind: EntryKind::Ack,
            re,
            ..Entry::default()
        },
        false,
        remote,
    );
    desk.now = desk.now + 2 * ABANDONED_AFTER;
    desk.sync(remote);
    assert_eq!(abandoned(&desk), ["job"]);
}

#[test]
fn a_job_that_takes_a_lasting_machines_name_is_a_change_of_key() {
    let remote = &mut Remote::default();
    let (_lasting, mut desk) = (Node::joined("job", remote), Node::joined("desk", remote));
    let elsewhere = &mut Remote::default();
    job(elsewhere);
    remote.put("job", elsewhere.publication("job").clone());
    desk.sync(remote);
    assert!(desk.sees("job").unwrap().key_changed);
}
