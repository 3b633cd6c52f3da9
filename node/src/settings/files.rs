//! Reads the two settings files: the repository's `.presence.toml` and the user's `config.toml`.

use std::collections::BTreeMap;
use std::net::IpAddr;
use std::num::NonZeroU16;
use std::path::Path;
use std::{fs, io};

use anyhow::{Context, Result, bail, ensure};
use presence_proto::state::Visibility;
use presence_proto::text::Line;
use presence_repo::git::BranchGlobs;
use presence_system::error::Error;
use serde::{Deserialize, Deserializer, de};
use toml::{Spanned, Value};
use url::Url;

use super::{Globs, keys};
use crate::settings::home::Home;

const REPOSITORY_FILE: &str = ".presence.toml";
const MAX_FILE_BYTES: u64 = 1 << 20;

pub type Stamp = [Option<std::time::SystemTime>; 2];

/// Both files, with the repository's keys over the user's.
#[derive(Default)]
pub struct Files {
    pub shared: Shared,
    pub user: UserOnly,
    /// The relays that `config.toml` names, and for which its token is therefore meant.
    pub user_relays: Vec<Url>,
}

/// Keys that either file may set.
#[derive(Default)]
pub struct Shared {
    pub relays: Option<Vec<Url>>,
    pub direct: Option<bool>,
    /// Only the user's own file can make it `false`.
    pub sealed: Option<bool>,
    pub exclude: Globs,
    pub watch: Globs,
    pub quiet: Globs,
    pub guard: Option<GuardMode>,
    pub trunks: BranchGlobs,
    pub fetch_branches: Option<bool>,
    /// One warning for each file that has keys which this version does not know.
    pub ignored: Vec<String>,
}

impl Shared {
    /// The visibility of a machine whose `up` was given neither `--open` nor `--sealed`.
    pub fn visibility(&self) -> Visibility {
        match self.sealed {
            Some(false) => Visibility::Open,
            Some(true) | None => Visibility::Sealed,
        }
    }
}

/// What happens when a session edits a file that another one in the same checkout holds.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum GuardMode {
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

/// What one file may say. A test copies the comments on these keys to `docs/settings.md`.
#[derive(Default, Deserialize)]
#[serde(default)]
struct File {
    /// A relay's URL, or a list of them. The key may also be spelt `relay`. It applies at the next `up`.
    #[serde(alias = "relay", deserialize_with = "relays")]
    relays: Option<Vec<Url>>,
    /// Whether to link straight to other machines, which is the default with a relay. `false` in either
    /// file wins. It applies at the next `up`.
    direct: Option<bool>,
    /// Whether only members can read this machine, which is the default. `false` counts only in
    /// `config.toml`, from the next `up`. `true` in either file wins, unless `up --open` was given.
    sealed: Option<bool>,
    /// Paths that are never published. A pattern that you remove stays in force until the next `up`.
    exclude: Globs,
    /// Paths whose editing gives an agent its unread messages at once.
    watch: Globs,
    /// Paths in which an overlap interrupts nobody.
    quiet: Globs,
    /// What happens when an agent would harm a file that another holds: `"block"`, which is the default,
    /// `"warn"` or `"off"`.
    guard: Option<GuardMode>,
    /// Further branches that work is merged into, such as `"release/*"` or `"upstream/next"`.
    trunks: BranchGlobs,
    /// Whether to fetch the remote's branches, which is the default. With `false` in either file, only
    /// what `git fetch` has brought is compared.
    fetch_branches: Option<bool>,
    /// This machine's name. The default is Harnery's label, or else the host name at first use.
    machine: Option<String>,
    /// The token for a relay that asks for one.
    relay_token: Option<String>,
    /// The IP address to bind and advertise for direct links. The default is every address.
    bind: Option<IpAddr>,
    /// The address on pushed commits, for a host that checks it. The default is
    /// `presence@harnery.invalid`.
    committer_email: Option<String>,
    /// How long a fetch or a push may take. The default is 45.
    git_timeout_secs: Option<NonZeroU16>,
    #[serde(skip)]
    keys: Vec<String>,
}

impl Files {
    pub fn load(home: &Home, root: &Path) -> Result<Self> {
        let path = root.join(REPOSITORY_FILE);
        let config = home.config_file();
        let mut repository = File::read(&path)?;
        let mut own = File::read(&config)?;
        ensure!(
            repository.take_user_only() == UserOnly::default(),
            Error::invalid(format!(
                "{} sets a key that is yours alone (machine, relay_token, bind, committer_email or git_timeout_secs)",
                path.display()
            ))
            .hint(format!("Move it to {}.", config.display()))
        );
        let user = own.take_user_only();
        let user_relays = own.relays.clone().unwrap_or_default();
        let shared = Shared {
            ignored: repository
                .ignored(&path)
                .into_iter()
                .chain(own.ignored(&config))
                .collect(),
            relays: repository.relays.or(own.relays),
            // Either file may ask for privacy, and neither may waive the other's.
            direct: false_wins(repository.direct, own.direct),
            sealed: repository.sealed.filter(|sealed| *sealed).or(own.sealed),
            exclude: Globs::union([&repository.exclude, &own.exclude]),
            watch: Globs::union([&repository.watch, &own.watch]),
            quiet: Globs::union([&repository.quiet, &own.quiet]),
            guard: repository.guard.or(own.guard),
            trunks: BranchGlobs::union([&repository.trunks, &own.trunks]),
            fetch_branches: false_wins(repository.fetch_branches, own.fetch_branches),
        };
        Ok(Self {
            shared,
            user,
            user_relays,
        })
    }

    /// Returns a value that changes when either file does.
    pub fn stamp(home: &Home, root: &Path) -> Stamp {
        [home.config_file(), root.join(REPOSITORY_FILE)]
            .map(|path| path.metadata().and_then(|found| found.modified()).ok())
    }
}

impl File {
    fn read(path: &Path) -> Result<Self> {
        let text = read_text(path)?;
        let line_at = |offset: usize| 1 + text[..offset].matches('\n').count();
        let refuse = |line: usize, cause: String| {
            Error::invalid(format!(
                "{}, line {line}: {}",
                path.display(),
                Line::from(cause)
            ))
            .hint("Correct that line, or remove it.")
        };
        // The parser's own message is not used, because it quotes the line, which may hold a token.
        let explain = |error: toml::de::Error| {
            let line = line_at(error.span().map_or(0, |span| span.start));
            refuse(
                line,
                cause_of(&error, text.lines().nth(line - 1).unwrap_or_default()),
            )
        };
        let file: Self = toml::from_str(&text).map_err(explain)?;
        let written: BTreeMap<Spanned<String>, Value> = toml::from_str(&text).map_err(explain)?;
        for (key, value) in written
            .iter()
            .filter(|(key, _)| !keys::is_known(key.get_ref()))
        {
            if let Some(objection) = keys::objection(key.get_ref(), value) {
                bail!(refuse(line_at(key.span().start), objection));
            }
        }
        Ok(Self {
            keys: written.into_keys().map(Spanned::into_inner).collect(),
            ..file
        })
    }

    fn ignored(&self, path: &Path) -> Option<String> {
        let unknown = self.keys.iter().filter(|key| !keys::is_known(key));
        let unknown = Line::from(
            unknown
                .map(|key| format!("`{key}`"))
                .collect::<Vec<_>>()
                .join(", "),
        );
        if unknown.is_empty() {
            return None;
        }
        Some(format!(
            "{} sets {unknown}, which this version does not know and ignores. Correct the spelling, remove it, or upgrade Presence.",
            path.display()
        ))
    }

    fn take_user_only(&mut self) -> UserOnly {
        let take_text = |text: &mut Option<String>| {
            text.take()
                .map(|text| text.trim().to_owned())
                .filter(|text| !text.is_empty())
        };
        UserOnly {
            machine: take_text(&mut self.machine),
            relay_token: take_text(&mut self.relay_token),
            bind: self.bind.take(),
            committer_email: take_text(&mut self.committer_email),
            git_timeout_secs: self.git_timeout_secs.take(),
        }
    }
}

/// Combines a switch that both files may set, and that either may turn off.
fn false_wins(repository: Option<bool>, own: Option<bool>) -> Option<bool> {
    [repository, own].into_iter().flatten().min()
}

fn cause_of(error: &toml::de::Error, line: &str) -> String {
    if line.contains('\u{a0}') {
        "it has a no-break space, as pasted text often does".into()
    } else if line.contains(['“', '”', '‘', '’']) {
        "it has curly quotes, as pasted text often does".into()
    } else {
        (error.message())
            .replace("a nonzero u16", "a number from 1 to 65535")
            .replace("a sequence", r#"a list such as ["secrets/"]"#)
    }
}

/// Reads a missing file as empty. Only a regular file is read, since a committed one may be a link
/// to a device that never ends.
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
        Err(error)
            if matches!(
                error.kind(),
                io::ErrorKind::NotFound | io::ErrorKind::NotADirectory
            ) =>
        {
            Ok(String::new())
        }
        Err(error) => bail!(
            Error::system(format!("cannot read {}", path.display()))
                .because(error)
                .hint("Save it as UTF-8 text of at most 1 MiB that you can read.")
        ),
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
    texts
        .iter()
        .map(|text| parse_relay(text))
        .collect::<Result<_>>()
        .map(Some)
        .map_err(de::Error::custom)
}

pub fn parse_relay(text: &str) -> Result<Url> {
    let url = Url::parse(text)
        .ok()
        .filter(|url| matches!(url.scheme(), "http" | "https"));
    let url =
        url.context("a relay is a URL such as https://relay.example.com or http://192.0.2.1:3340")?;
    ensure!(
        url.username().is_empty() && url.password().is_none(),
        "a relay URL takes no user or password; its token goes in PRESENCE_RELAY_TOKEN"
    );
    Ok(url)
}
