//! Values, as programs, providers and states hold them.

mod asset;
pub mod json;
mod map;
mod marks;
mod number;
mod ty;

use std::{fmt, sync::Arc};

pub use self::{asset::*, map::*, number::*, ty::*};
use crate::{Text, Urn};

/// The deepest nesting of lists and maps that a value may have.
pub const MAX_DEPTH: usize = 100;

/// A property's value. Cloning shares it. `Debug` and `Display` never show a secret.
#[derive(Clone, Default)]
pub enum Value {
    #[default]
    Null,
    Bool(bool),
    Number(Number),
    String(Text),
    List(Arc<Vec<Value>>),
    /// Members whose order means nothing. Whoever makes one puts them in a repeatable order.
    /// It is stored as a list, and equals a list of the same members.
    Set(Arc<Vec<Value>>),
    Map(Map),
    /// Not known until an update, though something may be known about it.
    Unknown(Option<Arc<Expected>>),
    /// Masked in every view and encrypted in every store.
    Secret(Arc<Value>),
    /// May be passed to a provider, but is never stored or shown.
    Ephemeral(Arc<Value>),
    Asset(Arc<Asset>),
    Archive(Arc<Archive>),
    Reference(Arc<Reference>),
    /// A value with the resources that it came from. Only components and methods are sent these.
    Output(Arc<Output>),
}

/// A resource, used as a value.
#[derive(Clone, Debug, PartialEq)]
pub struct Reference {
    pub urn: Urn,
    /// A string or an unknown; null for a component.
    pub id: Value,
    pub package_version: Text,
}

/// See [`Value::Output`].
#[derive(Clone, Debug, PartialEq)]
pub struct Output {
    pub value: Value,
    pub dependencies: Vec<Urn>,
}

impl Value {
    /// An unknown of which nothing is known.
    pub const UNKNOWN: Self = Self::Unknown(None);

    pub fn list(items: impl IntoIterator<Item = Value>) -> Self {
        Self::List(Arc::new(items.into_iter().collect()))
    }

    /// Marks the value as secret, once.
    pub fn into_secret(self) -> Self {
        if self.is_secret() { self } else { Self::Secret(Arc::new(self)) }
    }

    /// The value under its outermost secret, ephemeral and output wrappers. This exposes a secret.
    pub fn reveal(&self) -> &Self {
        match self {
            Self::Secret(inner) | Self::Ephemeral(inner) => inner.reveal(),
            Self::Output(output) => output.value.reveal(),
            _ => self,
        }
    }

    pub fn is_null(&self) -> bool {
        matches!(self, Self::Null)
    }

    pub fn is_secret(&self) -> bool {
        matches!(self, Self::Secret(_))
    }

    /// Whether the value as a whole is unknown, marked or not.
    pub fn is_unknown(&self) -> bool {
        matches!(self.reveal(), Self::Unknown(_))
    }

    pub fn as_bool(&self) -> Option<bool> {
        if let Self::Bool(value) = self { Some(*value) } else { None }
    }

    pub fn as_number(&self) -> Option<&Number> {
        if let Self::Number(number) = self { Some(number) } else { None }
    }

    pub fn as_str(&self) -> Option<&str> {
        self.as_text().map(|text| &**text)
    }

    pub fn as_text(&self) -> Option<&Text> {
        if let Self::String(text) = self { Some(text) } else { None }
    }

    /// The members of a list or a set.
    pub fn as_list(&self) -> Option<&[Value]> {
        if let Self::List(items) | Self::Set(items) = self { Some(items) } else { None }
    }

    pub fn as_map(&self) -> Option<&Map> {
        if let Self::Map(map) = self { Some(map) } else { None }
    }

    /// The entry `key`, if this is a map that has one.
    pub fn get(&self, key: &str) -> Option<&Value> {
        self.as_map()?.get(key)
    }

    /// Whether `test` holds for this value or any inside it.
    pub fn any(&self, test: &mut impl FnMut(&Value) -> bool) -> bool {
        test(self)
            || match self {
                Self::List(items) | Self::Set(items) => items.iter().any(|item| item.any(test)),
                Self::Map(map) => map.values().any(|item| item.any(test)),
                Self::Secret(inner) | Self::Ephemeral(inner) => inner.any(test),
                Self::Output(output) => output.value.any(test),
                Self::Reference(reference) => reference.id.any(test),
                _ => false,
            }
    }

    pub fn contains_unknown(&self) -> bool {
        self.any(&mut |value| matches!(value, Self::Unknown(_)))
    }

    pub fn contains_secret(&self) -> bool {
        self.any(&mut Self::is_secret)
    }

    /// Replaces each value for which `change` gives another, outermost first, and does not look inside
    /// a replacement. Gives `None` if nothing changed; what did not change stays shared.
    pub fn try_rewrite<E>(
        &self,
        change: &mut impl FnMut(&Value) -> Result<Option<Value>, E>,
    ) -> Result<Option<Value>, E> {
        if let Some(changed) = change(self)? {
            return Ok(Some(changed));
        }
        Ok(match self {
            Self::List(items) => rewrite_items(items, change)?.map(Self::List),
            Self::Set(items) => rewrite_items(items, change)?.map(Self::Set),
            Self::Map(map) => map.try_rewrite(change)?.map(Self::Map),
            Self::Secret(inner) => inner.try_rewrite(change)?.map(Self::into_secret),
            Self::Ephemeral(inner) => inner.try_rewrite(change)?.map(|inner| Self::Ephemeral(inner.into())),
            Self::Output(output) => output.value.try_rewrite(change)?.map(|value| {
                Self::Output(Arc::new(Output { value, dependencies: output.dependencies.clone() }))
            }),
            _ => None,
        })
    }

    /// [`Value::try_rewrite`] for a change that cannot fail.
    pub fn rewrite(&self, mut change: impl FnMut(&Value) -> Option<Value>) -> Value {
        let Ok(changed) = self.try_rewrite::<std::convert::Infallible>(&mut |value| Ok(change(value)));
        changed.unwrap_or_else(|| self.clone())
    }

    /// Equality as a diff sees it: marks do not count, a null entry is an absent one, assets are
    /// compared by content, and an unknown equals nothing.
    pub fn same_as(&self, other: &Self) -> bool {
        match (self.reveal(), other.reveal()) {
            (Self::Unknown(_), _) | (_, Self::Unknown(_)) => false,
            (Self::List(a) | Self::Set(a), Self::List(b) | Self::Set(b)) => {
                a.len() == b.len() && a.iter().zip(b.iter()).all(|(a, b)| a.same_as(b))
            }
            (Self::Map(a), Self::Map(b)) => a.same_as(b),
            (Self::Asset(a), Self::Asset(b)) if a.hash.is_some() && b.hash.is_some() => a.hash == b.hash,
            (Self::Archive(a), Self::Archive(b)) if a.hash.is_some() && b.hash.is_some() => a.hash == b.hash,
            (Self::Reference(a), Self::Reference(b)) => a.urn == b.urn && a.id.same_as(&b.id),
            (a, b) => a == b,
        }
    }
}

fn rewrite_items<E>(
    items: &[Value],
    change: &mut impl FnMut(&Value) -> Result<Option<Value>, E>,
) -> Result<Option<Arc<Vec<Value>>>, E> {
    let mut copy: Option<Vec<Value>> = None;
    for (index, item) in items.iter().enumerate() {
        if let Some(changed) = item.try_rewrite(change)? {
            copy.get_or_insert_with(|| items.to_vec())[index] = changed;
        }
    }
    Ok(copy.map(Arc::new))
}

/// Exact equality, marks included.
impl PartialEq for Value {
    fn eq(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Null, Self::Null) => true,
            (Self::Bool(a), Self::Bool(b)) => a == b,
            (Self::Number(a), Self::Number(b)) => a == b,
            (Self::String(a), Self::String(b)) => a == b,
            (Self::List(a) | Self::Set(a), Self::List(b) | Self::Set(b)) => Arc::ptr_eq(a, b) || a == b,
            (Self::Map(a), Self::Map(b)) => a == b,
            (Self::Unknown(a), Self::Unknown(b)) => a == b,
            (Self::Secret(a), Self::Secret(b)) | (Self::Ephemeral(a), Self::Ephemeral(b)) => a == b,
            (Self::Asset(a), Self::Asset(b)) => a == b,
            (Self::Archive(a), Self::Archive(b)) => a == b,
            (Self::Reference(a), Self::Reference(b)) => a == b,
            (Self::Output(a), Self::Output(b)) => a == b,
            _ => false,
        }
    }
}

/// JSON on one line, with `[secret]` and `[unknown]` in place of those.
impl fmt::Display for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let shown = self.rewrite(|value| matches!(value, Self::Unknown(_)).then(|| "[unknown]".into()));
        f.write_str(&json::to_string(&shown, json::Secrets::Masked).map_err(|_| fmt::Error)?)
    }
}

impl fmt::Debug for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

macro_rules! convert {
    ($($from:ty => $variant:ident),*) => {$(
        impl From<$from> for Value {
            fn from(value: $from) -> Self {
                Self::$variant(value.into())
            }
        }
    )*};
}

convert!(bool => Bool, Number => Number, f64 => Number, i32 => Number, i64 => Number, u64 => Number);
convert!(&str => String, String => String, Text => String, Vec<Value> => List, Map => Map);

impl<T: Into<Value>> From<Option<T>> for Value {
    fn from(value: Option<T>) -> Self {
        value.map_or(Self::Null, Into::into)
    }
}
