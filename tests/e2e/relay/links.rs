//! The link client: direct links, redialling, and stock iroh relays.

use std::net::{Ipv4Addr, SocketAddr, UdpSocket};

use iroh_relay::server::{RelayConfig, Server, ServerConfig};
use presence_link::{LinkEvent, RelayStatus};
use presence_proto::link::{Control, LinkEnd, Message};

use super::support::{Client, RelayProcess};

fn is_unreachable(status: &RelayStatus) -> bool {
    matches!(status, RelayStatus::Unreachable(_))
}

pub fn stock_relay(address: SocketAddr) -> Server {
    let mut config = ServerConfig::default();
    config.relay = Some(RelayConfig::new(address));
    Client::runtime().block_on(Server::spawn(config)).unwrap()
}

#[test]
fn a_direct_link_names_its_peer_and_a_shutdown_flushes_it() {
    let [mut caller, mut called] = [(); 2].map(|()| Client::start(&[], None));
    called.links.admit_only([caller.key()].into());
    let bound = called.links.bound();
    assert_eq!(
        bound.addresses,
        [SocketAddr::from((Ipv4Addr::LOCALHOST, bound.port))]
    );
    caller.links.dial(called.key(), bound.addresses);
    let up = |event: &LinkEvent| match *event {
        LinkEvent::Up { end, dialled, .. } => Some((end, dialled)),
        _ => None,
    };
    assert_eq!(
        caller.await_event(up),
        (LinkEnd::Direct(called.key()), true)
    );
    assert_eq!(
        called.await_event(up),
        (LinkEnd::Direct(caller.key()), false)
    );

    caller.publish(1, 50_000);
    caller.shutdown();
    called.await_state(1);
    called.await_down();
}

#[test]
fn a_dial_that_reaches_nobody_or_another_key_fails() {
    let [mut caller, wanted, other] = [(); 3].map(|()| Client::start(&[], None));
    let silent = UdpSocket::bind("127.0.0.1:0").unwrap();
    for addresses in [
        vec![],
        vec![silent.local_addr().unwrap()],
        other.links.bound().addresses,
    ] {
        caller.links.dial(wanted.key(), addresses);
        let ended =
            |event: &LinkEvent| (!matches!(event, LinkEvent::Bound(_))).then(|| event.clone());
        assert_eq!(
            caller.await_event(ended),
            LinkEvent::DialFailed(wanted.key())
        );
    }
}

#[test]
fn a_killed_relay_is_noticed_and_its_successor_linked() {
    let relay = RelayProcess::start(&[]);
    let [mut one, mut other] = Client::team(&relay.url);
    let address = relay.address();
    drop(relay);
    let status = one.await_status(is_unreachable);
    assert!(
        format!("{status:?}").contains("that the relay is running"),
        "{status:?}"
    );

    let _relay = RelayProcess::start_at(&address, &[]);
    one.await_up();
    other.await_up();
    one.grant(&[other.key()]);
    other.grant(&[one.key()]);
    other.await_message(|message| *message == Message::Control(Control::PeerUp(one.key())));
}

#[test]
fn a_web_server_that_is_no_relay_is_called_so() {
    let relay = RelayProcess::start(&[]);
    let url = format!(
        "http://{}",
        relay.logged("serving")["metrics"].as_str().unwrap()
    );
    let status = Client::start(&[&url], None).await_status(|_| true);
    assert_eq!(
        status,
        RelayStatus::Unreachable("the server there is not a relay; check the URL".into())
    );
}

#[test]
fn a_stock_relay_carries_a_direct_link_also_after_an_outage() {
    let mut relay = stock_relay((Ipv4Addr::LOCALHOST, 0).into());
    let address = relay.http_addr().unwrap();
    let mut pair = [(); 2].map(|()| Client::start(&[&format!("http://{address}")], None));
    pair[1].links.admit_only([pair[0].key()].into());
    for version in 1..=2 {
        for client in &mut pair {
            client.await_status(|status| *status == RelayStatus::Stock);
        }
        let [caller, called] = &mut pair;
        caller.links.dial(called.key(), Vec::new());
        caller.await_up();
        caller.publish(version, 100);
        called.await_state(version);
        caller.links.close(caller.link);
        called.await_down();

        Client::runtime().block_on(relay.shutdown()).unwrap();
        for client in &mut pair {
            client.await_status(is_unreachable);
        }
        relay = stock_relay(address);
    }
}
