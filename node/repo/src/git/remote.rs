//! Which remote a clone means, and whether two clones mean the same one.

use std::path::Path;

use anyhow::{Context, Result, bail};
use gix::url::Scheme;
use presence_system::shell_word;
use serde::{Deserialize, Serialize};

use super::Config;
use super::environment::Environment;
use super::failure::Operation;
use super::ssh::Ssh;

/// The settings of a named remote that say how to reach it. A mirror's refspecs must not carry over.
const REMOTE_KEYS: &[&str] = &[
    "url",
    "pushurl",
    "proxy",
    "proxyauthmethod",
    "uploadpack",
    "receivepack",
    "vcs",
];
const DEFAULT_PORTS: &[u16] = &[22, 80, 443, 9418];

/// The remote that a user chose. We store a name rather than its URL, so that a password in the URL stays
/// in the user's config alone.
#[derive(Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum RemoteChoice {
    Name(String),
    Url(String),
}

impl RemoteChoice {
    /// Chooses `origin`, or else the only remote.
    pub fn default_in(config: &Config) -> Result<Self> {
        let mut names: Vec<_> = config
            .subsections("remote", "url")
            .map(|(name, _)| name)
            .collect();
        names.dedup();
        match names[..] {
            _ if names.contains(&"origin") => Ok(Self::Name("origin".into())),
            [only] => Ok(Self::Name(only.into())),
            [] => bail!(
                "this repository has no remote, and Presence meets its peers there. Add one with `git remote add origin URL`, or run `presence up --remote URL`."
            ),
            _ => bail!(
                "this repository has no remote called origin. Choose one of {} with `presence up --remote NAME`.",
                names.join(", ")
            ),
        }
    }

    pub fn parse(argument: &str, config: &Config) -> Result<Self> {
        if config
            .subsections("remote", "url")
            .any(|(name, _)| name == argument)
        {
            Ok(Self::Name(argument.into()))
        } else if argument.contains([':', '/', '\\']) {
            Ok(Self::Url(argument.into()))
        } else {
            bail!(
                "this repository has no remote called {argument}. Give a name from `git remote`, or a URL."
            )
        }
    }
}

/// Returns a command line that runs git's `program` with the user's `safe.directory` settings, if they have any.
///
/// For a remote that is a folder, git passes none of our settings to the program that serves it. That
/// program would then distrust a folder that another user owns.
fn with_safe_directories(program: &str, config: &Config) -> Option<String> {
    let trusted = config.entries().filter(|(key, _)| *key == "safe.directory");
    let options: String = trusted
        .map(|(key, folder)| format!("-c {} ", shell_word(&format!("{key}={folder}"))))
        .collect();
    if options.is_empty() {
        return None;
    }
    Some(format!("git {options}{program}"))
}

/// Returns the [`REMOTE_KEYS`] that the remote called `name` has, with their values.
fn settings_of(name: &str, config: &Config) -> Vec<(&'static str, String)> {
    let mut settings = Vec::new();
    for &key in REMOTE_KEYS {
        // Of several URLs we take only the first, since `--force-with-lease` is about one remote.
        let first = config
            .subsections("remote", key)
            .find(|(remote, _)| *remote == name);
        if let Some((_, value)) = first {
            settings.push((key, value.to_owned()));
        }
    }
    settings
}

#[derive(Clone)]
pub struct Remote {
    /// The URL that is fetched from, after git's `insteadOf` rules.
    pub(super) url: gix::Url,
    push_url: gix::Url,
    /// The `remote.<name>.*` settings, without that prefix.
    pub(super) settings: Vec<(&'static str, String)>,
    address: String,
    push_address: String,
}

impl Remote {
    pub fn resolve(choice: &RemoteChoice, config: &Config, root: &Path) -> Result<Self> {
        let mut settings: Vec<_> = match choice {
            RemoteChoice::Url(url) => vec![("url", url.clone())],
            RemoteChoice::Name(name) => settings_of(name, config),
        };
        let Some(("url", written)) = settings.first() else {
            bail!("the remote that Presence used here is gone. Run `presence up --remote NAME`.");
        };
        let fetched = rewrite(written, "insteadof", config).unwrap_or(written.clone());
        let pushed = match settings.iter().find(|(key, _)| *key == "pushurl") {
            Some((_, url)) => rewrite(url, "insteadof", config).unwrap_or(url.clone()),
            None => rewrite(written, "pushinsteadof", config).unwrap_or(fetched.clone()),
        };
        // The parser's own message would quote the URL, password and all.
        let parse = |url: String| {
            gix::url::parse(url.as_str()).ok().context(
                "the remote's URL is not one that git knows. Check it with `git remote -v`.",
            )
        };
        let url = parse(fetched)?;
        let push_url = parse(pushed)?;
        let push_address = address(&push_url, push_url.host(), root);
        let address = address(&url, url.host(), root);
        for (url, key, program) in [
            (&url, "uploadpack", "upload-pack"),
            (&push_url, "receivepack", "receive-pack"),
        ] {
            let is_set = settings.iter().any(|(set, _)| *set == key);
            if url.scheme == Scheme::File
                && !is_set
                && let Some(line) = with_safe_directories(program, config)
            {
                settings.push((key, line));
            }
        }
        Ok(Self {
            url,
            push_url,
            settings,
            address,
            push_address,
        })
    }

    pub(super) fn url_for(&self, operation: Operation) -> &gix::Url {
        if operation == Operation::Push {
            &self.push_url
        } else {
            &self.url
        }
    }

    pub fn fetches_by_ssh(&self) -> bool {
        self.url.scheme == Scheme::Ssh
    }

    pub fn uses_ssh(&self) -> bool {
        self.fetches_by_ssh() || self.push_url.scheme == Scheme::Ssh
    }

    /// What `--remote` takes for the repository that is fetched from. It has no password or token.
    pub fn plain_url(&self) -> String {
        let mut url = self.url.clone();
        url.set_password(None);
        match url.scheme {
            Scheme::File => return self.address.clone(),
            Scheme::Ssh => {}
            _ => _ = url.set_user(None),
        }
        url.to_bstring().to_string()
    }

    /// Where pushes go, unless that is the address that is fetched from.
    pub fn other_push_address(&self) -> Option<&str> {
        if self.push_address == self.address {
            return None;
        }
        Some(&self.push_address)
    }

    /// Whether pushes go to another owner or name. The host and the rest of the path often differ
    /// between two ways to one repository.
    pub fn may_push_to_a_fork(&self) -> bool {
        let owner_and_name = |address: &str| -> Vec<String> {
            address.rsplit('/').take(2).map(str::to_lowercase).collect()
        };
        owner_and_name(&self.address) != owner_and_name(&self.push_address)
    }

    /// The URL without scheme, user or password. It is safe to show, and the same for https and ssh.
    pub fn address(&self) -> &str {
        &self.address
    }

    /// Like [`Self::address`], but with the real host in place of an ssh alias. This names the room.
    pub async fn room(&self, config: &Config, root: &Path, environment: &Environment) -> String {
        let host = self.ssh_host(config, root, environment).await;
        address(&self.url, host.as_deref().or(self.url.host()), root)
    }

    async fn ssh_host(
        &self,
        config: &Config,
        root: &Path,
        environment: &Environment,
    ) -> Option<String> {
        let settings = Ssh {
            config,
            root,
            environment,
        }
        .settings_for(&self.url)
        .await?;
        settings.get("hostname").map(str::to_owned)
    }
}

/// Rewrites `url` by the `url.<base>.<key>` setting with the longest matching prefix, if there is one.
fn rewrite(url: &str, key: &str, config: &Config) -> Option<String> {
    let matching = config
        .subsections("url", key)
        .filter(|(_, prefix)| url.starts_with(prefix));
    let (base, prefix) = matching.max_by_key(|(_, prefix)| prefix.len())?;
    Some(format!("{base}{}", &url[prefix.len()..]))
}

fn address(url: &gix::Url, host: Option<&str>, root: &Path) -> String {
    let path = url.path.to_string();
    let host = match host {
        Some(host) if url.scheme != Scheme::File => host,
        _ => {
            let folder = root.join(path);
            let real = gix::path::realpath(&folder).unwrap_or(folder);
            return real.display().to_string();
        }
    };
    let port = url
        .port
        .filter(|port| !DEFAULT_PORTS.contains(port))
        .map(|port| format!(":{port}"));
    let path = path.split('?').next().unwrap_or_default().trim_matches('/');
    format!(
        "{}{}/{}",
        host.to_lowercase(),
        port.unwrap_or_default(),
        path.strip_suffix(".git").unwrap_or(path)
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each setting is a key and a value, on two lines.
    fn config(settings: &[&str]) -> Config {
        let entries = settings
            .iter()
            .filter_map(|setting| setting.split_once('\n'));
        let entries = entries.map(|(key, value)| (key.into(), Some(value.into())));
        Config::of(&Vec::from_iter(entries))
    }

    #[test]
    fn spellings_of_one_remote_have_one_address() {
        let config = config(&["url.git@git.example:.insteadof\nwork:"]);
        for url in [
            "https://ada:secret@Git.Example/team/app.git",
            "https://git.example:443/team/app/",
            "git@git.example:team/app.git",
            "ssh://git@git.example:22/team/app",
            "work:team/app",
        ] {
            let remote =
                Remote::resolve(&RemoteChoice::Url(url.into()), &config, Path::new("/")).unwrap();
            assert_eq!(remote.address(), "git.example/team/app", "{url}");
        }
    }

    #[test]
    fn a_push_address_is_in_doubt_only_if_it_names_another_repository() {
        for (setting, doubtful) in [
            ("remote.origin.pushurl\ngit@ssh.example:Team/app.git", None),
            (
                "url.ssh://git@git.example:7999/.pushinsteadof\nhttps://token@git.example/scm/",
                None,
            ),
            (
                "remote.origin.pushurl\ngit@git.example:ada/app.git",
                Some("git.example/ada/app"),
            ),
            (
                "url.git@git.example:ada/.pushinsteadof\nhttps://token@git.example/scm/team/",
                Some("git.example/ada/app"),
            ),
        ] {
            let config = config(&[
                "remote.origin.url\nhttps://token@git.example/scm/team/app",
                setting,
            ]);
            let remote = Remote::resolve(
                &RemoteChoice::Name("origin".into()),
                &config,
                Path::new("/"),
            )
            .unwrap();
            assert_eq!(
                remote
                    .other_push_address()
                    .filter(|_| remote.may_push_to_a_fork()),
                doubtful,
                "{setting}"
            );
            assert_eq!(remote.plain_url(), "https://git.example/scm/team/app");
        }
    }
}
