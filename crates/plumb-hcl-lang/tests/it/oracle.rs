//! The same expressions, evaluated here and by `tofu`.

use std::{fs, path::PathBuf, process::Command};

use itertools::Itertools;
use plumb_core::{Map, Value as Core};
use plumb_cty::{Type, Value, from_core, json, to_core_plain};
use plumb_hcl_lang::{Environment, TypeConstraint, Variables, evaluate, evaluate_constant};
use tempfile::TempDir;

use crate::{expr, listed, scope};

struct Tofu {
    program: PathBuf,
    folder: TempDir,
}

impl Tofu {
    fn new() -> Option<Self> {
        let program = plumb_testkit::find("tofu")
            .or_else(|| Some(plumb_testkit::conda(&["opentofu=1.11.5"])?.join("bin/tofu")))?;
        let folder = tempfile::tempdir().unwrap();
        let files = [
            ("data/hello.txt", "¡hola!\r\n"),
            ("data/echo.tftpl", "${value}"),
            ("data/deep/er/a.txt", ""),
            ("data/deep/b.csv", ""),
        ];
        plumb_testkit::write_files(folder.path(), &files);
        Some(Self { program, folder })
    }

    fn write(&self, name: &str, text: &str) {
        fs::write(self.folder.path().join(name), text).unwrap();
    }

    fn run(&self, arguments: &str) -> Vec<u8> {
        let output = Command::new(&self.program)
            .args(arguments.split(' '))
            .current_dir(&self.folder)
            .output()
            .unwrap();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        output.stdout
    }

    fn scope(&self, planning: bool) -> Variables {
        Variables { environment: Environment::new(self.folder.path(), planning), ..scope([]) }
    }

    /// The value of each expression, or `None` where it fails.
    fn values(&self, preamble: &str, cases: &[String]) -> Vec<Option<Value>> {
        let attempts = cases.iter().map(|case| format!("try([{case}\n], [])")).join(",\n");
        self.write("main.tf", &format!("{preamble}\noutput \"all\" {{\nvalue = [{attempts}]\n}}\n"));
        self.run("apply -auto-approve -no-color");
        let state = json::parse(&fs::read(self.folder.path().join("terraform.tfstate")).unwrap()).unwrap();
        let all = from_core(state.get("outputs").unwrap().get("all").unwrap(), &Type::Dynamic).unwrap();
        all.members().map(|attempt| attempt.members().next().cloned()).collect()
    }

    fn agrees_on(&self, cases: &[String]) {
        let scope = self.scope(false);
        compare(
            cases,
            self.values("", cases),
            cases.iter().map(|case| evaluate(&expr(&format!("{case}\n")), &scope).ok()),
        );
    }
}

fn compare<T: PartialEq + std::fmt::Debug>(cases: &[String], theirs: Vec<T>, ours: impl Iterator<Item = T>) {
    assert_eq!(theirs.len(), cases.len());
    let differences = itertools::izip!(cases, theirs, ours).filter(|(_, theirs, ours)| theirs != ours);
    let report = differences
        .map(|(case, theirs, ours)| format!("{case}\n  tofu: {theirs:?}\n  ours: {ours:?}"))
        .join("\n");
    assert!(report.is_empty(), "{report}");
}

#[test]
fn operators_templates_and_functions_agree() {
    let Some(tofu) = Tofu::new() else { return };
    tofu.agrees_on(&include_str!("known.txt").lines().map(String::from).collect_vec());
}

#[test]
fn types_unify_alike() {
    let Some(tofu) = Tofu::new() else { return };
    let values = r#"null 1 "a" true [] [1] ["a",1] [[1]] {} {a=1} {a="x",b=1} {a=[1]} {a=null} [null] [{a=1}]
        tolist([1]) toset(["a"]) tomap({a=1}) tomap({})"#;
    let pairs = values.split_whitespace().cartesian_product(values.split_whitespace());
    tofu.agrees_on(
        &pairs.flat_map(|(a, b)| [format!("true ? {a} : {b}"), format!("tolist([{a}, {b}])")]).collect_vec(),
    );
}

#[test]
fn heredocs_lose_the_same_indentation() {
    let Some(tofu) = Tofu::new() else { return };
    let lines = [
        "  a\n",
        "    b ${1}\n",
        " \n",
        "\n",
        "${2}\n",
        "\tc\r\n",
        "  %{ if true ~}\n   d\n  %{~ endif }\n",
        "  ${3 ~}\n",
    ];
    let bodies = std::iter::repeat_n(lines, 3).multi_cartesian_product().map(|lines| lines.concat());
    tofu.agrees_on(&bodies.map(|body| format!("<<-END\n{body}  END")).collect_vec());
}

#[test]
fn arithmetic_agrees_to_the_last_digit() {
    let Some(tofu) = Tofu::new() else { return };
    let mut random = fastrand::Rng::with_seed(1);
    let mut number = || format!("{}e{}", random.i32(1..9999), random.i32(-25..25));
    let operators = "+-*/%".chars().cartesian_product("+-*/".chars()).cycle().take(200);
    tofu.agrees_on(
        &operators
            .map(|(a, b)| format!("tostring({} {a} {} {b} -{})", number(), number(), number()))
            .collect_vec(),
    );
}

#[test]
fn gzip_and_yaml_agree_to_the_byte() {
    let Some(tofu) = Tofu::new() else { return };
    let mut random = fastrand::Rng::with_seed(1);
    let words =
        ["word ", "word ", "other ", " ", "\n", "é", "😀", "\t", "\"", "a-rather-long-run-of-letters", ": "];
    let mut cases = Vec::new();
    for (index, length) in
        [0, 1, 3, 8, 20, 60].into_iter().cycle().take(120).chain([2_000, 60_000]).enumerate()
    {
        let choices = random.usize(1..=words.len());
        let word = |_| {
            if random.u8(..8) == 0 {
                random.u16(..).to_string()
            } else {
                words[random.usize(..choices)].to_owned()
            }
        };
        tofu.write(&format!("text{index}"), &(0..length).map(word).collect::<String>());
        let text = format!("file(\"text{index}\")");
        cases.push(format!("sha1(base64gzip({text}))"));
        cases.extend(
            (length < 100).then(|| format!("yamlencode({{ a = [{text}, {{ ({text}) = [[], {text}] }}] }})")),
        );
    }
    tofu.agrees_on(&cases);
}

#[test]
fn defaults_of_optional_attributes_agree() {
    let Some(tofu) = Tofu::new() else { return };
    let cases = [
        ("object({ a = optional(string), b = optional(number, 2) })", "{ b = null, extra = 1 }"),
        ("object({ a = optional(object({ b = optional(string, 1) }), {}) })", "{}"),
        ("object({ a = optional(object({ b = optional(string, 1) })) })", "{}"),
        ("list(object({ a = optional(list(string), []) }))", "[{}, null, { a = [1] }]"),
        ("map(object({ a = optional(any) }))", "{ x = {}, y = { a = 1 }, z = { a = \"s\" } }"),
        ("map(object({ a = optional(any, {}) }))", "{ x = {}, y = { a = { k = 1 } } }"),
        ("list(object({ a = optional(list(any), []) }))", "[{}, { a = [1] }]"),
        ("map(object({ a = optional(map(any)) }))", "{ x = {}, y = { a = { k = 1 } } }"),
        ("set(object({ a = optional(bool, true) }))", "[{}, { a = true }]"),
        ("tuple([object({ a = optional(number, 1) }), any])", "[{}, null]"),
        ("map(object({ a = optional(string, \"x\") }))", "{}"),
        ("list(object({ a = optional(string) }))", "null"),
        ("map(any)", "{ x = { a = 1 }, y = { b = \"s\" } }"),
        ("map(list(any))", "{ x = [], y = [1], z = [\"s\"] }"),
        ("list", "[1, \"a\"]"),
    ];
    let variables = cases
        .iter()
        .enumerate()
        .map(|(n, (ty, value))| format!("variable \"v{n}\" {{\ntype = {ty}\ndefault = {value}\n}}"));
    let theirs = tofu.values(
        &variables.format("\n").to_string(),
        &(0..cases.len()).map(|n| format!("var.v{n}")).collect_vec(),
    );
    let ours = cases.map(|(ty, value)| {
        TypeConstraint::parse(&expr(ty)).unwrap().apply(&evaluate_constant(&expr(value)).unwrap()).ok()
    });
    compare(&cases.map(|(ty, value)| format!("{ty}: {value}")), theirs, ours.into_iter());
}

const LOCALS: [(&str, &str); 14] = [
    ("some_text", "timestamp()"),
    ("some_number", "length(timestamp())"),
    ("some_bool", r#"timestamp() == "x""#),
    ("some_list", r#"split(",", timestamp())"#),
    ("some_map", r#"zipmap(split(",", timestamp()), tolist(["a"]))"#),
    ("some_object", r#"timestamp() == "x" ? { a = 1 } : { a = 2 }"#),
    ("some_tuple", r#"timestamp() == "x" ? [1] : [2]"#),
    ("anything", "jsondecode(timestamp())"),
    ("secret", r#"sensitive("a")"#),
    ("secret_number", "sensitive(1)"),
    ("secret_list", r#"sensitive(["a"])"#),
    ("secret_object", r#"sensitive({ a = "a" })"#),
    ("list_with_secret", r#"["b", sensitive("a")]"#),
    ("object_with_secret", r#"{ a = sensitive("a"), b = "b" }"#),
];

#[test]
fn a_plan_has_the_same_unknown_and_sensitive_parts() {
    let Some(tofu) = Tofu::new() else { return };
    let cases = include_str!("planned.txt").lines().map(String::from).collect_vec();
    let locals = LOCALS.map(|(name, text)| format!("{name} = {text}")).join("\n");
    let resource = |(n, case)| format!("resource terraform_data r{n:04} {{ triggers_replace = [{case}] }}\n");
    let resources: String = cases.iter().enumerate().map(resource).collect();
    tofu.write("main.tf", &format!("locals {{\n{locals}\n}}\n{resources}"));
    tofu.run("plan -out=plan -no-color");
    let plan = json::parse(&tofu.run("show -json plan")).unwrap();
    let theirs = plan.get("resource_changes").unwrap().as_list().unwrap().iter().map(|resource| {
        let parts = ["after", "after_unknown", "after_sensitive"]
            .map(|key| resource.get("change")?.get(key)?.get("triggers_replace"));
        planned_value(parts).to_string()
    });
    let mut scope = tofu.scope(true);
    let locals = Value::object(LOCALS.map(|(name, text)| (name, evaluate(&expr(text), &scope).unwrap())));
    scope.values.insert("local".into(), locals);
    let ours = cases.iter().map(|case| match evaluate(&expr(&format!("[{case}]")), &scope) {
        Ok(value) => to_core_plain(&value).to_string(),
        Err(problems) => listed(&problems),
    });
    compare(&cases, theirs.collect(), ours);
}

/// Joins a plan's three parallel trees: the value, what is unknown, and what is sensitive.
fn planned_value(parts: [Option<&Core>; 3]) -> Core {
    match parts {
        [_, _, Some(Core::Bool(true))] => Core::Null.into_secret(),
        [_, Some(Core::Bool(true)), _] => Core::UNKNOWN,
        [Some(Core::List(items)), ..] => Core::list(
            (0..items.len()).map(|index| planned_value(parts.map(|part| part?.as_list()?.get(index)))),
        ),
        [Some(Core::Map(_)), ..] => {
            let keys = parts.into_iter().flatten().filter_map(Core::as_map).flat_map(Map::keys);
            keys.map(|key| (key.clone(), planned_value(parts.map(|part| part?.get(key)))))
                .collect::<Map>()
                .into()
        }
        [value, ..] => value.cloned().unwrap_or_default(),
    }
}
