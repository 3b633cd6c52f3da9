//! What a verdict on a branch says. `tests/verdicts.rs` has the kinds of conflict.

use super::*;
use crate::compare::{ChangedLines, Comparer, Doubt};
use crate::tests::published;

type Change = fn(&Checkout);

impl Node {
    fn changed_lines(&mut self, branch: &str, path: &str) -> ChangedLines {
        let ours = self.clone.scan().work;
        let mut comparer = Comparer::new(&self.clone.0);
        comparer.also_read(&self.inventory.objects);
        self.merger
            .changed_lines(&mut comparer.open(), &ours, branch, &path.into())
    }
}

#[test]
fn a_conflict_has_our_lines_and_their_commit() {
    let (_team, mut node, theirs) = two_people();
    theirs.push_edit("main", "main", 5, "theirs");
    let commit = theirs.git("rev-parse HEAD");
    theirs.write("c.txt", "later");
    theirs.push_as("main");
    node.clone.edit(5, "ours");
    node.clone
        .replace("a.txt", "line 0\n", "new\nnew\nline 0\n");

    let verdicts = node.verdicts();
    assert_eq!(rows(&verdicts), ["origin/main a.txt [[8, 8]]"]);
    let (verdict, overlap) = (&verdicts[0], &verdicts[0].overlaps[0]);
    assert_eq!(
        (verdict.is_trunk, &verdict.tip),
        (true, &theirs.git("rev-parse HEAD"))
    );
    assert_eq!(
        overlap
            .commit
            .as_ref()
            .map(|it| (&it.id, it.author.as_str())),
        Some((&commit, "Test"))
    );

    theirs.push_edit("main", "main", 18, "again");
    assert_ne!(
        node.verdicts()[0].overlaps[0].their_version,
        overlap.their_version
    );
    node.clone.edit(7, "line 5");
    assert_eq!(node.rows(), NO_ROWS);
}

#[test]
fn a_clean_checkout_learns_what_others_change_and_where() {
    let (_team, mut node, theirs) = two_people();
    theirs.push_edit("main", "topic", 5, "theirs");
    let verdicts = node.verdicts();
    let changed: Vec<_> = verdicts
        .iter()
        .map(|it| (it.name.as_str(), it.changed.len()))
        .collect();
    assert_eq!(changed, [("origin/main", 0), ("origin/topic", 1)]);
    assert_eq!(
        node.changed_lines("origin/topic", "a.txt"),
        ChangedLines::At(vec![[6, 6]])
    );
    assert_eq!(
        node.changed_lines("origin/topic", "b.txt"),
        ChangedLines::Nowhere
    );
    node.clone.replace("a.txt", "line 0\n", "");
    assert_eq!(
        node.changed_lines("origin/topic", "a.txt"),
        ChangedLines::At(vec![[5, 5]])
    );
}

#[test]
fn attributes_decide_how_a_file_merges_and_no_program_runs() {
    let (_team, mut node, theirs) = two_people();
    theirs.push_edit("main", "main", 5, "theirs");
    node.clone.edit(5, "ours");
    let config = std::fs::read_to_string(node.clone.0.join(".git/config")).unwrap();
    let programs = "[merge \"own\"]\ndriver = touch ran\n[filter \"own\"]\nclean = touch ran\n";
    node.clone.write(".git/config", config + programs);
    for (attribute, expected) in [
        ("merge=union", None),
        ("merge=own", Some("origin/main a.txt [[6, 6]]")),
        ("-merge", Some("origin/main a.txt []")),
    ] {
        node.clone
            .write(".gitattributes", format!("a.txt {attribute}\n"));
        assert_eq!(node.rows(), Vec::from_iter(expected), "{attribute}");
    }
    node.clone.write(".gitattributes", "a.txt filter=own\n");
    assert_eq!(rows(&node.compare()), NO_ROWS);
    assert!(node.merger.gaps()[0].text.contains("not compared in a.txt"));
    assert!(!node.clone.0.join("ran").exists());
}

#[test]
fn a_working_file_with_crlf_merges_as_git_would_store_it() {
    let (_team, mut node, theirs) = two_people();
    theirs.push_edit("main", "main", 5, "theirs");
    node.clone.git("config core.autocrlf true");
    node.clone.write(
        "a.txt",
        numbered_lines()
            .replace("line 15", "ours")
            .replace('\n', "\r\n"),
    );
    assert_eq!(node.rows(), NO_ROWS);
}

#[test]
fn a_broken_definition_is_found_from_either_side() {
    let library = "def parse_token(text):\n    return text.strip()\n";
    let team = Team::new(&[("tokens.py", library), ("app.py", "import tokens\n")]);
    let (ours, theirs) = team.pair();
    let rename = |it: &Checkout| it.replace("tokens.py", "parse_token", "read_token");
    let call = |it: &Checkout| it.write("app.py", "import tokens\n\ntokens.parse_token('a')\n");
    rename(&theirs);
    theirs.push_as("renames");
    theirs.git("reset --hard origin/main");
    call(&theirs);
    theirs.push_as("calls");

    let mut node = Node::new(ours);
    let cases: [(Change, _, _); 2] = [
        (call, "origin/renames app.py [[3, 3]]", (false, "tokens.py")),
        (rename, "origin/calls tokens.py [[1, 1]]", (true, "app.py")),
    ];
    for (change, row, side) in cases {
        node.clone.git("reset --hard");
        change(&node.clone);
        let verdicts = node.verdicts();
        assert_eq!(rows(&verdicts), [row]);
        let clash = verdicts
            .iter()
            .flat_map(|it| &it.overlaps)
            .find_map(|it| it.clashes.first().cloned())
            .unwrap();
        assert_eq!((clash.we_define, clash.their_path.as_str()), side);
        assert_eq!(clash.new_name, Some("read_token".into()));
    }
}

#[test]
fn a_member_that_a_branch_or_the_trunk_renames_is_told_from_its_namesake() {
    let library = "class Cart:\n    def get(self): ...\nclass Shelf:\n    def get(self): ...\n";
    let shop = "class Shop:\n    cart: Cart\n    shelf: Shelf\n";
    for branch in ["topic", "main"] {
        let team = Team::new(&[("parts.py", library), ("shop.py", shop)]);
        let (ours, theirs) = team.pair();
        theirs.replace("parts.py", "get", "take");
        theirs.push_as(branch);
        ours.git("fetch");
        ours.write("yes.py", "def f(shop: Shop):\n    shop.cart.get()\n");
        ours.write(
            "no.py",
            "def f(shop: Shop, cart: Cart):\n    shop.shelf.get()\n",
        );
        assert_eq!(
            Node::new(ours).rows(),
            [format!("origin/{branch} yes.py [[2, 2]]")]
        );
    }
}

#[test]
fn a_peers_change_has_landed_once_the_trunk_has_its_content() {
    let (team, mut node, theirs) = two_people();
    theirs.edit(5, "theirs");
    let footprint = theirs.scan().footprint;
    node.verdicts();
    let has_landed = |inventory: &Inventory| {
        let mut comparer = crate::compare::Comparer::new(&inventory.objects);
        comparer.open().has_landed(
            crate::git::odb::wire_id(inventory.branches[0].tip),
            &footprint,
            "a.txt",
        )
    };
    assert!(!has_landed(&node.inventory));
    team.clone_as("third", "")
        .push_edit("main", "main", 5, "theirs");
    node.verdicts();
    assert!(has_landed(&node.inventory));
}

#[test]
fn the_cache_lets_a_peer_on_a_newer_base_be_compared_by_lines() {
    let (_team, mut node, theirs) = two_people();
    theirs.push_edit("main", "main", 15, "landed");
    theirs.edit(5, "theirs");
    node.clone.edit(5, "ours");
    node.update(true);
    let ours = node.clone.scan().work;
    let theirs = published(&theirs.scan());
    let mut comparer = Comparer::new(&node.clone.0);
    let rows = comparer.open().compare_checkouts(&ours, &theirs);
    assert_eq!(rows[0].doubt, Some(Doubt::Missing));
    comparer.also_read(&node.inventory.objects);
    let rows = comparer.open().compare_checkouts(&ours, &theirs);
    assert_eq!((rows[0].level, rows[0].doubt), (Level::Lines, None));
}
