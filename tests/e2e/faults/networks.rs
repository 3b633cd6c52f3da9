//! Two machines on a network that misbehaves. Git travels over it too.

use std::thread::sleep;
use std::time::{Duration, Instant};

use presence_tests::{Running, signal};

use super::internet::{Internet, RELAY};
use super::site::Site;

/// Each changes its task, and sees the other's live.
#[track_caller]
pub fn exchange([desk, laptop]: &[Site; 2], task: &str, via: &str) {
    desk.works_on(&format!("desk {task}"));
    laptop.works_on(&format!("laptop {task}"));
    desk.shows(&[&format!("laptop {task}, live, {via}")]);
    laptop.shows(&[&format!("desk {task}, live, {via}")]);
}

/// `via` is `relay` or `direct`.
#[track_caller]
fn linked_pair(
    internet: &mut Internet,
    site: fn(&mut Internet, &str) -> Site,
    via: &str,
) -> [Site; 2] {
    let pair = ["desk", "laptop"].map(|label| site(internet, label));
    let flags: &[&str] = if via == "relay" {
        &["--relay", RELAY]
    } else {
        &["--direct"]
    };
    pair.iter()
        .for_each(|site| site.ok(&[&["up", "--sealed"], flags].concat()));
    exchange(&pair, "begins", via);
    pair
}

#[test]
#[ignore = "needs root, iproute2 and nftables"]
fn two_nats_meet_at_the_relay_and_fall_back_to_git() {
    let mut internet = Internet::new();
    let pair = linked_pair(&mut internet, Internet::site_behind_nat, "relay");
    exchange(&pair, "goes on", "relay");

    internet.relay = None;
    pair[1].works_on("without a relay");
    pair[0].shows(&["without a relay, recent, git"]);
}

#[test]
#[ignore = "needs root, iproute2 and nftables"]
fn a_network_without_udp_is_live_over_tcp() {
    let mut internet = Internet::new();
    internet.block("meta l4proto udp");
    let pair = linked_pair(&mut internet, Internet::site_behind_nat, "relay");
    exchange(&pair, "goes on", "relay");
}

#[test]
#[ignore = "needs root, iproute2 and nftables"]
fn with_a_fifth_of_all_packets_lost_changes_arrive_in_order() {
    let mut internet = Internet::new();
    internet.block("numgen random mod 5 == 0");
    let [desk, laptop] = linked_pair(&mut internet, Internet::site, "relay");
    let watch = Running::start(&mut desk.presence(&["watch", "--json"]));
    (1..=100).for_each(|step| laptop.works_on(&step.to_string()));

    let mut shown = 0;
    watch.json_until(|list| {
        let tasks = list["sessions"]
            .as_array()
            .unwrap()
            .iter()
            .filter_map(|session| session["task"].as_str());
        for step in tasks.filter_map(|task| task.parse().ok()) {
            assert!(step >= shown, "step {step} came after {shown}");
            shown = step;
        }
        shown == 100
    });
    desk.shows(&["100, live, relay"]);
    internet.heal();
}

#[test]
#[ignore = "needs root, iproute2 and nftables"]
fn a_partition_hides_the_lost_machine_and_heals() {
    let mut internet = Internet::new();
    let [desk, laptop] = linked_pair(&mut internet, Internet::site, "relay");
    internet.block("iifname site2");
    internet.block("oifname site2");
    desk.works_on("desk meanwhile");
    laptop.works_on("laptop meanwhile");
    desk.shows(&["laptop begins, recent, git"]);
    desk.shows(&[]);
    // It cannot tell who is cut off, so it gives up on nobody.
    laptop.shows(&["desk begins, recent, git"]);

    internet.heal();
    desk.shows(&["laptop meanwhile, live, relay"]);
    laptop.shows(&["desk meanwhile, live, relay"]);
}

#[test]
#[ignore = "needs root, iproute2 and nftables"]
fn links_follow_a_changed_address() {
    for via in ["relay", "direct"] {
        let mut internet = Internet::new();
        let pair = linked_pair(&mut internet, Internet::site, via);
        pair[1].namespaces[0].take_address("10.2.0", 77);
        exchange(&pair, "after one moved", via);
        // Now neither knows where the other is.
        pair[0].namespaces[0].take_address("10.1.0", 88);
        pair[1].namespaces[0].take_address("10.2.0", 99);
        exchange(&pair, "after both moved", via);
    }
}

#[test]
#[ignore = "needs root, iproute2 and nftables"]
fn a_minute_of_sleep_is_caught_up_on() {
    let mut internet = Internet::new();
    let [desk, laptop] = linked_pair(&mut internet, Internet::site_behind_nat, "relay");
    let (daemon, asleep_since) = (laptop.machine.daemon_pid().unwrap(), Instant::now());
    signal(daemon, "STOP");
    let waking = Waking(daemon);
    desk.works_on("desk meanwhile");
    desk.shows(&["laptop begins, recent, git"]);
    desk.shows(&[]);
    sleep(Duration::from_secs(60).saturating_sub(asleep_since.elapsed()));

    drop(waking);
    laptop.shows(&["desk meanwhile, live, relay"]);
    desk.shows(&["laptop begins, live, relay"]);
    assert_eq!(laptop.machine.daemon_pid(), Some(daemon));
}

/// Also after a failure, since a stopped daemon cannot be asked to exit.
struct Waking(u32);

impl Drop for Waking {
    fn drop(&mut self) {
        signal(self.0, "CONT");
    }
}
