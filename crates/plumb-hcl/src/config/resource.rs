//! `resource`, `data` and `ephemeral` blocks.

use plumb_core::{Place, Problem, PropertyPath, Segment, Text};
use plumb_cty::SchemaKind;
use plumb_hcl_lang::{Block, Body, Expr, Traversal, TraversalStep};
use plumb_tfstate::{Address, InstanceKey, ModulePath, token::Mode};

use super::{
    Condition, ProviderUse, Repetition,
    files::nested_kinds,
    reader::{Reader, optional},
};

pub(crate) struct ResourceBlock {
    pub mode: Mode,
    pub ty: Text,
    pub name: Text,
    /// Without its meta-arguments.
    pub body: Body,
    pub repetition: Repetition,
    pub provider: Option<ProviderUse>,
    pub depends_on: Vec<Traversal>,
    pub lifecycle: Lifecycle,
    pub provisioners: Vec<Provisioner>,
    /// The `check` block that holds this data source.
    pub check: Option<Text>,
    /// `main.tf:12`.
    pub position: Text,
}

#[derive(Default)]
pub(crate) struct Lifecycle {
    pub create_before_destroy: bool,
    pub prevent_destroy: bool,
    pub ignore_changes: Vec<(PropertyPath, Place)>,
    pub triggers: Vec<Trigger>,
    pub preconditions: Vec<Condition>,
    pub postconditions: Vec<Condition>,
}

/// An entry of `replace_triggered_by`.
pub(crate) struct Trigger {
    pub reference: Traversal,
    /// The steps after the reference, which may use `count.index` or `each.key`.
    pub keys: Vec<Expr>,
}

/// A `local-exec` provisioner.
pub(crate) struct Provisioner {
    pub body: Body,
    pub on_destroy: bool,
    pub may_fail: bool,
    pub place: Place,
}

impl ResourceBlock {
    pub fn address(&self, module: ModulePath, key: InstanceKey) -> Address {
        Address { module, mode: self.mode, ty: self.ty.clone(), name: self.name.clone(), key }
    }

    pub fn schema_kind(&self) -> SchemaKind {
        match self.mode {
            Mode::Managed => SchemaKind::Resource,
            Mode::Data => SchemaKind::DataSource,
            Mode::Ephemeral => SchemaKind::Ephemeral,
        }
    }

    /// Its address within its module.
    pub fn local_address(&self) -> String {
        self.address(ModulePath::default(), InstanceKey::None).to_string()
    }

    /// The local name of its provider: the one it asks for, or else the first word of its type.
    pub fn provider_name(&self) -> &str {
        let implied = || self.ty.split('_').next().unwrap_or_default();
        self.provider.as_ref().map_or_else(implied, |provider| &provider.name.local)
    }
}

impl Reader<'_> {
    pub fn resource(&mut self, block: Block) -> Option<ResourceBlock> {
        self.has_labels(&block, 2).then_some(())?;
        let mode = [Mode::Managed, Mode::Data, Mode::Ephemeral]
            .into_iter()
            .find(|mode| *mode.keyword() == *block.kind)?;
        let mut body = self.with_blocks(&block.body, nested_kinds(&block.kind));
        body.place = block.place.clone();
        let mut lifecycle = self.single(&mut body, "lifecycle");
        Some(ResourceBlock {
            mode,
            ty: block.labels[0].clone(),
            name: block.labels[1].clone(),
            repetition: self.repetition(&mut body, &mut lifecycle),
            provider: optional(&mut body, "provider").and_then(|expr| self.provider_use(&expr)),
            depends_on: self.depends_on(&mut body),
            lifecycle: self.lifecycle(lifecycle, mode),
            provisioners: if mode == Mode::Managed { self.provisioners(&mut body) } else { Vec::new() },
            check: None,
            position: self.position(&block.place),
            body: self.unescaped(body),
        })
    }

    fn lifecycle(&mut self, mut body: Body, mode: Mode) -> Lifecycle {
        let mut lifecycle = Lifecycle {
            preconditions: self.conditions(&mut body, "precondition"),
            postconditions: self.conditions(&mut body, "postcondition"),
            ..Lifecycle::default()
        };
        let mut known = vec!["precondition", "postcondition", "enabled"];
        if mode == Mode::Managed {
            lifecycle.create_before_destroy =
                self.flag(&mut body, "create_before_destroy").unwrap_or_default();
            lifecycle.prevent_destroy = self.flag(&mut body, "prevent_destroy").unwrap_or_default();
            lifecycle.ignore_changes = self.ignore_changes(&mut body);
            let triggers = self.list(&mut body, "replace_triggered_by");
            lifecycle.triggers = triggers.iter().filter_map(|expr| self.trigger(expr)).collect();
            known.extend([
                "create_before_destroy",
                "prevent_destroy",
                "ignore_changes",
                "replace_triggered_by",
            ]);
        }
        self.finish(body, &known);
        lifecycle
    }

    fn ignore_changes(&mut self, body: &mut Body) -> Vec<(PropertyPath, Place)> {
        if body.attribute("ignore_changes").and_then(|all| all.expr.as_keyword()).as_deref() == Some("all") {
            let all =
                optional(body, "ignore_changes").map(|all| (PropertyPath(vec![Segment::Any]), all.place));
            return all.into_iter().collect();
        }
        let segment = |step: &TraversalStep| match step {
            TraversalStep::Attribute(name) => Segment::Key(name.clone()),
            TraversalStep::Index(key) => match key.as_i64().and_then(|index| index.try_into().ok()) {
                Some(index) => Segment::Index(index),
                None => Segment::Key(key.as_text().cloned().unwrap_or_else(|| key.to_string().into())),
            },
        };
        let path = |Traversal { root, steps, place }| {
            (PropertyPath([Segment::Key(root)].into_iter().chain(steps.iter().map(segment)).collect()), place)
        };
        self.list(body, "ignore_changes").iter().filter_map(|expr| self.traversal(expr)).map(path).collect()
    }

    fn trigger(&mut self, expr: &Expr) -> Option<Trigger> {
        let is_own_key = |key: &Traversal| ["count.index", "each.key"].contains(&&*key.to_string());
        let trigger = expr.as_indexed_traversal();
        let trigger =
            trigger.filter(|(_, keys)| keys.iter().flat_map(Expr::references).all(|key| is_own_key(&key)));
        if trigger.is_none() {
            self.fail(
                &expr.place,
                "this must refer to a resource, with no keys but constants, `count.index` and `each.key`",
            );
        }
        trigger.map(|(reference, keys)| Trigger { reference, keys })
    }

    /// A `connection` means nothing to `local-exec`, and the provisioners that would use one are refused.
    pub fn provisioners(&mut self, body: &mut Body) -> Vec<Provisioner> {
        self.blocks(body, "connection", 0);
        let blocks = self.blocks(body, "provisioner", 1).into_iter();
        let read = |Block { labels, mut body, place, .. }| {
            if &*labels[0] != "local-exec" {
                let problem =
                    Problem::error(format!("plumb does not support the `{}` provisioner", labels[0]))
                        .with_hint("run `ssh` or `scp` from a `local-exec` provisioner, or use cloud-init");
                self.report(problem, &place);
                return None;
            }
            self.blocks(&mut body, "connection", 0);
            Some(Provisioner {
                on_destroy: self.keyword(&mut body, "when", ["create", "destroy"]).as_deref()
                    == Some("destroy"),
                may_fail: self.keyword(&mut body, "on_failure", ["fail", "continue"]).as_deref()
                    == Some("continue"),
                body: self.unescaped(body),
                place,
            })
        };
        blocks.filter_map(read).collect()
    }
}
