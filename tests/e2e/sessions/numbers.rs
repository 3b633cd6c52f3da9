//! Two sides take one number, parent migration or key, and git would merge them.

use super::*;

const BASE: [(&str, &str); 9] = [
    ("db/0001_users.up.sql", "a"),
    ("db/0001_users.down.sql", "b"),
    ("specs/001-login/plan.md", "c"),
    ("posts/2024-01-05-hello.md", "d"),
    ("shop/migrations/0001_initial.py", ""),
    (
        "versions/a1_start.py",
        "revision = 'a1'\ndown_revision = None\n",
    ),
    (
        "app.json",
        "{\n\"a\": {\n\"x\": 1,\n\"y\": 2,\n\"z\": 3\n},\n\"b\": {\n\"x\": 1\n}\n}\n",
    ),
    (
        "package-lock.json",
        "{\n\"x\": 1,\n\"y\": 2,\n\"z\": 3\n}\n",
    ),
    (
        "api.proto",
        "message User {\n  reserved 5;\n  int32 a = 1;\n  int32 b = 2;\n  int32 c = 3;\n}\n",
    ),
];

/// Puts `line` above the first line of the file that has `mark`.
fn insert(machine: &Machine, path: &str, mark: &str, line: &str) {
    let text = fs::read_to_string(machine.repo.join(path)).unwrap();
    machine.write(path, text.replacen(mark, &format!("{line}\n{mark}"), 1));
}

fn django(parents: &[&str]) -> String {
    let parents: Vec<_> = parents.iter().map(|parent| ("shop", parent)).collect();
    format!("class Migration:\n    dependencies = {parents:?}\n")
}

/// One of each kind that clashes with the same work under another `name`, and some that do not.
fn take_everything(machine: &Machine, name: &str, [key, field]: [&str; 2]) {
    for path in [
        format!("db/0002_{name}.up.sql"),
        format!("db/0002_{name}.down.sql"),
        format!("specs/002-{name}/plan.md"),
        format!("posts/2025-02-06-{name}.md"),
    ] {
        machine.write(&path, name);
    }
    machine.write("specs/003-same/plan.md", "The same on both sides");
    machine.write(
        &format!("shop/migrations/0002_{name}.py"),
        django(&["0001_initial"]),
    );
    machine.write(
        &format!("versions/{name}.py"),
        format!("revision = '{name}'\ndown_revision = 'a1'\n"),
    );
    for path in ["app.json", "package-lock.json"] {
        insert(machine, path, key, "\"twice\": \"a private value\",");
    }
    insert(machine, "app.json", "\"b\"", "\"same\": 1,");
    insert(machine, "api.proto", field, &format!("  int32 {name} = 4;"));
}

/// Each clash, as in `db/0002_a.sql duplicate_number 0002 us 0003`, where `us` came first.
fn clashes(found: &Value, with: &str) -> Vec<String> {
    let mut all = Vec::new();
    let rows = found["overlaps"].as_array().unwrap().iter();
    for row in rows.filter(|row| row["with"] == with || row["source"] == with) {
        assert_eq!(row["conflicts"], false, "{row}");
        for clash in row["clashes"].as_array().unwrap() {
            let parts =
                ["change", "symbol", "defined_by", "new_name"].map(|name| clash[name].as_str());
            let parts: Vec<_> = parts.into_iter().flatten().collect();
            all.push(format!("{} {}", text(&row["path"]), parts.join(" ")));
        }
    }
    all.sort();
    all
}

fn everything(name: &str, first: &str) -> Vec<String> {
    vec![
        format!("api.proto duplicate_field_number 4 {first} 6"),
        "app.json duplicate_key a.twice us".into(),
        format!("db/0002_{name}.up.sql duplicate_number 0002 {first} 0003"),
        format!("shop/migrations/0002_{name}.py duplicate_number 0002 {first} 0003"),
        format!("shop/migrations/0002_{name}.py duplicate_parent 0001_initial {first}"),
        format!("specs/002-{name}/plan.md duplicate_number 002 {first} 004"),
        format!("versions/{name}.py duplicate_parent a1 {first}"),
    ]
}

#[track_caller]
fn sees(machine: &Machine, with: &str, expected: &[String]) {
    let look = || clashes(&machine.json(&["overlap", "--refresh"]), with);
    eventually(&format!("{with} has {expected:#?}"), look, |found| {
        found == expected
    });
}

#[test]
fn the_later_side_is_told_to_move_wherever_the_earlier_work_is() {
    let (_relay, desk, laptop) = pair();
    share(&laptop, &desk, &BASE);
    take_everything(&laptop, "orders", ["\"x\"", "  int32 a"]);
    laptop.ok(&["overlap"]);
    take_everything(&desk, "tags", ["\"z\"", "  int32 c"]);
    sees(&desk, "session", &everything("tags", "them"));
    sees(&laptop, "session", &everything("orders", "us"));

    // Neither another edit nor a commit makes the earlier work later.
    laptop.write("db/0002_orders.up.sql", "edited");
    laptop.git(&["switch", "--quiet", "--create", "orders"]);
    commit_all(&laptop);
    sees(&laptop, "session", &everything("orders", "us"));
    sees(&desk, "session", &everything("tags", "them"));

    // All that is left of it now is a commit, which was made after the desk's files.
    laptop.git(&["push", "--quiet", "origin", "orders"]);
    laptop.ok(&["down"]);
    sees(&desk, "branch", &everything("tags", "us"));

    laptop.git(&["push", "--quiet", "origin", "orders:main"]);
    sees(&desk, "trunk", &everything("tags", "them"));
    assert_eq!(
        desk.run(&["overlap", "--check", "--with", "trunk"]).code,
        Some(1)
    );
}

#[test]
fn agents_that_are_warned_at_once_get_different_numbers_and_following_them_ends_it() {
    let (_relay, desk, laptop) = pair();
    share(&laptop, &desk, &BASE);
    let colleague = desk.world.machine("colleague");
    for (path, branch) in [
        ("db/0002_landed.up.sql", "main"),
        ("db/0003_pushed.up.sql", "topic"),
    ] {
        colleague.write(path, path);
        commit_all(&colleague);
        colleague.git(&[
            "push",
            "--quiet",
            "origin",
            &format!("HEAD:refs/heads/{branch}"),
        ]);
    }
    let moves = |name, to| {
        [format!(
            "db/0002_{name}.up.sql duplicate_number 0002 them {to}"
        )]
    };
    laptop.write("db/0002_orders.up.sql", "orders");
    leave_for(&laptop, 20, &["db/0002_orders.up.sql"]);
    sees(&laptop, "trunk", &moves("orders", "0004"));
    let parked = || desk.json(&["overlap", "--refresh"])["compared"]["parked"].take();
    eventually("the laptop's work is parked", parked, |count| *count == 1);

    let heard = Agent::new(&desk, "claude", "a").edit("db/0002_tags.up.sql", "tags");
    assert_has(
        &heard.unwrap(),
        &["0002_landed.up.sql", "renumber yours to 0005"],
    );
    sees(&desk, "parked", &moves("tags", "0005"));

    let renumber = |machine: &Machine, name, to| {
        let [old, new] =
            ["0002", to].map(|number| machine.repo.join(format!("db/{number}_{name}.up.sql")));
        fs::rename(old, new).unwrap();
    };
    renumber(&desk, "tags", "0005");
    sees(&laptop, "session", &[]);
    sees(&laptop, "trunk", &moves("orders", "0004"));
    renumber(&laptop, "orders", "0004");
    sees_overlaps(&laptop, &[]);
    sees_overlaps(&desk, &[]);
}

#[test]
fn a_shallow_clone_is_stopped_until_a_merge_migration_joins_the_two() {
    let world = World::default();
    let colleague = world.machine("colleague");
    let push = |path: &str, content: &str, branch: &str| {
        colleague.write(path, content);
        commit_all(&colleague);
        colleague.git(&[
            "push",
            "--quiet",
            "origin",
            &format!("HEAD:refs/heads/{branch}"),
        ]);
    };
    push("shop/migrations/0001_initial.py", "", "main");
    push(
        "shop/migrations/0002_orders.py",
        &django(&["0001_initial"]),
        "main",
    );
    colleague.git(&["reset", "--quiet", "--hard", "HEAD^"]);
    push(
        "shop/migrations/0002_tags.py",
        &django(&["0001_initial"]),
        "tags",
    );

    let url = format!("file://{}", world.remote.display());
    let job = world.machine_cloning("job", &["--depth=1", "--branch=tags", &url]);
    let gate = || job.run(&["overlap", "--check", "--with", "trunk"]);
    let stopped = gate();
    assert_eq!(stopped.code, Some(1), "{stopped:?}");
    assert_has(&stopped.stdout, &["0002_orders.py", "0003"]);
    job.write(
        "shop/migrations/0003_merge.py",
        django(&["0002_orders", "0002_tags"]),
    );
    gate().ok();
}

#[test]
fn keys_that_cannot_be_read_give_no_all_clear_if_the_other_side_adds_one() {
    let (_relay, desk, laptop) = pair();
    share(&laptop, &desk, &BASE);
    let waits_for = |with: &str, has_gap: bool| {
        let look = || desk.json(&["overlap", "--refresh", "--with", with]);
        eventually(&format!("{with} has a gap: {has_gap}"), look, |found| {
            let gaps = found["compared"]["gaps"].to_string();
            found["compared"]["complete"] != has_gap && gaps.contains("parse") == has_gap
        });
    };
    insert(&laptop, "app.json", "\"x\"", "\"twice\": [");
    insert(&desk, "app.json", "\"z\"", "\"twice\": 1,");
    waits_for("session", true);

    desk.git(&["checkout", "--quiet", "app.json"]);
    insert(&desk, "api.proto", "  int32 c", "  int32 d = 4;");
    waits_for("session", false);

    commit_all(&laptop);
    laptop.git(&["push", "--quiet", "origin", "HEAD:main"]);
    waits_for("trunk", false);
    insert(&desk, "app.json", "\"z\"", "\"twice\": 1,");
    waits_for("trunk", true);
}
