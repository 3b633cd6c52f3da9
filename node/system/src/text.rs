//! Small conversions to text that every layer needs.

use std::fmt::Display;

use sha2::{Digest, Sha256};

/// A stable file name or id for something that is too long, or too private, to be one itself.
pub fn short_hash(bytes: impl AsRef<[u8]>) -> String {
    hex::encode(&Sha256::digest(bytes)[..6])
}

/// Quotes text so that a POSIX shell reads it as one word.
pub fn shell_word(text: &str) -> String {
    let is_plain = text
        .chars()
        .all(|c| c.is_alphanumeric() || "/._-@:".contains(c));
    if is_plain {
        text.into()
    } else {
        format!("'{}'", text.replace('\'', r"'\''"))
    }
}

/// Names at most `limit` items, and counts the rest, as in `a, b and 3 more`.
pub fn first_of(items: impl IntoIterator<Item: Display>, limit: usize) -> String {
    let mut items = items.into_iter();
    let named: Vec<_> = items
        .by_ref()
        .take(limit)
        .map(|item| item.to_string())
        .collect();
    match items.count() {
        0 => named.join(", "),
        more => format!("{} and {more} more", named.join(", ")),
    }
}

/// A number of bytes as people read it, such as `3 KiB`.
pub fn size(bytes: u64) -> String {
    match bytes {
        0..1024 => format!("{bytes} bytes"),
        1024..0x10_0000 => format!("{} KiB", bytes.div_ceil(1024)),
        _ => format!(
            "{} MiB",
            (bytes as f64 / f64::from(1 << 20) * 10.0).round() / 10.0
        ),
    }
}
