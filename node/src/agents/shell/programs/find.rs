//! Reads a `find` command: what it looks for, and what it does with that.

use presence_system::real_path;

use super::Call;
use crate::agents::shell::arguments::Value;
use crate::agents::shell::reader::Reader;
use crate::agents::shell::selection::{Pattern, Reach, Search, Selection, Test};

const ACTIONS: [&str; 7] = [
    "-delete", "-exec", "-execdir", "-ok", "-okdir", "-print", "-print0",
];

impl Reader {
    pub(super) fn find(&mut self, call: &Call) -> Option<Value> {
        if call.name != "find" {
            return None;
        }
        let starts = call
            .words
            .iter()
            .take_while(|word| !word.outline().starts_with(['-', '(', '!']));
        let (starts, rest) = call.words.split_at(starts.count());
        let tests = rest
            .iter()
            .take_while(|word| !ACTIONS.contains(&word.outline()));
        let (tests, actions) = rest.split_at(tests.count());
        let found = self
            .found(starts, tests)
            .map_or_else(Value::unknown, Value::Files);

        let mut words = actions.iter();
        while let Some(action) = words.next() {
            match action.outline() {
                "-delete" => self.remove(std::slice::from_ref(&found), false),
                "-exec" => {
                    let command = words
                        .by_ref()
                        .take_while(|word| !matches!(word.outline(), ";" | "+"));
                    self.run_with(&Vec::from_iter(command.cloned()), "{}", &found);
                }
                "-print" | "-print0" => {}
                _ => return Some(self.may_change_files()),
            }
        }
        if tests
            .iter()
            .any(|word| word.outline().starts_with("-fprint") || word.outline() == "-fls")
        {
            return None;
        }
        let only_prints = actions
            .iter()
            .all(|action| action.outline().starts_with("-print"));
        Some(if only_prints { found } else { Value::unknown() })
    }

    fn found(&mut self, starts: &[Value], tests: &[Value]) -> Option<Selection> {
        let search = search(tests)?;
        let here = [Value::of(".")];
        let mut found = Selection::default();
        for start in if starts.is_empty() { &here[..] } else { starts } {
            let reach = Reach::Search(Search {
                start: start.text()?.into(),
                ..search.clone()
            });
            found.include.push(Pattern {
                base: real_path(&self.place(start)?.path)?,
                reach,
            });
        }
        Some(found)
    }
}

/// `None` if a test is about more than a file's name, path, kind and depth, or if the logic is not plain.
fn search(words: &[Value]) -> Option<Search> {
    let mut search = Search::default();
    let mut words = words.iter().map(Value::outline);
    let mut is_negated = false;
    while let Some(word) = words.next() {
        match word {
            "!" | "-not" => {
                is_negated = !is_negated;
                continue;
            }
            "-a" | "-and" | "-depth" => {}
            "-mindepth" => search.min_depth = words.next()?.parse().ok()?,
            "-maxdepth" => search.max_depth = Some(words.next()?.parse().ok()?),
            "-type" => match (words.next()?, is_negated) {
                ("f", false) | ("d", true) => search.skips_folders = true,
                ("d", false) | ("f", true) => search.skips_files = true,
                _ => return None,
            },
            // Parentheses may hold alternatives of one kind, as in `( -name a -o -name b )`.
            "(" => {
                let kind = words.next()?;
                let mut globs = vec![words.next()?.into()];
                while let Some(operator) = words.next().filter(|word| *word != ")") {
                    if !matches!(operator, "-o" | "-or") || words.next()? != kind {
                        return None;
                    }
                    globs.push(words.next()?.into());
                }
                search.tests.push(test(kind, globs, is_negated)?);
            }
            kind => search
                .tests
                .push(test(kind, vec![words.next()?.into()], is_negated)?),
        }
        is_negated = false;
    }
    Some(search)
}

fn test(kind: &str, globs: Vec<String>, is_negated: bool) -> Option<Test> {
    let is_of_path = match kind {
        "-name" | "-iname" => false,
        "-path" | "-ipath" | "-wholename" => true,
        _ => return None,
    };
    let is_known = globs.iter().all(|glob| Value::of(glob).text().is_some());
    is_known.then(|| Test {
        globs,
        is_of_path,
        ignores_case: kind.starts_with("-i"),
        is_negated,
    })
}
