//! Each stated limit, met by a client of our own.

use presence_proto::identity::MachineKey;
use presence_proto::link::Message;
use presence_proto::record::{MAX_CONTENT_BYTES, MAX_RECORD_BYTES};

use super::support::{Client, RelayProcess};

#[test]
fn past_a_limit_on_records_the_sender_is_told_which() {
    for (flag, expected) in [
        ("--max-grants-per-key=2", "limits.grants_per_key"),
        ("--max-bytes-per-key=5000", "limits.bytes_per_key"),
        ("--max-stored-bytes=5000", "limits.stored_bytes"),
    ] {
        let relay = RelayProcess::start(&[flag]);
        let mut client = Client::linked(&relay.url, None);
        client.grant(&[1, 2, 3].map(|byte| MachineKey([byte; 32])));
        client.publish(1, 5000);
        client.assert_refused(expected);
        assert_eq!(relay.metric("stored_bytes"), 0.0);
    }
}

#[test]
fn the_largest_record_passes_and_a_larger_one_is_refused() {
    let relay = RelayProcess::start(&[]);
    let [mut sender, mut reader] = Client::team(&relay.url);
    sender.publish(1, MAX_CONTENT_BYTES);
    reader.await_state(1);
    sender.publish(2, MAX_RECORD_BYTES);
    sender.assert_refused("larger than");
    reader.links.send(
        reader.link,
        Message::Records(vec![reader.state(1, MAX_CONTENT_BYTES); 3]),
    );
    reader.assert_refused("larger than");
}

#[test]
fn an_unknown_addition_is_forwarded_and_one_past_a_limit_is_dropped_without_ending_the_link() {
    let relay = RelayProcess::start(&[]);
    let [sender, mut reader] = Client::team(&relay.url);
    let kept = [
        sender.added(700, MAX_CONTENT_BYTES),
        sender.added(701, MAX_CONTENT_BYTES),
    ];
    let (past_the_total, oversize) = (
        sender.added(702, 50_000),
        sender.added(703, MAX_RECORD_BYTES),
    );
    for record in kept.iter().cloned().chain([past_the_total, oversize]) {
        sender
            .links
            .send(sender.link, Message::Records(vec![record]));
    }
    sender.publish(2, 100);
    reader.await_state(2);
    relay.await_metric("additions_dropped_total", 2.0);

    // The state may overtake added records that wait for a busy reader.
    let forwarded = kept.map(|record| Message::Records(vec![record]));
    while !forwarded
        .iter()
        .all(|message| reader.received.contains(message))
    {
        reader.await_message(|_| true);
    }
    assert_eq!(relay.metric("records_accepted_total"), 5.0);
}

#[test]
fn past_a_limit_on_connections_a_node_is_told_which_until_one_leaves() {
    for (flag, expected) in [
        ("--max-links=1", "limits.links"),
        (
            "--max-connections-per-address=1",
            "limits.connections_per_address",
        ),
    ] {
        let relay = RelayProcess::start(&[flag]);
        let first = Client::linked(&relay.url, None);
        Client::start(&[&relay.url], None).assert_refused(expected);
        first.shutdown();
        relay.await_links(0.0);
        Client::linked(&relay.url, None);
    }
}

#[test]
fn the_rate_limit_delays_the_latest_state_and_never_drops_it() {
    let relay = RelayProcess::start(&["--max-messages-per-second=1"]);
    let [sender, mut reader] = Client::team(&relay.url);
    (1..=500).for_each(|version| sender.publish(version, 100));
    reader.await_state(500);
    assert!(
        reader.received.len() < 250,
        "{} messages",
        reader.received.len()
    );
    assert!(relay.metric("messages_delayed_total") > 0.0);
}

#[test]
fn a_stalled_reader_holds_nobody_up_and_ends_with_the_latest() {
    // The client's event queue and the relay's window hold about 70 of these. TCP holds more, and the
    // kernel grows its buffer by up to a few times what the client has read.
    const VERSIONS: u64 = 600;
    let relay = RelayProcess::start(&["--max-messages-per-second=100000"]);
    let [sender, mut reader, mut stalled] = Client::team(&relay.url);
    for version in 1..=VERSIONS {
        sender.publish(version, 32 * 1024);
        reader.await_state(version);
    }
    stalled.await_state(VERSIONS);
    assert!(
        stalled.received.len() < VERSIONS as usize,
        "{} messages",
        stalled.received.len()
    );
}
