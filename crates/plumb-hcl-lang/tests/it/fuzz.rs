//! Damaged files, and every function with any arguments, give a value or problems that can be shown.

use plumb_core::{Problem, Source};
use plumb_cty::{Marks, Type, TypeExt, Value};
use plumb_hcl_lang::{Body, Environment, TypeConstraint, Variables, evaluate, parse_expression, parse_file};
use plumb_testkit::{Rng, fuzz_drawn, fuzz_json, fuzz_text};

use crate::{expr, scope};

const FILE: &str = r#"
# comment
resource "a" "é" {
  count = u ? 1 : 0 // more
  list  = [for i, x in ["a", s] : "${i}-%{ if x != "" ~} ${x}%{ else }\u00e9%{ endif }" if x != null]
  map   = { for k, v in { a = 1, (s) = 2 } : k => v... }
  text  = <<-EOT
      one ${u.a[*].b.0}
    %{~ for x in l }$${x}%{ endfor }
    EOT
  type  = object({ a = optional(list(string), ["x"]), b = tuple([any]) })
  dynamic "rule" { for_each = max([1, -2.5e1]...) /* why */ }
}
"#;

const JSON: &str = r#"{"resource": {"a": {"b": [{"count": "${1 + 1}", "//": "", "m": {"${s}": [null, 1.5, "%{if true}é%{endif}"]}}]}}}"#;

#[rustfmt::skip]
const ARGUMENTS: &[&str] = &[
    "null", "true", "u", "s", "l", "t", "0", "1", "-1", "2", "16", "0.5", "-0", "33", "128", "1e30", "1e-30", "1e400", "1/0", "1/3",
    "9223372036854775807", "-9223372036854775808", r#""""#, r#""a""#, r#""é日本🦀""#, r#""1""#, r#""a,b\n1,2\n""#, r#""/(a)|$/""#,
    r#""%s %5.2f %[1]v""#, r#""%d""#, r#""%.0g""#, r#""10.0.0.0/8""#, r#""::/0""#, r#""9999-12-31T23:59:59-23:59""#, r#""-2562047h""#,
    r#""YY h""#, r#""UTF-16""#, r#""/v8A""#, r#""$${a}""#, r#""a: &x [1]\nb: *x""#, "[]", "{}", "[null]", "[[]]", r#"["a", "b"]"#,
    r#"[1, "a", [true]]"#, "[u, s]", "[t]", "{a = 1}", r#"{a = ["b"], b = [t]}"#, "{a = null, b = {}}", "toset([t, s])", "toset([])",
    "tolist([[1], [2]])", "tomap({a = [1]})", "tostring(null)", "tolist(null)", "[toset([1]), tolist([])]", "[{a = 1}, {b = u}]",
];

/// Functions read files only in an empty folder, and a preview makes no slow hash.
fn variables(folder: &tempfile::TempDir) -> Variables {
    let secret = Value::from("hush").marked(Marks::SENSITIVE);
    let unknowns = [
        ("u", Value::DYNAMIC),
        ("t", Value::unknown(Type::String)),
        ("l", Value::unknown(Type::list(Type::String))),
    ];
    Variables {
        environment: Environment::new(folder.path(), true),
        ..scope(unknowns.into_iter().chain([("s", secret)]))
    }
}

fn show(problems: &[Problem]) {
    for problem in problems.iter().take(2) {
        assert!(problem.place.is_some() && problem.render().starts_with(&problem.message));
    }
}

fn evaluates(text: &str, scope: &Variables) -> bool {
    let parsed = parse_expression(&Source::new("main.tf", text)).map_err(|problem| vec![problem]);
    let outcome = parsed.and_then(|expr| evaluate(&expr, scope)).inspect_err(|problems| show(problems));
    outcome.is_ok_and(|value| !value.to_string().is_empty())
}

fn visit(body: &Body, scope: &Variables) {
    for attribute in &body.attributes {
        let _ = (
            attribute.expr.references(),
            attribute.expr.as_address(),
            TypeConstraint::parse(&attribute.expr),
        );
        show(&evaluate(&attribute.expr, scope).err().unwrap_or_default());
    }
    body.blocks.iter().for_each(|block| visit(&block.body, scope));
}

#[test]
fn files() {
    let folder = tempfile::tempdir().unwrap();
    let scope = variables(&folder);
    let parses = |name: &str, text: &str| {
        let mut problems = Vec::new();
        visit(
            &parse_file(&Source::new(name, text), &mut problems)
                .with_blocks(&[("resource", 2)], &mut problems),
            &scope,
        );
        show(&problems);
        problems.is_empty()
    };
    fuzz_text(500, &[FILE.to_owned(), FILE.replace('\n', "\r\n")], |text| parses("main.tf", text));
    fuzz_json(500, &[JSON], |text| parses("main.tf.json", text));
}

#[test]
fn expressions() {
    let folder = tempfile::tempdir().unwrap();
    let scope = variables(&folder);
    let seeds: Vec<&str> = include_str!("known.txt").lines().collect();
    // A path could lead out of the folder.
    fuzz_text(3_000, &seeds, |text| !text.contains("file") && evaluates(text, &scope));
}

#[test]
fn every_function_with_any_arguments() {
    let folder = tempfile::tempdir().unwrap();
    let scope = variables(&folder);
    let manual = include_str!("../../../../docs/hcl-language.md");
    let table = manual.split("## ").find(|section| section.starts_with("Functions")).unwrap();
    let rows = table.lines().filter(|line| line.starts_with('|'));
    let names: Vec<&str> = rows.flat_map(|row| row.split('`').skip(1).step_by(2)).collect();
    assert!(names.len() > 100);
    let call = |rng: &mut Rng| {
        let name = names[rng.usize(..names.len())];
        let choices: Vec<_> =
            ARGUMENTS.iter().filter(|text| !name.contains("file") || !text.starts_with("\"/")).collect();
        let count = [0, 1, 1, 1, 2, 2, 2, 3, 3, 4][rng.usize(..10)];
        let arguments: Vec<&str> = (0..count).map(|_| *choices[rng.usize(..choices.len())]).collect();
        format!("{name}({})", arguments.join(", "))
    };
    fuzz_drawn(5_000, call, |text| evaluates(text, &scope));
}

#[test]
fn what_is_encoded_is_decoded() {
    let trips = [
        "base64gunzip(base64gzip(text))",
        "jsondecode(jsonencode(text))",
        "yamldecode(yamlencode([text]))[0]",
    ]
    .map(expr);
    fuzz_text(300, &[FILE.repeat(3), "a: 'b' # c\n".to_owned(), "ab".repeat(600)], |text| {
        // The manual lists these as a difference: they end a line only in the YAML that OpenTofu reads.
        let trips = if text.contains(['\u{2028}', '\u{2029}']) { &trips[..2] } else { &trips[..] };
        let text = Value::from(text);
        let scope = scope([("text", text.clone())]);
        for trip in trips {
            assert!(evaluate(trip, &scope).is_ok_and(|value| value == text), "{}", trip.source_text());
        }
        true
    });
}
