//! Harnery's relay, and a simulated machine's WebSocket to it.

use std::net::{SocketAddr, TcpListener, TcpStream};
use std::path::Path;
use std::process::Stdio;

use futures_util::{SinkExt, StreamExt};
use presence_tests::{Running, World, eventually};
use tokio::sync::mpsc;
use tokio_websockets::{ClientBuilder, Message};

use super::RUNTIME;

/// Dropping it kills the relay.
pub struct Relay {
    pub process: Running,
    address: SocketAddr,
}

/// The socket closes when this is dropped.
pub struct Member {
    seat: usize,
    outgoing: mpsc::UnboundedSender<String>,
}

impl Relay {
    /// It has no setting for its address, and listens on all of them.
    pub fn start(world: &World, harn: &Path) -> Self {
        let address = TcpListener::bind("127.0.0.1:0")
            .unwrap()
            .local_addr()
            .unwrap();
        let mut command = world.command(harn);
        command
            .args(["relay", "serve", "--port", &address.port().to_string()])
            .stderr(Stdio::null());
        let process = Running::start(&mut command);
        eventually(
            "Harnery's relay listens",
            || TcpStream::connect(address).is_ok(),
            |listens| *listens,
        );
        Self { process, address }
    }

    /// `hear` is given the seat of each state's author, and the state's version.
    pub fn link(
        &self,
        room: usize,
        seat: usize,
        mut hear: impl FnMut(usize, u64) + Send + 'static,
    ) -> Member {
        let (mut socket, _) = RUNTIME.block_on(async {
            let stream = tokio::net::TcpStream::connect(self.address)
                .await
                .expect("a socket; see `ulimit -n`");
            stream.set_nodelay(true).unwrap();
            let url = format!("ws://{}/v1/room/{room:032x}", self.address);
            ClientBuilder::new()
                .uri(&url)
                .unwrap()
                .connect_on(stream)
                .await
                .unwrap()
        });
        let (outgoing, mut to_send) = mpsc::unbounded_channel::<String>();
        RUNTIME.spawn(async move {
            loop {
                tokio::select! {
                    text = to_send.recv() => match text {
                        Some(text) => _ = socket.send(Message::text(text)).await,
                        None => return,
                    },
                    Some(Ok(message)) = socket.next() => {
                        if let Some((seat, version)) = message.as_text().and_then(seat_and_version) {
                            hear(seat, version);
                        }
                    }
                }
            }
        });
        Member { seat, outgoing }
    }
}

impl Member {
    /// It is not charged for base64: `bytes` is the length of the text.
    pub fn publish(&self, version: u64, bytes: usize) {
        let (seat, content) = (self.seat, "A".repeat(bytes));
        let frame =
            format!(r#"{{"t":"pub","sender":"{seat:x}","iv":"{version:x}","ct":"{content}"}}"#);
        self.outgoing.send(frame).unwrap();
    }
}

/// The relay passes a frame on as it came.
fn seat_and_version(frame: &str) -> Option<(usize, u64)> {
    let mut values = frame
        .strip_prefix(r#"{"t":"pub","sender":""#)?
        .split('"')
        .step_by(4);
    Some((
        usize::from_str_radix(values.next()?, 16).ok()?,
        u64::from_str_radix(values.next()?, 16).ok()?,
    ))
}
