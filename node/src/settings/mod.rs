//! Resolves the settings. The environment outranks the flags given to `up`, which outrank the
//! repository's `.presence.toml`, which outranks the user's `config.toml`.

mod files;
mod globs;
mod harnery;
pub mod home;
mod keys;

use std::collections::{BTreeMap, BTreeSet};
use std::net::IpAddr;
use std::time::Duration;

use anyhow::Result;
use presence_proto::room;
use presence_proto::state::Visibility;
use presence_repo::git::{Environment, RemoteChoice, local};
use presence_system::error::Error;
use serde::{Deserialize, Serialize};
use url::Url;

pub use self::files::{Files, GuardMode, Shared, Stamp, parse_relay};
pub use self::globs::Globs;
pub use self::harnery::{process_switched_off, repository_switched_off, switched_off};

/// This is long enough for the first fetch of a large team on a slow line.
const DEFAULT_GIT_TIMEOUT: Duration = Duration::from_secs(45);
const DEFAULT_COMMITTER_EMAIL: &str = "presence@harnery.invalid";

/// The flags of `up`. One that is left out keeps its earlier value.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Flags {
    pub relays: Option<Vec<Url>>,
    pub direct: Option<bool>,
    pub visibility: Option<Visibility>,
    /// This comes from `PRESENCE_RELAY_TOKEN`, since other users could read a flag.
    pub relay_token: Option<String>,
    #[serde(default)]
    pub ephemeral: bool,
    pub titles: Option<bool>,
}

impl Flags {
    /// The keys in `files` that have no effect, because a flag gives another value.
    pub fn outranked(&self, Files { shared, user, .. }: &Files) -> Vec<&'static str> {
        fn differ<T: PartialEq>(flag: &Option<T>, file: &Option<T>) -> bool {
            flag.is_some() && file.is_some() && flag != file
        }
        let keys = [
            ("relays", differ(&self.relays, &shared.relays)),
            ("direct", differ(&self.direct, &shared.direct)),
            ("relay_token", differ(&self.relay_token, &user.relay_token)),
        ];
        keys.into_iter()
            .filter(|(_, is_outranked)| *is_outranked)
            .map(|(key, _)| key)
            .collect()
    }

    fn over(self, earlier: Self) -> Self {
        Self {
            relays: self.relays.or(earlier.relays),
            direct: self.direct.or(earlier.direct),
            visibility: self.visibility.or(earlier.visibility),
            relay_token: self.relay_token.or(earlier.relay_token),
            ephemeral: self.ephemeral || earlier.ephemeral,
            titles: self.titles.or(earlier.titles),
        }
    }
}

/// A room's settings as the last `up` resolved them. A file that changes later redirects nothing.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct RoomSettings {
    pub up: bool,
    pub flags: Flags,
    /// The repositories that `--remote` sent here, by the room that they would otherwise be in.
    pub adopted: BTreeMap<String, RemoteChoice>,
    pub label: String,
    pub visibility: Visibility,
    pub relays: Vec<Url>,
    pub direct: bool,
    pub relay_token: Option<String>,
    pub bind: Option<IpAddr>,
    /// The port is kept across restarts, so that peers' addresses for us stay good.
    pub port: Option<u16>,
    pub git_timeout: Duration,
    pub committer_email: String,
    /// Every `exclude` pattern seen since the last `up`, so that switching to a branch without one
    /// publishes nothing more.
    #[serde(default)]
    pub kept_private: BTreeSet<String>,
    /// Relays that count as chosen until `up --reset`, because an earlier version stored the user's consent.
    #[serde(default)]
    pub token_consent: Option<BTreeSet<Url>>,
    /// The relays that only the repository's file names, which whoever can commit may change.
    #[serde(default, rename = "tokenless")]
    pub repository_relays: Vec<Url>,
    /// Where the shell that ran `up` told git to find its settings.
    #[serde(default)]
    pub git_variables: local::Variables,
    /// The addresses of the room's remote, unless its id is the only one. The first is shown.
    #[serde(default)]
    pub addresses: Vec<String>,
    /// Whether the user chose the remote with `--remote`, in which case no other is suggested.
    #[serde(default)]
    pub remote_was_chosen: bool,
}

impl RoomSettings {
    /// The settings of a room that has only been read so far.
    pub fn reader(label: String) -> Self {
        Self {
            up: false,
            flags: Flags::default(),
            adopted: BTreeMap::new(),
            label,
            visibility: Visibility::Sealed,
            relays: Vec::new(),
            direct: false,
            relay_token: None,
            bind: None,
            port: None,
            git_timeout: DEFAULT_GIT_TIMEOUT,
            committer_email: DEFAULT_COMMITTER_EMAIL.into(),
            kept_private: BTreeSet::new(),
            token_consent: None,
            repository_relays: Vec::new(),
            git_variables: local::Variables::new(),
            addresses: Vec::new(),
            remote_was_chosen: false,
        }
    }

    /// Forgets what earlier runs of `up` were given.
    pub fn reset(&mut self) {
        self.flags = Flags::default();
        self.token_consent = None;
    }

    /// Resolves every setting but `up`, which also depends on the remote.
    pub fn resolve(&self, flags: Flags, files: &Files, environment: &Environment) -> Result<Self> {
        let flags = flags.over(self.flags.clone());
        let Files { shared, user, .. } = files;
        let relays = flags
            .relays
            .clone()
            .or(shared.relays.clone())
            .unwrap_or_default();
        let label = match &user.machine {
            None => harnery::machine_label(environment)?,
            configured => configured.clone(),
        };
        let relay_token = flags.relay_token.clone().or(user.relay_token.clone());
        let has_consent = |url: &Url| {
            self.token_consent
                .as_ref()
                .is_some_and(|consent| consent.contains(url))
        };
        let is_chosen = |url: &Url| {
            flags.relays.is_some() || files.user_relays.contains(url) || has_consent(url)
        };
        let repository_relays = relays
            .iter()
            .filter(|url| !is_chosen(url))
            .cloned()
            .collect();
        let git_variables = local::SETTINGS_VARIABLES
            .map(|name| Some((name.into(), environment.get(name)?.into())));
        let mut resolved = Self {
            visibility: flags.visibility.unwrap_or(shared.visibility()),
            direct: flags.direct.or(shared.direct).unwrap_or(!relays.is_empty()),
            relays,
            relay_token,
            repository_relays,
            flags,
            label: label.unwrap_or(self.label.clone()),
            bind: user.bind,
            git_variables: git_variables.into_iter().flatten().collect(),
            git_timeout: user.git_timeout_secs.map_or(DEFAULT_GIT_TIMEOUT, |secs| {
                Duration::from_secs(secs.get().into())
            }),
            committer_email: user
                .committer_email
                .clone()
                .unwrap_or(DEFAULT_COMMITTER_EMAIL.into()),
            ..self.clone()
        };
        resolved.apply(environment)?;
        Ok(resolved)
    }

    /// Applies the variables that are about the machine, and so hold for every room.
    pub fn apply(&mut self, environment: &Environment) -> Result<()> {
        if let Some(label) = environment
            .get("PRESENCE_MACHINE")
            .or(environment.get("HARNERY_MACHINE"))
        {
            self.label = label.into();
        }
        if let Some(bind) = environment.get("PRESENCE_BIND") {
            self.bind = Some(bind.parse().map_err(|_| {
                Error::invalid(format!(
                    "PRESENCE_BIND is {bind:?}, which is not an IP address"
                ))
                .hint("Set it to one such as 127.0.0.1, without a port.")
            })?);
        }
        Ok(())
    }

    pub fn shares_titles(&self) -> bool {
        self.up && self.flags.titles == Some(true)
    }

    pub fn for_protocol(&self) -> room::Settings {
        room::Settings {
            up: self.up,
            label: self.label.clone(),
            visibility: self.visibility,
            direct: self.direct,
            has_relays: !self.relays.is_empty(),
        }
    }
}

/// The machine's label if none is configured. The store keeps the first answer, since macOS changes
/// it with the network.
pub fn host_label() -> String {
    let host = gethostname::gethostname().to_string_lossy().to_lowercase();
    host.strip_suffix(".local").unwrap_or(&host).to_owned()
}
