//! Shares: patches that a machine's user has chosen to let the members read.
//!
//! Each patch is encrypted under a key of its own and pushed to the machine's share ref, which readers
//! fetch only when asked. A small notice with that key travels as an added record, so only members get it.

use std::fmt;
use std::time::Duration;

use bytes::Bytes;
use chacha20poly1305::aead::Aead;
use chacha20poly1305::{KeyInit, XChaCha20Poly1305};
use rand::{CryptoRng, RngExt};
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use crate::journal::SessionRef;
use crate::label::RefName;
use crate::record::{RecordError, encode};
use crate::text::Name;
use crate::time::Timestamp;

pub const REF_PREFIX: &str = "refs/harnery/presence-shares/";
/// The limit for all patches of one machine together, since a reader downloads its whole ref.
pub const MAX_BYTES: usize = 8 << 20;
/// The most shares that one machine may have. Each checkout has at most one.
pub const MAX_SHARES: usize = 16;
pub const LASTS: Duration = Duration::from_secs(7 * 24 * 3600);

/// A fixed nonce is safe, because each key encrypts only one patch.
const NONCE: [u8; 24] = [0; 24];

pub fn ref_of(machine: &RefName) -> String {
    format!("{REF_PREFIX}{}", machine.0)
}

/// What finds and opens one encrypted patch.
#[derive(Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Seal {
    key: [u8; 32],
    /// The digest of the ciphertext. Every member has the key, so only this shows that the notice's
    /// author wrote the patch.
    digest: [u8; 32],
}

impl Seal {
    /// Encrypts a patch under a new key, and returns the seal with the ciphertext.
    pub fn close(patch: &[u8], rng: &mut impl CryptoRng) -> (Self, Vec<u8>) {
        let key: [u8; 32] = rng.random();
        let ciphertext = XChaCha20Poly1305::new(&key.into())
            .encrypt(&NONCE.into(), patch)
            .expect("patches are far below the cipher's limit");
        (
            Self {
                key,
                digest: Sha256::digest(&ciphertext).into(),
            },
            ciphertext,
        )
    }

    pub fn open(&self, ciphertext: &[u8]) -> Result<Vec<u8>, RecordError> {
        if Sha256::digest(ciphertext)[..] != self.digest {
            return Err(RecordError::Undecryptable);
        }
        XChaCha20Poly1305::new(&self.key.into())
            .decrypt(&NONCE.into(), ciphertext)
            .map_err(|_| RecordError::Undecryptable)
    }

    /// The ciphertext's name in the tree of the share ref.
    pub fn file_name(&self) -> String {
        hex::encode(self.digest)
    }
}

impl fmt::Debug for Seal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Seal").field(&self.file_name()).finish()
    }
}

/// Says that a checkout's work can be read.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Notice {
    /// The checkout's id, as in [`Session::checkout`](crate::session::Session::checkout).
    pub checkout: Name,
    /// The session that shared it, whose name still finds it after it has ended.
    pub session: Option<SessionRef>,
    pub branch: Option<Name>,
    /// The pushed commit to which the patch applies.
    pub parent: Name,
    pub files: u32,
    /// The size of the patch.
    pub bytes: u32,
    /// When the patch was made, by the author's clock.
    pub taken_at: Timestamp,
    /// The checkout has changed since the patch was made.
    pub is_behind: bool,
    pub seal: Seal,
}

/// The body of [`Tag::SHARES`](crate::addition::Tag::SHARES). Each notice has its own length, so that it can grow.
pub fn write<'a>(notices: impl IntoIterator<Item = &'a Notice>) -> Bytes {
    let notices: Vec<_> = notices.into_iter().map(encode).collect();
    if notices.is_empty() {
        Bytes::new()
    } else {
        encode(&notices).into()
    }
}

pub fn read(body: &[u8]) -> Result<Vec<Notice>, RecordError> {
    if body.is_empty() {
        return Ok(Vec::new());
    }
    let notices: Vec<&[u8]> = postcard::from_bytes(body)?;
    notices
        .into_iter()
        .take(MAX_SHARES)
        .map(|notice| Ok(postcard::from_bytes(notice)?))
        .collect()
}

#[cfg(test)]
mod tests {
    use rand::SeedableRng;
    use rand::rngs::StdRng;

    use super::*;

    #[test]
    fn a_member_that_has_the_key_cannot_put_another_patch_in_its_place() {
        let (seal, ciphertext) = Seal::close(b"the patch", &mut StdRng::seed_from_u64(1));
        assert_eq!(seal.open(&ciphertext).unwrap(), b"the patch");
        let (same_key, forged) = Seal::close(b"a forgery", &mut StdRng::seed_from_u64(1));
        assert_eq!(same_key.key, seal.key);
        assert_eq!(seal.open(&forged), Err(RecordError::Undecryptable));
    }

    #[test]
    fn the_bytes_stay_as_they_are_and_a_notice_may_grow() {
        let notice = Notice {
            checkout: "c".into(),
            session: Some(SessionRef {
                id: "i".into(),
                name: "n".into(),
            }),
            branch: Some("b".into()),
            parent: "p".into(),
            files: 2,
            bytes: 3,
            taken_at: Timestamp(4),
            is_behind: true,
            seal: Seal {
                key: [5; 32],
                digest: [6; 32],
            },
        };
        let fields = [
            &b"\x01c\x01\x01i\x01n\x01\x01b\x01p\x02\x03\x04\x01"[..],
            &[5; 32],
            &[6; 32],
        ]
        .concat();
        assert_eq!(write([&notice]), [&[1, 80], &fields[..]].concat());
        let later = encode(&vec![[&fields[..], b"later"].concat(); 99]);
        assert_eq!(read(&later).unwrap(), vec![notice; MAX_SHARES]);
        assert_eq!(read(&write([])), Ok(Vec::new()));
    }
}
