//! The sentence and the next step for each kind of clash. Agents, the views and the editor all get
//! these words.

use presence_repo::compare::clash::ClashKind;
use presence_system::first_of;

use super::overlap::Quote;
use crate::api::{OverlapRow, Party, SymbolClash};

/// A row's sentence describes this many clashes, and only names the others.
const MAX_DESCRIBED: usize = 3;
/// It names this many more, and counts the rest.
const MAX_NAMED: usize = 12;

/// Describes all the clashes of a row. Returns `None` below the level `symbol`.
pub fn clashes(row: &OverlapRow, quote: Quote) -> Option<String> {
    if row.clashes.is_empty() {
        return None;
    }
    // One change that meets several of their files is described once.
    let mut distinct: Vec<&SymbolClash> = row.clashes.iter().collect();
    distinct.dedup_by_key(|clash| (&clash.symbol, &clash.owner, clash.change, clash.defined_by));
    let (described, rest) = distinct.split_at(distinct.len().min(MAX_DESCRIBED));
    let mut parts: Vec<_> = described
        .iter()
        .map(|clash| sentence(clash, quote))
        .collect();
    if !rest.is_empty() {
        let named = first_of(rest.iter().map(|clash| quote(&clash.symbol)), MAX_NAMED);
        parts.push(format!("the changes also clash over {named}"));
    }
    if row.conflicts {
        parts.push("git would also report a conflict in this file".into());
    }
    Some(parts.join("; "))
}

/// Says which side does what.
pub fn sentence(clash: &SymbolClash, quote: Quote) -> String {
    use ClashKind::*;
    let name = quote(&clash.symbol);
    let owner = quote(clash.owner.as_deref().unwrap_or_default());
    let theirs = quote(&clash.their_path);
    let change = match (clash.change, &clash.new_name) {
        (Some(Rename), Some(new)) => format!("rename the definition of {name} to {}", quote(new)),
        (Some(Rename) | None, _) => format!("change the definition of {name}"),
        (Some(Removal), _) => format!("remove the definition of {name}"),
        (Some(Signature), _) => format!("give the definition of {name} a new signature"),
        (Some(Visibility), _) => format!("make {name} private"),
        (Some(ImportRemoval), _) => format!("remove the import of {name}"),
        (Some(ModuleRemoval), _) => format!("move or delete the module {name}"),
        (Some(Move), _) => format!("take {name} out of its module"),
        (Some(RequiredField), _) => format!("add the required field {name} to {owner}"),
        (Some(Variant), _) => format!("add the variant {name} to {owner}"),
        (Some(RequiredMethod), _) => format!("add the required method {name} to {owner}"),
        (Some(DuplicateName), _) => {
            return format!(
                "you add the name {name}, and they add it to the same scope in {theirs}"
            );
        }
        (Some(DuplicateKey), _) => {
            return format!("you and they add the key {name} in different places");
        }
        (Some(DuplicateNumber), _) => {
            return format!("you take the number {name}, and they take it in {theirs}");
        }
        (Some(DuplicateFieldNumber), _) => {
            return format!("you and they give the number {name} to different fields of {owner}");
        }
        (Some(DuplicateParent), _) => {
            return format!("your migration follows {name}, and so does theirs in {theirs}");
        }
    };
    // The addition is worded once to follow the change, and once to come before it.
    let (after, before) = match clash.change {
        Some(ModuleRemoval | Move) => ("an import of it", "an import"),
        Some(RequiredField) => ("a value that lacks it", "a value that lacks a field"),
        Some(Variant) => (
            "a match with no arm for it",
            "a match with no arm for the rest",
        ),
        Some(RequiredMethod) => (
            "an implementation that lacks it",
            "an implementation that lacks a method",
        ),
        _ => ("a use of it", "a use"),
    };
    match clash.defined_by {
        Party::Us => format!("you {change}, and they add {after} in {theirs}"),
        Party::Them => format!("you add {before}, and they {change} in {theirs}"),
    }
}

/// What mends the clash. It holds none of a peer's text.
pub fn remedy(clash: &SymbolClash) -> String {
    use ClashKind::*;
    let remedy = match clash.change {
        Some(Rename) => "Whoever lands second must switch the new use to the new name.",
        Some(Removal) => "Keep the definition, or write the new code without it.",
        Some(Signature) | None => "Whoever lands second must adapt the new use.",
        Some(Visibility) => "Keep it visible, or write the new code without it.",
        Some(ImportRemoval) => "Whoever lands second must put the import back.",
        Some(ModuleRemoval | Move) => "Whoever lands second must correct the new import.",
        Some(RequiredField) => {
            "Give the field a default, or whoever lands second must set it in the new value."
        }
        Some(Variant) => "Whoever lands second must add an arm to the new match.",
        Some(RequiredMethod) => {
            "Give the method a default, or whoever lands second must add it to the new implementation."
        }
        Some(DuplicateName) => "Keep one of the two if they do the same, or else rename one.",
        Some(DuplicateKey) => "Whoever lands second must keep only one of the two.",
        Some(DuplicateNumber | DuplicateFieldNumber) => return renumbering(clash),
        Some(DuplicateParent) => match clash.defined_by {
            Party::Us => "Your migration came first, so theirs must follow it.",
            Party::Them => "Their migration came first, so make yours follow it once you have it.",
        },
    };
    remedy.into()
}

/// Says which side moves, and where to. The new number has only digits and the signs between them.
fn renumbering(clash: &SymbolClash) -> String {
    let free = match &clash.new_name {
        Some(number) => format!("{number}, the next that is free on every known side"),
        None => "a free number".into(),
    };
    let order = match clash.change {
        Some(ClashKind::DuplicateNumber) => " Keep any later ones of yours after it.",
        _ => "",
    };
    match clash.defined_by {
        Party::Us => format!("Keep your number, which came first. They should move to {free}."),
        Party::Them => format!("Theirs came first, so renumber yours to {free}.{order}"),
    }
}
