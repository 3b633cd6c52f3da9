//! Level `symbol` against a compiler or type checker.
//!
//! One side edits a definition, and the other adds a copy of a function. The pair is broken if the
//! checker, given both, reports an error inside the copy. One run judges an edit against all copies.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;

use presence_proto::footprint::Language;
use rand::SeedableRng;
use rand::rngs::StdRng;
use rand::seq::{IndexedRandom, SliceRandom};

use super::program::{self, Copy, Site, Sources, check, line_of};
use super::*;
use crate::compare::{Comparer, Level};
use crate::git::odb;
use crate::symbols;

const EDITS: usize = 80;
const COPIES: usize = 300;
/// Fixing what a checker reports uncovers more, as when an import hid the errors at its uses.
const ROUNDS: usize = 4;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Kind {
    Rename,
    RequiredParameter,
    OptionalParameter,
    RenameParameter,
    Body,
}

const MIX: [Kind; 8] = {
    use Kind::*;
    [
        Rename,
        Rename,
        Rename,
        RequiredParameter,
        RequiredParameter,
        OptionalParameter,
        RenameParameter,
        Body,
    ]
};

#[test]
#[ignore = "a study: needs PRESENCE_STUDY_REPO, PRESENCE_STUDY_FILES and PRESENCE_STUDY_CHECK"]
fn judged_by_a_checker() {
    let team = Team::new(&[]);
    let clone = clone_of_studied_repository(&team);
    let rng = &mut StdRng::seed_from_u64(1);
    let listing = clone.git(&format!("ls-files {}", setting("PRESENCE_STUDY_FILES")));
    let paths = listing.lines().filter(|path| symbols::can_parse(path));
    let base: Sources = paths
        .map(|path| (path.into(), fs::read_to_string(clone.0.join(path)).unwrap()))
        .collect();
    let mut sites: Vec<_> = base
        .iter()
        .flat_map(|(path, source)| program::sites(path, source))
        .collect();

    sites.shuffle(rng);
    let functions = sites.iter().filter(|site| site.function.is_some());
    let mut copies: Vec<_> = functions
        .take(COPIES)
        .map(|site| Copy::of(site, &base[&site.path]))
        .collect();
    let mut known_errors = None;
    for _ in 0..ROUNDS {
        let errors = check(&clone, &base, &copies);
        if errors.in_copies.is_empty() {
            known_errors = Some(errors.elsewhere);
            break;
        }
        errors
            .in_copies
            .iter()
            .rev()
            .for_each(|&invalid| drop(copies.remove(invalid)));
    }
    let known_errors = known_errors.expect("the copies never pass the checker");
    let tips = Tips {
        head: clone.git("rev-parse HEAD").parse().ok().map(odb::wire_id),
        trunk: None,
    };
    let users: Vec<_> = copies
        .iter()
        .map(|copy| footprint(tips, &base, &with_copy(&base, copy)))
        .collect();
    let mut comparer = Comparer::new(&clone.0);

    // Edits to what no copy names would only add easy cases.
    let name_of = |site: &Site| &base[&site.path][site.name.clone()];
    let named: BTreeSet<_> = copies
        .iter()
        .flat_map(|copy| copy.text.split(|c| !is_word(c)))
        .collect();
    sites.retain(|site| named.contains(name_of(site)));
    sites.shuffle(rng);
    let (mut total, mut by_kind) = (Score::default(), BTreeMap::<_, (u32, Score)>::new());
    let judged = sites.iter().filter_map(|site| {
        let kind = if site.function.is_some() {
            *MIX.choose(rng).unwrap()
        } else {
            Kind::Rename
        };
        Some((
            site,
            kind,
            judge(&clone, &base, &copies, &known_errors, site, kind)?,
        ))
    });
    let edits = std::env::var("PRESENCE_STUDY_EDITS").map_or(EDITS, |edits| edits.parse().unwrap());
    for (site, kind, (edited, broken)) in judged.take(edits) {
        let definer = footprint(tips, &base, &edited);
        let (edits, score) = by_kind.entry(kind).or_default();
        *edits += 1;
        for (index, user) in users.iter().enumerate() {
            let warned = comparer
                .overlaps(user, &definer)
                .iter()
                .any(|row| row.level == Level::Symbol);
            let is_real = broken.contains(&index);
            total.add(is_real, warned);
            score.add(is_real, warned);
            if warned != is_real {
                let (verdict, copy) = (if warned { "false" } else { "missed" }, &copies[index]);
                println!(
                    "{verdict}: {kind:?} of {} in {}, used above {}:{}",
                    name_of(site),
                    site.path,
                    copy.path,
                    copy.at
                );
            }
        }
    }
    by_kind
        .iter()
        .for_each(|(kind, (edits, score))| println!("{edits} edits of {kind:?}: {score}"));
    println!("all, against {} copies: {total}", copies.len());
    assert!(
        total.real > 0,
        "the checker reported nothing that could be read"
    );
}

/// The edited sources and the copies that they break. `None` if the edit is invalid by itself.
fn judge(
    clone: &Checkout,
    base: &Sources,
    copies: &[Copy],
    known_errors: &BTreeSet<(String, usize)>,
    site: &Site,
    kind: Kind,
) -> Option<(Sources, BTreeSet<usize>)> {
    let source = &base[&site.path];
    let name = &source[site.name.clone()];
    let mut sources = base.clone();
    sources.insert(site.path.clone(), edit(source, site, kind)?);
    for _ in 0..ROUNDS {
        let errors = check(clone, &sources, copies);
        let to_fix: Vec<_> = errors.elsewhere.difference(known_errors).collect();
        if to_fix.is_empty() {
            return Some((sources, errors.in_copies));
        }
        if kind != Kind::Rename {
            // The author would update the existing callers, which changes nothing for the copies.
            let own_lines = line_of(source, site.whole.start)..=line_of(source, site.whole.end);
            let is_valid = !to_fix
                .iter()
                .any(|(path, line)| *path == site.path && own_lines.contains(line));
            return is_valid.then_some((sources, errors.in_copies));
        }
        let before = sources.clone();
        for (path, line) in to_fix {
            let mut lines: Vec<_> = sources[path]
                .split_inclusive('\n')
                .map(String::from)
                .collect();
            lines[*line] = renamed(&lines[*line], name);
            sources.insert(path.clone(), lines.concat());
        }
        if sources == before {
            break;
        }
    }
    None
}

fn edit(source: &str, site: &Site, kind: Kind) -> Option<String> {
    let insert = |at: usize, text: &str| Some(format!("{}{text}{}", &source[..at], &source[at..]));
    if kind == Kind::Rename {
        return insert(site.name.end, "Renamed");
    }
    let function = site.function.as_ref()?;
    let (required, optional, statement) = match Language::of(&site.path)? {
        Language::Rust => ("extra: u8", None, "let _ = 0; "),
        Language::TypeScript => ("extra: symbol", Some("extra = 0"), "void 0; "),
        Language::Python => ("extra: complex", Some("extra: int = 0"), "pass; "),
        Language::Go => ("extra complex64", Some("extra ...int"), "_ = 0; "),
        Language::Java => ("Void extra", Some("Void... extra"), "; "),
        Language::CSharp => ("System.Guid extra", Some("int extra = 0"), "; "),
    };
    let append = |parameter: &str| {
        let needs_comma = !source[..function.closing_parenthesis]
            .trim_end()
            .ends_with(['(', ',']);
        insert(
            function.closing_parenthesis,
            &format!("{}{parameter}", if needs_comma { ", " } else { "" }),
        )
    };
    match (kind, function.parameters.first()) {
        (Kind::RequiredParameter, Some(first)) => insert(first.start, &format!("{required}, ")),
        (Kind::RequiredParameter, None) => append(required),
        (Kind::OptionalParameter, _) => append(optional?),
        (Kind::RenameParameter, first) => {
            let name = source[first?.clone()]
                .split(|c| !is_word(c))
                .find(|word| !["", "mut"].contains(word))?;
            let rest = renamed(&source[site.name.end..site.whole.end], name);
            Some(format!(
                "{}{rest}{}",
                &source[..site.name.end],
                &source[site.whole.end..]
            ))
        }
        _ => insert(function.first_statement, statement),
    }
}

fn is_word(c: char) -> bool {
    c.is_alphanumeric() || c == '_'
}

fn renamed(text: &str, name: &str) -> String {
    let rename = |piece: &str| match piece.trim_end_matches(|c| !is_word(c)) == name {
        true => piece.replacen(name, &format!("{name}Renamed"), 1),
        false => piece.to_owned(),
    };
    text.split_inclusive(|c| !is_word(c)).map(rename).collect()
}

fn with_copy(base: &Sources, copy: &Copy) -> Sources {
    let mut lines: Vec<_> = base[&copy.path].split_inclusive('\n').collect();
    lines.insert(copy.at, &copy.text);
    Sources::from([(copy.path.clone(), lines.concat())])
}

fn footprint(tips: Tips, base: &Sources, edited: &Sources) -> Footprint {
    let changed: Vec<_> = edited
        .iter()
        .filter(|(path, source)| base[*path] != **source)
        .collect();
    let analyse = |(path, source): &(&String, &String)| {
        symbols::analyse(path, base[*path].as_bytes(), source.as_bytes()).unwrap_or_default()
    };
    let analyses: Vec<_> = changed.iter().map(analyse).collect();
    let files = changed.iter().zip(symbols::settle(analyses.iter()));
    let files = files.map(|((path, _), symbols)| (path.as_str().into(), Change::Unknown, symbols));
    Footprint::new(tips, footprint_of(files).files().to_vec(), 0)
}
