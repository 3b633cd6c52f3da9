//! Each target has valid `samples`, and a `check` that takes any bytes and panics if a promise
//! breaks. It returns whether the bytes got all the way.

pub mod bodies;
pub mod framing;
pub mod light;
pub mod relay;
pub mod room;
mod valid;

use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

/// Between the steps of a script. Unlike a length, it survives an insertion.
pub const SEPARATOR: &[u8] = b"\xf5\xf5";

fn encode(value: &impl Serialize) -> Vec<u8> {
    postcard::to_stdvec(value).unwrap()
}

fn step(step: impl Serialize, payload: &[u8]) -> Vec<u8> {
    [&encode(&step), payload].concat()
}

/// Those that can be read, each with its payload.
fn steps<S: DeserializeOwned>(script: &[u8]) -> impl Iterator<Item = (S, &[u8])> {
    let mut rest = Some(script);
    let parts = std::iter::from_fn(move || {
        let all = rest?;
        let end = all
            .windows(SEPARATOR.len())
            .position(|window| window == SEPARATOR);
        rest = end.map(|end| &all[end + SEPARATOR.len()..]);
        Some(&all[..end.unwrap_or(all.len())])
    });
    parts.filter_map(|part| postcard::take_from_bytes(part).ok())
}

/// No text anywhere in it can drive a terminal or reorder a line.
fn assert_harmless(value: &impl Serialize) {
    fn walk(value: &Value) {
        match value {
            Value::String(text) => assert_harmless_text(text),
            Value::Array(values) => values.iter().for_each(walk),
            Value::Object(fields) => {
                fields.keys().for_each(|name| assert_harmless_text(name));
                fields.values().for_each(walk);
            }
            _ => {}
        }
    }
    walk(&serde_json::to_value(value).unwrap());
}

fn assert_harmless_text(text: &str) {
    let is_harmful =
        |c: char| c.is_control() || matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    assert!(!text.contains(is_harmful), "{text:?}");
}
