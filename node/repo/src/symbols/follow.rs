//! Follows a trail through a repository's declarations, to the types that it may end at.

use presence_proto::footprint::Language;

use super::catalog::{Catalog, File, nearness};
use super::declarations::{Declaration, Declarations};
use super::trail::{Step, Trail, Trails};

/// For one warning. Declarations can refer to each other in a circle, and a peer chose the trail.
const MAX_SEARCHES: u32 = 300;
const MAX_DEPTH: u8 = 8;
/// Methods that Rust derives or lends, and that give the same type again.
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

#[derive(Clone, Debug, PartialEq)]
pub enum End<'a> {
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
    /// It came out of a container, and may be another container.
    Either,
}

/// A member, where a type or one of its bases declares it.
pub struct Member<'a> {
    pub owner: Type<'a>,
    pub path: &'a str,
    trails: &'a Trails,
}

pub struct Follower<'a> {
    catalog: &'a Catalog<'a>,
    language: Language,
    searches: u32,
    depth: u8,
}

impl<'a> Follower<'a> {
    pub fn new(catalog: &'a Catalog<'a>, language: Language) -> Self {
        Self {
            catalog,
            language,
            searches: 0,
            depth: 0,
        }
    }

    /// `from` is the file in which the trail starts.
    pub fn follow(&mut self, trail: &Trail, from: &str) -> Vec<End<'a>> {
        let (mut ends, steps) = match &trail.0[..] {
            [Step::Name(first), steps @ ..] => (self.top_level(None, first, from), steps),
            [Step::Module(name), steps @ ..] => (
                vec![End::Outside {
                    name: name.clone(),
                    is_qualified: false,
                }],
                steps,
            ),
            _ => return vec![End::Unknown],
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

    pub fn members(&mut self, of: &Type<'a>, name: &str) -> Vec<Member<'a>> {
        let declared = self
            .search(Some(&of.name), name, of.home)
            .into_iter()
            .filter(|(file, all, _)| {
                // Another type may have the same name.
                match self.language {
                    Language::Go => folder(&file.path) == folder(of.home),
                    Language::Rust => {
                        file.path == of.home
                            || !matches!(all.get(None, &of.name), Some(Declaration::Type { .. }))
                    }
                    _ => file.path == of.home,
                }
            });
        let own: Vec<_> = declared
            .filter_map(|(file, _, declaration)| match declaration {
                Declaration::Value(trails) => Some(Member {
                    owner: of.clone(),
                    path: &file.path,
                    trails,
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
                End::Ours(base, Holding::Is) if base != by => this.members(base, name),
                _ => Vec::new(),
            });
            members.collect()
        })
    }

    fn bases(&mut self, of: &Type<'a>) -> Vec<End<'a>> {
        let mut ends = Vec::new();
        for (file, _, declaration) in self.search(None, &of.name, of.home) {
            match declaration {
                Declaration::Type { bases } if file.path == of.home => {
                    ends.extend(self.all(bases, of.home))
                }
                Declaration::Extension { bases } => ends.extend(self.all(bases, &file.path)),
                _ => {}
            }
        }
        ends
    }

    fn step(&mut self, end: End<'a>, step: &Step, from: &str) -> Vec<End<'a>> {
        use Holding::{Contains, Either, Is};
        let ends = match (end, step) {
            (End::Unknown, _) | (_, Step::Module(_)) => Vec::new(),
            (End::Outside { name: module, .. }, Step::Name(name)) => {
                self.top_level(Some(&module), name, from)
            }
            (end @ End::Outside { .. }, Step::Container) => vec![end],
            // Another package of Go does not know our types.
            (
                end @ End::Outside {
                    is_qualified: true, ..
                },
                _,
            ) if self.language == Language::Go => vec![end],
            (End::Outside { name, is_qualified }, Step::Call)
                if name.starts_with(char::is_uppercase) && self.language == Language::Python =>
            {
                vec![End::Outside { name, is_qualified }]
            }
            (End::Outside { .. }, _) => Vec::new(),
            (end @ End::Ours(..), Step::Call) => vec![end],
            (End::Ours(of, _), Step::Container) => vec![End::Ours(of, Contains)],
            (End::Ours(of, _), Step::Base) => self.bases(&of),
            (End::Ours(of, Contains), _) | (End::Ours(of, Either), Step::Element) => {
                vec![End::Ours(of, Either)]
            }
            (End::Ours(of, Is), Step::Element) => {
                let elements = self.bases(&of).into_iter().filter_map(|base| match base {
                    End::Ours(element, Contains) => Some(End::Ours(element, Either)),
                    _ => None,
                });
                elements.collect()
            }
            (End::Ours(of, holding), Step::Name(name)) => match &self.members(&of, name)[..] {
                [] if holding == Either || KEEPING_METHODS.contains(&&**name) => {
                    vec![End::Ours(of, holding)]
                }
                members => members
                    .iter()
                    .flat_map(|member| self.all(member.trails, member.path))
                    .collect(),
            },
        };
        if ends.is_empty() {
            vec![End::Unknown]
        } else {
            ends
        }
    }

    fn top_level(&mut self, module: Option<&str>, name: &str, from: &str) -> Vec<End<'a>> {
        let files = self.catalog.files();
        let named = module.and_then(|module| files.iter().find(|file| names(module, &file.path)));
        let mut found = self.search(None, name, named.map_or(from, |file| &file.path));
        found.retain(|(.., declaration)| !matches!(declaration, Declaration::Extension { .. }));
        if let Some(module) = module.filter(|module| !["crate", "super", "self"].contains(module)) {
            let is_there = |(file, all, _): &(&File, &Declarations, _)| {
                names(module, &file.path) || all.package.as_deref() == Some(module)
            };
            if found.iter().any(is_there) {
                found.retain(is_there);
            } else if named.is_none() || self.language == Language::Go {
                // It may be our own package under its published name, or a namesake in another.
                let is_in_doubt = !found.is_empty() && self.language != Language::Go;
                let outside = End::Outside {
                    name: name.into(),
                    is_qualified: true,
                };
                return vec![if is_in_doubt { End::Unknown } else { outside }];
            }
        }
        let Some(nearest) = found
            .iter()
            .map(|(file, ..)| nearness(&file.path, from))
            .max()
        else {
            return vec![End::Outside {
                name: name.into(),
                is_qualified: module.is_some() && named.is_none(),
            }];
        };
        found.retain(|(file, ..)| nearness(&file.path, from) == nearest);
        let ends = found
            .into_iter()
            .flat_map(|(file, _, declaration)| match declaration {
                Declaration::Value(trails) => self.all(trails, &file.path),
                _ => vec![End::Ours(
                    Type {
                        name: name.into(),
                        home: &file.path,
                    },
                    Holding::Is,
                )],
            });
        let ends: Vec<_> = ends.collect();
        if ends.is_empty() {
            vec![End::Unknown]
        } else {
            ends
        }
    }

    fn all(&mut self, trails: &Trails, from: &str) -> Vec<End<'a>> {
        self.deeper(|this| {
            trails
                .0
                .iter()
                .flat_map(|trail| this.follow(trail, from))
                .collect()
        })
    }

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

fn folder(path: &str) -> &str {
    path.rsplit_once('/').map_or("", |(folder, _)| folder)
}

/// Whether `module` is the file at `path`, or a folder around it.
pub fn names(module: &str, path: &str) -> bool {
    let plain = |byte| if byte == b'-' { b'_' } else { byte };
    let mut parts = path
        .split('/')
        .map(|part| part.split('.').next().unwrap_or(part));
    parts.any(|part| part.bytes().map(plain).eq(module.bytes().map(plain)))
}
