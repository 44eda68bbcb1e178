//! The public names of a Python module.

use std::collections::BTreeMap;

use ruff_python_ast::{self as ast, Expr, Stmt};

use super::{
    decorator, dotted_name, first_string, input_parameters, is_generated_type, is_invoke, is_twin, methods,
    resource_constructor,
    types::{self, annotated},
};
use crate::{
    api::{Declaration, Flow, Kind, Link, Member, Module, Ty, dotted},
    role,
};

struct Reader<'a> {
    file: &'a str,
    source: &'a str,
    module: Module,
    /// What `__all__` lists.
    listed: Option<Vec<String>>,
}

pub(super) fn read(file: &str, source: &str, suite: &[Stmt]) -> Module {
    let mut reader = Reader { file, source, module: Module::default(), listed: None };
    reader.statements(suite);
    let Reader { mut module, listed, .. } = reader;
    let is_index = role::module_of(file).ends_with("__init__");
    let public = listed.clone().unwrap_or_else(|| {
        let imported = module.imports.keys().filter(|_| is_index);
        let names = module.declarations.keys().chain(imported);
        names.filter(|name| !name.starts_with('_') && !name.contains('.')).cloned().collect()
    });
    module.exports = public.into_iter().map(|name| (name.clone(), Link::Local(name))).collect();
    module.keeps_stars = listed.is_some() || !is_index;
    module
}

impl Reader<'_> {
    fn statements(&mut self, statements: &[Stmt]) {
        for statement in statements {
            match statement {
                Stmt::Import(import) => {
                    for alias in &import.names {
                        if let (Some(name), Some(path)) = (&alias.asname, self.path(0, &alias.name)) {
                            self.module.imports.insert(name.to_string(), Link::Module(path));
                        }
                    }
                }
                Stmt::ImportFrom(import) => self.import(import),
                Stmt::If(choice) => {
                    self.statements(&choice.body);
                    choice.elif_else_clauses.iter().for_each(|clause| self.statements(&clause.body));
                }
                Stmt::Try(attempt) => self.statements(&attempt.body),
                Stmt::Assign(assign) => self.assignment(&dotted_name(&assign.targets[0]), &assign.value),
                Stmt::AnnAssign(assign) if dotted_name(&assign.annotation) == "TypeAlias" => {}
                Stmt::AnnAssign(assign) => {
                    self.constant(
                        &dotted_name(&assign.target),
                        annotated(self.source, Some(&assign.annotation)),
                    );
                }
                Stmt::ClassDef(class) => self.class("", class),
                Stmt::FunctionDef(function) => self.function(function),
                _ => {}
            }
        }
    }

    /// The path of a module of this package.
    fn path(&self, level: u32, name: &str) -> Option<String> {
        let path = name.replace('.', "/");
        if level > 0 {
            return Some(role::beside(self.file, &format!("{}{path}", "../".repeat(level as usize - 1))));
        }
        let top = path.split('/').next()?;
        let above = self.file.split('/').position(|part| part == top)?;
        Some(self.file.split('/').take(above).chain([&*path]).collect::<Vec<_>>().join("/"))
    }

    fn import(&mut self, import: &ast::StmtImportFrom) {
        let Some(path) = self.path(import.level, import.module.as_deref().unwrap_or_default()) else {
            return;
        };
        for alias in &import.names {
            if alias.name.as_str() == "*" {
                self.module.stars.push(path.clone());
            } else {
                let name = alias.asname.as_ref().unwrap_or(&alias.name).to_string();
                self.module.imports.insert(name, Link::Member(path.clone(), alias.name.to_string()));
            }
        }
    }

    fn assignment(&mut self, name: &str, value: &Expr) {
        let called = dotted_name(value);
        let lazy =
            first_string(value).filter(|_| called.ends_with("lazy_import")).and_then(|it| self.path(0, it));
        if let (
            Expr::List(ast::ExprList { elts, .. }) | Expr::Tuple(ast::ExprTuple { elts, .. }),
            "__all__",
        ) = (value, name)
        {
            self.listed = Some(
                elts.iter().filter_map(|it| Some(it.as_string_literal_expr()?.value.to_string())).collect(),
            );
        } else if let Some(link) = lazy
            .map(Link::Module)
            .or_else(|| self.module.imports.get(&called).filter(|_| value.is_name_expr()).cloned())
        {
            self.module.imports.insert(name.to_owned(), link);
        } else if value.is_name_expr() && self.module.declarations.contains_key(&called) {
            self.module.imports.insert(name.to_owned(), Link::Local(called));
        } else if name != "MYPY" && !name.contains('.') {
            self.constant(name, Ty::Any);
        }
    }

    fn constant(&mut self, name: &str, ty: Ty) {
        let declaration = Declaration { kind: Kind::Constant, ty: Some(ty), ..Declaration::default() };
        self.module.declarations.insert(name.to_owned(), declaration);
    }

    fn function(&mut self, function: &ast::StmtFunctionDef) {
        let mut declaration = Declaration {
            kind: Kind::Function,
            deprecation: deprecation(function),
            ..Declaration::default()
        };
        if is_invoke(function) {
            declaration.members = self.inputs(function);
            // The awaitable form of a result is a subclass that adds nothing.
            let returns = annotated(self.source, function.returns.as_deref());
            let returns =
                returns.with_names(&|name| Ty::Named(name.trim_start_matches("Awaitable").to_owned()));
            declaration.members.push(Member::new("return", returns, false).flowing(Flow::Output));
        } else {
            declaration.ty = Some(types::callable(self.source, function));
        }
        self.module.declarations.insert(function.name.to_string(), declaration);
    }

    /// Generated parameters are sorted, so any addition moves the others: they count as keyword-only.
    fn inputs(&self, function: &ast::StmtFunctionDef) -> Vec<Member> {
        let member = |it: &ast::ParameterWithDefault| {
            Member::new(it.name().as_str(), annotated(self.source, it.annotation()), it.default.is_some())
                .flowing(Flow::Input)
        };
        input_parameters(function).map(member).collect()
    }

    fn class(&mut self, scope: &str, class: &ast::StmtClassDef) {
        if is_twin(class) {
            return;
        }
        let name = dotted(scope, &class.name);
        let bases: Vec<_> = class.bases().iter().map(dotted_name).collect();
        let mut declaration = Declaration { deprecation: warning(&class.body), ..Declaration::default() };
        if bases.iter().any(|base| base.ends_with("Enum")) {
            declaration.kind = Kind::Enum;
            let member = |it: &ast::StmtAssign| {
                Member::new(dotted_name(&it.targets[0]), types::literal(self.source, &it.value), false)
            };
            declaration.members = class.body.iter().filter_map(Stmt::as_assign_stmt).map(member).collect();
        } else if decorator(&class.decorator_list, "input_type").is_some() {
            declaration.flow = Some(Flow::Input);
            declaration.members = self.input_type_members(class);
        } else if is_generated_type(class) {
            declaration.flow = Some(Flow::Output);
            declaration.members = self.members(class, true);
        } else if let Some(constructor) = resource_constructor(class) {
            declaration.kind = Kind::Resource;
            declaration.members =
                [self.resource_inputs(&name, constructor), self.members(class, true)].concat();
            declaration.bases = bases;
        } else {
            let is_record = bases.iter().any(|base| base.ends_with("TypedDict"));
            declaration.kind = if is_record { Kind::Object } else { Kind::Class };
            declaration.members = self.members(class, false);
            declaration.bases = bases.into_iter().filter(|base| base != "object").collect();
        }
        self.module.declarations.insert(name.clone(), declaration);
        class.body.iter().filter_map(Stmt::as_class_def_stmt).for_each(|inner| self.class(&name, inner));
    }

    fn input_type_members(&self, class: &ast::StmtClassDef) -> Vec<Member> {
        let Some(constructor) = methods(class).find(|method| method.name.as_str() == "__init__") else {
            return self.members(class, true);
        };
        let deprecations: BTreeMap<_, _> =
            methods(class).filter_map(|it| Some((it.name.as_str(), deprecation(it)?))).collect();
        let mut members = self.inputs(constructor);
        members.iter_mut().for_each(|member| member.deprecation = deprecations.get(&*member.name).cloned());
        members
    }

    /// Every one has a default of `None`. The resource's `Args` class says which are required.
    fn resource_inputs(&self, class: &str, constructor: &ast::StmtFunctionDef) -> Vec<Member> {
        let arguments = ["Args", "InitArgs"]
            .iter()
            .find_map(|suffix| self.module.declarations.get(&format!("{class}{suffix}")));
        let mut members = self.inputs(constructor);
        for member in &mut members {
            let twin = arguments.and_then(|it| it.members.iter().find(|twin| twin.name == member.name));
            (member.required, member.definite) =
                twin.map_or((member.required, member.definite), |it| (it.required, it.definite));
        }
        members
    }

    fn members(&self, class: &ast::StmtClassDef, is_generated: bool) -> Vec<Member> {
        let field = |it: &ast::StmtAnnAssign| {
            let optional = dotted_name(&it.annotation).ends_with("NotRequired");
            let member =
                Member::new(dotted_name(&it.target), annotated(self.source, Some(&it.annotation)), optional);
            let deprecation = it.value.as_deref().and_then(|field| {
                let reason = field.as_call_expr()?.arguments.find_keyword("deprecated")?;
                Some(reason.value.as_string_literal_expr()?.value.to_string())
            });
            Member {
                required: member.required && !it.value.as_deref().is_some_and(gives_default),
                deprecation,
                ..member
            }
        };
        let method = |method: &ast::StmtFunctionDef| {
            let has = |name| decorator(&method.decorator_list, name).is_some();
            let ty = match method.name.as_str() {
                _ if has("setter") || has("overload") => return None,
                _ if has("property") => annotated(self.source, method.returns.as_deref()),
                "get" | "__init__" if is_generated => return None,
                _ => types::callable(self.source, method),
            };
            Some(Member { deprecation: deprecation(method), ..Member::new(method.name.as_str(), ty, false) })
        };
        let members = class
            .body
            .iter()
            .filter_map(Stmt::as_ann_assign_stmt)
            .map(field)
            .chain(methods(class).filter_map(method));
        members.filter(|member| member.name == "__init__" || !member.name.starts_with('_')).collect()
    }
}

/// Whether a field's value is a default, or a description of the field that names one.
fn gives_default(value: &Expr) -> bool {
    let is_default =
        |keyword: &ast::Keyword| keyword.arg.as_deref().is_some_and(|name| name.starts_with("default"));
    value.as_call_expr().is_none_or(|call| call.arguments.keywords.iter().any(is_default))
}

fn deprecation(function: &ast::StmtFunctionDef) -> Option<String> {
    let marked = decorator(&function.decorator_list, "deprecated")
        .map(|it| first_string(it).unwrap_or_default().to_owned());
    marked.or_else(|| warning(&function.body))
}

/// The message of a deprecation warning that these statements always give.
fn warning(statements: &[Stmt]) -> Option<String> {
    statements.iter().filter_map(Stmt::as_expr_stmt).find_map(|statement| {
        let message = first_string(&statement.value)?;
        match dotted_name(&statement.value).as_str() {
            "warnings.warn" => statement
                .value
                .as_call_expr()?
                .arguments
                .args
                .get(1)
                .filter(|it| dotted_name(it) == "DeprecationWarning")
                .map(|_| message.to_owned()),
            "pulumi.log.warn" => Some(message.split_once(" is deprecated: ")?.1.to_owned()),
            _ => None,
        }
    })
}
