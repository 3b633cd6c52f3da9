//! What a piece of work is about, as far as its task, its title or its branch's name tells.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use regex::Regex;

/// A shorter title, such as "Fix the tests", is given to many unrelated changes.
const MIN_TITLE_WORDS: usize = 3;
const FILLERS: [&str; 3] = ["a", "an", "the"];
/// These look like the key of an issue tracker's project, as in `UTF-8`, and are not.
const STANDARDS: [&str; 14] = [
    "AES", "BASE", "CRC", "ECMA", "GPT", "HTTP", "IEEE", "ISO", "LATIN", "PEP", "RFC", "SHA",
    "TLS", "UTF",
];

/// `#12`, `issue 12`, `GH-12`, or the end of an issue's URL.
static ISSUE_NUMBER: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"(?i-u)(?:\B#|\b(?:issues?|gh)[ /_-]?#?)([0-9]+)\b"));
/// A branch such as `12-fix-login` or `fix/12`, but not `2026-01-05` or `release/1.2`.
static BRANCH_NUMBER: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"(?i-u)(?:^|/|\b(?:fix|bug)[_-])([0-9]{2,})(?:$|[_-][a-z])"));
static ISSUE_KEY: LazyLock<Regex> = LazyLock::new(|| pattern(r"(?i-u)\b([a-z][a-z0-9]+)-[0-9]+\b"));

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Topic {
    /// An issue's number or key, as in `#12` or `SHOP-12`.
    Issue(String),
    /// The words of a title, in lower case.
    Title(String),
}

#[derive(Debug, Default)]
pub struct Topics {
    sure: BTreeSet<Topic>,
    /// Keys in lower case. `shop-12` is an issue only if someone writes it as one, since `step-2` is not.
    possible: BTreeSet<Topic>,
}

impl Topics {
    pub fn of_title(title: &str) -> Self {
        let mut topics = Self::default();
        topics.add_issues(title);
        topics.add_title(title);
        topics
    }

    pub fn of_branch(name: &str) -> Self {
        let mut topics = Self::default();
        topics.add_issues(name);
        topics.add_numbers(&BRANCH_NUMBER, name);
        topics.add_title(name.rsplit('/').next().unwrap_or(name));
        topics
    }

    /// A topic that both have. An issue comes before a title.
    pub fn shared_with<'a>(&'a self, other: &'a Self) -> Option<&'a Topic> {
        let sure = self.sure.intersection(&other.sure);
        sure.chain(self.sure.intersection(&other.possible))
            .chain(self.possible.intersection(&other.sure))
            .min()
    }

    fn add_issues(&mut self, text: &str) {
        self.add_numbers(&ISSUE_NUMBER, text);
        for found in ISSUE_KEY.captures_iter(text) {
            if STANDARDS.contains(&found[1].to_uppercase().as_str()) {
                continue;
            }
            let key = found[0].to_uppercase();
            if key == found[0] {
                self.sure.insert(Topic::Issue(key));
            } else {
                self.possible.insert(Topic::Issue(key));
            }
        }
    }

    fn add_numbers(&mut self, pattern: &Regex, text: &str) {
        let numbers = pattern.captures_iter(text);
        self.sure
            .extend(numbers.map(|found| Topic::Issue(format!("#{}", &found[1]))));
    }

    fn add_title(&mut self, title: &str) {
        let title = title.to_lowercase();
        let words: Vec<_> = title
            .split(|char: char| !char.is_alphanumeric())
            .filter(|word| !word.is_empty() && !FILLERS.contains(word))
            .collect();
        if words.len() >= MIN_TITLE_WORDS {
            self.sure.insert(Topic::Title(words.join(" ")));
        }
    }
}

fn pattern(text: &str) -> Regex {
    Regex::new(text).expect("the patterns are tested")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn work_is_matched_by_its_issue_or_its_title() {
        // A name that starts with `origin/` stands for a branch.
        let topics = |text: &str| match text.strip_prefix("origin/") {
            Some(name) => Topics::of_branch(name),
            None => Topics::of_title(text),
        };
        for (one, other, expected) in [
            ("Fix #412", "Look into issue 412 first", Some("#412")),
            (
                "See https://host/team/app/issues/412",
                "origin/412-login",
                Some("#412"),
            ),
            ("origin/fix/412", "origin/mei/issue-412", Some("#412")),
            ("SHOP-7: totals", "origin/mei/shop-7-totals", Some("SHOP-7")),
            (
                "Support tree -d",
                "support `tree -d`.",
                Some("support tree d"),
            ),
            (
                "Fix the login redirect",
                "origin/mei/fix-login-redirect",
                Some("fix login redirect"),
            ),
            ("Fix #412", "Fix #4120", None),
            ("Fix 412 warnings", "Fix #412", None),
            ("Fix the tests", "Fix the tests", None),
            ("Read UTF-8", "Write UTF-8", None),
            ("origin/step-2-parser", "origin/step-2-docs", None),
            ("origin/2026-01-05-parser", "origin/2026-02-07-docs", None),
            ("origin/release/12.1", "Fix #12", None),
            ("Use team/lib#412", "Fix #412", None),
        ] {
            let [ours, theirs] = [one, other].map(topics);
            let shared = ours.shared_with(&theirs);
            let shared = shared.map(|(Topic::Issue(text) | Topic::Title(text))| text.as_str());
            assert_eq!(shared, expected, "{one} and {other}");
        }
    }
}
