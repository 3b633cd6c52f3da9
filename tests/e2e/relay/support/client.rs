//! [`Links`] behind blocking calls. It reads only when a test waits for something.

use std::net::Ipv4Addr;
use std::sync::LazyLock;

use presence_link::{LinkConfig, LinkEvent, Links, News, Notice, RelayStatus};
use presence_proto::addition::Tag;
use presence_proto::identity::{Identity, MachineKey};
use presence_proto::link::{Control, LinkId, Message};
use presence_proto::record::{Epoch, Record, Slot, Version};
use presence_proto::seal::ContentKey;
use presence_tests::PATIENCE;
use tokio::runtime::{Builder, Handle};
use tokio::sync::mpsc::Receiver;

/// A current-thread runtime, as in the node.
static RUNTIME: LazyLock<Handle> = LazyLock::new(|| {
    let runtime = Builder::new_current_thread().enable_all().build().unwrap();
    let handle = runtime.handle().clone();
    std::thread::spawn(move || runtime.block_on(std::future::pending::<()>()));
    handle
});

pub struct Client {
    identity: Identity,
    pub links: Links,
    events: Receiver<LinkEvent>,
    notices: Receiver<Notice>,
    /// The latest to come up.
    pub link: LinkId,
    /// Everything received so far.
    pub received: Vec<Message>,
}

impl Client {
    pub fn runtime() -> &'static Handle {
        &RUNTIME
    }

    pub fn start(relays: &[&str], token: Option<&str>) -> Self {
        let identity = Identity::generate(&mut rand::rng());
        let config = LinkConfig {
            secret: identity.signing_secret(),
            bind: Some(Ipv4Addr::LOCALHOST.into()),
            port: None,
            relays: relays.iter().map(|url| url.parse().unwrap()).collect(),
            repository_relays: Vec::new(),
            token: token.map(Into::into),
            direct: true,
        };
        let (links, News { events, notices }) = RUNTIME.block_on(Links::start(config)).unwrap();
        links.open();
        Self {
            identity,
            links,
            events,
            notices,
            link: LinkId(0),
            received: Vec::new(),
        }
    }

    pub fn linked(relay: &str, token: Option<&str>) -> Self {
        let mut client = Self::start(&[relay], token);
        client.await_up();
        client
    }

    /// Clients that have all granted each other.
    pub fn team<const N: usize>(relay: &str) -> [Self; N] {
        let mut team = std::array::from_fn(|_| Self::linked(relay, None));
        let keys = team.each_ref().map(Self::key);
        team.iter().for_each(|client| client.grant(&keys));
        for client in &mut team {
            for _ in 1..N {
                client.await_message(|message| {
                    matches!(message, Message::Control(Control::PeerUp(_)))
                });
            }
        }
        team
    }

    pub fn key(&self) -> MachineKey {
        self.identity.key()
    }

    pub fn grant(&self, keys: &[MachineKey]) {
        let grant = |&key| {
            Record::sign(
                &self.identity,
                Slot::Grant(key),
                Epoch(1),
                Version(1),
                &[0; 80],
            )
        };
        self.links.send(
            self.link,
            Message::Records(keys.iter().map(grant).collect()),
        );
    }

    pub fn state(&self, version: u64, bytes: usize) -> Record {
        Record::sign(
            &self.identity,
            Slot::State,
            Epoch(1),
            Version(version),
            &vec![0; bytes],
        )
    }

    pub fn added(&self, tag: u32, bytes: usize) -> Record {
        let rng = &mut rand::rng();
        let key = ContentKey::generate(Epoch(1), rng);
        key.encrypt_added(
            &self.identity,
            Tag::new(tag),
            Version(1),
            &vec![0; bytes],
            rng,
        )
    }

    pub fn publish(&self, version: u64, bytes: usize) {
        self.links.send(
            self.link,
            Message::Records(vec![self.state(version, bytes)]),
        );
    }

    pub fn shutdown(self) {
        RUNTIME.block_on(self.links.shutdown());
    }

    #[track_caller]
    pub fn await_event<T>(&mut self, mut pick: impl FnMut(&LinkEvent) -> Option<T>) -> T {
        let mut statuses = Vec::new();
        let search = async {
            loop {
                let event = self.events.recv().await.unwrap();
                let picked = pick(&event);
                match event {
                    LinkEvent::Up { link, .. } => self.link = link,
                    LinkEvent::Received { message, .. } => self.received.push(message),
                    other => statuses.push(other),
                }
                if let Some(picked) = picked {
                    return picked;
                }
            }
        };
        match RUNTIME.block_on(async { tokio::time::timeout(PATIENCE, search).await }) {
            Ok(picked) => picked,
            Err(_) => panic!("the event never came; meanwhile {statuses:?}"),
        }
    }

    pub fn next_notice(&mut self) -> Notice {
        let notice =
            RUNTIME.block_on(async { tokio::time::timeout(PATIENCE, self.notices.recv()).await });
        notice.expect("a notice comes").unwrap()
    }

    #[track_caller]
    pub fn await_up(&mut self) {
        self.await_event(|event| matches!(event, LinkEvent::Up { .. }).then_some(()));
    }

    #[track_caller]
    pub fn await_down(&mut self) {
        self.await_event(|event| matches!(event, LinkEvent::Down { .. }).then_some(()));
    }

    #[track_caller]
    pub fn await_status(&mut self, wanted: impl Fn(&RelayStatus) -> bool) -> RelayStatus {
        self.await_event(|event| match event {
            LinkEvent::Relay { status, .. } if wanted(status) => Some(status.clone()),
            _ => None,
        })
    }

    #[track_caller]
    pub fn assert_refused(&mut self, expected: &str) {
        let status = self.await_status(|status| matches!(status, RelayStatus::Refused(_)));
        assert!(
            matches!(&status, RelayStatus::Refused(reason) if reason.contains(expected)),
            "{status:?}"
        );
    }

    #[track_caller]
    pub fn await_message(&mut self, wanted: impl Fn(&Message) -> bool) {
        self.await_event(|event| {
            matches!(event, LinkEvent::Received { message, .. } if wanted(message)).then_some(())
        });
    }

    #[track_caller]
    pub fn await_state(&mut self, version: u64) {
        let is_it = |record: &Record| {
            (record.header().slot, record.header().version) == (Slot::State, Version(version))
        };
        self.await_message(
            |message| matches!(message, Message::Records(records) if records.iter().any(is_it)),
        );
    }
}
