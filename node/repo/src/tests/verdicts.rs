//! Every form of a side gets the verdict of git's own merge, or a doubt where that cannot be known.

use std::sync::Arc;

use presence_proto::footprint::MAX_HUNKS;

use super::*;
use crate::compare::{Doubt, Outcome};

/// The text is the side's own, so that the same change on two sides differs unless it ignores the text.
type Change = fn(&Checkout, &str);

const ATTRIBUTES: &str = "*.whole -merge\n*.union merge=union\n";

const CHANGES: &[(&str, Change)] = &[
    ("edit", |it, own| it.replace("src/a.txt", "line 3", own)),
    ("same edit", |it, _| it.replace("src/a.txt", "line 4", "4")),
    ("far edit", |it, _| it.replace("src/a.txt", "line 15", "15")),
    ("delete", |it, _| _ = it.git("rm src/a.txt")),
    ("rename", |it, _| _ = it.git("mv src/a.txt b.txt")),
    ("rename and edit", |it, own| {
        it.replace("src/a.txt", "line 3", own);
        it.git("mv src/a.txt c.txt");
    }),
    ("rename and far edit", |it, _| {
        it.replace("src/a.txt", "line 15", "15");
        it.git("mv src/a.txt b.txt");
    }),
    ("add at a new name", |it, own| it.write("b.txt", own)),
    ("rename folder", |it, _| _ = it.git("mv src lib")),
    ("add", |it, own| it.write("src/new", own)),
    ("add in the new folder", |it, own| it.write("lib/new", own)),
    ("add empty", |it, _| it.write("src/new", "")),
    ("add folder", |it, _| it.write("src/new/file", "inside")),
    ("binary", |it, own| it.write("src/logo", format!("\0{own}"))),
    ("whole", |it, own| it.replace("a.whole", "whole 3", own)),
    ("far whole", |it, _| it.replace("a.whole", "whole 15", "15")),
    ("union", |it, own| it.replace("a.union", "union 3", own)),
    ("delete union", |it, _| _ = it.git("rm a.union")),
    ("submodule", |it, own| {
        let id = own.len().to_string().repeat(40);
        it.git(&format!("update-index --cacheinfo 160000,{id},module"));
    }),
    #[cfg(unix)]
    ("chmod", |it, _| make_executable(it, "src/a.txt")),
    #[cfg(unix)]
    ("add executable", |it, _| {
        it.write("src/new", "");
        make_executable(it, "src/new");
    }),
    #[cfg(unix)]
    ("make a link", |it, own| {
        let path = it.0.join("src/a.txt");
        fs::remove_file(&path).unwrap();
        std::os::unix::fs::symlink(own, path).unwrap();
    }),
];

#[cfg(unix)]
fn make_executable(checkout: &Checkout, path: &str) {
    let mode = std::os::unix::fs::PermissionsExt::from_mode(0o755);
    fs::set_permissions(checkout.0.join(path), mode).unwrap();
}

/// One change in each of the forms that it can take.
struct Forms {
    name: &'static str,
    commit: String,
    scanned: Arc<Work>,
    published: Work,
    /// As version 0.2.0 publishes it.
    without_shapes: Work,
}

/// Makes each change in a worktree of its own, and leaves it uncommitted there.
fn make_all(clone: &Checkout, own: &str) -> Vec<Forms> {
    let mut all = Vec::new();
    for (index, (name, change)) in CHANGES.iter().enumerate() {
        clone.git(&format!("worktree add --detach ../{own}{index}"));
        let checkout = Checkout(clone.0.with_file_name(format!("{own}{index}")));
        change(&checkout, own);
        let snapshot = checkout.scan();
        checkout.git("add --all");
        let tree = checkout.git("write-tree");
        all.push(Forms {
            name,
            commit: checkout.git(&format!("commit-tree -p HEAD -m {own} {tree}")),
            published: published(&snapshot),
            without_shapes: Work::of_record(&snapshot.footprint, None),
            scanned: snapshot.work,
        });
    }
    all
}

/// Whether git stops at each pair, with ours in the outer loop.
fn verdicts_of_git(clone: &Checkout, ours: &[Forms], theirs: &[Forms]) -> Vec<bool> {
    let mut pairs = String::new();
    for ours in ours {
        for theirs in theirs {
            pairs += &format!("{} {}\n", ours.commit, theirs.commit);
        }
    }
    clone.write("../pairs", pairs);
    let mut git = command::read_only(&clone.0);
    git.args(["merge-tree", "--stdin", "--no-messages", "--name-only"]);
    git.stdin(fs::File::open(clone.0.with_file_name("pairs")).unwrap());
    let report = String::from_utf8(git.output().unwrap().stdout).unwrap();
    let statuses = report
        .split('\0')
        .filter(|field| ["0", "1"].contains(field));
    statuses.map(|status| status == "0").collect()
}

#[test]
fn every_pair_of_changes_is_judged_as_git_judges_it() {
    let team = Team::new(&[
        (".gitattributes", ATTRIBUTES),
        ("src/a.txt", &numbered_lines()),
        ("src/logo", "\0"),
        ("a.whole", &numbered_lines().replace("line", "whole")),
        ("a.union", &numbered_lines().replace("line", "union")),
    ]);
    let clone = team.clone_as("clone", "");
    let pointer = "1".repeat(40);
    clone.git(&format!(
        "update-index --add --cacheinfo 160000,{pointer},module"
    ));
    clone.git("commit -m module");
    clone.git("push");
    let id = |commit: &str| odb::wire_id(commit.parse().unwrap());
    let base = id(&clone.git("rev-parse HEAD"));
    let our_changes = make_all(&clone, "ours");
    let their_changes = make_all(&clone, "theirs");

    let mut wrong = Vec::new();
    for setting in ["conflict", "true", "false"] {
        clone.git(&format!("config merge.directoryRenames {setting}"));
        let mut verdicts = verdicts_of_git(&clone, &our_changes, &their_changes).into_iter();
        let mut comparer = Comparer::new(&clone.0);
        let mut lookup = comparer.open();
        for ours in &our_changes {
            for theirs in &their_changes {
                let git_stops = verdicts.next().unwrap();
                let mut judge = |form: &str, stops: bool, is_in_doubt: bool| {
                    if stops != git_stops || is_in_doubt {
                        let (ours, theirs) = (ours.name, theirs.name);
                        wrong.push(format!("{setting}, {form}: {ours} against {theirs}"));
                    }
                };
                for (form, work) in [
                    ("scanned", &*theirs.scanned),
                    ("published", &theirs.published),
                ] {
                    let rows = lookup.compare_checkouts(&ours.scanned, work);
                    let is_in_doubt = rows.iter().any(|row| row.doubt.is_some());
                    judge(form, rows.iter().any(|row| row.conflicts), is_in_doubt);
                }

                let branches = [ours, theirs].map(|side| lookup.changes(base, id(&side.commit)));
                let [our_branch, their_branch] = branches.map(Option::unwrap);
                let meetings = lookup.merge(&our_branch, &their_branch);
                let outcomes = || meetings.iter().map(|meeting| &meeting.outcome);
                let is_in_doubt = outcomes().any(|outcome| matches!(outcome, Outcome::Unknown(_)));
                judge("pushed", outcomes().any(Outcome::is_conflict), is_in_doubt);

                // Such a record has no modes, so it may leave a doubt. It must not give a false answer.
                let rows = lookup.compare_checkouts(&ours.scanned, &theirs.without_shapes);
                let is_about_modes = [ours.name, theirs.name].contains(&"add executable");
                if rows.iter().all(|row| row.doubt.is_none()) && !is_about_modes {
                    judge("0.2.0", rows.iter().any(|row| row.conflicts), false);
                }
            }
        }
    }
    assert!(wrong.is_empty(), "{wrong:#?}");
}

/// Whether git would stop at the only file in which the two meet, or why that is unknown.
#[track_caller]
fn verdict(ours: &Checkout, theirs: &Work) -> Result<bool, Doubt> {
    let mut comparer = Comparer::new(&ours.0);
    let rows = comparer.open().compare_checkouts(&ours.scan().work, theirs);
    let [row] = &rows[..] else {
        panic!("{rows:?}");
    };
    row.doubt.map_or(Ok(row.conflicts), Err)
}

#[test]
fn a_large_text_is_merged_by_its_lines_also_after_a_rename() {
    let text: String = (0..90_000)
        .map(|number| format!("row {number:07} of a large data file\n"))
        .collect();
    let team = Team::new(&[("big.csv", &text)]);
    let (ours, theirs) = team.pair();
    theirs.replace("big.csv", "row 0000007", "theirs");
    fs::rename(theirs.0.join("big.csv"), theirs.0.join("huge.csv")).unwrap();
    let theirs = published(&theirs.scan());
    ours.replace("big.csv", "row 0080000", "ours");
    assert_eq!(verdict(&ours, &theirs), Ok(false));
    ours.replace("big.csv", "row 0000008", "ours");
    assert_eq!(verdict(&ours, &theirs), Ok(true));
}

#[test]
fn ranges_that_do_not_fit_a_record_leave_a_doubt_until_their_commit_is_here() {
    let text = |word: &str| -> String {
        let line = |number| format!("{word} {number}\nkept {number}\n");
        (0..=MAX_HUNKS).map(line).collect::<String>() + "last\n"
    };
    let team = Team::new(&[("a.txt", &text("old"))]);
    let (ours, theirs) = team.pair();
    ours.replace("a.txt", "last", "ours");
    theirs.write("a.txt", text("new"));
    theirs.commit();
    let snapshot = theirs.scan();
    assert_eq!(verdict(&ours, &snapshot.work), Ok(false));
    assert_eq!(verdict(&ours, &published(&snapshot)), Err(Doubt::Untold));
    ours.git("fetch ../theirs");
    assert_eq!(verdict(&ours, &published(&snapshot)), Ok(false));
}

#[test]
fn two_changes_to_a_filtered_file_conflict_if_git_stores_no_text_for_it() {
    let pointer = "version https://git-lfs.github.com/spec/v1\noid sha256:0\nsize 1\n";
    let cases = [
        (pointer, Ok(true)),
        ("\0encrypted", Ok(true)),
        ("cleaned text\n", Err(Doubt::Untold)),
    ];
    for (stored, expected) in cases {
        let team = Team::new(&[(".gitattributes", "art filter=some\n"), ("art", stored)]);
        let (ours, theirs) = team.pair();
        ours.write("art", "ours");
        theirs.write("art", "theirs");
        let theirs = published(&theirs.scan());
        assert_eq!(verdict(&ours, &theirs), expected, "{stored}");
        ours.git("rm --force art");
        assert_eq!(verdict(&ours, &theirs), Ok(true), "{stored}");
    }
}

#[test]
fn a_legacy_encoding_is_converted_or_leaves_a_doubt_about_its_own_file() {
    let encoded: [(&str, &[u8], _); 3] = [
        ("windows-1252", b"\x80", Ok(false)),
        ("Shift_JIS", b"\x93\xfa", Ok(false)),
        ("VISCII", b"\x80", Err(Doubt::Untold)),
    ];
    for (encoding, letter, expected) in encoded {
        let attributes = format!("form text working-tree-encoding={encoding}\n");
        let team = Team::new(&[(".gitattributes", &attributes), ("form", &numbered_lines())]);
        let (ours, theirs) = team.pair();
        ours.write("form", [letter, numbered_lines().as_bytes()].concat());
        theirs.replace("form", "line 15", "fifteen");
        theirs.write("other", "new");
        let theirs = theirs.scan();
        assert_eq!(paths(&theirs), ["form", "other"]);
        assert_eq!(verdict(&ours, &published(&theirs)), expected, "{encoding}");
    }
}

#[test]
fn commits_that_both_sides_have_are_neither_ones_work() {
    let team = Team::new(&[("a.txt", &numbered_lines())]);
    let (ours, theirs) = team.pair();
    theirs.replace("a.txt", "line 5", "five");
    theirs.commit();
    theirs.git("push origin HEAD:refs/heads/topic");
    theirs.replace("a.txt", "line 15", "fifteen");
    theirs.commit();
    ours.git("pull origin topic");
    ours.replace("a.txt", "five", "5");
    ours.commit();
    assert_eq!(verdict(&ours, &published(&theirs.scan())), Ok(false));
}

#[test]
fn a_file_that_the_trunk_renamed_between_two_bases_is_one_file() {
    let team = Team::new(&[("a.txt", &numbered_lines())]);
    let (behind, ahead) = team.pair();
    ahead.git("mv a.txt b.txt");
    ahead.commit();
    ahead.git("push");
    behind.git("fetch");
    ahead.replace("b.txt", "line 5", "ahead");
    behind.replace("a.txt", "line 5", "behind");
    assert_eq!(verdict(&ahead, &published(&behind.scan())), Ok(true));
    assert_eq!(verdict(&behind, &published(&ahead.scan())), Ok(true));
}

#[test]
fn a_file_that_our_footprint_leaves_out_is_merged_but_not_named_as_an_origin() {
    let team = Team::new(&[("private.txt", &numbered_lines()), ("b.txt", "b")]);
    let (ours, theirs) = team.pair();
    let options = || Options {
        exclude: globset::GlobSet::new([globset::Glob::new("private.txt").unwrap()]).unwrap(),
        ..Options::default()
    };
    theirs.replace("private.txt", "line 5", "theirs");
    ours.replace("private.txt", "line 5", "ours");
    let work = ours.scan_with(options()).work;
    let mut comparer = Comparer::new(&ours.0);
    let rows = comparer
        .open()
        .compare_checkouts(&work, &published(&theirs.scan()));
    assert_eq!(rows[0].lines, [[6, 6]]);

    ours.git("mv private.txt public.txt");
    let told = published(&ours.scan_with(options()));
    let files: Vec<_> = told.files.values().collect();
    assert_eq!((files.len(), &files[0].origin), (1, &None));
    assert!(files[0].is_added());
}

#[test]
fn only_a_substantial_edit_that_each_side_made_itself_is_the_same_edit() {
    let base = "import os\nversion = 1\ntotal = add(price, tax)\nlast = line\n";
    let body = "rate = find(rate)\nprice *= rate\nlog(price)\n";
    let cases = [
        ("total", format!("{body}total"), true),
        ("total", "rate = find(rate)\ntotal".into(), false),
        ("import os", "import a\nimport b\nimport c".into(), false),
        ("add(price, tax)", "add(\nprice, tax\n)".into(), false),
    ];
    let team = Team::new(&[("a.py", base)]);
    let (ours, theirs) = team.pair();
    let same_edits = || {
        let mut comparer = Comparer::new(&ours.0);
        comparer
            .open()
            .same_edits(&ours.scan().work, &published(&theirs.scan()))
    };
    ours.write("ours.txt", "other work");
    for (old, new, is_same) in cases {
        for side in [&ours, &theirs] {
            side.write("a.py", base.replace(old, &new));
        }
        assert_eq!(same_edits().len(), usize::from(is_same), "{new}");
    }

    theirs.write("a.py", format!("{body}{base}"));
    theirs.commit();
    ours.git("checkout a.py");
    ours.git("pull ../theirs");
    assert!(same_edits().is_empty());
}

#[test]
fn a_pushed_copy_of_their_uncommitted_change_conflicts_with_it_once_we_rework_it() {
    let team = Team::new(&[("a.txt", &numbered_lines())]);
    let (ours, theirs) = team.pair();
    theirs.replace("a.txt", "line 5", "formatted");
    let theirs = published(&theirs.scan());
    ours.git("switch --create topic");
    ours.replace("a.txt", "line 5", "formatted");
    ours.commit();
    ours.git("push origin topic");
    ours.replace("a.txt", "formatted", "reworked");
    assert_eq!(verdict(&ours, &theirs), Ok(true));
}
