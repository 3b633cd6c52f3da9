//! Keeps the manual true.

use std::fs;
use std::path::{Path, PathBuf};

use presence_tests::World;

fn root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().unwrap()
}

fn files_under(folder: &Path, extension: &str) -> Vec<(PathBuf, String)> {
    let mut files = Vec::new();
    for path in fs::read_dir(folder)
        .unwrap()
        .map(|entry| entry.unwrap().path())
    {
        if path.is_dir() {
            files.extend(files_under(&path, extension));
        } else if path.extension().is_some_and(|it| it == extension) {
            files.push((path.clone(), fs::read_to_string(path).unwrap()));
        }
    }
    files
}

#[test]
fn the_manual_names_every_command() {
    let help = World::default().machine("desk").ok(&["--help"]);
    let listed = help.lines().skip_while(|line| *line != "Commands:").skip(1);
    let commands: Vec<_> = listed
        .take_while(|line| *line != "Options:")
        .filter_map(|line| line.strip_prefix("  "))
        .filter_map(|line| {
            line.split(' ')
                .next()
                .filter(|name| !["", "help"].contains(name))
        })
        .collect();
    assert!(
        commands.starts_with(&["up", "list", "watch", "announce", "overlap"]),
        "{help}"
    );
    assert!(commands.contains(&"hook"), "{help}");
    let manual = fs::read_to_string(root().join("docs/commands.md")).unwrap();
    for command in commands {
        assert!(
            manual.contains(&format!("`{command}`")),
            "docs/commands.md lacks `{command}`"
        );
    }
}

#[test]
fn every_link_in_the_manual_leads_somewhere() {
    let mut pages = files_under(&root().join("docs"), "md");
    for page in ["README.md", "CONTRIBUTING.md"].map(|name| root().join(name)) {
        pages.push((page.clone(), fs::read_to_string(page).unwrap()));
    }
    for (page, text) in pages {
        let links = text
            .split("](")
            .skip(1)
            .filter_map(|rest| rest.split(')').next());
        for link in links.filter(|link| !link.contains("://")) {
            let (file, anchor) = link.split_once('#').unwrap_or((link, ""));
            let target = if file.is_empty() {
                page.clone()
            } else {
                page.with_file_name(file)
            };
            let is_found = target.exists() && (anchor.is_empty() || has_heading(&target, anchor));
            assert!(is_found, "{} links to {link}", page.display());
        }
    }
}

fn has_heading(page: &Path, anchor: &str) -> bool {
    let text = fs::read_to_string(page).unwrap();
    let mut headings = text
        .lines()
        .filter_map(|line| line.trim_start_matches('#').strip_prefix(' '));
    headings.any(|heading| heading.to_lowercase().replace(' ', "-").replace('\'', "") == anchor)
}
