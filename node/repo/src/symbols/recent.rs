//! Caches the last few outlines by the content of their files.
//!
//! An agent edits one file again and again, and its hook waits each time. Without this cache, each
//! edit would parse the file's base once and its new text twice, for the scan and for the
//! comparison.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex};

use super::grammar::Grammar;
use super::outline::Outline;
use super::signature::hash;

/// This is enough for both versions of two files. An outline takes several times the memory of its
/// source.
const MAX_OUTLINES: usize = 4;

/// The most recently used outline comes first.
static RECENT: Mutex<VecDeque<(u64, Arc<Outline>)>> = Mutex::new(VecDeque::new());

pub fn outline(grammar: &'static Grammar, source: &[u8]) -> Option<Arc<Outline>> {
    let key = hash((std::ptr::from_ref(grammar), source));
    let known = RECENT
        .lock()
        .ok()?
        .iter()
        .find(|(known, _)| *known == key)
        .map(|(_, outline)| outline.clone());
    let outline = known.or_else(|| Outline::read(grammar, source).map(Arc::new))?;
    let mut recent = RECENT.lock().ok()?;
    recent.retain(|(known, _)| *known != key);
    recent.push_front((key, outline.clone()));
    recent.truncate(MAX_OUTLINES);
    Some(outline)
}
