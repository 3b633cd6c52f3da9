//! Real nodes while relays come and go.

use presence_tests::World;

use super::support::RelayProcess;

#[test]
fn killing_either_of_two_relays_loses_no_update_and_changes_no_status() {
    let world = World::default();
    let mut relays = vec![RelayProcess::start(&[]), RelayProcess::start(&[])];
    let flags = [
        "--relay",
        &relays[0].url,
        "--relay",
        &relays[1].url,
        "--no-direct",
    ];
    let [desk, laptop] = world.team(["desk", "laptop"], &flags);
    laptop.announce("s1", "start");
    desk.sees_via("start", "relay");
    world.take_remote_away();
    relays.iter().for_each(RelayProcess::await_pair);

    let watch = desk.watch();
    for round in 0..2 {
        let address = relays.remove(0).address();
        for moment in ["unnoticed", "noticed"] {
            if moment == "noticed" {
                desk.warns(&address);
                laptop.warns(&address);
            }
            let task = format!("loss {round}, {moment}");
            laptop.announce("s1", &task);
            watch.json_until(|list| {
                let session = &list["sessions"][0];
                assert!(
                    session["status"] == "live" && session["via"] == "relay",
                    "{list}"
                );
                session["task"] == task
            });
        }
        relays.push(RelayProcess::start_at(&address, &[]));
        relays[1].await_pair();
    }
}

#[test]
fn with_every_relay_down_nodes_fall_back_and_later_return() {
    for (direct, fallback) in [("--direct", "direct"), ("--no-direct", "git")] {
        let world = World::default();
        let mut relay = RelayProcess::start(&[]);
        let [desk, laptop] = world.team(["desk", "laptop"], &["--relay", &relay.url, direct]);
        laptop.announce("s1", "before");
        desk.sees_via("before", "relay");

        assert!(relay.terminate().success());
        desk.warns("that the relay is running");
        laptop.announce("s1", "during");
        if fallback == "git" {
            laptop.sync();
            desk.sync();
        }
        desk.sees_via("during", fallback);

        let _relay = RelayProcess::start_at(&relay.address(), &[]);
        world.take_remote_away();
        laptop.announce("s1", "after");
        assert_eq!(desk.sees_via("after", "relay")["status"], "live");
    }
}
