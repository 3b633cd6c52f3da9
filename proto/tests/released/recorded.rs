//! The recorded bytes.

use bytes::Bytes;
use presence_proto::publication::Publication;

pub fn bytes(name: &str) -> Bytes {
    let mut lines = include_str!("bytes.txt").lines();
    let digits = lines.find_map(|line| line.strip_prefix(name)?.strip_prefix(' '));
    hex::decode(digits.unwrap_or_else(|| panic!("{name} was not recorded")))
        .unwrap()
        .into()
}

/// The ref of `desk`, `open` or `sealed`.
pub fn publication(visibility: &str) -> Publication {
    let part = |part| bytes(&format!("ref.{visibility}.{part}"));
    Publication {
        message: part("message"),
        card: Some(part("card")),
        records: Some(part("records")),
    }
}
