//! The `terraform` block.

use std::collections::BTreeMap;

use plumb_core::{Map, Place, Problem, Result, Text};
use plumb_cty::{Type, to_core_plain};
use plumb_hcl_lang::{Attribute, Block, Expr, evaluate_constant};
use plumb_registry::{Constraints, ProviderSource, Version, parse_version};
use plumb_tfstate::LANGUAGE_VERSION;

use super::reader::{Reader, optional};

/// The newest Terraform 1.x. Its language is near enough to be tried: what plumb lacks of it is refused by name.
const NEWEST_MINOR: u64 = 14;

#[derive(Default)]
pub(crate) struct Settings {
    /// By local name.
    pub requirements: BTreeMap<Text, Requirement>,
    /// What each provider is told about this module, by local name.
    pub provider_meta: BTreeMap<Text, Map>,
    /// A `backend` or `cloud` block, as it opens.
    pub store: Option<(String, Place)>,
    pub encrypts_state: bool,
    /// Set for a root module that has no files, and only calls this package's module for another program.
    pub stands_for: Option<Text>,
}

pub(crate) struct Requirement {
    pub source: ProviderSource,
    pub version: Constraints,
    /// The aliases that a caller must pass.
    pub aliases: Vec<Text>,
    pub place: Place,
}

impl Settings {
    /// The provider that a local name stands for.
    pub fn source_of(&self, local_name: &str) -> Result<ProviderSource> {
        let required = self.requirements.get(local_name).map(|requirement| Ok(requirement.source.clone()));
        required.unwrap_or_else(|| ProviderSource::implied(local_name))
    }

    pub(super) fn add(&mut self, Block { mut body, .. }: Block, reader: &mut Reader<'_>) {
        if let Some(expr) = optional(&mut body, "required_version") {
            reader.required_version(&expr);
        }
        for experiment in reader.list(&mut body, "experiments") {
            reader.fail(
                &experiment.place,
                format!("plumb does not support the experiment `{}`", experiment.source_text()),
            );
        }
        for mut block in reader.blocks(&mut body, "required_providers", 0) {
            block.body.attributes.drain(..).for_each(|attribute| self.require(&attribute, reader));
            reader.finish(block.body, &[]);
        }
        for mut block in reader.blocks(&mut body, "provider_meta", 1) {
            let constant = |Attribute { name, expr, .. }| {
                let value =
                    evaluate_constant(&expr).map_err(|problems| reader.problems.extend(problems)).ok()?;
                Some((name, to_core_plain(&value)))
            };
            let values: Map = block.body.attributes.drain(..).filter_map(constant).collect();
            let known = self.provider_meta.remove(&block.labels[0]).unwrap_or_default();
            self.provider_meta.insert(block.labels[0].clone(), known.into_iter().chain(values).collect());
            reader.finish(block.body, &[]);
        }
        for Block { kind, labels, place, .. } in
            [reader.blocks(&mut body, "backend", 1), reader.blocks(&mut body, "cloud", 0)].concat()
        {
            let opening =
                labels.first().map_or_else(|| kind.to_string(), |label| format!("{kind} \"{label}\""));
            self.store = Some((opening, place));
        }
        self.encrypts_state |= !reader.blocks(&mut body, "encryption", 0).is_empty();
        // There is only one edition of the language.
        optional(&mut body, "language");
        reader.finish(body, &["required_version", "required_providers", "provider_meta", "backend", "cloud"]);
    }

    fn require(&mut self, attribute: &Attribute, reader: &mut Reader<'_>) {
        if let Some(first) = self.requirements.get(&attribute.name) {
            return reader.fail(
                &attribute.place,
                format!("`{}` is already required at {}", attribute.name, first.place),
            );
        }
        let (mut source, mut version, mut aliases) =
            (ProviderSource::implied(&attribute.name), None, Vec::new());
        if attribute.expr.as_pairs().is_none() {
            version = reader.constraints(&attribute.expr);
        }
        for (key, value) in attribute.expr.as_pairs().unwrap_or_default() {
            match key.as_key().as_deref() {
                Some("source") => {
                    let text = reader.constant(value, &Type::String);
                    source = text.and_then(|text| Some(text.as_str()?.parse())).unwrap_or(source);
                }
                Some("version") => version = reader.constraints(value),
                Some("configuration_aliases") if let Some(names) = value.as_list() => {
                    aliases.extend(names.iter().filter_map(|name| reader.provider_use(name)?.name.alias));
                }
                _ => reader.fail(
                    &key.place,
                    "a requirement has only `source`, `version` and a list of `configuration_aliases`",
                ),
            }
        }
        let (version, place) = (version.unwrap_or_default(), attribute.place.clone());
        match source {
            Ok(source) => drop(
                self.requirements
                    .insert(attribute.name.clone(), Requirement { source, version, aliases, place }),
            ),
            Err(failure) => reader.problems.push(crate::problem_at(failure, &place)),
        }
    }
}

impl Reader<'_> {
    pub(super) fn constraints(&mut self, expr: &Expr) -> Option<Constraints> {
        let parsed = self.constant(expr, &Type::String)?.as_str()?.parse();
        parsed.map_err(|failure| self.problems.push(crate::problem_at(failure, &expr.place))).ok()
    }

    /// The setting is about another tool. A team that pins some 1.x release need not edit it to try plumb.
    fn required_version(&mut self, expr: &Expr) {
        let Some(wanted) = self.constraints(expr) else { return };
        if parse_version(LANGUAGE_VERSION).is_some_and(|own| wanted.allows(&own)) {
            return;
        }
        let message =
            format!("`required_version` excludes OpenTofu {LANGUAGE_VERSION}, whose language plumb follows");
        let mut releases =
            (0..=NEWEST_MINOR).flat_map(|minor| (0..=20).map(move |patch| Version::new(1, minor, patch)));
        let is_near = releases.any(|release| wanted.allows(&release));
        let problem = if is_near { Problem::warning(message) } else { Problem::error(message) };
        self.report(problem.with_hint("widen the constraint"), &expr.place);
    }
}
