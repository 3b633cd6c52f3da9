//! Why git failed, and what to do about it.

use presence_proto::room::{GitError, GitErrorKind, Problem};
use presence_repo::git::Fault;
use presence_system::error::Error;
use presence_system::shell_word;

use super::View;
use super::warnings::unsaved;

impl View<'_> {
    pub fn git_error(&self, error: &GitError) -> Error {
        let (remote, detail) = (self.remote, &error.detail);
        let unauthenticated =
            || format!("{remote} wants authentication that a background process cannot give");
        let (cause, hint) = match (error.kind, Fault::of(error)) {
            _ if self.store.backlog_error.as_ref() == Some(detail) => return unsaved(detail),
            (GitErrorKind::Unreachable, Fault::DiskFull) => {
                return Error::system(format!("cannot sync with {remote}, because a disk is full"))
                    .hint("Free some disk space.");
            }
            (_, Fault::OldGit) => {
                return Error::system("git is too old")
                    .because(detail)
                    .hint("Upgrade it, and run `presence up`.");
            }
            (GitErrorKind::StaleLease, _) => {
                return Error::remote(format!("something else keeps changing our ref on {remote}"))
                    .hint(
                        "Give this machine another label with PRESENCE_MACHINE and `presence up`.",
                    );
            }
            (_, Fault::PushesElsewhere) => {
                let route = self
                    .checkouts
                    .values()
                    .find_map(|checkout| checkout.route.as_ref());
                let url = route.map_or("URL".into(), |route| shell_word(&route.url));
                return Error::remote(format!("cannot publish on {remote}")).because(detail).hint(format!(
                    "If you may push to the first, run `presence up --remote {url}`. Otherwise give --remote a repository that your whole team can push to."
                ));
            }
            (_, Fault::HostKey) => (
                format!("ssh does not trust the host of {remote}"),
                "Run `git fetch` once, and check the host's key as ssh tells you to. Then run `presence up`.",
            ),
            (_, Fault::Declined) => (
                format!("your ssh agent did not approve the login to {remote}"),
                "Run `presence up`, and approve it. One approval lasts for as long as the connection does.",
            ),
            (_, Fault::NoKey) => (
                unauthenticated(),
                "Put your key in an ssh-agent with `ssh-add`, so that `git fetch` asks nothing, then run `presence up`.",
            ),
            (GitErrorKind::Authentication, _) => (
                unauthenticated(),
                "Set up a credential helper so that `git fetch` asks nothing, then run `presence up`.",
            ),
            (_, Fault::NoWriteAccess) => (
                format!("{remote} refused our presence ref"),
                "Give git's account, key or token write access to it and run `presence up`, or use another repository with `presence up --remote URL`.",
            ),
            (_, Fault::Barred) => (
                format!("{remote} does not let git's account in"),
                "Settle that with the host, so that `git fetch` works, then run `presence up`.",
            ),
            (_, Fault::Throttled) => (
                format!("the host of {remote} is limiting this machine's requests"),
                "This passes by itself. Hosts allow more to those who log in, as with an ssh address.",
            ),
            (GitErrorKind::Refused, _) => (
                format!("{remote} refused our presence ref"),
                "Get the right to push refs/harnery/presence/* and run `presence up`, or use another repository with `presence up --remote URL`.",
            ),
            (_, Fault::Forbidden) => (
                format!("{remote} turns this machine away"),
                "A rate limit or a proxy's fault passes by itself. If it lasts, check your VPN and token, and that `git fetch` works.",
            ),
            (_, Fault::HostTrouble) => (
                format!("the host of {remote} is having trouble"),
                "This usually passes within minutes, and needs nothing from you.",
            ),
            (_, Fault::NotFound) => (
                format!("cannot find {remote}"),
                "Check its address with `git remote -v`, and that `git fetch` works.",
            ),
            (GitErrorKind::Unreachable, _) => (
                format!("cannot reach {remote}"),
                "Check the network, and that `git fetch` works.",
            ),
        };
        Error::remote(cause).because(detail).hint(hint)
    }

    /// A reader's refusal is no problem. `up` has told of it, and it will not pass.
    pub fn git_problem(&self) -> Option<String> {
        if self.is_reader() {
            return None;
        }
        self.protocol.problems().find_map(|problem| match problem {
            Problem::Fetch(error) | Problem::Push(error) => Some(self.git_error(error).to_string()),
            _ => None,
        })
    }

    /// A *reader* is a machine that is up and can fetch, but has never been allowed to push.
    pub fn is_reader(&self) -> bool {
        self.refusal_of_reader().is_some()
    }

    pub fn refusal_of_reader(&self) -> Option<&GitError> {
        let Problem::Push(error) = self.protocol.problems().next()? else {
            return None;
        };
        let is_denied = matches!(
            error.kind,
            GitErrorKind::Refused | GitErrorKind::Authentication
        );
        // A clone that pushes to a fork may well have the right, so that stays an error with its remedy.
        let has_tried = Fault::of(error) != Fault::PushesElsewhere;
        if is_denied && has_tried && self.protocol.own().pushed_at().is_none() {
            Some(error)
        } else {
            None
        }
    }

    /// Fails on a reader. `undone` says what was therefore not done.
    pub fn ensure_may_push(&self, undone: &str) -> Result<(), Error> {
        if !self.is_reader() {
            return Ok(());
        }
        Err(
            Error::refused(format!("{undone}, since this machine cannot push"))
                .hint("`presence up` says why, and tries again."),
        )
    }

    /// Whether this machine shares its work, or will once the remote answers.
    pub fn is_sharing(&self) -> bool {
        self.settings.up && !self.is_reader()
    }
}
