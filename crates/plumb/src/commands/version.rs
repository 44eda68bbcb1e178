use plumb_core::Result;

use crate::{app, terminal};

/// The release of Pulumi whose behaviour plumb provides. SDKs choose their features by this number.
pub const PULUMI_VERSION: &str = "3.230.0";

/// Print the version
///
/// When the binary is named `pulumi`, or is run by an Automation API, this is the version of Pulumi
/// that it stands in for.
#[derive(clap::Args)]
#[command(after_help = "Example:\n  plumb version")]
pub struct Arguments {}

impl Arguments {
    pub fn run(self) -> Result<()> {
        let stands_in = invoked_name() == "pulumi" || app::switch("PULUMI_AUTOMATION_API");
        terminal::print(format!("v{}", if stands_in { PULUMI_VERSION } else { env!("CARGO_PKG_VERSION") }))
    }
}

/// The name that the binary was run by.
pub fn invoked_name() -> String {
    let path = std::path::PathBuf::from(std::env::args_os().next().unwrap_or_default());
    path.file_stem().map_or_else(|| "plumb".into(), |name| name.to_string_lossy().into_owned())
}
