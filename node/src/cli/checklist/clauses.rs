//! The parts of an item that name its dependencies or files, such as `(after 1, 2)` and `files: src/a.rs`.

#[derive(Clone, Copy, PartialEq)]
enum Names {
    Tasks,
    Files,
}

/// Each before those that it begins with.
const KEYWORDS: [(&str, Names); 18] = [
    ("after", Names::Tasks),
    ("depends on", Names::Tasks),
    ("blocked by", Names::Tasks),
    ("needs", Names::Tasks),
    ("requires", Names::Tasks),
    ("depends", Names::Tasks),
    ("dependencies", Names::Tasks),
    ("dependency", Names::Tasks),
    ("deps", Names::Tasks),
    ("prerequisites", Names::Tasks),
    ("files to change", Names::Files),
    ("files to create", Names::Files),
    ("files to modify", Names::Files),
    ("files changed", Names::Files),
    ("files touched", Names::Files),
    ("affected files", Names::Files),
    ("files", Names::Files),
    ("file", Names::Files),
];
/// As in `after steps 1 and 2`.
const COUNTERS: [&str; 6] = ["task", "tasks", "step", "steps", "item", "items"];
/// As in `files: a.rs and b.rs`, or `depends on: none`.
const FILLERS: [&str; 14] = [
    "and", "&", "and/or", "etc", "e.g", "none", "nothing", "n/a", "tbd", "unknown", "various", "-",
    "–", "—",
];
/// As in `Create: a.rs`, in a list of files.
const FILE_LABELS: [&str; 9] = [
    "create:", "new:", "add:", "modify:", "edit:", "update:", "delete:", "remove:", "test:",
];
const SEPARATORS: [char; 9] = ['(', '[', ';', ',', '.', '-', '–', '—', '\n'];

#[derive(Debug, Default, PartialEq)]
pub struct Clauses {
    /// What is left, on one line.
    pub text: String,
    /// Numbers, ids or the words of other items.
    pub after: Vec<String>,
    pub files: Vec<String>,
}

impl Clauses {
    pub fn of(text: &str) -> Self {
        let (mut clauses, mut rest) = (Self::default(), text);
        while let Some((start, end)) =
            (0..rest.len()).find_map(|start| Some((start, clauses.take(rest, start)?)))
        {
            let before = rest[..start].trim_end();
            let is_bracketed = before.ends_with(['(', '[']);
            let kept = before.trim_end_matches(|c| c != '.' && SEPARATORS.contains(&c) || c == ' ');
            let tail = rest[end..].trim_start_matches([' ', ';', ',']);
            rest = match tail.strip_prefix([')', ']']) {
                Some(tail) if is_bracketed || kept.is_empty() => tail,
                _ => tail,
            };
            rest = rest.strip_prefix('.').unwrap_or(rest);
            clauses.text += kept;
            clauses.text += if rest.starts_with([')', ']']) {
                ""
            } else {
                " "
            };
        }
        clauses.text = Vec::from_iter((clauses.text + rest).split_whitespace()).join(" ");
        clauses
    }

    /// Adds what a line under the item says.
    pub fn join(&mut self, detail: &Self) {
        self.after.extend_from_slice(&detail.after);
        self.files.extend_from_slice(&detail.files);
        if !detail.text.is_empty() {
            self.text += if self.text.ends_with([':', '.']) {
                " "
            } else {
                "; "
            };
            self.text += &detail.text;
        }
    }

    /// Takes the clause that begins at `start`, if one does, and returns where it ends.
    fn take(&mut self, text: &str, start: usize) -> Option<usize> {
        let (word, names) = keyword(text, start)?;
        let (before, after_word) = (
            text[..start].trim_end_matches(' '),
            &text[start + word.len()..],
        );
        let body = after_word.trim_start_matches(' ');
        let (has_colon, body) = body
            .strip_prefix(':')
            .map_or((false, body), |body| (true, body));
        let is_bracketed = before.ends_with('(');
        let is_in_sentence = names == Names::Tasks && !is_bracketed && !before.is_empty();
        let (list, end) = list_at(text, text.len() - body.len(), is_in_sentence);
        let list = list.trim_matches([' ', ',']).trim_end_matches('.');
        let stands_apart = before.is_empty() || before.ends_with(SEPARATORS);
        // `Retry after 3` and `Delete these files: old ones` are only words.
        if names == Names::Files {
            let is_marked = has_colon && (stands_apart || words(list).all(looks_like_path));
            return (is_marked && self.take_files(list)).then_some(end);
        }
        let references = words(list).filter(|it| !COUNTERS.contains(&&*it.to_lowercase()));
        let references = Vec::from_iter(references.map(|it| it.trim_matches(['`', '#'])));
        if references.iter().all(|it| is_reference(it)) && (has_colon || !references.is_empty()) {
            (has_colon || stands_apart || word.contains(' ') || list.starts_with('#'))
                .then_some(())?;
            self.after.extend(
                references
                    .into_iter()
                    .flat_map(|it| range(it).unwrap_or_else(|| vec![it.into()])),
            );
        } else if has_colon && stands_apart
            || is_bracketed && matches!(word, "after" | "depends on" | "blocked by")
        {
            let named = list
                .split(',')
                .map(|it| it.trim_start().trim_start_matches("and "));
            let named = named.map(|it| it.trim_matches([' ', '"', '“', '”', '#']));
            self.after
                .extend(named.filter(|it| !it.is_empty()).map(str::to_owned));
        } else {
            return None;
        }
        Some(end)
    }

    /// False if the list says more than paths, as `all the auth handlers` does, and so has to stay in the text.
    fn take_files(&mut self, list: &str) -> bool {
        let mut has_only_paths = true;
        for part in list.split(',') {
            let words = Vec::from_iter(words(part));
            let is_paths = words.len() == 1
                || words
                    .iter()
                    .all(|it| it.starts_with('`') || looks_like_path(it));
            let paths = words
                .into_iter()
                .filter(|it| is_paths || looks_like_path(it));
            self.files
                .extend(paths.map(|path| without_lines(path.trim_matches('`')).to_owned()));
            has_only_paths &= is_paths;
        }
        has_only_paths
    }
}

/// The list that begins at `from`, without remarks such as `(new)`, and where it ends. In a sentence,
/// a remark at the end is not the list's.
fn list_at(text: &str, from: usize, is_in_sentence: bool) -> (String, usize) {
    let (mut list, mut depth, mut is_code, mut remark_at) = (String::new(), 0, false, None);
    let (mut end, mut last_remark) = (text.len(), None);
    for (at, c) in text[from..]
        .char_indices()
        .map(|(offset, c)| (from + offset, c))
    {
        is_code ^= c == '`';
        let is_next_clause = keyword(text, at)
            .is_some_and(|(word, _)| text[at + word.len()..].starts_with(':'))
            || c == '(' && keyword(text, at + 1).is_some();
        let is_end = matches!(c, ')' | ']' | ';') || text[at..].starts_with(". ") || is_next_clause;
        if c == '\n' || is_end && depth == 0 && !is_code {
            end = at;
            break;
        }
        // A bracket within a word belongs to a path, as in `app/(auth)/[id].tsx`.
        if c == '(' && depth == 0 && !is_code && text[..at].ends_with(' ') {
            remark_at = Some(at);
        }
        if remark_at.is_none() {
            list.push(c);
            last_remark = last_remark.filter(|_| matches!(c, ' ' | '.'));
        }
        match c {
            '(' | '[' if !is_code => depth += 1,
            ')' | ']' if !is_code => depth -= 1,
            _ => {}
        }
        if depth == 0 && remark_at.is_some() {
            last_remark = remark_at.take();
        }
    }
    (list, last_remark.filter(|_| is_in_sentence).unwrap_or(end))
}

/// Without fillers. What is in backticks is one word.
fn words(list: &str) -> impl Iterator<Item = &str> {
    let mut is_code = false;
    let words = list.split(move |c| {
        is_code ^= c == '`';
        !is_code && matches!(c, ' ' | ',')
    });
    let words = words.filter(|word| {
        !FILE_LABELS
            .iter()
            .any(|label| word.eq_ignore_ascii_case(label))
    });
    let words = words.map(|word| word.trim_end_matches(['.', ':']));
    words.filter(|word| !word.is_empty() && !FILLERS.contains(&&*word.to_lowercase()))
}

/// As in `a.rs:10-20`.
fn without_lines(path: &str) -> &str {
    let is_lines = |end: &str| end.chars().all(|c| c.is_ascii_digit() || c == '-');
    path.rsplit_once(':')
        .filter(|(_, end)| is_lines(end))
        .map_or(path, |(path, _)| path)
}

fn looks_like_path(word: &str) -> bool {
    word.contains(['/', '.']) && word.contains(char::is_alphabetic) && !word.contains("()")
}

/// A number, a range, an id, or a label such as `T2`.
fn is_reference(word: &str) -> bool {
    word.trim_start_matches('T').parse::<u64>().is_ok() || is_id(word) || range(word).is_some()
}

/// As `Files: a.rs` does.
pub fn opens_with_clause(text: &str) -> bool {
    keyword(text, 0)
        .is_some_and(|(word, _)| text[word.len()..].trim_start_matches(' ').starts_with(':'))
}

/// The keyword, if the last line is no more than that, so that the list under it says the rest.
pub fn heads_list(text: &str) -> Option<&'static str> {
    let line = text.trim().lines().last()?.trim_end_matches([':', ' ']);
    KEYWORDS
        .into_iter()
        .map(|(word, _)| word)
        .find(|word| line.eq_ignore_ascii_case(word))
}

/// One that is a whole word, outside backticks.
fn keyword(text: &str, start: usize) -> Option<(&'static str, Names)> {
    let (before, rest) = text.split_at_checked(start)?;
    let found = KEYWORDS.into_iter().find(|(word, _)| {
        let split = rest.split_at_checked(word.len());
        split.is_some_and(|(head, tail)| {
            head.eq_ignore_ascii_case(word) && tail.starts_with([' ', ':'])
        })
    });
    found.filter(|_| {
        !before.ends_with(char::is_alphanumeric) && before.matches('`').count() % 2 == 0
    })
}

pub fn code_spans(text: &str) -> impl Iterator<Item = &str> {
    text.split('`').skip(1).step_by(2)
}

/// The start of a task's id, which has a digit far more often than a word such as `feed` does.
pub fn is_id(word: &str) -> bool {
    (4..=10).contains(&word.len())
        && word.chars().all(|c| c.is_ascii_hexdigit())
        && (word.len() == 10 || word.contains(|c: char| c.is_ascii_digit()))
}

/// As in `2-4`.
fn range(word: &str) -> Option<Vec<String>> {
    let (first, last) = word.split_once(['-', '–'])?;
    let (first, last): (u8, u8) = (first.parse().ok()?, last.parse().ok()?);
    (first < last).then(|| (first..=last).map(|number| number.to_string()).collect())
}
