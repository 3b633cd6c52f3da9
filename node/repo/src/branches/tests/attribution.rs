//! One piece of work is one row, and our own work is none.

use super::*;

#[test]
fn a_branch_is_not_blamed_for_the_trunks_change() {
    let (_team, mut node, theirs) = two_people();
    theirs.push_edit("main", "main", 5, "landed");
    theirs.push_edit("main", "topic", 15, "theirs");
    node.clone.edit(5, "ours");
    assert_eq!(node.rows(), ["origin/main a.txt [[6, 6]]"]);
    node.clone.edit(15, "ours");
    assert_eq!(
        node.rows(),
        [
            "origin/main a.txt [[6, 6]]",
            "origin/topic a.txt [[16, 16]]"
        ]
    );
}

#[test]
fn a_branchs_own_conflict_with_the_trunk_is_not_ours() {
    let (_team, mut node, theirs) = two_people();
    theirs.push_edit("main", "topic", 5, "theirs");
    theirs.push_edit("main", "main", 5, "landed");
    node.clone.git("pull");
    node.clone.edit(15, "ours");
    assert_eq!(node.rows(), NO_ROWS);
    node.clone.edit(5, "ours");
    assert_eq!(node.rows(), ["origin/topic a.txt [[6, 6]]"]);
}

#[test]
fn a_branch_is_followed_through_the_trunks_rename() {
    let (_team, mut node, theirs) = two_people();
    theirs.push_edit("main", "topic", 5, "theirs");
    node.clone.git("mv a.txt moved.txt");
    node.clone.push_as("main");
    node.clone.replace("moved.txt", "line 5", "ours");
    assert_eq!(node.rows(), ["origin/topic moved.txt [[6, 6]]"]);
}

#[test]
fn stacked_and_copied_branches_report_each_change_once() {
    let (_team, mut node, theirs) = two_people();
    theirs.push_edit("main", "lower", 5, "lower");
    theirs.push_edit("lower", "upper", 15, "upper");
    theirs.git("push origin HEAD:refs/heads/upper-copy");
    node.clone.edit(5, "ours");
    node.clone.edit(15, "ours");
    assert_eq!(
        node.rows(),
        [
            "origin/lower a.txt [[6, 6]]",
            "origin/upper a.txt [[16, 16]]"
        ]
    );
    theirs.git("push origin :lower");
    assert_eq!(node.rows(), ["origin/upper a.txt [[6, 6], [16, 16]]"]);
}

#[test]
fn merged_and_squashed_branches_are_the_trunks() {
    let (_team, mut node, theirs) = two_people();
    theirs.push_edit("main", "squashed", 15, "squashed");
    theirs.push_edit("main", "merged", 5, "merged");
    theirs.git("push origin HEAD:main");
    theirs.push_edit("main", "main", 15, "squashed");
    node.clone.edit(5, "ours");
    node.clone.edit(15, "ours");
    for _also_after_the_trunk_changes_that_line in 0..2 {
        let verdicts = node.verdicts();
        assert_eq!(
            (verdicts.len(), rows(&verdicts)),
            (1, vec!["origin/main a.txt [[6, 6], [16, 16]]".into()])
        );
        theirs.push_edit("main", "main", 15, "reworked");
    }
    theirs.push_edit("squashed", "squashed", 10, "goes on");
    node.clone.edit(10, "ours");
    assert_eq!(node.rows()[1..], ["origin/squashed a.txt [[11, 11]]"]);
}

#[test]
fn our_own_branch_counts_only_with_a_colleagues_commits() {
    let (_team, mut node, theirs) = two_people();
    node.clone.git("switch --create topic");
    node.clone.edit(5, "first try");
    node.clone.push_as("topic");
    node.clone.edit(5, "second try");
    assert_eq!(node.rows(), NO_ROWS);
    node.clone.git("commit --all --amend --no-edit");
    assert_eq!(node.rows(), NO_ROWS);

    theirs.git("fetch");
    theirs.push_edit("topic", "topic", 15, "colleague");
    node.clone.edit(15, "ours");
    assert_eq!(node.rows(), ["origin/topic a.txt [[16, 16]]"]);
}

#[test]
fn the_branch_that_ours_is_stacked_on_is_not_another_side() {
    let (_team, mut node, theirs) = two_people();
    theirs.push_edit("main", "lowest", 2, "lowest");
    theirs.push_edit("lowest", "lower", 5, "lower");
    node.clone.git("fetch");
    node.clone.git("switch --create upper origin/lower");
    node.clone.edit(2, "ours");
    node.clone.edit(5, "ours");
    assert_eq!(node.rows(), NO_ROWS);
}

#[test]
fn work_for_another_trunk_does_not_meet_ours() {
    let (team, mut node, theirs) = two_people();
    theirs.push_edit("main", "release/1", 5, "released");
    theirs.push_edit("release/1", "backport", 10, "backport");
    theirs.push_edit("main", "main", 15, "landed");
    theirs.push_edit("main", "topic", 10, "topic");
    let mut on_release = Node::new(team.clone_as("on-release", "--branch release/1"));
    for (node, row) in [
        (&mut node, "origin/topic a.txt [[11, 11]]"),
        (&mut on_release, "origin/backport a.txt [[11, 11]]"),
    ] {
        node.wants.trunks = BranchGlobs::of(&["release/*"]);
        node.clone.edit(5, "ours");
        node.clone.edit(10, "ours");
        assert_eq!(node.rows(), [row]);
    }
}

#[test]
fn an_unrelated_branch_is_neither_a_side_nor_a_gap() {
    let (_team, mut node, theirs) = two_people();
    theirs.git("checkout --orphan pages");
    theirs.edit(5, "theirs");
    theirs.push_as("pages");
    node.clone.edit(5, "ours");
    assert_eq!(node.verdicts().len(), 1);
}

#[test]
fn the_worktrees_of_a_clone_share_a_branchs_work_unless_they_hold_part_of_it() {
    let (_team, mut node, theirs) = two_people();
    theirs.push_edit("main", "topic", 5, "theirs");
    let first = node.verdicts();
    let root = node.clone.0.with_extension("worktree");
    let add = format!("worktree add --detach {}", root.display());
    node.clone.git(&add);
    let worktree = Checkout(root);
    let mut merger = Merger::default();
    let second = merger.verdicts(&worktree.scan(), &node.inventory);
    assert!(std::sync::Arc::ptr_eq(
        &first[1].changed,
        &second[1].changed
    ));

    worktree.edit(5, "theirs");
    worktree.git("commit --all --message copied");
    let third = merger.verdicts(&worktree.scan(), &node.inventory);
    assert!(third[1].changed.is_empty() && third[1].overlaps.is_empty());
    assert_eq!(node.compare()[1].changed.len(), 1);
}

#[test]
fn a_copy_of_a_branchs_change_conflicts_with_it_once_we_rework_it() {
    let (_team, mut node, theirs) = two_people();
    theirs.push_edit("main", "topic", 5, "theirs");
    node.clone.edit(5, "theirs");
    node.clone.git("commit --all --message copied");
    assert_eq!(node.rows(), NO_ROWS);
    node.clone.edit(5, "reworked");
    assert_eq!(node.rows(), ["origin/topic a.txt [[6, 6]]"]);
}

#[test]
fn a_merge_queues_temporary_branch_is_no_second_row() {
    let (_team, mut node, theirs) = two_people();
    theirs.push_edit("main", "topic", 5, "theirs");
    theirs.push_edit("main", "main", 15, "landed");
    theirs.push_edit("main", "gh-readonly-queue/main/pr-7-abc", 5, "theirs");
    node.clone.edit(5, "ours");
    assert_eq!(node.rows(), ["origin/topic a.txt [[6, 6]]"]);
}

#[test]
fn a_push_is_compared_anew_only_for_the_branches_whose_work_it_changes() {
    let (_team, mut node, theirs) = two_people();
    theirs.push_edit("main", "lands", 5, "lands");
    theirs.push_edit("lands", "lands", 10, "goes on");
    theirs.push_edit("main", "stays", 15, "stays");
    node.clone.edit(5, "ours");
    node.verdicts();
    theirs.push_edit("main", "main", 5, "lands");
    node.update(true);
    let mut comparer = crate::compare::Comparer::new(&node.clone.0);
    comparer.also_read(&node.inventory.objects);
    let (lookup, ours) = (&mut comparer.open(), node.clone.scan());
    let findings = node
        .merger
        .compare(lookup, &ours, &node.inventory, |_| true);
    let mut anew = Vec::new();
    for finding in &findings {
        if let Finding::New(verdict) = finding {
            anew.push(verdict.name.as_str());
        }
    }
    assert_eq!(anew, ["origin/main", "origin/lands"]);
    assert_eq!(findings.len(), 3);
}
