//! The parts of an item that name its dependencies or files, such as `(after 1, 2)` and `files: src/a.rs`.

use std::ops::Range;

use regex::Captures;

use super::{Pattern, pattern};

static KEYWORD: Pattern = pattern!(
    r"(?i)\b(?:(?<tasks>after|depends on|blocked by|needs|requires|depends|dependenc(?:y|ies)|deps|prerequisites)|(?:affected )?files?(?: to (?:change|create|modify)| changed| touched)?)(?: *:| )"
);
/// A clause's list runs to the end of its sentence, line or brackets.
static LIST: Pattern =
    pattern!(r"^(?:`[^`\n]*`|\([^()\n]*\)|\[[^\]\n]*\]|\.+[^\s)\].]|[^;)\]\n.])*");
/// Text in backticks is one word, and so is a remark such as `(new)`.
static WORD: Pattern = pattern!(r"`[^`]*`|\([^()]*\)|[^\s,]+");
/// These words of a list name nothing.
static FILLER: Pattern = pattern!(
    r"(?i)^(?:\(.*|\w+:|and|and/or|etc|e\.g|none|nothing|n/a|tbd|tasks?|steps?|items?|[&–—-]?)$"
);
/// A number such as `2.1`, an id such as `T002`, or a range of either.
static NUMBERS: Pattern = pattern!(
    r"^(?:T-?\d+[a-z]?|\d+(?:\.\d+)*|(?<letter>T?)(?<first>\d{1,3})[-–]T?(?<last>\d{1,3}))$"
);
static NAME_ENDS: Pattern = pattern!(r#"[,"“”#]|\band\b|\([^()]*\)"#);
static LINE_NUMBERS: Pattern = pattern!(r":[\d-]+$");
const SEPARATORS: [char; 8] = ['(', '[', ';', ',', '-', '–', '—', '\n'];

#[derive(Debug, Default, PartialEq)]
pub struct Clauses {
    /// The item's text without its clauses, on one line.
    pub text: String,
    /// Each names another item by its number, its id or its first words.
    pub after: Vec<String>,
    pub files: Vec<String>,
}

impl Clauses {
    /// `is_item` says whether words begin an item of the file.
    pub fn of(text: &str, is_item: &dyn Fn(&str) -> bool) -> Self {
        let mut clauses = Self::default();
        let mut kept_to = 0;
        for keyword in KEYWORD.captures_iter(text) {
            let Range { start, end } = keyword.get_match().range();
            let list = list_in(&text[end..]);
            let is_code = text[..start].matches('`').count() % 2 == 1;
            if start < kept_to || is_code || !clauses.take(&text[..start], &keyword, list, is_item)
            {
                continue;
            }
            let kept =
                text[kept_to..start].trim_end_matches(|c| c == ' ' || SEPARATORS.contains(&c));
            let mut rest = text[end + list.len()..].trim_start_matches([' ', ';', ',', '.']);
            if text[..start].ends_with(['(', '[']) || kept.is_empty() {
                rest = rest.trim_start_matches([')', ']', '.']);
            }
            clauses.text += kept;
            if !rest.starts_with([')', ']']) {
                clauses.text += " ";
            }
            kept_to = text.len() - rest.len();
        }
        let whole = clauses.text + &text[kept_to..];
        clauses.text = Vec::from_iter(whole.split_whitespace()).join(" ");
        clauses
    }

    /// Takes what the list names. Returns false if the words must stay in the text, as those of
    /// `Retry after 3` and `Delete these files: old ones` do.
    fn take(
        &mut self,
        before: &str,
        keyword: &Captures,
        list: &str,
        is_item: &dyn Fn(&str) -> bool,
    ) -> bool {
        let before = before.trim_end_matches(' ');
        let stands_apart =
            before.is_empty() || before.ends_with(SEPARATORS) || before.ends_with('.');
        let has_colon = keyword[0].ends_with(':');
        if keyword.name("tasks").is_none() {
            return has_colon
                && (stands_apart || words(list).all(looks_like_path))
                && self.take_files(list);
        }
        if !(has_colon || stands_apart || keyword["tasks"].contains(' ') || list.starts_with('#')) {
            return false;
        }
        let words: Vec<_> = words(list)
            .map(|word| word.trim_matches(['`', '#']))
            .collect();
        if words
            .iter()
            .all(|word| NUMBERS.is_match(word) || is_id(word))
        {
            self.after
                .extend(words.iter().flat_map(|word| expand(word)));
            return has_colon || !words.is_empty();
        }
        let names: Vec<_> = NAME_ENDS
            .split(list)
            .map(str::trim)
            .filter(|name| !name.is_empty())
            .collect();
        if (has_colon || before.ends_with('('))
            && names.iter().all(|name| is_item(name) || is_id(name))
        {
            self.after.extend(names.into_iter().map(String::from));
            return true;
        }
        // The ids that a sentence begins with still count, as in `depends on T003 for its types`.
        let ids = words
            .iter()
            .take_while(|word| word.starts_with('T') && NUMBERS.is_match(word));
        self.after.extend(ids.flat_map(|word| expand(word)));
        false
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

    /// Adds the list's paths. Returns false if it also has other words, as in `all the auth
    /// handlers`, and so has to stay in the text.
    fn take_files(&mut self, list: &str) -> bool {
        let mut has_only_paths = true;
        for word in words(list) {
            let stands_alone = list.split(',').any(|part| words(part).eq([word]));
            if stands_alone || word.starts_with('`') || looks_like_path(word) {
                self.files
                    .push(LINE_NUMBERS.replace(word.trim_matches('`'), "").into());
            } else {
                has_only_paths = false;
            }
        }
        has_only_paths
    }
}

/// Returns the list that `text` begins with. It ends where the next clause begins.
fn list_in(text: &str) -> &str {
    let list = LIST.find(text).map_or("", |found| found.as_str());
    let is_next = |start: usize, end: usize| {
        let opens = list[..end].ends_with(':') || list[..start].ends_with('(');
        opens && list[..start].matches('`').count().is_multiple_of(2)
    };
    match KEYWORD
        .find_iter(list)
        .find(|next| is_next(next.start(), next.end()))
    {
        Some(next) => list[..next.start()].trim_end_matches('('),
        None => list,
    }
}

fn words(list: &str) -> impl Iterator<Item = &str> {
    let words = WORD.find_iter(list).map(|word| word.as_str());
    words.filter(|word| !FILLER.is_match(word))
}

fn looks_like_path(word: &str) -> bool {
    word.contains(['/', '.']) && word.contains(char::is_alphabetic) && !word.contains("()")
}

/// Whether the text begins with a keyword and a colon, as `Files: a.rs` does.
pub fn opens_with_clause(text: &str) -> bool {
    let keyword = KEYWORD.find(text);
    keyword.is_some_and(|found| found.start() == 0 && found.as_str().ends_with(':'))
}

/// Whether the text is only a keyword, so that a list under it has to say the rest.
pub fn is_label(text: &str) -> bool {
    let label = format!("{}:", text.trim().trim_end_matches(':'));
    KEYWORD
        .find(&label)
        .is_some_and(|found| found.len() == label.len())
}

/// Whether a word is the start of a task's id. A short one needs a digit, so that a word such as
/// `feed` is not taken for one.
pub fn is_id(word: &str) -> bool {
    (4..=10).contains(&word.len())
        && word.chars().all(|c| c.is_ascii_hexdigit())
        && (word.len() == 10 || word.contains(|c: char| c.is_ascii_digit()))
}

/// Expands a range such as `2-4` or `T011-T013`, and leaves any other word as it is.
fn expand(word: &str) -> Vec<String> {
    let range = NUMBERS.captures(word).and_then(|found| {
        let number = |name| found.name(name)?.as_str().parse::<u16>().ok();
        let spell = |number| format!("{}{number}", &found["letter"]);
        Some(Vec::from_iter(
            (number("first")?..=number("last")?).map(spell),
        ))
    });
    range
        .filter(|range| !range.is_empty())
        .unwrap_or(vec![word.into()])
}
