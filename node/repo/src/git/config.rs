//! The git configuration that applies in the user's repository.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::time::SystemTime;

use anyhow::{Context, Result, ensure};
use presence_system::error::Error;
use presence_system::shell_word;

use super::listing::{self, Listing, Sources};
use super::timed::{self, LOCAL_TIMEOUT};
use super::{Environment, command, failure};

/// These sections and keys can affect how git reaches a remote.
const TRANSPORT_SECTIONS: &[&str] = &["url.", "http.", "credential.", "ssh.", "protocol.", "safe."];
const TRANSPORT_KEYS: &[&str] = &["core.sshcommand", "core.gitproxy"];

/// Each fetch and push needs the configuration, so git is asked again only if its answer may have changed.
static KNOWN: Mutex<BTreeMap<PathBuf, (Environment, Sources, Config)>> =
    Mutex::new(BTreeMap::new());

/// Each key with its value, in git's order. Includes are resolved, and section and key names are in lower case.
#[derive(Clone)]
pub struct Config(Vec<(String, String)>);

impl Config {
    pub async fn read(root: &Path, environment: &Environment) -> Result<Self> {
        let known = || KNOWN.lock().expect("no holder panics");
        if let Some((then, sources, config)) = known().get(root)
            && then == environment
            && sources.are_unchanged()
        {
            return Ok(config.clone());
        }
        let git = async |arguments: &[&str]| {
            let mut git = command::as_caller(environment, root);
            git.args(arguments);
            timed::run(git, LOCAL_TIMEOUT)
                .await
                .context("cannot run git. Install it, and put it on PATH")
        };
        let started = SystemTime::now();
        let output = git(&listing::ARGUMENTS).await?;
        ensure!(
            output.status.success(),
            "git cannot read its configuration: {}. Correct it, and try again.",
            String::from_utf8_lossy(&output.stderr).trim()
        );
        let variable = |name: &str| environment.get(name).map(PathBuf::from);
        let Listing { entries, sources } = Listing::parse(&output.stdout, root, started, variable);
        let config = Self::of(&entries);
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
        let mut known = known();
        known.retain(|_, (_, sources, _)| !sources.has_expired());
        known.insert(root.into(), (environment.clone(), sources, config.clone()));
        Ok(config)
    }

    pub(super) fn of<'a>(entries: impl IntoIterator<Item = &'a (String, Option<Vec<u8>>)>) -> Self {
        let as_text = |(key, value): &(String, Option<Vec<u8>>)| {
            let value = String::from_utf8_lossy(value.as_deref().unwrap_or(b"true"));
            (key.clone(), value.into_owned())
        };
        Self(entries.into_iter().map(as_text).collect())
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
    pub(crate) fn subsections<'a>(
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
