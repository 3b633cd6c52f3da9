//! An access path says how a value is reached from a name. That is as much of its type as one file
//! can tell.
//!
//! In `def f(ctx: Context): ctx.command.params[0].name`, the value in front of `name` has the
//! access path `Context.command.params.[]`. Whoever has the declarations can follow that to a type.

use std::fmt;

use presence_proto::text::Name;

/// A longer access path could seldom be followed to its end.
const MAX_STEPS: usize = 10;
/// A value has several access paths if its type is a union or has parameters.
const MAX_ACCESS_PATHS: usize = 6;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Step {
    /// A module, which can only be the first step.
    Module(Box<str>),
    /// A definition, or a member of what came before.
    Name(Box<str>),
    Call,
    /// An element of a container, reached by an index, a loop or a pattern.
    Element,
    /// A container of what came before, as `Vec<T>` is of `T`.
    Container,
    /// What the type inherits from.
    Base,
}

const SIGNS: [(&str, Step); 4] = [
    ("()", Step::Call),
    ("[]", Step::Element),
    ("*", Step::Container),
    ("^", Step::Base),
];

/// An empty access path stands for a value about which nothing is known.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct AccessPath(pub Vec<Step>);

impl AccessPath {
    /// Reads the form that `Display` writes. A peer may have written the text, so its length is
    /// limited.
    pub fn parse(text: &str) -> Self {
        let step = |word: &str| match SIGNS.iter().find(|(sign, _)| *sign == word) {
            Some((_, step)) => step.clone(),
            None if let Some(module) = word.strip_prefix(':') => Step::Module(module.into()),
            None => Step::Name(word.into()),
        };
        let steps: Vec<_> = text
            .split('.')
            .filter(|word| !word.is_empty())
            .map(step)
            .collect();
        if steps.len() <= MAX_STEPS {
            Self(steps)
        } else {
            Self::default()
        }
    }
}

impl fmt::Display for AccessPath {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let words = self.0.iter().map(|step| match step {
            Step::Module(name) => format!(":{name}"),
            Step::Name(name) => name.to_string(),
            step => SIGNS
                .iter()
                .filter(|(_, known)| known == step)
                .map(|(sign, _)| *sign)
                .collect(),
        });
        f.write_str(&words.collect::<Vec<_>>().join("."))
    }
}

/// All the access paths that a value may have. The list is empty if nothing is known.
#[derive(Clone, Debug, Default)]
pub struct AccessPaths(pub Vec<AccessPath>);

impl AccessPaths {
    pub fn from_name(name: &str) -> Self {
        Self(vec![AccessPath(vec![Step::Name(name.into())])])
    }

    /// What a name is imported from: a module, or in Rust a type.
    pub fn from_qualifier(name: &str) -> Self {
        if name.starts_with(char::is_uppercase) {
            Self::from_name(name)
        } else {
            Self::from_module(name)
        }
    }

    pub fn from_module(name: &str) -> Self {
        Self(vec![AccessPath(vec![Step::Module(name.into())])])
    }

    pub fn member(self, name: &str) -> Self {
        self.then(Step::Name(name.into()))
    }

    pub fn then(mut self, step: Step) -> Self {
        self.0.retain(|access_path| access_path.0.len() < MAX_STEPS);
        for access_path in &mut self.0 {
            access_path.0.push(step.clone());
        }
        self
    }

    /// The name of the value's type, if no declaration is needed to tell it.
    pub fn type_name(&self) -> Option<Name> {
        match &self.0.first()?.0[..] {
            [Step::Name(name)] | [Step::Module(_), Step::Name(name)] => Some((**name).into()),
            [Step::Name(name), Step::Container] => Some(format!("{name}[]").into()),
            _ => None,
        }
    }

    pub fn is_unknown(&self) -> bool {
        self.0.is_empty()
    }
}

impl FromIterator<Self> for AccessPaths {
    fn from_iter<I: IntoIterator<Item = Self>>(parts: I) -> Self {
        let mut all = Vec::new();
        for access_path in parts.into_iter().flat_map(|part| part.0) {
            if all.len() < MAX_ACCESS_PATHS && !all.contains(&access_path) {
                all.push(access_path);
            }
        }
        Self(all)
    }
}
