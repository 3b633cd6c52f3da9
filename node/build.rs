//! Links the Linux binary at a fixed address.
//!
//! A hook starts it at every edit, and otherwise the loader first rewrites 60,000 pointers in it. The
//! price is that the program's own code is not placed at random; heap, stacks and libraries still are.

use std::env::var;

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    let is =
        |key: &str, value: &str| var(format!("CARGO_CFG_TARGET_{key}")).is_ok_and(|found| found == value);
    let is_static = var("CARGO_CFG_TARGET_FEATURE").is_ok_and(|features| features.contains("crt-static"));
    if is("OS", "linux") && is("ENV", "gnu") && !is_static {
        println!("cargo::rustc-link-arg-bins=-no-pie");
    }
}
