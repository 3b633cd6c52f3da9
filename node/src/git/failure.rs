//! Reads what git said when it failed. No other code looks at git's words.

use std::process::Output;

use presence_proto::room::{GitError, GitErrorKind};
use presence_proto::text::Line;

const STALE_LEASE: &[&str] =
    &["(stale info)", "but expected", "incorrect old value", "reference already exists"];
const AUTHENTICATION: &[&str] = &[
    "authentication failed",
    "could not read username",
    "could not read password",
    "unable to get password",
    "error: 401",
    "permission denied (",
    "host key verification failed",
    "host identification has changed",
    "user presence",
    "signing failed",
    "too many authentication failures",
];
const REFUSED: &[&str] = &[
    "[remote rejected]",
    "error: 403",
    "permission to ",
    "not allowed to push",
    "denied",
    "read only",
    "read-only",
];
/// It ignores the settings that we pass in the environment, among them the remote's URL.
const OLD_GIT: &[&str] = &["'presence' does not appear to be a git", "unknown option `no-write-fetch-head"];
const HASH_MISMATCH: &[&str] = &["mismatched algorithms", "hash algorithm"];
/// As Unix and Windows put it.
const DISK_FULL: &[&str] = &["No space left on device", "not enough space on the disk"];
/// Advice and filler that say nothing about the cause.
const NOISE: &[&str] = &[
    "hint:",
    "To ",
    "Done",
    "error: failed to push",
    "Please make sure",
    "and the repository exists",
    "fatal: Could not read from remote",
];

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Operation {
    Fetch,
    Push,
}

pub fn explain(operation: Operation, output: &Output, password: Option<&str>) -> GitError {
    let said = [&output.stderr, &output.stdout].map(|bytes| String::from_utf8_lossy(bytes)).join("\n");
    let lower = said.to_lowercase();
    let mentions = |phrases: &[&str]| phrases.iter().any(|phrase| lower.contains(phrase));
    let kind = match operation {
        Operation::Push if mentions(STALE_LEASE) => GitErrorKind::StaleLease,
        _ if mentions(AUTHENTICATION) => GitErrorKind::Authentication,
        Operation::Push if mentions(REFUSED) => GitErrorKind::Refused,
        Operation::Fetch if lower.contains("error: 403") => GitErrorKind::Authentication,
        _ => GitErrorKind::Unreachable,
    };
    if mentions(OLD_GIT) {
        return GitError { kind, detail: "this git is older than 2.31, and must be upgraded".into() };
    }
    let causes = said.lines().filter(|line| !NOISE.iter().any(|noise| line.starts_with(noise))).map(cause);
    let detail = causes.filter(|line| !line.is_empty()).collect::<Vec<_>>().join("; ");
    GitError { kind, detail: Line::from(redact(&detail, password)).to_string() }
}

pub fn is_disk_full(error: &GitError) -> bool {
    DISK_FULL.iter().any(|phrase| error.detail.contains(phrase))
}

/// The remote names its objects with another hash function.
pub fn is_hash_mismatch(error: &GitError) -> bool {
    HASH_MISMATCH.iter().any(|phrase| error.detail.contains(phrase))
}

/// A web server answered 404.
pub fn is_not_found(error: &GitError) -> bool {
    error.detail.ends_with("not found")
}

/// Git met an object larger than `GIT_ALLOC_LIMIT`.
pub fn is_over_memory_limit(output: &Output) -> bool {
    String::from_utf8_lossy(&output.stderr).contains("attempting to allocate")
}

/// A line without its prefix. A rejected ref's line ends with the reason, in brackets.
fn cause(line: &str) -> &str {
    let reason = line.strip_prefix('!').and_then(|line| line.split_once("] (")?.1.strip_suffix(')'));
    let line = reason.unwrap_or(line);
    ["remote:", "fatal:", "error:", "ERROR:"]
        .iter()
        .fold(line, |line, prefix| line.trim_start_matches(prefix).trim())
        .trim_end_matches('.')
}

/// Removes the user and password of every URL. A token often stands as the user.
fn redact(text: &str, password: Option<&str>) -> String {
    let words = text.split(' ').map(|word| match word.split_once("://") {
        Some((scheme, rest)) => {
            format!("{scheme}://{}", rest.rsplit_once('@').map_or(rest, |(_, host)| host))
        }
        None => word.to_owned(),
    });
    let text = words.collect::<Vec<_>>().join(" ");
    match password {
        Some(password) if !password.is_empty() => text.replace(password, "***"),
        _ => text,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn failure(operation: Operation, stderr: &str) -> GitError {
        let output = Output { status: Default::default(), stdout: Vec::new(), stderr: stderr.into() };
        explain(operation, &output, Some("hunter2"))
    }

    #[test]
    fn what_hosts_say_is_classified() {
        use {GitErrorKind::*, Operation::*};
        for (operation, said, kind) in [
            (Fetch, "git@host: Permission denied (publickey).", Authentication),
            (Fetch, "Host key verification failed.", Authentication),
            (Fetch, "sign_and_send_pubkey: signing failed for ED25519-SK", Authentication),
            (Push, "ERROR: Permission to team/app.git denied to deploy key", Refused),
            (Push, "fatal: unable to access 'https://h/': The requested URL returned error: 403", Refused),
            (
                Push,
                "remote: error: cannot lock ref 'r': is at 1 but expected 2\n! [remote rejected]",
                StaleLease,
            ),
            (Fetch, "fatal: unable to access 'https://h/': Could not resolve host: h", Unreachable),
        ] {
            assert_eq!(failure(operation, said).kind, kind, "{said}");
        }
    }

    #[test]
    fn a_full_disk_is_told_from_a_network_fault() {
        assert!(is_disk_full(&failure(Operation::Fetch, "fatal: write error: No space left on device")));
        assert!(!is_disk_full(&failure(Operation::Fetch, "fatal: early EOF")));
    }

    #[test]
    fn credentials_are_removed() {
        let said = "fatal: could not read Password for 'https://token@h/a': x\nremote: bad password hunter2";
        assert_eq!(
            failure(Operation::Fetch, said).detail,
            "could not read Password for 'https://h/a': x; bad password ***"
        );
    }
}
