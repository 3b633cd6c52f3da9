//! A spy who records every carrier and holds the keys of everyone who has been removed.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use presence_proto::identity::{Identity, MachineKey};
use presence_proto::link::Message;
use presence_proto::record::{Epoch, Header, Record, Slot};
use presence_proto::room::{Input, Output};
use presence_proto::seal::ContentKey;
use presence_proto::state::Visibility;

use crate::world::World;

/// The text of every task.
pub const SECRET: &str = "~for members only";

#[derive(Default)]
pub struct Spy {
    identities: BTreeMap<MachineKey, Identity>,
    /// By author, then by recipient and epoch.
    grants: BTreeMap<MachineKey, BTreeMap<(MachineKey, Epoch), Record>>,
}

/// What one machine has been told about who has a card.
#[derive(Default)]
pub struct Outsiders {
    /// `None` before its first fetch.
    members: Option<BTreeSet<MachineKey>>,
    /// Binding once the machine acts on it: a kill may come before anything is saved.
    learned: Option<BTreeSet<MachineKey>>,
    /// The key of ours that has withstood the present outsiders.
    tried: Option<(MachineKey, Epoch)>,
}

impl World {
    pub fn note_roster(&mut self, index: usize, input: &Input) {
        let host = &self.hosts[index];
        let author = |commit: &str| self.remote.authors[commit];
        let cards: Option<BTreeSet<_>> = match input {
            Input::Fetched(Ok(refs)) => Some(
                refs.iter()
                    .map(|fetched| author(&fetched.commit.0))
                    .collect(),
            ),
            Input::Deleted(names) => {
                let kept = host
                    .room()
                    .refs()
                    .filter(|(name, ..)| !names.contains(name));
                Some(kept.map(|(_, commit, _)| author(&commit.0)).collect())
            }
            _ => None,
        };
        let outsiders = &mut self.hosts[index].audit.outsiders;
        if let (Some(members), Some(cards)) = (&mut outsiders.members, &cards) {
            members.extend(cards);
        }
        outsiders.learned = cards;
    }

    pub fn audit_secrecy(&mut self, index: usize, output: &Output) {
        let host = &mut self.hosts[index];
        let shows_secret = |bytes: &[u8]| {
            bytes
                .split(|&byte| byte == b'~')
                .any(|rest| rest.starts_with(&SECRET.as_bytes()[1..]))
        };
        match output {
            Output::SaveOwn(own) => {
                self.audit
                    .spy
                    .identities
                    .entry(own.identity().key())
                    .or_insert_with(|| own.identity().clone());
                return;
            }
            Output::SaveJournal(_) => return,
            Output::Send { message, .. } => {
                assert!(
                    !shows_secret(&message.encode()),
                    "m{index} sends plain text"
                )
            }
            Output::Push { publication, .. } if host.settings.visibility == Visibility::Sealed => {
                let mut files = publication.records.iter().chain([&publication.message]);
                assert!(
                    !files.any(|file| shows_secret(file)),
                    "sealed m{index} pushes plain text"
                );
            }
            _ => {}
        }
        let outsiders = &mut host.audit.outsiders;
        if let Some(cards) = outsiders
            .learned
            .take()
            .filter(|cards| outsiders.members.as_ref() != Some(cards))
        {
            (outsiders.members, outsiders.tried) = (Some(cards), None);
        }
    }

    /// Nobody whose card the author has seen gone can read this record.
    pub fn audit_readers(&mut self, host: usize, record: &Record) {
        let Header {
            author,
            slot,
            epoch,
            ..
        } = *record.header();
        let (spy, outsiders) = (&mut self.audit.spy, &mut self.hosts[host].audit.outsiders);
        let is_outsider = |key| {
            outsiders
                .members
                .as_ref()
                .is_some_and(|members| !members.contains(&key))
        };
        let grants = spy.grants.entry(author).or_default();
        match slot {
            Slot::Grant(recipient) => {
                assert!(
                    !is_outsider(recipient),
                    "m{host} grants its key to removed {recipient:?}"
                );
                grants.insert((recipient, epoch), record.clone());
            }
            Slot::State | Slot::Journal if outsiders.tried != Some((author, epoch)) => {
                // Two running copies of one machine share a key until one of them notices.
                let shared = |granted| granted == epoch && self.audit.forked.contains(&author);
                let stolen = grants
                    .iter()
                    .filter(|((to, granted), _)| is_outsider(*to) && !shared(*granted));
                for (&(outsider, _), grant) in stolen {
                    let exchange = spy.identities[&author].exchange_key();
                    let key = ContentKey::from_grant(grant, &spy.identities[&outsider], exchange)
                        .unwrap();
                    assert!(
                        key.decrypt(record).is_err(),
                        "removed {outsider:?} reads m{host}'s {slot:?}"
                    );
                }
                outsiders.tried = Some((author, epoch));
            }
            _ => {}
        }
    }
}

/// An input without its bytes.
pub struct Brief<'a>(pub &'a Input);

impl fmt::Display for Brief<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.0 {
            Input::Fetched(Ok(refs)) => {
                write!(f, "Fetched")?;
                refs.iter().try_for_each(|fetched| {
                    let news = if fetched.publication.is_some() {
                        "*"
                    } else {
                        ""
                    };
                    write!(f, " {}@{}{news}", fetched.name, fetched.commit.0)
                })
            }
            Input::Received {
                link,
                message: Message::Records(records),
            } => {
                write!(f, "{link:?}")?;
                records.iter().map(Record::header).try_for_each(
                    |Header {
                         author,
                         slot,
                         epoch,
                         version,
                     }| {
                        write!(f, " {author:?} {slot:?} e{} v{}", epoch.0, version.0)
                    },
                )
            }
            input => write!(f, "{input:?}"),
        }
    }
}
