//! `variable`, `output` and `check` blocks.

use plumb_core::Text;
use plumb_cty::{Marks, Type, Value};
use plumb_hcl_lang::{Block, Expr, Traversal, TypeConstraint, evaluate_constant};

use super::{
    Condition,
    reader::{Reader, optional},
};

/// A variable cannot have the name of a module call's own argument.
const RESERVED: [&str; 8] =
    ["source", "version", "providers", "count", "for_each", "lifecycle", "depends_on", "locals"];

pub(crate) struct Variable {
    pub name: Text,
    pub description: Option<Text>,
    pub constraint: TypeConstraint,
    /// Whether text from the environment or the command line is the value itself, and not an expression.
    pub takes_text: bool,
    /// Already converted.
    pub default: Option<Value>,
    pub nullable: bool,
    pub marks: Marks,
    pub deprecated: Option<Text>,
    pub validations: Vec<Condition>,
}

pub(crate) struct Output {
    pub name: Text,
    pub description: Option<Text>,
    pub value: Expr,
    pub marks: Marks,
    pub deprecated: Option<Text>,
    pub depends_on: Vec<Traversal>,
    pub preconditions: Vec<Condition>,
}

impl Reader<'_> {
    pub fn variable(&mut self, Block { labels, mut body, place, .. }: Block) -> Variable {
        let name = labels[0].clone();
        if RESERVED.contains(&&*name) {
            self.fail(&place, format!("`{name}` is reserved, and cannot be the name of a variable"));
        }
        let written = optional(&mut body, "type");
        let constraint =
            written.and_then(|ty| TypeConstraint::parse(&ty).map_err(|all| self.problems.extend(all)).ok());
        let takes_text =
            constraint.as_ref().is_none_or(|c| matches!(c.ty, Type::String | Type::Number | Type::Bool));
        let constraint = constraint.unwrap_or_default();
        let nullable = self.flag(&mut body, "nullable").unwrap_or(true);
        let default =
            optional(&mut body, "default").map(|expr| self.default_value(&expr, &constraint, nullable));
        let variable = Variable {
            description: self.text(&mut body, "description"),
            marks: self.marks(&mut body),
            deprecated: self.text(&mut body, "deprecated"),
            validations: self.conditions(&mut body, "validation"),
            name,
            constraint,
            takes_text,
            default,
            nullable,
        };
        let known = [
            "type",
            "default",
            "description",
            "nullable",
            "sensitive",
            "ephemeral",
            "deprecated",
            "validation",
        ];
        self.finish(body, &known);
        variable
    }

    fn default_value(&mut self, expr: &Expr, constraint: &TypeConstraint, nullable: bool) -> Value {
        let value =
            evaluate_constant(expr).map_err(|all| self.problems.extend(all)).unwrap_or(Value::DYNAMIC);
        if value.is_null() && !nullable {
            self.fail(&expr.place, "the default cannot be null, since the variable is not `nullable`");
        }
        constraint.apply(&value).unwrap_or_else(|mismatch| {
            self.fail(&expr.place, format!("the default does not fit the variable's type: {mismatch}"));
            Value::DYNAMIC
        })
    }

    pub fn output(&mut self, Block { labels, mut body, .. }: Block) -> Option<Output> {
        let description = self.text(&mut body, "description");
        let value = self.required(&mut body, "value");
        let (marks, deprecated) = (self.marks(&mut body), self.text(&mut body, "deprecated"));
        let (depends_on, preconditions) =
            (self.depends_on(&mut body), self.conditions(&mut body, "precondition"));
        let known =
            ["value", "description", "sensitive", "ephemeral", "deprecated", "depends_on", "precondition"];
        self.finish(body, &known);
        Some(Output {
            name: labels[0].clone(),
            description,
            value: value?,
            marks,
            deprecated,
            depends_on,
            preconditions,
        })
    }

    pub fn assertions(&mut self, Block { mut body, place, .. }: Block) -> Vec<Condition> {
        if !body.blocks.iter().any(|block| &*block.kind == "assert") {
            self.fail(&place, "a `check` block needs an `assert` block");
        }
        let assertions = self.conditions(&mut body, "assert");
        self.finish(body, &["assert", "data"]);
        assertions
    }

    fn marks(&mut self, body: &mut plumb_hcl_lang::Body) -> Marks {
        let mut mark = |name, mark| if self.flag(body, name) == Some(true) { mark } else { Marks::NONE };
        mark("sensitive", Marks::SENSITIVE) | mark("ephemeral", Marks::EPHEMERAL)
    }
}
