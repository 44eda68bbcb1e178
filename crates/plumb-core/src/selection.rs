use std::collections::HashSet;

use regex::RegexSet;

use crate::{Result, Text, Urn};

/// The resources named by `--target`, `--exclude` or `--replace`.
///
/// Each selector is a URN, a URN with `*` (within one part) or `**` (across parts), or an address,
/// which also selects the instances and members under it.
#[derive(Clone, Debug, Default)]
pub struct Selection {
    selectors: Vec<Text>,
    exact: HashSet<Text>,
    globs: RegexSet,
}

impl Selection {
    pub fn new<S: AsRef<str>>(selectors: impl IntoIterator<Item = S>) -> Result<Self> {
        let selectors: Vec<Text> = selectors.into_iter().map(|selector| selector.as_ref().into()).collect();
        let globs = selectors.iter().filter(|selector| selector.contains('*')).map(|glob| {
            format!("(?s)^{}$", regex::escape(glob).replace(r"\*\*", ".*").replace(r"\*", "[^:]*"))
        });
        Ok(Self { globs: RegexSet::new(globs)?, exact: selectors.iter().cloned().collect(), selectors })
    }

    pub fn is_empty(&self) -> bool {
        self.selectors.is_empty()
    }

    /// The selectors as they were typed.
    pub fn selectors(&self) -> &[Text] {
        &self.selectors
    }

    pub fn matches(&self, urn: &Urn, address: Option<&str>) -> bool {
        !self.is_empty()
            && (self.exact.contains(urn.as_str())
                || self.globs.is_match(urn.as_str())
                || address.is_some_and(|address| self.matches_address(address)))
    }

    pub fn matches_address(&self, address: &str) -> bool {
        enclosing_addresses(address).any(|enclosing| self.exact.contains(enclosing))
    }
}

/// An address, and each shorter one that selects it: `module.a[0].x.y[1]` is in `module.a[0]` and `module.a`.
pub fn enclosing_addresses(address: &str) -> impl Iterator<Item = &str> {
    address.match_indices(['.', '[']).map(|(end, _)| &address[..end]).chain([address])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn globs_and_addresses_select() {
        let urn = Urn::new("dev", "demo", None, "lab:index:Thing", "web-1");
        let selects =
            |selector: &str| Selection::new([selector]).unwrap().matches(&urn, Some("module.a.x.web[1]"));
        assert!(
            selects("**::web-*") && selects(urn.as_str()) && selects("module.a") && selects("module.a.x.web")
        );
        assert!(!selects("*::web-1") && !selects("module.a.x.we") && !selects("module.a.x.web[10]"));
    }
}
