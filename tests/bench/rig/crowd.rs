//! Simulated members of a real room: each has a signed ref on the remote and a link to the relay.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, File};
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use presence_proto::footprint::ObjectId;
use presence_proto::harnery;
use presence_proto::identity::{ExchangeKey, Identity, MachineKey};
use presence_proto::label::RefName;
use presence_proto::publication::{CARD_FILE, Contents, Publication, RECORDS_FILE};
use presence_proto::record::{Epoch, Record, Slot, Version};
use presence_proto::seal::ContentKey;
use presence_proto::state::{Card, State, Visibility};
use presence_proto::time::Timestamp;
use presence_tests::World;
use tokio::sync::mpsc;
use tokio::task::JoinHandle;

use super::member::Member;
use super::{RUNTIME, work};

const LABEL: &str = "peer-";
/// A node waits up to this long, for each member, before it fetches a newcomer's card.
const FETCH_JITTER_PER_MEMBER: Duration = Duration::from_millis(10);

/// Dropping it ends the links.
pub struct Crowd(JoinHandle<()>);

struct Peer {
    member: Member,
    key: ContentKey,
}

impl Crowd {
    pub fn gather(world: &World, relay: &str, size: usize) -> Self {
        let identities: Vec<_> = (0..size)
            .map(|_| Identity::generate(&mut rand::rng()))
            .collect();
        let keys: Vec<_> = identities.iter().map(Identity::key).collect();
        let known = Arc::new(BTreeSet::from_iter(keys.clone()));
        let (strangers, granted_by) = mpsc::unbounded_channel();
        let base = contested_blob(world);
        let (mut peers, mut import) = (Vec::new(), Vec::new());
        for (number, identity) in identities.into_iter().enumerate() {
            let (known, strangers) = (known.clone(), strangers.clone());
            let member = Member::link(identity, relay, move |record| {
                let header = record.header();
                if matches!(header.slot, Slot::Grant(_)) && !known.contains(&header.author) {
                    _ = strangers.send((number, header.author));
                }
            });
            let peer = Peer {
                member,
                key: ContentKey::generate(Epoch(now().0), &mut rand::rng()),
            };
            import.extend(peer.publish(number, &keys, base));
            peers.push(peer);
        }
        fs::write(world.path("import"), import).unwrap();
        let mut git = world.command("git");
        git.current_dir(&world.remote)
            .args(["fast-import", "--quiet"]);
        assert!(
            git.stdin(File::open(world.path("import")).unwrap())
                .status()
                .unwrap()
                .success()
        );
        Self(RUNTIME.spawn(welcome(world.clone(), peers, granted_by)))
    }
}

impl Drop for Crowd {
    fn drop(&mut self) {
        self.0.abort();
    }
}

impl Peer {
    /// Sends its records to the relay, and returns its ref as input for `git fast-import`.
    fn publish(&self, number: usize, team: &[MachineKey], base: ObjectId) -> Vec<u8> {
        let (identity, now, name) = (
            &*self.member.identity,
            now(),
            RefName(format!("{LABEL}{number}")),
        );
        let mut state = State {
            at: now,
            work: work::of_machine(number, base, now),
            ..State::default()
        };
        let content = state.fit(&Default::default());
        let mut records = self.member.blank_grants(team, self.key.epoch());
        records.push(self.key.encrypt(
            identity,
            Slot::State,
            Version(now.0 + 1),
            &content,
            &mut rand::rng(),
        ));
        self.member.send(records.clone());

        let plain =
            |slot, body: &[u8]| Record::sign(identity, slot, Epoch(0), Version(now.0), body);
        records.push(plain(Slot::Public, &content));
        let card = Card {
            name: name.clone(),
            visibility: Visibility::Open,
            exchange: identity.exchange_key(),
            published_at: now,
            outlived_link: false,
        };
        let card = plain(Slot::Card, &postcard::to_stdvec(&card).unwrap());
        let publication =
            Publication::new(harnery::message(&name.0, &state.work, now), &card, &records);

        let commit = format!(
            "commit {}\ncommitter Peer <peer@example.invalid> {} +0000",
            name.full(),
            now.0 / 1000
        );
        let parts = [
            (commit, publication.message),
            (
                format!("M 644 inline {CARD_FILE}"),
                publication.card.unwrap(),
            ),
            (
                format!("M 644 inline {RECORDS_FILE}"),
                publication.records.unwrap(),
            ),
        ];
        parts
            .map(|(head, data)| {
                [
                    format!("{head}\ndata {}\n", data.len()).as_bytes(),
                    &data,
                    b"\n",
                ]
                .concat()
            })
            .concat()
    }
}

/// Grants back to each real node, after a node's own delay.
async fn welcome(
    world: World,
    peers: Vec<Peer>,
    mut granted_by: mpsc::UnboundedReceiver<(usize, MachineKey)>,
) {
    let (mut cards, mut answered) = (BTreeMap::new(), BTreeSet::new());
    while let Some((number, stranger)) = granted_by.recv().await {
        if !answered.insert((number, stranger)) {
            continue;
        }
        let exchange = *cards
            .entry(stranger)
            .or_insert_with(|| exchange_key(&world, stranger));
        let (member, key) = (peers[number].member.clone(), peers[number].key.clone());
        let delay = (FETCH_JITTER_PER_MEMBER * peers.len() as u32).mul_f64(rand::random());
        tokio::spawn(async move {
            tokio::time::sleep(delay).await;
            let grant = key.grant(
                &member.identity,
                stranger,
                exchange,
                Version(now().0),
                &mut rand::rng(),
            );
            member.send(vec![grant.unwrap()]);
        });
    }
}

fn exchange_key(world: &World, of: MachineKey) -> ExchangeKey {
    let real = world
        .presence_refs()
        .into_iter()
        .filter(|name| !name.starts_with(LABEL))
        .map(RefName);
    let mut found = real.filter_map(|name| {
        let mut git = world.command("git");
        git.current_dir(&world.remote).args([
            "cat-file",
            "blob",
            &format!("{}:{CARD_FILE}", name.full()),
        ]);
        let card = Some(git.output().unwrap().stdout.into());
        match (Publication {
            card,
            ..Publication::default()
        })
        .read(&name)
        {
            Ok(Contents::Signed { header, card, .. }) if header.author == of => Some(card.exchange),
            _ => None,
        }
    });
    found
        .next()
        .expect("a node links only once the remote has its card")
}

fn contested_blob(world: &World) -> ObjectId {
    let hex = world.remote_git(
        &["rev-parse", &format!("main:{}", work::CONTESTED_FILE)],
        "",
    );
    ObjectId::Sha1(std::array::from_fn(|index| {
        u8::from_str_radix(&hex[2 * index..][..2], 16).unwrap()
    }))
}

fn now() -> Timestamp {
    SystemTime::now().into()
}
