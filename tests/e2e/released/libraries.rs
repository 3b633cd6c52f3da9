//! Programs written against the released libraries compile against today's.

use std::fs;
use std::path::Path;
use std::process::Command;

use presence_tests::{Ran, cargo_build};
use serde_json::Value;

use super::release::SOURCE;

const LIBRARIES: [&str; 11] = [
    "presence_link",
    "presence_proto",
    "presence_relay",
    "presence_tests",
    "bytes",
    "clap",
    "postcard",
    "rand",
    "serde",
    "serde_json",
    "tokio",
];

/// Runs rustc on the libraries that are already built. A package of their own would have other
/// features, and cargo would build every dependency again.
#[test]
#[ignore = "needs the released commit"]
fn the_released_simulation_and_benchmark_compile() {
    let report = Ran::of(cargo_build().arg("--message-format=json")).ok();
    let built: Vec<Value> = report.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    let files_of = |name: &'static str| {
        let builds = built.iter().filter(move |artifact| artifact["target"]["name"] == name);
        builds.map(|build| build["filenames"][0].as_str().unwrap()).collect::<Vec<_>>()
    };
    // A library that build scripts use too is built twice. Ours is the one whose hash the relay's library names.
    let relay = String::from_utf8_lossy(&fs::read(files_of("presence_relay")[0]).unwrap()).into_owned();
    let is_ours = |file: &&str| relay.contains(file.trim_end_matches(".rlib").rsplit('-').next().unwrap());
    let file_of = |name| match &files_of(name)[..] {
        [only] => *only,
        several => several.iter().copied().find(is_ours).expect(name),
    };
    let dependencies = Path::new(file_of("tokio")).parent().unwrap();
    let scratch = tempfile::tempdir().unwrap();
    for (program, kind) in
        [("proto/tests/sim/main.rs", "--test"), ("tests/bench/main.rs", "--crate-type=bin")]
    {
        let mut rustc = Command::new(Path::new(env!("CARGO")).with_file_name("rustc"));
        rustc.arg(SOURCE.join(program)).args([kind, "--edition=2024", "--emit=metadata"]);
        rustc.arg(format!("-Ldependency={}", dependencies.display())).arg("--out-dir").arg(scratch.path());
        rustc.args(LIBRARIES.map(|name| format!("--extern={name}={}", file_of(name))));
        let ran = Ran::of(&mut rustc);
        assert_eq!(ran.code, Some(0), "{program} does not compile:\n{}", ran.stderr);
    }
}
