//! The stream of a light link: [`presence_proto::light`] over a WebSocket, and the watch for silence.

use std::sync::{Arc, LazyLock, Mutex};
use std::time::{Duration, UNIX_EPOCH};

use bytes::Bytes;
use futures_util::FutureExt;
use presence_proto::frame;
use presence_proto::identity::{ExchangeKey, MachineKey};
use presence_proto::light::{Binding, Channel, Dialling, Opener, RelaySecret, Sealer};
use tokio::task::unconstrained;
use tokio::time::{Instant, timeout};

use super::websocket::{Side, Stream, WebSocket};
use super::{ReadFrames, Wire, WireError, WriteFrames};

/// An end that has said nothing for this long sends a keep-alive. Those are most of an idle relay's work.
const USUAL_SILENCE: Duration = Duration::from_secs(5);
/// A link is given up after this much silence. Until then a node's peers show it as live, and TCP
/// can make up for lost packets.
const FATAL_SILENCE: Duration = Duration::from_secs(9);
/// Keep-alives leave at multiples of this on the clock, so that those of many links share their wake-ups.
const KEEP_ALIVE_GRID: Duration = Duration::from_millis(100);
/// One instant, with the wall clock's reading at that instant.
static GRID_ORIGIN: LazyLock<(Instant, Duration)> =
    LazyLock::new(|| (Instant::now(), UNIX_EPOCH.elapsed().unwrap_or_default()));

pub type LightWire = Wire<Reader, Writer>;

/// The relay's end of a link whose handshake is done.
pub struct Accepted {
    pub wire: LightWire,
    pub binding: Binding,
    /// The key that the node has proved.
    pub peer: MachineKey,
}

/// The node's end of a light link, on a stream that has just been upgraded to a WebSocket.
pub async fn open(
    stream: Box<dyn Stream>,
    relay: ExchangeKey,
    signing_secret: &[u8; 32],
) -> Result<(LightWire, Binding), WireError> {
    let socket = WebSocket::new(stream, Side::Node);
    let (dialling, first) = Dialling::begin(relay, &mut rand::rng());
    socket.send([first]).await?;
    let answer = socket.receive().await?;
    let (channel, proof) = dialling
        .finish(&answer, signing_secret)
        .map_err(WireError::lost)?;
    socket.send([proof]).await?;
    let binding = channel.binding;
    Ok((wire(socket, channel), binding))
}

/// The relay's end of a light link, on a stream that has just been upgraded to a WebSocket.
pub async fn accept(stream: Box<dyn Stream>, secret: &RelaySecret) -> Result<Accepted, WireError> {
    let socket = WebSocket::new(stream, Side::Relay);
    let first = socket.receive().await?;
    let (answering, answer) = secret
        .answer(&first, &mut rand::rng())
        .map_err(WireError::lost)?;
    socket.send([answer]).await?;
    let (channel, peer) = answering
        .finish(&socket.receive().await?)
        .map_err(WireError::lost)?;
    Ok(Accepted {
        binding: channel.binding,
        wire: wire(socket, channel),
        peer,
    })
}

fn wire(socket: WebSocket, channel: Channel) -> LightWire {
    let reader = Reader {
        socket: socket.clone(),
        opener: channel.opener,
    };
    let writer = Writer {
        socket,
        sealer: Mutex::new(channel.sealer).into(),
    };
    Wire { reader, writer }
}

pub struct Reader {
    socket: WebSocket,
    opener: Opener,
}

impl ReadFrames for Reader {
    async fn frame_within(&mut self, limit: usize) -> Result<Bytes, WireError> {
        loop {
            if let Some(message) = self
                .opener
                .frame(limit)
                .map_err(|frame| WireError::too_large(frame, limit))?
            {
                return Ok(message);
            }
            let chunk = timeout(FATAL_SILENCE, self.socket.receive()).await;
            let chunk =
                chunk.map_err(|_| WireError::Lost("the other end has fallen silent".into()))??;
            // A damaged chunk is the network's fault and not the sender's, so it is no reason for a
            // refusal.
            self.opener.open(&chunk).map_err(WireError::lost)?;
        }
    }
}

#[derive(Clone)]
pub struct Writer {
    socket: WebSocket,
    sealer: Arc<Mutex<Sealer>>,
}

impl Writer {
    /// The messages are queued at once, and the future writes them. An empty list sends a
    /// keep-alive.
    fn send(&self, messages: &[Bytes]) -> impl Future<Output = Result<(), WireError>> {
        let mut sealer = self.sealer.lock().expect("no holder panics");
        let chunks = match messages {
            [] => vec![sealer.keep_alive()],
            _ => sealer.seal(&frame::encode(messages)).collect(),
        };
        self.socket.send(chunks)
    }

    /// Returns false if not everything could be written without waiting. The rest then goes with
    /// the next write.
    pub(crate) fn write_now(&self, messages: &[Bytes]) -> bool {
        // The caller's task may have used up its tokio budget, which says nothing about this
        // socket.
        matches!(
            unconstrained(self.send(messages)).now_or_never(),
            Some(Ok(()))
        )
    }
}

impl WriteFrames for Writer {
    async fn write(&mut self, messages: &[Bytes]) -> Result<(), WireError> {
        self.send(messages).await
    }

    async fn close(&mut self) {
        self.socket.close().await;
    }

    fn as_light(&self) -> Option<&Self> {
        Some(self)
    }
}

/// When a link must be written to again.
pub(crate) fn keep_alive_after(written_at: Instant) -> Instant {
    let (began, clock) = *GRID_ORIGIN;
    let due = (written_at + USUAL_SILENCE).duration_since(began);
    let past_the_grid = (clock + due).as_nanos() % KEEP_ALIVE_GRID.as_nanos();
    began + due - Duration::from_nanos(past_the_grid as u64)
}
