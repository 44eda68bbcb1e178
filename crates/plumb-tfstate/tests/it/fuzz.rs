//! A damaged address or state is refused, or read in a way that survives being written.

use plumb_testkit::{fuzz_json, fuzz_text};
use plumb_tfstate::{ProviderAddress, Target, export};

use crate::{STATE, addresses, adopted, layout};

#[test]
fn addresses_of_objects_and_providers() {
    let seeds = [
        r#"module.a["b.\"é\u00e9$${"].module.c[0].data.lab_d.e[12]"#,
        "lab_a.b",
        r#"module.a.provider["registry.opentofu.org/x/lab"].west["k"]"#,
    ];
    fuzz_text(3_000, &seeds, |text| {
        let provider = text
            .parse::<ProviderAddress>()
            .inspect(|it| assert_eq!(it.to_string().parse().ok().as_ref(), Some(it)));
        let target =
            text.parse::<Target>().inspect(|it| assert_eq!(it.to_string().parse().ok().as_ref(), Some(it)));
        provider.is_ok() || target.is_ok()
    });
}

#[test]
fn states() {
    fuzz_json(300, &[STATE], |text| {
        let Ok(snapshot) = adopted(text) else { return false };
        snapshot.verify().unwrap();
        let again = adopted(&export(&snapshot, &layout(), 0).unwrap()).unwrap();
        assert_eq!(addresses(&again).len(), addresses(&snapshot).len());
        true
    });
}
