//! The parts of an item that name its dependencies or files, such as `(after 1, 2)` and `files: src/a.rs`.

#[derive(Clone, Copy, PartialEq)]
enum Names {
    Tasks,
    Files,
}

/// A keyword is listed before any shorter one that it begins with, so that the longest matches.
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
/// These words may stand before numbers, as in `after steps 1 and 2`.
const COUNTERS: [&str; 6] = ["task", "tasks", "step", "steps", "item", "items"];
/// These words name nothing, as in `files: a.rs and b.rs` or `depends on: none`.
const FILLERS: [&str; 14] = [
    "and", "&", "and/or", "etc", "e.g", "none", "nothing", "n/a", "tbd", "unknown", "various", "-",
    "–", "—",
];
/// These labels may stand before a path in a list of files, as in `Create: a.rs`.
const FILE_LABELS: [&str; 9] = [
    "create:", "new:", "add:", "modify:", "edit:", "update:", "delete:", "remove:", "test:",
];
const SEPARATORS: [char; 9] = ['(', '[', ';', ',', '.', '-', '–', '—', '\n'];

#[derive(Debug, Default, PartialEq)]
pub struct Clauses {
    /// The item's text without its clauses, on one line.
    pub text: String,
    /// Each names another item by its number, its id or its first words.
    pub after: Vec<String>,
    pub files: Vec<String>,
}

impl Clauses {
    pub fn of(text: &str) -> Self {
        let mut clauses = Self::default();
        let mut rest = text;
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
            if !rest.starts_with([')', ']']) {
                clauses.text += " ";
            }
        }
        let whole = clauses.text + rest;
        clauses.text = whole.split_whitespace().collect::<Vec<_>>().join(" ");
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
        let before = text[..start].trim_end_matches(' ');
        let after_word = &text[start + word.len()..];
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
            if is_marked && self.take_files(list) {
                return Some(end);
            }
            return None;
        }
        let references: Vec<_> = words(list)
            .filter(|word| !COUNTERS.contains(&&*word.to_lowercase()))
            .map(|word| word.trim_matches(['`', '#']))
            .collect();
        if references.iter().all(|word| is_reference(word)) && (has_colon || !references.is_empty())
        {
            let is_marked =
                has_colon || stands_apart || word.contains(' ') || list.starts_with('#');
            if !is_marked {
                return None;
            }
            for reference in references {
                match range(reference) {
                    Some(numbers) => self.after.extend(numbers),
                    None => self.after.push(reference.into()),
                }
            }
        } else if has_colon && stands_apart
            || is_bracketed && matches!(word, "after" | "depends on" | "blocked by")
        {
            for part in list.split(',') {
                let name = part.trim_start().trim_start_matches("and ");
                let name = name.trim_matches([' ', '"', '“', '”', '#']);
                if !name.is_empty() {
                    self.after.push(name.into());
                }
            }
        } else {
            return None;
        }
        Some(end)
    }

    /// Adds the list's paths. Returns false if the list also has other words, as in `all the auth
    /// handlers`, and so has to stay in the text.
    fn take_files(&mut self, list: &str) -> bool {
        let mut has_only_paths = true;
        for part in list.split(',') {
            let words: Vec<_> = words(part).collect();
            let is_paths = words.len() == 1
                || words
                    .iter()
                    .all(|word| word.starts_with('`') || looks_like_path(word));
            for word in words {
                if is_paths || looks_like_path(word) {
                    self.files
                        .push(without_lines(word.trim_matches('`')).into());
                }
            }
            has_only_paths &= is_paths;
        }
        has_only_paths
    }
}

/// Returns the list that begins at `from`, without remarks such as `(new)`, and where it ends. In a
/// sentence, a remark at the end belongs to the sentence and not to the list.
fn list_at(text: &str, from: usize, is_in_sentence: bool) -> (String, usize) {
    let mut list = String::new();
    let mut depth = 0;
    let mut is_code = false;
    let mut remark_at = None;
    let mut last_remark = None;
    let mut end = text.len();
    for (offset, c) in text[from..].char_indices() {
        let at = from + offset;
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
            if !matches!(c, ' ' | '.') {
                last_remark = None;
            }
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
    if is_in_sentence && let Some(remark) = last_remark {
        end = remark;
    }
    (list, end)
}

/// Splits a list into words, leaving out fillers and labels. Text in backticks is one word.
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

/// Strips the line numbers from a path such as `a.rs:10-20`.
fn without_lines(path: &str) -> &str {
    let is_lines = |end: &str| end.chars().all(|c| c.is_ascii_digit() || c == '-');
    path.rsplit_once(':')
        .filter(|(_, end)| is_lines(end))
        .map_or(path, |(path, _)| path)
}

fn looks_like_path(word: &str) -> bool {
    word.contains(['/', '.']) && word.contains(char::is_alphabetic) && !word.contains("()")
}

/// Whether a word is a number, a range, an id, or a label such as `T2`.
fn is_reference(word: &str) -> bool {
    word.trim_start_matches('T').parse::<u64>().is_ok() || is_id(word) || range(word).is_some()
}

/// Whether the text begins with a keyword and a colon, as `Files: a.rs` does.
pub fn opens_with_clause(text: &str) -> bool {
    keyword(text, 0)
        .is_some_and(|(word, _)| text[word.len()..].trim_start_matches(' ').starts_with(':'))
}

/// If the last line is only a keyword, returns it. The list under that line then says the rest.
pub fn heads_list(text: &str) -> Option<&'static str> {
    let line = text.trim().lines().last()?.trim_end_matches([':', ' ']);
    KEYWORDS
        .into_iter()
        .map(|(word, _)| word)
        .find(|word| line.eq_ignore_ascii_case(word))
}

/// Returns the keyword at `start`, if it is a whole word and is outside backticks.
fn keyword(text: &str, start: usize) -> Option<(&'static str, Names)> {
    let (before, rest) = text.split_at_checked(start)?;
    let found = KEYWORDS.into_iter().find(|(word, _)| {
        let split = rest.split_at_checked(word.len());
        split.is_some_and(|(head, tail)| {
            head.eq_ignore_ascii_case(word) && tail.starts_with([' ', ':'])
        })
    })?;
    let is_inside_word = before.ends_with(char::is_alphanumeric);
    let is_code = before.matches('`').count() % 2 == 1;
    if is_inside_word || is_code {
        None
    } else {
        Some(found)
    }
}

pub fn code_spans(text: &str) -> impl Iterator<Item = &str> {
    text.split('`').skip(1).step_by(2)
}

/// Whether a word is the start of a task's id. A short one needs a digit, so that a word such as
/// `feed` is not taken for one.
pub fn is_id(word: &str) -> bool {
    (4..=10).contains(&word.len())
        && word.chars().all(|c| c.is_ascii_hexdigit())
        && (word.len() == 10 || word.contains(|c: char| c.is_ascii_digit()))
}

/// Expands a range such as `2-4` into its numbers.
fn range(word: &str) -> Option<Vec<String>> {
    let (first, last) = word.split_once(['-', '–'])?;
    let first: u8 = first.parse().ok()?;
    let last: u8 = last.parse().ok()?;
    if first >= last {
        return None;
    }
    Some((first..=last).map(|number| number.to_string()).collect())
}
