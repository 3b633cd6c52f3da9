//! Finds the session that a conversation was copied from. No hook names it, but transcripts may.

use std::fs::File;
use std::io::{BufRead, BufReader, Read, Seek, SeekFrom};
use std::path::Path;

use serde::Deserialize;
use serde::de::DeserializeOwned;

/// A hook must not wait for a transcript of many megabytes.
const MAX_BYTES: u64 = 256 * 1024;

/// Each way of forking leaves the parent's id in one of these fields of the copied messages.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct ClaudeEntry {
    forked_from: Option<Box<ClaudeEntry>>,
    request_session_id: Option<String>,
    session_id: Option<String>,
}

/// Reads the end of the transcript, because a fork of a fork starts with the grandparent's
/// messages.
pub fn claude_parent(transcript: &Path, session: &str) -> Option<String> {
    let mut file = open(transcript)?;
    let start = file.metadata().ok()?.len().saturating_sub(MAX_BYTES);
    file.seek(SeekFrom::Start(start)).ok()?;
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

/// Opens only a regular file, since opening a pipe would wait for a writer.
fn open(transcript: &Path) -> Option<File> {
    if !transcript.is_file() {
        return None;
    }
    File::open(transcript).ok()
}

fn entries<T: DeserializeOwned>(file: File) -> impl Iterator<Item = T> {
    let lines = BufReader::new(file.take(MAX_BYTES))
        .split(b'\n')
        .map_while(Result::ok);
    lines.filter_map(|line| serde_json::from_slice(&line).ok())
}
