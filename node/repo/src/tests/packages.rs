//! Level `symbol` in Java and C#, which have packages, overloads and members without `this`.

use super::Team;
use super::receivers::check;

const JAVA: [(&str, &str); 3] = [
    (
        "src/main/java/shop/Cart.java",
        "\u{feff}package shop;\r\npublic class Cart {\r\n  public static final int LIMIT = 9;\r\n\
         \x20 protected int size;\r\n  public int size() { return size; }\r\n\
         \x20 public void add(String name) {}\r\n  public void add(int code) {}\r\n\
         \x20 public void add(int code, int count) {}\r\n  public static Cart of() { return null; }\r\n\
         \x20 public static class Line { public int get() { return 0; } }\r\n\
         \x20 public record Price(int net) {}\r\n}\r\n",
    ),
    (
        "src/main/java/shop/Shop.java",
        "package shop;\nimport java.util.List;\npublic class Shop {\n  public List<Cart> carts;\n\
         \x20 public Cart first() { return null; }\n  public int size() { return 0; }\n\
         \x20 public static class Line { public int get() { return 0; } }\n}\n",
    ),
    (
        "src/main/java/golf/Cart.java",
        "package golf;\npublic class Cart { public int size() { return 0; } }\n",
    ),
];

/// Each case is the body of a method in a new class of the package `shop`.
fn java(edit: [&str; 2], cases: &[(&str, bool)]) {
    let class = |body| {
        format!(
            "package shop;\nclass New {{ void f(Shop shop, Cart cart, String text) {{ {body} }} }}"
        )
    };
    let sources: Vec<_> = cases.iter().map(|(body, _)| class(body)).collect();
    let verdicts = cases.iter().map(|(_, is_broken)| *is_broken);
    let cases: Vec<_> = sources.iter().map(String::as_str).zip(verdicts).collect();
    check(&JAVA, edit, "src/test/java/shop/New.java", &cases);
}

#[test]
fn java_follows_fields_results_and_containers() {
    java(
        ["int size()", "int count()"],
        &[
            ("cart.size();", true),
            ("var it = shop.first(); it.size();", true),
            ("for (var it : shop.carts) it.size();", true),
            ("shop.carts.forEach(it -> it.size());", true),
            ("Cart.of().size();", true),
            ("int n = cart.size;", false),
            ("shop.size();", false),
            ("shop.carts.size();", false),
        ],
    );
}

#[test]
fn java_tells_overloads_apart() {
    java(
        ["add(String name)", "add(String name, String note)"],
        &[
            ("cart.add(text);", true),
            ("cart.add(\"tea\");", true),
            ("cart.add(\"tea\" + 1);", true),
            ("cart.add(note); } String note; {", true),
            ("cart.add(1);", false),
            ("cart.add(1, 2);", false),
        ],
    );
    java(
        ["protected", "public void add() {}\r\n  protected"],
        &[("cart.add(text);", false)],
    );
}

#[test]
fn java_constructors_may_be_unwritten() {
    java(
        ["protected", "public Cart(int size) {}\r\n  protected"],
        &[("new Cart();", true), ("cart.size();", false)],
    );
    java(
        ["int net", "int net, int tax"],
        &[
            ("new Cart.Price(1);", true),
            ("Cart.Price price = null; price.net();", false),
        ],
    );
}

#[test]
fn java_tells_nested_classes_apart() {
    java(
        ["int get()", "int get(int at)"],
        &[
            ("new Cart.Line().get();", true),
            ("new Shop.Line().get();", false),
        ],
    );
    java(
        ["class Line", "class Row"],
        &[("Cart.Line line;", true), ("Shop.Line line;", false)],
    );
}

#[test]
fn java_finds_a_type_by_its_package() {
    let cases = [
        ("package app; import shop.Cart; class New {}", true),
        ("package app; import shop.*; class New { Cart it; }", true),
        ("package app; class New { shop.Cart it; }", true),
        ("package app; import golf.*; class New { Cart it; }", false),
        (
            "package app; import golf.Cart; class New { Cart it; }",
            false,
        ),
    ];
    check(
        &JAVA,
        ["class Cart", "class Basket"],
        "app/New.java",
        &cases,
    );
}

#[test]
fn java_finds_members_that_are_inherited_or_imported() {
    let cases = [
        (
            "package shop; class New extends Cart { int n = LIMIT; }",
            true,
        ),
        (
            "import static shop.Cart.LIMIT; class New { int n = LIMIT; }",
            true,
        ),
        (
            "import static shop.Cart.*; class New { int n = LIMIT; }",
            true,
        ),
        (
            "package shop; class New extends Cart { int LIMIT; int n = LIMIT; }",
            false,
        ),
        (
            "package shop; class New extends Shop { int n = LIMIT; }",
            false,
        ),
    ];
    check(&JAVA, ["LIMIT", "MOST"], "app/New.java", &cases);
    let cases = [
        (
            "package shop; class New extends Cart { void f(int size) { size(); } }",
            true,
        ),
        (
            "package shop; class New extends Cart { @Override public int size() { return 1; } }",
            true,
        ),
        (
            "package shop; class New extends Shop { @Override public int size() { return 1; } }",
            false,
        ),
    ];
    check(&JAVA, ["int size()", "int count()"], "app/New.java", &cases);
}

const CSHARP: [(&str, &str); 3] = [
    (
        "Shop/Cart.cs",
        "\u{feff}namespace Acme.Shop;\r\npublic partial class Cart\r\n{\r\n\
         \x20   public int Count { get; set; }\r\n    public void Add(string name) {}\r\n\
         \x20   public void Add(int code, int times = 1) {}\r\n#if DEBUG\r\n    public void Dump() {}\r\n#endif\r\n}\r\n\
         public record Price(int Net);\r\n\
         public static class Sums { public static int Sum(this Cart cart) => 0; }\r\n",
    ),
    (
        "Shop/Cart.Store.cs",
        "namespace Acme.Shop {\n  public partial class Cart { public Cart Next() => this; }\n\
         \x20 public class Store { public List<Cart> Carts { get; } public int Count => 0;\n\
         \x20   public Task<Cart> Load() => null; }\n}\n",
    ),
    (
        "Golf/Price.cs",
        "namespace Acme.Golf;\npublic class Price {}\n",
    ),
];

/// Each case is the body of a method in a new part of the class `Cart`.
fn csharp(edit: [&str; 2], cases: &[(&str, bool)]) {
    let class = |body| {
        format!(
            "namespace Acme.Shop;\npartial class Cart {{ async void F(Store store) {{ {body} }} }}"
        )
    };
    let sources: Vec<_> = cases.iter().map(|(body, _)| class(body)).collect();
    let verdicts = cases.iter().map(|(_, is_broken)| *is_broken);
    let cases: Vec<_> = sources.iter().map(String::as_str).zip(verdicts).collect();
    check(&CSHARP, edit, "Shop/Cart.New.cs", &cases);
}

#[test]
fn csharp_follows_properties_through_partial_classes() {
    csharp(
        ["Count", "Size"],
        &[
            ("Count = 1;", true),
            ("var n = this.Next()?.Count;", true),
            ("var n = (await store.Load()).Count;", true),
            ("var n = store.Carts[0].Count;", true),
            ("store.Carts.Select(it => it.Count);", true),
            ("var it = new Cart { Count = 1 };", true),
            ("var n = store.Count;", false),
            ("var n = store.Carts.Count;", false),
            ("int Count = 0; Count++;", false),
        ],
    );
    csharp(["Dump", "Print"], &[("Dump();", true)]);
}

#[test]
fn csharp_tells_overloads_and_named_arguments_apart() {
    csharp(
        ["string name", "string name, bool gift"],
        &[("Add(\"tea\");", true), ("Add(1);", false)],
    );
    csharp(
        ["string name", "string? name, bool gift = false"],
        &[("Add(\"tea\");", false)],
    );
    csharp(
        ["times", "count"],
        &[("Add(1, times: 2);", true), ("Add(1, 2);", false)],
    );
}

#[test]
fn csharp_records_and_extension_methods() {
    csharp(
        ["int Net", "int Net, int Tax"],
        &[
            ("var it = new Price(1);", true),
            ("Price it = new(1);", true),
            ("Price it = null; var n = it.Net;", false),
        ],
    );
    csharp(
        ["int Sum(", "int Total("],
        &[
            ("Next().Sum();", true),
            ("Sums.Sum(this);", true),
            ("store.Carts.Sum();", false),
        ],
    );
}

#[test]
fn csharp_finds_a_type_by_its_namespace() {
    let cases = [
        ("using Acme.Shop; class New { List<Price> all; }", true),
        (
            "namespace Acme.Shop.Tax; class New { Price F() => null; }",
            true,
        ),
        ("class New { Acme.Shop.Price it; }", true),
        ("using Acme.Golf; class New { Price it; }", false),
        (
            "using Acme.Shop; class New { int Price; int F() => Price; }",
            false,
        ),
    ];
    check(
        &CSHARP,
        ["record Price", "record Cost"],
        "App/New.cs",
        &cases,
    );
}

#[test]
fn a_required_method_is_owed_through_an_abstract_class() {
    let files = [
        (
            "shop/Store.java",
            "package shop; public interface Store { void load(); }",
        ),
        (
            "shop/Base.java",
            "package shop; public abstract class Base implements Store {}",
        ),
        (
            "shop/Disk.java",
            "package shop; public class Disk extends Base { public void load() {} }",
        ),
        (
            "shop/Shape.java",
            "package shop; public abstract class Shape {}",
        ),
    ];
    let cases = [
        (
            "package shop; class New extends Base { public void load() {} }",
            true,
        ),
        (
            "package shop; class New extends Base { public void load() {} public void save() {} }",
            false,
        ),
        ("package shop; class New extends Disk {}", false),
        (
            "package shop; class New extends Shape { public void load() {} }",
            false,
        ),
    ];
    check(
        &files,
        ["load();", "load(); void save();"],
        "shop/New.java",
        &cases,
    );
}

#[test]
fn csharp_tells_types_apart_by_their_number_of_parameters() {
    let files = [(
        "Box.cs",
        "class Box {}\nclass Box<T> {}\nclass Box<T, U> {}\n",
    )];
    let plain = "class New { Box it; }";
    let generic = "class New { Box<int> it; }";
    check(
        &files,
        ["Box<T>", "Bag<T>"],
        "New.cs",
        &[(generic, true), (plain, false)],
    );
    check(
        &files,
        ["Box {", "Bag {"],
        "New.cs",
        &[(generic, false), (plain, true)],
    );
}

#[test]
fn a_kind_that_its_language_keeps_quiet_is_shown_as_quiet() {
    let store = "public interface IStore { void Load(); }\n";
    let team = Team::new(&[
        ("IStore.cs", store),
        ("Cart.cs", "class Cart { public int Tax; }\n"),
    ]);
    let (ours, theirs) = team.pair();
    theirs.replace("IStore.cs", "Load();", "Load(); void Save();");
    theirs.replace("Cart.cs", "public", "private");
    ours.write("Disk.cs", "class Disk : IStore { public void Load() {} }");
    ours.write("Till.cs", "class Till { int F(Cart it) => it.Tax; }");
    let overlaps = ours.detailed_overlaps(&theirs);
    let rows = overlaps.iter().map(|row| (row.path.as_str(), row.is_quiet));
    assert_eq!(
        Vec::from_iter(rows),
        [("Disk.cs", false), ("Till.cs", true)]
    );
}

#[test]
fn a_hidden_overload_breaks_only_its_own_calls() {
    java(
        ["public void add(String", "private void add(String"],
        &[("cart.add(text);", true), ("cart.add(1);", false)],
    );
}

#[test]
fn a_private_member_serves_only_the_parts_of_its_class() {
    let files = [(
        "Shop/Cart.cs",
        "public partial class Cart { public int Net { get; } }\n",
    )];
    let cases = [
        ("partial class Cart { int F(Cart it) => it.Net; }", false),
        ("partial class Till { int F(Cart it) => it.Net; }", true),
    ];
    check(&files, ["public int", "private int"], "Shop/New.cs", &cases);
}

#[test]
fn an_edit_beside_an_extension_method_leaves_it_intact() {
    let files = [(
        "Rules.cs",
        "public delegate Price Rule();\npublic class Price { public int Value; }\n\
         public static class Rules { public static int Twice(this Rule rule) => 2; }\n",
    )];
    let code = "class New { int F(Rule rule) => rule.Twice() + rule().Value; }";
    check(&files, ["=> 2", "=> 3"], "New.cs", &[(code, false)]);
    check(&files, ["int Value", "int Net"], "New.cs", &[(code, true)]);
}
