//! Finds out whether the whole world can read a remote.

use std::path::Path;
use std::time::Duration;

use gix::url::Scheme;
use presence_proto::room::{GitError, GitErrorKind};

use super::failure::{self, Fault, Operation};
use super::{Access, command};

/// A host that speaks only ssh often drops other packets, and `up` is waiting.
const TIMEOUT: Duration = Duration::from_secs(8);
/// The settings that get a request to the host without saying who sends it.
const ROUTE_KEYS: &[&str] =
    &[".proxy", ".proxyauthmethod", ".sslcainfo", ".sslcapath", ".sslverify", ".sslbackend"];
/// These take ssh on port 443 under names that serve no web.
const SSH_FRONTS: &[&str] = &["ssh.github.com", "altssh.gitlab.com", "altssh.bitbucket.org"];

/// Who can fetch from a remote.
#[derive(Debug, PartialEq)]
pub enum Audience {
    Anyone,
    Restricted,
    /// Its host answered neither yes nor no, or not at all.
    Unknown,
}

impl Access {
    /// Asks the remote's host without credentials. `scratch` is an empty home for git.
    pub async fn audience(&self, scratch: &Path) -> Audience {
        let url = &self.remote.url;
        if url.scheme == Scheme::Git {
            return Audience::Anyone;
        }
        let ssh_host = self.remote.ssh_host(&self.config, &self.root, &self.environment).await;
        let Some(address) = web_address(url, ssh_host.as_deref()) else { return Audience::Restricted };

        let is_route =
            |key: &str| key.starts_with("http.") && ROUTE_KEYS.iter().any(|route| key.ends_with(route));
        let mut git = self.git_with(self.config.entries().filter(|(key, _)| is_route(key)));
        // Away from the clone's own config, and from a `.netrc`.
        git.env("GIT_DIR", scratch).env("HOME", scratch).env_remove("NETRC").env_remove("GIT_SSL_CERT");
        git.args(["ls-remote", &address, "HEAD"]);
        match command::run_on_network(git, TIMEOUT).await {
            Ok(output) if output.status.success() => Audience::Anyone,
            Ok(output) => after_denial(&url.scheme, &failure::explain(Operation::Fetch, &output, None)),
            Err(_) => Audience::Unknown,
        }
    }
}

fn after_denial(scheme: &Scheme, denial: &GitError) -> Audience {
    // The web address of an ssh remote is a guess, and the repository may be public at another.
    let is_hidden = *scheme != Scheme::Ssh && Fault::of(denial) == Fault::NotFound;
    if is_hidden || denial.kind == GitErrorKind::Authentication {
        Audience::Restricted
    } else {
        Audience::Unknown
    }
}

/// Where a stranger would fetch. `ssh_host` is what an ssh alias stands for.
fn web_address(url: &gix::Url, ssh_host: Option<&str>) -> Option<String> {
    let host = ssh_host.or(url.host())?;
    let origin = match (&url.scheme, url.port) {
        (Scheme::Http | Scheme::Https, Some(port)) => format!("{}://{host}:{port}", url.scheme.as_str()),
        (Scheme::Http | Scheme::Https, None) => format!("{}://{host}", url.scheme.as_str()),
        (Scheme::Ssh, _) if SSH_FRONTS.contains(&host) => format!("https://{}", host.split_once('.')?.1),
        (Scheme::Ssh, _) => format!("https://{host}"),
        _ => return None,
    };
    Some(format!("{origin}/{}", url.path.to_string().trim_start_matches('/')))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_404_means_private_only_at_the_remotes_own_address() {
        let not_found = "fatal: repository 'https://h/a.git/' not found";
        for (scheme, said, audience) in [
            (Scheme::Https, not_found, Audience::Restricted),
            (Scheme::Ssh, not_found, Audience::Unknown),
            (Scheme::Ssh, "fatal: could not read Username for 'https://h'", Audience::Restricted),
            (Scheme::Https, "fatal: The requested URL returned error: 429", Audience::Unknown),
            (Scheme::Https, "fatal: The requested URL returned error: 403", Audience::Unknown),
        ] {
            let output =
                std::process::Output { status: Default::default(), stdout: Vec::new(), stderr: said.into() };
            let denial = failure::explain(Operation::Fetch, &output, None);
            assert_eq!(after_denial(&scheme, &denial), audience, "{scheme}: {said}");
        }
    }

    #[test]
    fn a_stranger_asks_the_web_side_of_the_host_without_credentials() {
        for (url, ssh_host, expected) in [
            ("https://ada:secret@git.example:8443/a.git", None, Some("https://git.example:8443/a.git")),
            ("ssh://git@git.example:2222/a.git", None, Some("https://git.example/a.git")),
            ("work:team/a", Some("ssh.github.com"), Some("https://github.com/team/a")),
            ("/srv/a.git", None, None),
        ] {
            assert_eq!(web_address(&gix::url::parse(url).unwrap(), ssh_host).as_deref(), expected, "{url}");
        }
    }
}
