//! The binaries under test.

use std::env;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;

/// Cargo builds a package's binaries only for its own tests, so we ask for them.
static FOLDER: LazyLock<PathBuf> = LazyLock::new(|| {
    if let Some(folder) = env::var_os("PRESENCE_BINARIES") {
        return folder.into();
    }
    let this = env::current_exe().unwrap();
    let folder = this.ancestors().skip(1).find(|folder| !folder.ends_with("deps")).unwrap();
    let mut cargo = Command::new(env!("CARGO"));
    cargo
        .args(["build", "--quiet", "--workspace", "--bins"])
        .current_dir(Path::new(env!("CARGO_MANIFEST_DIR")));
    // With a test among the targets, cargo picks the features for which it has just built the libraries.
    cargo.arg(if folder.ends_with("release") { "--release" } else { "--test=e2e" });
    // Build scripts watch some of the variables that cargo sets for a test, and would run again.
    for (name, _) in
        env::vars().filter(|(name, _)| name.starts_with("CARGO_PKG_") || name.starts_with("CARGO_MANIFEST_"))
    {
        cargo.env_remove(name);
    }
    assert!(cargo.status().unwrap().success(), "the binaries do not build");
    folder.into()
});

/// `presence` or `presence-relay`: freshly built, or from the folder in `PRESENCE_BINARIES`.
pub fn binary(name: &str) -> PathBuf {
    FOLDER.join(name).with_extension(env::consts::EXE_EXTENSION)
}
