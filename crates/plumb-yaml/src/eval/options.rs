//! Resource options.

use plumb_core::{
    Alias, AliasParent, Context, Goal, INTERNAL_KEY, Import, Map, PROVIDER_TYPE_PREFIX, ProviderRef,
    Reference, Result, Text, Timeouts, Urn, Value, bail, failure, json, package_of,
};

use super::{Evaluator, Marks, functions::expected};
use crate::syntax::Expr;

impl Evaluator<'_, '_> {
    pub(super) fn apply_options(&mut self, goal: &mut Goal, options: &[(&'static str, Expr)]) {
        for (name, expr) in options {
            if *name == "replacementTrigger" {
                goal.options.replacement_trigger = self.bounded(expr).without_outputs(&mut goal.dependencies);
                continue;
            }
            let mut marks = Marks::default();
            let value = self.plain(expr, &mut marks);
            // The ID of a resource may be unknown, and its URN still be enough.
            let without_ids =
                value.rewrite(|part| matches!(part, Value::Reference(_)).then_some(Value::Null));
            let applied = match without_ids.contains_unknown() {
                true if self.world.is_rehearsal => Ok(()),
                true => Err(failure!("it must be known before the resources that it comes from are made")),
                false if marks.secret && matches!(*name, "import" | "aliases") => {
                    Err(failure!("it cannot be secret"))
                }
                false => apply(goal, name, &value),
            };
            if let Err(failure) = applied {
                self.problems.failure(&expr.span, failure.within(format!("`{name}`")));
            }
        }
    }
}

fn apply(goal: &mut Goal, name: &str, value: &Value) -> Result<()> {
    let options = &mut goal.options;
    let paths = || each(value, |path| Ok(text(path)?.parse()?));
    match name {
        _ if value.is_null() => {}
        "additionalSecretOutputs" => options.additional_secret_outputs = each(value, text)?,
        "aliases" => options.aliases = each(value, alias)?,
        "customTimeouts" => options.timeouts = timeouts(value)?,
        "deleteBeforeReplace" => options.delete_before_replace = Some(flag(value)?),
        "deletedWith" => options.deleted_with = Some(urn(value)?),
        "dependsOn" => goal.dependencies.extend(each(value, urn)?),
        "envVarMappings" => goal.inputs = environment_mappings(&goal.ty, value)?,
        "hideDiffs" => options.hide_diffs = paths()?,
        "ignoreChanges" => options.ignore_changes = paths()?,
        "import" => {
            options.import =
                Some(Import { id: text(value)?, ..Import::default() }).filter(|import| !import.id.is_empty())
        }
        "parent" => goal.parent = Some(urn(value)?),
        "protect" => options.protect = Some(flag(value)?),
        "provider" => goal.provider.explicit = Some(provider(value)?),
        "providers" => {
            let listed =
                value.as_map().map_or_else(|| value.clone(), |named| Value::list(named.values().cloned()));
            let providers = each(&listed, provider)?.into_iter();
            options.providers =
                providers.map(|provider| (package_of(provider.urn.ty()).into(), provider)).collect();
        }
        "replaceOnChanges" => options.replace_on_changes = paths()?,
        "replaceWith" => options.replace_with = each(value, urn)?,
        "retainOnDelete" => options.retain_on_delete = Some(flag(value)?),
        _ => bail!("plumb does not support this option"),
    }
    Ok(())
}

/// They travel among a provider's inputs, where the engine keeps what the provider is not given.
fn environment_mappings(ty: &str, value: &Value) -> Result<Map> {
    if !ty.starts_with(PROVIDER_TYPE_PREFIX) {
        bail!("only a provider can have it");
    }
    let names = value.as_map().ok_or_else(|| expected("a map", value))?;
    names.values().try_for_each(|name| text(name).map(drop))?;
    Ok(Map::from([(INTERNAL_KEY, Map::from([("envVarMappings", value.clone())]))]))
}

fn each<T>(value: &Value, read: impl Fn(&Value) -> Result<T>) -> Result<Vec<T>> {
    value.as_list().ok_or_else(|| expected("a list", value))?.iter().map(read).collect()
}

fn text(value: &Value) -> Result<Text> {
    value.as_text().cloned().ok_or_else(|| expected("text", value))
}

/// A setting that has no declared type arrives as text.
fn flag(value: &Value) -> Result<bool> {
    value
        .as_bool()
        .or_else(|| value.as_str()?.parse().ok())
        .ok_or_else(|| expected("`true` or `false`", value))
}

fn resource(value: &Value) -> Result<&Reference> {
    let Value::Reference(resource) = value else {
        return Err(expected("a resource", value).with_hint("refer to a resource as `${name}`"));
    };
    Ok(resource)
}

fn urn(value: &Value) -> Result<Urn> {
    Ok(resource(value)?.urn.clone())
}

fn provider(value: &Value) -> Result<ProviderRef> {
    let Reference { urn, id, .. } = resource(value)?;
    if !urn.is_provider() {
        bail!("`{}` is not a provider", urn.name());
    }
    Ok(ProviderRef { urn: urn.clone(), id: id.as_str().unwrap_or(json::UNKNOWN).into() })
}

fn fields<'v>(value: &'v Value, known: &[&str]) -> Result<&'v Map> {
    let map = value.as_map().ok_or_else(|| expected("a map", value))?;
    match map.keys().find(|key| !known.contains(&&***key)) {
        Some(stray) => {
            Err(failure!("`{stray}` is not one of {}", known.join(", "))
                .suggesting(stray, known.iter().copied()))
        }
        None => Ok(map),
    }
}

fn alias(value: &Value) -> Result<Alias> {
    if let Some(urn) = value.as_str() {
        return Ok(Alias::Urn(urn.parse().hint("for a former name, write `name: ...`")?));
    }
    let parts = fields(value, &["urn", "name", "type", "parent", "noParent", "stack", "project"])?;
    let part = |name| parts.get(name).map(text).transpose();
    if let Some(urn) = part("urn")? {
        return if parts.len() == 1 {
            Ok(Alias::Urn(urn.parse()?))
        } else {
            bail!("`urn` cannot have other parts beside it")
        };
    }
    let parent = match (parts.get("parent"), parts.get("noParent").map(flag).transpose()?) {
        (Some(_), Some(true)) => bail!("an alias cannot have both `parent` and `noParent`"),
        (Some(Value::String(written)), _) => AliasParent::Urn(written.parse()?),
        (Some(parent), _) => AliasParent::Urn(urn(parent)?),
        (None, Some(true)) => AliasParent::None,
        (None, _) => AliasParent::Same,
    };
    Ok(Alias::Spec {
        name: part("name")?,
        ty: part("type")?,
        stack: part("stack")?,
        project: part("project")?,
        parent,
    })
}

fn timeouts(value: &Value) -> Result<Timeouts> {
    let given = fields(value, &["create", "update", "delete", "read"])?;
    let seconds = |name| -> Result<f64> {
        let Some(written) = given.get(name) else { return Ok(0.0) };
        let duration = written.as_str().and_then(plumb_core::text::parse_duration);
        let duration = duration.filter(|duration| !duration.is_negative());
        Ok(duration
            .ok_or_else(|| failure!("`{name}` must be a duration, such as `1h30m` or `45s`"))?
            .as_secs_f64())
    };
    Ok(Timeouts {
        create: seconds("create")?,
        update: seconds("update")?,
        delete: seconds("delete")?,
        read: seconds("read")?,
    })
}
