use super::Edit::{Add, Move, Swap};
use super::*;

const SHOP: &str = "src/shop.rs";
const APP: &str = "src/app.rs";
const NEW: &str = "src/new.rs";
const BASE: Files = &[
    (
        "src/lib.rs",
        "pub mod app;\npub mod shop;\npub use shop::Cart;\n",
    ),
    (
        SHOP,
        "use std::collections::HashMap;
use std::fmt;

pub struct Cart {
    pub id: u32,
    pub items: Vec<u32>,
}

pub enum Mode {
    Fast,
    Slow(u8),
}

pub trait Store {
    fn load(&self);
}

impl Cart {
    pub fn is_paid(&self) -> bool { true }
}

pub fn total() -> u32 { 0 }

fn index() -> HashMap<u8, u8> { todo!() }

mod tests {
    fn first() {}
}
",
    ),
    (
        APP,
        "use crate::shop::{Cart, Mode};\n\nfn old() -> Cart {\n    Cart { id: 1, items: vec![] }\n}\n",
    ),
];

#[test]
fn a_required_field() {
    let lacks = "RequiredField tax";
    check(
        BASE,
        &[Swap(
            SHOP,
            "pub id: u32,",
            "pub id: u32,\n    pub tax: u32,",
        )],
        &[
            (
                Add(APP, "fn f(id: u32) { g(Cart { id, items: vec![] }); }"),
                lacks,
            ),
            (
                Add(APP, "fn f() { g(vec![Cart { id: N, items: all() }]); }"),
                lacks,
            ),
            (Add(APP, "fn f(Cart { id, items }: Cart) {}"), lacks),
            (
                Add(
                    SHOP,
                    "impl Cart { fn new() -> Self { Self { id: 0, items: vec![] } } }",
                ),
                lacks,
            ),
            (Add(APP, "fn f() { g(Cart { id: 1, ..old() }); }"), ""),
            (
                Add(
                    APP,
                    "fn f() { g(vec![Cart { id: 1, items: x, ..old() }]); }",
                ),
                "",
            ),
            (Add(APP, "fn f(Cart { id, items, .. }: Cart) {}"), ""),
            (
                Add(APP, "fn f() { g(Cart { id: 1, items: vec![], tax: 0 }); }"),
                "",
            ),
            (Swap(APP, "id: 1,", "id: 2,"), ""),
            (Move(APP, NEW), ""),
            (
                Add(
                    NEW,
                    "struct Cart { id: u8, items: u8 }\nfn f() { g(Cart { id: 1, items: 2 }); }",
                ),
                "",
            ),
            (
                Add(NEW, "use other::Cart;\nfn f() { g(Cart { wheels: 4 }); }"),
                "",
            ),
        ],
    );
}

#[test]
fn a_renamed_field_is_told_once() {
    let literal = Add(APP, "fn f() { g(Cart { id: 1, items: vec![] }); }");
    check(
        BASE,
        &[Swap(SHOP, "pub items", "pub goods")],
        &[(literal, "Rename items")],
    );
}

#[test]
fn a_variant() {
    let lacks = "Variant Idle";
    check(
        BASE,
        &[Swap(SHOP, "Fast,", "Fast,\n    Idle,")],
        &[
            (
                Add(
                    APP,
                    "fn f(m: Mode) { match m { Mode::Fast => {} Mode::Slow(_) => {} } }",
                ),
                lacks,
            ),
            (
                Add(
                    APP,
                    "fn f(m: Mode) { match m { Mode::Fast | Mode::Slow(..) => {} } }",
                ),
                lacks,
            ),
            (
                Add(
                    APP,
                    "fn f(m: Mode) { use Mode::*; match m { Fast => {} Slow(_) => {} } }",
                ),
                lacks,
            ),
            (
                Add(
                    SHOP,
                    "impl Mode { fn f(&self) { match self { Self::Fast => {} Self::Slow(n) => match n { 0 => {} _ => {} } } } }",
                ),
                lacks,
            ),
            (
                Add(
                    APP,
                    "fn f(m: Mode) { match m { Mode::Fast => {} _ => {} } }",
                ),
                "",
            ),
            (
                Add(
                    APP,
                    "fn f(m: Mode) { match m { Mode::Fast => {} Mode::Slow(0) => {} other => {} } }",
                ),
                "",
            ),
            (
                Add(
                    APP,
                    "fn f(m: Gear) { match m { Gear::Fast => {} Gear::Slow(_) => {} } }",
                ),
                "",
            ),
        ],
    );
}

#[test]
fn a_required_method() {
    let user = Add(
        NEW,
        "use crate::shop::Store;\nstruct Disk;\nimpl Store for Disk { fn load(&self) {} }",
    );
    let foreign = Add(NEW, "impl other::Store for Disk { fn open(&self) {} }");
    let add = |method| [Swap(SHOP, "fn load(&self);", method)];
    check(
        BASE,
        &add("fn load(&self);\n    fn save(&self);"),
        &[(user, "RequiredMethod save"), (foreign, "")],
    );
    check(
        BASE,
        &add("fn load(&self);\n    fn save(&self) {}"),
        &[(user, "")],
    );
}

#[test]
fn a_reshaped_method_or_variant() {
    let implementation = Add(
        NEW,
        "use crate::shop::Store;\nimpl Store for Disk { fn load(&self) {} }",
    );
    check(
        BASE,
        &[Swap(SHOP, "load(&self)", "load(&self, id: u8)")],
        &[(implementation, "Signature load")],
    );
    check(
        BASE,
        &[Swap(SHOP, "Fast,", "Fast(u8),")],
        &[(Add(APP, "fn f() { g(Mode::Fast); }"), "Signature Fast")],
    );
}

#[test]
fn a_hidden_or_reshaped_definition() {
    let call = "fn f() { crate::shop::total(); }";
    check(
        BASE,
        &[Swap(SHOP, "pub fn total", "fn total")],
        &[
            (Add(APP, call), "Visibility total"),
            (Add(SHOP, "fn f() { total(); }"), ""),
            (Add("src/shop/inner.rs", call), ""),
        ],
    );
    check(
        BASE,
        &[Swap(SHOP, "pub fn total", "pub(crate) fn total")],
        &[
            (Add(APP, call), ""),
            (
                Add("tests/it.rs", "fn f() { store::shop::total(); }"),
                "Visibility total",
            ),
        ],
    );
    check(
        BASE,
        &[Swap(SHOP, "pub items", "items")],
        &[(
            Add(APP, "fn f(cart: Cart) { cart.items.len(); }"),
            "Visibility items",
        )],
    );
    check(
        BASE,
        &[Swap(SHOP, "pub fn total", "pub async fn total")],
        &[(Add(APP, call), "Signature total")],
    );
}

#[test]
fn a_removed_import() {
    let drop = Swap(SHOP, "use std::collections::HashMap;\n", "");
    let user = Add(SHOP, "fn f() { HashMap::new(); }");
    check(
        BASE,
        &[drop],
        &[
            (user, "ImportRemoval HashMap"),
            (
                Add(SHOP, "fn f() { std::collections::HashMap::new(); }"),
                "",
            ),
            (
                Add(
                    SHOP,
                    "fn f() { use std::collections::HashMap; HashMap::new(); }",
                ),
                "",
            ),
            (
                Add(
                    NEW,
                    "use std::collections::HashMap;\nfn f() { HashMap::new(); }",
                ),
                "",
            ),
        ],
    );
    check(
        BASE,
        &[Swap(SHOP, "collections::HashMap", "collections::*")],
        &[(user, "")],
    );
    check(
        BASE,
        &[Swap(SHOP, "use std::fmt;\n", "")],
        &[(
            Add(SHOP, "fn f() -> fmt::Result { Ok(()) }"),
            "ImportRemoval fmt",
        )],
    );
}

#[test]
fn a_moved_module_or_name() {
    let import = Add(NEW, "use crate::shop::total;");
    check(
        BASE,
        &[Move(SHOP, "src/store.rs")],
        &[
            (import, "ModuleRemoval shop"),
            (Add(NEW, "use super::{app, shop};"), "ModuleRemoval shop"),
            (
                Add(NEW, "fn f() { crate::shop::total(); }"),
                "ModuleRemoval shop",
            ),
            (
                Add("tests/it.rs", "use mine::shop::total;"),
                "ModuleRemoval shop",
            ),
            (Add(NEW, "use other::shop::Till;"), ""),
            (Add(APP, "fn f(_: Cart) {}"), ""),
        ],
    );
    check(BASE, &[Move(SHOP, "src/shop/mod.rs")], &[(import, "")]);
    let total = "pub fn total() -> u32 { 0 }";
    let new_home = Add("src/sums.rs", total);
    check(
        BASE,
        &[Swap(SHOP, total, ""), new_home],
        &[(import, "Move total")],
    );
    check(
        BASE,
        &[Swap(SHOP, total, "pub use crate::sums::total;"), new_home],
        &[(import, "")],
    );
    check(
        BASE,
        &[Swap("src/lib.rs", "pub use shop::Cart;", "")],
        &[(Add(NEW, "use crate::Cart;"), "Move Cart")],
    );
}

#[test]
fn a_name_taken_twice() {
    let early = |text| Swap(SHOP, "pub enum Mode", text);
    let ours = early("fn tax() {}\n\npub enum Mode");
    check(
        BASE,
        &[ours],
        &[
            (Add(SHOP, "fn tax() {}"), "DuplicateName tax"),
            (Add(SHOP, "use crate::app::tax;"), "DuplicateName tax"),
            (ours, ""),
            (Add(APP, "fn tax() {}"), ""),
            (Add(SHOP, "impl Cart { fn tax() {} }"), ""),
            (Add(SHOP, "fn f() { fn tax() {} }"), ""),
            (Swap(SHOP, "fn first", "fn tax() {}\n    fn first"), ""),
        ],
    );
    check(
        BASE,
        &[early(
            "#[cfg(unix)]\n#[inline]\nfn tax() {}\n\npub enum Mode",
        )],
        &[(Add(SHOP, "#[cfg(windows)]\n#[inline]\nfn tax() {}"), "")],
    );
    check(
        BASE,
        &[Swap(
            SHOP,
            "impl Cart {",
            "impl Cart {\n    fn tax(&self) {}",
        )],
        &[
            (
                Add(SHOP, "impl Cart { fn tax(&self) {} }"),
                "DuplicateName tax",
            ),
            (Add(SHOP, "impl Taxed for Cart { fn tax(&self) {} }"), ""),
            (Swap(SHOP, "pub id", "tax: u8,\n    pub id"), ""),
        ],
    );
    check(
        BASE,
        &[early(
            "impl From<u8> for Cart { fn from(_: u8) -> Self { todo!() } }\npub enum Mode",
        )],
        &[
            (
                Add(
                    SHOP,
                    "impl From<u16> for Cart { fn from(_: u16) -> Self { todo!() } }",
                ),
                "",
            ),
            (Add(SHOP, "impl From<u8> for Cart {}"), "DuplicateName From"),
        ],
    );
}

#[test]
fn a_signature_may_follow_a_renamed_module() {
    check(
        &[
            ("src/lib.rs", "pub fn open_cart() -> shop::Cart {}"),
            ("src/shop.rs", "pub struct Cart;"),
        ],
        &[
            Move("src/shop.rs", "src/store.rs"),
            Swap("src/lib.rs", "shop::", "store::"),
        ],
        &[(Add("src/new.rs", "fn f() { crate::open_cart(); }"), "")],
    );
}
