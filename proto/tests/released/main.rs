//! The fixed fields of the wire format, against bytes that version 0.1.0 wrote, and that refs still hold.
//!
//! We must read each of them whole, and write what that version reads the same way. It ignores
//! whatever follows the last field of a body or an entry, so those may be longer than recorded.
//! When a test here fails, mend the code: the recorded bytes are what users' machines speak.

#![allow(clippy::disallowed_methods, reason = "a test may do I/O")]

mod recorded;
mod refs;
mod rooms;
mod samples;

use presence_proto::addition::Additions;
use presence_proto::journal::{Item, Number, Page};
use presence_proto::link::{ALPN, Message};
use presence_proto::record::Record;
use presence_proto::state::{Card, State};
use serde::Serialize;

use self::samples::{BODY, desk, laptop};

fn encode(value: &impl Serialize) -> Vec<u8> {
    postcard::to_stdvec(value).unwrap()
}

#[track_caller]
fn assert_extends(name: &str, written: &[u8], released: &[u8]) {
    let start = &written[..released.len().min(written.len())];
    assert_eq!(
        hex::encode(start),
        hex::encode(released),
        "{name} must begin with the released bytes"
    );
}

#[test]
fn cards() {
    for (name, card) in samples::cards() {
        let released = recorded::bytes(name);
        assert_eq!(postcard::from_bytes::<Card>(&released).unwrap(), card);
        assert_extends(name, &encode(&card), &released);
    }
}

#[test]
fn states() {
    for (name, mut state) in samples::states() {
        let released = recorded::bytes(name);
        assert_eq!(State::decode(&released).unwrap().0, state);
        assert_extends(name, &state.fit(Additions::NONE), &released);
    }
}

#[test]
fn entries() {
    for entry in samples::entries() {
        let name = format!("entry.{}", entry.kind);
        let item = Item {
            number: Number(1),
            sealed_for: None,
            entry: recorded::bytes(&name),
        };
        assert_extends(&name, &encode(&entry), &item.entry);
        assert_eq!(
            item.open(desk().key(), desk().exchange_key(), &laptop()),
            Ok((entry, Additions::default()))
        );
    }
}

#[test]
fn pages() {
    let released = recorded::bytes("page");
    assert_eq!(Page::decode(&released).unwrap(), samples::page());
    assert_extends("page", &encode(&samples::page()), &released);
}

#[test]
fn records_of_every_slot() {
    for (name, header) in samples::headers() {
        let released = Record::parse(recorded::bytes(name)).unwrap();
        assert_eq!(
            (released.header(), released.verified_body()),
            (&header, Ok(BODY))
        );
        assert_eq!(samples::record(header), released);
    }
}

#[test]
fn encrypted_records() {
    let released = Record::parse(recorded::bytes("record.encrypted")).unwrap();
    assert_eq!(samples::content_key().decrypt(&released).unwrap(), BODY);
    assert_eq!(samples::encrypted(), released);
}

#[test]
fn link_messages() {
    assert_eq!(ALPN, b"presence/1");
    for (name, message) in samples::messages() {
        let released = recorded::bytes(name);
        match message {
            Message::Control(_) => assert_extends(name, &message.encode(), &released),
            Message::Records(_) => assert_eq!(message.encode(), released, "{name}"),
        }
        assert_eq!(Message::decode(&released).unwrap().0, Some(message));
    }
}
