//! Git's settings for a checkout, as the user's own `git` reports them.
//!
//! gix can miss settings files that git reads, for example when git is installed outside `/usr`. We would then
//! publish a file that git ignores. So git is asked, and gix is given the answer.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant, SystemTime};

use anyhow::{Context, Result, ensure};
use gix::bstr::{BString, ByteSlice};

use super::environment::{Variables, variables_of};
use super::{command, local};

/// The sections that decide how a file is read, compared and merged.
const SECTIONS: &[&str] = &["core.", "diff.", "filter.", "merge.", "submodule."];
/// Git gives these another meaning in a linked worktree, and gix reads them from the repository itself.
const LAYOUT_KEYS: &[&str] = &["core.bare", "core.repositoryformatversion", "core.worktree"];
/// The keys that name a file of patterns, each with the name of its default file in git's XDG folder.
const PATTERN_FILES: [(&str, &str); 2] = [
    ("core.excludesfile", "ignore"),
    ("core.attributesfile", "attributes"),
];
/// A change to a file that git has read shows at once. A new file that it would read shows within this time.
const REMEMBERED_FOR: Duration = Duration::from_secs(30);

static KNOWN: Mutex<BTreeMap<PathBuf, Arc<GitSettings>>> = Mutex::new(BTreeMap::new());

pub struct GitSettings {
    /// Each override is `key=value`, or `key` alone for true.
    pub overrides: Vec<BString>,
    /// Git leaves out the repository's own file if another user owns it, unless `safe.directory` allows that.
    pub is_trusted: bool,
    variables: Variables,
    files: BTreeMap<PathBuf, Stamp>,
    asked_at: Instant,
}

/// The modification time and size of a file, or `None` if it is missing.
type Stamp = Option<(SystemTime, u64)>;

fn stamp(path: &Path) -> Stamp {
    let found = path.metadata().ok()?;
    Some((found.modified().ok()?, found.len()))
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
        known.retain(|_, settings| settings.asked_at.elapsed() < REMEMBERED_FOR);
        known.insert(root.into(), asked.clone());
        Ok(asked)
    }

    fn is_current(&self, root: &Path) -> bool {
        self.asked_at.elapsed() < REMEMBERED_FOR
            && self.variables == variables_of(root)
            && self.files.iter().all(|(path, then)| stamp(path) == *then)
    }

    fn ask(root: &Path) -> Result<Self> {
        let asked_at = Instant::now();
        let variables = variables_of(root);
        let listing = command::read_only(root)
            .args(["config", "--list", "-z", "--show-origin"])
            .output();
        let listing =
            listing.with_context(|| format!("git could not be started in {}", root.display()))?;
        ensure!(
            listing.status.success(),
            "git cannot read its settings: {}",
            listing.stderr.trim().as_bstr()
        );

        let variable = |name: &str| {
            let value = variables
                .get(name)
                .map(Into::into)
                .or(std::env::var_os(name));
            value
                .filter(|value| !value.is_empty() && !cfg!(test))
                .map(PathBuf::from)
        };
        // Tests must not see the developer's own settings.
        let home = if cfg!(test) {
            None
        } else {
            std::env::home_dir()
        };
        let xdg = variable("XDG_CONFIG_HOME").or(home.as_ref().map(|home| home.join(".config")));
        let xdg = xdg.map(|folder| folder.join("git"));
        // The user's files are followed also while they are missing or empty, and so in no listing.
        let mut files = Vec::new();
        files.extend(variable("GIT_CONFIG_GLOBAL"));
        files.extend(home.map(|home| home.join(".gitconfig")));
        files.extend(xdg.as_ref().map(|folder| folder.join("config")));

        // The last value of a key counts.
        let mut values = BTreeMap::new();
        let mut fields = listing.stdout.split_str("\0");
        while let (Some(origin), Some(entry)) = (fields.next(), fields.next()) {
            if let Some(path) = origin.strip_prefix(b"file:") {
                files.push(root.join(path.to_path_lossy()));
            }
            let (key, value) = match entry.split_once_str("\n") {
                Some((key, value)) => (key, Some(BString::from(value))),
                None => (entry, None),
            };
            values.insert(key.to_str_lossy().into_owned(), value);
        }
        let depends_on_branch = values
            .keys()
            .any(|key| key.starts_with("includeif.onbranch:"));
        if depends_on_branch
            && let Some(head) = local::ask(root, &["rev-parse", "--git-path", "HEAD"])?
        {
            files.push(root.join(head));
        }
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

        files.dedup();
        Ok(Self {
            is_trusted: values.contains_key("core.repositoryformatversion"),
            overrides: values
                .into_iter()
                .filter(|(key, _)| is_for_gix(key))
                .map(as_override)
                .collect(),
            files: files
                .into_iter()
                .map(|path| (path.clone(), stamp(&path)))
                .collect(),
            variables,
            asked_at,
        })
    }
}

fn is_for_gix(key: &str) -> bool {
    // An override cannot spell a key that has an equals sign.
    SECTIONS.iter().any(|section| key.starts_with(section))
        && !LAYOUT_KEYS.contains(&key)
        && !key.contains('=')
}

fn as_override((key, value): (String, Option<BString>)) -> BString {
    match value {
        Some(value) => [key.as_bytes(), b"=", &value].concat().into(),
        None => key.into(),
    }
}
