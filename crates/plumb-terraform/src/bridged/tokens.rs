//! The bridge's tokens: `aws_s3_bucket` is `aws:index/s3Bucket:S3Bucket`.

use std::collections::{BTreeMap, HashSet};

use itertools::Itertools;
use plumb_core::{Result, Text, bail};
use plumb_cty::SchemaKind;

use super::{
    Settings,
    words::{identifier, lower_first, pascal_case},
};
use crate::wire::Catalog;

/// Terraform's names, by token.
pub struct Tokens {
    /// What Terraform's type names start with.
    pub prefix: String,
    pub resources: BTreeMap<String, Text>,
    pub data_sources: BTreeMap<String, Text>,
    pub functions: BTreeMap<String, Text>,
}

impl Tokens {
    pub fn new(package: &str, catalog: &Catalog, settings: &Settings) -> Result<Self> {
        let resources = || catalog.names(SchemaKind::Resource);
        let first_words = resources().filter_map(|name| Some(name.split_once('_')?.0));
        let prefix = first_words.dedup().exactly_one().unwrap_or(package);
        let type_name = |name: &str| {
            pascal_case(name.strip_prefix(prefix).filter(|rest| !rest.is_empty()).unwrap_or(name))
        };
        let resource_name = |name: &str| match type_name(name) {
            // The package's own provider resource has that name.
            taken if taken == "Provider" => {
                let candidates = [
                    format!("{package}_provider"),
                    "provider_resource".into(),
                    format!("{package}_provider_resource"),
                ];
                let free = candidates
                    .into_iter()
                    .find(|rest| !resources().contains(format!("{prefix}_{rest}").as_str()));
                free.map_or(taken, |rest| pascal_case(&rest))
            }
            other => other,
        };
        let assign = |names: &mut dyn Iterator<Item = &str>, spell: &dyn Fn(&str) -> String| {
            let mut taken = HashSet::new();
            let token =
                |name: &str| (token(package, &distinct(identifier(&spell(name)), &mut taken)), name.into());
            names.filter(|name| settings.admits(name)).map(token).collect::<BTreeMap<String, Text>>()
        };
        let tokens = Self {
            prefix: prefix.to_owned(),
            resources: assign(&mut resources(), &resource_name),
            data_sources: assign(&mut catalog.names(SchemaKind::DataSource), &|name| {
                format!("get{}", type_name(name))
            }),
            functions: assign(&mut catalog.function_names(), &|name| lower_first(&pascal_case(name))),
        };
        if let Some((token, name)) =
            tokens.functions.iter().find(|(token, _)| tokens.data_sources.contains_key(*token))
        {
            bail!(
                "the function `{name}` and a data source would both be `{token}`; leave one out with `--exclude`"
            );
        }
        Ok(tokens)
    }
}

fn token(package: &str, name: &str) -> String {
    format!("{package}:index/{}:{name}", lower_first(name))
}

/// Names that differ only in case would be one file on some systems, so later ones get `V2`, `V3` and so on.
pub fn distinct(name: String, taken: &mut HashSet<String>) -> String {
    let variants = std::iter::once(name.clone()).chain((2u32..).map(|number| format!("{name}V{number}")));
    variants.into_iter().find(|variant| taken.insert(variant.to_lowercase())).unwrap_or_default()
}
