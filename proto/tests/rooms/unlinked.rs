//! How often members that no link reaches are dialled, and checked on by git.

use presence_proto::link::{Control, LinkEnd, LinkId, Message};
use presence_proto::room::{Content, Input, RECENT_FOR, Status};
use presence_proto::session::Session;
use presence_proto::state::Work;

use crate::team::{Node, Remote, START};

/// The dials of one member in three minutes, in a room with that many others, and some that have long been silent.
fn failed_dials(others: usize) -> usize {
    let remote = &mut Remote::default();
    (0..5).for_each(|index| {
        Node::new(&format!("silent{index}"), START - 2 * RECENT_FOR).sync(remote)
    });
    (1..others).for_each(|index| _ = Node::joined(&format!("m{index}"), remote));
    let [mut desk, mut peer] = ["desk", "peer"].map(|label| Node::joined(label, remote));
    peer.input(Input::Addresses(vec![([127, 0, 0, 1], 1).into()]), remote);
    peer.sync(remote);
    desk.sync(remote);

    let mut failed = 0;
    for _ in 0..180 {
        desk.now.0 += 1000;
        desk.input(Input::Tick, remote);
        for key in std::mem::take(&mut desk.dials) {
            failed += usize::from(key == peer.key());
            desk.input(Input::DialFailed(key), remote);
        }
    }
    failed
}

#[test]
fn a_member_that_may_be_full_is_dialled_far_less_often() {
    let (in_a_mesh, in_a_crowd) = (failed_dials(32), failed_dials(33));
    assert!(in_a_mesh >= 45, "{in_a_mesh}");
    assert!((9..=13).contains(&in_a_crowd), "{in_a_crowd}");
}

#[test]
fn members_that_vanish_one_after_another_cost_few_fetches() {
    let remote = &mut Remote::default();
    let at_work = |index| {
        let mut node = Node::joined(&format!("m{index}"), remote);
        let work = Work::new(vec![Session::default()]);
        node.room
            .handle(Content::Work(work, Default::default()), node.now);
        node.input(Input::Tick, remote);
        node.sync(remote);
        node.key()
    };
    let mut keys = Vec::from_iter((0..30).map(at_work));
    let (mut desk, link) = (Node::joined("desk", remote), LinkId(1));
    let from_relay = |control| Input::Received {
        link,
        message: Message::Control(control),
    };
    desk.sync(remote);
    desk.input(
        Input::LinkUp {
            link,
            end: LinkEnd::Relay,
            dialled: true,
        },
        remote,
    );
    keys.iter()
        .for_each(|&key| desk.input(from_relay(Control::PeerUp(key)), remote));
    assert!(
        desk.room
            .machines(desk.now)
            .all(|machine| machine.status == Status::Live)
    );

    remote.fetches = 0;
    for _ in 0..100 {
        desk.now.0 += 1000;
        desk.input(
            keys.pop()
                .map_or(Input::Tick, |key| from_relay(Control::PeerDown(key))),
            remote,
        );
    }
    assert!(
        desk.room
            .machines(desk.now)
            .all(|machine| machine.status == Status::Offline)
    );
    assert!(remote.fetches <= 10, "{}", remote.fetches);
}
