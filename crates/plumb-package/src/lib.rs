//! Typed SDKs from a package schema.
//!
//! The generated files declare types and hold tables. What happens at run time is written once, in each
//! language's utilities file. Nothing needs compiling, and a member's file is loaded only when it is used.

/// Appends a line to a `String`, which cannot fail.
macro_rules! emit {
    ($text:expr, $($format:tt)*) => {{
        use std::fmt::Write;
        let _ = writeln!($text, $($format)*);
    }};
}

mod docs;
mod folder;
mod layout;
mod names;
mod plugin;
mod python;
mod snippet;
mod typescript;

use std::path::Path;

use plumb_core::{Context, Result};
use plumb_schema::Package;

use self::{folder::Files, layout::Layout};
pub use self::{
    folder::replace_folder,
    snippet::{Dialect, Existing, Setting, Snippet},
};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Language {
    TypeScript,
    Python,
}

impl Language {
    /// The name that projects and schemas know it by.
    pub fn runtime(self) -> &'static str {
        match self {
            Self::TypeScript => "nodejs",
            Self::Python => "python",
        }
    }

    /// What a program imports the package as.
    pub fn import_name(self, package: &Package) -> String {
        match self {
            Self::TypeScript => typescript::package_name(package),
            Self::Python => python::package_name(package),
        }
    }
}

/// Writes an SDK into `folder`, in place of any earlier one. This blocks, and uses every core.
pub fn generate(package: &Package, language: Language, folder: &Path) -> Result<()> {
    let layout = Layout::new(package, language)
        .with_context(|| format!("cannot generate an SDK for `{}`", package.name))?;
    replace_folder(folder, |draft| match language {
        Language::TypeScript => typescript::write(&layout, &Files::new(draft)),
        Language::Python => python::write(&layout, &Files::new(draft)),
    })
}
