//! Function calls, and the four functions that need the evaluator themselves: `try`, `can`,
//! `templatefile` and `templatestring`.

use plumb_core::{Place, Problem, Source};
use plumb_cty::{Marks, Type, TypeExt, Value};

use super::Evaluator;
use crate::{
    Expr, ProviderCall, Scope,
    functions::{self, Arguments, Fault, Parameter, Signature},
    is_identifier, parse_template,
    syntax::Call,
};

/// Each call of a template counts as this many levels of evaluation, for the stack that it takes.
const TEMPLATE_DEPTH: usize = 3;

/// The arguments of a call, each with its place.
struct Given<'a> {
    name: &'a str,
    values: Vec<Value>,
    exprs: &'a [Expr],
    place: &'a Place,
}

impl Given<'_> {
    fn marks(&self) -> Marks {
        self.values.iter().map(Value::deep_marks).collect()
    }
}

impl Evaluator<'_> {
    pub(super) fn call(&mut self, call: &Call, place: &Place) -> Value {
        let Some(scope) = self.scope else {
            return self.fail(place, "functions cannot be called here");
        };
        let name = call.name.strip_prefix("core::").unwrap_or(&call.name);
        if matches!(name, "try" | "can") {
            return self.attempt(name, call, place);
        }
        let before = self.problems.len();
        let arguments = self.arguments(call);
        let values = match arguments {
            Ok(values) if self.problems.len() == before => values,
            Ok(_) => return Value::DYNAMIC,
            Err(marks) => return Value::DYNAMIC.marked(marks),
        };
        let given = Given { name, values, exprs: &call.arguments, place };
        let result = match (name, call.of_provider(place)) {
            (_, Some(provider)) => call_provider(scope, &provider, &given.values),
            ("templatefile" | "templatestring", _) => self.include(scope, &given),
            _ => match functions::find(name) {
                Some(function) => function.call(&given.values, scope.environment()),
                None => return self.report(no_such_function(name), place),
            },
        };
        result.unwrap_or_else(|fault| self.fault(fault, &given))
    }

    /// Gives only marks if the number of arguments is not known.
    fn arguments(&mut self, call: &Call) -> Result<Vec<Value>, Marks> {
        let mut values = self.values(&call.arguments);
        if let Some((last, expr)) = values.pop_if(|_| call.expands).zip(call.arguments.last()) {
            if last.is_null() || !(last.ty().is_sequence() || last.ty().is_dynamic()) {
                self.fail(&expr.place, "the value before `...` must be a list, set or tuple");
            }
            let Some(items) = last.as_items() else {
                return Err(values.iter().chain([&last]).map(Value::deep_marks).collect());
            };
            values.extend(items.iter().map(|item| item.clone().marked(last.marks())));
        }
        Ok(values)
    }

    fn fault(&mut self, fault: Fault, given: &Given) -> Value {
        self.allows(fault.excess.map_or(Ok(()), Err), given.place);
        let detail = fault.detail.filter(|_| self.may_quote(given.marks()));
        let detail = detail.map(|detail| format!(": {detail}")).unwrap_or_default();
        let argument = fault.argument.and_then(|index| given.exprs.get(index).or(given.exprs.last()));
        let problem = Problem::error(format!("`{}`: {}{detail}", given.name, fault.message));
        self.report(Problem { hint: fault.hint, ..problem }, argument.map_or(given.place, |expr| &expr.place))
    }

    fn attempt(&mut self, name: &str, call: &Call, place: &Place) -> Value {
        let is_can = name == "can";
        if call.expands || call.arguments.is_empty() || (is_can && call.arguments.len() > 1) {
            let wanted = if is_can { "one expression" } else { "one or more expressions" };
            return self.fail(place, format!("`{name}` takes {wanted}, without `...`"));
        }
        for (position, argument) in call.arguments.iter().enumerate() {
            let is_last = !is_can && position + 1 == call.arguments.len();
            let (value, problems) = self.apart(|this| this.reticently(!is_last, |this| this.value(argument)));
            match (problems.is_empty(), is_can) {
                // What is unknown now may fail once it is known.
                (true, _) if !value.is_wholly_known() => {
                    return if is_can { Value::unknown(Type::Bool) } else { Value::DYNAMIC };
                }
                (true, true) => return true.into(),
                (true, false) => return value,
                (false, _) if is_last => self.problems.extend(problems.into_iter().map(|problem| Problem {
                    message: format!("no argument of `try` succeeded: {}", problem.message),
                    ..problem
                })),
                (false, _) => {}
            }
        }
        if is_can { false.into() } else { Value::DYNAMIC }
    }

    fn include(&mut self, scope: &dyn Scope, given: &Given) -> Result<Value, Fault> {
        // A file is as sensitive as any variable that it is given; a string, as those that it uses.
        let is_file = given.name == "templatefile";
        let signature = Signature::new(
            [functions::STRING, if is_file { functions::ANY } else { functions::ANY.with_marks() }],
            None,
        );
        let Arguments { values, marks, is_unknown } = signature.prepare(&given.values)?;
        let marks = marks | values[1].marks();
        if is_unknown {
            return Ok(Value::DYNAMIC.marked(marks));
        }
        let variables =
            values[1].as_entries().ok_or_else(|| Fault::argument(1, "the variables must be a map"))?;
        if let Some(name) = variables.keys().find(|name| !is_identifier(name)) {
            return Err(Fault::argument(1, "a variable's name is not a valid name").quoting(name));
        }
        let text = values[0].as_text().cloned().unwrap_or_default();
        let source = if is_file {
            Source::new(text.clone(), functions::read_text(scope.environment(), &text)?)
        } else {
            Source::new("template", text)
        };
        let locals = variables.iter().map(|(name, value)| (name.clone(), value.clone())).collect();
        let (value, problems) = self.apart(|this| match parse_template(&source) {
            Ok(template) => this.reticently(!marks.is_empty(), |this| this.render_apart(&template, locals)),
            Err(problem) => this.report(problem, given.place),
        });
        if let Some((_, place)) = &mut self.excess {
            // The template's own text may be sensitive.
            *place = given.place.clone();
        }
        if !problems.is_empty() && (!given.values[0].marks().is_empty() || self.reticent) {
            // The problems would quote the template's text.
            return Err(Fault::argument(0, "the template has an error"));
        }
        let called_from = |problem: Problem| Problem {
            hint: problem.hint.or_else(|| Some(format!("`{}` is called at {}", given.name, given.place))),
            ..problem
        };
        self.problems.extend(problems.into_iter().map(called_from));
        Ok(value.marked(marks))
    }

    /// Evaluates a template, which sees `locals` and no other names.
    fn render_apart(&mut self, template: &Expr, locals: Vec<(plumb_core::Text, Value)>) -> Value {
        let missing =
            template.references().into_iter().find(|used| locals.iter().all(|(name, _)| *name != used.root));
        if let Some(missing) = missing {
            let problem =
                Problem::error(format!("the template is given no variable named `{}`", missing.root));
            let names = locals.iter().map(|(name, _)| &**name).filter(|_| !self.reticent);
            return self.report(problem.suggesting(&missing.root, names), &missing.place);
        }
        let depth = self.depth + TEMPLATE_DEPTH;
        let mut inner = Evaluator {
            locals,
            reticent: self.reticent,
            depth,
            rounds: self.rounds,
            ..Evaluator::new(self.scope)
        };
        let value = inner.value(template);
        self.problems.append(&mut inner.problems);
        self.is_too_deep |= inner.is_too_deep;
        (self.rounds, self.excess) = (inner.rounds, self.excess.take().or(inner.excess));
        value
    }
}

fn call_provider(scope: &dyn Scope, call: &ProviderCall, given: &[Value]) -> Result<Value, Fault> {
    let function = scope
        .provider_function(call)
        .map_err(|failure| Fault { hint: failure.hint, ..Fault::new(failure.message) })?;
    let signature = Signature::new(
        function.parameters.iter().map(Parameter::from),
        function.variadic.as_ref().map(Parameter::from),
    );
    let Arguments { values, marks, is_unknown } = signature.prepare(given)?;
    let declared = function.parameters.iter().chain(function.variadic.iter().cycle());
    if is_unknown
        || values.iter().zip(declared).any(|(value, to)| !to.allow_unknown && !value.is_wholly_known())
    {
        return Ok(Value::unknown(function.returns.clone()).marked(marks));
    }
    match scope.call_provider_function(call, values) {
        Ok(value) => Ok(value.marked(marks)),
        Err(failure) => {
            Err(Fault { hint: failure.hint, ..Fault::new("the call failed") }.because(failure.message))
        }
    }
}

fn no_such_function(name: &str) -> Problem {
    let problem = Problem::error(format!("there is no function named `{name}`"));
    match name {
        "list" => problem.with_hint("write `tolist([a, b])`"),
        "map" => problem.with_hint("write `tomap({ a = b })`"),
        _ => problem
            .suggesting(name, functions::names().chain(["try", "can", "templatefile", "templatestring"])),
    }
}
