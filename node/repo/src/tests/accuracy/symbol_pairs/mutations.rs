//! What the first side of a pair does to the program. Whether that breaks anything is for the
//! checker to say.

use std::ops::Range;

use presence_proto::footprint::Language;
use rand::rngs::StdRng;
use rand::seq::IndexedRandom;

use super::additions::{Addition, Form};
use super::program::Program;
use super::sites::{Role, Site, folder, indent_at, line_of, module, renamed, words};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Mutation {
    Rename,
    RequiredParameter,
    OptionalParameter,
    RenameParameter,
    Hide,
    RemoveImport,
    Move,
    RequiredField,
    OptionalField,
    Variant,
    RequiredMethod,
    DefaultMethod,
    TakeNames,
}

/// Each mutation with the kind of break that it is counted under, and its number of edits.
pub const PLAN: [(Mutation, &str, usize); 13] = [
    (Mutation::Rename, "use", 10),
    (Mutation::RequiredParameter, "use", 10),
    (Mutation::OptionalParameter, "use", 3),
    (Mutation::RenameParameter, "use", 3),
    (Mutation::Hide, "hidden", 12),
    (Mutation::RemoveImport, "import", 10),
    (Mutation::Move, "module", 6),
    (Mutation::RequiredField, "field", 8),
    (Mutation::OptionalField, "field", 3),
    (Mutation::Variant, "variant", 8),
    (Mutation::RequiredMethod, "method", 8),
    (Mutation::DefaultMethod, "method", 3),
    (Mutation::TakeNames, "taken", 2),
];
/// One edit takes the names of this many added functions.
const TAKEN_NAMES: usize = 24;

/// The program after one mutation.
pub struct Edit<'a> {
    pub program: Program<'a>,
    /// The name that the edit is about.
    pub subject: &'a str,
    /// The new name, if the author goes on to change the lines on which the checker misses the old.
    pub new_name: Option<String>,
    /// It removes an import that does not list its names, which is counted apart.
    pub is_wildcard: bool,
}

impl Mutation {
    /// Returns `None` if the mutation does not apply to `site`, or if no addition could notice it.
    pub fn apply<'a>(
        self,
        site: &'a Site,
        sites: &[Site],
        base: &Program<'a>,
        additions: &[Addition<'a>],
        rng: &mut StdRng,
    ) -> Option<Edit<'a>> {
        let mut edit = Edit {
            program: base.clone(),
            subject: site.name(),
            new_name: None,
            is_wildcard: false,
        };
        let is_callable = site.parameters.is_some() && site.role != Role::Type;
        let is_type = site.role == Role::Type;
        match self {
            Self::Rename if !matches!(site.role, Role::Import | Role::Constructor) => {
                let new_name = format!("{}Renamed", site.name());
                edit.replace(site, site.name.clone(), &new_name);
                edit.new_name = Some(new_name);
            }
            Self::RequiredParameter if is_callable => {
                for site in site.family(sites) {
                    edit.require_parameter(site)?;
                }
            }
            Self::OptionalParameter if is_callable => {
                for site in site.family(sites) {
                    edit.allow_parameter(site)?;
                }
            }
            Self::RenameParameter if is_callable => edit.rename_parameter(site)?,
            Self::Hide if site.role != Role::Import => edit.hide(site)?,
            Self::RemoveImport if site.role == Role::Import => {
                edit.remove_import(site, additions)?
            }
            Self::Move if site.role != Role::Import && site.is_outermost => {
                edit.move_module(site)?
            }
            Self::RequiredField | Self::OptionalField => {
                edit.add_field(site, self == Self::RequiredField)?
            }
            Self::Variant if site.is_enum() => edit.add_variant(site)?,
            Self::RequiredMethod | Self::DefaultMethod if is_type && site.is_contract() => {
                edit.add_method(site, self == Self::RequiredMethod)?;
            }
            Self::TakeNames => {
                edit.take_names(additions, rng);
                return Some(edit);
            }
            _ => return None,
        }
        let notices = |addition: &Addition| match self {
            Self::RemoveImport => true,
            Self::Move => addition.form != Form::Function && addition.mentions(edit.subject),
            Self::RequiredMethod | Self::DefaultMethod => {
                addition.form == Form::Implementation && addition.site.implements(edit.subject)
            }
            Self::Hide => addition.site.path != site.path && addition.mentions(edit.subject),
            // A copy of a class has its own copy of each member.
            _ if addition.form == Form::Implementation && addition.site.contains(site) => false,
            _ => addition.mentions(edit.subject),
        };
        if !additions.iter().any(notices) {
            return None;
        }
        Some(edit)
    }
}

impl<'a> Edit<'a> {
    /// Replaces text in the site's file, and keeps every line at its number. Several
    /// replacements in one file must go from its end to its start.
    fn replace(&mut self, site: &Site, range: Range<usize>, text: &str) {
        let lost_lines =
            site.source[range.clone()].matches('\n').count() - text.matches('\n').count();
        let source = self.program.sources.get_mut(site.path).unwrap();
        source.replace_range(range, &(text.to_owned() + &"\n".repeat(lost_lines)));
    }

    fn insert(&mut self, site: &Site, at: usize, text: &str) {
        self.replace(site, at..at, text);
    }

    /// Adds a member at the top of a type's body, or at its end.
    fn add_member(&mut self, site: &'a Site, text: &str, is_first: bool) -> Option<()> {
        let body = site.body.clone().filter(|_| site.text().contains('\n'))?;
        let first = line_of(site.source, body.start);
        let last = line_of(site.source, body.end);
        let at = match (site.language, is_first) {
            (Language::Python, true) => first,
            (Language::Python, false) => last + 1,
            _ if first == last || !site.body().ends_with('}') => return None,
            (_, true) => first + 1,
            (_, false) => last,
        };
        let indent = indent_at(site.source, body.start);
        let mut member = Addition::below(Form::Function, site, "");
        member.at = at;
        member.text = text
            .lines()
            .map(|line| format!("{indent}{line}\n"))
            .collect();
        self.program.additions.push((member, None));
        Some(())
    }

    fn require_parameter(&mut self, site: &Site) -> Option<()> {
        let parameter = match site.language {
            Language::Rust => "extra: fn(u8)",
            Language::TypeScript => "extra: symbol",
            Language::Python => "extra: complex",
            Language::Go => "extra complex64",
            Language::Java => "java.util.UUID extra",
            Language::CSharp => "System.Guid extra",
        };
        let (_, parameters) = site.parameters.as_ref()?;
        let is_receiver = |range: &&Range<usize>| site.source[range.start..].starts_with("this ");
        match parameters.iter().find(|range| !is_receiver(range)) {
            Some(first) => self.insert(site, first.start, &format!("{parameter}, ")),
            None => self.append_parameter(site, parameter)?,
        }
        Some(())
    }

    fn allow_parameter(&mut self, site: &Site) -> Option<()> {
        let parameter = match site.language {
            Language::Rust => return None,
            Language::TypeScript => "extra?: number",
            Language::Python => "extra: int = 0",
            Language::Go => "extra ...int",
            Language::Java => "int... extra",
            Language::CSharp => "int extra = 0",
        };
        self.append_parameter(site, parameter)
    }

    fn append_parameter(&mut self, site: &Site, parameter: &str) -> Option<()> {
        let (list, _) = site.parameters.as_ref()?;
        let end = list.end - 1;
        let is_open = site.source[..end].trim_end().ends_with(['(', ',']);
        let comma = if is_open { "" } else { ", " };
        self.insert(site, end, &format!("{comma}{parameter}"));
        Some(())
    }

    fn rename_parameter(&mut self, site: &Site) -> Option<()> {
        let (list, parameters) = site.parameters.as_ref()?;
        let declaration = site.source[parameters.last()?.clone()].split('=').next()?;
        let mut names = words(declaration).filter(|word| *word != "mut");
        let name = match site.language {
            Language::Java | Language::CSharp => names.last()?,
            _ => names.next()?,
        };
        let rest = list.start..site.whole.end;
        let text = renamed(&site.source[rest.clone()], name, &format!("{name}Renamed"));
        self.replace(site, rest, &text);
        Some(())
    }

    fn hide(&mut self, site: &Site) -> Option<()> {
        let range = site.whole.start..site.name.start;
        let open = &site.source[range.clone()];
        let hidden = match site.language {
            // A name is hidden only by renaming it.
            Language::Python | Language::Go => return None,
            Language::Rust => open.replace("pub(crate) ", "").replace("pub ", ""),
            Language::TypeScript if site.is_outermost => open.replace("export ", ""),
            Language::TypeScript => format!("private {}", open.replace("public ", "")),
            _ if site.is_outermost => open.replace("public ", ""),
            _ => ["public", "protected", "internal"]
                .iter()
                .fold(open.to_owned(), |text, word| {
                    renamed(&text, word, "private")
                }),
        };
        if hidden == open {
            return None;
        }
        self.replace(site, range, &hidden);
        Some(())
    }

    fn remove_import(&mut self, site: &'a Site, additions: &[Addition]) -> Option<()> {
        let copies = additions
            .iter()
            .filter(|it| it.form == Form::Function && it.path == site.path);
        let copies: Vec<_> = copies.collect();
        // C# imports namespaces, which the code that relies on them does not name.
        let is_named = |word: &&str| {
            let is_whole = site.language == Language::CSharp;
            copies.iter().any(|copy| is_whole || copy.mentions(word))
        };
        self.subject = words(site.text()).last().filter(is_named)?;
        self.is_wildcard = site.language == Language::CSharp
            || site.text().contains('*') && site.language != Language::TypeScript;
        self.replace(site, site.whole.clone(), "");
        Some(())
    }

    /// Renames a file, or Go's folder. In Java and C#, a file moves to a new package.
    fn move_module(&mut self, site: &'a Site) -> Option<()> {
        let name = module(site.path);
        self.subject = name;
        let (keyword, import) = match site.language {
            Language::Java => ("package ", "import"),
            Language::CSharp => ("namespace ", "using"),
            _ if ["", "lib", "mod", "index", "__init__"].contains(&name) => return None,
            language => {
                let new_name = format!("{name}_moved");
                let old = match language {
                    Language::Go => format!("{}/", folder(site.path)),
                    _ => format!("{}.", site.path.rsplit_once('.')?.0),
                };
                let (start, end) = old.rsplit_once(name)?;
                for path in self.program.sources.keys() {
                    if let Some(rest) = path.strip_prefix(&old) {
                        let new_path = format!("{start}{new_name}{end}{rest}");
                        self.program.moves.insert(path.clone(), new_path);
                    }
                }
                self.new_name = Some(new_name);
                return Some(());
            }
        };
        let package_line = |source: &str| {
            let line = source
                .lines()
                .find(|line| line.trim_start_matches('\u{feff}').starts_with(keyword))?;
            Some(line.trim_start_matches('\u{feff}').to_owned())
        };
        let line = package_line(site.source)?;
        let old = line[keyword.len()..].trim_end_matches([';', ' ', '{']);
        let new = format!("{old}.moved");
        for (path, source) in &mut self.program.sources {
            let Some(line) =
                package_line(source).filter(|_| words(source).any(|word| word == name))
            else {
                continue;
            };
            let updated = match (site.language, path == site.path) {
                (Language::Java, true) => format!("package {new}; import {old}.*;"),
                (Language::Java, false) => format!("{line} {import} {new}.{name};"),
                (_, true) => line.replace(old, &new),
                (_, false) => format!("{import} {new}; {line}"),
            };
            let qualified = source.replacen(&line, &updated, 1);
            *source = qualified
                .replace(&format!("import {old}.{name};"), "")
                .replace(&format!("{old}.{name}."), &format!("{new}.{name}."));
        }
        let (folder, file) = site.path.rsplit_once('/')?;
        self.program
            .moves
            .insert(site.path.into(), format!("{folder}/moved/{file}"));
        Some(())
    }

    fn add_field(&mut self, site: &'a Site, is_required: bool) -> Option<()> {
        let text = match (site.language, site.kind, is_required) {
            (Language::Rust, "struct_item", true) => "pub extra: u8,",
            (Language::Go, "type_spec", true) if site.body().starts_with("struct") => "Extra int",
            (Language::TypeScript, "interface_declaration" | "type_alias_declaration", true) => {
                "extra: symbol;"
            }
            (Language::TypeScript, "interface_declaration" | "type_alias_declaration", false) => {
                "extra?: symbol;"
            }
            (Language::Python, "class_definition", true) if site.is_dataclass() => "extra: complex",
            (Language::Python, "class_definition", false) if site.is_dataclass() => {
                "extra: int = 0"
            }
            (Language::CSharp, "class_declaration" | "struct_declaration", _)
                if !site.head().contains("static ") =>
            {
                if is_required {
                    "public required int Extra { get; init; }"
                } else {
                    "public int Extra { get; init; }"
                }
            }
            // Java requires a field by a parameter of the constructor.
            (Language::Java, "constructor_declaration" | "record_declaration", true) => {
                return self.require_parameter(site);
            }
            (Language::Java, "class_declaration", false) => "public int extra;",
            _ => return None,
        };
        self.add_member(site, text, is_required)
    }

    fn add_variant(&mut self, site: &'a Site) -> Option<()> {
        let text = match site.language {
            _ if site.is_union() => {
                self.insert(site, site.body.as_ref()?.end, " | 'extra'");
                return Some(());
            }
            Language::Rust | Language::Java => "Extra,",
            Language::TypeScript => "Extra = -1,",
            Language::Python => "EXTRA = -1",
            Language::Go | Language::CSharp => return None,
        };
        self.add_member(site, text, true)
    }

    fn add_method(&mut self, site: &'a Site, is_required: bool) -> Option<()> {
        let is_interface = site.kind == "interface_declaration";
        let mut decorators = site.body().lines().map(str::trim);
        let decorator = decorators.find(|line| line.ends_with("abstractmethod"));
        let decorated = format!(
            "{}\ndef extra(self) -> int: ...",
            decorator.unwrap_or_default()
        );
        let [required, default] = match site.language {
            Language::Rust => ["fn extra(&self);", "fn extra(&self) {}"],
            Language::Go if is_required => ["Extra()", ""],
            Language::Go => return None,
            Language::Python => [&decorated, "def extra(self) -> None: print()"],
            Language::TypeScript if is_interface => ["extra(): void;", "extra?(): void;"],
            Language::TypeScript => ["abstract extra(): void;", "extra(): void {}"],
            Language::Java if is_interface => ["void extra();", "default void extra() {}"],
            Language::CSharp if is_interface => ["void Extra();", "void Extra() {}"],
            Language::Java => ["public abstract void extra();", "public void extra() {}"],
            Language::CSharp => [
                "public abstract void Extra();",
                "public virtual void Extra() {}",
            ],
        };
        self.add_member(site, if is_required { required } else { default }, true)
    }

    /// Adds functions under the names of added ones. Each is a copy of the same function, of one in
    /// the same file, or of any, so it may be in the same scope or in another, or be an overload.
    fn take_names(&mut self, additions: &[Addition<'a>], rng: &mut StdRng) {
        let all = additions.iter().enumerate();
        let copies: Vec<_> = all.filter(|(_, it)| it.form == Form::Function).collect();
        let mut names = Vec::new();
        for (turn, (index, rival)) in copies.sample(rng, TAKEN_NAMES).enumerate() {
            let name = format!("{}_copy", rival.site.name());
            // An error could not be told from that of another addition by this name.
            if names.contains(&name)
                || copies.iter().filter(|(_, it)| it.mentions(&name)).count() > 1
            {
                continue;
            }
            let fits = |(other, copy): &&(usize, &Addition)| match turn % 3 {
                0 => other == index,
                1 => copy.path == rival.path,
                _ => true,
            };
            let models: Vec<_> = copies.iter().filter(fits).collect();
            let (_, model) = models.choose(rng).unwrap();
            let mut twin = Addition::copy(model.site, &name);
            // It stands apart from the rival and differs from it, so git merges and keeps both.
            twin.at = model.site.lines().start;
            let comment = if model.site.language == Language::Python {
                "#"
            } else {
                "//"
            };
            twin.text = twin
                .text
                .replacen('\n', &format!(" {comment} Theirs.\n"), 1);
            self.program.additions.push((twin, Some(*index)));
            names.push(name);
        }
    }
}
