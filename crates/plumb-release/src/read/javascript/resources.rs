//! The constructors, functions and methods that Pulumi's generator writes for Node.js.

use oxc_ast::{
    AstKind,
    ast::{self, ClassElement, Expression, Statement},
};
use oxc_ast_visit::{Visit, walk};
use oxc_span::{GetSpan, Span};

use super::{Reader, range};
use crate::{
    api::dotted,
    code::UnitKind,
    read::generated::{self, is_boilerplate},
};

impl Reader<'_> {
    pub(super) fn is_generated_constructor(&self, element: &ClassElement) -> bool {
        let ClassElement::MethodDefinition(method) = element else { return false };
        let has = |word: &str| self.tokens(element).iter().any(|token| token.text == word);
        method.kind.is_constructor() && has("__pulumiType") && (has("resourceInputs") || has("inputs"))
    }

    pub(super) fn resource_method(&mut self, class: &str, name: &str, method: &ast::MethodDefinition) {
        let Some(body) = &method.value.body else { return };
        let is_own = |word: &str| class.ends_with(word) || word == "obj";
        if method.kind.is_constructor() || method.r#static {
            self.note_conditions(class, &method.value);
        }
        if method.kind.is_constructor() {
            self.constructor_statements(class, &body.statements, body.span);
        } else if !(method.r#static && is_boilerplate(self.tokens(&**body), is_own)) {
            self.callable(&dotted(class, name), &method.value);
        }
    }

    fn note_conditions(&mut self, owner: &str, function: &ast::Function) {
        let mut tests = Tests::default();
        function.body.iter().for_each(|body| tests.visit_function_body(body));
        let conditions = &mut self.code.registration(owner).conditions;
        tests.conditions.into_iter().for_each(|test| conditions.note(self.tokens.within(range(test))));
        tests.fallbacks.into_iter().for_each(|it| conditions.note_junctions(self.tokens.within(range(it))));
    }

    fn constructor_statements(&mut self, class: &str, statements: &[Statement], body: Span) {
        for statement in statements {
            let tokens = self.tokens(statement);
            match statement {
                Statement::BlockStatement(block) => self.constructor_statements(class, &block.body, body),
                Statement::IfStatement(choice) if is_boilerplate(self.tokens(&choice.test), |_| false) => {
                    for branch in [Some(&choice.consequent), choice.alternate.as_ref()].into_iter().flatten()
                    {
                        self.constructor_statements(class, std::slice::from_ref(branch), body);
                    }
                }
                Statement::IfStatement(_) if let Some(input) = generated::demanded_input(tokens) => {
                    self.code.registration(class).demanded.insert(input.to_owned());
                }
                _ if self.input(class, statement) || self.options(class, statement, body) => {}
                _ if is_boilerplate(tokens, |word| {
                    class.ends_with(word) || word.len() == 2 && word.starts_with('_')
                }) => {}
                _ => self.keep(&dotted(class, "constructor"), UnitKind::Statements, statement),
            }
        }
    }

    /// Takes `resourceInputs["name"] = …`.
    fn input(&mut self, class: &str, statement: &Statement) -> bool {
        let [target, open, name, _, equals, value @ ..] = self.tokens(statement) else { return false };
        if !["resourceInputs", "inputs"].contains(&&*target.text) || open.text != "[" || equals.text != "=" {
            return false;
        }
        let has = |word: &str| value.iter().any(|token| token.text == word);
        let treatment = generated::treatment(name.unquoted(), value);
        // What is left is an output's placeholder, or what `get` was given.
        if has("args") || !treatment.default.is_empty() {
            self.code.registration(class).inputs.insert(name.unquoted().to_owned(), treatment);
        }
        true
    }

    /// Takes `const aliasOpts = { aliases: […] }` and its like.
    fn options(&mut self, class: &str, statement: &Statement, body: Span) -> bool {
        let [_, variable, equals, _, option, rest @ ..] = self.tokens(statement) else { return false };
        let is_merged = self
            .tokens
            .within(statement.span().end as usize..body.end as usize)
            .iter()
            .any(|it| it.text == variable.text);
        let registration = self.code.registration(class);
        let set = match (&*equals.text, &*option.text) {
            ("=", "aliases") => &mut registration.aliases,
            ("=", "additionalSecretOutputs") => &mut registration.secret_outputs,
            ("=", "replaceOnChanges") => &mut registration.replacing,
            _ => return false,
        };
        set.extend(generated::strings(rest).filter(|_| is_merged));
        true
    }

    pub(super) fn function(&mut self, scope: &str, function: &ast::Function) {
        let name = function.id.as_ref().map_or("default", |id| &id.name);
        if let Some(stem) = name.strip_suffix("ProvideDefaults") {
            let mut letters = stem.chars();
            let ty: String =
                letters.next().map(|first| first.to_ascii_uppercase()).into_iter().chain(letters).collect();
            return self.take_inputs(&dotted(scope, &ty), &Calls::within(function).properties);
        }
        // Older generators write `getXOutput` as a wrapper of `getX`, and newer ones as a second invoke.
        let plain = name.strip_suffix("Output").map(|plain| dotted(scope, plain));
        let is_own = |word: &str| {
            ["function", "output", "a", name].contains(&word) || name.strip_suffix("Output") == Some(word)
        };
        let is_wrapper = plain.is_some_and(|plain| self.code.registrations.contains_key(&plain));
        if name != "__export" && !(is_wrapper && is_boilerplate(self.tokens(function), is_own)) {
            self.callable(&dotted(scope, name), function);
        }
    }

    /// A function or a method, which may only call its provider.
    fn callable(&mut self, name: &str, function: &ast::Function) {
        let Calls { token: Some((token, call)), properties, arguments } = Calls::within(function) else {
            return self.keep(name, UnitKind::Definition, function);
        };
        self.code.registration(name).token = Some(token);
        self.note_conditions(name, function);
        if let Some(body) = function.body.as_ref().filter(|_| function.r#async) {
            self.keep(name, UnitKind::Definition, &Span::new(function.span.start, body.span.start + 1));
        }
        let inside: Vec<_> =
            properties.into_iter().filter(|(_, value)| call.contains_inclusive(*value)).collect();
        self.take_inputs(name, &inside);
        let defaults = function.params.items.iter().filter_map(|it| Some(it.initializer.as_ref()?.span()));
        for span in arguments.into_iter().chain(defaults) {
            if !is_boilerplate(self.tokens(&span), |_| false) {
                self.keep(name, UnitKind::Definition, &span);
            }
        }
        for statement in function.body.iter().flat_map(|body| &body.statements) {
            let span = statement.span();
            let around = match span.contains_inclusive(call) {
                true => [Span::new(span.start, call.start), Span::new(call.end, span.end)],
                false => [span, Span::empty(0)],
            };
            if !around
                .iter()
                .all(|part| is_boilerplate(self.tokens.within(range(*part)), |word| word == "result"))
            {
                self.keep(name, UnitKind::Definition, statement);
            }
        }
    }

    fn take_inputs(&mut self, owner: &str, properties: &[(String, Span)]) {
        for (name, value) in properties.iter().filter(|(name, _)| name != "__self__") {
            let treatment = generated::treatment(name, self.tokens.within(range(*value)));
            self.code.registration(owner).inputs.insert(name.clone(), treatment);
        }
    }
}

#[derive(Default)]
struct Tests {
    /// Of `if` statements and of conditional expressions.
    conditions: Vec<Span>,
    /// What is assigned in the likes of `opts = opts || {}`.
    fallbacks: Vec<Span>,
}

impl<'a> Visit<'a> for Tests {
    fn enter_node(&mut self, node: AstKind<'a>) {
        match node {
            AstKind::IfStatement(it) => self.conditions.push(it.test.span()),
            AstKind::ConditionalExpression(it) => self.conditions.push(it.test.span()),
            AstKind::AssignmentExpression(it)
                if it.left.get_identifier_name().is_some()
                    && matches!(it.right, Expression::LogicalExpression(_)) =>
            {
                self.fallbacks.push(it.right.span())
            }
            _ => {}
        }
    }
}

/// A function's call to its provider, and the properties of the objects that it builds.
#[derive(Default)]
struct Calls {
    token: Option<(String, Span)>,
    properties: Vec<(String, Span)>,
    /// What the call is given, apart from its token and objects that are written in place.
    arguments: Vec<Span>,
}

impl Calls {
    fn within(function: &ast::Function) -> Self {
        let mut calls = Self::default();
        function.body.iter().for_each(|body| calls.visit_function_body(body));
        calls
    }
}

impl<'a> Visit<'a> for Calls {
    fn visit_call_expression(&mut self, call: &ast::CallExpression<'a>) {
        const CALLS: [&str; 7] = [
            "invoke",
            "invokeOutput",
            "invokeSingle",
            "invokeSingleOutput",
            "call",
            "callSingle",
            "callAsync",
        ];
        if let Expression::StaticMemberExpression(callee) = &call.callee
            && CALLS.contains(&callee.property.name.as_str())
            && let Some(ast::Argument::StringLiteral(token)) = call.arguments.first()
            && token.value.matches(':').count() == 2
        {
            self.token = Some((token.value.to_string(), call.span));
            let others =
                call.arguments[1..].iter().filter(|it| !matches!(it, ast::Argument::ObjectExpression(_)));
            self.arguments.extend(others.map(GetSpan::span));
        }
        walk::walk_call_expression(self, call);
    }

    fn visit_object_property(&mut self, property: &ast::ObjectProperty<'a>) {
        self.properties
            .extend(property.key.static_name().map(|name| (name.into_owned(), property.value.span())));
    }
}
