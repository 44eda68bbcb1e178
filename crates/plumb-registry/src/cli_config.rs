use std::{
    collections::BTreeMap,
    env,
    path::{Path, PathBuf},
};

use plumb_core::{Context, Result, bail, failure};
use plumb_hcl_lang::Block;
use regex::{Captures, Regex};
use serde::Deserialize;
use url::Url;

use crate::{
    ProviderSource, credentials_helper::CredentialsHelper, services::require_private_channel, syntax,
};

/// What plumb uses of Terraform's CLI configuration: `.tofurc`, `.terraformrc` and their like.
#[derive(Clone, Default)]
pub struct CliConfig {
    /// `None` if there is no `provider_installation` block.
    pub(crate) methods: Option<Vec<Method>>,
    pub(crate) overrides: BTreeMap<ProviderSource, PathBuf>,
    pub(crate) plugin_cache: Option<PathBuf>,
    /// By host.
    pub(crate) tokens: BTreeMap<String, String>,
    /// Asked about a host that has no token.
    pub(crate) helper: Option<CredentialsHelper>,
    /// By host: what stands in for its discovery document.
    pub(crate) services: BTreeMap<String, BTreeMap<String, String>>,
}

/// One place that providers may come from.
#[derive(Clone)]
pub(crate) struct Method {
    pub origin: Origin,
    pub include: Vec<String>,
    pub exclude: Vec<String>,
}

#[derive(Clone)]
pub(crate) enum Origin {
    Folder(PathBuf),
    Mirror(Url),
    Registry,
    /// A kind of block that plumb does not implement. It is refused only if a provider is sought there.
    Unsupported(String),
}

impl Method {
    pub fn serves(&self, source: &ProviderSource) -> bool {
        let any = |patterns: &[String]| patterns.iter().any(|pattern| source.matches(pattern));
        (self.include.is_empty() || any(&self.include)) && !any(&self.exclude)
    }
}

impl CliConfig {
    /// Reads the files and variables that `tofu` would.
    pub fn from_environment() -> Result<Self> {
        let mut config = Self::default();
        for path in files() {
            if let Some((text, _)) = syntax::read_if_present(&path)? {
                let is_json = text.trim_start().starts_with('{');
                if is_json { config.add_json(&text) } else { config.add(&text) }
                    .with_context(|| format!("could not read `{}`", path.display()))?;
            }
        }
        for (name, value) in env::vars_os() {
            if let (Some(host), Some(token)) = (name.to_str().and_then(token_host), value.to_str()) {
                config.tokens.insert(host, token.to_owned());
            }
        }
        config.plugin_cache = plumb_os::env::path("TF_PLUGIN_CACHE_DIR").or(config.plugin_cache);
        Ok(config)
    }

    /// The configuration in one file's text.
    pub fn parse(text: &str) -> Result<Self> {
        let mut config = Self::default();
        config.add(text).map(|()| config)
    }

    fn add(&mut self, text: &str) -> Result<()> {
        // These files are in HCL's first syntax, in which a block with quoted keys is a map.
        let maps_as_blocks = Regex::new(r"\b(dev_overrides|services)\s*\{")?;
        let body = syntax::parse(
            &maps_as_blocks.replace_all(text, "$1 = {").replace("${", "$${").replace("%{", "%%{"),
        )?;
        if let Some(folder) = syntax::string(&body, "plugin_cache_dir")? {
            self.plugin_cache = Some(expand_variables(&folder)?.into());
        }
        for block in &body.blocks {
            match &*block.kind {
                "provider_installation" => self.add_installation(block)?,
                "credentials" => {
                    let token = syntax::required_string(block, "token")?;
                    self.tokens.insert(syntax::label(block)?.to_lowercase(), token);
                }
                "credentials_helper" => {
                    self.helper = Some(CredentialsHelper {
                        name: syntax::label(block)?.to_owned(),
                        arguments: syntax::strings(&block.body, "args")?,
                        folders: plugin_folders(),
                    });
                }
                "host" => {
                    let services = syntax::string_map(&block.body, "services")?.into_iter().collect();
                    self.services.insert(syntax::label(block)?.to_lowercase(), services);
                }
                _ => {}
            }
        }
        Ok(())
    }

    fn add_installation(&mut self, installation: &Block) -> Result<()> {
        for (source, folder) in syntax::string_map(&installation.body, "dev_overrides")? {
            self.overrides.insert(source.parse()?, folder.into());
        }
        let methods = self.methods.get_or_insert_default();
        for block in &installation.body.blocks {
            let origin = match &*block.kind {
                "filesystem_mirror" => Origin::Folder(syntax::required_string(block, "path")?.into()),
                "network_mirror" => Origin::Mirror(mirror_url(&syntax::required_string(block, "url")?)?),
                "direct" => Origin::Registry,
                other => Origin::Unsupported(other.to_owned()),
            };
            let patterns = |key| syntax::strings(&block.body, key);
            methods.push(Method { origin, include: patterns("include")?, exclude: patterns("exclude")? });
        }
        Ok(())
    }

    /// Reads what `tofu login` writes.
    fn add_json(&mut self, text: &str) -> Result<()> {
        #[derive(Deserialize)]
        struct File {
            #[serde(default)]
            credentials: BTreeMap<String, Credentials>,
            #[serde(flatten)]
            others: BTreeMap<String, serde::de::IgnoredAny>,
        }
        #[derive(Deserialize)]
        struct Credentials {
            token: String,
        }
        let file: File =
            serde_json::from_str(text).map_err(|error| failure!("line {} is not valid", error.line()))?;
        let blocks = ["provider_installation", "credentials_helper", "host"];
        if let Some(block) = blocks.iter().find(|block| file.others.contains_key(**block)) {
            bail!("plumb reads `{block}` only from files in HCL's native syntax");
        }
        self.tokens
            .extend(file.credentials.into_iter().map(|(host, entry)| (host.to_lowercase(), entry.token)));
        Ok(())
    }
}

fn files() -> Vec<PathBuf> {
    if let Some(chosen) =
        plumb_os::env::path("TF_CLI_CONFIG_FILE").or_else(|| plumb_os::env::path("TERRAFORM_CONFIG"))
    {
        return vec![chosen];
    }
    let home = env::home_dir().unwrap_or_default();
    let settings =
        plumb_os::env::path("XDG_CONFIG_HOME").unwrap_or_else(|| home.join(".config")).join("opentofu");
    let roaming = plumb_os::env::path("APPDATA")
        .into_iter()
        .flat_map(|at| [at.join("tofu.rc"), at.join("terraform.rc")]);
    let candidates = [home.join(".tofurc"), home.join(".terraformrc"), settings.join("tofurc")];
    let main = candidates.into_iter().chain(roaming).find(|path| path.is_file());
    let is_settings =
        |path: &PathBuf| [".tfrc", ".tfrc.json"].iter().any(|end| path.to_string_lossy().ends_with(end));
    let folders = [home.join(".terraform.d"), settings];
    let entries = folders.iter().flat_map(std::fs::read_dir).flatten().flatten();
    let mut extra: Vec<PathBuf> = entries.map(|entry| entry.path()).filter(is_settings).collect();
    extra.sort();
    main.into_iter().chain(extra).collect()
}

/// The folders that serve as mirrors when the configuration names none.
pub(crate) fn implied_mirrors(root: &Path) -> Vec<PathBuf> {
    [vec![root.join("terraform.d/plugins")], plugin_folders()].concat()
}

/// Where the user and the system keep Terraform's plugins.
fn plugin_folders() -> Vec<PathBuf> {
    let home = env::home_dir().unwrap_or_default();
    let data = plumb_os::env::path("XDG_DATA_HOME").unwrap_or_else(|| home.join(".local/share"));
    let shared = [data, "/usr/local/share".into(), "/usr/share".into()];
    let by_product =
        shared.iter().flat_map(|data| [data.join("opentofu/plugins"), data.join("terraform/plugins")]);
    [home.join(".terraform.d/plugins")].into_iter().chain(by_product).collect()
}

/// `TF_TOKEN_my__registry_example_com` is for `my-registry.example.com`.
fn token_host(variable: &str) -> Option<String> {
    Some(variable.strip_prefix("TF_TOKEN_")?.replace("__", "-").replace('_', ".").to_lowercase())
}

fn mirror_url(text: &str) -> Result<Url> {
    let url =
        Url::parse(&format!("{}/", text.trim_end_matches('/'))).context("a mirror's `url` is not valid")?;
    require_private_channel(&url).map(|()| url)
}

fn expand_variables(text: &str) -> Result<String> {
    let value = |found: &Captures| env::var(&found[1]).unwrap_or_default();
    Ok(Regex::new(r"\$\{?(\w+)\}?")?.replace_all(text, value).into_owned())
}
