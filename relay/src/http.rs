//! The one TCP port: the well-known page, health, and the WebSockets of the light link and of the tunnel.

use std::net::{IpAddr, Shutdown, SocketAddr};
use std::sync::Arc;
use std::time::Duration;

use axum::body::Body;
use axum::http::header::{CACHE_CONTROL, CONNECTION};
use axum::http::{HeaderMap, HeaderValue, Request, Response, StatusCode};
use axum::response::IntoResponse;
use axum::routing::get;
use axum::{Json, Router};
use hyper::body::Incoming;
use hyper::server::conn::http1;
use hyper::service::{Service, service_fn};
use hyper_util::rt::TokioIo;
use hyper_util::service::TowerToHyperService;
use iroh_relay::http::{RELAY_PATH, RELAY_PROBE_PATH};
use iroh_relay::server::http_server::RelayServiceWithNotify;
use iroh_relay::server::streams::MaybeTlsStream;
use presence_proto::light;
use presence_proto::relay::page::{self, Offer, Page};
use tokio::net::{TcpListener, TcpSocket, TcpStream};
use tokio::time::{sleep, timeout};
use tokio_util::task::TaskTracker;
use tracing::{debug, warn};

use crate::admission::{Admission, Source};
use crate::health::{Condition, Health};
use crate::light::Light;
use crate::metrics::Metrics;
use crate::quic::tunnel::{CLIENT_ADDRESS_HEADER, Tunnel};
use crate::tls::Tls;

/// A connection that has not become a WebSocket by then has had its pages, or is only holding a socket.
const SETUP_TIMEOUT: Duration = Duration::from_secs(10);
/// Out of descriptors, accepting again at once would spin.
const ACCEPT_PAUSE: Duration = Duration::from_millis(250);
/// Bounds what a request's headers can take.
const READ_BUFFER_BYTES: usize = 16 * 1024;
/// After a restart all nodes return at once. The system lowers this to its own limit.
const BACKLOG: u32 = 4096;
/// Of each connection. Linux doubles it, and would otherwise hold 4 MiB for a node that does not read.
const SEND_BUFFER_BYTES: u32 = 128 * 1024;

/// `flag` is the one that named the address.
pub fn listen(address: SocketAddr, flag: &str) -> anyhow::Result<TcpListener> {
    let socket = if address.is_ipv4() { TcpSocket::new_v4() } else { TcpSocket::new_v6() };
    let listener = socket.and_then(|socket| {
        // On Windows this would let another program take the port.
        socket.set_reuseaddr(cfg!(unix))?;
        socket.set_send_buffer_size(SEND_BUFFER_BYTES)?;
        socket.bind(address)?;
        socket.listen(BACKLOG)
    });
    listener.map_err(|error| {
        anyhow::anyhow!(
            "cannot listen on TCP {address}: {error}; give {flag} an address of this machine and a free port"
        )
    })
}

pub fn pages(page: Page, offer: Offer, health: Health) -> Router {
    let health = move || {
        std::future::ready(match health.condition() {
            Condition::Serving => (StatusCode::OK, "ok\n"),
            Condition::Draining => (StatusCode::SERVICE_UNAVAILABLE, "draining\n"),
            Condition::Failed => (StatusCode::SERVICE_UNAVAILABLE, "failed\n"),
        })
    };
    Router::new()
        .route("/", get("A Presence relay. Give this URL to `presence up --relay`.\n"))
        .route("/healthz", get(health))
        .route(
            page::PATH,
            get((
                [(CACHE_CONTROL, "no-store")],
                Json(offer.added_to(page.with_version(env!("CARGO_PKG_VERSION")))),
            )),
        )
        .route(RELAY_PROBE_PATH, get(()))
}

pub struct Front {
    pub pages: Router,
    pub light: Option<Light>,
    pub tunnel: Tunnel,
    pub tls: Option<Arc<Tls>>,
    pub behind_proxy: bool,
    /// Counts connections until they end, or become light links or tunnels.
    pub admission: Arc<Admission>,
    /// Counts those that have asked for a tunnel, by the client's own address even behind a proxy.
    pub upgrades: Arc<Admission>,
    /// The same for those with a bad token, which are upgraded only to be told so.
    pub doomed_upgrades: Arc<Admission>,
    pub metrics: Arc<Metrics>,
}

impl Front {
    pub async fn accept(self, listener: TcpListener) {
        let front = Arc::new(self);
        loop {
            match listener.accept().await {
                Ok((stream, peer)) => front.clone().admit(stream, peer.ip()),
                Err(error) => {
                    warn!(%error, "cannot accept a connection; raise the limit on open files");
                    sleep(ACCEPT_PAUSE).await;
                }
            }
        }
    }

    fn admit(self: Arc<Self>, stream: TcpStream, peer: IpAddr) {
        let seat = match self.admission.admit(Source::address(peer)) {
            Ok(seat) => seat,
            Err(refusal) => {
                let reason = self.metrics.count_refusal(refusal);
                return debug!(%peer, reason, "connection dropped");
            }
        };
        tokio::spawn(async move {
            if let Err(error) = self.serve_in_time(stream, peer).await {
                debug!(%peer, %error, "connection failed");
            }
            drop(seat);
        });
    }

    /// Returns once the connection has ended, or has a seat as a light link or a tunnel.
    async fn serve_in_time(&self, stream: TcpStream, peer: IpAddr) -> anyhow::Result<()> {
        // iroh takes an upgraded stream to a task of its own, which has no deadline and cannot be
        // cancelled. A second handle on the socket is the only way to end it.
        let socket = stream.into_std()?;
        let stream = TcpStream::from_std(socket.try_clone()?)?;
        let handshakes = TaskTracker::new();
        let setup = async {
            let served = self.serve(stream, peer, &handshakes).await;
            handshakes.close();
            handshakes.wait().await;
            served
        };
        timeout(SETUP_TIMEOUT, setup).await.unwrap_or_else(|_| Ok(socket.shutdown(Shutdown::Both)?))
    }

    async fn serve(&self, stream: TcpStream, peer: IpAddr, handshakes: &TaskTracker) -> anyhow::Result<()> {
        stream.set_nodelay(true)?;
        let stream = match &self.tls {
            Some(tls) => MaybeTlsStream::Tls(tls.acceptor().accept(stream).await?),
            None => MaybeTlsStream::Plain(stream),
        };
        let service = service_fn(|request| self.answer(request, peer, handshakes));
        // iroh takes the stream back from the upgrade, and accepts only this exact type.
        let io = TokioIo::new(stream);
        Ok(http1::Builder::new()
            .max_buf_size(READ_BUFFER_BYTES)
            .serve_connection(io, service)
            .with_upgrades()
            .await?)
    }

    async fn answer(
        &self,
        request: Request<Incoming>,
        peer: IpAddr,
        handshakes: &TaskTracker,
    ) -> Result<Response<Body>, axum::BoxError> {
        let client = forwarded_for(request.headers()).filter(|_| self.behind_proxy).unwrap_or(peer);
        match (request.uri().path(), &self.light) {
            (light::PATH, Some(light)) => Ok(light.upgrade(request, client)),
            (RELAY_PATH, _) => self.open_tunnel(request, client, handshakes).await,
            _ => Ok(TowerToHyperService::new(self.pages.clone()).call(request).await?),
        }
    }

    async fn open_tunnel(
        &self,
        request: Request<Incoming>,
        client: IpAddr,
        handshakes: &TaskTracker,
    ) -> Result<Response<Body>, axum::BoxError> {
        let (mut head, body) = request.into_parts();
        let bad_token = self.tunnel.check_token(&head).err();
        let seats = if bad_token.is_some() { &self.doomed_upgrades } else { &self.upgrades };
        let seat = match seats.admit(Source::address(client)) {
            Ok(seat) => seat,
            Err(full) => {
                let reason = self.metrics.count_refusal(bad_token.unwrap_or(full));
                debug!(%client, reason, "upgrade refused");
                return Ok((StatusCode::TOO_MANY_REQUESTS, [(CONNECTION, "close")]).into_response());
            }
        };
        head.headers.insert(CLIENT_ADDRESS_HEADER, HeaderValue::try_from(client.to_string())?);
        // iroh keeps the request for as long as its handshake lasts, however that ends.
        head.extensions.insert(Arc::new((seat, handshakes.token())));
        let tunnel = RelayServiceWithNotify::new(self.tunnel.service.clone(), Arc::default());
        Ok(tunnel.call(Request::from_parts(head, body)).await?.map(Body::new))
    }
}

/// The last entry is the one that our proxy wrote. A client can send any before it.
fn forwarded_for(headers: &HeaderMap) -> Option<IpAddr> {
    let last_header = headers.get_all("x-forwarded-for").iter().next_back()?;
    last_header.to_str().ok()?.rsplit(',').next()?.trim().parse().ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_proxys_own_entry_counts() {
        let mut headers = HeaderMap::new();
        assert_eq!(forwarded_for(&headers), None);
        for value in ["192.0.2.1", "192.0.2.2, 2001:db8::3"] {
            headers.append("x-forwarded-for", HeaderValue::from_static(value));
        }
        assert_eq!(forwarded_for(&headers), "2001:db8::3".parse().ok());
    }
}
