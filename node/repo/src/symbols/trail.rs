//! How a value is reached from a name, which is as much of its type as one file can tell.
//!
//! In `def f(ctx: Context): ctx.command.params[0].name`, the value in front of `name` has the trail
//! `Context.command.params.[]`. Whoever has the declarations can follow that to a type.

use std::fmt;

/// A longer one is seldom followed to its end.
const MAX_STEPS: usize = 10;
/// For one value, as of a union or a type with parameters.
const MAX_TRAILS: usize = 6;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Step {
    /// Only ever the first.
    Module(Box<str>),
    /// A definition, or a member of what came before.
    Name(Box<str>),
    Call,
    /// Into a container, by an index, a loop or a pattern.
    Element,
    /// Out to a container of what came before, as `Vec<T>` is of `T`.
    Container,
    /// To what the type inherits from.
    Base,
}

const SIGNS: [(&str, Step); 4] = [
    ("()", Step::Call),
    ("[]", Step::Element),
    ("*", Step::Container),
    ("^", Step::Base),
];

/// An empty one is of a value about which nothing is known.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Trail(pub Vec<Step>);

impl Trail {
    /// A peer may have written it.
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

impl fmt::Display for Trail {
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

/// All that a value may be. There is none if nothing is known.
#[derive(Clone, Debug, Default)]
pub struct Trails(pub Vec<Trail>);

impl Trails {
    pub fn from_name(name: &str) -> Self {
        Self(vec![Trail(vec![Step::Name(name.into())])])
    }

    /// What a name is imported from: a module, or in Rust a type.
    pub fn from_qualifier(name: &str) -> Self {
        match name.starts_with(char::is_uppercase) {
            true => Self::from_name(name),
            false => Self(vec![Trail(vec![Step::Module(name.into())])]),
        }
    }

    pub fn member(self, name: &str) -> Self {
        self.then(Step::Name(name.into()))
    }

    pub fn then(mut self, step: Step) -> Self {
        self.0.retain(|trail| trail.0.len() < MAX_STEPS);
        self.0
            .iter_mut()
            .for_each(|trail| trail.0.push(step.clone()));
        self
    }

    pub fn is_unknown(&self) -> bool {
        self.0.is_empty()
    }
}

impl FromIterator<Self> for Trails {
    fn from_iter<I: IntoIterator<Item = Self>>(parts: I) -> Self {
        let mut all = Vec::new();
        for trail in parts.into_iter().flat_map(|part| part.0) {
            if all.len() < MAX_TRAILS && !all.contains(&trail) {
                all.push(trail);
            }
        }
        Self(all)
    }
}
