//! The tokens that admit a node.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, ensure};
use presence_proto::relay::Refusal;
use presence_proto::relay::pass::{Pass, TokenHash, hash_token};
use subtle::{Choice, ConstantTimeEq};
use tokio::sync::watch;

/// A token must fit in an HTTP header, and in a link's greeting.
const MAX_TOKEN_BYTES: usize = 1024;

/// What a node presented.
#[derive(Clone, Copy)]
pub struct Credential(Option<TokenHash>);

impl Credential {
    pub fn new(token: Option<&str>) -> Self {
        Self(token.map(hash_token))
    }
}

pub enum Tokens {
    NotRequired,
    File { path: PathBuf, accepted: watch::Sender<Vec<TokenHash>> },
}

impl Tokens {
    pub fn load(path: Option<PathBuf>) -> anyhow::Result<Arc<Self>> {
        Ok(Arc::new(match path {
            Some(path) => Self::File { accepted: watch::Sender::new(read(&path)?), path },
            None => Self::NotRequired,
        }))
    }

    /// Whether the tokens have changed. After an error the previous ones stay.
    pub fn reload(&self) -> anyhow::Result<bool> {
        let Self::File { path, accepted } = self else { return Ok(false) };
        let fresh = read(path)?;
        Ok(accepted.send_if_modified(|current| std::mem::replace(current, fresh) != *current))
    }

    /// Takes the same time whichever token matches, and however nearly.
    pub fn check(&self, credential: Credential) -> Result<(), Refusal> {
        let Self::File { accepted, .. } = self else { return Ok(()) };
        let presented = credential.0.ok_or(Refusal::TokenMissing)?;
        let found =
            accepted.borrow().iter().fold(Choice::from(0), |found, known| found | known.ct_eq(&presented));
        if found.into() { Ok(()) } else { Err(Refusal::TokenWrong) }
    }

    /// The token that a pass was made from, if it is one of ours.
    pub fn behind(&self, pass: Pass) -> Option<Credential> {
        let Self::File { accepted, .. } = self else { return None };
        let fits = |token: &&TokenHash| Pass::new(pass.key, token).digest.ct_eq(&pass.digest).into();
        accepted.borrow().iter().find(fits).map(|token| Credential(Some(*token)))
    }

    /// Resolves when a reload has withdrawn this credential.
    pub async fn revocation(&self, credential: Credential) -> Refusal {
        let Self::File { accepted, .. } = self else { return std::future::pending().await };
        let mut reloads = accepted.subscribe();
        loop {
            if let Err(refusal) = self.check(credential) {
                return refusal;
            }
            reloads.changed().await.expect("the sender outlives this borrow");
        }
    }
}

fn read(path: &Path) -> anyhow::Result<Vec<TokenHash>> {
    let file = path.display();
    let text = std::fs::read_to_string(path)
        .with_context(|| format!("cannot read {file}; give --token-file a readable file of UTF-8 text"))?;
    let mut hashes = Vec::new();
    for (number, line) in (1..).zip(text.trim_start_matches('\u{feff}').lines()) {
        let mut words = line.split_whitespace().take_while(|word| !word.starts_with('#'));
        let Some(token) = words.next() else { continue };
        ensure!(
            words.next().is_none()
                && token.len() <= MAX_TOKEN_BYTES
                && token.bytes().all(|byte| byte.is_ascii_graphic() && !b"\"'".contains(&byte)),
            "line {number} of {file} is not a token; write up to {MAX_TOKEN_BYTES} ASCII characters without \
             spaces or quotes, and start a comment with ` #`"
        );
        hashes.push(hash_token(token));
    }
    ensure!(!hashes.is_empty(), "{file} holds no token; add one, as with `openssl rand -hex 24 >> {file}`");
    Ok(hashes)
}
