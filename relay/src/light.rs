//! Accepts light links, which are the encrypted WebSocket connections from nodes to this relay.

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
use presence_link::wire::{Stream, WireError, light};
use presence_proto::identity::ExchangeKey;
use presence_proto::light::RelaySecret;
use sha1::{Digest, Sha1};

use crate::links::Acceptor;

/// RFC 6455 has the server hash this with the client's nonce.
const WEBSOCKET_GUID: &[u8] = b"258EAFA5-E914-47DA-95CA-C5AB0DC85B11";

pub struct Light {
    secret: Arc<RelaySecret>,
    acceptor: Arc<Acceptor>,
}

impl Light {
    pub fn new(acceptor: Arc<Acceptor>) -> Self {
        Self {
            secret: RelaySecret::generate(&mut rand::rng()).into(),
            acceptor,
        }
    }

    pub fn key(&self) -> ExchangeKey {
        self.secret.key()
    }

    pub fn upgrade(&self, request: Request<Incoming>, client: IpAddr) -> Response<Body> {
        let Some(accept) = websocket_accept(request.headers()) else {
            let advice =
                "This is for a WebSocket. Let proxies on the way pass upgrades of this path.\n";
            return (
                StatusCode::UPGRADE_REQUIRED,
                [(UPGRADE, "websocket")],
                advice,
            )
                .into_response();
        };
        let Some(arrival) = self.acceptor.arrive(client) else {
            return (StatusCode::TOO_MANY_REQUESTS, [(CONNECTION, "close")]).into_response();
        };
        let upgrade = hyper::upgrade::on(request);
        let secret = self.secret.clone();
        self.acceptor.spawn(arrival, async move {
            light::accept(stream_of(upgrade).await?, &secret).await
        });
        let headers = [
            (CONNECTION, "upgrade"),
            (UPGRADE, "websocket"),
            (SEC_WEBSOCKET_ACCEPT, &accept),
        ];
        (StatusCode::SWITCHING_PROTOCOLS, headers).into_response()
    }
}

/// The value of `Sec-WebSocket-Accept`, or `None` unless the headers ask for a WebSocket.
fn websocket_accept(headers: &HeaderMap) -> Option<String> {
    let says = |name, value: &[u8]| {
        headers
            .get(name)
            .is_some_and(|header| header.as_bytes().eq_ignore_ascii_case(value))
    };
    let nonce = headers.get(SEC_WEBSOCKET_KEY)?.as_bytes();
    if !says(UPGRADE, b"websocket") || !says(SEC_WEBSOCKET_VERSION, b"13") {
        return None;
    }
    let digest = Sha1::digest([nonce, WEBSOCKET_GUID].concat());
    Some(data_encoding::BASE64.encode(&digest))
}

/// The bare stream, without hyper's buffer.
async fn stream_of(upgrade: OnUpgrade) -> Result<Box<dyn Stream>, WireError> {
    let upgraded = upgrade.await.map_err(WireError::lost)?;
    let parts = upgraded
        .downcast::<TokioIo<Box<dyn Stream>>>()
        .expect("the HTTP server serves this type");
    // A client must wait for the response before it speaks.
    if !parts.read_buf.is_empty() {
        return Err(WireError::Unexpected);
    }
    Ok(parts.io.into_inner())
}
