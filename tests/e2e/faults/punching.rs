//! Two machines behind NATs, which find a direct path with the help of a stock iroh relay.
//!
//! It needs `cargo install iroh-relay --features server`, and has passed with version 1.4.1. These NATs keep a
//! machine's port. One that picks a new port for each destination has not been tried.

use std::fs;
use std::process::Stdio;
use std::thread::sleep;
use std::time::Duration;

use presence_tests::{Certificate, Running, eventually};

use super::internet::{Internet, SERVERS};
use super::networks::exchange;

/// Twice the silence after which a link is dead.
const OUTLIVES: Duration = Duration::from_secs(25);

/// Returns the relay, and the file of the authority that signed its certificate.
fn stock_relay(internet: &Internet) -> (Running, String) {
    let Certificate { ca, cert, key } = Certificate::issue(&internet.world, "company", SERVERS);
    let config = format!(
        "http_bind_addr = '{SERVERS}:80'\nenable_quic_addr_discovery = true\nenable_metrics = false\n\
         [tls]\ncert_mode = 'Manual'\nmanual_cert_path = '{cert}'\nmanual_key_path = '{key}'\n"
    );
    fs::write(internet.world.path("iroh-relay.toml"), config).unwrap();
    let mut command = internet.servers.enter(internet.world.command("ip"));
    command
        .args(["iroh-relay", "--config-path", "iroh-relay.toml"])
        .stderr(Stdio::null());
    let relay = Running::start(&mut command);
    eventually(
        "iroh-relay listens",
        || internet.servers.run("ss -ltn"),
        |sockets| sockets.contains(":443"),
    );
    (relay, ca)
}

#[test]
#[ignore = "needs root, iproute2, nftables and iroh-relay"]
fn two_nats_link_directly_through_a_stock_relay_and_outlive_it() {
    let mut internet = Internet::new();
    let (relay, authority) = stock_relay(&internet);
    let pair = ["desk", "laptop"].map(|label| {
        let mut site = internet.site_behind_home_router(label);
        site.machine.set("SSL_CERT_FILE", &authority);
        site.ok(&[
            "up",
            "--sealed",
            "--direct",
            "--relay",
            &format!("https://{SERVERS}"),
        ]);
        site
    });
    exchange(&pair, "begins", "direct");
    let is_answered = |flows: &String| {
        flows
            .lines()
            .any(|it| it.contains("dst=10.2.0.2") && it.contains("ASSURED"))
    };
    let flows = || pair[0].namespaces[1].run("grep udp /proc/net/nf_conntrack || true");
    eventually("packets pass between the two gateways", flows, is_answered);

    drop(relay);
    // Now nothing but the punched path can carry a change.
    internet.block(&format!("ip daddr {SERVERS}"));
    sleep(OUTLIVES);
    exchange(&pair, "outlives the relay", "direct");
    internet.heal();
}
