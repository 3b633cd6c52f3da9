//! The stream of a light link: [`presence_proto::light`] over a WebSocket, and the watch for silence.

use std::sync::{Arc, LazyLock, Mutex};
use std::time::{Duration, UNIX_EPOCH};

use bytes::Bytes;
use futures_util::FutureExt;
use presence_proto::frame;
use presence_proto::identity::{ExchangeKey, MachineKey};
use presence_proto::light::{Channel, Dialling, Opener, RelaySecret, Sealer};
use tokio::task::unconstrained;
use tokio::time::{Instant, timeout};

use super::websocket::{Side, Stream, WebSocket};
use super::{Half, Wire, WireError};

/// An end that has said nothing for this long sends a keep-alive. Those are most of an idle relay's work.
const USUAL_SILENCE: Duration = Duration::from_secs(5);
/// The other end then gives the link up. Until then a node's peers show it as live, and TCP can make
/// up for lost packets.
const FATAL_SILENCE: Duration = Duration::from_secs(9);
/// Keep-alives leave at multiples of this on the clock, so that those of many links share their wake-ups.
const KEEP_ALIVE_GRID: Duration = Duration::from_millis(100);
/// One moment, and what the clock read then.
static GRID_ORIGIN: LazyLock<(Instant, Duration)> =
    LazyLock::new(|| (Instant::now(), UNIX_EPOCH.elapsed().unwrap_or_default()));

impl Wire {
    /// The node's end of a light link, on a stream that has just been upgraded to a WebSocket.
    /// [`Self::peer`] is then the bytes of `relay`.
    pub async fn open_light(
        stream: Box<dyn Stream>,
        relay: ExchangeKey,
        signing_secret: &[u8; 32],
    ) -> Result<Self, WireError> {
        let socket = WebSocket::new(stream, Side::Node);
        let (dialling, first) = Dialling::begin(relay, &mut rand::rng());
        socket.send([first]).await?;
        let answer = socket.receive().await?;
        let (channel, proof) = dialling.finish(&answer, signing_secret).map_err(WireError::lost)?;
        socket.send([proof]).await?;
        Ok(Self::light(socket, channel, MachineKey(relay.0)))
    }

    /// The relay's end of the same.
    pub async fn accept_light(stream: Box<dyn Stream>, secret: &RelaySecret) -> Result<Self, WireError> {
        let socket = WebSocket::new(stream, Side::Relay);
        let first = socket.receive().await?;
        let (answering, answer) = secret.answer(&first, &mut rand::rng()).map_err(WireError::lost)?;
        socket.send([answer]).await?;
        let (channel, peer) = answering.finish(&socket.receive().await?).map_err(WireError::lost)?;
        Ok(Self::light(socket, channel, peer))
    }

    fn light(socket: WebSocket, channel: Channel, peer: MachineKey) -> Self {
        let reader = Reader { socket: socket.clone(), opener: channel.opener };
        let writer = Writer { socket, sealer: Mutex::new(channel.sealer).into() };
        Self {
            reader: super::Reader(Half::Light(reader)),
            writer: super::Writer { half: Half::Light(writer), peer },
        }
    }
}

pub(super) struct Reader {
    socket: WebSocket,
    opener: Opener,
}

impl Reader {
    pub async fn frame(&mut self, limit: usize) -> Result<Bytes, WireError> {
        loop {
            if let Some(message) =
                self.opener.frame(limit).map_err(|frame| WireError::too_large(frame, limit))?
            {
                return Ok(message);
            }
            let chunk = timeout(FATAL_SILENCE, self.socket.receive()).await;
            let chunk = chunk.map_err(|_| WireError::Lost("the other end has fallen silent".into()))??;
            // The network's doing, and not the sender's, so it is no reason for a refusal.
            self.opener.open(&chunk).map_err(WireError::lost)?;
        }
    }
}

#[derive(Clone)]
pub(crate) struct Writer {
    socket: WebSocket,
    sealer: Arc<Mutex<Sealer>>,
}

impl Writer {
    /// The messages are queued at once, and the future writes them. None make a keep-alive.
    pub(super) fn write(&self, messages: &[Bytes]) -> impl Future<Output = Result<(), WireError>> {
        let mut sealer = self.sealer.lock().expect("no holder panics");
        let chunks = match messages {
            [] => vec![sealer.keep_alive()],
            _ => sealer.seal(&frame::encode(messages)).collect(),
        };
        self.socket.send(chunks)
    }

    /// False if not all could be written without waiting. The rest then goes with the next write.
    pub fn write_now(&self, messages: &[Bytes]) -> bool {
        // The caller's task may have used up its turn, which says nothing about this socket.
        matches!(unconstrained(self.write(messages)).now_or_never(), Some(Ok(())))
    }

    pub(super) async fn finish(&self) {
        self.socket.close().await;
    }
}

pub(super) fn keep_alive_after(written_at: Instant) -> Instant {
    let (began, clock) = *GRID_ORIGIN;
    let due = (written_at + USUAL_SILENCE).duration_since(began);
    let past_the_grid = (clock + due).as_nanos() % KEEP_ALIVE_GRID.as_nanos();
    began + due - Duration::from_nanos(past_the_grid as u64)
}
