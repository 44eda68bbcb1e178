//! Generated SDKs, under the real type checkers and the published runtimes.

mod fuzz;
mod snippets;

use std::{path::Path, process::Command};

use plumb_package::{Language, generate};
use plumb_schema::Package;

fn shop() -> Package {
    Package::parse(include_str!("shop.json")).unwrap()
}

#[track_caller]
fn output_of(command: &mut Command, folder: &Path) -> String {
    let output = command.current_dir(folder).output().unwrap();
    let printed = String::from_utf8_lossy(&output.stdout);
    assert!(output.status.success(), "{printed}{}", String::from_utf8_lossy(&output.stderr));
    printed.into_owned()
}

#[test]
fn a_typescript_sdk_is_strictly_typed_and_does_what_its_schema_says() {
    let packages = [plumb_testkit::NODE_SDK, "typescript@5.9.3", "@types/node@20"];
    let Some(modules) = plumb_testkit::node_modules(&packages) else { return };
    // Beside `node_modules`, so that it is found.
    let folder = tempfile::tempdir_in(modules.parent().unwrap()).unwrap();
    generate(&shop(), Language::TypeScript, &folder.path().join("sdk")).unwrap();
    plumb_testkit::write_files(folder.path(), &[("shopper.ts", include_str!("shopper.ts"))]);
    let mut compile = Command::new("node");
    compile
        .arg(modules.join("typescript/bin/tsc"))
        .args("--strict --module node16 --target es2022 shopper.ts".split(' '));
    output_of(&mut compile, folder.path());
    assert_eq!(output_of(Command::new("node").arg("shopper.js"), folder.path()), "done\n");

    let module = "import { Cart, lambda } from './sdk/index.js'; console.log(Cart.name, lambda.Tier.Gold)";
    assert_eq!(
        output_of(Command::new("node").args(["--input-type=module", "-e", module]), folder.path()),
        "Cart gold\n"
    );
}

#[test]
fn a_python_sdk_is_strictly_typed_and_does_what_its_schema_says() {
    let Some(environment) = plumb_testkit::python_environment(&[plumb_testkit::PYTHON_SDK, "mypy==1.18.2"])
    else {
        return;
    };
    let folder = tempfile::tempdir().unwrap();
    let sdk = folder.path().join("sdk");
    generate(&shop(), Language::Python, &sdk).unwrap();
    plumb_testkit::write_files(&sdk, &[("shopper.py", include_str!("shopper.py"))]);
    let python = || Command::new(environment.join("bin/python"));
    assert_eq!(output_of(python().arg("shopper.py"), &sdk), "done\n");
    let check = "-m mypy --strict -p pulumi_shop -m shopper --cache-dir".split(' ');
    output_of(python().args(check).arg(environment.join("mypy-cache")), &sdk);
}

#[test]
fn an_sdk_is_replaced_whole_but_other_files_never_are() {
    let folder = tempfile::tempdir().unwrap();
    let sdk = folder.path().join("sdk");
    generate(&shop(), Language::Python, &sdk).unwrap();
    generate(&shop(), Language::TypeScript, &sdk).unwrap();
    assert!(sdk.join("index.js").exists() && !sdk.join("pulumi_shop").exists());

    plumb_testkit::write_files(folder.path(), &[("mine/notes.txt", "keep")]);
    assert!(generate(&shop(), Language::Python, &folder.path().join("mine")).is_err());
    assert!(folder.path().join("mine/notes.txt").exists());
}

#[test]
fn names_in_a_schema_cannot_lead_out_of_the_folder() {
    let schema = r#"{"name": "odd", "language": {"python": {"packageName": "../../up"}},
        "resources": {"odd:../..:../A": {}, "odd:/tmp:b": {}, "odd:/tmp:B": {}}}"#;
    for language in [Language::TypeScript, Language::Python] {
        let folder = tempfile::tempdir().unwrap();
        let sdk = folder.path().join("a/b/c/sdk");
        generate(&Package::parse(schema).unwrap(), language, &sdk).unwrap();
        let entries = walkdir::WalkDir::new(&folder).into_iter().flatten();
        let files: Vec<_> =
            entries.filter(|entry| entry.file_type().is_file()).map(|entry| entry.into_path()).collect();
        assert!(files.iter().all(|file| file.starts_with(&sdk)), "{files:#?}");
        assert!(files.iter().any(|file| file.file_stem().unwrap().eq_ignore_ascii_case("b_")), "{files:#?}");
    }
}
