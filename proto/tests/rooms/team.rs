//! A remote that answers at once, and rooms that are moved by hand.

use std::collections::BTreeMap;

use presence_proto::identity::MachineKey;
use presence_proto::journal::{Arrival, Entry};
use presence_proto::label::RefName;
use presence_proto::publication::{CommitId, Contents, Publication};
use presence_proto::record::{Record, Slot};
use presence_proto::room::{
    Answer, Content, GitError, GitErrorKind, Input, Machine, NewEntry, Output, RemoteRef, Room,
    Settings, Stored, Ticket,
};
use presence_proto::state::Visibility;
use presence_proto::time::Timestamp;

pub const START: Timestamp = Timestamp(1_800_000_000_000);

#[derive(Default)]
pub struct Remote {
    refs: BTreeMap<RefName, (CommitId, Publication)>,
    pushes: u64,
    pub fetches: usize,
    pub is_down: bool,
}

impl Remote {
    pub fn put(&mut self, name: &str, publication: Publication) -> CommitId {
        self.pushes += 1;
        let commit = CommitId(self.pushes.to_string());
        self.refs
            .insert(RefName(name.into()), (commit.clone(), publication));
        commit
    }

    pub fn publication(&self, name: &str) -> &Publication {
        &self.refs[&RefName(name.into())].1
    }

    pub fn record(&self, name: &str, slot: Slot) -> Option<Record> {
        let Ok(Contents::Signed { records, .. }) =
            self.publication(name).read(&RefName(name.into()))
        else {
            panic!("{name} has no card")
        };
        records
            .into_iter()
            .find(|record| record.header().slot == slot)
    }

    fn fetch(&mut self, known: &BTreeMap<RefName, CommitId>) -> Result<Vec<RemoteRef>, GitError> {
        self.fetches += 1;
        let refs = self
            .refs
            .iter()
            .map(|(name, (commit, publication))| RemoteRef {
                name: name.clone(),
                commit: commit.clone(),
                publication: (known.get(name) != Some(commit)).then(|| Ok(publication.clone())),
            });
        let down = GitError {
            kind: GitErrorKind::Unreachable,
            detail: String::new(),
        };
        if self.is_down {
            Err(down)
        } else {
            Ok(refs.collect())
        }
    }
}

pub struct Node {
    pub room: Room,
    pub now: Timestamp,
    pub disk: Stored,
    /// Those that the room has asked for. Nothing answers them.
    pub dials: Vec<MachineKey>,
    settings: Settings,
}

impl Node {
    /// It has not been near the remote yet.
    pub fn new(label: &str, now: Timestamp) -> Self {
        let settings = Settings {
            up: true,
            label: label.into(),
            visibility: Visibility::Open,
            direct: true,
            has_relays: false,
        };
        let room = Room::new(settings.clone(), Stored::default(), rand::rng(), now);
        Self {
            room,
            now,
            disk: Stored::default(),
            dials: Vec::new(),
            settings,
        }
    }

    pub fn joined(label: &str, remote: &mut Remote) -> Self {
        let mut node = Self::new(label, START);
        node.sync(remote);
        node
    }

    pub fn set_visibility(&mut self, visibility: Visibility, remote: &mut Remote) {
        self.settings.visibility = visibility;
        self.input(Input::Settings(self.settings.clone()), remote);
    }

    /// A second machine with the same disk.
    pub fn copy(&self) -> Self {
        let room = Room::new(
            self.settings.clone(),
            self.disk.clone(),
            rand::rng(),
            self.now,
        );
        Self {
            room,
            now: self.now,
            disk: self.disk.clone(),
            dials: Vec::new(),
            settings: self.settings.clone(),
        }
    }

    pub fn restart(&mut self) {
        self.room = Room::new(
            self.settings.clone(),
            self.disk.clone(),
            rand::rng(),
            self.now,
        );
    }

    pub fn key(&self) -> MachineKey {
        self.room.own().identity().key()
    }

    pub fn sees(&self, name: &str) -> Option<Machine<'_>> {
        self.room
            .machines(self.now)
            .find(|machine| machine.name.0 == name)
    }

    /// Leaves the outputs that follow for the next input to carry out.
    pub fn post(&mut self, entry: Entry, private: bool) -> Arrival {
        let new = NewEntry::new(entry, &Default::default(), private);
        self.room
            .handle(Content::DraftEntry(Box::new(new)), self.now);
        let Some(Output::Answer(Answer::Drafted(Ok(held)))) = self.room.poll_output() else {
            panic!("the entry was refused")
        };
        let arrival = held.arrival;
        self.room.handle(Content::PostEntry(held), self.now);
        arrival
    }

    /// Fetches and then pushes, a moment later.
    pub fn sync(&mut self, remote: &mut Remote) {
        self.now.0 += 1000;
        for input in [
            Input::Fetch(Ticket(1)),
            Input::Publish(Ticket(2)),
            Input::Flush,
        ] {
            self.input(input, remote);
        }
    }

    pub fn input(&mut self, input: Input, remote: &mut Remote) {
        self.room.handle(input, self.now);
        while let Some(output) = self.room.poll_output() {
            match output {
                Output::Fetch { known } => self
                    .room
                    .handle(Input::Fetched(remote.fetch(&known)), self.now),
                Output::Push {
                    name, publication, ..
                } => self.room.handle(
                    Input::Pushed(Ok(remote.put(&name.0, publication))),
                    self.now,
                ),
                Output::SaveOwn(own) => self.disk.own = Some(*own),
                Output::SaveRoster(changes) => {
                    self.disk.refs.extend(
                        changes
                            .refs
                            .into_iter()
                            .filter_map(|(name, row)| Some((name, row?))),
                    );
                    self.disk.members.extend(
                        changes
                            .members
                            .into_iter()
                            .filter_map(|(key, row)| Some((key, row?))),
                    );
                }
                Output::SaveJournal(changes) => {
                    self.disk.journal.bookmarks = Some(changes.bookmarks);
                    for (arrival, held) in changes.entries {
                        self.disk.journal.entries.remove(&arrival);
                        self.disk
                            .journal
                            .entries
                            .extend(held.map(|held| (arrival, held)));
                    }
                }
                Output::Dial { key, .. } => self.dials.push(key),
                _ => {}
            }
        }
    }
}
