//! Counts what passes between one node and its relay.

use std::io;
use std::net::SocketAddr;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use presence_tests::Relay;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::tcp::{OwnedReadHalf, OwnedWriteHalf};
use tokio::net::{TcpListener, TcpStream};
use tokio::task::JoinSet;

use super::RUNTIME;

/// IPv4 and TCP with timestamps, for a segment and for its acknowledgement.
const SEGMENT_HEADERS: usize = 2 * 52;
const BUFFER_BYTES: usize = 64 * 1024;

pub struct Tap {
    pub url: String,
    bytes: Arc<AtomicUsize>,
    _tasks: JoinSet<io::Result<()>>,
}

impl Tap {
    pub fn before(relay: &Relay) -> Self {
        let relay: SocketAddr = relay.address().parse().unwrap();
        let front = RUNTIME.block_on(TcpListener::bind("127.0.0.1:0")).unwrap();
        let url = format!("http://{}", front.local_addr().unwrap());
        let bytes = Arc::<AtomicUsize>::default();
        let mut tasks = JoinSet::new();
        tasks.spawn_on(pass_streams(front, relay, bytes.clone()), RUNTIME.handle());
        Self {
            url,
            bytes,
            _tasks: tasks,
        }
    }

    /// In both directions, with headers.
    pub fn bytes(&self) -> usize {
        self.bytes.load(Ordering::Relaxed)
    }
}

async fn pass_streams(
    front: TcpListener,
    relay: SocketAddr,
    bytes: Arc<AtomicUsize>,
) -> io::Result<()> {
    loop {
        let (node, back) = (front.accept().await?.0, TcpStream::connect(relay).await?);
        node.set_nodelay(true).and(back.set_nodelay(true))?;
        let ((from_node, to_node), (from_relay, to_relay)) = (node.into_split(), back.into_split());
        tokio::spawn(copy(from_node, to_relay, bytes.clone()));
        tokio::spawn(copy(from_relay, to_node, bytes.clone()));
    }
}

async fn copy(
    mut from: OwnedReadHalf,
    mut to: OwnedWriteHalf,
    bytes: Arc<AtomicUsize>,
) -> io::Result<()> {
    let mut buffer = vec![0; BUFFER_BYTES];
    while let length @ 1.. = from.read(&mut buffer).await? {
        bytes.fetch_add(length + SEGMENT_HEADERS, Ordering::Relaxed);
        to.write_all(&buffer[..length]).await?;
    }
    Ok(())
}
