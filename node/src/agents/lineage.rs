//! Finds the session that a conversation was copied from. No hook names it, but transcripts may.

use std::fs::File;
use std::io::{BufRead, BufReader, Read, Seek, SeekFrom};
use std::path::Path;

use serde::Deserialize;
use serde::de::DeserializeOwned;

/// A hook must not wait for a transcript of many megabytes.
const MAX_BYTES: u64 = 256 * 1024;

/// Each way of forking leaves one of these on the copied messages.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct ClaudeEntry {
    forked_from: Option<Box<ClaudeEntry>>,
    request_session_id: Option<String>,
    session_id: Option<String>,
}

/// Reads from the end: a fork of a fork starts with the grandparent's messages.
pub fn claude_parent(transcript: &Path, session: &str) -> Option<String> {
    let mut file = open(transcript)?;
    file.seek(SeekFrom::Start(
        file.metadata().ok()?.len().saturating_sub(MAX_BYTES),
    ))
    .ok()?;
    let other_authors = entries(file).filter_map(|entry: ClaudeEntry| {
        let marked = entry.forked_from.and_then(|origin| origin.session_id);
        [marked, entry.session_id, entry.request_session_id]
            .into_iter()
            .flatten()
            .find(|id| id != session)
    });
    other_authors.last()
}

#[derive(Deserialize)]
struct CodexEntry {
    payload: CodexSession,
}

#[derive(Deserialize)]
struct CodexSession {
    forked_from_id: Option<String>,
}

/// The first entry describes the session.
pub fn codex_parent(transcript: &Path) -> Option<String> {
    entries::<CodexEntry>(open(transcript)?)
        .next()?
        .payload
        .forked_from_id
}

/// Opening a pipe would wait for a writer.
fn open(transcript: &Path) -> Option<File> {
    transcript.is_file().then(|| File::open(transcript))?.ok()
}

fn entries<T: DeserializeOwned>(file: File) -> impl Iterator<Item = T> {
    let lines = BufReader::new(file.take(MAX_BYTES))
        .split(b'\n')
        .map_while(Result::ok);
    lines.filter_map(|line| serde_json::from_slice(&line).ok())
}
