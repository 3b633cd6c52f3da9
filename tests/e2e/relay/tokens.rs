//! Which tokens a relay admits, and which relays a node gives its token.

use std::fs;

use presence_link::RelayStatus;
use presence_proto::link::Control;
use presence_proto::relay::Refusal;
use presence_proto::relay::token::{TokenHash, TokenSet};
use presence_tests::{Certificate, World};

use super::support::{Client, MockRelay, RelayProcess};

const NO_TOKEN: Control = Control::Hello { token: None };

#[test]
fn only_a_current_token_admits_and_a_reload_needs_no_restart() {
    let tokens = tempfile::NamedTempFile::new().unwrap();
    fs::write(&tokens, "old-secret\nkept-secret\n").unwrap();
    let relay = RelayProcess::start(&["--token-file", tokens.path().to_str().unwrap()]);
    Client::start(&[&relay.url], None).assert_refused("asks for a token");
    Client::start(&[&relay.url], Some("new-secret")).assert_refused("does not accept this token");
    assert_eq!(relay.metric("refusals_total{reason=\"token\"}"), 2.0);
    let [mut old, mut kept] =
        ["old-secret", "kept-secret"].map(|token| Client::linked(&relay.url, Some(token)));

    fs::write(&tokens, "kept-secret\nnew-secret\n").unwrap();
    old.assert_refused("does not accept this token");
    let new = Client::linked(&relay.url, Some("new-secret"));
    new.grant(&[kept.key()]);
    let link = kept.link;
    kept.await_message(|_| true);
    assert_eq!(kept.link, link);
    assert!(!relay.log_text().contains("-secret"));
}

#[test]
fn a_token_file_that_goes_missing_changes_nothing_and_an_emptied_one_admits_nobody() {
    let tokens = tempfile::NamedTempFile::new().unwrap();
    fs::write(&tokens, "secret\n").unwrap();
    let relay = RelayProcess::start(&["--token-file", tokens.path().to_str().unwrap()]);
    fs::remove_file(&tokens).unwrap();
    assert!(
        relay.logged("reload failed")["error"]
            .as_str()
            .unwrap()
            .contains("cannot read")
    );
    relay.await_metric("failing_reloads", 1.0);
    let mut linked = Client::linked(&relay.url, Some("secret"));

    fs::write(&tokens, "").unwrap();
    linked.assert_refused("does not accept this token");
    Client::start(&[&relay.url], None).assert_refused("asks for a token");

    fs::write(&tokens, "secret\n").unwrap();
    relay.await_metric("failing_reloads", 0.0);
    Client::linked(&relay.url, Some("secret"));
}

#[test]
fn a_node_with_a_token_links_to_a_relay_that_asks_for_none() {
    Client::linked(&RelayProcess::start(&[]).url, Some("secret"));
}

#[test]
fn a_relay_gets_the_token_only_for_a_proof_of_it_on_the_same_link() {
    for (known, is_passed_on, is_given) in [
        ("secret", false, true),
        ("other", false, false),
        ("secret", true, false),
    ] {
        let mut relay = MockRelay::start(true);
        // Someone in the middle has a link of their own to the real relay, which makes its proof for that one.
        let _middle = Client::start(&[&relay.url], None);
        let other_link = relay.next_link();
        let mut client = Client::start(&[&relay.url], Some("secret"));
        let mut link = relay.next_link();
        let Control::Challenge(challenge) = link.hear() else {
            panic!("the node does not challenge")
        };
        let binding = if is_passed_on {
            other_link.0.binding
        } else {
            link.0.binding
        };
        let tokens = TokenSet::from_iter([TokenHash::of(known)]);
        link.say(Control::Proofs(tokens.prove(
            challenge,
            binding,
            &mut rand::rng(),
        )));
        let hello = link.hear();
        link.say(Control::Welcome);
        if is_given {
            assert_eq!(
                hello,
                Control::Hello {
                    token: Some("secret".into())
                }
            );
            assert_eq!(client.await_status(|_| true), RelayStatus::Linked);
        } else {
            assert_eq!(hello, NO_TOKEN);
            client.assert_refused("was not given the token");
        }
    }
}

#[test]
fn a_relay_that_claims_to_need_no_token_gets_none() {
    let mut relay = MockRelay::start(true);
    let _client = Client::start(&[&relay.url], Some("secret"));
    let mut link = relay.next_link();
    assert!(matches!(link.hear(), Control::Challenge(_)));
    link.say(Control::Proofs(Vec::new()));
    assert_eq!(link.hear(), NO_TOKEN);
}

#[test]
fn over_plain_http_a_relay_that_is_too_old_to_prove_itself_gets_no_token() {
    let mut relay = MockRelay::start(false);
    let mut client = Client::start(&[&relay.url], Some("secret"));
    let mut link = relay.next_link();
    assert_eq!(link.hear(), NO_TOKEN);
    link.say(Control::Refused(Refusal::TokenMissing.to_string().into()));
    client.assert_refused("ask its operator to upgrade it");
}

#[test]
#[cfg_attr(
    not(target_os = "linux"),
    ignore = "only Linux takes a CA from SSL_CERT_FILE"
)]
fn https_stands_in_for_a_proof_only_at_a_relay_that_the_user_chose() {
    let world = World::default();
    let certificate = Certificate::issue(&world, "company", "127.0.0.1");
    let mut relay = MockRelay::over_https(&certificate);
    let url = relay.url.clone();
    let mut desk = world.machine("desk");
    desk.set("SSL_CERT_FILE", &certificate.ca);
    desk.set("PRESENCE_RELAY_TOKEN", "secret");
    desk.write(".presence.toml", format!("relay = '{url}'"));
    let mut hello_at_up = |flags: &[&str]| {
        std::thread::scope(|scope| {
            let hello = scope.spawn(|| {
                let mut link = relay.next_link();
                let hello = link.hear();
                link.say(Control::Refused(Refusal::TokenMissing.to_string().into()));
                hello
            });
            desk.up(flags);
            hello.join().unwrap()
        })
    };
    assert_eq!(hello_at_up(&[]), NO_TOKEN);
    desk.warns(&format!("run `presence up --relay {url}`"));
    assert_eq!(
        hello_at_up(&["--relay", &url]),
        Control::Hello {
            token: Some("secret".into())
        }
    );
    assert_eq!(hello_at_up(&["--reset"]), NO_TOKEN);
}
