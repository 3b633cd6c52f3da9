//! Caches the last few outlines by the content of their files.
//!
//! An agent edits one file again and again, and its hook waits each time. Without this cache, each
//! edit would parse the file's base once and its new text twice, for the scan and for the
//! comparison.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex, OnceLock};

use super::grammar::Grammar;
use super::outline::Outline;
use super::signature::hash;

/// This is enough for both versions of two files. An outline takes several times the memory of its
/// source.
const MAX_OUTLINES: usize = 4;

/// A thread that asks for an outline while another makes it waits for that one.
type Shared = Arc<OnceLock<Option<Arc<Outline>>>>;

/// The most recently used outline comes first.
static RECENT: Mutex<VecDeque<(u64, Shared)>> = Mutex::new(VecDeque::new());

pub fn outline(grammar: &'static Grammar, source: &[u8]) -> Option<Arc<Outline>> {
    let key = hash((std::ptr::from_ref(grammar), source));
    let shared = {
        let mut recent = RECENT.lock().ok()?;
        // A parse that was given up is no result to keep.
        recent.retain(|(_, shared)| !matches!(shared.get(), Some(None)));
        let known = recent.iter().position(|(known, _)| *known == key);
        let (_, shared) = known.and_then(|at| recent.remove(at)).unwrap_or_default();
        recent.push_front((key, shared.clone()));
        recent.truncate(MAX_OUTLINES);
        shared
    };
    let read = || Outline::read(grammar, source).map(Arc::new);
    shared.get_or_init(read).clone()
}
