//! Keys that this version, or a teammate's, does not know.
//!
//! One committed file serves a team that upgrades one machine at a time, so an unknown key is only
//! a warning. A misspelt `sealed` or `exclude` is an error, since it would publish what is private.

use toml::{Table, Value};

const KEYS: &[&str] = &[
    "relays",
    "relay",
    "direct",
    "sealed",
    "exclude",
    "watch",
    "guard",
    "machine",
    "relay_token",
    "bind",
    "committer_email",
    "git_timeout_secs",
    "trunks",
    "fetch_branches",
    "quiet",
];
const PRIVACY_KEYS: [&str; 2] = ["sealed", "exclude"];
/// Two typos are enough to catch `seal`, `excludes` and `exlcude`.
const MAX_TYPOS: usize = 2;

pub fn is_known(key: &str) -> bool {
    KEYS.contains(&key)
}

/// Why an unknown key, with its value, must not be passed over.
pub fn objection(key: &str, value: &Value) -> Option<String> {
    if let Some(meant) = resembled(key) {
        return Some(format!(
            "unknown field `{key}`, expected one of the settings, probably `{meant}`"
        ));
    }
    let meant = hidden_in(value)?;
    Some(format!(
        "`{meant}` has no effect inside `{key}`, and belongs at the top of the file"
    ))
}

fn resembled(key: &str) -> Option<&'static str> {
    let key = key.to_lowercase();
    PRIVACY_KEYS
        .into_iter()
        .find(|meant| strsim::damerau_levenshtein(key.trim(), meant) <= MAX_TYPOS)
}

/// Finds a privacy key inside a table. A key that is added at the end of a file lands in the last
/// table.
fn hidden_in(value: &Value) -> Option<&'static str> {
    let in_table = |table: &Table| {
        table
            .iter()
            .find_map(|(key, inner)| resembled(key).or(hidden_in(inner)))
    };
    match value {
        Value::Table(table) => in_table(table),
        Value::Array(items) => items.iter().find_map(hidden_in),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_what_may_be_meant_as_a_privacy_key_is_an_error() {
        for (text, is_error) in [
            ("seal = true", true),
            ("Sealed = true", true),
            ("saeled = true", true),
            ("excludes = []", true),
            ("exlude = []", true),
            ("[presence]\nsealed = true", true),
            ("[[later]]\nname = 1\nexclude = []", true),
            ("colour = 'red'", false),
            ("[later]\nname = 1", false),
        ] {
            let table: Table = text.parse().unwrap();
            let (key, value) = table.iter().next().unwrap();
            assert_eq!(objection(key, value).is_some(), is_error, "{text}");
        }
    }
}
