//! TypeScript declarations.

mod types;

use std::collections::HashMap;

use oxc_ast::ast::{
    self, ClassElement, ImportDeclarationSpecifier, Statement, TSNamespaceDeclarationBody, TSType,
};
use oxc_span::{GetSpan, Span};
use plumb_core::text::quoted;

use crate::{
    api::{Declaration, Flow, Kind, Link, Member, Module, Ty, dotted},
    role,
};

struct Reader<'a> {
    file: &'a str,
    source: &'a str,
    /// The messages of `@deprecated` tags, by where the commented code starts.
    deprecations: HashMap<u32, String>,
    module: Module,
}

pub(super) fn read(file: &str, program: &ast::Program) -> Module {
    let source = program.source_text;
    let finder = memchr::memmem::Finder::new("@deprecated");
    let deprecation = |comment: &ast::Comment| {
        let text = comment.span.source_text(source);
        let at = finder.find_iter(text.as_bytes()).find(|at| text[..*at].trim_end().ends_with('*'))?;
        let message =
            text[at + finder.needle().len()..].trim_end_matches("*/").lines().next().unwrap_or_default();
        Some((comment.attached_to, message.trim().to_owned()))
    };
    let deprecations = program.comments.iter().filter_map(deprecation).collect();
    let mut reader = Reader { file, source, deprecations, module: Module::default() };
    program.body.iter().for_each(|statement| reader.statement(statement));
    reader.module
}

impl Reader<'_> {
    fn text(&self, span: Span) -> &str {
        span.source_text(self.source)
    }

    fn deprecation(&self, span: Span) -> Option<String> {
        self.deprecations.get(&span.start).cloned()
    }

    fn path(&self, specifier: &str) -> String {
        match specifier.starts_with('.') {
            true => role::module_of(&role::beside(self.file, specifier)).to_owned(),
            false => format!("package:{specifier}"),
        }
    }

    fn statement(&mut self, statement: &Statement) {
        match statement {
            Statement::ImportDeclaration(import) => self.import(import),
            Statement::ExportAllDeclaration(all) => {
                let path = self.path(&all.source.value);
                match &all.exported {
                    Some(name) => self.export(&name.name(), Link::Module(path)),
                    None => self.module.stars.push(path),
                }
            }
            Statement::ExportFromDeclaration(from) => {
                for specifier in &from.specifiers {
                    let link =
                        Link::Member(self.path(&from.source.value), specifier.local.name().to_string());
                    self.export(&specifier.exported.name(), link);
                }
            }
            Statement::ExportNamedDeclaration(named) => {
                for specifier in &named.specifiers {
                    self.export(&specifier.exported.name(), Link::Local(specifier.local.name().to_string()));
                }
            }
            Statement::ExportDeclaration(export) => {
                for name in self.declare("", &export.declaration, export.span) {
                    self.export(&name, Link::Local(name.clone()));
                }
            }
            Statement::ExportDefaultDeclaration(export) => self.export_default(export),
            Statement::TSExportAssignment(export) => {
                self.export("default", Link::Local(self.text(export.expression.span()).to_owned()));
            }
            _ => self.nested("", std::slice::from_ref(statement)),
        }
    }

    fn export(&mut self, name: &str, link: Link) {
        self.module.exports.insert(name.to_owned(), link);
    }

    fn export_default(&mut self, export: &ast::ExportDefaultDeclaration) {
        let declaration = match &export.declaration {
            ast::ExportDefaultDeclarationKind::FunctionDeclaration(function) => self.function(function),
            ast::ExportDefaultDeclarationKind::ClassDeclaration(class) => self.class(class),
            ast::ExportDefaultDeclarationKind::TSInterfaceDeclaration(interface) => self.interface(interface),
            other => return self.export("default", Link::Local(self.text(other.span()).to_owned())),
        };
        self.insert("default".to_owned(), declaration, export.span);
        self.export("default", Link::Local("default".to_owned()));
    }

    fn import(&mut self, import: &ast::ImportDeclaration) {
        for specifier in import.specifiers.iter().flatten() {
            let path = self.path(&import.source.value);
            let link = match specifier {
                ImportDeclarationSpecifier::ImportSpecifier(one) => {
                    Link::Member(path, one.imported.name().to_string())
                }
                ImportDeclarationSpecifier::ImportDefaultSpecifier(_) => {
                    Link::Member(path, "default".to_owned())
                }
                ImportDeclarationSpecifier::ImportNamespaceSpecifier(_) => Link::Module(path),
            };
            self.module.imports.insert(specifier.local().name.to_string(), link);
        }
    }

    fn nested(&mut self, scope: &str, statements: &[Statement]) {
        for statement in statements {
            let declaration = match statement {
                Statement::ExportDeclaration(export) => Some(&export.declaration),
                other => other.as_declaration(),
            };
            if let Some(declaration) = declaration {
                self.declare(scope, declaration, statement.span());
            }
        }
    }

    /// Returns the names that it declares.
    fn declare(&mut self, scope: &str, declaration: &ast::Declaration, span: Span) -> Vec<String> {
        let (name, read) = match declaration {
            ast::Declaration::VariableDeclaration(variables) => {
                return variables
                    .declarations
                    .iter()
                    .filter_map(|one| self.variable(scope, one, span))
                    .collect();
            }
            ast::Declaration::TSNamespaceDeclaration(namespace) => {
                self.namespace(scope, namespace);
                return vec![namespace.id.name.to_string()];
            }
            ast::Declaration::TSExternalModuleDeclaration(other) => return self.augmentation(other),
            ast::Declaration::FunctionDeclaration(function) => {
                (function.id.as_ref(), Some(self.function(function)))
            }
            ast::Declaration::ClassDeclaration(class) => (class.id.as_ref(), Some(self.class(class))),
            ast::Declaration::TSInterfaceDeclaration(it) => (Some(&it.id), Some(self.interface(it))),
            ast::Declaration::TSEnumDeclaration(it) => (Some(&it.id), Some(self.enumeration(it))),
            ast::Declaration::TSTypeAliasDeclaration(alias) => (Some(&alias.id), self.alias(alias)),
            ast::Declaration::TSGlobalDeclaration(_) | ast::Declaration::TSImportEqualsDeclaration(_) => {
                (None, None)
            }
        };
        // The generator's helpers for defaults are exported only so that its other files can call them.
        let Some(name) = name.map(|id| id.name.to_string()).filter(|name| !name.ends_with("ProvideDefaults"))
        else {
            return Vec::new();
        };
        if let Some(read) = read {
            self.insert(dotted(scope, &name), read, span);
        }
        vec![name]
    }

    /// Merges declarations of one name, as TypeScript does.
    fn insert(&mut self, name: String, mut declaration: Declaration, span: Span) {
        declaration.deprecation = self.deprecation(span);
        let Some(earlier) = self.module.declarations.get_mut(&name) else {
            self.module.declarations.insert(name, declaration);
            return;
        };
        earlier.members.append(&mut declaration.members);
        earlier.bases.append(&mut declaration.bases);
        if let (Some(earlier), Some(ty)) = (&mut earlier.ty, declaration.ty) {
            earlier.overload(ty);
        }
    }

    fn namespace(&mut self, scope: &str, namespace: &ast::TSNamespaceDeclaration) {
        let scope = dotted(scope, &namespace.id.name);
        match &namespace.body {
            TSNamespaceDeclarationBody::TSNamespaceDeclaration(inner) => self.namespace(&scope, inner),
            TSNamespaceDeclarationBody::TSModuleBlock(block) => self.nested(&scope, &block.body),
        }
    }

    /// `declare module "./bucket" { interface Bucket { … } }`, by which mixins add methods to a resource.
    fn augmentation(&mut self, augmentation: &ast::TSExternalModuleDeclaration) -> Vec<String> {
        let scope = format!("mixins({})", self.file.replace('.', "-"));
        augmentation.body.iter().for_each(|block| self.nested(&scope, &block.body));
        self.export(&scope, Link::Local(scope.clone()));
        Vec::new()
    }

    fn variable(&mut self, scope: &str, variable: &ast::VariableDeclarator, span: Span) -> Option<String> {
        let name = variable.id.get_identifier_name()?.to_string();
        let annotation = variable.type_annotation.as_ref().map(|annotation| &annotation.type_annotation);
        if let Some(link) = annotation.and_then(|ty| self.forwarding(ty)).filter(|_| scope.is_empty()) {
            self.module.imports.insert(name.clone(), link);
            return Some(name);
        }
        let members = match (annotation, variable.init.as_ref().map(ast::Expression::get_inner_expression)) {
            (Some(TSType::TSTypeLiteral(literal)), _) => self.signatures(&literal.members),
            (None, Some(ast::Expression::ObjectExpression(object))) => self.constants(object),
            _ => Vec::new(),
        };
        let declaration =
            match !members.is_empty() && members.iter().all(|it| matches!(it.ty, Ty::Literal(_))) {
                true => Declaration { kind: Kind::Enum, members, ..Declaration::default() },
                false => {
                    let ty = annotation.map_or(Ty::Any, |ty| self.ty(ty));
                    Declaration { kind: Kind::Constant, ty: Some(ty), ..Declaration::default() }
                }
            };
        self.insert(dotted(scope, &name), declaration, span);
        Some(name)
    }

    fn constants(&self, object: &ast::ObjectExpression) -> Vec<Member> {
        let member = |property: &ast::ObjectPropertyKind| {
            let property = property.as_property()?;
            let member = Member::new(property.key.static_name()?, self.literal(&property.value), false);
            Some(Member { deprecation: self.deprecation(property.span), ..member })
        };
        object.properties.iter().filter_map(member).collect()
    }

    fn literal(&self, value: &ast::Expression) -> Ty {
        match value {
            ast::Expression::StringLiteral(string) => Ty::Literal(quoted(&string.value)),
            other if other.is_literal() => Ty::Literal(self.text(other.span()).to_owned()),
            _ => Ty::Any,
        }
    }

    /// `import("./volume").Volume` or its `typeof`, by which an index exports lazily.
    fn forwarding(&self, ty: &TSType) -> Option<Link> {
        let import = match ty {
            TSType::TSImportType(import) => import,
            TSType::TSTypeQuery(query) => match &query.expr_name {
                ast::TSTypeQueryExprName::TSImportType(import) => import,
                _ => return None,
            },
            _ => return None,
        };
        Some(Link::Member(
            self.path(&import.source.value),
            self.text(import.qualifier.as_ref()?.span()).to_owned(),
        ))
    }

    fn alias(&mut self, alias: &ast::TSTypeAliasDeclaration) -> Option<Declaration> {
        if let Some(link) = self.forwarding(&alias.type_annotation) {
            self.module.imports.insert(alias.id.name.to_string(), link);
            return None;
        }
        let flow = self.conventional_flow(&alias.id.name);
        Some(match &alias.type_annotation {
            TSType::TSTypeLiteral(literal) if self.index_type(&literal.members).is_none() => {
                Declaration { members: self.signatures(&literal.members), flow, ..Declaration::default() }
            }
            // `(typeof Tier)[keyof typeof Tier]` is the type of the enum of that name.
            TSType::TSIndexedAccessType(it)
                if self.text(it.index_type.span()) == format!("keyof typeof {}", alias.id.name) =>
            {
                return None;
            }
            other => {
                Declaration { kind: Kind::Alias, ty: Some(self.ty(other)), flow, ..Declaration::default() }
            }
        })
    }

    /// Where the generator puts a type, or what it calls it, says which way it goes.
    fn conventional_flow(&self, name: &str) -> Option<Flow> {
        match role::module_of(self.file) {
            module if module.ends_with("types/input") => Some(Flow::Input),
            module if module.ends_with("types/output") => Some(Flow::Output),
            _ if name.ends_with("Args") => Some(Flow::Input),
            _ if name.starts_with("Get") && name.ends_with("Result") => Some(Flow::Output),
            _ => {
                let resource = self.module.declarations.get(name.strip_suffix("State")?)?;
                (resource.kind == Kind::Resource).then_some(Flow::Input)
            }
        }
    }

    fn interface(&self, interface: &ast::TSInterfaceDeclaration) -> Declaration {
        let base = |base: &ast::TSInterfaceHeritage| self.text(base.span).to_owned();
        Declaration {
            members: self.signatures(&interface.body.body),
            bases: interface.extends.iter().map(base).map(without_arguments).collect(),
            flow: self.conventional_flow(&interface.id.name),
            ..Declaration::default()
        }
    }

    fn enumeration(&self, enumeration: &ast::TSEnumDeclaration) -> Declaration {
        let member = |(position, member): (usize, &ast::TSEnumMember)| {
            let value =
                member.initializer.as_ref().map_or(Ty::Literal(position.to_string()), |it| self.literal(it));
            Member {
                deprecation: self.deprecation(member.span),
                ..Member::new(&*member.id.static_name(), value, false)
            }
        };
        let members = enumeration.body.members.iter().enumerate().map(member).collect();
        Declaration { kind: Kind::Enum, members, ..Declaration::default() }
    }

    fn function(&self, function: &ast::Function) -> Declaration {
        let ty = self.callable(&function.params, function.return_type.as_deref());
        Declaration { kind: Kind::Function, ty: Some(ty), ..Declaration::default() }
    }

    fn class(&self, class: &ast::Class) -> Declaration {
        let bases =
            Vec::from_iter(class.heritage.as_ref().map(|base| self.text(base.expression.span()).to_owned()));
        let kind =
            if bases.iter().any(|base| base.ends_with("Resource")) { Kind::Resource } else { Kind::Class };
        let members = types::merged(class.body.body.iter().filter_map(|element| self.class_member(element)));
        Declaration { kind, members, bases, ..Declaration::default() }
    }

    fn class_member(&self, element: &ClassElement) -> Option<Member> {
        let name = element.static_name().filter(|name| !name.starts_with("__"))?;
        if element.accessibility() == Some(ast::TSAccessibility::Private) {
            return None;
        }
        let member = match element {
            ClassElement::PropertyDefinition(property) => {
                Member::new(name, self.annotated(property.type_annotation.as_deref()), property.optional)
            }
            ClassElement::MethodDefinition(method) => {
                let returns = method.value.return_type.as_deref();
                match method.kind {
                    ast::MethodDefinitionKind::Get => Member::new(name, self.annotated(returns), false),
                    ast::MethodDefinitionKind::Set => return None,
                    _ => Member::new(name, self.callable(&method.value.params, returns), method.optional),
                }
            }
            _ => return None,
        };
        // `static get` and an output called `get` are different members.
        let name = if element.r#static() { format!("static {}", member.name) } else { member.name.clone() };
        Some(Member { name, deprecation: self.deprecation(element.span()), ..member })
    }
}

/// `Base` for `Base<T>`. The arguments of `Omit` and its like say what the base is, so they stay.
fn without_arguments(base: String) -> String {
    match base.split_once('<') {
        Some((name, _)) if !["Omit", "Pick", "Partial", "Required"].contains(&name) => name.to_owned(),
        _ => base,
    }
}
