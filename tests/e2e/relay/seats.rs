//! Connections that have not yet proved a token, and links that share one tunnel.

use std::fs;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;

use iroh::{EndpointAddr, EndpointId, RelayConfig, RelayUrl};
use presence_link::endpoint::{EndpointSpec, Sockets};
use presence_link::wire::Wire;
use presence_proto::link::{ALPN, Control};
use presence_proto::relay::Refusal;
use presence_proto::relay::page::{self, Page};
use presence_tests::PATIENCE;

use super::support::{Client, RelayProcess};

/// Asks for a tunnel and says no more. `None` if the relay does not upgrade it.
fn stalled_upgrade(address: &str, headers: &str) -> Option<TcpStream> {
    let mut stream = TcpStream::connect(address).unwrap();
    stream.set_read_timeout(Some(PATIENCE)).unwrap();
    let request = format!(
        "GET /relay HTTP/1.1\r\nHost: relay\r\nConnection: Upgrade\r\nUpgrade: websocket\r\n\
         Sec-WebSocket-Version: 13\r\nSec-WebSocket-Key: AAAAAAAAAAAAAAAAAAAAAA==\r\n\
         Sec-WebSocket-Protocol: iroh-relay-v2\r\n{headers}\r\n"
    );
    stream.write_all(request.as_bytes()).ok()?;
    let status = BufReader::new(&stream).lines().next()?.ok()?;
    status.contains(" 101 ").then_some(stream)
}

#[test]
fn stalled_upgrades_are_few_and_end_while_real_tunnels_stay() {
    let tokens = tempfile::NamedTempFile::new().unwrap();
    fs::write(&tokens, "secret\n").unwrap();
    let relay = RelayProcess::start(&["--tcp-only", "--token-file", tokens.path().to_str().unwrap()]);
    let (address, mut early) = (relay.address(), Client::linked(&relay.url, Some("secret")));

    let mut stalled: Vec<_> = (0..100).map_while(|_| stalled_upgrade(&address, "")).collect();
    assert_eq!(stalled.len(), 16);
    stalled.push(stalled_upgrade(&address, "Authorization: Bearer secret\r\n").unwrap());
    let late = Client::linked(&relay.url, Some("secret"));
    for mut stream in stalled {
        stream.read_to_end(&mut Vec::new()).expect("the relay hangs up");
    }

    let link = early.link;
    late.grant(&[early.key()]);
    early.await_message(|_| true);
    assert_eq!(early.link, link);
    Client::start(&[&relay.url], None).assert_refused("asks for a token");
}

#[test]
fn behind_a_proxy_one_client_leaves_seats_for_the_upgrades_of_others() {
    let relay = RelayProcess::start(&["--behind-proxy", "--max-connections-per-address=256"]);
    let address = relay.address();
    let from = |client| stalled_upgrade(&address, &format!("X-Forwarded-For: {client}\r\n"));
    let stalled: Vec<_> = (0..300).map_while(|_| from("192.0.2.1")).collect();
    assert_eq!(stalled.len(), 256);
    assert!(from("192.0.2.2").is_some());
}

#[test]
fn links_through_one_tunnel_count_against_its_address() {
    let relay = RelayProcess::start(&["--tcp-only", "--max-connections-per-address=2"]);
    let page = Page::decode(relay.get(page::PATH).split_once("\r\n\r\n").unwrap().1.as_bytes()).unwrap();
    let url: RelayUrl = relay.url.parse().unwrap();
    let target = EndpointAddr::new(EndpointId::from_bytes(&page.key.0).unwrap()).with_relay_url(url.clone());
    let spec = EndpointSpec {
        secret: rand::random(),
        sockets: Sockets::None,
        home: Some(RelayConfig::new(url, None)),
        proxy: None,
        https: false,
    };
    let answer = Client::runtime().block_on(async {
        let endpoint = spec.bind().await.unwrap();
        let connect = async || endpoint.connect(target.clone(), ALPN).await.unwrap();
        let _silent = [connect().await, connect().await];
        let mut third = Wire::open(connect().await).await.unwrap();
        third.writer.control(Control::Hello { token: None }).await.unwrap();
        third.reader.greeting().await.unwrap()
    });
    assert_eq!(answer, Control::Refused(Refusal::TooManyFromAddress(2).to_string().into()));
}
