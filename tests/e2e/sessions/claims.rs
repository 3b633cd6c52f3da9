//! Within one checkout, an edit claims its file.

use std::thread;

use super::Event::*;
use super::*;

#[test]
fn each_client_is_refused_a_held_file_and_told_the_way_out() {
    let desk = alone();
    let holder = Agent::working_on(&desk, "holder", "Tidy up");
    holder.edit("my notes.md", "mine").unwrap();
    let name = holder.name();
    let expected = format!(
        "Presence refused this edit: \"my notes.md\" has uncommitted edits by {name} (task: \"Tidy up\") [idle], another live \
         session in this checkout. Work on another file, or in a worktree of your own (`git worktree add`). The file is \
         free once it is committed or reverted, or {name} ends. The user can free it now with \
         `presence release --force 'my notes.md'`."
    );
    std::os::unix::fs::symlink(&desk.repo, desk.world.path("link")).unwrap();
    // Claims outlive the turn and the daemon.
    holder.send(Idle);
    desk.kill_daemon();
    for client in CLIENTS {
        let rival = Agent::new(&desk, client, client);
        for path in [
            "my notes.md",
            "src/../my notes.md",
            "../../link/my notes.md",
        ] {
            assert_eq!(
                rival.edit(path, "theirs").as_ref(),
                Err(&expected),
                "{client} {path}"
            );
        }
        rival.edit(client, "x").unwrap();
    }
    holder.edit("my notes.md", "still mine").unwrap();
}

#[test]
fn the_guard_can_warn_instead_or_be_off() {
    let desk = alone();
    let holder = Agent::working_on(&desk, "holder", "Tidy up");
    holder.edit("a.md", "mine").unwrap();
    for (guard, warnings) in [("warn", 1), ("off", 0)] {
        desk.write(".presence.toml", format!("guard = '{guard}'"));
        for client in CLIENTS {
            let heard = Agent::new(&desk, client, client)
                .edit("a.md", "theirs")
                .unwrap();
            assert_eq!(
                heard.matches("Tidy up").count(),
                warnings,
                "{guard} {client}: {heard}"
            );
        }
    }
    desk.write(".presence.toml", "guard = 'block'");
    Agent::new(&desk, "claude", "late")
        .edit("a.md", "theirs")
        .unwrap_err();
}

#[test]
fn of_simultaneous_claims_exactly_one_wins() {
    let desk = &alone();
    let rivals = Vec::from_iter(
        (0..8).map(|number| Agent::new(desk, CLIENTS[number % CLIENTS.len()], &number.to_string())),
    );
    let outcomes: Vec<_> = thread::scope(|scope| {
        // The winner is returned too, since its death would free the file.
        let claim = |rival| {
            scope.spawn(move || (Agent::try_send(&rival, BeforeEdit("a.md")).is_ok(), rival))
        };
        let threads: Vec<_> = rivals.into_iter().map(claim).collect();
        threads
            .into_iter()
            .map(|thread| thread.join().unwrap())
            .collect()
    });
    assert_eq!(outcomes.iter().filter(|(won, _)| *won).count(), 1);
}

#[test]
fn a_subagent_is_no_rival_of_its_parent_but_a_fork_is() {
    let desk = alone();
    let mut parent = Agent::working_on(&desk, "parent", "Tidy up");
    parent.edit("a.md", "parent").unwrap();
    for path in ["a.md", "b.md"] {
        assert_eq!(
            parent.as_subagent("one", |subagent| subagent.edit(path, "one")),
            Ok(String::new())
        );
    }
    let fork = parent.fork("fork");
    fork.send(Start);
    assert_has(&fork.edit("a.md", "fork").unwrap_err(), &[&parent.name()]);
    fork.edit("b.md", "fork").unwrap_err();
    parent.edit("b.md", "parent").unwrap();
}

#[test]
fn a_claim_ends_on_commit_revert_release_end_or_death() {
    let desk = alone();
    let endings = [
        "git commit -qam Work",
        "git restore README.md",
        "git stash -q",
        "presence release",
        "cd src && presence release ../README.md",
        "presence end",
    ];
    let rival = Agent::new(&desk, "codex", "rival");
    let hold = |content: &str| {
        let holder = Agent::working_on(&desk, "holder", "Tidy up");
        holder.edit("README.md", content).unwrap();
        rival.try_send(BeforeEdit("README.md")).unwrap_err();
        holder
    };
    let is_free = || {
        rival.send(BeforeEdit("README.md"));
        rival.send(End);
    };
    for ending in endings {
        let holder = hold(ending);
        holder.shell(ending).ok();
        is_free();
    }
    let holder = hold("ends");
    holder.send(End);
    is_free();
    drop(hold("dies"));
    is_free();
}

#[test]
fn only_force_releases_anothers_claim() {
    let desk = alone();
    let holder = Agent::working_on(&desk, "holder", "Tidy up");
    holder.edit(SOURCE, "mine").unwrap();
    holder.edit("a.md", "mine").unwrap();
    desk.run(&["release", "src"])
        .fails_with(&[SOURCE, &holder.name(), "--force"]);
    assert_eq!(
        desk.ok(&["release", "--force", "src"]),
        "Released src/lib.rs\n"
    );
    sees_files(&desk, "holder", &["a.md"]);
}

#[test]
fn an_edit_that_never_came_holds_its_file_only_for_that_turn() {
    let desk = alone();
    let (holder, rival) = (
        Agent::new(&desk, "claude", "holder"),
        Agent::new(&desk, "claude", "rival"),
    );
    // An interrupted turn has no end but the next prompt.
    for next in [Idle, Prompt] {
        holder.send(BeforeEdit("a.md"));
        rival.try_send(BeforeEdit("a.md")).unwrap_err();
        holder.send(next);
        sees_files(&desk, "holder", &[]);
    }
    rival.edit("a.md", "x").unwrap();
}

#[test]
fn an_ignored_file_is_held_only_if_it_is_tracked() {
    let desk = alone();
    desk.write(".git/info/exclude", "*.md");
    let holder = Agent::working_on(&desk, "holder", "Tidy up");
    for (path, is_held) in [("notes/scratch.md", false), ("README.md", true)] {
        holder.edit(path, "mine").unwrap();
        assert_eq!(
            session(&desk, "holder").unwrap()["files"][0] == path,
            is_held
        );
        assert_eq!(
            Agent::new(&desk, "claude", "rival")
                .edit(path, "theirs")
                .is_err(),
            is_held
        );
    }
}
