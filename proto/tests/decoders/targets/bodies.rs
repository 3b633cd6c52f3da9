//! Each decoder by itself. With no signature in the way, this is the fast target.

use bytes::Bytes;
use presence_proto::addition::{Additions, MAX_STATE_ADDITIONS_BYTES, Subject, Tag};
use presence_proto::footprint::{self, Change, Footprint, MAX_HUNKS};
use presence_proto::harnery::{self, Unsigned};
use presence_proto::journal::{Item, MAX_ENTRY_FILES, MAX_PAGE_ENTRIES, Number, Page};
use presence_proto::link::{Control, Message};
use presence_proto::record::{Epoch, MAX_CONTENT_BYTES, Record, Slot, Version};
use presence_proto::relay;
use presence_proto::session::MAX_FILES;
use presence_proto::state::{Card, MAX_ADDRESSES, MAX_SESSIONS, State, Work};
use serde::{Deserialize, Serialize};

use super::valid::{self, NOW, PEER};
use super::{assert_harmless, assert_harmless_text, encode, step};

#[derive(Serialize, Deserialize)]
enum Body {
    Card,
    State,
    Footprint,
    Page,
    Entry,
    Message,
    Harnery,
    RelayPage,
    Additions,
}

pub fn samples() -> Vec<Vec<u8>> {
    let record = |slot| Record::sign(&PEER, slot, Epoch(1), Version(2), b"body");
    let messages = [
        Message::Records(vec![record(Slot::Grant(PEER.key())), record(Slot::State)]),
        Message::Control(Control::Hello {
            token: Some("token".into()),
        }),
        Message::Control(Control::PeerUp(PEER.key())),
        Message::Control(Control::Refused("it is full".into())),
    ];
    let mut additions = Additions::default();
    additions.insert(Tag::RELEASE, Subject::Whole, "one");
    additions.insert(Tag::new(300), Subject::Session("session".into()), "two");
    let bodies = [
        step(Body::Additions, &additions.encode()),
        step(Body::State, &valid::state().fit(&additions)),
        step(Body::Card, &encode(&valid::card())),
        step(Body::State, &encode(&valid::state())),
        step(Body::Footprint, &encode(&valid::footprint(1))),
        step(Body::Page, &encode(&valid::page())),
        step(
            Body::Harnery,
            harnery::message("peer", &valid::state().work, NOW).as_bytes(),
        ),
        step(
            Body::RelayPage,
            format!(
                r#"{{"light":"{}","version":"0.3.0","proves_token":true}}"#,
                PEER.key()
            )
            .as_bytes(),
        ),
    ];
    let entries = valid::entries()
        .into_iter()
        .map(|entry| step(Body::Entry, &encode(&entry)));
    bodies
        .into_iter()
        .chain(entries)
        .chain(messages.map(|message| step(Body::Message, &message.encode())))
        .collect()
}

pub fn check(bytes: &[u8]) -> bool {
    let Ok((body, bytes)) = postcard::take_from_bytes(bytes) else {
        return false;
    };
    let item = || Item {
        number: Number(1),
        sealed_for: None,
        entry: Bytes::copy_from_slice(bytes),
    };
    match body {
        Body::Card => postcard::from_bytes(bytes).ok().map(check_card),
        Body::State => State::decode(bytes)
            .ok()
            .map(|(state, additions)| check_state(state, &additions)),
        Body::Footprint => postcard::from_bytes(bytes)
            .ok()
            .as_ref()
            .map(check_footprint),
        Body::Page => Page::decode(bytes).ok().map(check_page),
        Body::Entry => check_item(&item()),
        Body::Message => Message::decode(&Bytes::copy_from_slice(bytes))
            .ok()
            .and_then(|(message, _)| message)
            .map(check_message),
        Body::Harnery => Unsigned::parse(bytes).ok().map(check_harnery),
        Body::RelayPage => relay::page::Page::decode(bytes).ok().map(check_relay_page),
        Body::Additions => check_additions(&Additions::decode(bytes, MAX_STATE_ADDITIONS_BYTES)),
    }
    .is_some()
}

fn check_additions(additions: &Additions) -> Option<()> {
    let again = additions.encode();
    assert!(again.len() <= MAX_STATE_ADDITIONS_BYTES);
    assert!(
        Additions::decode(&again, MAX_STATE_ADDITIONS_BYTES)
            .iter()
            .eq(additions.iter())
    );
    additions.iter().next().map(drop)
}

fn check_card(card: Card) {
    assert_harmless_text(&card.name.to_string());
    assert!(card.published_at.rfc3339().ends_with('Z'));
}

fn check_state(mut state: State, additions: &Additions) {
    assert!(
        state
            .addresses
            .as_ref()
            .is_none_or(|addresses| addresses.len() <= MAX_ADDRESSES)
    );
    check_work(&state.work);
    let again = state.fit(additions);
    assert!(again.len() <= MAX_CONTENT_BYTES);
    assert_eq!(State::decode(&again).unwrap().0, state);
}

pub fn check_work(work: &Work) {
    assert_harmless(work);
    assert!(work.sessions.len() <= MAX_SESSIONS.min(work.sessions_total as usize));
    for session in &work.sessions {
        assert!(session.files.len() <= MAX_FILES.min(session.files_total as usize));
    }
    work.footprints
        .values()
        .for_each(|footprint| check_footprint(footprint));
}

fn check_footprint(theirs: &Footprint) {
    assert!(theirs.paths().is_sorted_by(|a, b| a < b));
    assert!(theirs.files().len() <= footprint::MAX_FILES.min(theirs.files_total() as usize));
    for file in theirs.files() {
        if let Change::Edited { hunks, .. } = &file.change {
            assert!(hunks.is_sorted() && (1..=MAX_HUNKS).contains(&hunks.len()));
        }
    }
}

fn check_page(page: Page) {
    page.items
        .iter()
        .take(MAX_PAGE_ENTRIES)
        .for_each(|item| _ = check_item(item));
}

fn check_item(item: &Item) -> Option<()> {
    let (entry, _) = item.open(PEER.key(), PEER.exchange_key(), &PEER).ok()?;
    assert!(entry.files.len() <= MAX_ENTRY_FILES);
    assert_harmless(&(&entry.text, &entry.files, &entry.session));
    Some(())
}

fn check_message(message: Message) {
    if let Message::Control(Control::Refused(reason)) = &message {
        assert_harmless_text(reason);
    }
    assert_eq!(Message::decode(&message.encode()).unwrap().0, Some(message));
}

fn check_harnery(unsigned: Unsigned) {
    assert_harmless(&unsigned);
    check_work(&unsigned.work);
    // What we have read, we can say again.
    let again = Unsigned::parse(harnery::message("peer", &unsigned.work, NOW).as_bytes()).unwrap();
    assert_eq!(again.malformed, 0);
}

fn check_relay_page(page: relay::page::Page) {
    assert_eq!(
        relay::page::Page::decode(page.encode().to_string().as_bytes()),
        Ok(page)
    );
}
