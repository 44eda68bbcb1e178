use std::sync::Arc;

use aws_lc_rs::{encoding::AsDer, rsa};
use base64::{Engine, prelude::BASE64_STANDARD};
use insta::assert_snapshot;
use itertools::Itertools;
use plumb_core::{Problem, Result, failure};
use plumb_cty::{Function, Marks, Parameter, Type, Value};
use plumb_hcl_lang::{
    Environment, ProviderCall, Scope, Traversal, TypeConstraint, Variables, evaluate, evaluate_constant,
};

use crate::{expr, listed, scope, shown};

#[test]
fn every_fault_in_an_expression_is_reported_once() {
    let text = "[\nlenght([]),\n{ name = 1 }.nmae,\n[for n in range(50) : n + \"x\"],\n[1][1],\ntoset([1])[0],\nupper(null)]";
    assert_snapshot!(shown(text, &scope([])), @r"
    main.tf:2: there is no function named `lenght` (did you mean `length`?)
    main.tf:3: the object has no attribute `nmae` (did you mean `name`?)
    main.tf:4: the right operand has the wrong type: a number is required, and this string is not one
    main.tf:5: index 1 is out of range: the list has 1 element
    main.tf:6: a set has no order, so it cannot be indexed (use `tolist`, `one` or `for`)
    main.tf:7: `upper`: the argument must not be null
    ");
}

#[test]
fn constants_use_no_names_and_no_functions() {
    for text in ["var.a", "upper(\"a\")"] {
        assert!(listed(&evaluate_constant(&expr(text)).unwrap_err()).contains(" here"));
    }
}

/// Every function in the manual's table, which so cannot list one that is missing.
fn documented_functions(manual: &str) -> Vec<&str> {
    let table = manual.split("## ").find(|part| part.starts_with("Functions")).unwrap();
    table
        .lines()
        .filter(|line| line.starts_with('|'))
        .flat_map(|row| row.split('`').skip(1).step_by(2))
        .collect()
}

#[test]
fn no_call_panics_or_shows_a_marked_value() {
    let marked = |text| evaluate(&expr(text), &scope([])).unwrap().marked(Marks::SENSITIVE);
    let scope = scope([
        ("text", Value::from("CANARY${(%").marked(Marks::EPHEMERAL)),
        ("list", marked(r#"["CANARY"]"#)),
        ("object", marked("{ CANARY = [{}] }")),
        ("later", Value::DYNAMIC),
    ]);
    let arguments =
        ["text", "list", "object", "[text]", "later", "null", "-1", "1e30", "\"%s\"", "{ a = 1 }"];
    let manual = std::fs::read_to_string("../../docs/hcl-language.md").unwrap();
    let functions = documented_functions(&manual);
    assert!(functions.len() > 110);
    for name in functions.into_iter().filter(|name| !["nonsensitive", "bcrypt"].contains(name)) {
        let triples =
            [["text"; 3], ["list"; 3], ["list", "-1", "1e30"], ["object", "text", "later"]].map(Vec::from);
        let few = (0..=2).flat_map(|count| std::iter::repeat_n(arguments, count).multi_cartesian_product());
        for given in few.chain(triples) {
            let call = format!("{name}({})", given.join(", "));
            let result = shown(&call, &scope);
            assert!(
                !result.to_uppercase().contains("CANARY") && !result.contains("no function"),
                "{call}: {result}"
            );
        }
    }
}

#[test]
fn what_comes_out_of_a_marked_collection_is_not_quoted() {
    let scope = scope([("names", Value::tuple(["CANARY".into(), "CANARY".into()]).marked(Marks::SENSITIVE))]);
    let texts = [
        "{ for name in names : name => 1 }",
        "[for name in names : { a = 1 }[name]]",
        "[for name in names : cidrhost(name, 1)]",
        "[for name in names : templatestring(format(\"$${%s}\", name), {})]",
        "{ (names[0]) = 1 }.CANARX",
        "true ? { (names[0]) = 1 } : []",
        "tolist([{ (names[0]) = 1 }, []])",
    ];
    for text in texts {
        let problems = evaluate(&expr(text), &scope).unwrap_err();
        assert!(!format!("{problems:?}").contains("CANARY"), "{text}: {}", listed(&problems));
    }
}

#[test]
fn an_ephemeral_value_is_nulled_in_place() {
    let scope = scope([("token", Value::from("t").marked(Marks::EPHEMERAL))]);
    assert_eq!(shown(r#"ephemeralasnull({ a = "${token}!", b = 1 })"#, &scope), r#"{"a":null,"b":1}"#);
}

#[test]
fn impure_functions_wait_for_the_update() {
    let text = r#"[length(uuid()), length(timestamp()), length(bcrypt("a", 4)), length(plantimestamp())]"#;
    let planning = Variables { environment: Environment::new(".", true), ..scope([]) };
    assert_eq!(shown(text, &planning), r#"["[unknown]","[unknown]","[unknown]",20]"#);
    assert_eq!(shown(text, &scope([])), "[36,20,60,20]");
}

#[test]
fn a_template_is_blamed_by_its_own_line_and_may_not_include_itself_for_ever() {
    let folder = tempfile::tempdir().unwrap();
    let twice = r#"${templatefile("loop", {})}${templatefile("loop", {})}"#;
    plumb_testkit::write_files(folder.path(), &[("my dir/a.tftpl", "one\n${nmae}"), ("loop", twice)]);
    let scope = Variables { environment: Environment::new(folder.path(), false), ..scope([]) };
    assert_eq!(
        shown(r#"templatefile("my dir/a.tftpl", { name = 1 })"#, &scope),
        "my dir/a.tftpl:2: the template is given no variable named `nmae` (did you mean `name`?)"
    );
    assert!(shown(r#"templatefile("loop", {})"#, &scope).contains("goes too deep"));
}

#[test]
fn a_splat_sees_each_new_list() {
    let (splat, row) = (expr("rows[*].id"), |id: i64| Value::tuple([Value::object([("id", id.into())])]));
    let first = row(1);
    for (rows, expected) in
        [(first.clone(), "[1]"), (first.marked(Marks::SENSITIVE), "\"[secret]\""), (row(2), "[2]")]
    {
        assert_eq!(evaluate(&splat, &scope([("rows", rows)])).unwrap().to_string(), expected);
    }
}

#[test]
fn aliases_cannot_blow_up_a_yaml_document() {
    let levels = (1..40).map(|level| format!("- &a{level} [*a{0}, *a{0}]\n", level - 1));
    let scope = scope([("text", format!("- &a0 x\n{}", levels.collect::<String>()).into())]);
    assert!(shown("yamldecode(text)", &scope).contains("aliases expand to more than"));
}

#[test]
fn rsa_decrypts_what_its_public_key_encrypted() {
    let key = rsa::PrivateDecryptingKey::generate(rsa::KeySize::Rsa2048).unwrap();
    let mut buffer = [0; 256];
    let sealed =
        rsa::Pkcs1PublicEncryptingKey::new(key.public_key()).unwrap().encrypt(b"hello", &mut buffer).unwrap();
    let der = BASE64_STANDARD.encode(key.as_der().unwrap().as_ref());
    let pem = format!("-----BEGIN PRIVATE KEY-----\n{der}\n-----END PRIVATE KEY-----\n");
    let scope = scope([("sealed", BASE64_STANDARD.encode(sealed).into()), ("key", pem.into())]);
    assert_eq!(shown("rsadecrypt(sealed, key)", &scope), r#""hello""#);
}

#[test]
fn a_wrong_type_constraint_says_how_to_write_it() {
    let text = "object({\na = strnig\nb = list\nc = optional(number, \"x\")\nd = \"string\"\n})";
    assert_snapshot!(listed(&TypeConstraint::parse(&expr(text)).unwrap_err()), @r"
    main.tf:2: there is no type named `strnig` (did you mean `string`?)
    main.tf:3: `list` is not written like this (the form is `list(string)`)
    main.tf:4: the default does not fit the type: a number is required, and this string is not one
    main.tf:5: this is not a type (write a type without quotes, such as `string` or `list(number)`)
    ");
}

/// Offers `provider::text::shout`, which refuses an empty string.
struct WithProvider(Variables);

impl Scope for WithProvider {
    fn resolve(&self, reference: &Traversal) -> Result<(Value, usize), Problem> {
        self.0.resolve(reference)
    }

    fn environment(&self) -> &Environment {
        &self.0.environment
    }

    fn provider_function(&self, _: &ProviderCall) -> Result<Arc<Function>> {
        let parameters = vec![Parameter { ty: Type::String, ..Parameter::default() }];
        Ok(Function { parameters, returns: Type::String, ..Function::default() }.into())
    }

    fn call_provider_function(&self, _: &ProviderCall, arguments: Vec<Value>) -> Result<Value> {
        assert!(arguments[0].marks().is_empty());
        match arguments[0].as_str().unwrap() {
            "" => Err(failure!("nothing to shout")),
            text => Ok(format!("{text}!").into()),
        }
    }
}

#[test]
fn a_provider_sees_only_known_plain_converted_arguments() {
    let scope = WithProvider(scope([("later", Value::DYNAMIC)]));
    let results = evaluate(&expr("[for x in [1, sensitive(1), later] : provider::text::shout(x)]"), &scope);
    assert_eq!(results.unwrap().to_string(), r#"["1!","[secret]","[unknown]"]"#);
    let refused = evaluate(&expr(r#"provider::text::shout("")"#), &scope).unwrap_err();
    assert_eq!(listed(&refused), "main.tf:1: `provider::text::shout`: the call failed: nothing to shout");
}
