//! A schema's descriptions, cut down to one language.

use std::{borrow::Cow, sync::LazyLock};

use regex::{Captures, Regex};

use crate::Language;

/// The labels of the code blocks that one example has, a block for each language.
const EXAMPLE_LANGUAGES: [&str; 7] = ["typescript", "python", "csharp", "go", "java", "yaml", "hcl"];

/// Markdown with only the examples, and the spellings of names, that suit `language`.
pub fn for_language(description: &str, language: Language) -> Cow<'_, str> {
    let description = description.trim();
    if !["{{%", "<!--", "<span pulumi-lang", "\r"].iter().any(|sign| description.contains(sign)) {
        return description.into();
    }
    let own = if language == Language::Python { "python" } else { "typescript" };
    let (mut kept, mut in_examples, mut skipping) = (Vec::new(), false, false);
    for line in description.lines() {
        let trimmed = line.trim();
        if trimmed.starts_with("{{%") || trimmed.ends_with("PulumiCodeChooser -->") {
            in_examples = !trimmed.contains("{{% /") && !trimmed.starts_with("<!--End");
        } else if skipping {
            skipping = trimmed != "```";
        } else {
            let label = trimmed.strip_prefix("```").filter(|_| in_examples);
            skipping = label.is_some_and(|label| label != own && EXAMPLE_LANGUAGES.contains(&label));
            kept.extend((!skipping).then_some(line));
        }
    }
    respell(kept.join("\n").trim(), language).into()
}

fn respell(text: &str, language: Language) -> String {
    static SPAN: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"<span (pulumi-lang-[^>]*)>([^<]*)</span>").expect("the pattern is valid")
    });
    let attribute = format!("pulumi-lang-{}=\"", language.runtime());
    let spelling = |span: &Captures| {
        let own = span[1].split_once(&attribute).and_then(|(_, rest)| rest.split('"').next());
        own.unwrap_or(&span[2]).to_owned()
    };
    SPAN.replace_all(text, spelling).into_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_readers_language_is_kept() {
        let description = "Set <span pulumi-lang-python=\"a_b\">aB</span>.\n<!--Start PulumiCodeChooser -->\n\
            ```typescript\nts\n```\n```python\npy\n```\n<!--End PulumiCodeChooser -->\n```yaml\nkept\n```";
        assert_eq!(
            for_language(description, Language::Python),
            "Set a_b.\n```python\npy\n```\n```yaml\nkept\n```"
        );
    }
}
