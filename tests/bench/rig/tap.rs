//! Counts what passes between one node and its relay.
//!
//! The node is on IPv6 and the relay on IPv4, so that iroh finds no way around the tap.

use std::io;
use std::net::{Ipv6Addr, SocketAddr};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use presence_tests::Relay;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::tcp::{OwnedReadHalf, OwnedWriteHalf};
use tokio::net::{TcpListener, TcpStream, UdpSocket};
use tokio::task::JoinSet;

use super::RUNTIME;

pub const NODE_ADDRESS: &str = "::1";
/// IPv4 and UDP.
const DATAGRAM_HEADERS: usize = 28;
/// IPv4 and TCP with timestamps, for a segment and for its acknowledgement.
const SEGMENT_HEADERS: usize = 2 * 52;
const BUFFER_BYTES: usize = 64 * 1024;

pub struct Tap {
    pub url: String,
    bytes: Arc<AtomicUsize>,
    _tasks: JoinSet<io::Result<()>>,
}

impl Tap {
    /// Listens on the relay's port number, which is where its page sends the node for UDP.
    pub fn before(relay: &Relay) -> Self {
        let relay: SocketAddr = relay.address().parse().unwrap();
        let front = SocketAddr::from((Ipv6Addr::LOCALHOST, relay.port()));
        let bound = async { (TcpListener::bind(front).await, UdpSocket::bind(front).await) };
        let (tcp, udp) = RUNTIME.block_on(bound);
        let (bytes, mut tasks) = (Arc::<AtomicUsize>::default(), JoinSet::new());
        tasks.spawn_on(pass_streams(tcp.expect("IPv6 on loopback"), relay, bytes.clone()), RUNTIME.handle());
        tasks.spawn_on(pass_datagrams(udp.unwrap(), relay, bytes.clone()), RUNTIME.handle());
        Self { url: format!("http://{front}"), bytes, _tasks: tasks }
    }

    /// In both directions, with headers.
    pub fn bytes(&self) -> usize {
        self.bytes.load(Ordering::Relaxed)
    }
}

async fn pass_datagrams(front: UdpSocket, relay: SocketAddr, bytes: Arc<AtomicUsize>) -> io::Result<()> {
    let back = UdpSocket::bind((relay.ip(), 0)).await?;
    let (mut outward, mut inward) = (vec![0; BUFFER_BYTES], vec![0; BUFFER_BYTES]);
    let node = front.peek_sender().await?;
    loop {
        let passed = tokio::select! {
            length = front.recv(&mut outward) => back.send_to(&outward[..length?], relay).await?,
            length = back.recv(&mut inward) => front.send_to(&inward[..length?], node).await?,
        };
        bytes.fetch_add(passed + DATAGRAM_HEADERS, Ordering::Relaxed);
    }
}

async fn pass_streams(front: TcpListener, relay: SocketAddr, bytes: Arc<AtomicUsize>) -> io::Result<()> {
    loop {
        let (node, back) = (front.accept().await?.0, TcpStream::connect(relay).await?);
        node.set_nodelay(true).and(back.set_nodelay(true))?;
        let ((from_node, to_node), (from_relay, to_relay)) = (node.into_split(), back.into_split());
        tokio::spawn(copy(from_node, to_relay, bytes.clone()));
        tokio::spawn(copy(from_relay, to_node, bytes.clone()));
    }
}

async fn copy(mut from: OwnedReadHalf, mut to: OwnedWriteHalf, bytes: Arc<AtomicUsize>) -> io::Result<()> {
    let mut buffer = vec![0; BUFFER_BYTES];
    while let length @ 1.. = from.read(&mut buffer).await? {
        bytes.fetch_add(length + SEGMENT_HEADERS, Ordering::Relaxed);
        to.write_all(&buffer[..length]).await?;
    }
    Ok(())
}
