//! Drives a real room, since what it publishes is more than the encoding of its types.

use presence_proto::identity::Identity;
use presence_proto::label::RefName;
use presence_proto::publication::{CommitId, Publication};
use presence_proto::record::{Epoch, Record, Slot, Version};
use presence_proto::room::{
    Answer, Content, Input, NewEntry, Output, RemoteRef, Room, Settings, Stored, Ticket,
};
use presence_proto::state::{Card, Visibility};
use presence_proto::time::Timestamp;
use rand::SeedableRng;
use rand::rngs::StdRng;
use serde_json::json;

use crate::encode;
use crate::samples::{self, NOW};

/// When `attic` last pushed: ten days ago.
pub const LONG_AGO: Timestamp = Timestamp(NOW.0 - 10 * 24 * 3600 * 1000);

/// A room, and the remote as it sees it.
pub struct Machine {
    pub room: Room,
    remote: Vec<RemoteRef>,
    pushes: usize,
}

impl Machine {
    /// It has joined a remote that holds `refs`.
    pub fn join(
        label: &str,
        identity: Identity,
        visibility: Visibility,
        refs: Vec<(&str, Publication)>,
    ) -> Self {
        let settings = Settings {
            up: true,
            label: label.into(),
            visibility,
            direct: true,
            has_relays: false,
        };
        let mut own = json!(
            Room::new(
                settings.clone(),
                Stored::default(),
                StdRng::from_seed([0; 32]),
                NOW
            )
            .own()
        );
        own["identity"] = json!(identity);
        own["content_key"] = json!(samples::content_key());
        let stored = Stored {
            own: serde_json::from_value(own).unwrap(),
            ..Stored::default()
        };
        let mut machine = Self {
            room: Room::new(settings, stored, StdRng::from_seed([0; 32]), NOW),
            remote: Vec::new(),
            pushes: 0,
        };
        for (name, publication) in refs {
            machine.set_ref(RefName(name.into()), publication);
        }
        machine.handle(Input::Fetch(Ticket(0)));
        machine
    }

    fn set_ref(&mut self, name: RefName, publication: Publication) -> CommitId {
        self.pushes += 1;
        let commit = CommitId(format!("{:040}", self.pushes));
        self.remote.retain(|other| other.name != name);
        self.remote.push(RemoteRef {
            name,
            commit: commit.clone(),
            publication: Some(Ok(publication)),
        });
        commit
    }

    fn handle(&mut self, input: Input) {
        self.room.handle(input, NOW);
        while let Some(output) = self.room.poll_output() {
            let answer = match output {
                Output::Fetch { .. } => Input::Fetched(Ok(self.remote.clone())),
                Output::Push {
                    name, publication, ..
                } => Input::Pushed(Ok(self.set_ref(name, publication))),
                _ => continue,
            };
            self.room.handle(answer, NOW);
        }
    }
}

/// The ref of `desk` with the sample work and entries, in a room with `laptop` and `attic`.
pub fn publish(visibility: Visibility) -> Publication {
    let card_only = |name: &'static str, identity: Identity, published_at: Timestamp| {
        let (exchange, outlived_link) = (identity.exchange_key(), false);
        let card = Card {
            name: RefName(name.into()),
            visibility,
            exchange,
            published_at,
            outlived_link,
        };
        let card = Record::sign(
            &identity,
            Slot::Card,
            Epoch(0),
            Version(published_at.0),
            &encode(&card),
        );
        (name, Publication::new(String::new(), &card, &[]))
    };
    let refs = vec![
        card_only("laptop", samples::laptop(), NOW),
        card_only("attic", samples::attic(), LONG_AGO),
    ];
    let mut desk = Machine::join("desk", samples::desk(), visibility, refs);
    desk.room
        .handle(Content::Work(samples::work(), Default::default()), NOW);
    desk.handle(Input::Addresses(samples::state().addresses.unwrap()));
    for (index, entry) in samples::entries().into_iter().enumerate() {
        let new = NewEntry::new(entry, &Default::default(), index == 0);
        desk.room.handle(Content::DraftEntry(Box::new(new)), NOW);
        let Some(Output::Answer(Answer::Drafted(Ok(held)))) = desk.room.poll_output() else {
            panic!("the entry was refused")
        };
        desk.room.handle(Content::PostEntry(held), NOW);
        desk.handle(Input::Tick);
    }
    desk.handle(Input::Publish(Ticket(1)));
    desk.remote.pop().unwrap().publication.unwrap().unwrap()
}
