use std::collections::BTreeSet;

use plumb_core::{Map, Object, Resource, Result, Value, async_trait};

use crate::simple::{Call, ResourceType, fresh_id, invalid, revealed};

const LONGEST: i64 = 4096;
const LETTERS_AND_DIGITS: &str = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789";

pub struct RandomSecret;

#[async_trait]
impl ResourceType for RandomSecret {
    fn validate(&self, inputs: &Map) -> Result<()> {
        if length(inputs).is_some_and(|length| !(1..=LONGEST).contains(&length)) {
            return Err(invalid("length", &format!("must be from 1 to {LONGEST}")));
        }
        if alphabet(inputs).len() < 2 {
            return Err(invalid("alphabet", "must have at least two different characters"));
        }
        Ok(())
    }

    fn replaced_by(&self, _: &str) -> bool {
        true
    }

    async fn predict(&self, inputs: &Map, old: Option<&Resource>) -> Result<Map> {
        Ok(old.map_or_else(|| outputs(inputs, Value::UNKNOWN), |old| old.outputs.clone()))
    }

    async fn create(&self, call: Call<'_>) -> Result<Object> {
        let alphabet = alphabet(call.inputs);
        // With 64 bits for each character, the bias of the remainder is too small to observe.
        let draw = |_| Ok(alphabet[(getrandom::u64()? % alphabet.len() as u64) as usize]);
        let value = (0..length(call.inputs).unwrap_or_default()).map(draw).collect::<Result<String>>()?;
        Ok(Object { id: Some(fresh_id()), outputs: outputs(call.inputs, value.into()), ..Object::default() })
    }
}

fn outputs(inputs: &Map, value: Value) -> Map {
    Map::from([("length", inputs.get("length").cloned().into()), ("value", value.into_secret())])
}

fn length(inputs: &Map) -> Option<i64> {
    inputs.get("length")?.reveal().as_number()?.as_i64()
}

fn alphabet(inputs: &Map) -> Vec<char> {
    let distinct: BTreeSet<char> =
        revealed(inputs, "alphabet").unwrap_or(LETTERS_AND_DIGITS).chars().collect();
    distinct.into_iter().collect()
}
