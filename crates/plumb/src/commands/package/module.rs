//! The arguments of `terraform-module`.

use std::path::{Component, Path, PathBuf};

use plumb_core::{Events, ProviderHost, Result, Text};
use plumb_module::{Modules, Request};
use plumb_schema::Package;
use plumb_terraform::Terraform;

use super::sdks::relative;

/// `root` is the folder in which the program runs.
pub async fn schema(arguments: &[String], typed_in: &Path, root: &Path, events: Events) -> Result<Text> {
    let modules = Modules::new(root, events.clone(), Terraform::new(root, events), Vec::new());
    modules.schema(&modules.parameterize(seen_from(root, Request::parse(arguments)?, typed_in)).await?).await
}

/// The arguments for the project file in `root`, with the version that was found.
pub fn pinned(arguments: &[String], package: &Package, typed_in: &Path, root: &Path) -> Option<Vec<String>> {
    let request = seen_from(root, Request::parse(arguments).ok()?, typed_in);
    let version = package.version.as_deref().filter(|_| request.is_of_registry()).map(Into::into);
    Some(Request { version, ..request }.arguments())
}

fn seen_from(folder: &Path, request: Request, typed_in: &Path) -> Request {
    if !request.is_relative() {
        return request;
    }
    let mut target = PathBuf::new();
    for part in typed_in.join(&request.source).components() {
        if part == Component::ParentDir {
            target.pop();
        } else {
            target.push(part);
        }
    }
    let way = relative(&target, folder).to_string_lossy().replace('\\', "/");
    Request { source: if way.starts_with("../") { way } else { format!("./{way}") }, ..request }
}
