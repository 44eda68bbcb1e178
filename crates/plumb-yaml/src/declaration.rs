//! The files under `sdks/` that pin a YAML project's packages. They stand where other languages have SDKs.

use std::{
    collections::BTreeMap,
    path::{Path, PathBuf},
};

use base64::{Engine, prelude::BASE64_STANDARD};
use plumb_core::{Context, Map, PackageSpec, Parameter, Result, Segment, Text, Value};
use plumb_project::{Document, Project};

const MARKER: &str = "packageDeclarationVersion";

/// By package name. `None` for one that the project lists under `packages` and has not installed.
pub type Declared = BTreeMap<Text, Option<PackageSpec>>;

pub fn find_all(project: &Project) -> Result<Declared> {
    // A plugin in a folder has nothing to pin, unless it takes parameters.
    let listed = |(name, entry): (&Text, &Value)| {
        let source =
            entry.get("source").filter(|_| entry.get("parameters").is_none()).unwrap_or(entry).as_str();
        let path = source.filter(|source| source.starts_with('.') || Path::new(source).is_absolute());
        let folder = path.filter(|path| project.root.join(path).is_dir());
        (name.clone(), folder.map(|_| PackageSpec::named(name.clone())))
    };
    let mut declared: Declared = project.packages.iter().map(listed).collect();
    let mut folders = vec![project.root.join("sdks"), project.program_folder().join("sdks")];
    folders.dedup();
    let files =
        folders.iter().flat_map(|folder| walkdir::WalkDir::new(folder).max_depth(2).sort_by_file_name());
    for file in files.flatten().filter(|file| file.path().extension().is_some_and(|ending| ending == "yaml"))
    {
        let document = Document::load(file.path())?;
        if document.get(MARKER).is_some() {
            let spec = read(&document)?;
            declared.insert(spec.package().clone(), Some(spec));
        }
    }
    Ok(declared)
}

fn read(document: &Document) -> Result<PackageSpec> {
    if document.get("extension").is_some() {
        return Err(document.problem(&["extension"], "plumb does not support extension packages").into());
    }
    let required = |keys: &[&str]| -> Result<Text> {
        let missing = || document.problem(keys, format!("`{}` is missing", keys.join("."))).into();
        document.text_at(keys)?.map(Text::from).ok_or_else(missing)
    };
    let parameter = || -> Result<Parameter> {
        let value = document.text_at(&["parameterization", "value"])?.unwrap_or_default();
        Ok(Parameter {
            name: required(&["parameterization", "name"])?,
            version: required(&["parameterization", "version"])?,
            value: (BASE64_STANDARD.decode(value))
                .with_context(|| format!("the `value` in `{}` is not base64", document.source().name))?,
        })
    };
    Ok(PackageSpec {
        version: document.text_at(&["version"])?.map(|version| version.trim_start_matches('v').into()),
        download_url: document.text_at(&["downloadUrl"])?.map(Text::from),
        parameter: document.get("parameterization").map(|_| parameter()).transpose()?,
        ..PackageSpec::named(required(&["name"])?)
    })
}

/// Writes the declaration of a package into an empty `folder`, and gives its path.
pub fn write_declaration(spec: &PackageSpec, folder: &Path) -> Result<PathBuf> {
    let version = spec.package_version().map(|version| format!("-{version}")).unwrap_or_default();
    let path = folder.join(format!("{}{version}.yaml", spec.package()));
    let parameter = spec.parameter.as_ref().map(|Parameter { name, version, value }| {
        Map::from([("name", name.clone()), ("version", version.clone())])
            .with("value", BASE64_STANDARD.encode(value))
    });
    let fields: [(&str, Value); 5] = [
        (MARKER, 1.into()),
        ("name", spec.name.clone().into()),
        ("version", spec.version.clone().into()),
        ("downloadUrl", spec.download_url.clone().into()),
        ("parameterization", parameter.into()),
    ];
    let mut document = Document::parse(&path, "")?;
    for (key, value) in fields.into_iter().filter(|(_, value)| !value.is_null()) {
        document.set(&[Segment::Key(key.into())], value)?;
    }
    document.save().map(|()| path)
}
