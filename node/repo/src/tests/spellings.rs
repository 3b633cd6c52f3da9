//! Git's settings for a disk that takes several spellings of a name. This one takes only its own.

use super::*;
use crate::checkout::work_among;
use crate::git::Spelling;

const COMPOSED: &str = "caf\u{e9}";
const DECOMPOSED: &str = "cafe\u{301}";
const AS_ON_MACOS: &str = "--config core.ignoreCase=true --config core.precomposeUnicode=true";

fn team() -> Team {
    Team::new(&[
        ("src/Main.rs", ""),
        (&format!("{COMPOSED}.md"), ""),
        (".gitignore", "Build/\n"),
    ])
}

#[test]
fn the_index_spells_a_tracked_file_and_the_disk_any_other() {
    let team = team();
    let ours = team.clone_as("ours", AS_ON_MACOS);
    fs::rename(ours.0.join("src/Main.rs"), ours.0.join("src/main.rs")).unwrap();
    ours.write(&format!("Notes/{DECOMPOSED}.txt"), "");
    let spelling = Spelling::at(&ours.0).unwrap();
    for (typed, name) in [
        ("SRC/main.rs".to_owned(), "src/Main.rs".to_owned()),
        (
            format!("{DECOMPOSED}.md").to_uppercase(),
            format!("{COMPOSED}.md"),
        ),
        (
            format!("notes/{COMPOSED}.TXT"),
            format!("Notes/{COMPOSED}.txt"),
        ),
        (
            format!("NOTES/New/{DECOMPOSED}"),
            format!("Notes/New/{COMPOSED}"),
        ),
        (".".to_owned(), ".".to_owned()),
    ] {
        assert_eq!(spelling.name(&typed), name);
    }
    let work = work_among(&ours.0, &["build/out".into(), "SRC/MAIN.RS".into()]).unwrap();
    assert_eq!(work, ["src/Main.rs".into()]);
}

#[test]
fn elsewhere_each_spelling_is_a_file_of_its_own() {
    let team = team();
    let ours = team.clone_as("ours", "");
    for typed in ["src/main.rs", &format!("{DECOMPOSED}.md")] {
        assert_eq!(Spelling::at(&ours.0).unwrap().name(typed), typed);
    }
}

#[test]
fn an_event_under_another_spelling_has_the_tracked_file_read() {
    let team = team();
    let ours = team.clone_as("ours", AS_ON_MACOS);
    let tracked = format!("{COMPOSED}.md");
    // A write through a hard link elsewhere sends no event here.
    fs::hard_link(ours.0.join(&tracked), team.scratch.0.join("link")).unwrap();
    let observer = Observer::of(&ours);
    team.scratch.write("link", "changed");
    observer
        .watcher
        .look_at(&ours.0, vec![format!("{DECOMPOSED}.MD")]);
    observer.uncommitted(&[&tracked]);
}
