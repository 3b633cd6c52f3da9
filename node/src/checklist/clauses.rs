//! The parts of an item that name its dependencies or files, such as `(after 1, 2)` and `files: src/a.rs`.

#[derive(Clone, Copy, PartialEq)]
enum Names {
    Tasks,
    Files,
}

const KEYWORDS: [(&str, Names); 7] = [
    ("after", Names::Tasks),
    ("depends on", Names::Tasks),
    ("blocked by", Names::Tasks),
    ("needs", Names::Tasks),
    ("requires", Names::Tasks),
    ("files", Names::Files),
    ("file", Names::Files),
];
/// As in `after steps 1 and 2`, or `depends on: none`.
const FILLERS: [&str; 10] =
    ["task", "tasks", "step", "steps", "item", "items", "and", "&", "none", "nothing"];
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
            clauses.text += if rest.starts_with([')', ']']) { "" } else { " " };
        }
        clauses.text = Vec::from_iter((clauses.text + rest).split_whitespace()).join(" ");
        clauses
    }

    /// Takes the clause that begins at `start`, if one does, and returns where it ends.
    fn take(&mut self, text: &str, start: usize) -> Option<usize> {
        let (word, names) = keyword(text, start)?;
        let (before, after_word) = (text[..start].trim_end_matches(' '), &text[start + word.len()..]);
        let body = after_word.trim_start_matches(' ');
        let (has_colon, body) = body.strip_prefix(':').map_or((false, body), |body| (true, body));
        let from = text.len() - body.len();
        let ends_here = |at: &usize| {
            text.get(*at..)
                .is_some_and(|rest| rest.starts_with([')', ']', ';', '\n']) || rest.starts_with(". "))
                || keyword(text, *at).is_some_and(|(word, _)| text[at + word.len()..].starts_with(':'))
        };
        let end = (from..text.len()).find(ends_here).unwrap_or(text.len());
        let list = text[from..end].trim_matches([' ', ',']).trim_end_matches('.');
        let words =
            list.split([',', ' ']).filter(|it| !it.is_empty() && !FILLERS.contains(&&*it.to_lowercase()));
        let words: Vec<_> = words.map(|word| word.trim_matches(['`', '#']).to_owned()).collect();
        let stands_apart = before.is_empty() || before.ends_with(SEPARATORS);
        let is_reference =
            |word: &String| word.parse::<u64>().is_ok() || is_id(word) || range(word).is_some();
        // `Retry after 3` and `Delete these files: old ones` are only words.
        match names {
            Names::Files if has_colon && (stands_apart || words.iter().all(|it| it.contains(['/', '.']))) => {
                let paths = if list.contains('`') {
                    Vec::from_iter(code_spans(list).map(str::to_owned))
                } else {
                    words
                };
                self.files.extend(paths)
            }
            Names::Tasks if words.iter().all(is_reference) && (has_colon || !words.is_empty()) => {
                let is_marked = has_colon || stands_apart || word.contains(' ') || list.starts_with('#');
                is_marked.then_some(())?;
                let spelt_out = |word: String| range(&word).unwrap_or_else(|| vec![word]);
                self.after.extend(words.into_iter().flat_map(spelt_out))
            }
            Names::Tasks
                if (has_colon && stands_apart || before.ends_with('('))
                    && !matches!(word, "needs" | "requires") =>
            {
                self.after
                    .extend(list.split(',').map(|words| words.trim_matches([' ', '"', '“', '”']).to_owned()))
            }
            _ => return None,
        }
        Some(end)
    }
}

/// One that is a whole word, outside backticks.
fn keyword(text: &str, start: usize) -> Option<(&'static str, Names)> {
    let (before, rest) = text.split_at_checked(start)?;
    let found = KEYWORDS.into_iter().find(|(word, _)| {
        let split = rest.split_at_checked(word.len());
        split.is_some_and(|(head, tail)| head.eq_ignore_ascii_case(word) && tail.starts_with([' ', ':']))
    });
    found.filter(|_| !before.ends_with(char::is_alphanumeric) && before.matches('`').count() % 2 == 0)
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
