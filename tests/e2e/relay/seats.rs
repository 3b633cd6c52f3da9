//! Connections that have not yet shown a token.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;

use presence_tests::PATIENCE;

use super::support::{Client, RelayProcess};

/// Asks for a WebSocket and says no more. `None` if the relay does not upgrade it.
fn stalled_upgrade(address: &str, headers: &str) -> Option<TcpStream> {
    let mut stream = TcpStream::connect(address).unwrap();
    stream.set_read_timeout(Some(PATIENCE)).unwrap();
    let request = format!(
        "GET /link HTTP/1.1\r\nHost: relay\r\nConnection: Upgrade\r\nUpgrade: websocket\r\n\
         Sec-WebSocket-Version: 13\r\nSec-WebSocket-Key: AAAAAAAAAAAAAAAAAAAAAA==\r\n{headers}\r\n"
    );
    stream.write_all(request.as_bytes()).ok()?;
    let status = BufReader::new(&stream).lines().next()?.ok()?;
    status.contains(" 101 ").then_some(stream)
}

#[test]
fn a_stalled_light_handshake_holds_a_seat_of_its_own_address_and_ends() {
    let relay = RelayProcess::start(&[
        "--behind-proxy",
        "--allow-anyone",
        "--max-connections-per-address=2",
    ]);
    let address = relay.address();
    let from = |client| stalled_upgrade(&address, &format!("X-Forwarded-For: {client}\r\n"));
    let stalled: Vec<_> = (0..100).map_while(|_| from("192.0.2.1")).collect();
    // Two are seated, and the others wait to be told why they are not.
    assert_eq!(stalled.len(), 2 + 64);
    assert_eq!(relay.metric("refusals_total{reason=\"address\"}"), 1.0);
    Client::linked(&relay.url, None);
    for mut stream in stalled {
        stream
            .read_to_end(&mut Vec::new())
            .expect("the relay hangs up");
    }
    assert!(from("192.0.2.1").is_some());
    assert!(relay.get("/link").starts_with("HTTP/1.1 426"));
}

#[test]
fn a_relay_is_no_iroh_relay_for_strangers() {
    let relay = RelayProcess::start(&[]);
    for path in ["/relay", "/ping"] {
        assert!(relay.get(path).starts_with("HTTP/1.1 404"), "{path}");
    }
}
