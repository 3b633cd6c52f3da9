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
    /// The last event of a link, also after [`Links::close`](crate::Links::close).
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

/// The texts name cause and remedy, and leave the URL to the caller. A relay's own words are in quotes.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum RelayStatus {
    Linked,
    /// A stock iroh relay, which carries direct links.
    Stock,
    Unreachable(String),
    Refused(String),
    /// It turns this machine away without the token, and would get the token if the user chose this relay.
    AwaitsConsent,
}
