//! The one TCP port: the well-known page, health, and the tunnel's WebSocket.

use std::net::IpAddr;
use std::sync::Arc;
use std::time::Duration;

use axum::body::Body;
use axum::http::header::CACHE_CONTROL;
use axum::http::{HeaderMap, HeaderValue, Request, Response, StatusCode};
use axum::routing::get;
use axum::{Json, Router};
use hyper::body::Incoming;
use hyper::server::conn::http1;
use hyper::service::{Service, service_fn};
use hyper_util::rt::TokioIo;
use hyper_util::service::TowerToHyperService;
use iroh_relay::http::{RELAY_PATH, RELAY_PROBE_PATH};
use iroh_relay::server::RelayService;
use iroh_relay::server::http_server::RelayServiceWithNotify;
use iroh_relay::server::streams::MaybeTlsStream;
use presence_proto::relay::page::{self, Page};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::Notify;
use tokio::time::{sleep, timeout};
use tokio_util::sync::CancellationToken;
use tracing::{debug, warn};

use crate::admission::{Admission, Source};
use crate::metrics::Metrics;
use crate::tls::Tls;
use crate::tunnel::CLIENT_ADDRESS_HEADER;

/// A connection that has not become a tunnel by then has had its pages, or is only holding a socket.
const SETUP_TIMEOUT: Duration = Duration::from_secs(10);
/// Out of descriptors, accepting again at once would spin.
const ACCEPT_PAUSE: Duration = Duration::from_millis(250);
/// Bounds what a request's headers can take.
const READ_BUFFER_BYTES: usize = 16 * 1024;

pub fn pages(page: Page, draining: CancellationToken) -> Router {
    let health = move || {
        std::future::ready(match draining.is_cancelled() {
            false => (StatusCode::OK, "ok\n"),
            true => (StatusCode::SERVICE_UNAVAILABLE, "draining\n"),
        })
    };
    Router::new()
        .route("/", get("A Presence relay. Give this URL to `presence up --relay`.\n"))
        .route("/healthz", get(health))
        .route(
            page::PATH,
            get(([(CACHE_CONTROL, "no-store")], Json(page.with_version(env!("CARGO_PKG_VERSION"))))),
        )
        .route(RELAY_PROBE_PATH, get(()))
}

pub struct Front {
    pub pages: Router,
    pub tunnel: RelayService,
    pub tls: Option<Arc<Tls>>,
    pub behind_proxy: bool,
    /// Counts connections until they end or become tunnels.
    pub admission: Arc<Admission>,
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
                return debug!(%peer, reason = self.metrics.count_refusal(refusal), "connection dropped");
            }
        };
        tokio::spawn(async move {
            if let Ok(Err(error)) = timeout(SETUP_TIMEOUT, self.serve(stream, peer)).await {
                debug!(%peer, %error, "connection failed");
            }
            drop(seat);
        });
    }

    async fn serve(&self, stream: TcpStream, peer: IpAddr) -> anyhow::Result<()> {
        stream.set_nodelay(true)?;
        let stream = match &self.tls {
            Some(tls) => MaybeTlsStream::Tls(tls.acceptor().accept(stream).await?),
            None => MaybeTlsStream::Plain(stream),
        };
        let tunnel = RelayServiceWithNotify::new(self.tunnel.clone(), Arc::new(Notify::new()));
        let service = service_fn(|request| self.answer(request, peer, &tunnel));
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
        mut request: Request<Incoming>,
        peer: IpAddr,
        tunnel: &RelayServiceWithNotify,
    ) -> Result<Response<Body>, axum::BoxError> {
        if request.uri().path() != RELAY_PATH {
            return Ok(TowerToHyperService::new(self.pages.clone()).call(request).await?);
        }
        let client = forwarded_for(request.headers()).filter(|_| self.behind_proxy).unwrap_or(peer);
        request.headers_mut().insert(CLIENT_ADDRESS_HEADER, HeaderValue::try_from(client.to_string())?);
        Ok(tunnel.call(request).await?.map(Body::new))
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
