//! What a finding says beyond its level: the lines, the definition, and whether it is quiet.

use presence_proto::footprint::MAX_FILES;

use super::*;
use crate::compare::ChangedLines;
use crate::compare::clash::{Clash, ClashKind};

const PARSER: &str = "\
import os

def parse_token(text):
    text = text.strip()
    return text.split()

class Parser:
    def parse(self, source):
        first = source[0]
        return first
";

impl Checkout {
    #[track_caller]
    fn finding(&self, other: &Self) -> Overlap {
        let [only] = self.detailed_overlaps(other).try_into().unwrap();
        only
    }

    fn changed_lines(&self, other: &Self, path: &str) -> ChangedLines {
        Comparer::new(&self.0).open().changed_lines(
            &self.scan().work,
            &published(&other.scan()),
            &path.into(),
        )
    }
}

#[test]
fn a_conflict_is_placed_in_our_working_file() {
    for flags in ["", "--config core.autocrlf=true"] {
        let team = Team::new(&[("p.py", PARSER)]);
        let (ours, theirs) = (team.clone_as("ours", flags), team.clone_as("theirs", ""));
        ours.replace("p.py", "import os", "import os\nimport re\nimport sys");
        ours.replace("p.py", "source[0]", "source[1]");
        theirs.replace("p.py", "return first", "return [first]");
        theirs.replace("p.py", "strip", "lstrip");
        let found = ours.finding(&theirs);
        assert_eq!(
            (found.level, found.lines),
            (Level::Lines, vec![[11, 12]]),
            "{flags}"
        );
        assert_eq!(found.within, Some("Parser.parse".into()));

        ours.replace("p.py", "strip", "rstrip");
        let found = theirs.finding(&ours);
        assert_eq!(
            (found.lines, found.within),
            (vec![[4, 4], [9, 10]], Some("parse_token".into()))
        );
    }
}

#[test]
fn their_version_changes_with_their_file_alone() {
    let team = Team::new(&[("a.txt", &numbered_lines())]);
    let (ours, theirs) = team.pair();
    ours.replace("a.txt", "line 5", "ours");
    theirs.replace("a.txt", "line 5", "theirs");
    let version = ours.finding(&theirs).their_version;
    ours.replace("a.txt", "line 9", "nine");
    theirs.write("b.txt", "b");
    theirs.commit();
    assert_eq!(ours.finding(&theirs).their_version, version);
    theirs.replace("a.txt", "theirs", "again");
    assert_ne!(ours.finding(&theirs).their_version, version);
}

#[test]
fn a_clash_names_each_side_and_what_became_of_the_definition() {
    let function = "def parse_token(text):\n    text = text.strip()\n    return text.split()\n";
    let cases = [
        (
            "def parse_token",
            "def read_token",
            (ClashKind::Rename, Some("read_token")),
        ),
        ("(text)", "(text, strict)", (ClashKind::Signature, None)),
        (function, "", (ClashKind::Removal, None)),
        (
            function,
            "def unrelated(path): os.remove(path)\n",
            (ClashKind::Removal, None),
        ),
    ];
    let team = Team::new(&[("p.py", PARSER)]);
    let (definer, user) = team.pair();
    user.write(
        "app.py",
        "import p\n\ndef run():\n    p.parse_token('')\n    p.parse_tokens('')\n",
    );
    for (old, new, (kind, new_name)) in cases {
        let clash = |we_define, path: &str| {
            vec![Clash {
                name: "parse_token".into(),
                owner: None,
                kind: Some(kind),
                new_name: new_name.map(Into::into),
                we_define,
                their_path: path.into(),
            }]
        };
        definer.write("p.py", PARSER.replace(old, new));
        let found = definer.finding(&user);
        assert_eq!(
            (found.clashes, found.lines),
            (clash(true, "app.py"), vec![[3, 3]]),
            "{new}"
        );
        let found = user.finding(&definer);
        assert_eq!(
            (found.clashes, found.lines),
            (clash(false, "p.py"), vec![[4, 4]])
        );
        assert_eq!(found.within, Some("run".into()));
    }

    let exclude = globset::GlobSet::new([globset::Glob::new("p.py").unwrap()]).unwrap();
    assert!(
        definer
            .scan_with(Options {
                exclude,
                ..Options::default()
            })
            .footprint
            .breaks()
            .next()
            .is_none()
    );
    definer.write(".gitattributes", "p.py filter=crypt\n");
    assert!(definer.scan().footprint.breaks().next().is_none());
}

#[test]
fn an_edit_meets_the_lines_of_a_renamed_file() {
    let team = Team::new(&[("a.txt", &numbered_lines())]);
    let (editor, mover) = team.pair();
    editor.replace("a.txt", "line 5", "five");
    mover.git("rm a.txt");
    mover.write(
        "b.txt",
        numbered_lines()
            .replace("line 0", "new\nline 0")
            .replace("line 5", "V"),
    );
    mover.write("a-part.txt", &numbered_lines()[..100]);
    let place = |found: Vec<Overlap>| {
        Vec::from_iter(
            found
                .into_iter()
                .map(|it| (it.level, it.path, it.their_name, it.lines)),
        )
    };
    for _uncommitted_then_committed in 0..2 {
        let expected = (
            Level::Lines,
            "a.txt".into(),
            Some("b.txt".into()),
            vec![[6, 6]],
        );
        assert_eq!(place(editor.detailed_overlaps(&mover)), [expected]);
        let expected = (
            Level::Lines,
            "b.txt".into(),
            Some("a.txt".into()),
            vec![[7, 7]],
        );
        assert_eq!(place(mover.detailed_overlaps(&editor)), [expected]);
        mover.commit();
    }
}

#[test]
fn a_scanner_follows_a_rename_as_it_is_made_and_undone() {
    let team = Team::new(&[("a.txt", &numbered_lines())]);
    let ours = team.clone_as("ours", "");
    let mut scanner = Scanner::new(ours.0.clone(), ours.0.clone(), Options::default());
    let steps: [fn(&Checkout); 4] = [
        |it| it.write("b.txt", numbered_lines().replace("line 5", "five")),
        |it| _ = it.git("rm a.txt"),
        |it| it.replace("b.txt", "line 15", "fifteen"),
        |it| _ = it.git("checkout HEAD a.txt"),
    ];
    for step in steps {
        step(&ours);
        assert_eq!(ours.scan_by(&mut scanner).footprint, ours.scan().footprint);
    }
}

#[test]
fn their_lines_are_placed_in_a_file_that_we_have_not_changed() {
    let team = Team::new(&[("a.txt", &numbered_lines()), ("logo.png", "\0old")]);
    let (ours, theirs) = team.pair();
    assert_eq!(ours.changed_lines(&theirs, "a.txt"), ChangedLines::Nowhere);
    theirs.replace("a.txt", "line 5\nline 6", "five");
    theirs.replace("a.txt", "line 19\n", "line 19\nmore\n");
    theirs.write("logo.png", "\0new");
    assert_eq!(
        ours.changed_lines(&theirs, "a.txt"),
        ChangedLines::At(vec![[6, 7], [20, 20]])
    );
    assert_eq!(
        ours.changed_lines(&theirs, "logo.png"),
        ChangedLines::Unknown
    );

    ours.replace("a.txt", "line 0", "new\nline 0");
    ours.replace("a.txt", "line 19\n", "line 19\nmore\n");
    assert_eq!(
        ours.changed_lines(&theirs, "a.txt"),
        ChangedLines::At(vec![[7, 8]])
    );

    theirs.commit();
    theirs.git("push origin HEAD:refs/heads/elsewhere");
    ours.git("fetch");
    ours.git("reset --hard origin/elsewhere");
    ours.git("push");
    assert!(ours.scan().footprint.is_empty());
    for path in ["a.txt", "logo.png"] {
        assert_eq!(
            ours.changed_lines(&theirs, path),
            ChangedLines::Nowhere,
            "{path}"
        );
    }
}

#[test]
fn union_generated_and_lock_files_are_quiet() {
    let rules = "NEWS merge=union\r\ngen/** linguist-generated\r\n*.pb linguist-generated=true\r\ngen/kept -linguist-generated\r\n";
    let team = Team::new(&[(".gitattributes", rules)]);
    let (ours, theirs) = team.pair();
    let expected = [
        ("NEWS", Level::File, true),
        ("a.pb", Level::Lines, true),
        ("a.txt", Level::Lines, false),
        ("gen/api", Level::Lines, true),
        ("gen/kept", Level::Lines, false),
        ("web/yarn.lock", Level::Lines, true),
    ];
    for (path, _, is_quiet) in expected {
        assert_eq!(
            Comparer::new(&ours.0).open().is_quiet(path),
            is_quiet,
            "{path}"
        );
        ours.write(path, "ours\n");
        theirs.write(path, "theirs\n");
    }
    let found = ours.detailed_overlaps(&theirs);
    assert_eq!(
        Vec::from_iter(
            found
                .iter()
                .map(|it| (it.path.as_str(), it.level, it.is_quiet))
        ),
        expected
    );
    assert!(
        found
            .iter()
            .all(|it| it.lines.is_empty() == (it.level == Level::File))
    );
}

#[test]
fn untracked_files_are_the_first_to_be_left_out() {
    for format in ["files", "reftable"] {
        let team = Team::new(&[("edited.txt", "old")]);
        let ours = team.clone_as("ours", &format!("--ref-format={format}"));
        ours.write("committed.txt", "new");
        ours.commit();
        ours.write("edited.txt", "new");
        ours.write("staged.txt", "new");
        ours.git("add staged.txt");
        (0..MAX_FILES).for_each(|number| ours.write(&format!("build/{number}"), "x"));
        let snapshot = ours.scan();
        assert_eq!(
            paths(&snapshot)[MAX_FILES - 3..],
            ["committed.txt", "edited.txt", "staged.txt"]
        );
        assert_eq!(
            (snapshot.left_out, snapshot.footprint.files_total() as usize),
            (3, MAX_FILES + 3)
        );
    }
}

#[test]
fn a_look_is_always_answered_with_a_later_scan() {
    let team = Team::new(&[("a.txt", &numbered_lines())]);
    let ours = team.clone_as("ours", "");
    let observer = Observer::of(&ours);
    // The second look finds nothing new.
    for (new, path) in [
        (Some("five"), "a.txt"),
        (None, "a.txt"),
        (None, "../outside"),
        (None, "absent/b.txt"),
    ] {
        new.iter()
            .for_each(|new| ours.replace("a.txt", "line 5", new));
        std::thread::sleep(Duration::from_millis(2));
        let asked_at = SystemTime::now().into();
        observer.watcher.look_at(&ours.0, vec![path.into()]);
        assert_eq!(
            paths(&observer.snapshot(|snapshot| snapshot.scanned_at >= asked_at)),
            ["a.txt"]
        );
    }
}
