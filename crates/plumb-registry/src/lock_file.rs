//! `.terraform.lock.hcl`, which pins each provider's version and checksums.

use std::{collections::BTreeSet, ops::Range, path::PathBuf};

use hcl_edit::{Span, structure::Block};
use plumb_core::{Context, Result, failure};
use semver::Version;

use crate::{Constraints, DEFAULT_HOST, ProviderSource, TERRAFORM_HOST, parse_version, syntax};

pub const NAME: &str = ".terraform.lock.hcl";

pub struct LockFile(pub PathBuf);

#[derive(Clone)]
pub struct Pin {
    pub version: Version,
    /// A package must match any one of these, if there are any.
    pub hashes: BTreeSet<String>,
}

impl LockFile {
    /// Terraform's pin also holds for the same provider in OpenTofu's registry, but its checksums do not:
    /// the two ship different builds.
    pub fn pin(&self, source: &ProviderSource) -> Result<Option<Pin>> {
        let text = syntax::read_if_present(&self.0)?.unwrap_or_default();
        match self.find(&text, source)? {
            None if source.host() == DEFAULT_HOST => {
                let inherited = self.find(&text, &source.on_host(TERRAFORM_HOST)?)?;
                Ok(inherited.map(|(pin, _)| Pin { hashes: BTreeSet::new(), ..pin }))
            }
            found => Ok(found.map(|(pin, _)| pin)),
        }
    }

    /// Pins a provider, unless it is pinned at that version. The rest of the file stays as it is.
    pub fn set(&self, source: &ProviderSource, constraints: &Constraints, pin: &Pin) -> Result<()> {
        let mut text = syntax::read_if_present(&self.0)?.unwrap_or_else(|| {
            "# The provider versions and checksums that this configuration uses. Commit this file.\n".into()
        });
        let is_windows = text.contains("\r\n");
        let place = match self.find(&text, source)? {
            Some((present, _)) if present.version == pin.version => return Ok(()),
            Some((_, place)) => place,
            None => {
                let line_end = if is_windows { "\r\n" } else { "\n" };
                text += &line_end.repeat(2);
                let start = text.len() - line_end.len();
                start..start
            }
        };
        let version = if constraints.is_empty() {
            format!("  version = \"{}\"\n", pin.version)
        } else {
            format!("  version     = \"{}\"\n  constraints = \"{constraints}\"\n", pin.version)
        };
        let hashes: String = pin.hashes.iter().map(|hash| format!("    \"{hash}\",\n")).collect();
        let block = format!("provider \"{source}\" {{\n{version}  hashes = [\n{hashes}  ]\n}}");
        text.replace_range(place, &if is_windows { block.replace('\n', "\r\n") } else { block });
        Ok(plumb_os::write_atomic(&self.0, text.as_bytes())?)
    }

    /// The provider's pin, and where its block is in the text.
    fn find(&self, text: &str, source: &ProviderSource) -> Result<Option<(Pin, Range<usize>)>> {
        let search = || {
            let body = syntax::parse(text)?;
            let is_wanted = |block: &&Block| syntax::label(block).is_ok_and(|label| source.matches(label));
            body.get_blocks("provider").find(is_wanted).map(read_pin).transpose()
        };
        search().with_context(|| format!("could not read `{}`", self.0.display()))
    }
}

fn read_pin(block: &Block) -> Result<(Pin, Range<usize>)> {
    let version = syntax::required_string(block, "version")?;
    let pin = Pin {
        version: parse_version(version).ok_or_else(|| failure!("`{version}` is not a version"))?,
        hashes: syntax::strings(&block.body, "hashes")?.into_iter().collect(),
    };
    Ok((pin, block.span().ok_or_else(|| failure!("a block has no place in the file"))?))
}
