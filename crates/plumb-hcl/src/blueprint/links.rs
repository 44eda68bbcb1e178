//! Finds the edges of the graph, and every reference that leads nowhere.

use std::collections::{BTreeSet, HashMap};

use plumb_core::{Place, Problem};
use plumb_hcl_lang::{Body, Expr, Traversal, TraversalStep};
use plumb_tfstate::token::Mode;

use super::{
    Blueprint, Outline,
    graph::{Graph, NodeId},
    tree::{ROOT, Tree, UnitId},
};
use crate::{
    config::{Call, Condition, ImportBlock, ImportSubject, Item, Provisioner, Repetition, ResourceBlock},
    reference::{Referent, referent},
};

/// What the expressions of one part of a block may name, beyond their module's items.
#[derive(Clone, Copy)]
struct Setting<'a> {
    unit: UnitId,
    repetition: &'a Repetition,
    /// The item whose result is at hand, as `self` or under its own name.
    own: Option<usize>,
}

/// Collects what one node needs.
pub(super) struct Linker<'a> {
    tree: &'a Tree,
    graph: &'a Graph,
    resources: &'a HashMap<NodeId, Outline>,
    /// The `check` block that the node is, whose data sources nothing else may use.
    check: Option<&'a str>,
    pub needs: Vec<NodeId>,
    /// The part of `needs` that `depends_on` gives.
    pub explicit: Vec<NodeId>,
    /// The part of `needs` that the block's own arguments name.
    pub named: BTreeSet<NodeId>,
    problems: &'a mut Vec<Problem>,
}

impl<'a> Linker<'a> {
    pub fn new(
        Blueprint { tree, graph, resources, .. }: &'a Blueprint,
        problems: &'a mut Vec<Problem>,
    ) -> Self {
        Self {
            resources,
            tree,
            graph,
            check: None,
            needs: Vec::new(),
            explicit: Vec::new(),
            named: BTreeSet::new(),
            problems,
        }
    }

    pub fn link(&mut self, unit: UnitId, index: usize) {
        let (tree, graph) = (self.tree, self.graph);
        let plain = Setting { unit, repetition: &Repetition::Single, own: None };
        self.needs.extend(tree.0[unit].caller.map(|(caller, call)| graph.node(caller, call)));
        let Some((name, declared)) = tree.0[unit].module.items.get_index(index) else {
            self.needs.extend(graph.node(unit, 0)..graph.end_of(unit));
            return self.needs.extend(tree.0[unit].children.values().map(|child| graph.end_of(*child)));
        };
        match &declared.item {
            Item::Local(expr) => self.expr(expr, plain),
            Item::Variable(variable) => {
                if let Some((caller, call)) = tree.call_of(unit)
                    && let Some(argument) = call.arguments.get(&variable.name)
                {
                    self.expr(
                        &argument.expr,
                        Setting { unit: caller, repetition: &call.repetition, own: None },
                    );
                }
                self.conditions(&variable.validations, Setting { own: Some(index), ..plain });
            }
            Item::Output(output) => {
                self.expr(&output.value, plain);
                self.depends_on(&output.depends_on, plain);
                self.conditions(&output.preconditions, plain);
            }
            Item::Provider(provider) => {
                let inside = self.repeated(&provider.repetition, plain);
                self.body(&provider.body, inside);
            }
            Item::Check(assertions) => {
                self.check = name.strip_prefix("check.");
                self.conditions(assertions, plain);
            }
            Item::Resource(resource) => self.resource(resource, index, plain),
            Item::Call(call) => {
                self.call(call, tree.0[unit].children.get(&index).copied(), &declared.place, plain)
            }
            Item::Import(import) => self.import(import, &declared.place, plain),
        }
    }

    fn resource(&mut self, resource: &'a ResourceBlock, index: usize, plain: Setting<'a>) {
        let inside = self.repeated(&resource.repetition, plain);
        let finished = Setting { own: Some(index), ..inside };
        self.body(&resource.body, inside);
        resource.provider.iter().flat_map(|used| &used.key).for_each(|key| self.expr(key, inside));
        self.conditions(&resource.lifecycle.preconditions, inside);
        self.conditions(&resource.lifecycle.postconditions, finished);
        self.named = self.needs.iter().copied().collect();
        self.depends_on(&resource.depends_on, plain);
        for trigger in &resource.lifecycle.triggers {
            let module = &self.tree.0[plain.unit].module;
            if let Ok((Referent::Item(index), _)) = referent(module, &trigger.reference)
                && !matches!(module.item(index), Item::Resource(named) if named.mode == Mode::Managed)
            {
                self.fail(&trigger.reference.place, "only a managed resource can trigger a replacement");
            }
            self.reference(&trigger.reference, plain);
            trigger.keys.iter().for_each(|key| self.expr(key, inside));
        }
        resource.provisioners.iter().for_each(|provisioner| self.provisioner(provisioner, finished));
    }

    /// What runs on deletion cannot count on anything else being there still.
    fn provisioner(&mut self, provisioner: &Provisioner, setting: Setting<'_>) {
        self.problems.extend(crate::provisioner::check(provisioner, &self.tree.0[setting.unit].module));
        if !provisioner.on_destroy {
            self.body(&provisioner.body, setting);
        }
    }

    fn call(&mut self, call: &'a Call, child: Option<UnitId>, place: &Place, plain: Setting<'a>) {
        let inside = self.repeated(&call.repetition, plain);
        self.depends_on(&call.depends_on, plain);
        call.providers.iter().flat_map(|(_, used)| &used.key).for_each(|key| self.expr(key, inside));
        let Some(module) = child.map(|child| &self.tree.0[child].module) else { return };
        for (name, argument) in &call.arguments {
            let problem = match module.find(&format!("var.{name}")) {
                Some((_, Item::Variable(variable))) => {
                    let Some(advice) = &variable.deprecated else { continue };
                    Problem::warning(format!("the variable `{name}` is deprecated: {advice}"))
                }
                _ => Problem::error(format!("the module has no variable `{name}`"))
                    .suggesting(name, module.names("var.")),
            };
            self.problems.push(problem.at(argument.place.clone()));
        }
        for (_, item) in module.all() {
            if let Item::Variable(variable) = item
                && variable.default.is_none()
                && !call.arguments.contains_key(&variable.name)
            {
                self.fail(place, format!("the argument `{}` is required", variable.name));
            }
        }
    }

    fn import(&mut self, import: &'a ImportBlock, place: &Place, plain: Setting<'a>) {
        if plain.unit != ROOT {
            self.fail(place, "only the root module can have an `import` block");
        }
        let inside = self.repeated(&import.repetition, plain);
        let (ImportSubject::Id(subject) | ImportSubject::Identity(subject)) = &import.subject;
        import.to.iter().flat_map(|(_, key)| key).chain([subject]).for_each(|expr| self.expr(expr, inside));
    }

    /// Links `count` or its like, and gives the setting of the instances.
    fn repeated(&mut self, repetition: &'a Repetition, plain: Setting<'a>) -> Setting<'a> {
        repetition.expr().into_iter().for_each(|expr| self.expr(expr, plain));
        Setting { repetition, ..plain }
    }

    fn depends_on(&mut self, references: &[Traversal], setting: Setting<'_>) {
        let before = self.needs.len();
        references.iter().for_each(|reference| self.reference(reference, setting));
        self.explicit.extend_from_slice(&self.needs[before..]);
    }

    fn conditions(&mut self, conditions: &[Condition], setting: Setting<'_>) {
        conditions
            .iter()
            .flat_map(|condition| [&condition.test, &condition.message])
            .for_each(|expr| self.expr(expr, setting));
    }

    fn expr(&mut self, expr: &Expr, setting: Setting<'_>) {
        expr.references().iter().for_each(|reference| self.reference(reference, setting));
    }

    fn body(&mut self, body: &Body, setting: Setting<'_>) {
        body.references().iter().for_each(|reference| self.reference(reference, setting));
    }

    fn fail(&mut self, place: &Place, message: impl Into<String>) {
        self.problems.push(Problem::error(message).at(place.clone()));
    }

    fn reference(&mut self, reference: &Traversal, setting: Setting<'_>) {
        match self.follow(reference, setting) {
            Ok(node) => self.needs.extend(node),
            Err(problem) => self.problems.push(problem.at(reference.place.clone())),
        }
    }

    /// The node that a reference waits for, if any.
    fn follow(&mut self, reference: &Traversal, setting: Setting<'_>) -> Result<Option<NodeId>, Problem> {
        let unit = &self.tree.0[setting.unit];
        let refuse = |message: &str| Err(Problem::error(message));
        let own = setting.own.map(|index| unit.module.item(index));
        let (named, used) = referent(&unit.module, reference)?;
        let index = match (named, setting.repetition) {
            (Referent::Item(index), _) => index,
            (Referent::CountIndex, Repetition::Count(_))
            | (Referent::EachKey | Referent::EachValue, Repetition::ForEach(_)) => return Ok(None),
            (Referent::CountIndex, _) => {
                return refuse("`count.index` exists only inside a block that has `count`");
            }
            (Referent::EachKey | Referent::EachValue, _) => {
                return refuse("`each` exists only inside a block that has `for_each`");
            }
            (Referent::Own, _) if !matches!(own, Some(Item::Resource(_))) => {
                return refuse("`self` exists only in postconditions and provisioners");
            }
            _ => return Ok(None),
        };
        if let (Item::Resource(resource), Some(outline)) =
            (unit.module.item(index), self.resources.get(&self.graph.node(setting.unit, index)))
        {
            self.problems.extend(
                check_attribute(resource, outline, &reference.steps[used..])
                    .map(|problem| problem.at(reference.place.clone())),
            );
        }
        match unit.module.item(index) {
            Item::Resource(own) if setting.own == Some(index) && own.repetition.is_keyed() => {
                Err(Problem::error("a block cannot refer to its own instances").with_hint("use `self`"))
            }
            _ if setting.own == Some(index) => Ok(None),
            Item::Resource(data) if data.check.is_some() && data.check.as_deref() != self.check => {
                refuse("only its own `check` block can use this data source")
            }
            Item::Call(call) if let Some(child) = unit.children.get(&index) => {
                self.module_output(reference, call, *child).map(Some)
            }
            _ => Ok(Some(self.graph.node(setting.unit, index))),
        }
    }

    /// One output, if the reference picks it with constant steps. Otherwise the whole module.
    fn module_output(
        &mut self,
        reference: &Traversal,
        call: &Call,
        child: UnitId,
    ) -> Result<NodeId, Problem> {
        let name = match (call.repetition.is_keyed(), &reference.steps[1..]) {
            (false, [TraversalStep::Attribute(name), ..])
            | (true, [TraversalStep::Index(_), TraversalStep::Attribute(name), ..]) => name,
            _ => return Ok(self.graph.end_of(child)),
        };
        let module = &self.tree.0[child].module;
        match module.find(&format!("output.{name}")) {
            Some((index, Item::Output(output))) => {
                if let Some(advice) = &output.deprecated {
                    let warning = Problem::warning(format!("the output `{name}` is deprecated: {advice}"));
                    self.problems.push(warning.at(reference.place.clone()));
                }
                Ok(self.graph.node(child, index))
            }
            // Under `try`, a missing output is not an error, so it is left to evaluation.
            _ => Ok(self.graph.end_of(child)),
        }
    }
}

/// A resource's attributes are known from its schema, so a wrong one is a fault even where it is never evaluated.
fn check_attribute(resource: &ResourceBlock, outline: &Outline, steps: &[TraversalStep]) -> Option<Problem> {
    match (&resource.repetition, steps) {
        (repetition, [TraversalStep::Attribute(name), ..]) if repetition.is_keyed() => {
            let own = resource.local_address();
            let problem =
                Problem::error(format!("`{own}` has many instances, so one must be chosen before `{name}`"));
            Some(problem.with_hint(format!("give an index or a key, as in `{own}[KEY].{name}`")))
        }
        (Repetition::Single | Repetition::Enabled(_), [TraversalStep::Attribute(name), ..])
        | (
            Repetition::Count(_) | Repetition::ForEach(_),
            [TraversalStep::Index(_), TraversalStep::Attribute(name), ..],
        ) => super::missing_attribute(resource, &outline.schema, name),
        _ => None,
    }
}
