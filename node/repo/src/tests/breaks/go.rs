use super::Edit::{Add, Move, Swap};
use super::*;

const SHOP: &str = "shop/shop.go";
const NEW: &str = "shop/new.go";
const BASE: Files = &[(
    SHOP,
    "package shop

import (
	\"fmt\"
	\"sync\"
)

type Point struct {
	X int
	Y int
}

type Store interface {
	Load() int
}

var lock sync.Mutex

func Total() int { fmt.Println(); return 0 }
",
)];

#[test]
fn a_required_field() {
    check(
        BASE,
        &[Swap(SHOP, "Y int", "Y int\n\tZ int")],
        &[
            (
                Add(NEW, "package shop\nvar p = Point{1, 2}"),
                "RequiredField Z",
            ),
            (
                Add(NEW, "package shop\nvar p = []Point{{1, 2}}"),
                "RequiredField Z",
            ),
            (Add(NEW, "package shop\nvar p = Point{X: 1, Y: 2}"), ""),
            (Add(NEW, "package shop\nvar p = Point{}"), ""),
        ],
    );
}

#[test]
fn a_required_method() {
    let source = |rest| {
        format!(
            "package shop\ntype Disk struct{{}}\nfunc (d *Disk) Load() int {{ return 0 }}\n{rest}"
        )
    };
    check(
        BASE,
        &[Swap(SHOP, "Load() int", "Load() int\n\tSave()")],
        &[
            (
                Add(NEW, &source("var _ Store = &Disk{}")),
                "RequiredMethod Save",
            ),
            (
                Add(
                    NEW,
                    &source("func (d Disk) Save() {}\nvar _ Store = &Disk{}"),
                ),
                "",
            ),
            (Add(NEW, &source("")), ""),
            (
                Add(
                    NEW,
                    "package shop\ntype Log struct{ Store }\nfunc (l Log) Load() int { return 0 }",
                ),
                "",
            ),
        ],
    );
}

#[test]
fn a_reshaped_definition() {
    check(
        BASE,
        &[Swap(SHOP, "Total() int", "Total() []int")],
        &[(Add(NEW, "package shop\nvar n = Total()"), "Signature Total")],
    );
    let disk = "package shop\nfunc (d Disk) Load() int { return 0 }\nvar _ Store = Disk{}";
    check(
        BASE,
        &[Swap(SHOP, "Load() int", "Load(id int) int")],
        &[(Add(NEW, disk), "Signature Load")],
    );
}

#[test]
fn a_removed_import() {
    check(
        BASE,
        &[
            Swap(SHOP, "\t\"fmt\"\n", ""),
            Swap(SHOP, "\t\"sync\"\n", ""),
        ],
        &[
            (Add(SHOP, "func f() { fmt.Println() }"), "ImportRemoval fmt"),
            (Add(SHOP, "var once sync.Once"), "ImportRemoval sync"),
            (Add(SHOP, "func f(fmt Format) { fmt.Print() }"), ""),
        ],
    );
}

#[test]
fn a_moved_package() {
    let user = Add(
        "main.go",
        "package main\nimport \"example.com/m/shop\"\nfunc main() { shop.Total() }",
    );
    check(
        BASE,
        &[Move(SHOP, "internal/till/shop.go")],
        &[(user, "Move Total")],
    );
    check(BASE, &[Move(SHOP, NEW)], &[(user, "")]);
}

#[test]
fn a_name_taken_twice() {
    check(
        BASE,
        &[Add(
            SHOP,
            "func tax() {}\nfunc init() {}\nfunc (p Point) Len() {}",
        )],
        &[
            (Add(NEW, "package shop\nconst tax = 1"), "DuplicateName tax"),
            (
                Add(NEW, "package shop\nfunc (p *Point) Len() {}"),
                "DuplicateName Len",
            ),
            (
                Add(
                    NEW,
                    "package shop\nfunc init() { var tax int }\nfunc Len() {}",
                ),
                "",
            ),
            (Add("till/new.go", "package shop\nfunc tax() {}"), ""),
            (
                Add("shop/new_test.go", "package shop_test\nfunc tax() {}"),
                "",
            ),
        ],
    );
    check(
        BASE,
        &[Add("shop/os_linux.go", "package shop\nfunc open() {}")],
        &[
            (
                Add("shop/os_windows.go", "package shop\nfunc open() {}"),
                "",
            ),
            (Add("shop/os_linux.go", "package shop\nfunc open() {}"), ""),
        ],
    );
    check(
        BASE,
        &[Add(
            "shop/a.go",
            "//go:build fast\n\npackage shop\nfunc open() {}",
        )],
        &[(
            Add(NEW, "//go:build !fast\n\npackage shop\nfunc open() {}"),
            "",
        )],
    );
    check(
        BASE,
        &[Swap(SHOP, "\t\"fmt\"", "\t\"os\"\n\t\"fmt\"")],
        &[(
            Swap(SHOP, "\"sync\"", "\"sync\"\n\t\"os\""),
            "DuplicateName os",
        )],
    );
}

#[test]
fn a_renamed_field_keeps_its_position() {
    let literal = Add(NEW, "package shop\nvar p = Point{1, 2}");
    check(BASE, &[Swap(SHOP, "Y int", "Height int")], &[(literal, "")]);
}

#[test]
fn an_optional_parameter_breaks_only_implementations() {
    let disk = "package shop\ntype Disk struct{}\nfunc (Disk) Load() int { return 0 }\nvar _ Store = Disk{}";
    check(
        BASE,
        &[Swap(SHOP, "Load()", "Load(keys ...int)")],
        &[
            (Add(NEW, disk), "Signature Load"),
            (Add(NEW, "package shop\nfunc f(s Store) { s.Load() }"), ""),
        ],
    );
}

#[test]
fn a_package_keeps_its_name_when_only_its_folder_is_renamed() {
    let user = Add(SHOP, "func f() { fmt.Println() }");
    check(
        BASE,
        &[Swap(SHOP, "\"fmt\"", "\"acme/go-fmt\"")],
        &[(user, "")],
    );
}
