//! Notes carry evidence about symbols for which the wire format has no field.
//!
//! They travel as text at the end of a file's list of nearby types. Each has a character that no
//! type's name has, so none is mistaken for a type. A list that is too long loses its notes first.

use presence_proto::footprint::{Definition, Symbols};
use presence_proto::text::Name;

use super::access_path::AccessPath;
use super::overloads::Arguments;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Note {
    /// New code uses `member` on the value at an access path. It is written `get<Cart.items`.
    Receiver {
        member: Name,
        access_path: AccessPath,
    },
    /// New code passes an argument by its name. It is written `total(tax`.
    Keyword { function: Name, keyword: Name },
    /// The definition breaks only the calls that pass this argument by its name. It is written
    /// `total!Cart=tax`.
    LostKeyword {
        definition: Definition,
        keyword: Name,
    },
    /// A member is gone, so an inherited one may take its place. It is written `total!Cart`.
    Gone(Definition),
    /// Other overloads of the definition still work, and only these calls are broken. It is written
    /// `total%Cart=int,_`, or `total%Cart` for the uses that are no calls.
    LostCall {
        definition: Definition,
        arguments: Option<Arguments>,
    },
    /// New code gives a type this many type arguments. It is written `Cart^2`.
    Arity { name: Name, count: usize },
    /// Of the types of this name, only the one with this many parameters is broken. It is written
    /// `Cart~2`.
    LostArity { name: Name, count: usize },
    /// The file imports the name and does not use it, so no signature matters. It is written
    /// `total&`.
    OnlyImported(Name),
    /// New code makes a call, in a language with overloads. It is written `total/int,_`.
    Call {
        function: Name,
        arguments: Arguments,
    },
}

impl Note {
    /// The note as text, or `None` if it is too long to travel whole.
    pub fn write(&self) -> Option<Name> {
        let label = |definition: &Definition, sign: char| {
            let owner = definition.owner.as_deref().unwrap_or_default();
            format!("{}{sign}{owner}", definition.name)
        };
        let text = match self {
            Self::Receiver {
                member,
                access_path,
            } => format!("{member}<{access_path}"),
            Self::Keyword { function, keyword } => format!("{function}({keyword}"),
            Self::LostKeyword {
                definition,
                keyword,
            } => format!("{}={keyword}", label(definition, '!')),
            Self::Gone(definition) => label(definition, '!'),
            Self::LostCall {
                definition,
                arguments,
            } => match arguments {
                Some(arguments) => format!("{}={arguments}", label(definition, '%')),
                None => label(definition, '%'),
            },
            Self::Arity { name, count } => format!("{name}^{count}"),
            Self::LostArity { name, count } => format!("{name}~{count}"),
            Self::OnlyImported(name) => format!("{name}&"),
            Self::Call {
                function,
                arguments,
            } => format!("{function}/{arguments}"),
        };
        if text.len() > Name::MAX_CHARS {
            return None;
        }
        Some(text.into())
    }

    pub fn is_note(text: &str) -> bool {
        text.contains(['<', '(', '!', '%', '/', '&', '^', '~'])
    }

    /// The notes about `name`.
    pub fn all<'a>(symbols: &'a Symbols, name: &'a str) -> impl Iterator<Item = Self> {
        symbols.nearby_types().iter().filter_map(move |text| {
            let (sign, rest) = text.strip_prefix(name)?.split_at_checked(1)?;
            let definition = |owner: &str| Definition {
                name: name.into(),
                owner: if owner.is_empty() {
                    None
                } else {
                    Some(owner.into())
                },
            };
            Some(match (sign, rest.split_once('=')) {
                ("<", _) => Self::Receiver {
                    member: name.into(),
                    access_path: AccessPath::parse(rest),
                },
                ("(", _) => Self::Keyword {
                    function: name.into(),
                    keyword: rest.into(),
                },
                ("!", Some((owner, keyword))) => Self::LostKeyword {
                    definition: definition(owner),
                    keyword: keyword.into(),
                },
                ("!", None) => Self::Gone(definition(rest)),
                ("%", Some((owner, arguments))) => Self::LostCall {
                    definition: definition(owner),
                    arguments: Some(Arguments::parse(arguments)),
                },
                ("%", None) => Self::LostCall {
                    definition: definition(rest),
                    arguments: None,
                },
                ("^", _) => Self::Arity {
                    name: name.into(),
                    count: rest.parse().ok()?,
                },
                ("~", _) => Self::LostArity {
                    name: name.into(),
                    count: rest.parse().ok()?,
                },
                ("&", _) => Self::OnlyImported(name.into()),
                ("/", _) => Self::Call {
                    function: name.into(),
                    arguments: Arguments::parse(rest),
                },
                _ => return None,
            })
        })
    }
}
