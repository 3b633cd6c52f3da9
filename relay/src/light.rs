//! Takes requests for a light link from the HTTP port.

use std::net::IpAddr;
use std::sync::Arc;

use axum::body::Body;
use axum::http::header::{
    CONNECTION, SEC_WEBSOCKET_ACCEPT, SEC_WEBSOCKET_KEY, SEC_WEBSOCKET_VERSION, UPGRADE,
};
use axum::http::{HeaderMap, Request, Response, StatusCode};
use axum::response::IntoResponse;
use hyper::body::Incoming;
use hyper::upgrade::OnUpgrade;
use hyper_util::rt::TokioIo;
use iroh_relay::server::streams::MaybeTlsStream;
use presence_link::wire::{Stream, Wire, WireError};
use presence_proto::identity::ExchangeKey;
use presence_proto::light::RelaySecret;
use sha1::{Digest, Sha1};

use crate::admission::Source;
use crate::links::Acceptor;

/// RFC 6455 has the server hash this with the client's nonce.
const WEBSOCKET_GUID: &[u8] = b"258EAFA5-E914-47DA-95CA-C5AB0DC85B11";

#[derive(Clone)]
pub struct Light {
    secret: Arc<RelaySecret>,
    acceptor: Arc<Acceptor>,
}

impl Light {
    pub fn new(acceptor: Arc<Acceptor>) -> Self {
        Self { secret: RelaySecret::generate(&mut rand::rng()).into(), acceptor }
    }

    pub fn key(&self) -> ExchangeKey {
        self.secret.key()
    }

    pub fn upgrade(&self, request: Request<Incoming>, client: IpAddr) -> Response<Body> {
        let Some(accept) = websocket_accept(request.headers()) else {
            let advice = "This is for a WebSocket. Let proxies on the way pass upgrades of this path.\n";
            return (StatusCode::UPGRADE_REQUIRED, [(UPGRADE, "websocket")], advice).into_response();
        };
        let Some(place) = self.acceptor.place(Source::light(client)) else {
            return (StatusCode::TOO_MANY_REQUESTS, [(CONNECTION, "close")]).into_response();
        };
        let (upgrade, secret) = (hyper::upgrade::on(request), self.secret.clone());
        self.acceptor
            .spawn(place, async move { Wire::accept_light(stream_of(upgrade).await?, &secret).await });
        let headers = [(CONNECTION, "upgrade"), (UPGRADE, "websocket"), (SEC_WEBSOCKET_ACCEPT, &accept)];
        (StatusCode::SWITCHING_PROTOCOLS, headers).into_response()
    }
}

/// `None` unless the headers ask for a WebSocket.
fn websocket_accept(headers: &HeaderMap) -> Option<String> {
    let says =
        |name, value: &[u8]| headers.get(name).is_some_and(|it| it.as_bytes().eq_ignore_ascii_case(value));
    let nonce = headers.get(SEC_WEBSOCKET_KEY)?.as_bytes();
    (says(UPGRADE, b"websocket") && says(SEC_WEBSOCKET_VERSION, b"13"))
        .then(|| data_encoding::BASE64.encode(&Sha1::digest([nonce, WEBSOCKET_GUID].concat())))
}

/// The bare stream, without hyper's buffer or, for plain HTTP, the room for a TLS session.
async fn stream_of(upgrade: OnUpgrade) -> Result<Box<dyn Stream>, WireError> {
    let upgraded = upgrade.await.map_err(WireError::lost)?;
    let parts = upgraded.downcast::<TokioIo<MaybeTlsStream>>().expect("the HTTP server serves this type");
    match parts.io.into_inner() {
        // A client must wait for the response before it speaks.
        _ if !parts.read_buf.is_empty() => Err(WireError::Unexpected),
        MaybeTlsStream::Plain(stream) => Ok(Box::new(stream)),
        stream => Ok(Box::new(stream)),
    }
}
