//! A WebSocket that holds no buffer while nothing passes.
//!
//! The library gives each WebSocket 8 KiB to read into, which is nearly as much as all else that a relay
//! keeps for a link. Between messages it has no state, so we then keep only the stream, and make a new
//! one around it when there is work.

use std::future::poll_fn;
use std::io::{self, IoSlice};
use std::pin::Pin;
use std::sync::{Arc, Mutex};
use std::task::{Context, Poll, ready};

use futures_util::{SinkExt, StreamExt};
use presence_proto::light::MAX_CHUNK_BYTES;
use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};
use tokio_websockets::{ClientBuilder, Limits, Message, Payload, ServerBuilder, WebSocketStream};

use super::WireError;

/// What a light link runs on: TCP, perhaps with TLS, perhaps through a proxy.
pub trait Stream: AsyncRead + AsyncWrite + Send + Unpin {}

impl<T: AsyncRead + AsyncWrite + Send + Unpin> Stream for T {}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Side {
    Node,
    Relay,
}

/// The reader and the writer of a link each have a clone.
#[derive(Clone)]
pub(super) struct WebSocket(Arc<Mutex<State>>);

struct State {
    side: Side,
    /// Exactly one of `resting` and `working` is present.
    resting: Option<Counted>,
    working: Option<Box<WebSocketStream<Counted>>>,
    /// The library may hold something that is not written yet, such as the answer to a ping.
    unflushed: bool,
    owes_pong: bool,
    /// The library knows that the link is ending, and must not forget it.
    ending: bool,
}

impl WebSocket {
    pub fn new(stream: Box<dyn Stream>, side: Side) -> Self {
        let resting = Some(Counted {
            stream,
            unparsed: 0,
        });
        let state = State {
            side,
            resting,
            working: None,
            unflushed: false,
            owes_pong: false,
            ending: false,
        };
        Self(Arc::new(Mutex::new(state)))
    }

    /// The next binary message.
    pub fn receive(&self) -> impl Future<Output = Result<Payload, WireError>> {
        poll_fn(|cx| self.with(|state| state.poll_receive(cx)))
    }

    /// Queues the chunks at once, in order. The future writes them.
    pub fn send<C: IntoIterator<Item = Vec<u8>>>(
        &self,
        chunks: C,
    ) -> impl Future<Output = Result<(), WireError>> + use<'_, C> {
        let mut refused = self.with(|state| {
            state.unflushed = true;
            let socket = state.socket();
            chunks
                .into_iter()
                .find_map(|chunk| socket.start_send_unpin(Message::binary(chunk)).err())
        });
        poll_fn(move |cx| match refused.take() {
            Some(error) => Poll::Ready(Err(WireError::lost(error))),
            None => self.with(|state| state.poll_flush(cx)),
        })
    }

    /// Reads on until the other end has closed too. With unread data, TCP would discard what we sent last.
    pub async fn close(&self) {
        self.with(|state| state.ending = true);
        let _ = poll_fn(|cx| self.with(|state| state.socket().poll_close_unpin(cx))).await;
    }

    fn with<T>(&self, act: impl FnOnce(&mut State) -> T) -> T {
        let mut state = self.0.lock().expect("a panic ends the link's task");
        let result = act(&mut state);
        let may_rest = !state.unflushed && !state.ending;
        if let Some(socket) = state
            .working
            .take_if(|socket| may_rest && socket.get_ref().unparsed == 0)
        {
            state.resting = Some(socket.into_inner());
        }
        result
    }
}

impl State {
    fn socket(&mut self) -> &mut WebSocketStream<Counted> {
        self.working.get_or_insert_with(|| {
            let stream = self
                .resting
                .take()
                .expect("it rests while it does not work");
            let limits = Limits::default().max_payload_len(Some(MAX_CHUNK_BYTES));
            Box::new(match self.side {
                Side::Node => ClientBuilder::new().limits(limits).take_over(stream),
                Side::Relay => ServerBuilder::new().limits(limits).serve(stream),
            })
        })
    }

    fn poll_receive(&mut self, cx: &mut Context) -> Poll<Result<Payload, WireError>> {
        loop {
            // The pong goes first, or an end that pings and never reads would fill our memory with
            // pongs.
            if self.owes_pong {
                ready!(self.poll_flush(cx))?;
            }
            let message = match ready!(self.socket().poll_next_unpin(cx)) {
                Some(Ok(message)) if !message.is_close() && !message.is_text() => message,
                last => {
                    self.ending = true;
                    let error = match last {
                        Some(Err(error)) => WireError::lost(error),
                        _ => WireError::ended(),
                    };
                    return Poll::Ready(Err(error));
                }
            };
            let parsed = least_wire_bytes(message.as_payload().len(), self.side);
            self.socket().get_mut().unparsed -= parsed;
            if message.is_binary() {
                return Poll::Ready(Ok(message.into_payload()));
            }
            self.owes_pong = message.is_ping();
            self.unflushed |= self.owes_pong;
        }
    }

    fn poll_flush(&mut self, cx: &mut Context) -> Poll<Result<(), WireError>> {
        ready!(self.socket().poll_flush_unpin(cx)).map_err(WireError::lost)?;
        self.unflushed = false;
        self.owes_pong = false;
        Poll::Ready(Ok(()))
    }
}

/// The bytes that a message takes as a single frame, by RFC 6455. A message that a proxy has cut
/// into several frames takes more. That WebSocket then keeps its buffer for good, but nothing is
/// lost.
fn least_wire_bytes(payload: usize, reader: Side) -> usize {
    let length = if payload < 126 { 2 } else { 4 };
    let mask = if reader == Side::Relay { 4 } else { 0 };
    length + mask + payload
}

/// A stream that counts the bytes in the library's buffer, so that we know when it is safe to drop.
struct Counted {
    stream: Box<dyn Stream>,
    /// Bytes that the library has read, less those that it has given back as messages.
    unparsed: usize,
}

impl AsyncRead for Counted {
    fn poll_read(
        mut self: Pin<&mut Self>,
        cx: &mut Context,
        buffer: &mut ReadBuf,
    ) -> Poll<io::Result<()>> {
        let before = buffer.filled().len();
        ready!(Pin::new(&mut self.stream).poll_read(cx, buffer))?;
        self.unparsed = self.unparsed.saturating_add(buffer.filled().len() - before);
        Poll::Ready(Ok(()))
    }
}

impl AsyncWrite for Counted {
    fn poll_write(
        mut self: Pin<&mut Self>,
        cx: &mut Context,
        bytes: &[u8],
    ) -> Poll<io::Result<usize>> {
        Pin::new(&mut self.stream).poll_write(cx, bytes)
    }

    /// The parts are mostly one small frame, and joining them costs less than the kernel's `writev`.
    fn poll_write_vectored(
        self: Pin<&mut Self>,
        cx: &mut Context,
        parts: &[IoSlice],
    ) -> Poll<io::Result<usize>> {
        let mut joined = Vec::with_capacity(parts.iter().map(|part| part.len()).sum());
        for part in parts {
            joined.extend_from_slice(part);
        }
        self.poll_write(cx, &joined)
    }

    fn is_write_vectored(&self) -> bool {
        true
    }

    fn poll_flush(mut self: Pin<&mut Self>, cx: &mut Context) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream).poll_flush(cx)
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, cx: &mut Context) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream).poll_shutdown(cx)
    }
}

#[cfg(test)]
mod tests;
