//! Programs' values to Terraform's and back.

use plumb_core::{Failure, Map, PropertyPath, Result, Segment, Value as Core, failure};
use plumb_cty::{Marks, Value, convert, to_core_plain};

use super::shape::{Field, Layout, Shape};

/// Where a value comes from, which decides how strictly it is read.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Origin {
    /// Every property must be one that can be set, and those that are required must be there.
    Program,
    /// Properties that the schema has lost are dropped, and a block may have become a list or the reverse.
    State,
}

impl Shape {
    /// A failure names the property at fault.
    pub fn read(&self, properties: &Map, origin: Origin) -> Result<Value> {
        self.read_value(&properties.clone().into(), origin).map_err(|failure| match &failure.path {
            Some(path) => Failure { message: format!("`{path}`: {}", failure.message), ..failure },
            None => failure,
        })
    }

    pub fn read_value(&self, core: &Core, origin: Origin) -> Result<Value> {
        let is_stored = origin == Origin::State;
        match (core, &self.layout) {
            (Core::Secret(inner), _) => {
                // The keys inside a secret are secret too.
                let read =
                    self.read_value(inner, origin).map_err(|failure| Failure { path: None, ..failure });
                Ok(read?.marked(Marks::SENSITIVE))
            }
            (Core::Output(output), _) => self.read_value(&output.value, origin),
            (Core::Null, _) => Ok(Value::null(self.ty.clone())),
            (Core::Unknown(_), _) => Ok(Value::unknown(self.ty.clone())),
            (_, Layout::Plain) => Ok(convert(&Value::from_core_plain(core)?, &self.ty)?),
            (Core::List(items) | Core::Set(items), Layout::Sequence(inner)) => {
                self.read_items(inner, items, origin)
            }
            (Core::List(items) | Core::Set(items), Layout::AtMostOne(inner)) if is_stored => {
                self.read_items(inner, items, origin)
            }
            (Core::Map(_), Layout::Sequence(inner)) if is_stored => {
                self.read_items(inner, std::slice::from_ref(core), origin)
            }
            (_, Layout::AtMostOne(inner)) => {
                Ok(Value::sequence_like(&self.ty, [inner.read_value(core, origin)?]))
            }
            (Core::Map(map), Layout::Mapping(inner)) => {
                // In most languages a null entry is how a program leaves one out.
                let entries = map.iter().filter(|(_, value)| is_stored || !value.is_null());
                let read = |(key, value): (&plumb_core::Text, _)| {
                    Ok((
                        key.clone(),
                        inner
                            .read_value(value, origin)
                            .map_err(|failure| under(Segment::Key(key.clone()), failure))?,
                    ))
                };
                Ok(Value::mapping_like(&self.ty, entries.map(read).collect::<Result<Vec<_>>>()?))
            }
            (Core::Map(map), Layout::Object(fields)) => self.read_object(fields, map, origin),
            (_, Layout::Sequence(_)) => Err(failure!("a list is required")),
            _ => Err(failure!("an object is required")),
        }
    }

    fn read_items(&self, inner: &Shape, items: &[Core], origin: Origin) -> Result<Value> {
        let read = |(index, item)| {
            inner.read_value(item, origin).map_err(|failure| under(Segment::Index(index), failure))
        };
        Ok(Value::sequence_like(&self.ty, items.iter().enumerate().map(read).collect::<Result<Vec<_>>>()?))
    }

    fn read_object(&self, fields: &[Field], map: &Map, origin: Origin) -> Result<Value> {
        if origin == Origin::Program {
            check_names(fields, map)?;
        }
        let read = |field: &Field| {
            let read = field.shape.read_value(map.get(&field.name).unwrap_or(&Core::Null), origin);
            Ok((
                field.terraform_name.clone(),
                read.map_err(|failure| under(Segment::Key(field.name.clone()), failure))?,
            ))
        };
        Ok(Value::object_like(&self.ty, fields.iter().map(read).collect::<Result<Vec<_>>>()?))
    }

    /// Every attribute of an object, null or not.
    pub fn write(&self, object: &Value) -> Map {
        let write = |field: &Field| {
            Some((
                field.name.clone(),
                field.shape.write_value(&object.get(&field.terraform_name)?.clone().marked(object.marks())),
            ))
        };
        self.fields().iter().filter_map(write).collect()
    }

    pub fn write_value(&self, value: &Value) -> Core {
        let bare = value.clone().without_marks(Marks::ALL);
        let core = match &self.layout {
            _ if value.is_null() => return Core::Null,
            _ if !value.is_known() => Core::UNKNOWN,
            Layout::Plain => to_core_plain(&bare),
            Layout::Sequence(inner) => Core::list(value.members().map(|item| inner.write_value(item))),
            Layout::AtMostOne(inner) => {
                value.members().next().map(|only| inner.write_value(only)).unwrap_or_default()
            }
            Layout::Mapping(inner) => {
                let entries = value.as_entries().into_iter().flatten();
                Core::Map(entries.map(|(key, member)| (key.clone(), inner.write_value(member))).collect())
            }
            Layout::Object(_) => self.write(&bare).into(),
        };
        if value.marks().is_empty() || core.is_null() { core } else { core.into_secret() }
    }
}

fn check_names(fields: &[Field], map: &Map) -> Result<()> {
    let given = map.iter().filter(|(name, value)| !value.is_null() && !name.starts_with("__"));
    for (name, _) in given {
        let failure = match fields.iter().find(|field| field.name == *name) {
            Some(field) if field.usage.settable => continue,
            Some(_) => failure!("only the provider can set this property"),
            None => failure!("there is no such property")
                .suggesting(name, fields.iter().map(|field| &*field.name)),
        };
        return Err(under(Segment::Key(name.clone()), failure));
    }
    let is_missing = |field: &&Field| field.usage.required && map.get(&field.name).is_none_or(Core::is_null);
    match fields.iter().find(is_missing) {
        Some(field) => Err(under(Segment::Key(field.name.clone()), failure!("this property is required"))),
        None => Ok(()),
    }
}

fn under(segment: Segment, mut failure: Failure) -> Failure {
    failure.path.get_or_insert_with(PropertyPath::default).0.insert(0, segment);
    failure
}

/// The properties without those that are null, at any depth.
pub fn without_nulls(properties: &Map) -> Map {
    let given = properties.iter().filter(|(_, value)| !value.is_null());
    let prune = |value: &Core| value.rewrite(|inner| Some(without_nulls(inner.as_map()?).into()));
    given.map(|(name, value)| (name.clone(), prune(value))).collect()
}
