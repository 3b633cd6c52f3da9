//! The store and the refs of version 0.2.0.
//!
//! `desk.sql` is the store of `desk`, with a room that was open by default and a sealed one. In the
//! sealed room, `desk` and `laptop` have each added and taken tasks, shared a patch and parked a worktree,
//! and `desk` has muted an overlap. `job` is an open, ephemeral machine.
//!
//! `refs` has the files of each ref on that room's remote, a little later. By then `laptop` had announced
//! another task, added one to the plan and posted more notes than a page holds, and `desk` had posted once more.

use std::collections::BTreeSet;
use std::fs;
use std::time::Duration;

use presence_proto::addition::{Additions, Subject, Tag};
use presence_proto::plan::Standing;
use presence_proto::publication;
use presence_proto::release::Release;
use presence_proto::room::{Machine, Origin};
use presence_proto::share::{self, Notice};
use presence_proto::state::Visibility;
use presence_proto::unmerged::{Break, Details, Parked};
use serde_json::{Value, json};

use super::rows::{assert_rows_are_read, assert_whole};
use super::*;
use crate::decisions::checkouts::Mutes;
use crate::decisions::shares::Shares;

const DUMP: &str = include_str!("schema-3/desk.sql");
const OPEN_BY_DEFAULT: &str = "/team/notes.git";
const ROOM: &str = "/team/shop.git";

fn file_in(git_ref: &str, name: &str) -> Vec<u8> {
    let recordings = Path::new(env!("CARGO_MANIFEST_DIR")).join("src/daemon/store/tests/schema-3");
    fs::read(recordings.join(git_ref).join(name)).unwrap()
}

fn patch_of(machine: &str, notice: &Notice) -> String {
    let ciphertext = file_in(
        &share::ref_of(&RefName(machine.into())),
        &notice.seal.file_name(),
    );
    String::from_utf8_lossy(&notice.seal.open(&ciphertext).unwrap()).into_owned()
}

/// The sealed room of `desk`, a minute after its store was copied.
struct Desk {
    room: Room,
    now: Timestamp,
}

impl Desk {
    fn start() -> Self {
        let (_folder, store) = open_dump(DUMP);
        let settings = store.settings(ROOM).unwrap().unwrap();
        let stored = store.protocol_state(ROOM).unwrap();
        let now = stored.own.as_ref().unwrap().fetched_at().unwrap() + Duration::from_secs(60);
        let mut room = Room::new(settings.for_protocol(), stored, rand::rng(), now);
        room.handle(Input::Tick, now);
        Self { room, now }
    }

    fn after_fetch() -> Self {
        let remote_ref = |name: &str| {
            let name = RefName(name.into());
            let file = |file| Some(file_in(&name.full(), file).into());
            let publication = Publication {
                card: file(publication::CARD_FILE),
                records: file(publication::RECORDS_FILE),
                ..Publication::default()
            };
            RemoteRef {
                name,
                commit: CommitId("1".repeat(40)),
                publication: Some(Ok(publication)),
            }
        };
        let mut desk = Self::start();
        desk.room.handle(
            Input::Fetched(Ok(["desk", "job", "laptop"].map(remote_ref).into())),
            desk.now,
        );
        desk
    }

    fn sees(&self, name: &str) -> Machine<'_> {
        self.room
            .machines(self.now)
            .find(|machine| machine.name.0 == name)
            .unwrap()
    }

    fn task_of(&self, name: &str) -> &str {
        let sessions = &self.sees(name).work.unwrap().sessions;
        sessions
            .iter()
            .find_map(|session| session.task.as_deref())
            .unwrap()
    }

    fn plan(&self) -> Vec<String> {
        let tasks = self.room.tasks(self.now).into_iter().map(|listed| {
            let standing = match listed.standing {
                Standing::Ready(None) => "ready".into(),
                Standing::Ready(Some(by)) => format!("given back by {}", by.machine.name),
                Standing::Waiting(_) => "waiting".into(),
                Standing::Taken { by, is_sure: true } => format!("taken by {}", by.machine.name),
                Standing::Taken { .. } => "provisional".into(),
                Standing::Done(by) => format!("done by {}", by.machine.name),
            };
            format!("{}: {standing}", listed.task.text)
        });
        tasks.collect()
    }

    /// All that `laptop` adds to its state and as records of their own, but for the plan.
    fn assert_reads_unmerged_work(&self) {
        let laptop = self.sees("laptop");
        let (checkout, _) = laptop
            .work
            .unwrap()
            .footprints
            .iter()
            .find(|(_, it)| it.files().len() == 2)
            .unwrap();
        let details = laptop
            .state_additions()
            .get(Tag::DETAILS, Subject::Footprint(checkout.clone()));
        let details = Details::decode(details.unwrap()).unwrap();
        let renamed = (
            "src/auth.rs".into(),
            "parse_token".into(),
            Break::RenamedTo("read_token".into()),
        );
        assert!(details.has_unpushed);
        assert_eq!(details.breaks, [renamed]);

        let parked = Parked::decode(laptop.added_record(Tag::PARKED).unwrap()).unwrap();
        let [checkout] = &parked.checkouts[..] else {
            panic!("one parked checkout")
        };
        assert_eq!(checkout.branch.as_deref(), Some("old-idea"));
        assert_eq!(
            Vec::from_iter(checkout.footprint.paths().map(|path| path.as_str())),
            ["README.md"]
        );

        let notices = share::read(laptop.added_record(Tag::SHARES).unwrap()).unwrap();
        assert!(patch_of("laptop", &notices[0]).contains("+pub fn read_token("));
    }
}

const PLAN: [&str; 5] = [
    "Write the parser: taken by desk",
    "Test the parser: waiting",
    "Rotate refresh tokens: taken by laptop",
    "Update the README: done by laptop",
    "Tidy the imports: given back by desk",
];

#[test]
fn every_field_of_every_row_is_read() {
    let (_folder, store) = open_dump(DUMP);
    assert_eq!(store.active_rooms().unwrap(), [OPEN_BY_DEFAULT, ROOM]);
    assert_rows_are_read(&store, DUMP);

    let rows: Vec<Value> = store
        .query(
            "SELECT body FROM plan WHERE room = ?1 ORDER BY task",
            [ROOM],
        )
        .unwrap();
    assert_eq!(rows.len(), PLAN.len());
    assert_whole(Vec::from_iter(store.plan(ROOM).unwrap()), &json!(rows));
}

#[test]
fn a_machine_stays_open_only_if_its_user_chose_that() {
    let chosen = "UPDATE rooms SET settings = json_set(settings, '$.flags.visibility', 'open');";
    for (choice, visibility) in [("", Visibility::Sealed), (chosen, Visibility::Open)] {
        let (_folder, store) = open_dump(&format!("{DUMP}{choice}"));
        assert_eq!(
            store.settings(OPEN_BY_DEFAULT).unwrap().unwrap().visibility,
            visibility
        );
    }
}

#[test]
fn its_mute_and_its_share_are_read() {
    let (_folder, store) = open_dump(DUMP);
    let fact = |name| serde_json::from_str::<Value>(&store.fact(name).unwrap().unwrap()).unwrap();
    let mutes: Mutes = store.mutes(Path::new("/team/desk/shop")).unwrap();
    assert_whole(mutes, &fact("mutes in /team/desk/shop"));

    let shares: Shares = store.shares(ROOM).unwrap();
    assert_whole(&shares, &fact("shares in /team/shop.git"));
    let notice = &shares.by_checkout.values().next().unwrap().notice;
    assert!(patch_of("desk", notice).contains("+ours"));
}

#[test]
fn the_room_shows_its_plan_and_its_peers_work_before_any_fetch() {
    let desk = Desk::start();
    assert_eq!(desk.plan(), PLAN);
    assert_eq!(desk.task_of("laptop"), "Rotate refresh tokens");
    desk.assert_reads_unmerged_work();
}

#[test]
fn its_keys_read_the_next_refs_whole() {
    let desk = Desk::after_fetch();
    assert_eq!(desk.room.problems().count(), 0);
    assert_eq!(desk.task_of("laptop"), "Rotate every token");
    assert_eq!(
        desk.plan(),
        [&PLAN[..], &["Announce the change: ready"]].concat()
    );
    desk.assert_reads_unmerged_work();

    let job = desk.sees("job");
    assert!(job.is_ephemeral());
    assert_eq!(desk.task_of("job"), "Run the tests");
    let url = "http://127.0.0.1:43340/";
    assert_eq!(job.relays().unwrap(), [url]);
    let on_card = job.card_additions().get(Tag::RELAYS, Subject::Whole);
    assert!(on_card.unwrap().ends_with(url.as_bytes()));

    let journal = desk.room.journal();
    let texts = BTreeSet::from_iter(journal.entries().map(|held| held.entry.text.as_str()));
    for text in [
        "Ready?",
        "Yes",
        "Moving it",
        "For a person",
        "Started",
        "Posted after the backup",
    ] {
        assert!(texts.contains(text), "{text}");
    }
    for machine in desk.room.machines(desk.now) {
        let Origin::Signed { key, .. } = machine.origin else {
            panic!("{} is unsigned", machine.name)
        };
        assert_eq!(machine.release(), Some(Release::new(0, 2, 0)));
        assert!(desk.room.skipped(key).is_nothing(), "{}", machine.name);
        // Only the stand-in says so, since the open freeze is older than the notes that made way.
        assert_eq!(journal.has_gap(key, desk.now), machine.name.0 == "laptop");
    }
}

/// A stand-in is never kept as an entry, so the test above looks for its effect.
#[test]
fn the_recordings_have_every_other_addition_of_that_version() {
    let desk = Desk::after_fetch();
    let tags_of = |additions: &Additions| Vec::from_iter(additions.iter().map(|(tag, ..)| tag));
    let all = (1..=14).map(Tag::new);
    let mut found = BTreeSet::from([Tag::STAND_IN]);
    for machine in desk.room.machines(desk.now) {
        found.extend(tags_of(machine.card_additions()));
        found.extend(tags_of(machine.state_additions()));
        found.extend(
            all.clone()
                .filter(|tag| machine.added_record(*tag).is_some()),
        );
    }
    let journal = desk.room.journal();
    found.extend(journal.entries().flat_map(|held| tags_of(&held.additions)));
    assert_eq!(found, all.collect());
}
