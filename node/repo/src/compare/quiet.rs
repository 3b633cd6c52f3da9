//! Recognises quiet files, such as lock files, in which an overlap is not worth an interruption.

use gix::Repository;
use gix::attrs::StateRef;
use gix::attrs::search::Outcome;
use gix::index::entry::Mode;
use gix::worktree::Stack;
use gix::worktree::stack::state::attributes::Source;

use super::overlap::Overlap;
use crate::symbols::Grammar;

/// A tool writes these, and running it again settles a conflict.
const LOCK_FILES: &str = "\
    .terraform.lock.hcl bun.lock bun.lockb cabal.project.freeze Cargo.lock Cartfile.resolved Chart.lock \
    composer.lock conan.lock conda-lock.yml deno.lock flake.lock Gemfile.lock go.sum go.work.sum Gopkg.lock \
    gradle.lockfile mix.lock MODULE.bazel.lock npm-shrinkwrap.json package-lock.json Package.resolved \
    packages.lock.json paket.lock pdm.lock Pipfile.lock pixi.lock pnpm-lock.yaml Podfile.lock poetry.lock \
    pubspec.lock pylock.toml renv.lock stack.yaml.lock uv.lock yarn.lock";

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    Ordinary,
    /// A lock file, or one marked `linguist-generated`.
    Generated,
    /// A file marked `merge=union`, in which git keeps the lines of both sides.
    Union,
}

impl Kind {
    pub fn by_name(path: &str) -> Self {
        if is_lock_file(path) {
            Self::Generated
        } else {
            Self::Ordinary
        }
    }
}

pub fn is_lock_file(path: &str) -> bool {
    LOCK_FILES
        .split(' ')
        .any(|name| path.rsplit('/').next() == Some(name))
}

/// How git merges two changes to a file. A merge driver counts as merging by lines.
#[derive(Clone, Copy, Default, PartialEq)]
pub enum Merging {
    #[default]
    Lines,
    Union,
    /// Git does not merge the file's content, as for a binary.
    Never,
}

/// The checkout's `.gitattributes` files.
pub struct Attributes {
    rules: Stack,
    found: Outcome,
}

/// What the attributes say of one path.
#[derive(Clone, Copy, Default)]
pub struct Marked {
    pub kind: Option<Kind>,
    pub merging: Merging,
}

impl Attributes {
    pub fn read(repo: &Repository) -> Option<Self> {
        let index = repo.index_or_empty().ok()?;
        let rules = repo
            .attributes_only(&index, Source::WorktreeThenIdMapping)
            .ok()?;
        let found = rules.selected_attribute_matches(["merge", "linguist-generated"]);
        Some(Self {
            rules: rules.detach(),
            found,
        })
    }

    pub fn of(&mut self, repo: &Repository, path: &str) -> Marked {
        let mut marked = Marked::default();
        let Ok(entry) = self.rules.at_entry(path, Some(Mode::FILE), &repo.objects) else {
            return marked;
        };
        entry.matching_attributes(&mut self.found);
        for rule in self.found.iter_selected() {
            match (rule.assignment.name.as_str(), rule.assignment.state) {
                ("merge", StateRef::Value(driver)) if driver.as_bstr() == "union" => {
                    marked.kind = Some(Kind::Union);
                    marked.merging = Merging::Union;
                }
                ("merge", StateRef::Value(driver)) if driver.as_bstr() == "binary" => {
                    marked.merging = Merging::Never;
                }
                ("merge", StateRef::Unset) => marked.merging = Merging::Never,
                ("linguist-generated", StateRef::Set) => {
                    marked.kind.get_or_insert(Kind::Generated);
                }
                ("linguist-generated", StateRef::Value(value)) if value.as_bstr() == "true" => {
                    marked.kind.get_or_insert(Kind::Generated);
                }
                _ => {}
            }
        }
        marked
    }
}

/// Whether all that is known against the file are breaks of kinds that its language keeps quiet.
pub fn has_only_quiet_kinds(overlap: &Overlap) -> bool {
    if overlap.conflicts || overlap.clashes.is_empty() {
        return false;
    }
    let Some(grammar) = Grammar::of(&overlap.path) else {
        return false;
    };
    overlap.clashes.iter().all(|clash| {
        let kind = serde_json::json!(clash.kind);
        let name = kind.as_str().unwrap_or_default();
        grammar.rules.quiet_kinds.contains(name.as_bytes())
    })
}
