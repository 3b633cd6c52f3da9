//! The QUIC link of version 0.1.0: by UDP, or through the [`tunnel`] on the HTTP port.

pub mod tunnel;

use std::net::{Ipv4Addr, Ipv6Addr, SocketAddr};
use std::sync::Arc;

use anyhow::Context;
use iroh::endpoint::IncomingAddr;
use iroh::{Endpoint, RelayConfig};
use presence_link::endpoint::{EndpointSpec, Sockets};
use presence_link::wire::{Wire, WireError};
use presence_proto::relay::page;
use tokio::net::TcpListener;
use url::Url;

use self::tunnel::Tunnel;
use crate::admission::Source;
use crate::config::{Config, Udp};
use crate::http::listen;
use crate::links::Acceptor;

/// A TCP port that the system chose may be taken on UDP.
const PORT_ATTEMPTS: usize = 8;

pub struct Quic {
    pub endpoint: Endpoint,
    /// The endpoint joins the tunnel here, whatever certificate the public port has.
    pub inner: TcpListener,
}

/// Binds one port number on both TCP and UDP.
pub async fn bind(config: &Config, secret: [u8; 32]) -> anyhow::Result<(TcpListener, Quic)> {
    let inner = listen((Ipv4Addr::LOCALHOST, 0).into(), "--listen")?;
    let home: Url =
        format!("http://{}", inner.local_addr()?).parse().context("a socket address is a valid host")?;
    let mut attempts = if config.listen.port() == 0 { PORT_ATTEMPTS } else { 1 };
    loop {
        let listener = listen(config.listen, "--listen")?;
        let address = listener.local_addr()?;
        let sockets = match config.udp {
            // Nobody is told of it. Without any socket iroh tunnels packets singly, at twice the cost.
            Udp::Off => Sockets::Only((Ipv4Addr::LOCALHOST, 0).into()),
            Udp::On { .. } if address.ip() == Ipv6Addr::UNSPECIFIED => {
                Sockets::Everywhere { port: address.port() }
            }
            Udp::On { .. } => Sockets::Only(address),
        };
        let home = Some(RelayConfig::new(home.clone().into(), None));
        attempts -= 1;
        match (EndpointSpec { secret, sockets, home, proxy: None, https: false }).bind().await {
            Ok(endpoint) => return Ok((listener, Quic { endpoint, inner })),
            Err(error) if attempts == 0 => return Err(error.into()),
            Err(_) => {}
        }
    }
}

pub fn advertised(udp: Udp, bound: SocketAddr) -> Option<page::Udp> {
    let Udp::On { public_addr } = udp else { return None };
    let ip = public_addr.map(|address| address.ip()).filter(|ip| !ip.is_unspecified());
    Some(page::Udp { ip, port: public_addr.unwrap_or(bound).port() })
}

pub async fn accept(endpoint: Endpoint, tunnel: Tunnel, acceptor: Arc<Acceptor>) {
    while let Some(incoming) = endpoint.accept().await {
        let source = match incoming.remote_addr() {
            IncomingAddr::Relay { endpoint_id, .. } => match tunnel.address_of(endpoint_id) {
                Some(address) => Source::tunnel(address),
                None => {
                    incoming.ignore();
                    continue;
                }
            },
            IncomingAddr::Ip(address) if incoming.remote_addr_validated() => Source::address(address.ip()),
            // One more round trip, so that a forged sender cannot use up another address's seats.
            _ => {
                let _ = incoming.retry();
                continue;
            }
        };
        match acceptor.place(source) {
            Some(place) => {
                acceptor.spawn(place, async { Wire::accept(incoming.await.map_err(WireError::lost)?).await })
            }
            None => incoming.refuse(),
        }
    }
}
