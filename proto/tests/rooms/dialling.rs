//! How often a member that cannot be reached is dialled.

use presence_proto::room::Input;

use crate::team::{Node, Remote};

/// The dials of one member in three minutes, in a room with that many others.
fn failed_dials(others: usize) -> usize {
    let remote = &mut Remote::default();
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
