//! A node's links, to relays and to other nodes.
//!
//! One UDP endpoint carries the direct links and, where UDP gets through, the relay links, so an
//! idle node holds no TCP connection. Where it does not, a relay link gets an endpoint of its own
//! that tunnels through the relay's HTTP port and is thrown away with the link.

mod direct;
mod discovery;
mod proxy;
mod redial;
mod shared;
mod socket;
mod stock;

use std::net::{IpAddr, SocketAddr};
use std::sync::Arc;
use std::time::Duration;

use presence_proto::identity::MachineKey;
use presence_proto::link::{LinkEnd, LinkId, Message};
use tokio::sync::mpsc;
use tokio::time::timeout;
use url::Url;

use self::shared::Shared;
use crate::endpoint::LinkError;
use crate::wire::LINGER;

/// Events that may wait for the node. Beyond that, reading stops and QUIC holds the sender back.
const EVENT_QUEUE: usize = 64;
/// How long an endpoint may take to tell its peers that it closes.
const CLOSE_TIMEOUT: Duration = Duration::from_secs(1);

#[derive(Clone)]
pub struct LinkConfig {
    pub secret: [u8; 32],
    /// The only address to bind and advertise. Without it, all of them.
    pub bind: Option<IpAddr>,
    /// The UDP port to try before taking any.
    pub port: Option<u16>,
    pub relays: Vec<Url>,
    pub token: Option<String>,
    /// Whether other nodes may dial this one.
    pub direct: bool,
}

/// Where other nodes can dial this one.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Bound {
    pub port: u16,
    pub addresses: Vec<SocketAddr>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum LinkEvent {
    /// [`Links::bound`] has changed.
    Bound(Bound),
    Up {
        link: LinkId,
        end: LinkEnd,
        dialled: bool,
    },
    /// The last event of a link, also after [`Links::close`].
    Down {
        link: LinkId,
    },
    Received {
        link: LinkId,
        message: Message,
    },
    DialFailed(MachineKey),
    /// Sent after the first attempt, and on each change.
    Relay {
        url: Url,
        status: RelayStatus,
    },
}

/// The texts name cause and remedy, and leave the URL to the caller.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum RelayStatus {
    Linked,
    /// A stock iroh relay, which carries direct links.
    Stock,
    Unreachable(String),
    Refused(String),
}

/// Dropping it ends every link without waiting; [`Links::shutdown`] waits.
pub struct Links(Arc<Shared>);

impl Links {
    /// Binds, and contacts nobody.
    pub async fn start(config: LinkConfig) -> Result<(Self, mpsc::Receiver<LinkEvent>), LinkError> {
        let (events, receiver) = mpsc::channel(EVENT_QUEUE);
        let endpoint = socket::bind(&config, config.port).await?;
        let shared = Arc::new(Shared::new(config, endpoint, events));
        shared.spawn(socket::keep(shared.clone()));
        Ok((Self(shared), receiver))
    }

    /// Starts dialling relays and, if `direct`, accepting. Further calls do nothing.
    pub fn open(&self) {
        if self.0.open() {
            for url in &self.0.config.relays {
                self.0.spawn(redial::keep_linked(self.0.clone(), url.clone()));
            }
        }
    }

    /// Queues a message. A link whose other end has stopped reading is closed instead.
    pub fn send(&self, link: LinkId, message: Message) {
        self.0.send(link, message.encode());
    }

    /// Tries these addresses and the configured stock relays. Ends in `Up` or `DialFailed`.
    pub fn dial(&self, key: MachineKey, addresses: Vec<SocketAddr>) {
        self.0.spawn(direct::dial(self.0.clone(), key, addresses));
    }

    /// Delivers what is queued, then closes. A relay is dialled again.
    pub fn close(&self, link: LinkId) {
        self.0.close(link);
    }

    pub fn bound(&self) -> Bound {
        socket::bound(&self.0.endpoint())
    }

    /// Delivers what is queued and closes every link, within three seconds. Sends no more events.
    pub async fn shutdown(self) {
        self.0.stop();
        self.0.tasks.close();
        let _ = timeout(LINGER + CLOSE_TIMEOUT, self.0.tasks.wait()).await;
        socket::close(self.0.endpoint()).await;
    }
}

impl Drop for Links {
    fn drop(&mut self) {
        self.0.stop();
    }
}
