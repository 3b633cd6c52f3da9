//! Hooks, the MCP entry and the service go on working when a package manager has moved the program.

use std::fs;
use std::os::unix::fs::{MetadataExt, symlink};
use std::time::SystemTime;

use presence_tests::binary;

use super::{Desk, succeeded};

const COPY: &str = ".local/share/presence/bin/presence";

impl Desk {
    fn unpack(&self, program: &str) {
        fs::create_dir_all(self.path(program).parent().unwrap()).unwrap();
        fs::hard_link(binary("presence"), self.path(program)).unwrap();
    }

    fn link(&self, link: &str, target: &str) {
        fs::create_dir_all(self.path(link).parent().unwrap()).unwrap();
        symlink(self.path(target), self.path(link)).unwrap();
    }

    fn run_at(&self, program: &str, arguments: &str) -> String {
        succeeded(self.command(self.path(program)).args(arguments.split(' ')))
    }
}

#[test]
fn a_lasting_link_is_named_and_otherwise_a_copy() {
    let npx = ".npm/_npx/1f/node_modules/@git-presence/linux-x64/bin/presence";
    let cellar = "brew/Cellar/git-presence/0.3.0";
    let desk = Desk::new();
    desk.write("venv/pyvenv.cfg", "");
    desk.link("brew/opt/git-presence", cellar);
    desk.script("bin/presence", "#!/bin/sh\n# A wrapper.\n");
    let check = |program: &str, named: &str| {
        let mut preview = desk.run_at(program, "hooks install claude git --dry-run");
        preview += &desk.run_at(program, "service install --dry-run");
        let named = desk.path(named).display().to_string();
        for use_of_it in [" hook claude", " hook git", "\",", " node stop"] {
            assert!(
                preview.contains(&format!("{named}{use_of_it}")),
                "{preview}"
            );
        }
        assert!(!preview.contains(program), "{preview}");
    };
    for (program, named) in [
        (npx, COPY),
        (".cache/uv/archive-v0/1f/bin/presence", COPY),
        ("venv/bin/presence", COPY),
        (
            &format!("{cellar}/bin/presence"),
            "brew/opt/git-presence/bin/presence",
        ),
    ] {
        desk.unpack(program);
        check(program, named);
    }
    fs::remove_file(desk.path("bin/presence")).unwrap();
    desk.link("bin/presence", "venv/bin/presence");
    check("venv/bin/presence", "bin/presence");
    assert!(!desk.path(COPY).exists());
}

#[test]
fn the_copy_outlasts_the_cache_and_only_a_newer_build_replaces_it() {
    let [old, new] = ["old/node_modules/presence", "new/node_modules/presence"];
    let desk = Desk::new();
    desk.unpack(new);
    fs::create_dir_all(desk.path(old).parent().unwrap()).unwrap();
    // Written here, it would be "busy" for as long as another test's fork held the descriptor.
    let mut copy = std::process::Command::new("sh");
    copy.args(["-c", r#"cp "$0" "$1" && touch -t 202001010000 "$1""#]);
    succeeded(copy.arg(binary("presence")).arg(desk.path(old)));
    let date =
        |program| -> SystemTime { desk.path(program).metadata().unwrap().modified().unwrap() };

    desk.run_at(old, "hooks install claude");
    assert_eq!(date(COPY), date(old));
    desk.run_at(new, "list --all-rooms");
    desk.run_at(new, "node stop");
    assert_eq!(date(COPY), date(new));
    let file = desk.path(COPY).metadata().unwrap().ino();
    assert!(
        desk.run_at(old, "hooks install claude")
            .contains("already installed")
    );
    assert_eq!(desk.path(COPY).metadata().unwrap().ino(), file);

    for cache in ["old", "new"] {
        fs::remove_dir_all(desk.path(cache)).unwrap();
    }
    assert!(
        desk.run_at(COPY, "hooks install claude")
            .contains("already installed")
    );
}
