//! Finds the session that a conversation was copied from. No hook names it, but transcripts may.

use std::fs::File;
use std::io::{BufRead, BufReader, Read};
use std::path::Path;

use serde::Deserialize;

/// The parent shows in the first messages, and a hook must not wait for a transcript of many megabytes.
const MAX_BYTES: u64 = 256 * 1024;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Entry {
    /// Claude Code: some copies keep the id of the session that wrote each message.
    session_id: Option<String>,
    /// Claude Code: other copies mark each message.
    forked_from: Option<ClaudeOrigin>,
    /// Codex: the first entry describes the session.
    payload: Option<CodexSession>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct ClaudeOrigin {
    session_id: String,
}

#[derive(Deserialize)]
struct CodexSession {
    forked_from_id: Option<String>,
}

pub fn parent(transcript: &Path, session: &str) -> Option<String> {
    // Opening a pipe would wait for a writer.
    let file = transcript.is_file().then(|| File::open(transcript))?.ok()?;
    let lines = BufReader::new(file.take(MAX_BYTES)).lines().map_while(Result::ok);
    let mut last_other_author = None;
    for entry in lines.filter_map(|line| serde_json::from_str::<Entry>(&line).ok()) {
        if let Some(codex) = entry.payload {
            return codex.forked_from_id;
        }
        if let Some(origin) = entry.forked_from {
            return Some(origin.session_id).filter(|id| id != session);
        }
        // A fork of a fork starts with the grandparent's messages.
        last_other_author = entry.session_id.filter(|id| id != session).or(last_other_author);
    }
    last_other_author
}
