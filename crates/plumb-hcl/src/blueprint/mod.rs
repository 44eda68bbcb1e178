//! All that can be known of a configuration before any resource is: its modules, providers and graph.
//! A command works it out once, for both the preview and the update.

mod graph;
mod links;
mod moves;
mod ordering;
mod providers;
mod tree;

use std::{
    collections::{BTreeMap, HashMap},
    sync::Arc,
};

use itertools::Itertools;
use plumb_core::{Place, Problem, Resource, Result, Role, Snapshot, Text, Urn};
use plumb_cty::{Schema, SchemaKind, SchemaSource};
use plumb_hcl_lang::check_body;
use plumb_tfstate::{Address, InstanceKey, Layout, Target, object, token::Mode};

pub(crate) use self::{graph::*, providers::*, tree::*};
use self::{
    links::Linker,
    moves::{Moves, local_address},
};
use crate::{
    config::{Item, Module, Removed, ResourceBlock},
    problem_at,
};

pub(crate) struct Blueprint {
    pub tree: Tree,
    pub around: Surroundings,
    pub layout: Layout,
    pub graph: Graph,
    pub providers: Providers,
    pub moves: Moves,
    /// What each resource's node is made of. One whose provider or type is at fault is absent.
    pub resources: HashMap<NodeId, Outline>,
    /// The blocks that each resource or provider depends on, directly or not.
    pub after: HashMap<NodeId, Arc<[Text]>>,
    pub stored: Vec<Stored>,
    /// The stored entry that belongs at each address, as an index into `stored`.
    pub by_address: HashMap<Address, usize>,
    pub by_urn: HashMap<Urn, usize>,
}

pub(crate) struct Outline {
    /// The block's address, with no keys.
    pub block: Text,
    pub binding: Binding,
    pub schema: Arc<Schema>,
    pub create_first: bool,
    /// For a data source or an ephemeral resource: the resources whose pending changes make it wait.
    pub waits_for: Vec<NodeId>,
    /// The `import` blocks that name it.
    pub imports: Vec<NodeId>,
}

/// A resource or data source of the prior state.
pub(crate) struct Stored {
    pub entry: Arc<Resource>,
    /// After any move.
    pub address: Address,
    /// Its block, if the configuration still has it.
    pub node: Option<NodeId>,
    /// What has to be configured to delete it.
    pub provider: Option<(ConfigId, InstanceKey)>,
}

/// What a node's own text says that it needs, apart from the rest.
#[derive(Default)]
struct Mentions {
    explicit: Vec<NodeId>,
    named: std::collections::BTreeSet<NodeId>,
}

impl Blueprint {
    /// Goes as far as it can, so that `problems` gets all the faults at once.
    pub async fn draw(
        root: Module,
        around: Surroundings,
        (layout, prior): (Layout, &Snapshot),
        sources: &[Arc<dyn SchemaSource>],
        problems: &mut Vec<Problem>,
    ) -> Result<Self> {
        let tree = Tree::load(root, &around, problems).await?;
        let mut blueprint = Self {
            graph: Graph::new(&tree),
            providers: Providers::gather(&tree, problems),
            moves: Moves::gather(&tree, problems),
            resources: HashMap::new(),
            after: HashMap::new(),
            stored: Vec::new(),
            by_address: HashMap::new(),
            by_urn: HashMap::new(),
            tree,
            around,
            layout,
        };
        let bindings = blueprint.bind(problems);
        blueprint.place_stored(prior, problems);
        blueprint.providers.install(sources, problems).await;
        blueprint.outline(bindings, problems);
        blueprint.check_removed(problems);
        let mentions = blueprint.link(problems);
        blueprint.link_imports(problems);
        let (order, cycles) = blueprint.graph.sort();
        problems.extend(cycles.iter().map(|cycle| blueprint.describe_cycle(cycle)));
        blueprint.derive_order(&order, &mentions);
        Ok(blueprint)
    }

    /// `None` for the end of a unit.
    pub fn item(&self, node: NodeId) -> Option<&Item> {
        let (unit, index) = self.graph.locate(node);
        self.tree.0[unit].module.items.get_index(index).map(|(_, declared)| &declared.item)
    }

    pub fn resource(&self, node: NodeId) -> Option<&ResourceBlock> {
        if let Item::Resource(resource) = self.item(node)? { Some(resource) } else { None }
    }

    pub fn is_managed(&self, node: NodeId) -> bool {
        self.resource(node).is_some_and(|resource| resource.mode == Mode::Managed)
    }

    pub fn place(&self, node: NodeId) -> Option<&Place> {
        let (unit, index) = self.graph.locate(node);
        self.tree.0[unit].module.items.get_index(index).map(|(_, declared)| &declared.place)
    }

    /// The node's address from the root, with no keys.
    pub fn name(&self, node: NodeId) -> String {
        let (unit, index) = self.graph.locate(node);
        let Unit { module, path, .. } = &self.tree.0[unit];
        module
            .items
            .get_index(index)
            .map_or_else(|| format!("all of {path}"), |(name, _)| format!("{}{name}", path.prefix()))
    }

    /// The node of the block that `address` would be an instance of.
    pub fn node_of(&self, address: &Address) -> Option<NodeId> {
        let unit = self.tree.find(ROOT, &address.module)?;
        Some(self.graph.node(unit, self.tree.0[unit].module.find(&local_address(address))?.0))
    }

    /// The node of a configuration's `provider` block.
    pub fn provider_node(&self, config: ConfigId) -> Option<NodeId> {
        self.providers.configs[config].block.map(|(unit, index)| self.graph.node(unit, index))
    }

    /// Each `removed` block and its unit, by the address that it names from the root.
    pub fn removals(&self) -> BTreeMap<String, (UnitId, usize)> {
        let of_unit = |(id, unit): (UnitId, &Unit)| {
            let named = |(index, removed): (usize, &Removed)| {
                (format!("{}{}", unit.path.prefix(), removed.from), (id, index))
            };
            unit.module.removed.iter().enumerate().map(named).collect_vec()
        };
        self.tree.0.iter().enumerate().flat_map(of_unit).collect()
    }

    fn bind(&mut self, problems: &mut Vec<Problem>) -> Vec<(NodeId, Binding)> {
        let mut bindings = Vec::new();
        for (id, unit) in self.tree.0.iter().enumerate() {
            for (index, declared) in unit.module.items.values().enumerate() {
                match &declared.item {
                    Item::Resource(resource) => {
                        match self.providers.bind(&self.tree, id, resource, &declared.place) {
                            Ok(binding) => bindings.push((self.graph.node(id, index), binding)),
                            Err(problem) => problems.push(problem),
                        }
                    }
                    Item::Call(call) if let Some(child) = unit.children.get(&index) => {
                        problems.extend(self.providers.check_call(
                            &self.tree,
                            *child,
                            (id, call),
                            &declared.place,
                        ));
                    }
                    _ => {}
                }
            }
        }
        bindings
    }

    fn place_stored(&mut self, prior: &Snapshot, problems: &mut Vec<Problem>) {
        let destinations = self.moves.destinations(&self.tree, prior, problems);
        let mut configs = HashMap::new();
        for entry in prior.resources.iter().filter(|entry| !entry.pending_replacement) {
            let Some(address) = destinations.get(&entry.urn).cloned() else { continue };
            let used = entry.provider.as_ref().filter(|_| entry.role() == Role::Managed);
            let provider = used.and_then(|used| {
                configs.entry(&used.urn).or_insert_with(|| self.stored_provider(entry)).clone()
            });
            // A live entry comes before its condemned twins.
            self.by_address.entry(address.clone()).or_insert(self.stored.len());
            self.by_urn.entry(entry.urn.clone()).or_insert(self.stored.len());
            self.stored.push(Stored {
                entry: entry.clone(),
                node: self.node_of(&address),
                address,
                provider,
            });
        }
    }

    fn stored_provider(&mut self, entry: &Resource) -> Option<(ConfigId, InstanceKey)> {
        let mut address = self.layout.provider_address(&entry.provider.as_ref()?.urn)?;
        if let Some((source, _)) = object::source_and_type(entry).filter(|_| !object::is_sealed(entry)) {
            address.source = source.into();
        }
        Some((self.providers.of_stored(&self.tree, &address)?, address.key))
    }

    fn outline(&mut self, bindings: Vec<(NodeId, Binding)>, problems: &mut Vec<Problem>) {
        for (node, binding) in bindings {
            let Some(resource) = self.resource(node) else { continue };
            match self.schema_of(resource, binding.config) {
                Ok(Some(schema)) => {
                    problems.extend(check_body(&resource.body, &schema.block));
                    problems.extend(check_ignored(resource, &schema));
                    let (block, create_first) =
                        (self.name(node).into(), resource.lifecycle.create_before_destroy);
                    let outline = Outline {
                        block,
                        binding,
                        schema,
                        create_first,
                        waits_for: Vec::new(),
                        imports: Vec::new(),
                    };
                    self.resources.insert(node, outline);
                }
                Ok(None) => {}
                Err(problem) => problems.push(problem),
            }
        }
    }

    /// `None` if the provider could not be installed, which has been said already.
    fn schema_of(&self, resource: &ResourceBlock, config: ConfigId) -> Result<Option<Arc<Schema>>, Problem> {
        let Some(schemas) = &self.providers.package_of(config).schemas else { return Ok(None) };
        let kind = resource.schema_kind();
        let noun = match kind {
            SchemaKind::Resource => "resource type",
            SchemaKind::DataSource => "data source",
            SchemaKind::Ephemeral => "ephemeral resource",
        };
        let place = &resource.body.place;
        let schema = schemas.schema(kind, &resource.ty).map_err(|failure| problem_at(failure, place))?;
        schema.map(Some).ok_or_else(|| {
            let source = &self.providers.configs[config].address.source;
            let problem = Problem::error(format!("the provider `{source}` has no {noun} `{}`", resource.ty));
            problem
                .at(place.clone())
                .suggesting(&resource.ty, schemas.type_names(kind).iter().map(|name| &**name))
        })
    }

    fn check_removed(&self, problems: &mut Vec<Problem>) {
        for (id, unit) in self.tree.0.iter().enumerate() {
            for Removed { from, place, provisioners, .. } in &unit.module.removed {
                let holder = self.tree.find(id, from.module());
                let is_declared = match from {
                    Target::Module(_) => holder.is_some(),
                    Target::Resource(address) => holder
                        .is_some_and(|unit| self.tree.0[unit].module.find(&local_address(address)).is_some()),
                };
                if is_declared {
                    let problem =
                        Problem::error(format!("`{from}` is removed here, but it is still declared"));
                    problems
                        .push(problem.at(place.clone()).with_hint("remove its declaration, or this block"));
                }
                problems
                    .extend(provisioners.iter().flat_map(|one| crate::provisioner::check(one, &unit.module)));
            }
        }
    }

    fn link(&mut self, problems: &mut Vec<Problem>) -> Vec<Mentions> {
        let mut mentions = Vec::new();
        for node in self.graph.nodes() {
            let (unit, index) = self.graph.locate(node);
            let mut linker = Linker::new(self, problems);
            linker.link(unit, index);
            let Linker { mut needs, explicit, named, .. } = linker;
            needs.extend(
                self.resources.get(&node).and_then(|outline| self.provider_node(outline.binding.config)),
            );
            self.graph.needs[node] = needs;
            mentions.push(Mentions { explicit, named });
        }
        mentions
    }

    fn link_imports(&mut self, problems: &mut Vec<Problem>) {
        let root = self.tree.0[ROOT].module.clone();
        for (index, declared) in root.items.values().enumerate() {
            let Item::Import(import) = &declared.item else { continue };
            let Some(target) = self.node_of(&import.block) else {
                let problem = Problem::error(format!("there is no `{}` to import into", import.block));
                problems
                    .push(problem.at(declared.place.clone()).with_hint("write its `resource` block first"));
                continue;
            };
            let (node, Some(outline)) = (self.graph.node(ROOT, index), self.resources.get_mut(&target))
            else {
                continue;
            };
            self.graph.needs[target].push(node);
            outline.imports.push(node);
            let Some(used) = &import.provider else { continue };
            match self.providers.follow(&self.tree, ROOT, used, None) {
                Ok(binding) if binding.config == outline.binding.config => {}
                Ok(_) => problems.push(
                    Problem::error("this is not the provider that the resource uses").at(used.place.clone()),
                ),
                Err(problem) => problems.push(problem),
            }
        }
    }

    fn describe_cycle(&self, cycle: &[NodeId]) -> Problem {
        let path = cycle.iter().chain(&cycle[..1]).map(|node| self.name(*node)).join(" -> ");
        let problem = Problem::error(format!("there is a cycle, in which each needs the next: {path}"));
        Problem { place: cycle.iter().find_map(|node| self.place(*node)).cloned(), ..problem }
    }
}

fn check_ignored(resource: &ResourceBlock, schema: &Schema) -> Vec<Problem> {
    let ignored = resource.lifecycle.ignore_changes.iter();
    ignored
        .filter_map(|(path, place)| {
            Some(missing_attribute(resource, schema, path.root()?)?.at(place.clone()))
        })
        .collect()
}

/// The problem, with no place, if the resource has no such attribute.
fn missing_attribute(resource: &ResourceBlock, schema: &Schema, name: &str) -> Option<Problem> {
    let plumb_cty::Block { attributes, blocks, .. } = &schema.block;
    (!attributes.contains_key(name) && !blocks.contains_key(name)).then(|| {
        let problem = Problem::error(format!("`{}` has no attribute `{name}`", resource.ty));
        problem.suggesting(name, attributes.keys().chain(blocks.keys()).map(|name| &**name))
    })
}
