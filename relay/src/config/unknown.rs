//! Settings that this version does not know.
//!
//! They only draw a warning, so that a relay's settings outlast an upgrade or a rollback. One that may be
//! meant as the token file or a TLS file is an error, since the relay would then run without that protection.

use anyhow::bail;
use clap::{Args, CommandFactory};
use toml::{Table, Value};

use super::{Arguments, Settings};

const VARIABLE_PREFIX: &str = "PRESENCE_RELAY_";
/// A node reads this one, and may share a shell with a relay.
const NODE_VARIABLE: &str = "PRESENCE_RELAY_TOKEN";
const PROTECTIVE_KEYS: [&str; 3] = ["token_file", "tls_cert", "tls_key"];
/// An unknown key that contains one of these words is taken to mean the protective key beside it.
const TELLING_WORDS: [(&str, &str); 4] = [
    ("token", "token_file"),
    ("cert", "tls_cert"),
    ("tls", "tls_key"),
    ("ssl", "tls_key"),
];
/// This is enough to catch `tokn_file`, `toekn-file` and `tsl_key`.
const MAX_TYPOS: usize = 2;

// A flag that clap does not know is an error, which would stop a service that still passes one of these.
#[derive(Args)]
pub(super) struct RemovedFlags {
    #[arg(long, hide = true)]
    public_addr: Option<String>,
    #[arg(long, hide = true)]
    tcp_only: Option<Option<String>>,
    #[arg(long, hide = true)]
    only_link: Option<String>,
}

impl RemovedFlags {
    pub fn given(&self) -> Vec<String> {
        let flags = [
            ("--public-addr", self.public_addr.is_some()),
            ("--tcp-only", self.tcp_only.is_some()),
            ("--only-link", self.only_link.is_some()),
        ];
        flags
            .into_iter()
            .filter(|(_, is_given)| *is_given)
            .map(|(flag, _)| flag.to_owned())
            .collect()
    }
}

/// The unknown variables of this process that begin like the relay's own.
pub(super) fn variables() -> anyhow::Result<Vec<String>> {
    let command = Arguments::command();
    let mut unknown = Vec::new();
    for (name, _) in std::env::vars_os() {
        let is_known = command
            .get_arguments()
            .any(|argument| argument.get_env() == Some(&name));
        let name = name.to_string_lossy();
        if is_known {
            continue;
        }
        let Some(key) = name.strip_prefix(VARIABLE_PREFIX) else {
            continue;
        };
        if name != NODE_VARIABLE
            && let Some(meant) = resembled(key)
        {
            bail!(
                "{name} is not a setting; unset it, or use {VARIABLE_PREFIX}{}",
                meant.to_uppercase()
            );
        }
        unknown.push(name.into_owned());
    }
    Ok(unknown)
}

/// The unknown keys of a file.
pub(super) fn keys(file: &Settings) -> anyhow::Result<Vec<String>> {
    refuse_protective_keys(&file.unknown)?;
    refuse_protective_keys(&file.limits.unknown)?;
    let of_limits = file
        .limits
        .unknown
        .keys()
        .map(|key| format!("limits.{key}"));
    Ok(file.unknown.keys().cloned().chain(of_limits).collect())
}

fn refuse_protective_keys(unknown: &Table) -> anyhow::Result<()> {
    for (key, value) in unknown {
        match resembled(key) {
            // A key that is added at the end of a file lands in its last table.
            Some(meant) if meant == key => {
                bail!("`{key}` has no effect inside a table; move it to the top of the file")
            }
            Some(meant) => bail!("unknown field `{key}`; remove it, or write `{meant}`"),
            None => {}
        }
        let values = value
            .as_array()
            .map_or(std::slice::from_ref(value), Vec::as_slice);
        for table in values.iter().filter_map(Value::as_table) {
            refuse_protective_keys(table)?;
        }
    }
    Ok(())
}

/// The protective key that an unknown key may be meant as.
fn resembled(key: &str) -> Option<&'static str> {
    let key = key.to_lowercase();
    let misspelt = PROTECTIVE_KEYS
        .into_iter()
        .find(|meant| strsim::damerau_levenshtein(&key, meant) <= MAX_TYPOS);
    let reworded = TELLING_WORDS
        .into_iter()
        .find(|(word, _)| key.contains(word));
    misspelt.or(reworded.map(|(_, meant)| meant))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn keys_of(text: &str) -> anyhow::Result<Vec<String>> {
        keys(&toml::from_str(text).unwrap())
    }

    #[test]
    fn removed_and_later_keys_are_only_named() {
        let text = "only_link = 'light'\npublic_addr = '0.0.0.0:1'\ntcp_only = true\ntoken_file = 'x'\n\
                    [limits]\nlinks = 1\nlater = 2";
        assert_eq!(
            keys_of(text).unwrap(),
            ["only_link", "public_addr", "tcp_only", "limits.later"]
        );
    }

    #[test]
    fn what_may_be_meant_as_a_token_or_tls_file_is_an_error() {
        for (text, remedy) in [
            ("tokenfile = 'x'", "write `token_file`"),
            ("Toekn-File = 'x'", "write `token_file`"),
            ("tokens = ['x']", "write `token_file`"),
            ("tsl_key = 'x'", "write `tls_key`"),
            ("ssl_certificate = 'x'", "write `tls_cert`"),
            ("[tls]\nkey = 'x'", "write `tls_key`"),
            ("[limits]\ntoken_file = 'x'", "top of the file"),
            ("[[relay]]\ntls_cert = 'x'", "top of the file"),
        ] {
            let error = keys_of(text).unwrap_err().to_string();
            assert!(error.contains(remedy), "{text}: {error}");
        }
    }
}
