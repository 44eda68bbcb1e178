use super::*;

#[test]
fn verbosity_shows_debug_messages_and_flows_to_providers() {
    let Some(sandbox) = python("pulumi.log.debug('a detail')\nPart('a')") else { return };
    install_script(&sandbox, "echo \"$@\" > arguments; exec .venv/bin/python kit_provider.py");
    assert!(!sandbox.ok("preview").contains("a detail"));
    assert!(!sandbox.read("arguments").contains("-v="));
    assert!(sandbox.ok("preview --logflow -v=3").contains("a detail"));
    assert!(sandbox.read("arguments").starts_with("--logtostderr -v=3 "));
}
