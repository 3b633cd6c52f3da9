//! The relays that a machine uses, so that a teammate who has none can be told of them.

use bytes::Bytes;

use crate::record::encode;

/// With these two limits, the list fits on a card.
const MAX_RELAYS: usize = 4;
const MAX_URL_BYTES: usize = 200;

/// Writes the body of [`Tag::RELAYS`](crate::addition::Tag::RELAYS), leaving out the URLs that are
/// past a limit.
pub(crate) fn write<'a>(urls: impl IntoIterator<Item = &'a str>) -> Bytes {
    encode(&within_limits(urls)).into()
}

/// A peer wrote these URLs, so they may be any text. A malformed body gives none.
pub(crate) fn read(body: &[u8]) -> Vec<&str> {
    within_limits(postcard::from_bytes::<Vec<&str>>(body).unwrap_or_default())
}

fn within_limits<'a>(urls: impl IntoIterator<Item = &'a str>) -> Vec<&'a str> {
    urls.into_iter()
        .filter(|url| url.len() <= MAX_URL_BYTES)
        .take(MAX_RELAYS)
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_bytes_stay_as_they_are_and_a_reader_keeps_to_the_limits() {
        assert_eq!(write(["a", "bc"]), b"\x02\x01a\x02bc"[..]);
        assert_eq!(read(b"\x02\x01a\x02bclater"), ["a", "bc"]);
        assert_eq!(
            read(&encode(&vec![&"x".repeat(201), "a", "b", "c", "d", "e"])),
            ["a", "b", "c", "d"]
        );
        assert_eq!(read(b"\xff\xff\xff\xff\x0f"), [""; 0]);
    }
}
