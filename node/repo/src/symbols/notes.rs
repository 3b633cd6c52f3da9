//! Evidence that the wire format of a file's symbols has no field for.
//!
//! Notes travel at the end of the list of nearby types. Each has a sign that no type's name has, so
//! none is taken for a type, and a list that is too long loses its notes first.

use presence_proto::footprint::{Definition, Symbols};
use presence_proto::text::Name;

use super::trail::Trail;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Note {
    /// `get<Cart.items`: new code uses this member of such a value.
    Receiver { member: Name, trail: Trail },
    /// `total(tax`: new code passes this argument by its name.
    Keyword { function: Name, keyword: Name },
    /// `total!Cart=tax`: the definition breaks only the calls that pass such an argument by name.
    LostKeyword {
        definition: Definition,
        keyword: Name,
    },
    /// `total!Cart`: the member is gone, so one that its type inherits takes its place.
    Gone(Definition),
}

impl Note {
    /// `None` if it is too long to travel whole.
    pub fn write(&self) -> Option<Name> {
        let label =
            |it: &Definition| format!("{}!{}", it.name, it.owner.as_deref().unwrap_or_default());
        let text = match self {
            Self::Receiver { member, trail } => format!("{member}<{trail}"),
            Self::Keyword { function, keyword } => format!("{function}({keyword}"),
            Self::LostKeyword {
                definition,
                keyword,
            } => format!("{}={keyword}", label(definition)),
            Self::Gone(definition) => label(definition),
        };
        (text.len() <= Name::MAX_CHARS).then(|| text.into())
    }

    pub fn is_one(text: &str) -> bool {
        text.contains(['<', '(', '!'])
    }

    /// The notes about `name`.
    pub fn all<'a>(symbols: &'a Symbols, name: &'a str) -> impl Iterator<Item = Self> {
        symbols.nearby_types().iter().filter_map(move |text| {
            let (sign, rest) = text.strip_prefix(name)?.split_at_checked(1)?;
            let definition = |owner: &str| Definition {
                name: name.into(),
                owner: (!owner.is_empty()).then(|| owner.into()),
            };
            Some(match (sign, rest.split_once('=')) {
                ("<", _) => Self::Receiver {
                    member: name.into(),
                    trail: Trail::parse(rest),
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
                _ => return None,
            })
        })
    }
}
