//! The tokens that admit a node.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use anyhow::{Context, ensure};
use presence_proto::light::Binding;
use presence_proto::relay::Refusal;
use presence_proto::relay::token::{Challenge, MAX_TOKENS, Proof, TokenHash, TokenSet};
use subtle::{Choice, ConstantTimeEq};
use tokio::sync::watch;

/// A token must fit in a link's greeting.
const MAX_TOKEN_BYTES: usize = 1024;

/// What a node presented.
#[derive(Clone, Copy)]
pub enum Credential {
    Missing,
    /// The node has a token, and none of our proofs was for that one.
    Withheld,
    Token(TokenHash),
}

pub enum Tokens {
    NotRequired,
    File(TokenFile),
}

pub struct TokenFile {
    path: PathBuf,
    accepted: watch::Sender<TokenSet>,
    /// What the previous reload read.
    last_text: Mutex<String>,
}

impl Tokens {
    pub fn load(path: Option<PathBuf>) -> anyhow::Result<Arc<Self>> {
        let Some(path) = path else {
            return Ok(Arc::new(Self::NotRequired));
        };
        let text = read(&path)?;
        let accepted = watch::Sender::new(parse(&text, &path)?);
        Ok(Arc::new(Self::File(TokenFile {
            path,
            accepted,
            last_text: text.into(),
        })))
    }

    /// Rereads the file, and returns whether the tokens have changed.
    pub fn reload(&self) -> anyhow::Result<bool> {
        match self {
            Self::NotRequired => Ok(false),
            Self::File(file) => file.reload(),
        }
    }

    pub fn prove(&self, challenge: Challenge, binding: Binding) -> Vec<Proof> {
        match self {
            Self::NotRequired => Vec::new(),
            Self::File(file) => file
                .accepted
                .borrow()
                .prove(challenge, binding, &mut rand::rng()),
        }
    }

    /// Checks a credential. This takes the same time whichever token matches, and however nearly.
    pub fn check(&self, credential: Credential) -> Result<(), Refusal> {
        let Self::File(file) = self else {
            return Ok(());
        };
        let presented = match credential {
            Credential::Missing => return Err(Refusal::TokenMissing),
            Credential::Withheld => return Err(Refusal::TokenWrong),
            Credential::Token(token) => token,
        };
        let accepted = file.accepted.borrow();
        let found = accepted.iter().fold(Choice::from(0), |found, known| {
            found | known.0.ct_eq(&presented.0)
        });
        if found.into() {
            Ok(())
        } else {
            Err(Refusal::TokenWrong)
        }
    }

    /// Resolves when a reload has withdrawn this credential.
    pub async fn revocation(&self, credential: Credential) -> Refusal {
        let Self::File(file) = self else {
            return std::future::pending().await;
        };
        let mut reloads = file.accepted.subscribe();
        loop {
            if let Err(refusal) = self.check(credential) {
                return refusal;
            }
            reloads
                .changed()
                .await
                .expect("the sender outlives this borrow");
        }
    }
}

impl TokenFile {
    /// A file that is empty or has a faulty line adds no token, but still withdraws those that it
    /// no longer has. Otherwise a token that was removed, such as the last one or a leaked one,
    /// could stay in force.
    fn reload(&self) -> anyhow::Result<bool> {
        let text = read(&self.path)?;
        let previous = std::mem::replace(
            &mut *self.last_text.lock().expect("no holder panics"),
            text.clone(),
        );
        let fault = match parse(&text, &self.path) {
            Ok(fresh) => return Ok(self.accept(fresh)),
            Err(fault) => fault,
        };
        // A fault counts only when it is read twice, since the file may be in the middle of being
        // written.
        if text == previous {
            let named: BTreeSet<_> = text.lines().flat_map(words).map(TokenHash::of).collect();
            let kept = self
                .accepted
                .borrow()
                .iter()
                .filter(|token| named.contains(token))
                .copied()
                .collect();
            self.accept(kept);
        }
        Err(fault)
    }

    fn accept(&self, fresh: TokenSet) -> bool {
        self.accepted
            .send_if_modified(|current| std::mem::replace(current, fresh) != *current)
    }
}

fn read(path: &Path) -> anyhow::Result<String> {
    let text = std::fs::read_to_string(path).with_context(|| {
        format!(
            "cannot read {}; give --token-file a readable file of UTF-8 text",
            path.display()
        )
    })?;
    Ok(text.trim_start_matches('\u{feff}').to_owned())
}

/// The words of a line that come before any comment.
fn words(line: &str) -> impl Iterator<Item = &str> {
    line.split_whitespace()
        .take_while(|word| !word.starts_with('#'))
}

fn parse(text: &str, path: &Path) -> anyhow::Result<TokenSet> {
    let file = path.display();
    let mut hashes = Vec::new();
    for (number, line) in (1..).zip(text.lines()) {
        let mut words = words(line);
        let Some(token) = words.next() else { continue };
        ensure!(
            words.next().is_none()
                && token.len() <= MAX_TOKEN_BYTES
                && token
                    .bytes()
                    .all(|byte| byte.is_ascii_graphic() && !b"\"'".contains(&byte)),
            "line {number} of {file} is not a token; write up to {MAX_TOKEN_BYTES} ASCII characters without \
             spaces or quotes, and start a comment with ` #`"
        );
        hashes.push(TokenHash::of(token));
    }
    ensure!(
        !hashes.is_empty(),
        "{file} holds no token; add one, as with `openssl rand -hex 24 >> {file}`"
    );
    ensure!(
        hashes.len() <= MAX_TOKENS,
        "{file} holds over {MAX_TOKENS} tokens; move some to another relay"
    );
    Ok(hashes.into_iter().collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_faulty_file_adds_no_token_and_withdraws_those_that_it_lacks_once_it_has_settled() {
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&file, "kept\nleaked\n").unwrap();
        let tokens = Tokens::load(Some(file.path().into())).unwrap();
        let admitted_after = |text: &str| {
            std::fs::write(&file, text).unwrap();
            assert!(tokens.reload().is_err());
            ["kept", "leaked", "new"]
                .map(|it| tokens.check(Credential::Token(TokenHash::of(it))).is_ok())
        };
        let faulty = "kept for the web team\n# leaked\nnew\n";
        assert_eq!(admitted_after(""), [true, true, false]);
        assert_eq!(admitted_after(faulty), [true, true, false]);
        assert_eq!(admitted_after(faulty), [true, false, false]);
        assert_eq!(admitted_after(""), [true, false, false]);
        assert_eq!(admitted_after(""), [false, false, false]);
    }
}
