//! Reading whole files, up to a limit. A device or a pipe has no size, and may never end.

use std::{
    io::{self, ErrorKind, Read},
    path::Path,
};

/// A file's bytes. One that holds more than `most` is refused.
pub fn read_file(path: &Path, most: u64) -> io::Result<Vec<u8>> {
    let file = fs_err::File::open(path)?;
    let size = file.metadata()?.len();
    read(file, size, most)?.ok_or_else(|| too_large(&format!("`{}`", path.display()), most))
}

/// All of a stream, which errors call `name`. One that holds more than `most` is refused.
pub fn read_stream(stream: impl Read, name: &str, most: u64) -> io::Result<Vec<u8>> {
    read(stream, 0, most)?.ok_or_else(|| too_large(name, most))
}

fn read(stream: impl Read, expected: u64, most: u64) -> io::Result<Option<Vec<u8>>> {
    if expected > most {
        return Ok(None);
    }
    let mut bytes = Vec::new();
    bytes.try_reserve_exact(expected.try_into().unwrap_or(usize::MAX))?;
    let mut stream = stream.take(most);
    stream.read_to_end(&mut bytes)?;
    stream.set_limit(1);
    Ok((io::copy(&mut stream, &mut io::sink())? == 0).then_some(bytes))
}

fn too_large(name: &str, most: u64) -> io::Error {
    let limit = if most >= 1 << 30 { format!("{} GiB", most >> 30) } else { format!("{} MiB", most >> 20) };
    io::Error::new(ErrorKind::FileTooLarge, format!("{name} is larger than the limit of {limit}"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_stream_that_never_ends_is_refused() {
        assert_eq!(read_stream(io::repeat(0).take(1 << 20), "it", 1 << 20).unwrap().len(), 1 << 20);
        let refusal = read_stream(io::repeat(0), "it", 1 << 20).unwrap_err();
        assert_eq!(refusal.to_string(), "it is larger than the limit of 1 MiB");
    }
}
