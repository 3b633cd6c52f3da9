//! A node's links, to relays and to other nodes.
//!
//! A link to a Presence relay is a *light link*: an encrypted WebSocket. A *direct link* to another
//! node runs over QUIC, perhaps through a *stock relay*, which is iroh's own relay server. One iroh
//! endpoint serves all direct links and stock relays, and is bound only when one of them needs it.

mod config;
mod direct;
mod discovery;
pub mod endpoint;
mod event;
mod hub;
mod light;
mod notice;
mod proxy;
mod quic;
mod redial;
mod relay;
mod shared;
mod socket;
mod stock;
mod upkeep;
mod wording;

use std::collections::BTreeSet;
use std::net::SocketAddr;
use std::sync::Arc;

use presence_proto::identity::MachineKey;
use presence_proto::link::{LinkId, Message};
use tokio::sync::mpsc;
use tokio::time::timeout;

pub use self::config::LinkConfig;
pub use self::endpoint::LinkError;
pub use self::event::{Bound, LinkEvent, RelayStatus};
use self::notice::Notices;
pub use self::notice::{Notice, Source};
use self::shared::Shared;
use self::socket::CLOSE_TIMEOUT;
use crate::wire::LINGER;

/// At most this many events wait for the node. Beyond that, reading stops, which holds the sender
/// back.
const EVENT_QUEUE: usize = 64;

/// What the links tell their node.
pub struct News {
    pub events: mpsc::Receiver<LinkEvent>,
    /// A notice is dropped if this queue is full.
    pub notices: mpsc::Receiver<Notice>,
}

/// All the links of one node in one room. Dropping this ends them without waiting, and
/// [`Links::shutdown`] waits.
pub struct Links(Arc<Shared>);

impl Links {
    /// Binds the endpoint if `config.direct` is set. Nobody is contacted until [`Self::open`].
    pub async fn start(config: LinkConfig) -> Result<(Self, News), LinkError> {
        let (event_sender, events) = mpsc::channel(EVENT_QUEUE);
        let (notice_sender, notices) = Notices::new();
        let endpoint = if config.direct {
            Some(socket::bind(&config, config.port).await?)
        } else {
            None
        };
        let tls = socket::tls(&config, endpoint.as_ref())?;
        let shared = Arc::new(Shared::new(config, tls, event_sender, notice_sender));
        if let Some(endpoint) = endpoint {
            upkeep::adopt(&shared, endpoint);
        }
        Ok((Self(shared), News { events, notices }))
    }

    /// Refuses direct connections from every other key, before this machine's addresses are offered
    /// to it. Until the first call no key is admitted. Links that are up stay up.
    pub fn admit_only(&self, keys: BTreeSet<MachineKey>) {
        self.0.admit_only(keys);
    }

    /// Starts dialling relays and, if `direct`, accepting. Further calls do nothing.
    pub fn open(&self) {
        if self.0.open() {
            for url in &self.0.config.relays {
                self.0
                    .spawn(redial::keep_linked(self.0.clone(), url.clone()));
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

    /// Where this node can be dialled. A node that is not `direct` may have no endpoint, and then
    /// has port 0 and no addresses.
    pub fn bound(&self) -> Bound {
        match self.0.endpoint() {
            Some(endpoint) => socket::bound(&endpoint),
            None => Bound {
                port: 0,
                addresses: Vec::new(),
            },
        }
    }

    /// Delivers what is queued and closes every link, within three seconds. Sends no more events.
    pub async fn shutdown(self) {
        self.0.stop();
        self.0.tasks.close();
        let _ = timeout(LINGER + CLOSE_TIMEOUT, self.0.tasks.wait()).await;
        if let Some(endpoint) = self.0.endpoint() {
            socket::close(endpoint).await;
        }
    }
}

impl Drop for Links {
    fn drop(&mut self) {
        self.0.stop();
    }
}
