use std::io::{Read, Write};

use plumb_core::{Context, Result, bail};
use plumb_store::Bytes;

/// The most that a compressed file may expand to.
const MAX_EXPANDED_BYTES: u64 = 4 << 30;

/// How checkpoints and history are written. Any kind is read.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Compression {
    #[default]
    None,
    Gzip,
    Zstd,
}

impl Compression {
    pub(crate) fn suffix(self) -> &'static str {
        match self {
            Self::None => "",
            Self::Gzip => ".gz",
            Self::Zstd => ".zst",
        }
    }

    pub(crate) fn strip_suffix(key: &str) -> &str {
        [Self::Gzip, Self::Zstd].iter().find_map(|kind| key.strip_suffix(kind.suffix())).unwrap_or(key)
    }

    pub(crate) fn compress(self, bytes: Vec<u8>) -> Result<Bytes> {
        Ok(Bytes::from(match self {
            Self::None => bytes,
            Self::Gzip => {
                let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::new(3));
                encoder.write_all(&bytes)?;
                encoder.finish()?
            }
            Self::Zstd => zstd::bulk::compress(&bytes, 0)?,
        }))
    }
}

/// A stored file's UTF-8 text. As in Pulumi, the bytes say how it is compressed, and the name does not.
pub fn expand(stored: Bytes) -> Result<Bytes> {
    let decoder: Box<dyn Read> = match &stored[..] {
        [0x1f, 0x8b, ..] => Box::new(flate2::read::MultiGzDecoder::new(&stored[..])),
        [0x28, 0xb5, 0x2f, 0xfd, ..] => Box::new(zstd::Decoder::new(&stored[..])?),
        _ => {
            return Ok(match plumb_core::text::decode(&stored)? {
                std::borrow::Cow::Borrowed(text) => stored.slice_ref(text.as_bytes()),
                std::borrow::Cow::Owned(text) => text.into(),
            });
        }
    };
    let mut expanded = Vec::new();
    decoder.take(MAX_EXPANDED_BYTES + 1).read_to_end(&mut expanded).context("cannot decompress it")?;
    if expanded.len() as u64 > MAX_EXPANDED_BYTES {
        bail!("it expands to over {} GiB", MAX_EXPANDED_BYTES >> 30);
    }
    Ok(expanded.into())
}
