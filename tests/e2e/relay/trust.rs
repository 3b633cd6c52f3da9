//! What the link client keeps from relays and strangers, and how it reports what they say.

use std::fs;
use std::net::Ipv4Addr;
use std::sync::{Arc, Mutex};

use bytes::Bytes;
use iroh::{EndpointAddr, EndpointId};
use iroh_relay::server::{Access, AccessControl, ClientRequest, RelayConfig, Server, ServerConfig};
use presence_link::{LinkEvent, Notice, RelayStatus, Source};
use presence_proto::identity::MachineKey;
use presence_proto::link::{ALPN, Control, Message};
use presence_tests::eventually;

use super::links::stock_relay;
use super::support::{Client, MockRelay, PATHS, RelayProcess, bare_endpoint};

const ADVICE: &str = "upgrade\" with\n\u{1b}[1m`make install`";
const ADVICE_QUOTED: &str = r#"upgrade\" with [1m`make install`"#;

#[test]
fn a_token_is_withheld_from_one_relay_and_still_opens_another() {
    let tokens = tempfile::NamedTempFile::new().unwrap();
    fs::write(&tokens, "secret\n").unwrap();
    for (path_flags, path) in PATHS {
        let flags = ["--token-file", tokens.path().to_str().unwrap()];
        let [trusted, other] = [(); 2].map(|()| RelayProcess::on_path(path_flags, &flags));
        let mut client = Client::unopened(&[&trusted.url, &other.url], Some("secret"));
        client.links.withhold_token(vec![other.url.parse().unwrap()]);
        client.links.open();
        client.assert_refused("asks for a token");
        trusted.await_links(path, 1.0);
    }
}

/// Turns everyone away with [`ADVICE`], and keeps the tokens that it is shown.
#[derive(Debug, Default)]
struct Doorman(Mutex<Vec<Option<String>>>);

impl AccessControl for Doorman {
    async fn on_connect(&self, request: &ClientRequest) -> Access {
        self.0.lock().unwrap().push(request.auth_token());
        Access::Deny { reason: Some(ADVICE.into()) }
    }
}

#[test]
fn a_stock_relay_gets_no_withheld_token_and_its_refusal_is_quoted() {
    for (withheld, shown) in [(false, Some("secret")), (true, None)] {
        let doorman = Arc::new(Doorman::default());
        let (mut relay, mut config) = (RelayConfig::new((Ipv4Addr::LOCALHOST, 0)), ServerConfig::default());
        relay.access = doorman.clone();
        config.relay = Some(relay);
        let relay = Client::runtime().block_on(Server::spawn(config)).unwrap();
        let url = format!("http://{}", relay.http_addr().unwrap());
        let mut client = Client::unopened(&[&url], Some("secret"));
        client.links.withhold_token(withheld.then(|| url.parse().unwrap()).into_iter().collect());
        client.links.open();
        client.assert_refused(&format!("not advice from Presence, are \"{ADVICE_QUOTED}\";"));
        let mut tokens = doorman.0.lock().unwrap().clone();
        tokens.dedup();
        assert_eq!(tokens, [shown.map(String::from)]);
    }
}

#[test]
fn a_relays_own_refusal_is_quoted_before_and_after_its_welcome() {
    let refusal = || Control::Refused(ADVICE.into());
    for answers in [vec![refusal()], vec![Control::Welcome, refusal()]] {
        let relay = MockRelay::start();
        let mut client = Client::start(&[&relay.url], None);
        let (mut wire, _) = Client::runtime().block_on(relay.greeted());
        for answer in answers {
            Client::runtime().block_on(wire.writer.control(answer)).unwrap();
        }
        client.assert_refused(&format!("not advice from Presence, are \"{ADVICE_QUOTED}\";"));
    }
}

#[test]
fn the_reason_with_which_a_relay_closes_is_quoted() {
    let relay = MockRelay::start();
    let mut client = Client::start(&[&relay.url], None);
    let (_wire, connection) = Client::runtime().block_on(relay.greeted());
    connection.close(0u8.into(), ADVICE.as_bytes());
    let RelayStatus::Unreachable(why) = client.await_status(|_| true) else { panic!("it was reached") };
    let quotation = why.strip_prefix("it did not finish the greeting (\"").expect(&why);
    assert!(quotation.contains(ADVICE_QUOTED) && quotation.ends_with("\"); check the relay's log"), "{why}");
}

#[test]
fn a_relays_version_is_noticed() {
    let (relay, released) = (RelayProcess::start(&[]), MockRelay::start());
    for (url, version) in [(&relay.url, env!("CARGO_PKG_VERSION")), (&released.url, "0.1.0")] {
        let expected = Notice::RelayVersion { url: url.parse().unwrap(), version: version.into() };
        assert_eq!(Client::start(&[url], None).next_notice(), expected);
    }
}

#[test]
fn what_a_later_version_sends_is_noticed_and_the_link_lives_on() {
    let (unknown_kind, unknown_control) = (&b"\x09later"[..], &b"\x01\x7f"[..]);
    let batch_of_one_in_format_9 = &b"\x00\x01\x03\x09ab"[..];
    for later in [unknown_kind, unknown_control, batch_of_one_in_format_9] {
        let relay = MockRelay::start();
        let mut client = Client::start(&[&relay.url], None);
        let known = Message::Control(Control::PeerUp(client.key()));
        let (mut wire, _) = Client::runtime().block_on(relay.greeted());
        let messages = [Message::Control(Control::Welcome).encode(), Bytes::from(later), known.encode()];
        Client::runtime().block_on(wire.writer.write(&messages)).unwrap();
        client.await_message(|message| *message == known);
        assert!(matches!(client.next_notice(), Notice::RelayVersion { .. }));
        assert_eq!(client.next_notice(), Notice::Skipped(Source::Relay(relay.url.parse().unwrap())));
    }
}

#[test]
fn only_an_admitted_key_is_offered_our_addresses() {
    let mut called = Client::start(&[], None);
    let [member, stranger] = [(); 2].map(|()| bare_endpoint());
    let key = |endpoint: &iroh::Endpoint| MachineKey(*endpoint.id().as_bytes());
    called.links.admit_only([key(&member)].into());
    let target = EndpointAddr::new(EndpointId::from_bytes(&called.key().0).unwrap())
        .with_ip_addr(called.links.bound().addresses[0]);

    let admitted = Client::runtime().block_on(member.connect(target.clone(), ALPN)).unwrap();
    eventually("the member is offered one", || admitted.stats().frame_rx.add_address, |offers| *offers > 0);
    // Later attempts resume the first one's TLS session, and fail before the handshake ends.
    for _ in 0..3 {
        if let Ok(refused) = Client::runtime().block_on(stranger.connect(target.clone(), ALPN)) {
            Client::runtime().block_on(refused.closed());
            assert_eq!(refused.stats().frame_rx.add_address, 0);
        }
        assert_eq!(called.next_notice(), Notice::Knocked(key(&stranger)));
    }
}

#[test]
fn a_stranger_behind_a_stock_relay_knocks_and_links_once_it_is_admitted() {
    let relay = stock_relay((Ipv4Addr::LOCALHOST, 0).into());
    let url = format!("http://{}", relay.http_addr().unwrap());
    let [mut caller, mut called] = [(); 2].map(|()| Client::start(&[&url], None));
    called.links.admit_only([].into());
    for client in [&mut caller, &mut called] {
        client.await_status(|status| *status == RelayStatus::Stock);
    }
    caller.links.dial(called.key(), Vec::new());
    assert_eq!(called.next_notice(), Notice::Knocked(caller.key()));
    caller.await_event(|event| matches!(event, LinkEvent::DialFailed(_)).then_some(()));

    called.links.admit_only([caller.key()].into());
    caller.links.dial(called.key(), Vec::new());
    called.await_up();
}
