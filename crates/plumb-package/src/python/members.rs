//! The file of each resource and function.

use itertools::Itertools;
use plumb_core::{Result, text::quoted};
use plumb_schema::{Docs, Function, Property, Resource, Returns, name_of};

use super::{
    LANGUAGE, docstring, header,
    index::Names,
    types::{Class, View, annotation, attribute, distinct},
};
use crate::{
    folder::Files,
    layout::{Layout, Member, MemberKind, arguments_of},
    names::{identifier, quoted_list, snake, upper_first},
};

const NAME: &str = "resource_name: _builtins.str";
const OPTIONS: &str = "opts: _typing.Optional[_pulumi.ResourceOptions] = None";

struct File<'a> {
    layout: &'a Layout<'a>,
    member: &'a Member<'a>,
    text: String,
}

pub fn write<'a>(layout: &'a Layout<'a>, member: &'a Member<'a>, names: &Names, files: &Files) -> Result<()> {
    let mut file = File { layout, member, text: header(layout.package) };
    match member.kind {
        MemberKind::Function(function) => file.function(function),
        MemberKind::Provider(resource) | MemberKind::Resource(resource) => {
            file.resource(resource, &names.args_class(member))?
        }
    }
    files.write(&format!("{}.py", member.file), &file.text)
}

/// The name of the class of a function's result.
pub fn result_class(member: &Member) -> String {
    identifier(&format!("{}Result", upper_first(name_of(&member.token))), LANGUAGE)
}

impl<'a> File<'a> {
    fn class<'c>(&self, name: &'c str, properties: &'c [&'c Property], indent: &'c str) -> Class<'c>
    where
        'a: 'c,
    {
        static NONE: Docs = Docs { description: String::new(), deprecation: String::new() };
        Class { layout: self.layout, name, docs: &NONE, properties, indent }
    }

    fn resource(&mut self, resource: &'a Resource, args_class: &str) -> Result<()> {
        let (name, inputs) = (&self.member.name, distinct(resource.inputs.iter()));
        let state = distinct(
            resource.state.iter().flat_map(|state| state.iter()).filter(|property| property.name != "id"),
        );
        let outputs = distinct(self.member.own_outputs());
        let has_get =
            self.member.can_be_read() && !outputs.iter().any(|property| attribute(property) == "get");
        self.class(args_class, &inputs, "").write_input(&mut self.text);
        if has_get {
            self.class(&format!("_{name}State"), &state, "").write_state(&mut self.text);
        }
        let base = match self.member.kind {
            MemberKind::Provider(_) => "ProviderResource",
            _ if resource.is_component => "ComponentResource",
            _ => "CustomResource",
        };
        emit!(
            self.text,
            "\n@_pulumi.type_token({})\nclass {name}(_pulumi.{base}):",
            quoted(&self.member.token)
        );
        docstring(&mut self.text, &resource.docs, "    ");
        self.constructor(resource, args_class, &inputs);
        if has_get {
            let (parameters, forwarded) =
                (self.parameters(&state, View::Input, |_| false), self.forwarded(&state));
            emit!(self.text, "\n    @_builtins.staticmethod");
            emit!(
                self.text,
                "    def get({NAME}, id: _pulumi.Input[_builtins.str], {OPTIONS}{}) -> {name}:",
                by_name(&parameters)
            );
            emit!(self.text, "        \"\"\"Looks at an existing object, without managing it.\"\"\"");
            emit!(self.text, "        __self__ = {name}.__new__({name})");
            emit!(self.text, "        __state__ = _{name}State({forwarded})");
            emit!(
                self.text,
                "        __self__._initialise(resource_name, [_pulumi.ResourceOptions.merge(opts, _pulumi.ResourceOptions(id=id))], {{\"__state__\": __state__}})"
            );
            emit!(self.text, "        return __self__");
        }
        outputs.iter().for_each(|property| self.output(property));
        self.layout
            .methods(resource)?
            .into_iter()
            .for_each(|(name, token, function)| self.method(name, token, function));
        Ok(())
    }

    fn constructor(&mut self, resource: &Resource, args_class: &str, inputs: &[&Property]) {
        let (name, parameters) = (&self.member.name, self.parameters(inputs, View::Input, |_| false));
        let replacing = self.layout.package.replacing_paths(resource);
        let secrets = resource.outputs.iter().filter(|property| property.secret);
        let lists: [(&str, Vec<String>); 3] = [
            ("secrets", secrets.map(|property| property.name.clone()).collect()),
            ("aliases", resource.aliases.clone()),
            ("replace_on_changes", replacing.iter().map(ToString::to_string).collect()),
        ];
        let lists = lists
            .iter()
            .filter(|(_, list)| !list.is_empty())
            .map(|(name, list)| format!(", {name}={}", quoted_list(list)))
            .join("");
        let is_provider = matches!(self.member.kind, MemberKind::Provider(_));
        let token = quoted(if is_provider { &self.layout.package.name } else { &self.member.token });
        let remote = if resource.is_component { "remote=True, " } else { "" };
        let text = &mut self.text;
        emit!(
            text,
            "\n    @_typing.overload\n    def __init__(__self__, {NAME}, {OPTIONS}{}) -> None: ...",
            by_name(&parameters)
        );
        emit!(
            text,
            "    @_typing.overload\n    def __init__(__self__, {NAME}, args: {args_class}, {OPTIONS}) -> None: ..."
        );
        emit!(text, "    def __init__(__self__, {NAME}, *args: _typing.Any, **kwargs: _typing.Any) -> None:");
        emit!(text, "        __self__._initialise(resource_name, args, kwargs)\n");
        emit!(
            text,
            "    def _initialise(__self__, name: _builtins.str, args: _typing.Any, kwargs: _typing.Any) -> None:"
        );
        warning(text, name, &resource.docs, "        ");
        emit!(
            text,
            "        properties, opts = _utilities.prepare({name}, {args_class}, args, kwargs{lists})"
        );
        emit!(
            text,
            "        super().__init__({token}, name, properties, opts, {remote}package_ref=_utilities.get_package())"
        );
    }

    fn output(&mut self, property: &Property) {
        let (name, ty) =
            (attribute(property), annotation(self.layout, &property.ty, View::Output, !property.guaranteed));
        emit!(self.text, "\n    @_builtins.property\n    @_pulumi.getter(name={})", quoted(&property.name));
        emit!(self.text, "    def {name}(self) -> _pulumi.Output[{ty}]:");
        docstring(&mut self.text, &property.docs, "        ");
        warning(&mut self.text, &name, &property.docs, "        ");
        emit!(self.text, "        return _utilities.output(self, \"{name}\")");
    }

    fn method(&mut self, name: &str, token: &str, function: &Function) {
        let (title, arguments) = (identifier(&upper_first(name), LANGUAGE), distinct(arguments_of(function)));
        let (owner, forwarded) = (format!("{}.", self.member.name), self.forwarded(&arguments));
        self.class(&format!("_{title}Args"), &arguments, "    ").write_input(&mut self.text);
        let (result, decoding) = self.result(function, &format!("{title}Result"), &owner);
        let lifted = self.layout.lifted_result(function);
        let result =
            lifted.map_or(result, |only| annotation(self.layout, &only.ty, View::Output, !only.guaranteed));
        let lift = lifted
            .map(|only| format!(".apply(lambda result: result.{})", attribute(only)))
            .unwrap_or_default();
        let parameters = self.parameters(&arguments, View::Input, Property::must_be_given);
        emit!(
            self.text,
            "\n    def {}(__self__{}) -> _pulumi.Output[{result}]:",
            snake(name),
            by_name(&parameters)
        );
        docstring(&mut self.text, &function.docs, "        ");
        emit!(
            self.text,
            "        return _utilities.call({}, {owner}_{title}Args({forwarded}), __self__{decoding}){lift}",
            quoted(token)
        );
    }

    fn function(&mut self, function: &Function) {
        let (name, token, arguments) =
            (&self.member.name, quoted(&self.member.token), distinct(arguments_of(function)));
        self.class("_Arguments", &arguments, "").write_input(&mut self.text);
        let (result, decoding) = self.result(function, &result_class(self.member), "");
        let forwarded = self.forwarded(&arguments);
        let call = format!("({token}, _Arguments(**__args__), opts{decoding})");
        let mut plain =
            (result.clone(), format!("_typing.cast({}, _utilities.invoke{call})", quoted(&result)));
        if matches!(function.returns, Returns::Object(_)) {
            // An `Output` would await its value for ever, so only the plain form's result can be awaited.
            emit!(self.text, "\nclass Awaitable{result}({result}):");
            emit!(self.text, "    def __await__(self) -> _abc.Generator[None, None, {result}]:");
            emit!(self.text, "        yield from ()\n        return _utilities.recast(self, {result})");
            plain = (
                format!("Awaitable{result}"),
                format!("_utilities.recast(_utilities.invoke{call}, Awaitable{result})"),
            );
        }
        let lifted = (format!("_pulumi.Output[{result}]"), format!("_utilities.invoke_output{call}"));
        let forms = [
            ("", View::Plain, "_typing.Optional[_pulumi.InvokeOptions]", plain),
            (
                "_output",
                View::Input,
                "_typing.Union[_pulumi.InvokeOptions, _pulumi.InvokeOutputOptions, None]",
                lifted,
            ),
        ];
        for (suffix, view, options, (returns, body)) in forms {
            let parameters = self.parameters(&arguments, view, |_| false).concat();
            emit!(
                self.text,
                "\ndef {name}{suffix}({parameters}\n        opts: {options} = None,\n) -> {returns}:"
            );
            docstring(&mut self.text, &function.docs, "    ");
            warning(&mut self.text, name, &function.docs, "    ");
            emit!(
                self.text,
                "    __args__: _builtins.dict[_builtins.str, _typing.Any] = _builtins.dict({forwarded})"
            );
            emit!(self.text, "    return {body}");
        }
    }

    /// The annotation of a result, and the arguments that say how to decode it. If it needs a class,
    /// that is defined within `owner`.
    fn result(&mut self, function: &Function, name: &str, owner: &str) -> (String, String) {
        match &function.returns {
            Returns::Nothing => ("None".into(), ", single=True".into()),
            Returns::Single(ty) => {
                let result = annotation(self.layout, ty, View::Output, false);
                let is_bare = self.layout.package.returns_bare_value(function);
                (result.clone(), if is_bare { ", single=True".into() } else { format!(", {result}") })
            }
            Returns::Object(properties) => {
                let indent = if owner.is_empty() { "" } else { "    " };
                self.class(name, &distinct(properties.iter()), indent).write_output(&mut self.text, "Result");
                (format!("{owner}{name}"), format!(", {owner}{name}"))
            }
        }
    }

    fn is_resource(&self) -> bool {
        !matches!(self.member.kind, MemberKind::Function(_))
    }

    fn forwarded(&self, properties: &[&Property]) -> String {
        properties
            .iter()
            .map(|property| format!("{}={}", attribute(property), parameter(property, self.is_resource())))
            .join(", ")
    }

    /// Each on a line of its own.
    fn parameters(
        &self,
        properties: &[&Property],
        view: View,
        is_required: fn(&Property) -> bool,
    ) -> Vec<String> {
        let declare = |property: &&Property| {
            let (ty, default) = (
                annotation(self.layout, &property.ty, view, !is_required(property)),
                if is_required(property) { "" } else { " = None" },
            );
            format!("\n        {}: {ty}{default},", parameter(property, self.is_resource()))
        };
        properties.iter().map(declare).collect()
    }
}

fn parameter(property: &Property, in_resource: bool) -> String {
    let name = attribute(property);
    if name == "opts" || (name == "resource_name" && in_resource) { name + "_" } else { name }
}

fn by_name(parameters: &[String]) -> String {
    if parameters.is_empty() { String::new() } else { format!(", *,{}\n    ", parameters.concat()) }
}

fn warning(text: &mut String, name: &str, docs: &Docs, indent: &str) {
    if !docs.deprecation.is_empty() {
        emit!(text, "{indent}_utilities.warn({}, {})", quoted(name), quoted(&docs.deprecation));
    }
}
