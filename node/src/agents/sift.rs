//! Picks named fields out of a stream of JSON, and passes over the rest without keeping it.
//!
//! A hook's payload holds a tool's whole input and result, which may take many megabytes. serde_json
//! buffers each key and string that it visits, whatever its size. So this finds only where values
//! begin and end, and leaves it to serde_json to decode the few that are kept.

use std::collections::BTreeMap;
use std::iter::Peekable;

use bytes::Bytes;

const MAX_KEY_BYTES: usize = 128;
const BOM: [u8; 3] = [0xef, 0xbb, 0xbf];

#[derive(Clone, Copy)]
pub struct Field {
    /// Keys and indexes, joined by dots: `tool_input.file_path` or `workspace_roots.0`.
    pub path: &'static str,
    /// Of its JSON. No more than this is kept.
    max_bytes: usize,
}

impl Field {
    /// An id, a name or a path.
    pub const fn short(path: &'static str) -> Self {
        Self { path, max_bytes: 8 << 10 }
    }

    /// A text with a whole edit in it, such as a patch.
    pub const fn long(path: &'static str) -> Self {
        Self { path, max_bytes: 8 << 20 }
    }
}

/// The JSON of each wanted field that the input has, by path. `None` if the input is no whole object.
pub fn sift(input: impl Iterator<Item = u8>, wanted: &[Field]) -> Option<BTreeMap<&'static str, Vec<u8>>> {
    let mut sieve = Sieve { input: input.peekable(), wanted, found: BTreeMap::new() };
    for byte in BOM {
        sieve.input.next_if_eq(&byte);
    }
    (sieve.peek()? == b'{').then(|| sieve.container(""))??;
    Some(sieve.found)
}

/// `None` for another type, or a string that was cut at its limit. As bytes, a string may hold half a
/// surrogate pair or broken UTF-8, which become U+FFFD.
pub fn decode_string(json: &[u8]) -> Option<String> {
    let bytes: Bytes = json.starts_with(b"\"").then(|| serde_json::from_slice(json))?.ok()?;
    Some(String::from_utf8_lossy(&bytes).into_owned())
}

struct Sieve<'a, I: Iterator> {
    input: Peekable<I>,
    wanted: &'a [Field],
    found: BTreeMap<&'static str, Vec<u8>>,
}

impl<I: Iterator<Item = u8>> Sieve<'_, I> {
    /// The next byte that is not white space.
    fn peek(&mut self) -> Option<u8> {
        while self.input.next_if(u8::is_ascii_whitespace).is_some() {}
        self.input.peek().copied()
    }

    /// Reads an object or an array. The paths of its members start with `prefix`.
    fn container(&mut self, prefix: &str) -> Option<()> {
        let is_object = self.input.next()? == b'{';
        for index in 0u64.. {
            if self.input_ends_container()? {
                break;
            }
            let key = if is_object { self.key()? } else { index.to_string() };
            // A dot inside a key must not pass for one between keys.
            self.member(&format!("{prefix}{}", key.replace('.', "\\.")))?;
            self.input.next_if_eq(&b',');
        }
        Some(())
    }

    fn input_ends_container(&mut self) -> Option<bool> {
        self.peek()?;
        Some(self.input.next_if(|byte| matches!(byte, b'}' | b']')).is_some())
    }

    fn key(&mut self) -> Option<String> {
        let json = self.value(MAX_KEY_BYTES)?;
        self.input.next_if_eq(&b':')?;
        Some(decode_string(&json).unwrap_or_default())
    }

    fn member(&mut self, path: &str) -> Option<()> {
        let prefix = format!("{path}.");
        if matches!(self.peek()?, b'{' | b'[') && self.wanted.iter().any(|it| it.path.starts_with(&prefix)) {
            self.container(&prefix)?;
            return self.peek().map(drop);
        }
        let field = self.wanted.iter().filter(|it| it.path == path).max_by_key(|it| it.max_bytes);
        let json = self.value(field.map_or(0, |field| field.max_bytes))?;
        self.found.extend(field.map(|field| (field.path, json)));
        Some(())
    }

    /// Reads one value and the space after it, and returns at most its first `max_bytes`.
    fn value(&mut self, max_bytes: usize) -> Option<Vec<u8>> {
        let (mut kept, mut length, mut depth) = (Vec::new(), 0u64, 0u64);
        let (mut in_string, mut escaped) = (false, false);
        loop {
            let byte = if in_string { *self.input.peek()? } else { self.peek()? };
            match byte {
                _ if escaped => escaped = false,
                b'\\' => escaped = in_string,
                b'"' => in_string = !in_string,
                _ if in_string => {}
                b',' | b':' | b'}' | b']' if depth == 0 => return (length > 0).then_some(kept),
                b'{' | b'[' => depth += 1,
                b'}' | b']' => depth -= 1,
                _ => {}
            }
            self.input.next();
            length += 1;
            if kept.len() < max_bytes {
                kept.push(byte);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const WANTED: [Field; 3] = [Field::short("a"), Field::short("b.c"), Field::short("d.1")];

    fn found(json: &str) -> Option<String> {
        let fields = sift(json.bytes(), &WANTED)?.into_iter();
        let fields = fields.map(|(path, json)| format!("{path}={}", String::from_utf8(json).unwrap()));
        Some(fields.collect::<Vec<_>>().join(" "))
    }

    #[test]
    fn only_wanted_fields_are_kept() {
        let cases = [
            ("{}", Some("")),
            ("\r\n{ \"b\" : { \"c\" : \"x y\" } , \"a\" : null }\r\n", Some(r#"a=null b.c="x y""#)),
            (r#"{"x":{"a":1,"y":["}",{"a":2}]},"z":"\\","q":"\",\"a\":3","a":[4]}"#, Some("a=[4]")),
            (r#"{"d":[[0,0],"one","two"],"b":[],"\u0061":1}"#, Some(r#"a=1 d.1="one""#)),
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
        let found = sift(json.bytes(), &WANTED).unwrap();
        assert_eq!((found["a"].len(), decode_string(&found["a"])), (WANTED[0].max_bytes, None));
        assert_eq!(decode_string(&found["b.c"]).as_deref(), Some("kept"));
    }
}
