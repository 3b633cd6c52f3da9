//! A team that is halfway through its upgrade. With two machines of each build, every pairing of
//! writer and reader is in one room.

use presence_tests::{Machine, World, eventually, tasks};
use serde_json::{Value, json};

use super::Build::{self, Released, Today};
use super::join;
use super::recording::assert_keeps;
use crate::journal::{on_board, post};
use crate::plan::{add, sees_task};
use crate::room::support::member;
use crate::sessions::{session, text, with_line};

const TEAM: [(&str, Build); 4] = [
    ("old-desk", Released),
    ("new-desk", Today),
    ("old-laptop", Released),
    ("new-laptop", Today),
];
const VISIBILITIES: [&str; 2] = ["--open", "--sealed"];

struct Member {
    label: &'static str,
    build: Build,
    machine: Machine,
}

struct Team {
    world: World,
    members: [Member; 4],
    /// As `list` names the carrier.
    via: &'static str,
}

impl Team {
    /// Once links are up it takes the remote away, so that only they can carry anything.
    fn start(via: &'static str, flags: &[&str]) -> Self {
        println!("up {}", flags.join(" "));
        let world = World::default();
        let members = TEAM.map(|(label, build)| Member {
            label,
            build,
            machine: build.machine(&world, label),
        });
        join(&members.each_ref().map(|member| &member.machine), flags);
        for Member { label, machine, .. } in &members {
            let reaches_all = |list: &Value| {
                list["machines"]
                    .as_array()
                    .unwrap()
                    .iter()
                    .filter(|other| other["via"] == via)
                    .count()
                    == 3
            };
            let list = eventually(
                &format!("{label} reaches all via {via}"),
                || machine.list(),
                reaches_all,
            );
            assert_eq!(list["warnings"], json!([]), "{label}");
        }
        if via != "git" {
            world.take_remote_away();
        }
        Self {
            world,
            members,
            via,
        }
    }

    fn pairs(&self) -> impl Iterator<Item = (&Member, &Member)> {
        let all = self
            .members
            .iter()
            .flat_map(|writer| self.members.iter().map(move |reader| (writer, reader)));
        all.filter(|(writer, reader)| writer.label != reader.label)
    }

    /// By git, does now what the schedule would do within minutes.
    fn carry(&self) {
        if self.via == "git" {
            self.members
                .iter()
                .for_each(|member| _ = member.machine.ok(&["publish", "--force"]));
            self.members
                .iter()
                .for_each(|member| _ = member.machine.ok(&["fetch"]));
        }
    }

    fn works_together(&self) {
        self.shares_sessions();
        self.exchanges_messages();
        for (writer, reader) in self.pairs() {
            let expected = json!({"standing": "member", "version": writer.build.version()});
            assert_keeps(&member(&reader.machine, writer.label), &expected);
        }
        self.members
            .iter()
            .for_each(|member| _ = member.machine.ok(&["end", "--session", member.label]));
        self.carry();
        for Member { machine, .. } in &self.members {
            machine.sees_no_session("every session has ended", |session| {
                session["kind"] == "manual"
            });
        }
    }

    /// All edit one line, so an overlap of lines shows that footprints arrive too.
    fn shares_sessions(&self) {
        for Member { label, machine, .. } in &self.members {
            machine.git(&["switch", "--quiet", "--create", label]);
            machine.write("src/lib.rs", with_line(machine, 5, label));
            machine.ok(&[
                "announce",
                label,
                "--session",
                label,
                "--state",
                "blocked",
                "--file",
                "src/lib.rs",
            ]);
        }
        for (writer, reader) in self.pairs() {
            let meets = |session: &Value| session["overlaps"][0]["level"] == "lines";
            let look = || {
                session(&reader.machine, writer.label)
                    .filter(meets)
                    .or_else(|| {
                        self.carry();
                        None
                    })
            };
            let what = format!("{} meets the lines of {}", reader.label, writer.label);
            let seen = eventually(&what, look, Option::is_some).unwrap();
            let expected = json!({
                "name": writer.machine.sees(writer.label)["name"], "machine": writer.label, "kind": "manual",
                "user": "Test User", "task": writer.label, "activity": "idle", "state": "blocked",
                "branch": writer.label, "head": writer.machine.git(&["rev-parse", "HEAD"]),
                "files": ["src/lib.rs"], "files_total": 1, "via": self.via, "verified": true,
            });
            assert_keeps(&seen, &expected);
        }
    }

    /// A private question in each direction, its receipt and its answer, and a freeze for the room.
    fn exchanges_messages(&self) {
        let freezes = self
            .members
            .each_ref()
            .map(|Member { label, machine, .. }| {
                post(
                    machine,
                    &["freeze", label, "--file", "src/auth", "--session", label],
                )
            });
        let questions = self.pairs().map(|(asker, asked)| {
            let to = format!("@{}", asked.label);
            (
                asker,
                asked,
                post(
                    &asker.machine,
                    &["question", "Ready?", "--to", &to, "--private"],
                ),
            )
        });
        let questions: Vec<_> = questions.collect();
        self.carry();
        for (author, freeze) in self.members.iter().zip(freezes) {
            let from = author.machine.sees(author.label)["address"].take();
            let expected = json!({"kind": "freeze", "from": from, "text": author.label, "files": ["src/auth"]});
            for reader in &self.members {
                assert_keeps(&on_board(&reader.machine, &freeze, |_| true), &expected);
            }
        }
        self.carry();
        let answers = questions.iter().map(|(asker, asked, question)| {
            on_board(&asked.machine, question, |entry| {
                entry["text"] == "Ready?" && entry["private"] == true
            });
            on_board(&asker.machine, question, |entry| {
                entry["delivery"] == "received"
            });
            post(&asked.machine, &["answer", asked.label, "--re", question])
        });
        let answers: Vec<_> = answers.collect();
        self.carry();
        for ((asker, asked, question), answer) in questions.iter().zip(answers) {
            let answer = on_board(&asker.machine, &answer, |_| true);
            assert_eq!(
                (text(&answer["text"]), text(&answer["re"])),
                (asked.label, question.as_str())
            );
            on_board(&asker.machine, question, |entry| {
                entry["standing"] == "settled"
            });
        }
    }
}

#[test]
#[ignore = "needs the release"]
fn by_git() {
    for visibility in VISIBILITIES {
        let team = Team::start("git", &[visibility, "--no-direct"]);
        team.works_together();

        // Someone who can only fetch reads the public slots, which members never need.
        team.members
            .iter()
            .for_each(|member| _ = member.machine.announce("last", member.label));
        team.carry();
        let public = ["new-desk", "new-laptop", "old-desk", "old-laptop"];
        for build in [Released, Today] {
            let list = build.machine(&team.world, "onlooker").refreshed();
            assert_eq!(
                tasks(&list),
                if visibility == "--open" {
                    &public[..]
                } else {
                    &[]
                },
                "{build:?}"
            );
            let freezes = list["journal"]
                .as_array()
                .unwrap()
                .iter()
                .filter(|entry| entry["kind"] == "freeze");
            assert_eq!(freezes.count(), tasks(&list).len(), "{build:?}");
        }
    }
}

#[test]
#[ignore = "needs the release"]
fn by_direct_links() {
    for visibility in VISIBILITIES {
        Team::start("direct", &[visibility, "--direct"]).works_together();
    }
}

fn by_relay(build: Build) {
    for visibility in VISIBILITIES {
        let relay = build.relay(&[]);
        let team = Team::start("relay", &[visibility, "--no-direct", "--relay", &relay.url]);
        assert_eq!(relay.metric("links{path=\"light\"}"), 4.0);
        team.works_together();
        assert_eq!(relay.metric("refusals_total{reason=\"message\"}"), 0.0);
    }
}

#[test]
#[ignore = "needs the release"]
fn by_the_released_relay() {
    by_relay(Released);
}

#[test]
#[ignore = "needs the release"]
fn by_todays_relay() {
    by_relay(Today);
}

#[test]
#[ignore = "needs the release"]
fn each_version_takes_the_others_task_and_reads_its_share() {
    let relay = Today.relay(&[]);
    let team = Team::start("relay", &["--sealed", "--no-direct", "--relay", &relay.url]);
    // A share travels by git alone.
    team.world.bring_remote_back();
    let [old, new, ..] = &team.members;
    for (author, reader) in [(old, new), (new, old)] {
        let id = add(&author.machine, &[author.label]);
        sees_task(&reader.machine, &id, |task| task["standing"] == "ready");
        reader
            .machine
            .run(&["plan", "take", &id, "--session", reader.label]);
        sees_task(&author.machine, &id, |task| {
            task["standing"] == "taken" && task["provisional"] == false
        });

        let file = format!("{}.txt", author.label);
        author.machine.write(&file, "shared work\n");
        author.machine.ok(&["share"]);
        let diff = || {
            reader
                .machine
                .run(&["diff", &format!("@{}", author.label)])
                .stdout
        };
        eventually("the share is read", diff, |patch| {
            patch.contains("+shared work")
        });
    }
}
