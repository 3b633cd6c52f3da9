//! Addresses as people type and read them.

use anyhow::{Result, bail, ensure};
use presence_proto::journal::{Address, MachineRef, SessionRef};
use presence_proto::label::RefName;
use presence_proto::room::{Origin, Room, Status};
use presence_proto::session::Session;
use presence_proto::text::Line;

use presence_proto::time::Timestamp;

use super::overlap::Sides;
use crate::error::Error;
use crate::render::quoting;
use crate::sessions::{Sessions, lies_in};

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
    /// An offline machine's sessions answer to their names only if no other does.
    is_offline: bool,
}

impl Recipient<'_> {
    fn address(&self, session: Option<&Session>) -> Address {
        let session =
            session.map(|session| SessionRef { id: session.id.clone(), name: session.name.clone() });
        Address::Machine(self.machine.clone(), session)
    }
}

impl Directory<'_> {
    /// Takes whatever `list` shows: a session, a machine, a branch or a file.
    pub fn resolve(&self, typed: &str) -> Result<Address> {
        let typed = typed.trim();
        if let Some((prefix @ ("branch" | "path"), name)) = typed.split_once(':') {
            ensure!(
                !name.is_empty(),
                Error::invalid(format!("`{prefix}:` needs a name after it"))
                    .hint("Write it as in `branch:main` or `path:src/auth`.")
            );
            return Ok(if prefix == "path" {
                Address::Path(name.into())
            } else {
                Address::Branch(name.into())
            });
        }
        let recipients = self.recipients();
        let present = || recipients.iter().filter(|recipient| !recipient.is_offline);
        let mut found = matches(typed, present());
        if found.is_empty() {
            found = matches(typed, recipients.iter().filter(|recipient| recipient.is_offline));
        }
        if found.is_empty() {
            found = self.ended_matches(typed, &recipients)?;
        }
        let typed = Line::new(typed);
        match found.len() {
            1 => Ok(found.remove(0)),
            0 => {
                let sessions =
                    present().flat_map(|it| it.live.iter().map(|session| it.address(Some(session))));
                let all = sessions.chain(recipients.iter().map(|it| it.address(None)));
                bail!(
                    Error::not_found(format!("nobody who can get messages is known as \"{typed}\""))
                        .hint(format!("Use one of: {}, {ROOM}, branch:NAME, path:PATH.", candidates(all)))
                )
            }
            _ => bail!(
                Error::invalid(format!("\"{typed}\" is ambiguous"))
                    .hint(format!("Use one of: {}.", candidates(found.into_iter())))
            ),
        }
    }

    /// Whether any session in view answers to a branch or path.
    pub fn is_attended(&self, address: &Address) -> bool {
        let recipients = self.recipients();
        let mut sessions = recipients.iter().filter(|it| !it.is_offline).flat_map(|it| &it.live);
        match address {
            Address::Branch(branch) => sessions.any(|session| session.branch.as_ref() == Some(branch)),
            Address::Path(path) => sessions.any(|session| works_under(session, path)),
            _ => true,
        }
    }

    fn recipients(&self) -> Vec<Recipient<'_>> {
        let peers = self.protocol.machines(self.now).filter_map(|machine| match machine.origin {
            Origin::Harnery(_) => None,
            Origin::Signed { key, .. } => Some(Recipient {
                machine: MachineRef { key, name: machine.name.clone() },
                live: machine.work.iter().flat_map(|work| &work.sessions).collect(),
                is_offline: machine.status == Status::Offline,
            }),
        });
        let us = Recipient {
            machine: self.protocol.as_machine(),
            live: self.sides.local_sessions(),
            is_offline: false,
        };
        peers.chain([us]).collect()
    }

    fn ended_matches(&self, typed: &str, recipients: &[Recipient]) -> Result<Vec<Address>> {
        let mut found = Vec::new();
        for Recipient { machine, .. } in recipients {
            let ended_here = match machine.key == self.protocol.own().identity().key() {
                true => self.sessions.ended(MAX_ENDED)?,
                false => Vec::new(),
            };
            let authors =
                self.protocol.journal().by(machine.key).rev().filter_map(|held| held.entry.session.as_ref());
            let mut ended = self.protocol.ended_sessions(machine.key).chain(&ended_here).chain(authors);
            let session = ended.find(|session| is_named(typed, &machine.name, &session.name, &session.id));
            found.extend(session.map(|session| Address::Machine(machine.clone(), Some(session.clone()))));
        }
        Ok(found)
    }
}

fn candidates(addresses: impl Iterator<Item = Address>) -> String {
    let mut spelt = addresses.map(|address| spell(&address));
    let shown = spelt.by_ref().take(MAX_CANDIDATES).collect::<Vec<_>>().join(", ");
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
            typed.strip_prefix('@').unwrap_or(typed).eq_ignore_ascii_case(&machine.0),
            recipient.address(None),
        );
        for session in &recipient.live {
            add(is_named(typed, machine, &session.name, &session.id), recipient.address(Some(session)));
            add(session.branch.as_deref() == Some(typed), Address::Branch(typed.into()));
            let path = typed.trim_end_matches('/');
            add(works_under(session, path), Address::Path(path.into()));
        }
    }
    found
}

fn is_named(typed: &str, machine: &RefName, name: &str, id: &str) -> bool {
    let on_machine = typed.rsplit_once('@').filter(|(_, typed)| typed.eq_ignore_ascii_case(&machine.0));
    let session = on_machine.map_or(typed, |(session, _)| session);
    session.eq_ignore_ascii_case(name) || session == id
}

fn works_under(session: &Session, path: &str) -> bool {
    session.files.iter().any(|file| lies_in(file, path))
}
