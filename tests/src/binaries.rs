//! The binaries under test.

use std::env;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;

/// The variable that names a folder of other binaries.
pub(crate) const BINARIES: &str = "PRESENCE_BINARIES";

/// Cargo builds a package's binaries only for its own tests, so we ask for them.
static FOLDER: LazyLock<PathBuf> = LazyLock::new(|| {
    env::var_os(BINARIES).map(PathBuf::from).unwrap_or_else(|| {
        assert!(
            cargo_build().status().unwrap().success(),
            "the binaries do not build"
        );
        profile_folder()
    })
});

/// `presence` or `presence-relay`: freshly built, or from the folder in `PRESENCE_BINARIES`.
pub fn binary(name: &str) -> PathBuf {
    program_in(&FOLDER, name)
}

/// The cargo that built this test, in this workspace.
pub fn cargo() -> Command {
    let mut cargo = Command::new(env!("CARGO"));
    cargo.current_dir(env!("CARGO_MANIFEST_DIR"));
    // Build scripts watch some of the variables that cargo sets for a test, and would run again.
    for (name, _) in env::vars()
        .filter(|(name, _)| name.starts_with("CARGO_PKG_") || name.starts_with("CARGO_MANIFEST_"))
    {
        cargo.env_remove(name);
    }
    cargo
}

/// Builds the binaries from the libraries that this test was built with.
pub fn cargo_build() -> Command {
    let mut cargo = cargo();
    cargo.args(["build", "--quiet", "--workspace", "--bins"]);
    // With a test among the targets, cargo picks the features for which it has just built the libraries.
    cargo.arg(if profile_folder().ends_with("release") {
        "--release"
    } else {
        "--test=e2e"
    });
    cargo
}

fn profile_folder() -> PathBuf {
    let this = env::current_exe().unwrap();
    this.ancestors()
        .skip(1)
        .find(|folder| !folder.ends_with("deps"))
        .unwrap()
        .into()
}

pub(crate) fn program_in(folder: &Path, name: &str) -> PathBuf {
    folder.join(name).with_extension(env::consts::EXE_EXTENSION)
}

/// The developer's `PATH`, behind `folder`.
pub(crate) fn path_starting_with(folder: &Path) -> OsString {
    let inherited = env::var_os("PATH").unwrap_or_default();
    env::join_paths(
        [folder.to_owned()]
            .into_iter()
            .chain(env::split_paths(&inherited)),
    )
    .unwrap()
}
