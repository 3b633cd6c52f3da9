//! What a node tells its links when it starts them.

use std::net::IpAddr;

use url::Url;

#[derive(Clone, PartialEq)]
pub struct LinkConfig {
    pub secret: [u8; 32],
    /// The only address to bind and advertise, or `None` for all of them.
    pub bind: Option<IpAddr>,
    /// The UDP port to try before taking any.
    pub port: Option<u16>,
    pub relays: Vec<Url>,
    /// The `relays` that only the repository's settings name. Anyone who can commit may have chosen
    /// these, so HTTPS alone does not show that they should get the token.
    pub repository_relays: Vec<Url>,
    pub token: Option<String>,
    /// Whether other nodes may dial this one.
    pub direct: bool,
}
