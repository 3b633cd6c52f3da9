//! Reads the numbers in the names of files and folders, and decides whether a folder is numbered.

use std::cmp::Ordering;
use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

/// One number in this many may be there twice, since a long series often has an old accident in it.
const NUMBERS_FOR_ONE_REPEAT: usize = 10;
/// A number with this many digits is a time to the second, such as `20240131120000` or `1706702400`.
const TIMESTAMP_DIGITS: usize = 10;
/// These words tell apart the files that make up one migration.
const DIRECTIONS: [&str; 5] = ["up", "down", "do", "undo", "rollback"];

/// A number as it is written, such as `0003`. Only Flyway's have several parts, as in `1.2`.
#[derive(Clone, Debug)]
pub struct Number {
    parts: Vec<u64>,
    text: String,
}

impl Number {
    pub fn parse(text: &str) -> Option<Self> {
        let parts = text.split(['.', '_']).map(|part| part.parse().ok());
        let mut parts: Vec<u64> = parts.collect::<Option<_>>()?;
        while parts.len() > 1 && parts.last() == Some(&0) {
            parts.pop();
        }
        Some(Self {
            parts,
            text: text.into(),
        })
    }

    pub fn first_part(&self) -> u64 {
        self.parts[0]
    }

    /// The number after this one, written in the same way.
    pub fn next(&self) -> Option<Self> {
        let head = self.text.trim_end_matches(|c: char| c.is_ascii_digit());
        let last = &self.text[head.len()..];
        let mut next = last.parse::<u64>().ok()?.checked_add(1)?;
        if last.len() == "YYYYMMDDhhmmss".len() {
            // Rails refuses a version that is not a time, so seconds and minutes carry at 60.
            for unit in [1, 100] {
                if next / unit % 100 == 60 {
                    next += 40 * unit;
                }
            }
        }
        Self::parse(&format!("{head}{next:0width$}", width = last.len()))
    }

    fn is_padded(&self) -> bool {
        self.text.starts_with('0')
    }

    /// Whether this could be a year, a month such as `202401`, or a day such as `20240131`.
    fn is_date(&self) -> bool {
        matches!(self.text.len(), 4 | 6 | 8)
            && (self.text.starts_with("19") || self.text.starts_with("20"))
    }
}

impl From<u32> for Number {
    fn from(number: u32) -> Self {
        Self {
            parts: vec![number.into()],
            text: number.to_string(),
        }
    }
}

impl PartialEq for Number {
    fn eq(&self, other: &Self) -> bool {
        self.parts == other.parts
    }
}

impl Eq for Number {}

impl PartialOrd for Number {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl Ord for Number {
    fn cmp(&self, other: &Self) -> Ordering {
        self.parts.cmp(&other.parts)
    }
}

impl fmt::Display for Number {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.text)
    }
}

/// The entries of one folder that have the same text before their numbers, such as `V` or `adr-`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Series<'a> {
    pub folder: &'a str,
    prefix: &'a str,
}

/// A file or folder with a number at the start of its name.
#[derive(Clone, Debug)]
pub struct Entry<'a> {
    pub series: Series<'a>,
    pub number: Number,
    /// What follows the number, without what differs between the files of one migration.
    pub title: &'a str,
    is_folder: bool,
    /// The name has the form of Flyway or golang-migrate, which refuse a number that is there twice.
    is_versioned: bool,
}

impl<'a> Entry<'a> {
    /// The numbered folders on the way to a file, and the file itself if it is numbered.
    pub fn along(path: &'a str) -> impl Iterator<Item = Self> {
        let mut start = 0;
        path.split('/').filter_map(move |name| {
            let folder = path[..start].trim_end_matches('/');
            start += name.len() + 1;
            Self::parse(folder, name, start < path.len())
        })
    }

    fn parse(folder: &'a str, name: &'a str, is_folder: bool) -> Option<Self> {
        let (prefix, rest) = name.split_at(name.find(|c: char| c.is_ascii_digit())?);
        let flyway = rest
            .split_once("__")
            .filter(|_| prefix == "V")
            .and_then(|(version, title)| Some((Number::parse(version)?, title)));
        let is_flyway = flyway.is_some();
        let (number, rest) = match flyway {
            Some(parts) => parts,
            None => {
                let after = rest.trim_start_matches(|c: char| c.is_ascii_digit());
                let number = Number::parse(&rest[..rest.len() - after.len()])?;
                // The digits in `s3_client.py` and `2fa.md` are part of a word.
                let ends_word = prefix.ends_with(char::is_alphabetic) && !number.is_padded();
                if ends_word || after.starts_with(char::is_alphanumeric) {
                    return None;
                }
                (number, after)
            }
        };
        Some(Self {
            series: Series { folder, prefix },
            number,
            title: title(rest),
            is_folder,
            is_versioned: is_flyway || rest.contains(".up.") || rest.contains(".down."),
        })
    }

    /// Whether no other entry may have this one's number, in a series that is numbered in this way.
    pub fn must_be_unique(&self, numbering: Option<Numbering>, has_parent: bool) -> bool {
        if self.is_versioned {
            return true;
        }
        let Some(numbering) = numbering else {
            return false;
        };
        // Django's folders repeat a number wherever a merge migration has mended a clash.
        if numbering.has_repeats && !has_parent {
            return false;
        }
        let is_migration = self.series.folder.to_lowercase().contains("migrat");
        if self.number.text.len() >= TIMESTAMP_DIGITS {
            return is_migration && !self.is_folder;
        }
        is_migration || numbering.is_counted
    }
}

/// What the existing entries of a series say about its numbers.
#[derive(Clone, Copy)]
pub struct Numbering {
    has_repeats: bool,
    /// They count up. The numbers of issues, error pages and priorities have wide gaps instead.
    is_counted: bool,
}

fn title(after_number: &str) -> &str {
    // A dot may also part the number from the title, as in `003.do.orders.sql`.
    let mut parts = after_number.split('.');
    if after_number.starts_with('.') {
        parts.next_back();
    }
    let is_title = |part: &&str| part.contains(char::is_alphabetic) && !DIRECTIONS.contains(part);
    let stem = parts.next().filter(|part| !part.is_empty());
    let stem = stem.or_else(|| parts.find(is_title)).unwrap_or_default();
    match stem.rsplit_once(['_', '-']) {
        Some((title, ending)) if DIRECTIONS.contains(&ending) => title,
        _ => stem,
    }
}

/// The entries that a series has in one commit.
#[derive(Default)]
pub struct Existing {
    titles: BTreeMap<Number, BTreeSet<String>>,
}

impl Existing {
    /// `names` has everything in the series' folder.
    pub fn new(series: Series, names: &[String]) -> Self {
        let mut existing = Self::default();
        for name in names {
            if let Some(entry) = Entry::parse(series.folder, name, false)
                && entry.series == series
            {
                let titles = existing.titles.entry(entry.number).or_default();
                titles.insert(entry.title.into());
            }
        }
        existing
    }

    /// Returns `None` if the series is empty, or has dates for numbers.
    pub fn numbering(&self) -> Option<Numbering> {
        let first = self.titles.keys().next()?;
        let last = self.last()?;
        if first.is_date() && last.is_date() {
            return None;
        }
        let count = self.titles.len();
        let repeats = self.titles.values().filter(|titles| titles.len() > 1);
        let numbers: Vec<_> = self.titles.keys().map(Number::first_part).collect();
        let steps = numbers.windows(2).filter(|pair| pair[1] - pair[0] <= 1);
        let is_dense = steps.count() * 2 + 1 >= count;
        let is_telling = count > 2 || first.first_part() <= 1 || first.is_padded();
        Some(Numbering {
            has_repeats: repeats.count() * NUMBERS_FOR_ONE_REPEAT > count,
            is_counted: is_dense && is_telling,
        })
    }

    pub fn has_number(&self, number: &Number) -> bool {
        self.titles.contains_key(number)
    }

    pub fn has(&self, entry: &Entry) -> bool {
        let titles = self.titles.get(&entry.number);
        titles.is_some_and(|titles| titles.contains(entry.title))
    }

    pub fn last(&self) -> Option<&Number> {
        self.titles.keys().next_back()
    }
}
