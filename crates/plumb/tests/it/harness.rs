//! Runs the real binary as a user would, in a project, a backend and a home of its own.

use std::{
    collections::BTreeMap,
    ffi::OsString,
    fmt,
    io::Write,
    path::{Path, PathBuf},
    process::{Command, Stdio},
};

use tempfile::TempDir;

pub const PASSPHRASE: &str = "correct horse";

pub struct Sandbox {
    root: TempDir,
    variables: BTreeMap<String, OsString>,
}

/// What a command did. It displays as a transcript, with the sandbox's folder as `[ROOT]`.
pub struct Outcome {
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
    root: String,
}

impl Sandbox {
    /// A project folder that holds these files, and no stack.
    pub fn new(files: &[(&str, &str)]) -> Self {
        let root = TempDir::new_in(dunce::canonicalize(std::env::temp_dir()).unwrap()).unwrap();
        for folder in ["project", "backend", "home"] {
            std::fs::create_dir(root.path().join(folder)).unwrap();
        }
        let mut sandbox = Self { root, variables: BTreeMap::new() };
        sandbox.set("PULUMI_HOME", sandbox.root().join("home"));
        sandbox.set("PULUMI_BACKEND_URL", format!("file://{}", sandbox.root().join("backend").display()));
        sandbox.set("PULUMI_CONFIG_PASSPHRASE", PASSPHRASE);
        sandbox.set("PULUMI_SKIP_UPDATE_CHECK", "true");
        sandbox.set("PULUMI_DISABLE_AUTOMATIC_PLUGIN_ACQUISITION", "true");
        sandbox.set("AWS_EC2_METADATA_DISABLED", "true");
        sandbox.write(files);
        sandbox
    }

    /// A project folder that holds these files, with the stack `dev` selected.
    pub fn with_stack(files: &[(&str, &str)]) -> Self {
        let sandbox = Self::new(files);
        sandbox.ok("stack init dev");
        sandbox
    }

    /// The folder that holds `project`, `backend` and `home`.
    pub fn root(&self) -> &Path {
        self.root.path()
    }

    /// A path in the project folder.
    pub fn path(&self, relative: &str) -> PathBuf {
        self.root().join("project").join(relative)
    }

    pub fn write(&self, files: &[(&str, &str)]) {
        plumb_testkit::write_files(&self.path(""), files);
    }

    pub fn read(&self, relative: &str) -> String {
        std::fs::read_to_string(self.path(relative)).unwrap()
    }

    pub fn set(&mut self, variable: &str, value: impl Into<OsString>) {
        self.variables.insert(variable.to_owned(), value.into());
    }

    pub fn unset(&mut self, variable: &str) {
        self.variables.remove(variable);
    }

    /// Puts a folder at the front of `PATH`.
    pub fn prepend_path(&mut self, folder: impl Into<PathBuf>) {
        let old =
            self.variables.get("PATH").cloned().or_else(|| std::env::var_os("PATH")).unwrap_or_default();
        let folders = std::iter::once(folder.into()).chain(std::env::split_paths(&old));
        self.set("PATH", std::env::join_paths(folders).unwrap());
    }

    /// Makes the project's `.venv` a shared environment that has the SDK, and gives its interpreter.
    pub fn link_python(&self) -> Option<PathBuf> {
        self.link(&plumb_testkit::python_environment(&[plumb_testkit::PYTHON_SDK])?, &self.path(".venv"));
        Some(self.path(".venv/bin/python"))
    }

    /// Makes the project's `node_modules` a shared folder that has the SDK and TypeScript.
    pub fn link_node_modules(&self) -> Option<()> {
        let packages = [plumb_testkit::NODE_SDK, "typescript@5.9.3", "@types/node@20"];
        self.link(&plumb_testkit::node_modules(&packages)?, &self.path("node_modules"));
        Some(())
    }

    pub fn link(&self, target: &Path, link: &Path) {
        plumb_testkit::run(self.program("ln").arg("-s").args([target, link])).unwrap();
    }

    /// Any program, set up to run in the project folder, blind to the user's own Pulumi settings.
    pub fn program(&self, program: impl AsRef<Path>) -> Command {
        let mut command = Command::new(program.as_ref());
        let inherited = std::env::vars_os().map(|(name, _)| name);
        for name in inherited.filter(|name| name.to_string_lossy().starts_with("PULUMI_")) {
            command.env_remove(name);
        }
        command.current_dir(self.path("")).envs(&self.variables);
        command
    }

    /// plumb, with arguments split as a shell would.
    pub fn command(&self, line: &str) -> Command {
        let mut command = self.program(binary());
        command.args(shlex::split(line).expect("balanced quotes"));
        command
    }

    pub fn run(&self, line: &str) -> Outcome {
        self.finish(&mut self.command(line), "")
    }

    /// Runs plumb, which must succeed, and gives its standard output.
    #[track_caller]
    pub fn ok(&self, line: &str) -> String {
        self.run(line).success()
    }

    /// Runs plumb, which must succeed and print JSON.
    #[track_caller]
    pub fn json(&self, line: &str) -> serde_json::Value {
        serde_json::from_str(&self.ok(line)).unwrap()
    }

    /// Runs a command to its end, with `input` as its standard input.
    pub fn finish(&self, command: &mut Command, input: &str) -> Outcome {
        let piped = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut child = piped.spawn().unwrap();
        child.stdin.take().unwrap().write_all(input.as_bytes()).unwrap();
        let output = child.wait_with_output().unwrap();
        Outcome {
            code: output.status.code(),
            stdout: String::from_utf8_lossy(&output.stdout).into_owned(),
            stderr: String::from_utf8_lossy(&output.stderr).into_owned(),
            root: self.root().display().to_string(),
        }
    }

    /// Whether the text can be read in any file of the project, the backend or the home.
    pub fn stores(&self, text: &str) -> bool {
        let files = walkdir::WalkDir::new(self.root()).into_iter().flatten();
        let mut contents = files.filter_map(|entry| std::fs::read(entry.path()).ok());
        contents.any(|bytes| String::from_utf8_lossy(&bytes).contains(text))
    }
}

impl Outcome {
    /// The standard output of a command that must have succeeded.
    #[track_caller]
    pub fn success(self) -> String {
        assert_eq!(self.code, Some(0), "{self}");
        self.stdout
    }
}

impl fmt::Display for Outcome {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "exit {}", self.code.map_or("by signal".into(), |code| code.to_string()))?;
        for (name, text) in [("stdout", &self.stdout), ("stderr", &self.stderr)] {
            if !text.is_empty() {
                write!(f, "[{name}]\n{}", text.replace(&self.root, "[ROOT]"))?;
            }
        }
        Ok(())
    }
}

pub fn binary() -> PathBuf {
    plumb_testkit::binary(env!("CARGO_BIN_EXE_plumb"))
}
