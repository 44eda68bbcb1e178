//! Errors and warnings, which travel inside successful replies.

use itertools::Itertools;
use plumb_core::{Diagnostic, Events, Failure, PropertyPath, Result, Urn};
use plumb_cty::{Path, Step};
use plumb_terraform_proto::{self as proto, Severity, path_step::Kind};

/// Who a provider's diagnostics are about, and where its warnings go.
pub struct Audience<'a> {
    pub events: &'a Events,
    pub urn: Option<&'a Urn>,
    /// Spells a path as the user's program does.
    pub spell: &'a (dyn Fn(&Path) -> PropertyPath + Sync),
}

impl<'a> Audience<'a> {
    pub fn general(events: &'a Events) -> Self {
        Self { events, urn: None, spell: &|path| path.into() }
    }

    /// Reports the warnings, and fails with the errors.
    pub fn hear(&self, diagnostics: &[proto::Diagnostic]) -> Result<()> {
        let (warnings, errors): (Vec<_>, Vec<_>) =
            diagnostics.iter().partition(|one| one.severity() == Severity::Warning);
        for warning in warnings {
            self.events
                .report(Diagnostic { urn: self.urn.cloned(), ..Diagnostic::warning(self.describe(warning)) });
        }
        if errors.is_empty() {
            return Ok(());
        }
        let message = errors.iter().map(|error| self.describe(error)).unique().join("\n");
        Err(Failure { path: errors.iter().find_map(|error| self.place(error)), ..Failure::new(message) })
    }

    fn place(&self, diagnostic: &proto::Diagnostic) -> Option<PropertyPath> {
        Some((self.spell)(&decode_path(diagnostic.path.as_ref()?))).filter(|path| !path.0.is_empty())
    }

    fn describe(&self, diagnostic: &proto::Diagnostic) -> String {
        let place = self.place(diagnostic).map(|path| format!("`{path}`")).unwrap_or_default();
        [&place, diagnostic.summary.trim(), diagnostic.detail.trim()]
            .into_iter()
            .filter(|part| !part.is_empty())
            .join(": ")
    }
}

pub fn decode_path(path: &proto::Path) -> Path {
    let step = |step: &proto::PathStep| match step.kind.as_ref()? {
        Kind::Attribute(name) => Some(Step::Attribute(name.as_str().into())),
        Kind::Key(key) => Some(Step::Key(key.as_str().into())),
        Kind::Index(index) => usize::try_from(*index).ok().map(Step::Index),
    };
    Path(path.steps.iter().map_while(step).collect())
}
