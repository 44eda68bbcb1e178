//! The release archive, as `scripts/release-archive` packs it.

use crate::harness::{Sandbox, binary};

#[test]
fn an_archive_is_whole_and_matches_its_checksum() {
    let mut sandbox = Sandbox::new(&[]);
    // A debug binary takes long to compress, so a script that runs it is packed in its place.
    sandbox.write(&[("built", "#!/bin/sh\nexec \"$PLUMB\" \"$@\"\n")]);
    plumb_os::set_mode(&sandbox.path("built"), 0o755).unwrap();
    sandbox.set("PLUMB", binary());
    let mut pack = sandbox.program(plumb_testkit::checkout().join("scripts/release-archive"));
    sandbox.finish(pack.args(["--binary", "built", "--out", "my dist", "some-unknown-system"]), "").success();

    let name = format!("plumb-{}-some-unknown-system", env!("CARGO_PKG_VERSION"));
    let unpack = format!(
        "cd 'my dist' && shasum -a 256 --check {name}.tar.gz.sha256 && tar -xzf {name}.tar.gz && {name}/plumb version"
    );
    sandbox.finish(sandbox.program("sh").args(["-c", &unpack]), "").success();
    for (file, words) in [("LICENSE", "Apache"), ("README.md", "# plumb"), ("completions/_plumb", "--stack")]
    {
        assert!(sandbox.read(&format!("my dist/{name}/{file}")).contains(words), "{file}");
    }
}
