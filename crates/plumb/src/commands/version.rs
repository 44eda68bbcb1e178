use plumb_core::Result;
use plumb_os::env;
use plumb_pulumi::PULUMI_VERSION;

use crate::terminal;

/// Print the version
///
/// When the binary is named `pulumi`, or is run by an Automation API, this is the version of Pulumi
/// that it stands in for.
#[derive(clap::Args)]
#[command(after_help = "Example:\n  plumb version")]
pub struct Arguments {}

impl Arguments {
    pub fn run(self) -> Result<()> {
        let stands_in = invoked_name() == "pulumi" || env::switch("PULUMI_AUTOMATION_API");
        let version =
            if stands_in { PULUMI_VERSION.to_string() } else { env!("CARGO_PKG_VERSION").to_owned() };
        terminal::print(format!("v{version}"))
    }
}

/// The name that the binary was run by.
pub fn invoked_name() -> String {
    let path = std::path::PathBuf::from(std::env::args_os().next().unwrap_or_default());
    path.file_stem().map_or_else(|| "plumb".into(), |name| name.to_string_lossy().into_owned())
}
