//! Binds and closes a node's endpoint.

use std::sync::Arc;
use std::time::Duration;

use iroh::Endpoint;
use iroh_relay::tls::{CaTlsConfig, default_provider};
use rustls::ClientConfig;
use tokio::time::timeout;
use url::Url;

use super::config::LinkConfig;
use super::endpoint::{EndpointSpec, LinkError};
use super::event::Bound;
use super::proxy;
use crate::wire::root_cause;

/// How long an endpoint may take to tell its peers that it closes.
pub(super) const CLOSE_TIMEOUT: Duration = Duration::from_secs(1);

fn spec(config: &LinkConfig, port: u16) -> EndpointSpec {
    let proxy = config.relays.iter().find_map(proxy::for_url);
    EndpointSpec {
        secret: config.secret,
        ip: config.bind,
        port,
        https: config.relays.iter().chain(&proxy).any(is_https),
        proxy,
    }
}

/// The system's CA certificates are loaded once, and only if something will speak HTTPS.
pub(super) fn tls(
    config: &LinkConfig,
    endpoint: Option<&Endpoint>,
) -> Result<Arc<ClientConfig>, LinkError> {
    if let Some(endpoint) = endpoint {
        return Ok(endpoint.tls_config().clone().into());
    }
    let trusted = if spec(config, 0).https {
        CaTlsConfig::system()
    } else {
        CaTlsConfig::embedded()
    };
    let tls = trusted.client_config(default_provider());
    Ok(tls
        .map_err(|error| LinkError::Certificates(root_cause(&error)))?
        .into())
}

pub(super) async fn bind(config: &LinkConfig, port: Option<u16>) -> Result<Endpoint, LinkError> {
    if let Some(port) = port
        && let Ok(endpoint) = spec(config, port).bind().await
    {
        return Ok(endpoint);
    }
    spec(config, 0).bind().await
}

pub(super) fn bound(endpoint: &Endpoint) -> Bound {
    Bound {
        // IPv4 sorts first, and is the socket that must exist.
        port: endpoint
            .bound_sockets()
            .into_iter()
            .min()
            .map_or(0, |socket| socket.port()),
        addresses: endpoint.addr().ip_addrs().copied().collect(),
    }
}

pub(super) async fn close(endpoint: Endpoint) {
    let _ = timeout(CLOSE_TIMEOUT, endpoint.close()).await;
}

pub(super) fn is_https(url: &Url) -> bool {
    url.scheme() == "https"
}
