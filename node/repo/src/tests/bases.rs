//! The base and the target, on release branches, stacked branches, forks and bare clones.

use super::*;
use crate::git::BranchGlobs;

/// `main` and `release/1` have each gained a file, and `release/1` has changed a line too.
fn team_with_release() -> (Team, Checkout) {
    let team = Team::new(&[("a.txt", &numbered_lines())]);
    let keeper = team.clone_as("keeper", "");
    keeper.git("switch -c release/1");
    keeper.replace("a.txt", "line 5", "five");
    keeper.land("released.txt", "release/1");
    keeper.git("switch main");
    keeper.land("later.txt", "main");
    (team, keeper)
}

impl Checkout {
    fn add(&self, path: &str) {
        self.write(path, path);
        self.commit();
    }

    fn land(&self, path: &str, branch: &str) {
        self.add(path);
        self.git(&format!("push origin HEAD:refs/heads/{branch}"));
    }

    #[track_caller]
    fn stands(&self, target: &str, files: &[&str]) {
        let snapshot = self.scan();
        assert_eq!(
            (snapshot.target.as_deref(), &paths(&snapshot)[..]),
            (Some(target), files),
            "{:?}",
            self.0
        );
    }

    fn worktree(&self, name: &str, arguments: &str) -> Self {
        self.git(&format!("worktree add ../{name} {arguments}"));
        Self(self.0.with_file_name(name))
    }
}

#[test]
fn a_branch_counts_from_the_one_that_it_was_cut_from() {
    let ways: [&[&str]; 6] = [
        &["switch -c topic origin/release/1"],
        &["switch --no-track -c topic origin/release/1"],
        &["switch release/1", "switch -c topic"],
        &[
            "switch release/1",
            "switch main",
            "branch topic release/1",
            "switch topic",
        ],
        &["switch release/1", "switch -c unpushed", "switch -c topic"],
        &["switch --detach origin/release/1"],
    ];
    let (team, keeper) = team_with_release();
    keeper.git("switch release/1");
    for (number, way) in ways.into_iter().enumerate() {
        let ours = team.clone_as(&format!("ours{number}"), "");
        let base = ours.git("rev-parse origin/release/1");
        way.iter().for_each(|command| _ = ours.git(command));
        ours.add("mine.txt");
        ours.stands("origin/release/1", &["mine.txt"]);

        // Neither our own pushed branch nor the release's progress changes that.
        ours.git(&format!("push -u origin HEAD:refs/heads/copy{number}"));
        keeper.land(&format!("fix{number}.txt"), "release/1");
        ours.git("fetch");
        ours.stands("origin/release/1", &["mine.txt"]);
        assert_eq!(ours.scan().base, Some(base), "{way:?}");
    }
}

#[test]
fn a_new_worktree_counts_from_the_branch_that_was_checked_out() {
    let (team, _) = team_with_release();
    let ours = team
        .clone_as("ours", "--branch release/1")
        .worktree("topic", "-b topic");
    ours.add("mine.txt");
    ours.stands("origin/release/1", &["mine.txt"]);
}

#[test]
fn the_globs_name_further_trunks() {
    let (team, _) = team_with_release();
    let ours = team.clone_as("ours", "--branch release/1");
    ours.add("mine.txt");
    ours.stands("origin/main", &["a.txt", "mine.txt", "released.txt"]);
    for glob in ["release/*", "origin/release/*"] {
        let snapshot = ours.scan_with(Options {
            trunks: BranchGlobs::of(&[glob]),
            ..Options::default()
        });
        assert_eq!(
            (snapshot.target.as_deref(), paths(&snapshot)),
            (Some("origin/release/1"), vec!["mine.txt"])
        );
    }
}

#[test]
fn a_stacked_branch_follows_its_parent_until_that_lands() {
    let team = Team::new(&[]);
    let (upper, lower) = team.pair();
    lower.git("switch -c lower");
    lower.land("lower.txt", "lower");
    upper.git("fetch");
    upper.git("switch -c upper origin/lower");
    upper.land("upper.txt", "upper");
    upper.stands("origin/lower", &["upper.txt"]);
    lower.git("fetch");
    lower.stands("origin/main", &["lower.txt"]);

    lower.git("push origin HEAD:main");
    upper.git("fetch");
    upper.stands("origin/main", &["upper.txt"]);
}

#[test]
fn a_fork_that_lags_does_not_decide() {
    let team = Team::new(&[]);
    team.scratch.git("clone --bare remote fork");
    team.clone_as("keeper", "").land("merged.txt", "main");
    team.scratch.git("clone fork ours");
    let ours = Checkout(team.scratch.0.join("ours"));
    ours.git("remote add -f upstream ../remote");
    ours.git("switch -c topic");
    ours.git("merge upstream/main");
    ours.land("mine.txt", "topic");
    for remote in ["origin", "upstream"] {
        let snapshot = ours.scan_with(Options {
            remote: Some(remote.into()),
            ..Options::default()
        });
        assert_eq!(
            (snapshot.target.as_deref(), paths(&snapshot)),
            (Some("upstream/main"), vec!["mine.txt"])
        );
    }
}

#[test]
fn committed_work_stays_in_the_worktrees_of_a_bare_clone() {
    let (team, keeper) = team_with_release();
    let bare = team.clone_as("bare", "--bare");
    let topic = bare.worktree("topic", "-b topic");
    assert!(!topic.scan().unpushed);
    let (fix, main) = (
        bare.worktree("fix", "-b fix release/1"),
        bare.worktree("main", "main"),
    );
    for (ours, target) in [
        (&topic, "origin/main"),
        (&fix, "origin/release/1"),
        (&main, "origin/main"),
    ] {
        ours.add("mine.txt");
        ours.add("more.txt");
        ours.stands(target, &["mine.txt", "more.txt"]);
        assert!(ours.scan().unpushed);
    }

    main.git("push origin main");
    keeper.git("pull");
    keeper.land("latest.txt", "main");
    main.git("pull origin main");
    main.stands("origin/main", &[]);
}

#[test]
fn a_default_branch_may_have_any_name() {
    let team = Team::new(&[]);
    team.scratch.git("-C remote branch -m main stable");
    let plain = team.clone_as("plain", "");
    for ours in [
        plain,
        team.clone_as("bare", "--bare").worktree("stable", "stable"),
    ] {
        ours.add("mine.txt");
        ours.stands("origin/stable", &["mine.txt"]);
    }
}

#[test]
fn commits_that_both_sides_have_are_no_overlap() {
    let (team, _) = team_with_release();
    let [ours, theirs] = ["ours", "theirs"].map(|name| team.clone_as(name, "--branch release/1"));
    ours.replace("a.txt", "five", "5");
    ours.write("released.txt", "changed");
    assert_eq!((ours.level(&theirs), theirs.level(&ours)), (None, None));
    theirs.replace("a.txt", "line 15", "fifteen");
    assert_eq!(
        (ours.level(&theirs), theirs.level(&ours)),
        (Some(Level::File), Some(Level::File))
    );
    theirs.replace("a.txt", "five", "V");
    assert_eq!(ours.level(&theirs), Some(Level::Lines));
}

#[test]
fn our_own_branch_under_another_name_is_no_base() {
    let (team, keeper) = team_with_release();
    let ours = team.clone_as("ours", "");
    ours.git("switch -c topic");
    ours.add("mine.txt");
    keeper.land("latest.txt", "main");
    ours.git("pull --rebase origin main");
    ours.git("push -u origin HEAD:refs/heads/renamed");
    ours.stands("origin/main", &["mine.txt"]);
}

#[test]
fn a_detached_checkout_of_a_branch_is_that_branch_s_work() {
    let team = Team::new(&[]);
    let (ours, author) = team.pair();
    author.land("first.txt", "topic");
    let first = author.git("rev-parse HEAD");
    author.land("second.txt", "topic");
    ours.git("fetch");
    for name in ["origin/topic", &author.git("rev-parse HEAD")] {
        ours.git(&format!("checkout --detach {name}"));
        ours.stands("origin/main", &["first.txt", "second.txt"]);
    }
    ours.git(&format!("checkout --detach {first}"));
    ours.stands("origin/main", &["first.txt"]);
}

#[test]
fn a_fork_s_target_is_on_the_remote_that_the_branch_came_from() {
    let ways: [&[&str]; 4] = [
        &["switch -c topic upstream/main"],
        &["switch --no-track -c topic upstream/main"],
        &["branch -u upstream/main", "switch -c topic"],
        &["branch -u upstream/main"],
    ];
    let team = Team::new(&[]);
    team.scratch.git("clone --bare remote fork");
    for (number, way) in ways.into_iter().enumerate() {
        team.scratch.git(&format!("clone fork ours{number}"));
        let ours = Checkout(team.scratch.0.join(format!("ours{number}")));
        ours.git("remote add -f upstream ../remote");
        let target = || {
            let options = Options {
                remote: Some("origin".into()),
                ..Options::default()
            };
            ours.scan_with(options).target.unwrap()
        };
        assert_eq!(target(), "origin/main");
        for command in way {
            ours.git(command);
        }
        ours.add("mine.txt");
        assert_eq!(target(), "upstream/main", "{way:?}");
    }
}

#[test]
fn a_release_does_not_take_the_target_from_a_long_lived_branch() {
    let cases: [(&str, &str, &[&str]); 4] = [
        ("develop", "--no-ff", &["switch topic"]),
        ("develop", "--ff-only", &["switch topic"]),
        ("next", "--no-ff", &["switch next", "switch -c mine"]),
        ("next", "--ff-only", &["switch -c mine origin/next"]),
    ];
    for (branch, merge, way) in cases {
        let team = Team::new(&[]);
        let keeper = team.clone_as("keeper", "");
        keeper.git(&format!("switch -c {branch}"));
        keeper.land("released.txt", branch);
        keeper.git("switch -c topic");
        keeper.land("mine.txt", "topic");
        let ours = team.clone_as("ours", "");
        for command in way {
            ours.git(command);
        }
        ours.add("mine.txt");

        keeper.git("switch main");
        keeper.git(&format!("merge {merge} --no-edit {branch}"));
        keeper.git("push origin main");
        keeper.git(&format!("switch {branch}"));
        keeper.land("unreleased.txt", branch);
        ours.git("fetch");
        ours.stands(&format!("origin/{branch}"), &["mine.txt"]);
    }
}

#[test]
fn a_hotfix_goes_to_main_although_develop_has_all_of_main() {
    let team = Team::new(&[]);
    let keeper = team.clone_as("keeper", "");
    keeper.git("switch -c develop");
    keeper.add("unreleased.txt");
    keeper.git("switch main");
    keeper.land("released.txt", "main");
    keeper.land("fix.txt", "hotfix");
    keeper.git("switch develop");
    keeper.git("merge --no-edit origin/main");
    keeper.git("push origin develop");
    let ours = team.clone_as("ours", "");
    ours.git("switch hotfix");
    ours.stands("origin/main", &["fix.txt"]);
}

#[test]
fn a_branch_that_was_only_cut_from_the_same_commit_is_no_target() {
    let team = Team::new(&[]);
    let (ours, keeper) = team.pair();
    keeper.land("landed.txt", "main");
    ours.git("fetch");
    ours.git("switch --no-track -c sibling origin/main");
    ours.git("switch -c topic");
    ours.git("switch sibling");
    ours.land("other.txt", "sibling");
    ours.git("switch topic");
    ours.add("mine.txt");
    ours.stands("origin/main", &["mine.txt"]);
}
