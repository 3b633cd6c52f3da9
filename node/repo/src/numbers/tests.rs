//! What is read from names and from texts. The tests of the daemon compare sides.

use super::*;

/// Whether a new entry's number must be unique in a folder that has these entries.
fn is_numbered(folder: &str, existing: &str, new: &str) -> bool {
    let path = format!("{folder}/{new}");
    let Some(entry) = Entry::along(&path).next() else {
        return false;
    };
    let names: Vec<_> = existing.split_whitespace().map(str::to_owned).collect();
    entry.must_be_unique(Existing::new(entry.series, &names).numbering(), false)
}

#[test]
fn a_folder_is_numbered_when_its_entries_say_so() {
    for (folder, existing, new) in [
        (
            "shop/migrations",
            "__init__.py 0001_initial.py",
            "0002_tags.py",
        ),
        (
            "sql",
            "V1__init.sql V1_1__users.sql R__views.sql",
            "V1_2__tags.sql",
        ),
        (
            "db",
            "000001_a.up.sql 000001_a.down.sql",
            "000002_b.down.sql",
        ),
        (
            "db/migrate",
            "20240131120000_create_users.rb",
            "20240201120000_add_tags.rb",
        ),
        (
            "db/migrations",
            "010_a_up.sql 010_a_down.sql 020_b_up.sql",
            "030_c_up.sql",
        ),
        ("schema", "001.do.a.sql 001.undo.a.sql", "002.do.b.sql"),
        (
            "docs/adr",
            "README.md 0000-template.md 0001-rust.md 0002-git.md 0009-iroh.md",
            "0010-x.md",
        ),
        (
            "decisions",
            "ADR-7-a.md ADR-8-b.md ADR-9-c.md",
            "ADR-10-d.md",
        ),
        ("specs", "001-login", "002-search/plan.md"),
    ] {
        assert!(is_numbered(folder, existing, new), "{folder}/{new}");
    }
    for (folder, existing, new) in [
        ("docs", "README.md", "0001-first.md"),
        (
            "_posts",
            "2023-05-01-a.md 2024-02-01-b.md",
            "2025-01-01-c.md",
        ),
        (
            "migrations",
            "20240130_a.sql 20240131_b.sql",
            "20240201_c.sql",
        ),
        (
            "prisma/migrations",
            "20240131120000_a",
            "20240201120000_b/migration.sql",
        ),
        ("migrations", "01_a.sql 02_b.sql 02_c.sql", "03_d.sql"),
        ("changelog.d", "1204-a.md 1377-b.md 1420-c.md", "1500-d.md"),
        ("conf.d", "10-a.conf 20-b.conf", "30-c.conf"),
        ("src", "h1_codec.rs h2_codec.rs", "h3_codec.rs"),
    ] {
        assert!(!is_numbered(folder, existing, new), "{folder}/{new}");
    }
}

#[test]
fn the_next_number_is_written_like_the_last() {
    for (number, next) in [
        ("0009", "0010"),
        ("99", "100"),
        ("1.9", "1.10"),
        ("2_0", "2_1"),
        ("20240131115959", "20240131120000"),
    ] {
        assert_eq!(
            Number::parse(number).unwrap().next().unwrap().to_string(),
            next
        );
    }
    assert_eq!(Number::parse("01_0"), Number::parse("1"));
    assert_eq!(Number::from(7).next(), Number::parse("008"));
    assert_eq!(Number::parse(&u64::MAX.to_string()).unwrap().next(), None);
}

/// `text` has both versions of a file, and its new lines start with `+`.
fn taken_in(path: &str, text: &str) -> Takings {
    let old = text.lines().filter(|line| !line.starts_with('+'));
    let before: String = old.flat_map(|line| [line, "\n"]).collect();
    let new = text.lines().map(|line| line.trim_start_matches('+'));
    let after: String = new.flat_map(|line| [line, "\n"]).collect();
    let clean = Takings::read(path, before.as_bytes(), after.as_bytes());
    let as_on_windows = |text: &str| match text {
        "" => String::new(),
        _ => format!("\u{feff}{}", text.replace('\n', "\r\n")),
    };
    let saved = Takings::read(
        path,
        as_on_windows(&before).as_bytes(),
        as_on_windows(&after).as_bytes(),
    );
    assert_eq!(saved, clean, "with CRLF and a BOM");
    clean
}

#[track_caller]
fn check(path: &str, text: &str, expected: &[&str]) {
    let describe = |taken| match taken {
        Taken::Key { name, line, .. } => format!("{line}: {name}"),
        Taken::FieldNumber {
            scope,
            number,
            line,
            ..
        } => format!("{line}: {scope} {number}"),
        Taken::Parent { name, parent, line } => format!("{line}: {name} after {parent}"),
        Taken::Since(_) => unreachable!(),
    };
    let found: Vec<_> = taken_in(path, text)
        .taken
        .into_iter()
        .map(describe)
        .collect();
    assert_eq!(found, expected);
}

#[test]
fn new_keys_are_named_with_their_scopes() {
    let json =
        "{\n+\"a\": {\"inner\": 1},\n\"b\": { // note\n+\"c\": 1,\n+\"//\": 1,\n\"d\": 2,\n}\n}";
    check("tsconfig.json", json, &["2: a", "4: b.c"]);
    let yaml = "jobs:\n+  'lint':\n+    run: x\n  test:\n    - run: y\n+      env: z\n+    - run: w\n+on: push";
    check(
        "ci.yml",
        yaml,
        &["2: jobs.lint", "6: jobs.test.env", "8: on"],
    );
    let toml = "+a.\"b\" = 1\n[deps]\nx = 1\n+y = 2\n+[deps.z]\n+v = 3\n[[bin]]\nname = 'a'\n+[bin.meta]\n+[[bin]]\n+path = 'b'";
    check(
        "Cargo.toml",
        toml,
        &["1: a.b", "4: deps.y", "5: deps.z", "9: bin.meta"],
    );
}

#[test]
fn a_key_is_known_by_its_scope_and_not_by_its_spelling_or_its_lines() {
    let id = |path, text| match taken_in(path, text).taken[..] {
        [Taken::Key { id, .. }] => id,
        ref other => panic!("{other:?}"),
    };
    assert_eq!(
        id("a.toml", "[a]\nx = 1\n+'b' = 2"),
        id("a.toml", "[a]\nx = 1\n+[a.b]")
    );
    assert_ne!(
        id("a.yml", "a:\n  x: 1\n+  b: 2"),
        id("a.yml", "a:\n  x: 1\n+a.b: 2")
    );
    let in_first = id("a.yml", "- a: 1\n+  k: 1\n- a: 2");
    assert_eq!(in_first, id("a.yml", "+- new: 0\n- a: 1\n+  k: 1\n- a: 2"));
    assert_ne!(in_first, id("a.yml", "- a: 1\n- a: 2\n+  k: 1"));
    assert_ne!(
        id("a.yml", "a: 1\n+k: 1\n---\na: 2"),
        id("a.yml", "a: 1\n---\na: 2\n+k: 1")
    );
}

#[test]
fn keys_that_cannot_be_read_are_missed_aloud_unless_the_file_never_parses() {
    let template = "a: 1\n{{- if .x }}\n+b: 1\n{{- end }}\nc: [";
    assert_eq!(taken_in("chart.yaml", template), Takings::default());
    let half_typed = "{\n\"a\": {\n+\"b\": {\"c\": [\n\"d\": 1}}";
    let mended = "a = 1\n+b = [\n]";
    let large = format!("#{}\na: 1\n+b: 2", " ".repeat(MAX_FILE_BYTES));
    for (path, text) in [
        ("a.json", half_typed),
        ("a.toml", mended),
        ("a.yml", &large),
    ] {
        assert_eq!(taken_in(path, text), Takings::UNREAD, "{path}");
    }
    let many: String = (0..=MAX_TAKEN).map(|n| format!("\n+k{n} = 1")).collect();
    assert!(taken_in("a.toml", &format!("a = 1{many}")).is_cut);
    let deep = format!("{}\n+1\n{}", "[".repeat(20_000), "]".repeat(20_000));
    check("a.json", &deep, &[]);
}

#[test]
fn protobuf_takes_names_and_numbers() {
    let proto = "message A {\n  reserved 3, 5 to 7;\n  int32 a = 1;\n  oneof o {\n+    B b = 2;\n  }\n  enum E {\n    X = 0;\n+    Y = 1;\n  }\n}\n\
        enum Aliased {\n  P = 0;\n  Q = 0;\n+  R = 1;\n}\n+message B { int32 c = 1; }";
    check(
        "a.proto",
        proto,
        &[
            "5: A.b",
            "5: A 2",
            "9: A.E.Y",
            "9: A.E 1",
            "15: Aliased.R",
            "17: B",
        ],
    );
    let numbers = field_numbers("a.proto", proto.replace('+', "").as_bytes(), "A");
    assert_eq!(numbers, [1..=1, 2..=2, 3..=3, 5..=7]);
}

#[test]
fn a_migration_takes_its_parents() {
    let django = "+class Migration(migrations.Migration):\n+    dependencies = [\n+        swappable(USER),\n\
        +        ('auth', '0012_names'),\n+        (\"shop\", \"0004_orders\"),\n+    ]";
    let path = "shop/migrations/0005_tags.py";
    check(path, django, &["5: 0005_tags after 0004_orders"]);
    check(
        path,
        &format!("{django}\n+    replaces = [('shop', '0005_a')]"),
        &[],
    );
    check("shop/models.py", django, &[]);

    let path = "alembic/versions/c3_tags.py";
    let alembic =
        "+revision: str = 'c3'\n+down_revision: Union[str, None] = 'b2'\n+branch_labels = None";
    check(path, alembic, &["2: c3 after b2"]);
    check(
        path,
        &alembic.replace("'b2'", "('a1', 'b2')"),
        &["2: c3 after a1", "2: c3 after b2"],
    );
    check(path, &alembic.replace("'b2'", "None"), &[]);
    check(path, &alembic.replace("= None", "= ('audit',)"), &[]);
    check(
        path,
        "revision = 'c3'\ndown_revision = 'b2'\n+# A comment",
        &[],
    );
}
