//! Where each member of a package goes in an SDK, what it is called there, and how its types are used.

use std::collections::{BTreeMap, HashMap, HashSet};

use plumb_core::{Result, Value, failure};
use plumb_schema::{
    Function, Members, NamedType, Package, Properties, Property, Resource, Returns, Shape, Type, TypeKind,
    name_of,
};
use rayon::prelude::*;

use crate::{
    Language,
    names::{identifier, lower_first, snake, upper_first},
};

/// The module that exposes a package's settings.
pub const CONFIG: &str = "config";
/// Names of files that any module of an SDK may have.
const RESERVED_FILES: [&str; 7] =
    ["index", "types", "utilities", "package", "outputs", "_inputs", "_utilities"];

/// A module's levels, each an identifier. Empty for the root.
pub type ModulePath = Vec<String>;

pub struct Layout<'a> {
    pub package: &'a Package,
    pub language: Language,
    /// The provider comes first.
    pub members: Vec<Member<'a>>,
    pub types: Vec<TypeEntry<'a>>,
    pub modules: BTreeMap<ModulePath, Module>,
    /// Whether types are named as in packages that are bridged from Terraform.
    pub bridged_names: bool,
    member_by_token: HashMap<String, usize>,
    type_by_token: HashMap<&'a str, usize>,
}

pub struct Member<'a> {
    pub token: String,
    pub name: String,
    pub module: ModulePath,
    /// With no extension.
    pub file: String,
    pub kind: MemberKind<'a>,
}

#[derive(Clone, Copy)]
pub enum MemberKind<'a> {
    Provider(&'a Resource),
    Resource(&'a Resource),
    Function(&'a Function),
}

pub struct TypeEntry<'a> {
    pub token: &'a str,
    pub name: String,
    pub module: ModulePath,
    pub definition: &'a NamedType,
    /// The first member that reaches it.
    pub owner: Option<usize>,
    uses: u8,
}

/// A way in which a type is reached.
#[derive(Clone, Copy)]
pub enum Use {
    ResourceInput = 1,
    ResourceOutput = 2,
    FunctionInput = 4,
    FunctionOutput = 8,
}

/// Positions in [`Layout::members`] and [`Layout::types`], and the names of submodules.
#[derive(Default)]
pub struct Module {
    pub members: Vec<usize>,
    pub types: Vec<usize>,
    pub children: Vec<String>,
}

impl<'a> Member<'a> {
    /// Whether it has a `get`.
    pub fn can_be_read(&self) -> bool {
        matches!(self.kind, MemberKind::Resource(resource) if !resource.is_component)
    }

    /// A resource's outputs, without those that its base class has.
    pub fn own_outputs(&self) -> impl Iterator<Item = &'a Property> + use<'a> {
        let (outputs, has_id): (&[Property], _) = match self.kind {
            MemberKind::Provider(resource) | MemberKind::Resource(resource) => {
                (&resource.outputs, !resource.is_component)
            }
            MemberKind::Function(_) => (&[], false),
        };
        outputs.iter().filter(move |property| property.name != "urn" && !(has_id && property.name == "id"))
    }
}

/// A function's inputs in the order of its parameters, without the receiver of a method.
pub fn arguments_of(function: &Function) -> Vec<&Property> {
    let mut arguments: Vec<_> =
        function.inputs.iter().filter(|property| property.name != "__self__").collect();
    if let Some(order) = &function.positional {
        arguments.sort_by_cached_key(|property| {
            order.iter().position(|name| *name == property.name).unwrap_or(usize::MAX)
        });
    }
    arguments
}

impl TypeEntry<'_> {
    pub fn is_used_as(&self, way: Use) -> bool {
        self.uses & way as u8 != 0
    }

    pub fn is_input(&self) -> bool {
        self.is_used_as(Use::ResourceInput) || self.is_used_as(Use::FunctionInput)
    }

    pub fn is_output(&self) -> bool {
        self.is_used_as(Use::ResourceOutput) || self.is_used_as(Use::FunctionOutput)
    }
}

impl<'a> Layout<'a> {
    pub fn new(package: &'a Package, language: Language) -> Result<Self> {
        let compatibility = option(package, language, "compatibility").and_then(Value::as_str);
        let mut layout = Self {
            package,
            language,
            members: Vec::new(),
            types: Vec::new(),
            modules: BTreeMap::new(),
            bridged_names: matches!(compatibility, Some("tfbridge20" | "kubernetes20"))
                || &*package.spec.name == "terraform-provider",
            member_by_token: HashMap::new(),
            type_by_token: HashMap::new(),
        };
        layout.add_types(decode(&package.types)?);
        layout.add_members(decode(&package.resources)?, decode(&package.functions)?);
        layout.trace_types()?;
        layout.arrange_modules();
        layout.name_uniquely();
        Ok(layout)
    }

    pub fn type_entry(&self, token: &str) -> Option<&TypeEntry<'a>> {
        self.type_by_token.get(token).map(|index| &self.types[*index])
    }

    /// The empty token is the provider's.
    pub fn resource(&self, token: &str) -> Option<&Member<'a>> {
        self.members.get(if token.is_empty() { 0 } else { *self.member_by_token.get(token)? })
    }

    pub fn methods(&self, resource: &'a Resource) -> Result<Vec<(&'a str, &'a str, &'a Function)>> {
        let method = |(name, token): &'a (String, String)| {
            let function = self.package.functions.get(token)?;
            let function =
                function.ok_or_else(|| failure!("the method `{token}` is not among the functions"))?;
            Ok((name.as_str(), token.as_str(), function))
        };
        resource.methods.iter().map(method).collect()
    }

    /// The one property of a method's result, if the schema asks for that to be returned in its place.
    pub fn lifted_result<'f>(&self, method: &'f Function) -> Option<&'f Property> {
        let Returns::Object(properties) = &method.returns else { return None };
        let lifts = option(self.package, self.language, "liftSingleValueMethodReturns")?.as_bool()?;
        properties.first().filter(|_| lifts && properties.len() == 1)
    }

    /// The object type at the bottom of any lists and maps, and how many maps lie above it.
    pub fn innermost_object(&self, ty: &Type) -> Option<(&TypeEntry<'a>, usize)> {
        match &ty.kind {
            TypeKind::List(item) => self.innermost_object(item),
            TypeKind::Map(item) => self.innermost_object(item).map(|(entry, maps)| (entry, maps + 1)),
            TypeKind::Named(token) => self
                .type_entry(token)
                .filter(|entry| matches!(entry.definition.shape, Shape::Object(_)))
                .zip(Some(0)),
            _ => None,
        }
    }

    /// How a value of this type is read from text: `string`, `boolean`, `integer`, `number` or `json`.
    pub fn text_form(&self, ty: &Type) -> &'static str {
        let base = match &ty.kind {
            TypeKind::Named(token) => match self.type_entry(token).map(|entry| &entry.definition.shape) {
                Some(Shape::Enum { base, .. } | Shape::Alias(base)) => &base.kind,
                _ => &ty.kind,
            },
            TypeKind::Union(members) if members.iter().all(|member| self.text_form(member) == "string") => {
                &TypeKind::String
            }
            kind => kind,
        };
        match base {
            TypeKind::String => "string",
            TypeKind::Bool => "boolean",
            TypeKind::Integer => "integer",
            TypeKind::Number => "number",
            _ => "json",
        }
    }

    fn add_types(&mut self, types: Vec<(&'a str, &'a NamedType)>) {
        let entries = types.into_par_iter().filter(|(_, definition)| !definition.is_overlay);
        let entries = entries.map(|(token, definition)| TypeEntry {
            token,
            name: identifier(&upper_first(name_of(token)), self.language),
            module: module_path(self.package, self.language, token),
            definition,
            owner: None,
            uses: 0,
        });
        self.types = entries.collect();
        self.type_by_token =
            self.types.iter().enumerate().map(|(index, entry)| (entry.token, index)).collect();
    }

    fn add_members(
        &mut self,
        resources: Vec<(&'a str, &'a Resource)>,
        functions: Vec<(&'a str, &'a Function)>,
    ) {
        let provider = &self.package.provider;
        let classes = resources.iter().map(|(_, resource)| *resource).chain([provider]);
        let methods: HashSet<&str> =
            classes.flat_map(|class| &class.methods).map(|(_, token)| &**token).collect();
        self.add_member(&self.package.provider_token(), "Provider", MemberKind::Provider(provider));
        for (token, resource) in resources.into_iter().filter(|(_, resource)| !resource.is_overlay) {
            self.member_by_token.insert(token.to_owned(), self.members.len());
            self.add_member(token, &upper_first(name_of(token)), MemberKind::Resource(resource));
        }
        for (token, function) in functions {
            if !function.is_overlay && !methods.contains(token) {
                let name =
                    if self.language == Language::Python { snake } else { lower_first }(name_of(token));
                self.add_member(token, &name, MemberKind::Function(function));
            }
        }
    }

    fn add_member(&mut self, token: &str, name: &str, kind: MemberKind<'a>) {
        let name = identifier(name, self.language);
        let file = if self.language == Language::Python { snake(&name) } else { lower_first(&name) };
        self.members.push(Member {
            token: token.to_owned(),
            name,
            module: module_path(self.package, self.language, token),
            file,
            kind,
        });
    }

    fn trace_types(&mut self) -> Result<()> {
        let package = self.package;
        for owner in 0..self.members.len() {
            match self.members[owner].kind {
                MemberKind::Function(function) => self.trace_function(function, owner),
                MemberKind::Provider(resource) | MemberKind::Resource(resource) => {
                    for inputs in [&resource.inputs].into_iter().chain(&resource.state) {
                        self.trace(types_of(inputs), Use::ResourceInput, owner);
                    }
                    self.trace(types_of(&resource.outputs), Use::ResourceOutput, owner);
                    for (_, _, method) in self.methods(resource)? {
                        self.trace_function(method, owner);
                    }
                }
            }
        }
        self.trace(types_of(&package.config), Use::ResourceOutput, 0);
        Ok(())
    }

    fn trace_function(&mut self, function: &'a Function, owner: usize) {
        self.trace(types_of(&function.inputs), Use::FunctionInput, owner);
        match &function.returns {
            Returns::Nothing => {}
            Returns::Object(properties) => self.trace(types_of(properties), Use::FunctionOutput, owner),
            Returns::Single(ty) => self.trace(vec![ty], Use::FunctionOutput, owner),
        }
    }

    fn trace(&mut self, mut pending: Vec<&'a Type>, way: Use, owner: usize) {
        while let Some(ty) = pending.pop() {
            match &ty.kind {
                TypeKind::List(item) | TypeKind::Map(item) => pending.push(item),
                TypeKind::Union(members) => pending.extend(members),
                TypeKind::Named(token) => {
                    let entry = self.type_by_token.get(token.as_str()).map(|index| &mut self.types[*index]);
                    let Some(entry) = entry.filter(|entry| !entry.is_used_as(way)) else { continue };
                    entry.uses |= way as u8;
                    entry.owner.get_or_insert(owner);
                    if let Shape::Object(properties) = &entry.definition.shape {
                        pending.extend(types_of(properties));
                    }
                }
                _ => {}
            }
        }
    }

    fn arrange_modules(&mut self) {
        let mut modules: BTreeMap<ModulePath, Module> = BTreeMap::new();
        for (index, member) in self.members.iter().enumerate() {
            modules.entry(member.module.clone()).or_default().members.push(index);
        }
        for (index, entry) in self.types.iter().enumerate() {
            modules.entry(entry.module.clone()).or_default().types.push(index);
        }
        let settings = (!self.package.config.is_empty()).then(|| vec![CONFIG.to_owned()]);
        let paths: Vec<ModulePath> = modules.keys().cloned().chain(settings).collect();
        let levels = paths.iter().flat_map(|path| (1..=path.len()).map(|length| &path[..length]));
        for path in levels.collect::<std::collections::BTreeSet<_>>() {
            modules.entry(path.to_vec()).or_default();
            let (parent, name) = path.split_at(path.len() - 1);
            modules.entry(parent.to_vec()).or_default().children.extend_from_slice(name);
        }
        self.modules = modules;
    }

    /// Files differ by more than case, for the file systems that ignore it.
    fn name_uniquely(&mut self) {
        for module in self.modules.values() {
            let mut files: HashSet<String> =
                module.children.iter().cloned().chain(RESERVED_FILES.map(String::from)).collect();
            let mut names: HashSet<String> = module.children.iter().cloned().collect();
            for &index in &module.members {
                let member = &mut self.members[index];
                while !files.insert(member.file.to_lowercase()) {
                    member.file.push('_');
                }
                while !names.insert(member.name.clone()) {
                    member.name.push('_');
                }
            }
            let mut type_names = HashSet::new();
            for &index in &module.types {
                while !type_names.insert(self.types[index].name.clone()) {
                    self.types[index].name.push('_');
                }
            }
        }
    }
}

/// The module that holds a member or a type.
pub fn module_path(package: &Package, language: Language, token: &str) -> ModulePath {
    let written = package.module_of(token);
    let table = if language == Language::Python { "moduleNameOverrides" } else { "moduleToPackage" };
    let renamed = option(package, language, table).and_then(|table| table.get(written)?.as_str());
    let levels = renamed.unwrap_or(written).split('/').filter(|level| !level.is_empty());
    let name = |level: &str| {
        let name = identifier(&level.to_lowercase(), language);
        if RESERVED_FILES.contains(&&*name) { name + "_" } else { name }
    };
    levels.map(name).collect()
}

/// A setting of the schema's for one language.
pub fn option<'a>(package: &'a Package, language: Language, name: &str) -> Option<&'a Value> {
    package.language.get(language.runtime())?.get(name)
}

fn types_of(properties: &Properties) -> Vec<&Type> {
    properties.iter().map(|property| &property.ty).collect()
}

fn decode<T: serde::de::DeserializeOwned + Send + Sync>(members: &Members<T>) -> Result<Vec<(&str, &T)>> {
    let tokens: Vec<&str> = members.tokens().collect();
    tokens
        .into_par_iter()
        .filter_map(|token| members.get(token).map(|found| Some(token).zip(found)).transpose())
        .collect()
}
