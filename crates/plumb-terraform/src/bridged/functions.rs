//! A provider's functions, as Pulumi's: named arguments in, an object out.

use std::collections::HashSet;

use plumb_core::{Context, Map, Result, Text, Type, failure};
use plumb_cty::{Function, Marks, Parameter, ProviderSchemas, TypeExt};

use super::{
    shape::{Field, Layout, Shape, Usage},
    values::Origin,
    words::camel_case,
};
use crate::plugin::Plugin;

/// The key of a result that is not an object itself.
const RESULT_KEY: &str = "result";

/// The parameters in order. A variadic one is last, and is a list.
pub fn parameters(function: &Function) -> Vec<Field> {
    let mut taken = HashSet::new();
    let field = |(position, parameter): (usize, &Parameter)| {
        let is_variadic = position == function.parameters.len();
        let base = if parameter.name.is_empty() {
            format!("arg{}", position + 1)
        } else {
            camel_case(&parameter.name)
        };
        let mut candidates =
            std::iter::once(base.clone()).chain((2u32..).map(|number| format!("{base}{number}")));
        let name = Text::from(candidates.find(|name| taken.insert(name.clone())).unwrap_or_default());
        let ty = if is_variadic { Type::list(parameter.ty.clone()) } else { parameter.ty.clone() };
        let required = !is_variadic && !parameter.allow_null;
        let usage = Usage {
            required,
            settable: true,
            description: parameter.description.clone(),
            ..Usage::default()
        };
        Field { terraform_name: name.clone(), name, shape: Shape::of_type(&ty), usage }
    };
    function.parameters.iter().chain(&function.variadic).enumerate().map(field).collect()
}

/// The arguments must be known. If any is secret, so is all of the result.
pub async fn call(plugin: &Plugin, name: &str, arguments: &Map) -> Result<Map> {
    let function =
        plugin.catalog.function(name)?.ok_or_else(|| failure!("the provider has no function `{name}`"))?;
    let signature = Shape { ty: Type::Dynamic, layout: Layout::Object(parameters(&function)) };
    let given = signature.read(&arguments.reveal_all(), Origin::Program)?;
    let mut values: Vec<_> =
        signature.fields().iter().filter_map(|field| given.get(&field.terraform_name).cloned()).collect();
    if function.variadic.is_some() {
        let rest = values.pop().unwrap_or_default();
        values.extend(rest.members().cloned());
    }
    let marks = if arguments.contains_secret() { Marks::SENSITIVE } else { Marks::NONE };
    let result =
        plugin.call_function(name, values).await.with_context(|| format!("`{name}` failed"))?.marked(marks);
    let shape = Shape::of_type(&function.returns);
    Ok(match shape.layout {
        Layout::Object(_) => shape.write(&result),
        _ => Map::from([(RESULT_KEY, shape.write_value(&result))]),
    })
}

/// The provider's configuration under Terraform's names. Only what is secret in the provider is secret here:
/// a secret region would be masked wherever it occurs.
pub fn terraform_config(configuration: &plumb_cty::Value) -> Map {
    Map::from([(RESULT_KEY, plumb_cty::to_core_plain(configuration))])
}
