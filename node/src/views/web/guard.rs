//! Keeps out other users of this machine, and other sites in this user's browser.

use axum::extract::{Request, State};
use axum::http::uri::Authority;
use axum::http::{HeaderName, StatusCode, header};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use subtle::ConstantTimeEq;

/// The page may run only our own files and connect only to us, and no string can become markup.
const POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; \
    connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; \
    require-trusted-types-for 'script'";
const HEADERS: [(HeaderName, &str); 4] = [
    (header::CONTENT_SECURITY_POLICY, POLICY),
    (header::CACHE_CONTROL, "no-store"),
    (header::REFERRER_POLICY, "no-referrer"),
    (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
];
/// Any other name may be a site that has pointed its DNS at us. Any port will do, for `ssh -L`.
const HOSTS: [&str; 3] = ["127.0.0.1", "localhost", "[::1]"];

/// The secret that admits a browser. It is part of the path, because a cookie would also be sent to
/// every other port of this host.
#[derive(Clone)]
pub struct Token(String);

impl Token {
    pub fn random() -> Self {
        Self(format!("/{}/", hex::encode(rand::random::<[u8; 16]>())))
    }

    /// Returns the path under which everything is served.
    pub fn folder(&self) -> &str {
        &self.0
    }

    fn begins(&self, path: &str) -> bool {
        let token = self.0.trim_end_matches('/').as_bytes();
        path.as_bytes()
            .get(..token.len())
            .is_some_and(|start| start.ct_eq(token).into())
    }
}

pub async fn admit(State(token): State<Token>, request: Request, next: Next) -> Response {
    let host = request
        .headers()
        .get(header::HOST)
        .and_then(|host| Authority::try_from(host.as_bytes()).ok());
    let refuse = |why: &'static str| (StatusCode::FORBIDDEN, why).into_response();
    let response = if !host.is_some_and(|host| HOSTS.contains(&host.host())) {
        refuse(
            "This page is served only as 127.0.0.1 or localhost. Open the address that `presence web` printed.\n",
        )
    } else if !token.begins(request.uri().path()) {
        refuse(
            "The token is missing or wrong. Open the whole address that `presence web` printed.\n",
        )
    } else {
        next.run(request).await
    };
    (HEADERS, response).into_response()
}
