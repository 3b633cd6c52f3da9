//! Finds out what answers at a relay's URL.

use std::time::Duration;

use presence_proto::relay::page::{self, Page, PageError};
use reqwest::{Client, Proxy, Response, StatusCode, redirect};
use url::Url;

use super::proxy;
use super::wording::quoted;
use crate::wire::root_cause;

/// The timeout is short, because a request that hangs past the end of an outage delays the next
/// one.
const REQUEST_TIMEOUT: Duration = Duration::from_secs(4);
/// This is far above any real page, and keeps a wrong URL from filling memory.
const MAX_PAGE_BYTES: usize = 4096;
/// Each proxy on the way may add headers to a response.
pub(super) const MAX_HEADERS: usize = 1000;

pub(super) const CROWDED: &str =
    "it has too many connections, in all or from this address; ask its operator to raise the limit";

pub(super) enum RelayKind {
    Presence(Page),
    Stock,
}

/// Appends `path`, which begins with a slash, to the path of `base`.
pub(super) fn below(base: &Url, path: &str) -> Url {
    let mut url = base.clone();
    url.set_path(&format!("{}{path}", base.path().trim_end_matches('/')));
    url.set_fragment(None);
    url
}

/// Asks what kind of relay is at `url`. An error's text names the cause and the remedy.
pub(super) async fn discover(url: &Url, tls: &rustls::ClientConfig) -> Result<RelayKind, String> {
    let proxy = proxy::for_url(url);
    let explain = |error: reqwest::Error| explain(&error, proxy.is_some());
    // A redirect would lead to a host that nobody configured.
    let mut builder = Client::builder()
        .tls_backend_preconfigured(tls.clone())
        .redirect(redirect::Policy::none())
        .timeout(REQUEST_TIMEOUT)
        .http1_max_headers(MAX_HEADERS)
        .no_proxy();
    if let Some(proxy) = &proxy {
        builder = builder.proxy(Proxy::all(proxy.clone()).map_err(explain)?);
    }
    let client = builder.build().map_err(explain)?;
    let get = |path| client.get(below(url, path)).send();

    let response = get(page::PATH).await.map_err(explain)?;
    match response.status() {
        StatusCode::OK => {
            let page = read_page(response).await.map_err(explain)?;
            page.map(RelayKind::Presence)
                .map_err(|error| error.to_string())
        }
        // iroh would go to the root of the host, which may belong to another application.
        StatusCode::NOT_FOUND if url.path() != "/" => {
            Err("no relay answers under that path; check the URL, which may need no path".into())
        }
        StatusCode::NOT_FOUND => {
            let probe = get(iroh_relay::http::RELAY_PROBE_PATH)
                .await
                .map_err(explain)?;
            if probe.status().is_success() {
                Ok(RelayKind::Stock)
            } else {
                Err(PageError::NoRelay.to_string())
            }
        }
        status => Err(unexpected(status)),
    }
}

fn unexpected(status: StatusCode) -> String {
    match status {
        _ if status.is_redirection() => {
            format!(
                "it answers {status}; give the URL that it redirects to, such as its https:// form"
            )
        }
        // This status comes from a proxy in front of the relay.
        StatusCode::TOO_MANY_REQUESTS => CROWDED.into(),
        _ => format!("it answers {status}; check the URL, and that the relay is running"),
    }
}

async fn read_page(mut response: Response) -> reqwest::Result<Result<Page, PageError>> {
    let mut body = Vec::new();
    while let Some(chunk) = response.chunk().await? {
        body.extend_from_slice(&chunk);
        if body.len() > MAX_PAGE_BYTES {
            return Ok(Err(PageError::NoRelay));
        }
    }
    Ok(Page::decode(&body))
}

fn explain(error: &reqwest::Error, proxied: bool) -> String {
    let cause = if error.is_timeout() {
        "it does not answer".to_owned()
    } else {
        root_cause(error)
    };
    if cause.contains("certificate") {
        // The cause is quoted, since it may list the certificate's names, which the server chose.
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
