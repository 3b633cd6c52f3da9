//! A link's stream, arriving in pieces of any size. The first two bytes choose the limit and the pieces.

use bytes::Bytes;
use presence_proto::frame::{self, Deframer};
use presence_proto::link::{Control, MAX_MESSAGE_BYTES, Message};
use presence_proto::record::{Epoch, Record, Slot, Version};

use super::assert_harmless_text;
use super::valid::PEER;

/// The small ones put the limit within a fuzzer's reach.
const LIMITS: [usize; 4] = [MAX_MESSAGE_BYTES, 4096, 64, 0];

pub fn samples() -> Vec<Vec<u8>> {
    let record = |slot| Record::sign(&PEER, slot, Epoch(1), Version(2), b"body");
    let messages = [
        Message::Control(Control::Hello {
            token: Some("secret".into()),
        }),
        Message::Control(Control::Welcome),
        Message::Records([Slot::Grant(PEER.key()), Slot::State].map(record).into()),
        Message::Control(Control::PeerUp(PEER.key())),
        Message::Control(Control::PeerDown(PEER.key())),
        Message::Control(Control::Refused("it is full".into())),
    ]
    .map(|message| message.encode());
    let streams = messages.chunks(1).chain([&messages[..]]).map(frame::encode);
    streams
        .flat_map(|stream| [[0, 0], [1, 2], [0, 255]].map(|choice| [&choice, &stream[..]].concat()))
        .collect()
}

pub fn check(bytes: &[u8]) -> bool {
    let [limit, piece, stream @ ..] = bytes else {
        return false;
    };
    let limit = LIMITS[usize::from(*limit) % LIMITS.len()];
    let (frames, refused) = deframe(stream, limit, usize::from(*piece) + 1);
    assert_eq!(
        deframe(stream, limit, usize::MAX),
        (frames.clone(), refused),
        "the pieces matter"
    );

    // The frames are the stream's own bytes, and what is left holds no further one.
    let rest = stream
        .strip_prefix(&frame::encode(&frames)[..])
        .expect("bytes were lost or made up");
    match rest
        .split_first_chunk()
        .map(|(prefix, body)| (u32::from_be_bytes(*prefix) as usize, body))
    {
        Some((length, _)) if length > limit => assert_eq!(refused, Some(length)),
        Some((length, body)) => assert!(refused.is_none() && body.len() < length),
        None => assert_eq!(refused, None),
    }
    frames.iter().filter(|frame| is_message(frame)).count() == frames.len() && rest.is_empty()
}

/// The frames, and the length of the one that was too large.
fn deframe(mut stream: &[u8], limit: usize, piece: usize) -> (Vec<Bytes>, Option<usize>) {
    let (mut deframer, mut frames) = (Deframer::default(), Vec::new());
    while !stream.is_empty() {
        let space = deframer.space();
        assert!(
            (1..=limit.max(size_of::<u32>())).contains(&space.len()),
            "it stalls, or allocates too much"
        );
        let count = space.len().min(piece).min(stream.len());
        space[..count].copy_from_slice(stream.split_off(..count).unwrap());
        match deframer.advance(count, limit) {
            Ok(frame) => frames.extend(frame.inspect(|frame| assert!(frame.len() <= limit))),
            Err(too_large) => return (frames, Some(too_large.length)),
        }
    }
    (frames, None)
}

fn is_message(frame: &Bytes) -> bool {
    let Ok((Some(message), _)) = Message::decode(frame) else {
        return false;
    };
    if let Message::Control(Control::Refused(reason)) = &message {
        assert_harmless_text(reason);
    }
    assert_eq!(Message::decode(&message.encode()).unwrap().0, Some(message));
    true
}
