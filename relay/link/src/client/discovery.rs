//! Finds out what answers at a relay's URL.

use std::net::SocketAddr;
use std::time::Duration;

use presence_proto::relay::page::{self, Page, Udp};
use reqwest::{Client, Proxy, Response, StatusCode, redirect};
use tokio::net::lookup_host;
use url::Url;

use super::proxy;
use super::wording::quoted;
use crate::endpoint::root_cause;

/// Short, because a request that hangs through the end of an outage delays the next.
const REQUEST_TIMEOUT: Duration = Duration::from_secs(4);
/// Far above any real page, and keeps a wrong URL from filling memory.
const MAX_PAGE_BYTES: usize = 4096;

pub(super) enum Found {
    Presence { page: Page, version: String },
    Stock,
}

/// The error names cause and remedy.
pub(super) async fn discover(url: &Url, tls: rustls::ClientConfig) -> Result<Found, String> {
    let proxy = proxy::for_url(url);
    let explain = |error: reqwest::Error| explain(&error, proxy.is_some());
    // A redirect would lead to a host that nobody configured.
    let mut builder = Client::builder()
        .tls_backend_preconfigured(tls)
        .redirect(redirect::Policy::none())
        .timeout(REQUEST_TIMEOUT)
        .no_proxy();
    if let Some(proxy) = &proxy {
        builder = builder.proxy(Proxy::all(proxy.clone()).map_err(explain)?);
    }
    let client = builder.build().map_err(explain)?;
    let get = |path| {
        let mut url = url.clone();
        url.set_path(path);
        client.get(url).send()
    };

    let response = get(page::PATH).await.map_err(explain)?;
    let not_a_relay = || "the server there is not a relay; check the URL".to_owned();
    match response.status() {
        StatusCode::OK => read_page(response).await.map_err(explain)?.ok_or_else(not_a_relay),
        StatusCode::NOT_FOUND => {
            let probe = get(iroh_relay::http::RELAY_PROBE_PATH).await.map_err(explain)?;
            probe.status().is_success().then_some(Found::Stock).ok_or_else(not_a_relay)
        }
        status if status.is_redirection() => {
            Err(format!("it answers {status}; give the URL that it redirects to, such as its https:// form"))
        }
        // From a proxy in front of the relay.
        StatusCode::TOO_MANY_REQUESTS => {
            Err("it has too many connections from this address; ask its operator to raise the limit".into())
        }
        status => Err(format!("it answers {status}; check the URL, and that the relay is running")),
    }
}

async fn read_page(mut response: Response) -> reqwest::Result<Option<Found>> {
    let mut body = Vec::new();
    while let Some(chunk) = response.chunk().await? {
        body.extend_from_slice(&chunk);
        if body.len() > MAX_PAGE_BYTES {
            return Ok(None);
        }
    }
    Ok(Page::decode(&body).map(|page| Found::Presence { page, version: page::version(&body) }))
}

fn explain(error: &reqwest::Error, proxied: bool) -> String {
    let cause = if error.is_timeout() { "it does not answer".to_owned() } else { root_cause(error) };
    if cause.contains("certificate") {
        // It may list the names in the certificate, which the server chose.
        return format!(
            "{}; renew its certificate, or add the issuer to this system's CA certificates or SSL_CERT_FILE",
            quoted(&cause)
        );
    }
    let remedy = if proxied {
        "check the URL, and the proxy in HTTPS_PROXY, HTTP_PROXY and NO_PROXY"
    } else {
        "check the URL, and that the relay is running"
    };
    format!("{cause}; {remedy}")
}

/// Empty when the name does not resolve here, as is usual behind a proxy.
pub(super) async fn udp_addresses(url: &Url, udp: Udp) -> Vec<SocketAddr> {
    if let Some(ip) = udp.ip {
        return vec![(ip, udp.port).into()];
    }
    let host = format!("{}:{}", url.host_str().unwrap_or_default(), udp.port);
    lookup_host(host).await.map(Iterator::collect).unwrap_or_default()
}
