//! The built-in templates, which are the folders of the same names under `examples/`.

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Template {
    Typescript,
    Python,
    Go,
    Yaml,
    #[value(alias = "terraform")]
    Hcl,
}

macro_rules! files {
    ($folder:literal: $($name:literal),*) => {
        &[$(($name, include_str!(concat!("../../../../../examples/", $folder, "/", $name)))),*]
    };
}

impl Template {
    /// Each file's name and content.
    pub fn files(self) -> &'static [(&'static str, &'static str)] {
        match self {
            Self::Typescript => {
                files!("typescript": "Pulumi.yaml", "index.ts", "package.json", "tsconfig.json", ".gitignore")
            }
            Self::Python => files!("python": "Pulumi.yaml", "__main__.py", "requirements.txt", ".gitignore"),
            Self::Go => files!("go": "Pulumi.yaml", "main.go", "go.mod", ".gitignore"),
            Self::Yaml => files!("yaml": "Pulumi.yaml", ".gitignore"),
            Self::Hcl => files!("hcl": "main.tf", ".gitignore"),
        }
    }

    pub fn name(self) -> String {
        format!("{self:?}").to_lowercase()
    }
}
