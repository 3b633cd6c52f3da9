//! Picks named fields out of a stream of JSON, and passes over the rest without keeping it.
//!
//! A hook's payload holds a tool's whole input and result, which may take many megabytes. serde_json
//! buffers each key and string that it visits, whatever its size. So this finds only where values
//! begin and end, and leaves it to serde_json to decode the few that are kept.

use std::collections::BTreeMap;
use std::io::BufRead;

use bytes::Bytes;

const MAX_KEY_BYTES: usize = 128;
/// The most values that are kept of a field whose path has a `*`.
const MAX_VALUES: usize = 2000;
const BOM: [u8; 3] = [0xef, 0xbb, 0xbf];

/// The JSON of each value of a field, by the field's path.
type Found = BTreeMap<&'static str, Vec<Vec<u8>>>;

#[derive(Clone, Copy)]
pub struct Field {
    /// Keys and indexes, joined by dots: `tool_input.file_path` or `workspace_roots.0`. A `*` stands
    /// for every index.
    pub path: &'static str,
    /// No more than this much of a value's JSON is kept.
    max_bytes: usize,
    /// Whether the start of a longer string is of use.
    pub may_be_cut: bool,
}

impl Field {
    /// An id, a name or a path.
    pub const fn short(path: &'static str) -> Self {
        Self {
            path,
            max_bytes: 8 << 10,
            may_be_cut: false,
        }
    }

    /// A text of which only the start matters.
    pub const fn opening(path: &'static str) -> Self {
        Self {
            may_be_cut: true,
            ..Self::short(path)
        }
    }

    /// A text with a whole edit in it, such as a patch.
    pub const fn long(path: &'static str) -> Self {
        Self {
            path,
            max_bytes: 8 << 20,
            may_be_cut: false,
        }
    }
}

/// Returns the wanted fields that the input has, or `None` if the input is no whole object.
pub fn sift(input: impl BufRead, wanted: &[Field]) -> Option<Found> {
    let mut sieve = Sieve {
        input,
        wanted,
        found: BTreeMap::new(),
    };
    for byte in BOM {
        sieve.eat(byte);
    }
    if sieve.peek()? != b'{' {
        return None;
    }
    sieve.container("")?;
    Some(sieve.found)
}

/// Returns `None` for a value that is no string, or that was cut at its limit. A string may hold
/// half a surrogate pair or broken UTF-8, which become U+FFFD.
pub fn decode_string(json: &[u8]) -> Option<String> {
    if !json.starts_with(b"\"") {
        return None;
    }
    let bytes: Bytes = serde_json::from_slice(json).ok()?;
    Some(String::from_utf8_lossy(&bytes).into_owned())
}

/// Decodes what is left of a string that was cut, perhaps in the middle of an escape.
pub fn decode_opening(json: &[u8]) -> Option<String> {
    let mut ends = (0..=json.len()).rev().take(r"\u0000\u0000".len());
    ends.find_map(|end| decode_string(&[&json[..end], b"\""].concat()))
}

struct Sieve<'a, R> {
    input: R,
    wanted: &'a [Field],
    found: Found,
}

impl<R: BufRead> Sieve<'_, R> {
    /// The next byte that is not white space.
    fn peek(&mut self) -> Option<u8> {
        loop {
            match *self.input.fill_buf().ok()?.first()? {
                byte if byte.is_ascii_whitespace() => self.input.consume(1),
                byte => return Some(byte),
            }
        }
    }

    /// Takes the next byte if it is this one.
    fn eat(&mut self, byte: u8) -> bool {
        let is_next = self.peek() == Some(byte);
        if is_next {
            self.input.consume(1);
        }
        is_next
    }

    /// Reads an object or an array. The paths of its members start with `prefix`.
    fn container(&mut self, prefix: &str) -> Option<()> {
        let is_object = self.peek()? == b'{';
        self.input.consume(1);
        let wants_each = self
            .wanted
            .iter()
            .any(|field| field.path.strip_prefix(prefix).is_some_and(is_wildcard));
        let mut index = 0u64;
        while !self.eat(if is_object { b'}' } else { b']' }) {
            let key = if is_object {
                self.key()?
            } else if wants_each {
                "*".to_owned()
            } else {
                index.to_string()
            };
            // A dot inside a key must not pass for one between keys.
            self.member(&format!("{prefix}{}", key.replace('.', "\\.")))?;
            self.eat(b',');
            index += 1;
        }
        Some(())
    }

    fn key(&mut self) -> Option<String> {
        let json = self.value(MAX_KEY_BYTES)?;
        if !self.eat(b':') {
            return None;
        }
        Some(decode_string(&json).unwrap_or_default())
    }

    fn member(&mut self, path: &str) -> Option<()> {
        let prefix = format!("{path}.");
        if matches!(self.peek()?, b'{' | b'[')
            && self
                .wanted
                .iter()
                .any(|field| field.path.starts_with(&prefix))
        {
            return self.container(&prefix);
        }
        let field = self
            .wanted
            .iter()
            .filter(|field| field.path == path)
            .max_by_key(|field| field.max_bytes);
        let json = self.value(field.map_or(0, |field| field.max_bytes))?;
        if let Some(field) = field {
            let values = self.found.entry(field.path).or_default();
            if !path.contains('*') {
                values.clear();
            }
            if values.len() < MAX_VALUES {
                values.push(json);
            }
        }
        Some(())
    }

    /// Reads one value, and returns at most its first `max_bytes`.
    fn value(&mut self, max_bytes: usize) -> Option<Vec<u8>> {
        if is_delimiter(self.peek()?) {
            return None;
        }
        let mut kept = Vec::new();
        let mut nesting = Nesting::default();
        loop {
            let chunk = self
                .input
                .fill_buf()
                .ok()
                .filter(|chunk| !chunk.is_empty())?;
            let end = chunk.iter().position(|byte| nesting.ends_before(*byte));
            let length = end.unwrap_or(chunk.len());
            kept.extend_from_slice(&chunk[..length.min(max_bytes - kept.len())]);
            self.input.consume(length);
            if end.is_some() {
                kept.truncate(kept.trim_ascii_end().len());
                return Some(kept);
            }
        }
    }
}

/// Where a reader is inside one value.
#[derive(Default)]
struct Nesting {
    depth: u64,
    in_string: bool,
    is_escaped: bool,
}

impl Nesting {
    /// Steps over `byte`, unless it is the first after the value.
    fn ends_before(&mut self, byte: u8) -> bool {
        match byte {
            _ if self.is_escaped => self.is_escaped = false,
            b'\\' => self.is_escaped = self.in_string,
            b'"' => self.in_string = !self.in_string,
            _ if self.in_string => {}
            _ if self.depth == 0 && is_delimiter(byte) => return true,
            b'{' | b'[' => self.depth += 1,
            b'}' | b']' => self.depth -= 1,
            _ => {}
        }
        false
    }
}

fn is_wildcard(rest_of_path: &str) -> bool {
    rest_of_path.starts_with('*')
}

fn is_delimiter(byte: u8) -> bool {
    matches!(byte, b',' | b':' | b'}' | b']')
}

#[cfg(test)]
mod tests {
    use super::*;

    const WANTED: [Field; 4] = [
        Field::short("a"),
        Field::short("b.c"),
        Field::short("d.1"),
        Field::short("e.*.f"),
    ];

    fn found(json: &str) -> Option<String> {
        // A small buffer, so that values and escapes straddle its end.
        let fields = sift(
            std::io::BufReader::with_capacity(3, json.as_bytes()),
            &WANTED,
        )?
        .into_iter();
        let fields = fields
            .map(|(path, json)| format!("{path}={}", String::from_utf8(json.join(&b',')).unwrap()));
        Some(fields.collect::<Vec<_>>().join(" "))
    }

    #[test]
    fn only_wanted_fields_are_kept() {
        let cases = [
            ("{}", Some("")),
            (
                "\r\n{ \"b\" : { \"c\" : \"x y\" } , \"a\" : null }\r\n",
                Some(r#"a=null b.c="x y""#),
            ),
            (
                r#"{"x":{"a":1,"y":["}",{"a":2}]},"z":"\\","q":"\",\"a\":3","a":[4]}"#,
                Some("a=[4]"),
            ),
            (
                r#"{"d":[[0,0],"one","two"],"b":[],"\u0061":1}"#,
                Some(r#"a=1 d.1="one""#),
            ),
            (r#"{"e":[{"f":1},{"g":2},{"f":3}]}"#, Some("e.*.f=1,3")),
            (r#"{"b.c":1,"b":"c"}"#, Some("")),
            (r#"{"a":"#, None),
            (r#"{"a":1"#, None),
            (r#"{"a" 1}"#, None),
            (r#"{"d":[1:2]}"#, None),
            ("[1]", None),
        ];
        for (json, expected) in cases {
            assert_eq!(found(json).as_deref(), expected, "{json}");
        }
    }

    #[test]
    fn a_field_past_its_limit_costs_only_that_field() {
        let huge = "x".repeat(100_000);
        let json = format!(r#"{{"{huge}":1,"a":"{huge}","b":{{"c":"kept"}}}}"#);
        let found = sift(json.as_bytes(), &WANTED).unwrap();
        assert_eq!(
            (found["a"][0].len(), decode_string(&found["a"][0])),
            (WANTED[0].max_bytes, None)
        );
        assert_eq!(decode_string(&found["b.c"][0]).as_deref(), Some("kept"));
    }
}
