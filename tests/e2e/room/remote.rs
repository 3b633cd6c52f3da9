//! Remotes that want a password, hang, refuse us or lose our refs.

use presence_tests::{HttpRemote, Policy, Ran, World, eventually, tasks};
use serde_json::json;

use super::support::{all_objects, files_under, publish_task, script, write_task};

#[test]
fn an_http_remote_takes_the_users_credential_helper() {
    let world = World::default();
    let remote = HttpRemote::serve(&world, Policy::Private);
    let helper = format!(
        "credential.helper=!f() {{ echo username=ada; echo password={}; }}; f",
        HttpRemote::PASSWORD
    );
    let [desk, laptop] = ["desk", "laptop"]
        .map(|label| world.machine_cloning(label, &["-c", &helper, &remote.url()]));
    desk.up(&[]);
    laptop.up(&[]);
    publish_task(&laptop, "over HTTP");
    assert_eq!(tasks(&desk.refreshed()), ["over HTTP"]);
}

#[test]
fn a_silent_askpass_program_gives_the_password_and_no_helper_stores_it() {
    let world = World::default();
    let remote = HttpRemote::serve(&world, Policy::Private);
    let answers = format!(
        r#"case "$1" in "Username for 'http://127.0.0.1:"*) echo ada ;; "Password for 'http://ada@"*) echo {} ;; esac"#,
        HttpRemote::PASSWORD
    );
    let askpass = script(world.path("ask pass"), &answers);
    let [mut desk, mut laptop] = ["desk", "laptop"].map(|label| world.machine(label));
    if !cfg!(target_os = "linux") {
        desk.set("CI", "true");
        laptop.set("CI", "true");
    }
    desk.set("GIT_ASKPASS", &askpass);
    laptop.git(&["config", "core.askPass", &askpass]);
    let stored = world.path("stored");
    let helper = format!("store --file={}", stored.display());
    for machine in [&desk, &laptop] {
        machine.git(&["remote", "set-url", "origin", &remote.url()]);
        machine.git(&["config", "credential.helper", &helper]);
        machine.up(&[]);
    }
    publish_task(&laptop, "over HTTP");
    assert_eq!(tasks(&desk.refreshed()), ["over HTTP"]);
    assert!(!stored.exists());
}

#[test]
fn a_password_in_the_url_appears_nowhere() {
    let world = World::default();
    let remote = HttpRemote::serve(&world, Policy::Private);
    let mut desk = world.machine_cloning("desk", &[&remote.url_with_password()]);
    desk.set("PRESENCE_LOG", "presence=trace");
    desk.set("GIT_TRACE", 1);
    let mut said = String::new();
    for policy in [Policy::Private, Policy::Locked] {
        remote.set_policy(policy);
        for command in [
            "up --json",
            "publish --force",
            "list --refresh",
            "members",
            "doctor",
            "node status",
        ] {
            said += &format!("{:?}", desk.run(&command.split(' ').collect::<Vec<_>>()));
        }
    }
    assert!(
        said.contains("wants authentication") && said.contains("published"),
        "{said}"
    );
    said += &all_objects(&world);
    said.extend(
        files_under(&desk.home)
            .values()
            .map(|content| String::from_utf8_lossy(content)),
    );
    assert!(!said.contains(HttpRemote::PASSWORD));
}

#[test]
fn a_remote_that_wants_a_password_causes_no_prompt_and_no_retries() {
    let world = World::default();
    let remote = HttpRemote::serve(&world, Policy::Private);
    let mut desk = world.machine_cloning("desk", &[&remote.url_with_password()]);
    // It stands for a desktop's or an editor's program, which asks wherever it can.
    let askpass = r#"{ [ "$DISPLAY$WAYLAND_DISPLAY$VSCODE_GIT_IPC_HANDLE" ] || (: </dev/tty); } && touch "$0.asked""#;
    let askpass = script(world.path("askpass"), askpass);
    for way_to_the_user in ["DISPLAY", "WAYLAND_DISPLAY", "VSCODE_GIT_IPC_HANDLE"] {
        desk.set(way_to_the_user, "somewhere");
    }
    desk.set("GIT_ASKPASS", &askpass);
    desk.set("SSH_ASKPASS", &askpass);
    desk.git(&["config", "core.askPass", &askpass]);
    desk.up(&["--open"]);
    desk.sync();
    desk.git(&["remote", "set-url", "origin", &remote.url()]);
    desk.run(&["fetch"]).fails_with(&[
        "wants authentication",
        "credential helper",
        "`presence up`",
    ]);

    let requests = remote.requests();
    desk.announce("s", "kept here meanwhile");
    // The clock for this test is another machine's poll.
    let laptop = world.machine("laptop");
    laptop.up(&[]);
    laptop.sync();
    write_task(&world, "third", "a poll later");
    eventually(
        "a poll has passed",
        || (desk.list(), laptop.list()).1,
        |list| !tasks(list).is_empty(),
    );
    desk.warns("wants authentication");
    assert_eq!(remote.requests(), requests);

    let doctor = desk.run(&["doctor"]).stdout;
    assert!(
        doctor
            .lines()
            .any(|line| line.starts_with("FAIL  credentials")),
        "{doctor}"
    );
    assert!(!world.path("askpass.asked").exists());

    desk.git(&["remote", "set-url", "origin", &remote.url_with_password()]);
    desk.up(&[]);
    assert_eq!(
        world.message_of("desk")["agents"][0]["task"],
        "kept here meanwhile"
    );
}

#[test]
fn ssh_gets_neither_a_terminal_nor_a_dialog_to_ask_with() {
    let world = World::default();
    let mut desk = world.machine("desk");
    let ssh = r#"[ "$1" = -G ] && exit
        { echo "askpass=$SSH_ASKPASS_REQUIRE"; (: </dev/tty) 2>/dev/null && echo terminal; } >"$0.had"
        echo 'Host key verification failed.' >&2; exit 255"#;
    desk.set("GIT_SSH_COMMAND", script(world.path("ssh"), ssh));
    desk.git(&["remote", "set-url", "origin", "git@git.invalid:app"]);
    desk.run(&["up", "--open"]).fails_with(&[
        "ssh does not trust the host of git.invalid/app",
        "Host key",
        "`git fetch`",
    ]);
    assert_eq!(
        std::fs::read_to_string(world.path("ssh.had")).unwrap(),
        "askpass=never\n"
    );
}

#[test]
fn a_hung_remote_is_let_go_while_queries_answer() {
    let world = World::default();
    let remote = HttpRemote::serve(&world, Policy::Private);
    let desk = world.machine_cloning("desk", &[&remote.url_with_password()]);
    desk.write_config("git_timeout_secs = 8");
    write_task(&world, "laptop", "known");
    desk.up(&[]);
    desk.sync();

    remote.set_policy(Policy::Hang);
    let fetched = std::thread::scope(|scope| {
        let fetch = scope.spawn(|| desk.run(&["fetch"]));
        eventually("git hangs", || remote.hanging(), |hanging| *hanging > 0);
        assert_eq!(tasks(&desk.list()), ["known"]);
        fetch.join().unwrap()
    });
    fetched.fails_with(&["no answer within 8 s", "`git fetch`"]);
    // The connection is held by a child of git, so it closes only if the whole group was ended.
    eventually(
        "git's children are gone",
        || remote.hanging(),
        |hanging| *hanging == 0,
    );
    let left = files_under(&desk.home.join("state/git"));
    assert!(
        !left
            .keys()
            .any(|path| path.to_string_lossy().contains("tmp_")),
        "{:?}",
        left.keys()
    );

    remote.set_policy(Policy::Private);
    eventually(
        "the warning is gone",
        || desk.refreshed(),
        |list| list["warnings"] == json!([]),
    );
}

#[test]
fn a_remote_that_refuses_our_ref_is_still_read_and_another_can_stand_in() {
    let world = World::default();
    script(
        world.remote.join("hooks/pre-receive"),
        "echo 'only branches may be pushed here'; exit 1",
    );
    write_task(&world, "laptop", "readable");
    let desk = world.machine("desk");
    let advice = [
        "refused our presence ref",
        "only branches may be pushed here",
        "presence up --remote URL",
    ];
    let up = desk.run(&["up"]);
    assert!(
        advice.iter().all(|phrase| up.stderr.contains(phrase)),
        "{up:#?}"
    );
    assert!(up.ok().contains("cannot push"));
    assert!(desk.ok(&["list"]).contains("readable"));

    let side = World::default();
    desk.up(&["--open", "--remote", side.remote.to_str().unwrap()]);
    desk.stop_daemon();
    publish_task(&desk, "on the side");
    assert_eq!(side.message_of("desk")["agents"][0]["task"], "on the side");
    assert_eq!(desk.list()["warnings"], json!([]));
}

#[test]
fn members_find_each_other_again_after_a_mirror_push() {
    let world = World::default();
    let [desk, laptop] = world.team(["desk", "laptop"], &["--sealed"]);
    publish_task(&desk, "on desk");
    publish_task(&laptop, "on laptop");
    Ran::of(
        world
            .command("git")
            .args(["-C", "seed", "push", "-q", "--mirror", "../remote.git"]),
    )
    .ok();

    let both = |list: &_| tasks(list) == ["on desk", "on laptop"];
    desk.ok(&["fetch"]);
    laptop.ok(&["fetch"]);
    eventually(
        "both have pushed unasked",
        || world.presence_refs(),
        |names| names == &["desk", "laptop"],
    );
    for _ in 0..2 {
        desk.sync();
        laptop.sync();
    }
    for list in [desk.refreshed(), laptop.refreshed()] {
        assert!(both(&list) && list["warnings"] == json!([]), "{list:#}");
    }
}

#[test]
fn a_deleted_ref_leaves_the_view() {
    let world = World::default();
    let [desk, laptop] = world.team(["desk", "laptop"], &[]);
    publish_task(&laptop, "ours");
    laptop.stop_daemon();
    write_task(&world, "other", "Harnery's");
    assert_eq!(tasks(&desk.refreshed()), ["Harnery's", "ours"]);
    world.delete_ref("laptop");
    world.delete_ref("other");
    let list = desk.json(&["list", "--refresh", "--all"]);
    assert_eq!(
        (&list["sessions"], &list["machines"]),
        (&json!([]), &json!([]))
    );
}

#[test]
fn an_end_inside_the_push_interval_is_pushed_when_that_is_over() {
    let world = World::default();
    let desk = world.machine("desk");
    desk.up(&["--open"]);
    desk.announce("s", "brief");
    // Uses up the burst.
    (0..4).for_each(|_| _ = desk.ok(&["publish", "--force"]));
    desk.ok(&["end", "--session", "s"]);
    eventually(
        "the end is pushed",
        || world.message_of("desk"),
        |message| message["agents"] == json!([]),
    );
}
