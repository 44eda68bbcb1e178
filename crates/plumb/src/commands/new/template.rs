//! What a new project is made from: a folder of `examples/` that is built in, or a folder of the user's.

use std::path::{Path, PathBuf};

use plumb_core::{FailureKind, Result, failure};

macro_rules! template {
    ($folder:literal: $($name:literal),*) => {
        ($folder, &[$(($name, include_str!(concat!("../../../../../examples/", $folder, "/", $name)))),*])
    };
}

const BUILT_IN: [(&str, &[(&str, &str)]); 5] = [
    template!("typescript": "Pulumi.yaml", "index.ts", "package.json", "tsconfig.json", ".gitignore"),
    template!("python": "Pulumi.yaml", "__main__.py", "requirements.txt", ".gitignore"),
    template!("go": "Pulumi.yaml", "main.go", "go.mod", ".gitignore"),
    template!("yaml": "Pulumi.yaml", ".gitignore"),
    template!("hcl": "main.tf", ".gitignore"),
];

/// What a template's own use leaves in its folder.
const NOT_COPIED: [&str; 6] =
    [".git", ".terraform", ".venv", "venv", "node_modules", plumb_project::IDENTITY_FILE];

pub struct File {
    /// Relative to the project.
    pub path: PathBuf,
    pub content: Vec<u8>,
    pub permissions: Option<std::fs::Permissions>,
}

pub fn names() -> Vec<String> {
    BUILT_IN.iter().map(|(name, _)| name.to_string()).collect()
}

pub fn files(template: &str) -> Result<Vec<File>> {
    if let Some((_, files)) = BUILT_IN.iter().find(|(name, _)| *name == template) {
        let file = |&(path, text): &(&str, &str)| File {
            path: path.into(),
            content: text.into(),
            permissions: None,
        };
        return Ok(files.iter().map(file).collect());
    }
    let folder = Path::new(template);
    if !folder.join("Pulumi.yaml").is_file() && !plumb_project::has_terraform_files(folder) {
        return Err(failure!("`{template}` is neither a built-in template nor a project's folder")
            .with_hint(format!("the built-in templates are {}", names().join(", ")))
            .of_kind(FailureKind::Usage));
    }
    let is_copied = |entry: &walkdir::DirEntry| !NOT_COPIED.iter().any(|name| entry.file_name() == *name);
    let mut files = Vec::new();
    for entry in
        walkdir::WalkDir::new(folder).min_depth(1).follow_links(true).into_iter().filter_entry(is_copied)
    {
        let entry = entry?;
        if entry.file_type().is_file() {
            let (content, permissions) = (fs_err::read(entry.path())?, Some(entry.metadata()?.permissions()));
            files.push(File { path: entry.path().strip_prefix(folder)?.to_owned(), content, permissions });
        }
    }
    Ok(files)
}

impl File {
    /// Writes the file, with the placeholders of Pulumi's templates filled in if it is text.
    pub fn write(&self, folder: &Path, project: &str, description: &str) -> Result<()> {
        let path = folder.join(&self.path);
        fs_err::create_dir_all(path.parent().unwrap_or(folder))?;
        match str::from_utf8(&self.content) {
            Ok(text) => fs_err::write(
                &path,
                text.replace("${PROJECT}", project).replace("${DESCRIPTION}", description),
            )?,
            Err(_) => fs_err::write(&path, &self.content)?,
        }
        Ok(self
            .permissions
            .clone()
            .map_or(Ok(()), |permissions| fs_err::set_permissions(&path, permissions))?)
    }
}
