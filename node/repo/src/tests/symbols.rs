//! Level `symbol`: one side edits a definition's file, and the other adds a file that may use it.

use super::*;

/// Each case replaces a piece of `source`, and gives the other side's code and the name to warn of.
fn check(
    defined_in: &str,
    source: &str,
    used_in: &str,
    cases: &[(&str, &str, &str, Option<&str>)],
) {
    let team = Team::new(&[(defined_in, source)]);
    let (definer, user) = team.pair();
    for &(old, new, code, expected) in cases {
        definer.write(defined_in, source);
        definer.replace(defined_in, old, new);
        user.write(used_in, code);
        let row = |path: &str| {
            expected.map(|name| Brief {
                level: Level::Symbol,
                path: path.into(),
                symbol: Some(name.into()),
            })
        };
        assert_eq!(
            user.overlaps(&definer).pop(),
            row(used_in),
            "{old} -> {new}, with {code}"
        );
        assert_eq!(
            definer.overlaps(&user).pop(),
            row(defined_in),
            "{old} -> {new}, with {code}"
        );
    }
}

#[test]
fn rust() {
    let source = "pub fn total(items: &[u32]) -> u32 { 0 }\npub struct Cart { pub owner_id: u32 }\n\
        impl<T> Cart<T> {\n    pub fn new() -> Self { todo!() }\n    pub fn get(&self, at: usize) {}\n}\n\
        pub enum Mode { Fast, Slow }\n";
    let call = "use presence::shop::total;\nfn f() { total(&[]); }";
    check(
        "src/shop.rs",
        source,
        "src/app.rs",
        &[
            ("&[u32]", "&[u32], tax: u32", call, Some("total")),
            ("-> u32", "-> u64", call, Some("total")),
            (
                "fn total",
                "fn sum",
                "fn f() { assert_eq!(shop::total(&[]), 0); }",
                Some("total"),
            ),
            ("{ 0 }", "{ 1 }", call, None),
            (
                "(items: &[u32])",
                "(\n    prices: &[u32], // net\n)",
                call,
                None,
            ),
            (
                "fn total",
                "fn sum",
                "fn f() { let total = 1; g(total); }",
                None,
            ),
            (
                "fn total",
                "fn sum",
                "fn total() {}\nfn f() { total(); }",
                None,
            ),
            (
                "pub fn total(items: &[u32]) -> u32 { 0 }",
                "pub use presence::sums::total;",
                call,
                None,
            ),
            (
                "new()",
                "new(size: usize)",
                "fn f() { Cart::new(); }",
                Some("new"),
            ),
            ("new()", "new(size: usize)", "fn f() { Vec::new(); }", None),
            (
                "at: usize",
                "at: u8",
                "fn f(cart: &Cart) { cart.get(1); }",
                Some("get"),
            ),
            (
                "at: usize",
                "at: u8",
                "fn f(map: &Map) { map.get(1); }",
                None,
            ),
            (
                "owner_id",
                "user_id",
                "fn f() { load().owner_id; }",
                Some("owner_id"),
            ),
            (
                "struct Cart",
                "struct Basket",
                "fn f() { load().owner_id; }",
                None,
            ),
            ("Fast, ", "", "fn f() { run(Mode::Fast); }", Some("Fast")),
        ],
    );
}

#[test]
fn typescript() {
    let source = "export function total(items: number[]): number { return 0; }\n\
        export const format = (price: number) => '';\n\
        export class Cart {\n  constructor(size: number) {}\n  get(at: number) {}\n}\n";
    let call = "import { total } from './shop.js';\ntotal([]);";
    check(
        "src/shop.ts",
        source,
        "src/app.jsx",
        &[
            ("number[]", "number[], tax: number", call, Some("total")),
            (
                "number[]",
                "number[], tax?: number, round = true",
                call,
                None,
            ),
            ("return 0", "return 1", call, None),
            (
                "number[]",
                "string",
                "export { total } from './shop';",
                None,
            ),
            (
                "number[]",
                "string",
                "import { total as sum } from './shop';\nsum([]);",
                Some("total"),
            ),
            (
                "function total",
                "function sum",
                "const { total } = require('./shop');",
                Some("total"),
            ),
            (
                "price: number",
                "",
                "import * as shop from './shop';\nconst p = <p>{shop.format(1)}</p>;",
                Some("format"),
            ),
            (
                "price: number",
                "",
                "import { format } from 'util';\nformat(1);",
                None,
            ),
            (
                "size: number",
                "",
                "import { Cart } from './shop';\nnew Cart(1);",
                Some("Cart()"),
            ),
            (
                "size: number",
                "",
                "import { Cart } from './shop';\nclass Big extends Cart {}",
                Some("Cart()"),
            ),
            (
                "size: number",
                "",
                "import { Cart } from './shop';\nCart.empty();",
                None,
            ),
            (
                "at: number",
                "",
                "function f() { new Cart(1).get(1); }",
                Some("get"),
            ),
            ("at: number", "", "function f() { new Map().get(1); }", None),
        ],
    );
}

#[test]
fn python() {
    let source = "LIMIT = 3\ndef total(items):\n    return 0\n\
        class Cart:\n    def __init__(self):\n        pass\n    def get(self, at):\n        pass\n";
    let call = "from .shop import total\ntotal([])\n";
    check(
        "store/shop.py",
        source,
        "store/app.py",
        &[
            ("items", "items, tax", call, Some("total")),
            ("items", "items, tax=0, **more", call, None),
            ("(items)", "(items: list) -> int", call, None),
            ("return 0", "return 1", call, None),
            ("def total(items):", "def total(items", call, None),
            (
                "LIMIT",
                "MAX",
                "import store.shop\nprint(store.shop.LIMIT)\n",
                Some("LIMIT"),
            ),
            (
                "(self)",
                "(self, size)",
                "from store.shop import Cart\nCart()\n",
                Some("Cart()"),
            ),
            (
                "(self)",
                "(self, size)",
                "from store import shop\nshop.Cart()\n",
                Some("Cart()"),
            ),
            (
                "(self)",
                "(self, size)",
                "from .shop import Cart\nclass Big(Cart): ...\n",
                Some("Cart()"),
            ),
            (
                "(self)",
                "(self, size)",
                "from .shop import Cart\ndef f(cart: Cart): ...\n",
                None,
            ),
            (
                "class Cart",
                "class Basket",
                "from .shop import Cart\nCart()\n",
                Some("Cart"),
            ),
            (
                "self, at",
                "self",
                "def f(cart: Cart):\n    cart.get(1)\n",
                Some("get"),
            ),
            (
                "self, at",
                "self",
                "def f(options):\n    options.get(1)\n",
                None,
            ),
        ],
    );
}

#[test]
fn go() {
    let source = "package shop\nfunc Total(a, b int) int { return 0 }\ntype Cart struct{ Size int }\n\
        func New() *Cart { return nil }\nfunc (c *Cart) Get(at int) {}\n";
    let call =
        "package app\nimport \"example.com/m/shop\"\nfunc f() { shop.Total(1, 2); shop.New() }";
    check(
        "shop/shop.go",
        source,
        "app/app.go",
        &[
            ("a, b int", "a, b, c int", call, Some("Total")),
            ("a, b int", "x int, y int, more ...int", call, None),
            ("return 0", "return 1", call, None),
            ("New()", "New(size int)", call, Some("New")),
            (
                "New()",
                "New(size int)",
                "package app\nimport \"errors\"\nfunc f() { errors.New(\"\") }",
                None,
            ),
            (
                "New()",
                "New(size int)",
                "package app\nfunc f() { New() }",
                None,
            ),
            (
                "at int",
                "",
                "package app\nfunc f(c *shop.Cart) { c.Get(1) }",
                Some("Get"),
            ),
            (
                "at int",
                "",
                "package app\nfunc f(h http.Header) { h.Get(1) }",
                None,
            ),
        ],
    );
    check(
        "shop/shop.go",
        source,
        "shop/more.go",
        &[(
            "New()",
            "Make()",
            "package shop\nvar c = New()",
            Some("New"),
        )],
    );
}

#[test]
fn a_definition_that_moves_to_another_file_is_not_broken() {
    let team = Team::new(&[("a.go", "package a\nfunc ParseHeader() {}\n")]);
    let (ours, theirs) = team.pair();
    theirs.git("mv a.go b.go");
    ours.write("c.go", "package a\nfunc f() { ParseHeader() }\n");
    assert_eq!(ours.level(&theirs), None);
    fs::remove_file(theirs.0.join("b.go")).unwrap();
    assert_eq!(ours.level(&theirs), Some(Level::Symbol));
}

#[test]
fn a_use_that_was_there_before_is_not_new() {
    let team = Team::new(&[
        ("a.py", "def parse_header(): pass\n"),
        ("b.py", "from a import *\nparse_header()\n"),
    ]);
    let (ours, theirs) = team.pair();
    theirs.replace("a.py", "()", "(strict)");
    ours.replace("b.py", "parse_header()", "print(parse_header())");
    assert_eq!(ours.level(&theirs), None);
}

#[test]
fn a_signature_that_follows_a_renamed_type_is_not_broken() {
    let team = Team::new(&[
        ("a.rs", "struct Cart;"),
        ("b.rs", "fn load_cart() -> Cart {}"),
    ]);
    let (ours, theirs) = team.pair();
    ours.write("c.rs", "fn f() { b::load_cart(); }");
    theirs.replace("b.rs", "Cart", "Basket");
    assert_eq!(ours.level(&theirs), Some(Level::Symbol));
    theirs.replace("a.rs", "Cart", "Basket");
    assert_eq!(ours.level(&theirs), None);
}
