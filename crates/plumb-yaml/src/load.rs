//! Finding a program's text.

use std::{borrow::Cow, path::Path};

use plumb_core::{Config, Context, Diagnostic, Events, Map, Result, Run, Severity, bail, failure, text};
use plumb_project::{Document, Project};

/// The compiler's output if the project names one; else `Main.json` or `Main.yaml`; else the project file.
pub async fn program<'a>(project: &'a Project, run: &Run, events: &Events) -> Result<Cow<'a, Document>> {
    let folder = project.program_folder();
    if let Some(option) = project.runtime_options.keys().find(|option| &***option != "compiler") {
        let message = format!("`{option}` is not an option of the YAML runtime");
        return Err(project.document.problem(&["runtime", "options", option], message).into());
    }
    if let Some(compiler) = project.document.text_at(&["runtime", "options", "compiler"])? {
        let compiled = compile(compiler, &folder, run, events).await;
        return compiled.map(Cow::Owned).with_context(|| format!("the compiler `{compiler}` failed"));
    }
    let named = project.main.as_ref().map(|main| project.root.join(main));
    if named.as_ref().is_some_and(|main| !main.exists()) {
        return Err(project.document.problem(&["main"], "there is no such file or folder").into());
    }
    let usual = ["Main.json", "Main.yaml", "Pulumi.yaml"].map(|name| folder.join(name));
    match named.iter().chain(&usual).find(|path| path.is_file()) {
        Some(path) if path != project.path() => Document::load(path).map(Cow::Owned),
        // The project file would be read as a program with no resources, and everything deleted.
        None if named.is_some() => {
            Err(project.document.problem(&["main"], "there is no `Main.yaml` or `Main.json` there").into())
        }
        _ => Ok(Cow::Borrowed(&project.document)),
    }
}

async fn compile(compiler: &str, folder: &Path, run: &Run, events: &Events) -> Result<Document> {
    let words = shlex::split(compiler).unwrap_or_default();
    let (program, arguments) = words.split_first().ok_or_else(|| failure!("it is not a command"))?;
    let settings: Map =
        run.config.0.iter().map(|(key, value)| (key.clone(), Config::reveal_text(value))).collect();
    let output = tokio::process::Command::new(program)
        .args(arguments)
        .current_dir(folder)
        .env("PULUMI_STACK", &*run.stack)
        .env("PULUMI_PROJECT", &*run.project)
        .env("PULUMI_ORGANIZATION", &*run.organization)
        .env("PULUMI_ROOT_DIRECTORY", &run.root)
        .env("PULUMI_CONFIG", Config::reveal_text(&settings.into()))
        .kill_on_drop(true)
        .output()
        .await?;
    let complaints = String::from_utf8_lossy(&output.stderr);
    if !output.status.success() {
        bail!("{}\n{}", output.status, complaints.trim_end());
    }
    if !complaints.trim().is_empty() {
        events.report(Diagnostic::new(Severity::Stderr, complaints.trim_end()));
    }
    if output.stdout.trim_ascii().is_empty() {
        bail!("it printed no program");
    }
    Document::parse(Path::new("<compiler output>"), &text::decode(&output.stdout)?)
}
