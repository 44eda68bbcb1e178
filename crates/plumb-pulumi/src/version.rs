//! The release of Pulumi that plumb answers for.

use plumb_core::{Result, failure};
use semver::Version;

/// The release of Pulumi whose protocol plumb speaks.
pub const PULUMI_VERSION: Version = Version::new(3, 230, 0);

/// Fails unless [`PULUMI_VERSION`] is in the range.
pub fn require_version(range: &str) -> Result<()> {
    if in_range(&PULUMI_VERSION, range)? {
        return Ok(());
    }
    Err(failure!(
        "plumb stands for Pulumi {PULUMI_VERSION}, which does not satisfy the version range `{range}`"
    )
    .with_hint("widen the range, or upgrade plumb"))
}

/// Whether a version is in a range such as `>=3.5.0 !3.7.7 || 2.x`.
pub fn in_range(version: &Version, range: &str) -> Result<bool> {
    let invalid = || failure!("`{range}` is not a version range such as `>=3.5.0 <4.0.0`");
    let mut found = false;
    for alternative in range.split("||") {
        let mut words = alternative.split_whitespace().peekable();
        words.peek().ok_or_else(invalid)?;
        let mut holds = true;
        while let Some(word) = words.next() {
            let bound = word.trim_start_matches(['<', '>', '=', '!']);
            let operator = &word[..word.len() - bound.len()];
            let bound = if bound.is_empty() { words.next().ok_or_else(invalid)? } else { bound };
            holds &= compare(version, operator, bound).ok_or_else(invalid)?;
        }
        found |= holds;
    }
    Ok(found)
}

fn compare(version: &Version, operator: &str, bound: &str) -> Option<bool> {
    let order = match bound.strip_suffix(".x") {
        Some(prefix) => {
            let parts = prefix.trim_end_matches(".x").split('.').map(|part| part.parse().ok());
            let parts = parts.collect::<Option<Vec<u64>>>()?;
            [version.major, version.minor].get(..parts.len())?.cmp(&parts)
        }
        None => version.cmp_precedence(&parse_version(bound)?),
    };
    Some(match operator {
        "" | "=" | "==" => order.is_eq(),
        "!" | "!=" => order.is_ne(),
        "<" => order.is_lt(),
        "<=" => order.is_le(),
        ">" => order.is_gt(),
        ">=" => order.is_ge(),
        _ => return None,
    })
}

/// A semantic version, with or without a leading `v`, and with zeros for the parts left off.
pub fn parse_version(text: &str) -> Option<Version> {
    let text = text.trim_start_matches('v');
    ["", ".0", ".0.0"].iter().find_map(|padding| format!("{text}{padding}").parse().ok())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn spaces_join_and_bars_offer_a_choice() {
        let holds = |range| in_range(&Version::new(3, 7, 7), range);
        for range in [">=3.5.0", ">= 3.5.0 <4.0.0", "<3.4.0 || >3.7.0", "3.x", "3.7.7"] {
            assert_eq!(holds(range), Ok(true), "{range}");
        }
        for range in [">=3.5.0 !3.7.7", "<3.4.0 || >3.8.0", ">3.7.x"] {
            assert_eq!(holds(range), Ok(false), "{range}");
        }
        assert!(holds("~3").is_err() && holds("").is_err());
    }
}
