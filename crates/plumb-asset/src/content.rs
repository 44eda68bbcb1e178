//! Where the bytes of assets and archives come from.

use std::{
    fs::File,
    io::{BufReader, Cursor, Read},
    path::{Path, PathBuf},
};

use plumb_core::{
    Archive, ArchiveSource, Asset, AssetSource, Context, Map, Result, Value, bail, failure, text::clean_path,
};
use url::Url;

/// Is given each file's name, size and content.
pub(crate) type Visitor<'a> = dyn FnMut(&str, u64, &mut dyn Read) -> Result<()> + 'a;

/// Its methods block.
pub(crate) struct Reader {
    pub folder: PathBuf,
    pub runtime: tokio::runtime::Handle,
}

#[derive(Clone, Copy)]
pub(crate) enum Packing {
    Tar,
    TarGzip,
    Zip,
}

impl Packing {
    fn of(path: &str) -> Option<Self> {
        let endings = [
            (".tar", Self::Tar),
            (".tgz", Self::TarGzip),
            (".tar.gz", Self::TarGzip),
            (".zip", Self::Zip),
            (".jar", Self::Zip),
        ];
        endings.into_iter().find(|(ending, _)| path.ends_with(ending)).map(|(_, packing)| packing)
    }
}

impl Reader {
    /// The size and the content.
    pub fn open_asset(&self, asset: &Asset) -> Result<(u64, Box<dyn Read>)> {
        let file = match &asset.source {
            AssetSource::Text(text) => {
                return Ok((text.len() as u64, Box::new(Cursor::new(text.to_string()))));
            }
            AssetSource::Absent if asset.hash.is_none() => return Ok((0, Box::new(std::io::empty()))),
            AssetSource::Absent => bail!("only the hash of the asset is known"),
            AssetSource::Path(path) => open_file(&self.folder.join(&**path))?,
            AssetSource::Uri(uri) => self.open_url(&parse_url(uri)?)?,
        };
        Ok((file.metadata()?.len(), Box::new(file)))
    }

    /// The file behind an archive that is already packed.
    pub fn open_packed(&self, archive: &Archive) -> Result<Option<(Packing, File)>> {
        match &archive.source {
            ArchiveSource::Path(path) => Packing::of(path)
                .map(|packing| Ok((packing, open_file(&self.folder.join(&**path))?)))
                .transpose(),
            ArchiveSource::Uri(uri) => {
                let url = parse_url(uri)?;
                let packing = Packing::of(url.path())
                    .ok_or_else(|| failure!("`{}` is not a .tar, .tgz, .tar.gz, .zip or .jar", url.path()))?;
                Ok(Some((packing, self.open_url(&url)?)))
            }
            ArchiveSource::Assets(_) | ArchiveSource::Absent => Ok(None),
        }
    }

    pub fn visit(&self, archive: &Archive, visitor: &mut Visitor<'_>) -> Result<()> {
        match (self.open_packed(archive)?, &archive.source) {
            (Some((Packing::Tar, file)), _) => visit_tar(BufReader::new(file), visitor),
            (Some((Packing::TarGzip, file)), _) => {
                visit_tar(flate2::read::MultiGzDecoder::new(file), visitor)
            }
            (Some((Packing::Zip, file)), _) => visit_zip(file, visitor),
            (None, ArchiveSource::Path(path)) => visit_folder(&self.folder.join(&**path), visitor),
            (None, ArchiveSource::Assets(members)) => self.visit_members(members, visitor),
            (None, _) if archive.hash.is_some() => bail!("only the hash of the archive is known"),
            (None, _) => Ok(()),
        }
    }

    fn visit_members(&self, members: &Map, visitor: &mut Visitor<'_>) -> Result<()> {
        for (name, member) in members.iter() {
            match member.reveal() {
                Value::Asset(asset) => {
                    let (size, mut content) = self.open_asset(asset)?;
                    visitor(name, size, &mut content)?;
                }
                Value::Archive(archive) => self.visit(archive, &mut |inner, size, content| {
                    let path = if name.is_empty() { inner.to_owned() } else { format!("{name}/{inner}") };
                    visitor(&clean_path(&path), size, content)
                })?,
                _ => bail!("the member `{name}` is neither an asset nor an archive"),
            }
        }
        Ok(())
    }

    fn open_url(&self, url: &Url) -> Result<File> {
        match url.scheme() {
            "file" => open_file(&url.to_file_path().map_err(|()| failure!("`{url}` is not a local path"))?),
            "http" | "https" => {
                let request = plumb_plugin::http_client()?.get(url.clone());
                Ok(self.runtime.block_on(plumb_plugin::download("an asset", request))?.file.reopen()?)
            }
            other => bail!("the scheme `{other}` is not one of file, http and https"),
        }
    }
}

fn parse_url(text: &str) -> Result<Url> {
    Url::parse(text).context("its URL is not valid")
}

fn open_file(path: &Path) -> Result<File> {
    if path.is_dir() {
        return Err(failure!("`{}` is a folder", path.display()).with_hint("use an archive for a folder"));
    }
    Ok(fs_err::File::open(path)?.into_file())
}

/// Links to files are followed. Links to folders, and anything named `.pulumi`, are left out.
fn visit_folder(folder: &Path, visitor: &mut Visitor<'_>) -> Result<()> {
    if !fs_err::metadata(folder)?.is_dir() {
        bail!("`{}` is neither a folder nor a .tar, .tgz, .tar.gz, .zip or .jar", folder.display());
    }
    let walk = walkdir::WalkDir::new(folder).min_depth(1).sort_by_file_name().into_iter();
    for entry in walk.filter_entry(|entry| entry.file_name() != ".pulumi") {
        let path = entry?.into_path();
        let metadata = fs_err::metadata(&path)?;
        if metadata.is_file() {
            let parts: Vec<_> =
                path.strip_prefix(folder)?.iter().map(|part| part.to_string_lossy()).collect();
            visitor(&parts.join("/"), metadata.len(), &mut open_file(&path)?)?;
        }
    }
    Ok(())
}

fn visit_tar(stream: impl Read, visitor: &mut Visitor<'_>) -> Result<()> {
    for entry in tar::Archive::new(stream).entries()? {
        let mut entry = entry?;
        let name = clean_path(&String::from_utf8_lossy(&entry.path_bytes()));
        match entry.header().entry_type() {
            tar::EntryType::Directory => {}
            tar::EntryType::Regular => visitor(&name, entry.size(), &mut entry)?,
            _ => bail!("the entry `{name}` is neither a file nor a folder"),
        }
    }
    Ok(())
}

fn visit_zip(file: File, visitor: &mut Visitor<'_>) -> Result<()> {
    let mut archive = zip::ZipArchive::new(BufReader::new(file))?;
    for index in 0..archive.len() {
        let mut entry = archive.by_index(index)?;
        if !entry.is_dir() {
            visitor(&clean_path(&String::from_utf8_lossy(entry.name_raw())), entry.size(), &mut entry)?;
        }
    }
    Ok(())
}
