//! Keeps the manual and the architecture's invariants true.

use std::fs;
use std::path::{Path, PathBuf};

use presence_tests::World;

fn root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().unwrap()
}

fn files_under(folder: &Path, extension: &str) -> Vec<(PathBuf, String)> {
    let mut files = Vec::new();
    for path in fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()) {
        if path.is_dir() {
            files.extend(files_under(&path, extension));
        } else if path.extension().is_some_and(|it| it == extension) {
            files.push((path.clone(), fs::read_to_string(path).unwrap()));
        }
    }
    files
}

#[test]
fn proto_has_no_io_clock_or_global_randomness() {
    let forbidden = ["std::fs", "std::env", "std::process", "std::thread", "tokio", "::now()", "rand::rng()"];
    for (path, source) in files_under(&root().join("proto/src"), "rs") {
        if !path.ends_with("tests.rs") {
            let product = source.split("#[cfg(test)]\nmod tests {").next().unwrap();
            assert_eq!(forbidden.iter().find(|word| product.contains(*word)), None, "{}", path.display());
        }
    }
}

#[test]
fn the_daemons_plain_parts_know_no_room_clock_or_runtime() {
    let daemon = root().join("node/src/daemon");
    let running = ["commands", "hooks", "registry", "room", "mod.rs", "server.rs", "upkeep.rs"]
        .map(|it| daemon.join(it));
    let forbidden = ["LiveRoom", "RoomHandle", "crate::now", "tokio", "crate::store"];
    for (path, source) in files_under(&daemon, "rs") {
        if !running.iter().any(|part| path.starts_with(part)) {
            assert_eq!(forbidden.iter().find(|word| source.contains(*word)), None, "{}", path.display());
        }
    }
}

#[test]
fn the_manual_names_every_command() {
    let help = World::default().machine("desk").ok(&["--help"]);
    let listed = help.lines().skip_while(|line| *line != "Commands:").skip(1);
    let commands: Vec<_> = listed
        .take_while(|line| *line != "Options:")
        .filter_map(|line| line.strip_prefix("  "))
        .filter_map(|line| line.split(' ').next().filter(|name| !["", "help"].contains(name)))
        .collect();
    assert!(commands.starts_with(&["up", "list", "watch", "announce", "overlap"]), "{help}");
    assert!(commands.contains(&"hook"), "{help}");
    let manual = fs::read_to_string(root().join("docs/commands.md")).unwrap();
    for command in commands {
        assert!(manual.contains(&format!("`{command}`")), "docs/commands.md lacks `{command}`");
    }
}

#[test]
fn every_link_in_the_manual_leads_somewhere() {
    let mut pages = files_under(&root().join("docs"), "md");
    for page in ["README.md", "CONTRIBUTING.md"].map(|name| root().join(name)) {
        pages.push((page.clone(), fs::read_to_string(page).unwrap()));
    }
    for (page, text) in pages {
        let links = text.split("](").skip(1).filter_map(|rest| rest.split(')').next());
        for link in links.filter(|link| !link.contains("://")) {
            let (file, anchor) = link.split_once('#').unwrap_or((link, ""));
            let target = if file.is_empty() { page.clone() } else { page.with_file_name(file) };
            let is_found = target.exists() && (anchor.is_empty() || has_heading(&target, anchor));
            assert!(is_found, "{} links to {link}", page.display());
        }
    }
}

fn has_heading(page: &Path, anchor: &str) -> bool {
    let text = fs::read_to_string(page).unwrap();
    let mut headings = text.lines().filter_map(|line| line.trim_start_matches('#').strip_prefix(' '));
    headings.any(|heading| heading.to_lowercase().replace(' ', "-").replace('\'', "") == anchor)
}
