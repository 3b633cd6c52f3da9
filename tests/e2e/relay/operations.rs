//! What an operator sees: health, metrics, logs and a drain.

use presence_proto::link::{Control, Message};

use super::support::{Client, RelayProcess, observed_relay};

#[test]
fn health_is_public_and_metrics_are_not() {
    let relay = RelayProcess::start(&[]);
    let health = relay.get("/healthz");
    assert!(
        health.starts_with("HTTP/1.1 200") && health.ends_with("ok\n"),
        "{health}"
    );
    assert!(relay.get("/metrics").starts_with("HTTP/1.1 404"));

    let [sender, mut reader] = Client::team(&relay.url);
    sender.publish(1, 1000);
    reader.await_state(1);
    assert_eq!(relay.metric("records_accepted_total"), 3.0);
    assert!(relay.metric("stored_bytes") > 1000.0 && relay.metric("sent_bytes_total") > 1000.0);
}

#[test]
fn alerts_and_dashboard_name_only_metrics_that_exist() {
    let metrics = RelayProcess::start(&[]).metrics();
    for text in [
        include_str!("../../../ops/prometheus/alerts.yaml"),
        include_str!("../../../ops/grafana/dashboard.json"),
    ] {
        let words = text.split(|c: char| !c.is_ascii_alphanumeric() && c != '_');
        let names: Vec<_> = words
            .filter(|word| word.starts_with("presence_relay_"))
            .collect();
        assert!(!names.is_empty());
        for name in names {
            assert!(
                metrics
                    .lines()
                    .any(|line| line.split([' ', '{']).next() == Some(name)),
                "{name}"
            );
        }
    }
}

#[test]
fn sigterm_delivers_what_is_held_back_and_reports_no_peer_down() {
    let mut relay = RelayProcess::start(&["--max-messages-per-second=1"]);
    let [sender, mut reader] = Client::team(&relay.url);
    // The first costs seconds of the sender's rate, so the second waits.
    sender.publish(1, 100_000);
    sender.publish(2, 100);
    reader.await_state(1);
    relay.await_metric("records_accepted_total", 4.0);
    assert!(relay.terminate().success());

    reader.await_state(2);
    reader.await_down();
    assert!(
        !reader
            .received
            .contains(&Message::Control(Control::PeerDown(sender.key())))
    );
    for line in relay.log_text().lines() {
        let entry: serde_json::Value = serde_json::from_str(line).unwrap();
        assert!(
            entry["timestamp"].is_string() && entry["level"] == "INFO",
            "{line}"
        );
    }
    relay.logged("stopped");
}

#[test]
fn a_panic_in_the_task_of_one_link_takes_only_that_link_down() {
    let relay = observed_relay(|message| assert!(message.len() < 1000, "on purpose"));
    let [unlucky, sender, mut reader] = Client::team(relay.url());
    unlucky.publish(1, 1000);
    let key = unlucky.key();
    // Its next link would replace a lingering one, and so hide it.
    unlucky.shutdown();
    reader.await_message(|message| *message == Message::Control(Control::PeerDown(key)));
    sender.publish(1, 100);
    reader.await_state(1);
}
