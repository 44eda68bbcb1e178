//! A short expression cannot ask for more than a machine has.

use plumb_cty::{Type, Value};

use crate::{scope, shown};

#[test]
fn what_would_be_too_large_is_refused_before_it_is_built() {
    let megabyte = Value::from("a\n".repeat(1 << 19));
    let many = Value::list(Type::Number, (0..20_000usize).map(Value::from));
    let scope = scope([("text", megabyte), ("many", many)]);
    let doubled = (0..40).fold("[1]".to_owned(), |inner, _| format!("[for a in {inner} : [a, a]]"));
    for (text, limit) in [
        ("indent(1000, text)", "256 MiB"),
        (r#"replace(text, "a", text)"#, "256 MiB"),
        ("join(text, range(1000))", "256 MiB"),
        ("setproduct(many, many)", "1 GiB"),
        ("[for a in many : many]", "1 GiB"),
        (&*format!("concat({})", "many, ".repeat(1000)), "1 GiB"),
        (&*doubled, "1 GiB"),
        ("try([for a in many : many], [])", "1 GiB"),
        ("can(indent(1000, text))", "256 MiB"),
        (r#"can(templatestring("$${indent(1000, a)}", {a = text}))"#, "256 MiB"),
    ] {
        let shown = shown(text, &scope);
        assert!(
            shown.starts_with("main.tf:1: ") && shown.ends_with(&format!("the limit of {limit}")),
            "{text}: {shown}"
        );
    }
}
