//! What the second side of a pair adds: copies of the program's own code, and matches and
//! implementations of its types.

use presence_proto::footprint::Language;
use rand::rngs::StdRng;
use rand::seq::{IndexedRandom, SliceRandom};

use super::sites::{Role, Site, folder, line_of, module, renamed, words};

const FUNCTIONS: usize = 100;
/// The number of additions of each other form.
const OTHERS: usize = 25;
const MIN_LINES: usize = 5;
/// A longer class or file is not copied, since every run of the checker would have to read it.
const MAX_COPIED_BYTES: usize = 10_000;

#[derive(Clone, Copy, PartialEq)]
pub enum Form {
    Function,
    Implementation,
    Match,
    Construction,
    Import,
}

/// Whole lines that are put into a file, which may be new.
#[derive(Clone)]
pub struct Addition<'a> {
    pub form: Form,
    /// What the lines were made from.
    pub site: &'a Site<'a>,
    pub path: String,
    /// The line that they are put in front of, counted from 0.
    pub at: usize,
    pub text: String,
}

impl<'a> Addition<'a> {
    /// Draws the additions of every form. The checker has yet to drop those that are invalid.
    pub fn draw(sites: &'a [Site<'a>], rng: &mut StdRng) -> Vec<Self> {
        let mut shuffled: Vec<_> = sites.iter().collect();
        shuffled.shuffle(rng);
        // A short function uses little, and only a class with a contract can fail to meet one.
        let contracts: Vec<_> = sites.iter().filter(|site| site.is_contract()).collect();
        shuffled.sort_by_cached_key(|site| match site.role {
            Role::Function => site.lines().len() < MIN_LINES,
            Role::Type => !contracts
                .iter()
                .any(|contract| site.implements(contract.name())),
            _ => false,
        });
        let with = |role| {
            shuffled
                .iter()
                .copied()
                .filter(move |site| site.role == role)
        };
        let functions = with(Role::Function).filter(|site| site.body.is_some());
        let copy = |site: &'a Site| Self::copy(site, &format!("{}_copy", site.name()));
        let mut all: Vec<_> = functions.take(FUNCTIONS).map(copy).collect();
        let implementations = with(Role::Type).filter_map(|site| Self::implementation(site, sites));
        all.extend(implementations.take(OTHERS));
        let enums = with(Role::Type).filter(|site| site.is_enum());
        all.extend(
            enums
                .flat_map(|site| Self::matches(site, sites))
                .take(OTHERS),
        );
        let imports = with(Role::Import).filter_map(|site| Self::import(site, sites, rng));
        all.extend(imports.take(OTHERS));
        let constructions = with(Role::Type).flat_map(|site| Self::constructions(site, sites));
        all.extend(constructions.take(OTHERS));
        all
    }

    pub fn below(form: Form, site: &'a Site, text: &str) -> Self {
        Self {
            form,
            site,
            path: site.path.into(),
            at: site.lines().end,
            text: format!("{}{text}\n", site.indent()),
        }
    }

    /// A function written again under another name, which adds a use of all that it uses.
    pub fn copy(site: &'a Site, name: &str) -> Self {
        let before = &site.source[site.whole.start..site.name.start];
        let after = &site.source[site.name.end..site.whole.end];
        // Under its new name it overrides nothing.
        let before = before.replace("@Override", "").replace("override ", "");
        Self::below(Form::Function, site, &format!("{before}{name}{after}"))
    }

    /// A copy of a class. Rust and Go get a new type with a stub for each method of a contract.
    fn implementation(site: &'a Site, sites: &[Site]) -> Option<Self> {
        let name = site.name();
        let copy = format!("{name}Copy");
        let is_demanded = |it: &&Site| it.role == Role::Signature && site.contains(it);
        let signatures = sites.iter().filter(is_demanded).map(Site::text);
        let text = match site.language {
            Language::Rust | Language::Go if !site.is_contract() => return None,
            Language::Rust => {
                let types = site.body().lines().filter_map(|line| {
                    let name = words(line.trim().strip_prefix("type ")?).next()?;
                    Some(format!("type {name} = Vec<u8>;\n"))
                });
                let stubs =
                    signatures.map(|it| format!("{} {{ todo!() }}\n", it.trim_end_matches(';')));
                let items: String = types.chain(stubs).collect();
                format!("struct {copy};\nimpl {name} for {copy} {{\n{items}}}")
            }
            Language::Go => {
                let stubs = signatures.map(|it| format!("func ({copy}) {it} {{ panic(0) }}\n"));
                let stubs: String = stubs.collect();
                format!("type {copy} struct{{}}\n{stubs}var _ {name} = {copy}{{}}")
            }
            _ if !site.kind.contains("class") || site.text().len() > MAX_COPIED_BYTES => {
                return None;
            }
            Language::Java | Language::CSharp if site.is_outermost => {
                return Self::copy_of_file(site, &copy);
            }
            // Only a construction shows that a Python class is still abstract.
            Language::Python => {
                let class = renamed(site.text(), name, &copy);
                format!("{class}\n{}{copy}(*[])", site.indent())
            }
            _ => renamed(site.text(), name, &copy),
        };
        Some(Self::below(Form::Implementation, site, &text))
    }

    fn copy_of_file(class: &'a Site, name: &str) -> Option<Self> {
        let (_, ending) = class.path.rsplit_once('.')?;
        Some(Self {
            form: Form::Implementation,
            site: class,
            path: format!("{}/{name}.{ending}", folder(class.path)),
            at: 0,
            text: renamed(class.source, class.name(), name) + "\n",
        })
    }

    /// Functions with an arm for each variant: one with no more, one with an arm for the rest, and
    /// where that is the custom, one that asserts that there is no rest.
    fn matches(site: &'a Site, sites: &[Site]) -> Vec<Self> {
        let name = site.name();
        let role = match site.language {
            Language::Python => Role::Value,
            _ => Role::Variant,
        };
        let inside = sites
            .iter()
            .filter(|it| it.role == role && site.contains(it));
        let mut variants: Vec<_> = inside.map(|it| it.name().to_owned()).collect();
        if site.language == Language::TypeScript {
            let parts = site.body().split(['|', ',', '{', '}']).map(str::trim);
            let case = |part| match words(part).next() {
                Some(_) if site.is_union() => Some(part.to_owned()),
                first => Some(format!("{name}.{}", first?)),
            };
            variants = parts.filter_map(case).collect();
        }
        let (frame, arm, endings): (_, _, &[_]) = match site.language {
            Language::Rust => (
                "fn NAME(it: &TYPE) -> u8 {\nmatch it {\nARMS}\n}",
                "TYPE::VARIANT { .. } => 0,\n",
                &["", "_ => 1,\n"],
            ),
            Language::TypeScript => (
                "export function NAME(it: TYPE): number {\nswitch (it) {\nARMS}\n}",
                "case VARIANT: return 0;\n",
                &[
                    "",
                    "default: return 1;\n",
                    "default: { const rest: never = it; return rest; }\n",
                ],
            ),
            Language::Python => (
                "def NAME(it: TYPE) -> int:\n    from typing import assert_never\n    match it:\nARMS",
                "        case TYPE.VARIANT:\n            return 0\n",
                &[
                    "",
                    "        case _:\n            return 1\n",
                    "        case _:\n            assert_never(it)\n",
                ],
            ),
            Language::Java => (
                "class NAME { int of(TYPE it) {\nreturn switch (it) {\nARMS};\n} }",
                "case VARIANT -> 0;\n",
                &["", "default -> 1;\n"],
            ),
            // Their compilers accept a switch that leaves variants out.
            Language::Go | Language::CSharp => return Vec::new(),
        };
        let arms = variants
            .iter()
            .map(|variant| arm.replace("VARIANT", variant));
        let arms: String = arms.collect();
        let function = |(index, ending)| {
            let text = frame.replace("NAME", &format!("Match{name}{index}"));
            let text = text.replace("ARMS", &format!("{arms}{ending}"));
            Self::below(Form::Match, site, &renamed(&text, "TYPE", name))
        };
        endings.iter().enumerate().map(function).collect()
    }

    /// Functions that build a value from all its fields, by position and by name. Only Go, Python and
    /// TypeScript need them, since a library's own code seldom does so.
    fn constructions(site: &'a Site, sites: &[Site]) -> Vec<Self> {
        let (frame, forms) = match site.language {
            Language::Go if site.body().starts_with("struct") => (
                "func NAME(it TYPE) TYPE { return TYPE{FIELDS} }",
                ["it.FIELD", "FIELD: it.FIELD"],
            ),
            Language::Python if site.is_dataclass() => (
                "def NAME(it: TYPE) -> TYPE:\n    return TYPE(FIELDS)",
                ["it.FIELD", "FIELD=it.FIELD"],
            ),
            Language::TypeScript
                if site.kind == "interface_declaration"
                    || site.body().starts_with('{') && !site.kind.contains("class") =>
            {
                (
                    "export function NAME(it: TYPE): TYPE { return { FIELDS } }",
                    ["FIELD: it.FIELD", "...it"],
                )
            }
            _ => return Vec::new(),
        };
        let function = |(index, form): (usize, &str)| {
            let fields = sites
                .iter()
                .filter(|it| it.role == Role::Value && site.contains(it));
            let fields: Vec<_> = fields.map(|it| form.replace("FIELD", it.name())).collect();
            let text = frame.replace("NAME", &format!("Build{}{index}", site.name()));
            let text = text
                .replace("TYPE", site.name())
                .replace("FIELDS", &fields.join(", "));
            Self::below(Form::Construction, site, &text)
        };
        forms.into_iter().enumerate().map(function).collect()
    }

    /// Go refuses an import that is not used, so a new file imports a package for one of its types.
    fn import_in_go(
        site: &'a Site,
        package: &str,
        sites: &[Site],
        rng: &mut StdRng,
    ) -> Option<Self> {
        let is_offered = |it: &&Site| {
            it.role == Role::Type
                && module(it.path) == package
                && it.name().starts_with(char::is_uppercase)
        };
        let offered: Vec<_> = sites.iter().filter(is_offered).collect();
        let name = offered.choose(rng)?.name();
        let clause = site
            .source
            .lines()
            .find(|line| line.starts_with("package "))?;
        Some(Self {
            form: Form::Import,
            site,
            path: site
                .path
                .replace(".go", &format!("{}.go", site.whole.start)),
            at: 0,
            text: format!("{clause}\nimport {}\nvar _ {package}.{name}\n", site.text()),
        })
    }

    /// An import of one of the program's own modules, repeated in a file beside it that lacks it.
    fn import(site: &'a Site, sites: &'a [Site], rng: &mut StdRng) -> Option<Self> {
        let is_own = |word: &&str| sites.iter().any(|it| module(it.path) == *word);
        let imported = words(site.text()).filter(is_own).last()?;
        if site.language == Language::Go {
            return Self::import_in_go(site, imported, sites, rng);
        }
        let lacks_it = |other: &&Site| {
            other.role == Role::Import
                && other.indent().is_empty()
                && folder(other.path) == folder(site.path)
                && module(other.path) != imported
                && words(other.source).all(|word| word != imported)
        };
        let neighbours: Vec<_> = sites.iter().filter(lacks_it).collect();
        let neighbour = neighbours.choose(rng)?;
        Some(Self {
            form: Form::Import,
            site,
            path: neighbour.path.into(),
            at: line_of(neighbour.source, neighbour.whole.end) + 1,
            text: format!("{}\n", site.text()),
        })
    }

    pub fn mentions(&self, name: &str) -> bool {
        words(&self.text).any(|word| word == name)
    }
}
