//! Frames on a link's one stream: a big-endian 32-bit length, then an encoded message.

use bytes::{BufMut, Bytes};

const PREFIX_BYTES: usize = size_of::<u32>();

/// Frames encoded messages, and joins them into one piece of the stream.
pub fn encode(messages: &[Bytes]) -> Bytes {
    let mut stream = Vec::with_capacity(
        messages
            .iter()
            .map(|message| PREFIX_BYTES + message.len())
            .sum(),
    );
    for message in messages {
        stream.put_u32(message.len() as u32);
        stream.put_slice(message);
    }
    stream.into()
}

/// A frame claims more than the reader's limit. Nothing after it can be read.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct TooLarge {
    pub length: usize,
}

/// Cuts a stream into frames: read into [`Self::space`], then call [`Self::advance`].
///
/// It makes one exact allocation for each frame, so that an idle link holds no buffer.
#[derive(Debug, Default)]
pub struct Deframer {
    prefix: [u8; PREFIX_BYTES],
    /// The buffer for the message, which exists once the prefix is whole.
    message: Option<Vec<u8>>,
    /// How many bytes of the message have arrived or, if there is none yet, of the prefix.
    filled: usize,
}

impl Deframer {
    /// Where the stream's next bytes belong. It is empty only after [`TooLarge`].
    pub fn space(&mut self) -> &mut [u8] {
        &mut self.message.as_deref_mut().unwrap_or(&mut self.prefix)[self.filled..]
    }

    /// Takes `count` bytes that were written to [`Self::space`], and returns a message that they complete.
    pub fn advance(&mut self, count: usize, limit: usize) -> Result<Option<Bytes>, TooLarge> {
        self.filled += count;
        if self.message.is_none() && self.filled == PREFIX_BYTES {
            let length = u32::from_be_bytes(self.prefix) as usize;
            if length > limit {
                return Err(TooLarge { length });
            }
            self.message = Some(vec![0; length]);
            self.filled = 0;
        }
        let whole = self.message.take_if(|message| message.len() == self.filled);
        if whole.is_some() {
            self.filled = 0;
        }
        Ok(whole.map(Bytes::from))
    }
}
