//! Finds out what answers at a relay's URL.

use std::time::Duration;

use presence_proto::relay::page::{self, Offer, Page};
use reqwest::{Client, Proxy, Response, StatusCode, redirect};
use url::Url;

use super::proxy;
use super::wording::quoted;
use crate::endpoint::root_cause;

/// Short, because a request that hangs through the end of an outage delays the next.
const REQUEST_TIMEOUT: Duration = Duration::from_secs(4);
/// Far above any real page, and keeps a wrong URL from filling memory.
const MAX_PAGE_BYTES: usize = 4096;

pub(super) const CROWDED: &str =
    "it has too many connections, in all or from this address; ask its operator to raise the limit";

pub(super) enum Found {
    Presence(Box<Hub>),
    Stock,
}

/// A Presence relay, as its page describes it.
pub(super) struct Hub {
    /// The URL below which the page was found.
    pub base: Url,
    pub page: Page,
    pub offer: Offer,
    pub version: String,
}

/// `path` begins with a slash.
pub(super) fn below(base: &Url, path: &str) -> Url {
    let mut url = base.clone();
    url.set_path(&format!("{}{path}", base.path().trim_end_matches('/')));
    url.set_fragment(None);
    url
}

/// The error names cause and remedy.
pub(super) async fn discover(url: &Url, tls: &rustls::ClientConfig) -> Result<Found, String> {
    let proxy = proxy::for_url(url);
    let explain = |error: reqwest::Error| explain(&error, proxy.is_some());
    // A redirect would lead to a host that nobody configured.
    let mut builder = Client::builder()
        .tls_backend_preconfigured(tls.clone())
        .redirect(redirect::Policy::none())
        .timeout(REQUEST_TIMEOUT)
        .no_proxy();
    if let Some(proxy) = &proxy {
        builder = builder.proxy(Proxy::all(proxy.clone()).map_err(explain)?);
    }
    let client = builder.build().map_err(explain)?;
    let get = |base, path| client.get(below(base, path)).send();
    let mut root = url.clone();
    root.set_path("/");

    // Version 0.1.0 ignored a URL's path, so one that leads nowhere must still find the relay at the root.
    let mut refusal_at_path = None;
    if *url != root {
        let response = get(url, page::PATH).await.map_err(explain)?;
        refusal_at_path =
            Some(response.status()).filter(|it| ![StatusCode::OK, StatusCode::NOT_FOUND].contains(it));
        if response.status().is_server_error() {
            return Err(unexpected(response.status()));
        }
        if let Some(found) = read_page(response, url).await.map_err(explain)? {
            return Ok(found);
        }
    }
    let response = get(&root, page::PATH).await.map_err(explain)?;
    let not_a_relay = || "the server there is not a relay; check the URL".to_owned();
    if let Some(status) = refusal_at_path {
        // Something serves that path, so `/ping` at the root is another application's, which must not get the token.
        return read_page(response, &root).await.map_err(explain)?.ok_or_else(|| unexpected(status));
    }
    match response.status() {
        StatusCode::OK => read_page(response, &root).await.map_err(explain)?.ok_or_else(not_a_relay),
        StatusCode::NOT_FOUND => {
            let probe = get(&root, iroh_relay::http::RELAY_PROBE_PATH).await.map_err(explain)?;
            probe.status().is_success().then_some(Found::Stock).ok_or_else(not_a_relay)
        }
        status => Err(unexpected(status)),
    }
}

fn unexpected(status: StatusCode) -> String {
    match status {
        _ if status.is_redirection() => {
            format!("it answers {status}; give the URL that it redirects to, such as its https:// form")
        }
        // From a proxy in front of the relay.
        StatusCode::TOO_MANY_REQUESTS => CROWDED.into(),
        _ => format!("it answers {status}; check the URL, and that the relay is running"),
    }
}

async fn read_page(mut response: Response, base: &Url) -> reqwest::Result<Option<Found>> {
    let mut body = Vec::new();
    while let Some(chunk) = response.chunk().await? {
        body.extend_from_slice(&chunk);
        if body.len() > MAX_PAGE_BYTES {
            return Ok(None);
        }
    }
    let hub =
        |page| Hub { base: base.clone(), page, offer: Offer::decode(&body), version: page::version(&body) };
    Ok(Page::decode(&body).map(|page| Found::Presence(hub(page).into())))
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
    let remedy = if cause.contains("invalid HTTP version") {
        "check the URL, which may have to begin with https://"
    } else if proxied {
        "check the URL, and the proxy in HTTPS_PROXY, HTTP_PROXY and NO_PROXY"
    } else {
        "check the URL, and that the relay is running"
    };
    format!("{cause}; {remedy}")
}
