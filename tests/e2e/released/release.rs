//! The released commit, from this repository's history.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;
use std::{env, fs};

use presence_tests::{Ran, cargo};

const COMMIT: &str = "57c175b95d51b4d8e6614837e45dd30507621cc9";

/// Its files carry the commit's date, so unpacking them again rebuilds nothing.
static SOURCE: LazyLock<PathBuf> = LazyLock::new(|| {
    let source = Path::new(env!("CARGO_TARGET_TMPDIR")).join(COMMIT);
    let archive = source.with_extension("tar");
    fs::create_dir_all(&source).unwrap();
    let mut git = Command::new("git");
    git.current_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/.."));
    let ran = Ran::of(git.args(["archive", COMMIT, "--output"]).arg(&archive));
    assert_eq!(
        ran.code,
        Some(0),
        "{}A shallow clone needs `git fetch --unshallow`.",
        ran.stderr
    );
    Ran::of(
        Command::new("tar")
            .current_dir(&source)
            .arg("-xf")
            .arg(archive),
    )
    .ok();
    source
});

/// The folder of its two programs.
pub static BINARIES: LazyLock<PathBuf> = LazyLock::new(|| {
    if let Some(folder) = env::var_os("PRESENCE_RELEASED_BINARIES") {
        return folder.into();
    }
    // In today's target folder they would replace the programs under test.
    let target = SOURCE.join("target");
    let build = ["build", "--locked", "--workspace", "--bins", "--target-dir"];
    let status = cargo()
        .current_dir(&*SOURCE)
        .args(build)
        .arg(&target)
        .status()
        .unwrap();
    assert!(status.success(), "the release does not build");
    target.join("debug")
});
