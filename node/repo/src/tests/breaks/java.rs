use super::Edit::{Add, Move, Swap};
use super::check;

const CART: &str = "src/main/java/shop/Cart.java";
const APP: &str = "src/main/java/app/App.java";
const NEW: &str = "src/main/java/app/New.java";
const BASE: [(&str, &str); 2] = [
    (
        CART,
        "package shop;\npublic class Cart {\n  public int netPrice() { return 0; }\n\
         \x20 public enum Mode { FAST, SLOW }\n  public interface Store { void load(); }\n\
         \x20 void clear() {}\n}\n",
    ),
    (
        APP,
        "package app;\nimport shop.Cart;\nimport java.util.List;\nclass App {\n}\n",
    ),
];

#[test]
fn a_hidden_method() {
    let call = "package shop; class New { int f(Cart cart) { return cart.netPrice(); } }";
    let in_tests = Add("src/test/java/shop/New.java", call);
    check(
        &BASE,
        &[Swap(CART, "public int", "int")],
        &[(Add(NEW, call), "Visibility netPrice"), (in_tests, "")],
    );
    check(
        &BASE,
        &[Swap(CART, "public int", "private int")],
        &[(in_tests, "Visibility netPrice")],
    );
}

#[test]
fn a_removed_import() {
    check(
        &BASE,
        &[Swap(APP, "import java.util.List;\n", "")],
        &[
            (
                Add(APP, "class B { List<Cart> all; }"),
                "ImportRemoval List",
            ),
            (Add(APP, "class B { Cart one; }"), ""),
        ],
    );
}

#[test]
fn a_class_that_moves_to_another_package() {
    let import = Add(NEW, "package app; import shop.Cart; class New {}");
    check(
        &BASE,
        &[
            Swap(CART, "package shop", "package sale"),
            Move(CART, "src/main/java/sale/Cart.java"),
            Swap(APP, "shop.Cart", "sale.Cart"),
        ],
        &[
            (import, "Move Cart"),
            (Add(APP, "class B { Cart one; }"), ""),
        ],
    );
    check(
        &BASE,
        &[Move(CART, "core/java/shop/Cart.java")],
        &[(import, "")],
    );
}

#[test]
fn a_variant() {
    let value = "class B { int f(Cart.Mode it) { return switch (it) { case FAST, SLOW -> 1; }; } }";
    let with_default = value.replace("1;", "1; default -> 2;");
    let statement =
        "class B { void f(Cart.Mode it) { switch (it) { case FAST, SLOW -> f(it); } } }";
    check(
        &BASE,
        &[Swap(CART, "SLOW", "SLOW, IDLE")],
        &[
            (Add(APP, value), "Variant IDLE"),
            (Add(APP, &with_default), ""),
            (Add(APP, statement), ""),
            (Add(APP, &value.replace("Cart.Mode", "Pace")), ""),
        ],
    );
}

#[test]
fn a_required_method() {
    let class = "class B implements Cart.Store { public void load() {} }";
    let anonymous = "class B { Object it = new Cart.Store() { public void load() {} }; }";
    check(
        &BASE,
        &[Swap(CART, "void load();", "void load(); void save();")],
        &[
            (Add(APP, class), "RequiredMethod save"),
            (Add(APP, anonymous), "RequiredMethod save"),
            (Add(APP, &format!("abstract {class}")), ""),
        ],
    );
    check(
        &BASE,
        &[Swap(
            CART,
            "void load();",
            "void load(); default void save() {}",
        )],
        &[(Add(APP, class), "")],
    );
}

#[test]
fn a_name_taken_twice() {
    let member = |text| Swap(CART, "clear() {}\n", text);
    check(
        &BASE,
        &[Swap(CART, "Cart {\n", "Cart {\n  void add(int code) {}\n")],
        &[
            (
                member("clear() {}\n  void add(int id) {}\n"),
                "DuplicateName add",
            ),
            (member("clear() {}\n  void add(String name) {}\n"), ""),
            (member("clear() {}\n  int add;\n"), ""),
            (
                member("clear() {}\n  class Line { void add(int code) {} }\n"),
                "",
            ),
        ],
    );
}

#[test]
fn a_nested_class_may_extend_a_namesake() {
    let base = &[(CART, "class Cart { abstract static class Builder { } }")];
    check(
        base,
        &[Swap(CART, "{ }", "{ abstract void save(); }")],
        &[
            (
                Add(NEW, "class New { class Builder extends Cart.Builder {} }"),
                "RequiredMethod save",
            ),
            (
                Add(
                    NEW,
                    "class New { class Builder {} class Fast extends Builder {} }",
                ),
                "",
            ),
        ],
    );
}
