use std::{fs, path::PathBuf};

use crate::{conda, in_lab, tool};

/// The real Terraform providers that tests can use, all in the namespace `hashicorp`.
pub const TERRAFORM_PROVIDERS: [&str; 5] = [
    "terraform-provider-local=2.9.0",
    "terraform-provider-null=3.3.0",
    "terraform-provider-random=3.9.0",
    "terraform-provider-time=0.14.0",
    "terraform-provider-tls=4.3.0",
];

/// A file for `TF_CLI_CONFIG_FILE`, under which [`TERRAFORM_PROVIDERS`] come from a folder and nothing
/// comes from a registry.
pub fn terraform_cli_config() -> Option<PathBuf> {
    if let Some(config) = in_lab("tofurc") {
        return Some(config);
    }
    let installed = conda(&TERRAFORM_PROVIDERS)?.join("plugins/registry.terraform.io");
    let folder = tool(&format!("mirror-{}", TERRAFORM_PROVIDERS.join("-")), |folder| {
        let fill = || {
            for host in ["registry.terraform.io", "registry.opentofu.org"] {
                link_tree(&installed, &folder.join("mirror").join(host))?;
            }
            let mirror = folder.join("mirror");
            fs::write(
                folder.join("tofurc"),
                format!("provider_installation {{\n  filesystem_mirror {{ path = {mirror:?} }}\n}}\n"),
            )
        };
        fill().map_err(|error| error.to_string())
    })?;
    Some(folder.join("tofurc"))
}

fn link_tree(from: &std::path::Path, to: &std::path::Path) -> std::io::Result<()> {
    if !from.is_dir() {
        return fs::hard_link(from, to);
    }
    fs::create_dir_all(to)?;
    fs::read_dir(from)?.try_for_each(|entry| {
        let name = entry?.file_name();
        link_tree(&from.join(&name), &to.join(&name))
    })
}
