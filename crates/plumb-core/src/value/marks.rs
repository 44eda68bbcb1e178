//! Adding and removing secret and output marks.

use std::sync::Arc;

use super::{Map, Value};
use crate::Urn;

impl Value {
    /// The value with no secret, ephemeral or output wrapper at any depth. This exposes secrets.
    pub fn reveal_all(&self) -> Value {
        self.rewrite(|value| {
            matches!(value, Self::Secret(_) | Self::Ephemeral(_) | Self::Output(_))
                .then(|| value.reveal().reveal_all())
        })
    }

    /// The value with no output wrappers, whose dependencies go to `found`.
    pub fn without_outputs(&self, found: &mut Vec<Urn>) -> Value {
        self.rewrite(|value| {
            let Self::Output(output) = value else { return None };
            found.extend(output.dependencies.iter().cloned());
            Some(output.value.without_outputs(found))
        })
    }

    /// The value, secret wherever `model` is. A list's members may have moved, so a list whose secrets
    /// cannot all be found again in place is secret as a whole.
    pub fn marked_like(&self, model: &Value) -> Value {
        if self.is_secret() || !model.contains_secret() {
            return self.clone();
        }
        match (self, model) {
            (Self::Null, model) if !model.is_secret() => Self::Null,
            (Self::Map(map), Self::Map(model)) => map.marked_like(model).into(),
            (Self::List(items) | Self::Set(items), Self::List(models) | Self::Set(models))
                if items.len() == models.len()
                    && items.iter().zip(models.iter()).all(|(a, b)| in_place(a, b)) =>
            {
                let marked =
                    Arc::new(items.iter().zip(models.iter()).map(|(a, b)| a.marked_like(b)).collect());
                if matches!(self, Self::Set(_)) { Self::Set(marked) } else { Self::List(marked) }
            }
            _ => self.clone().into_secret(),
        }
    }
}

/// Whether each secret of `model` is at the same path in `value`, with the same content.
fn in_place(value: &Value, model: &Value) -> bool {
    match (value, model) {
        _ if !model.contains_secret() => true,
        (Value::Secret(_), _) => true,
        (Value::Map(map), Value::Map(models)) => {
            models.iter().all(|(key, model)| in_place(map.get(key).unwrap_or(&Value::Null), model))
        }
        (Value::List(items) | Value::Set(items), Value::List(models) | Value::Set(models)) => {
            items.len() == models.len() && items.iter().zip(models.iter()).all(|(a, b)| in_place(a, b))
        }
        _ => value.same_as(model) || (value.is_unknown() && model.is_unknown()),
    }
}

impl Map {
    /// See [`Value::marked_like`].
    pub fn marked_like(&self, model: &Map) -> Map {
        let mut marked = self.clone();
        for (key, model) in model.iter().filter(|(_, model)| model.contains_secret()) {
            if let Some(value) = self.get(key) {
                marked.insert(key.clone(), value.marked_like(model));
            }
        }
        marked
    }

    /// See [`Value::reveal_all`].
    pub fn reveal_all(&self) -> Map {
        self.iter().map(|(key, value)| (key.clone(), value.reveal_all())).collect()
    }
}

#[cfg(test)]
mod tests {
    use crate::{Map, Value};

    #[test]
    fn an_echoed_secret_is_marked_again() {
        let model = Map::from([("db", Map::from([("password", Value::from("hush").into_secret())]))]);
        let echoed = Map::from([("db", Map::from([("password", "hush"), ("user", "root")]))]);
        assert_eq!(
            format!("{:?}", echoed.marked_like(&model)),
            r#"{"db":{"password":"[secret]","user":"root"}}"#
        );
    }

    #[test]
    fn a_reordered_list_is_secret_as_a_whole() {
        let model = Value::list(["open".into(), Value::from("hush").into_secret()]);
        assert!(Value::list(["hush".into(), "open".into()]).marked_like(&model).is_secret());
        assert_eq!(Value::list(["open".into(), "hush".into()]).marked_like(&model), model);
    }
}
