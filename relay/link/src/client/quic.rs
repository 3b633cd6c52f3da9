//! The stream of a direct link, which is one stream of a QUIC connection.

use bytes::Bytes;
use iroh::endpoint::{Connection, RecvStream, SendStream};
use presence_proto::frame::{self, Deframer};

use crate::wire::{ReadFrames, Wire, WireError, WriteFrames, light};

pub(super) type QuicWire = Wire<Reader, Writer>;

/// Opens the stream at the dialling end. The other end sees it once something is written to it.
pub(super) async fn open(connection: Connection) -> Result<QuicWire, WireError> {
    let streams = connection.open_bi().await.map_err(WireError::lost)?;
    Ok(wire(streams, connection))
}

pub(super) async fn accept(connection: Connection) -> Result<QuicWire, WireError> {
    let streams = connection.accept_bi().await.map_err(WireError::lost)?;
    Ok(wire(streams, connection))
}

fn wire((stream, incoming): (SendStream, RecvStream), connection: Connection) -> QuicWire {
    Wire {
        reader: Reader {
            stream: incoming,
            frames: Deframer::default(),
        },
        writer: Writer { stream, connection },
    }
}

pub(super) struct Reader {
    stream: RecvStream,
    frames: Deframer,
}

impl ReadFrames for Reader {
    async fn frame_within(&mut self, limit: usize) -> Result<Bytes, WireError> {
        loop {
            let read = self
                .stream
                .read(self.frames.space())
                .await
                .map_err(WireError::lost)?;
            let frame = self
                .frames
                .advance(read.ok_or_else(WireError::ended)?, limit);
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

impl WriteFrames for Writer {
    async fn write(&mut self, messages: &[Bytes]) -> Result<(), WireError> {
        if messages.is_empty() {
            return Ok(());
        }
        self.stream
            .write_chunk(frame::encode(messages))
            .await
            .map_err(WireError::lost)
    }

    async fn close(&mut self) {
        if self.stream.finish().is_ok() {
            self.connection.closed().await;
        }
    }

    fn as_light(&self) -> Option<&light::Writer> {
        None
    }
}

impl Drop for Writer {
    fn drop(&mut self) {
        self.connection.close(0u8.into(), b"");
    }
}
