//! Finds the frames in a stream of AMQP 0-9-1, and passes over message bodies.

use super::Gap;
use amq_protocol::{
    frame::{FRAME_END_SIZE, FRAME_HEADER_SIZE, PROTOCOL_HEADER_SIZE},
    protocol::constants::{FRAME_END, FRAME_HEADER, FRAME_METHOD},
};
use tokio::io::{AsyncRead, AsyncReadExt};

/// Far more than the 128 KiB that the node allows a frame.
const MAX_FRAME_BYTES: usize = 4 << 20;

/// A whole frame: its header, its payload and its end byte.
#[derive(Clone, Copy)]
pub struct Frame<'a>(&'a [u8]);

/// Takes one direction of a connection in pieces of any size.
#[derive(Default)]
pub struct Splitter {
    /// The start of the frame that is under way, unless it is being passed over.
    partial: Vec<u8>,
    bytes_to_skip: usize,
}

/// Judges the first bytes that a client sends.
pub fn require_amqp_0_9_1(start: &[u8; PROTOCOL_HEADER_SIZE]) -> Result<(), Gap> {
    const TLS_HANDSHAKE: u8 = 0x16;
    match start {
        [b'A', b'M', b'Q', b'P', _, 1, 0, 0] => Err(Gap::Amqp1),
        // RabbitMQ also takes the headers of 0-8 and 0-9, and refuses any other by itself.
        [b'A', b'M', b'Q', b'P', ..] => Ok(()),
        [TLS_HANDSHAKE, ..] => Err(Gap::Tls),
        _ => Err(Gap::OtherProtocol),
    }
}

impl<'a> Frame<'a> {
    /// Reads one frame into `buffer`, and no byte beyond it. `None` if the stream ends first.
    pub async fn read(
        from: &mut (impl AsyncRead + Unpin),
        buffer: &'a mut Vec<u8>,
    ) -> Result<Option<Frame<'a>>, Gap> {
        buffer.resize(FRAME_HEADER_SIZE, 0);
        if from.read_exact(buffer).await.is_err() {
            return Ok(None);
        }
        let length = frame_length(buffer)?;
        buffer.resize(length, 0);
        let rest = from.read_exact(&mut buffer[FRAME_HEADER_SIZE..]).await;
        Ok(rest.ok().map(|_| Frame(buffer)))
    }

    pub fn bytes(self) -> &'a [u8] {
        self.0
    }

    pub fn is_method(self) -> bool {
        self.0[0] == FRAME_METHOD
    }

    pub fn channel(self) -> u16 {
        u16::from_be_bytes([self.0[1], self.0[2]])
    }

    pub fn payload(self) -> &'a [u8] {
        &self.0[FRAME_HEADER_SIZE..self.0.len() - FRAME_END_SIZE]
    }

    /// The ids of the class and the method, if it is a method frame.
    pub fn method_ids(self) -> Option<(u16, u16)> {
        let [a, b, c, d] = *self.payload().first_chunk()?;
        self.is_method()
            .then_some((u16::from_be_bytes([a, b]), u16::from_be_bytes([c, d])))
    }

    /// The bytes of the `headers` table in a content header, which are empty if it has none. The
    /// other properties often differ for each message, and are not worth parsing.
    pub fn headers_table(self) -> Option<&'a [u8]> {
        const BYTES_BEFORE_FLAGS: usize = 12;
        const HAS_CONTENT_TYPE: u16 = 1 << 15;
        const HAS_CONTENT_ENCODING: u16 = 1 << 14;
        const HAS_HEADERS: u16 = 1 << 13;

        let properties = self.payload().get(BYTES_BEFORE_FLAGS..)?;
        let (flags, mut rest) = properties.split_first_chunk()?;
        let flags = u16::from_be_bytes(*flags);
        if flags & HAS_HEADERS == 0 {
            return Some(&[]);
        }
        for short_string in [HAS_CONTENT_TYPE, HAS_CONTENT_ENCODING] {
            if flags & short_string != 0 {
                let (length, after_length) = rest.split_first()?;
                rest = after_length.get(usize::from(*length)..)?;
            }
        }
        let length = u32::from_be_bytes(*rest.first_chunk()?) as usize;
        rest.get(..length.checked_add(size_of::<u32>())?)
    }
}

impl Splitter {
    /// Calls `take` for each method frame and content header that `bytes` completes.
    pub fn feed(&mut self, mut bytes: &[u8], mut take: impl FnMut(Frame)) -> Result<(), Gap> {
        while !bytes.is_empty() {
            if self.bytes_to_skip > 0 {
                let skipped = self.bytes_to_skip.min(bytes.len());
                self.bytes_to_skip -= skipped;
                bytes = &bytes[skipped..];
                continue;
            }
            if !self.fill_to(FRAME_HEADER_SIZE, &mut bytes) {
                break;
            }
            let length = frame_length(&self.partial)?;
            if !matches!(self.partial[0], FRAME_METHOD | FRAME_HEADER) {
                self.bytes_to_skip = length - FRAME_HEADER_SIZE;
                self.partial.clear();
            } else if self.fill_to(length, &mut bytes) {
                if self.partial.last() != Some(&FRAME_END) {
                    return Err(Gap::UnreadableFrame);
                }
                take(Frame(&self.partial));
                self.partial.clear();
            }
        }
        Ok(())
    }

    /// Whether a frame has begun that is neither whole nor a body.
    pub fn is_within_a_frame(&self) -> bool {
        !self.partial.is_empty()
    }

    /// Moves bytes into the partial frame, and says whether that has reached `length`.
    fn fill_to(&mut self, length: usize, bytes: &mut &[u8]) -> bool {
        let lacking = length.saturating_sub(self.partial.len());
        let (taken, rest) = bytes.split_at(lacking.min(bytes.len()));
        self.partial.extend_from_slice(taken);
        *bytes = rest;
        self.partial.len() >= length
    }
}

/// A header has one byte for the type, two for the channel, and four for the payload's size.
fn frame_length(header: &[u8]) -> Result<usize, Gap> {
    let payload_bytes = u32::from_be_bytes([header[3], header[4], header[5], header[6]]) as usize;
    if payload_bytes > MAX_FRAME_BYTES {
        return Err(Gap::UnreadableFrame);
    }
    Ok(FRAME_HEADER_SIZE + payload_bytes + FRAME_END_SIZE)
}
