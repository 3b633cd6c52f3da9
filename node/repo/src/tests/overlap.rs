//! Levels `file` and `lines` between two clones.

use super::*;

fn team() -> Team {
    Team::new(&[("a.txt", &numbered_lines()), ("logo.png", "\0old")])
}

type Work = fn(&Checkout);

#[test]
fn two_changes_to_one_base() {
    let edit: Work = |it| it.replace("a.txt", "line 5", "five");
    let cases: [(&str, Work, Work, Option<Level>); 12] = [
        ("other files", edit, |it| it.write("b.txt", "b"), None),
        (
            "one line apart",
            edit,
            |it| it.replace("a.txt", "line 7", "x"),
            Some(Level::File),
        ),
        (
            "adjacent",
            edit,
            |it| it.replace("a.txt", "line 6", "x"),
            Some(Level::Lines),
        ),
        (
            "same line",
            edit,
            |it| it.replace("a.txt", "line 5", "x"),
            Some(Level::Lines),
        ),
        ("identical", edit, edit, None),
        (
            "deleted",
            edit,
            |it| _ = it.git("rm a.txt"),
            Some(Level::Lines),
        ),
        (
            "renamed",
            edit,
            |it| _ = it.git("mv a.txt b.txt"),
            Some(Level::File),
        ),
        (
            "both deleted",
            |it| _ = it.git("rm a.txt"),
            |it| _ = it.git("rm a.txt"),
            None,
        ),
        (
            "both added",
            |it| it.write("b.txt", "1"),
            |it| it.write("b.txt", "2"),
            Some(Level::Lines),
        ),
        (
            "same addition",
            |it| it.write("b.txt", "1"),
            |it| it.write("b.txt", "1"),
            None,
        ),
        (
            "binaries",
            |it| it.write("logo.png", "\0a"),
            |it| it.write("logo.png", "\0b"),
            Some(Level::Lines),
        ),
        (
            "same binary",
            |it| it.write("logo.png", "\0a"),
            |it| it.write("logo.png", "\0a"),
            None,
        ),
    ];
    for (case, our_work, their_work, level) in cases {
        let team = team();
        let (ours, theirs) = team.pair();
        our_work(&ours);
        their_work(&theirs);
        assert_eq!(
            (ours.level(&theirs), theirs.level(&ours)),
            (level, level),
            "{case}"
        );
        theirs.commit();
        assert_eq!(
            (ours.level(&theirs), theirs.level(&ours)),
            (level, level),
            "{case}, committed"
        );
    }
}

#[test]
fn ranges_are_mapped_between_bases_once_both_blobs_are_here() {
    let team = team();
    let (behind, ahead) = team.pair();
    ahead.replace("a.txt", "line 0", "new\nnew\nnew\nline 0");
    ahead.commit();
    ahead.git("push");
    ahead.replace("a.txt", "line 10", "ahead");

    // The same line number, but another line.
    behind.replace("a.txt", "line 13", "behind");
    assert_eq!(ahead.level(&behind), Some(Level::File));
    behind.replace("a.txt", "line 10", "behind");
    assert_eq!(ahead.level(&behind), Some(Level::Lines));

    let mut comparer = Comparer::new(&behind.0);
    let mut level =
        || comparer.overlaps(&behind.scan().footprint, &ahead.scan().footprint)[0].level;
    assert_eq!(level(), Level::File);
    behind.git("fetch");
    assert_eq!(level(), Level::Lines);
}

#[test]
fn work_that_was_merged_is_no_overlap_even_if_its_author_has_not_noticed() {
    for merge in ["merge --no-ff --no-commit", "merge --squash"] {
        let team = team();
        let (ours, theirs) = team.pair();
        theirs.replace("a.txt", "line 5", "five");
        theirs.write("b.txt", "new\n");
        theirs.commit();
        theirs.git("push origin HEAD:topic");
        ours.git("fetch");
        ours.git(&format!("{merge} origin/topic"));
        ours.replace("a.txt", "line 15", "fifteen");
        ours.commit();
        ours.git("push");

        ours.replace("a.txt", "five", "5");
        ours.write("b.txt", "newer\n");
        assert_eq!(ours.overlaps(&theirs), [], "{merge}");
        theirs.replace("a.txt", "five", "V");
        assert_eq!(ours.level(&theirs), Some(Level::Lines), "{merge}");
    }
}

#[test]
fn building_on_a_peers_branch_is_no_overlap() {
    let team = team();
    let (ours, theirs) = team.pair();
    theirs.replace("a.txt", "line 5", "five");
    theirs.commit();
    theirs.git("push origin HEAD:topic");
    ours.git("pull origin topic");
    ours.replace("a.txt", "five", "5");
    assert_eq!((ours.level(&theirs), theirs.level(&ours)), (None, None));
}

#[test]
fn a_footprint_holds_no_source() {
    let team = Team::new(&[("a.py", "def greet():\n    pass\n")]);
    let ours = team.clone_as("ours", "");
    ours.write(
        "a.py",
        "def greet(hunter2):\n    # hunter2\n    send_mail('hunter2', hunter2)\n",
    );
    let json = serde_json::to_string(&ours.scan().footprint).unwrap();
    assert!(
        json.contains("greet") && json.contains("send_mail") && !json.contains("hunter2"),
        "{json}"
    );
}

#[test]
fn a_peer_with_another_hash_function_stays_at_file_level() {
    let (team, other) = (
        team(),
        Team::with_format("sha256", &[("a.txt", &numbered_lines())]),
    );
    let (ours, theirs) = (team.clone_as("ours", ""), other.clone_as("theirs", ""));
    ours.replace("a.txt", "line 5", "ours");
    theirs.replace("a.txt", "line 5", "theirs");
    assert_eq!(ours.level(&theirs), Some(Level::File));
}
