use super::Edit::{Add, Swap};
use super::check;

const CART: &str = "Shop/Cart.cs";
const NEW: &str = "App/New.cs";
const BASE: [(&str, &str); 2] = [
    (
        CART,
        "namespace Acme.Shop;\npublic partial class Cart\n{\n    public int NetPrice { get; set; }\n}\n",
    ),
    (
        "Shop/IStore.cs",
        "namespace Acme.Shop;\npublic interface IStore\n{\n    void Load();\n}\n",
    ),
];

#[test]
fn a_hidden_property() {
    check(
        &BASE,
        &[Swap(CART, "public int", "private int")],
        &[(
            Add(NEW, "class New { int F(Cart it) => it.NetPrice; }"),
            "Visibility NetPrice",
        )],
    );
}

#[test]
fn a_type_that_moves_to_another_namespace() {
    check(
        &BASE,
        &[Swap("Shop/IStore.cs", "Acme.Shop", "Acme.Data")],
        &[(
            Add(NEW, "using Acme.Shop; class New { IStore it; }"),
            "Move IStore",
        )],
    );
}

#[test]
fn a_required_property() {
    let value = Add(
        NEW,
        "class New { object F() => new Cart { NetPrice = 1 }; }",
    );
    check(
        &BASE,
        &[Swap(
            CART,
            "{\n",
            "{\n    public required int Tax { get; init; }\n",
        )],
        &[
            (value, "RequiredField Tax"),
            (
                Add(NEW, "class New { Cart it = new(); }"),
                "RequiredField Tax",
            ),
        ],
    );
    check(
        &BASE,
        &[Swap(CART, "{\n", "{\n    public int Tax { get; init; }\n")],
        &[(value, "")],
    );
}

#[test]
fn a_required_method() {
    let class = Add(NEW, "class New : IStore { public void Load() {} }");
    let conditional = Add(
        NEW,
        "class New : IStore\n#if NET\n, IDisposable\n#else\n, IOld\n#endif\n{ public void Load() {} }",
    );
    check(
        &BASE,
        &[Swap("Shop/IStore.cs", "Load();", "Load(); void Save();")],
        &[
            (class, "RequiredMethod Save"),
            (conditional, "RequiredMethod Save"),
        ],
    );
    check(
        &BASE,
        &[Swap("Shop/IStore.cs", "Load();", "Load(); void Save() {}")],
        &[(class, "")],
    );
}

#[test]
fn a_name_taken_twice() {
    let part = |member| format!("namespace Acme.Shop; partial class Cart {{ {member} }}");
    check(
        &BASE,
        &[
            Swap(CART, "{\n", "{\n    void Add(int code) {}\n"),
            Add("Shop/Tax.cs", "namespace Acme.Shop; class Tax {}"),
        ],
        &[
            (
                Add("Shop/Part.cs", &part("void Add(int id) {}")),
                "DuplicateName Add",
            ),
            (Add("Shop/Part.cs", &part("void Add(string name) {}")), ""),
            (
                Add(NEW, "namespace Acme.Shop; class Tax {}"),
                "DuplicateName Tax",
            ),
            (Add(NEW, "namespace Acme.Shop; class Tax<T> {}"), ""),
            (Add(NEW, "namespace Acme.App; class Tax {}"), ""),
        ],
    );
}
