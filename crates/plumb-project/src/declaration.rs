//! The `config` section of a project file: defaults and types for every stack.

use plumb_core::{Config, Map, Result, Value, failure, text};

use crate::{ConfigKey, Document, settings::as_setting, yaml};

const FIELDS: [&str; 6] = ["type", "items", "description", "default", "value", "secret"];

#[derive(Clone, Debug)]
pub(crate) struct Declaration {
    key: ConfigKey,
    ty: Option<Type>,
    fallback: Option<Value>,
    secret: bool,
}

#[derive(Clone, Debug)]
enum Type {
    String,
    Integer,
    Number,
    Boolean,
    Object,
    Array(Option<Box<Type>>),
}

/// Reads the declarations. A YAML program has more type names, and checks those itself.
pub(crate) fn read(document: &Document, project: &str, is_yaml_program: bool) -> Result<Vec<Declaration>> {
    let Some(Value::Map(section)) = document.get("config") else { return Ok(Vec::new()) };
    for (_, body) in document.section("config") {
        let is_text = body
            .value
            .get("type")
            .is_none_or(|ty| ty.as_str().is_some_and(|ty| ty.eq_ignore_ascii_case("string")));
        let fields = body.members().into_iter().filter(|_| is_text).map(|(_, field)| field);
        fields.chain([body]).try_for_each(|written| document.check_as_text(written))?;
    }
    let declare = |(name, body): (&plumb_core::Text, &Value)| {
        let declaration = ConfigKey::parse_path(name, project).and_then(|key| match body {
            Value::Map(fields) => Declaration::from_fields(key, fields, is_yaml_program),
            bare => Ok(Declaration { key, ty: None, fallback: Some(bare.clone()), secret: false }),
        });
        declaration.map_err(|failure| {
            let problem = document.problem(&["config", name], failure.message);
            plumb_core::Problem { hint: failure.hint, ..problem }.into()
        })
    };
    section.iter().map(declare).collect()
}

/// Adds the declared defaults that the stack does not override.
pub(crate) fn add_defaults(declarations: &[Declaration], config: &mut Config) -> Result<()> {
    for declaration @ Declaration { key, fallback, secret, .. } in declarations {
        let (None, Some(fallback)) = (declaration.value_in(config), fallback.clone()) else { continue };
        let fallback = if *secret { fallback.into_secret() } else { fallback };
        let whole =
            yaml::with_edit(config.get(&key.full).unwrap_or(&Value::Null), &key.inside, Some(fallback))?;
        config.0.insert(key.full.clone(), as_setting(whole.unwrap_or_default()));
    }
    Ok(())
}

/// Checks that every required setting is there, and that each has its declared type.
pub(crate) fn check(declarations: &[Declaration], config: &Config, project: &str, stack: &str) -> Result<()> {
    let set = |declaration: &Declaration| {
        let secret = if declaration.secret { "--secret " } else { "" };
        format!("run `plumb config set {secret}{}`", text::shell_quote(&declaration.key.to_string()))
    };
    let missing: Vec<_> = (declarations.iter())
        .filter(|declared| declared.key.name_in(project).is_some() && declared.value_in(config).is_none())
        .collect();
    if let Some(first) = missing.first() {
        let keys: Vec<String> = missing.iter().map(|declared| format!("`{}`", declared.key)).collect();
        return Err(
            failure!("stack `{stack}` is missing configuration: {}", keys.join(", ")).with_hint(set(first))
        );
    }
    for declaration in declarations {
        let Some(value) = declaration.value_in(config) else { continue };
        let requirement = match &declaration.ty {
            _ if declaration.secret && !value.contains_secret() => "encrypted, as it is secret".to_owned(),
            Some(ty) if !ty.admits(value) => format!("of type {}", ty.name()),
            _ => continue,
        };
        let failure = failure!("`{}` of stack `{stack}` must be {requirement}", declaration.key);
        return Err(failure.with_hint(set(declaration)));
    }
    Ok(())
}

impl Declaration {
    fn from_fields(key: ConfigKey, fields: &Map, is_yaml_program: bool) -> Result<Self> {
        if let Some(unknown) = fields.keys().find(|field| !FIELDS.contains(&&***field) && !is_yaml_program) {
            return Err(
                failure!("`{unknown}` is not part of a declaration").with_hint("put a map under `value`")
            );
        }
        if fields.contains_key("default") && fields.contains_key("value") {
            return Err(failure!("`{key}` cannot have both a `default` and a `value`")
                .with_hint("keep one of the two"));
        }
        let ty = if is_yaml_program { Type::read(fields).unwrap_or(None) } else { Type::read(fields)? };
        let fallback =
            fields.get("default").or(fields.get("value")).filter(|value| !value.is_null()).cloned();
        if let (Some(ty), Some(fallback)) = (&ty, &fallback)
            && !ty.admits(&as_setting(fallback.clone()))
        {
            return Err(failure!("the default of `{key}` is not of type {}", ty.name()));
        }
        Ok(Self { key, ty, fallback, secret: fields.get("secret").and_then(Value::as_bool) == Some(true) })
    }

    fn value_in<'a>(&self, config: &'a Config) -> Option<&'a Value> {
        yaml::descend(config.get(&self.key.full)?, &self.key.inside)
    }
}

impl Type {
    fn read(fields: &Map) -> Result<Option<Self>> {
        let Some(name) = fields.get("type") else { return Ok(None) };
        Ok(Some(match name.as_str() {
            Some("string") => Self::String,
            Some("integer") => Self::Integer,
            Some("number") => Self::Number,
            Some("boolean") => Self::Boolean,
            Some("object") => Self::Object,
            Some("array") => {
                let items = fields.get("items").and_then(Value::as_map).map(Self::read).transpose()?;
                Self::Array(items.flatten().map(Box::new))
            }
            _ => {
                let hint = "the types are string, integer, number, boolean, array and object";
                return Err(failure!("{name} is not a type").with_hint(hint));
            }
        }))
    }

    fn admits(&self, value: &Value) -> bool {
        match (self, value.reveal()) {
            (Self::String, Value::String(_))
            | (Self::Number, Value::Number(_))
            | (Self::Boolean, Value::Bool(_))
            | (Self::Object, Value::Map(_)) => true,
            (Self::Integer, Value::Number(number)) => number.as_i64().is_some(),
            (Self::Integer, Value::String(text)) => text.parse::<i64>().is_ok(),
            (Self::Number, Value::String(text)) => text.parse::<f64>().is_ok(),
            (Self::Boolean, Value::String(text)) => text.parse::<bool>().is_ok(),
            (Self::Array(ty), Value::List(items)) => {
                ty.iter().all(|ty| items.iter().all(|item| ty.admits(item)))
            }
            _ => false,
        }
    }

    fn name(&self) -> String {
        match self {
            Self::String => "string".into(),
            Self::Integer => "integer".into(),
            Self::Number => "number".into(),
            Self::Boolean => "boolean".into(),
            Self::Object => "object".into(),
            Self::Array(None) => "array".into(),
            Self::Array(Some(items)) => format!("array<{}>", items.name()),
        }
    }
}
