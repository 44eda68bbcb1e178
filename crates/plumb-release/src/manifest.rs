//! The files that say how a package is installed: `package.json`, a wheel's `METADATA`, `pulumi-plugin.json`.

use std::collections::BTreeMap;

use itertools::Itertools;
use plumb_core::{Result, text};
use serde_json::Value;

use crate::{Change, Class, archive::Files, release::Versions, role::Role};

const INSTALL_SCRIPTS: [&str; 3] = ["preinstall", "install", "postinstall"];
const DEPENDENCIES: [&str; 3] = ["dependencies", "optionalDependencies", "peerDependencies"];
/// Fields that choose which code runs.
const ENTRY_POINTS: [&str; 5] = ["main", "type", "exports", "imports", "bin"];

/// The package's name and version, as far as its manifest gives them.
pub(crate) fn identity(files: &Files) -> (Option<String>, Option<String>) {
    let find = |role| {
        let matching = files.iter().filter(|(path, _)| Role::of(path, files) == role);
        text::decode(matching.min_by_key(|(path, _)| path.len())?.1).ok()
    };
    let of_json = |text: &str| {
        let json: Value = serde_json::from_str(text).ok()?;
        Some(["name", "version"].map(|key| json[key].as_str().map(str::to_owned)))
    };
    let of_headers = |text: &str| ["Name", "Version"].map(|key| headers(text, key).next().map(str::to_owned));
    let [name, version] = (files.get("package.json").and_then(|bytes| of_json(&text::decode(bytes).ok()?)))
        .or_else(|| Some(of_headers(&find(Role::PythonMetadata)?)))
        .or_else(|| of_json(&find(Role::PluginJson)?))
        .unwrap_or_default();
    (name, version.map(|version| version.trim_start_matches('v').to_owned()))
}

/// The changes between two manifests. A side that has none is empty.
pub(crate) fn compare(
    role: Role,
    file: &str,
    old: &str,
    new: &str,
    versions: Versions,
) -> Result<Vec<Change>> {
    let json = |text: &str| if text.is_empty() { Ok(Value::Null) } else { serde_json::from_str(text) };
    let alarms = match role {
        Role::PythonMetadata => Needs::of_wheel(old).alarms(&Needs::of_wheel(new), versions),
        Role::PluginJson => plugin(&json(old)?, &json(new)?, versions),
        _ => package_json(&json(old)?, &json(new)?, versions),
    };
    let alarms = alarms.into_iter().map(|summary| Change::new(Class::Behavior, file, summary));
    Ok(alarms.chain([Change::new(Class::Metadata, file, "the version or other details change")]).collect())
}

fn package_json(old: &Value, new: &Value, versions: Versions) -> Vec<String> {
    let mut alarms = Vec::new();
    for name in INSTALL_SCRIPTS {
        match [old, new].map(|json| json["scripts"][name].as_str()) {
            [None, Some(script)] => alarms.push(format!("a new `{name}` script runs `{script}`")),
            [Some(was), Some(now)] if !versions.explain(was, now) => {
                alarms.push(format!("the `{name}` script changes: `{was}` → `{now}`"));
            }
            _ => {}
        }
    }
    alarms.extend(Needs::of_npm(old).alarms(&Needs::of_npm(new), versions));
    for key in ENTRY_POINTS {
        let [was, now] = [old, new].map(|json| entry_point(json, key));
        if was != now {
            alarms.push(format!("`{key}` changes: `{was}` → `{now}`"));
        }
    }
    alarms.extend(plugin(&old["pulumi"], &new["pulumi"], versions));
    alarms
}

/// A field, with what Node.js assumes in its absence.
fn entry_point(json: &Value, key: &str) -> Value {
    match (key, json[key].as_str()) {
        ("main", main) => crate::role::module_of(main.unwrap_or("index").trim_start_matches("./")).into(),
        ("type", kind) => kind.unwrap_or("commonjs").into(),
        _ => json[key].clone(),
    }
}

fn plugin(old: &Value, new: &Value, versions: Versions) -> Vec<String> {
    let server =
        |json: &Value| json["server"].as_str().or(json["pluginDownloadURL"].as_str()).map(str::to_owned);
    let [was, now] = [old, new].map(|json| server(json).unwrap_or_else(|| "the default server".to_owned()));
    let moved =
        (!versions.explain(&was, &now)).then(|| format!("the plugin comes from `{now}`, not `{was}`"));
    let renamed = old["name"].as_str().zip(new["name"].as_str()).filter(|(was, now)| was != now);
    moved.into_iter().chain(renamed.map(|(was, now)| format!("the plugin is `{now}`, not `{was}`"))).collect()
}

/// Ranges by the name of the dependency.
type Ranges = BTreeMap<String, String>;

/// What must be installed for a package to work.
#[derive(Debug, Default)]
pub(crate) struct Needs {
    packages: Ranges,
    runtimes: Ranges,
}

impl Needs {
    fn of_npm(json: &Value) -> Self {
        let ranges = |keys: &[&str]| {
            let entries = keys.iter().filter_map(|key| json[key].as_object()).flatten();
            entries
                .map(|(name, range)| (name.clone(), range.as_str().unwrap_or_default().to_owned()))
                .collect()
        };
        Self { packages: ranges(&DEPENDENCIES), runtimes: ranges(&["engines"]) }
    }

    fn of_wheel(metadata: &str) -> Self {
        let python =
            headers(metadata, "Requires-Python").map(|range| ("Python".to_owned(), range.to_owned()));
        Self { packages: requirements(metadata), runtimes: python.collect() }
    }

    /// From a schema's `language`.
    pub fn of_schema(languages: &plumb_core::Value) -> Self {
        let text = |range: &plumb_core::Value| range.as_str().unwrap_or_default().to_owned();
        let mut needs = Self::default();
        for (language, settings) in languages.as_map().into_iter().flat_map(|all| all.iter()) {
            let lists = DEPENDENCIES.into_iter().chain(["requires", "packageReferences"]);
            let entries = lists.filter_map(|key| settings.get(key)?.as_map()).flat_map(|list| list.iter());
            needs.packages.extend(entries.map(|(name, range)| (format!("{name} ({language})"), text(range))));
            needs
                .runtimes
                .extend(settings.get("pythonRequires").map(|range| ("Python".to_owned(), text(range))));
        }
        needs
    }

    pub fn alarms(&self, new: &Self, versions: Versions) -> Vec<String> {
        let raised = new.runtimes.iter().filter_map(|(name, now)| {
            let was = self.runtimes.get(name).map_or("*", String::as_str);
            (lowest_version(now) > lowest_version(was))
                .then(|| format!("it needs a newer {name}: `{was}` → `{now}`"))
        });
        dependencies(&self.packages, &new.packages, versions).into_iter().chain(raised).collect()
    }
}

/// The lowest version that any alternative of a range accepts.
fn lowest_version(range: &str) -> [u64; 3] {
    let start = |bound: &str| {
        let mut parts = bound.trim_start_matches(['^', '~', '>', '=', 'v']).split('.');
        [(); 3].map(|()| parts.next().and_then(|part| part.parse().ok()).unwrap_or(0))
    };
    let lowest = |alternative: &str| {
        let from = alternative.split(" - ").next().unwrap_or_default();
        // An upper bound or an exclusion reads as zero, so long as its sign stays with it.
        from.replace("< ", "<").replace("= ", "=").split([',', ' ']).map(start).max()
    };
    range.split("||").filter_map(lowest).min().unwrap_or_default()
}

fn dependencies(old: &Ranges, new: &Ranges, versions: Versions) -> Vec<String> {
    let alarm = |(name, now): (&String, &String)| match old.get(name) {
        None => Some(format!("a new dependency: `{}`", format!("{name} {now}").trim())),
        Some(was) if versions.explain(was, now) => None,
        // A range with no number, such as `*`, or one that names a repository, has no major to stay in.
        Some(was) if majors(was).is_some() && majors(was) == majors(now) => None,
        Some(was) => Some(format!("the dependency `{name}` leaves its major version: `{was}` → `{now}`")),
    };
    new.iter().filter_map(alarm).collect()
}

/// The lowest and the highest major version from which the alternatives of a range start.
fn majors(range: &str) -> Option<(u64, u64)> {
    let bounds = range.split([',', ' ', '|']).filter(|bound| !bound.starts_with(['<', '!']));
    bounds
        .filter_map(|bound| {
            bound.trim_start_matches(['^', '~', '>', '=', 'v']).split('.').next()?.parse().ok()
        })
        .minmax()
        .into_option()
}

/// What a Python package needs when no extra is asked for.
fn requirements(metadata: &str) -> Ranges {
    let requirement = |line: &str| {
        let (need, marker) = line.split_once(';').unwrap_or((line, ""));
        let end = need.find(|c: char| !c.is_alphanumeric() && !"._-".contains(c)).unwrap_or(need.len());
        let range = need[end..].replace(['(', ')', ' '], "");
        (!marker.contains("extra")).then(|| (need[..end].to_lowercase().replace(['_', '.'], "-"), range))
    };
    headers(metadata, "Requires-Dist").filter_map(requirement).collect()
}

fn headers<'a>(metadata: &'a str, key: &'a str) -> impl Iterator<Item = &'a str> {
    let lines = metadata.lines().take_while(|line| !line.is_empty());
    lines.filter_map(move |line| Some(line.strip_prefix(key)?.strip_prefix(':')?.trim()))
}
