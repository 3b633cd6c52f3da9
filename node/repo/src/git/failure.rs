//! Reads what git said when it failed. No other code looks at git's words.

use std::process::Output;
use std::time::Duration;

use gix::bstr::ByteSlice;
use presence_proto::git_error::{GitError, GitErrorKind};
use presence_proto::text::Line;

/// Git or the host says one of these when a ref is not at the commit that our push expected.
const STALE_LEASE: &[&str] = &[
    "(stale info)",
    "but expected",
    "incorrect old value",
    "reference already exists",
];
const REFUSED: &[&str] = &[
    "[remote rejected]",
    "can't push code",
    "denied",
    "not allowed",
    "not permitted",
    "only push",
    "error: 400",
    "error: 405",
    "error: 422",
    "read only",
    "read-only",
];
/// We write this ourselves, when a login has waited in vain for the user.
pub const UNANSWERED: &str = "the ssh agent gave no answer";
/// We write this ourselves, when pushes go to another repository than the one that we fetch from.
pub const PUSHES_ELSEWHERE: &str = "this clone fetches from it, but pushes to";
/// The first fault that matches counts. For example, ssh says "permission denied" after a declined signature too.
const FAULTS: &[(Fault, &[&str])] = &[
    (Fault::PushesElsewhere, &[PUSHES_ELSEWHERE]),
    (Fault::OldGit, &[NEEDS_NEWER_GIT]),
    // The first phrase is from Unix, and the second from Windows.
    (
        Fault::DiskFull,
        &["no space left on device", "not enough space on the disk"],
    ),
    (
        Fault::HostKey,
        &[
            "host key verification failed",
            "host identification has changed",
        ],
    ),
    (
        Fault::Declined,
        &[UNANSWERED, "signing failed", "user presence"],
    ),
    (
        Fault::NoKey,
        &["permission denied (", "too many authentication failures"],
    ),
    (
        Fault::Throttled,
        &[
            "temporarily limiting",
            "rate-limited",
            "rate limit exceeded",
            "too many requests",
            "error: 429",
        ],
    ),
    (
        Fault::NoPassword,
        &[
            "authentication failed",
            "could not read username",
            "could not read password",
            "unable to get password",
            "error: 401",
        ],
    ),
    (
        Fault::NoWriteAccess,
        &[
            "write access to repository not granted",
            ".git denied to ",
            "denied to deploy key",
            "permission denied for writing",
            "does not have write access",
            "not allowed to push code to this project",
            "not allowed to upload code",
        ],
    ),
    (
        Fault::Barred,
        &[
            "not allowed to download code",
            "account has been blocked",
            "account is suspended",
            "must accept the terms of service",
            "password expired",
            "ssh key has expired",
            "ip allow list",
            "saml sso",
            "over http is not allowed",
        ],
    ),
    (
        Fault::HostTrouble,
        &[
            "internal server error",
            "internal api unreachable",
            "fatal error in commit_refs",
            "temporarily read-only",
            "unable to handle this request due to load",
            "error: 50",
        ],
    ),
    (Fault::Forbidden, &["error: 403"]),
    (
        Fault::NotFound,
        &[
            "repository not found",
            "' not found",
            "cannot find repository",
            "not appear to be a git repository",
            "you were looking for could not be found",
            "repository for this project does not exist",
            "repository either does not exist",
            "does not exist or you do not have permission",
        ],
    ),
];
/// GitHub says only this about a push that it could not store, and a later try may succeed.
const PASSING_REJECTION: &str = "failure";
/// An older git ignores `GIT_CONFIG_GLOBAL`, and would apply all of the user's settings to our pushes.
const OLDEST_GIT: (u32, u32) = (2, 32);
const NEEDS_NEWER_GIT: &str = "the oldest git that works is";
const HASH_MISMATCH: &[&str] = &["mismatched algorithms", "hash algorithm"];
/// Lines that start with one of these say nothing about the cause.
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

/// Why a run of git gave no result.
pub enum Stopped {
    /// Git downloaded more than it was allowed, or an object that is too large to inflate.
    TooLarge,
    TimedOut(Duration),
    Failed(GitError),
}

impl From<GitError> for Stopped {
    fn from(error: GitError) -> Self {
        Self::Failed(error)
    }
}

impl From<Stopped> for GitError {
    fn from(stopped: Stopped) -> Self {
        let detail = match stopped {
            Stopped::TooLarge => "its answer is too large".into(),
            Stopped::TimedOut(timeout) => format!("no answer within {} s", timeout.as_secs()),
            Stopped::Failed(error) => return error,
        };
        Self {
            kind: GitErrorKind::Unreachable,
            detail,
        }
    }
}

/// A failure's cause, where that decides the remedy or when to try again.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fault {
    PushesElsewhere,
    OldGit,
    DiskFull,
    /// Ssh does not know the host's key, or knows another.
    HostKey,
    /// The ssh agent has a key, and was not allowed to use it.
    Declined,
    NoKey,
    NoPassword,
    NoWriteAccess,
    /// The host knows the account, and says why it does not let it in.
    Barred,
    /// The host says that it gets too many requests.
    Throttled,
    /// The host answered HTTP 403 without a reason, as rate limits, proxies and a VPN that is down all do.
    Forbidden,
    /// Hosts also say this of a repository that the account may not see.
    NotFound,
    HostTrouble,
    Other,
}

impl Fault {
    pub fn of(error: &GitError) -> Self {
        Self::named_in(&error.detail)
    }

    fn named_in(detail: &str) -> Self {
        let lower = detail.to_lowercase();
        for (fault, phrases) in FAULTS {
            if phrases.iter().any(|phrase| lower.contains(phrase)) {
                return *fault;
            }
        }
        if lower.split("; ").any(|part| part == PASSING_REJECTION) {
            Self::HostTrouble
        } else {
            Self::Other
        }
    }

    /// The user can mend such a fault without telling us: by unlocking their agent, or adding a key to it.
    pub fn is_about_ssh_login(self) -> bool {
        matches!(self, Self::Declined | Self::NoKey)
    }

    /// Another ssh key may get further.
    pub fn depends_on_key(self) -> bool {
        self.is_about_ssh_login()
            || matches!(self, Self::NoWriteAccess | Self::Barred | Self::NotFound)
    }
}

/// Turns the output of a failed run into an error of one line, without credentials.
pub fn explain(operation: Operation, output: &Output, password: Option<&str>) -> GitError {
    let said = [&output.stderr, &output.stdout]
        .map(|bytes| String::from_utf8_lossy(bytes))
        .join("\n");
    let lower = said.to_lowercase();
    let mentions = |phrases: &[&str]| phrases.iter().any(|phrase| lower.contains(phrase));
    let causes: Vec<_> = said
        .lines()
        .filter(|line| !NOISE.iter().any(|noise| line.starts_with(noise)))
        .map(|line| redact(cause(line), password))
        .filter(|line| line.contains(char::is_alphanumeric))
        .collect();
    let detail = summary(&causes);
    let kind = match (operation, Fault::named_in(&detail)) {
        (Operation::Push, _) if mentions(STALE_LEASE) => GitErrorKind::StaleLease,
        (_, Fault::HostKey | Fault::Declined | Fault::NoKey | Fault::NoPassword) => {
            GitErrorKind::Authentication
        }
        (_, Fault::NoWriteAccess | Fault::Barred) | (Operation::Push, Fault::Forbidden) => {
            GitErrorKind::Refused
        }
        (_, Fault::HostTrouble | Fault::Throttled) => GitErrorKind::Unreachable,
        (Operation::Push, _) if mentions(REFUSED) => GitErrorKind::Refused,
        _ => GitErrorKind::Unreachable,
    };
    GitError { kind, detail }
}

/// Joins the lines. If they are too long for a message, as with a login banner, the first ones are dropped,
/// but never the one that names the fault.
fn summary(lines: &[String]) -> String {
    let fault = Fault::named_in(&lines.join("; "));
    let named_at = lines
        .iter()
        .rposition(|line| fault != Fault::Other && Fault::named_in(line) == fault);
    let mut length = 0;
    let fitting = lines.iter().rev().take_while(|line| {
        length += line.chars().count() + "; ".len();
        length <= Line::MAX_CHARS
    });
    let start = lines.len().saturating_sub(fitting.count().max(1));
    let start = start.min(named_at.unwrap_or(start));
    Line::from(lines[start..].join("; ")).to_string()
}

/// Fails if what `git version` said names one that is too old.
pub fn check_version(said: &str) -> Result<(), GitError> {
    let version = said.trim().trim_start_matches("git version ");
    let mut numbers = version.split('.').map_while(|number| number.parse().ok());
    if numbers
        .next()
        .zip(numbers.next())
        .is_none_or(|found| found >= OLDEST_GIT)
    {
        return Ok(());
    }
    let (major, minor) = OLDEST_GIT;
    Err(GitError {
        kind: GitErrorKind::Refused,
        detail: format!("it is {version}, and {NEEDS_NEWER_GIT} {major}.{minor}"),
    })
}

/// Whether the server does not allow the `--filter` that a fetch gave.
pub fn is_about_filter(error: &GitError) -> bool {
    error.detail.split(' ').any(|word| word == "filter")
}

/// Returns the first line of git's error. It may quote a peer, so it is made safe to show.
pub fn complaint(stderr: &[u8]) -> String {
    let line = stderr.lines().next().unwrap_or(b"git was stopped");
    let line = line.to_str_lossy();
    let line = line
        .trim_start_matches("fatal: ")
        .trim_start_matches("error: ");
    Line::new(line).to_string()
}

/// Whether git refused to read a repository because another user owns it.
pub fn is_distrusted(output: &Output) -> bool {
    String::from_utf8_lossy(&output.stderr).contains("safe.directory")
}

/// Whether the remote names its objects with another hash function.
pub fn is_hash_mismatch(error: &GitError) -> bool {
    HASH_MISMATCH
        .iter()
        .any(|phrase| error.detail.contains(phrase))
}

/// Whether git met an object larger than `GIT_ALLOC_LIMIT`.
pub fn is_over_memory_limit(output: &Output) -> bool {
    String::from_utf8_lossy(&output.stderr).contains("attempting to allocate")
}

/// Removes a prefix such as `fatal:` from a line. Of a rejected ref's line, only the reason in brackets is kept.
fn cause(line: &str) -> &str {
    let reason = line
        .strip_prefix('!')
        .and_then(|line| line.split_once("] (")?.1.strip_suffix(')'));
    let mut line = reason.unwrap_or(line);
    for prefix in ["remote:", "fatal:", "error:", "ERROR:"] {
        line = line.trim_start_matches(prefix).trim();
    }
    line.trim_end_matches('.')
}

/// Removes the user and password of every URL. The user is often an access token.
fn redact(text: &str, password: Option<&str>) -> String {
    let words = text.split(' ').map(|word| match word.split_once("://") {
        Some((scheme, rest)) => {
            format!(
                "{scheme}://{}",
                rest.rsplit_once('@').map_or(rest, |(_, host)| host)
            )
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
        let output = Output {
            status: Default::default(),
            stdout: Vec::new(),
            stderr: stderr.into(),
        };
        explain(operation, &output, Some("hunter2"))
    }

    #[test]
    fn what_hosts_say_is_classified() {
        use GitErrorKind::*;
        use Operation::*;
        let http = |status| {
            format!(
                "fatal: unable to access 'https://h/': The requested URL returned error: {status}"
            )
        };
        let rejected =
            |reason| format!("!\t1:refs/harnery/presence/a\t[remote rejected] ({reason})");
        let (no_key, not_granted) = (
            "git@h: Permission denied (publickey).",
            "Write access to repository not granted.",
        );
        let declined = format!(
            "sign_and_send_pubkey: signing failed from agent: agent refused operation\n{no_key}"
        );
        for (operation, said, kind, fault) in [
            (Fetch, no_key, Authentication, Fault::NoKey),
            (Fetch, &declined, Authentication, Fault::Declined),
            (
                Fetch,
                "Host key verification failed.",
                Authentication,
                Fault::HostKey,
            ),
            (Fetch, &http(401), Authentication, Fault::NoPassword),
            (Fetch, &http(403), Unreachable, Fault::Forbidden),
            (Push, &http(403), Refused, Fault::Forbidden),
            (Push, &http(502), Unreachable, Fault::HostTrouble),
            (Push, &rejected("failure"), Unreachable, Fault::HostTrouble),
            (
                Push,
                &rejected("Internal Server Error"),
                Unreachable,
                Fault::HostTrouble,
            ),
            (
                Push,
                &rejected("pre-receive hook declined"),
                Refused,
                Fault::Other,
            ),
            (
                Push,
                &format!("ERROR: {not_granted}"),
                Refused,
                Fault::NoWriteAccess,
            ),
            (
                Fetch,
                &format!("remote: {not_granted}\n{}", http(403)),
                Refused,
                Fault::NoWriteAccess,
            ),
            (
                Push,
                "ERROR: Permission to team/app.git denied to deploy key",
                Refused,
                Fault::NoWriteAccess,
            ),
            (
                Fetch,
                "ERROR: Repository not found.",
                Unreachable,
                Fault::NotFound,
            ),
            (
                Push,
                &format!(
                    "remote: error: cannot lock ref 'r': is at 1 but expected 2\n{}",
                    rejected("x")
                ),
                StaleLease,
                Fault::Other,
            ),
            (
                Fetch,
                "fatal: unable to access 'https://h/': Could not resolve host: h",
                Unreachable,
                Fault::Other,
            ),
            (
                Fetch,
                "fatal: write error: No space left on device",
                Unreachable,
                Fault::DiskFull,
            ),
        ] {
            let error = failure(operation, said);
            assert_eq!((error.kind, Fault::of(&error)), (kind, fault), "{said}");
        }
    }

    #[test]
    fn a_cause_is_found_after_a_banner_and_inside_gitlabs_frame() {
        use GitErrorKind::*;
        let banner = "You must have explicit permission to use this system.\n".repeat(20);
        let rule = format!("remote: {}\n", "=".repeat(72));
        for (said, kind, fault) in [
            (
                "git@h: Permission denied (publickey)",
                Authentication,
                Fault::NoKey,
            ),
            (
                "Connection closed by 192.0.2.1 port 22",
                Unreachable,
                Fault::Other,
            ),
            (
                "The project you were looking for could not be found or you don't have permission to view it",
                Unreachable,
                Fault::NotFound,
            ),
            (
                "This deploy key does not have write access to this project",
                Refused,
                Fault::NoWriteAccess,
            ),
            (
                "You can't push code to an archived project",
                Refused,
                Fault::Other,
            ),
            ("Your account has been blocked", Refused, Fault::Barred),
            (
                "The repository is temporarily read-only. Please try again later",
                Unreachable,
                Fault::HostTrouble,
            ),
            (
                "GitHub is temporarily limiting some unauthenticated downloads",
                Unreachable,
                Fault::Throttled,
            ),
        ] {
            let error = failure(
                Operation::Push,
                &format!("{banner}{rule}remote: {said}.\n{rule}"),
            );
            assert_eq!((error.kind, Fault::of(&error)), (kind, fault), "{said}");
            assert!(error.detail.ends_with(said), "{}", error.detail);
        }
        let error = failure(
            Operation::Fetch,
            &format!("ERROR: Repository not found.\n{banner}"),
        );
        assert_eq!(Fault::of(&error), Fault::NotFound);
    }

    #[test]
    fn only_an_old_git_is_refused() {
        for version in [
            "2.32.0",
            "2.39.5 (Apple Git-154)",
            "2.54.0.windows.1",
            "3.0.0",
            "unknown",
        ] {
            assert_eq!(check_version(&format!("git version {version}\n")), Ok(()));
        }
        for version in ["2.31.8", "2.9.5", "1.99.0"] {
            let error = check_version(&format!("git version {version}\n")).unwrap_err();
            assert_eq!(Fault::of(&error), Fault::OldGit);
        }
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
