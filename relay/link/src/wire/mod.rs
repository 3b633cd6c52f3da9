//! A link's one stream of [frames](presence_proto::frame), whichever kind of link carries it.

mod light;
mod quic;
mod websocket;

use std::time::Duration;

use bytes::Bytes;
use presence_proto::frame::{self, TooLarge};
use presence_proto::identity::MachineKey;
use presence_proto::link::{Control, MAX_MESSAGE_BYTES, Message};
use presence_proto::record::RecordError;
use tokio::time::{Instant, timeout};

pub(crate) use self::light::Writer as Shortcut;
pub use self::websocket::Stream;
use crate::endpoint::root_cause;

/// Room for a greeting with any sane token, and all that a stranger can make us allocate.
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

    fn ended() -> Self {
        Self::Lost("the stream has ended".into())
    }

    fn too_large(frame: TooLarge, limit: usize) -> Self {
        Self::TooLarge { length: frame.length, limit }
    }
}

/// A connection with its stream open.
pub struct Wire {
    pub reader: Reader,
    pub writer: Writer,
}

pub struct Reader(Half<light::Reader, quic::Reader>);

pub struct Writer {
    half: Half<light::Writer, quic::Writer>,
    peer: MachineKey,
}

enum Half<Light, Quic> {
    Light(Light),
    Quic(Quic),
}

impl Wire {
    /// The key that the handshake has proved.
    pub fn peer(&self) -> MachineKey {
        self.writer.peer
    }
}

impl Reader {
    /// The next encoded message.
    pub async fn frame(&mut self) -> Result<Bytes, WireError> {
        self.frame_within(MAX_MESSAGE_BYTES).await
    }

    /// The first message in either direction.
    pub async fn greeting(&mut self) -> Result<Control, WireError> {
        match Message::decode(&self.frame_within(MAX_GREETING_BYTES).await?)? {
            Some(Message::Control(control)) => Ok(control),
            _ => Err(WireError::Unexpected),
        }
    }

    async fn frame_within(&mut self, limit: usize) -> Result<Bytes, WireError> {
        match &mut self.0 {
            Half::Light(reader) => reader.frame(limit).await,
            Half::Quic(reader) => reader.frame(limit).await,
        }
    }
}

impl Writer {
    pub async fn control(&mut self, control: Control) -> Result<(), WireError> {
        self.write(&[Message::Control(control).encode()]).await
    }

    /// Writes encoded messages in one piece, so that they share packets. Writing none keeps a light link alive.
    pub async fn write(&mut self, messages: &[Bytes]) -> Result<(), WireError> {
        match &mut self.half {
            Half::Light(writer) => writer.write(messages).await,
            Half::Quic(_) if messages.is_empty() => Ok(()),
            Half::Quic(writer) => writer.write(frame::encode(messages)).await,
        }
    }

    /// Ends the stream and waits for the other end to hang up, which proves that it read everything.
    pub async fn finish(&mut self) {
        let finished = async {
            match &mut self.half {
                Half::Light(writer) => writer.finish().await,
                Half::Quic(writer) => writer.finish().await,
            }
        };
        // Boxed, so that a link does not carry the memory for its end all its life.
        let _ = Box::pin(timeout(LINGER, finished)).await;
    }

    /// When the link must be written to again. QUIC sees to that itself.
    pub(crate) fn keep_alive_after(&self, written_at: Instant) -> Option<Instant> {
        self.light().map(|_| light::keep_alive_after(written_at))
    }

    /// A second handle, by which another task can write while this one does not.
    pub(crate) fn shortcut(&self) -> Option<Shortcut> {
        self.light().cloned()
    }

    fn light(&self) -> Option<&light::Writer> {
        match &self.half {
            Half::Light(writer) => Some(writer),
            Half::Quic(_) => None,
        }
    }
}
