//! `.presence.toml` and the user's `config.toml`.

use std::net::IpAddr;
use std::num::NonZeroU16;
use std::path::Path;
use std::{fs, io};

use anyhow::{Context, Result, anyhow, bail, ensure};
use presence_proto::text::Line;
use serde::{Deserialize, Deserializer, de};
use url::Url;

use super::Globs;
use crate::home::Home;

const REPOSITORY_FILE: &str = ".presence.toml";
const MAX_FILE_BYTES: u64 = 1 << 20;

pub type Stamp = [Option<std::time::SystemTime>; 2];

/// Both files, with the repository's keys over the user's.
#[derive(Default)]
pub struct Files {
    pub shared: Shared,
    pub user: UserOnly,
}

/// Keys that either file may set.
#[derive(Default)]
pub struct Shared {
    pub relays: Option<Vec<Url>>,
    pub direct: Option<bool>,
    pub sealed: Option<bool>,
    pub exclude: Globs,
    /// Editing one of these gives an agent its messages at once.
    pub watch: Globs,
    pub guard: Option<Guard>,
}

/// What happens when a session edits a file that another one in the same checkout holds.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Guard {
    #[default]
    Block,
    Warn,
    Off,
}

/// Keys that a committed file must not decide for everyone who clones it.
#[derive(Default, PartialEq)]
pub struct UserOnly {
    pub machine: Option<String>,
    pub relay_token: Option<String>,
    pub bind: Option<IpAddr>,
    pub committer_email: Option<String>,
    pub git_timeout_secs: Option<NonZeroU16>,
}

/// An unknown key is an error: a misspelt `sealed` must not publish in the open.
#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields, default)]
struct File {
    #[serde(alias = "relay", deserialize_with = "relays")]
    relays: Option<Vec<Url>>,
    direct: Option<bool>,
    sealed: Option<bool>,
    exclude: Globs,
    watch: Globs,
    guard: Option<Guard>,
    machine: Option<String>,
    relay_token: Option<String>,
    bind: Option<IpAddr>,
    committer_email: Option<String>,
    git_timeout_secs: Option<NonZeroU16>,
}

impl Files {
    pub fn load(home: &Home, root: &Path) -> Result<Self> {
        let path = root.join(REPOSITORY_FILE);
        let (repository, misplaced) = File::read(&path)?.split();
        ensure!(
            misplaced == UserOnly::default(),
            "{} sets a key that is yours alone (machine, relay_token, bind, committer_email or git_timeout_secs). Move it to {}.",
            path.display(),
            home.config_file().display()
        );
        let (defaults, user) = File::read(&home.config_file())?.split();
        let shared = Shared {
            relays: repository.relays.or(defaults.relays),
            direct: repository.direct.or(defaults.direct),
            // Either file may ask for privacy, and neither may waive the other's.
            sealed: repository.sealed.max(defaults.sealed),
            exclude: Globs::union([&repository.exclude, &defaults.exclude]),
            watch: Globs::union([&repository.watch, &defaults.watch]),
            guard: repository.guard.or(defaults.guard),
        };
        Ok(Self { shared, user })
    }

    /// Changes when either file does.
    pub fn stamp(home: &Home, root: &Path) -> Stamp {
        [home.config_file(), root.join(REPOSITORY_FILE)]
            .map(|path| path.metadata().and_then(|found| found.modified()).ok())
    }
}

impl File {
    fn read(path: &Path) -> Result<Self> {
        let text = read_text(path)?;
        toml::from_str(&text).map_err(|error| {
            // Not the parser's own rendering, which quotes the line and so perhaps a token.
            let line = 1 + text[..error.span().map_or(0, |span| span.start)].matches('\n').count();
            let cause = match text.lines().nth(line - 1) {
                Some(written) if written.contains('\u{a0}') => {
                    "it has a no-break space, as pasted text often does".into()
                }
                Some(written) if written.contains(['“', '”', '‘', '’']) => {
                    "it has curly quotes, as pasted text often does".into()
                }
                _ => (error.message())
                    .replace("a nonzero u16", "a number from 1 to 65535")
                    .replace("a sequence", r#"a list such as ["secrets/"]"#),
            };
            anyhow!(
                "{}, line {line}: {}. Correct that line, or remove it.",
                path.display(),
                Line::from(cause)
            )
        })
    }

    fn split(self) -> (Shared, UserOnly) {
        let Self {
            relays,
            direct,
            sealed,
            exclude,
            watch,
            guard,
            machine,
            relay_token,
            bind,
            committer_email,
            git_timeout_secs,
        } = self;
        let [machine, relay_token, committer_email] = [machine, relay_token, committer_email]
            .map(|text| text.map(|text| text.trim().to_owned()).filter(|text| !text.is_empty()));
        (
            Shared { relays, direct, sealed, exclude, watch, guard },
            UserOnly { machine, relay_token, bind, committer_email, git_timeout_secs },
        )
    }
}

/// Empty for a missing file. A committed one may be a link to a device, which would never end.
pub(super) fn read_text(path: &Path) -> Result<String> {
    let read = || {
        let found = path.metadata()?;
        if !found.is_file() || found.len() > MAX_FILE_BYTES {
            return Err(io::Error::other("it is not a file of at most 1 MiB"));
        }
        fs::read_to_string(path)
    };
    match read() {
        Ok(text) => Ok(text.trim_start_matches('\u{feff}').into()),
        Err(error) if matches!(error.kind(), io::ErrorKind::NotFound | io::ErrorKind::NotADirectory) => {
            Ok(String::new())
        }
        Err(error) => {
            bail!("cannot read {}: {error}. Save it as UTF-8 text that you can read.", path.display())
        }
    }
}

fn relays<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<Vec<Url>>, D::Error> {
    #[derive(Deserialize)]
    #[serde(untagged, expecting = "expected a URL in quotes, or a list of them")]
    enum OneOrMany {
        One(String),
        Many(Vec<String>),
    }
    let texts = match OneOrMany::deserialize(deserializer)? {
        OneOrMany::One(text) => vec![text],
        OneOrMany::Many(texts) => texts,
    };
    texts.iter().map(|text| parse_relay(text)).collect::<Result<_>>().map(Some).map_err(de::Error::custom)
}

pub fn parse_relay(text: &str) -> Result<Url> {
    let url = Url::parse(text).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
    let url = url.context("a relay is a URL such as https://relay.example.com or http://192.0.2.1:3340")?;
    ensure!(
        url.username().is_empty() && url.password().is_none(),
        "a relay URL takes no user or password; its token goes in PRESENCE_RELAY_TOKEN"
    );
    Ok(url)
}
