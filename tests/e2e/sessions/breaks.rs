//! A merge that git accepts and the build does not is told from all four sources, and in full.

use serde_json::json;

use super::Event::*;
use super::*;

const SHOP: &str = "\
pub struct Cart {
    pub id: u32,
}

pub enum Mode {
    Fast,
    Slow,
}
";
const APP: &str = "use crate::shop::{Cart, Mode};\n\nconst LIMIT: u32 = 1;\n\nfn main() {}\n";
const NEW_CODE: &str = "
fn cart(mode: Mode) -> Cart {
    match mode {
        Mode::Fast | Mode::Slow => Cart { id: 1 },
    }
}
";

fn demanding_shop() -> String {
    SHOP.replace("id: u32,", "id: u32,\n    pub tax: u32,")
        .replace("Slow,", "Slow,\n    Idle,")
}

/// Waits until the machine's only row is from `source`, and has both breaks and a conflict.
fn sees_all_from(machine: &Machine, source: &str) {
    let found = || machine.json(&["overlap", "--refresh"])["overlaps"].take();
    let rows = eventually(source, found, |rows| {
        rows[0]["source"] == source && rows[0]["clashes"][1].is_object() && rows[1].is_null()
    });
    let clash = |symbol, owner, change| {
        json!({"symbol": symbol, "owner": owner, "change": change, "new_name": null,
            "defined_by": "them", "their_path": "src/shop.rs"})
    };
    let field = clash("tax", "Cart", "required_field");
    let row = &rows[0];
    assert_eq!(
        row["clashes"],
        json!([field, clash("Idle", "Mode", "variant")]),
        "{row}"
    );
    assert_eq!(row["clash"], field);
    assert_eq!(row["symbol"], "tax");
    assert_eq!(row["conflicts"], true, "{row}");
}

#[test]
fn a_row_has_every_break_and_the_conflict_from_each_source() {
    let (_relay, desk, laptop) = pair();
    share(
        &desk,
        &laptop,
        &[("src/shop.rs", SHOP), ("src/app.rs", APP)],
    );
    let agent = Agent::new(&desk, "claude", "a");
    agent
        .edit("src/app.rs", &(APP.replace("= 1", "= 2") + NEW_CODE))
        .unwrap();

    laptop.git(&["switch", "--quiet", "--create", "topic"]);
    laptop.write("src/shop.rs", demanding_shop());
    laptop.write("src/app.rs", APP.replace("= 1", "= 3"));
    leave_for(&laptop, 20, &["src/shop.rs", "src/app.rs"]);
    sees_all_from(&desk, "parked");
    assert_has(
        &agent.send(AfterShell),
        &[
            "add the required field \"tax\" to \"Cart\"",
            "add the variant \"Idle\" to \"Mode\"",
            "git would also report a conflict",
            "Give the field a default",
            "add an arm",
        ],
    );

    let peer = Agent::working_on(&laptop, "peer", "Add the tax");
    sees_all_from(&desk, "session");
    let words = || laptop.ok(&["overlap"]);
    eventually("the defining side is told", words, |words| {
        words.contains("you add the variant Idle to Mode, and they add a match with no arm for it")
    });

    commit_all(&laptop);
    laptop.git(&["push", "--quiet", "origin", "topic"]);
    peer.send(End);
    sees_all_from(&desk, "branch");

    laptop.git(&["push", "--quiet", "origin", "topic:main"]);
    sees_all_from(&desk, "trunk");
}

#[test]
fn facts_that_do_not_fit_a_record_keep_an_answer_from_being_clear() {
    let (_relay, desk, laptop) = pair();
    let names: String = (0..900)
        .map(|number| format!("const a_constant_with_a_rather_long_name_{number} = 1\n"))
        .collect();
    laptop.write("shop/many.go", format!("package shop\n{names}"));
    desk.write("shop/one.go", "package shop\nconst limit = 1\n");
    let compared = || desk.json(&["overlap"])["compared"].take();
    eventually("the gap is named", compared, |compared| {
        compared["gaps"].to_string().contains("more names")
    });
    assert_eq!(desk.run(&["overlap", "--check"]).code, Some(3));
}

#[test]
fn a_peers_file_that_is_too_large_to_parse_keeps_an_answer_from_being_clear() {
    let (_relay, desk, laptop) = pair();
    let padding = "// This line only makes the file larger.\n".repeat(30_000);
    laptop.write(
        "shop/large.go",
        format!("package shop\n{padding}const limit = 2\n"),
    );
    desk.write("shop/one.go", "package shop\nconst limit = 1\n");
    let compared = || desk.json(&["overlap"])["compared"].take();
    eventually("the gap is named", compared, |compared| {
        compared["gaps"].to_string().contains("has not been parsed")
    });
    assert_eq!(desk.run(&["overlap", "--check"]).code, Some(3));
}

#[test]
fn work_that_is_published_before_its_parse_is_not_taken_for_harmless() {
    let [desk, laptop] = World::default().team(["desk", "laptop"], &[]);
    let filler: String = (0..4000)
        .map(|number| format!("func filler{number}() {{ limit() }}\n"))
        .collect();
    let large = format!("package shop\n{filler}");
    share(&desk, &laptop, &[("shop/large.go", &large)]);
    desk.write("shop/one.go", "package shop\nconst tax = 1\n");

    laptop.announce("peer", "Add the tax");
    laptop.write("shop/large.go", large + "const tax = 2\n");
    let check = || {
        laptop.ok(&["publish"]);
        let has_arrived = desk.refreshed().to_string().contains("shop/large.go");
        (has_arrived, desk.run(&["overlap", "--check"]).code)
    };
    let (_, first) = eventually("the edit arrives", check, |(has_arrived, _)| *has_arrived);
    assert_ne!(first, Some(0));
    eventually("its names follow", check, |(_, code)| *code == Some(1));
}

#[test]
fn a_peers_checkout_that_has_not_been_read_is_not_taken_for_clean() {
    let (_relay, desk, laptop) = pair();
    desk.write("notes.txt", "ours\n");
    let _peer = Agent::working_on(&laptop, "peer", "Take notes");
    laptop.stop_daemon();
    let index = laptop.repo.join(".git/index");
    let intact = fs::read(&index).unwrap();
    fs::write(&index, [b'x'; 100]).unwrap();
    laptop.run(&["fetch"]);

    let compared = || desk.json(&["overlap", "--refresh"])["compared"].take();
    eventually("the gap is named", compared, |compared| {
        compared["gaps"].to_string().contains("has not read yet")
    });
    fs::write(&index, intact).unwrap();
    laptop.run(&["overlap"]);
    eventually("the gap closes", compared, |compared| {
        compared["complete"] == true
    });
}
