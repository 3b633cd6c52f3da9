//! How a relay shows that it knows a node's token, before the node gives it that token.
//!
//! A hash of the token would not do as a proof, because whoever got one could try guesses against it at
//! leisure. So the two ends run a password-authenticated key exchange in the manner of CPace. Each derives
//! a point of the group ristretto255 from the token and from their link's [`Binding`], and they do a
//! Diffie-Hellman exchange with that point as its generator. They reach the same secret only if they have the
//! same token and the same link, and a recorded exchange tells nothing about the token but its hint.
//!
//! The node sends a [`Challenge`], and the relay returns a [`Proof`] for each token that may be the node's.
//!
//! ```text
//! T     = SHA-256(token)
//! G     = the point for SHA-512(GENERATOR_DOMAIN ‖ T ‖ binding)
//! node  → hint = the first byte of SHA-256(HINT_DOMAIN ‖ T), and A = a·G
//! relay → for each of its tokens with that hint: B = b·G, and 16 bytes of SHA-256(PROOF_DOMAIN ‖ b·A ‖ A ‖ B)
//! ```

use std::collections::{BTreeMap, BTreeSet};

use curve25519_dalek::ristretto::CompressedRistretto;
use curve25519_dalek::traits::IsIdentity;
use curve25519_dalek::{RistrettoPoint, Scalar};
use rand::{CryptoRng, RngExt};
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256, Sha512};

use crate::light::Binding;

/// A node checks no more proofs than this, since each lets an impostor try one guess. This many fit
/// in a greeting.
const MAX_PROOFS: usize = 80;
/// With this many tokens about 39 share a hint, which is well below `MAX_PROOFS`.
pub const MAX_TOKENS: usize = 10_000;

const HINT_DOMAIN: &[u8] = b"presence token hint\0";
const GENERATOR_DOMAIN: &[u8] = b"presence token generator\0";
const PROOF_DOMAIN: &[u8] = b"presence token proof\0";

/// All that a relay keeps of a token. Hashes have one length, so comparing them does not reveal a token's.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct TokenHash(pub [u8; 32]);

impl TokenHash {
    pub fn of(token: &str) -> Self {
        Self(Sha256::digest(token.trim()).into())
    }

    fn hint(&self) -> u8 {
        Sha256::digest([HINT_DOMAIN, &self.0].concat())[0]
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Challenge {
    /// One byte derived from the token, so that a relay with many tokens need not send a proof for
    /// each.
    hint: u8,
    share: [u8; 32],
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Proof {
    share: [u8; 32],
    tag: [u8; 16],
}

/// A node that waits for the relay's proofs.
pub struct Challenger(Exchange);

impl Challenger {
    pub fn begin(token: &str, binding: Binding, rng: &mut impl CryptoRng) -> (Self, Challenge) {
        let token = TokenHash::of(token);
        let exchange = Exchange::begin(&token, binding, rng);
        let challenge = Challenge {
            hint: token.hint(),
            share: exchange.share,
        };
        (Self(exchange), challenge)
    }

    /// Whether the other end of this very link knows the token.
    pub fn is_convinced_by(self, proofs: &[Proof]) -> bool {
        let Self(exchange) = self;
        proofs.iter().take(MAX_PROOFS).any(|proof| {
            let secret = exchange.secret_with(proof.share);
            secret.is_some_and(|secret| tag(secret, exchange.share, proof.share) == proof.tag)
        })
    }
}

/// The tokens of a relay, by their hints.
#[derive(Default, PartialEq, Eq)]
pub struct TokenSet(BTreeMap<u8, BTreeSet<TokenHash>>);

impl FromIterator<TokenHash> for TokenSet {
    fn from_iter<I: IntoIterator<Item = TokenHash>>(tokens: I) -> Self {
        let mut set = Self::default();
        for token in tokens {
            set.0.entry(token.hint()).or_default().insert(token);
        }
        set
    }
}

impl TokenSet {
    pub fn iter(&self) -> impl Iterator<Item = &TokenHash> {
        self.0.values().flatten()
    }

    /// Every challenge gets the same number of proofs, or a stranger could find out which hints the
    /// tokens have. An empty set still gives one, since none would mean that no token is asked for.
    pub fn prove(
        &self,
        challenge: Challenge,
        binding: Binding,
        rng: &mut impl CryptoRng,
    ) -> Vec<Proof> {
        let count = self.0.values().map(BTreeSet::len).max().unwrap_or(1);
        let with_hint = self.0.get(&challenge.hint).into_iter().flatten();
        let mut candidates: Vec<_> = with_hint.copied().collect();
        candidates.resize_with(count.min(MAX_PROOFS), || TokenHash(rng.random()));
        let prove = |token| {
            let exchange = Exchange::begin(token, binding, rng);
            let secret = exchange.secret_with(challenge.share)?;
            Some(Proof {
                share: exchange.share,
                tag: tag(secret, challenge.share, exchange.share),
            })
        };
        candidates.iter().filter_map(prove).collect()
    }
}

/// One end of the Diffie-Hellman exchange.
struct Exchange {
    scalar: Scalar,
    share: [u8; 32],
}

impl Exchange {
    fn begin(token: &TokenHash, binding: Binding, rng: &mut impl CryptoRng) -> Self {
        let seed = Sha512::digest([GENERATOR_DOMAIN, &token.0, &binding.0].concat());
        let generator = RistrettoPoint::from_uniform_bytes(&seed.into());
        let scalar = Scalar::from_bytes_mod_order_wide(&rng.random());
        Self {
            scalar,
            share: (generator * scalar).compress().0,
        }
    }

    /// Returns `None` for a share that is not a point, or is the identity, with which anyone could
    /// tell the secret.
    fn secret_with(&self, share: [u8; 32]) -> Option<[u8; 32]> {
        let secret = CompressedRistretto(share).decompress()? * self.scalar;
        if secret.is_identity() {
            None
        } else {
            Some(secret.compress().0)
        }
    }
}

fn tag(secret: [u8; 32], node_share: [u8; 32], relay_share: [u8; 32]) -> [u8; 16] {
    let digest = Sha256::digest([PROOF_DOMAIN, &secret, &node_share, &relay_share].concat());
    *digest.first_chunk().expect("a digest is longer than a tag")
}

#[cfg(test)]
mod tests {
    use rand::SeedableRng;
    use rand::rngs::StdRng;

    use super::*;

    const LINK: Binding = Binding([1; 32]);

    fn set_of(tokens: &[&str]) -> TokenSet {
        tokens.iter().map(|token| TokenHash::of(token)).collect()
    }

    fn convinces(relay: &TokenSet, token: &str, relays_link: Binding) -> bool {
        let rng = &mut StdRng::seed_from_u64(1);
        let (challenger, challenge) = Challenger::begin(token, LINK, rng);
        challenger.is_convinced_by(&relay.prove(challenge, relays_link, rng))
    }

    #[test]
    fn only_a_relay_with_the_token_convinces() {
        assert!(convinces(&set_of(&["other", "ours"]), "ours\r\n", LINK));
        assert!(!convinces(&set_of(&["other"]), "ours", LINK));
        assert!(!convinces(&set_of(&[]), "ours", LINK));
    }

    #[test]
    fn a_token_with_the_same_hint_does_not_convince() {
        let hint = TokenHash::of("ours").hint();
        let twin = (0..)
            .map(|number| format!("{number}"))
            .find(|it| TokenHash::of(it).hint() == hint);
        assert!(!convinces(&set_of(&[&twin.unwrap()]), "ours", LINK));
    }

    #[test]
    fn a_proof_that_was_made_on_another_link_does_not_convince() {
        assert!(!convinces(&set_of(&["ours"]), "ours", Binding([2; 32])));
    }

    #[test]
    fn a_proof_for_an_earlier_challenge_does_not_convince() {
        let rng = &mut StdRng::seed_from_u64(1);
        let (_, earlier) = Challenger::begin("ours", LINK, rng);
        let (challenger, _) = Challenger::begin("ours", LINK, rng);
        assert!(!challenger.is_convinced_by(&set_of(&["ours"]).prove(earlier, LINK, rng)));
    }

    #[test]
    fn a_share_that_needs_no_token_does_not_convince() {
        let rng = &mut StdRng::seed_from_u64(1);
        let (challenger, Challenge { share: echoed, .. }) = Challenger::begin("ours", LINK, rng);
        let proofs = [[0; 32], [0xff; 32], echoed].map(|share| Proof {
            share,
            tag: tag(share, echoed, share),
        });
        assert!(!challenger.is_convinced_by(&proofs));
    }

    #[test]
    fn a_node_takes_a_bounded_number_of_guesses() {
        let rng = &mut StdRng::seed_from_u64(1);
        let (challenger, challenge) = Challenger::begin("ours", LINK, rng);
        let mut proofs = set_of(&["other"])
            .prove(challenge, LINK, rng)
            .repeat(MAX_PROOFS);
        proofs.extend(set_of(&["ours"]).prove(challenge, LINK, rng));
        assert!(!challenger.is_convinced_by(&proofs));
    }

    #[test]
    fn the_number_of_proofs_does_not_tell_which_hints_are_in_use() {
        let rng = &mut StdRng::seed_from_u64(1);
        let (_, challenge) = Challenger::begin("guess", LINK, rng);
        let relay = set_of(&["ours"]);
        for hint in 0..=u8::MAX {
            assert_eq!(
                relay
                    .prove(Challenge { hint, ..challenge }, LINK, rng)
                    .len(),
                1
            );
        }
    }

    #[test]
    fn a_relay_with_the_most_tokens_can_prove_each() {
        let relay: TokenSet = (0..MAX_TOKENS)
            .map(|number| TokenHash::of(&number.to_string()))
            .collect();
        assert!(relay.0.values().all(|tokens| tokens.len() <= MAX_PROOFS));
        assert!(convinces(&relay, "9999", LINK));
    }
}
