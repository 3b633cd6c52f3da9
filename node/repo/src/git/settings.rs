//! Git's settings for a checkout, as the user's own `git` reports them.
//!
//! gix can miss settings files that git reads, for example when git is installed outside `/usr`. We would then
//! publish a file that git ignores. So git is asked, and gix is given the answer.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};
use std::time::SystemTime;

use anyhow::{Context, Result, ensure};
use gix::bstr::{BString, ByteSlice};

use super::environment::{Variables, variables_of};
use super::listing::{self, Listing, Sources};
use super::{Config, command, local};

/// The sections that decide how a file is read, compared and merged.
const SECTIONS: &[&str] = &["core.", "diff.", "filter.", "merge.", "submodule."];
/// Git gives these another meaning in a linked worktree, and gix reads them from the repository itself.
const LAYOUT_KEYS: &[&str] = &["core.bare", "core.repositoryformatversion", "core.worktree"];
/// The keys that tell where a checkout stands among the branches, and who works in it.
const KEPT: &[&str] = &["branch.", "remote.", "user.name"];
/// The keys that name a file of patterns, each with the name of its default file in git's XDG folder.
const PATTERN_FILES: [(&str, &str); 2] = [
    ("core.excludesfile", "ignore"),
    ("core.attributesfile", "attributes"),
];

static KNOWN: Mutex<BTreeMap<PathBuf, Arc<GitSettings>>> = Mutex::new(BTreeMap::new());

pub struct GitSettings {
    /// Each override is `key=value`, or `key` alone for true.
    pub overrides: Vec<BString>,
    /// Git leaves out the repository's own file if another user owns it, unless `safe.directory` allows that.
    pub is_trusted: bool,
    /// The user's name, and the settings of the remotes and branches.
    pub config: Config,
    variables: Variables,
    sources: Sources,
}

impl GitSettings {
    /// A hook waits for some callers, so git is asked again only if its answer may have changed.
    pub fn of(root: &Path) -> Result<Arc<Self>> {
        let known = KNOWN.lock().expect("no holder panics").get(root).cloned();
        if let Some(known) = known.filter(|known| known.is_current(root)) {
            return Ok(known);
        }
        let asked = Arc::new(Self::ask(root)?);
        let mut known = KNOWN.lock().expect("no holder panics");
        known.retain(|_, settings| !settings.sources.has_expired());
        known.insert(root.into(), asked.clone());
        Ok(asked)
    }

    fn is_current(&self, root: &Path) -> bool {
        self.variables == variables_of(root) && self.sources.are_unchanged()
    }

    fn ask(root: &Path) -> Result<Self> {
        let started = SystemTime::now();
        let variables = variables_of(root);
        let listing = command::read_only(root).args(listing::ARGUMENTS).output();
        let listing =
            listing.with_context(|| format!("git could not be started in {}", root.display()))?;
        ensure!(
            listing.status.success(),
            "git cannot read its settings: {}",
            listing.stderr.trim().as_bstr()
        );

        // Tests must not see the developer's own settings.
        let variable = |name: &str| {
            let value = match variables.get(name) {
                Some(value) => Some(value.into()),
                None if name == "HOME" => std::env::home_dir(),
                None => std::env::var_os(name).map(PathBuf::from),
            };
            value.filter(|value| !value.as_os_str().is_empty() && !cfg!(test))
        };
        let xdg = listing::xdg_folder(variable);
        let Listing { entries, sources } = Listing::parse(&listing.stdout, root, started, variable);
        let is_kept = |key: &str| KEPT.iter().any(|start| key.starts_with(start));
        let config = Config::of(entries.iter().filter(|(key, _)| is_kept(key)));
        // The last value of a key counts.
        let mut values = BTreeMap::from_iter(entries);
        for (key, default) in PATTERN_FILES {
            let path = match values.get(key) {
                Some(Some(named)) if named.is_empty() => None,
                // Git expands `~` and `%(prefix)`, and a relative path starts at the root.
                Some(_) => {
                    local::ask(root, &["config", "--type=path", key])?.map(|path| root.join(path))
                }
                None => xdg.as_ref().map(|folder| folder.join(default)),
            };
            if let Some(path) = path {
                values.insert(key.into(), Some(path.as_os_str().as_encoded_bytes().into()));
            }
        }

        Ok(Self {
            is_trusted: values.contains_key("core.repositoryformatversion"),
            overrides: values
                .into_iter()
                .filter(|(key, _)| is_for_gix(key))
                .map(as_override)
                .collect(),
            config,
            variables,
            sources,
        })
    }
}

fn is_for_gix(key: &str) -> bool {
    // An override cannot spell a key that has an equals sign.
    SECTIONS.iter().any(|section| key.starts_with(section))
        && !LAYOUT_KEYS.contains(&key)
        && !key.contains('=')
}

fn as_override((key, value): (String, Option<Vec<u8>>)) -> BString {
    match value {
        Some(value) => [key.as_bytes(), b"=", &value].concat().into(),
        None => key.into(),
    }
}
