//! Reads a package's files into memory. Nothing is written to disk.

use std::{
    collections::BTreeMap,
    io::{BufReader, Read},
    path::Path,
};

use fs_err::File;
use itertools::Itertools;
use plumb_core::{Context, Result, bail};

/// Contents by path, with `/` between its parts. A link's content is its target, as in git.
pub(crate) type Files = BTreeMap<String, Vec<u8>>;

const MOST_BYTES: u64 = 1 << 30;
const MOST_FILES: usize = 500_000;
/// How much may follow the last entry of a tarball, which is padded with zeros.
const MOST_PADDING: u64 = 16 << 20;

#[derive(Default)]
struct Collector {
    files: Files,
    bytes: u64,
    entries: usize,
}

impl Collector {
    fn add(&mut self, name: &str, size: u64, content: impl Read) -> Result<()> {
        let path = checked_path(name)?;
        self.bytes = self.bytes.saturating_add(size);
        self.entries += 1;
        if self.bytes > MOST_BYTES {
            bail!("it holds more than the limit of {} GiB", MOST_BYTES >> 30);
        }
        if self.entries > MOST_FILES {
            bail!("it has more than the limit of {MOST_FILES} files");
        }
        let mut bytes = Vec::with_capacity(size as usize);
        content.take(size + 1).read_to_end(&mut bytes).with_context(|| format!("`{path}` is corrupt"))?;
        if bytes.len() as u64 != size {
            bail!("`{path}` is corrupt: it should have {size} bytes");
        }
        self.files.insert(path, bytes);
        Ok(())
    }

    fn add_link(&mut self, name: &str, target: &[u8]) -> Result<()> {
        self.add(name, target.len() as u64, target)
    }
}

fn checked_path(name: &str) -> Result<String> {
    let mut parts = name.split(['/', '\\']).filter(|part| !["", "."].contains(part));
    if is_absolute(name) || parts.clone().contains("..") {
        bail!("its entry `{name}` points outside the package");
    }
    Ok(parts.join("/"))
}

fn check_link(name: &str, target: &[u8], is_relative: bool) -> Result<()> {
    let target = String::from_utf8_lossy(target);
    let depth = if is_relative { checked_path(name)?.matches('/').count() } else { 0 };
    let climbs = target.split(['/', '\\']).filter(|part| *part == "..").count();
    if is_absolute(&target) || climbs > depth {
        bail!("its link `{name}` points outside the package, to `{target}`");
    }
    Ok(())
}

fn is_absolute(name: &str) -> bool {
    name.starts_with(['/', '\\']) || name.get(1..2) == Some(":")
}

/// A `.tar.gz`, less the one folder that holds everything in it.
pub(crate) fn read_tarball(path: &Path) -> Result<Files> {
    const CORRUPT: &str = "the archive is corrupt";
    let unpacked = flate2::bufread::MultiGzDecoder::new(BufReader::with_capacity(1 << 16, File::open(path)?));
    let mut archive = tar::Archive::new(BufReader::with_capacity(1 << 18, unpacked).take(2 * MOST_BYTES));
    let mut collector = Collector::default();
    for entry in archive.entries().context(CORRUPT)? {
        let entry = entry.context(CORRUPT)?;
        let name = String::from_utf8_lossy(&entry.path_bytes()).into_owned();
        let kind = entry.header().entry_type();
        if kind.is_symlink() || kind.is_hard_link() {
            let target = entry.link_name_bytes().unwrap_or_default();
            // A hard link's target is given from the top of the archive.
            check_link(&name, &target, kind.is_symlink())?;
            collector.add_link(&name, &target)?;
        } else if kind.is_dir() || kind.is_pax_global_extensions() {
            checked_path(&name)?;
        } else {
            collector.add(&name, entry.size(), entry)?;
        }
    }
    // The checksum comes last. Some installers unpack entries that follow the end mark.
    let mut padding = Vec::new();
    archive.into_inner().take(MOST_PADDING).read_to_end(&mut padding).context(CORRUPT)?;
    if padding.len() as u64 == MOST_PADDING || padding.iter().any(|byte| *byte != 0) {
        bail!("{CORRUPT}: there is more after its end");
    }
    Ok(without_top_folder(collector.files))
}

fn without_top_folder(files: Files) -> Files {
    let tops = files.keys().map(|path| path.split_once('/').map(|(top, _)| top.to_owned())).all_equal_value();
    let Ok(Some(top)) = tops else { return files };
    files.into_iter().map(|(path, content)| (path[top.len() + 1..].to_owned(), content)).collect()
}

/// A wheel, or any other `.zip`.
pub(crate) fn read_zip(path: &Path) -> Result<Files> {
    const CORRUPT: &str = "the archive is corrupt";
    let mut archive = zip::ZipArchive::new(BufReader::new(File::open(path)?)).context(CORRUPT)?;
    let mut collector = Collector::default();
    for index in 0..archive.len() {
        let entry = archive.by_index(index).context(CORRUPT)?;
        let name = String::from_utf8_lossy(entry.name_raw()).into_owned();
        let (path, is_link) = (checked_path(&name)?, entry.is_symlink());
        if !entry.is_dir() {
            collector.add(&name, entry.size(), entry)?;
        }
        if let Some(target) = collector.files.get(&path).filter(|_| is_link) {
            check_link(&name, target, true)?;
        }
    }
    Ok(collector.files)
}

/// One file, within the limit of a whole package.
pub(crate) fn read_file(path: &Path, name: &str) -> Result<Files> {
    let (file, mut collector) = (File::open(path)?, Collector::default());
    collector.add(name, file.metadata()?.len(), file)?;
    Ok(collector.files)
}

/// An unpacked package, less what tools leave in one. Links are not followed.
pub(crate) fn read_folder(root: &Path) -> Result<Files> {
    let is_litter = |entry: &walkdir::DirEntry| {
        entry.depth() > 0
            && [".git", "node_modules", "__pycache__"].iter().any(|name| entry.file_name() == *name)
    };
    let mut collector = Collector::default();
    for entry in walkdir::WalkDir::new(root).min_depth(1).into_iter().filter_entry(|entry| !is_litter(entry))
    {
        let entry = entry?;
        let name = entry.path().strip_prefix(root)?.to_string_lossy();
        if entry.file_type().is_symlink() {
            collector.add_link(&name, fs_err::read_link(entry.path())?.as_os_str().as_encoded_bytes())?;
        } else if entry.file_type().is_file() {
            collector.add(&name, entry.metadata()?.len(), File::open(entry.path())?)?;
        }
    }
    Ok(collector.files)
}
