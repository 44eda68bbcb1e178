//! The script and the declarations of each resource and function.

use itertools::Itertools;
use plumb_core::{Result, text::quoted};
use plumb_schema::{Docs, Function, Property, Resource, Returns};

use super::{
    LANGUAGE, comment, declarations_header, script_header,
    tables::{Role, Tables},
    types::{Interface, View, expression, key},
};
use crate::{
    folder::Files,
    layout::{Layout, Member, MemberKind, arguments_of},
    names::{identifier, quoted_list, upper_first},
};

/// A member's two files, as they are being written.
struct Pair<'a> {
    tables: &'a Tables<'a>,
    layout: &'a Layout<'a>,
    member: &'a Member<'a>,
    script: String,
    declarations: String,
}

pub fn write<'a>(tables: &'a Tables<'a>, member: &'a Member<'a>, files: &Files) -> Result<()> {
    let depth = member.module.len();
    let (script, declarations) = (script_header(depth), declarations_header(depth));
    let mut pair = Pair { tables, layout: tables.layout, member, script, declarations };
    match member.kind {
        MemberKind::Function(function) => pair.function(function),
        MemberKind::Provider(resource) | MemberKind::Resource(resource) => {
            pair.class_script(resource)?;
            pair.class_declarations(resource)?;
        }
    }
    let path = member.module.iter().chain([&member.file]).join("/");
    files.write(&format!("{path}.js"), &pair.script)?;
    files.write(&format!("{path}.d.ts"), &pair.declarations)
}

/// What a member's file exports: the names that exist at run time, and then those that are only types.
pub fn exports(member: &Member) -> (Vec<String>, Vec<String>) {
    let (name, title) = (&member.name, upper_first(&member.name));
    match member.kind {
        MemberKind::Function(function) => {
            let has_args = function.positional.is_none() && !function.inputs.is_empty();
            let types = [
                ("Args", has_args),
                ("OutputArgs", has_args),
                ("Result", matches!(function.returns, Returns::Object(_))),
            ];
            let types =
                types.iter().filter(|(_, exists)| *exists).map(|(suffix, _)| format!("{title}{suffix}"));
            (vec![name.clone(), format!("{name}Output")], types.collect())
        }
        MemberKind::Provider(resource) | MemberKind::Resource(resource) => {
            let state =
                resource.state.as_ref().filter(|_| member.can_be_read()).map(|_| format!("{name}State"));
            (vec![name.clone()], [format!("{name}Args")].into_iter().chain(state).collect())
        }
    }
}

impl<'a> Pair<'a> {
    fn base_and_options(&self, resource: &Resource) -> (&'static str, &'static str) {
        match self.member.kind {
            MemberKind::Provider(_) => ("ProviderResource", "ResourceOptions"),
            _ if resource.is_component => ("ComponentResource", "ComponentResourceOptions"),
            _ => ("CustomResource", "CustomResourceOptions"),
        }
    }

    fn class_script(&mut self, resource: &'a Resource) -> Result<()> {
        let (name, base) = (&self.member.name, self.base_and_options(resource).0);
        let is_provider = matches!(self.member.kind, MemberKind::Provider(_));
        let tag = quoted(if is_provider { &self.layout.package.name } else { &self.member.token });
        let shape =
            self.resource_shape(resource, if is_provider { Role::ProviderInput } else { Role::Input });
        let warning = warning(name, &resource.docs, "        ");
        let text = &mut self.script;
        emit!(text, "const pulumi = require(\"@pulumi/pulumi\");\n\nconst shape = {{\n{shape}}};\n");
        emit!(
            text,
            "exports.{name} = class {name} extends pulumi.{base} {{\n    static __pulumiType = {tag};\n"
        );
        emit!(
            text,
            "    constructor(name, args, opts) {{\n{warning}        const [properties, options] = utilities.prepare(shape, args, opts);"
        );
        // The fifth argument is `remote` for a component, and `dependency` for the others.
        emit!(
            text,
            "        super({tag}, name, properties, options, {}, utilities.getPackage());\n    }}\n",
            resource.is_component
        );
        let instance_tag = quoted(&self.member.token);
        emit!(
            text,
            "    static isInstance(object) {{\n        return utilities.hasType(object, {instance_tag});\n    }}"
        );
        if self.member.can_be_read() {
            let state = if resource.state.is_some() { "state" } else { "undefined" };
            let parameters =
                if resource.state.is_some() { "name, id, state, opts" } else { "name, id, opts" };
            emit!(
                text,
                "\n    static get({parameters}) {{\n        return new {name}(name, {state}, {{ ...opts, id }});\n    }}"
            );
        }
        for (method, token, function) in self.layout.methods(resource)? {
            let shape =
                function_shape(self.tables, token, function, self.layout.lifted_result(function).is_some());
            emit!(
                text,
                "\n    {}(args) {{\n        return utilities.call({shape}, this, args);\n    }}",
                key(method)
            );
        }
        emit!(text, "}};");
        Ok(())
    }

    fn resource_shape(&self, resource: &Resource, role: Role) -> String {
        let mut shape = format!("    inputs: {},\n", self.tables.fields(resource.inputs.iter(), role));
        emit!(shape, "    outputs: {},", quoted_list(resource.outputs.names()));
        let secrets = resource.outputs.iter().filter(|property| property.secret);
        let lists: [(&str, Vec<String>); 4] = [
            ("state", resource.state.iter().flat_map(|state| state.names()).map(String::from).collect()),
            ("secrets", secrets.map(|property| property.name.clone()).collect()),
            ("aliases", resource.aliases.clone()),
            (
                "replaceOnChanges",
                self.layout.package.replacing_paths(resource).iter().map(ToString::to_string).collect(),
            ),
        ];
        for (name, list) in lists.iter().filter(|(_, list)| !list.is_empty()) {
            emit!(shape, "    {name}: {},", quoted_list(list));
        }
        shape
    }

    fn class_declarations(&mut self, resource: &'a Resource) -> Result<()> {
        let (layout, name, (base, options)) =
            (self.layout, &self.member.name, self.base_and_options(resource));
        let state = resource.state.as_ref().filter(|_| self.member.can_be_read());
        let text = &mut self.declarations;
        comment(text, &resource.docs, "");
        emit!(text, "export declare class {name} extends pulumi.{base} {{");
        emit!(
            text,
            "    constructor(name: string, args{}: {name}Args, opts?: pulumi.{options});",
            optional_mark(resource.inputs.iter())
        );
        emit!(text, "    static isInstance(object: any): object is {name};");
        if self.member.can_be_read() {
            let state = state.map(|_| format!("state?: {name}State, ")).unwrap_or_default();
            emit!(text, "    /** Looks at an existing object, without managing it. */");
            emit!(
                text,
                "    static get(name: string, id: pulumi.Input<pulumi.ID>, {state}opts?: pulumi.{options}): {name};"
            );
        }
        for property in self.member.own_outputs() {
            comment(text, &property.docs, "    ");
            let absent = if property.guaranteed { "" } else { " | undefined" };
            let ty = expression(layout, &property.ty, View::Output);
            emit!(text, "    readonly {}: pulumi.Output<{ty}{absent}>;", key(&property.name));
        }
        let mut namespace = String::new();
        for (method, _, function) in layout.methods(resource)? {
            let title = identifier(&upper_first(method), LANGUAGE);
            let arguments = arguments_of(function);
            let mut parameter = String::new();
            if !arguments.is_empty() {
                parameter = format!("args{}: {name}.{title}Args", optional_mark(arguments.iter().copied()));
                Interface { indent: "    ", ..Interface::new(&format!("{title}Args"), View::Input) }.write(
                    &mut namespace,
                    layout,
                    arguments,
                );
            }
            let result = match layout.lifted_result(function) {
                Some(only) => expression(layout, &only.ty, View::Output),
                None => result_type(
                    &mut namespace,
                    layout,
                    function,
                    &format!("{title}Result"),
                    &format!("{name}."),
                ),
            };
            comment(text, &function.docs, "    ");
            emit!(text, "    {}({parameter}): pulumi.Output<{result}>;", key(method));
        }
        emit!(text, "}}");
        if !namespace.is_empty() {
            emit!(text, "export declare namespace {name} {{\n{namespace}}}");
        }
        Interface::new(&format!("{name}Args"), View::Input).write(text, layout, resource.inputs.iter());
        if let Some(state) = state {
            Interface { is_present: |_| false, ..Interface::new(&format!("{name}State"), View::Input) }
                .write(text, layout, state.iter());
        }
        Ok(())
    }

    fn function(&mut self, function: &Function) {
        let (name, title) = (&self.member.name, upper_first(&self.member.name));
        emit!(
            self.script,
            "\nconst shape = {};",
            function_shape(self.tables, &self.member.token, function, false)
        );
        let result =
            result_type(&mut self.declarations, self.layout, function, &format!("{title}Result"), "");
        let forms = [("", View::Plain, "Promise"), ("Output", View::Input, "pulumi.Output")];
        for (suffix, view, wrapper) in forms {
            let (parameters, arguments) = self.parameters(function, &format!("{title}{suffix}Args"), view);
            let names: String = parameters.iter().map(|(name, _)| format!("{name}, ")).collect();
            let typed: String = parameters.iter().map(|(name, ty)| format!("{name}{ty}, ")).collect();
            let warning = warning(name, &function.docs, "    ");
            emit!(self.script, "\nexports.{name}{suffix} = ({names}opts) => {{");
            emit!(
                self.script,
                "{warning}    return utilities.invoke{suffix}(shape, {arguments}, opts);\n}};"
            );
            comment(&mut self.declarations, &function.docs, "");
            emit!(
                self.declarations,
                "export declare function {name}{suffix}({typed}opts?: pulumi.Invoke{suffix}Options): {wrapper}<{result}>;"
            );
        }
    }

    /// Each parameter's name and annotation, and the expression that gathers them into an object.
    fn parameters(
        &mut self,
        function: &Function,
        interface: &str,
        view: View,
    ) -> (Vec<(String, String)>, String) {
        let arguments = arguments_of(function);
        if arguments.is_empty() {
            return (Vec::new(), "{}".into());
        }
        if function.positional.is_none() {
            let annotation = format!("{}: {interface}", optional_mark(arguments.iter().copied()));
            Interface::new(interface, view).write(&mut self.declarations, self.layout, arguments);
            return (vec![("args".into(), annotation)], "args".into());
        }
        let name = |property: &Property| match identifier(&property.name, LANGUAGE) {
            taken if ["opts", "shape", "utilities"].contains(&&*taken) => taken + "_",
            name => name,
        };
        let parameters = arguments.iter().enumerate().map(|(index, property)| {
            let absent = if property.must_be_given() { "" } else { " | undefined" };
            let mark = optional_mark(arguments[index..].iter().copied());
            (name(property), format!("{mark}: {}{absent}", expression(self.layout, &property.ty, view)))
        });
        let mut entries =
            arguments.iter().map(|property| format!("{}: {}", key(&property.name), name(property)));
        (parameters.collect(), format!("{{ {} }}", entries.join(", ")))
    }
}

fn function_shape(tables: &Tables, token: &str, function: &Function, is_lifted: bool) -> String {
    let inputs = tables.fields(arguments_of(function), Role::Input);
    let single = is_lifted || tables.layout.package.returns_bare_value(function);
    format!("{{\n    token: {},\n    single: {single},\n    inputs: {inputs},\n}}", quoted(token))
}

/// The type of a function's result. If that needs an interface, it is declared in `text`.
fn result_type(text: &mut String, layout: &Layout, function: &Function, name: &str, owner: &str) -> String {
    match &function.returns {
        Returns::Nothing => "void".into(),
        Returns::Single(ty) => expression(layout, ty, View::Output),
        Returns::Object(properties) => {
            Interface::new(name, View::Output).write(text, layout, properties.iter());
            format!("{owner}{name}")
        }
    }
}

fn optional_mark<'p>(mut properties: impl Iterator<Item = &'p Property>) -> &'static str {
    if properties.any(Property::must_be_given) { "" } else { "?" }
}

fn warning(name: &str, docs: &Docs, indent: &str) -> String {
    if docs.deprecation.is_empty() {
        return String::new();
    }
    format!("{indent}utilities.warn({}, {});\n", quoted(name), quoted(&docs.deprecation))
}
