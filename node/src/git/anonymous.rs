//! Finds out whether the whole world can read a remote.

use std::path::Path;
use std::time::Duration;

use gix::url::Scheme;

use super::{Access, command};

/// A host that speaks only ssh often drops other packets, and `up` is waiting.
const TIMEOUT: Duration = Duration::from_secs(8);
/// The settings that get a request to the host without saying who sends it.
const ROUTE_KEYS: &[&str] =
    &[".proxy", ".proxyauthmethod", ".sslcainfo", ".sslcapath", ".sslverify", ".sslbackend"];

impl Access {
    /// Whether the remote's host serves it without credentials. `scratch` is an empty home for git.
    pub async fn is_public(&self, scratch: &Path) -> bool {
        let url = &self.remote.url;
        let (scheme, host, port) = match url.scheme {
            Scheme::Git => return true,
            Scheme::Http | Scheme::Https => (url.scheme.as_str(), url.host().map(str::to_owned), url.port),
            Scheme::Ssh => {
                let host = self.remote.ssh_host(&self.config, &self.root, &self.environment).await;
                ("https", host.or(url.host().map(str::to_owned)).map(web_host), None)
            }
            _ => return false,
        };
        let Some(host) = host else { return false };
        let port = port.map(|port| format!(":{port}")).unwrap_or_default();
        let address = format!("{scheme}://{host}{port}/{}", url.path.to_string().trim_start_matches('/'));

        let is_route =
            |key: &str| key.starts_with("http.") && ROUTE_KEYS.iter().any(|route| key.ends_with(route));
        let mut git = self.git_with(self.config.entries().filter(|(key, _)| is_route(key)));
        // Away from the clone's own config, and from a `.netrc`.
        git.env("GIT_DIR", scratch).env("HOME", scratch).env_remove("NETRC").env_remove("GIT_SSL_CERT");
        git.args(["ls-remote", &address, "HEAD"]);
        command::run(git, TIMEOUT).await.is_ok_and(|output| output.status.success())
    }
}

/// GitHub, GitLab and Bitbucket take ssh on port 443 under names that serve no web.
fn web_host(host: String) -> String {
    let parent = ["ssh.", "altssh."].iter().find_map(|prefix| host.strip_prefix(prefix));
    parent
        .filter(|parent| ["github.com", "gitlab.com", "bitbucket.org"].contains(parent))
        .map_or(host.clone(), str::to_owned)
}
