//! Only what can matter is parsed, lines do not wait for it, and what cannot be parsed is a gap.

use super::*;
use crate::symbols::Backlog;

/// Our checkout starts to call `parse_token`, which `auth.rs` defines in front of `filler`.
fn calling_auth(filler: &str) -> (Team, Node, Checkout) {
    let team = Team::new(&[
        ("a.txt", &numbered_lines()),
        (
            "auth.rs",
            &format!("pub fn parse_token() {{ old() }}\n{filler}"),
        ),
        ("own.rs", "fn own() {}\n"),
    ]);
    let (ours, theirs) = team.pair();
    ours.write("own.rs", "fn own() { crate::auth::parse_token() }\n");
    (team, Node::new(ours), theirs)
}

fn compare_without_waiting(node: &mut Node) -> (Vec<String>, Backlog) {
    node.update(true);
    let snapshot = node.clone.scan();
    Backlog::collect(|| rows(&node.merger.verdicts(&snapshot, &node.inventory)))
}

#[test]
fn lines_come_before_the_parse_that_only_a_changed_signature_needs() {
    let (_team, mut node, theirs) = calling_auth(&"// filler\n".repeat(2000));
    node.clone.edit(5, "ours");
    theirs.edit(5, "theirs");
    theirs.replace("auth.rs", "old()", "new()");
    theirs.push_as("main");
    let (found, backlog) = compare_without_waiting(&mut node);
    assert_eq!(found, ["origin/main a.txt [[6, 6]]"]);
    assert!(backlog.is_empty());

    theirs.replace("auth.rs", "parse_token()", "parse_token(strict: bool)");
    theirs.push_as("main");
    let (found, backlog) = compare_without_waiting(&mut node);
    assert_eq!(found, ["origin/main a.txt [[6, 6]]"]);
    backlog.run();
    let (found, backlog) = compare_without_waiting(&mut node);
    assert_eq!(found[1..], ["origin/main own.rs [[1, 1]]"]);
    assert!(backlog.is_empty());
}

#[test]
fn a_file_that_is_too_large_to_parse_is_a_gap_if_it_can_matter() {
    let (_team, mut node, theirs) = calling_auth(&format!("// {}\n", "x".repeat(1 << 20)));
    theirs.replace("auth.rs", "old()", "new()");
    theirs.push_as("main");
    assert_eq!(node.rows(), NO_ROWS);

    theirs.replace("auth.rs", "parse_token()", "parse_token(strict: bool)");
    theirs.push_as("main");
    node.update(true);
    assert_eq!(rows(&node.compare()), NO_ROWS);
    assert!(node.merger.gaps()[0].text.contains("too large to parse"));

    node.clone.replace("auth.rs", "old()", "ours()");
    assert_eq!(node.clone.scan().unparsed, ["auth.rs"]);
}
