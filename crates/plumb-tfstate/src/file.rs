use plumb_core::{Context, Map, Result, Value, bail, failure, json, text};

/// A version 4 state file, with every digit and every field kept.
#[derive(Clone)]
pub struct StateFile {
    pub(crate) fields: Map,
}

impl StateFile {
    /// Whether the bytes are meant as a Terraform state, sound or not.
    pub fn is_one(bytes: &[u8]) -> bool {
        #[derive(serde::Deserialize)]
        struct Signs {
            lineage: Option<serde::de::IgnoredAny>,
            terraform_version: Option<serde::de::IgnoredAny>,
        }
        let signs = text::decode(bytes).ok().and_then(|text| serde_json::from_str::<Signs>(&text).ok());
        signs.is_some_and(|signs| signs.lineage.is_some() || signs.terraform_version.is_some())
    }

    pub fn parse(bytes: &[u8]) -> Result<Self> {
        let parsed = json::parse_exact(&text::decode(bytes)?).context("the state is not valid JSON")?;
        let Value::Map(fields) = parsed else { bail!("the state is not a JSON object") };
        if fields.contains_key("encrypted_data") {
            return Err(failure!("the state is encrypted by OpenTofu")
                .with_hint("get it in the clear with `tofu state pull`"));
        }
        match fields.get("version").and_then(Value::as_number).and_then(|version| version.as_i64()) {
            Some(4) => Ok(Self { fields }),
            Some(version) => Err(failure!("the state has version {version}, and plumb reads version 4")
                .with_hint("`tofu state pull` writes it as version 4")),
            None => bail!("the state has no `version`"),
        }
    }

    pub fn serial(&self) -> u64 {
        let serial = self.fields.get("serial").and_then(Value::as_number).and_then(|serial| serial.as_i64());
        serial.and_then(|serial| serial.try_into().ok()).unwrap_or_default()
    }

    pub fn lineage(&self) -> Option<&str> {
        self.fields.get_str("lineage")
    }

    /// The root module's outputs, each an object with `value`, `type` and perhaps `sensitive`.
    pub fn outputs(&self) -> Map {
        self.fields.get("outputs").and_then(Value::as_map).cloned().unwrap_or_default()
    }

    /// Whether it tracks no managed object.
    pub fn is_empty(&self) -> bool {
        let resources = self.fields.get("resources").and_then(Value::as_list).unwrap_or_default();
        !resources.iter().any(|resource| {
            resource.get("mode").and_then(Value::as_str) == Some("managed")
                && resource.get("instances").and_then(Value::as_list).is_some_and(|all| !all.is_empty())
        })
    }

    /// Whether both hold the same objects and outputs.
    pub fn has_same_content(&self, other: &Self) -> bool {
        ["lineage", "resources", "outputs"].iter().all(|key| self.fields.get(key) == other.fields.get(key))
    }
}
