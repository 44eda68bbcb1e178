//! Putting a generated folder in place.

use std::path::{Path, PathBuf};

use plumb_core::{Result, failure};

/// Where generated files go.
pub struct Files(PathBuf);

impl Files {
    pub fn new(root: &Path) -> Self {
        Self(root.to_owned())
    }

    pub fn within(&self, folder: &str) -> Result<Self> {
        let folder = self.0.join(folder);
        fs_err::create_dir_all(&folder)?;
        Ok(Self(folder))
    }

    /// The file's folder must have been made, by [`Files::within`].
    pub fn write(&self, path: &str, content: &str) -> Result<()> {
        Ok(fs_err::write(self.0.join(path), content)?)
    }
}

/// Has `fill` write a new folder, and puts that in the place of `folder`. If `fill` fails, the old one
/// stays. A folder that holds anything but an SDK is never replaced.
pub fn replace_folder(folder: &Path, fill: impl FnOnce(&Path) -> Result<()>) -> Result<()> {
    if folder.exists() && fs_err::read_dir(folder)?.next().is_some() && !is_generated(folder) {
        return Err(failure!("`{}` holds files that are not a generated SDK", folder.display())
            .with_hint("move them away, or choose another folder"));
    }
    let parent = folder.parent().filter(|parent| !parent.as_os_str().is_empty()).unwrap_or(Path::new("."));
    fs_err::create_dir_all(parent)?;
    let scratch = tempfile::Builder::new().prefix(".plumb-sdk-").tempdir_in(parent)?;
    let draft = scratch.path().join("new");
    fs_err::create_dir(&draft)?;
    fill(&draft)?;
    if folder.exists() {
        fs_err::rename(folder, scratch.path().join("old"))?;
    }
    Ok(fs_err::rename(draft, folder)?)
}

/// Whether plumb or Pulumi made the folder: it names a plugin, in the way of one of their languages.
fn is_generated(folder: &Path) -> bool {
    let holds = |path: &Path, sign: &str| std::fs::read_to_string(path).is_ok_and(|text| text.contains(sign));
    folder.read_dir().into_iter().flatten().flatten().map(|entry| entry.path()).any(|path| {
        path.join("pulumi-plugin.json").is_file()
            || (path.ends_with("package.json") && holds(&path, "\"resource\": true"))
            || (path.extension().is_some_and(|ending| ending == "yaml")
                && holds(&path, "packageDeclarationVersion"))
    })
}
