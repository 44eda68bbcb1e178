use plumb_core::{Bound, MAX_DEPTH, Number, Refinements, Text, Type};
use rmp::{Marker, decode as read};

use super::{LOWER_BOUND, MAX_LENGTH, MIN_LENGTH, NULLNESS, PREFIX, REFINED_UNKNOWN, UPPER_BOUND};
use crate::{
    Entries, Mismatch, Step, TypeExt, Value,
    convert::{parse_number, with_article},
    interchange::{assemble_mapping, assemble_sequence, item_type},
    json,
    value::step_into,
};

/// Reads a value of type `ty`. Attributes that the message lacks are null.
pub fn decode(bytes: &[u8], ty: &Type) -> Result<Value, Mismatch> {
    Reader(bytes).value(ty, 0)
}

struct Reader<'a>(&'a [u8]);

impl<'a> Reader<'a> {
    fn value(&mut self, ty: &Type, depth: usize) -> Result<Value, Mismatch> {
        let wrong = || Mismatch::new(format!("the message does not hold {}", with_article(ty)));
        if depth > 2 * MAX_DEPTH {
            return Err(Mismatch::new(format!("the value is nested more than {MAX_DEPTH} levels deep")));
        }
        match self.marker().ok_or_else(wrong)? {
            Marker::Null => return self.take(1).map(|_| Value::null(ty.clone())).ok_or_else(wrong),
            Marker::FixExt1
            | Marker::FixExt2
            | Marker::FixExt4
            | Marker::FixExt8
            | Marker::FixExt16
            | Marker::Ext8
            | Marker::Ext16
            | Marker::Ext32 => return self.unknown(ty).ok_or_else(wrong),
            _ => {}
        }
        match ty {
            Type::Bool => read::read_bool(&mut self.0).map(Value::from).map_err(|_| wrong()),
            Type::Number => self.number().map(Value::from).ok_or_else(wrong),
            Type::String => self.text().map(Value::from).ok_or_else(wrong),
            Type::Dynamic => {
                read::read_array_len(&mut self.0).ok().filter(|length| *length == 2).ok_or_else(wrong)?;
                let actual = json::decode_type(self.bytes().ok_or_else(wrong)?)?;
                self.value(&actual, depth + 1)
            }
            Type::List(_) | Type::Set(_) | Type::Tuple(_) => {
                let length = read::read_array_len(&mut self.0).map_err(|_| wrong())? as usize;
                if matches!(ty, Type::Tuple(elements) if elements.len() != length) {
                    return Err(wrong());
                }
                let items = (0..length).map(|index| {
                    let item = self.value(item_type(ty, index).ok_or_else(wrong)?, depth + 1);
                    item.map_err(|mismatch| mismatch.under(Step::Index(index)))
                });
                assemble_sequence(ty, items.collect::<Result<_, _>>()?)
            }
            Type::Map(_) | Type::Object(_) => {
                let length = read::read_map_len(&mut self.0).map_err(|_| wrong())?;
                let entries = (0..length).map(|_| self.entry(ty, depth));
                complete(ty, entries.collect::<Result<_, _>>()?)
            }
        }
    }

    fn entry(&mut self, ty: &Type, depth: usize) -> Result<(Text, Value), Mismatch> {
        let key = self.bytes().and_then(|bytes| str::from_utf8(bytes).ok());
        let key = key.ok_or_else(|| Mismatch::new("a key is not a string"))?;
        let (key, member_type) = match ty {
            // Every object of a type shares the names of its attributes.
            Type::Object(object) => match object.attributes.get_key_value(key) {
                Some((key, ty)) => (key.clone(), ty),
                None => return Err(Mismatch::new(format!("the schema has no attribute `{key}`"))),
            },
            _ => (key.into(), ty.element().unwrap_or(ty)),
        };
        let value =
            self.value(member_type, depth + 1).map_err(|mismatch| mismatch.under(step_into(ty, &key)))?;
        Ok((key, value))
    }

    fn marker(&self) -> Option<Marker> {
        self.0.first().map(|byte| Marker::from_u8(*byte))
    }

    fn take(&mut self, length: u32) -> Option<&'a [u8]> {
        self.0.split_off(..length as usize)
    }

    fn bytes(&mut self) -> Option<&'a [u8]> {
        let length = match self.marker()? {
            Marker::Bin8 | Marker::Bin16 | Marker::Bin32 => read::read_bin_len(&mut self.0),
            _ => read::read_str_len(&mut self.0),
        };
        self.take(length.ok()?)
    }

    /// Providers do put binary data in strings, as when they read a file.
    fn text(&mut self) -> Option<Text> {
        Some(String::from_utf8_lossy(self.bytes()?).into())
    }

    fn number(&mut self) -> Option<Number> {
        match self.marker()? {
            Marker::F32 => read::read_f32(&mut self.0).ok().map(|float| f64::from(float).into()),
            Marker::F64 => read::read_f64(&mut self.0).ok().filter(|float| !float.is_nan()).map(Number::from),
            Marker::U64 => read::read_u64(&mut self.0).ok().map(Number::from),
            Marker::FixStr(_) | Marker::Str8 | Marker::Str16 | Marker::Str32 => {
                parse_number(&self.text()?).ok()
            }
            _ => self.integer().map(Number::from),
        }
    }

    fn integer(&mut self) -> Option<i64> {
        read::read_int(&mut self.0).ok()
    }

    fn unknown(&mut self, ty: &Type) -> Option<Value> {
        let extension = read::read_ext_meta(&mut self.0).ok()?;
        let mut payload = Reader(self.take(extension.size)?);
        // Refinements are optional knowledge, so those of a later protocol are passed over.
        let refined = if extension.typeid == REFINED_UNKNOWN { payload.refined(ty) } else { None };
        Some(refined.unwrap_or_else(|| Value::unknown(ty.clone())))
    }

    fn refined(&mut self, ty: &Type) -> Option<Value> {
        let mut known = Refinements::default();
        for _ in 0..read::read_map_len(&mut self.0).ok()? {
            match self.integer()? {
                NULLNESS if read::read_bool(&mut self.0).ok()? => return Some(Value::null(ty.clone())),
                NULLNESS => known.not_null = true,
                PREFIX => known.prefix = Some(self.text()?),
                LOWER_BOUND => known.lower = Some(self.bound()?),
                UPPER_BOUND => known.upper = Some(self.bound()?),
                MIN_LENGTH => known.min_length = self.integer()?.try_into().ok()?,
                MAX_LENGTH => known.max_length = Some(self.integer()?.try_into().ok()?),
                _ => break,
            }
        }
        Some(Value::refined(ty.clone(), known))
    }

    fn bound(&mut self) -> Option<Bound> {
        read::read_array_len(&mut self.0).ok()?;
        Some(Bound { number: self.number()?, inclusive: read::read_bool(&mut self.0).ok()? })
    }
}

fn complete(ty: &Type, entries: Vec<(Text, Value)>) -> Result<Value, Mismatch> {
    let Type::Object(object) = ty else {
        return assemble_mapping(ty, entries);
    };
    let mut entries: Entries = entries.into_iter().collect();
    if entries.len() < object.attributes.len() {
        for (name, ty) in &object.attributes {
            entries.entry(name.clone()).or_insert_with(|| Value::null(ty.clone()));
        }
    }
    Ok(Value::object_like(ty, entries))
}
