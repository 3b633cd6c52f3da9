//! What is downloaded for each kind of clone, and what happens when that fails.

use std::path::Path;

use super::*;
use crate::git::{command, local};

const BULK_BYTES: usize = 200_000;

impl Checkout {
    /// A file that does not compress.
    fn write_bulk(&self) {
        self.write(
            "bulk",
            Vec::from_iter(std::iter::repeat_with(rand::random::<u8>).take(BULK_BYTES)),
        );
    }

    fn commit_long_ago(&self) {
        self.git("add --all");
        let mut commit = command::read_only(&self.0);
        commit.env("GIT_COMMITTER_DATE", "2020-01-01T00:00:00Z");
        commit.args([
            "-c",
            "user.name=Test",
            "-c",
            "user.email=test@example.com",
            "commit",
            "--message=old",
        ]);
        local::output(&mut commit).unwrap();
    }
}

fn bytes_in(path: &Path) -> usize {
    match path.read_dir() {
        Ok(entries) => entries.map(|entry| bytes_in(&entry.unwrap().path())).sum(),
        Err(_) => path.metadata().map_or(0, |file| file.len() as usize),
    }
}

fn names(node: &Node) -> Vec<&str> {
    node.inventory
        .branches
        .iter()
        .map(|branch| branch.name.as_str())
        .collect()
}

#[test]
fn no_kind_of_clone_downloads_the_history_or_is_written_to() {
    for (hash, has_filters) in [("sha1", true), ("sha1", false), ("sha256", true)] {
        let team = Team::with_format(hash, &[("a.txt", &numbered_lines())]);
        team.scratch.git(&format!(
            "-C remote config uploadpack.allowFilter {has_filters}"
        ));
        let theirs = team.clone_as("theirs", "");
        theirs.write_bulk();
        theirs.commit();
        theirs.git("rm bulk");
        (0..6).for_each(|_| theirs.commit());

        theirs.git("push origin main:main");
        theirs.push_edit(
            "main",
            "early",
            10,
            "forked before a shallow clone's history",
        );
        theirs.push_edit("main", "main", 19, "last");

        let kinds = [
            "",
            "--depth=1",
            "--filter=blob:none",
            "--filter=tree:0",
            "--single-branch",
            "--ref-format=reftable",
        ];
        let kinds = &kinds[..if hash == "sha1" && has_filters { 6 } else { 2 }];
        let clone = |(index, flags)| Node::new(team.clone_as(&format!("clone{index}"), flags));
        let nodes: Vec<_> = kinds.iter().copied().enumerate().map(clone).collect();
        theirs.push_edit("main", "main", 2, "landed");
        theirs.push_edit("main", "main", 0, "landed too");
        theirs.push_edit("main", "topic", 15, "pushed");
        for (mut node, kind) in nodes.into_iter().zip(kinds) {
            [2, 10, 15]
                .into_iter()
                .for_each(|line| node.clone.edit(line, "ours"));
            let dates = node.clone.git_dir_dates();
            let mut rows = node.rows();
            rows.sort();
            let expected = [
                "origin/early a.txt [[11, 11]]",
                "origin/main a.txt [[3, 3]]",
                "origin/topic a.txt [[16, 16]]",
            ];
            assert_eq!(rows, expected, "{hash} {kind}");
            assert!(
                bytes_in(&node.inventory.objects) < BULK_BYTES / 2,
                "{hash} {kind}"
            );
            assert_eq!(node.clone.git_dir_dates(), dates, "{hash} {kind}");
        }
    }
}

#[test]
fn a_server_that_allows_only_some_filters_has_its_branches_compared() {
    for (allowed, kind) in [("blob:none", ""), ("blob:limit", ""), ("tree", "--depth=1")] {
        let team = Team::new(&[("a.txt", &numbered_lines())]);
        let mut node = Node::new(team.clone_as("ours", kind));
        team.clone_as("theirs", "")
            .push_edit("main", "topic", 3, "pushed");
        team.scratch
            .git("-C remote config uploadpackfilter.allow false");
        team.scratch.git(&format!(
            "-C remote config uploadpackfilter.{allowed}.allow true"
        ));
        node.clone.edit(3, "ours");
        assert_eq!(node.rows(), ["origin/topic a.txt [[4, 4]]"], "{allowed}");
    }
}

#[test]
fn a_clone_of_one_topic_branch_finds_a_trunk_of_any_name() {
    let (team, _, theirs) = two_people();
    theirs.push_edit("main", "topic", 5, "ours");
    theirs.push_edit("main", "stable", 5, "landed");
    team.scratch
        .git("-C remote symbolic-ref HEAD refs/heads/stable");
    theirs.git("push origin :main");
    for (name, flags) in [("single", "--single-branch"), ("shallow", "--depth=1")] {
        let mut node = Node::new(team.clone_as(name, &format!("{flags} --branch topic")));
        assert_eq!(node.rows(), ["origin/stable a.txt [[6, 6]]"], "{name}");
    }
}

#[test]
fn a_worktree_of_a_bare_clone_is_compared() {
    let (team, _, theirs) = two_people();
    team.clone_as("bare", "--bare")
        .git("worktree add ../work -b topic");
    let mut node = Node::new(Checkout(team.scratch.0.join("work")));
    node.clone.edit(5, "ours");
    node.clone.commit();
    theirs.push_edit("main", "main", 5, "landed");
    assert_eq!(node.rows(), ["origin/main a.txt [[6, 6]]"]);
}

#[test]
fn an_old_branch_is_not_downloaded_and_an_old_trunk_is() {
    let (_team, mut node, theirs) = two_people();
    theirs.edit(5, "released");
    theirs.commit_long_ago();
    theirs.git("push origin HEAD:refs/heads/release/1");
    theirs.write_bulk();
    theirs.commit_long_ago();
    theirs.git("push origin HEAD:refs/heads/abandoned");
    node.wants.trunks = BranchGlobs::of(&["release/*"]);
    node.verdicts();
    assert_eq!(names(&node), ["origin/main", "origin/release/1"]);
    assert!(bytes_in(&node.inventory.objects) < BULK_BYTES / 2);
}

#[test]
fn the_revision_changes_only_with_the_content() {
    let (_team, mut node, theirs) = two_people();
    theirs.push_edit("main", "topic", 5, "theirs");
    node.update(true);
    let first = node.inventory.clone();
    node.clone.commit();
    node.update(true);
    assert_eq!(node.inventory.revision, first.revision);
    assert!(node.inventory.fetched_at > first.fetched_at);
    theirs.git("push origin :topic");
    node.update(true);
    assert_ne!(node.inventory.revision, first.revision);
    assert_eq!(names(&node), ["origin/main"]);
}

#[test]
fn the_cache_survives_the_clones_gc() {
    let (_team, mut node, theirs) = two_people();
    theirs.push_edit("main", "topic", 5, "first");
    node.clone.git("fetch");
    theirs.write("c.txt", "second");
    theirs.push_as("topic");
    node.clone.edit(5, "ours");
    assert_eq!(node.rows(), ["origin/topic a.txt [[6, 6]]"]);

    node.clone.git("update-ref -d refs/remotes/origin/topic");
    node.clone.git("gc --prune=now");
    node.merger = Merger::default();
    assert_eq!(node.rows(), ["origin/topic a.txt [[6, 6]]"]);
}

#[test]
fn tracking_refs_serve_without_fetching_and_between_fetches() {
    for remote in [None, Some("origin".to_owned())] {
        let (_team, mut node, theirs) = two_people();
        node.wants.remote = remote;
        node.clone.edit(5, "ours");
        assert_eq!(node.rows(), NO_ROWS);
        theirs.push_edit("main", "deep/topic", 5, "theirs");
        node.clone.git("fetch");
        node.update(false);
        assert_eq!(rows(&node.compare()), ["origin/deep/topic a.txt [[6, 6]]"]);
        assert_eq!(
            node.clone.0.with_extension("cache").exists(),
            node.wants.remote.is_some()
        );
    }
}

#[test]
fn a_failed_fetch_keeps_the_last_result_and_says_so() {
    let (team, mut node, theirs) = two_people();
    theirs.push_edit("main", "topic", 5, "theirs");
    node.clone.edit(5, "ours");
    let before = node.rows();
    let (remote, away) = (team.scratch.0.join("remote"), team.scratch.0.join("away"));
    std::fs::rename(&remote, &away).unwrap();
    node.update(true);
    assert!(
        node.inventory.gaps[0]
            .text
            .starts_with("Branches could not be fetched"),
        "{:?}",
        node.inventory.gaps
    );
    assert_eq!(rows(&node.compare()), before);
    std::fs::rename(&away, &remote).unwrap();
    assert_eq!(node.rows(), before);
}

#[test]
fn the_limit_on_branches_is_named_when_it_applies() {
    let (_team, mut node, theirs) = two_people();
    (0..3).for_each(|line| theirs.push_edit("main", &format!("topic{line}"), line, "theirs"));
    node.updater.downloader.limits.branches = 2;
    node.update(true);
    assert_eq!(names(&node).len(), 2);
    assert!(
        node.inventory.gaps[0]
            .text
            .starts_with("2 branches were not compared, since the limit is 2.")
    );
}

#[test]
fn an_oversize_branch_is_named_and_keeps_no_other_out() {
    let (_team, mut node, theirs) = two_people();
    theirs.write_bulk();
    theirs.push_as("huge");
    theirs.push_edit("main", "topic", 5, "theirs");
    node.updater.downloader.limits.download_bytes = BULK_BYTES as u64 / 2;
    node.update(true);
    assert_eq!(names(&node), ["origin/main", "origin/topic"]);
    assert!(
        node.inventory.gaps[0]
            .text
            .starts_with("origin/huge: not fetched"),
        "{:?}",
        node.inventory.gaps
    );
}

#[test]
fn what_a_thin_clone_lacks_is_said_when_it_may_not_be_fetched() {
    for (flags, gap) in [
        ("--depth=1 --no-single-branch", "too shallow"),
        ("--filter=blob:none", "not been downloaded"),
    ] {
        let (team, _, theirs) = two_people();
        theirs.push_edit("main", "topic", 5, "theirs");
        theirs.push_edit("main", "main", 15, "landed");
        let mut node = Node::new(team.clone_as("thin", flags));
        node.wants.remote = None;
        node.clone.edit(5, "ours");
        node.update(false);
        assert_eq!(rows(&node.compare()), NO_ROWS);
        assert!(
            node.merger.gaps()[0].text.starts_with("origin/topic: ")
                && node.merger.gaps()[0].text.contains(gap)
        );
    }
}
