//! The recorded bytes, and how they were made.

use std::path::Path;

use bytes::Bytes;
use presence_proto::publication::Publication;

use crate::{encode, rooms, samples};

pub fn bytes(name: &str) -> Bytes {
    let mut lines = include_str!("bytes.txt").lines();
    let digits = lines.find_map(|line| line.strip_prefix(name)?.strip_prefix(' '));
    hex::decode(digits.unwrap_or_else(|| panic!("{name} was not recorded"))).unwrap().into()
}

/// The ref of `desk`, `open` or `sealed`.
pub fn publication(visibility: &str) -> Publication {
    let part = |part| bytes(&format!("ref.{visibility}.{part}"));
    Publication { message: part("message"), card: Some(part("card")), records: Some(part("records")) }
}

#[test]
#[ignore = "writes bytes.txt into the target folder; only a release's may be committed"]
fn record() {
    let mut text = format!("# Written by version {}: a name, and bytes in hex.\n", env!("CARGO_PKG_VERSION"));
    let mut add = |name: &str, bytes: &[u8]| text += &format!("{name} {}\n", hex::encode(bytes));
    samples::cards().iter().for_each(|(name, card)| add(name, &encode(card)));
    samples::states().iter_mut().for_each(|(name, state)| add(name, &state.fit()));
    samples::entries().iter().for_each(|entry| add(&format!("entry.{}", entry.kind), &encode(entry)));
    add("page", &encode(&samples::page()));
    samples::headers().iter().for_each(|(name, header)| add(name, samples::record(*header).as_bytes()));
    add("record.encrypted", samples::encrypted().as_bytes());
    samples::messages().iter().for_each(|(name, message)| add(name, &message.encode()));
    for (name, visibility) in samples::VISIBILITIES {
        let Publication { message, card, records } = rooms::publish(visibility);
        add(&format!("ref.{name}.message"), &message);
        add(&format!("ref.{name}.card"), &card.unwrap());
        add(&format!("ref.{name}.records"), &records.unwrap());
    }
    std::fs::write(Path::new(env!("CARGO_TARGET_TMPDIR")).join("bytes.txt"), text).unwrap();
}
