//! Reads the paths and patterns by which a git command selects files.

use super::Git;
use crate::agents::shell::arguments::Value;
use crate::agents::shell::reader::{real_entry, with_contents};
use crate::agents::shell::selection::{Pattern, Reach, Selection};

/// The options of one pathspec, which git calls its magic.
#[derive(Default)]
struct Magic {
    starts_at_root: bool,
    excludes: bool,
    is_literal: bool,
    is_glob: bool,
}

impl Git<'_> {
    pub fn everything(&self) -> Selection {
        Selection::of(self.checkout.root.clone(), Reach::Tree)
    }

    /// A command that discards counts as covering the checkout if it names no files, or ones that we cannot tell.
    pub fn select_or_everything(&mut self, pathspecs: &[Value]) -> Selection {
        self.select(pathspecs)
            .filter(|_| !pathspecs.is_empty())
            .unwrap_or_else(|| self.everything())
    }

    /// `None` if we cannot tell one of them.
    pub fn select(&mut self, pathspecs: &[Value]) -> Option<Selection> {
        let mut selection = Selection::default();
        for pathspec in pathspecs {
            if let Value::Files(found) = pathspec {
                selection.include.extend(with_contents(found).include);
                continue;
            }
            let (magic, path) = split_magic(pathspec.text()?)?;
            let patterns = if magic.excludes {
                &mut selection.exclude
            } else {
                &mut selection.include
            };
            patterns.push(self.pattern(path, &magic)?);
        }
        if selection.include.is_empty() && !selection.exclude.is_empty() {
            selection.include = self.everything().include;
        }
        Some(selection)
    }

    fn pattern(&mut self, path: &str, magic: &Magic) -> Option<Pattern> {
        let wildcard = path.find(['*', '?', '[']).filter(|_| !magic.is_literal);
        let glob_start = wildcard.map(|at| path[..at].rfind('/').map_or(0, |slash| slash + 1));
        let (base, glob) = path.split_at(glob_start.unwrap_or(path.len()));
        let base = match base {
            _ if magic.starts_at_root => self.checkout.root.join(base).to_str()?.to_owned(),
            "" => ".".into(),
            base => base.into(),
        };
        let reach = match glob {
            "" => Reach::Tree,
            glob => Reach::Pathspec {
                glob: glob.into(),
                crosses_folders: !magic.is_glob,
            },
        };
        let base = self.reader.place(&Value::Text(base))?.path;
        // The checkout itself may be reached through a symbolic link.
        let base = if base == self.reader.scope.folder.path {
            presence_system::real_path(&base)
        } else {
            real_entry(&base)
        };
        Some(Pattern { base: base?, reach })
    }
}

fn split_magic(pathspec: &str) -> Option<(Magic, &str)> {
    let mut magic = Magic::default();
    let Some(rest) = pathspec.strip_prefix(':') else {
        return Some((magic, pathspec));
    };
    let Some(long) = rest.strip_prefix('(') else {
        let path = rest.trim_start_matches(['/', '!', '^']);
        let signs = &rest[..rest.len() - path.len()];
        magic.starts_at_root = signs.contains('/');
        magic.excludes = signs.contains(['!', '^']);
        return Some((magic, path.strip_prefix(':').unwrap_or(path)));
    };
    let (words, path) = long.split_once(')')?;
    for word in words.split(',') {
        match word {
            "top" => magic.starts_at_root = true,
            "exclude" => magic.excludes = true,
            "literal" => magic.is_literal = true,
            "glob" => magic.is_glob = true,
            _ => return None,
        }
    }
    Some((magic, path))
}
