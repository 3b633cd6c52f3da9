//! Finds suspects: the new uses of a name that may refer to a definition which the other side
//! broke. Only names and imports are looked at here, and `confirm` checks the types.

use presence_proto::footprint::{Broken, ChangedFile, Definition, Footprint, Language, Route};

use super::grammar::Grammar;
use super::heirs::Heir;
use super::modules::folder;

/// Names that most programs and standard libraries define many times, in lower case without
/// underscores. Names of up to three letters count as common without being listed.
const COMMON_NAMES: &str = "\
    append apply args asref asstr build builder bytes call cancel check clear client clone close config \
    connect contains context copy count create data debug decode default delete dump empty encode entry \
    equal equals error event execute exists extend file filter find first flush foreach format from \
    fromstr handle handler hash index info init insert into intoiter isempty item items iter join json \
    keys kind last length list load lock main match merge message name next node open options parse \
    path print process push read reader remove render replace request reset resolve response result \
    save send server setup size sort split start state status stop string take test text tostring \
    tryfrom type unwrap update validate value values wait with write writer";

/// A broken definition, and a file of the other side that starts to use its name.
#[derive(Clone, Copy, Debug)]
pub struct Suspect<'a> {
    /// The side that `definer` belongs to.
    pub defining: &'a Footprint,
    pub definer: &'a ChangedFile,
    pub user: &'a ChangedFile,
    pub definition: &'a Definition,
    /// Names and imports alone suggest that the use means the definition.
    pub is_likely_by_name: bool,
    /// Libraries define the name too, as they do `get`.
    pub has_common_name: bool,
    /// The definition is intact, but can no longer be used from everywhere.
    pub is_hidden: bool,
    /// The definition is newly required, and the new code may owe it through inheritance.
    pub heir: Option<Heir<'a>>,
}

/// Pairs each definition that `defining` breaks with each file of `using` that may start to use it.
pub fn suspects<'a>(
    defining: &'a Footprint,
    using: &'a Footprint,
) -> impl Iterator<Item = Suspect<'a>> {
    defining.files().iter().flat_map(move |definer| {
        // A side that changed the definition too writes its new code for its own version.
        let is_news = move |broken: &&Broken| {
            let theirs = using
                .file(&definer.path)
                .map_or(&[][..], |file| file.symbols.broken());
            theirs
                .iter()
                .all(|theirs| theirs.definition != broken.definition)
        };
        definer
            .symbols
            .broken()
            .iter()
            .filter(is_news)
            .flat_map(move |broken| {
                let users = using.files().iter();
                users.filter_map(move |user| {
                    suspect(
                        defining,
                        definer,
                        &broken.definition,
                        broken.has_namesake,
                        user,
                    )
                })
            })
    })
}

pub fn suspect<'a>(
    defining: &'a Footprint,
    definer: &'a ChangedFile,
    definition: &'a Definition,
    has_namesake: bool,
    user: &'a ChangedFile,
) -> Option<Suspect<'a>> {
    let mut routes = user.symbols.routes_to(&definition.name).peekable();
    routes.peek()?;
    let language = Language::of(&definer.path)?;
    if Language::of(&user.path) != Some(language) {
        return None;
    }
    let mut is_likely_by_name = false;
    let mut may_be_member = false;
    for route in routes {
        is_likely_by_name |= leads_to(
            route,
            user,
            definition,
            has_namesake,
            &definer.path,
            language,
        );
        may_be_member |= matches!(route, Route::Member | Route::Through(_));
    }
    // Where files open whole packages, only the declarations tell which type a name means.
    let is_possible = is_likely_by_name
        || match definition.owner {
            Some(_) => may_be_member,
            None => Grammar::of(&definer.path)?.rules.declared_packages,
        };
    if !is_possible {
        return None;
    }
    Some(Suspect {
        defining,
        definer,
        user,
        definition,
        is_likely_by_name,
        has_common_name: is_common(&definition.name),
        is_hidden: false,
        heir: None,
    })
}

/// Whether names and imports alone suggest that a use by `route` refers to the broken definition.
fn leads_to(
    route: &Route,
    user: &ChangedFile,
    definition: &Definition,
    has_namesake: bool,
    defined_in: &str,
    language: Language,
) -> bool {
    let same_file = user.path.as_str() == defined_in;
    let name = &definition.name;
    let is_rare = || !is_common(definition.constructs().unwrap_or(name));
    // A member whose name is one plain word could belong to any type.
    let is_rare_member = || is_rare() && has_several_words(name) && !has_namesake;
    match (route, &definition.owner) {
        (Route::Local, None) => same_file,
        (Route::Bare, None) if language == Language::Go => folder(&user.path) == folder(defined_in),
        (Route::Bare, None) => same_file || is_rare(),
        (Route::Through(module), None) => {
            names_module(module, defined_in, language)
                || module.as_str() == "super" && user.path.starts_with(folder(defined_in))
                || !is_type(module) && is_rare()
        }
        (Route::Through(qualifier), Some(owner)) => {
            qualifier == owner || !is_type(qualifier) && is_rare_member()
        }
        (Route::Member, Some(owner)) => user.symbols.is_near(owner) || is_rare_member(),
        (Route::Local | Route::Bare, Some(_)) | (Route::Member, None) => false,
    }
}

/// Whether `module` is the file at `path`, or a package around it that may export its names.
pub fn names_module(module: &str, path: &str, language: Language) -> bool {
    let (folder, file) = path.rsplit_once('/').unwrap_or(("", path));
    let stem = file.split('.').next().unwrap_or(file);
    let mut packages = folder.rsplit('/').map(|package| package.replace('-', "_"));
    match language {
        Language::Go => packages.next().is_some_and(|package| package == module),
        Language::Rust if module == "crate" => matches!(stem, "lib" | "main"),
        _ => stem == module || packages.any(|package| package == module.replace('-', "_")),
    }
}

fn is_type(name: &str) -> bool {
    name.starts_with(char::is_uppercase)
}

fn has_several_words(name: &str) -> bool {
    let name = name.trim_matches('_');
    name.contains('_') || name.chars().skip(1).any(char::is_uppercase)
}

fn is_common(name: &str) -> bool {
    let plain = name.replace('_', "").to_lowercase();
    plain.len() <= 3 || COMMON_NAMES.split(' ').any(|common| common == plain)
}
