//! What must not go stale: a target on another remote, and the judgement that a branch is old.

use super::*;

#[test]
fn a_target_on_another_remote_is_fetched_or_named_as_a_gap() {
    let team = Team::new(&[("a.txt", &numbered_lines())]);
    team.scratch.git("clone --bare remote fork");
    team.scratch.git("clone fork ours");
    let ours = Checkout(team.scratch.0.join("ours"));
    ours.git("remote add -f upstream ../remote");
    ours.git("switch -c topic upstream/main");
    ours.edit(4, "ours");
    let mut node = Node::new(ours);
    assert_eq!(node.rows(), NO_ROWS);

    team.clone_as("keeper", "")
        .push_edit("main", "main", 4, "theirs");
    let conflict = ["upstream/main a.txt [[5, 5]]"];
    assert_eq!(node.rows(), conflict);

    node.clone.git("remote set-url upstream ../gone");
    node.update(true);
    assert_eq!(rows(&node.compare()), conflict);
    let [gap] = &node.inventory.gaps[..] else {
        panic!("{:?}", node.inventory.gaps);
    };
    assert!(gap.concerns("upstream/main") && !gap.concerns("origin/main"));
}

#[test]
fn a_branch_that_seemed_old_while_the_clock_was_ahead_comes_back() {
    let (_team, mut node, theirs) = two_people();
    theirs.push_edit("main", "topic", 4, "theirs");
    node.clone.edit(4, "ours");
    let tip = theirs.git("rev-parse HEAD").parse().unwrap();
    node.updater
        .downloader
        .old
        .insert(tip, presence_system::now());
    assert_eq!(node.rows(), ["origin/topic a.txt [[5, 5]]"]);
}
