//! Logins to OpenSSH's server, and how often the user is asked to approve one.

use std::time::Duration;
use std::{fs, thread};

use presence_tests::{Machine, Ran, World, eventually, tasks};
use serde_json::json;

use super::agent::{SshAgent, User};
use super::sshd::{KEY, PORT, Sshd, URL};
use super::{isolated, trust_host};
use crate::room::support::{files_under, paste, publish_task};
use crate::sessions::agent::{Agent, Event};
use crate::sessions::patient;

/// A machine that can log in, and has not run `up`.
fn set_up(world: &World) -> (Sshd, SshAgent, Machine) {
    let sshd = Sshd::start(world);
    trust_host(world, PORT);
    let (agent, mut desk) = (
        SshAgent::holding(world, "agent", KEY),
        patient(sshd.machine("desk")),
    );
    agent.serve(&mut desk);
    (sshd, agent, desk)
}

/// It reads the ref's message, which has tasks only after `up --open`.
fn is_pushed(world: &World, task: &str) {
    eventually(
        &format!("{task:?} is pushed"),
        || world.message_of("desk"),
        |it| it.to_string().contains(task),
    );
}

#[test]
#[ignore = "needs root and sshd, and takes ten minutes"]
fn ten_minutes_of_polling_in_two_rooms_ask_for_one_signature() {
    isolated(|world| {
        let (sshd, agent, desk) = set_up(world);
        world.git(
            &world.path(""),
            &["clone", "-q", "--bare", "remote.git", "other.git"],
        );
        desk.git(&["clone", "-q", world.remote.to_str().unwrap(), "../other"]);
        let other = desk.at(desk.repo.with_file_name("other"));
        other.git(&[
            "remote",
            "set-url",
            "origin",
            &URL.replace("remote", "other"),
        ]);
        for room in [&desk, &other] {
            room.up(&[]);
            room.announce("s", "polling");
        }
        thread::sleep(Duration::from_secs(600));
        println!(
            "{} signatures, {} logins, {} commands",
            agent.questions(),
            sshd.logins(),
            sshd.commands()
        );
        assert!(sshd.commands() > 70);
        assert_eq!((agent.questions(), sshd.logins()), (1, 1));
        assert_eq!(desk.list()["warnings"], json!([]));
    });
}

#[test]
#[ignore = "needs root and sshd"]
fn the_users_own_connections_and_settings_are_untouched() {
    isolated(|world| {
        let (sshd, agent, desk) = set_up(world);
        let folder = world.path("user/.ssh");
        let settings = "Host work\nHostName 127.0.0.1\nPort 2222\nUser git\nControlMaster auto\n\
                        ControlPath ~/.ssh/shared\nControlPersist yes\nLocalForward 8080 127.0.0.1:80\n\
                        ExitOnForwardFailure yes\nPermitLocalCommand yes\nLocalCommand touch ~/greeted\n";
        fs::write(folder.join("config"), settings).unwrap();
        desk.git(&["remote", "set-url", "origin", "work:remote.git"]);
        let before = files_under(&folder);
        desk.up(&["--open"]);
        publish_task(&desk, "over ssh");
        is_pushed(world, "over ssh");
        assert_eq!((agent.questions(), files_under(&folder)), (1, before));
        assert!(!folder.join("shared").exists() && !desk.repo.with_file_name("greeted").exists());

        // The user logs in by themselves, and their port is free to be forwarded.
        let ssh = |arguments: &str| {
            Ran::of(
                desk.command("sh")
                    .args(["-c", &format!("ssh {arguments} 2>&-")]),
            )
            .ok()
        };
        ssh("work true");
        assert_eq!((agent.questions(), sshd.connections()), (2, 2));
        desk.ok(&["down"]);
        eventually(
            "our connection is closed",
            || sshd.connections(),
            |left| *left == 1,
        );
        ssh("-O check work");
    });
}

#[test]
#[ignore = "needs root and sshd"]
fn a_declined_login_is_tried_again_only_when_the_user_is_back() {
    isolated(|world| {
        let (sshd, agent, desk) = set_up(world);
        agent.set_user(User::Declines);
        let declined = desk.run(&["up"]);
        declined.fails_with(&["your ssh agent did not approve the login"]);
        agent.set_user(User::Approves);
        paste(&desk, &declined.stderr, "presence up");
        assert_eq!(agent.questions(), 2);

        desk.up(&["--open"]);
        let coder = Agent::working_on(&desk, "s", "unattended");
        desk.sync();
        agent.set_user(User::Declines);
        sshd.hang_up();
        eventually(
            "a poll is declined",
            || desk.daemon_log(),
            |log| log.matches("refused operation").count() > 1,
        );
        agent.set_user(User::Approves);
        for _ in 0..20 {
            coder.send(Event::AfterShell);
            thread::sleep(Duration::from_secs(1));
        }
        assert_eq!(agent.questions(), 3);
        coder.send(Event::Prompt);
        eventually(
            "the login is tried again",
            || sshd.connections(),
            |open| *open == 1,
        );
        desk.announce("other", "back at the desk");
        is_pushed(world, "back at the desk");
        assert_eq!(agent.questions(), 4);
    });
}

#[test]
#[ignore = "needs root and sshd"]
fn a_question_that_nobody_answers_is_not_blamed_on_the_network() {
    isolated(|world| {
        let (_sshd, agent, desk) = set_up(world);
        desk.write_config("git_timeout_secs = 9");
        agent.set_user(User::IsAway);
        let unanswered = desk.run(&["up"]);
        unanswered.fails_with(&["did not approve", "no answer within 9 s"]);
        agent.set_user(User::Approves);
        paste(&desk, &unanswered.stderr, "presence up");
        assert_eq!(agent.questions(), 2);
    });
}

#[test]
#[ignore = "needs root and sshd"]
fn the_agent_that_works_is_adopted_and_remembered() {
    isolated(|world| {
        let (sshd, first, mut desk) = set_up(world);
        desk.up(&["--open"]);
        drop(first);
        sshd.hang_up();
        let (keyless, second) = (
            SshAgent::start(world, "keyless"),
            SshAgent::holding(world, "second", KEY),
        );
        keyless.serve(&mut desk);
        desk.run(&["fetch"])
            .fails_with(&["Permission denied", "`ssh-add`"]);
        second.serve(&mut desk);
        desk.announce("s", "after the new login");
        is_pushed(world, "after the new login");

        // As under a service manager, whose environment has another agent.
        desk.stop_daemon();
        keyless.serve(&mut desk);
        desk.announce("s", "after the restart");
        is_pushed(world, "after the restart");
        assert_eq!(second.questions(), 2);
    });
}

#[test]
#[ignore = "needs root and sshd"]
fn an_unknown_host_and_a_missing_key_each_have_their_remedy() {
    isolated(|world| {
        let sshd = Sshd::start(world);
        let (agent, mut desk) = (SshAgent::start(world, "agent"), sshd.machine("desk"));
        agent.serve(&mut desk);
        desk.run(&["up"])
            .fails_with(&["ssh does not trust the host", "`git fetch`"]);
        trust_host(world, PORT);
        desk.run(&["up"])
            .fails_with(&["Permission denied (publickey)", "`ssh-add`"]);
        agent.add(KEY);
        desk.up(&[]);
    });
}

#[test]
#[ignore = "needs root and sshd"]
fn a_jump_host_and_an_awkward_state_folder_keep_the_one_connection() {
    isolated(|world| {
        let (sshd, agent, mut desk) = set_up(world);
        // Ssh refuses to jump through the very name that it is asked to reach.
        let settings = "Host inner\nHostName localhost\nHostKeyAlias [127.0.0.1]:2222\nPort 2222\nUser git\nProxyJump git@127.0.0.1:2222\n";
        fs::write(world.path("user/.ssh/config"), settings).unwrap();
        desk.git(&["remote", "set-url", "origin", "inner:remote.git"]);
        desk.home = world.path("Ada's 100%h");
        desk.up(&[]);
        publish_task(&desk, "through two hosts");
        desk.kill_daemon();
        assert_eq!(tasks(&desk.refreshed()), ["through two hosts"]);
        assert_eq!((agent.questions(), sshd.logins()), (2, 2));
        desk.stop_daemon();
        eventually(
            "both connections are closed",
            || sshd.connections(),
            |left| *left == 0,
        );
    });
}
