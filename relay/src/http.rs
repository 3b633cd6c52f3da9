//! The one TCP port: the well-known page, health, and the WebSocket of each link.

use std::convert::Infallible;
use std::net::{IpAddr, SocketAddr};
use std::sync::Arc;
use std::time::Duration;

use axum::body::Body;
use axum::http::header::CACHE_CONTROL;
use axum::http::{HeaderMap, Request, Response, StatusCode};
use axum::routing::get;
use axum::{Json, Router};
use hyper::body::Incoming;
use hyper::server::conn::http1;
use hyper::service::{Service, service_fn};
use hyper_util::rt::TokioIo;
use hyper_util::service::TowerToHyperService;
use presence_link::wire::Stream;
use presence_proto::light;
use presence_proto::relay::page::{self, Page};
use tokio::net::{TcpListener, TcpSocket, TcpStream};
use tokio::time::{sleep, timeout};
use tracing::{debug, warn};

use crate::admission::Admission;
use crate::health::{Condition, Health};
use crate::light::Light;
use crate::metrics::Metrics;
use crate::tls::Tls;

/// A connection that has not become a WebSocket by then has had its pages, or is only holding a socket.
const SETUP_TIMEOUT: Duration = Duration::from_secs(10);
/// The pause after a failed accept. When descriptors have run out, trying again at once would spin.
const ACCEPT_PAUSE: Duration = Duration::from_millis(250);
/// This limits the memory that a request's headers can take.
const READ_BUFFER_BYTES: usize = 16 * 1024;
/// After a restart all nodes return at once. The system lowers this to its own limit.
const BACKLOG: u32 = 4096;
/// The send buffer of each connection. Linux doubles it, and would otherwise hold 4 MiB for a node
/// that does not read.
const SEND_BUFFER_BYTES: u32 = 128 * 1024;

/// Binds `address`. `flag` is the flag that named it, for the error message.
pub fn listen(address: SocketAddr, flag: &str) -> anyhow::Result<TcpListener> {
    let socket = if address.is_ipv4() {
        TcpSocket::new_v4()
    } else {
        TcpSocket::new_v6()
    };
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

pub fn pages(page: &Page, health: Health) -> Router {
    let health = move || {
        std::future::ready(match health.condition() {
            Condition::Serving => (StatusCode::OK, "ok\n"),
            Condition::Draining => (StatusCode::SERVICE_UNAVAILABLE, "draining\n"),
            Condition::Failed => (StatusCode::SERVICE_UNAVAILABLE, "failed\n"),
        })
    };
    Router::new()
        .route(
            "/",
            get("A Presence relay. Give this URL to `presence up --relay`.\n"),
        )
        .route("/healthz", get(health))
        .route(
            page::PATH,
            get(([(CACHE_CONTROL, "no-store")], Json(page.encode()))),
        )
}

/// The HTTP server, which answers requests for pages and hands WebSockets on.
pub struct HttpServer {
    pub pages: Router,
    pub light: Light,
    pub tls: Option<Arc<Tls>>,
    pub behind_proxy: bool,
    /// Counts connections until they end, or become links.
    pub admission: Arc<Admission>,
    pub metrics: Arc<Metrics>,
}

impl HttpServer {
    pub async fn accept(self, listener: TcpListener) {
        let http_server = Arc::new(self);
        loop {
            match listener.accept().await {
                Ok((stream, peer)) => http_server.clone().admit(stream, peer.ip()),
                Err(error) => {
                    warn!(%error, "cannot accept a connection; raise the limit on open files");
                    sleep(ACCEPT_PAUSE).await;
                }
            }
        }
    }

    fn admit(self: Arc<Self>, stream: TcpStream, peer: IpAddr) {
        let slot = match self.admission.admit(peer) {
            Ok(slot) => slot,
            Err(refusal) => {
                let reason = self.metrics.count_refusal(refusal);
                debug!(%peer, reason, "connection dropped");
                return;
            }
        };
        tokio::spawn(async move {
            if let Ok(Err(error)) = timeout(SETUP_TIMEOUT, self.serve(stream, peer)).await {
                debug!(%peer, %error, "connection failed");
            }
            drop(slot);
        });
    }

    /// Returns once the connection has ended, or has become a link.
    async fn serve(&self, stream: TcpStream, peer: IpAddr) -> anyhow::Result<()> {
        stream.set_nodelay(true)?;
        // The link takes the stream back from the upgrade, and expects this exact type.
        let stream: Box<dyn Stream> = match &self.tls {
            Some(tls) => Box::new(tls.acceptor().accept(stream).await?),
            None => Box::new(stream),
        };
        let service = service_fn(|request| self.answer(request, peer));
        Ok(http1::Builder::new()
            .max_buf_size(READ_BUFFER_BYTES)
            .serve_connection(TokioIo::new(stream), service)
            .with_upgrades()
            .await?)
    }

    async fn answer(
        &self,
        request: Request<Incoming>,
        peer: IpAddr,
    ) -> Result<Response<Body>, Infallible> {
        if request.uri().path() != light::PATH {
            return TowerToHyperService::new(self.pages.clone())
                .call(request)
                .await;
        }
        let client = if self.behind_proxy {
            forwarded_for(request.headers()).unwrap_or(peer)
        } else {
            peer
        };
        Ok(self.light.upgrade(request, client))
    }
}

/// The last entry is the one that our proxy wrote. A client can send any before it.
fn forwarded_for(headers: &HeaderMap) -> Option<IpAddr> {
    let last_header = headers.get_all("x-forwarded-for").iter().next_back()?;
    let last_entry = last_header.to_str().ok()?.rsplit(',').next()?;
    last_entry.trim().parse().ok()
}

#[cfg(test)]
mod tests {
    use axum::http::HeaderValue;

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
