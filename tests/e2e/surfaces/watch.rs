use std::fs;

use presence_tests::{Ran, Running, World, eventually, signal};

use super::tmux::Tmux;
use super::{HOSTILE, colliding_team};

const WATCH: &str = "presence watch; exec cat";
const OURS: &str = "Rename the token fields";
const THEIRS: &str = "Fix the login redirect";

#[test]
fn it_shows_the_room_and_follows_keys_and_changes() {
    let world = World::default();
    let [desk, laptop] = colliding_team(&world);
    let tmux = Tmux::start(&desk, WATCH);
    let overlap = "overlaps your lines in src/lib.rs";
    tmux.shows(
        &[
            OURS,
            THEIRS,
            overlap,
            "1 collision",
            "git fetched",
            "laptop  live, direct",
            "q quit",
        ],
        &[],
    );

    tmux.press(&["/", "LOGIN", "Enter"]);
    tmux.shows(&[THEIRS, "1 of 2"], &[OURS]);
    tmux.press(&["Escape"]);
    tmux.shows(&[OURS], &[]);
    desk.announce("s2", "at peace");
    tmux.shows(&["at peace"], &[]);
    tmux.press(&["!"]);
    tmux.shows(&[OURS, THEIRS, "urgent: 2 of 3"], &["at peace"]);
    tmux.press(&["G", "Enter"]);
    tmux.shows(&["@laptop", "Test User", "Files"], &[]);

    laptop.announce("s1", HOSTILE);
    tmux.shows(
        &[
            "<img src=x onerror=alert(1)> $(id) #(id) %n [2Jend",
            "git fetched",
        ],
        &[],
    );
    laptop.ok(&["end", "--session", "s1"]);
    tmux.shows(&["This session has ended."], &[]);
}

#[test]
fn the_journal_shows_open_entries_in_brief_and_all_in_full() {
    let desk = World::default().machine("desk");
    desk.up(&[]);
    desk.announce("s1", OURS);
    let tmux = Tmux::start(&desk, WATCH);
    tmux.shows(&[OURS], &["Journal"]);
    let question = format!("May I {}rename it?", "please ".repeat(12));
    desk.ok(&["post", "question", &question, "--session", "s1"]);
    (1..=4).for_each(|number| {
        _ = desk.ok(&[
            "post",
            "say",
            &format!("remark {number}"),
            "--session",
            "s1",
        ])
    });
    tmux.shows(
        &["1 open message", "◆ question", "May I", "remark 4"],
        &["rename it?", "remark 1"],
    );
    tmux.press(&["Tab"]);
    tmux.shows(&["rename it?", "remark 1"], &[OURS]);
}

#[test]
fn only_what_has_changed_is_written() {
    let desk = World::default().machine("desk");
    desk.announce("s1", "unchanged");
    desk.announce("s2", "1111");
    let tmux = Tmux::start(&desk, WATCH);
    tmux.shows(&["unchanged", "1111", "q quit"], &[]);
    let log = desk.world.path("written");
    tmux.run(&["pipe-pane", &format!("cat >'{}'", log.display())]);
    desk.announce("s2", "2222");
    let read = || fs::read_to_string(&log).unwrap_or_default();
    let written = eventually("the change is written", read, |written| {
        written.contains("2222")
    });
    assert!(
        !written.contains("unchanged") && !written.contains("quit"),
        "{written:?}"
    );
}

#[test]
fn a_long_list_scrolls_and_any_size_is_survived() {
    let desk = World::default().machine("desk");
    (10..40).for_each(|number| _ = desk.announce(&format!("s{number}"), &format!("task {number}")));
    let list = desk.list();
    let task = |index: usize| list["sessions"][index]["task"].as_str().unwrap();
    let tmux = Tmux::start(&desk, WATCH);
    tmux.shows(&[task(0), "not shared"], &[task(29)]);
    tmux.press(&["G"]);
    tmux.shows(&[task(29), "This machine only reads"], &[task(0)]);

    for (columns, rows, visible) in [
        ("12", "3", "q quit"),
        ("1", "1", ""),
        ("200", "60", task(0)),
    ] {
        tmux.run(&["resize-window", "-x", columns, "-y", rows]);
        tmux.shows(&[visible], &[]);
    }
}

#[test]
fn the_terminal_is_given_back_however_it_ends() {
    let desk = World::default().machine("desk");
    desk.announce("s1", OURS);
    let script = r#"while before=$(stty -g); do
        sh -c 'echo $$ >../pid; exec presence watch'
        code=$?; [ "$before" = "$(stty -g)" ] && echo "restored, exit $code"; read -r _; clear; done"#;
    let tmux = Tmux::start(&desk, script);
    for way in ["q", "C-c", "TERM", "INT", "HUP"] {
        tmux.shows(&[OURS], &[]);
        match way {
            "q" | "C-c" => tmux.press(&[way]),
            _ => signal(
                fs::read_to_string(desk.repo.join("../pid"))
                    .unwrap()
                    .trim()
                    .parse()
                    .unwrap(),
                way,
            ),
        }
        tmux.shows(&["restored, exit 0"], &[OURS]);
        assert_eq!(
            tmux.run(&["display-message", "-p", "#{alternate_on} #{cursor_flag}"]),
            "0 1\n",
            "{way}"
        );
        tmux.press(&["Enter"]);
    }
}

#[test]
fn it_outlives_the_daemon_and_does_not_undo_a_stop() {
    let desk = World::default().machine("desk");
    desk.up(&[]);
    let tmux = Tmux::start(&desk, WATCH);
    tmux.shows(&["No sessions right now."], &[]);

    signal(desk.daemon_pid().unwrap(), "KILL");
    desk.announce("s1", "after a crash");
    tmux.shows(&["after a crash"], &[]);

    desk.stop_daemon();
    tmux.shows(
        &["Out of date: the daemon is not running", "after a crash"],
        &[],
    );
    assert_eq!(desk.daemon_pid(), None);
    desk.announce("s1", "after a stop");
    tmux.shows(&["after a stop"], &["Out of date"]);
}

#[test]
fn all_rooms_are_shown_from_anywhere_as_they_come_and_go() {
    let (world, other_world) = (World::default(), World::default());
    let desk = world.machine("desk");
    world.git(
        &world.path(""),
        &["clone", "-q", other_world.remote.to_str().unwrap(), "other"],
    );
    let (other, outside) = (desk.at(world.path("other")), desk.at(world.path("")));
    let tmux = Tmux::start(&outside, "presence watch --all-rooms; exec cat");
    tmux.shows(&["No room is up."], &[]);

    for (machine, task) in [(&desk, OURS), (&other, THEIRS)] {
        machine.up(&[]);
        machine.announce("s1", task);
    }
    tmux.shows(&[OURS, THEIRS], &[]);
    let json = Running::start(&mut outside.presence(&["watch", "--all-rooms", "--json"]));
    assert_eq!(
        json.json_until(|_| true)["rooms"].as_array().unwrap().len(),
        2
    );
    other.ok(&["down"]);
    tmux.shows(&[OURS], &[THEIRS]);
}

#[test]
fn a_pipe_gets_plain_lists_and_a_mistake_gets_a_plain_error() {
    let world = World::default();
    let desk = world.machine("desk");
    desk.announce("s1", OURS);
    let piped = Running::start(&mut desk.presence(&["watch"]));
    let line = eventually(
        "the task is printed",
        || piped.line(),
        |line| line.contains(OURS),
    );
    assert!(!line.contains('\u{1b}'), "{line:?}");

    Ran::of(desk.command("git").args(["remote", "remove", "origin"])).ok();
    Tmux::start(&desk, WATCH).shows(&["error:", "remote"], &["q quit"]);
}
