//! Machines of an imagined later version, which add to everything that they say.

use presence_proto::addition::{Added, Additions, MAX_ADDED_RECORDS, Subject, Tag};
use presence_proto::journal::Entry;
use presence_proto::room::{Content, Machine};
use presence_proto::state::Work;

use crate::secrecy::SECRET;
use crate::world::World;

const MOOD: Tag = Tag::new(900);
const FIRST_RECORD: u32 = 1000;
/// These are kept free for the plan.
const PLAN_RECORDS: usize = 3;
/// Starts the text of an entry that has additions.
pub const LATER: &str = "later";

/// Follows from the work, so that every edit changes some, withdraws others, and may pass the limit.
fn added_to(work: &Work) -> Added {
    let mut added = Added::default();
    added.card.insert(MOOD, Subject::Whole, "for anyone");
    let Some(edit) = work.sessions.first().map(|session| session.updated_at.0) else {
        return added;
    };
    let secret = format!("{SECRET} {edit}");
    let sessions = work
        .sessions
        .iter()
        .map(|session| Subject::Session(session.id.clone()));
    for subject in sessions.chain([Subject::Whole, Subject::Footprint("checkout".into())]) {
        added.state.insert(MOOD, subject, secret.clone());
    }
    let records = if edit % 20 == 0 {
        MAX_ADDED_RECORDS as u32 + 2
    } else {
        edit as u32 % 3
    };
    added
        .records
        .extend((0..records).map(|index| (Tag::new(FIRST_RECORD + index), secret.clone().into())));
    added
}

pub fn additions_of(entry: &Entry) -> Additions {
    let mut additions = Additions::default();
    if entry.text.starts_with(LATER) {
        additions.insert(MOOD, Subject::Whole, entry.text.to_string());
    }
    additions
}

impl World {
    pub fn is_later(&self, host: usize) -> bool {
        self.has_later_version && host.is_multiple_of(2)
    }

    fn added_by(&self, host: usize) -> Added {
        if self.is_later(host) {
            added_to(&self.hosts[host].work)
        } else {
            Added::default()
        }
    }

    /// Gives the room the machine's work as it is now, with what its version adds.
    pub fn hand_over_work(&mut self, host: usize) {
        let work = self.hosts[host].work.clone();
        let added = self.added_by(host);
        self.tell(format_args!(
            "m{host} <- Work of {} sessions",
            work.sessions.len()
        ));
        self.act(host, |room, clock| {
            room.handle(Content::Work(work, added), clock)
        });
    }

    /// All that is within the limits has arrived, and the reader counts it as skipped.
    pub fn assert_additions(&self, reader: usize, author: usize, view: &Machine, when: &str) {
        let added = self.added_by(author);
        let sent = added.records.len().min(MAX_ADDED_RECORDS - PLAN_RECORDS);
        assert_eq!(
            self.hosts[author].room().additions_dropped(),
            added.records.len() - sent
        );
        assert_eq!(
            *view.state_additions(),
            added.state,
            "{when}, m{reader} of m{author}"
        );
        assert_eq!(
            view.card_additions().get(MOOD, Subject::Whole),
            added.card.get(MOOD, Subject::Whole)
        );
        for (&tag, body) in added.records.iter().take(sent) {
            assert_eq!(
                view.added_record(tag),
                Some(body),
                "{when}, m{reader} lacks {tag:?} of m{author}"
            );
        }
        let skipped = self.hosts[reader].room().skipped(self.hosts[author].key());
        assert!(
            !skipped.state && !skipped.page && skipped.records >= sent,
            "{when}, m{reader}: {skipped:?}"
        );
        assert!(skipped.additions >= added.card.skipped() + added.state.skipped());
        assert!(
            self.has_later_version || skipped.is_nothing(),
            "{when}, m{reader}: {skipped:?}"
        );
    }
}
