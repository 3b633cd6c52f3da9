//! What the start of an item says about it: its box, its number, and whether it is finished or dropped.

/// These characters stand around struck-out words until [`Marks::take`] has read them.
pub const STRUCK: [char; 2] = ['\u{1}', '\u{2}'];
const TICKS: [char; 4] = ['✅', '✔', '✓', '☑'];

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum State {
    #[default]
    Open,
    Done,
    /// The item is struck out or cancelled, and so is all that is under it.
    Dropped,
}

#[derive(Debug, Default)]
pub struct Marks {
    pub has_box: bool,
    pub state: State,
    /// The item's number, such as `2` or `2.1`.
    pub number: Option<String>,
}

impl Marks {
    /// Reads the marks of `text`, and returns the text without them.
    pub fn take(&mut self, text: &str) -> String {
        let mut rest = text.trim_matches(|c: char| c.is_whitespace() || c == '\u{fe0f}');
        if let Some(before) = rest
            .strip_suffix(TICKS)
            .filter(|before| before.ends_with(' '))
        {
            self.state = State::Done;
            rest = before;
        }
        // Marks come in any order, as in `1. [x] ~~Step 2: …~~`.
        while let Some(after) = self.take_first(rest) {
            rest = after.trim_start_matches([' ', '\u{fe0f}']);
        }
        let parts = rest
            .split(STRUCK[0])
            .enumerate()
            .map(|(place, part)| match place {
                0 => part,
                _ => part.split_once(STRUCK[1]).map_or("", |(_, kept)| kept),
            });
        parts.collect::<String>().replace(STRUCK[1], "")
    }

    fn take_first<'a>(&mut self, text: &'a str) -> Option<&'a str> {
        if let Some((number, rest)) = numbered(text) {
            self.number = Some(number);
            return if rest.len() < text.len() {
                Some(rest)
            } else {
                None
            };
        }
        let (state, rest) = if let Some(rest) = text.strip_prefix(STRUCK[0]) {
            (State::Dropped, rest)
        } else if let Some(rest) = text.strip_prefix(TICKS) {
            (State::Done, rest)
        } else {
            let drawn = text.strip_prefix(['☐', '⬜']).map(|rest| ("", rest));
            let (mark, rest) = drawn.or_else(|| text.strip_prefix('[')?.split_once(']'))?;
            let state = match mark.trim() {
                "" | "/" | "~" => State::Open,
                "x" | "X" | "✓" | "✔" => State::Done,
                "-" => State::Dropped,
                _ => return None,
            };
            self.has_box = true;
            (state, rest)
        };
        if self.state == State::Open || state == State::Dropped {
            self.state = state;
        }
        Some(rest)
    }
}

/// Returns the number that a text begins with, and the text without it. `T2`, `2.1` and `404:` may
/// mean more than a place in the list, so they stay in the text.
pub fn numbered(text: &str) -> Option<(String, &str)> {
    let has_prefix = |word: &&str| {
        text.get(..word.len())
            .is_some_and(|start| start.eq_ignore_ascii_case(word))
    };
    let prefix = ["step ", "task ", "t-", "t"]
        .into_iter()
        .find(has_prefix)
        .unwrap_or_default();
    let digits = &text[prefix.len()..];
    let length = digits
        .find(|c: char| !c.is_ascii_digit() && c != '.')
        .unwrap_or(digits.len());
    let number = digits[..length].trim_end_matches('.');
    let parts = number
        .split('.')
        .map(|part| part.parse::<u16>().ok().filter(|part| *part < 1000));
    let plain = parts
        .map(|part| Some(part?.to_string()))
        .collect::<Option<Vec<_>>>()?
        .join(".");
    let tail = &digits[number.len()..];
    let after = |ends: &[&str]| ends.iter().find_map(|end| tail.strip_prefix(end));
    let listed = after(&[". ", ") "]);
    let labelled = after(&[": ", " - ", " – ", " — "]);
    let is_whole_word = listed.or(labelled).is_some() || tail.starts_with(' ');
    let rest = match prefix {
        "step " | "task " => listed.or(labelled)?,
        "" if listed.is_some() => listed?,
        "" if labelled.is_none() && !number.contains('.') => return None,
        _ if is_whole_word => text,
        _ => return None,
    };
    Some((plain, rest))
}
