//! One seed's files, and the random changes that a side makes to them.

use std::collections::BTreeMap;
use std::fs::{self, Permissions};
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::Path;

use rand::rngs::StdRng;
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};

pub const ATTRIBUTES: &str = "\
*.whole -merge
*.marked binary
*.union merge=union
*.crlf text eol=crlf
*.latin1 text working-tree-encoding=ISO-8859-1
*.utf16 text working-tree-encoding=UTF-16LE
";

/// Each seed has one file of these kinds beside its plain texts.
const EXTENSIONS: [&str; 10] = [
    "txt", "txt", "txt", "whole", "marked", "union", "crlf", "latin1", "utf16", "binary",
];
const LINES: usize = 16;
/// A text of this many lines has over 3 MiB.
const LARGE_LINES: usize = 80_000;
const SEEDS_PER_LARGE_TEXT: u64 = 200;
/// Real code repeats such lines, so that a change can be placed in more than one way.
const COMMON_LINES: [&str; 2] = ["", "}"];

#[derive(Clone, PartialEq)]
enum Entry {
    File {
        lines: Vec<String>,
        is_executable: bool,
    },
    Link(String),
}

/// Both sides draw from the same few names and words, so that their changes often meet or agree.
#[derive(Clone)]
pub struct Tree {
    seed: u64,
    extension: &'static str,
    entries: BTreeMap<String, Entry>,
    /// What has been done, for the report of a seed that fails.
    pub log: Vec<String>,
}

impl Tree {
    pub fn new(seed: u64, rng: &mut StdRng) -> Self {
        let mut tree = Self {
            seed,
            extension: EXTENSIONS.choose(rng).unwrap(),
            entries: BTreeMap::new(),
            log: Vec::new(),
        };
        let first = format!("a.{}", tree.extension);
        let is_large = seed % SEEDS_PER_LARGE_TEXT == 7;
        tree.add(&first, "a", if is_large { LARGE_LINES } else { LINES });
        for name in ["anchor.txt", "dir/b.txt", "dir/c.txt"] {
            tree.add(name, name, LINES);
        }
        let target = format!("target-{seed}");
        tree.entries.insert("link".into(), Entry::Link(target));
        tree
    }

    /// The seed whose folder `text` names first.
    pub fn seed_in(text: &str) -> Option<u64> {
        let (_, rest) = text.split_once("seed-")?;
        rest.split_once('/')?.0.parse().ok()
    }

    pub fn change(&mut self, rng: &mut StdRng) {
        let path = self.pick(rng);
        let word = *["one", "two", "three"].choose(rng).unwrap();
        let done = match rng.random_range(0..24) {
            0..=10 => self.edit(&path, word, rng),
            11 | 12 => {
                self.entries.remove(&path);
                format!("delete {path}")
            }
            13..=15 => {
                let extension = path.rsplit_once('.').map_or("txt", |(_, end)| end);
                let stem = ["new", "dir/new", "other"].choose(rng).unwrap();
                let renamed = format!("{stem}.{extension}");
                let done = self.rename(&path, &renamed);
                if rng.random() {
                    done + ", " + &self.edit(&renamed, word, rng)
                } else {
                    done
                }
            }
            16..=18 => {
                let names = ["new.txt", "dir/new.txt", "spot", "spot/inner.txt"];
                let name = names.choose(rng).unwrap();
                self.add(name, word, LINES);
                format!("add {name} with {word}")
            }
            19 => self.rename_folder(["moved", "elsewhere"].choose(rng).unwrap()),
            20 => {
                self.add(&format!("{path}/inner.txt"), word, LINES);
                format!("make {path} a folder with {word}")
            }
            21 => {
                let name = [path.as_str(), "link", "spot"]
                    .choose(rng)
                    .copied()
                    .unwrap();
                self.put(name, Entry::Link(format!("{word}-{}", self.seed)));
                format!("link {name} to {word}")
            }
            _ => self.flip_mode(&path),
        };
        self.log.push(done);
    }

    /// Picks a file, most often the first or one of its later names.
    fn pick(&self, rng: &mut StdRng) -> String {
        let paths: Vec<_> = self.entries.keys().collect();
        let weight = |path: &&String| match path.as_str() {
            "anchor.txt" => 0,
            "dir/b.txt" => 3,
            "dir/c.txt" | "link" => 1,
            _ => 8,
        };
        let chosen = paths.choose_weighted(rng, weight);
        chosen.map_or("new.txt".into(), |path| (*path).clone())
    }

    fn add(&mut self, path: &str, word: &str, count: usize) {
        // Git's hash of a line is weak. With only a seed's number to tell them apart, it would take
        // one seed's file for a renamed one of another.
        let mut marks = StdRng::seed_from_u64(self.seed);
        let line = |number: usize| match number % 8 {
            3 | 4 => COMMON_LINES[number % 2].to_owned(),
            _ => format!(
                "line {number} of {word} at {:08x}, déjà vu",
                marks.random::<u32>()
            ),
        };
        let lines = (0..count).map(line).collect();
        self.put(
            path,
            Entry::File {
                lines,
                is_executable: false,
            },
        );
    }

    /// Replaces whatever is in the way, be it a folder at `path` or a file above it.
    fn put(&mut self, path: &str, entry: Entry) {
        self.entries.retain(|other, _| {
            !Path::new(other).starts_with(path) && !Path::new(path).starts_with(other)
        });
        self.entries.insert(path.into(), entry);
    }

    fn edit(&mut self, path: &str, word: &str, rng: &mut StdRng) -> String {
        let Some(Entry::File { lines, .. }) = self.entries.get_mut(path) else {
            return "nothing".into();
        };
        let start = rng.random_range(0..=lines.len());
        let end = lines.len().min(start + rng.random_range(0..3));
        let mut new = Vec::new();
        for number in 0..rng.random_range(0..3) {
            if rng.random_ratio(1, 5) {
                new.push(COMMON_LINES.choose(rng).unwrap().to_string());
            } else {
                new.push(format!("{word} {number} in case {}", self.seed));
            }
        }
        let done = format!("in {path} replace {start}..{end} by {new:?}");
        lines.splice(start..end, new);
        done
    }

    fn rename(&mut self, from: &str, to: &str) -> String {
        if let Some(entry) = self.entries.remove(from) {
            self.put(to, entry);
        }
        format!("rename {from} to {to}")
    }

    fn rename_folder(&mut self, to: &str) -> String {
        for path in self.entries.clone().keys() {
            if let Some(name) = path.strip_prefix("dir/") {
                self.rename(path, &format!("{to}/{name}"));
            }
        }
        format!("rename dir to {to}")
    }

    fn flip_mode(&mut self, path: &str) -> String {
        if let Some(Entry::File { is_executable, .. }) = self.entries.get_mut(path) {
            *is_executable = !*is_executable;
        }
        format!("flip the mode of {path}")
    }

    /// Makes this seed's folder in the checkout at `root` hold exactly these files.
    pub fn write(&self, root: &Path) {
        let folder = root.join(format!("seed-{}", self.seed));
        if folder.exists() {
            fs::remove_dir_all(&folder).unwrap();
        }
        for (name, entry) in &self.entries {
            let path = folder.join(name);
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            match entry {
                Entry::Link(target) => symlink(target, path).unwrap(),
                Entry::File {
                    lines,
                    is_executable,
                } => {
                    fs::write(&path, encode(name, lines)).unwrap();
                    let mode = if *is_executable { 0o755 } else { 0o644 };
                    fs::set_permissions(path, Permissions::from_mode(mode)).unwrap();
                }
            }
        }
    }
}

/// The bytes that the working tree has for a file of this name.
fn encode(name: &str, lines: &[String]) -> Vec<u8> {
    let text = lines.join("\n") + "\n";
    match name.rsplit('.').next() {
        Some("crlf") => text.replace('\n', "\r\n").into(),
        Some("latin1") => text.chars().map(|char| char as u8).collect(),
        Some("utf16") => text.encode_utf16().flat_map(u16::to_le_bytes).collect(),
        Some("binary") => format!("\0{text}").into(),
        _ => text.into(),
    }
}
