//! The modules that only list names: `__init__`, `_inputs` and `outputs`. Each has a stub for type checkers.

use std::collections::{BTreeMap, HashSet};

use itertools::Itertools;
use plumb_core::{Result, text::quoted};
use plumb_schema::{Returns, Shape};

use super::{
    NOTICE, docstring, header,
    members::result_class,
    package_name,
    types::{View, annotation, attribute, distinct, file_of, input_facts, output_name},
};
use crate::{
    folder::Files,
    layout::{CONFIG, Layout, Member, MemberKind, Module},
    names::quoted_list,
};

/// Names, by the file that defines them.
type Table = BTreeMap<String, Vec<String>>;

/// The names that a module's types take.
pub struct Names {
    /// Input classes, their dictionaries, and enums.
    inputs: Table,
    outputs: Table,
    taken: HashSet<String>,
}

impl Names {
    pub fn new(layout: &Layout, module: &Module) -> Self {
        let (mut inputs, mut outputs) = (Table::new(), Table::new());
        for entry in module.types.iter().map(|index| &layout.types[*index]) {
            let add = |table: &mut Table, name| table.entry(file_of(layout, entry)).or_default().push(name);
            match &entry.definition.shape {
                Shape::Enum { .. } => add(&mut inputs, entry.name.clone()),
                Shape::Alias(_) => {}
                Shape::Object(_) => {
                    if entry.is_input() {
                        add(&mut inputs, format!("{}Args", entry.name));
                        add(&mut inputs, format!("{}ArgsDict", entry.name));
                    }
                    if entry.is_output() {
                        add(&mut outputs, output_name(layout, entry));
                    }
                }
            }
        }
        Self { taken: inputs.values().flatten().cloned().collect(), inputs, outputs }
    }

    /// A nested type keeps the name `ThingArgs` if a resource wants it too.
    pub fn args_class(&self, member: &Member) -> String {
        let usual = format!("{}Args", member.name);
        if self.taken.contains(&usual) { format!("{}InitArgs", member.name) } else { usual }
    }
}

pub fn write(layout: &Layout, path: &[String], module: &Module, names: &Names, files: &Files) -> Result<()> {
    for (file, table) in [("_inputs", &names.inputs), ("outputs", &names.outputs)] {
        files.write(&format!("{file}.py"), &format!("{})\n", loader(layout, table)))?;
        files.write(&format!("{file}.pyi"), &format!("{NOTICE}{}", imports(table)))?;
    }
    let settings = distinct(layout.package.config.iter().filter(|_| path == [CONFIG]));
    let table = exports(layout, module, names);
    let submodules: Vec<&str> =
        module.children.iter().map(String::as_str).chain(["_inputs", "outputs"]).collect();
    let mut script = format!("{}    {},\n", loader(layout, &table), quoted_list(&submodules));
    let mut stub = header(layout.package) + &imports(&table);
    submodules.iter().for_each(|name| emit!(stub, "from . import {name} as {name}"));
    if !settings.is_empty() {
        emit!(script, "    {{");
        for setting in settings {
            let name = attribute(setting);
            emit!(script, "        \"{name}\": _utilities.Field({}),", input_facts(layout, setting, false));
            emit!(
                stub,
                "{name}: {}",
                annotation(layout, &setting.ty, View::Output, setting.default.is_null())
            );
            docstring(&mut stub, &setting.docs, "");
        }
        emit!(script, "    }},");
    }
    emit!(script, ")");
    if path.is_empty() {
        register(&mut script, layout);
    }
    files.write("__init__.py", &script)?;
    files.write("__init__.pyi", &stub)
}

/// A member's own name comes before those that other members, and types, derive from theirs.
fn exports(layout: &Layout, module: &Module, names: &Names) -> Table {
    let members = module.members.iter().map(|index| &layout.members[*index]);
    let mut taken: HashSet<String> = members.clone().map(|member| member.name.clone()).collect();
    let mut table = Table::new();
    for member in members {
        let derived = match member.kind {
            MemberKind::Function(function) => {
                let results = matches!(function.returns, Returns::Object(_)).then(|| result_class(member));
                let results = results.into_iter().flat_map(|name| [format!("Awaitable{name}"), name]);
                results.chain([format!("{}_output", member.name)]).collect()
            }
            _ => vec![names.args_class(member)],
        };
        let free = derived.into_iter().filter(|name| taken.insert(name.clone()));
        table.insert(member.file.clone(), [member.name.clone()].into_iter().chain(free).collect());
    }
    for (file, types) in &names.inputs {
        table
            .entry(file.clone())
            .or_default()
            .extend(types.iter().filter(|name| !taken.contains(*name)).cloned());
    }
    table
}

/// A call to `load_lazily`, left open for more arguments.
fn loader(layout: &Layout, table: &Table) -> String {
    let mut text =
        format!("{NOTICE}import json as _json\n\nfrom {} import _utilities\n", package_name(layout.package));
    emit!(text, "\n_utilities.load_lazily(\n    __name__,\n    {{");
    table.iter().for_each(|(file, names)| emit!(text, "        \"{file}\": \"{}\",", names.join(" ")));
    text + "    },\n"
}

fn imports(table: &Table) -> String {
    let lines = table.iter().filter(|(_, names)| !names.is_empty());
    lines
        .map(|(file, names)| {
            format!(
                "from .{file} import {}\n",
                names.iter().map(|name| format!("{name} as {name}")).join(", ")
            )
        })
        .join("")
}

fn register(script: &mut String, layout: &Layout) {
    let classes = layout.members.iter().filter(|member| !matches!(member.kind, MemberKind::Function(_)));
    let mut classes = classes
        .map(|class| (quoted(&class.token), class.module.iter().chain([&class.file, &class.name]).join(".")));
    emit!(script, "_utilities.register(\n    \"{}\",\n    {{", classes.next().unwrap_or_default().1);
    classes.for_each(|(token, path)| emit!(script, "        {token}: \"{path}\","));
    emit!(script, "    }},\n)");
}
