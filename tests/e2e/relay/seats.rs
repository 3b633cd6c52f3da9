//! Connections that have not yet proved a token, and links that share one tunnel.

use std::fs;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;

use iroh::{EndpointAddr, EndpointId, RelayConfig, RelayUrl, Watcher};
use presence_link::endpoint::{EndpointSpec, Sockets};
use presence_link::wire::Wire;
use presence_proto::identity::Identity;
use presence_proto::link::{ALPN, Control};
use presence_proto::relay::Refusal;
use presence_proto::relay::page::{self, Page};
use presence_proto::relay::pass::{Pass, hash_token};
use presence_tests::{PATIENCE, eventually};

use super::support::{Client, RelayProcess};

/// Asks for a WebSocket and says no more. `None` if the relay does not upgrade it.
fn stalled_upgrade(address: &str, path: &str, headers: &str) -> Option<TcpStream> {
    let mut stream = TcpStream::connect(address).unwrap();
    stream.set_read_timeout(Some(PATIENCE)).unwrap();
    let request = format!(
        "GET {path} HTTP/1.1\r\nHost: relay\r\nConnection: Upgrade\r\nUpgrade: websocket\r\n\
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
    let relay = RelayProcess::start(&[
        "--only-link=quic",
        "--tcp-only",
        "--token-file",
        tokens.path().to_str().unwrap(),
    ]);
    let (address, mut early) = (relay.address(), Client::linked(&relay.url, Some("secret")));

    let mut stalled: Vec<_> = (0..100).map_while(|_| stalled_upgrade(&address, "/relay", "")).collect();
    assert_eq!(stalled.len(), 16);
    stalled.push(stalled_upgrade(&address, "/relay", "Authorization: Bearer secret\r\n").unwrap());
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
    let from = |client| stalled_upgrade(&address, "/relay", &format!("X-Forwarded-For: {client}\r\n"));
    let stalled: Vec<_> = (0..300).map_while(|_| from("192.0.2.1")).collect();
    assert_eq!(stalled.len(), 256);
    assert!(from("192.0.2.2").is_some());
}

#[test]
fn a_stalled_light_handshake_holds_a_seat_of_its_own_address_and_ends() {
    let relay = RelayProcess::start(&["--behind-proxy", "--max-connections-per-address=2"]);
    let address = relay.address();
    let from = |client| stalled_upgrade(&address, "/link", &format!("X-Forwarded-For: {client}\r\n"));
    let stalled: Vec<_> = (0..100).map_while(|_| from("192.0.2.1")).collect();
    // Two are seated, and the others wait to be told why they are not.
    assert_eq!(stalled.len(), 2 + 64);
    assert_eq!(relay.metric("refusals_total{reason=\"address\"}"), 1.0);
    Client::linked(&relay.url, None);
    for mut stream in stalled {
        stream.read_to_end(&mut Vec::new()).expect("the relay hangs up");
    }
    assert!(from("192.0.2.1").is_some());
    assert!(relay.get("/link").starts_with("HTTP/1.1 426"));
}

/// Why the relay's tunnel turns this key away, or `None` if it takes it.
fn tunnel_denial(relay: &RelayProcess, secret: [u8; 32], token: Option<String>) -> Option<String> {
    let mut home = RelayConfig::new(relay.url.parse().unwrap(), None);
    home.auth_token = token;
    let spec = EndpointSpec { secret, sockets: Sockets::None, home: Some(home), proxy: None, https: false };
    let endpoint = Client::runtime().block_on(spec.bind()).unwrap();
    let verdict = || {
        let home = endpoint.home_relay_status().get().pop()?;
        let denial = home.auth_denied_reason().map(String::from);
        (denial.is_some() || home.is_connected()).then_some(denial)
    };
    eventually("the tunnel decides", verdict, Option::is_some).unwrap()
}

#[test]
fn a_pass_opens_the_tunnel_only_for_its_own_key_and_is_no_token() {
    let tokens = tempfile::NamedTempFile::new().unwrap();
    fs::write(&tokens, "other\nsecret\n").unwrap();
    let relay = RelayProcess::start(&["--token-file", tokens.path().to_str().unwrap()]);
    let owner = Identity::generate(&mut rand::rng());
    let pass = Pass::new(owner.key(), &hash_token("secret")).to_string();
    // Version 0.1.0 sends the token itself.
    for shown in [&pass, "secret"] {
        assert_eq!(tunnel_denial(&relay, owner.signing_secret(), Some(shown.into())), None);
    }
    assert_eq!(
        tunnel_denial(&relay, rand::random(), Some(pass.clone())),
        Some(Refusal::TokenWrong.to_string())
    );
    Client::start(&[&relay.url], Some(&pass)).assert_refused("does not accept this token");
}

#[test]
fn with_quic_switched_off_the_tunnel_only_says_so() {
    let relay = RelayProcess::start(&["--only-link=light"]);
    assert!(tunnel_denial(&relay, rand::random(), None).unwrap().contains("takes only the light link"));
    assert!(relay.metric("refusals_total{reason=\"quic\"}") > 0.0);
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
