use std::path::Path;

use super::read;
use crate::api::After;
use crate::error::{Error, Reader};

/// Each task as `text <dependencies> [files]`, in which tasks count from 0.
fn import(markdown: &str) -> Result<Vec<String>, String> {
    let tasks = read(markdown, Path::new("/nowhere"), |path| Ok(path.into()));
    let tasks = tasks.map_err(|error| Error::of(&error).worded_for(Reader::Shell))?;
    let describe = |task: crate::api::NewTask| {
        let after = task.after.iter().map(|after| match after {
            After::Id(id) => format!(" <{id}>"),
            After::New(index) => format!(" <{index}>"),
        });
        let files = task.files.iter().map(|path| format!(" [{path}]"));
        [task.text.to_string()].into_iter().chain(after).chain(files).collect()
    };
    Ok(tasks.into_iter().map(describe).collect())
}

#[test]
fn lists_read_as_people_write_them() {
    let cases: &[(&str, &[&str])] = &[
        (
            "# Plan\n\nProse.\n\n- One\n* Two\n  wrapped\n+ **Three** [link](http://x)\n",
            &["One", "Two wrapped", "Three link"],
        ),
        ("\u{feff}1) One\r\n2) Two (after 1)\r\n", &["One", "Two <0>"]),
        ("•\u{a0}One\r• Two\r", &["One", "Two"]),
        ("- One\n\u{1b}[31m- Two\u{1b}[0m \0\n", &["One", "Two"]),
        ("1. A\n1. B\n1. C (depends on #1 and #2)\n", &["A", "B", "C <0> <1>"]),
        ("1. A (after 7)\n7. B\n8. C. Blocked by step 1.\n", &["A <1>", "B", "C. <0>"]),
        ("- A\n- B\n- C — after 1-2\n", &["A", "B", "C <0> <1>"]),
        ("- [x] A\n- [ ] B (after 1)\n- [] C (after 2)\n- [ ] ~~D~~\n- E\n", &["B", "C <0>", "E"]),
        ("- A\n  - B\n\t- C\n  - D\n", &["A <1> <3>", "B <2>", "C", "D"]),
        ("- Not a task\n\n# Tasks\n- Group\n  - [ ] A\n    - a detail\n  - [ ] B\n", &["A; a detail", "B"]),
        (
            "1. A\n2. B\n   - **Files:** `my docs/a.md`, `b.rs`\n   - Depends on: 1\n",
            &["A", "B <0> [my docs/a.md] [b.rs]"],
        ),
        (
            "- Add the table\n- B (after: add the, 4f1c09; files: a.rs b/) now\n",
            &["Add the table", "B now <0> <4f1c09> [a.rs] [b/]"],
        ),
        ("- A\n- B after: 1 files: a.rs\n- C (depends on: none)\n", &["A", "B <0> [a.rs]", "C"]),
        (
            "- Edit `src/a.rs` for `GET /a` and `/b/c.d`\n",
            &["Edit `src/a.rs` for `GET /a` and `/b/c.d` [src/a.rs]"],
        ),
        ("- Retry after 3\n- Tag Vec<T> (after retry)\n", &["Retry after 3", "Tag Vec<T> <0>"]),
        ("1. A\n2. B (see the RFC; after 1) soon\n", &["A", "B (see the RFC) soon <0>"]),
        ("---\ntags:\n- no\n---\n```\n- no\n```\n<!--\n- no\n-->\n- Yes\n", &["Yes"]),
        ("1. A\n2. B\n# Next\n1. C\n2. D (after 1)\n", &["A", "B", "C", "D <2>"]),
    ];
    for (markdown, tasks) in cases {
        assert_eq!(import(markdown).unwrap(), *tasks, "{markdown}");
    }
}

#[test]
fn what_cannot_be_read_is_refused_with_its_line() {
    let long = format!("- A\n\n- {}\n", "x".repeat(501));
    let cases = [
        ("Only prose.\n", "has no list"),
        ("- [x] A\n", "ticked"),
        ("1. A\n2. B (after 3)\n", "line 2: it waits for \"3\""),
        ("1. A\n# Next\n1. B\n# Last\n- C (after 1)\n", "line 1 or line 3"),
        ("- A (after lunch)\n", "reword it"),
        (&long, "line 3"),
    ];
    for (markdown, phrase) in cases {
        let refusal = import(markdown).unwrap_err();
        assert!(refusal.contains(phrase), "{refusal}");
    }
}
