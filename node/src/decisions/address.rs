//! Addresses as people type and read them.

use std::collections::BTreeSet;

use anyhow::{Result, bail, ensure};
use presence_proto::journal::{Address, CheckoutRef, Held, MachineRef, SessionRef};
use presence_proto::label::RefName;
use presence_proto::room::{Origin, Room, Status};
use presence_proto::session::{Activity, Kind, Session};
use presence_proto::text::{Line, Name};
use presence_proto::time::Timestamp;
use presence_repo::paths::lies_in;
use presence_system::error::Error;

use super::overlap::{SideId, Sides};
use crate::api::{Availability, is_same_name};
use crate::sessions::Sessions;
use crate::views::quoting;

const ROOM: &str = "room";
const MAX_ENDED: u32 = 100;
const MAX_CANDIDATES: usize = 20;

pub fn of_session(machine: &RefName, session: Option<&SessionRef>) -> String {
    quoting::address(session.map_or("", |session| &session.name), &machine.0)
}

pub fn spell(address: &Address) -> String {
    match address {
        Address::Room => ROOM.into(),
        Address::Machine(machine, session) => of_session(&machine.name, session.as_ref()),
        Address::Branch(branch) | Address::Successor(branch) => format!("branch:{branch}"),
        Address::Path(path) => format!("path:{path}"),
    }
}

/// The reader that an entry is addressed to.
pub struct Addressee {
    /// For a person, one of their machines. An addition names the person, for the others.
    pub address: Address,
    pub person: Option<Name>,
    /// The one checkout of that machine which is meant.
    pub checkout: Option<CheckoutRef>,
}

impl Addressee {
    pub fn of(held: &Held) -> Self {
        Self {
            address: held.entry.to.clone(),
            person: held.person(),
            checkout: held.checkout(),
        }
    }

    pub fn spell(&self) -> String {
        match (&self.person, &self.checkout) {
            (Some(name), _) => format!("person:{name}"),
            (_, Some(checkout)) => format!("{}:{}", spell(&self.address), checkout.name),
            _ => spell(&self.address),
        }
    }

    /// Whether a live session of `machine` is at this address.
    pub fn includes(&self, machine: &RefName, session: &Session) -> bool {
        if let Some(name) = &self.person {
            return session
                .user
                .as_ref()
                .is_some_and(|user| is_same_name(user, name));
        }
        match &self.address {
            Address::Room => true,
            Address::Machine(to, only) => {
                to.name == *machine
                    && only.iter().all(|only| only.id == session.id)
                    && self
                        .checkout
                        .iter()
                        .all(|only| session.checkout.as_ref() == Some(&only.id))
            }
            Address::Branch(branch) | Address::Successor(branch) => {
                session.branch.as_ref() == Some(branch)
            }
            Address::Path(path) => works_under(session, path),
        }
    }
}

impl From<Address> for Addressee {
    fn from(address: Address) -> Self {
        Self {
            address,
            person: None,
            checkout: None,
        }
    }
}

/// Everyone in the room who can be written to.
pub struct Directory<'a> {
    pub protocol: &'a Room,
    pub sides: &'a Sides,
    pub sessions: &'a Sessions,
    pub now: Timestamp,
}

/// A machine that can be written to.
struct Recipient<'a> {
    machine: MachineRef,
    live: Vec<&'a Session>,
    /// Git's `user.name` in each of its checkouts that has work, live or parked.
    users: Vec<&'a Name>,
    /// An offline machine's sessions answer to their names only if no other does.
    is_offline: bool,
}

impl Recipient<'_> {
    fn address(&self, session: Option<&Session>) -> Address {
        let session = session.map(|session| SessionRef {
            id: session.id.clone(),
            name: session.name.clone(),
        });
        Address::Machine(self.machine.clone(), session)
    }
}

impl Directory<'_> {
    /// Takes whatever `list` shows: a session, a machine, a branch, a file or a person.
    pub fn resolve(&self, typed: &str) -> Result<Addressee> {
        let typed = typed.trim();
        if let Some((prefix @ ("branch" | "path"), name)) = typed.split_once(':') {
            ensure!(
                !name.is_empty(),
                Error::invalid(format!("`{prefix}:` needs a name after it"))
                    .hint("Write it as in `branch:main` or `path:src/auth`.")
            );
            return Ok(if prefix == "path" {
                Address::Path(name.into()).into()
            } else {
                Address::Branch(name.into()).into()
            });
        }
        let recipients = self.recipients();
        if let Some((machine, which)) = typed
            .strip_prefix('@')
            .and_then(|typed| typed.split_once(':'))
        {
            return self.checkout(machine, which, &recipients);
        }
        let present = || recipients.iter().filter(|recipient| !recipient.is_offline);
        let mut found = matches(typed, present());
        if found.is_empty() {
            found = matches(
                typed,
                recipients.iter().filter(|recipient| recipient.is_offline),
            );
        }
        if found.is_empty() {
            found = self.ended_matches(typed, &recipients)?;
        }
        let mut found: Vec<_> = found.into_iter().map(Addressee::from).collect();
        if found.is_empty() {
            found = people(
                typed.strip_prefix("person:").unwrap_or(typed).trim(),
                &recipients,
            );
        }
        let typed = Line::new(typed);
        match found.len() {
            1 => Ok(found.remove(0)),
            0 => {
                let sessions = present().flat_map(|recipient| {
                    recipient
                        .live
                        .iter()
                        .map(|session| recipient.address(Some(session)))
                });
                let all =
                    sessions.chain(recipients.iter().map(|recipient| recipient.address(None)));
                bail!(
                    Error::not_found(format!(
                        "nobody who can get messages is known as \"{typed}\""
                    ))
                    .hint(format!(
                        "Use one of: {}, {ROOM}, branch:NAME, path:PATH, person:NAME.",
                        candidates(all.map(Addressee::from))
                    ))
                )
            }
            _ => bail!(
                Error::invalid(format!("\"{typed}\" is ambiguous"))
                    .hint(format!("Use one of: {}.", candidates(found.into_iter())))
            ),
        }
    }

    /// Finds the checkout of `machine` that is on the branch `which`, or has that id.
    fn checkout(&self, machine: &str, which: &str, recipients: &[Recipient]) -> Result<Addressee> {
        let typed = Line::new(&format!("@{machine}:{which}"));
        let unknown = || {
            Error::not_found(format!("no checkout is known as \"{typed}\""))
                .hint("`presence list` shows each machine's branches. @MACHINE reaches all its checkouts.")
        };
        let recipient = recipients
            .iter()
            .find(|recipient| recipient.machine.name.0.eq_ignore_ascii_case(machine))
            .ok_or_else(unknown)?;
        let us = self.protocol.name();
        let mut found = BTreeSet::new();
        let sides = self
            .sides
            .counted()
            .chain(self.sides.here().map(|(_, side)| side));
        let sides = sides.map(|side| (&side.id, &side.about.branch));
        let shares = self
            .sides
            .shared
            .all(self.now)
            .map(|(id, notice)| (id, &notice.branch));
        for (id, branch) in sides.chain(shares) {
            if let Some(checkout) = id.checkout()
                && *id.machine().unwrap_or(&us) == recipient.machine.name
                && (**checkout == *which || branch.as_deref() == Some(which))
            {
                found.insert(checkout.clone());
            }
        }
        if found.len() > 1 {
            let names: Vec<_> = found
                .iter()
                .map(|id| format!("@{}:{}", recipient.machine.name, quoting::plain(id)))
                .collect();
            bail!(
                Error::invalid(format!("\"{typed}\" is ambiguous"))
                    .hint(format!("Use one of: {}.", names.join(", ")))
            );
        }
        let id = found.pop_first().ok_or_else(unknown)?;
        Ok(Addressee {
            checkout: Some(CheckoutRef {
                id,
                name: which.into(),
            }),
            ..recipient.address(None).into()
        })
    }

    /// How soon the likeliest reader other than `asker` sees an entry.
    pub fn availability(&self, addressee: &Addressee, asker: Option<&Name>) -> Availability {
        let recipients = self.recipients();
        let us = self.protocol.as_machine().key;
        let sessions = recipients
            .iter()
            .filter(|recipient| !recipient.is_offline)
            .flat_map(|Recipient { machine, live, .. }| {
                let is_asker =
                    move |session: &Session| machine.key == us && Some(&session.id) == asker;
                live.iter().filter(move |session| {
                    addressee.includes(&machine.name, session) && !is_asker(session)
                })
            });
        let of_session = |session: &&Session| match (session.kind, session.activity) {
            (Kind::Agent | Kind::Subagent, Activity::Working) => Availability::Working,
            (Kind::Agent | Kind::Subagent, _) => Availability::Idle,
            _ => Availability::Person,
        };
        sessions.map(of_session).min().unwrap_or(Availability::Away)
    }

    pub fn machines_of(&self, person: &str) -> usize {
        self.recipients()
            .iter()
            .filter(|recipient| {
                recipient
                    .users
                    .iter()
                    .any(|user| is_same_name(user, person))
            })
            .count()
    }

    fn users_of(&self, machine: Option<&RefName>) -> Vec<&Name> {
        let sides = self
            .sides
            .counted()
            .filter(|side| side.id.machine() == machine && !matches!(side.id, SideId::Pushed(_)));
        sides
            .flat_map(|side| {
                side.sessions
                    .iter()
                    .filter_map(|session| session.user.as_ref())
                    .chain(&side.about.user)
            })
            .collect()
    }

    fn recipients(&self) -> Vec<Recipient<'_>> {
        let peers = self
            .protocol
            .machines(self.now)
            .filter_map(|machine| match machine.origin {
                Origin::Harnery(_) => None,
                Origin::Signed { key, .. } => Some(Recipient {
                    machine: MachineRef {
                        key,
                        name: machine.name.clone(),
                    },
                    live: machine
                        .work
                        .iter()
                        .flat_map(|work| &work.sessions)
                        .collect(),
                    users: self.users_of(Some(machine.name)),
                    is_offline: machine.status == Status::Offline,
                }),
            });
        let us = Recipient {
            machine: self.protocol.as_machine(),
            live: self.sides.local_sessions(),
            users: self.users_of(None),
            is_offline: false,
        };
        peers.chain([us]).collect()
    }

    fn ended_matches(&self, typed: &str, recipients: &[Recipient]) -> Result<Vec<Address>> {
        let mut found = Vec::new();
        for Recipient { machine, .. } in recipients {
            let ended_here = if machine.key == self.protocol.own().identity().key() {
                self.sessions.ended(MAX_ENDED)?
            } else {
                Vec::new()
            };
            let authors = self
                .protocol
                .journal()
                .by(machine.key)
                .rev()
                .filter_map(|held| held.entry.session.as_ref());
            let mut ended = self
                .protocol
                .ended_sessions(machine.key)
                .chain(&ended_here)
                .chain(authors);
            let session =
                ended.find(|session| is_named(typed, &machine.name, &session.name, &session.id));
            found.extend(
                session.map(|session| Address::Machine(machine.clone(), Some(session.clone()))),
            );
        }
        Ok(found)
    }
}

/// Finds the people with that name, or else with that word in their name. Each is addressed at the
/// machine that is likeliest to be theirs and in use. This machine comes last, since its user is
/// the one who is writing.
fn people(typed: &str, recipients: &[Recipient]) -> Vec<Addressee> {
    let mut users: Vec<_> = recipients
        .iter()
        .flat_map(|recipient| recipient.users.iter().map(move |user| (recipient, *user)))
        .collect();
    users.sort_by_key(|(recipient, _)| recipient.is_offline);
    let is_whole = users.iter().any(|(_, user)| is_same_name(user, typed));
    if is_whole {
        users.retain(|(_, user)| is_same_name(user, typed));
    } else {
        users.retain(|(_, user)| {
            user.split_whitespace()
                .any(|word| is_same_name(word, typed))
        });
    }
    let mut seen = BTreeSet::new();
    users.retain(|(_, user)| seen.insert(user.to_lowercase()));
    users
        .into_iter()
        .map(|(recipient, user)| Addressee {
            address: recipient.address(None),
            person: Some(user.clone()),
            checkout: None,
        })
        .collect()
}

fn candidates(addressees: impl Iterator<Item = Addressee>) -> String {
    let mut spelt = addressees.map(|addressee| addressee.spell());
    let shown = spelt
        .by_ref()
        .take(MAX_CANDIDATES)
        .collect::<Vec<_>>()
        .join(", ");
    match spelt.count() {
        0 => shown,
        more => format!("{shown}, {more} more in `presence list`"),
    }
}

fn matches<'a>(typed: &str, recipients: impl Iterator<Item = &'a Recipient<'a>>) -> Vec<Address> {
    if typed.eq_ignore_ascii_case(ROOM) {
        return vec![Address::Room];
    }
    let mut found = Vec::new();
    for recipient in recipients {
        let machine = &recipient.machine.name;
        let mut add = |is_match: bool, address: Address| {
            if is_match && !found.contains(&address) {
                found.push(address);
            }
        };
        add(
            typed
                .strip_prefix('@')
                .unwrap_or(typed)
                .eq_ignore_ascii_case(&machine.0),
            recipient.address(None),
        );
        for session in &recipient.live {
            add(
                is_named(typed, machine, &session.name, &session.id),
                recipient.address(Some(session)),
            );
            add(
                session.branch.as_deref() == Some(typed),
                Address::Branch(typed.into()),
            );
            let path = typed.trim_end_matches('/');
            add(works_under(session, path), Address::Path(path.into()));
        }
    }
    found
}

fn is_named(typed: &str, machine: &RefName, name: &str, id: &str) -> bool {
    let on_machine = typed
        .rsplit_once('@')
        .filter(|(_, typed)| typed.eq_ignore_ascii_case(&machine.0));
    let session = on_machine.map_or(typed, |(session, _)| session);
    session.eq_ignore_ascii_case(name) || session == id
}

fn works_under(session: &Session, path: &str) -> bool {
    session.files.iter().any(|file| lies_in(file, path))
}
