use std::io::{self, BufWriter, IntoInnerError, Read, Write};

use plumb_core::{Context, Result, limits::LARGEST_RECORD};
use plumb_store::Bytes;
use serde::Serialize;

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

    pub(crate) fn write_json(self, out: &mut dyn Write, value: &impl Serialize) -> io::Result<()> {
        match self {
            Self::None => write_json(out, value).map(drop),
            Self::Gzip => {
                let encoder = flate2::write::GzEncoder::new(out, flate2::Compression::new(3));
                write_json(encoder, value)?.try_finish()
            }
            Self::Zstd => write_json(zstd::Encoder::new(out, 0)?, value)?.do_finish(),
        }
    }
}

fn write_json<W: Write>(mut out: W, value: &impl Serialize) -> io::Result<W> {
    // Through `dyn`, so that the serialiser is compiled once for all kinds of compression.
    let mut buffered = BufWriter::with_capacity(1 << 17, &mut out as &mut dyn Write);
    serde_json::to_writer(&mut buffered, value)?;
    buffered.into_inner().map_err(IntoInnerError::into_error)?;
    Ok(out)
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
    Ok(plumb_os::read_stream(decoder, "its content", LARGEST_RECORD).context("cannot decompress it")?.into())
}
