//! The code for a resource with nested objects and a secret.

use std::collections::HashMap;

use plumb_core::{Resource, Urn, json};
use plumb_package::{Dialect, Existing};

const INPUTS: &str = r#"{"owner": "ann", "password": "hunter2", "totalPrice": 3, "tier": "gold",
    "rules": {"inBound": [{"fromPort": 80, "values": ["a", "no"]}]}}"#;

fn code(dialect: Dialect) -> String {
    let resource = Resource {
        inputs: json::parse_exact(INPUTS).unwrap().as_map().unwrap().clone(),
        parent: Some(Urn::new("dev", "demo", None, "my:index:Group", "outer group")),
        ..Resource::new(Urn::new("dev", "demo", None, "shop:index/cart:Cart", "my-cart"))
    };
    let package = crate::shop();
    let cart = Existing { resource: &resource, variable: "my-cart", package: Some(&package) };
    dialect.declare(&[cart], &HashMap::new()).unwrap().code
}

#[test]
fn typescript_reads_the_secret_from_a_setting() {
    insta::assert_snapshot!(code(Dialect::TypeScript), @r#"
    import * as pulumi from "@pulumi/pulumi";
    import * as shop from "@pulumi/shop";

    const config = new pulumi.Config();

    const myCart = new shop.Cart("my-cart", {
        owner: "ann",
        password: config.requireSecret("myCartPassword"),
        rules: {
            "inBound": [
                {
                    fromPort: 80,
                    values: [
                        "a",
                        "no",
                    ],
                },
            ],
        },
        tier: "gold",
    }, { parent: outerGroup });
    "#);
}

#[test]
fn python_renames_properties_but_not_the_keys_of_maps() {
    let code = code(Dialect::Python);
    assert!(code.contains("\"inBound\": [") && code.contains("\"from_port\": 80,"), "{code}");
}

#[test]
fn go_names_each_nested_type() {
    let code = code(Dialect::Go);
    for part in
        ["shop.NewCart(ctx, ", "Rules: net.RuleArrayMap{", "&net.RuleArgs{", "FromPort: pulumi.Int(80),"]
    {
        assert!(code.contains(part), "{code}");
    }
}

#[test]
fn yaml_quotes_what_would_not_stay_text() {
    let code = code(Dialect::Yaml);
    assert!(
        code.contains("- fromPort: 80\n            values:\n              - a\n              - \"no\"\n"),
        "{code}"
    );
}
