//! Reads and hashes assets and archives. The hashes are Pulumi's, so a stack that changes tools sees no diff.
//!
//! A relative path starts at `folder`, the program's own.

mod content;
mod tar_stream;

use std::{io::Read, path::Path, sync::Arc};

use plumb_core::{Archive, ArchiveSource, Asset, Context, Map, Result, Value, bail};

use self::content::Reader;

/// The values, with a hash on each asset and archive that had none.
pub async fn with_hashes(values: &Map, folder: &Path) -> Result<Map> {
    let lacks_hash = &mut |value: &Value| match value {
        Value::Asset(asset) => asset.hash.is_none(),
        Value::Archive(archive) => archive.hash.is_none(),
        _ => false,
    };
    if !values.values().any(|value| value.any(lacks_hash)) {
        return Ok(values.clone());
    }
    let values = values.clone();
    blocking(folder, move |reader| hash_all(&values, reader)).await
}

/// The content of an asset.
pub async fn read(asset: &Asset, folder: &Path) -> Result<Vec<u8>> {
    let asset = asset.clone();
    blocking(folder, move |reader| read_whole(&mut reader.open_asset(&asset)?.1)).await
}

fn read_whole(content: &mut dyn Read) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    content.read_to_end(&mut bytes)?;
    Ok(bytes)
}

async fn blocking<T: Send + 'static>(
    folder: &Path,
    work: impl FnOnce(&Reader) -> Result<T> + Send + 'static,
) -> Result<T> {
    let reader = Reader { folder: folder.to_owned(), runtime: tokio::runtime::Handle::current() };
    tokio::task::spawn_blocking(move || work(&reader)).await?
}

fn hash_all(values: &Map, reader: &Reader) -> Result<Map> {
    let hashed = values.try_rewrite(&mut |value| -> Result<_> {
        Ok(match value {
            Value::Asset(asset) if asset.hash.is_none() => {
                let hash = Hasher::of(|hasher| copy(&mut reader.open_asset(asset)?.1, hasher));
                let hash = Some(hash.context("could not read an asset")?.into());
                Some(Value::Asset(Arc::new(Asset { hash, source: asset.source.clone() })))
            }
            Value::Archive(archive) if archive.hash.is_none() => {
                Some(Value::Archive(Arc::new(hash_archive(archive, reader)?)))
            }
            _ => None,
        })
    })?;
    Ok(hashed.unwrap_or_else(|| values.clone()))
}

/// A packed archive is hashed as it is. Any other is hashed as a tar file of its contents.
fn hash_archive(archive: &Archive, reader: &Reader) -> Result<Archive> {
    let source = match &archive.source {
        ArchiveSource::Assets(members) if members.contains_unknown() => {
            bail!("an archive's members must be known")
        }
        ArchiveSource::Assets(members) => ArchiveSource::Assets(hash_all(members, reader)?),
        other => other.clone(),
    };
    let hash = Hasher::of(|hasher| match reader.open_packed(archive)? {
        Some((_, mut file)) => copy(&mut file, hasher),
        None => tar_stream::write(archive, reader, hasher),
    });
    Ok(Archive { hash: Some(hash.context("could not read an archive")?.into()), source })
}

fn copy(content: &mut dyn Read, hasher: &mut Hasher) -> Result<()> {
    Ok(std::io::copy(content, hasher).map(drop)?)
}

struct Hasher(aws_lc_rs::digest::Context);

impl Hasher {
    fn of(write: impl FnOnce(&mut Self) -> Result<()>) -> Result<String> {
        let mut hasher = Self(aws_lc_rs::digest::Context::new(&aws_lc_rs::digest::SHA256));
        write(&mut hasher)?;
        Ok(hex::encode(hasher.0.finish()))
    }
}

impl std::io::Write for Hasher {
    fn write(&mut self, bytes: &[u8]) -> std::io::Result<usize> {
        self.0.update(bytes);
        Ok(bytes.len())
    }

    fn flush(&mut self) -> std::io::Result<()> {
        Ok(())
    }
}
