//! A link's one stream of [frames](presence_proto::frame), whatever carries it.

pub mod light;
mod websocket;

use std::time::Duration;

use bytes::Bytes;
use presence_proto::frame::TooLarge;
use presence_proto::link::{Control, MAX_MESSAGE_BYTES, Message};
use presence_proto::record::RecordError;
use presence_proto::text::Line;
use tokio::time::timeout;

pub use self::websocket::Stream;

/// This is enough for any sane token and for a relay's proofs. It is also the most that a stranger
/// can make us allocate.
const MAX_GREETING_BYTES: usize = 4096;
/// How long a closing link waits for the other end to read its last messages.
pub(crate) const LINGER: Duration = Duration::from_secs(1);

#[derive(Debug, thiserror::Error)]
pub enum WireError {
    #[error("{0}")]
    Lost(String),
    #[error("a message of {length} bytes is over the limit of {limit}")]
    TooLarge { length: usize, limit: usize },
    #[error("a message cannot be read: {0}")]
    Unreadable(#[from] RecordError),
    #[error("the other end does not speak this version of the protocol")]
    Unexpected,
}

impl WireError {
    pub fn lost(error: impl std::error::Error) -> Self {
        Self::Lost(root_cause(&error))
    }

    pub(crate) fn ended() -> Self {
        Self::Lost("the stream has ended".into())
    }

    pub(crate) fn too_large(frame: TooLarge, limit: usize) -> Self {
        Self::TooLarge {
            length: frame.length,
            limit,
        }
    }
}

/// The text of the innermost error, which names what happened without the layers that passed it on.
/// It is cleaned, since it may repeat a peer's text.
pub(crate) fn root_cause(mut error: &dyn std::error::Error) -> String {
    while let Some(source) = error.source() {
        error = source;
    }
    Line::from(error.to_string()).to_string()
}

/// A connection with its stream open.
pub struct Wire<R, W> {
    pub reader: R,
    pub writer: W,
}

pub trait ReadFrames: Send {
    fn frame_within(
        &mut self,
        limit: usize,
    ) -> impl Future<Output = Result<Bytes, WireError>> + Send;

    /// The next encoded message.
    fn frame(&mut self) -> impl Future<Output = Result<Bytes, WireError>> + Send {
        self.frame_within(MAX_MESSAGE_BYTES)
    }

    /// Reads the next message of the greeting, which comes before any record.
    fn greeting(&mut self) -> impl Future<Output = Result<Control, WireError>> + Send {
        async {
            match Message::decode(&self.frame_within(MAX_GREETING_BYTES).await?)?.0 {
                Some(Message::Control(control)) => Ok(control),
                _ => Err(WireError::Unexpected),
            }
        }
    }
}

pub trait WriteFrames: Send + Sync {
    /// Writes encoded messages in one piece, so that they share packets. Writing none keeps a light link alive.
    fn write(&mut self, messages: &[Bytes]) -> impl Future<Output = Result<(), WireError>> + Send;

    /// Ends the stream and waits for the other end to hang up, which proves that it read everything.
    fn close(&mut self) -> impl Future<Output = ()> + Send;

    /// Only a light link needs keep-alives from us, and lets another task write to it.
    fn as_light(&self) -> Option<&light::Writer>;

    fn control(&mut self, control: Control) -> impl Future<Output = Result<(), WireError>> + Send {
        async move { self.write(&[Message::Control(control).encode()]).await }
    }

    /// Closes, and waits no longer than a link may linger.
    fn finish(&mut self) -> impl Future<Output = ()> + Send {
        async {
            // The future is boxed, so that a link holds the memory for closing only while it
            // closes.
            let _ = Box::pin(timeout(LINGER, self.close())).await;
        }
    }
}
