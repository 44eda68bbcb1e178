use std::{
    io::{BufReader, Read},
    path::Path,
};

use fs_err::File;
use plumb_core::{Context, Result, bail};

/// The most that one archive may unpack to.
const LARGEST_CONTENT: u64 = 8 << 30;

/// Unpacks a `.tar.gz` into `folder`. An entry that would land outside it is an error. This blocks.
pub fn extract_tar_gz(archive: &Path, folder: &Path) -> Result<()> {
    extract_tar(flate2::bufread::MultiGzDecoder::new(BufReader::new(File::open(archive)?)), folder)
}

/// [`extract_tar_gz`] for a stream that is not compressed.
pub fn extract_tar(stream: impl Read, folder: &Path) -> Result<()> {
    fs_err::create_dir_all(folder)?;
    let mut archive = tar::Archive::new(stream);
    let mut total = 0u64;
    for entry in archive.entries().context("could not read the archive")? {
        let mut entry = entry.context("could not read the archive")?;
        total = total.saturating_add(entry.size());
        check_size(total.into())?;
        if !entry.unpack_in(folder).context("could not unpack the archive")? {
            bail!("the archive's entry `{}` points outside its folder", entry.path()?.display());
        }
    }
    Ok(())
}

/// Unpacks a `.zip` into `folder`. An entry that would land outside it is an error. This blocks.
pub fn extract_zip(archive: &Path, folder: &Path) -> Result<()> {
    fs_err::create_dir_all(folder)?;
    let mut archive =
        zip::ZipArchive::new(BufReader::new(File::open(archive)?)).context("could not read the archive")?;
    check_size(archive.decompressed_size().unwrap_or_default())?;
    archive.extract(folder).context("could not unpack the archive")
}

fn check_size(bytes: u128) -> Result<()> {
    if bytes > LARGEST_CONTENT.into() {
        bail!("the archive unpacks to more than {} GiB", LARGEST_CONTENT >> 30);
    }
    Ok(())
}
