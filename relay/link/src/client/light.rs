//! Connects a light link, which is an encrypted WebSocket, to a Presence relay.

use std::error::Error;
use std::sync::Arc;
use std::time::Duration;

use hyper_rustls::HttpsConnector;
use hyper_util::client::legacy::connect::HttpConnector;
use hyper_util::client::legacy::connect::proxy::Tunnel;
use hyper_util::client::proxy::matcher::Matcher;
use hyper_util::rt::TokioIo;
use presence_proto::identity::ExchangeKey;
use presence_proto::light::{Binding, PATH};
use reqwest::StatusCode;
use tokio::time::timeout;
use tokio_websockets::{ClientBuilder, upgrade};
use tower_service::Service;
use url::Url;

use super::discovery::{CROWDED, below};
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

fn explain(error: AnyError) -> Failure {
    let status = match error.downcast_ref() {
        Some(tokio_websockets::Error::Upgrade(upgrade::Error::DidNotSwitchProtocols(code))) => {
            StatusCode::from_u16(*code).ok()
        }
        _ => None,
    };
    match status {
        Some(StatusCode::TOO_MANY_REQUESTS) => Failure::Unreachable(CROWDED.into()),
        Some(status) => no_websocket(&format!("it answers {status}")),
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
    // The relay says nothing until it is spoken to, so the library has read no more than its response.
    let (socket, _) = ClientBuilder::new()
        .uri(url.as_str())?
        .connect_on(stream)
        .await?;
    Ok(socket.into_inner())
}
