//! `${name.key["other key"][0]}` inside strings. `$$` is one dollar sign.

use plumb_core::{Result, Segment, Text, bail, failure};

#[derive(Debug, PartialEq)]
pub enum Part<'a> {
    Text(String),
    Reference { written: &'a str, root: Text, path: Vec<Segment> },
}

pub fn parse(mut rest: &str) -> Result<Vec<Part<'_>>> {
    let (mut parts, mut text) = (Vec::new(), String::new());
    while let Some(dollar) = rest.find('$') {
        text.push_str(&rest[..dollar]);
        rest = &rest[dollar..];
        let Some(inside) = rest.strip_prefix("${") else {
            text.push('$');
            rest = rest.strip_prefix("$$").unwrap_or(&rest[1..]);
            continue;
        };
        let (mut path, after) = segments(inside)?;
        let Some(Segment::Key(root)) = (!path.is_empty()).then(|| path.remove(0)) else {
            bail!("`${{` must be followed by a name");
        };
        parts.extend((!text.is_empty()).then(|| Part::Text(std::mem::take(&mut text))));
        parts.push(Part::Reference { written: &rest[..rest.len() - after.len()], root, path });
        rest = after;
    }
    text.push_str(rest);
    parts.extend((!text.is_empty()).then_some(Part::Text(text)));
    Ok(parts)
}

/// The path up to the closing brace, and what follows that.
fn segments(mut rest: &str) -> Result<(Vec<Segment>, &str)> {
    let mut path = Vec::new();
    loop {
        rest = rest.trim_start_matches('.');
        let (segment, after) = if let Some(after) = rest.strip_prefix('}') {
            return Ok((path, after));
        } else if let Some(quoted) = rest.strip_prefix("[\"") {
            let mut quotes = quoted.match_indices('"').map(|(at, _)| at);
            let end = quotes
                .find(|at| !quoted[..*at].ends_with('\\'))
                .ok_or_else(|| failure!("a `\"` is never closed"))?;
            let after =
                quoted[end + 1..].strip_prefix(']').ok_or_else(|| failure!("a `[` is never closed"))?;
            (Segment::Key(quoted[..end].replace("\\\"", "\"").into()), after)
        } else if let Some(inside) = rest.strip_prefix('[') {
            let index =
                inside.split_once(']').and_then(|(digits, after)| Some((digits.parse().ok()?, after)));
            let (index, after) =
                index.ok_or_else(|| failure!("`[` must hold a whole number or a key in double quotes"))?;
            (Segment::Index(index), after)
        } else {
            let end = rest.find(['.', '[', '}']).ok_or_else(|| failure!("a `${{` is never closed"))?;
            (Segment::Key(rest[..end].into()), &rest[end..])
        };
        path.push(segment);
        rest = after;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_quoted_key_may_hold_anything() {
        let written = r#"${["a.b"].c["}\""][2]}"#;
        let path = vec![Segment::Key("c".into()), Segment::Key("}\"".into()), Segment::Index(2)];
        assert_eq!(parse(written).unwrap(), [Part::Reference { written, root: "a.b".into(), path }]);
    }

    #[test]
    fn a_doubled_dollar_is_text() {
        assert_eq!(parse("$$ $${HOME} é$é $").unwrap(), [Part::Text("$ ${HOME} é$é $".into())]);
    }

    #[test]
    fn a_broken_reference_is_refused() {
        for broken in ["${", "${}", "${a", "${a[", "${a[x]}", "${[0]}", "${a[\"b}", "${a[\"b\"}", "${a[-1]}"]
        {
            assert!(parse(broken).is_err(), "{broken}");
        }
    }
}
