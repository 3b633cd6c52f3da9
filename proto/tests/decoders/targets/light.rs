//! A light link's handshake and chunks. A script is what happens between a node and a relay, which both
//! start from fixed seeds.

use bytes::Bytes;
use presence_proto::frame::{self, Deframer};
use presence_proto::light::{Binding, Channel, Dialling, MAX_CHUNK_BYTES, RelaySecret};
use presence_proto::link::{Control, Message};
use presence_proto::relay::token::{Challenger, TokenHash, TokenSet};
use serde::{Deserialize, Serialize};

use super::valid::{PEER, rng};
use super::{step, steps};

/// Above a chunk, and within a fuzzer's reach.
const LIMIT: usize = 3 * MAX_CHUNK_BYTES;

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
enum Step {
    /// The network lays the payload over this chunk of the handshake by XOR, and appends what is left.
    Alter(Stage),
    /// The network puts the payload in this chunk's place.
    Replace(Stage),
    /// The node puts the payload into its stream, this many times over.
    Write(u8),
    /// The same once, as a whole frame.
    Frame,
    KeepAlive,
    /// The network repeats the node's previous chunk.
    Repeat,
    /// The network makes up a chunk.
    Inject,
    /// The payload is a message about the token, from an end that does not know the token.
    Greeting,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
enum Stage {
    First,
    Answer,
    Proof,
}

pub fn samples() -> Vec<Vec<u8>> {
    let hello = Message::Control(Control::Hello {
        token: Some("secret".into()),
    })
    .encode();
    let (node, _) = shake_hands(&[]).expect("nothing is changed");
    let (_, challenge) = Challenger::begin("guess", node.binding, &mut rng(7));
    let proofs = tokens(&["guess"]).prove(challenge, node.binding, &mut rng(8));
    vec![
        step(Step::Alter(Stage::First), &[0; 48]),
        step(Step::Alter(Stage::Answer), &[0; 48]),
        step(Step::Alter(Stage::Proof), &[0; 112]),
        step(Step::Frame, &hello),
        step(Step::KeepAlive, &[]),
        step(
            Step::Write(100),
            &frame::encode(&[vec![1; 60].into(), Bytes::new()]),
        ),
        step(
            Step::Greeting,
            &Message::Control(Control::Challenge(challenge)).encode(),
        ),
        step(
            Step::Greeting,
            &Message::Control(Control::Proofs(proofs)).encode(),
        ),
    ]
}

pub fn check(script: &[u8]) -> bool {
    let script: Vec<(Step, &[u8])> = steps(script).collect();
    let Some((
        Channel {
            mut sealer,
            binding,
            ..
        },
        Channel { mut opener, .. },
    )) = shake_hands(&script)
    else {
        return false;
    };
    let (mut stream, mut frames, mut previous) = (Vec::new(), Vec::new(), Vec::new());
    for &(step, payload) in &script {
        let written = match step {
            Step::Write(times) => payload.repeat(times.into()),
            Step::Frame => frame::encode(&[Bytes::copy_from_slice(payload)]).into(),
            Step::KeepAlive => Vec::new(),
            Step::Repeat | Step::Inject => {
                let chunk = if step == Step::Repeat {
                    &previous
                } else {
                    payload
                };
                assert!(
                    opener.open(chunk).is_err(),
                    "it takes a chunk that the node did not send next"
                );
                return false;
            }
            Step::Greeting => {
                check_greeting(payload, binding);
                continue;
            }
            Step::Alter(_) | Step::Replace(_) => continue,
        };
        let chunks = if written.is_empty() {
            vec![sealer.keep_alive()]
        } else {
            sealer.seal(&written).collect()
        };
        stream.extend(written);
        for chunk in chunks {
            assert!(chunk.len() <= MAX_CHUNK_BYTES);
            opener.open(&chunk).expect("the node sent it");
            previous = chunk;
            while let Some(frame) = opener.frame(LIMIT).transpose() {
                let Ok(frame) = frame else {
                    assert_eq!((frames, true), deframe(&stream));
                    return false;
                };
                frames.push(frame);
            }
        }
    }
    assert_eq!(
        (frames, false),
        deframe(&stream),
        "encryption changes the frames"
    );
    true
}

/// The node's end and the relay's. The relay has one exactly if the network has changed nothing.
fn shake_hands(script: &[(Step, &[u8])]) -> Option<(Channel, Channel)> {
    let mut untouched = true;
    let mut carry = |stage, sent: Vec<u8>| {
        let mut chunk = sent.clone();
        for &(step, payload) in script {
            if step == Step::Replace(stage) {
                chunk = payload.into();
            } else if step == Step::Alter(stage) {
                chunk.resize(chunk.len().max(payload.len()), 0);
                chunk
                    .iter_mut()
                    .zip(payload)
                    .for_each(|(byte, mask)| *byte ^= mask);
            }
        }
        untouched &= chunk == sent;
        chunk
    };
    let secret = RelaySecret::generate(&mut rng(2));
    let (dialling, first) = Dialling::begin(secret.key(), &mut rng(3));
    let ends = secret
        .answer(&carry(Stage::First, first), &mut rng(4))
        .and_then(|(answering, answer)| {
            let (node, proof) =
                dialling.finish(&carry(Stage::Answer, answer), &PEER.signing_secret())?;
            let (relay, key) = answering.finish(&carry(Stage::Proof, proof))?;
            assert_eq!(key, PEER.key());
            Ok((node, relay))
        });
    assert_eq!(ends.is_ok(), untouched);
    ends.ok()
}

/// The frames of a stream that was never encrypted, and whether one was too large.
fn deframe(mut stream: &[u8]) -> (Vec<Bytes>, bool) {
    let (mut deframer, mut frames) = (Deframer::default(), Vec::new());
    while !stream.is_empty() {
        let count = std::io::Read::read(&mut stream, deframer.space()).unwrap();
        match deframer.advance(count, LIMIT) {
            Ok(frame) => frames.extend(frame),
            Err(_) => return (frames, true),
        }
    }
    (frames, false)
}

fn tokens(tokens: &[&str]) -> TokenSet {
    tokens.iter().map(|token| TokenHash::of(token)).collect()
}

fn check_greeting(message: &[u8], binding: Binding) {
    match Message::decode(&Bytes::copy_from_slice(message)) {
        Ok((Some(Message::Control(Control::Challenge(challenge))), _)) => {
            assert!(
                tokens(&["secret"])
                    .prove(challenge, binding, &mut rng(5))
                    .len()
                    <= 1
            );
        }
        Ok((Some(Message::Control(Control::Proofs(proofs))), _)) => {
            let (challenger, _) = Challenger::begin("secret", binding, &mut rng(6));
            assert!(!challenger.is_convinced_by(&proofs));
        }
        _ => {}
    }
}
