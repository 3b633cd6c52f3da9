//! Level `symbol` where a name alone misleads: the repository's declarations say what a use means.

use presence_proto::footprint::{ChangedFile, Symbols};

use super::*;

/// One side edits the first of `files`, and the other adds each case's code, which may draw a warning.
pub fn check(files: &[(&str, &str)], [old, new]: [&str; 2], used_in: &str, cases: &[(&str, bool)]) {
    let team = Team::new(files);
    let (definer, user) = team.pair();
    definer.replace(files[0].0, old, new);
    // Its own commit must not hide from the definer what there was.
    definer.commit();
    let breaking = definer.scan().footprint;
    for &(code, is_broken) in cases {
        user.write(used_in, code);
        let using = user.scan().footprint;
        for (reader, ours, theirs) in [(&user, &using, &breaking), (&definer, &breaking, &using)] {
            let rows = Comparer::new(&reader.0).overlaps(ours, theirs);
            assert_eq!(
                rows.iter().any(|row| row.level == Level::Symbol),
                is_broken,
                "{code}"
            );
        }
    }
}

const PYTHON: [(&str, &str); 3] = [
    (
        "store/cart.py",
        "class Cart:\n    def __init__(self, size): ...\n    def get(self, at): ...\n\
         \x20   def net_price(self): ...\n    def weigh(self): ...\n\
         class Big(Cart): ...\nclass Own(Cart):\n    def get(self, at): ...\ndef total(items, tax): ...\n",
    ),
    (
        "store/shop.py",
        "from .cart import Cart\nclass Shelf:\n    def get(self, at): ...\n    def net_price(self): ...\n\
         class Shop:\n    def __init__(self, carts: list[Cart]):\n        self.carts = carts\n\
         \x20       self.shelf = Shelf()\n    def first(self) -> 'Cart': ...\ndef total(): ...\n",
    ),
    ("store/__init__.py", "from .cart import total\n"),
];

#[test]
fn python_follows_fields_results_containers_and_bases() {
    let cases = [
        ("def f(shop: Shop):\n    shop.first().get(1)\n", true),
        (
            "def f(shop: Shop | None):\n    for it in shop.carts:\n        it.get(1)\n",
            true,
        ),
        (
            "def f(shop: Shop):\n    return [it.get(1) for it in shop.carts]\n",
            true,
        ),
        (
            "def f(shop: Shop, cart: Cart):\n    shop.shelf.get(1)\n",
            false,
        ),
        ("def f(carts: dict[str, Cart]):\n    carts.get(1)\n", false),
        ("def f(cart: Big):\n    cart.get(1)\n", true),
        ("def f(cart: Own):\n    cart.get(1)\n", false),
        (
            "def f(it):\n    if isinstance(it, Cart):\n        it.get(1)\n",
            true,
        ),
        (
            "class New(Cart):\n    def f(self):\n        self.get(1)\n",
            true,
        ),
        (
            "class New(Cart):\n    def get(self): ...\n    def f(self):\n        self.get()\n",
            false,
        ),
        (
            "class New(Cart):\n    def get(self):\n        super().get(1)\n",
            true,
        ),
        ("def make() -> Cart: ...\nmake().get(1)\n", true),
    ];
    check(&PYTHON, ["self, at", "self"], "store/app.py", &cases);
}

#[test]
fn a_value_of_unknown_type_counts_only_for_a_name_that_one_type_has() {
    let cases = [
        ("def f(it):\n    it.weigh()\n", true),
        ("def f(it: Scale):\n    it.weigh()\n", false),
    ];
    check(&PYTHON, ["weigh", "mass"], "store/app.py", &cases);
    let cases = [
        ("def f(it):\n    it.net_price()\n", false),
        ("def f(it):\n    g(Cart).net_price()\n", true),
    ];
    check(&PYTHON, ["net_price", "price"], "store/app.py", &cases);
}

#[test]
fn a_removed_override_leaves_the_inherited_member() {
    let edit = ["Own(Cart):\n    def get", "Own(Cart):\n    def take"];
    check(
        &PYTHON,
        edit,
        "store/app.py",
        &[("def f(cart: Own):\n    cart.get(1)\n", false)],
    );
}

#[test]
fn a_renamed_parameter_breaks_only_the_calls_that_name_it() {
    let cases = [
        ("total([], 1)\n", false),
        ("total([], tax=1)\n", false),
        ("total(items=[], tax=1)\n", true),
    ];
    check(&PYTHON, ["items", "prices"], "store/app.py", &cases);
    check(
        &PYTHON,
        ["size", "room"],
        "store/app.py",
        &[("Cart(1)\n", false), ("Cart(size=1)\n", true)],
    );
    check(
        &PYTHON,
        ["items, tax", "tax, items"],
        "store/app.py",
        &[("total([], 1)\n", true)],
    );
}

#[test]
fn a_function_of_another_module_is_another_function() {
    let cases = [
        ("from .shop import total\n", false),
        ("from sums import total\n", false),
        ("from store import total\n", true),
    ];
    check(&PYTHON, ["def total", "def add_up"], "store/app.py", &cases);
}

#[test]
fn a_call_of_the_inherited_constructor_uses_it() {
    let files = [PYTHON[0], ("store/app.py", "class New(Cart):\n    pass\n")];
    let cases = [(
        "class New(Cart):\n    def __init__(self):\n        super().__init__(1)\n",
        true,
    )];
    check(&files, ["size", "size, owner"], "store/app.py", &cases);
}

#[test]
fn go_follows_variables_embedding_and_packages() {
    let files = [
        (
            "shop/cart.go",
            "package shop\ntype Cart struct{}\nfunc (c *Cart) Set(at int) {}\n",
        ),
        (
            "shop/shop.go",
            "package shop\ntype Big struct {\n*Cart\n}\ntype shelf []*Cart\nfunc (s shelf) Set(at int) {}\n\
             var Default = Open()\nfunc Open() *Cart { return nil }\nfunc Load() (shelf, error) {}\n",
        ),
        (
            "web/cart.go",
            "package web\ntype Cart struct{}\nfunc (c *Cart) Set(at int) {}\n",
        ),
    ];
    let cases = [
        ("package shop\nfunc f() { Default.Set(1) }", true),
        ("package shop\nfunc f(b Big) { b.Set(1) }", true),
        (
            "package shop\nfunc f(c *Cart) { s, err := Load(); s.Set(1) }",
            false,
        ),
        (
            "package shop\nfunc f() { s, err := Load(); for _, c := range s { c.Set(1) } }",
            true,
        ),
        (
            "package shop\nfunc f(it any) { switch c := it.(type) { case *Cart: c.Set(1) } }",
            true,
        ),
        (
            "package shop\nimport \"example.com/m/web\"\nfunc f(c *web.Cart) { c.Set(1) }",
            false,
        ),
    ];
    check(&files, ["at int", ""], "shop/more.go", &cases);
}

#[test]
fn rust_follows_patterns_closures_and_traits() {
    let files = [
        (
            "src/cart.rs",
            "pub struct Cart;\nimpl Cart {\n    pub fn len(&self) {}\n}\npub fn total() {}\n",
        ),
        (
            "src/shop.rs",
            "pub struct Shop {\n    pub carts: Vec<Cart>,\n}\npub enum Place {\n    In(Box<Cart>),\n}\n\
             impl Shop {\n    pub fn first(&self) -> Option<&Cart> {}\n}\n",
        ),
    ];
    let cases = [
        ("fn f(shop: &Shop, cart: Cart) { shop.carts.len(); }", false),
        (
            "fn f(shop: &Shop) { shop.carts.iter().map(|it| it.len()); }",
            true,
        ),
        (
            "fn f(shop: &Shop) { if let Some(it) = shop.first() { it.len(); } }",
            true,
        ),
        ("impl Shop { fn f(&self) { self.first()?.len(); } }", true),
        (
            "fn f(at: Place) { match at { Place::In(it) => it.len() } }",
            true,
        ),
        (
            "fn f(it: Cart) { let it = String::new(); it.len(); }",
            false,
        ),
        ("fn f(it: Cart) { assert!(it.len()); }", true),
        (
            "fn f(it: Shop) { assert!(it.first().unwrap().len()); }",
            true,
        ),
        (
            "fn f(it: Shop, carts: Cart) { assert!(it.carts.len()); }",
            false,
        ),
    ];
    check(&files, ["&self", "&self, deep: bool"], "src/app.rs", &cases);
    check(
        &files,
        ["total()", "total(tax: u8)"],
        "src/app.rs",
        &[("fn f() { let total = total(); }", true)],
    );

    let files = [
        ("src/a.rs", "trait Sized {\n    fn len(&self) {}\n}\n"),
        ("src/b.rs", "struct B;\nimpl Sized for B {}\n"),
    ];
    let cases = [
        ("fn f(it: B) { it.len(); }", true),
        ("fn f<T: Sized>(it: T) { it.len(); }", true),
    ];
    check(&files, ["&self", "&self, deep: bool"], "src/app.rs", &cases);
}

#[test]
fn typescript_follows_properties_and_unwritten_results() {
    let files = [
        (
            "src/cart.ts",
            "export class Cart {\n  get(at: number) {}\n}\n",
        ),
        (
            "src/shop.ts",
            "export class Shop {\n  named: {[name: string]: Cart}\n  constructor(readonly carts: Map<string, Cart>) {}\n\
             \x20 open() { return new Cart() }\n}\n",
        ),
    ];
    let cases = [
        (
            "function f(shop: Shop, cart: Cart) { shop.carts.get('a') }",
            false,
        ),
        (
            "function f(shop: Shop) { shop.carts.forEach(it => it.get(1)) }",
            true,
        ),
        ("function f({ named }: Shop) { named['a'].get(1) }", true),
        (
            "class Mall extends Shop { f() { this.open().get(1) } }",
            true,
        ),
    ];
    check(&files, ["at: number", ""], "src/app.ts", &cases);
}

#[test]
fn declarations_that_run_in_a_circle_end_without_a_warning() {
    let files = [(
        "a.py",
        "class A:\n    def get(self): ...\nclass B(C): ...\nclass C(B): ...\nx = y.z\ny = x.z\n",
    )];
    check(
        &files,
        ["self", "self, at"],
        "b.py",
        &[("def f(b: B):\n    b.get()\n    x.get()\n", false)],
    );
}

#[test]
fn a_footprint_without_notes_is_judged_by_names() {
    let team = Team::new(&PYTHON);
    let (ours, theirs) = team.pair();
    ours.replace("store/cart.py", "weigh", "mass");
    theirs.write("store/app.py", "def f(cart: Cart):\n    cart.weigh()\n");
    let sent = theirs.scan().footprint;
    let file = &sent.files()[0];
    assert_eq!(
        file.symbols.nearby_types(),
        ["Cart".into(), "weigh<Cart".into()]
    );

    let route = file
        .symbols
        .routes_to(&"weigh".into())
        .next()
        .unwrap()
        .clone();
    let used = vec![presence_proto::footprint::Reference {
        name: "weigh".into(),
        route,
    }];
    let file = ChangedFile {
        symbols: Symbols::new(Vec::new(), used, vec!["Cart".into()]),
        ..file.clone()
    };
    let cut = Footprint::new(sent.tips(), vec![file], 0);
    assert_eq!(
        Comparer::new(&ours.0).overlaps(&ours.scan().footprint, &cut)[0].level,
        Level::Symbol
    );
}

#[test]
fn no_text_of_a_literal_travels() {
    let team = Team::new(&PYTHON);
    let ours = team.clone_as("ours", "");
    let code = "def f(a: Literal['Secret'], b: Annotated[Cart, 'Secret'], c):\n\
        \x20   a.get(); b.get(); 'Secret'.get(); c['Secret'].get(); g('Secret').get(key='Secret')\n";
    ours.write("store/app.py", code);
    let sent = serde_json::to_string(&ours.scan().footprint).unwrap();
    assert!(
        sent.contains("get<Cart") && !sent.contains("Secret"),
        "{sent}"
    );
}

#[test]
fn go_finds_a_plain_name_in_its_own_package_and_follows_function_types() {
    let files = [
        (
            "cmp/diff/diff.go",
            "package diff\ntype Result struct{ Name string }\nfunc (Result) Equal() bool { return true }\n\
             type Test func() Result\n",
        ),
        (
            "cmp/cmp.go",
            "package cmp\ntype Result int\nfunc (Result) Equal() bool { return true }\n",
        ),
    ];
    let cases = [
        ("package cmp\nfunc f(r Result) { r.Equal() }\n", false),
        (
            "package cmp\nimport \"m/cmp/diff\"\nfunc f(t diff.Test) { t().Equal() }\n",
            true,
        ),
    ];
    check(&files, ["Equal()", "Same()"], "cmp/new.go", &cases);
    let cases = [
        ("package diff\nvar all = []Result{{Name: \"a\"}}\n", true),
        (
            "package diff\nimport \"test\"\nvar all = []test.Result{{Name: \"a\"}}\n",
            false,
        ),
    ];
    check(&files, ["Name", "Label"], "cmp/diff/new.go", &cases);
}

#[test]
fn typescript_follows_patterns_and_files_that_are_named_after_a_class() {
    let files = [(
        "src/Cart.ts",
        "export class Cart extends Array {\n  size: number\n  splice() { return super.splice(0) }\n}\n",
    )];
    let cases = [
        (
            "import { Cart } from './Cart'\nfunction f(it: Cart) { return it.size }",
            true,
        ),
        (
            "import { Cart } from './Cart'\nfunction f({ size }: Cart) {}",
            true,
        ),
        (
            "import { Cart } from './Cart'\nfunction f(it: Cart) { const { size: n } = it }",
            true,
        ),
        ("function f({ size }: Blob) {}", false),
    ];
    check(&files, ["size", "count"], "src/new.ts", &cases);
    let inherited = "import { Cart } from './Cart'\nfunction f(it: Cart) { it.splice() }";
    check(
        &files,
        ["splice()", "cut()"],
        "src/new.ts",
        &[(inherited, false)],
    );
}

#[test]
fn a_member_that_is_renamed_along_with_its_base_is_gone() {
    let classes = |name| {
        format!(
            "class Cart:\n    def {name}(self): ...\nclass Own(Cart):\n    def {name}(self): ...\n"
        )
    };
    let old = classes("get");
    let call = "def f(it: Own):\n    it.get()\n";
    check(
        &[("cart.py", &old)],
        [&old, &classes("at")],
        "new.py",
        &[(call, true)],
    );
}

#[test]
fn a_package_may_have_a_function_of_its_own_beside_that_of_a_module_in_it() {
    let files = [
        (
            "src/sums/exact.rs",
            "pub fn net_total() {}\npub fn gross_total() {}\n",
        ),
        (
            "src/sums/mod.rs",
            "pub use exact::gross_total;\npub fn net_total() {}\n",
        ),
    ];
    for (name, is_broken) in [("net_total", false), ("gross_total", true)] {
        let call = format!("fn f() {{ sums::{name}(); }}");
        check(
            &files,
            [&format!("{name}()"), &format!("{name}(tax: u8)")],
            "src/new.rs",
            &[(&call, is_broken)],
        );
    }
}

#[test]
fn a_required_field_is_owed_by_the_constructions_of_a_subclass() {
    let files = [(
        "shop/events.py",
        "@dataclass\nclass Event:\n    at: int\n    note: str = ''\n@dataclass\nclass Sale(Event): ...\n\
         class Own(Event):\n    def __init__(self, at): ...\n@dataclass\nclass Clock:\n    at: int\n",
    )];
    let cases = [
        ("Sale(at=1)", true),
        ("from .events import Event\nEvent(1, 'by position')", true),
        ("Sale(at=1, by='me')", false),
        ("Own(at=1)", false),
        ("Clock(at=1)", false),
    ];
    check(
        &files,
        ["    note", "    by: str\n    note"],
        "shop/new.py",
        &cases,
    );
}

#[test]
fn a_typescript_method_may_leave_out_parameters_but_not_shift_them() {
    let files = [(
        "page.ts",
        "export interface Page {\n  id: number\n  draw(at: number): void\n}\n\
         export abstract class Tag implements Page {}\nexport class Other {}\n",
    )];
    let heir = "class New extends Tag { draw(at: number) {} }";
    let cases = [
        (heir, true),
        (
            "class New extends Other implements Page { draw(at: number) {} }",
            true,
        ),
        ("class New extends Other { draw(at: number) {} }", false),
    ];
    check(&files, ["(at", "(name: string, at"], "new.ts", &cases);
    check(
        &files,
        ["number)", "number, name: string)"],
        "new.ts",
        &[(heir, false)],
    );
}

#[test]
fn a_typescript_method_is_owed_through_an_abstract_class() {
    let files = [(
        "page.ts",
        "export abstract class Page { }\nexport abstract class Tag extends Page {}\nexport class Text extends Page {}\n",
    )];
    let cases = [
        ("export default class extends Tag {}", true),
        ("class New extends Tag { draw() {} }", false),
        ("class New extends Text {}", false),
    ];
    check(
        &files,
        ["{ }", "{ abstract draw(): void }"],
        "new.ts",
        &cases,
    );
    let files = [(
        "page.ts",
        "export interface Page { }\nexport abstract class Tag implements Page {}\n",
    )];
    let heir = ("class New extends Tag {}", false);
    check(&files, ["{ }", "{ draw(): void }"], "new.ts", &[heir]);
}
