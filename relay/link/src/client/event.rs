//! What the links tell their node.

use std::net::SocketAddr;

use presence_proto::identity::MachineKey;
use presence_proto::link::{LinkEnd, LinkId, Message};
use url::Url;

/// Where other nodes can dial this one.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Bound {
    pub port: u16,
    pub addresses: Vec<SocketAddr>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum LinkEvent {
    /// [`Links::bound`](crate::Links::bound) has changed.
    Bound(Bound),
    Up {
        link: LinkId,
        end: LinkEnd,
        dialled: bool,
    },
    /// This is the last event of every link, even one ended by
    /// [`Links::close`](crate::Links::close).
    Down {
        link: LinkId,
    },
    Received {
        link: LinkId,
        message: Message,
    },
    DialFailed(MachineKey),
    /// A relay's status, which is sent after the first attempt to reach it and on each change.
    Relay {
        url: Url,
        status: RelayStatus,
    },
}

/// The state of one relay. Each text names the cause and the remedy but not the URL, and has the
/// relay's own words in quotes.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum RelayStatus {
    Linked,
    /// A stock iroh relay, which carries direct links.
    Stock,
    Unreachable(String),
    Refused(String),
    /// The relay refuses this machine without the token, which it gets only once the user has
    /// chosen this relay.
    AwaitsConsent,
}
