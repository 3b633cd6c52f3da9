use super::Edit::{Add, Move, Swap};
use super::*;

const SHOP: &str = "src/lib/shop.ts";
const NEW: &str = "src/new.tsx";
const OLD: &str = "src/old.ts";
const BASE: Files = &[
    (
        SHOP,
        "import { join } from 'path';

export interface Cart {
  id: number;
  owner: string;
  note?: string;
}

export type Options = { retry_count: number };
export type Size = 'small' | 'large';
interface Circle { kind: 'circle' }
interface Square { kind: 'square' }
export type Shape = Circle | Square;
export enum Mode { Fast, Slow }

export interface Store {
  load(): void;
}

export abstract class Till {
  abstract open(): void;
  countCoins() {}
}

export function total() { return 0; }
",
    ),
    (OLD, "import {\n  Cart,\n} from './lib/shop';\n"),
];

fn new(code: &str) -> String {
    format!("import {{ Cart, Mode, Store, Till }} from './lib/shop';\n{code}\n")
}

#[test]
fn a_required_field() {
    let lacks = "RequiredField tax";
    let typed = new("const c: Cart = { id: 1, owner };");
    check(
        BASE,
        &[Swap(SHOP, "id: number;", "id: number;\n  tax: number;")],
        &[
            (Add(NEW, &typed), lacks),
            (
                Add(
                    NEW,
                    &new("function f(): Cart { return { id: 1, owner: '' }; }"),
                ),
                lacks,
            ),
            (
                Add(
                    NEW,
                    &new("async function f(): Promise<Cart> { return { id: 1, owner: '' }; }"),
                ),
                lacks,
            ),
            (
                Add(
                    NEW,
                    &new("const all: Cart[] = [{ id: 1, owner: '', note: '' }];"),
                ),
                lacks,
            ),
            (Add(NEW, &new("pay({ id: 1, owner: '' });")), lacks),
            (Add(NEW, &new("pay({ id: 1, owner: '', wheels: 4 });")), ""),
            (
                Add(NEW, &new("const c: Cart = { ...old, id: 1, owner };")),
                "",
            ),
            (
                Add(NEW, &new("const c: Partial<Cart> = { id: 1, owner };")),
                "",
            ),
            (Add(NEW, &new("const c = { id: 1, owner };")), ""),
            (Add(NEW, "log.info({ id: 1, owner: '' });"), ""),
        ],
    );
    check(
        BASE,
        &[Swap(SHOP, "id: number;", "id: number;\n  tax?: number;")],
        &[(Add(NEW, &typed), "")],
    );
}

#[test]
fn a_required_prop() {
    let button = "src/Button.tsx";
    let page = |element| format!("import Button from './Button';\nconst page = {element};");
    for props in ["Props", "ButtonProps"] {
        let source = format!("interface {props} {{ label: string; }}");
        check(
            &[(button, &source)],
            &[Swap(button, "string;", "string; size: number;")],
            &[
                (
                    Add(NEW, &page("<Button key='a' label='Go' />")),
                    "RequiredField size",
                ),
                (
                    Add(NEW, &page("<Button label='Go'>now</Button>")),
                    "RequiredField size",
                ),
                (Add(NEW, &page("<Button label='Go' {...rest} />")), ""),
                (Add(NEW, &page("<Link label='Go' />")), ""),
                (
                    Add(
                        NEW,
                        "import { Button } from 'kit';\nconst page = <Button label='Go' />;",
                    ),
                    "",
                ),
            ],
        );
    }
}

#[test]
fn a_variant() {
    let cases = "case Mode.Fast: return 1; case Mode.Slow: return 2;";
    let function = |result, rest| {
        new(&format!(
            "function f(m: Mode): {result} {{ switch (m) {{ {cases} {rest} }} }}"
        ))
    };
    check(
        BASE,
        &[Swap(SHOP, "Fast,", "Fast, Idle,")],
        &[
            (Add(NEW, &function("number", "")), "Variant Idle"),
            (
                Add(NEW, &function("void", "default: assertNever(m);")),
                "Variant Idle",
            ),
            (
                Add(
                    NEW,
                    &new(
                        "const names: Record<Mode, string> = { [Mode.Fast]: '', [Mode.Slow]: '' };",
                    ),
                ),
                "Variant Idle",
            ),
            (Add(NEW, &function("number", "default: return 0;")), ""),
            (Add(NEW, &function("void", "")), ""),
        ],
    );
    let strings = |one, other| {
        format!(
            "const f = (s: T): number => {{ switch (s) {{ case '{one}': case '{other}': return 1; }} }};"
        )
    };
    check(
        BASE,
        &[Swap(SHOP, "'large'", "'large' | 'huge'")],
        &[
            (Add(NEW, &strings("small", "large")), "Variant huge"),
            (Add(NEW, &strings("small", "tall")), ""),
        ],
    );
    // A string that is no name is never told, but it helps to recognise the union.
    let base = [("top.ts", "export type T = 'only' | 'with ties'\n")];
    for (added, expected) in [
        ("'all'", "Variant all"),
        ("'ties'", "Variant ties"),
        ("'a private note'", ""),
    ] {
        let edit = Swap("top.ts", "'only'", &format!("'only' | {added}"));
        let user = strings("only", "with ties");
        check(&base, &[edit], &[(Add("top.ts", &user), expected)]);
    }
    check(
        BASE,
        &[Swap(
            SHOP,
            "| Square;",
            "| Square | Star;\ninterface Star { kind: 'star' }",
        )],
        &[(Add(NEW, &strings("circle", "square")), "Variant star")],
    );
}

#[test]
fn a_required_method() {
    let disk = new("class Disk implements Store { load() {} }");
    check(
        BASE,
        &[Swap(
            SHOP,
            "load(): void;",
            "load(): void;\n  save(): void;",
        )],
        &[
            (Add(NEW, &disk), "RequiredMethod save"),
            (
                Add(
                    NEW,
                    &new("class Disk extends Saver implements Store { load() {} }"),
                ),
                "",
            ),
        ],
    );
    check(
        BASE,
        &[Swap(
            SHOP,
            "load(): void;",
            "load(): void;\n  save?(): void;",
        )],
        &[(Add(NEW, &disk), "")],
    );
    check(
        BASE,
        &[Swap(
            SHOP,
            "countCoins",
            "abstract close(): void;\n  countCoins",
        )],
        &[
            (
                Add(NEW, &new("class Box extends Till { open() {} }")),
                "RequiredMethod close",
            ),
            (
                Add(NEW, &new("abstract class Box extends Till { open() {} }")),
                "",
            ),
        ],
    );
}

#[test]
fn a_hidden_or_reshaped_definition() {
    let import = Add(NEW, "import { total } from './lib/shop';");
    let hide = Swap(SHOP, "export function", "function");
    check(
        BASE,
        &[hide],
        &[(import, "Visibility total"), (Add(SHOP, "total();"), "")],
    );
    check(
        BASE,
        &[hide, Add(SHOP, "export { total };")],
        &[(import, "")],
    );
    let call = new("function f(till: Till) { till.countCoins(); }");
    check(
        BASE,
        &[Swap(SHOP, "countCoins", "private countCoins")],
        &[(Add(NEW, &call), "Visibility countCoins")],
    );
    check(
        BASE,
        &[Swap(SHOP, "countCoins", "async countCoins")],
        &[(Add(NEW, &call), "Signature countCoins")],
    );
    check(
        BASE,
        &[Swap(SHOP, "retry_count", "tries")],
        &[(
            Add(
                NEW,
                "function f(options: Options) { return options.retry_count; }",
            ),
            "Removal retry_count",
        )],
    );
}

#[test]
fn a_removed_import() {
    check(
        BASE,
        &[Swap(SHOP, "import { join } from 'path';", "")],
        &[
            (Add(SHOP, "join('a');"), "ImportRemoval join"),
            (Add(SHOP, "['a'].join();"), ""),
        ],
    );
}

#[test]
fn a_moved_module_or_name() {
    let gone = "ModuleRemoval shop";
    let import = Add(NEW, "import { total } from './lib/shop.js';");
    check(
        BASE,
        &[Move(SHOP, "src/core/shop.ts")],
        &[
            (import, gone),
            (
                Add("src/ui/a.js", "const shop = require('../lib/shop');"),
                gone,
            ),
            (Add(NEW, "import * as shop from '@/lib/shop';"), gone),
            (Add(NEW, "import { total } from './shop';"), ""),
            (Swap(OLD, "Cart,", "Cart,\n  total,"), ""),
        ],
    );
    check(
        BASE,
        &[Move(SHOP, "src/lib/shop/index.ts")],
        &[(import, "")],
    );
    let total = "export function total() { return 0; }";
    let new_home = Add("src/lib/sums.ts", total);
    check(
        BASE,
        &[
            Swap(SHOP, total, "import { total } from './sums';"),
            new_home,
        ],
        &[(import, "Move total")],
    );
    check(
        BASE,
        &[Swap(SHOP, total, "export * from './sums';"), new_home],
        &[(import, "")],
    );
}

#[test]
fn a_name_taken_twice() {
    check(
        BASE,
        &[Swap(
            SHOP,
            "export type Size",
            "const tax = 1;\nexport type Size",
        )],
        &[
            (Add(SHOP, "export function tax() {}"), "DuplicateName tax"),
            (
                Add(SHOP, "import { rate as tax } from './rates';"),
                "DuplicateName tax",
            ),
            (Add(SHOP, "type tax = number;"), ""),
            (Add(SHOP, "function f() { const tax = 1; }"), ""),
        ],
    );
    check(
        BASE,
        &[Swap(
            SHOP,
            "  abstract open",
            "  get size() { return 0; }\n  abstract open",
        )],
        &[
            (
                Swap(
                    SHOP,
                    "countCoins() {}",
                    "countCoins() {}\n  get size() { return 1; }",
                ),
                "DuplicateName size",
            ),
            (
                Swap(
                    SHOP,
                    "countCoins() {}",
                    "countCoins() {}\n  set size(to) {}",
                ),
                "",
            ),
        ],
    );
    check(
        BASE,
        &[Swap(
            SHOP,
            "load(): void;",
            "find(id: number): void;\n  load(): void;",
        )],
        &[(
            Swap(
                SHOP,
                "load(): void;",
                "load(): void;\n  find(name: string): void;",
            ),
            "",
        )],
    );
}

#[test]
fn a_moved_module_with_only_a_default_export() {
    check(
        &[(SHOP, "export default class Shop {}")],
        &[Move(SHOP, "src/core/shop.ts")],
        &[(
            Add(NEW, "import Store from './lib/shop';"),
            "ModuleRemoval shop",
        )],
    );
}
