use insta::assert_snapshot;
use itertools::Itertools;
use plumb_core::Source;
use plumb_hcl_lang::{Body, MAX_NESTING, evaluate, evaluate_constant, parse_expression, parse_file};
use proptest::{prelude::*, test_runner::RngSeed};

use crate::{body, expr, listed, scope};

fn problems(name: &str, text: &str) -> String {
    let mut problems = Vec::new();
    parse_file(&Source::new(name, text), &mut problems);
    listed(&problems)
}

fn references(body: &Body) -> String {
    body.references().iter().join(" ")
}

#[test]
fn every_syntax_error_is_reported_in_one_run() {
    let text = r#"resource "a" "b" {
  one = 1 +
  two = [1,
    2 3]
  three = 'x'
  fine = <<E
  } not the end
E
  inner {
    four = "open
    fine = 1
    fine = 2
  }
}
five = "\d"
six = "%{ if a }"
locals {
"#;
    assert_snapshot!(problems("main.tf", text), @r"
    main.tf:2: expected an expression, but the line ends
    main.tf:4: expected `,` or `]`
    main.tf:5: expected an expression; strings go between straight double quotes
    main.tf:10: this string is not closed on its line (write `\n` for a new line, or use a heredoc)
    main.tf:12: `fine` is already set at main.tf:11
    main.tf:15: this is not a valid escape (for a backslash, write `\\`)
    main.tf:16: this directive has no `%{ endif }`
    main.tf:17: this block is never closed (add a `}`)
    ");
}

#[test]
fn a_byte_order_mark_crlf_and_comments_change_nothing() {
    let text = "\u{feff}# one\r\nзона /* two */ = [ // three\r\n  1,\r\n]\r\nblock \"a\" b { c = 2 }\r\n";
    let body = body("main.tf", text);
    assert_eq!(evaluate_constant(&body.attribute("зона").unwrap().expr).unwrap().to_string(), "[1]");
    assert_eq!(body.blocks[0].labels.join(" "), "a b");
}

#[test]
fn nesting_past_the_limit_is_refused_and_nesting_within_it_works() {
    let forms = [
        ("[", "]"),
        ("{a=", "}"),
        ("-", ""),
        ("abs(", ")"),
        ("try(", ")"),
        ("\"${", "}\""),
        ("true?1:", ""),
        ("[for x in [1]:", "]"),
        ("\"%{if true}${", "}%{endif}\""),
    ];
    for (open, close) in forms {
        let nested =
            |depth| Source::new("main.tf", format!("{}1{}", open.repeat(depth), close.repeat(depth)));
        assert!(
            parse_expression(&nested(100_000)).unwrap_err().message.contains("nested more than"),
            "{open}"
        );
        let deepest =
            (1..=MAX_NESTING).rev().find_map(|depth| parse_expression(&nested(depth)).ok()).unwrap();
        assert!(evaluate(&deepest, &scope([])).is_ok(), "{open}");
    }
    assert!(problems("main.tf", &"a {\n".repeat(100_000)).contains("nested more than"));
    assert!(
        problems("main.tf.json", &("[".repeat(10_000) + &"]".repeat(10_000))).contains("nested more than")
    );
}

#[test]
fn long_chains_are_not_nesting() {
    let sum = expr(&vec!["1"; 50_000].join(" + "));
    assert_eq!(evaluate_constant(&sum).unwrap().as_i64(), Some(50_000));
}

#[test]
fn references_leave_out_what_loops_and_dynamic_blocks_bind() {
    let native = r#"
        a = [for k, v in var.m : "${k}${v.x}${local.y["z"][0]}" if aws_vpc.main[count.index].id]
        b = { key = provider::aws::east::arn_parse(var.arn) }
        dynamic "rule" {
          for_each = rule.outer
          content {
            dynamic "port" {
              for_each = rule.value
              iterator = it
              content { n = it.value + port.free }
            }
          }
        }
    "#;
    let native = body("main.tf", native);
    assert_eq!(
        references(&native),
        r#"var.m local.y["z"][0] aws_vpc.main count.index var.arn rule.outer port.free"#
    );
    assert_eq!(native.provider_calls()[0].alias.as_deref(), Some("east"));

    let json = r#"{"//": "${not.this}", "outer": {"dynamic": {"rule":
        {"for_each": "${var.rules}", "content": {"n": "${rule.value + local.one}"}}}}}"#;
    assert_eq!(references(&body("main.tf.json", json)), "var.rules local.one");
}

#[test]
fn json_properties_become_blocks_once_their_kind_is_known() {
    let text = r#"{"resource": {"a": {"x": {"n": 1}, "y": [{"n": 2}]}},
        "resource": [{"b": {"z": {"depends_on": ["a.x"], "text": "${1 + 1}"}}}],
        "variable": {"v": 3}}"#;
    let mut problems = Vec::new();
    let file = body("main.tf.json", text).with_blocks(&[("resource", 2), ("variable", 1)], &mut problems);
    assert_eq!(listed(&problems), "main.tf.json:3: expected a JSON object");
    assert_eq!(file.blocks.iter().map(|block| block.labels.join(".")).join(" "), "a.x a.y b.z v");
    let [depends_on, text] = &file.blocks[2].body.attributes[..] else { panic!() };
    assert_eq!(depends_on.expr.as_list().unwrap()[0].as_traversal().unwrap().to_string(), "a.x");
    assert_eq!(evaluate(&text.expr, &scope([])).unwrap().as_i64(), Some(2));
    assert_eq!(evaluate_constant(&text.expr).unwrap().as_str(), Some("${1 + 1}"));
}

#[test]
fn broken_json_names_its_line() {
    assert!(problems("a.tf.json", "{\n\"é\": 1,\n}").starts_with("a.tf.json:3: this is not valid JSON"));
}

#[test]
fn an_override_replaces_every_block_of_a_kind() {
    let base = body("main.tf", "a = x.a\nb = x.b\nrule { n = x.c }\ndynamic \"rule\" { for_each = x.d }\n");
    let merged = base.overridden_by(&body("override.tf.json", r#"{"b": "${y.b}", "rule": {"n": "${y.c}"}}"#));
    assert_eq!(references(&merged), "x.a y.b y.c");
}

const TOKENS: &str = "a|1|é| |\n|\r|=|{|}|[|]|(|)|\"|${|%{|~|<<-E\n|E|\\|u|.|*|,|:|?|...|=>|for a in |if |endif|\
    endfor|else|/*|*/|#|-|::|&&|null|a = |e|$|<<";

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 20_000,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn any_text_gives_a_body_or_problems_with_places(
        tokens in prop::collection::vec(prop::sample::select(TOKENS.split('|').collect_vec()), 0..14),
    ) {
        let (text, mut problems) = (format!("x = {}", tokens.concat()), Vec::new());
        let body = parse_file(&Source::new("main.tf", &*text), &mut problems);
        prop_assert!(!body.attributes.is_empty() || !problems.is_empty());
        for attribute in &body.attributes {
            problems.extend(evaluate(&attribute.expr, &scope([])).err().unwrap_or_default());
        }
        for problem in problems {
            prop_assert!(text.get(problem.place.unwrap().range).is_some());
        }
    }
}

#[test]
fn a_character_that_cannot_be_seen_is_named() {
    for (text, name) in
        [("a =\u{a0}1", "no-break space"), ("a\0 \0=\0", "UTF-16"), ("a {\rb = 1\r}", "carriage return")]
    {
        let mut problems = Vec::new();
        parse_file(&Source::new("main.tf", text), &mut problems);
        assert!(problems[0].message.contains(name), "{}", problems[0].message);
    }
}
