//! The text that a filter searches. A collision, a task or a message names a session only by its
//! address, and must also be found by that session's person, task and branch.

use std::collections::BTreeMap;

use crate::api::{List, ListedSession, OverlapGroup};

pub struct Search<'a> {
    by_address: BTreeMap<&'a str, &'a ListedSession>,
}

impl<'a> Search<'a> {
    pub fn of(list: &'a List) -> Self {
        let sessions = list.sessions.iter();
        Self {
            by_address: sessions.map(|it| (it.address.as_str(), it)).collect(),
        }
    }

    /// Joins the texts in lower case. Each that is a session's address brings that session's words.
    pub fn words<'t>(&self, texts: impl IntoIterator<Item = &'t str>) -> String {
        let mut words = Vec::new();
        for text in texts {
            words.push(text);
            if let Some(session) = self.by_address.get(text) {
                words.extend(session.user.as_deref());
                words.extend(session.task.as_deref());
                words.extend(session.branch.as_deref());
            }
        }
        words.join(" ").to_lowercase()
    }

    pub fn words_of_collision(&self, group: &OverlapGroup, shown: &[&str]) -> String {
        let mut texts = shown.to_vec();
        for row in &group.rows {
            texts.push(&row.with);
            texts.push(&row.overlap.path);
            texts.extend(row.overlap.symbol.as_deref());
            texts.extend(row.user.as_deref());
            texts.extend(row.branch.as_deref());
            texts.extend(row.our_side.as_ref().map(|side| side.ours.as_str()));
        }
        texts.sort_unstable();
        texts.dedup();
        self.words(texts)
    }
}
