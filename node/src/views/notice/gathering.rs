//! Decides which alerts are news, and makes one notice of a burst.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use crate::views::scene::Alert;

/// For more news to arrive, and for what is over at once to be dropped.
const GATHER_FOR: Duration = Duration::from_secs(1);
const BETWEEN_NOTICES: Duration = Duration::from_secs(5);
const FLICKER_MEMORY: Duration = Duration::from_secs(300);
const MAX_LINES: usize = 3;

pub struct Gathering {
    present: Vec<Alert>,
    /// The keys of alerts that are no news. One that has gone has the time at which it is forgotten.
    told: BTreeMap<String, Option<Instant>>,
    due: Option<Instant>,
    quiet_until: Instant,
}

impl Gathering {
    /// What is there at the start is on the screen already.
    pub fn new(present: Vec<Alert>, now: Instant) -> Self {
        let told = present
            .iter()
            .map(|alert| (alert.key.clone(), None))
            .collect();
        Self {
            present,
            told,
            due: None,
            quiet_until: now,
        }
    }

    pub fn take_in(&mut self, alerts: Vec<Alert>, now: Instant) {
        self.told
            .retain(|_, until| until.is_none_or(|until| now < until));
        for alert in std::mem::replace(&mut self.present, alerts) {
            let remains = self.present.iter().any(|it| it.key == alert.key);
            if !remains && self.told.remove(&alert.key).is_some() && alert.may_flicker {
                self.told.insert(alert.key, Some(now + FLICKER_MEMORY));
            }
        }
        for alert in &self.present {
            self.told
                .entry(alert.key.clone())
                .and_modify(|until| *until = None);
        }
        let due = self.due.unwrap_or(self.quiet_until.max(now + GATHER_FOR));
        self.due = self
            .present
            .iter()
            .any(|alert| !self.told.contains_key(&alert.key))
            .then_some(due);
    }

    pub fn due(&self) -> Option<Instant> {
        self.due
    }

    /// The text of the notice that is due.
    pub fn take(&mut self, now: Instant) -> String {
        (self.due, self.quiet_until) = (None, now + BETWEEN_NOTICES);
        let news = self
            .present
            .iter()
            .filter(|alert| self.told.insert(alert.key.clone(), None).is_none());
        let mut lines: Vec<_> = news.map(|alert| alert.text.clone()).collect();
        if lines.len() > MAX_LINES {
            let more = lines.split_off(MAX_LINES).len();
            lines.push(format!("and {more} more"));
        }
        lines.join("\n")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each step is a second and its alerts, one letter each. A capital may flicker.
    fn notices(at_start: &str, steps: &[(u64, &str)]) -> Vec<(u64, String)> {
        let alert = |it: char| Alert {
            key: it.into(),
            text: it.into(),
            may_flicker: it.is_uppercase(),
        };
        let start = Instant::now();
        let (mut gathering, mut notices) = (
            Gathering::new(at_start.chars().map(alert).collect(), start),
            Vec::new(),
        );
        for second in 0..1000 {
            let now = start + Duration::from_secs(second);
            for (_, alerts) in steps.iter().filter(|(at, _)| *at == second) {
                gathering.take_in(alerts.chars().map(alert).collect(), now);
            }
            if gathering.due().is_some_and(|due| due <= now) {
                notices.push((second, gathering.take(now).replace('\n', " ")));
            }
        }
        notices
    }

    #[test]
    fn news_is_told_once_and_a_burst_together() {
        type Steps<'a> = &'a [(u64, &'a str)];
        let cases: [(&str, Steps, Steps); 6] = [
            ("a", &[(1, "a"), (2, "ab"), (20, "ab")], &[(3, "b")]),
            ("", &[(1, "a"), (1, "abcde")], &[(2, "a b c and 2 more")]),
            (
                "",
                &[(1, "a"), (3, "ab"), (5, "abc")],
                &[(2, "a"), (7, "b c")],
            ),
            ("", &[(1, "a"), (2, "")], &[]),
            ("aA", &[(10, ""), (20, "aA")], &[(21, "a")]),
            ("A", &[(10, ""), (400, "A")], &[(401, "A")]),
        ];
        for (at_start, steps, expected) in cases {
            let expected: Vec<_> = expected
                .iter()
                .map(|&(at, text)| (at, text.to_owned()))
                .collect();
            assert_eq!(notices(at_start, steps), expected, "{steps:?}");
        }
    }
}
