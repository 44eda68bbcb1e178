//! A gzip writer whose output is OpenTofu's, byte for byte.
//!
//! `base64gzip` mostly feeds a machine's `user_data`, where other bytes for the same text would replace
//! the machine. DEFLATE (RFC 1951) leaves the choice of matches, blocks and codes to the writer, and no
//! library chooses as OpenTofu's does. Every constant and tie-break here is part of the result.

mod blocks;
mod huffman;
mod matches;

/// No name, no time, and an unknown operating system.
const HEADER: [u8; 10] = [0x1f, 0x8b, 8, 0, 0, 0, 0, 0, 0, 0xff];

pub(super) fn compress(data: &[u8]) -> Vec<u8> {
    let mut bits = blocks::Bits::default();
    matches::split(data, |tokens, plain| bits.block(tokens, plain));
    // OpenTofu flushes the stream before it closes it, and each leaves an empty block.
    bits.stored(&[], false);
    bits.stored(&[], true);
    let mut checksum = flate2::Crc::new();
    checksum.update(data);
    [&HEADER[..], &bits.into_bytes(), &checksum.sum().to_le_bytes(), &checksum.amount().to_le_bytes()]
        .concat()
}
