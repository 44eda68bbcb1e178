use std::collections::BTreeMap;

use plumb_core::{Problem, Text};
use plumb_cty::{Marks, Type, TypeExt, Value};

use super::Evaluator;
use crate::{
    Expr, limits,
    syntax::{For, Loop},
};

/// A loop that has found this many faults will find no others worth their memory.
const MOST_PROBLEMS: usize = 100_000;

/// What a `for` expression has made so far.
#[derive(Default)]
struct Gathered {
    items: Vec<Value>,
    groups: BTreeMap<Text, Vec<Value>>,
    marks: Marks,
    size: usize,
    is_unknown: bool,
}

impl Evaluator<'_> {
    /// The value of an expression that is to be looped over. It is unknown after a problem.
    pub fn collection(&mut self, expr: &Expr, role: &str) -> Value {
        let collection = self.required(expr, &Type::Dynamic, role);
        if collection.ty().is_primitive() {
            let found = collection.ty().describe();
            return self.fail(&expr.place, format!("{role} must be a list, set or map, not a {found}"));
        }
        collection
    }

    /// Runs `visit` with the loop's names bound to each member, and gives the collection. That is unknown
    /// if the loop was given up.
    pub(super) fn iterate(&mut self, head: &Loop, visit: &mut dyn FnMut(&mut Self)) -> Value {
        let collection = self.collection(&head.collection, "the value to loop over");
        let (outer, known_problems) = (self.locals.len(), self.problems.len());
        self.allows_loop(&collection, &head.collection.place);
        let is_complete = self.reticently(!collection.marks().is_empty(), |this| {
            for (key, value) in collection.pairs() {
                if this.excess.is_some() || this.problems.len() > known_problems + MOST_PROBLEMS {
                    return false;
                }
                this.locals.extend(head.key.clone().map(|name| (name, key)));
                this.locals.push((head.value.clone(), value.clone()));
                visit(this);
                this.locals.truncate(outer);
            }
            true
        });
        if is_complete { collection } else { Value::DYNAMIC.marked(collection.marks()) }
    }

    pub(super) fn comprehension(&mut self, each: &For) -> Value {
        let mut gathered = Gathered::default();
        let collection = self.iterate(&each.head, &mut |this| this.gather(each, &mut gathered));
        let result = if gathered.is_unknown || !collection.is_known() {
            Value::DYNAMIC
        } else if each.key.is_none() {
            Value::tuple(gathered.items)
        } else {
            let entry = |mut values: Vec<Value>| {
                if each.groups { Value::tuple(values) } else { values.swap_remove(0) }
            };
            Value::object(gathered.groups.into_iter().map(|(key, values)| (key, entry(values))))
        };
        result.marked(gathered.marks | collection.marks())
    }

    /// The value of the next member of a collection that has reached `size`.
    fn member(&mut self, expr: &Expr, size: &mut usize) -> Value {
        let value = self.value(expr);
        *size += value.size();
        self.allows(limits::collection(*size), &expr.place);
        value
    }

    fn gather(&mut self, each: &For, gathered: &mut Gathered) {
        if let Some(condition) = &each.condition {
            let condition = self.required(condition, &Type::Bool, "the condition");
            gathered.marks |= condition.marks();
            gathered.is_unknown |= !condition.is_known();
            if condition.as_bool() != Some(true) {
                return;
            }
        }
        let Some(key_expr) = &each.key else {
            return gathered.items.push(self.member(&each.value, &mut gathered.size));
        };
        let key = self.required(key_expr, &Type::String, "the key");
        gathered.marks |= key.marks();
        let Some(name) = key.as_text() else {
            gathered.is_unknown = true;
            return;
        };
        let group = gathered.groups.entry(name.clone()).or_default();
        gathered.size += name.len();
        group.push(self.member(&each.value, &mut gathered.size));
        if group.len() == 2 && !each.groups {
            let which = if self.may_quote(gathered.marks) {
                format!("the key `{name}`")
            } else {
                "one key".to_owned()
            };
            let problem = Problem::error(format!("two elements give {which}"));
            self.report(problem.with_hint("to group them, put `...` after the value"), &key_expr.place);
        }
    }
}
