//! What the start of an item says about it: its box, its number, and whether it is finished or dropped.

use super::{Pattern, pattern};

/// The marks before an item's words, such as `[x]`. Kiro writes `[ ]*` for an optional task.
static MARKS: Pattern =
    pattern!(r"^(?:(?:(?<box>\[ *[xX✓✔/~-]? *\]\*?|[☐⬜])|[✅✔✓☑]|~~)[ \x{fe0f}]*)+");
static LAST_TICK: Pattern = pattern!(r" [✅✔✓☑]\x{fe0f}?$");
static STRUCK_WORDS: Pattern = pattern!(r"~~[^~]+~~");
/// `2.`, `Step 2:` and `Task 2 -` only number an item.
static COUNTER: Pattern = pattern!(
    r"(?i)^(?:(?<word>step|task) (?<named>\d{1,3}(?:\.\d+)*)(?:[.):]| [-–—])|(?<bare>\d{1,3}(?:\.\d+)*)[.)]) +"
);
/// `T002`, `2.1` and `404:` may mean more than a place in the list, so they stay in the text.
static NAME: Pattern = pattern!(
    r"^(?:\[?[Tt]-?0*(?<id>\d+(?:\.\d+)*[a-z]?)\]?[ :.)]|(?<dotted>\d{1,3}(?:\.\d+)+)[ :]|(?<bare>\d{1,3})(?::| [-–—]) )"
);

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum State {
    #[default]
    Open,
    Done,
    /// The item is struck out or cancelled, and so is all that is under it.
    Dropped,
}

/// How an item's number is written.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Numbering {
    #[default]
    Plain,
    /// As in `T002`.
    Id,
    Step,
    Task,
}

#[derive(Debug, Default)]
pub struct Marks {
    pub has_box: bool,
    pub state: State,
    /// The item's number, such as `2` or `2.1`.
    pub number: Option<String>,
    pub numbering: Numbering,
}

impl Marks {
    pub fn is_plain(&self) -> bool {
        !self.has_box && self.number.is_none()
    }

    /// Where every item of a list is numbered `1.`, this counts on from the one before, as Markdown does.
    pub fn count_on(&mut self, before: Option<&Self>) {
        let last = before.and_then(|before| before.number.as_ref()?.parse::<u32>().ok());
        if let Some(last) = last.filter(|_| self.number.as_deref() == Some("1")) {
            self.number = Some((last + 1).to_string());
        }
    }

    /// Reads the marks of `text`, and returns the text without them.
    pub fn take(&mut self, text: &str) -> String {
        let mut rest = text.trim();
        if let Some(tick) = LAST_TICK.find(rest) {
            self.state = State::Done;
            rest = &rest[..tick.start()];
        }
        // A box may stand before the number, or after it.
        rest = self.take_state(rest);
        if let Some((number, numbering, words)) = numbered(rest) {
            self.number = Some(number.into());
            self.numbering = numbering;
            rest = words;
        }
        rest = self.take_state(rest);
        STRUCK_WORDS.replace_all(rest, "").into()
    }

    fn take_state<'a>(&mut self, text: &'a str) -> &'a str {
        let Some(found) = MARKS.captures(text) else {
            return text;
        };
        let (marks, rest) = text.split_at(found[0].len());
        self.has_box |= found.name("box").is_some();
        // Kiro numbers its tasks after the box, and marks with a dash one that is in progress.
        let is_cancelled = marks.contains('-') && numbered(rest).is_none();
        if is_cancelled || marks.contains("~~") {
            self.state = State::Dropped;
        } else if self.state == State::Open && marks.contains(['x', 'X', '✅', '✔', '✓', '☑'])
        {
            self.state = State::Done;
        }
        rest
    }
}

/// Returns the number that a text begins with, how it is written, and the text that remains.
pub fn numbered(text: &str) -> Option<(&str, Numbering, &str)> {
    if let Some(found) = COUNTER.captures(text) {
        let numbering = match found.name("word") {
            Some(word) if word.as_str().eq_ignore_ascii_case("step") => Numbering::Step,
            Some(_) => Numbering::Task,
            None => Numbering::Plain,
        };
        let number = found.name("named").or(found.name("bare"))?;
        return Some((number.as_str(), numbering, &text[found[0].len()..]));
    }
    let found = NAME.captures(text)?;
    if let Some(id) = found.name("id") {
        return Some((id.as_str(), Numbering::Id, text));
    }
    let number = found.name("dotted").or(found.name("bare"))?;
    Some((number.as_str(), Numbering::Plain, text))
}
