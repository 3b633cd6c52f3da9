//! Which remote a clone means, and whether two clones mean the same one.

use std::path::Path;

use anyhow::{Context, Result, bail};
use gix::url::Scheme;
use serde::{Deserialize, Serialize};

use super::Config;
use super::command::{self, Environment, LOCAL_TIMEOUT};

/// The settings of a named remote that say how to reach it. A mirror's refspecs must not carry over.
const REMOTE_KEYS: &[&str] =
    &["url", "pushurl", "proxy", "proxyauthmethod", "uploadpack", "receivepack", "vcs"];
const DEFAULT_PORTS: &[u16] = &[22, 80, 443, 9418];

/// A name is kept rather than its URL, so that a password in it stays in the user's config alone.
#[derive(Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum RemoteChoice {
    Name(String),
    Url(String),
}

impl RemoteChoice {
    /// `origin`, or else the only remote.
    pub fn default_in(config: &Config) -> Result<Self> {
        let mut names: Vec<_> = config.subsections("remote", "url").map(|(name, _)| name).collect();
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
        if config.subsections("remote", "url").any(|(name, _)| name == argument) {
            Ok(Self::Name(argument.into()))
        } else if argument.contains([':', '/', '\\']) {
            Ok(Self::Url(argument.into()))
        } else {
            bail!("this repository has no remote called {argument}. Give a name from `git remote`, or a URL.")
        }
    }
}

pub struct Remote {
    /// After `insteadOf`.
    pub(super) url: gix::Url,
    /// As `remote.<name>.*` keys, less that prefix.
    pub(super) settings: Vec<(&'static str, String)>,
    address: String,
}

impl Remote {
    pub fn resolve(choice: &RemoteChoice, config: &Config, root: &Path) -> Result<Self> {
        let settings: Vec<_> = match choice {
            RemoteChoice::Url(url) => vec![("url", url.clone())],
            // Of several URLs only the first, since a lease is about one remote.
            RemoteChoice::Name(name) => REMOTE_KEYS
                .iter()
                .filter_map(|&key| {
                    Some((
                        key,
                        config.subsections("remote", key).find(|(remote, _)| remote == name)?.1.to_owned(),
                    ))
                })
                .collect(),
        };
        let Some(("url", written)) = settings.first() else {
            bail!("the remote that Presence used here is gone. Run `presence up --remote NAME`.");
        };
        let rewrites =
            config.subsections("url", "insteadof").filter(|(_, prefix)| written.starts_with(prefix));
        let rewritten = match rewrites.max_by_key(|(_, prefix)| prefix.len()) {
            Some((base, prefix)) => format!("{base}{}", &written[prefix.len()..]),
            None => written.clone(),
        };
        // The parser's own message would quote the URL, password and all.
        let url = gix::url::parse(rewritten.as_str())
            .ok()
            .context("the remote's URL is not one that git knows. Check it with `git remote -v`.")?;
        Ok(Self { address: address(&url, url.host(), root), url, settings })
    }

    /// The remote without scheme, user or password: fit to show, and equal for https and ssh.
    pub fn address(&self) -> &str {
        &self.address
    }

    /// Like [`Self::address`], but seeing through an ssh alias. It names the room.
    pub async fn room(&self, config: &Config, root: &Path, environment: &Environment) -> String {
        let host = self.ssh_host(config, root, environment).await;
        address(&self.url, host.as_deref().or(self.url.host()), root)
    }

    pub(super) async fn ssh_host(
        &self,
        config: &Config,
        root: &Path,
        environment: &Environment,
    ) -> Option<String> {
        let alias =
            self.url.host().filter(|host| self.url.scheme == Scheme::Ssh && !host.starts_with('-'))?;
        let mut ssh = match environment.get("GIT_SSH_COMMAND").or(config.get("core.sshcommand")) {
            Some(line) => {
                let mut shell = environment.command("sh", root);
                shell.args(["-c", &format!("{line} \"$@\""), "ssh"]);
                shell
            }
            None => environment.command(environment.get("GIT_SSH").unwrap_or("ssh"), root),
        };
        // Prints the configuration for a host, and connects to nothing.
        ssh.args(["-G", alias]);
        let output = command::run(ssh, LOCAL_TIMEOUT).await.ok()?;
        String::from_utf8_lossy(&output.stdout)
            .lines()
            .find_map(|line| line.strip_prefix("hostname "))
            .map(str::to_owned)
    }
}

fn address(url: &gix::Url, host: Option<&str>, root: &Path) -> String {
    let path = url.path.to_string();
    let Some(host) = host.filter(|_| url.scheme != Scheme::File) else {
        let path = root.join(path);
        return gix::path::realpath(&path).unwrap_or(path).display().to_string();
    };
    let port = url.port.filter(|port| !DEFAULT_PORTS.contains(port)).map(|port| format!(":{port}"));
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

    #[test]
    fn spellings_of_one_remote_have_one_address() {
        let config = Config::parse("url.git@git.example:.insteadof\nwork:\0");
        for url in [
            "https://ada:secret@Git.Example/team/app.git",
            "https://git.example:443/team/app/",
            "git@git.example:team/app.git",
            "ssh://git@git.example:22/team/app",
            "work:team/app",
        ] {
            let remote = Remote::resolve(&RemoteChoice::Url(url.into()), &config, Path::new("/")).unwrap();
            assert_eq!(remote.address(), "git.example/team/app", "{url}");
        }
    }
}
