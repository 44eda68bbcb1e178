//! Which plugin a request means.

use std::collections::{BTreeMap, HashMap};

use futures::{
    FutureExt,
    future::{BoxFuture, Shared},
};
use parking_lot::Mutex;
use plumb_core::{
    PROVIDER_TYPE_PREFIX, PackageSpec, ProviderChoice, Result, Text, bail, failure, package_of,
};
use plumb_pulumi_proto as pb;

use crate::{parse_version, wire};

type Installed = std::sync::Arc<HashMap<Text, PackageSpec>>;

#[derive(Default)]
pub(crate) struct Packages {
    /// The plugins that the program's dependencies ask for, by package. Finding them takes a moment.
    installed: std::sync::OnceLock<Shared<BoxFuture<'static, Result<Installed>>>>,
    /// A reference is an index into this.
    registered: Mutex<Vec<PackageSpec>>,
}

/// What a request says of its provider. Any part may be empty.
pub(super) struct Wanted<'a> {
    pub token: &'a str,
    pub provider: &'a str,
    pub version: &'a str,
    pub download_url: &'a str,
    pub checksums: &'a BTreeMap<String, Vec<u8>>,
    pub reference: &'a str,
}

impl Packages {
    /// Where several versions of a package are found, the newest serves.
    pub fn discover(&self, search: impl Future<Output = Result<Vec<PackageSpec>>> + Send + 'static) {
        let search = tokio::spawn(search);
        let installed = async {
            let mut found = search.await??;
            found
                .sort_by_cached_key(|spec| spec.package_version().and_then(|version| parse_version(version)));
            Ok(Installed::new(found.into_iter().map(|spec| (spec.package().clone(), spec)).collect()))
        };
        self.installed.get_or_init(|| installed.boxed().shared());
    }

    pub(super) fn register(&self, request: pb::RegisterPackageRequest) -> Result<String> {
        if let Some(extension) = request.extension {
            bail!("the package `{}` extends another provider, which plumb does not support", extension.name);
        }
        let mut spec =
            wire::decode_package(&request.name, &request.version, &request.download_url, &request.checksums)?;
        spec.parameter = request.parameterization.map(wire::decode_parameter);
        let mut registered = self.registered.lock();
        let index = registered.iter().position(|other| *other == spec).unwrap_or_else(|| {
            registered.push(spec);
            registered.len() - 1
        });
        Ok(index.to_string())
    }

    pub(super) async fn choose(&self, wanted: Wanted<'_>) -> Result<ProviderChoice> {
        let explicit = wire::parse_optional(wanted.provider)?;
        // A provider resource has no provider of its own.
        let explicit = explicit.filter(|_| !wanted.token.starts_with(PROVIDER_TYPE_PREFIX));
        Ok(ProviderChoice { explicit, package: self.package(&wanted).await? })
    }

    async fn package(&self, wanted: &Wanted<'_>) -> Result<Option<PackageSpec>> {
        if !wanted.reference.is_empty() {
            let found = wanted
                .reference
                .parse()
                .ok()
                .and_then(|index: usize| self.registered.lock().get(index).cloned());
            return found
                .map(Some)
                .ok_or_else(|| failure!("no package has the reference `{}`", wanted.reference));
        }
        let name = package_of(wanted.token);
        let asked = wire::decode_package(name, wanted.version, wanted.download_url, wanted.checksums)?;
        let installed = match self.installed.get() {
            Some(installed) => installed.clone().await?.get(name).cloned(),
            None => None,
        };
        Ok(match installed {
            None => Some(asked).filter(|asked| *asked != PackageSpec::named(name)),
            Some(installed) if installed.parameter.is_some() => Some(installed),
            Some(installed) => {
                let same_release = asked.version.is_none() || asked.version == installed.version;
                Some(PackageSpec {
                    checksums: if asked.checksums.is_empty() && same_release {
                        installed.checksums
                    } else {
                        asked.checksums
                    },
                    version: asked.version.or(installed.version),
                    download_url: asked.download_url.or(installed.download_url),
                    ..installed
                })
            }
        })
    }
}
