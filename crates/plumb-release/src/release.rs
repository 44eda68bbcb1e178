//! One side of a comparison.

use std::{io::Read, path::Path};

use plumb_core::{Context, Result, failure, text};
use plumb_cty::ProviderSchemas;
use plumb_schema::Package;

use crate::{
    archive::{self, Files},
    manifest,
    read::{self, Parsed},
};

/// What a lone schema is called, whatever the names of the two files.
pub(crate) const SCHEMA_FILE: &str = "schema.json";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Form {
    Npm,
    Python,
    Schema,
    Terraform,
}

impl Form {
    pub fn describe(self) -> &'static str {
        match self {
            Self::Npm => "an npm package",
            Self::Python => "a Python package",
            Self::Schema => "a Pulumi schema",
            Self::Terraform => "a Terraform provider",
        }
    }
}

/// A package's files, or a provider's schema.
pub struct Release {
    pub name: String,
    /// With no leading `v`.
    pub version: Option<String>,
    pub(crate) form: Form,
    pub(crate) files: Files,
    /// The whole model, for a release that is a schema.
    pub(crate) schema: Option<Parsed>,
}

impl Release {
    /// Reads a tarball, a wheel, a folder or a schema. This blocks.
    pub fn open(path: &Path) -> Result<Self> {
        Self::read(path).with_context(|| format!("cannot read `{}`", path.display()))
    }

    fn read(path: &Path) -> Result<Self> {
        let name = path.file_name().unwrap_or(path.as_os_str()).to_string_lossy();
        if path.is_dir() {
            return Self::of_files(&name, archive::read_folder(path)?);
        }
        let mut start = Vec::new();
        fs_err::File::open(path)?.take(2).read_to_end(&mut start)?;
        match &start[..] {
            b"\x1f\x8b" => Self::of_files(&name, archive::read_tarball(path)?),
            b"PK" => Self::of_files(&name, archive::read_zip(path)?),
            _ if name.ends_with(".json") => Self::of_files(&name, archive::read_file(path, SCHEMA_FILE)?),
            _ => Err(failure!("it is not a gzipped tarball, a wheel or a JSON schema").with_hint(
                "a provider's program is known by its name: `terraform-provider-*` or `pulumi-resource-*`",
            )),
        }
    }

    /// A package with these contents, by path. `name` serves if it has no manifest.
    pub fn of_files(name: &str, files: Files) -> Result<Self> {
        let has = |endings: &[&str]| files.keys().any(|path| endings.iter().any(|end| path.ends_with(end)));
        let form = match files.get(SCHEMA_FILE) {
            _ if files.contains_key("package.json") => Form::Npm,
            _ if has(&[".py", ".pyi", ".dist-info/METADATA"]) => Form::Python,
            Some(schema) if files.len() == 1 => return Self::of_schema(&text::decode(schema)?),
            _ if files.is_empty() => return Err(failure!("it has no files")),
            _ => Form::Npm,
        };
        let (found, version) = manifest::identity(&files);
        Ok(Self { name: found.unwrap_or_else(|| name.to_owned()), version, form, files, schema: None })
    }

    /// A Pulumi package schema, as JSON.
    pub fn of_schema(json: &str) -> Result<Self> {
        let package = Package::parse(json)?;
        Ok(Self {
            name: package.name.to_string(),
            version: package.version.as_deref().map(str::to_owned),
            form: Form::Schema,
            files: [(SCHEMA_FILE.to_owned(), json.into())].into(),
            schema: Some(read::schema::read(&package)?),
        })
    }

    /// A Terraform provider, by its own names.
    pub fn of_terraform(
        name: &str,
        version: Option<String>,
        schemas: &dyn ProviderSchemas,
        functions: &[String],
    ) -> Result<Self> {
        let package = plumb_tfstate::token::package(name);
        let schema = read::terraform::read(package, schemas, functions)?;
        // A provider has no files, so its listing stands in for `--stat` and `--patch`.
        let files = [(read::terraform::LISTING.to_owned(), read::terraform::listing(&schema).into())].into();
        Ok(Self { name: name.to_owned(), version, form: Form::Terraform, files, schema: Some(schema) })
    }
}

/// The two releases' own versions, which may be repeated anywhere in them.
#[derive(Clone, Copy)]
pub(crate) struct Versions<'a>(pub Option<&'a str>, pub Option<&'a str>);

impl Versions<'_> {
    /// Whether two texts are the same but for the version.
    pub fn explain(self, old: &str, new: &str) -> bool {
        old == new || self.0.zip(self.1).is_some_and(|(from, to)| old.replace(from, to) == new)
    }
}
