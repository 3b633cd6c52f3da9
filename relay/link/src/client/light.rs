//! Connects a light link, which is an encrypted WebSocket, to a Presence relay.

use std::error::Error;
use std::sync::Arc;
use std::time::Duration;

use data_encoding::BASE64;
use hyper::client::conn::http1;
use hyper::header::{CONNECTION, HOST, SEC_WEBSOCKET_KEY, SEC_WEBSOCKET_VERSION, UPGRADE};
use hyper::{Request, StatusCode};
use hyper_rustls::HttpsConnector;
use hyper_util::client::legacy::connect::HttpConnector;
use hyper_util::client::legacy::connect::proxy::Tunnel;
use hyper_util::client::proxy::matcher::Matcher;
use hyper_util::rt::TokioIo;
use presence_proto::identity::ExchangeKey;
use presence_proto::light::{Binding, PATH};
use tokio::time::timeout;
use tower_service::Service;
use url::{Position, Url};

use super::discovery::{CROWDED, MAX_HEADERS, below};
use super::proxy;
use super::relay::{Failure, Relay};
use super::wording::quoted;
use crate::wire::light::{self, LightWire};
use crate::wire::{Stream, root_cause};

/// This covers TCP, a proxy, TLS, WebSocket and Noise, one after the other.
const CONNECT_TIMEOUT: Duration = Duration::from_secs(5);

type AnyError = Box<dyn Error + Send + Sync>;

pub(super) async fn connect(
    relay: &Relay,
    key: ExchangeKey,
) -> Result<(LightWire, Binding), Failure> {
    let connecting = async {
        let stream = websocket(&below(&relay.url, PATH), relay.shared.tls.clone()).await?;
        Ok(light::open(stream, key, &relay.shared.config.secret).await?)
    };
    let connected = timeout(CONNECT_TIMEOUT, connecting).await;
    connected
        .map_err(|_| no_websocket("timed out"))?
        .map_err(explain)
}

#[derive(Debug, thiserror::Error)]
#[error("it answers {0}")]
struct NotUpgraded(StatusCode);

fn explain(error: AnyError) -> Failure {
    match error.downcast_ref() {
        Some(NotUpgraded(StatusCode::TOO_MANY_REQUESTS)) => Failure::Unreachable(CROWDED.into()),
        Some(refusal) => no_websocket(&refusal.to_string()),
        None => no_websocket(&quoted(&root_cause(&*error))),
    }
}

fn no_websocket(cause: &str) -> Failure {
    Failure::Unreachable(format!(
        "its page loads, but no WebSocket gets through ({cause}); \
         let proxies on the way pass WebSocket upgrades of {PATH}"
    ))
}

async fn websocket(url: &Url, tls: Arc<rustls::ClientConfig>) -> Result<Box<dyn Stream>, AnyError> {
    let target = url.as_str().parse()?;
    let mut tcp = HttpConnector::new();
    tcp.enforce_http(false);
    tcp.set_nodelay(true);
    let mut direct = HttpsConnector::from((tcp, tls.clone()));
    let proxy = proxy::for_url(url).and_then(|proxy| {
        Matcher::builder()
            .all(proxy.to_string())
            .build()
            .intercept(&target)
    });
    let stream: Box<dyn Stream> = match proxy {
        None => Box::new(TokioIo::new(direct.call(target).await?)),
        // Plain HTTP goes through a tunnel too, since proxies do not pass an upgrade on.
        Some(proxy) => {
            let mut tunnel = Tunnel::new(proxy.uri().clone(), direct);
            if let Some(auth) = proxy.basic_auth() {
                tunnel = tunnel.with_auth(auth.clone());
            }
            Box::new(TokioIo::new(
                HttpsConnector::from((tunnel, tls)).call(target).await?,
            ))
        }
    };
    upgrade(url, stream).await
}

/// Asks for a WebSocket. The WebSocket library's own handshake fails on a response with over 25 headers.
///
/// `Sec-WebSocket-Accept` is not checked, since the link's own handshake then proves who has answered.
async fn upgrade(url: &Url, stream: Box<dyn Stream>) -> Result<Box<dyn Stream>, AnyError> {
    let request = Request::get(&url[Position::BeforePath..])
        .header(HOST, &url[Position::BeforeHost..Position::AfterPort])
        .header(CONNECTION, "Upgrade")
        .header(UPGRADE, "websocket")
        .header(SEC_WEBSOCKET_VERSION, "13")
        .header(
            SEC_WEBSOCKET_KEY,
            BASE64.encode(&rand::random::<[u8; 16]>()),
        )
        .body(String::new())?;
    let (mut sender, connection) = http1::Builder::new()
        .max_headers(MAX_HEADERS)
        .title_case_headers(true)
        .handshake(TokioIo::new(stream))
        .await?;
    let answered = async {
        match sender.send_request(request).await?.status() {
            StatusCode::SWITCHING_PROTOCOLS => Ok(()),
            status => Err(AnyError::from(NotUpgraded(status))),
        }
    };
    let released = async { Ok(connection.without_shutdown().await?) };
    let ((), parts) = tokio::try_join!(answered, released)?;
    // The relay says nothing until it is spoken to, so hyper has read no more than its response.
    Ok(parts.io.into_inner())
}
