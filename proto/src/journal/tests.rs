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
        let machine = MachineRef {
            key: MachineKey([seed; 32]),
            name: RefName(format!("m{seed}")),
        };
        Self {
            machine,
            journal: Journal::restore(StoredJournal::default(), START),
            version: 0,
        }
    }

    fn post(&mut self, entry: Entry, now: Timestamp) -> Result<Held, Refusal> {
        let held = self.journal.admit(
            self.machine.clone(),
            entry,
            Additions::default(),
            Readers::Members,
            now,
        )?;
        self.journal.add(held.clone());
        self.journal.make_room(self.machine.key, now);
        self.journal.prune(now);
        Ok(held)
    }

    fn say(&mut self, text: &str, now: Timestamp) -> Result<Held, Refusal> {
        self.post(
            Entry {
                text: text.into(),
                ..Entry::default()
            },
            now,
        )
    }

    fn write(
        &mut self,
        kind: EntryKind,
        re: Option<EntryId>,
        text: &str,
        now: Timestamp,
    ) -> Result<Held, Refusal> {
        self.post(
            Entry {
                kind,
                re,
                text: text.into(),
                ..Entry::default()
            },
            now,
        )
    }

    fn push(&mut self, now: Timestamp) -> Page {
        let page = self.journal.page(self.machine.key, false, now);
        self.journal.note_pushed(
            self.machine.key,
            &self.journal.carried_numbers(self.machine.key, now),
            now,
        );
        assert!(
            page.items.len() <= MAX_PAGE_ENTRIES && encode(&page.items).len() <= MAX_PAGE_BYTES
        );
        Page::decode(&encode(&page)).unwrap()
    }

    fn read(&mut self, author: &MachineRef, page: &Page, now: Timestamp) {
        self.version += 1;
        let open = |item: &Item| {
            let (entry, trailer) = postcard::take_from_bytes(&item.entry).unwrap();
            Ok((entry, Additions::decode(trailer, MAX_ENTRY_BYTES), now))
        };
        self.journal.read(
            Received {
                author,
                version: Version(self.version),
                page,
                is_partial: false,
            },
            now,
            open,
        );
    }

    fn texts(&self) -> Vec<&str> {
        self.journal
            .entries()
            .map(|held| held.entry.text.as_str())
            .collect()
    }
}

#[test]
fn a_journal_that_is_full_of_open_entries_refuses_another_until_one_is_settled() {
    let (mut author, long) = (Side::new(1), "x".repeat(2000));
    let ask = |author: &mut Side, now| author.write(EntryKind::Question, None, &long, now);
    let asked: Vec<_> = std::iter::repeat_with(|| ask(&mut author, START))
        .map_while(Result::ok)
        .collect();
    assert_eq!(
        ask(&mut author, START),
        Err(Refusal::Full { frees_at: None })
    );
    assert_eq!(author.push(START).items.len(), asked.len());
    let later = START + 2 * DAY;
    assert_eq!(
        ask(&mut author, later),
        Err(Refusal::Full {
            frees_at: Some(START + CARRIED_FOR)
        })
    );

    author.say(&long, later).unwrap();
    author
        .write(EntryKind::Closed, Some(asked[0].id), "Never mind", later)
        .unwrap();
    ask(&mut author, later).unwrap();
}

#[test]
fn notes_make_way_for_notes_and_whoever_misses_any_is_told() {
    let [mut author, mut away, mut present] = [1, 2, 3].map(Side::new);
    let key = author.machine.key;
    let freeze = author
        .write(EntryKind::Freeze, None, "freeze", START)
        .unwrap();
    let question = author
        .write(EntryKind::Question, None, "question", START)
        .unwrap();
    author
        .write(EntryKind::Closed, Some(question.id), "closed", START)
        .unwrap();
    let first = author.push(START);
    away.read(&author.machine, &first, START);
    let (notes, mut now) = (keeping::MAX_KEPT_PER_AUTHOR + 100, START);
    for number in 0..notes {
        now = now + 30 * SECOND;
        author.say(&format!("{number:0300}"), now).unwrap();
        if number % 200 == 0 || number == notes - 1 {
            let page = author.push(now);
            present.read(&author.machine, &page, now);
        }
    }
    let (page, mut newcomer) = (author.push(now), Side::new(4));
    newcomer.journal = Journal::restore(StoredJournal::default(), now);
    for (reader, has_gap) in [
        (&mut away, true),
        (&mut present, false),
        (&mut newcomer, false),
    ] {
        reader.read(&author.machine, &page, now);
        assert_eq!(reader.texts()[..3], ["freeze", "question", "closed"]);
        assert_eq!(reader.texts().last().unwrap().parse(), Ok(notes - 1));
        assert_eq!(reader.journal.has_gap(key, now), has_gap);
        let open = reader
            .journal
            .entries()
            .filter(|held| reader.journal.is_open(held, now));
        assert!(open.map(|held| held.id).eq([freeze.id]));
    }
    assert_eq!(present.texts().len(), keeping::MAX_KEPT_PER_AUTHOR);

    assert!(!away.texts().contains(&""), "the stand-in is no message");
    author.journal.note_received(
        key,
        away.machine.key,
        &away.journal.receipts_for([key].into_iter()),
        now,
    );
    let received = author
        .journal
        .entries()
        .filter(|it| author.journal.delivery(it) == Some(Delivery::Received));
    assert!(
        received
            .map(|held| held.id)
            .eq(away.journal.entries().map(|held| held.id))
    );
}

#[test]
fn an_addressed_entry_outlasts_any_notes_until_everyone_at_its_address_has_it() {
    let addresses = [
        Address::Machine(Side::new(2).machine, None),
        Address::Branch("topic".into()),
        Address::Path("src".into()),
    ];
    for (to, kind) in addresses
        .iter()
        .flat_map(|to| [(to, EntryKind::Decision), (to, EntryKind::Answer)])
    {
        let [mut author, mut asleep, mut awake] = [1, 2, 3].map(Side::new);
        let (key, members) = (author.machine.key, [asleep.machine.key, awake.machine.key]);
        let re = Some(EntryId::of(key, Number(0))).filter(|_| kind == EntryKind::Answer);
        let entry = Entry {
            kind,
            re,
            to: to.clone(),
            text: "for you".into(),
            ..Entry::default()
        };
        let number = author.post(entry, START).unwrap().number;
        let deliver = |author: &mut Side, reader: &mut Side, now| {
            let page = author.push(now);
            reader.read(&author.machine, &page, now);
            let receipts = reader.journal.receipts_for([key].into_iter());
            author
                .journal
                .note_received(key, reader.machine.key, &receipts, now);
            author.journal.note_received_by_all(members.into_iter());
        };
        let flood = |author: &mut Side, now| {
            (0..60).for_each(|_| _ = author.say(&"x".repeat(2000), now).unwrap())
        };

        deliver(&mut author, &mut awake, START);
        let later = START + 2 * DAY;
        flood(&mut author, later);
        deliver(&mut author, &mut asleep, later);
        assert_eq!(asleep.texts()[0], "for you", "{kind} to {to:?}");
        flood(&mut author, later);
        assert!(
            !author.journal.carried_numbers(key, later).contains(&number),
            "{kind} to {to:?}"
        );
    }
}

#[test]
fn a_journal_that_is_full_of_unreceived_entries_refuses_another_for_a_week() {
    let (mut author, to) = (Side::new(1), Address::Machine(Side::new(2).machine, None));
    let entry = Entry {
        to,
        text: "x".repeat(2000).into(),
        ..Entry::default()
    };
    let posted = std::iter::repeat_with(|| author.post(entry.clone(), START))
        .take(100)
        .map_while(Result::ok)
        .count();
    assert_eq!(author.push(START).items.len(), posted);

    let frees_at = START + CARRIED_FOR;
    assert_eq!(
        author.post(entry.clone(), START + 2 * DAY),
        Err(Refusal::Full {
            frees_at: Some(frees_at)
        })
    );
    author
        .say("A note for the room still fits", START + 2 * DAY)
        .unwrap();
    author.post(entry, frees_at).unwrap();
}

#[test]
fn stored_cuts_that_took_addressed_entries_bring_none_back() {
    let (mut author, to) = (Side::new(1), Address::Machine(Side::new(2).machine, None));
    let held = author
        .post(
            Entry {
                to,
                ..Entry::default()
            },
            START,
        )
        .unwrap();
    let stored = serde_json::json!({"closed": 0, "notes": held.number});
    author.journal.bookmarks.cuts = serde_json::from_value(stored).unwrap();
    assert_eq!(author.push(START).items, []);
}

#[test]
fn what_has_made_way_does_not_come_back() {
    let (mut author, long) = (Side::new(1), "x".repeat(2000));
    let question = author
        .write(EntryKind::Question, None, &long, START)
        .unwrap();
    (0..60).for_each(|_| _ = author.say(&long, START).unwrap());
    let before = author.push(START);
    assert_eq!(
        author.journal.displaced_unsent(author.machine.key, START),
        61 - (before.items.len() - 1)
    );

    author
        .write(EntryKind::Closed, Some(question.id), "", START + DAY)
        .unwrap();
    author.say(&long, START + DAY).unwrap();
    let after = author.push(START + DAY);
    assert!(after.items[0].number > before.items[1].number);
    assert_eq!(after.span.dropped.0 + 1, after.items[0].number.0);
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
    let (mut journal, entry) = (
        Journal::default(),
        Entry {
            text: "for one".into(),
            ..Entry::default()
        },
    );
    let (number, to) = (
        journal.next_number(us.key(), START),
        (recipient.key(), recipient.exchange_key()),
    );
    for readers in [
        seal(&encode(&entry), number, &us, to, rng).unwrap(),
        Readers::Members,
    ] {
        let author = MachineRef {
            key: us.key(),
            name: RefName("m1".into()),
        };
        let held = journal
            .admit(author, entry.clone(), Additions::default(), readers, START)
            .unwrap();
        journal.add(held);
    }

    let [item] = &journal.page(us.key(), true, START).items[..] else {
        panic!("not exactly one item")
    };
    assert!(
        !encode(item)
            .windows(32)
            .any(|bytes| bytes == recipient.key().0)
    );
    assert_eq!(
        item.open(us.key(), us.exchange_key(), &stranger),
        Err(Unopened::ForAnother)
    );
    assert_eq!(
        item.open(us.key(), us.exchange_key(), &recipient),
        Ok((entry, Additions::default()))
    );
}

#[test]
fn what_a_reader_has_let_go_is_not_taken_again() {
    let [mut author, mut reader] = [1, 2].map(Side::new);
    author.say("once", START).unwrap();
    let page = author.push(START);
    reader.read(&author.machine, &page, START);
    reader.journal.prune(START + 30 * DAY);
    reader.read(&author.machine, &page, START + 30 * DAY);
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
        let held = asker
            .post(
                Entry {
                    kind,
                    deadline_secs,
                    ..Entry::default()
                },
                START,
            )
            .unwrap();
        for &kind in replies {
            other
                .post(
                    Entry {
                        kind,
                        re: Some(held.id),
                        ..Entry::default()
                    },
                    START,
                )
                .unwrap();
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
        let session = Some(SessionRef {
            id: id.into(),
            name: id.into(),
        });
        let entry = Entry {
            kind: EntryKind::Handover,
            session,
            to: Address::Successor(branch.into()),
            ..Entry::default()
        };
        side.post(entry, START).unwrap()
    });
    assert_eq!(
        handoffs.map(|held| side.journal.is_open(&held, START)),
        [false, true, true, true]
    );
}
