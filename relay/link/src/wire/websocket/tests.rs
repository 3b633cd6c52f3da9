use futures_util::FutureExt;
use tokio::io::{AsyncReadExt, AsyncWriteExt, DuplexStream, duplex};

use super::*;

const BINARY: u8 = 0x82;
const PING: u8 = 0x89;

fn socket(side: Side, capacity: usize) -> (WebSocket, DuplexStream) {
    let (near, far) = duplex(capacity);
    (WebSocket::new(Box::new(near), side), far)
}

/// As `reader` receives it. A mask of zeros changes nothing.
fn frame(head: u8, payload: &[u8], reader: Side) -> Vec<u8> {
    let (masked, mask) = if reader == Side::Relay {
        (0x80, &[0; 4][..])
    } else {
        (0, &[][..])
    };
    let length = match payload.len() {
        short @ ..126 => vec![masked | short as u8],
        long => [&[masked | 126][..], &(long as u16).to_be_bytes()].concat(),
    };
    [&[head], &length[..], mask, payload].concat()
}

fn arrived(socket: &WebSocket) -> Vec<Vec<u8>> {
    std::iter::from_fn(|| socket.receive().now_or_never())
        .map(|payload| payload.unwrap().to_vec())
        .collect()
}

fn rests(socket: &WebSocket) -> bool {
    socket.0.lock().unwrap().resting.is_some()
}

#[test]
fn messages_arrive_whole_in_any_pieces_and_then_the_buffer_is_gone() {
    let messages = [0, 16, 125, 126, MAX_CHUNK_BYTES, 1].map(|length| vec![length as u8; length]);
    for side in [Side::Node, Side::Relay] {
        let stream: Vec<_> = messages
            .iter()
            .flat_map(|message| frame(BINARY, message, side))
            .collect();
        for piece in [1, 2, 3, 7, 22, 130, 5000] {
            let ((socket, mut far), mut received) = (socket(side, 1 << 16), Vec::new());
            for piece in stream.chunks(piece) {
                far.write_all(piece).now_or_never().unwrap().unwrap();
                received.extend(arrived(&socket));
            }
            assert_eq!(received, messages);
            assert!(rests(&socket));
        }
    }
}

#[test]
fn a_message_in_fragments_around_a_ping_arrives_whole() {
    let (socket, mut far) = socket(Side::Relay, 1 << 16);
    let mut received = Vec::new();
    for (head, payload) in [
        (0x02, "one "),
        (PING, "?"),
        (0x80, "message"),
        (BINARY, "another"),
    ] {
        far.write_all(&frame(head, payload.as_bytes(), Side::Relay))
            .now_or_never()
            .unwrap()
            .unwrap();
        received.extend(arrived(&socket));
    }
    assert_eq!(received, [&b"one message"[..], b"another"]);
    let mut pong = [0; 3];
    far.read_exact(&mut pong).now_or_never().unwrap().unwrap();
    assert_eq!(&pong, b"\x8a\x01?");
}

#[test]
fn pings_are_not_read_faster_than_their_pongs() {
    let (socket, mut far) = socket(Side::Relay, 256);
    let ping = frame(PING, &[0; 100], Side::Relay);
    let taken = (0..1000).take_while(|_| {
        assert!(arrived(&socket).is_empty());
        far.write_all(&ping).now_or_never().is_some()
    });
    assert!(taken.count() < 10);
}

#[test]
fn a_write_that_has_to_wait_outlasts_the_reads_meanwhile() {
    let (socket, mut far) = socket(Side::Relay, 64);
    let (mut sending, mut written) = (Box::pin(socket.send([vec![7; 1000]])), Vec::new());
    while (&mut sending).now_or_never().is_none() {
        assert!(arrived(&socket).is_empty());
        far.read_buf(&mut written).now_or_never().unwrap().unwrap();
    }
    while far.read_buf(&mut written).now_or_never().is_some() {}
    assert_eq!(written, frame(BINARY, &[7; 1000], Side::Node));
    assert!(rests(&socket));
}

#[test]
fn text_and_a_message_past_the_limit_end_the_link() {
    for (head, length) in [(0x81, 1), (BINARY, MAX_CHUNK_BYTES + 1)] {
        let (socket, mut far) = socket(Side::Relay, 1 << 16);
        far.write_all(&frame(head, &vec![b'x'; length], Side::Relay))
            .now_or_never()
            .unwrap()
            .unwrap();
        assert!(socket.receive().now_or_never().unwrap().is_err());
    }
}
