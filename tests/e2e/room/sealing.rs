//! Who can read a machine, and how it comes to be sealed.

use presence_proto::record::Slot;
use presence_tests::{HttpRemote, Machine, Policy, Relay, World, tasks};
use serde_json::json;

use super::support::{Published, all_objects, identity_of, publish_task, revoke_push_access};

/// The line of `up` that says who can read.
fn readers(machine: &Machine, flags: &[&str]) -> String {
    let said = machine.up(flags);
    let mut lines = said.lines().skip_while(|line| !line.starts_with("Shared: "));
    lines.nth(1).unwrap_or_else(|| panic!("{said}")).into()
}

const OPEN: &str =
    "Open: anyone who can fetch can read that. `presence up --sealed` limits it to machines that can push.";

fn sealed_because(reason: &str) -> String {
    format!(
        "Sealed, because {reason}: only machines that can push can read that. `presence up --open` overrules this."
    )
}

#[test]
fn up_says_what_is_shared_and_with_whom() {
    let world = World::default();
    let expected = format!(
        "desk is up on {}, with no other machine yet.\n\
         Shared: tasks, your git name, branches, paths, line ranges and symbol names; never prompts or file contents.\n\
         {OPEN}\n\
         Updates travel by git alone; --relay URL or --direct makes them live.\n\
         Next: `presence list`, and `presence hooks install` so that agents appear by themselves.\n",
        world.remote.display()
    );
    assert_eq!(world.machine("desk").up(&[]), expected);
}

#[test]
fn a_repository_that_anyone_can_read_is_sealed_unless_the_user_says_otherwise() {
    let world = World::default();
    let remote = HttpRemote::serve(&world, Policy::Private);
    let [desk, laptop] =
        ["desk", "laptop"].map(|name| world.machine_cloning(name, &[&remote.url_with_password()]));
    // Neither of these may make a private repository look public.
    desk.git(&["config", "http.extraHeader", &format!("Authorization: {}", HttpRemote::AUTHORIZATION)]);
    desk.write("../.netrc", format!("machine 127.0.0.1 login ada password {}", HttpRemote::PASSWORD));
    assert_eq!(readers(&desk, &[]), OPEN);

    remote.set_policy(Policy::Throttled);
    assert_eq!(readers(&desk, &[]), OPEN, "no answer changes nothing");
    remote.set_policy(Policy::Public);
    assert_eq!(readers(&desk, &[]), sealed_because("anyone can fetch this repository"));
    assert_eq!(readers(&laptop, &["--open"]), OPEN);
    assert_eq!(readers(&laptop, &[]), OPEN);
}

#[test]
fn a_host_that_does_not_say_whether_anyone_can_read_counts_as_public() {
    let world = World::default();
    let remote = HttpRemote::serve(&world, Policy::Throttled);
    let desk = world.machine("desk");
    desk.git(&["remote", "set-url", "origin", &remote.url()]);
    desk.git(&["config", "http.extraHeader", &format!("Authorization: {}", HttpRemote::AUTHORIZATION)]);
    assert_eq!(readers(&desk, &[]), sealed_because("the host did not say whether this repository is public"));
}

#[test]
fn a_committed_file_or_a_sealed_card_seals_a_newcomer() {
    let world = World::default();
    let [desk, laptop] = ["desk", "laptop"].map(|label| world.machine(label));
    desk.write(".presence.toml", "sealed = true");
    assert_eq!(readers(&desk, &[]), sealed_because("the settings say `sealed = true`"));
    assert_eq!(readers(&laptop, &[]), sealed_because("desk is sealed"));

    desk.stop_daemon();
    laptop.ok(&["forget", "desk"]);
    assert_eq!(readers(&laptop, &[]), sealed_because("it was sealed before"));
}

#[test]
fn a_sealed_machine_leaves_only_its_name_on_the_remote() {
    let world = World::default();
    let desk = world.machine("desk");
    desk.git(&["switch", "-qc", "canary-branch"]);
    desk.ok(&["announce", "canary task", "--session", "canary-session", "--file", "canary.rs"]);
    desk.up(&["--sealed", "--direct"]);
    let objects = all_objects(&world);
    assert!(objects.contains(r#""machine":"desk""#) && !objects.contains("canary"));
    assert!(Published::at(&world, "desk").slot(Slot::Public).is_none());
}

#[test]
fn open_and_sealed_machines_work_together_by_git_alone() {
    let world = World::default();
    let [open, sealed, reader] = ["open", "sealed", "reader"].map(|label| world.machine(label));
    sealed.up(&["--sealed"]);
    open.up(&["--open"]);
    publish_task(&open, "in the open");
    publish_task(&sealed, "under seal");
    for member in [&open, &sealed] {
        assert_eq!(tasks(&member.refreshed()), ["in the open", "under seal"]);
    }

    revoke_push_access(&reader);
    reader.run(&["up"]).fails_with(&["refused our presence ref", "only reads what is not sealed"]);
    sealed.sync();
    assert_eq!(tasks(&reader.refreshed()), ["in the open"]);
    let shown = reader.ok(&["list"]);
    assert!(shown.contains("Sealed, so only machines that can push can read them: sealed."), "{shown}");
}

#[test]
fn a_member_of_one_room_learns_nothing_of_another_on_the_same_daemon() {
    let (world, secret_world) = (World::default(), World::default());
    let relay = Relay::start(&world);
    let flags = ["--relay", &relay.url, "--sealed"];
    let [desk, laptop] = world.team(["desk", "laptop"], &flags);
    desk.git(&["clone", "-q", secret_world.remote.to_str().unwrap(), "../secret"]);
    let (secret, insider) = (desk.at(desk.repo.with_file_name("secret")), secret_world.machine("insider"));
    secret.up(&flags);
    insider.up(&flags);
    secret.announce("s", "canary");
    insider.sees_via("canary", "relay");
    publish_task(&desk, "shared");
    laptop.sees_via("shared", "relay");

    let list = laptop.refreshed();
    assert_eq!((tasks(&list), list["machines"].as_array().unwrap().len()), (vec!["shared"], 1));
    assert_eq!(desk.list()["machines"][1], json!(null));
    let (here, there) = (Published::at(&world, "desk"), Published::at(&secret_world, "desk"));
    let key = here.key_for(&identity_of(&laptop)).unwrap();
    assert!(!here.read_with(&key).unwrap().contains("canary"));
    // Not even the keys tell that the two cards are one machine's.
    assert!(here.header.author != there.header.author && here.card.exchange != there.card.exchange);
    assert_eq!(there.read_with(&key), None);
}
