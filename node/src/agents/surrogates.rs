//! Reads JSON that holds half of a UTF-16 surrogate pair.
//!
//! JavaScript writes half an emoji, at the end of a text that it has cut, as an escape such as
//! `\ud83d`. JSON allows that, but a Rust string cannot hold it, so parsers refuse the whole
//! document.

use std::ops::RangeInclusive;

const FIRST_HALF: RangeInclusive<u16> = 0xd800..=0xdbff;
const SECOND_HALF: RangeInclusive<u16> = 0xdc00..=0xdfff;
const ESCAPE_BYTES: usize = r"\ud83d".len();

/// Replaces each half that stands alone with U+FFFD.
pub fn mend(json: &str) -> String {
    replace_lone(json, |_| r"\ufffd".into())
}

/// Hides each half that stands alone from `edit`, and puts it back into the result.
pub fn keeping<E>(json: &str, edit: impl FnOnce(&str) -> Result<String, E>) -> Result<String, E> {
    let mask = format!("{:032x}", rand::random::<u128>());
    Ok(edit(&replace_lone(json, |escape| escape.replace('\\', &mask)))?.replace(&mask, "\\"))
}

fn replace_lone(json: &str, replacement: impl Fn(&str) -> String) -> String {
    let mut done = String::with_capacity(json.len());
    let mut rest = json;
    while let Some(backslash) = rest.find('\\') {
        let (before, escape) = rest.split_at(backslash);
        let (length, is_lone) = if starts_with(FIRST_HALF, escape) {
            if starts_with(SECOND_HALF, &escape[ESCAPE_BYTES..]) {
                (2 * ESCAPE_BYTES, false)
            } else {
                (ESCAPE_BYTES, true)
            }
        } else if starts_with(SECOND_HALF, escape) {
            (ESCAPE_BYTES, true)
        } else if escape.starts_with(r"\\") {
            (2, false)
        } else {
            (1, false)
        };
        let (escape, after) = escape.split_at(length);
        done += before;
        if is_lone {
            done += &replacement(escape);
        } else {
            done += escape;
        }
        rest = after;
    }
    done + rest
}

fn starts_with(half: RangeInclusive<u16>, json: &str) -> bool {
    let digits = json.strip_prefix(r"\u").and_then(|rest| rest.get(..4));
    digits
        .and_then(|digits| u16::from_str_radix(digits, 16).ok())
        .is_some_and(|unit| half.contains(&unit))
}

#[cfg(test)]
mod tests {
    #[test]
    fn only_halves_that_stand_alone_are_replaced() {
        let cases = [
            (r#""cut \ud83d""#, "cut \u{fffd}"),
            (r#""\uDE00\ud83d\ud83d\ude00\u0041""#, "\u{fffd}\u{fffd}😀A"),
            (r#""\\ud83d \\\ud83d\n""#, "\\ud83d \\\u{fffd}\n"),
        ];
        for (json, expected) in cases {
            assert_eq!(
                serde_json::from_str::<String>(&super::mend(json)).unwrap(),
                expected
            );
        }
    }
}
