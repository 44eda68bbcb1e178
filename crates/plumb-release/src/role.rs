//! What a file is for, going by its path.

use crate::archive::Files;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Role {
    Docs,
    /// Read only when the package is built or listed.
    Metadata,
    /// Derived from another file that is shipped too.
    Derived,
    PackageJson,
    PluginJson,
    PythonMetadata,
    Declarations,
    JavaScript,
    /// A source that is shipped in place of JavaScript and declarations.
    TypeScript,
    Python,
    Data,
}

const DECLARATIONS: [&str; 3] = [".d.ts", ".d.mts", ".d.cts"];
const JAVASCRIPT: [&str; 3] = [".js", ".mjs", ".cjs"];
const PYTHON: [&str; 2] = [".py", ".pyi"];
const DOCUMENTS: [&str; 6] = ["readme", "license", "licence", "notice", "changelog", "authors"];
const BUILD_FILES: [&str; 12] = [
    "package.json.dev",
    "package.json.bak",
    "package-lock.json",
    "yarn.lock",
    "tsconfig.json",
    "tslint.json",
    ".npmignore",
    ".gitignore",
    ".gitattributes",
    "py.typed",
    "go.mod",
    "Pulumi.yaml",
];

impl Role {
    pub fn of(path: &str, files: &Files) -> Self {
        let name = path.rsplit('/').next().unwrap_or(path);
        let ends = |endings: &[&str]| endings.iter().any(|ending| name.ends_with(ending));
        let bare = name.strip_suffix(".txt").unwrap_or(name).to_lowercase();
        match name {
            "package.json" => Self::PackageJson,
            "pulumi-plugin.json" => Self::PluginJson,
            _ if path.ends_with(".dist-info/METADATA") || path == "PKG-INFO" => Self::PythonMetadata,
            // Installers make commands from it, and other packages load what it names.
            "entry_points.txt" => Self::Data,
            _ if path.contains(".dist-info/") || path.contains(".egg-info/") => Self::Metadata,
            _ if BUILD_FILES.contains(&name) => Self::Metadata,
            _ if ends(&[".js.map", ".ts.map", ".mjs.map", ".cjs.map", ".tsbuildinfo"]) => Self::Derived,
            _ if ends(&DECLARATIONS) => Self::Declarations,
            _ if ends(&JAVASCRIPT) => Self::JavaScript,
            _ if ends(&[".ts"]) && files.contains_key(&format!("{}.js", module_of(path))) => Self::Derived,
            _ if ends(&[".ts"]) => Self::TypeScript,
            _ if ends(&PYTHON) => Self::Python,
            _ if ends(&[".md", ".rst", ".markdown"]) || DOCUMENTS.contains(&bare.as_str()) => Self::Docs,
            _ => Self::Data,
        }
    }

    pub fn declares(self) -> bool {
        matches!(self, Self::Declarations | Self::TypeScript | Self::Python)
    }

    pub fn runs(self) -> bool {
        matches!(self, Self::JavaScript | Self::TypeScript | Self::Python)
    }
}

/// The path by which a file is imported. `a/b.js` and `a/b.d.ts` are one module.
pub(crate) fn module_of(path: &str) -> &str {
    let mut endings = DECLARATIONS.iter().chain(&JAVASCRIPT).chain(&PYTHON).chain(&[".ts"]);
    endings.find_map(|ending| path.strip_suffix(ending)).unwrap_or(path)
}

/// Whether it holds the helpers that Pulumi's generator puts in every SDK.
pub(crate) fn is_utilities(path: &str) -> bool {
    matches!(module_of(path).rsplit('/').next(), Some("utilities" | "_utilities"))
}

/// `relative`, as seen from the folder of `file`.
pub(crate) fn beside(file: &str, relative: &str) -> String {
    let mut parts: Vec<&str> = file.split('/').collect();
    parts.pop();
    for part in relative.split('/') {
        match part {
            "" | "." => {}
            ".." => drop(parts.pop()),
            _ => parts.push(part),
        }
    }
    parts.join("/")
}
