//! What sets a language apart, as its query declares it.
//!
//! The first pattern of a query carries a property for each rule that applies. The property has the
//! name of the field below, with hyphens: `(#set! implicit-this)`, `(#set! vague-types "any _")`.

use tree_sitter::QueryProperty;

pub struct Rules {
    /// A variable is local to its whole function, even above the line that binds it.
    pub hoisted_variables: bool,
    /// A function has a result even if none is written, so writing it changes nothing.
    pub inferred_results: bool,
    /// A caller may pass any argument by the name of its parameter.
    pub keyword_arguments: bool,
    /// A file says which package it is in, and sees all the types of the packages that it opens.
    pub declared_packages: bool,
    /// A value has only the members of its declared type, which no test of it can narrow.
    pub exact_types: bool,
    /// A name alone may mean a member of a type around it.
    pub implicit_this: bool,
    /// The arguments of a call choose among the definitions of one name.
    pub overloads: bool,
    /// A member is declared by its type and its name, with no keyword.
    pub types_first: bool,
    /// A method may take fewer parameters than the one that it implements.
    pub loose_implementations: bool,
    /// Lines such as `#if` choose what is compiled.
    pub directives: bool,
    /// A module is a folder, and not a file.
    pub folder_modules: bool,
    /// An import does not say where a file is.
    pub no_path_modules: bool,
    /// The kinds of break, by their names in JSON, of which too few are found to tell agents.
    pub quiet_kinds: Words,
    /// The stems of the files that stand for their folder as a module.
    pub index_files: Words,
    /// Words in a file's name that limit it to a platform.
    pub platforms: Words,
    /// The names of the methods that construct their class.
    pub constructors: Words,
    /// Words after which a name may be declared.
    pub declaring_words: Words,
    /// Words after which a type is named that gains a member.
    pub extending_words: Words,
    /// Types that say nothing about a value.
    pub vague_types: Words,
}

impl Rules {
    pub fn read(properties: &[QueryProperty]) -> Self {
        let find = |key: &str| properties.iter().find(|property| *property.key == *key);
        let is_set = |key| find(key).is_some();
        let words = |key| {
            let list = find(key).and_then(|property| property.value.as_deref());
            let words = list.unwrap_or_default().split_whitespace();
            Words(words.map(Box::from).collect())
        };
        Self {
            hoisted_variables: is_set("hoisted-variables"),
            inferred_results: is_set("inferred-results"),
            keyword_arguments: is_set("keyword-arguments"),
            declared_packages: is_set("declared-packages"),
            exact_types: is_set("exact-types"),
            implicit_this: is_set("implicit-this"),
            overloads: is_set("overloads"),
            types_first: is_set("types-first"),
            loose_implementations: is_set("loose-implementations"),
            directives: is_set("directives"),
            folder_modules: is_set("folder-modules"),
            no_path_modules: is_set("no-path-modules"),
            quiet_kinds: words("quiet-kinds"),
            index_files: words("index-files"),
            platforms: words("platforms"),
            constructors: words("constructors"),
            declaring_words: words("declaring-words"),
            extending_words: words("extending-words"),
            vague_types: words("vague-types"),
        }
    }
}

pub struct Words(Vec<Box<str>>);

impl Words {
    pub fn contains(&self, word: &[u8]) -> bool {
        self.0.iter().any(|listed| listed.as_bytes() == word)
    }
}
