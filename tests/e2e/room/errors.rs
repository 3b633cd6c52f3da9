//! Each mistake gets one message, with its cause and its remedy.

use std::fs;

use presence_tests::{Machine, Relay, World, tasks};

use super::support::publish_task;

/// The one line on stderr of a command that fails, with the world's folder as `…`.
fn error(machine: &Machine, arguments: &[&str]) -> String {
    let ran = machine.run(arguments);
    ran.fails_with(&[]);
    assert_eq!(ran.stdout, "");
    ran.stderr
        .trim_end()
        .replace(machine.world.path("").to_str().unwrap(), "…/")
}

#[test]
fn outside_a_repository() {
    let desk = World::default().machine("desk");
    let outside = desk.at(desk.repo.parent().unwrap());
    for command in ["up", "list", "announce", "publish", "members"] {
        assert_eq!(
            error(&outside, &[command]),
            "error: …/m1 is not in a git repository. Change to a clone of the repository that you work on."
        );
    }
}

#[test]
fn no_remote_or_no_such_remote() {
    let world = World::default();
    let desk = world.machine("desk");
    assert_eq!(
        error(&desk, &["up", "--remote", "upstream"]),
        "error: this repository has no remote called upstream. Give a name from `git remote`, or a URL."
    );
    desk.run(&["up", "--remote", "../nowhere"])
        .fails_with(&["not appear to be a git repository", "nothing was changed"]);
    desk.git(&["remote", "rename", "origin", "one"]);
    desk.git(&["remote", "add", "two", "../two"]);
    assert_eq!(
        error(&desk, &["up"]),
        "error: this repository has no remote called origin. Choose one of one, two with `presence up --remote NAME`."
    );
    desk.git(&["remote", "remove", "one"]);
    desk.git(&["remote", "remove", "two"]);
    for command in ["up", "list"] {
        assert_eq!(
            error(&desk, &[command]),
            "error: this repository has no remote, and Presence meets its peers there. Add one with `git remote add origin URL`, or run `presence up --remote URL`."
        );
    }
    desk.up(&["--remote", world.remote.to_str().unwrap()]);
    assert_eq!(world.presence_refs(), ["desk"]);
}

#[test]
fn an_unreachable_remote() {
    let world = World::default();
    let desk = world.machine("desk");
    world.take_remote_away();
    assert_eq!(
        error(&desk, &["up"]),
        "error: cannot find …/remote.git: '…/remote.git' does not appear to be a git repository. Check its address with `git remote -v`, and that `git fetch` works."
    );
    assert_eq!(desk.list()["room"]["up"], false);
}

#[test]
fn an_unreachable_relay_leaves_git_to_carry_the_updates() {
    let world = World::default();
    let url = Relay::start(&world).url;
    let desk = world.machine("desk");
    let up = desk.run(&["up", "--open", "--relay", &url, "--no-direct"]);
    assert!(
        up.stderr
            .starts_with(&format!("warning: cannot reach the relay {url}: ")),
        "{up:#?}"
    );
    assert!(
        up.stderr.lines().count() == 1 && up.stderr.contains("is running. Meanwhile git carries"),
        "{up:#?}"
    );
    assert!(
        up.ok()
            .contains("Updates travel by git until the relay answers.")
    );
    publish_task(&desk, "by git");
    assert_eq!(tasks(&world.machine("laptop").list()), ["by git"]);

    let misspelt = desk.run(&["up", "--relay", "relay.invalid"]);
    assert!(
        misspelt.code == Some(2) && misspelt.stderr.contains("a relay is a URL such as"),
        "{misspelt:#?}"
    );
}

#[test]
fn a_settings_file_that_breaks_later_keeps_file_names_back_until_it_is_mended() {
    let world = World::default();
    let desk = world.machine("desk");
    desk.up(&["--open"]);
    desk.ok(&[
        "announce",
        "work",
        "--session",
        "s",
        "--file",
        "plans/q3.md",
    ]);
    desk.write(".presence.toml", "exclude = ['plans/");
    desk.warns("Until then no file names are shared");
    desk.sync();
    assert!(!world.message_of("desk").to_string().contains("q3.md"));

    desk.write(".presence.toml", "exclude = ['other/']");
    desk.sees_session("the file is back", |session| {
        session["files"][0] == "plans/q3.md"
    });
}

#[test]
fn a_bad_settings_file_publishes_nothing() {
    let world = World::default();
    let desk = world.machine("desk");
    for (content, cause) in [
        (
            &b"\nseald = true"[..],
            "line 2: unknown field `seald`, expected one of",
        ),
        (
            b"sealed = \"yes\"",
            "line 1: invalid type: string \"yes\", expected a boolean. Correct that line",
        ),
        (b"sealed = true\nrelay = [", "line 2: unclosed array"),
        (
            b"relay = 'relay.invalid'",
            "line 1: a relay is a URL such as",
        ),
        (b"exclude = ['[']", "line 1: error parsing glob"),
        (
            br"exclude = ['plans\q3']",
            "line 1: a pattern takes `/` between folders",
        ),
        (
            b"exclude = ['!keep']",
            "line 1: a pattern cannot start with `!`",
        ),
        (
            "sealed\u{a0}= true".as_bytes(),
            "line 1: it has a no-break space",
        ),
        (b"git_timeout_secs = 0", "expected a number from 1 to 65535"),
        (b"relay_token = 'secret'", "sets a key that is yours alone"),
        (b"\xff\xfes\0e\0", "Save it as UTF-8"),
    ] {
        desk.write(".presence.toml", content);
        desk.run(&["up"]).fails_with(&[".presence.toml", cause]);
    }
    fs::remove_file(desk.repo.join(".presence.toml")).unwrap();
    std::os::unix::fs::symlink("/dev/zero", desk.repo.join(".presence.toml")).unwrap();
    desk.run(&["up"])
        .fails_with(&[".presence.toml", "not a file of at most 1 MiB"]);
    fs::remove_file(desk.repo.join(".presence.toml")).unwrap();
    desk.write_config("bind = 'localhost'");
    assert_eq!(
        error(&desk, &["up"]),
        "error: …/m1/home/config.toml, line 1: invalid IP address syntax. Correct that line, or remove it."
    );
    assert!(world.presence_refs().is_empty());
}
