//! Finds the files that a line mentions, also where no shell would see them, as in `python -c`.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use crate::agents::payload::resolve;

const MAX_NAMES: usize = 64;
/// Each word costs a look at the file system in each folder, and a hook has about a millisecond for them.
const MAX_LOOKS: usize = 256;
const MAX_WORD_BYTES: usize = 512;
const MAX_EXTENSION_BYTES: usize = 10;
/// Only this much of each end of a long text is searched. A heredoc names its file before or after it.
const MAX_END_BYTES: usize = 16 << 10;

/// The files that exist come first. No other word may leave the hook, since it could be a secret.
pub fn mentioned(text: &str, folders: &[PathBuf]) -> Vec<PathBuf> {
    let mut seen = BTreeSet::new();
    let mut words: Vec<_> = ends(text)
        .into_iter()
        .flat_map(words)
        .filter(|word| !word.is_empty() && word.len() <= MAX_WORD_BYTES && seen.insert(*word))
        .collect();
    words.sort_by_key(|word| !word.contains(['/', '.']));

    let paths = words
        .iter()
        .flat_map(|word| folders.iter().map(|folder| resolve(folder, word)));
    let mut existing = Vec::new();
    let mut new = Vec::new();
    for path in paths.take(MAX_LOOKS) {
        let found = match path.metadata() {
            Ok(metadata) if metadata.is_file() => &mut existing,
            Err(_) if has_extension(&path) && path.parent().is_some_and(Path::is_dir) => &mut new,
            _ => continue,
        };
        if !found.contains(&path) {
            found.push(path);
        }
    }
    existing.append(&mut new);
    existing.truncate(MAX_NAMES);
    existing
}

fn ends(text: &str) -> [&str; 2] {
    let boundary = |from: usize| (from..text.len()).find(|at| text.is_char_boundary(*at));
    let head_end = boundary(MAX_END_BYTES).unwrap_or(text.len());
    let tail_start = boundary(text.len().saturating_sub(MAX_END_BYTES)).unwrap_or(text.len());
    [&text[..head_end], &text[tail_start.max(head_end)..]]
}

/// The runs of characters that paths are usually made of, and the quoted texts that may be a path with others.
fn words(text: &str) -> impl Iterator<Item = &str> {
    let is_in_path = |it: char| {
        it.is_alphanumeric()
            || "/._-+@~".contains(it)
            || (cfg!(windows) && matches!(it, '\\' | ':'))
    };
    let runs = text
        .split(move |it| !is_in_path(it))
        .map(|word| word.trim_end_matches('.'));
    let quoted = ['\'', '"']
        .into_iter()
        .flat_map(|quote| text.split(quote).skip(1).step_by(2));
    let is_in_rare_path = move |it: char| is_in_path(it) || " []()".contains(it);
    runs.chain(quoted.filter(move |text| text.chars().all(is_in_rare_path)))
}

fn has_extension(path: &Path) -> bool {
    let extension = path
        .extension()
        .and_then(|it| it.to_str())
        .unwrap_or_default();
    extension.len() <= MAX_EXTENSION_BYTES
        && extension.starts_with(|it: char| it.is_ascii_alphabetic())
        && extension.chars().all(|it| it.is_ascii_alphanumeric())
}
