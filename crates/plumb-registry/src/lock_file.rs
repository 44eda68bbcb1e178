//! `.terraform.lock.hcl`, which pins each provider's version and checksums.

use std::{collections::BTreeSet, ops::Range, path::PathBuf};

use plumb_core::{Context, Result, failure};
use plumb_hcl_lang::Block;
use semver::Version;

use crate::{Constraints, DEFAULT_HOST, ProviderSource, TERRAFORM_HOST, parse_version, syntax};

pub const NAME: &str = ".terraform.lock.hcl";
const HEADING: &str =
    "# The provider versions and checksums that this configuration uses. Commit this file.\n";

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
        let (text, _) = syntax::read_if_present(&self.0)?.unwrap_or_default();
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
        let (mut text, encoding) =
            syntax::read_if_present(&self.0)?.unwrap_or_else(|| (HEADING.into(), Default::default()));
        let is_windows = text.contains("\r\n");
        let place = match self.find(&text, source)? {
            Some((present, _)) if present.version == pin.version => return Ok(()),
            Some((_, place)) => place,
            None => {
                let line_end = if is_windows { "\r\n" } else { "\n" };
                let is_ended = text.is_empty() || text.ends_with('\n');
                text += &line_end.repeat(if is_ended { 2 } else { 3 });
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
        Ok(plumb_os::write_atomic(&self.0, &encoding.encode(&text))?)
    }

    /// The provider's pin, and where its block is in the text.
    fn find(&self, text: &str, source: &ProviderSource) -> Result<Option<(Pin, Range<usize>)>> {
        let search = || {
            let body = syntax::parse(text)?;
            let is_wanted = |block: &&Block| syntax::label(block).is_ok_and(|label| source.matches(label));
            body.blocks
                .iter()
                .filter(|block| &*block.kind == "provider")
                .find(is_wanted)
                .map(read_pin)
                .transpose()
        };
        search().with_context(|| format!("could not read `{}`", self.0.display()))
    }
}

fn read_pin(block: &Block) -> Result<(Pin, Range<usize>)> {
    let version = syntax::required_string(block, "version")?;
    let pin = Pin {
        version: parse_version(&version).ok_or_else(|| failure!("`{version}` is not a version"))?,
        hashes: syntax::strings(&block.body, "hashes")?.into_iter().collect(),
    };
    Ok((pin, block.place.range.start..block.end))
}

#[cfg(test)]
mod tests {
    use super::*;

    const FILE: &str = "\u{feff}# é\r\nprovider \"example.com/x/a\" {\r\n  version = \"1.0.0\"\r\n  hashes = [\r\n    \"h1:a\",\r\n  ]\r\n} # end";

    fn pinned(lock: &LockFile, text: &str, name: &str) -> Result<String> {
        let source = format!("example.com/x/{name}").parse()?;
        let pin = Pin { version: Version::new(2, 0, 0), hashes: ["h1:a".to_owned()].into() };
        std::fs::write(&lock.0, text)?;
        lock.set(&source, &Constraints::default(), &pin)?;
        assert_eq!(lock.pin(&source).unwrap().unwrap().version, pin.version);
        Ok(std::fs::read_to_string(&lock.0)?)
    }

    #[test]
    fn a_pin_changes_only_its_own_block_or_a_damaged_file_is_refused() {
        let folder = tempfile::tempdir().unwrap();
        let lock = LockFile(folder.path().join(NAME));
        assert_eq!(pinned(&lock, FILE, "a").unwrap(), FILE.replace("1.0.0", "2.0.0"));
        assert!(pinned(&lock, FILE, "b").unwrap().starts_with(&format!("{FILE}\r\n\r\nprovider")));
        plumb_testkit::fuzz_text(100, &[FILE], |text| {
            pinned(&lock, text, ["a", "b"][text.len() % 2]).is_ok()
        });
    }
}
