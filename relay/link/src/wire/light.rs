//! The stream of a light link: [`presence_proto::light`] over a WebSocket, and the watch for silence.

use std::time::{Duration, SystemTime};

use bytes::Bytes;
use presence_proto::identity::{ExchangeKey, MachineKey};
use presence_proto::light::{Channel, Dialling, Opener, RelaySecret, Sealer};
use presence_proto::time::Timestamp;
use tokio::time::{Instant, timeout};

use super::websocket::{Side, Stream, WebSocket};
use super::{Half, Wire, WireError};

/// How long one side may say nothing.
struct Silence {
    /// It then sends a keep-alive.
    usual: Duration,
    /// The other side then ends the link. The difference is what TCP has for making up lost packets.
    fatal: Duration,
}

/// Short, because a node's peers show it as live for this long.
const NODE_SILENCE: Silence = Silence { usual: Duration::from_secs(3), fatal: Duration::from_secs(6) };
const RELAY_SILENCE: Silence = Silence { usual: Duration::from_secs(5), fatal: Duration::from_secs(9) };
/// Keep-alives leave at multiples of this on the clock, so that those of many links share their wake-ups.
const KEEP_ALIVE_GRID_MILLIS: u64 = 100;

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
        Ok(Self::light(socket, channel, MachineKey(relay.0), [NODE_SILENCE, RELAY_SILENCE]))
    }

    /// The relay's end of the same.
    pub async fn accept_light(stream: Box<dyn Stream>, secret: &RelaySecret) -> Result<Self, WireError> {
        let socket = WebSocket::new(stream, Side::Relay);
        let first = socket.receive().await?;
        let (answering, answer) = secret.answer(&first, &mut rand::rng()).map_err(WireError::lost)?;
        socket.send([answer]).await?;
        let (channel, peer) = answering.finish(&socket.receive().await?).map_err(WireError::lost)?;
        Ok(Self::light(socket, channel, peer, [RELAY_SILENCE, NODE_SILENCE]))
    }

    fn light(socket: WebSocket, channel: Channel, peer: MachineKey, [ours, theirs]: [Silence; 2]) -> Self {
        let reader = Reader { socket: socket.clone(), opener: channel.opener, patience: theirs.fatal };
        let writer = Writer { socket, sealer: channel.sealer, pause: ours.usual };
        Self {
            reader: super::Reader(Half::Light(reader)),
            writer: super::Writer { half: Half::Light(writer), peer },
        }
    }
}

pub(super) struct Reader {
    socket: WebSocket,
    opener: Opener,
    patience: Duration,
}

impl Reader {
    pub async fn frame(&mut self, limit: usize) -> Result<Bytes, WireError> {
        loop {
            if let Some(message) =
                self.opener.frame(limit).map_err(|frame| WireError::too_large(frame, limit))?
            {
                return Ok(message);
            }
            let chunk = timeout(self.patience, self.socket.receive()).await;
            let chunk = chunk.map_err(|_| WireError::Lost("the other end has fallen silent".into()))??;
            // The network's doing, and not the sender's, so it is no reason for a refusal.
            self.opener.open(&chunk).map_err(WireError::lost)?;
        }
    }
}

pub(super) struct Writer {
    socket: WebSocket,
    sealer: Sealer,
    pause: Duration,
}

impl Writer {
    pub fn write(&mut self, frames: Bytes) -> impl Future<Output = Result<(), WireError>> {
        let keep_alive = frames.is_empty().then(|| self.sealer.keep_alive());
        self.socket.send(self.sealer.seal(&frames).chain(keep_alive).collect::<Vec<_>>())
    }

    pub async fn finish(&mut self) {
        self.socket.close().await;
    }

    pub fn next_keep_alive(&self) -> Instant {
        let past_the_grid = Timestamp::from(SystemTime::now()).0 % KEEP_ALIVE_GRID_MILLIS;
        Instant::now() + self.pause - Duration::from_millis(past_the_grid)
    }
}
