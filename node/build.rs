//! Links the Linux binary so that it starts sooner, since a hook starts it at every edit and command.
//!
//! The binary is position-independent, so the loader rewrites each pointer in its data before `main`.
//! The two options here win some of that time back. Not every linker and C library has them, so each is
//! used only if a small program that is linked with it runs on this machine.

use std::path::PathBuf;
use std::process::Command;
use std::{env, fs};

/// Makes the loader's list of pointers some fifty times smaller. It needs glibc 2.36 or musl 1.2.4.
const PACKED_RELOCATIONS: &str = "-Wl,-z,pack-relative-relocs";
/// GCC's unwinder, which otherwise comes in one more shared library.
const UNWINDER: &str = "static:-bundle=gcc_eh";
/// It follows pointers that the loader has rewritten, and unwinds.
const PROBE: &str = "fn main() { assert!(std::panic::catch_unwind(|| panic!()).is_err()) }";

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    let target = variable("TARGET");
    // Another linker is the usual way to build for an older glibc than this machine's.
    let uses_this_glibc = target.ends_with("-linux-gnu")
        && target == variable("HOST")
        && variable("RUSTC_LINKER").is_empty();
    let is_static = variable("CARGO_CFG_TARGET_FEATURE").contains("crt-static");
    let is_dynamic_glibc = uses_this_glibc && !is_static;
    let is_musl = target.ends_with("-linux-musl");
    if (is_dynamic_glibc || is_musl) && works_with(&format!("-Clink-arg={PACKED_RELOCATIONS}")) {
        println!("cargo::rustc-link-arg-bins={PACKED_RELOCATIONS}");
    }
    if is_dynamic_glibc && works_with(&format!("-l{UNWINDER}")) {
        println!("cargo::rustc-link-lib={UNWINDER}");
    }
}

fn variable(name: &str) -> String {
    env::var(name).unwrap_or_default()
}

fn works_with(option: &str) -> bool {
    let program = PathBuf::from(variable("OUT_DIR")).join("probe");
    let source = program.with_extension("rs");
    let mut rustc = Command::new(variable("RUSTC"));
    rustc.args(variable("CARGO_ENCODED_RUSTFLAGS").split_terminator('\x1f'));
    rustc.args(["--target", &variable("TARGET")]);
    // A linker only warns of a `-z` option that it does not know.
    rustc
        .args([option, "-Clink-arg=-Wl,--fatal-warnings"])
        .arg(&source)
        .arg("-o")
        .arg(&program);
    fs::write(&source, PROBE).is_ok()
        && succeeds(&mut rustc)
        && succeeds(&mut Command::new(&program))
}

fn succeeds(command: &mut Command) -> bool {
    command.output().is_ok_and(|output| output.status.success())
}
