//! Makes two runs' JSON comparable, and finds what one lacks of the other.

use std::fs;
use std::path::Path;

use presence_tests::World;
use serde_json::Value;

/// Words for people, which may be improved, and what each release changes.
const FREE_TEXT: [&str; 4] = ["description", "detail", "next", "version"];
const VARYING_NUMBERS: [&str; 8] = [
    "age_secs",
    "branches_secs_ago",
    "machines_secs_ago",
    "fetched_secs_ago",
    "pushed_secs_ago",
    "pid",
    "port",
    "started",
];

pub fn recorded(name: &str) -> Value {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("e2e/released/recorded");
    serde_json::from_slice(&fs::read(folder.join(name)).unwrap()).unwrap()
}

/// The world's folder, and what stands for it in a recording.
pub fn scratch_folder(world: &World) -> (String, String) {
    (
        world.remote.parent().unwrap().display().to_string(),
        "/team".into(),
    )
}

/// Zeroes times, ids and keys, keeping their form, and replaces each of `names` with its stand-in.
pub fn steady(value: Value, names: &[(String, String)]) -> Value {
    let field = |(key, value): (String, Value)| match value {
        Value::String(_) if FREE_TEXT.contains(&&*key) => (key, "…".into()),
        Value::Number(_) if VARYING_NUMBERS.contains(&&*key) => (key, 0.into()),
        value => (key, steady(value, names)),
    };
    match value {
        Value::Object(fields) => fields.into_iter().map(field).collect(),
        Value::Array(items) => items.into_iter().map(|item| steady(item, names)).collect(),
        Value::String(text) => steady_text(text, names).into(),
        other => other,
    }
}

fn steady_text(text: String, names: &[(String, String)]) -> String {
    let is_id = |word: &str| word.len() >= 10 && word.chars().all(|c| c.is_ascii_hexdigit());
    if text.starts_with("20") && text.ends_with('Z') {
        return text.replace(|c: char| c.is_ascii_digit(), "0");
    }
    let text = names.iter().fold(text, |text, (name, stand_in)| {
        match text.strip_prefix(name) {
            // A session's name is a common word, so it counts only alone or in an address.
            Some(rest) if rest.is_empty() || rest.starts_with('@') => format!("{stand_in}{rest}"),
            _ if name.contains('/') => text.replace(name, stand_in),
            _ => text.replace(&format!(" {name}@"), &format!(" {stand_in}@")),
        }
    });
    let words = text.split('-').map(|word| {
        if is_id(word) {
            "0".repeat(word.len())
        } else {
            word.into()
        }
    });
    words.collect::<Vec<_>>().join("-")
}

/// Where `today` lacks a part of `released`. It may have more fields and items, in any order.
fn lacks(today: &Value, released: &Value, path: &str) -> Vec<String> {
    match (today, released) {
        (Value::Object(today), Value::Object(released)) => {
            let field = |(key, released)| match today.get(key) {
                Some(today) => lacks(today, released, &format!("{path}/{key}")),
                None => vec![format!("{path}/{key} is gone")],
            };
            released.iter().flat_map(field).collect()
        }
        (Value::Array(today), Value::Array(released)) => {
            let item = |(index, released)| {
                let candidates = today
                    .iter()
                    .map(|today| lacks(today, released, &format!("{path}/{index}")));
                candidates
                    .min_by_key(Vec::len)
                    .unwrap_or_else(|| vec![format!("{path} is empty")])
            };
            released.iter().enumerate().flat_map(item).collect()
        }
        _ if today == released => Vec::new(),
        _ => vec![format!("{path} is {today}, and was {released}")],
    }
}

#[track_caller]
pub fn assert_keeps(today: &Value, released: &Value) {
    let lacking = lacks(today, released, "");
    assert!(lacking.is_empty(), "{}\nin {today}", lacking.join("\n"));
}

#[test]
fn additions_pass_and_losses_are_named() {
    use serde_json::json;
    let released = json!({"rows": [{"a": 1, "b": null}], "via": "git"});
    assert_keeps(
        &json!({"rows": [{"a": 2}, {"a": 1, "b": null, "c": 3}], "via": "git", "new": 1}),
        &released,
    );
    assert_eq!(
        lacks(&json!({"rows": [{"a": 1}], "via": "Git"}), &released, ""),
        ["/rows/0/b is gone", r#"/via is "Git", and was "git""#]
    );
}
