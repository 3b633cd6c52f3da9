//! A keeper on real repositories, with no daemon.

use std::fs;
use std::path::Path;
use std::process::Command;
use std::sync::Arc;
use std::time::Duration;

use presence_system::now;

use super::restore::{latest_of, lost_in, restore};
use super::*;
use crate::tests::{Checkout, Team};
use crate::watch::Touched;

const SESSIONS: [&str; 3] = ["Wren", "Fox", "Wren/helper"];

struct Desk {
    checkout: Checkout,
    stores: Arc<Stores>,
    keeper: Keeper,
    team: Team,
}

fn numbered() -> String {
    (1..=20)
        .map(|line| format!("row {line} of the file\n"))
        .collect()
}

impl Desk {
    fn new() -> Self {
        let team = Team::new(&[
            ("a.txt", &numbered()),
            ("b.txt", &numbered()),
            (".gitignore", "*.log\n"),
        ]);
        let checkout = team.clone_as(
            "desk",
            "--config user.name=Test --config user.email=test@example.com",
        );
        let stores = Arc::new(Stores::new(team.scratch.0.join("state/kept")));
        Self {
            keeper: Keeper::new(checkout.0.clone(), stores.clone()),
            checkout,
            stores,
            team,
        }
    }

    /// Returns what sessions are given or told, as in `Wren written a.txt`.
    fn look(&mut self, look: Look) -> Vec<String> {
        let live = Some(SESSIONS.map(Into::into).into());
        let report = self.keeper.look(Look {
            must_be_sure: true,
            has_company: true,
            live,
            ..look
        });
        self.keeper.acknowledge(&report.news);
        self.keeper.health().unwrap();
        let word = |news: &News| {
            format!(
                "{} {} {}",
                news.session,
                format!("{:?}", news.fate).to_lowercase(),
                news.path
            )
        };
        report.news.iter().map(word).collect()
    }

    fn shell(&self, line: &str) {
        let mut shell = Command::new("sh");
        shell
            .env("GIT_CONFIG_GLOBAL", "/dev/null")
            .env("GIT_CONFIG_NOSYSTEM", "1")
            .env("GIT_ALLOW_PROTOCOL", "file");
        let ran = shell
            .args(["-c", line])
            .current_dir(&self.checkout.0)
            .output()
            .unwrap();
        assert!(
            ran.status.success(),
            "{line}: {}",
            String::from_utf8_lossy(&ran.stderr)
        );
    }

    fn person(&mut self, line: &str) -> Vec<String> {
        self.shell(line);
        self.look(Look::default())
    }

    /// An agent's command, which names the words of `line` that end in `.txt`.
    fn agent(&mut self, session: &str, line: &str) -> Vec<String> {
        let names = line
            .split(' ')
            .filter(|word| word.ends_with(".txt"))
            .map(Into::into)
            .collect();
        // A real hook takes longer than the step of a file's date.
        std::thread::sleep(Duration::from_millis(30));
        let author = Author {
            session: session.into(),
            address: format!("{session}@desk"),
        };
        let action = Action {
            author,
            key: "key".into(),
            tool: Tool::Shell,
            began_at: now(),
            names,
            targets: Vec::new(),
        };
        self.look(Look {
            begins: Some(action),
            ..Look::default()
        });
        self.shell(line);
        self.look(Look {
            ends: Some((session.into(), Ending::Command("key".into()))),
            ..Look::default()
        })
    }

    fn hears(&mut self, session: &str) -> Vec<String> {
        self.look(Look {
            listener: Some(session.into()),
            ..Look::default()
        })
    }

    fn lost(&self) -> Vec<String> {
        let lost = self
            .stores
            .with(|store| lost_in(store, &self.checkout.0, "".into(), None))
            .unwrap();
        lost.iter()
            .map(|it| format!("{} {}", it.path(), it.author().unwrap_or("person")))
            .collect()
    }

    /// Returns whether there were conflicts.
    fn restore(&mut self, path: &str) -> bool {
        let root = &self.checkout.0;
        let bring_back = |store: &Store| {
            restore(
                store,
                root,
                &latest_of(store, root, path.into(), None)?.unwrap(),
            )
        };
        let restored = self.stores.with(bring_back).unwrap();
        self.look(Look::default());
        restored.has_conflicts
    }

    fn read(&self, path: &str) -> String {
        fs::read_to_string(self.checkout.0.join(path)).unwrap()
    }
}

const EDIT: &str = "sed -i 's/row 3 of/a line that Wren wrote in/' a.txt";
const NOTHING: [&str; 0] = [];

#[test]
fn a_command_claims_what_it_changes_but_not_what_git_does() {
    let mut desk = Desk::new();
    desk.person(
        "git switch -qc other && echo other >>b.txt && echo new >c.txt && git add . && git commit -qm Other",
    );
    desk.person("git switch -q main && echo by hand >notes.md");
    assert_eq!(desk.agent("Wren", "git switch -q other"), NOTHING);
    assert_eq!(
        desk.agent("Wren", "git stash -qu && git stash pop -q"),
        NOTHING
    );
    desk.agent("Wren", "git stash -qu");
    assert_eq!(
        desk.agent("Wren", "git stash pop -q"),
        NOTHING,
        "the notes are still the person's"
    );
    assert_eq!(desk.agent("Wren", "git reset -q HEAD~1"), NOTHING);
    assert_eq!(
        desk.agent(
            "Wren",
            "mkdir d && echo x >d/new && rm a.txt && echo x >run.log"
        ),
        ["Wren written a.txt", "Wren written d/new"]
    );
}

#[test]
fn a_conflict_that_a_merge_leaves_is_nobodys() {
    let mut desk = Desk::new();
    desk.person(
        "git switch -qc other && echo other >>a.txt && echo more >>b.txt && git commit -qam Other",
    );
    desk.person("git switch -q main && echo main >>a.txt && git commit -qam Main");
    assert_eq!(desk.agent("Wren", "! git merge other"), NOTHING);
}

#[test]
fn a_submodules_pointer_and_files_are_claimed_and_kept() {
    let mut desk = Desk::new();
    desk.person(&format!(
        "git submodule -q add {} sub && git commit -qm Sub",
        desk.team.scratch.0.join("remote").display()
    ));
    assert_eq!(
        desk.agent("Wren", "echo mine >>sub/a.txt"),
        ["Wren written sub/a.txt"]
    );
    desk.person("git -C sub checkout -q .");
    assert_eq!(desk.lost(), ["sub/a.txt Wren@desk"]);
    desk.restore("sub/a.txt");
    let commit = "git -C sub -c user.name=T -c user.email=t@example.com commit -qam Inner";
    assert_eq!(desk.agent("Fox", commit), ["Fox written sub"]);
}

#[test]
fn work_that_any_script_destroys_comes_back_to_the_byte() {
    for script in [
        "git checkout -q .",
        "git reset -q --hard",
        "rm a.txt",
        ": >a.txt",
        "printf 'row 1 of the file\\nrubbish\\nrow 9 of the file\\n' >a.txt",
        "head -c 100 /dev/zero >a.txt",
        "rm a.txt && ln -s b.txt a.txt",
        "git stash -q && git stash drop -q",
        "git commit -qam Temporary && git reset -q --hard HEAD~1",
    ] {
        let mut desk = Desk::new();
        desk.agent("Wren", EDIT);
        let work = desk.read("a.txt");
        desk.person(script);
        assert_eq!(desk.hears("Wren"), ["Wren gone a.txt"], "{script}");
        assert_eq!(desk.hears("Wren"), NOTHING, "{script}");
        assert_eq!(desk.lost(), ["a.txt Wren@desk"], "{script}");
        assert!(!desk.restore("a.txt"), "{script}");
        assert_eq!(desk.read("a.txt"), work, "{script}");
        assert_eq!(desk.lost(), NOTHING, "{script}");
    }
}

#[test]
fn a_persons_untracked_files_come_back_with_their_modes_and_ignored_ones_are_not_kept() {
    let mut desk = Desk::new();
    desk.person(
        "mkdir d && echo run >d/run.sh && chmod 700 d/run.sh && ln -s a.txt link && echo x >a.log",
    );
    desk.agent("Fox", "git clean -qfdx");
    assert_eq!(desk.lost(), ["d/run.sh person", "link person"]);
    desk.restore("d/run.sh");
    desk.restore("link");
    assert_eq!(
        presence_system::mode(&desk.checkout.0.join("d/run.sh").metadata().unwrap()),
        0o700
    );
    assert_eq!(
        fs::read_link(desk.checkout.0.join("link")).unwrap(),
        Path::new("a.txt")
    );
}

#[test]
fn a_restored_version_is_merged_with_what_the_file_has_gained() {
    for line_ends in [
        "true",
        "git config core.autocrlf true && rm a.txt && git checkout -q a.txt",
    ] {
        let mut desk = Desk::new();
        desk.person(line_ends);
        desk.agent("Wren", EDIT);
        let expected = desk
            .read("a.txt")
            .replace("row 10 ", "committed ")
            .replace("row 18 ", "later ");
        desk.person(
            "git checkout -q . && sed -i 's/row 10 /committed /' a.txt && git commit -qam Other",
        );
        desk.agent("Fox", "sed -i 's/row 18 /later /' a.txt");
        assert!(!desk.restore("a.txt"));
        assert_eq!(desk.read("a.txt"), expected);
    }
}

#[test]
fn a_later_change_in_the_same_place_is_marked_and_an_overwritten_file_can_be_had_back() {
    let mut desk = Desk::new();
    desk.agent("Wren", EDIT);
    desk.person("git checkout -q .");
    desk.person("sed -i 's/row 3 of/by hand in/' a.txt");
    assert!(desk.restore("a.txt"));
    let text = desk.read("a.txt");
    assert!(
        ["<<<<<<<", "by hand", "Wren wrote"]
            .iter()
            .all(|part| text.contains(part)),
        "{text}"
    );

    desk.agent("Wren", "echo first >new.txt");
    desk.person("echo second >new.txt");
    desk.restore("new.txt");
    assert_eq!(desk.read("new.txt"), "first\n");
    desk.restore("new.txt");
    assert_eq!(desk.read("new.txt"), "second\n");
}

#[test]
fn work_that_is_not_really_gone_raises_no_alarm() {
    for line in [
        "git commit -qam Work",
        "git switch -qc topic && git commit -qam Work && git switch -q main",
        "sed -i 's/ that / that\\n    /; s/$/\\r/' a.txt",
        "echo more >>a.txt",
        "mv a.txt moved.txt",
        "mv a.txt moved.txt && echo more >>moved.txt",
        "git mv a.txt moved.txt && git commit -qam Moved",
    ] {
        let mut desk = Desk::new();
        desk.agent("Wren", EDIT);
        desk.person(line);
        assert_eq!(desk.hears("Wren"), NOTHING, "{line}");
        assert_eq!(desk.lost(), NOTHING, "{line}");
    }
}

#[test]
fn an_agent_hears_only_of_its_own_part_of_a_file() {
    let mut desk = Desk::new();
    desk.person("echo by hand >>a.txt && cp a.txt ../buffer");
    desk.agent("Wren", EDIT);
    desk.person("sed -i /hand/d a.txt");
    assert_eq!(desk.hears("Wren"), NOTHING);
    assert_eq!(desk.lost(), ["a.txt Wren@desk"]);
    // An editor saves the text that it had loaded before the agent's edit.
    desk.person("cp ../buffer a.txt");
    assert_eq!(desk.hears("Wren"), ["Wren gone a.txt"]);
}

#[test]
fn an_agent_hears_of_its_own_scripts_doing_but_not_of_what_it_asked_for() {
    let mut desk = Desk::new();
    for (line, heard) in [
        ("git checkout -q a.txt", &[][..]),
        ("git stash -q", &[]),
        ("git checkout -q .", &["Wren gone a.txt"]),
    ] {
        desk.agent("Wren", EDIT);
        desk.agent("Wren", line);
        assert_eq!(desk.hears("Wren"), heard, "{line}");
        desk.agent("Wren", "git stash clear");
    }
    desk.agent("Wren", "echo by-product >out");
    desk.agent("Wren", "rm out");
    assert_eq!(desk.hears("Wren"), NOTHING);
}

#[test]
fn an_alarm_is_taken_back_when_the_work_returns_and_so_does_the_claim() {
    let mut desk = Desk::new();
    desk.agent("Wren", EDIT);
    desk.person("git diff >../patch && git checkout -q .");
    assert_eq!(desk.person("git apply ../patch"), ["Wren written a.txt"]);
    assert_eq!(desk.hears("Wren"), NOTHING);

    desk.person("git stash -q");
    assert_eq!(desk.hears("Wren"), ["Wren stashed a.txt"]);
    desk.person("git stash pop -q");
    assert_eq!(desk.hears("Wren"), ["Wren back a.txt"]);

    desk.person("git stash -q");
    assert_eq!(desk.hears("Wren"), ["Wren stashed a.txt"]);
    desk.shell("git stash pop -q");
    let before_the_files_event = Look {
        touched: Touched {
            paths: Vec::new(),
            is_complete: true,
        },
        listener: Some("Wren".into()),
        ..Look::default()
    };
    assert_eq!(desk.look(before_the_files_event), NOTHING);
    assert_eq!(
        desk.hears("Wren"),
        ["Wren written a.txt", "Wren back a.txt"]
    );

    desk.person("git stash -q");
    desk.person("git stash clear");
    assert_eq!(desk.hears("Wren"), ["Wren gone a.txt"]);
}

/// The look of one of Wren's edits, after events for `touched`.
fn for_one_edit(touched: &[&str]) -> Look {
    Look {
        touched: Touched {
            paths: touched.iter().map(|path| (*path).into()).collect(),
            is_complete: true,
        },
        needs: Some(["a.txt".into()].into()),
        listener: Some("Wren".into()),
        ..Look::default()
    }
}

#[test]
fn a_sweeping_change_waits_for_the_next_look_except_in_the_files_that_are_needed() {
    let mut desk = Desk::new();
    desk.agent("Wren", "echo work by Wren >> a.txt");
    desk.shell("git checkout -q a.txt; mkdir new; echo notes > new/c.txt");
    let is_kept = |desk: &Desk| {
        let present = |store: &Store| store.present(&desk.checkout.0, "new/c.txt".into());
        desk.stores.with(present).unwrap().is_some()
    };

    let told = desk.look(for_one_edit(&["a.txt", "new"]));
    assert_eq!(told, ["Wren gone a.txt"]);
    assert!(!is_kept(&desk));
    desk.look(Look {
        needs: None,
        ..for_one_edit(&[])
    });
    assert!(is_kept(&desk));
}

#[test]
fn a_new_keeper_reads_only_the_files_of_an_edit() {
    let mut desk = Desk::new();
    desk.shell("echo by hand >> a.txt; echo by hand >> b.txt");
    let root = desk.checkout.0.clone();
    Keeper::new(root.clone(), desk.stores.clone()).look_before_edit(&[root.join("a.txt")]);
    desk.person("git checkout -q .");
    assert_eq!(desk.lost(), ["a.txt person"]);
}

#[test]
fn a_file_that_moves_in_a_sweeping_change_is_not_lost() {
    let mut desk = Desk::new();
    desk.agent("Wren", "echo work by Wren >> a.txt");
    desk.shell("mkdir new; mv a.txt new");
    let told = desk.look(for_one_edit(&["a.txt", "new"]));
    assert_eq!(told, ["Wren written new/a.txt"]);
    assert_eq!(desk.lost(), NOTHING);
}

#[test]
fn a_file_that_only_grows_is_stored_once_and_trimming_spares_present_and_lost_work_longest() {
    let mut desk = Desk::new();
    let count = |desk: &Desk, state| {
        desk.stores
            .with(|store| store.versions_in(&desk.checkout.0, "".into(), state))
            .unwrap()
            .len()
    };
    let counts = |desk: &Desk| {
        [
            version::State::Present,
            version::State::Lost,
            version::State::Draft,
        ]
        .map(|it| count(desk, it))
    };
    for line in 0..5 {
        desk.person(&format!("echo entry number {line} >>journal"));
    }
    assert_eq!(counts(&desk), [1, 0, 0]);
    desk.agent("Wren", EDIT);
    desk.person("git checkout -q .");
    desk.person("echo more >>a.txt");
    desk.agent("Fox", "echo and more >>a.txt");
    assert_eq!(counts(&desk), [2, 1, 1]);
    desk.stores
        .with(|store| store.trim_to(now(), 600, u64::MAX))
        .unwrap();
    assert_eq!(counts(&desk), [2, 1, 0]);
    desk.stores
        .with(|store| store.trim(now() + MAX_AGE + Duration::from_secs(1)))
        .unwrap();
    assert_eq!(counts(&desk), [2, 0, 0]);
    desk.person("git checkout -q .");
    desk.stores
        .with(|store| store.trim_to(now(), u64::MAX >> 1, 0))
        .unwrap();
    assert_eq!(counts(&desk), [1, 0, 0]);
}

#[test]
fn a_file_past_the_limit_is_named_and_a_deleted_store_starts_anew() {
    let mut desk = Desk::new();
    desk.agent("Wren", EDIT);
    fs::remove_dir_all(desk.stores.folder()).unwrap();
    desk.look(Look::default());
    desk.person("git checkout -q .");
    assert_eq!(desk.lost(), ["a.txt person"]);

    fs::File::create(desk.checkout.0.join("large"))
        .unwrap()
        .set_len(MAX_FILE_BYTES + 1)
        .unwrap();
    desk.keeper.look(Look {
        must_be_sure: true,
        ..Look::default()
    });
    assert!(
        desk.keeper
            .health()
            .unwrap_err()
            .starts_with("large is not being kept")
    );
}

#[test]
fn what_an_agents_own_script_cuts_down_can_be_had_back_after_a_commit() {
    let mut desk = Desk::new();
    for (cut, is_listed) in [("head -2", true), ("head -40", false)] {
        desk.agent("Wren", "seq -f 'value number %g' 50 >values");
        desk.agent(
            "Wren",
            &format!("{cut} values >../cut && echo generated >>../cut && cp ../cut values"),
        );
        desk.person("git add -A && git commit -qm Cut");
        assert_eq!(!desk.lost().is_empty(), is_listed, "{cut}");
        desk.restore("values");
        assert!(desk.read("values").contains("value number 50"), "{cut}");
        desk.person("git commit -qam Restored && git rm -q values && git commit -qm Removed");
    }
}

#[test]
fn destroyed_work_comes_back_before_what_was_discarded_and_spares_a_rivals_additions() {
    let mut desk = Desk::new();
    desk.agent("Wren", "echo by Wren >>a.txt");
    desk.agent("Fox", "git checkout -q . && echo first by Fox >>$(ls a.*)");
    desk.agent("Fox", "echo a mistake >>b.txt");
    desk.agent("Fox", "git checkout -q b.txt");
    assert!(!desk.restore("a.txt"));
    assert_eq!(desk.read("a.txt"), numbered() + "first by Fox\nby Wren\n");

    desk.agent("Wren", "echo good work >>b.txt");
    desk.person("git checkout -q b.txt");
    desk.agent("Fox", "echo another mistake >>b.txt");
    desk.agent("Fox", "git checkout -q b.txt");
    desk.restore("b.txt");
    assert_eq!(desk.read("b.txt"), numbered() + "good work\n");
}

#[test]
fn work_that_has_come_back_in_a_commit_raises_no_alarm() {
    let mut desk = Desk::new();
    desk.agent("Wren", EDIT);
    desk.person("git diff >../patch && git checkout -q .");
    desk.person("git apply ../patch && git commit -qam Work");
    assert_eq!(desk.hears("Wren"), NOTHING);
}

#[test]
fn a_version_that_only_deleted_lines_never_hides_written_work() {
    for destroy in [": >a.txt", "sed -i 1,5d a.txt"] {
        let mut desk = Desk::new();
        desk.agent("Wren", EDIT);
        desk.person(destroy);
        desk.person("git checkout -q .");
        desk.restore("a.txt");
        assert!(desk.read("a.txt").contains("Wren wrote"), "{destroy}");
    }
    let mut desk = Desk::new();
    desk.agent("Wren", "sed -i 3d a.txt");
    desk.person("git checkout -q .");
    desk.restore("a.txt");
    assert!(!desk.read("a.txt").contains("row 3 "));

    desk.person("touch empty");
    desk.person("rm empty");
    desk.restore("empty");
    assert_eq!(desk.read("empty"), "");
}
