//! The links between the manual's pages.

use std::fs;
use std::path::{Path, PathBuf};

use super::root;

fn pages_in(folder: &Path) -> Vec<PathBuf> {
    fs::read_dir(folder)
        .unwrap()
        .map(|entry| entry.unwrap().path())
        .filter(|path| path.extension().is_some_and(|it| it == "md"))
        .collect()
}

#[test]
fn every_link_in_the_manual_leads_somewhere() {
    for page in [pages_in(root()), pages_in(&root().join("docs"))].concat() {
        let text = fs::read_to_string(&page).unwrap();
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
    text.lines()
        .filter(|line| line.starts_with('#'))
        .any(|heading| anchor_of(heading) == anchor)
}

/// GitHub drops a heading's punctuation, and joins its words with hyphens.
fn anchor_of(heading: &str) -> String {
    let words = heading.replace(|c: char| !c.is_alphanumeric() && !" -_".contains(c), "");
    words.trim().to_lowercase().replace(' ', "-")
}
