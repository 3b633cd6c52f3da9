//! Tells from the words of a change whether it can clash with our work, so that most files of other
//! branches are never parsed.
//!
//! Every clash is about one name, which one side stops providing, demands or takes, and the other
//! starts to rely on. Our own names come from a parse. Theirs must be among the words of the
//! statements that they change, or of the heads of the blocks around those.

use std::collections::{HashMap, HashSet};

use presence_proto::footprint::{
    ChangedFile, Digest, Fact, Footprint, Language, Part, Reach, Route, Symbols,
};

use super::modules::{Fit, fit, last_segment, module_of};
use super::signature::hash;
use super::statements::{Statement, Statements};
use super::{Analysis, Grammar, packages, words};

/// The words of the change to one file, as sorted hashes.
#[derive(Debug, Default)]
pub struct ChangedWords {
    /// The names that the change may start to rely on.
    mentioned: Box<[Word]>,
    /// The names whose definitions it may have changed.
    reshaped: Box<[Word]>,
    /// The names that it may stop passing on, which matter only to code that imports them from here.
    withdrawn: Box<[Word]>,
    /// The names that it may give a new home.
    declared: Box<[Word]>,
    /// The parts that it may list, and those of the types that it changes. By these a list is
    /// matched with a type that it does not name.
    parts: Box<[Digest]>,
    /// Those of `parts` that may be in the declaration of a type.
    members: Box<[Digest]>,
}

/// Two words with one hash cost only a parse.
type Word = u32;

fn hashes(text: &[u8]) -> impl Iterator<Item = Word> {
    words(text).map(|word| hash(word) as Word)
}

impl ChangedWords {
    /// A file that is added or deleted has an empty version.
    pub fn of(path: &str, before: &[u8], after: &[u8]) -> Self {
        let split = |source| Statements::of(Language::of(path)?, source);
        let mut mentioned = Vec::new();
        let mut reshaped = Vec::new();
        let mut declared = Vec::new();
        let mut withdrawn = Vec::new();
        let mut parts = Vec::new();
        let mut members = Vec::new();
        if let (Some(old), Some(new)) = (split(before), split(after)) {
            for (version, other, is_old) in [(&old, &new, true), (&new, &old, false)] {
                let changed = only_in(version, other);
                for at in with_heads(version, changed.iter().copied()) {
                    mentioned.extend(version.words(at).flat_map(hashes));
                }
                parts.extend(parts_around(version, &changed));
                let mut outer = changed.clone();
                outer.retain(|at| !version.all[*at].is_in_function);
                let declarations = outer.iter().copied();
                let declarations = declarations.filter(|at| !version.is_expression(*at));
                members.extend(parts_around(version, &Vec::from_iter(declarations)));
                if is_old {
                    reshaped.extend(changed.iter().filter_map(|at| field_in(version, *at)));
                } else {
                    declared.extend(
                        outer
                            .iter()
                            .flat_map(|at| version.words(*at))
                            .flat_map(hashes),
                    );
                    // A new member breaks nothing by its own name, but may be required of its type.
                    if outer
                        .iter()
                        .any(|at| version.words(*at).any(|word| word == b"required"))
                    {
                        reshaped.extend(hashes(b"required"));
                    }
                    outer = outer
                        .iter()
                        .filter_map(|at| version.all[*at].head)
                        .collect();
                    outer.retain(|head| changed.binary_search(head).is_err());
                }
                let still_imported = imported(other);
                for at in with_heads(version, outer.into_iter()) {
                    if version.is_top_level_import(at) || version.is_expression(at) {
                        let lost = version.words(at).filter(|it| !still_imported.contains(it));
                        withdrawn.extend(lost.flat_map(hashes));
                    } else {
                        reshaped.extend(version.defined_words(at).into_iter().flat_map(hashes));
                    }
                }
            }
        } else {
            mentioned.extend(hashes(before).chain(hashes(after)));
            reshaped.clone_from(&mentioned);
            declared.extend(hashes(after));
            parts.extend(digests(before).chain(digests(after)));
            members.clone_from(&parts);
        }
        // A component's props may be called just that, in a file that is named after it.
        if after.is_empty() || hashes(b"Props").any(|props| reshaped.contains(&props)) {
            reshaped.extend(module_names(path));
        }
        if before.is_empty() {
            declared.extend(module_names(path));
        }
        Self {
            declared: sorted(declared),
            withdrawn: sorted(withdrawn),
            parts: sorted(parts),
            members: sorted(members),
            mentioned: sorted(mentioned),
            reshaped: sorted(reshaped),
        }
    }

    /// Whether the change may show that `other` breaks less than it seems to. It may rename a type
    /// that a signature has stopped naming, or take in a definition or a module that has left.
    /// With `ours`, only those count that we rely on.
    pub fn may_explain(&self, other: &Analysis, ours: Option<&OurNames>) -> bool {
        let mut types = other.lost_tokens().map(|name| name as Word);
        let names = other.lost_names().flat_map(|name| hashes(name.as_bytes()));
        let mut names = names.filter(|name| ours.is_none_or(|ours| ours.relied_on.contains(name)));
        types.any(|name| self.reshaped.binary_search(&name).is_ok())
            || names.any(|name| self.declared.binary_search(&name).is_ok())
    }
}

fn count_among(parts: &[Digest], wanted: &[Digest]) -> usize {
    let is_here = |part: &&Digest| parts.binary_search(part).is_ok();
    wanted.iter().filter(is_here).count()
}

/// The field that a statement such as `self.name = value` may declare.
fn field_in(version: &Statements, at: usize) -> Option<Word> {
    hashes(version.text(at).strip_prefix(b"self.")?).next()
}

/// The digests of the names in a text. A name in a string may have a hyphen.
fn digests(text: &[u8]) -> impl Iterator<Item = Digest> {
    let is_separator = |byte: &u8| {
        byte.is_ascii() && !byte.is_ascii_alphanumeric() && !matches!(byte, b'_' | b'$' | b'-')
    };
    let names = text.split(is_separator).filter(|name| !name.is_empty());
    names.map(|name| Digest::of([name]))
}

/// The names in the `changed` statements, and in the other members of the types that these are in.
fn parts_around(version: &Statements, changed: &[usize]) -> Vec<Digest> {
    let members = changed.iter().map(|at| &version.all[*at]);
    let members = members.filter(|statement| !statement.is_in_function);
    // The members of a union are declared elsewhere in the file.
    let is_union = |statement: &Statement| {
        let text = &version.code[statement.text.clone()];
        text.contains(&b'|') && words(text).take(2).any(|word| word == b"type")
    };
    if members.clone().any(is_union) {
        return digests(&version.code).collect();
    }
    let types: HashSet<_> = members.filter_map(|statement| statement.head).collect();
    let mut parts = Vec::new();
    for (at, statement) in version.all.iter().enumerate() {
        let is_member = statement.head.is_some_and(|head| types.contains(&head));
        if is_member || changed.binary_search(&at).is_ok() {
            parts.extend(digests(version.text(at)));
        }
    }
    parts
}

/// The indices of the statements that `version` has more often than `other`, in order.
fn only_in(version: &Statements, other: &Statements) -> Vec<usize> {
    let digests = |of: &Statements| {
        let mut digests: Vec<_> = of.all.iter().map(|statement| statement.digest).collect();
        digests.sort_unstable();
        digests
    };
    let count = |digests: &[u64], digest| {
        digests.partition_point(|other| *other <= digest)
            - digests.partition_point(|other| *other < digest)
    };
    let here = digests(version);
    let there = digests(other);
    let is_changed = |at: &usize| {
        let digest = version.all[*at].digest;
        count(&here, digest) > count(&there, digest)
    };
    (0..version.all.len()).filter(is_changed).collect()
}

/// The indices of some statements and of their heads.
fn with_heads(version: &Statements, chosen: impl Iterator<Item = usize>) -> HashSet<usize> {
    let mut found = HashSet::new();
    for first in chosen {
        let mut next = Some(first);
        while let Some(at) = next.filter(|at| found.insert(*at)) {
            next = version.all[at].head;
        }
    }
    found
}

/// The words that a file imports at its top level, and under their own names.
fn imported(version: &Statements) -> HashSet<&[u8]> {
    let is_plain_import = |at: &usize| {
        version.is_top_level_import(*at) && version.words(*at).all(|word| word != b"as")
    };
    let imports = (0..version.all.len()).filter(is_plain_import);
    imports.flat_map(|at| version.words(at)).collect()
}

fn sorted<T: Ord>(mut words: Vec<T>) -> Box<[T]> {
    words.sort_unstable();
    words.dedup();
    words.into()
}

/// A module is named after its file, or after its folder as with `index.ts`.
fn module_names(path: &str) -> impl Iterator<Item = Word> {
    let stems = path.rsplit('/').filter_map(|name| name.split('.').next());
    stems.take(2).flat_map(|stem| hashes(stem.as_bytes()))
}

/// The names over which our work can clash with another side's.
#[derive(Default)]
pub struct OurNames<'a> {
    /// We stop providing these, demand more of them, or take them.
    changed: HashSet<Word>,
    relied_on: HashSet<Word>,
    /// The parts that our types had before we demanded more.
    demanded: Vec<&'a [Digest]>,
    /// The parts that we list without naming their type.
    listed: Vec<&'a [Digest]>,
    /// The methods of our new classes. Any ancestor may give one of them a new shape.
    implemented: Vec<&'a [Digest]>,
    /// Within one file, the two sides can also clash over imports and local names.
    files: HashMap<&'a str, &'a Symbols>,
    languages: Vec<Language>,
}

impl<'a> OurNames<'a> {
    pub fn of(footprint: &'a Footprint) -> Self {
        let mut names = Self::default();
        for file in footprint.files() {
            // A file whose parse is still due is marked as cut, but has no names to search for yet.
            let symbols = &file.symbols;
            if symbols.broken().len() + symbols.used().len() + symbols.facts().len() > 0 {
                names.add(file);
            }
        }
        names
    }

    fn add(&mut self, ChangedFile { path, symbols, .. }: &'a ChangedFile) {
        self.files.insert(path, symbols);
        let language = Language::of(path).filter(|it| !self.languages.contains(it));
        self.languages.extend(language);
        for broken in symbols.broken() {
            self.changed
                .extend(hashes(broken.definition.name.as_bytes()));
        }
        for used in symbols.used() {
            self.relied_on.extend(hashes(used.name.as_bytes()));
        }
        // A type can leave a package by a change that names only the package.
        let opened = packages::opened_by(symbols);
        self.relied_on
            .extend(opened.iter().flat_map(|name| hashes(name.as_bytes())));
        let has_heirs = Grammar::of(path).is_some_and(|grammar| grammar.rules.declared_packages);
        let inherits_methods = has_heirs || Language::of(path) == Some(Language::TypeScript);
        for fact in symbols.facts() {
            // A class need not name the type from which it inherits a required part.
            match fact {
                Fact::Demands {
                    part: Part::Method, ..
                } if inherits_methods => self.changed.extend(hashes(b"class new")),
                Fact::Lists {
                    part: Part::Method,
                    of: Some(_),
                    names,
                    ..
                } => {
                    self.implemented.push(names);
                    if inherits_methods {
                        self.relied_on.extend(hashes(b"interface abstract"));
                    }
                }
                Fact::Demands {
                    part: Part::Field, ..
                } if has_heirs => self.changed.extend(hashes(b"new")),
                Fact::Lists {
                    part: Part::Field, ..
                } if has_heirs => self.relied_on.extend(hashes(b"required")),
                _ => {}
            }
            match fact {
                Fact::Takes {
                    reach: Reach::File, ..
                } => {}
                Fact::Hides { definition, .. }
                | Fact::Moves(definition)
                | Fact::Takes { definition, .. } => {
                    self.changed.extend(hashes(definition.name.as_bytes()));
                }
                Fact::Demands { of, before, .. } => {
                    self.changed.extend(hashes(of.as_bytes()));
                    if let Some(component) = of.strip_suffix("Props") {
                        self.changed
                            .extend(hashes(component.as_bytes()).chain(module_names(path)));
                    }
                    self.demanded.push(before);
                }
                Fact::Lists {
                    of: None, names, ..
                } => self.listed.push(names),
                Fact::Withdraws { names, .. } => {
                    let names = names.iter().flat_map(|name| hashes(name.as_bytes()));
                    self.changed.extend(names);
                }
                Fact::RemovesModule { module, .. } => self.changed.extend(module_names(module)),
                Fact::Imports { module, names, .. } => {
                    let names = names.iter().flat_map(|name| hashes(name.as_bytes()));
                    self.relied_on.extend(names.chain(module_names(module)));
                }
                Fact::Lists { of, .. } => {
                    let of = of.as_deref().unwrap_or_default();
                    self.relied_on
                        .extend(hashes(format!("{of} {of}Props").as_bytes()));
                }
                // The others clash only within one file, or are no names in code.
                _ => {}
            }
        }
    }

    pub fn is_empty(&self) -> bool {
        self.files.is_empty()
    }

    /// Whether the other side's change to `path` must be parsed to rule out a clash.
    pub fn may_clash_with(&self, path: &str, theirs: &ChangedWords) -> bool {
        let has_any = |words: &[Word], names: &HashSet<Word>| {
            !names.is_empty() && words.iter().any(|word| names.contains(word))
        };
        if Language::of(path).is_none_or(|language| !self.languages.contains(&language)) {
            return false;
        }
        let lists_all = |parts: &&[Digest]| count_among(&theirs.parts, parts) >= parts.len().max(2);
        let declares_some = |parts: &&[Digest]| count_among(&theirs.members, parts) >= 2;
        let declares_any = |parts: &&[Digest]| count_among(&theirs.members, parts) >= 1;
        self.files.contains_key(path)
            || has_any(&theirs.mentioned, &self.changed)
            || has_any(&theirs.reshaped, &self.relied_on)
            || (has_any(&theirs.withdrawn, &self.relied_on) && self.imports_from(path))
            || self.demanded.iter().any(lists_all)
            || self.listed.iter().any(declares_some)
            || self.implemented.iter().any(declares_any)
    }

    /// Whether our new code takes any name from the module to which `path` belongs.
    fn imports_from(&self, path: &str) -> bool {
        let Some(grammar) = Grammar::of(path) else {
            return false;
        };
        let module = module_of(path, &grammar.rules);
        let qualified = Route::Through(last_segment(module).into());
        self.files.iter().any(|(importer, symbols)| {
            let is_import = |fact: &Fact| match fact {
                Fact::Imports { module: import, .. } => fit(import, importer, module) != Fit::No,
                _ => false,
            };
            symbols.facts().iter().any(is_import)
                || symbols.used().iter().any(|used| used.route == qualified)
        })
    }
}

#[cfg(test)]
mod tests {
    use presence_proto::footprint::{Change, Tips};

    use super::*;
    use crate::symbols::{analyse, settle};

    /// Each case is a path, a text with `OLD|NEW` between `«` and `»`, a name that the change
    /// reshapes, and one that it does not.
    const CASES: &[[&str; 4]] = &[
        [
            "a.rs",
            "fn f(\na: u8,\n«|b: u8,»\n) {}\nfn g() {}",
            "f",
            "g",
        ],
        [
            "a.rs",
            "fn f<T>()\n -> «A|B»\nwhere T: X,\n{ g('{') }",
            "f",
            "g",
        ],
        [
            "a.rs",
            "enum E { A, «|B» }\nfn g<'a>(x: &'a str) {}",
            "E",
            "g",
        ],
        ["a.rs", "trait T { fn a(); «|fn b();» }", "T", "a"],
        [
            "a.rs",
            "«|/*» fn f() {} «|*/» fn g() { r#\"\"}\"#; }",
            "f",
            "g",
        ],
        [
            "a.rs",
            "fn f() { «g|h»() } const C: «u8|u16» = 1;",
            "C",
            "g",
        ],
        [
            "a.py",
            "class C:\n  '''\n(\n'''\n  def __init__(s«|, a»):\n    g()\n",
            "C",
            "g",
        ],
        ["a.py", "def f():\n  «g|h»()\n\n«X|Y» = 1\n", "X", "g"],
        [
            "a.py",
            "class C:\n  «|@abstractmethod»\n  def f(s):\n    g()\n",
            "f",
            "g",
        ],
        [
            "a.ts",
            "const r = /[{]/\nfunction f(a = () => {}, b: «A|B») {}",
            "f",
            "r",
        ],
        ["a.ts", "function f(): { a: «A|B» } { g() }", "f", "g"],
        ["a.ts", "class C {\n m() { «g|h»() }\n «|x: T»\n}", "C", "g"],
        ["a.py", "class C:\n  «a|b»: int = f()\n", "a", "int"],
        ["a.py", "@mark\ndef f(«a|b»):\n  pass\n", "f", "mark"],
        [
            "a.go",
            "type E struct {\n «from|a» int\n b int\n}",
            "from",
            "b",
        ],
        ["a.ts", "class C {\n «import|a»() { g() }\n}", "import", "g"],
        ["a.py", "«use|a» = 1\nb = 2\n", "use", "b"],
        ["a.rs", "#[test]\nfn «f|g»() {}", "f", "test"],
        ["a.ts", "«test(() => {})|»\nconst «a|b» = 1", "a", "test"],
        ["a.ts", "const a = f({ x: 1 }), «b|c» = 2", "b", "x"],
        ["a.py", "def f(a: T«|, b») -> R:\n  pass\n", "f", "T"],
        ["a.rs", "impl S { fn f() -> «A|B» {} }", "f", "S"],
        ["a.go", "type S struct {\n A int\n «B|C» int\n}", "B", "A"],
    ];

    fn versions(text: &str) -> [String; 2] {
        [0, 1].map(|side| {
            let parts = text.split(['«', '»']).enumerate();
            let choose = |(at, part): (usize, &str)| match at % 2 {
                0 => part.to_owned(),
                _ => part.split('|').nth(side).unwrap().to_owned(),
            };
            parts.map(choose).collect()
        })
    }

    fn skim(path: &str, text: &str) -> ChangedWords {
        let [before, after] = versions(text);
        ChangedWords::of(path, before.as_bytes(), after.as_bytes())
    }

    fn has(words: &[Word], name: &str) -> bool {
        hashes(name.as_bytes()).all(|name| words.contains(&name))
    }

    #[test]
    fn a_change_reshapes_the_definitions_around_it_unless_it_is_in_a_body() {
        for [path, text, reshaped, intact] in CASES {
            let words = skim(path, text);
            assert!(has(&words.reshaped, reshaped), "{text}");
            assert!(!has(&words.reshaped, intact), "{text}");
        }
    }

    #[test]
    fn an_import_that_goes_is_withdrawn_and_reshapes_nothing() {
        let words = skim("a.py", "from a import «x, y|y»\n");
        assert!(has(&words.withdrawn, "x"));
        assert!(!has(&words.withdrawn, "y") && words.reshaped.is_empty());
    }

    #[test]
    fn a_class_and_a_change_to_a_distant_ancestor_are_parsed_for_each_other() {
        let cases = [
            (
                "ts",
                "export interface Base { a(): void; «|b(): void» }",
                "«|class C implements Sub { c() {} }»",
            ),
            (
                "py",
                "class Base(ABC):\n  @abstractmethod\n  def run(self«|, n»): ...\n",
                "«|class C(Sub):\n  def run(self):\n    pass\n»",
            ),
        ];
        for (extension, base, class) in cases {
            let [here, there] = ["here", "there"].map(|name| format!("{name}.{extension}"));
            for (ours, theirs) in [(base, class), (class, base)] {
                let [before, after] = versions(ours);
                let analysis = analyse(&here, before.as_bytes(), after.as_bytes()).unwrap();
                let file = ChangedFile {
                    path: here.as_str().into(),
                    committed: false,
                    change: Change::Unknown,
                    symbols: settle([&analysis].into_iter()).next().unwrap(),
                };
                let footprint = Footprint::new(Tips::default(), vec![file], 0);
                let words = skim(&there, theirs);
                assert!(
                    OurNames::of(&footprint).may_clash_with(&there, &words),
                    "{ours}"
                );
            }
        }
    }

    #[test]
    fn new_code_mentions_its_words_and_the_type_around_it() {
        let words = skim("a.rs", "impl S { fn f() { old(); «|Self { a: new() }» } }");
        assert!(has(&words.mentioned, "S new"));
        assert!(!has(&words.mentioned, "old"));
    }

    #[test]
    fn every_word_counts_in_a_file_whose_brackets_do_not_match() {
        let words = skim("a.rs", "fn f() { «a|b»( } fn g() {}");
        assert!(has(&words.reshaped, "f g"));
    }
}
