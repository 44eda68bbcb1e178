//! Damaged settings and addresses are refused, or read in a way that survives being written.

use plumb_registry::{CliConfig, Constraints, ModuleSource, ProviderSource};
use plumb_testkit::fuzz_text;

#[test]
fn constraints_and_sources() {
    let seeds = [
        ">= 1.2, != 1.4.0-rc1, ~> v1.0",
        "example.com:8443/x/lab",
        "x/net/lab//sub",
        "git::ssh://me@example.com/a.git//b?ref=é",
        "./a/../b",
    ];
    fuzz_text(3_000, &seeds, |text| {
        let constraints = text.parse::<Constraints>().map(|it| it.to_string());
        let provider = text.parse::<ProviderSource>().map(|it| it.to_string());
        assert!(
            constraints
                .iter()
                .all(|shown| shown.parse::<Constraints>().is_ok_and(|it| it.to_string() == *shown))
        );
        assert!(
            provider
                .iter()
                .all(|shown| shown.parse::<ProviderSource>().is_ok_and(|it| it.to_string() == *shown))
        );
        text.parse::<ModuleSource>().is_ok_and(|it| !it.to_string().is_empty())
            || constraints.is_ok()
            || provider.is_ok()
    });
}

#[test]
fn cli_configurations() {
    let seed = r#"
plugin_cache_dir = "${HOME}/é"
credentials "example.com" { token = "hush" }
host "example.com" {
  services = { "modules.v1" = "https://example.com/" }
}
provider_installation {
  dev_overrides { "x/lab" = "/opt/lab" }
  network_mirror {
    url     = "https://example.com/"
    include = ["x/*"]
  }
}
"#;
    fuzz_text(300, &[seed], |text| CliConfig::parse(text).is_ok());
}

#[test]
fn endless_nesting_is_refused() {
    let refusal = CliConfig::parse(&format!("a = {}", "[".repeat(100_000))).err().unwrap();
    assert_eq!(refusal.message, "line 1: this is nested more than 100 levels deep");
}
