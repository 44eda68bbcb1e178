//! The checksums that lock files hold: `zh:` of an archive, and `h1:` of what it unpacks to.

use std::{
    io::{BufRead, BufReader},
    path::{Path, PathBuf},
};

use aws_lc_rs::digest::{Context, SHA256, digest};
use base64::{Engine, prelude::BASE64_STANDARD};
use plumb_core::Result;

/// Changes whenever a file is moved, rewritten or resized, and costs no reading.
pub fn fingerprint<'a>(files: impl IntoIterator<Item = &'a Path>) -> Result<String> {
    let mut hash = Context::new(&SHA256);
    for file in files {
        let metadata = fs_err::metadata(file)?;
        let (path, changed) = (fs_err::canonicalize(file)?, (metadata.modified()?, metadata.created().ok()));
        hash.update(format!("{path:?} {} {changed:?}\n", metadata.len()).as_bytes());
    }
    Ok(hex::encode(&hash.finish().as_ref()[..16]))
}

/// The SHA-256 of a file, in hexadecimal.
pub fn of_file(path: &Path) -> Result<String> {
    let mut reader = BufReader::with_capacity(1 << 20, fs_err::File::open(path)?);
    let mut hash = Context::new(&SHA256);
    while let chunk @ [_, ..] = reader.fill_buf()? {
        hash.update(chunk);
        let length = chunk.len();
        reader.consume(length);
    }
    Ok(hex::encode(hash.finish()))
}

/// The `h1:` of a folder. A provider can be over a gigabyte, so the answer is kept in `cache`.
pub fn of_folder(folder: &Path, cache: &Path) -> Result<String> {
    let files = files_by_name(folder)?;
    let memo = cache.join("hashes").join(fingerprint(files.iter().map(|(_, path)| path.as_path()))?);
    if let Some(known) = std::fs::read_to_string(&memo).ok().filter(|text| text.ends_with('=')) {
        return Ok(known);
    }
    let line = |(name, path): &(String, PathBuf)| Ok(format!("{}  {name}\n", of_file(path)?));
    let listing: String = files.iter().map(line).collect::<Result<_>>()?;
    let hash = format!("h1:{}", BASE64_STANDARD.encode(digest(&SHA256, listing.as_bytes())));
    // A cache that cannot be written only costs time.
    let _ = std::fs::create_dir_all(cache.join("hashes")).and_then(|()| std::fs::write(memo, &hash));
    Ok(hash)
}

fn files_by_name(folder: &Path) -> Result<Vec<(String, PathBuf)>> {
    let mut files = Vec::new();
    for entry in walkdir::WalkDir::new(folder) {
        let path = entry?.into_path();
        if path.is_file() {
            let parts: Vec<_> =
                path.strip_prefix(folder)?.iter().map(|part| part.to_string_lossy()).collect();
            files.push((parts.join("/"), path));
        }
    }
    files.sort();
    Ok(files)
}
