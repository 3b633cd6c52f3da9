//! One simulated machine's link, through the same client as a node's.

use std::collections::BTreeMap;
use std::net::Ipv4Addr;
use std::sync::Arc;

use presence_link::{LinkConfig, LinkEvent, Links, News};
use presence_proto::identity::{Identity, MachineKey};
use presence_proto::link::Message;
use presence_proto::record::{Epoch, Record, Slot, Version};
use presence_tests::PATIENCE;
use tokio::sync::{mpsc, oneshot};

use super::RUNTIME;

/// A Noise message around a content key.
const GRANT_BODY_BYTES: usize = 80;

/// The link ends when the last clone is dropped.
#[derive(Clone)]
pub struct Member {
    pub identity: Arc<Identity>,
    outgoing: mpsc::UnboundedSender<Vec<Record>>,
}

impl Member {
    /// Returns once it is linked. `hear` is given every record that the relay delivers.
    pub fn link(
        identity: Identity,
        relay: &str,
        mut hear: impl FnMut(&Record) + Send + 'static,
    ) -> Self {
        let config = LinkConfig {
            secret: identity.signing_secret(),
            bind: Some(Ipv4Addr::LOCALHOST.into()),
            port: None,
            relays: vec![relay.parse().unwrap()],
            repository_relays: Vec::new(),
            token: None,
            direct: false,
        };
        let (outgoing, mut to_send) = mpsc::unbounded_channel::<Vec<Record>>();
        let (linked, is_linked) = oneshot::channel();
        RUNTIME.spawn(async move {
            let (links, News { mut events, .. }) = Links::start(config).await.expect("a socket; see `ulimit -n`");
            links.open();
            let (mut linked, mut current) = (Some(linked), None);
            let mut latest = BTreeMap::<Slot, Record>::new();
            loop {
                tokio::select! {
                    records = to_send.recv() => {
                        let Some(records) = records else { return };
                        latest.extend(records.iter().map(|record| (record.header().slot, record.clone())));
                        if let Some(link) = current {
                            links.send(link, Message::Records(records));
                        }
                    }
                    Some(event) = events.recv() => match event {
                        LinkEvent::Up { link, .. } => {
                            current = Some(link);
                            match linked.take() {
                                Some(linked) => _ = linked.send(()),
                                None => links.send(link, Message::Records(latest.values().cloned().collect())),
                            }
                        }
                        LinkEvent::Received { message: Message::Records(records), .. } => {
                            records.iter().for_each(&mut hear)
                        }
                        _ => {}
                    },
                }
            }
        });
        let waited = RUNTIME.block_on(async { tokio::time::timeout(PATIENCE, is_linked).await });
        waited.expect("the relay admits the link").unwrap();
        Self {
            identity: identity.into(),
            outgoing,
        }
    }

    pub fn send(&self, records: Vec<Record>) {
        self.outgoing.send(records).unwrap();
    }

    /// Signed and of the real size, with noise for a key: simulated machines never read each other.
    pub fn blank_grants(&self, team: &[MachineKey], epoch: Epoch) -> Vec<Record> {
        let grant = |&key| {
            let body: [u8; GRANT_BODY_BYTES] = rand::random();
            Record::sign(
                &self.identity,
                Slot::Grant(key),
                epoch,
                Version(epoch.0),
                &body,
            )
        };
        team.iter()
            .filter(|&&key| key != self.identity.key())
            .map(grant)
            .collect()
    }
}
