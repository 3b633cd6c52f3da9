//! Follows an access path through a repository's declarations, to the types that it may end at.

use std::collections::BTreeSet;

use presence_proto::footprint::{ChangedFile, Language};
use presence_proto::text::Name;

use super::access_path::{AccessPath, AccessPaths, Step};
use super::catalog::{Catalog, File, nearness};
use super::declarations::{Declaration, Declarations};
use super::modules::folder;
use super::packages;
use super::rules::Rules;

/// One suspect gets at most this many searches, since declarations can refer to each other in a
/// circle, and a peer chose the access path.
const MAX_SEARCHES: u32 = 300;
const MAX_DEPTH: u8 = 8;
/// Rust's standard methods that return the type on which they are called.
const KEEPING_METHODS: [&str; 8] = [
    "clone",
    "to_owned",
    "as_ref",
    "as_mut",
    "borrow",
    "borrow_mut",
    "default",
    "from",
];

/// What an access path may end at.
#[derive(Clone, Debug, PartialEq)]
pub enum Resolved<'a> {
    /// A type that the repository declares.
    Ours(Type<'a>, Holding),
    /// A module, or something that the repository does not declare.
    Outside {
        name: Box<str>,
        is_qualified: bool,
    },
    Unknown,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Type<'a> {
    pub name: Box<str>,
    /// The file that declares it.
    pub home: &'a str,
}

/// How a value relates to a type of the repository.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Holding {
    Is,
    Contains,
    /// The value came out of a container of the type, and may be the type or another container.
    Either,
}

/// A member, where a type or one of its bases declares it.
pub struct Member<'a> {
    pub owner: Type<'a>,
    pub path: &'a str,
    access_paths: &'a AccessPaths,
}

pub struct Resolver<'a> {
    catalog: &'a Catalog<'a>,
    language: Language,
    rules: &'static Rules,
    /// The file with the new code, which the catalog lacks or has in an older version.
    user: &'a ChangedFile,
    searches: u32,
    depth: u8,
}

impl<'a> Resolver<'a> {
    pub fn new(catalog: &'a Catalog<'a>, user: &'a ChangedFile) -> Self {
        Self {
            catalog,
            language: catalog.grammar.language,
            rules: &catalog.grammar.rules,
            user,
            searches: 0,
            depth: 0,
        }
    }

    /// Finds what `access_path` may end at. `from` is the file in which it starts.
    pub fn resolve(&mut self, access_path: &AccessPath, from: &str) -> Vec<Resolved<'a>> {
        let (mut ends, steps) = match &access_path.0[..] {
            [Step::Name(first), steps @ ..] => (self.top_level(None, first, from), steps),
            [Step::Module(name), steps @ ..] => (
                vec![Resolved::Outside {
                    name: name.clone(),
                    is_qualified: false,
                }],
                steps,
            ),
            _ => return vec![Resolved::Unknown],
        };
        for step in steps {
            let mut next = Vec::new();
            for end in ends.into_iter().flat_map(|end| self.step(end, step, from)) {
                if !next.contains(&end) {
                    next.push(end);
                }
            }
            ends = next;
        }
        ends
    }

    /// Finds the members called `name` that a type declares, or else inherits.
    pub fn members(&mut self, of: &Type<'a>, name: &str) -> Vec<Member<'a>> {
        let declared = self
            .search(Some(&of.name), name, of.home)
            .into_iter()
            .filter(|(file, all, _)| {
                // Another type may have the same name.
                let declares_type =
                    matches!(all.get(None, &of.name), Some(Declaration::Type { .. }));
                match self.language {
                    Language::Go => folder(&file.path) == folder(of.home),
                    _ => file.path == of.home || !declares_type || all.is_partial(&of.name),
                }
            });
        let own: Vec<_> = declared
            .filter_map(|(file, _, declaration)| match declaration {
                Declaration::Value(access_paths) => Some(Member {
                    owner: of.clone(),
                    path: &file.path,
                    access_paths,
                }),
                _ => None,
            })
            .collect();
        if own.is_empty() {
            self.inherited(of, name)
        } else {
            own
        }
    }

    pub fn inherited(&mut self, by: &Type<'a>, name: &str) -> Vec<Member<'a>> {
        let bases = self.bases(by);
        self.deeper(|this| {
            let members = bases.iter().flat_map(|base| match base {
                Resolved::Ours(base, Holding::Is) if base != by => this.members(base, name),
                _ => Vec::new(),
            });
            members.collect()
        })
    }

    pub fn bases(&mut self, of: &Type<'a>) -> Vec<Resolved<'a>> {
        let mut ends = Vec::new();
        for (file, all, declaration) in self.search(None, &of.name, of.home) {
            match declaration {
                Declaration::Type { bases } if file.path == of.home || all.is_partial(&of.name) => {
                    ends.extend(self.all(bases, &file.path))
                }
                Declaration::Extension { bases } => ends.extend(self.all(bases, &file.path)),
                _ => {}
            }
        }
        ends
    }

    fn step(&mut self, end: Resolved<'a>, step: &Step, from: &str) -> Vec<Resolved<'a>> {
        use Holding::{Contains, Either, Is};
        let ends = match (end, step) {
            (Resolved::Unknown, _) | (_, Step::Module(_)) => Vec::new(),
            (Resolved::Outside { name: module, .. }, Step::Name(name)) => {
                self.top_level(Some(&module), name, from)
            }
            (end @ Resolved::Outside { .. }, Step::Container) => vec![end],
            // What comes from another Go package cannot have one of our types.
            (
                end @ Resolved::Outside {
                    is_qualified: true, ..
                },
                _,
            ) if self.language == Language::Go => vec![end],
            (Resolved::Outside { name, is_qualified }, Step::Call)
                if name.starts_with(char::is_uppercase) && self.language == Language::Python =>
            {
                vec![Resolved::Outside { name, is_qualified }]
            }
            (Resolved::Outside { .. }, _) => Vec::new(),
            (end @ Resolved::Ours(..), Step::Call) => vec![end],
            (Resolved::Ours(of, _), Step::Container) => vec![Resolved::Ours(of, Contains)],
            (Resolved::Ours(of, _), Step::Base) => self.bases(&of),
            (Resolved::Ours(of, Contains), _) | (Resolved::Ours(of, Either), Step::Element) => {
                vec![Resolved::Ours(of, Either)]
            }
            (Resolved::Ours(of, Is), Step::Element) => {
                let elements = self.bases(&of).into_iter().filter_map(|base| match base {
                    Resolved::Ours(element, Contains) => Some(Resolved::Ours(element, Either)),
                    _ => None,
                });
                elements.collect()
            }
            (Resolved::Ours(of, holding), Step::Name(name)) => match &self.members(&of, name)[..] {
                [] if holding == Either || KEEPING_METHODS.contains(&&**name) => {
                    vec![Resolved::Ours(of, holding)]
                }
                // It is a nested type, or a type that was only taken for a member.
                [] if self.rules.implicit_this && name.starts_with(char::is_uppercase) => {
                    self.top_level(None, name, of.home)
                }
                members => members
                    .iter()
                    .flat_map(|member| self.all(member.access_paths, member.path))
                    .collect(),
            },
        };
        if ends.is_empty() {
            vec![Resolved::Unknown]
        } else {
            ends
        }
    }

    /// Resolves a name that is not a member, as seen from the file `from`. Of several declarations,
    /// the nearest wins.
    fn top_level(&mut self, module: Option<&str>, name: &str, from: &str) -> Vec<Resolved<'a>> {
        let files = self.catalog.files();
        let named =
            module.and_then(|module| files.iter().find(|file| is_module_of(module, &file.path)));
        let mut found = self.search(None, name, named.map_or(from, |file| &file.path));
        found.retain(|(.., declaration)| !matches!(declaration, Declaration::Extension { .. }));
        if let Some(module) = module.filter(|module| !["crate", "super", "self"].contains(module)) {
            let is_there = |(file, all, _): &(&File, &Declarations, _)| {
                let is_by_path = !self.rules.declared_packages && is_module_of(module, &file.path);
                is_by_path || all.package.as_deref() == Some(module)
            };
            if found.iter().any(is_there) {
                found.retain(is_there);
            } else if named.is_none() || self.rules.exact_types {
                // The module may be our own package under its published name, or another package
                // with a definition of the same name.
                let is_in_doubt = !found.is_empty() && !self.rules.exact_types;
                let outside = Resolved::Outside {
                    name: name.into(),
                    is_qualified: true,
                };
                return vec![if is_in_doubt {
                    Resolved::Unknown
                } else {
                    outside
                }];
            }
        }
        if module.is_none() && self.rules.folder_modules {
            found.retain(|(file, ..)| folder(&file.path) == folder(from));
        }
        if module.is_none() && self.rules.declared_packages && found.len() > 1 {
            let opened = self.opened_by(from);
            let is_visible = |(file, all, _): &(&File, &Declarations, _)| {
                file.path == from || all.offers(name, &opened)
            };
            if found.iter().any(is_visible) {
                found.retain(is_visible);
            }
        }
        let Some(nearest) = found
            .iter()
            .map(|(file, ..)| nearness(&file.path, from))
            .max()
        else {
            return vec![Resolved::Outside {
                name: name.into(),
                is_qualified: module.is_some() && named.is_none(),
            }];
        };
        found.retain(|(file, ..)| nearness(&file.path, from) == nearest);
        let ends = found
            .into_iter()
            .flat_map(|(file, _, declaration)| match declaration {
                Declaration::Value(access_paths) => self.all(access_paths, &file.path),
                _ => vec![Resolved::Ours(
                    Type {
                        name: name.into(),
                        home: &file.path,
                    },
                    Holding::Is,
                )],
            });
        let ends: Vec<_> = ends.collect();
        if ends.is_empty() {
            vec![Resolved::Unknown]
        } else {
            ends
        }
    }

    fn opened_by(&self, path: &str) -> BTreeSet<Name> {
        if self.user.path.as_str() == path {
            return packages::opened_by(&self.user.symbols);
        }
        let file = self.catalog.at(path);
        file.map(|all| all.opened.clone()).unwrap_or_default()
    }

    pub fn all(&mut self, access_paths: &AccessPaths, from: &str) -> Vec<Resolved<'a>> {
        self.deeper(|this| {
            access_paths
                .0
                .iter()
                .flat_map(|access_path| this.resolve(access_path, from))
                .collect()
        })
    }

    /// Runs `look` one level deeper, or finds nothing once the depth is at its limit.
    fn deeper<T>(&mut self, look: impl FnOnce(&mut Self) -> Vec<T>) -> Vec<T> {
        self.depth += 1;
        let found = if self.depth <= MAX_DEPTH {
            look(self)
        } else {
            Vec::new()
        };
        self.depth -= 1;
        found
    }

    fn search(
        &mut self,
        owner: Option<&str>,
        name: &str,
        near: &str,
    ) -> Vec<(&'a File, &'a Declarations, &'a Declaration)> {
        self.searches += 1;
        if self.searches > MAX_SEARCHES {
            return Vec::new();
        }
        let files = self.catalog.search(owner, name, near).into_iter();
        files
            .filter_map(|(file, all)| Some((file, all, all.get(owner, name)?)))
            .collect()
    }
}

/// Whether `module` is the file at `path`, or a folder around it.
pub fn is_module_of(module: &str, path: &str) -> bool {
    let plain = |byte| if byte == b'-' { b'_' } else { byte };
    let mut parts = path
        .split('/')
        .map(|part| part.split('.').next().unwrap_or(part));
    parts.any(|part| part.bytes().map(plain).eq(module.bytes().map(plain)))
}
