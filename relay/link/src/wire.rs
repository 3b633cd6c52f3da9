//! A link's one stream, which carries [frames](presence_proto::frame).

use std::time::Duration;

use bytes::Bytes;
use iroh::endpoint::{Connection, RecvStream, SendStream};
use presence_proto::frame::{self, Deframer};
use presence_proto::identity::MachineKey;
use presence_proto::link::{Control, MAX_MESSAGE_BYTES, Message};
use presence_proto::record::RecordError;
use tokio::time::timeout;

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
}

/// A connection with its stream open.
pub struct Wire {
    pub reader: Reader,
    pub writer: Writer,
}

pub struct Reader {
    stream: RecvStream,
    frames: Deframer,
}

pub struct Writer {
    stream: SendStream,
    connection: Connection,
}

impl Wire {
    /// The dialling end. The other end sees the stream once something is written to it.
    pub async fn open(connection: Connection) -> Result<Self, WireError> {
        Ok(Self::new(connection.open_bi().await.map_err(WireError::lost)?, connection))
    }

    pub async fn accept(connection: Connection) -> Result<Self, WireError> {
        Ok(Self::new(connection.accept_bi().await.map_err(WireError::lost)?, connection))
    }

    fn new((stream, incoming): (SendStream, RecvStream), connection: Connection) -> Self {
        let reader = Reader { stream: incoming, frames: Deframer::default() };
        Self { reader, writer: Writer { stream, connection } }
    }

    /// The key that the handshake has proved.
    pub fn peer(&self) -> MachineKey {
        MachineKey(*self.writer.connection.remote_id().as_bytes())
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
        loop {
            let read = self.stream.read(self.frames.space()).await.map_err(WireError::lost)?;
            let count = read.ok_or_else(|| WireError::Lost("the stream has ended".into()))?;
            match self.frames.advance(count, limit) {
                Ok(Some(message)) => return Ok(message),
                Ok(None) => {}
                Err(frame) => return Err(WireError::TooLarge { length: frame.length, limit }),
            }
        }
    }
}

impl Writer {
    pub async fn control(&mut self, control: Control) -> Result<(), WireError> {
        self.write(&[Message::Control(control).encode()]).await
    }

    /// Writes encoded messages in one piece, so that they share packets.
    pub async fn write(&mut self, messages: &[Bytes]) -> Result<(), WireError> {
        self.stream.write_chunk(frame::encode(messages)).await.map_err(WireError::lost)
    }

    /// Ends the stream and waits for the other end to hang up, which proves that it read everything.
    pub async fn finish(&mut self) {
        if self.stream.finish().is_ok() {
            let _ = timeout(LINGER, self.connection.closed()).await;
        }
    }
}

impl Drop for Writer {
    fn drop(&mut self) {
        self.connection.close(0u8.into(), b"");
    }
}
