//! The stream of a QUIC link: between two nodes, and between a node and a relay of which one is version 0.1.0.

use bytes::Bytes;
use iroh::endpoint::{Connection, RecvStream, SendStream};
use presence_proto::frame::Deframer;
use presence_proto::identity::MachineKey;

use super::{Half, Wire, WireError};

impl Wire {
    /// The dialling end of a QUIC link. The other end sees the stream once something is written to it.
    pub async fn open(connection: Connection) -> Result<Self, WireError> {
        Ok(Self::quic(connection.open_bi().await.map_err(WireError::lost)?, connection))
    }

    pub async fn accept(connection: Connection) -> Result<Self, WireError> {
        Ok(Self::quic(connection.accept_bi().await.map_err(WireError::lost)?, connection))
    }

    fn quic((stream, incoming): (SendStream, RecvStream), connection: Connection) -> Self {
        let peer = MachineKey(*connection.remote_id().as_bytes());
        Self {
            reader: super::Reader(Half::Quic(Reader { stream: incoming, frames: Deframer::default() })),
            writer: super::Writer { half: Half::Quic(Writer { stream, connection }), peer },
        }
    }
}

pub(super) struct Reader {
    stream: RecvStream,
    frames: Deframer,
}

impl Reader {
    pub async fn frame(&mut self, limit: usize) -> Result<Bytes, WireError> {
        loop {
            let read = self.stream.read(self.frames.space()).await.map_err(WireError::lost)?;
            let frame = self.frames.advance(read.ok_or_else(WireError::ended)?, limit);
            if let Some(message) = frame.map_err(|frame| WireError::too_large(frame, limit))? {
                return Ok(message);
            }
        }
    }
}

pub(super) struct Writer {
    stream: SendStream,
    connection: Connection,
}

impl Writer {
    pub async fn write(&mut self, frames: Bytes) -> Result<(), WireError> {
        self.stream.write_chunk(frames).await.map_err(WireError::lost)
    }

    pub async fn finish(&mut self) {
        if self.stream.finish().is_ok() {
            self.connection.closed().await;
        }
    }
}

impl Drop for Writer {
    fn drop(&mut self) {
        self.connection.close(0u8.into(), b"");
    }
}
