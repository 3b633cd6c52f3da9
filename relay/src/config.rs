//! Settings. A flag outranks its environment variable, which outranks the file.

use std::net::{Ipv4Addr, SocketAddr};
use std::num::{NonZeroU32, NonZeroUsize};
use std::path::{Path, PathBuf};

use anyhow::{Context, bail, ensure};
use clap::{Args, Parser, ValueEnum};
use presence_proto::relay::Limits;
use serde::Deserialize;
use url::Url;

const DEFAULT_LISTEN: (Ipv4Addr, u16) = (Ipv4Addr::LOCALHOST, 3340);
/// About 150 MiB of memory as light links, and ten times that as QUIC links.
const DEFAULT_LINKS: usize = 10_000;
/// An office of 200 machines behind one NAT, in ten rooms each.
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
}

/// One layer of settings. Flags and file share it, so they cannot drift apart.
#[derive(Args, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Settings {
    /// Serve HTTP on this TCP port, and QUIC links on the same UDP port [default: 127.0.0.1:3340]
    #[arg(long, env = "PRESENCE_RELAY_LISTEN", value_name = "ADDR:PORT")]
    listen: Option<SocketAddr>,
    /// Where nodes reach the UDP port, if not at the URL's host; 0.0.0.0:PORT changes only the port
    #[arg(long, env = "PRESENCE_RELAY_PUBLIC_ADDR", value_name = "ADDR:PORT")]
    public_addr: Option<SocketAddr>,
    /// The URL to print for users
    #[arg(long, env = "PRESENCE_RELAY_URL")]
    url: Option<Url>,
    /// Admit only nodes with a token from this file, one on each line; reread when it changes
    #[arg(long, env = "PRESENCE_RELAY_TOKEN_FILE", value_name = "FILE")]
    token_file: Option<PathBuf>,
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
    /// Offer no UDP port; every link then runs through the HTTP port
    #[arg(long, env = "PRESENCE_RELAY_TCP_ONLY", value_name = "BOOL", num_args = 0..=1, default_missing_value = "true")]
    tcp_only: Option<bool>,
    /// Offer only this kind of link, in place of both; nodes of version 0.1.0 need quic
    #[arg(long, env = "PRESENCE_RELAY_ONLY_LINK", value_name = "KIND")]
    only_link: Option<LinkKind>,
    #[command(flatten)]
    limits: LimitSettings,
}

#[derive(Args, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[command(next_help_heading = "Limits (table [limits] in the file)")]
struct LimitSettings {
    /// Links at once [default: 10000]
    #[arg(long = "max-links", env = "PRESENCE_RELAY_MAX_LINKS", value_name = "N")]
    links: Option<NonZeroUsize>,
    /// Links of all kinds from one IPv4 address or IPv6 /64 [default: 2000]
    #[arg(
        long = "max-connections-per-address",
        env = "PRESENCE_RELAY_MAX_CONNECTIONS_PER_ADDRESS",
        value_name = "N"
    )]
    connections_per_address: Option<NonZeroUsize>,
    /// Other members of one room [default: 1000]
    #[arg(long = "max-grants-per-key", env = "PRESENCE_RELAY_MAX_GRANTS_PER_KEY", value_name = "N")]
    grants_per_key: Option<NonZeroUsize>,
    /// Memory for one machine's records [default: 1048576]
    #[arg(long = "max-bytes-per-key", env = "PRESENCE_RELAY_MAX_BYTES_PER_KEY", value_name = "BYTES")]
    bytes_per_key: Option<NonZeroUsize>,
    /// Memory for all records [default: 268435456]
    #[arg(long = "max-stored-bytes", env = "PRESENCE_RELAY_MAX_STORED_BYTES", value_name = "BYTES")]
    stored_bytes: Option<NonZeroUsize>,
    /// Changes forwarded for one machine; faster ones are merged [default: 50]
    #[arg(
        long = "max-messages-per-second",
        env = "PRESENCE_RELAY_MAX_MESSAGES_PER_SECOND",
        value_name = "N"
    )]
    messages_per_second: Option<NonZeroU32>,
}

pub struct Config {
    pub listen: SocketAddr,
    pub udp: Udp,
    pub url: Option<Url>,
    pub token_file: Option<PathBuf>,
    pub metrics: Option<SocketAddr>,
    pub tls: Option<TlsFiles>,
    pub behind_proxy: bool,
    pub max_links: usize,
    pub max_connections_per_address: usize,
    pub limits: Limits,
}

#[derive(Clone, Copy)]
pub enum Udp {
    Off,
    On { public_addr: Option<SocketAddr> },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, ValueEnum)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum LinkKind {
    Light,
    Quic,
}

pub struct TlsFiles {
    pub cert: PathBuf,
    pub key: PathBuf,
}

impl Config {
    pub fn load(arguments: Arguments) -> anyhow::Result<Self> {
        Ok(Self::load_with_only_link(arguments)?.0)
    }

    /// Also returns the setting `only_link`, for [`Server::start_with`](crate::Server::start_with).
    pub fn load_with_only_link(arguments: Arguments) -> anyhow::Result<(Self, Option<LinkKind>)> {
        let file = arguments.config.as_deref().map(read_file).transpose()?.unwrap_or_default();
        let only_link = arguments.settings.only_link.or(file.only_link);
        let config = Self::merge(arguments.settings, file)?;
        ensure!(
            only_link != Some(LinkKind::Light) || !matches!(config.udp, Udp::On { public_addr: Some(_) }),
            "--public-addr names a UDP port and --only-link light offers none; drop one of them"
        );
        Ok((config, only_link))
    }

    fn merge(flags: Settings, file: Settings) -> anyhow::Result<Self> {
        let tls = match (flags.tls_cert.or(file.tls_cert), flags.tls_key.or(file.tls_key)) {
            (Some(cert), Some(key)) => Some(TlsFiles { cert, key }),
            (None, None) => None,
            _ => {
                bail!("HTTPS needs a certificate and its key; give both --tls-cert and --tls-key, or neither")
            }
        };
        let udp = match (flags.tcp_only.or(file.tcp_only), flags.public_addr.or(file.public_addr)) {
            (Some(true), Some(_)) => {
                bail!("--public-addr names a UDP port and --tcp-only offers none; drop one of them")
            }
            (Some(true), None) => Udp::Off,
            (_, public_addr) => Udp::On { public_addr },
        };
        let url = flags.url.or(file.url);
        if let Some(url) = &url {
            ensure!(
                matches!(url.scheme(), "http" | "https"),
                "--url {url} cannot be a relay's; give an http or https URL, such as https://relay.example.com"
            );
        }
        let limit = |pick: fn(&LimitSettings) -> Option<NonZeroUsize>, default| {
            pick(&flags.limits).or(pick(&file.limits)).map_or(default, NonZeroUsize::get)
        };
        let defaults = Limits::default();
        Ok(Self {
            listen: flags.listen.or(file.listen).unwrap_or(DEFAULT_LISTEN.into()),
            udp,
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
        })
    }
}

/// Paths in the file are relative to the file, wherever the relay is started.
fn read_file(path: &Path) -> anyhow::Result<Settings> {
    let text = std::fs::read_to_string(path).with_context(|| {
        format!("cannot read {}; give --config a readable file of UTF-8 text", path.display())
    })?;
    let mut settings: Settings = toml::from_str(&text).with_context(|| {
        format!("{} needs correcting; `presence-relay --help` lists the settings", path.display())
    })?;
    for file in
        [&mut settings.token_file, &mut settings.tls_cert, &mut settings.tls_key].into_iter().flatten()
    {
        *file = path.with_file_name("").join(&file);
    }
    Ok(settings)
}
