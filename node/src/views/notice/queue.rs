//! Decides which alerts are news, and makes one notice of a burst.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use crate::views::scene::Alert;

/// A notice waits this long, so that more alerts can join it and fleeting ones are dropped.
const GATHER_FOR: Duration = Duration::from_secs(1);
const BETWEEN_NOTICES: Duration = Duration::from_secs(5);
/// An alert that may flicker is no news if it returns within this time.
const FLICKER_MEMORY: Duration = Duration::from_secs(300);
const MAX_LINES: usize = 3;

pub struct AlertQueue {
    present: Vec<Alert>,
    /// The keys of alerts that the user knows of. An alert that has gone stays until the given time.
    told: BTreeMap<String, Option<Instant>>,
    due: Option<Instant>,
    quiet_until: Instant,
}

impl AlertQueue {
    /// The alerts present at the start count as told, since they are on the screen already.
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
            let remains = self.present.iter().any(|present| present.key == alert.key);
            if !remains && self.told.remove(&alert.key).is_some() && alert.may_flicker {
                self.told.insert(alert.key, Some(now + FLICKER_MEMORY));
            }
        }
        for alert in &self.present {
            self.told
                .entry(alert.key.clone())
                .and_modify(|until| *until = None);
        }
        let has_news = self
            .present
            .iter()
            .any(|alert| !self.told.contains_key(&alert.key));
        if !has_news {
            self.due = None;
        } else if self.due.is_none() {
            self.due = Some(self.quiet_until.max(now + GATHER_FOR));
        }
    }

    pub fn due(&self) -> Option<Instant> {
        self.due
    }

    /// Returns the text of the notice that is due, and counts its alerts as told.
    pub fn take(&mut self, now: Instant) -> String {
        self.due = None;
        self.quiet_until = now + BETWEEN_NOTICES;
        let mut lines = Vec::new();
        for alert in &self.present {
            let is_news = self.told.insert(alert.key.clone(), None).is_none();
            if is_news {
                lines.push(alert.text.clone());
            }
        }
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
        let alert = |letter: char| Alert {
            key: letter.into(),
            text: letter.into(),
            may_flicker: letter.is_uppercase(),
        };
        let start = Instant::now();
        let mut queue = AlertQueue::new(at_start.chars().map(alert).collect(), start);
        let mut notices = Vec::new();
        for second in 0..1000 {
            let now = start + Duration::from_secs(second);
            for (_, alerts) in steps.iter().filter(|(at, _)| *at == second) {
                queue.take_in(alerts.chars().map(alert).collect(), now);
            }
            if queue.due().is_some_and(|due| due <= now) {
                notices.push((second, queue.take(now).replace('\n', " ")));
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
