//! When the ref of a machine that lasts for one job may be removed.

use std::time::Duration;

use presence_proto::addition::{Added, Subject, Tag};
use presence_proto::room::{ABANDONED_AFTER, Input};

use crate::team::{Node, Remote, START};

const MINUTE: Duration = Duration::from_secs(60);

fn job(remote: &mut Remote) -> Node {
    let (mut job, mut added) = (Node::new("job", START), Added::default());
    added.card.insert(Tag::EPHEMERAL, Subject::Whole, "");
    job.room.add(added, START);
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
    node.room.abandoned_refs().map(|(name, _)| name.0.as_str()).collect()
}

#[test]
fn an_idle_job_keeps_its_ref_and_a_killed_one_loses_it_once_a_fetch_shows_the_silence() {
    let remote = &mut Remote::default();
    let (mut job, _laptop, mut desk) =
        (job(remote), Node::joined("laptop", remote), Node::joined("desk", remote));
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
fn a_job_that_takes_a_lasting_machines_name_is_a_change_of_key() {
    let remote = &mut Remote::default();
    let (_lasting, mut desk) = (Node::joined("job", remote), Node::joined("desk", remote));
    let elsewhere = &mut Remote::default();
    job(elsewhere);
    remote.put("job", elsewhere.publication("job").clone());
    desk.sync(remote);
    assert!(desk.sees("job").unwrap().key_changed);
}
