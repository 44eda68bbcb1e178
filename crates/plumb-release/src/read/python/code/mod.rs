//! What a Python module does at run time.

mod tables;

use std::collections::HashSet;

use ruff_python_ast::{
    self as ast, Expr, Stmt,
    visitor::{self, Visitor},
};
use ruff_text_size::Ranged;

use super::{
    decorator, dotted_name, input_parameters, is_generated_type, is_invoke, is_twin, methods, range,
    resource_constructor,
};
use crate::{
    api::dotted,
    change::loose,
    code::{Code, Token, TokenKind, Tokens, UnitKind},
    read::generated::{self, is_boilerplate},
};

/// The methods that the generator gives its classes, apart from constructors and properties.
const GENERATED_METHODS: [&str; 5] =
    ["__init__", "get", "__key_warning", "__getitem__", "translate_output_property"];

const GENERATED_IMPORTS: [&str; 5] = ["typing", "typing_extensions", "builtins", "_utilities", "utilities"];

struct Reader<'a> {
    tokens: &'a Tokens<'a>,
    code: Code,
    /// Each imported name, with the tokens that say what it stands for.
    imported: Vec<(String, Vec<Token<'a>>)>,
    /// The tokens of the code that is kept.
    used: HashSet<&'a str>,
}

/// A generated constructor or function that is being read.
struct Generated {
    owner: String,
    /// The loose forms of the names that it may use besides the generator's.
    own: HashSet<String>,
    body_end: usize,
}

/// The conditions of `if` statements and of conditional expressions.
#[derive(Default)]
struct Tests<'t>(Vec<&'t Expr>);

impl<'t> Visitor<'t> for Tests<'t> {
    fn visit_stmt(&mut self, statement: &'t Stmt) {
        if let Stmt::If(choice) = statement {
            self.0.push(&choice.test);
            self.0.extend(choice.elif_else_clauses.iter().filter_map(|clause| clause.test.as_ref()));
        }
        visitor::walk_stmt(self, statement);
    }

    fn visit_expr(&mut self, expression: &'t Expr) {
        self.0.extend(expression.as_if_expr().map(|choice| &*choice.test));
        visitor::walk_expr(self, expression);
    }
}

pub(super) fn read<'a>(tokens: &'a Tokens<'a>, suite: &[Stmt]) -> Code {
    let mut reader = Reader { tokens, code: Code::default(), imported: Vec::new(), used: HashSet::new() };
    reader.statements(suite);
    // Generators move their own imports about.
    let is_generators = |origin: &[Token]| origin.iter().any(|it| GENERATED_IMPORTS.contains(&&*it.text));
    for (name, origin) in &reader.imported {
        if reader.used.contains(&**name) && !is_generators(origin) {
            reader.code.keep(&format!("import {name}"), UnitKind::Import, tokens, origin);
        }
    }
    reader.code
}

impl<'a> Reader<'a> {
    fn tokens(&self, node: &impl Ranged) -> &'a [Token<'a>] {
        self.tokens.within(range(node))
    }

    fn keep(&mut self, name: &str, kind: UnitKind, node: &impl Ranged) {
        let tokens = self.tokens(node);
        self.used.extend(tokens.iter().map(|token| &*token.text));
        self.code.keep(name, kind, self.tokens, tokens);
    }

    fn statements(&mut self, statements: &[Stmt]) {
        for statement in statements {
            match statement {
                // The arguments of the one function that the file defines.
                Stmt::ClassDef(class)
                    if class.name.as_str() == "_Arguments"
                        && let Some(function) = statements
                            .iter()
                            .filter_map(Stmt::as_function_def_stmt)
                            .find(|it| is_invoke(it)) =>
                {
                    self.class(function.name.as_str(), class)
                }
                Stmt::ClassDef(class) => self.class(class.name.as_str(), class),
                Stmt::FunctionDef(function) => self.function(function.name.as_str(), function),
                Stmt::If(choice) if self.is_for_type_checkers(&choice.test) => {
                    self.statements(&choice.body);
                    choice.elif_else_clauses.iter().for_each(|clause| self.statements(&clause.body));
                }
                Stmt::Assign(assign)
                    if assign.value.is_literal_expr() && dotted_name(&assign.targets[0]) != "MYPY" =>
                {
                    self.keep(&dotted_name(&assign.targets[0]), UnitKind::Definition, statement);
                }
                Stmt::Assign(assign) if self.sets_up_config(assign) => {
                    self.keep("__config__", UnitKind::Import, statement)
                }
                Stmt::Import(import) => self.imports(statement, &import.names),
                Stmt::ImportFrom(import) => self.imports(statement, &import.names),
                _ if self.is_wiring(statement) || self.lazy_index(statement).is_some() => {}
                _ => self.keep("", UnitKind::Statements, statement),
            }
        }
    }

    /// Keeps where each name comes from, if code that is compared uses it.
    fn imports(&mut self, statement: &Stmt, names: &[ast::Alias]) {
        let Some(first) = names.first() else { return };
        let origin = self.tokens.within(range(statement).start..range(first).start);
        for alias in names {
            let local = alias.asname.as_ref().unwrap_or(&alias.name);
            let origin = origin.iter().filter(|token| token.text != "(");
            self.imported.push((local.to_string(), origin.chain(self.tokens(alias)).cloned().collect()));
        }
    }

    /// Whether it is one of the two statements with which a `config` module makes settings its attributes.
    fn sets_up_config(&self, assign: &ast::StmtAssign) -> bool {
        let words = self
            .tokens(assign)
            .iter()
            .map(|token| if token.kind == TokenKind::String { "NAME" } else { &token.text });
        ["__config__=pulumi.Config(NAME)", "sys.modules[__name__].__class__=_ExportableConfig"]
            .contains(&&*words.collect::<String>())
    }

    fn is_for_type_checkers(&self, test: &Expr) -> bool {
        self.tokens(test)
            .iter()
            .any(|token| ["TYPE_CHECKING", "MYPY", "version_info"].contains(&&*token.text))
    }

    /// Whether it only makes names available.
    fn is_wiring(&self, statement: &Stmt) -> bool {
        match statement {
            Stmt::Import(_) | Stmt::ImportFrom(_) | Stmt::Pass(_) => true,
            Stmt::AnnAssign(assign) => {
                assign.value.is_none() || dotted_name(&assign.annotation) == "TypeAlias"
            }
            Stmt::Assign(assign) => {
                let value = dotted_name(&assign.value);
                ["__all__", "MYPY"].contains(&&*dotted_name(&assign.targets[0]))
                    || value.ends_with("lazy_import")
                    || (assign.value.is_name_expr() && value.starts_with("__"))
            }
            Stmt::Expr(it) => {
                self.tokens(statement).is_empty()
                    || ["_utilities.register", "warnings.warn"].contains(&&*dotted_name(&it.value))
            }
            _ => false,
        }
    }

    fn class(&mut self, name: &str, class: &ast::StmtClassDef) {
        if is_twin(class) {
            return;
        }
        let constructor = resource_constructor(class);
        let is_generated = constructor.is_some() || is_generated_type(class);
        let is_enum = class.bases().iter().any(|base| dotted_name(base).ends_with("Enum"));
        if !is_generated && !is_enum {
            class
                .decorator_list
                .iter()
                .for_each(|decorator| self.keep(name, UnitKind::Definition, decorator));
            let kind = if name == "_ExportableConfig" { UnitKind::Import } else { UnitKind::Definition };
            class.arguments.iter().for_each(|bases| self.keep(name, kind, &**bases));
        }
        let holder =
            methods(class).find(|method| method.name.as_str() == "__init__" && is_generated_type(class));
        let outputs: Vec<&str> = methods(class).map(|method| method.name.as_str()).collect();
        for statement in &class.body {
            match statement {
                Stmt::ClassDef(inner) => self.class(&dotted(name, &inner.name), inner),
                Stmt::FunctionDef(method) if method.is_async => {
                    self.function(&dotted(name, &method.name), method)
                }
                Stmt::FunctionDef(method)
                    if constructor.or(holder).is_some_and(|it| it.range() == method.range()) =>
                {
                    self.generated(name, method, &outputs);
                }
                Stmt::FunctionDef(method) if is_generated && self.is_generated_method(method) => {
                    self.note_conditions(name, method);
                    self.foreign_calls(name, method);
                }
                Stmt::FunctionDef(method) if is_generated && self.initialiser(name, method).is_some() => {}
                Stmt::FunctionDef(method) if is_generated && tables::is_call(method) => {
                    self.generated(&dotted(name, &method.name), method, &[])
                }
                Stmt::FunctionDef(method) => self.function(&dotted(name, &method.name), method),
                Stmt::AnnAssign(field) if is_generated && self.field(name, field).is_some() => {}
                Stmt::Assign(assign) if is_generated && dotted_name(&assign.targets[0]) == "pulumi_type" => {}
                Stmt::Assign(assign) if is_enum => {
                    self.keep(&dotted(name, &dotted_name(&assign.targets[0])), UnitKind::Constant, statement);
                }
                _ if self.is_wiring(statement) => {}
                _ if is_generated => self.keep("", UnitKind::Statements, statement),
                _ => self.keep(name, UnitKind::Definition, statement),
            }
        }
    }

    fn is_generated_method(&self, method: &ast::StmtFunctionDef) -> bool {
        let is_property =
            ["property", "setter"].iter().any(|name| decorator(&method.decorator_list, name).is_some());
        let is_own = |word: &str| loose(word) == loose(&method.name) || word == "pass";
        GENERATED_METHODS.contains(&method.name.as_str())
            || method.name.as_str() == "_configure"
            || is_property
                && method.body.iter().all(|statement| is_boilerplate(self.tokens(statement), is_own))
    }

    /// Keeps the statements of a generated method that call something which no generator does.
    fn foreign_calls(&mut self, class: &str, method: &ast::StmtFunctionDef) {
        let is_own = |word: &str| {
            class.ends_with(word)
                || GENERATED_METHODS.contains(&word)
                || ["Args", "State"].iter().any(|suffix| word.ends_with(suffix))
                || word.starts_with("get_env")
                || ["if", "elif"].contains(&word)
        };
        for statement in &method.body {
            let mut pairs = self.tokens(statement).windows(2);
            if pairs.any(|pair| pair[1].text == "(" && !is_boilerplate(&pair[..1], is_own)) {
                self.keep(&dotted(class, &method.name), UnitKind::Definition, statement);
            }
        }
    }

    fn function(&mut self, name: &str, function: &ast::StmtFunctionDef) {
        if function.is_async {
            // No generator writes one.
            self.keep(name, UnitKind::Definition, function);
        } else if let Some(variable) = name.strip_prefix("_ExportableConfig.") {
            let reading = function.body.iter().flat_map(|statement| self.tokens(statement));
            let is_own = |token: &Token| {
                loose(token.unquoted()) == loose(variable)
                    || token.text.starts_with("get") && !token.text.starts_with("get_env")
            };
            let reading: Vec<_> = reading.filter(|token| !is_own(token)).cloned().collect();
            self.code
                .registration("config")
                .inputs
                .insert(variable.to_owned(), generated::treatment(variable, &reading));
        } else if decorator(&function.decorator_list, "lift_output_func").is_some() {
            // It has no body of its own.
        } else if is_invoke(function) {
            self.generated(name, function, &[]);
        } else {
            self.keep(name, UnitKind::Definition, function);
        }
    }

    fn generated(&mut self, owner: &str, function: &ast::StmtFunctionDef, outputs: &[&str]) {
        let inputs = input_parameters(function).map(|parameter| parameter.name().as_str());
        let own = inputs.chain(outputs.iter().copied()).chain(owner.rsplit('.').next()).map(loose).collect();
        let context = Generated { owner: owner.to_owned(), own, body_end: range(function).end };
        self.note_conditions(owner, function);
        for parameter in input_parameters(function) {
            if let Some(default) =
                parameter.default.as_deref().filter(|default| !default.is_none_literal_expr())
            {
                self.treat(owner, parameter.name(), default);
            }
        }
        self.generated_statements(&context, &function.body);
    }

    fn note_conditions(&mut self, owner: &str, function: &ast::StmtFunctionDef) {
        let mut tests = Tests::default();
        tests.visit_body(&function.body);
        let conditions = &mut self.code.registration(owner).conditions;
        tests.0.into_iter().for_each(|test| conditions.note(self.tokens.within(range(test))));
    }

    /// Notes something that is done to an input.
    fn treat(&mut self, owner: &str, name: &str, value: &Expr) {
        let found = generated::treatment(name, self.tokens(value));
        let treatment = self.code.registration(owner).inputs.entry(name.to_owned()).or_default();
        treatment.secret |= found.secret;
        treatment.default = format!("{} {}", treatment.default, found.default).trim().to_owned();
    }

    fn generated_statements(&mut self, context: &Generated, statements: &[Stmt]) {
        let is_own = |word: &str| context.own.contains(&loose(word)) || word.ends_with("Args");
        for statement in statements {
            let tokens = self.tokens(statement);
            match statement {
                Stmt::If(choice) if is_boilerplate(self.tokens(&*choice.test), is_own) => {
                    self.generated_statements(context, &choice.body);
                    choice
                        .elif_else_clauses
                        .iter()
                        .for_each(|it| self.generated_statements(context, &it.body));
                }
                Stmt::Raise(_) if let Some(input) = generated::demanded_input(tokens) => {
                    self.code.registration(&context.owner).demanded.insert(input.to_owned());
                }
                Stmt::Assign(assign) if self.generated_assignment(context, assign) => {}
                Stmt::AnnAssign(_) if is_boilerplate(tokens, |word| is_own(word) || word == "_builtins") => {}
                _ if self.provider_call(&context.owner, tokens) => {}
                // A function's result, built from what its provider returned.
                Stmt::Return(_) if tokens.iter().any(|token| token.text == "__ret__") => {}
                _ if is_boilerplate(tokens, is_own) => {}
                _ => self.keep(&context.owner, UnitKind::Definition, statement),
            }
        }
    }

    /// Takes the token from `super().__init__('token', …)` or from a call to the provider.
    fn provider_call(&mut self, owner: &str, tokens: &[Token]) -> bool {
        const CALLS: [&str; 7] = [
            "__init__",
            "invoke",
            "invoke_output",
            "invoke_single",
            "invoke_output_single",
            "call",
            "call_plain",
        ];
        let call = tokens.windows(3).find(|it| CALLS.contains(&&*it[0].text) && it[2].text.starts_with('"'));
        call.inspect(|call| self.code.registration(owner).token = Some(call[2].unquoted().to_owned()))
            .is_some()
    }

    fn generated_assignment(&mut self, context: &Generated, assign: &ast::StmtAssign) -> bool {
        let (target, value) = (&assign.targets[0], &*assign.value);
        let name = dotted_name(target);
        if let Expr::Subscript(entry) = target
            && (name.starts_with("__props__") || name == "__args__")
            && let Some(key) = entry.slice.as_string_literal_expr()
        {
            let key = key.value.to_str();
            // A function's keys are the provider's names, and its parameters are Python's.
            let own = Some(dotted_name(value)).filter(|own| loose(own) == loose(key));
            if !value.is_none_literal_expr() && key != "__self__" {
                self.treat(&context.owner, own.as_deref().unwrap_or(key), value);
            }
            return true;
        }
        if target.is_name_expr() && context.own.contains(&loose(&name)) {
            self.treat(&context.owner, &name, value);
            return true;
        }
        self.options(context, &name, value)
    }

    /// Takes `alias_opts = pulumi.ResourceOptions(aliases=[…])` and its like.
    fn options(&mut self, context: &Generated, variable: &str, value: &Expr) -> bool {
        let Some([option]) = value.as_call_expr().map(|call| &call.arguments.keywords[..]) else {
            return false;
        };
        let is_merged =
            self.tokens.within(range(value).end..context.body_end).iter().any(|it| it.text == variable);
        let strings = generated::strings(self.tokens(&option.value)).filter(|_| is_merged);
        let registration = self.code.registration(&context.owner);
        match option.arg.as_deref() {
            Some("aliases") => registration.aliases.extend(strings),
            Some("additional_secret_outputs") => registration.secret_outputs.extend(strings),
            Some("replace_on_changes") => registration.replacing.extend(strings),
            _ => return false,
        }
        true
    }
}
