//! Level `symbol` against a compiler or type checker.
//!
//! One side of a pair makes an edit, and the other an addition. The pair is broken if the checker,
//! given both, reports an error in the addition. One run judges an edit against all additions.

mod additions;
mod mutations;
mod program;
mod sites;

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::io::Write;
use std::sync::Arc;

use presence_proto::footprint::{Footprint, Language};
use rand::SeedableRng;
use rand::rngs::StdRng;
use rand::seq::SliceRandom;

use self::additions::{Addition, Form};
use self::mutations::{Edit, Mutation, PLAN};
use self::program::{Program, Workbench};
use self::sites::{Role, Site, renamed, words};
use super::*;
use crate::compare::{Comparer, Level};
use crate::symbols;

/// Fixing what a checker reports uncovers more, as when an import hid the errors at its uses.
const ROUNDS: usize = 5;
/// An error may be reported at an annotation, this many lines above the name that it is about.
const LINES_TO_NAME: usize = 2;

struct Study<'a> {
    bench: Workbench,
    base: Program<'a>,
    sites: &'a [Site<'a>],
    additions: Vec<Addition<'a>>,
    /// The errors that the program has by itself.
    known_errors: BTreeSet<(String, usize)>,
}

/// Whether each addition is broken, for those of which the checker can tell.
type Verdicts = BTreeMap<usize, bool>;

#[test]
#[ignore = "a study: needs PRESENCE_STUDY_REPO, PRESENCE_STUDY_FILES and PRESENCE_STUDY_CHECK"]
fn judged_by_a_checker() {
    let team = Team::new(&[]);
    let clone = clone_of_studied_repository(&team);
    clone.git("update-ref refs/remotes/origin/main HEAD");
    let listing = clone.git(&format!("ls-files {}", setting("PRESENCE_STUDY_FILES")));
    let paths = listing.lines().filter(|path| symbols::can_parse(path));
    let read = |path: &str| (path.into(), fs::read_to_string(clone.0.join(path)).unwrap());
    let sources: BTreeMap<String, String> = paths.map(read).collect();
    let sites = sources
        .iter()
        .flat_map(|(path, source)| Site::all(path, source));
    let sites: Vec<_> = sites.collect();
    let mut comparer = Comparer::new(&clone.0);
    let mut study = Study::new(clone, sources.clone(), &sites);

    let alone = |addition| study.base.with(std::slice::from_ref(addition));
    let added: Vec<_> = study.additions.iter().map(alone).collect();
    let users: Vec<_> = added
        .iter()
        .map(|program| study.footprint(program))
        .collect();
    let mut scores = BTreeMap::<_, (usize, Score)>::new();
    let wanted = std::env::var("PRESENCE_STUDY_KINDS").ok();
    for (mutation, kind, count) in PLAN {
        if wanted.as_ref().is_some_and(|wanted| !wanted.contains(kind)) {
            continue;
        }
        for (edit, verdicts) in study.edits(mutation, count) {
            let definer = study.footprint(&edit.program);
            let kind = if edit.is_wildcard { "wildcard" } else { kind };
            let (edits, score) = scores.entry(kind).or_default();
            *edits += 1;
            for (index, is_broken) in verdicts {
                let overlaps = comparer.overlaps(&users[index], &definer);
                let warned = overlaps.iter().any(|row| row.level == Level::Symbol);
                let addition = &study.additions[index];
                // Any other pair is too easy to count as a case.
                if is_broken || warned || edit.concerns(addition, index) {
                    score.add(is_broken, warned);
                    study.record(kind, [&edit.program, &added[index]], is_broken, warned);
                }
                if warned != is_broken {
                    let verdict = if warned { "false" } else { "missed" };
                    let Addition { path, at, .. } = addition;
                    println!(
                        "{verdict}: {mutation:?} of {}, added at {path}:{at}",
                        edit.subject
                    );
                }
            }
        }
    }
    for (kind, (edits, score)) in &scores {
        println!("{kind}: {edits} edits, {score}");
    }
    assert!(
        scores.values().any(|(_, score)| score.real > 0),
        "the checker reported nothing that could be read"
    );
}

impl<'a> Study<'a> {
    /// Draws the additions, and keeps those that pass the checker.
    fn new(clone: Checkout, sources: BTreeMap<String, String>, sites: &'a [Site<'a>]) -> Self {
        let base = Program {
            sources,
            ..Program::default()
        };
        let mut bench = Workbench::new(clone, &base);
        let mut additions = Addition::draw(sites, &mut StdRng::seed_from_u64(1));
        for _ in 0..ROUNDS {
            let errors = bench.check(&base.with(&additions));
            if errors.in_additions.is_empty() {
                let known_errors = errors.elsewhere;
                println!(
                    "{} additions, {} errors elsewhere",
                    additions.len(),
                    known_errors.len()
                );
                return Self {
                    bench,
                    base,
                    sites,
                    additions,
                    known_errors,
                };
            }
            for invalid in errors.in_additions.into_iter().rev() {
                additions.remove(invalid);
            }
        }
        panic!("the additions never pass the checker");
    }

    /// Draws up to `count` valid edits, each with its verdicts.
    fn edits(&mut self, mutation: Mutation, count: usize) -> Vec<(Edit<'a>, Verdicts)> {
        let rng = &mut StdRng::seed_from_u64(mutation as u64);
        let mut sites: Vec<_> = self.sites.iter().collect();
        sites.shuffle(rng);
        let mut judged = Vec::new();
        let mut tried = BTreeSet::new();
        for site in sites {
            // Most edits of one mutation may be invalid, and each costs a run of the checker.
            if judged.len() == count || tried.len() == 2 * count {
                break;
            }
            if let Some(mut edit) =
                mutation.apply(site, self.sites, &self.base, &self.additions, rng)
                && tried.insert((site.path, edit.subject))
                && let Some(verdicts) = self.judge(&mut edit, site, mutation)
            {
                judged.push((edit, verdicts));
            }
        }
        judged
    }

    /// Returns `None` if the edit is invalid by itself.
    fn judge(&mut self, edit: &mut Edit<'a>, site: &Site, mutation: Mutation) -> Option<Verdicts> {
        let mut verdicts: Verdicts = (0..self.additions.len())
            .map(|index| (index, false))
            .collect();
        let mut broken_imports = BTreeSet::new();
        for _ in 0..ROUNDS {
            let mut merged = edit.program.with(&self.additions);
            let is_left_out =
                |number: &Option<usize>| number.is_some_and(|it| broken_imports.contains(&it));
            merged.additions.retain(|(_, number)| !is_left_out(number));
            let errors = self.bench.check(&merged);
            let to_fix: Vec<_> = errors.elsewhere.difference(&self.known_errors).collect();
            if let Some(new_name) = edit.new_name.as_ref().filter(|_| !to_fix.is_empty()) {
                rename_at(&mut edit.program, &to_fix, edit.subject, new_name)?;
                continue;
            }
            // The author would update the existing uses, which changes nothing for the additions.
            let is_in_site = |(path, line): &&(String, usize)| {
                let is_rewritten = !matches!(mutation, Mutation::TakeNames | Mutation::Move);
                is_rewritten
                    && site.role != Role::Type
                    && path == site.path
                    && site.lines().contains(line)
            };
            let is_half_moved = mutation == Mutation::Move && !to_fix.is_empty();
            // An error in code without the name is no use to update: a type has stopped fitting.
            let is_unfit = site.is_structural()
                && matches!(
                    mutation,
                    Mutation::RequiredParameter | Mutation::OptionalParameter
                )
                && !to_fix
                    .iter()
                    .all(|(path, line)| self.mentions(path, *line, edit.subject));
            if errors.in_edit || is_half_moved || is_unfit || to_fix.iter().any(is_in_site) {
                return None;
            }
            // A broken import can stop a compiler before it has checked the rest.
            let broken = errors.in_additions.iter().copied();
            let imports = broken.filter(|index| self.additions[*index].form == Form::Import);
            let before = broken_imports.len();
            broken_imports.extend(imports);
            if broken_imports.len() > before {
                continue;
            }
            // An import that the edit leaves broken hides the errors at its uses.
            verdicts.retain(|index, _| {
                let path = &self.additions[*index].path;
                !to_fix
                    .iter()
                    .any(|(at, line)| at == path && self.is_import(path, *line))
            });
            let broken = errors.in_additions.into_iter().chain(broken_imports);
            verdicts.extend(broken.map(|index| (index, true)));
            // The author would give the new part to the existing types that must fit. That leaves
            // only the additions that spell out a value or a type of their own.
            let is_typescript = site.language == Language::TypeScript;
            let is_implementation =
                |index: &usize| self.additions[*index].form == Form::Implementation;
            verdicts.retain(|index, is_broken| match mutation {
                _ if !*is_broken || !site.is_structural() => true,
                // A literal that lacks a method is a construction, which is of the kind `field`.
                Mutation::RequiredMethod if is_typescript => errors.at_classes.contains(index),
                Mutation::RequiredMethod => is_implementation(index),
                Mutation::RequiredField if is_typescript => {
                    errors.at_braces.contains(index) || is_implementation(index)
                }
                _ => true,
            });
            // An item of Rust is never hidden from its own file. Errors there follow from a broken import.
            if mutation == Mutation::Hide && site.language == Language::Rust {
                verdicts.retain(|index, is_broken| {
                    !*is_broken || self.additions[*index].path != site.path
                });
            }
            // A type checker goes on without the types that the edit has left broken, and may then
            // find fault with any code. Only code that has one of their names counts.
            let is_lenient = !matches!(site.language, Language::Rust | Language::Go);
            if is_lenient
                && !edit.is_wildcard
                && matches!(mutation, Mutation::Hide | Mutation::RemoveImport)
            {
                verdicts.retain(|index, is_broken| {
                    let addition = &self.additions[*index];
                    !*is_broken || words(site.name()).any(|name| addition.mentions(name))
                });
            }
            return Some(verdicts);
        }
        None
    }

    /// Whether the definition around the line has `name` in it.
    fn mentions(&self, path: &str, line: usize, name: &str) -> bool {
        let is_around = |site: &&Site| site.path == path && site.lines().contains(&line);
        let innermost = self.sites.iter().rfind(is_around);
        innermost.is_some_and(|site| words(site.text()).any(|word| word == name))
    }

    fn is_import(&self, path: &str, line: usize) -> bool {
        let mut imports = self.sites.iter().filter(|site| site.role == Role::Import);
        imports.any(|site| site.path == path && site.lines().contains(&line))
    }

    fn footprint(&mut self, program: &Program) -> Arc<Footprint> {
        self.bench.write(program);
        self.bench.clone.scan().footprint
    }

    /// Appends a case to the file `PRESENCE_STUDY_CASES`, if that is set, as a line of JSON. Each
    /// side is the new text of the files that it changes, so another tool can be given the same.
    fn record(&self, kind: &str, sides: [&Program; 2], is_broken: bool, warned: bool) {
        let Some(path) = std::env::var_os("PRESENCE_STUDY_CASES") else {
            return;
        };
        let sides = sides.map(|side| {
            let mut files = side.files();
            files.retain(|path, text| self.base.sources.get(*path) != Some(text));
            serde_json::json!({ "files": files, "moves": side.moves })
        });
        let case = serde_json::json!({ "kind": kind, "sides": sides, "broken": is_broken, "warned": warned });
        let file = fs::File::options().append(true).create(true).open(path);
        file.unwrap()
            .write_all(format!("{case}\n").as_bytes())
            .unwrap();
    }
}

impl Edit<'_> {
    /// Whether the addition with the number `index` has a name that this edit is about.
    fn concerns(&self, addition: &Addition, index: usize) -> bool {
        let mut rivals = self
            .program
            .additions
            .iter()
            .filter_map(|(_, rival)| *rival)
            .peekable();
        match rivals.peek() {
            Some(_) => rivals.any(|rival| rival == index),
            None => addition.mentions(self.subject),
        }
    }
}

/// Renames `old` at each of the errors. Returns `None` if none of them has that name.
fn rename_at(
    program: &mut Program,
    errors: &[&(String, usize)],
    old: &str,
    new: &str,
) -> Option<()> {
    let mut outcome = None;
    for (path, line) in errors {
        let source = program.sources.get_mut(path)?;
        let mut lines: Vec<_> = source.split_inclusive('\n').map(String::from).collect();
        let mut nearby = lines.iter_mut().skip(*line).take(1 + LINES_TO_NAME);
        if let Some(text) = nearby.find(|text| words(text).any(|word| word == old)) {
            *text = renamed(text, old, new);
            outcome = Some(());
        }
        *source = lines.concat();
    }
    outcome
}
