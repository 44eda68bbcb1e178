//! Turning a schema's names into identifiers, file names and literals.

use plumb_core::{Config, Value, text::quoted};

use crate::Language;

const PYTHON_KEYWORDS: &str = "False None True and as assert async await break class continue def del elif else \
    except exec finally for from global if import in is lambda nonlocal not or pass print raise return try while \
    with yield";
const JAVASCRIPT_KEYWORDS: &str = "arguments await break case catch class const continue debugger default delete \
    do else enum eval export extends false finally for function if implements import in instanceof interface let \
    new null package private protected public return static super switch this throw true try typeof var void \
    while with yield";

/// A legal identifier that is as near to `name` as can be. It is also safe as the name of a file.
pub fn identifier(name: &str, language: Language) -> String {
    let mut legal: String =
        name.chars().map(|c| if c.is_alphabetic() || c.is_ascii_digit() { c } else { '_' }).collect();
    if !legal.starts_with(|c: char| c.is_alphabetic() || c == '_') {
        legal.insert(0, '_');
    }
    if is_keyword(&legal, language) {
        legal.push('_');
    }
    legal
}

fn is_keyword(name: &str, language: Language) -> bool {
    use std::{collections::HashSet, sync::LazyLock};
    static SETS: LazyLock<[HashSet<&str>; 2]> =
        LazyLock::new(|| [JAVASCRIPT_KEYWORDS, PYTHON_KEYWORDS].map(|words| words.split(' ').collect()));
    SETS[usize::from(language == Language::Python)].contains(name)
}

pub fn upper_first(name: &str) -> String {
    let mut letters = name.chars();
    letters.next().into_iter().flat_map(char::to_uppercase).chain(letters).collect()
}

pub fn lower_first(name: &str) -> String {
    let mut letters = name.chars();
    letters.next().into_iter().flat_map(char::to_lowercase).chain(letters).collect()
}

/// The name that Pulumi's Python SDKs give: a digit or a plural `s` stays with the acronym before it.
pub fn snake(name: &str) -> String {
    let letters: Vec<char> = name.chars().collect();
    let mut snake = String::with_capacity(name.len() + 4);
    for (index, letter) in letters.iter().enumerate() {
        if letter.is_uppercase() && index > 0 && !snake.ends_with('_') {
            let begins_word = letters.get(index + 1).is_some_and(|next| next.is_lowercase() && *next != 's');
            if !letters[index - 1].is_uppercase() || begins_word {
                snake.push('_');
            }
        }
        snake.extend(letter.to_lowercase());
    }
    identifier(&snake, Language::Python)
}

/// A list of string literals.
pub fn quoted_list<T: AsRef<str>>(items: impl IntoIterator<Item = T>) -> String {
    serde_json::Value::from_iter(items.into_iter().map(|item| item.as_ref().to_owned())).to_string()
}

pub fn literal(value: &Value, language: Language) -> String {
    match (value, language) {
        (Value::Null, Language::Python) => "None".into(),
        (Value::Bool(value), Language::Python) => upper_first(&value.to_string()),
        (Value::List(_) | Value::Map(_), Language::Python) => {
            format!("_json.loads({})", quoted(&Config::reveal_text(value)))
        }
        _ => value.to_string(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn snake_case_keeps_acronyms_whole() {
        let names = [
            "sha256Hash",
            "SHA256Hash",
            "podIPs",
            "getPublicIPAddress",
            "nonResourceURLs",
            "lambda",
            "$ref",
            "3d",
        ];
        let snakes = [
            "sha256_hash",
            "sha256_hash",
            "pod_ips",
            "get_public_ip_address",
            "non_resource_urls",
            "lambda_",
            "_ref",
            "_3d",
        ];
        assert_eq!(names.map(snake), snakes);
    }
}
