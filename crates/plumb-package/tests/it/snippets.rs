//! The code for a resource with nested objects and a secret.

use std::collections::HashMap;

use plumb_core::{Resource, Result, Urn, json};
use plumb_package::{Dialect, Existing};

const INPUTS: &str = r#"{"owner": "ann", "password": "hunter2", "totalPrice": 3, "tier": "gold",
    "rules": {"inBound": [{"fromPort": 80, "values": ["a", "no"]}]}}"#;

fn code(dialect: Dialect) -> String {
    code_of(dialect, INPUTS).unwrap()
}

fn code_of(dialect: Dialect, inputs: &str) -> Result<String> {
    let resource = Resource {
        inputs: json::parse_exact(inputs).unwrap().as_map().unwrap().clone(),
        parent: Some(Urn::new("dev", "demo", None, "my:index:Group", "outer group")),
        ..Resource::new(Urn::new("dev", "demo", None, "shop:index/cart:Cart", "my-cart"))
    };
    let package = crate::shop();
    let cart = Existing { resource: &resource, variable: "my-cart", package: Some(&package) };
    Ok(dialect.declare(&[cart], &HashMap::new())?.code)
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

#[test]
fn yaml_refers_to_a_parent_by_its_name_as_it_is() {
    let code = code(Dialect::Yaml);
    assert!(code.contains(r#"parent: "${[\"outer group\"]}""#), "{code}");
}

#[test]
fn a_key_from_the_cloud_never_becomes_code() {
    let refusal = code_of(Dialect::Yaml, &INPUTS.replace("inBound", "Fn::readFile")).unwrap_err();
    assert!(refusal.message.contains("would run as a function"), "{refusal}");
    let code = code_of(Dialect::TypeScript, &INPUTS.replace("inBound", "__proto__")).unwrap();
    assert!(code.contains("[\"__proto__\"]: ["), "{code}");
}
