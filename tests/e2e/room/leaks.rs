//! Plants marked strings where nothing may be published from, does what users do in a seeded order, and
//! searches every byte that left the machine, decrypted as a member would.

use std::sync::{Arc, Mutex};
use std::{env, fs};

use bytes::Bytes;
use presence_proto::addition::Tag;
use presence_proto::identity::Identity;
use presence_proto::label::RefName;
use presence_proto::link::Message;
use presence_proto::publication::Contents;
use presence_proto::record::{Record, Slot};
use presence_proto::seal::ContentKey;
use presence_proto::share;
use presence_tests::{Machine, Ran, World};
use rand::rngs::StdRng;
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};
use serde_json::json;

use super::support::{Published, all_objects, blob, identity_of, publication_in, script};
use crate::relay::support::observed_relay;

/// Every planted string has it.
const MARK: &str = "zzmark";
/// In a file that is not private. It may be in a share once that is decrypted, and nowhere else.
const SHARED_MARK: &str = "zzmark-in-source";
const SETTINGS: &str = "exclude = ['private/', '*.pem']\n";
/// No setting of ours names these. The first three are named like secrets, and git ignores the last.
const UNTRACKED: [&str; 4] = [
    ".env.zzmark",
    "keys/id_rsa_zzmark",
    "zzmark-credentials.json",
    "zzmark.scratch",
];
const STEPS: usize = 40;

#[test]
fn no_marked_string_leaves_the_machine() {
    let seeds = env::var("LEAK_SEEDS").unwrap_or("0..3".into());
    let (first, end) = seeds
        .split_once("..")
        .expect("LEAK_SEEDS is a range such as 0..50");
    (first.parse().unwrap()..end.parse().unwrap()).for_each(run);
}

/// Looks at every ref's name, and at every byte of every commit, tree and file that was ever pushed.
#[test]
fn a_team_that_gives_no_flag_leaves_nothing_readable_on_its_remote() {
    let world = World::default();
    let [desk, laptop] = ["desk", "laptop"].map(|label| world.machine(label));
    for machine in [&desk, &laptop] {
        machine.git(&["config", "user.name", &format!("{MARK} person")]);
        machine.git(&["config", "user.email", &format!("{MARK}@example.invalid")]);
        machine.git(&["switch", "-qc", &format!("{MARK}-branch")]);
        machine.write(
            &format!("src/{MARK}.rs"),
            format!("fn f() {{ {MARK}_called(); }}\n"),
        );
        machine.up(&[]);
        machine.announce(MARK, &format!("{MARK} task"));
        machine.ok(&["post", "say", &format!("{MARK} note")]);
        machine.ok(&["plan", "add", &format!("{MARK} step")]);
        commit(machine);
        machine.ok(&["share"]);
    }
    laptop.ok(&["post", "question", &format!("{MARK}?"), "--to", "@desk"]);
    [&laptop, &desk].into_iter().for_each(Machine::sync);
    assert!(
        laptop.ok(&["diff", "@desk"]).contains(MARK),
        "members read it"
    );
    let head = desk.git(&["rev-parse", "HEAD"]);
    desk.ok(&["down"]);

    let refs = world.remote_git(&["for-each-ref", "--format=%(refname)", "refs/harnery"], "");
    let expected = ["presence-shares/laptop", "presence/desk", "presence/laptop"];
    assert!(
        refs.lines()
            .eq(expected.map(|name| format!("refs/harnery/{name}"))),
        "{refs}"
    );
    let pushed = all_objects(&world);
    for private in [MARK, &head[..12], desk.repo.to_str().unwrap()] {
        assert!(!pushed.contains(private), "{private} is readable");
    }
}

fn run(seed: u64) {
    let (world, rng) = (World::default(), &mut StdRng::seed_from_u64(seed));
    let sent = Arc::new(Mutex::new(Vec::new()));
    let recording = sent.clone();
    let relay = observed_relay(move |message| {
        recording
            .lock()
            .unwrap()
            .push(Bytes::copy_from_slice(message))
    });
    let (mut desk, laptop) = (world.machine("desk"), world.machine("laptop"));
    prepare(&mut desk, ["--global", "--system"][seed as usize % 2]);
    let choice = [&[][..], &["--open"], &["--sealed"]][seed as usize % 3];
    for machine in [&desk, &laptop, &desk] {
        machine.up(&[&["--relay", relay.url(), "--no-direct"], choice].concat());
    }
    // So that commits here meet a peer's work, and are reported.
    laptop.ok(&[
        "announce",
        "reviewing",
        "--session",
        "peer",
        "--file",
        "src/public.rs",
    ]);
    desk.sees("reviewing");

    let steps: Vec<_> = (0..STEPS).map(|number| step(&desk, number, rng)).collect();
    desk.write(".presence.toml", "");
    UNTRACKED.iter().for_each(|path| desk.write(path, MARK));
    desk.write("last.md", SHARED_MARK);
    desk.ok(&["share"]);
    laptop.sees_session("the last edit arrives", |session| {
        session["files"].to_string().contains("last.md")
    });
    desk.sync();

    let mut records = pushed_records(&world);
    let sent = sent.lock().unwrap().clone();
    records.extend(sent.iter().flat_map(|bytes| match Message::decode(bytes) {
        Ok((Some(Message::Records(records)), _)) => records,
        _ => Vec::new(),
    }));
    let bodies = decrypt(
        &records,
        &Published::at(&world, "desk"),
        &identity_of(&laptop),
    );
    let decrypted = String::from_iter(bodies.iter().map(|(_, body)| String::from_utf8_lossy(body)));
    let patches = shared_patches(&world, &bodies);
    assert!(
        patches.contains(SHARED_MARK),
        "seed {seed}: the search cannot read what is shared"
    );
    assert!(
        decrypted.contains("last.md"),
        "seed {seed}: the search cannot read what members read"
    );
    let raw = all_objects(&world) + &String::from_utf8_lossy(&sent.concat());
    for text in [decrypted, raw, patches.replace(SHARED_MARK, "")].map(|text| text.to_lowercase()) {
        let leak = text
            .find(MARK)
            .map(|at| text[at..].chars().take(40).collect::<String>());
        assert_eq!(leak, None, "seed {seed}, after {steps:?}");
    }
}

/// A clone in a marked folder, whose branch `old` does not know what `main` excludes. Git's file
/// for `scope` has it ignore scratch files.
fn prepare(desk: &mut Machine, scope: &str) {
    desk.set("GIT_CONFIG_NOSYSTEM", 0);
    desk.set(
        "GIT_CONFIG_SYSTEM",
        desk.world.path("system-gitconfig").display(),
    );
    desk.write("../ignored", "*.scratch\n");
    desk.git(&["config", scope, "core.excludesFile", "~/ignored"]);
    let marked = desk.repo.with_file_name(format!("{MARK}-folder"));
    fs::rename(&desk.repo, &marked).unwrap();
    desk.repo = marked;
    desk.set("PRESENCE_HOOK_TIMEOUT_MS", 30_000);
    let cipher = script(desk.world.path("cipher"), "tr a-zA-Z n-za-mN-ZA-M");
    desk.git(&["config", "filter.crypt.clean", &cipher]);
    desk.git(&["config", "filter.crypt.smudge", &cipher]);
    desk.write(".gitattributes", "vault/* filter=crypt\n");
    desk.write("vault/keys.rs", format!("pub fn {MARK}_at_first() {{}}\n"));
    desk.git(&["add", "--all"]);
    desk.git(&["commit", "-qm", "Add the vault"]);
    desk.git(&["push", "-q"]);
    desk.git(&["branch", "old"]);
    desk.write(".presence.toml", SETTINGS);
    commit(desk);
}

fn commit(desk: &Machine) {
    desk.git(&[
        "add",
        "--all",
        "--",
        ":!.env.*",
        ":!keys",
        ":!*-credentials.json",
    ]);
    desk.git(&[
        "commit",
        "-q",
        "--allow-empty",
        "-m",
        &format!("{MARK} in a commit message"),
    ]);
}

/// Does one thing, and returns its name.
fn step(desk: &Machine, number: usize, rng: &mut StdRng) -> &'static str {
    let code = format!("pub fn {MARK}_defined_{number}() {{ {MARK}_called_{number}(); }}\n");
    let (path, content) = match rng.random_range(0..5) {
        0 => (format!("private/{MARK}-{}.rs", number % 3), code),
        1 => (format!("certs/{MARK}.pem"), code),
        2 => ("vault/keys.rs".into(), code),
        3 => (UNTRACKED[..3].choose(rng).unwrap().to_string(), code),
        _ => (
            "src/public.rs".into(),
            format!(
                "// {SHARED_MARK} in a comment\nconst TEXT: &str = \"{SHARED_MARK} {number}\";\n"
            ),
        ),
    };
    let hook = |event: &str| {
        let input = json!({"file_path": desk.repo.join(&path), "content": content});
        let payload = json!({"session_id": "agent", "cwd": desk.repo, "hook_event_name": event,
            "prompt": format!("{MARK} in a prompt"), "tool_name": "Write", "tool_input": input});
        desk.hook("claude", &payload);
    };
    let steps = [
        "edit", "edit", "agent", "agent", "announce", "hand off", "post", "commit", "switch",
        "switch", "break", "empty", "restore", "kill", "stop", "sync", "sync", "share", "share",
    ];
    let step = *steps.choose(rng).unwrap();
    match step {
        "edit" => desk.write(&path, &content),
        "agent" => {
            ["UserPromptSubmit", "PreToolUse"]
                .into_iter()
                .for_each(hook);
            desk.write(&path, &content);
            hook("PostToolUse");
        }
        "announce" => _ = desk.ok(&["announce", "a task", "--session", "person", "--file", &path]),
        "hand off" => {
            _ = desk.ok(&[
                "announce",
                &format!("task {number}"),
                "--session",
                "agent",
                "--state",
                "paused",
            ])
        }
        // Refused or not, by the path.
        "post" => _ = desk.run(&["post", "say", "a note", "--file", &path]),
        "share" => _ = desk.run(&["share"]),
        "commit" => commit(desk),
        "switch" => {
            commit(desk);
            _ = Ran::of(desk.command("git").args([
                "switch",
                "-q",
                ["main", "old"].choose(rng).unwrap(),
            ]));
        }
        "break" => desk.write(".presence.toml", "exclude = ['private/"),
        "empty" => desk.write(".presence.toml", ""),
        "restore" => desk.write(".presence.toml", SETTINGS),
        "kill" if desk.daemon_pid().is_some() => desk.kill_daemon(),
        "stop" => desk.stop_daemon(),
        _ => desk.sync(),
    }
    step
}

/// Of every commit that `desk` has pushed, also those that its ref no longer reaches.
fn pushed_records(world: &World) -> Vec<Record> {
    let objects = world.remote_git(
        &[
            "cat-file",
            "--batch-all-objects",
            "--batch-check=%(objecttype) %(objectname)",
        ],
        "",
    );
    let read = |commit: &str| match publication_in(world, commit).read(&RefName("desk".into())) {
        Ok(Contents::Signed { records, .. }) => records,
        _ => Vec::new(),
    };
    objects
        .lines()
        .filter_map(|line| line.strip_prefix("commit "))
        .flat_map(read)
        .collect()
}

/// All that `author` has encrypted since it first granted `reader` a key, each with its tag if it has one.
fn decrypt(
    records: &[Record],
    author: &Published,
    reader: &Identity,
) -> Vec<(Option<Tag>, Vec<u8>)> {
    let by_author = || {
        records
            .iter()
            .filter(|record| record.header().author == author.header.author)
    };
    let grants = by_author().filter(|record| record.header().slot == Slot::Grant(reader.key()));
    let keys: Vec<_> = grants
        .map(|grant| ContentKey::from_grant(grant, reader, author.card.exchange).unwrap())
        .collect();
    let encrypted =
        by_author().filter(|record| matches!(record.header().slot, Slot::State | Slot::Journal));
    let plain = |record| {
        keys.iter()
            .find_map(|key| key.decrypt(record).ok())
            .expect("a key for each")
    };
    encrypted
        .map(|record| (record.tag(), plain(record)))
        .collect()
}

/// Every patch that was ever shared, as a member reads it.
fn shared_patches(world: &World, bodies: &[(Option<Tag>, Vec<u8>)]) -> String {
    let notices = bodies.iter().filter(|(tag, _)| *tag == Some(Tag::SHARES));
    let seals = Vec::from_iter(
        notices
            .flat_map(|(_, body)| share::read(body).unwrap())
            .map(|it| it.seal),
    );
    let objects = world.remote_git(
        &[
            "cat-file",
            "--batch-all-objects",
            "--batch-check=%(objectname)",
        ],
        "",
    );
    let blobs = objects.lines().map(|id| blob(world, id));
    let patches = blobs.filter_map(|blob| seals.iter().find_map(|seal| seal.open(&blob).ok()));
    String::from_utf8_lossy(&Vec::from_iter(patches).concat()).into_owned()
}
