//! What the link client keeps from relays and strangers, and how it reports what they say.

use std::net::Ipv4Addr;
use std::sync::{Arc, Mutex};

use bytes::Bytes;
use iroh::{EndpointAddr, EndpointId};
use iroh_relay::server::{Access, AccessControl, ClientRequest, RelayConfig, Server, ServerConfig};
use presence_link::wire::WriteFrames;
use presence_link::{LinkEvent, Notice, RelayStatus, Source};
use presence_proto::identity::MachineKey;
use presence_proto::link::{ALPN, Control, Message};
use presence_tests::eventually;

use super::links::stock_relay;
use super::support::{Client, MockRelay, RelayProcess, bare_endpoint};

const ADVICE: &str = "upgrade\" with\n\u{1b}[1m`make install`";
const ADVICE_QUOTED: &str = r#"upgrade\" with [1m`make install`"#;

/// Turns everyone away with [`ADVICE`], and keeps the tokens that it is shown.
#[derive(Debug, Default)]
struct Doorman(Mutex<Vec<Option<String>>>);

impl AccessControl for Doorman {
    async fn on_connect(&self, request: &ClientRequest) -> Access {
        self.0.lock().unwrap().push(request.auth_token());
        Access::Deny {
            reason: Some(ADVICE.into()),
        }
    }
}

#[test]
fn over_plain_http_a_stock_relay_gets_no_token_and_its_refusal_is_quoted() {
    let doorman = Arc::new(Doorman::default());
    let mut relay = RelayConfig::new((Ipv4Addr::LOCALHOST, 0));
    relay.access = doorman.clone();
    let mut config = ServerConfig::default();
    config.relay = Some(relay);
    let relay = Client::runtime().block_on(Server::spawn(config)).unwrap();
    let url = format!("http://{}", relay.http_addr().unwrap());
    Client::start(&[&url], Some("secret")).assert_refused(&format!(
        "not advice from Presence, are \"{ADVICE_QUOTED}\"; a stock iroh relay is given the token only over HTTPS"
    ));
    let mut tokens = doorman.0.lock().unwrap().clone();
    tokens.dedup();
    assert_eq!(tokens, [None]);
}

#[test]
fn a_relays_own_refusal_is_quoted_before_and_after_its_welcome() {
    let refusal = || Control::Refused(ADVICE.into());
    for answers in [vec![refusal()], vec![Control::Welcome, refusal()]] {
        let mut relay = MockRelay::start(false);
        let mut client = Client::start(&[&relay.url], None);
        let mut link = relay.next_link();
        link.hear();
        answers.into_iter().for_each(|answer| link.say(answer));
        client.assert_refused(&format!(
            "not advice from Presence, are \"{ADVICE_QUOTED}\";"
        ));
    }
}

#[test]
fn a_relays_version_is_noticed() {
    let relay = RelayProcess::start(&[]);
    let released = MockRelay::start(false);
    for (url, version) in [
        (&relay.url, env!("CARGO_PKG_VERSION")),
        (&released.url, "0.2.0"),
    ] {
        let expected = Notice::RelayVersion {
            url: url.parse().unwrap(),
            version: version.into(),
        };
        assert_eq!(Client::start(&[url], None).next_notice(), expected);
    }
}

#[test]
fn what_a_later_version_sends_is_noticed_and_the_link_lives_on() {
    let (unknown_kind, unknown_control) = (&b"\x09later"[..], &b"\x01\x7f"[..]);
    let batch_of_one_in_format_9 = &b"\x00\x01\x03\x09ab"[..];
    for later in [unknown_kind, unknown_control, batch_of_one_in_format_9] {
        let mut relay = MockRelay::start(false);
        let mut client = Client::start(&[&relay.url], None);
        let known = Message::Control(Control::PeerUp(client.key()));
        let mut link = relay.next_link();
        link.hear();
        let messages = [
            Message::Control(Control::Welcome).encode(),
            Bytes::from(later),
            known.encode(),
        ];
        Client::runtime()
            .block_on(link.0.wire.writer.write(&messages))
            .unwrap();
        client.await_message(|message| *message == known);
        assert!(matches!(client.next_notice(), Notice::RelayVersion { .. }));
        assert_eq!(
            client.next_notice(),
            Notice::Skipped(Source::Relay(relay.url.parse().unwrap()))
        );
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

    let admitted = Client::runtime()
        .block_on(member.connect(target.clone(), ALPN))
        .unwrap();
    eventually(
        "the member is offered one",
        || admitted.stats().frame_rx.add_address,
        |offers| *offers > 0,
    );
    // Later attempts resume the first one's TLS session, and fail before the handshake ends.
    for _ in 0..3 {
        if let Ok(refused) = Client::runtime().block_on(stranger.connect(target.clone(), ALPN)) {
            Client::runtime().block_on(refused.closed());
            assert_eq!(refused.stats().frame_rx.add_address, 0);
        }
        assert_eq!(
            called.next_notice(),
            Notice::StrangerDialled(key(&stranger))
        );
    }
}

#[test]
fn a_stranger_behind_a_stock_relay_dials_and_links_once_it_is_admitted() {
    let relay = stock_relay((Ipv4Addr::LOCALHOST, 0).into());
    let url = format!("http://{}", relay.http_addr().unwrap());
    let [mut caller, mut called] = [(); 2].map(|()| Client::start(&[&url], None));
    for client in [&mut caller, &mut called] {
        client.await_status(|status| *status == RelayStatus::Stock);
    }
    caller.links.dial(called.key(), Vec::new());
    assert_eq!(called.next_notice(), Notice::StrangerDialled(caller.key()));
    caller.await_event(|event| matches!(event, LinkEvent::DialFailed(_)).then_some(()));

    called.links.admit_only([caller.key()].into());
    caller.links.dial(called.key(), Vec::new());
    called.await_up();
}
