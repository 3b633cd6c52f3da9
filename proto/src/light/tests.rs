use rand::SeedableRng;
use rand::rngs::StdRng;

use super::*;
use crate::identity::Identity;

/// The node's end, its proof, and the relay that waits for that.
fn shake_hands(
    node: &Identity,
    relay: &RelaySecret,
    rng: &mut StdRng,
) -> (Channel, Vec<u8>, Answering) {
    let (dialling, first) = Dialling::begin(relay.key(), rng);
    let (answering, answer) = relay.answer(&first, rng).unwrap();
    let (channel, proof) = dialling.finish(&answer, &node.signing_secret()).unwrap();
    (channel, proof, answering)
}

fn fixture() -> (Identity, RelaySecret, StdRng) {
    let mut rng = StdRng::seed_from_u64(1);
    (
        Identity::generate(&mut rng),
        RelaySecret::generate(&mut rng),
        rng,
    )
}

#[test]
fn only_the_relay_that_the_page_names_can_answer() {
    let (node, relay, rng) = &mut fixture();
    let (dialling, first) = Dialling::begin(relay.key(), rng);
    let impostor = RelaySecret::generate(rng);
    assert!(impostor.answer(&first, rng).is_err());
    let (_, other_first) = Dialling::begin(impostor.key(), rng);
    let (_, answer) = impostor.answer(&other_first, rng).unwrap();
    assert!(dialling.finish(&answer, &node.signing_secret()).is_err());
}

#[test]
fn a_proof_that_one_relay_has_read_is_of_no_use_at_another() {
    let (node, relay, rng) = &mut fixture();
    let (_, proof, mut answering) = shake_hands(node, &RelaySecret::generate(rng), rng);
    let read = answering.channel.opener.decrypt(&proof).unwrap();
    for claim in [&read[..], &read[..32], &[]] {
        let (mut channel, _, answering) = shake_hands(&Identity::generate(rng), relay, rng);
        channel.sealer.sealed = 0;
        assert_eq!(
            answering.finish(&channel.sealer.chunk(claim)).err(),
            Some(ChunkError::Unproved)
        );
    }
}

#[test]
fn a_recorded_link_cannot_be_played_again_even_with_the_relays_secret() {
    let (node, relay, rng) = &mut fixture();
    let (dialling, first) = Dialling::begin(relay.key(), rng);
    let (answering, answer) = relay.answer(&first, rng).unwrap();
    let (_, proof) = dialling.finish(&answer, &node.signing_secret()).unwrap();
    assert_eq!(answering.finish(&proof).unwrap().1, node.key());
    let (again, _) = relay.answer(&first, rng).unwrap();
    assert_eq!(again.finish(&proof).err(), Some(ChunkError::Undecryptable));
}
