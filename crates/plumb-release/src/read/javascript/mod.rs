//! What JavaScript does: a module's wiring, its definitions and its other statements.

mod layout;
mod resources;
mod tables;

use std::{cell::OnceCell, collections::HashMap, ops::Range};

use itertools::Itertools;
use oxc_ast::ast::{self, ClassElement, Declaration, Expression, Statement};
use oxc_span::{GetSpan, Span};

use super::generated;
use crate::{
    api::dotted,
    code::{Code, Token, TokenKind, Tokens, UnitKind},
    role,
};

struct Reader<'a> {
    file: &'a str,
    tokens: &'a Tokens<'a>,
    /// How often each token occurs.
    counts: OnceCell<HashMap<&'a str, usize>>,
    code: Code,
}

pub(super) fn read<'a>(file: &'a str, program: &ast::Program<'a>, tokens: &[oxc_parser::Token]) -> Code {
    let tokens = layout::tokens(program, tokens);
    let mut reader = Reader { file, tokens: &tokens, counts: OnceCell::new(), code: Code::default() };
    if program.source_text.starts_with(tables::NOTICE) {
        reader.tabular(&program.body);
    } else {
        reader.statements("", &program.body);
    }
    reader.code
}

fn range(span: Span) -> Range<usize> {
    span.start as usize..span.end as usize
}

impl<'a> Reader<'a> {
    fn text(&self, node: &impl GetSpan) -> &'a str {
        node.span().source_text(self.tokens.source)
    }

    fn tokens(&self, node: &impl GetSpan) -> &'a [Token<'a>] {
        self.tokens.within(range(node.span()))
    }

    fn keep(&mut self, name: &str, kind: UnitKind, node: &impl GetSpan) {
        self.code.keep(name, kind, self.tokens, self.tokens(node));
    }

    fn statements(&mut self, scope: &str, statements: &[Statement]) {
        for statement in statements {
            match statement {
                Statement::ExportDeclaration(export) => self.declaration(scope, &export.declaration),
                Statement::ExpressionStatement(it) => self.expression(scope, &it.expression),
                Statement::ImportDeclaration(import) if import.specifiers.is_some() => {
                    for specifier in import.specifiers.iter().flatten() {
                        let name = format!("import {}", specifier.local().name);
                        self.keep(&name, UnitKind::Import, specifier);
                        self.keep(&name, UnitKind::Import, &import.source);
                    }
                }
                Statement::ExportAllDeclaration(_) | Statement::ExportFromDeclaration(_) => {
                    self.note_loads(statement)
                }
                Statement::ExportNamedDeclaration(_) | Statement::EmptyStatement(_) => {}
                _ => match statement.as_declaration() {
                    Some(declaration) => self.declaration(scope, declaration),
                    None => self.keep("", UnitKind::Statements, statement),
                },
            }
        }
    }

    fn note_loads(&mut self, node: &impl GetSpan) {
        let paths = generated::strings(self.tokens(node)).filter(|path| path.starts_with('.'));
        self.code.loads.extend(paths.map(|path| role::beside(self.file, &path)));
    }

    fn declaration(&mut self, scope: &str, declaration: &Declaration) {
        match declaration {
            Declaration::FunctionDeclaration(function) => self.function(scope, function),
            Declaration::ClassDeclaration(class) => self.class(scope, class),
            Declaration::VariableDeclaration(all) if !all.declare => {
                all.declarations.iter().for_each(|variable| self.variable(scope, variable));
            }
            Declaration::TSNamespaceDeclaration(namespace) => {
                if let ast::TSNamespaceDeclarationBody::TSModuleBlock(block) = &namespace.body {
                    self.statements(&dotted(scope, &namespace.id.name), &block.body);
                }
            }
            Declaration::TSEnumDeclaration(it) => {
                self.keep(&dotted(scope, &it.id.name), UnitKind::Constant, &**it)
            }
            _ => {}
        }
    }

    fn variable(&mut self, scope: &str, variable: &ast::VariableDeclarator) {
        let (name, Some(value)) = (self.text(&variable.id), &variable.init) else { return };
        let is_compiler_helper =
            name.starts_with("__") && self.text(value).contains(&format!("this && this.{name}"));
        if let Some(path) = self.required(value) {
            self.note_loads(path);
            self.keep(&format!("require {name}"), UnitKind::Import, path);
        } else if name == "__config" {
            self.keep(name, UnitKind::Import, value);
        } else if value.is_call_expression() && variable.id.is_binding_identifier() && self.is_unused(name) {
            self.keep("", UnitKind::Statements, value);
        } else if !is_compiler_helper && name != "_module" {
            self.define(&dotted(scope, name), variable, value);
        }
    }

    fn is_unused(&self, name: &str) -> bool {
        let counts = self.counts.get_or_init(|| self.tokens.all().iter().map(|token| &*token.text).counts());
        counts.get(name) == Some(&1)
    }

    /// The argument of `require`, through the compiler's wrappers.
    fn required<'e, 't>(&self, value: &'e Expression<'t>) -> Option<&'e Expression<'t>> {
        let Expression::CallExpression(call) = value else { return None };
        let argument = call.arguments.first()?.as_expression()?;
        match self.text(&call.callee) {
            "require" => argument.is_string_literal().then_some(argument),
            "__importStar" | "__importDefault" => self.required(argument),
            _ => None,
        }
    }

    /// A name that is given a value at the top of a module.
    fn define(&mut self, name: &str, whole: &impl GetSpan, value: &Expression) {
        let is_constant =
            |it: &ast::ObjectPropertyKind| it.as_property().is_some_and(|it| is_literal(&it.value));
        match value.get_inner_expression() {
            Expression::ObjectExpression(object) if object.properties.iter().all(is_constant) => {
                for property in object.properties.iter().filter_map(|it| it.as_property()) {
                    let key = property.key.static_name().unwrap_or(self.text(&property.key).into());
                    self.keep(&dotted(name, &key), UnitKind::Constant, property);
                }
            }
            value if value.is_function() || is_literal(value) => self.keep(name, UnitKind::Definition, whole),
            _ => self.keep("", UnitKind::Statements, whole),
        }
    }

    fn expression(&mut self, scope: &str, expression: &Expression) {
        match expression {
            Expression::AssignmentExpression(assignment) => self.assignment(scope, assignment),
            Expression::CallExpression(call) => self.call(scope, call),
            _ => self.keep("", UnitKind::Statements, expression),
        }
    }

    fn assignment(&mut self, scope: &str, assignment: &ast::AssignmentExpression) {
        let (owner, name) = self.text(&assignment.left).rsplit_once('.').unwrap_or_default();
        let is_export = owner == "exports" || (!scope.is_empty() && Some(owner) == scope.rsplit('.').next());
        let mut last = &assignment.right;
        while let Expression::AssignmentExpression(inner) = last {
            last = &inner.right;
        }
        let last = self.text(last);
        if owner == "exports" && last != "void 0" {
            self.code.exports.insert(name.to_owned());
        }
        match &assignment.right {
            Expression::StringLiteral(token) if name == "__pulumiType" => {
                self.code.registration(&dotted(scope, owner)).token = Some(token.value.to_string());
            }
            _ if is_export && ["void 0", "null", "null as any", name].contains(&last) => {}
            value if is_export && let Some(path) = self.required(value) => {
                self.note_loads(path);
                self.keep(&format!("require {name}"), UnitKind::Import, path);
            }
            value if is_export => self.define(&dotted(scope, name), assignment, value),
            // A mixin, such as `bucket_1.Bucket.prototype.onEvent = function …`.
            value if value.is_function() => {
                let class = owner.trim_end_matches(".prototype").rsplit('.').next().unwrap_or(owner);
                self.keep(&dotted(class, name), UnitKind::Definition, assignment);
            }
            _ => self.keep("", UnitKind::Statements, assignment),
        }
    }

    fn call(&mut self, scope: &str, call: &ast::CallExpression) {
        if let Expression::FunctionExpression(function) = &call.callee
            && let ([name], Some(body)) = (&function.params.items[..], &function.body)
            && call.arguments.first().is_some_and(|argument| self.text(argument).contains("|| ("))
        {
            // A compiled namespace: `(function (ec2) { … })(ec2 || (ec2 = {}))`.
            return self.statements(&dotted(scope, self.text(name)), &body.statements);
        }
        match (self.text(&call.callee), &call.arguments[..]) {
            ("__exportStar" | "__export" | "utilities.lazyLoad", _) => self.note_loads(call),
            ("pulumi.runtime.registerResourceModule" | "pulumi.runtime.registerResourcePackage", _) => {}
            ("Object.defineProperty", [target, ast::Argument::StringLiteral(name), how])
                if self.text(target) == "exports" =>
            {
                self.exported_getter(&name.value, how);
            }
            _ => self.keep("", UnitKind::Statements, call),
        }
    }

    /// A configuration variable, or a name that is passed on.
    fn exported_getter(&mut self, name: &str, descriptor: &ast::Argument) {
        let tokens = self.tokens(descriptor);
        let is_value = tokens.windows(2).any(|pair| pair[0].text == "value" && pair[1].text == ":");
        self.code.exports.insert(name.to_owned());
        if let Some(start) = tokens.iter().position(|token| token.text == "__config") {
            let end = tokens.iter().rposition(|token| token.text == "enumerable").unwrap_or(tokens.len());
            let reading = tokens.get(start..end).unwrap_or_default().iter();
            let own = |token: &&Token| {
                token.unquoted() == name
                    || token.text == "}"
                    || token.text.starts_with("get") && !token.text.starts_with("getEnv")
            };
            let reading: Vec<_> = reading.filter(|token| !own(token)).cloned().collect();
            self.code
                .registration("config")
                .inputs
                .insert(name.to_owned(), generated::treatment(name, &reading));
        } else if name != "__esModule"
            && (is_value || tokens.iter().filter(|token| token.kind != TokenKind::Mark).count() > 7)
        {
            self.keep(name, UnitKind::Definition, descriptor);
        }
    }

    fn class(&mut self, scope: &str, class: &ast::Class) {
        let name = dotted(scope, class.id.as_ref().map_or("default", |id| &id.name));
        let is_generated = class.body.body.iter().any(|element| self.is_generated_constructor(element));
        if let Some(base) = class.heritage.as_ref().filter(|_| !is_generated) {
            self.keep(&name, UnitKind::Definition, &base.expression);
        }
        for element in &class.body.body {
            let key = element.static_name().unwrap_or_default();
            match element {
                ClassElement::PropertyDefinition(property) => match &property.value {
                    Some(Expression::StringLiteral(token)) if key == "__pulumiType" => {
                        self.code.registration(&name).token = Some(token.value.to_string());
                    }
                    Some(value) if !property.r#static => {
                        self.keep(&dotted(&name, &key), UnitKind::Definition, value)
                    }
                    Some(value) if value.is_function() || is_literal(value) => {
                        self.keep(&name, UnitKind::Definition, element)
                    }
                    Some(_) => self.keep("", UnitKind::Statements, element),
                    None => {}
                },
                ClassElement::StaticBlock(block) if !self.text(element).contains("__pulumiType") => {
                    self.keep("", UnitKind::Statements, &**block)
                }
                ClassElement::MethodDefinition(method) if is_generated => {
                    self.resource_method(&name, &key, method)
                }
                ClassElement::MethodDefinition(method)
                    if self.tabular_method(&dotted(&name, &key), &method.value).is_some() => {}
                ClassElement::MethodDefinition(method) if method.kind.is_constructor() => {
                    self.constructor(&name, &method.value)
                }
                _ => self.keep(&dotted(&name, &key), UnitKind::Definition, element),
            }
        }
    }

    /// For an old target, a field's initialiser is compiled into the start of the constructor.
    fn constructor(&mut self, class: &str, function: &ast::Function) {
        let unit = dotted(class, "constructor");
        let parameters = self.tokens(&*function.params);
        let is_parameter = |token: &Token| {
            token.kind == TokenKind::Word && parameters.iter().any(|it| it.text == token.text)
        };
        let uses_parameter = |value: &[Token]| {
            value
                .iter()
                .enumerate()
                .any(|(at, token)| is_parameter(token) && (at == 0 || value[at - 1].text != "."))
        };
        if function.params.has_parameter() {
            self.keep(&unit, UnitKind::Definition, &*function.params);
        }
        let mut is_at_start = true;
        for statement in function.body.iter().flat_map(|body| &body.statements) {
            match self.tokens(statement) {
                [this, _, field, equals, value @ ..]
                    if is_at_start && this.text == "this" && equals.text == "=" && !uses_parameter(value) =>
                {
                    self.code.keep(&dotted(class, &field.text), UnitKind::Definition, self.tokens, value);
                }
                _ if self.text(statement) == "super(...arguments);" => {}
                // A parameter that is also a field is assigned before the initialisers.
                [this, _, field, _, value] if this.text == "this" && value.text == field.text => {
                    self.keep(&unit, UnitKind::Definition, statement);
                }
                tokens => {
                    is_at_start = tokens.first().is_some_and(|first| first.text == "super");
                    self.keep(&unit, UnitKind::Definition, statement);
                }
            }
        }
    }
}

fn is_literal(value: &Expression) -> bool {
    value.is_literal() || matches!(value, Expression::UnaryExpression(unary) if unary.argument.is_literal())
}
