//! `file://`: each object is a file, staged and then renamed into place.

use std::{
    fs::{File, Metadata},
    io::{self, Read, Write},
    path::{Path, PathBuf},
    sync::Arc,
    time::{Duration, Instant, SystemTime},
};

use jiff::Timestamp;
use plumb_core::{Context, Result, async_trait, failure};
use plumb_os::{Access, FileLock, STAGING_PREFIX, unless_missing};
use walkdir::WalkDir;

use crate::{Bytes, Condition, Content, Entry, Object, Store, Version, location::UrlOptions};

/// `pulumi` keeps each object's checksum in a file with this suffix.
const ATTRIBUTES_SUFFIX: &str = ".attrs";
/// Held from comparing a version to renaming over it. It is in the key's top folder, since a stray file
/// among a stack's locks would block `pulumi`.
const GUARD_FILE: &str = ".plumb-guard";
const GUARD_PATIENCE: Duration = Duration::from_secs(30);
/// Files are staged here for the same reason.
const STAGING_FOLDER: &str = ".plumb-staging";
/// A staged file of this age was left by a process that died.
const ABANDONED_AFTER: Duration = Duration::from_secs(24 * 60 * 60);

#[derive(Clone)]
pub struct Disk {
    root: Arc<Path>,
    swept: Arc<std::sync::Once>,
}

impl Disk {
    /// Opens the folder that follows `file://`.
    pub fn open(location: &str) -> Result<Self> {
        let (path, query) = location.split_once('?').unwrap_or((location, ""));
        let mut options = UrlOptions::parse(query);
        let create = options.flag(&["create_dir"])?;
        // These ask for what plumb always does: to stage files inside the store, and write no `.attrs`.
        options.take(&["no_tmp_dir", "metadata"]);
        options.refuse_the_rest()?;
        let path = percent_encoding::percent_decode_str(path).decode_utf8()?;
        let root = match Path::new(&*path).strip_prefix("~") {
            Ok(rest) => std::env::home_dir().ok_or_else(|| failure!("there is no home folder"))?.join(rest),
            Err(_) => std::path::absolute(if path.is_empty() { "." } else { &path })?,
        };
        if create {
            fs_err::create_dir_all(&root)?;
        }
        if !root.is_dir() {
            return Err(failure!("the backend's folder `{}` does not exist", root.display())
                .with_hint("correct the URL, or create the folder to start an empty backend"));
        }
        Ok(Self { root: root.into(), swept: Arc::new(std::sync::Once::new()) })
    }

    async fn run<T: Send + 'static>(
        &self,
        verb: &str,
        key: &str,
        work: impl FnOnce(&Self, &str) -> io::Result<T> + Send + 'static,
    ) -> Result<T> {
        let (disk, owned) = (self.clone(), key.to_owned());
        let outcome = tokio::task::spawn_blocking(move || work(&disk, &owned)).await?;
        outcome.with_context(|| format!("cannot {verb} `{}`", self.locate(key)))
    }

    /// A path for plumb's own use, on the same file system as `key`.
    fn beside_top_of(&self, key: &str, name: &str) -> PathBuf {
        self.root.join(key.split_once('/').map_or("", |(top, _)| top)).join(name)
    }

    fn write(
        &self,
        key: &str,
        condition: &Condition,
        fill: impl FnOnce(&mut File) -> io::Result<()>,
    ) -> io::Result<Option<Version>> {
        let path = self.root.join(key);
        let folder = path.parent().unwrap_or(&self.root);
        let staging = self.beside_top_of(key, STAGING_FOLDER);
        create_folder(&staging)?;
        self.swept.call_once(|| sweep(&staging));
        let mut staged = plumb_os::stage(&staging, Access::Team)?;
        fill(staged.as_file_mut())?;
        // The file system's own stamp can be too coarse to tell two writes apart.
        staged.as_file().set_modified(SystemTime::now())?;
        staged.as_file().sync_all()?;
        let version = version_of(&staged.as_file().metadata()?)?;
        let guard = (*condition != Condition::Always).then(|| self.guard(key)).transpose()?;
        let current = unless_missing(path.metadata())?.as_ref().map(version_of).transpose()?;
        if !condition.holds(current.as_ref()) {
            return Ok(None);
        }
        create_folder(folder)?;
        if current.is_some() {
            remove_attributes(&path)?;
        }
        staged.persist(&path)?;
        drop(guard);
        plumb_os::sync_folder(folder)?;
        Ok(Some(version))
    }

    fn remove(&self, key: &str) -> io::Result<()> {
        let path = self.root.join(key);
        remove_attributes(&path)?;
        unless_missing(std::fs::remove_file(&path)).map(drop)
    }

    fn guard(&self, key: &str) -> io::Result<FileLock> {
        let path = self.beside_top_of(key, GUARD_FILE);
        let started = Instant::now();
        while started.elapsed() < GUARD_PATIENCE {
            if let Some(guard) = FileLock::try_acquire(&path)? {
                return Ok(guard);
            }
            std::thread::sleep(Duration::from_millis(1));
        }
        Err(io::Error::other(format!("a suspended process holds `{}`", path.display())))
    }

    fn entries(&self, prefix: &str) -> io::Result<Vec<Entry>> {
        let key_of = |path: &Path| {
            let parts = path.strip_prefix(&self.root).unwrap_or(path).iter();
            parts.map(|part| part.to_string_lossy()).collect::<Vec<_>>().join("/")
        };
        let folder = self.root.join(prefix.rsplit_once('/').map_or("", |(folder, _)| folder));
        let walk = WalkDir::new(folder).min_depth(1).follow_links(true).into_iter();
        let mut entries = Vec::new();
        for item in walk.filter_entry(|item| key_of(item.path()).starts_with(prefix)) {
            // Files come and go during a listing.
            let listed = item.and_then(|item| Ok((key_of(item.path()), item.metadata()?)));
            let Some((key, metadata)) = unless_missing(listed.map_err(io::Error::from))? else { continue };
            let internal =
                key.ends_with(ATTRIBUTES_SUFFIX) || key.ends_with(GUARD_FILE) || key.contains(STAGING_PREFIX);
            if metadata.is_file() && !internal {
                entries.push(Entry { key, modified: modified(&metadata)?, empty: metadata.len() == 0 });
            }
        }
        entries.sort_by(|a, b| a.key.cmp(&b.key));
        Ok(entries)
    }
}

#[async_trait]
impl Store for Disk {
    async fn get(&self, key: &str) -> Result<Option<Object>> {
        self.run("read", key, |disk, key| {
            let Some(mut file) = unless_missing(File::open(disk.root.join(key)))? else { return Ok(None) };
            let version = version_of(&file.metadata()?)?;
            let mut bytes = Vec::new();
            file.read_to_end(&mut bytes)?;
            Ok(Some(Object { bytes: bytes.into(), version }))
        })
        .await
    }

    async fn put(&self, key: &str, bytes: Bytes, condition: Condition) -> Result<Option<Version>> {
        self.run("write", key, move |disk, key| disk.write(key, &condition, |file| file.write_all(&bytes)))
            .await
    }

    async fn put_content(
        &self,
        key: &str,
        content: Arc<dyn Content>,
        condition: Condition,
    ) -> Result<Option<Version>> {
        self.run("write", key, move |disk, key| disk.write(key, &condition, |file| content.write_to(file)))
            .await
    }

    async fn copy(&self, from: &str, to: &str) -> Result<()> {
        let from = self.root.join(from);
        self.run("write", to, |disk, key| {
            let mut source = File::from(fs_err::File::open(from)?);
            disk.write(key, &Condition::Always, |file| io::copy(&mut source, file).map(drop)).map(drop)
        })
        .await
    }

    async fn delete(&self, key: &str) -> Result<()> {
        self.run("delete", key, Self::remove).await
    }

    async fn delete_all(&self, keys: Vec<String>) -> Result<()> {
        self.run("delete from", "", move |disk, _| keys.iter().try_for_each(|key| disk.remove(key))).await
    }

    async fn list(&self, prefix: &str) -> Result<Vec<Entry>> {
        self.run("list", prefix, Self::entries).await
    }

    fn locate(&self, key: &str) -> String {
        self.root.join(key).display().to_string()
    }

    fn folder(&self) -> Option<&Path> {
        Some(&self.root)
    }
}

fn modified(metadata: &Metadata) -> io::Result<Timestamp> {
    Timestamp::try_from(metadata.modified()?).map_err(io::Error::other)
}

fn version_of(metadata: &Metadata) -> io::Result<Version> {
    Ok(Version(format!("{}/{}", modified(metadata)?.as_nanosecond(), metadata.len())))
}

fn remove_attributes(path: &Path) -> io::Result<()> {
    let mut attributes = path.as_os_str().to_owned();
    attributes.push(ATTRIBUTES_SUFFIX);
    unless_missing(std::fs::remove_file(attributes)).map(drop)
}

/// Creates a folder and those above it, durably.
fn create_folder(folder: &Path) -> io::Result<()> {
    let Some(parent) = folder.parent().filter(|_| !folder.is_dir()) else { return Ok(()) };
    create_folder(parent)?;
    fs_err::create_dir_all(folder)?;
    plumb_os::sync_folder(parent)
}

fn sweep(staging: &Path) {
    for file in staging.read_dir().into_iter().flatten().flatten() {
        let age = file.metadata().ok().and_then(|metadata| metadata.modified().ok()?.elapsed().ok());
        if age.is_some_and(|age| age > ABANDONED_AFTER) {
            // Another process may be sweeping too.
            let _ = std::fs::remove_file(file.path());
        }
    }
}
