use std::{fmt, str::FromStr};

use itertools::Itertools;
use plumb_core::{Failure, Result, failure};
use semver::Version;

/// Terraform's version constraints, such as `>= 1.2, != 1.4.0, ~> 1.0`. The default allows any release.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Constraints(Vec<Term>);

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
struct Term {
    version: Version,
    operator: &'static str,
    /// How many of the three numbers were written, which `~>` depends on.
    precision: usize,
}

/// Longer ones come before their prefixes.
const OPERATORS: [&str; 7] = ["~>", ">=", "<=", "!=", ">", "<", "="];

impl Constraints {
    pub fn exactly(version: Version) -> Self {
        Self(vec![Term { version, operator: "=", precision: 3 }])
    }

    /// What both allow.
    pub fn and(&self, other: &Self) -> Self {
        Self(self.0.iter().chain(&other.0).cloned().sorted().dedup().collect())
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// The only version that can fit, if one is named.
    pub fn pinned(&self) -> Option<&Version> {
        self.0.iter().find(|term| term.operator == "=").map(|term| &term.version)
    }

    /// A prerelease fits only where it is named exactly.
    pub fn allows(&self, version: &Version) -> bool {
        (version.pre.is_empty() || self.pinned().is_some()) && self.0.iter().all(|term| term.allows(version))
    }

    pub fn newest<'a>(&self, versions: impl IntoIterator<Item = &'a Version>) -> Option<&'a Version> {
        versions.into_iter().filter(|version| self.allows(version)).max()
    }
}

impl Term {
    fn allows(&self, version: &Version) -> bool {
        let order = version.cmp_precedence(&self.version);
        match self.operator {
            "=" => order.is_eq(),
            "!=" => order.is_ne(),
            ">" => order.is_gt(),
            ">=" => order.is_ge(),
            "<" => order.is_lt(),
            "<=" => order.is_le(),
            _ => {
                order.is_ge()
                    && version.major == self.version.major
                    && (self.precision < 3 || version.minor == self.version.minor)
            }
        }
    }

    fn parse(text: &str) -> Option<Self> {
        let split = |operator| Some((operator, text.strip_prefix(operator)?));
        let (operator, rest) = OPERATORS.into_iter().find_map(split).unwrap_or(("=", text));
        let (version, precision) = parse_partial(rest.trim_start())?;
        Some(Self { version, operator, precision })
    }
}

/// Reads a version that may have a leading `v` and fewer than three numbers.
pub fn parse_version(text: &str) -> Option<Version> {
    parse_partial(text).map(|(version, _)| version)
}

fn parse_partial(text: &str) -> Option<(Version, usize)> {
    let text = text.strip_prefix('v').unwrap_or(text);
    let (numbers, suffix) = text.split_at(text.find(['-', '+']).unwrap_or(text.len()));
    let precision = numbers.split('.').count();
    let padding = ".0".repeat(3usize.checked_sub(precision)?);
    Some((format!("{numbers}{padding}{suffix}").parse().ok()?, precision))
}

impl FromStr for Constraints {
    type Err = Failure;

    fn from_str(text: &str) -> Result<Self> {
        if text.trim().is_empty() {
            return Ok(Self::default());
        }
        let terms: Option<Vec<Term>> = text.split(',').map(|term| Term::parse(term.trim())).collect();
        terms.map(|terms| Self(terms).and(&Self::default())).ok_or_else(|| {
            failure!("`{text}` is not a version constraint")
                .with_hint("write it as in `>= 1.2, < 2.0` or `~> 1.2`")
        })
    }
}

/// The one form that a lock file accepts.
impl fmt::Display for Constraints {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let rank = |term: &Term| {
            let operator =
                [">", ">=", "=", "~>", "<=", "<", "!="].iter().position(|one| *one == term.operator);
            (term.version.clone(), operator, term.operator == "~>" && term.precision < 3)
        };
        let show = |Term { version, operator, precision }: &Term| match *operator {
            "=" => version.to_string(),
            "~>" if *precision < 3 => format!("~> {}.{}", version.major, version.minor),
            _ => format!("{operator} {version}"),
        };
        f.write_str(&self.0.iter().sorted_by_key(|term| rank(term)).map(show).dedup().join(", "))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn constraints_mean_what_terraform_means() {
        for (constraints, version, allowed) in [
            ("~> 1.2", "1.9.0", true),
            ("~> 1.2", "2.0.0", false),
            ("~> 1.2.0", "1.3.0", false),
            ("~> 0.2", "0.9.0", true),
            ("1.2", "1.2.0", true),
            ("1.2", "1.2.1", false),
            (">=1, != 1.4.0", "1.4.0", false),
            (">= 1.0", "2.0.0-rc1", false),
            ("2.0.0-rc1", "2.0.0-rc1", true),
            ("", "0.0.1", true),
        ] {
            let parsed: Constraints = constraints.parse().unwrap();
            assert_eq!(parsed.allows(&version.parse().unwrap()), allowed, "{constraints} and {version}");
        }
        assert_eq!("<2,~>1.2, >= 1".parse::<Constraints>().unwrap().to_string(), ">= 1.0.0, ~> 1.2, < 2.0.0");
        assert!(["^1", "1.2.3.4", ">= 1,"].iter().all(|text| text.parse::<Constraints>().is_err()));
    }
}
