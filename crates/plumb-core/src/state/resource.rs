use std::{cell::RefCell, sync::Arc};

use jiff::Timestamp;

use crate::{HookNames, Map, PropertyDependencies, PropertyPath, ProviderRef, Text, Urn, Value};

/// The output under which a stored resource holds what `pulumi` would otherwise drop or round.
pub const RESERVED_KEY: &str = "__plumb";

/// One entry of a stack's state.
#[derive(Clone, Debug, PartialEq)]
pub struct Resource {
    pub urn: Urn,
    /// Whether a provider manages it. If not, it is a component, which only groups others.
    pub custom: bool,
    pub id: Option<Text>,
    pub inputs: Map,
    pub outputs: Map,
    /// Whatever the provider's adapter must be given back. Null if nothing. May hold secrets.
    pub provider_data: Value,
    pub parent: Option<Urn>,
    pub provider: Option<ProviderRef>,
    pub dependencies: Vec<Urn>,
    pub property_dependencies: PropertyDependencies,
    /// Replaced, and waiting to be deleted: Pulumi's `delete`, Terraform's "deposed".
    pub condemned: bool,
    /// Tells apart the condemned objects of one address.
    pub deposed_key: Option<Text>,
    /// Already deleted, and waiting for its replacement to be created.
    pub pending_replacement: bool,
    /// Read, not managed: plumb never changes or deletes it.
    pub external: bool,
    pub protect: bool,
    /// Damaged: the next update replaces it.
    pub taint: bool,
    pub retain_on_delete: bool,
    /// Its provider wants it read before each update, with or without `--refresh`.
    pub refresh_first: bool,
    /// Why it exists but is not ready. The next update tries again.
    pub init_errors: Vec<String>,
    /// `None` when all are unset. See [`Resource::settings`].
    pub settings: Option<Arc<Settings>>,
    pub placement: Option<Arc<Placement>>,
    pub created: Option<Timestamp>,
    pub modified: Option<Timestamp>,
    pub source_position: Option<Text>,
    /// Whatever the front end must be given back. May hold secrets.
    pub notes: Map,
    /// Stored fields that plumb does not know, to be written back unchanged.
    pub extra: Map,
}

/// The stored options that most resources leave unset.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Settings {
    pub additional_secret_outputs: Vec<Text>,
    pub aliases: Vec<Urn>,
    pub timeouts: Timeouts,
    pub import_id: Option<Text>,
    pub deleted_with: Option<Urn>,
    pub replace_with: Vec<Urn>,
    pub ignore_changes: Vec<PropertyPath>,
    pub replace_on_changes: Vec<PropertyPath>,
    pub hide_diffs: Vec<PropertyPath>,
    pub replacement_trigger: Value,
    pub hooks: HookNames,
}

impl Settings {
    /// As a resource holds them. Resources of one type mostly have equal settings, and then share them.
    pub fn held(self) -> Option<Arc<Self>> {
        const KEPT: usize = 8;
        thread_local!(static RECENT: RefCell<Vec<Arc<Settings>>> = const { RefCell::new(Vec::new()) });
        if self == Self::default() {
            return None;
        }
        // A trigger may be large or secret, and equal values need not be interchangeable.
        if !self.replacement_trigger.is_null() {
            return Some(Arc::new(self));
        }
        RECENT.with_borrow_mut(|recent| {
            if let Some(twin) = recent.iter().find(|twin| ***twin == self) {
                return Some(twin.clone());
            }
            recent.truncate(KEPT - 1);
            recent.insert(0, Arc::new(self));
            recent.first().cloned()
        })
    }
}

/// How long a provider may take, in seconds. Zero leaves it to the provider.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Timeouts {
    pub create: f64,
    pub update: f64,
    pub delete: f64,
    pub read: f64,
}

/// Where a resource stands in a program that is made of addressed blocks.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Placement {
    /// What users see and type: `module.net["a"].aws_subnet.private[0]`.
    pub address: Text,
    /// The block that it is an instance of, with no keys: `module.net.aws_subnet.private`.
    pub block: Text,
    /// Every block that it depends on, directly or not. Instances of one block share the list.
    pub after: Arc<[Text]>,
    /// `create_before_destroy`, declared or inherited. It also delays a plain deletion.
    pub create_first: bool,
    pub role: Role,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Role {
    #[default]
    Managed,
    /// The stored result of a query.
    Data,
    /// A root, module or provider that users do not think of as a resource. Its steps are not counted.
    /// A provider's configuration is evaluated on each run, and is never stored or compared.
    Scaffolding,
}

impl Resource {
    /// A component with nothing set.
    pub fn new(urn: Urn) -> Self {
        Self {
            urn,
            custom: false,
            id: None,
            inputs: Map::new(),
            outputs: Map::new(),
            provider_data: Value::Null,
            parent: None,
            provider: None,
            dependencies: Vec::new(),
            property_dependencies: PropertyDependencies::default(),
            condemned: false,
            deposed_key: None,
            pending_replacement: false,
            external: false,
            protect: false,
            taint: false,
            retain_on_delete: false,
            refresh_first: false,
            init_errors: Vec::new(),
            settings: None,
            placement: None,
            created: None,
            modified: None,
            source_position: None,
            notes: Map::new(),
            extra: Map::new(),
        }
    }

    pub fn ty(&self) -> &str {
        self.urn.ty()
    }

    pub fn settings(&self) -> &Settings {
        static UNSET: std::sync::LazyLock<Settings> = std::sync::LazyLock::new(Settings::default);
        self.settings.as_deref().unwrap_or(&UNSET)
    }

    pub fn edit_settings(&mut self, edit: impl FnOnce(&mut Settings)) {
        let mut settings = self.settings().clone();
        edit(&mut settings);
        self.settings = settings.held();
    }

    pub fn address(&self) -> Option<&str> {
        self.placement.as_ref().map(|placement| &*placement.address).filter(|address| !address.is_empty())
    }

    pub fn role(&self) -> Role {
        self.placement.as_ref().map_or(Role::Managed, |placement| placement.role)
    }

    /// What to call it in a sentence: its address, or else its name.
    pub fn label(&self) -> &str {
        self.address().unwrap_or_else(|| self.urn.name())
    }

    /// What to type to select it: its address, or else its URN.
    pub fn selector(&self) -> &str {
        self.address().unwrap_or_else(|| self.urn.as_str())
    }

    /// How other resources refer to this one, if it is a provider.
    pub fn as_provider(&self) -> Option<ProviderRef> {
        let id = || self.id.clone().unwrap_or_else(|| crate::json::UNKNOWN.into());
        self.urn.is_provider().then(|| ProviderRef { urn: self.urn.clone(), id: id() })
    }

    /// The resources that it depends on, apart from its parent and provider. May repeat.
    pub fn prerequisites(&self) -> impl Iterator<Item = &Urn> {
        let settings = self.settings();
        (self.dependencies.iter())
            .chain(self.property_dependencies.values().flatten())
            .chain(&settings.deleted_with)
            .chain(&settings.replace_with)
    }

    /// Every resource that it refers to. May repeat.
    pub fn references(&self) -> impl Iterator<Item = &Urn> {
        self.parent
            .iter()
            .chain(self.provider.iter().map(|provider| &provider.urn))
            .chain(self.prerequisites())
    }

    /// Points each reference at what `target` gives for it, and drops those for which it gives nothing.
    /// The reference to the provider is never dropped.
    pub fn redirect(&mut self, mut target: impl FnMut(&Urn) -> Option<Urn>) {
        self.parent = self.parent.as_ref().and_then(&mut target);
        if let Some(provider) = &mut self.provider
            && let Some(urn) = target(&provider.urn)
        {
            provider.urn = urn;
        }
        for urns in [&mut self.dependencies].into_iter().chain(self.property_dependencies.values_mut()) {
            *urns = urns.iter().filter_map(&mut target).collect();
        }
        if self.settings.is_some() {
            self.edit_settings(|settings| {
                settings.deleted_with = settings.deleted_with.as_ref().and_then(&mut target);
                settings.replace_with = settings.replace_with.iter().filter_map(&mut target).collect();
            });
        }
    }
}
