//! Settings. A flag outranks its environment variable, which outranks the file.

mod unknown;

use std::net::{Ipv4Addr, SocketAddr};
use std::num::{NonZeroU32, NonZeroUsize};
use std::path::{Path, PathBuf};

use anyhow::{Context, bail, ensure};
use clap::{Args, Parser};
use presence_proto::relay::Limits;
use serde::Deserialize;
use url::Url;

const DEFAULT_LISTEN: (Ipv4Addr, u16) = (Ipv4Addr::LOCALHOST, 3340);
/// This many links take about 150 MiB of memory.
const DEFAULT_LINKS: usize = 10_000;
/// This allows for an office of 200 machines behind one NAT, in ten rooms each.
const DEFAULT_CONNECTIONS_PER_ADDRESS: usize = 2_000;

/// The end-to-end-encrypted relay for Presence. It reads nothing and keeps nothing on disk.
#[derive(Parser)]
#[command(name = "presence-relay", version)]
pub struct Arguments {
    /// TOML file with these settings, such as `token_file = "tokens"`
    #[arg(long, env = "PRESENCE_RELAY_CONFIG", value_name = "FILE")]
    config: Option<PathBuf>,
    /// Print the man page and exit
    #[arg(long)]
    pub man: bool,
    #[command(flatten)]
    settings: Settings,
    #[command(flatten)]
    removed: unknown::RemovedFlags,
}

/// One layer of settings. Flags and file share it, so they cannot drift apart.
#[derive(Args, Default, Deserialize)]
#[serde(default)]
struct Settings {
    /// Serve on this TCP port [default: 127.0.0.1:3340]
    #[arg(long, env = "PRESENCE_RELAY_LISTEN", value_name = "ADDR:PORT")]
    listen: Option<SocketAddr>,
    /// The URL to print for users
    #[arg(long, env = "PRESENCE_RELAY_URL")]
    url: Option<Url>,
    /// Admit only nodes with a token from this file, one on each line; reread when it changes
    #[arg(long, env = "PRESENCE_RELAY_TOKEN_FILE", value_name = "FILE")]
    token_file: Option<PathBuf>,
    /// Admit nodes without a token, even where other machines can reach the relay
    #[arg(long, env = "PRESENCE_RELAY_ALLOW_ANYONE", value_name = "BOOL", num_args = 0..=1, default_missing_value = "true")]
    allow_anyone: Option<bool>,
    /// Serve Prometheus metrics at /metrics on this address
    #[arg(long, env = "PRESENCE_RELAY_METRICS", value_name = "ADDR:PORT")]
    metrics: Option<SocketAddr>,
    /// Serve HTTPS with this PEM certificate chain; reread when it changes
    #[arg(long, env = "PRESENCE_RELAY_TLS_CERT", value_name = "FILE")]
    tls_cert: Option<PathBuf>,
    /// The PEM private key of --tls-cert
    #[arg(long, env = "PRESENCE_RELAY_TLS_KEY", value_name = "FILE")]
    tls_key: Option<PathBuf>,
    /// Take a client's address from the last entry of X-Forwarded-For
    #[arg(long, env = "PRESENCE_RELAY_BEHIND_PROXY", value_name = "BOOL", num_args = 0..=1, default_missing_value = "true")]
    behind_proxy: Option<bool>,
    #[command(flatten)]
    limits: LimitSettings,
    #[arg(skip)]
    #[serde(flatten)]
    unknown: toml::Table,
}

#[derive(Args, Default, Deserialize)]
#[serde(default)]
#[command(next_help_heading = "Limits (table [limits] in the file)")]
struct LimitSettings {
    /// Links at once [default: 10000]
    #[arg(long = "max-links", env = "PRESENCE_RELAY_MAX_LINKS", value_name = "N")]
    links: Option<NonZeroUsize>,
    /// Links from one IPv4 address or IPv6 /64 [default: 2000]
    #[arg(
        long = "max-connections-per-address",
        env = "PRESENCE_RELAY_MAX_CONNECTIONS_PER_ADDRESS",
        value_name = "N"
    )]
    connections_per_address: Option<NonZeroUsize>,
    /// Other members of one room [default: 1000]
    #[arg(
        long = "max-grants-per-key",
        env = "PRESENCE_RELAY_MAX_GRANTS_PER_KEY",
        value_name = "N"
    )]
    grants_per_key: Option<NonZeroUsize>,
    /// Memory for one machine's records [default: 1048576]
    #[arg(
        long = "max-bytes-per-key",
        env = "PRESENCE_RELAY_MAX_BYTES_PER_KEY",
        value_name = "BYTES"
    )]
    bytes_per_key: Option<NonZeroUsize>,
    /// Memory for all records [default: 268435456]
    #[arg(
        long = "max-stored-bytes",
        env = "PRESENCE_RELAY_MAX_STORED_BYTES",
        value_name = "BYTES"
    )]
    stored_bytes: Option<NonZeroUsize>,
    /// Changes forwarded for one machine; faster ones are merged [default: 50]
    #[arg(
        long = "max-messages-per-second",
        env = "PRESENCE_RELAY_MAX_MESSAGES_PER_SECOND",
        value_name = "N"
    )]
    messages_per_second: Option<NonZeroU32>,
    #[arg(skip)]
    #[serde(flatten)]
    unknown: toml::Table,
}

pub struct Config {
    pub listen: SocketAddr,
    pub url: Option<Url>,
    pub token_file: Option<PathBuf>,
    pub metrics: Option<SocketAddr>,
    pub tls: Option<TlsFiles>,
    pub behind_proxy: bool,
    pub max_links: usize,
    pub max_connections_per_address: usize,
    pub limits: Limits,
    /// The flags, variables and keys that were given, and that this version does not know.
    pub ignored: Vec<String>,
}

pub struct TlsFiles {
    pub cert: PathBuf,
    pub key: PathBuf,
}

impl Config {
    pub fn load(arguments: Arguments) -> anyhow::Result<Self> {
        let mut ignored = arguments.removed.given();
        ignored.extend(unknown::variables()?);
        let mut file = Settings::default();
        if let Some(path) = &arguments.config {
            file = read_file(path)?;
            let keys = unknown::keys(&file)
                .with_context(|| format!("{} needs correcting", path.display()))?;
            ignored.extend(keys);
        }
        let allows_anyone = arguments.settings.allow_anyone.or(file.allow_anyone) == Some(true);
        let config = Self::merge(arguments.settings, file, ignored)?;
        config.check_access(allows_anyone)?;
        Ok(config)
    }

    /// Any address but loopback counts as public, since a cloud or a router may forward to a private one.
    fn check_access(&self, allows_anyone: bool) -> anyhow::Result<()> {
        let exposure = match (&self.token_file, allows_anyone) {
            (Some(_), true) => {
                bail!("--token-file admits some and --allow-anyone admits all; drop one of them")
            }
            (Some(_), false) | (None, true) => return Ok(()),
            (None, false) if self.behind_proxy => "its proxy".to_owned(),
            (None, false) if self.listen.ip().to_canonical().is_loopback() => return Ok(()),
            (None, false) => self.listen.to_string(),
        };
        bail!(
            "without a token, anyone who reaches {exposure} could use this relay; make one with \
             `openssl rand -hex 24 > tokens` and give --token-file tokens, or give --allow-anyone"
        )
    }

    fn merge(flags: Settings, file: Settings, ignored: Vec<String>) -> anyhow::Result<Self> {
        let tls = match (
            flags.tls_cert.or(file.tls_cert),
            flags.tls_key.or(file.tls_key),
        ) {
            (Some(cert), Some(key)) => Some(TlsFiles { cert, key }),
            (None, None) => None,
            _ => {
                bail!(
                    "HTTPS needs a certificate and its key; give both --tls-cert and --tls-key, or neither"
                )
            }
        };
        let url = flags.url.or(file.url);
        if let Some(url) = &url {
            ensure!(
                matches!(url.scheme(), "http" | "https"),
                "--url {url} cannot be a relay's; give an http or https URL, such as https://relay.example.com"
            );
        }
        let limit = |pick: fn(&LimitSettings) -> Option<NonZeroUsize>, default| {
            pick(&flags.limits)
                .or(pick(&file.limits))
                .map_or(default, NonZeroUsize::get)
        };
        let defaults = Limits::default();
        Ok(Self {
            listen: flags
                .listen
                .or(file.listen)
                .unwrap_or(DEFAULT_LISTEN.into()),
            url,
            token_file: flags.token_file.or(file.token_file),
            metrics: flags.metrics.or(file.metrics),
            tls,
            behind_proxy: flags.behind_proxy.or(file.behind_proxy).unwrap_or(false),
            max_links: limit(|set| set.links, DEFAULT_LINKS),
            max_connections_per_address: limit(
                |set| set.connections_per_address,
                DEFAULT_CONNECTIONS_PER_ADDRESS,
            ),
            limits: Limits {
                grants_per_key: limit(|set| set.grants_per_key, defaults.grants_per_key),
                bytes_per_key: limit(|set| set.bytes_per_key, defaults.bytes_per_key),
                stored_bytes: limit(|set| set.stored_bytes, defaults.stored_bytes),
                messages_per_second: (flags.limits.messages_per_second)
                    .or(file.limits.messages_per_second)
                    .unwrap_or(defaults.messages_per_second),
            },
            ignored,
        })
    }
}

/// Paths in the file are relative to the file, wherever the relay is started.
fn read_file(path: &Path) -> anyhow::Result<Settings> {
    let text = std::fs::read_to_string(path).with_context(|| {
        format!(
            "cannot read {}; give --config a readable file of UTF-8 text",
            path.display()
        )
    })?;
    let mut settings: Settings = toml::from_str(&text).with_context(|| {
        format!(
            "{} needs correcting; `presence-relay --help` lists the settings",
            path.display()
        )
    })?;
    let files = [
        &mut settings.token_file,
        &mut settings.tls_cert,
        &mut settings.tls_key,
    ];
    for file in files.into_iter().flatten() {
        *file = path.with_file_name("").join(&file);
    }
    Ok(settings)
}
