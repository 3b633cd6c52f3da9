//! Facts: what the change to one file stops providing, newly demands or takes, and what it adds
//! that may rely on those things. A fact holds names and no source.
//!
//! A footprint's encoding has no room for them, so they travel beside it, as [`Facts`].

use bytes::Bytes;
use serde::{Deserialize, Serialize};

use super::{Definition, Digest, Footprint, Taken};
use crate::record::encode;
use crate::text::{Name, RepoPath};
use crate::unmerged::Break;

/// The variants and their order are the wire format: only append. A reader skips those that it
/// does not know.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Fact {
    /// What became of a definition that the file's symbols list as broken.
    Breaks { name: Name, how: Break },
    /// The definition can now be used only within this reach.
    Hides {
        definition: Definition,
        reach: Reach,
    },
    /// The file no longer imports this name.
    DropsImport(Name),
    /// New code in the file relies on an import that the file already had.
    UsesImport(Name),
    /// The file was the module at this path, and is gone. A module's path has no extension.
    RemovesModule {
        module: RepoPath,
        /// The names that others could import from it.
        names: Vec<Digest>,
    },
    /// Beyond `reach`, the module no longer has these names to import, though another module may.
    Withdraws {
        module: RepoPath,
        names: Vec<Name>,
        reach: Reach,
    },
    /// The file starts to import a module, or further names from it.
    Imports {
        /// The path starts with `/` if it is known from the root of the repository.
        module: RepoPath,
        names: Vec<Name>,
        /// The change does more than add names to a statement that was there.
        is_new_statement: bool,
    },
    /// The type `of` gains parts that all code which lists its parts must name, or changes the
    /// signature of one.
    Demands {
        part: Part,
        of: Name,
        names: Vec<Name>,
        /// The names that such code had to list before.
        before: Vec<Digest>,
        /// The type's other members, which such code may list too.
        optional: Vec<Digest>,
    },
    /// New code lists the parts of a type, and makes no allowance for others.
    Lists {
        part: Part,
        /// The type, if the code names it.
        of: Option<Name>,
        /// The file itself defines that type.
        is_local: bool,
        names: Vec<Digest>,
        /// How many parts are given by position.
        unnamed: u32,
    },
    /// The file gains a name that its scope can hold only once.
    Takes {
        definition: Definition,
        /// The files that share the scope.
        reach: Reach,
        /// It tells apart the scopes and the overloads that may share a name.
        scope: Digest,
        /// The old lines before the addition, and those after it.
        place: [Digest; 2],
    },
    /// The file takes a key, a number or a parent migration.
    Taken(Taken),
    /// The file's type is now in another of the packages that Java and C# declare.
    Moves(Definition),
}

/// The code in which a name can be used.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum Reach {
    File,
    /// The file and the modules inside its own, as for a private item of Rust.
    Module,
    /// The files of one folder, as for a package of Go or Java.
    Folder,
    /// A crate or an assembly.
    Project,
    Everywhere,
}

/// A kind of part that a type can have, and that other code must list in full.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum Part {
    /// A literal or a construction lists the required fields.
    Field,
    /// A match lists the variants.
    Variant,
    /// An implementation lists the required methods.
    Method,
}

impl Fact {
    /// Whether this is an import, in the file `importer`, of a path that `matches`.
    fn imports_any(&self, importer: &str, matches: impl Fn(&str) -> bool) -> bool {
        let Self::Imports { module, .. } = self else {
            return false;
        };
        let module = module.trim_start_matches('/');
        let extension = importer.rsplit('.').next().unwrap_or_default();
        !module.is_empty() && (matches(module) || matches(&format!("{module}.{extension}")))
    }

    /// Whether the fact tells of new code that relies on something. Such facts are many, and each
    /// seldom matters.
    fn is_routine(&self) -> bool {
        matches!(
            self,
            Self::UsesImport(_) | Self::Imports { .. } | Self::Lists { .. } | Self::Takes { .. }
        )
    }
}

/// The facts of one footprint, cut to a size. It is the body of
/// [`Tag::FACTS`](crate::addition::Tag::FACTS).
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Facts {
    /// Each fact is encoded by itself, so that an unknown one can be skipped. A path may repeat.
    files: Vec<(RepoPath, Vec<Bytes>)>,
    /// Some facts did not fit.
    is_cut: bool,
}

/// This covers the length that is written in front of a text or a list.
const LENGTH_BYTES: usize = 3;

impl Facts {
    /// Takes as many of the footprint's facts as fit in `max_bytes`, the routine ones last. An import
    /// is left out if it would give away a path that `is_private`.
    pub fn of(footprint: &Footprint, max_bytes: usize, is_private: impl Fn(&str) -> bool) -> Self {
        let mut facts = Self::default();
        let mut bytes = 2 * LENGTH_BYTES;
        for is_routine in [false, true] {
            for file in footprint.files() {
                let all = file.symbols.facts().iter();
                let wanted = all.filter(|fact| {
                    fact.is_routine() == is_routine && !fact.imports_any(&file.path, &is_private)
                });
                let encoded: Vec<Bytes> = wanted.map(|fact| encode(fact).into()).collect();
                if encoded.is_empty() {
                    continue;
                }
                let entry = (file.path.clone(), encoded);
                bytes += encode(&entry).len();
                if bytes > max_bytes {
                    facts.is_cut = true;
                    return facts;
                }
                facts.files.push(entry);
            }
        }
        facts
    }

    pub fn is_empty(&self) -> bool {
        self.files.is_empty() && !self.is_cut
    }

    pub fn is_cut(&self) -> bool {
        self.is_cut
    }

    /// The facts that this version knows, each with its file.
    pub fn iter(&self) -> impl Iterator<Item = (&RepoPath, Fact)> {
        self.files.iter().flat_map(|(path, facts)| {
            let known = facts
                .iter()
                .filter_map(|fact| postcard::from_bytes(fact).ok());
            known.map(move |fact| (path, fact))
        })
    }

    pub fn encode(&self) -> Bytes {
        encode(self).into()
    }

    /// A body that cannot be read counts as cut, since its facts are missing.
    pub fn decode(bytes: &[u8]) -> Self {
        postcard::from_bytes(bytes).unwrap_or(Self {
            files: Vec::new(),
            is_cut: true,
        })
    }
}
