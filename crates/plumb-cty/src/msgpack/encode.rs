use bigdecimal::BigDecimal;
use plumb_core::{Number, Refinements, Type};
use rmp::encode::{self as write, ByteBuf};

use super::{LOWER_BOUND, MAX_LENGTH, MIN_LENGTH, NULLNESS, PREFIX, REFINED_UNKNOWN, UPPER_BOUND};
use crate::{
    Data, Mismatch, Step, TypeExt, Value, convert,
    interchange::{entry_type, item_type},
    json,
    value::step_into,
};

/// Providers refuse refinements of more than a kilobyte.
const LONGEST_PREFIX: usize = 255;

/// Writes a value as type `ty`, converting it where it does not conform. Marks are dropped.
pub fn encode(value: &Value, ty: &Type) -> Result<Vec<u8>, Mismatch> {
    let mut writer = Writer::default();
    writer.value(value, ty)?;
    Ok(writer.0.into_vec())
}

/// Writing to memory cannot fail, so the results of the `write` calls say nothing.
#[derive(Default)]
struct Writer(ByteBuf);

impl Writer {
    fn value(&mut self, value: &Value, ty: &Type) -> Result<(), Mismatch> {
        if ty.is_dynamic() && !value.ty().is_dynamic() {
            _ = write::write_array_len(&mut self.0, 2);
            _ = write::write_bin(&mut self.0, json::encode_type(value.ty()).as_bytes());
            return self.value(value, value.ty());
        }
        match (value.data(), ty) {
            (Data::Null, _) => _ = write::write_nil(&mut self.0),
            (Data::Unknown(known), _) => self.unknown(known.as_deref().filter(|_| value.ty() == ty)),
            (Data::Bool(value), Type::Bool) => _ = write::write_bool(&mut self.0, *value),
            (Data::Number(number), Type::Number) => self.number(number),
            (Data::String(text), Type::String) => _ = write::write_str(&mut self.0, text),
            (Data::Items(_) | Data::Entries(_), _) if has_shape(value, ty) => {
                let written = self.members(value, ty);
                return if value.marks().is_empty() {
                    written
                } else {
                    written.map_err(Mismatch::without_path)
                };
            }
            _ => return self.value(&convert(value, ty)?, ty),
        }
        Ok(())
    }

    fn members(&mut self, value: &Value, ty: &Type) -> Result<(), Mismatch> {
        if let Some(items) = value.as_items() {
            _ = write::write_array_len(&mut self.0, items.len() as u32);
            for (index, item) in items.iter().enumerate() {
                let written = self.value(item, item_type(ty, index).unwrap_or(item.ty()));
                written.map_err(|mismatch| mismatch.under(Step::Index(index)))?;
            }
        }
        if let Some(entries) = value.as_entries() {
            _ = write::write_map_len(&mut self.0, entries.len() as u32);
            for (key, member) in entries {
                _ = write::write_str(&mut self.0, key);
                let written = self.value(member, entry_type(ty, key).unwrap_or(member.ty()));
                written.map_err(|mismatch| mismatch.under(step_into(ty, key)))?;
            }
        }
        Ok(())
    }

    fn number(&mut self, number: &Number) {
        // The float nearest to 0.1 is another number to a provider that keeps 512 bits.
        let is_exact =
            |float: &f64| !float.is_finite() || BigDecimal::try_from(*float).ok() == number.to_decimal();
        if let Some(integer) = number.as_i64() {
            self.integer(integer);
        } else if let Some(float) = number.as_float().filter(|float| float.fract() != 0.0).filter(is_exact) {
            _ = write::write_f64(&mut self.0, float);
        } else {
            _ = write::write_str(&mut self.0, &number.to_string());
        }
    }

    fn integer(&mut self, integer: i64) {
        _ = write::write_sint(&mut self.0, integer);
    }

    fn unknown(&mut self, known: Option<&Refinements>) {
        let (code, payload) = known.map_or((0, vec![0]), |known| (REFINED_UNKNOWN, refinements(known)));
        _ = write::write_ext_meta(&mut self.0, payload.len() as u32, code);
        self.0.as_mut_vec().extend(payload);
    }
}

fn has_shape(value: &Value, ty: &Type) -> bool {
    match (value.data(), ty) {
        (Data::Items(_), Type::List(_) | Type::Set(_)) | (Data::Entries(_), Type::Map(_)) => true,
        (Data::Items(items), Type::Tuple(elements)) => items.len() == elements.len(),
        (Data::Entries(entries), Type::Object(object)) => entries.keys().eq(object.attributes.keys()),
        _ => false,
    }
}

fn refinements(known: &Refinements) -> Vec<u8> {
    let (mut fields, mut count) = (Writer::default(), 0);
    let mut field = |key: i64, content: &dyn Fn(&mut Writer)| {
        count += 1;
        fields.integer(key);
        content(&mut fields);
    };
    if known.not_null {
        field(NULLNESS, &|writer| _ = write::write_bool(&mut writer.0, false));
    }
    if let Some(prefix) = known.prefix.as_ref().filter(|prefix| prefix.len() <= LONGEST_PREFIX) {
        field(PREFIX, &|writer| _ = write::write_str(&mut writer.0, prefix));
    }
    for (key, bound) in [(LOWER_BOUND, &known.lower), (UPPER_BOUND, &known.upper)] {
        let Some(bound) = bound else { continue };
        field(key, &|writer| {
            _ = write::write_array_len(&mut writer.0, 2);
            writer.number(&bound.number);
            _ = write::write_bool(&mut writer.0, bound.inclusive);
        });
    }
    for (key, length) in
        [(MIN_LENGTH, Some(known.min_length).filter(|min| *min > 0)), (MAX_LENGTH, known.max_length)]
    {
        let Some(length) = length else { continue };
        field(key, &|writer| writer.integer(length as i64));
    }
    let mut payload = ByteBuf::new();
    _ = write::write_map_len(&mut payload, count);
    [payload.into_vec(), fields.0.into_vec()].concat()
}
