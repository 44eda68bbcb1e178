//! Numbers that a float cannot hold. `pulumi` rounds them, so their digits are stored apart, as text.

use plumb_core::{Map, Number, Result, Value};

/// Replaces each such number with the nearest float, and gives a record of them if there were any.
///
/// The record is `PLACE=DIGITS` words, where the place counts all the numbers in the map. It is secret if
/// the map has any secret.
pub fn round(map: &Map) -> (Map, Option<Value>) {
    let mut words = Vec::new();
    let rounded = each_number(map, |place, number| {
        number.as_float().is_none().then(|| {
            words.push(format!("{place}={number}"));
            nearest(number)
        })
    });
    let record = (!words.is_empty()).then(|| Value::from(words.join(" ")));
    (rounded, record.map(|record| if map.contains_secret() { record.into_secret() } else { record }))
}

/// Undoes [`round`], except for numbers that another tool has changed since.
pub fn restore(map: &Map, record: &str) -> Result<Map> {
    let words = record.split(' ').filter_map(|word| word.split_once('='));
    let exact = (words.map(|(place, digits)| Ok((place.parse()?, digits.parse()?))))
        .collect::<Result<std::collections::HashMap<usize, Number>>>()?;
    Ok(each_number(map, |place, number| {
        exact.get(&place).filter(|exact| nearest(exact).to_f64() == number.to_f64()).cloned()
    }))
}

fn nearest(exact: &Number) -> Number {
    exact.to_f64().clamp(f64::MIN, f64::MAX).into()
}

fn each_number(map: &Map, mut change: impl FnMut(usize, &Number) -> Option<Number>) -> Map {
    let mut places = 0..;
    map.rewrite(|value| match value {
        // It is stored as null, so the numbers in it have no place.
        Value::Ephemeral(_) => Some(Value::Null),
        Value::Number(number) => change(places.next()?, number).map(Value::from),
        _ => None,
    })
}
