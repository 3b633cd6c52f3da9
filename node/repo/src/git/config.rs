//! The git configuration that applies in the user's repository.

use std::path::Path;

use anyhow::{Context, Result, ensure};
use presence_system::error::Error;
use presence_system::shell_word;

use super::timed::{self, LOCAL_TIMEOUT};
use super::{Environment, command, failure};

/// These sections and keys can affect how git reaches a remote.
const TRANSPORT_SECTIONS: &[&str] = &["url.", "http.", "credential.", "ssh.", "protocol.", "safe."];
const TRANSPORT_KEYS: &[&str] = &["core.sshcommand", "core.gitproxy"];

/// Each key with its value, in git's order. Includes are resolved, and section and key names are in lower case.
#[derive(Clone)]
pub struct Config(Vec<(String, String)>);

impl Config {
    pub async fn read(root: &Path, environment: &Environment) -> Result<Self> {
        let git = async |arguments: &[&str]| {
            let mut git = command::as_caller(environment, root);
            git.args(arguments);
            timed::run(git, LOCAL_TIMEOUT)
                .await
                .context("cannot run git. Install it, and put it on PATH")
        };
        let output = git(&["config", "--list", "-z"]).await?;
        ensure!(
            output.status.success(),
            "git cannot read its configuration: {}. Correct it, and try again.",
            String::from_utf8_lossy(&output.stderr).trim()
        );
        let config = Self::parse(&String::from_utf8_lossy(&output.stdout));
        // The listing leaves out the file of a repository that git distrusts, and gives no warning.
        if config.get("core.repositoryformatversion").is_none() {
            // Git compares `safe.directory` with forward slashes, also on Windows.
            let folder = root
                .to_string_lossy()
                .replace(std::path::MAIN_SEPARATOR, "/");
            ensure!(
                !failure::is_distrusted(&git(&["rev-parse", "--git-dir"]).await?),
                Error::refused(format!(
                    "git does not trust {folder}, because another user owns it"
                ))
                .hint(format!(
                    "If you trust that user, run `git config --global --add safe.directory {}`.",
                    shell_word(&folder)
                ))
            );
        }
        Ok(config)
    }

    pub(super) fn parse(listing: &str) -> Self {
        let entries = listing
            .split_terminator('\0')
            .map(|entry| entry.split_once('\n').unwrap_or((entry, "true")));
        Self(
            entries
                .map(|(key, value)| (key.to_owned(), value.to_owned()))
                .collect(),
        )
    }

    pub fn get(&self, key: &str) -> Option<&str> {
        self.entries()
            .filter(|(name, _)| *name == key)
            .map(|(_, value)| value)
            .last()
    }

    pub(super) fn entries(&self) -> impl Iterator<Item = (&str, &str)> {
        self.0
            .iter()
            .map(|(key, value)| (key.as_str(), value.as_str()))
    }

    pub(super) fn transport(&self) -> impl Iterator<Item = (&str, &str)> {
        self.entries().filter(|(key, _)| {
            TRANSPORT_KEYS.contains(key)
                || TRANSPORT_SECTIONS
                    .iter()
                    .any(|section| key.starts_with(section))
        })
    }

    /// Returns the subsection and the value of each setting named `section.<subsection>.key`.
    pub(super) fn subsections<'a>(
        &'a self,
        section: &'a str,
        key: &'a str,
    ) -> impl Iterator<Item = (&'a str, &'a str)> {
        self.entries().filter_map(move |(name, value)| {
            let subsection = name
                .strip_prefix(section)?
                .strip_suffix(key)?
                .strip_prefix('.')?
                .strip_suffix('.')?;
            Some((subsection, value))
        })
    }
}
