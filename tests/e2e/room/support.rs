//! Looks inside refs and homes, as someone with access to them could.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use bytes::Bytes;
use presence_proto::identity::Identity;
use presence_proto::label::RefName;
use presence_proto::publication::{CARD_FILE, CommitId, Contents, Publication, RECORDS_FILE};
use presence_proto::record::{Header, Record, Slot};
use presence_proto::room::{Input, Output, Own, RemoteRef, Room, Settings, Stored};
use presence_proto::seal::ContentKey;
use presence_proto::state::{Card, Visibility};
use presence_proto::time::Timestamp;
use presence_tests::{Machine, World};
use serde_json::{Value, json};

/// What one of our refs holds.
pub struct Published {
    pub header: Header,
    pub card: Card,
    pub signed_card: Record,
    pub records: Vec<Record>,
}

impl Published {
    pub fn at(world: &World, name: &str) -> Self {
        let publication = publication_in(world, &world.commit_of(name));
        let signed_card = Record::parse(publication.card.clone().unwrap()).unwrap();
        let Ok(Contents::Signed {
            header,
            card,
            records,
            ..
        }) = publication.read(&RefName(name.into()))
        else {
            panic!("{name} has no card")
        };
        Self {
            header,
            card,
            signed_card,
            records,
        }
    }

    pub fn slot(&self, slot: Slot) -> Option<&Record> {
        self.records
            .iter()
            .find(|record| record.header().slot == slot)
    }

    /// The content key that this ref grants to `reader`.
    pub fn key_for(&self, reader: &Identity) -> Option<ContentKey> {
        let grant = self.slot(Slot::Grant(reader.key()))?;
        Some(ContentKey::from_grant(grant, reader, self.card.exchange).unwrap())
    }

    /// The plain text of its state, if `key` opens that.
    pub fn read_with(&self, key: &ContentKey) -> Option<String> {
        Some(String::from_utf8_lossy(&key.decrypt(self.slot(Slot::State)?).ok()?).into_owned())
    }
}

/// Writes a ref as anyone who can push could.
pub fn write_records(world: &World, name: &str, card: &Record, records: &[Record]) {
    write_publication(
        world,
        name,
        Publication::new(harnery_message(json!([])), card, records),
    );
}

/// The ref of a machine that joined at `time`, by its own clock.
pub fn join_at(world: &World, label: &str, time: Timestamp) {
    join_with(world, label, time, |_| ());
}

/// Like [`join_at`], for a machine that has done something before its first push.
pub fn join_with(world: &World, label: &str, time: Timestamp, act: impl FnOnce(&mut Room)) {
    join_beside(world, &[], label, time, act);
}

/// Like [`join_with`], for a machine that has seen the refs of `members`, and so grants them its key.
pub fn join_beside(
    world: &World,
    members: &[&str],
    label: &str,
    time: Timestamp,
    act: impl FnOnce(&mut Room),
) {
    let remote_ref = |name: &&str| {
        let commit = world.commit_of(name);
        let publication = Some(Ok(publication_in(world, &commit)));
        RemoteRef {
            name: RefName((*name).into()),
            commit: CommitId(commit),
            publication,
        }
    };
    let visibility = Visibility::Open;
    let settings = Settings {
        up: true,
        label: label.into(),
        visibility,
        direct: false,
        has_relays: false,
    };
    let mut room = Room::new(settings, Stored::default(), rand::rng(), time);
    act(&mut room);
    room.handle(Input::Tick, time);
    loop {
        match room.poll_output().unwrap() {
            Output::Fetch { .. } => room.handle(
                Input::Fetched(Ok(members.iter().map(remote_ref).collect())),
                time,
            ),
            Output::Push { publication, .. } => {
                return write_publication(world, label, publication);
            }
            _ => {}
        }
    }
}

/// The bytes of an object on the remote, or none if it has no such object.
pub fn blob(world: &World, name: &str) -> Bytes {
    world
        .command("git")
        .current_dir(&world.remote)
        .args(["cat-file", "blob", name])
        .output()
        .unwrap()
        .stdout
        .into()
}

pub fn publication_in(world: &World, commit: &str) -> Publication {
    let [card, records] =
        [CARD_FILE, RECORDS_FILE].map(|file| Some(blob(world, &format!("{commit}:{file}"))));
    Publication {
        card,
        records,
        ..Publication::default()
    }
}

fn write_publication(world: &World, name: &str, publication: Publication) {
    let entries = [
        (CARD_FILE, publication.card),
        (RECORDS_FILE, publication.records),
    ]
    .map(|(file, bytes)| {
        fs::write(world.path(file), bytes.unwrap()).unwrap();
        let blob = world.remote_git(&["hash-object", "-w", &format!("../{file}")], "");
        format!("100644 blob {blob}\t{file}\n")
    });
    let tree = world.remote_git(&["mktree"], &entries.concat());
    let message = String::from_utf8_lossy(&publication.message);
    world.set_ref(name, &world.remote_git(&["commit-tree", &tree], &message));
}

pub fn now() -> Timestamp {
    SystemTime::now().into()
}

pub fn harnery_message(agents: Value) -> String {
    json!({"v": 1, "machine": "other", "published_at": now().rfc3339(), "agents": agents})
        .to_string()
}

/// A Harnery machine with one session.
pub fn write_task(world: &World, name: &str, task: &str) {
    world.write_ref(
        name,
        &harnery_message(
            json!([{"instance_id": name, "task": task, "activity": "unknown", "task_state": "active"}]),
        ),
    );
}

/// A JSON column of the store's row for the world's room.
pub fn stored(machine: &Machine, column: &str) -> String {
    let store = rusqlite::Connection::open(machine.home.join("state/presence.db")).unwrap();
    let sql = format!("SELECT {column} FROM rooms WHERE room = ?1");
    store
        .query_row(&sql, [machine.world.remote.to_str()], |row| row.get(0))
        .unwrap()
}

/// A machine's secret keys.
pub fn identity_of(machine: &Machine) -> Identity {
    serde_json::from_str::<Own>(&stored(machine, "own"))
        .unwrap()
        .identity()
        .clone()
}

/// The row of `presence members` for `name`, or null.
pub fn member(viewer: &Machine, name: &str) -> Value {
    let members = viewer.json(&["members"]);
    let mut rows = members["members"].as_array().unwrap().iter();
    rows.find(|row| row["machine"] == name)
        .cloned()
        .unwrap_or_default()
}

/// Announces `task` in the session `s`, and returns once the remote has it.
pub fn publish_task(machine: &Machine, task: &str) {
    machine.announce("s", task);
    machine.sync();
}

/// Every file under `folder`, with its content.
pub fn files_under(folder: &Path) -> BTreeMap<PathBuf, Vec<u8>> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    let files = entries.flat_map(|entry| match fs::read(entry.path()) {
        Ok(content) => BTreeMap::from([(entry.path(), content)]),
        Err(_) => files_under(&entry.path()),
    });
    files.collect()
}

/// Every object on the remote, inflated, including those that no ref reaches any more.
pub fn all_objects(world: &World) -> String {
    world.remote_git(&["cat-file", "--batch-all-objects", "--batch"], "")
}

pub fn copy_folder(world: &World, from: &Path, to: &Path) {
    presence_tests::Ran::of(world.command("cp").arg("-Rp").args([from, to])).ok();
}

/// Writes a shell script, and returns its path.
pub fn script(path: PathBuf, body: &str) -> String {
    use std::os::unix::fs::PermissionsExt;
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    fs::write(&path, format!("#!/bin/sh\n{body}\n")).unwrap();
    fs::set_permissions(&path, fs::Permissions::from_mode(0o755)).unwrap();
    path.display().to_string()
}

/// The machine can still fetch, as from a public repository.
pub fn revoke_push_access(machine: &Machine) {
    let refusal = "echo 'ERROR: Permission to team/app denied' >&2; exit 1";
    machine.git(&[
        "config",
        "remote.origin.receivepack",
        &script(machine.world.path("deny"), refusal),
    ]);
}

/// Runs the first command in `message` that starts with `start`, as its reader would.
#[track_caller]
pub fn paste(machine: &Machine, message: &str, start: &str) {
    let command = message
        .split('`')
        .skip(1)
        .step_by(2)
        .find(|command| command.starts_with(start));
    let command = command.unwrap_or_else(|| panic!("no `{start}` in {message:?}"));
    presence_tests::Ran::of(machine.command("sh").args(["-c", command])).ok();
}

/// A copy of the remote as it is now, with all of its refs. Returns its path.
pub fn copy_remote(world: &World, name: &str) -> String {
    world.git(
        &world.path(""),
        &["clone", "-q", "--mirror", "remote.git", name],
    );
    world.path(name).display().to_string()
}

/// The world, with another of its bare repositories as the remote.
pub fn seen_at(world: &World, remote: &str) -> World {
    let mut world = world.clone();
    world.remote = remote.into();
    world
}

/// Stands in for ssh and its server. It runs git's command here, if the shell line `check` passes.
pub fn fake_ssh(world: &World, check: &str) -> String {
    let folder = world.path("");
    let serve = format!(
        r#"for last; do :; done; cd '{}' && exec sh -c "$last""#,
        folder.display()
    );
    script(
        world.path("ssh"),
        &format!("[ \"$1\" = -G ] && exit\n{{ {check}\n}} || exit 255\n{serve}"),
    )
}
