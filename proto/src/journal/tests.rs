use rand::SeedableRng;
use rand::rngs::StdRng;

use super::*;
use crate::identity::Identity;
use crate::label::RefName;
use crate::record::encode;

const START: Timestamp = Timestamp(1_800_000_000_000);
const SECOND: Duration = Duration::from_secs(1);

struct Side {
    machine: MachineRef,
    journal: Journal,
    version: u64,
}

impl Side {
    fn new(seed: u8) -> Self {
        let machine = MachineRef { key: MachineKey([seed; 32]), name: RefName(format!("m{seed}")) };
        Self { machine, journal: Journal::restore(StoredJournal::default(), START), version: 0 }
    }

    fn post(&mut self, entry: Entry, now: Timestamp) -> Result<Held, Refusal> {
        let held = self.journal.admit(self.machine.clone(), entry, Additions::NONE, Readers::Members, now)?;
        self.journal.add(held.clone(), Additions::default());
        Ok(held)
    }

    fn say(&mut self, text: &str, now: Timestamp) -> Result<Held, Refusal> {
        self.post(Entry { text: text.into(), ..Entry::default() }, now)
    }

    fn push(&mut self, now: Timestamp) -> Page {
        let page = self.journal.page(self.machine.key, false, now);
        self.journal.note_pushed(self.machine.key, page.span.latest, now);
        Page::decode(&encode(&page)).unwrap()
    }

    fn read(&mut self, author: &MachineRef, page: &Page, now: Timestamp) {
        self.version += 1;
        let open = |item: &Item| Ok((postcard::from_bytes(&item.entry).unwrap(), Additions::default(), now));
        self.journal.read(
            Received { author, version: Version(self.version), page, is_partial: false },
            now,
            open,
        );
    }

    fn texts(&self) -> Vec<&str> {
        self.journal.entries().map(|held| held.entry.text.as_str()).collect()
    }
}

#[test]
fn a_full_journal_refuses_until_its_oldest_entry_has_been_out_for_a_day() {
    let (mut author, long) = (Side::new(1), "x".repeat(2000));
    let taken = std::iter::repeat_with(|| author.say(&long, START)).take_while(Result::is_ok).count();
    assert_eq!(author.say(&long, START + 2 * DAY), Err(Refusal::Full { frees_at: None }));
    assert_eq!(author.push(START + 2 * DAY).items.len(), taken);
    assert_eq!(author.say(&long, START + 2 * DAY), Err(Refusal::Full { frees_at: Some(START + 3 * DAY) }));

    let re = author.journal.entries().next().map(|held| held.id);
    author.post(Entry { kind: EntryKind::Lift, re, ..Entry::default() }, START + 2 * DAY).unwrap();

    (0..10).for_each(|_| _ = author.say(&long, START + 3 * DAY).unwrap());
    let page = author.push(START + 3 * DAY);
    assert!(page.items.len() < taken + 11 && encode(&page.items).len() <= MAX_PAGE_BYTES);
    assert_eq!(page.span.dropped.0 + 1, page.items[0].number.0);
}

#[test]
fn a_reader_reports_what_expired_unread_and_a_newcomer_does_not() {
    let [mut author, mut away, mut present, mut newcomer] = [1, 2, 3, 4].map(Side::new);
    author.say("old", START + SECOND).unwrap();
    let (first, later) = (author.push(START + SECOND), START + 8 * DAY);
    present.read(&author.machine, &first, START + SECOND);
    author.say("new", later).unwrap();
    newcomer.journal = Journal::restore(StoredJournal::default(), later);

    let second = author.push(later);
    for (reader, texts, has_gap) in [
        (&mut away, &["new"][..], true),
        (&mut present, &["old", "new"], false),
        (&mut newcomer, &["new"], false),
    ] {
        reader.read(&author.machine, &second, later);
        reader.read(&author.machine, &first, later);
        assert_eq!(reader.texts(), texts);
        assert_eq!(reader.journal.has_gap(author.machine.key, later), has_gap);
    }
}

#[test]
fn a_public_page_carries_a_private_entry_without_naming_its_recipient() {
    let rng = &mut StdRng::seed_from_u64(1);
    let [us, recipient, stranger] = [(); 3].map(|()| Identity::generate(rng));
    let (mut journal, entry) = (Journal::default(), Entry { text: "for one".into(), ..Entry::default() });
    let (number, to) = (journal.next_number(us.key(), START), (recipient.key(), recipient.exchange_key()));
    for readers in [seal(&encode(&entry), number, &us, to, rng).unwrap(), Readers::Members] {
        let author = MachineRef { key: us.key(), name: RefName("m1".into()) };
        let held = journal.admit(author, entry.clone(), Additions::NONE, readers, START).unwrap();
        journal.add(held, Additions::default());
    }

    let [item] = &journal.page(us.key(), true, START).items[..] else { panic!("not exactly one item") };
    assert!(!encode(item).windows(32).any(|bytes| bytes == recipient.key().0));
    assert_eq!(item.open(us.key(), us.exchange_key(), &stranger), None);
    assert_eq!(item.open(us.key(), us.exchange_key(), &recipient), Some(entry));
}

#[test]
fn what_a_reader_has_let_go_is_not_taken_again() {
    let [mut author, mut reader] = [1, 2].map(Side::new);
    author.say("once", START).unwrap();
    let page = author.push(START);
    reader.read(&author.machine, &page, START);
    reader.journal.prune(START + KEPT_FOR);
    reader.read(&author.machine, &page, START + KEPT_FOR);
    assert!(reader.texts().is_empty());
}

#[test]
fn replies_and_time_decide_how_an_entry_stands() {
    use EntryKind::*;
    use Standing::*;
    let cases: [(_, _, &[_], _, _); 11] = [
        (Say, None, &[], 0, None),
        (Question, Some(60), &[], 59, Some(Open)),
        (Question, Some(60), &[], 60, Some(TimedOut)),
        (Question, Some(60), &[Ack], 60, Some(Open)),
        (Question, Some(60), &[Answer], 60, Some(Settled)),
        (Question, None, &[], 7 * 86_400, Some(Lapsed)),
        (Freeze, None, &[], 0, Some(Pending)),
        (Freeze, None, &[Ack], 0, Some(Open)),
        (Freeze, None, &[Ack, Lift], 0, Some(Settled)),
        (Handover, None, &[], 0, Some(Pending)),
        (Handover, None, &[Ack], 0, Some(Settled)),
    ];
    for (kind, deadline_secs, replies, secs, expected) in cases {
        let [mut asker, mut other] = [1, 2].map(Side::new);
        let held = asker.post(Entry { kind, deadline_secs, ..Entry::default() }, START).unwrap();
        for &kind in replies {
            other.post(Entry { kind, re: Some(held.id), ..Entry::default() }, START).unwrap();
        }
        let page = other.push(START);
        asker.read(&other.machine, &page, START);
        assert_eq!(
            asker.journal.standing(&held, START + secs * SECOND),
            expected,
            "{kind} {replies:?} at {secs} s"
        );
    }
}

#[test]
fn a_later_handoff_outdates_only_that_of_its_session_and_branch() {
    let mut side = Side::new(1);
    let handoffs = [("a", "one"), ("b", "one"), ("a", "two"), ("a", "one")].map(|(branch, id)| {
        let session = Some(SessionRef { id: id.into(), name: id.into() });
        let entry = Entry {
            kind: EntryKind::Handover,
            session,
            to: Address::Successor(branch.into()),
            ..Entry::default()
        };
        side.post(entry, START).unwrap()
    });
    assert_eq!(handoffs.map(|held| side.journal.is_open(&held, START)), [false, true, true, true]);
}
