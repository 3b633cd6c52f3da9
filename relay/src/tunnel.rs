//! The embedded iroh relay, which carries QUIC packets over a WebSocket for nodes without UDP.

use std::collections::HashMap;
use std::fmt;
use std::net::IpAddr;
use std::sync::{Arc, Mutex, MutexGuard};

use axum::http::HeaderMap;
use iroh::EndpointId;
use iroh_relay::KeyCache;
use iroh_relay::server::{Access, AccessControl, ClientRequest, ConnectionId, RelayService};
use presence_proto::identity::MachineKey;
use presence_proto::relay::Refusal;

use crate::admission::{Admission, Seat, Source};
use crate::metrics::Metrics;
use crate::tokens::{Credential, Tokens};

/// How the HTTP server tells [`Gate`] a client's address, since iroh passes on only the headers.
pub const CLIENT_ADDRESS_HEADER: &str = "presence-client-address";

pub struct Tunnel {
    pub service: RelayService,
    gate: Arc<Gate>,
}

struct Gate {
    /// The relay's own endpoint, which needs neither token nor seat.
    own_key: EndpointId,
    tokens: Arc<Tokens>,
    admission: Arc<Admission>,
    metrics: Arc<Metrics>,
    clients: Mutex<HashMap<ConnectionId, Client>>,
}

struct Client {
    key: EndpointId,
    credential: Credential,
    _seat: Seat,
}

impl Tunnel {
    pub fn new(
        own_key: EndpointId,
        tokens: Arc<Tokens>,
        admission: Arc<Admission>,
        metrics: Arc<Metrics>,
        max_links: usize,
    ) -> Self {
        let gate = Arc::new(Gate { own_key, tokens, admission, metrics, clients: Mutex::default() });
        // Parsing a key costs more than forwarding the packet that names it.
        let keys = KeyCache::new(max_links.min(MAX_CACHED_KEYS));
        let service =
            RelayService::new(Default::default(), HeaderMap::new(), None, keys, gate.clone(), Arc::default());
        Self { service, gate }
    }

    /// Disconnects the clients whose token has been withdrawn.
    pub fn evict_revoked(&self) {
        let is_revoked = |client: &Client| self.gate.tokens.check(client.credential).is_err();
        let revoked: Vec<_> = self
            .gate
            .clients()
            .iter()
            .filter(|(_, client)| is_revoked(client))
            .map(|(&id, client)| (client.key, id))
            .collect();
        for (key, connection) in revoked {
            self.service.clients().disconnect(key, Some(connection));
        }
    }
}

/// The cache is allocated whole, however few clients come.
const MAX_CACHED_KEYS: usize = 16_384;

impl Gate {
    fn admit(&self, request: &ClientRequest) -> Result<(), Refusal> {
        let credential = Credential::new(request.auth_token().as_deref());
        self.tokens.check(credential)?;
        let address = request
            .headers()
            .get(CLIENT_ADDRESS_HEADER)
            .and_then(|value| value.to_str().ok()?.parse::<IpAddr>().ok());
        let seat =
            self.admission.admit(Source::address(address.expect("the HTTP server sets the header")))?;
        self.clients()
            .insert(request.connection_id(), Client { key: request.endpoint_id(), credential, _seat: seat });
        Ok(())
    }

    fn clients(&self) -> MutexGuard<'_, HashMap<ConnectionId, Client>> {
        self.clients.lock().expect("no holder panics")
    }
}

impl AccessControl for Gate {
    async fn on_connect(&self, request: &ClientRequest) -> Access {
        if request.endpoint_id() != self.own_key
            && let Err(refusal) = self.admit(request)
        {
            self.metrics.refused(MachineKey(*request.endpoint_id().as_bytes()), refusal);
            return Access::Deny { reason: Some(refusal.to_string()) };
        }
        Access::Allow
    }

    fn on_disconnect(&self, _key: EndpointId, connection: ConnectionId) {
        self.clients().remove(&connection);
    }
}

impl fmt::Debug for Gate {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Gate").finish_non_exhaustive()
    }
}
