use std::path::Path;

use presence_system::error::{Error, Reader};

use super::read;
use crate::api::After;

/// Each task as `text <dependencies> [files]`, in which tasks count from 0.
fn import(markdown: &str) -> Result<Vec<String>, String> {
    let tasks = read(
        markdown,
        None,
        Path::new("/nowhere"),
        |path| Ok(path.into()),
    );
    let tasks = tasks.map_err(|error| Error::of(&error).worded_for(Reader::Shell))?;
    let describe = |task: crate::api::NewTask| {
        let after = task.after.iter().map(|after| match after {
            After::Id(id) => format!(" <{id}>"),
            After::New(index) => format!(" <{index}>"),
        });
        let files = task.files.iter().map(|path| format!(" [{path}]"));
        [task.text.to_string()]
            .into_iter()
            .chain(after)
            .chain(files)
            .collect()
    };
    Ok(tasks.tasks.into_iter().map(describe).collect())
}

#[test]
fn lists_read_as_people_write_them() {
    let cases: &[(&str, &[&str])] = &[
        (
            "# Plan\n\nProse.\n\n- One\n* Two\n  wrapped\n+ **Three** [link](http://x)\n",
            &["One", "Two wrapped", "Three link"],
        ),
        (
            "\u{feff}1) One\r\n2) Two (after 1)\r\n",
            &["One", "Two <0>"],
        ),
        ("•\u{a0}One\r• Two\r", &["One", "Two"]),
        ("- One\n\u{1b}[31m- Two\u{1b}[0m \0\n", &["One", "Two"]),
        (
            "1. A\n1. B\n1. C (depends on #1 and #2)\n",
            &["A", "B", "C <0> <1>"],
        ),
        (
            "1. A (after 7)\n7. B\n8. C. Blocked by step 1.\n",
            &["A <1>", "B", "C. <0>"],
        ),
        ("- A\n- B\n- C — after 1-2\n", &["A", "B", "C <0> <1>"]),
        (
            "- [x] A\n- [ ] B (after 1)\n- [] C (after 2)\n- [ ] ~~D~~\n- E\n",
            &["B", "C <0>", "E"],
        ),
        (
            "- A\n  - B\n\t- C\n  - D\n",
            &["A <1> <3>", "B <2>", "C", "D"],
        ),
        (
            "- Not a task\n\n# Tasks\n- Group\n  - [ ] A\n    - a detail\n  - [ ] B\n",
            &["A; a detail", "B"],
        ),
        (
            "1. A\n2. B\n   - **Files:** `my docs/a.md`, `b.rs`\n   - Depends on: 1\n",
            &["A", "B <0> [my docs/a.md] [b.rs]"],
        ),
        (
            "- Add the table\n- B (after: add the, 4f1c09; files: a.rs b/) now\n",
            &["Add the table", "B now <0> <4f1c09> [a.rs] [b/]"],
        ),
        (
            "- A\n- B after: 1 files: a.rs\n- C (depends on: none)\n",
            &["A", "B <0> [a.rs]", "C"],
        ),
        (
            "- Edit `src/a.rs` for `GET /a` and `/b/c.d`\n",
            &["Edit `src/a.rs` for `GET /a` and `/b/c.d` [src/a.rs]"],
        ),
        (
            "- Retry after 3\n- Tag Vec<T> (after retry)\n",
            &["Retry after 3", "Tag Vec<T> <0>"],
        ),
        (
            "1. A\n2. B (see the RFC; after 1) soon\n",
            &["A", "B (see the RFC) soon <0>"],
        ),
        (
            "---\ntags:\n- no\n---\n```\n- no\n```\n<!--\n- no\n-->\n- Yes\n",
            &["Yes"],
        ),
        (
            "1. A\n2. B\n# Next\n1. C\n2. D (after 1)\n",
            &["A", "B", "C", "D <2>"],
        ),
    ];
    assert_read(cases);
}

#[track_caller]
fn assert_read(cases: &[(&str, &[&str])]) {
    let wrong = cases
        .iter()
        .filter(|(markdown, tasks)| !import(markdown).is_ok_and(|read| read == *tasks));
    let wrong = Vec::from_iter(
        wrong.map(|(markdown, tasks)| format!("{markdown}{:?}, not {tasks:?}", import(markdown))),
    );
    assert!(wrong.is_empty(), "{}", wrong.join("\n\n"));
}

#[test]
fn headings_say_what_is_a_task() {
    assert_read(&[
        (
            "## Tasks\n1. Do gamma\n2. Do delta\n## Acceptance\n- [ ] tests pass\n",
            &["Do gamma", "Do delta"],
        ),
        ("1. A\n## Checks\n- [ ] B\n## Design\n- no\n", &["A", "B"]),
        (
            "### 1. Add table\n- Files: a.rs\n### 2. Add API\n- Depends on: 1\n",
            &["Add table [a.rs]", "Add API <0>"],
        ),
        (
            "# Plan\n- no\n## Step 1: A\nProse.\n\n**Files:**\n- a.rs\n## Step 2: B\n**Depends on:** Step 1\n",
            &["A [a.rs]", "B <0>"],
        ),
        (
            "**1. A**\n- Files: a.rs\n\n**2. B** \n- After: 1\n",
            &["A [a.rs]", "B <0>"],
        ),
        (
            "## Add table\n- Files: a.rs\n## Add API\nDepends on: Add table\n",
            &["Add table [a.rs]", "Add API <0>"],
        ),
        (
            "## 1. Design\n- no\n## 2. Tasks\n- A\n## 3. Rollout\n",
            &["A"],
        ),
        (
            "- A\n## Out of scope\n- no\n## Notes\n- no\n## Release notes\n- B\n",
            &["A", "B"],
        ),
        (
            "- A\n\n**Risks & open questions:**\n- no\n## Files\n- a.rs\n",
            &["A"],
        ),
        (
            "# Tidy (after the outage)\n## Phase 1\n- A\n- B\n## Phase 2 (after Phase 1)\n- C\n",
            &["A", "B", "C <0> <1>"],
        ),
    ]);
}

#[test]
fn a_label_takes_the_list_that_follows_it() {
    assert_read(&[
        (
            "1. A\n2. B\n   Files:\n   - x.rs\n   - y.rs\n3. C\n",
            &["A", "B [x.rs] [y.rs]", "C"],
        ),
        ("- A\n\n  **Files:**\n  - x.rs\n- B\n", &["A [x.rs]", "B"]),
        ("1. A\nFiles:\n- x.rs\n2. B\n", &["A [x.rs]", "B"]),
        (
            "- [ ] A\n- [ ] B\n  Files:\n  - x.rs\n  Depends on:\n  - 1\n",
            &["A", "B <0> [x.rs]"],
        ),
        (
            "1. A\n2. B\n\n   Depends on:\n   - 1\n\n   Files:\n   - x.rs\n",
            &["A", "B <0> [x.rs]"],
        ),
        (
            "1. A\n2. B\n   - Files:\n     - x.rs\n\n     Depends on:\n     - 1\n",
            &["A", "B <0> [x.rs]"],
        ),
        (
            "### 1. A\n### 2. B\n**Files:**\n- x.rs\n**Depends on:**\n- 1\n",
            &["A", "B <0> [x.rs]"],
        ),
        (
            "### 1. A\n**Files:**\n- Create: `x.rs`\n- Modify: `y.rs:10-20`\n",
            &["A [x.rs] [y.rs]"],
        ),
        (
            "1. Tidy the\n   files\n   - B\n",
            &["Tidy the files <1>", "B"],
        ),
    ]);
}

#[test]
fn a_label_swallows_no_task() {
    assert_read(&[
        (
            "- A\n  - B\n    Files:\n- C\n- D\n",
            &["A <1>", "B", "C", "D"],
        ),
        ("- A\n  Files:\n- B\n", &["A", "B"]),
        (
            "1. A\nFiles:\n```\nx.rs\n```\n2. B\n3. C\n",
            &["A", "B", "C"],
        ),
        (
            "- [ ] A\n  Files:\n  - x.rs\n  - [ ] B\n",
            &["A <1> [x.rs]", "B"],
        ),
        ("- [ ] A\n  Requires:\n  - [ ] B\n", &["A <1>", "B"]),
        (
            "1. A\n   Files:\n   - x.rs\n   Steps:\n   - B\n   - C\n",
            &["A Steps: <1> <2> [x.rs]", "B", "C"],
        ),
        ("1. A\n   Steps:\n   - B\n", &["A Steps: <1>", "B"]),
    ]);
}

#[test]
fn a_dependency_means_what_is_written_and_binds_subtasks() {
    assert_read(&[
        (
            "- [ ] 1. first\n  - [ ] sub a\n- [ ] 2. second\n- [ ] 3. third (after 2)\n",
            &["first <1>", "sub a", "second", "third <2>"],
        ),
        (
            "- A\n  - sub\n- B\n- C (after 2)\n",
            &["A <1>", "sub", "B", "C <2>"],
        ),
        (
            "1. A\n2. B (after 1)\n   - C\n     - D\n",
            &["A", "B <0> <2>", "C <0> <3>", "D <0>"],
        ),
        (
            "- Login page (after login)\n",
            &["Login page (after login)"],
        ),
        ("- A (after B)\n  - B\n", &["A <1>", "B"]),
        ("- [ ] A\n- Group (after A)\n  - [ ] B\n", &["A", "B <0>"]),
        (
            "- [ ] 1.1 A\n- [ ] 1.2 B (after step 1.1)\n",
            &["1.1 A", "1.2 B <0>"],
        ),
        (
            "- T1: A\n- T10: B\n- T11: C (depends on T1)\n",
            &["T1: A", "T10: B", "T11: C <0>"],
        ),
        (
            "- Schema\n- Schema docs\n- C (needs: Schema)\n- D (needs care)\n",
            &["Schema", "Schema docs", "C <0>", "D (needs care)"],
        ),
        (
            "- One\n- Two\n- C (after One and Two)\n",
            &["One", "Two", "C <0> <1>"],
        ),
        (
            "1. A\n2. Doc, depends on 1 (see notes)\n3. C (deps: 1, 2)\n",
            &["A", "Doc <0>", "C <0> <1>"],
        ),
    ]);
}

#[test]
fn details_join_their_task() {
    assert_read(&[
        (
            "- A\n  - Files: src/a.rs (new), src/b.rs (modify)\n",
            &["A [src/a.rs] [src/b.rs]"],
        ),
        (
            "1. A\n2. B\n   - Files:\n     - a.rs (new)\n     - `b c.rs`\n   - Depends on:\n     - Task 1: A\n",
            &["A", "B <0> [a.rs] [b c.rs]"],
        ),
        (
            "1. A\n2. B\n3. C\n   - **Dependencies:** 1 (table), 2\n",
            &["A", "B", "C <0> <1>"],
        ),
        (
            "- Fill src/__init__.py\n  - Files: __main__.py, app/(a)/[id].ts\n",
            &["Fill src/__init__.py [__main__.py] [app/(a)/[id].ts]"],
        ),
        ("- A\n  - Files: N/A\n  - Depends on: N/A\n", &["A"]),
        (
            "- A\n  - Files: all the auth handlers\n",
            &["A; Files: all the auth handlers"],
        ),
        ("- A\n  - Note: be quick\n", &["A; Note: be quick"]),
        (
            "- 404: show a page\n- Use ~~MySQL~~ SQLite\n",
            &["404: show a page", "Use SQLite"],
        ),
    ]);
}

#[test]
fn what_is_finished_or_dropped_is_no_task() {
    assert_read(&[
        (
            "- [ ] ~~Dropped~~ no longer needed\n- [-] cancelled\n- [ ] A (after 1, 2)\n",
            &["A"],
        ),
        ("- ✅ finished\n  - its part\n- Also ✔️\n- A\n", &["A"]),
        ("- [ ] ~~Dropped~~\n  - [ ] its part\n- [ ] A\n", &["A"]),
        (
            "- [x] Most of it\n  - [ ] A\n- [ ] B (after 1)\n",
            &["A", "B <0>"],
        ),
    ]);
}

#[test]
fn every_skipped_list_line_is_named() {
    let markdown =
        "- intro\n## Tasks\n- [x] A\n- [ ] B\n  - Files: b.rs\n## Notes\n- one\n- [ ] two\n";
    let warnings = read(
        markdown,
        None,
        Path::new("/nowhere"),
        |path| Ok(path.into()),
    )
    .unwrap()
    .warnings;
    assert!(
        warnings[0].starts_with("skipped lines 1, 7-8 as notes"),
        "{warnings:?}"
    );
    assert_eq!(warnings[1..], ["skipped line 3 as ticked or struck out."]);
}

#[test]
fn what_cannot_be_read_is_refused_with_its_line() {
    let cases = [
        ("Only prose.\n", "has no list"),
        ("- [x] A\n", "ticked"),
        ("1. A\n2. B (after 3)\n", "line 2: it waits for \"3\""),
        (
            "1. A\n# Next\n1. B\n# Last\n- C (after 1)\n",
            "line 1 or line 3",
        ),
        ("## Notes\n- A\n", "skipped line 2"),
        (
            "- T10: A\n- B (depends on T1)\n",
            "line 2: it waits for \"T1\"",
        ),
    ];
    for (markdown, phrase) in cases {
        let refusal = import(markdown).unwrap_err();
        assert!(refusal.contains(phrase), "{refusal}");
    }
}

#[test]
fn a_spec_kit_file_gives_its_tasks_in_the_order_of_its_phases() {
    let file = "\
# Tasks: Loans
## Phase 1: Setup
- [x] T001 Make folders
- [ ] T002 Pin versions
## Phase 2: Foundational (Blocking Prerequisites)
- [ ] T003 [P] Add the schema in src/db.py
- [ ] T004 [P] Log each call (after login)

**Exit criteria**:
- [ ] It starts
## Phase 3: User Story 1 - Borrow
### Models
- [ ] T005 [US1] Model bikes
  - [ ] has a frame
### Services
- [ ] T006 [US1] Lend them
## Phase 4: User Story 2 - Return
- [ ] T007 [US2] Take them back
## Phase 5: Polish
- [ ] T008 Tidy
## Dependencies & Execution Order
- T003 blocks T005
## Implementation Strategy
1. Complete Phase 1
";
    assert_read(&[
        (
            file,
            &[
                "T002 Pin versions",
                "T003 [P] Add the schema in src/db.py <0> [src/db.py]",
                "T004 [P] Log each call (after login) <0>",
                "T005 [US1] Model bikes; has a frame <1> <2>",
                "T006 [US1] Lend them <3>",
                "T007 [US2] Take them back <1> <2>",
                "T008 Tidy <3> <4> <5>",
            ],
        ),
        (
            "- [ ] T009 A\n- [ ] T010 B\n- [ ] C (depends on T009–T010)\n- [ ] T012 D, needs T009 for its types\n",
            &[
                "T009 A",
                "T010 B",
                "C <0> <1>",
                "T012 D, needs T009 for its types <0>",
            ],
        ),
        (
            "- [ ] T1 A (after T2)\n- [ ] T2 [P] B\n",
            &["T1 A <1>", "T2 [P] B"],
        ),
        (
            "### T001 [P]: A\n**File**: `a/b.go`\n### T002: B\n- how\n**Dependencies**: T001 (types).\n## Checklist\n- [ ] no\n",
            &["T001 [P]: A [a/b.go]", "T002: B; how <0>"],
        ),
    ]);
}

#[test]
fn the_marks_of_other_planning_tools_mean_what_they_do_there() {
    assert_read(&[
        (
            "- [-] 1. A\n  - [x] 1.1 B\n  - [-] 1.2 C\n    - _Requirements: 2.1_\n  - [ ]* 1.3 D\n",
            &["A <1> <2>", "1.2 C; Requirements: 2.1", "1.3 D"],
        ),
        (
            "### Task 1: A\n- [ ] **Step 1: Test it**\n````\n```\n- no\n```\n````\n- well\n- [ ] **Step 2: Commit**\n## Review\n- [ ] no\n",
            &["A; Test it; well; Commit"],
        ),
    ]);
}

#[test]
fn a_long_task_is_cut_with_a_warning_and_keeps_its_files() {
    let markdown = format!(
        "- [ ] A\n- [ ] B\n{}  - in `src/b.rs`\n",
        "  - one detail\n".repeat(60)
    );
    let read = read(&markdown, None, Path::new("/nowhere"), |path| {
        Ok(path.into())
    })
    .unwrap();
    assert!(read.tasks[1].text.ends_with(" …"));
    assert_eq!(read.tasks[1].files, ["src/b.rs".into()]);
    assert!(read.warnings[0].starts_with("cut the tasks of line 2,"));
}

#[test]
fn words_that_name_no_item_stay_in_the_text_with_a_warning() {
    let markdown = "- A\n- B (after lunch)\n";
    let read = read(
        markdown,
        None,
        Path::new("/nowhere"),
        |path| Ok(path.into()),
    )
    .unwrap();
    assert_eq!(
        (&*read.tasks[1].text, &read.tasks[1].after[..]),
        ("B (after lunch)", &[][..])
    );
    assert!(read.warnings[0].contains("line 2 speak of something to wait for"));
}
