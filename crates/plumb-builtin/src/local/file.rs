use std::{
    io::{self, Write},
    path::{Component, Path, PathBuf},
};

use aws_lc_rs::digest::{SHA256, digest};
use plumb_core::{Context, Map, Object, Resource, Result, Subject, Text, Urn, Value, async_trait, failure};
use plumb_os::unless_missing;
use tokio::task::spawn_blocking;

use super::secret_if;
use crate::simple::{Call, ResourceType, invalid, revealed};

pub struct File {
    pub root: PathBuf,
}

#[async_trait]
impl ResourceType for File {
    fn validate(&self, inputs: &Map) -> Result<()> {
        if inputs.get("path").is_some_and(Value::is_secret) {
            return Err(invalid("path", "cannot be secret, because it is the file's ID"));
        }
        if revealed(inputs, "path").is_some_and(|path| Path::new(path).file_name().is_none()) {
            return Err(invalid("path", "must end in the name of a file"));
        }
        mode(inputs).map(drop)
    }

    fn replaced_by(&self, input: &str) -> bool {
        input == "path"
    }

    // Two spellings of a path may name one file, which deleting last would remove.
    fn deletes_first(&self) -> bool {
        true
    }

    async fn predict(&self, inputs: &Map, _: Option<&Resource>) -> Result<Map> {
        Ok(outputs(inputs))
    }

    async fn create(&self, call: Call<'_>) -> Result<Object> {
        let path = revealed(call.inputs, "path").unwrap_or_default();
        let overwrites =
            call.inputs.get("overwrite").and_then(|value| value.reveal().as_bool()) == Some(true);
        let content = revealed(call.inputs, "content").unwrap_or_default();
        if !overwrites && self.load(path).await?.is_some_and(|present| present != content.as_bytes()) {
            return Err(failure!("`{path}` already exists, with other content")
                .with_hint("set `overwrite: true` to replace it, or adopt it with the `import` option"));
        }
        self.store(call.inputs).await
    }

    async fn update(&self, call: Call<'_>, _: &Resource) -> Result<Object> {
        self.store(call.inputs).await
    }

    async fn delete(&self, call: Call<'_>) -> Result<()> {
        let path = self.root.join(revealed(call.inputs, "path").unwrap_or_default());
        Ok(unless_missing(spawn_blocking(|| fs_err::remove_file(path)).await?).map(drop)?)
    }

    async fn read(&self, _: &Urn, subject: Subject<'_>) -> Result<Option<Object>> {
        let mut inputs = match subject {
            Subject::Stored(stored) => stored.inputs.clone(),
            Subject::Import(import) => Map::from([("path", import.id.clone())]),
            Subject::Existing { id, .. } => Map::from([("path", id)]),
        };
        let Some(bytes) = self.load(revealed(&inputs, "path").unwrap_or_default()).await? else {
            return Ok(None);
        };
        let content = secret_if(holds_secret(&inputs), String::from_utf8_lossy(&bytes).into_owned());
        inputs.insert("content", content);
        Ok(Some(Object { inputs: Some(inputs.clone()), ..object(&inputs) }))
    }
}

impl File {
    async fn load(&self, path: &str) -> Result<Option<Vec<u8>>> {
        let path = self.root.join(path);
        Ok(unless_missing(spawn_blocking(|| fs_err::read(path)).await?)?)
    }

    async fn store(&self, inputs: &Map) -> Result<Object> {
        let written = revealed(inputs, "path").unwrap_or_default();
        let (path, mode) = (self.root.join(written), mode(inputs)?);
        let content = revealed(inputs, "content").unwrap_or_default().to_owned();
        let stored = spawn_blocking(move || write_whole(&path, &content, mode)).await?;
        stored.with_context(|| format!("cannot write `{written}`"))?;
        Ok(object(inputs))
    }
}

/// A reader sees the old content or the new, and never the new under wider permissions than `mode`.
fn write_whole(path: &Path, content: &str, mode: u32) -> io::Result<()> {
    let folder = path.parent().unwrap_or(path);
    fs_err::create_dir_all(folder)?;
    let mut draft = plumb_os::stage(folder, plumb_os::Access::Owner)?;
    draft.write_all(content.as_bytes())?;
    plumb_os::set_mode(draft.path(), mode)?;
    draft.persist(path)?;
    Ok(())
}

fn holds_secret(inputs: &Map) -> bool {
    inputs.get("content").is_some_and(Value::is_secret)
}

fn mode(inputs: &Map) -> Result<u32> {
    let Some(octal) = revealed(inputs, "permissions") else {
        return Ok(if holds_secret(inputs) { 0o600 } else { 0o644 });
    };
    // Without the zero, it may be YAML's `0644` read as the number 420.
    let parsed = u32::from_str_radix(octal, 8).ok().filter(|_| octal.len() == 4 && octal.starts_with('0'));
    parsed.ok_or_else(|| {
        invalid("permissions", "must be a zero and three octal digits").with_hint("quote it: `\"0644\"`")
    })
}

fn object(inputs: &Map) -> Object {
    Object { id: revealed(inputs, "path").map(identify), outputs: outputs(inputs), ..Object::default() }
}

fn identify(path: &str) -> Text {
    let plain: PathBuf = Path::new(path).components().filter(|part| *part != Component::CurDir).collect();
    plain.to_string_lossy().into()
}

fn outputs(inputs: &Map) -> Map {
    let hash = |content: &str| hex::encode(digest(&SHA256, content.as_bytes())).into();
    let sha256 = secret_if(holds_secret(inputs), revealed(inputs, "content").map_or(Value::UNKNOWN, hash));
    Map::from(["path", "content"].map(|key| (key, inputs.get(key).cloned()))).with("sha256", sha256)
}
