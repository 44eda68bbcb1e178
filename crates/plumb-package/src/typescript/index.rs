//! Each module's `index`, which loads a file only when one of its names is used.

use std::collections::HashSet;

use itertools::Itertools;
use plumb_core::{Result, text::quoted};
use plumb_schema::Shape;

use super::{
    LANGUAGE, comment, declarations_header, members, script_header,
    tables::{Role, Tables},
    types::{View, expression},
    way_up,
};
use crate::{
    folder::Files,
    layout::{CONFIG, Layout, MemberKind, Module},
    names::{identifier, quoted_list},
};

pub fn write(tables: &Tables, path: &[String], module: &Module, files: &Files) -> Result<()> {
    let layout = tables.layout;
    let mut index = Index {
        script: script_header(path.len()),
        declarations: declarations_header(path.len()),
        taken: HashSet::new(),
    };
    for child in module.children.iter().map(String::as_str).chain(path.is_empty().then_some("types")) {
        index.taken.insert(child.to_owned());
        emit!(
            index.script,
            "exports.{child} = null;\nutilities.lazyModule(exports, \"{child}\", () => require(\"./{child}\"));"
        );
        emit!(index.declarations, "export * as {child} from \"./{child}\";");
    }
    index.add_members(layout, module);
    index.add_enums(layout, path, module);
    if path == [CONFIG] {
        index.add_settings(tables);
    }
    if path.is_empty() {
        register(&mut index.script, layout);
    }
    let folder = files.within(&path.join("/"))?;
    folder.write("index.js", &index.script)?;
    folder.write("index.d.ts", &index.declarations)
}

struct Index {
    script: String,
    declarations: String,
    taken: HashSet<String>,
}

impl Index {
    /// A member's own name comes before those that other members derive from theirs.
    fn add_members(&mut self, layout: &Layout, module: &Module) {
        let members = module.members.iter().map(|index| &layout.members[*index]);
        self.taken.extend(members.clone().map(|member| member.name.clone()));
        for member in members {
            let (mut values, mut types) = members::exports(member);
            values.retain(|name| *name == member.name || self.taken.insert(name.clone()));
            types.retain(|name| self.taken.insert(name.clone()));
            // Node finds the names for an ES module's `import` by looking for these assignments.
            emit!(self.script, "{}null;", values.iter().map(|name| format!("exports.{name} = ")).join(""));
            emit!(
                self.script,
                "utilities.lazyLoad(exports, {}, () => require(\"./{}\"));",
                quoted_list(&values),
                member.file
            );
            emit!(
                self.declarations,
                "export {{ {} }} from \"./{}\";",
                values.iter().chain(&types).join(", "),
                member.file
            );
        }
    }

    fn add_enums(&mut self, layout: &Layout, path: &[String], module: &Module) {
        let within: String = path.iter().map(|level| format!(".{level}")).collect();
        for entry in module.types.iter().map(|index| &layout.types[*index]) {
            let name = &entry.name;
            if matches!(entry.definition.shape, Shape::Enum { .. }) && self.taken.insert(name.clone()) {
                emit!(
                    self.script,
                    "exports.{name} = require(\"{}types/enums\"){within}.{name};",
                    way_up(path.len())
                );
                emit!(self.declarations, "export import {name} = enums{within}.{name};");
            }
        }
    }

    fn add_settings(&mut self, tables: &Tables) {
        let config = &tables.layout.package.config;
        let settings: Vec<_> =
            config.iter().filter(|setting| self.taken.insert(identifier(&setting.name, LANGUAGE))).collect();
        for (number, setting) in settings.iter().enumerate() {
            let (name, ty) =
                (identifier(&setting.name, LANGUAGE), expression(tables.layout, &setting.ty, View::Output));
            let absent = if setting.default.is_null() { " | undefined" } else { "" };
            comment(&mut self.declarations, &setting.docs, "");
            // Under its own name, a setting could clash with one of this file's imports.
            emit!(
                self.declarations,
                "declare const _{number}: {ty}{absent};\nexport {{ _{number} as {name} }};"
            );
            emit!(self.script, "exports.{name} = null;");
        }
        emit!(self.script, "utilities.exposeSettings(exports, {});", tables.fields(settings, Role::Setting));
    }
}

fn register(script: &mut String, layout: &Layout) {
    let mut classes =
        layout.members.iter().filter(|member| !matches!(member.kind, MemberKind::Function(_))).map(
            |member| {
                let path = member.module.iter().chain([&member.file]).join("/");
                (quoted(&member.token), format!("() => require(\"./{path}\").{}", member.name))
            },
        );
    emit!(script, "\nutilities.register({}, {{", classes.next().unwrap_or_default().1);
    classes.for_each(|(token, load)| emit!(script, "    {token}: {load},"));
    emit!(script, "}});");
}
