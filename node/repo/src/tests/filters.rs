//! A file that git filters yields its path and nothing more.

use presence_proto::footprint::{Change, Symbols};
use sha2::{Digest, Sha256};

use super::*;

const RULE: &str = "vault/** filter=git-crypt\n";
const OLD: &str = "def rate(x):\n    return x\n";
const NEW: &str = "def rate(x, y):\n    return private_pricing_rule(x)\n";

/// `paths` are the filtered files, and every other source file is described as usual.
#[track_caller]
fn assert_only_named(snapshot: &Snapshot, paths: &[&str]) {
    assert!(
        snapshot.filtered.iter().eq(paths),
        "{:?}",
        snapshot.filtered
    );
    for path in paths {
        let file = snapshot.footprint.file(path).unwrap();
        assert_eq!(
            (&file.change, &file.symbols),
            (&Change::Unknown, &Symbols::default()),
            "{path}"
        );
    }
    for path in super::paths(snapshot)
        .iter()
        .filter(|path| path.ends_with(".py") && !paths.contains(path))
    {
        assert_ne!(
            snapshot.footprint.file(path).unwrap().symbols,
            Symbols::default(),
            "{path}"
        );
    }
}

#[test]
fn added_edited_and_deleted_files_are_only_named_before_and_after_their_commit() {
    let team = Team::new(&[
        (".gitattributes", RULE),
        ("vault/edited.py", OLD),
        ("vault/deleted.py", OLD),
    ]);
    let ours = team.clone_as("ours", "");
    for path in ["vault/edited.py", "vault/deep/added.py", "open.py"] {
        ours.write(path, NEW);
    }
    fs::remove_file(ours.0.join("vault/deleted.py")).unwrap();
    let filtered = ["vault/deep/added.py", "vault/deleted.py", "vault/edited.py"];
    assert_only_named(&ours.scan(), &filtered);
    ours.commit();
    assert_only_named(&ours.scan(), &filtered);
}

#[test]
fn a_rule_counts_wherever_it_is() {
    let team = Team::new(&[("base/.gitattributes", "* filter=lfs\n")]);
    let ours = team.clone_as("ours", "");
    ours.git("rm base/.gitattributes");
    ours.write("head/.gitattributes", "*.py filter=lfs\n");
    ours.commit();
    ours.git("rm head/.gitattributes");
    ours.write("index/.gitattributes", "*.py filter=lfs\n");
    ours.git("add index");
    ours.write("index/.gitattributes", "");
    ours.write(
        ".gitattributes",
        "[attr]secret filter=x\nmacro/* secret\ntree/* filter=x\ntree/open.py -filter\n",
    );
    ours.write(".git/info/attributes", "info/* filter=x\n");
    let filtered = [
        "base/a.py",
        "head/a.py",
        "index/a.py",
        "info/a.py",
        "macro/a.py",
        "tree/a.py",
    ];
    filtered
        .iter()
        .chain(&["tree/open.py"])
        .for_each(|path| ours.write(path, NEW));
    assert_only_named(
        &ours.scan(),
        &[&["base/.gitattributes"], &filtered[..]].concat(),
    );
}

#[test]
fn a_new_rule_takes_back_what_was_said_about_a_file() {
    let team = Team::new(&[]);
    let ours = team.clone_as("ours", "");
    ours.write("vault/rates.py", NEW);
    let observer = Observer::of(&ours);
    ours.write(".gitattributes", RULE);
    assert_only_named(
        &observer.snapshot(|now| !now.filtered.is_empty()),
        &["vault/rates.py"],
    );
    fs::remove_file(ours.0.join(".gitattributes")).unwrap();
    assert_only_named(&observer.uncommitted(&["vault/rates.py"]), &[]);
}

#[test]
fn a_filtered_file_with_the_size_and_time_that_git_noted_is_clean() {
    for format in ["files", "reftable"] {
        let team = Team::new(&[(".gitattributes", "*.dat filter=turn\n")]);
        let ours = team.clone_as(
            "ours",
            &format!("--ref-format={format} --config filter.turn.clean=rev"),
        );
        let set_time = |path: &str, seconds: u64| {
            let file = fs::File::options()
                .write(true)
                .open(ours.0.join(path))
                .unwrap();
            file.set_modified(SystemTime::UNIX_EPOCH + Duration::from_secs(seconds))
                .unwrap();
        };
        for path in ["kept.dat", "edited.dat", "plain.txt"] {
            ours.write(path, "one\n");
            set_time(path, 1000);
        }
        ours.commit();
        // As after a clone: the index is no newer than the files, so their content is compared.
        set_time(".git/index", 1000);
        ours.write("edited.dat", "two\n");
        ours.write("plain.txt", "two\n");
        set_time("plain.txt", 1000);
        assert!(
            ours.scan()
                .uncommitted
                .iter()
                .eq(["edited.dat", "plain.txt"]),
            "{format}"
        );
        assert!(!is_uncommitted(&ours.0, "kept.dat").unwrap());
    }
}

#[test]
fn a_file_that_matches_its_lfs_pointer_is_clean_whatever_its_time() {
    let oid = hex::encode(Sha256::digest("one\n"));
    let pointer = format!("version https://git-lfs.github.com/spec/v1\noid sha256:{oid}\nsize 4\n");
    let team = Team::new(&[("kept.bin", &pointer), ("edited.bin", &pointer)]);
    let ours = team.clone_as("ours", "");
    ours.write(".git/info/attributes", "*.bin filter=large\n");
    // An index that has noted no sizes or times.
    ours.git("read-tree HEAD");
    ours.write("kept.bin", "one\n");
    ours.write("edited.bin", "two\n");
    assert!(ours.scan().uncommitted.iter().eq(["edited.bin"]));
}
