//! What `share` holds, and how long it lasts.

use super::*;
use crate::room::support::script;

fn team_with_a_share() -> [Machine; 2] {
    let [desk, laptop] = World::default().team(["desk", "laptop"], &[]);
    desk.write("work.txt", "first\n");
    desk.ok(&["share"]);
    assert_eq!(share_refs(&desk.world), "desk");
    [desk, laptop]
}

#[test]
fn it_holds_no_excluded_ignored_or_filtered_file() {
    let world = World::default();
    land(
        &world,
        &[
            ("local.env", b"OLD=1\n"),
            (".gitattributes", b"vault/* filter=crypt\n"),
        ],
    );
    let [desk, laptop] = world.team(["desk", "laptop"], &[]);
    desk.git(&[
        "config",
        "filter.crypt.clean",
        &script(world.path("cipher"), "tr a-z n-za-m"),
    ]);
    desk.write(".presence.toml", "exclude = ['private/']\n");
    desk.write(".gitignore", "*.env\n");
    ["private/committed.txt", "vault/committed.txt"]
        .iter()
        .for_each(|path| desk.write(path, "secret\n"));
    commit(&desk, "Commit secrets");
    desk.git(&["rm", "-q", "--cached", "local.env"]);
    ["private/new.txt", "vault/new.txt", "new.env", "local.env"]
        .iter()
        .for_each(|it| desk.write(it, "secret\n"));

    let shared = desk.json(&["share"]);
    assert_eq!(
        paths(&shared, "files"),
        [".gitignore", ".presence.toml", "local.env"]
    );
    let left_out = [
        "private/committed.txt",
        "private/new.txt",
        "vault/committed.txt",
        "vault/new.txt",
    ];
    assert_eq!(paths(&shared, "left_out"), left_out);
    let patch = laptop.ok(&["diff", "@desk"]);
    assert!(
        !patch.contains("secret") && !patch.contains(".txt") && patch.contains("-OLD=1"),
        "{patch}"
    );

    assert_eq!(
        paths(&desk.json(&["share", ".gitignore"]), "files"),
        [".gitignore"]
    );
    desk.write(".presence.toml", "exclude = ['private/");
    desk.run(&["share"])
        .fails_with(&["nothing was shared", ".presence.toml"]);
    desk.sync();
    laptop.ok(&["fetch"]);
    assert_eq!(laptop.list()["shares"], Value::Null);
}

#[test]
fn only_members_read_it_also_from_an_open_machine() {
    let [desk] = World::default().team(["desk"], &["--open"]);
    desk.write("work.txt", "first\n");
    desk.announce("wren", "Work");
    desk.ok(&["share"]);
    let reader = desk.world.machine("reader");
    reader
        .run(&["diff", "@desk"])
        .fails_with(&["Only members", "presence up"]);
    reader.write("other.txt", "x\n");
    reader.run(&["share"]).fails_with(&["presence up"]);
    reader.up(&[]);
    desk.sync();
    assert!(reader.ok(&["diff", "@desk"]).contains("+first"));
}

#[test]
fn it_carries_megabytes_and_a_refusal_leaves_the_earlier_share() {
    let [desk, laptop] = World::default().team(["desk", "laptop"], &[]);
    shell(
        &desk,
        &format!("head -c {} /dev/urandom > large.bin", 3 << 20),
    )
    .ok();
    assert!(desk.json(&["share"])["bytes"].as_u64() > Some(3 << 20));
    fs::File::create(desk.repo.join("huge.iso"))
        .unwrap()
        .set_len(1 << 30)
        .unwrap();
    desk.run(&["share"])
        .fails_with(&["largest are huge.iso (1024 MiB)"]);

    shell(&laptop, "presence diff @desk | git apply").ok();
    assert!(
        fs::read(laptop.repo.join("large.bin")).unwrap()
            == fs::read(desk.repo.join("large.bin")).unwrap()
    );
}

#[test]
fn it_is_pushed_once_and_says_when_it_is_behind() {
    let [desk, laptop] = team_with_a_share();
    let pushed = || {
        desk.world
            .remote_git(&["rev-parse", "refs/harnery/presence-shares/desk"], "")
    };
    let (first, is_behind) = (pushed(), || desk.list()["shares"][0]["behind"].take());
    commit(&desk, "A commit changes no content");
    desk.stop_daemon();
    desk.json(&["overlap"]);
    assert_eq!(is_behind(), false);
    desk.write("work.txt", "second\n");
    eventually("the share is behind", is_behind, |behind| *behind == true);
    desk.sync();
    let shown = laptop.run(&["diff", "@desk"]);
    assert!(shown.stderr.contains("behind its checkout") && shown.ok().contains("+first"));
    assert_eq!(pushed(), first);

    desk.ok(&["share"]);
    laptop.ok(&["fetch"]);
    let shown = laptop.run(&["diff", "@desk"]);
    assert!(!shown.stderr.contains("behind") && shown.ok().contains("+second"));
}

#[test]
fn unfinished_work_moves_to_a_laptop_with_a_handover_while_the_desktop_is_off() {
    let [desk, laptop] = World::default().team(["desk", "laptop"], &[]).map(patient);
    shell(&desk, "git switch -qc topic && echo pushed > work.txt").ok();
    commit(&desk, "Begin the topic");
    desk.git(&["push", "-q", "origin", "topic"]);
    desk.write("work.txt", "pushed\ncommitted\n");
    commit(&desk, "Go on");
    desk.write("work.txt", "pushed\ncommitted\nsaved\n");
    desk.announce("wren", "The topic");
    desk.ok(&[
        "announce",
        "The tests remain",
        "--state",
        "paused",
        "--session",
        "wren",
    ]);
    desk.ok(&["share", "--session", "wren"]);
    let wren = desk.json(&["end", "--session", "wren"])["address"]
        .as_str()
        .unwrap()
        .to_owned();
    desk.sync();
    desk.stop_daemon();

    assert!(
        laptop
            .ok(&["diff", &wren])
            .contains("+pushed\n+committed\n+saved\n")
    );
    shell(&laptop, "git fetch -q && git switch -q topic").ok();
    assert!(
        laptop
            .ok(&["list"])
            .contains("Shared, for `presence diff`: @desk (1 file on topic)")
    );
    assert!(laptop.ok(&["board"]).contains("`presence diff @desk`"));
    let briefing = Agent::new(&laptop, "claude", "fox").send(Event::Start);
    assert!(
        briefing.contains("The tests remain") && briefing.contains("`presence diff @desk`"),
        "{briefing}"
    );
    shell(&laptop, "presence diff @desk | git apply").ok();
    assert_eq!(tree(&laptop), tree(&desk));
}

#[test]
fn down_without_the_remote_says_how_the_share_goes() {
    let [desk, _laptop] = team_with_a_share();
    desk.world.take_remote_away();
    desk.run(&["down"]).fails_with(&[
        "peers have not been told",
        "until you run `presence down` again",
    ]);
    desk.world.bring_remote_back();
    desk.ok(&["down"]);
    assert_eq!(share_refs(&desk.world), "");
}

#[test]
fn forget_and_prune_keep_it_unless_forced() {
    let [desk, laptop] = team_with_a_share();
    desk.stop_daemon();
    let newcomer = desk.world.machine("newcomer");
    newcomer.up(&[]);
    laptop.run(&["forget", "desk"]).fails_with(&[
        "a share",
        "presence diff @desk",
        "forget desk --force",
    ]);
    newcomer
        .run(&["forget", "desk"])
        .fails_with(&["no key to", "--force"]);
    let pruned = laptop.json(&["prune", "--older-than", "0s", "--yes"]);
    assert!(
        pruned["warnings"].to_string().contains("desk is kept"),
        "{pruned}"
    );
    assert!(laptop.ok(&["diff", "@desk"]).contains("+first"));
}

#[test]
fn withdrawing_one_share_leaves_that_of_a_checkout_that_is_gone() {
    let [desk, _laptop] = team_with_a_share();
    desk.git(&["worktree", "add", "-q", "../second"]);
    let second = desk.at(desk.repo.with_file_name("second"));
    second.write("other.txt", "the only copy\n");
    second.ok(&["share"]);
    fs::remove_dir_all(&second.repo).unwrap();
    for left in ["desk", ""] {
        assert_eq!(desk.json(&["share", "--withdraw"])["withdrawn"], 1);
        assert_eq!(share_refs(&desk.world), left);
    }
}

#[test]
fn withdraw_down_forget_and_prune_remove_it() {
    type Removal = fn(&Machine, &Machine) -> String;
    let removals: [Removal; 4] = [
        |desk, _| desk.ok(&["share", "--withdraw"]),
        |desk, _| desk.ok(&["down"]),
        |desk, laptop| {
            desk.stop_daemon();
            desk.world.delete_ref("desk");
            assert!(laptop.ok(&["prune"]).contains("the share of desk"));
            laptop.ok(&["prune", "--yes"])
        },
        // This comes last, since it ends the desk's membership.
        |desk, laptop| {
            desk.stop_daemon();
            laptop.ok(&["forget", "desk", "--force"])
        },
    ];
    let [desk, laptop] = World::default().team(["desk", "laptop"], &[]);
    desk.write("work.txt", "first\n");
    for remove in removals {
        desk.up(&[]);
        desk.ok(&["share"]);
        assert_eq!(share_refs(&desk.world), "desk");
        laptop.sync();
        laptop.ok(&["diff", "@desk"]);
        let said = remove(&desk, &laptop);
        assert_eq!(share_refs(&desk.world), "", "{said}");
        laptop.ok(&["fetch"]);
        assert_eq!(laptop.run(&["diff", "@desk"]).code, Some(1), "{said}");
    }
}

#[test]
fn it_is_withdrawn_when_its_work_lands_and_not_when_that_is_stashed() {
    let [desk, laptop] = team_with_a_share();
    desk.git(&["stash", "-qu"]);
    land(&desk.world, &[("other.txt", b"x\n")]);
    desk.git(&["pull", "-q"]);
    eventually(
        "the share is behind",
        || desk.list()["shares"][0]["behind"].take(),
        |it| *it == true,
    );
    assert!(laptop.ok(&["diff", "@desk"]).contains("+first"));

    desk.write("work.txt", "finished\n");
    commit(&desk, "Finish the work");
    desk.git(&["push", "-q"]);
    eventually(
        "the share goes",
        || share_refs(&desk.world),
        String::is_empty,
    );

    desk.write("next.txt", "x\n");
    desk.ok(&["share"]);
    land(&desk.world, &[("next.txt", b"x\n")]);
    desk.ok(&["fetch"]);
    eventually(
        "the share goes without a pull",
        || share_refs(&desk.world),
        String::is_empty,
    );
}

#[test]
fn it_expires_after_a_week() {
    let [desk, _] = team_with_a_share();
    desk.stop_daemon();
    let store = rusqlite::Connection::open(desk.home.join("state/presence.db")).unwrap();
    let (name, shares): (String, String) = store
        .query_row(
            "SELECT * FROM facts WHERE name LIKE 'shares in %'",
            (),
            |row| Ok((row.get(0)?, row.get(1)?)),
        )
        .unwrap();
    let mut shares: Value = serde_json::from_str(&shares).unwrap();
    for share in shares["by_checkout"].as_object_mut().unwrap().values_mut() {
        share["notice"]["taken_at"] =
            (share["notice"]["taken_at"].as_u64().unwrap() - 7 * 24 * 3_600_000).into();
    }
    store
        .execute(
            "REPLACE INTO facts VALUES (?1, ?2)",
            (name, shares.to_string()),
        )
        .unwrap();
    assert_eq!(desk.list()["shares"], Value::Null);
    eventually(
        "the share goes",
        || share_refs(&desk.world),
        String::is_empty,
    );
}

#[test]
fn a_remote_that_fails_loses_nothing_and_a_replaced_ref_is_not_believed() {
    let [desk, laptop] = team_with_a_share();
    let world = &desk.world;
    world.take_remote_away();
    desk.write("work.txt", "second\n");
    desk.run(&["share"]).fails_with(&["nothing was shared"]);
    world.bring_remote_back();
    assert!(laptop.ok(&["diff", "@desk"]).contains("+first"));

    desk.ok(&["share"]);
    let file = world.remote_git(
        &[
            "ls-tree",
            "--name-only",
            "refs/harnery/presence-shares/desk",
        ],
        "",
    );
    let blob = world.remote_git(&["hash-object", "-w", "--stdin"], "a forgery");
    let tree = world.remote_git(&["mktree"], &format!("100644 blob {blob}\t{file}\n"));
    let forged = world.remote_git(&["commit-tree", &tree], "forged");
    world.remote_git(
        &["update-ref", "refs/harnery/presence-shares/desk", &forged],
        "",
    );
    laptop.ok(&["fetch"]);
    laptop
        .run(&["diff", "@desk"])
        .fails_with(&["not on the remote any more", "share it again"]);

    world.take_remote_away();
    desk.run(&["share", "--withdraw"])
        .fails_with(&["still on the remote"]);
    world.bring_remote_back();
    desk.stop_daemon();
    desk.list();
    eventually("the ref goes later", || share_refs(world), String::is_empty);
}

#[test]
fn another_change_to_the_same_file_is_no_landing_but_a_push_of_the_work_is() {
    let world = World::default();
    let [desk, laptop] = world.team(["desk", "laptop"], &[]);
    let lines = read(&desk, "src/lib.rs");
    desk.write("src/lib.rs", lines.replace("line 5\n", "shared\n"));
    desk.ok(&["share"]);
    let landed = lines.replace("line 35\n", "landed\n");
    land(&world, &[("src/lib.rs", landed.as_bytes())]);
    shell(
        &desk,
        "git stash -q && git pull -q && git switch -qc topic && git push -q origin topic",
    )
    .ok();
    desk.announce("wren", "Away from the shared work");
    eventually(
        "the share is behind",
        || desk.list()["shares"][0]["behind"].take(),
        |it| *it == true,
    );
    desk.sync();
    for reader in [&laptop, &desk] {
        assert!(reader.ok(&["diff", "@desk"]).contains("+// shared"));
    }

    land(
        &world,
        &[(
            "src/lib.rs",
            landed.replace("line 5\n", "shared\n").as_bytes(),
        )],
    );
    desk.ok(&["fetch"]);
    eventually(
        "a squash ends the share",
        || share_refs(&world),
        String::is_empty,
    );

    desk.write("work.txt", "first\n");
    desk.ok(&["share"]);
    desk.write("work.txt", "second\n");
    commit(&desk, "Finish the work");
    desk.git(&["push", "-q", "origin", "topic"]);
    eventually(
        "a pushed branch ends the share",
        || share_refs(&world),
        String::is_empty,
    );
}

#[test]
fn a_share_of_some_paths_does_not_pass_for_all_of_the_work() {
    let [desk, laptop] = team_with_a_share();
    desk.write("src/lib.rs", "theirs\n");
    assert!(
        desk.ok(&["share", "work.txt"])
            .contains("in place of the earlier share")
    );
    desk.run(&["share", "misspelt"])
        .fails_with(&["Check their spelling"]);
    laptop.write("src/lib.rs", "ours\n");
    laptop.ok(&["fetch"]);
    let in_subfolder = shell(&laptop, "cd src && presence diff @desk src/lib.rs");
    in_subfolder.fails_with(&["the share lacks src/lib.rs", "presence post question"]);
    let trial = laptop.run(&["try", "@desk"]);
    assert!(
        trial.stderr.contains("not shared that: src/lib.rs"),
        "{trial:#?}"
    );
    assert!(
        trial.code == Some(3) && trial.stdout.contains("changes are left out"),
        "{trial:#?}"
    );
}
