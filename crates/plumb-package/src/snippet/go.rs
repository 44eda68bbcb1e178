//! Go, on the SDKs that Pulumi generates.

use std::collections::BTreeSet;

use itertools::Itertools;
use plumb_core::Value;
use plumb_schema::{Package, TypeKind, name_of};

use super::{
    Declaration, Setting, block, indented, string,
    term::{Field, Form, Term},
};
use crate::names::upper_first;

const SDK: &str = "github.com/pulumi/pulumi/sdk/v3/go/pulumi";
/// The built-in package has no Go SDK, so its resources are registered by their tokens.
const BUILT_IN: &str = "plumb";

#[derive(Default)]
struct Writer {
    imports: BTreeSet<String>,
}

pub fn write(declarations: &[Declaration], settings: &[Setting]) -> String {
    let mut writer = Writer { imports: [string(SDK)].into() };
    let mut statements = Vec::new();
    if !settings.is_empty() {
        writer.imports.insert(string(&format!("{SDK}/config")));
        statements.push("cfg := config.New(ctx, \"\")".to_owned());
    }
    for Setting { key, kind, .. } in settings.iter().filter(|setting| getter(&setting.kind).is_none()) {
        let (ty, name) = (plain_type(kind), string(key));
        statements.push(format!("var {key}Secret {ty}\ncfg.RequireSecretObject({name}, &{key}Secret)"));
    }
    statements.extend(declarations.iter().map(|one| writer.declaration(one)));
    statements.push("return nil".into());
    let imports = indented(&writer.imports.iter().join("\n"), "\t");
    let body = indented(&statements.join("\n"), "\t\t");
    format!(
        "package main\n\nimport (\n{imports}\n)\n\nfunc main() {{\n\
         \tpulumi.Run(func(ctx *pulumi.Context) error {{\n{body}\n\t}})\n}}\n"
    )
}

/// The name of the Go package that holds a member, and its entry in the list of imports.
pub fn import_of(package: &Package, token: &str) -> (String, String) {
    let option = |name| package.language.get("go")?.get(name);
    let looked_up = |table, key: &str| option(table)?.get(key)?.as_str();
    let base =
        option("importBasePath").and_then(Value::as_str).map_or_else(|| usual_base(package), Into::into);
    let module = package.module_of(token);
    let module = looked_up("moduleToPackage", module).unwrap_or(module).to_lowercase();
    let path = format!("{base}/{module}").trim_end_matches('/').to_owned();
    let last = path.rsplit('/').next().unwrap_or_default();
    let name =
        looked_up("packageImportAliases", &path).unwrap_or(last).replace(|c: char| !c.is_alphanumeric(), "");
    let entry = if name == last { string(&path) } else { format!("{name} {}", string(&path)) };
    (name, entry)
}

fn usual_base(package: &Package) -> String {
    let major = package.version.as_deref().and_then(|version| version.split('.').next());
    let major: String =
        major.filter(|major| !["0", "1"].contains(major)).iter().map(|n| format!("/v{n}")).join("");
    let (name, plugin) = (&package.name, &package.spec.name);
    match package.spec.parameter {
        Some(_) => format!("github.com/pulumi/pulumi-{plugin}/sdks/go/{name}{major}/{name}"),
        None => format!("github.com/pulumi/pulumi-{name}/sdk{major}/go/{name}"),
    }
}

impl Writer {
    fn declaration(
        &mut self,
        Declaration { variable, urn, package, inputs, protect, links }: &Declaration,
    ) -> String {
        let options =
            links.iter().map(|(option, other)| format!(", pulumi.{}({other})", upper_first(option)));
        let options = options.chain(protect.then(|| ", pulumi.Protect(true)".into())).join("");
        let (ty, name) = (string(urn.ty()), string(urn.name()));
        let (state, call) = match package {
            None => ("ResourceState", format!("RegisterComponentResource({ty}, {name}")),
            Some(package) if &*package.name == BUILT_IN => {
                let entry =
                    |(key, value): &Field| format!("{}: {}", string(&key.name), self.term(package, value));
                let inputs = block("pulumi.Map{", inputs.iter().map(entry), "}", "\t");
                ("CustomResourceState", format!("RegisterResource({ty}, {name}, {inputs}"))
            }
            Some(package) => {
                let (module, class) = (self.qualifier(package, urn.ty()), upper_first(name_of(urn.ty())));
                let inputs = self.object(package, urn.ty(), inputs);
                return format!(
                    "{variable}, err := {module}.New{class}(ctx, {name}, {inputs}{options})\n\
                     if err != nil {{\n\treturn err\n}}\n_ = {variable}"
                );
            }
        };
        format!(
            "{variable} := &struct{{ pulumi.{state} }}{{}}\n\
             if err := ctx.{call}, {variable}{options}); err != nil {{\n\treturn err\n}}"
        )
    }

    fn qualifier(&mut self, package: &Package, token: &str) -> String {
        let (name, entry) = import_of(package, token);
        self.imports.insert(entry);
        name
    }

    fn named(&mut self, package: &Package, token: &str) -> String {
        format!("{}.{}", self.qualifier(package, token), upper_first(name_of(token)))
    }

    fn object(&mut self, package: &Package, token: &str, fields: &[Field]) -> String {
        let opening = format!("&{}Args{{", self.named(package, token));
        let field = |(property, value): &Field| {
            let name = upper_first(&property.name.replace(|c: char| !c.is_alphanumeric() && c != '_', ""));
            match plain_literal(value).filter(|_| property.ty.plain) {
                Some(plain) if property.required => format!("{name}: {plain}"),
                Some(plain) => format!("{name}: {}Ref({plain})", self.input_type(package, &value.kind)),
                None => format!("{name}: {}", self.term(package, value)),
            }
        };
        block(&opening, fields.iter().map(field), "}", "\t")
    }

    fn term(&mut self, package: &Package, value: &Term) -> String {
        let (kind, ty) = (&value.kind, self.input_type(package, &value.kind));
        let collection =
            |untyped| if *kind == TypeKind::Any { format!("pulumi.{untyped}{{") } else { format!("{ty}{{") };
        match &value.form {
            Form::Literal(Value::Null) => "nil".into(),
            Form::Literal(_) | Form::Text(_) => {
                let conversion = if *kind == TypeKind::Any { "pulumi.Any" } else { &ty };
                format!("{conversion}({})", plain_literal(value).unwrap_or_default())
            }
            Form::Setting(key) => match getter(kind) {
                Some(getter) => format!("cfg.{getter}({})", string(key)),
                None if *kind == TypeKind::Any => format!("pulumi.ToSecret({key}Secret)"),
                None => format!("pulumi.ToSecret({key}Secret).({ty}Output)"),
            },
            Form::Asset(class, argument) => format!("pulumi.New{class}({})", string(argument)),
            Form::List(items) => {
                block(&collection("Array"), items.iter().map(|item| self.term(package, item)), "}", "\t")
            }
            Form::Map(entries) => {
                let entries = entries
                    .iter()
                    .map(|(key, item)| format!("{}: {}", string(key), self.term(package, item)));
                block(&collection("Map"), entries, "}", "\t")
            }
            Form::Object(fields) => {
                let token = if let TypeKind::Named(token) = kind { token } else { "" };
                self.object(package, token, fields)
            }
        }
    }

    /// Such as `pulumi.StringArrayMap`. An untyped value adds nothing to the name.
    fn input_type(&mut self, package: &Package, kind: &TypeKind) -> String {
        match kind {
            TypeKind::Bool => "pulumi.Bool".into(),
            TypeKind::Integer => "pulumi.Int".into(),
            TypeKind::Number => "pulumi.Float64".into(),
            TypeKind::String => "pulumi.String".into(),
            TypeKind::Union(members) if members.iter().any(|one| one.kind == TypeKind::String) => {
                "pulumi.String".into()
            }
            TypeKind::List(item) => self.input_type(package, &item.kind) + "Array",
            TypeKind::Map(item) => self.input_type(package, &item.kind) + "Map",
            TypeKind::Named(token) => self.named(package, token),
            _ => "pulumi.".into(),
        }
    }
}

fn plain_literal(value: &Term) -> Option<String> {
    match &value.form {
        Form::Literal(value) => Some(value.to_string()),
        Form::Text(text) => Some(string(text)),
        _ => None,
    }
}

fn getter(kind: &TypeKind) -> Option<&'static str> {
    match kind {
        TypeKind::String | TypeKind::Named(_) => Some("RequireSecret"),
        TypeKind::Bool => Some("RequireSecretBool"),
        TypeKind::Integer => Some("RequireSecretInt"),
        TypeKind::Number => Some("RequireSecretFloat64"),
        _ => None,
    }
}

fn plain_type(kind: &TypeKind) -> String {
    match kind {
        TypeKind::Bool => "bool".into(),
        TypeKind::Integer => "int".into(),
        TypeKind::Number => "float64".into(),
        TypeKind::String => "string".into(),
        TypeKind::List(item) => format!("[]{}", plain_type(&item.kind)),
        TypeKind::Map(item) => format!("map[string]{}", plain_type(&item.kind)),
        _ => "any".into(),
    }
}
