//! `pulumi:autonaming`: how a stack wants the physical names of its resources chosen.

use plumb_core::{Config, Naming, Result, Run, Seed, Urn, Value, bail, failure, json, package_of};

const SETTING: &str = "pulumi:autonaming";

/// How to name one resource.
pub(crate) struct Choice {
    pub naming: Naming,
    /// A replacement would get the same name, so the old object has to go first.
    pub is_fixed: bool,
}

/// The rule for a resource is that of its type, or else of its package, or else the stack's.
pub(crate) fn choose(run: &Run, urn: &Urn, seed: &Seed) -> Result<Option<Choice>> {
    let Some(setting) = run.config.get(SETTING).map(Value::reveal_all) else { return Ok(None) };
    let stack = setting.as_str().map_or(Ok(setting.clone()), json::parse_exact)?;
    let package = stack.get("providers").and_then(|packages| packages.get(package_of(urn.ty())));
    let ty = package.and_then(|package| package.get("resources")?.get(urn.ty()));
    let mut rules = [ty, package, Some(&stack)].into_iter().flatten();
    let Some(rule) = rules.find(|rule| rule.get("mode").or(rule.get("pattern")).is_some()) else {
        return Ok(None);
    };
    let choice = match (rule.get("mode").and_then(Value::as_str), rule.get("pattern").and_then(Value::as_str))
    {
        (Some("default"), None) => return Ok(None),
        (Some("verbatim"), None) => Choice { naming: Naming::Enforce(urn.name().into()), is_fixed: true },
        (Some("disabled"), None) => Choice { naming: Naming::Disable, is_fixed: true },
        (None, Some(pattern)) => {
            let (name, is_fixed) =
                expand(pattern, run, urn, seed).map_err(|failure| failure.within(SETTING))?;
            let enforce = rule.get("enforce").and_then(Value::as_bool) == Some(true);
            Choice {
                naming: if enforce { Naming::Enforce(name.into()) } else { Naming::Propose(name.into()) },
                is_fixed,
            }
        }
        _ => bail!("a rule of `{SETTING}` has either a `pattern` or a `mode`: default, verbatim or disabled"),
    };
    Ok(Some(choice))
}

/// The name, and whether no part of it is random.
fn expand(pattern: &str, run: &Run, urn: &Urn, seed: &Seed) -> Result<(String, bool)> {
    const LETTERS: &str = "abcdefghijklmnopqrstuvwxyz";
    let mut random = fastrand::Rng::with_seed(u64::from_le_bytes(seed.as_chunks().0[0]));
    let (mut name, mut is_fixed, mut rest) = (String::new(), true, pattern);
    while let Some((before, after)) = rest.split_once("${") {
        let (expression, after) =
            after.split_once('}').ok_or_else(|| failure!("`{pattern}` has an open `${{`"))?;
        let call = expression.strip_suffix(')').and_then(|call| call.split_once('('));
        let part = match (expression, call) {
            ("name", _) => urn.name().to_owned(),
            ("stack", _) => run.stack.to_string(),
            ("project", _) => run.project.to_string(),
            ("organization", _) => run.organization.to_string(),
            ("uuid", _) => {
                uuid::Builder::from_random_bytes(random.u128(..).to_le_bytes()).into_uuid().to_string()
            }
            (_, Some((function, length))) if let Ok(length) = length.parse::<u8>() => {
                let alphabet = match function {
                    "hex" => "0123456789abcdef".to_owned(),
                    "num" => "0123456789".to_owned(),
                    "string" => LETTERS.to_owned(),
                    "alphanum" => format!("{LETTERS}0123456789"),
                    _ => bail!("a pattern has no function `{function}`"),
                };
                (0..length)
                    .filter_map(|_| random.choice(alphabet.as_bytes()).copied().map(char::from))
                    .collect()
            }
            _ if let Some(key) = expression.strip_prefix("config.") => {
                let value = run.config.get(key).or_else(|| run.config.get(&format!("{}:{key}", run.project)));
                let value = value.filter(|value| !value.contains_secret());
                Config::reveal_text(
                    value.ok_or_else(|| failure!("the setting `{key}` is missing or secret"))?,
                )
            }
            _ => bail!("a pattern cannot hold `${{{expression}}}`"),
        };
        is_fixed &= call.is_none() && expression != "uuid";
        name = name + before + &part;
        rest = after;
    }
    Ok((name + rest, is_fixed))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn name_under(setting: &str) -> Result<Option<(Naming, bool)>> {
        let config = Config([(SETTING.into(), setting.into()), ("demo:team".into(), "red".into())].into());
        let run = Run { project: "demo".into(), stack: "dev".into(), config, ..Run::default() };
        let urn = Urn::new("dev", "demo", None, "aws:s3:Bucket", "logs");
        Ok(choose(&run, &urn, &[7; 32])?.map(|choice| (choice.naming, choice.is_fixed)))
    }

    #[test]
    fn the_most_specific_rule_wins() {
        let setting =
            r#"{"mode": "disabled", "providers": {"aws": {"pattern": "${config.team}-${stack}-${name}"}}}"#;
        assert_eq!(name_under(setting).unwrap(), Some((Naming::Propose("red-dev-logs".into()), true)));
        assert_eq!(name_under(r#"{"providers": {"gcp": {"mode": "verbatim"}}}"#).unwrap(), None);
    }

    #[test]
    fn a_random_part_comes_from_the_seed() {
        let name = || name_under(r#"{"pattern": "${name}-${hex(6)}", "enforce": true}"#).unwrap().unwrap();
        assert!(matches!(name(), (Naming::Enforce(name), false) if name.len() == 11));
        assert_eq!(name(), name());
        assert!(name_under(r#"{"pattern": "${nmae}"}"#).is_err());
    }
}
