use super::Edit::{Add, Move, Swap};
use super::*;

const SHOP: &str = "src/store/shop.py";
const NEW: &str = "src/store/new.py";
const BASE: Files = &[(
    SHOP,
    "import os
from typing import Literal

Size = Literal['small', 'large']


@dataclass
class Cart:
    id: int
    owner: str
    note: str = ''


class Mode(Enum):
    FAST = 1
    SLOW = 2


class Store(ABC):
    def __init__(self):
        self.root_path = os.getcwd()

    @abstractmethod
    def load(self): ...


def total(cart):
    return 0
",
)];

fn new(code: &str) -> String {
    format!("from .shop import Cart, Mode, Store\n{code}\n")
}

#[test]
fn a_required_field() {
    let lacks = "RequiredField tax";
    let by_position = new("Cart(1, 'ada')");
    for field in ["tax: int", "tax: int = field(repr=False)"] {
        let added = format!("owner: str\n    {field}");
        check(
            BASE,
            &[Swap(SHOP, "owner: str", &added)],
            &[
                (Add(NEW, &by_position), lacks),
                (Add(NEW, &new("Cart(1, owner='ada', note='')")), lacks),
                (Add(NEW, &new("Cart(1, 'ada', tax=0)")), ""),
                (Add(NEW, &new("Cart(1, 'ada', **more)")), ""),
            ],
        );
    }
    for field in [
        "tax: int = 0",
        "tax: list = field(default_factory=list)",
        "tax: ClassVar[int]",
    ] {
        let added = format!("owner: str\n    {field}");
        check(
            BASE,
            &[Swap(SHOP, "owner: str", &added)],
            &[(Add(NEW, &by_position), "")],
        );
    }
}

#[test]
fn a_variant() {
    let arms = "    match m:\n        case Mode.FAST: return 1\n        case Mode.SLOW: return 2\n";
    let function = |result, rest| new(&format!("def f(m) -> {result}:\n{arms}{rest}"));
    let chain = |last: &str| {
        new(&format!(
            "def f(m):\n    if m is Mode.FAST: return 1\n    elif m == Mode.SLOW: return 2\n    else: {last}\n"
        ))
    };
    check(
        BASE,
        &[Swap(SHOP, "SLOW = 2", "SLOW = 2\n    IDLE = 3")],
        &[
            (Add(NEW, &function("int", "")), "Variant IDLE"),
            (
                Add(NEW, &function("None", "        case _: assert_never(m)")),
                "Variant IDLE",
            ),
            (Add(NEW, &function("int", "        case _: return 0")), ""),
            (Add(NEW, &function("int", "    return 0")), ""),
            (Add(NEW, &chain("assert_never(m)")), "Variant IDLE"),
            (Add(NEW, &chain("return 0")), ""),
        ],
    );
    check(
        BASE,
        &[Swap(SHOP, "'large'", "'large', 'huge'")],
        &[(
            Add(
                NEW,
                "def f(s) -> int:\n    match s:\n        case 'small' | 'large': return 1\n",
            ),
            "Variant huge",
        )],
    );
}

#[test]
fn a_required_method() {
    let disk = new("class Disk(Store):\n    def load(self): pass");
    let add = |method| [Swap(SHOP, "def load(self): ...", method)];
    check(
        BASE,
        &add("def load(self): ...\n    @abstractmethod\n    def save(self): ..."),
        &[
            (Add(NEW, &disk), "RequiredMethod save"),
            (
                Add(
                    NEW,
                    &new("class Disk(Saver, Store):\n    def load(self): pass"),
                ),
                "",
            ),
            (
                Add(
                    NEW,
                    &new(
                        "class Base(Store):\n    def load(self): pass\n    @abstractmethod\n    def open(self): ...",
                    ),
                ),
                "",
            ),
        ],
    );
    check(
        BASE,
        &add("def load(self): ...\n    def save(self): pass"),
        &[(Add(NEW, &disk), "")],
    );
}

#[test]
fn a_reshaped_definition() {
    check(
        BASE,
        &[Swap(SHOP, "def total", "async def total")],
        &[(
            Add(NEW, "from .shop import total\ntotal(1)\n"),
            "Signature total",
        )],
    );
    let call = new("def f(store: Store): return store.load()");
    check(
        BASE,
        &[Swap(SHOP, "@abstractmethod", "@property")],
        &[(Add(NEW, &call), "Signature load")],
    );
    let user = new("def f(store: Store): return store.root_path");
    check(
        BASE,
        &[Swap(SHOP, "self.root_path", "self.home")],
        &[(Add(NEW, &user), "Removal root_path")],
    );
    let property = "pass\n    @property\n    def root_path(self): return os.getcwd()";
    check(
        BASE,
        &[Swap(SHOP, "self.root_path = os.getcwd()", property)],
        &[(Add(NEW, &user), "")],
    );
}

#[test]
fn a_union_breaks_its_users_only_if_its_members_change() {
    let base = &[(SHOP, "def total(tax: Optional[int]) -> int | str: ...")];
    let call = Add(NEW, "from .shop import total\ntotal(1)\n");
    for (old, new, expected) in [
        ("Optional[int]", "None | int", ""),
        ("Optional[int]", "Union[int, float, None]", ""),
        ("int | str", "str | int", ""),
        ("Optional[int]", "ty.Optional['int']", ""),
        ("Optional[int]", "int", "Signature total"),
        ("Optional[int]", "str | None", "Signature total"),
        ("int | str", "int | str | None", "Signature total"),
    ] {
        check(base, &[Swap(SHOP, old, new)], &[(call, expected)]);
    }
}

#[test]
fn a_removed_import() {
    check(
        BASE,
        &[Swap(SHOP, "import os\n", "")],
        &[
            (Add(SHOP, "def f(): return os.sep\n"), "ImportRemoval os"),
            (Add(SHOP, "def f(os): return os.sep\n"), ""),
            (
                Add(SHOP, "def f():\n    import os\n    return os.sep\n"),
                "",
            ),
        ],
    );
}

#[test]
fn a_moved_module_or_name() {
    let gone = "ModuleRemoval shop";
    let import = Add("tests/test_it.py", "from store.shop import total\n");
    check(
        BASE,
        &[Move(SHOP, "src/store/core/shop.py")],
        &[
            (import, gone),
            (Add(NEW, "from . import shop\n"), gone),
            (Add(NEW, "import store.shop as it\n"), gone),
            (Add(NEW, "import shop\n"), ""),
            (Add(NEW, "from other.shop import total\n"), ""),
        ],
    );
    check(
        BASE,
        &[Move(SHOP, "src/store/shop/__init__.py")],
        &[(import, "")],
    );
    let total = "def total(cart):\n    return 0\n";
    let new_home = Add("src/store/sums.py", total);
    check(
        BASE,
        &[Swap(SHOP, total, ""), new_home],
        &[
            (import, "Move total"),
            (
                Add(NEW, "from store import shop\nshop.total(1)\n"),
                "Move total",
            ),
        ],
    );
    check(
        BASE,
        &[Swap(SHOP, total, "from .sums import total\n"), new_home],
        &[(import, "")],
    );
}

#[test]
fn a_name_taken_twice() {
    let early = |text| [Swap(SHOP, "Size =", text)];
    check(
        BASE,
        &early("def tax(): pass\nSize ="),
        &[
            (Add(SHOP, "def tax(rate): pass\n"), "DuplicateName tax"),
            (Add(SHOP, "from rates import tax\n"), "DuplicateName tax"),
            (Add(SHOP, "class Till:\n    def tax(self): pass\n"), ""),
            (Add(SHOP, "@overload\ndef tax(rate): ...\n"), ""),
        ],
    );
    check(
        BASE,
        &early("from rates import tax\nSize ="),
        &[
            (Add(SHOP, "from rates import tax\n"), ""),
            (Add(SHOP, "from fees import tax\n"), "DuplicateName tax"),
        ],
    );
}

#[test]
fn another_spelling_of_a_type_breaks_nothing() {
    let base = &[(SHOP, "def total(a: ty.List[ty.Any], b: v1.Tax): ...")];
    let call = Add(NEW, "from .shop import total\ntotal([], 1)\n");
    for (old, new, expected) in [
        ("ty.List[ty.Any]", "list[Any]", ""),
        ("ty.List[ty.Any]", "set[Any]", "Signature total"),
        ("Tax):", "Tax) -> int:", ""),
        ("v1.Tax", "v2.Tax", "Signature total"),
    ] {
        check(base, &[Swap(SHOP, old, new)], &[(call, expected)]);
    }
}

#[test]
fn a_match_of_another_enum_with_the_same_variants_is_complete() {
    let base = &[(SHOP, "class Light(Enum):\n    ON = 1\n    OFF = 2\n")];
    let [light, sound] = ["Light", "Sound"].map(|of| {
        format!("def f(it) -> int:\n    match it:\n        case {of}.ON: return 1\n        case {of}.OFF: return 0\n")
    });
    check(
        base,
        &[Add(SHOP, "    DIM = 3\n")],
        &[(Add(NEW, &light), "Variant DIM"), (Add(NEW, &sound), "")],
    );
}
