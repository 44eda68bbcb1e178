//! `moved`, `removed` and `import` blocks.

use plumb_core::{Place, Problem, Text};
use plumb_cty::{Value, to_core_plain};
use plumb_hcl_lang::{Block, Expr, evaluate_constant};
use plumb_tfstate::{Address, InstanceKey, Move, Target, token::Mode};

use super::{
    ProviderUse, Provisioner, Repetition,
    reader::{Reader, optional},
};

pub(crate) struct Moved {
    pub change: Move,
    pub place: Place,
}

pub(crate) struct Removed {
    /// It has no keys.
    pub from: Target,
    pub destroys: bool,
    pub provisioners: Vec<Provisioner>,
    pub place: Place,
}

pub(crate) struct ImportBlock {
    /// The words of `to`, each with the expression for its key.
    pub to: Vec<(Text, Option<Expr>)>,
    /// The same, with no keys.
    pub block: Address,
    pub subject: ImportSubject,
    pub provider: Option<ProviderUse>,
    pub repetition: Repetition,
}

pub(crate) enum ImportSubject {
    Id(Expr),
    Identity(Expr),
}

/// The key that a value stands for in an address.
pub(crate) fn key_of(value: &Value) -> Option<InstanceKey> {
    InstanceKey::from_value(&to_core_plain(value)).filter(|key| !key.is_none())
}

impl Reader<'_> {
    pub fn moved(&mut self, Block { mut body, place, .. }: Block) -> Option<Moved> {
        let [from, to] =
            ["from", "to"].map(|name| self.required(&mut body, name).and_then(|expr| self.target(&expr)));
        self.finish(body, &["from", "to"]);
        let (from, to) = (from?, to?);
        if from == to {
            self.fail(&place, "`from` and `to` are the same address");
        }
        let change = Move::new(from, to).map_err(|failure| self.fail(&place, failure.message)).ok()?;
        Some(Moved { change, place })
    }

    pub fn removed(&mut self, Block { mut body, place, .. }: Block) -> Option<Removed> {
        let from = self.required(&mut body, "from").and_then(|expr| self.target(&expr));
        let mut lifecycle = self.single(&mut body, "lifecycle");
        let destroys = self.flag(&mut lifecycle, "destroy").unwrap_or_else(|| {
            let problem = Problem::warning(
                "this block does not say whether to destroy, so the objects are only forgotten",
            );
            self.report(problem.with_hint("add `lifecycle { destroy = false }`, or `true`"), &place);
            false
        });
        let provisioners = self.provisioners(&mut body);
        for provisioner in provisioners.iter().filter(|provisioner| !provisioner.on_destroy) {
            self.fail(&provisioner.place, "a provisioner in a `removed` block needs `when = destroy`");
        }
        self.finish(lifecycle, &["destroy"]);
        self.finish(body, &["from", "lifecycle", "provisioner"]);
        let from = from?;
        if *from.block() != *from.to_string() {
            self.fail(&place, "`from` must name a whole resource or module, with no keys");
        }
        Some(Removed { from, destroys, provisioners, place })
    }

    pub fn import(&mut self, Block { mut body, place, .. }: Block) -> Option<ImportBlock> {
        let to = self.required(&mut body, "to");
        let subject = match (optional(&mut body, "id"), optional(&mut body, "identity")) {
            (Some(id), None) => Some(ImportSubject::Id(id)),
            (None, Some(identity)) => Some(ImportSubject::Identity(identity)),
            _ => {
                self.fail(&place, "an `import` block needs either `id` or `identity`");
                None
            }
        };
        let provider = optional(&mut body, "provider").and_then(|expr| self.provider_use(&expr));
        let repetition = optional(&mut body, "for_each").map(Repetition::ForEach).unwrap_or_default();
        self.finish(body, &["to", "id", "identity", "provider", "for_each"]);
        let expr = to?;
        let to = expr.as_address().unwrap_or_default();
        let unkeyed: Vec<_> = to.iter().map(|(word, _)| (word.clone(), InstanceKey::None)).collect();
        match Target::from_words(&unkeyed) {
            Some(Target::Resource(block)) if block.mode == Mode::Managed => {
                Some(ImportBlock { to, block, subject: subject?, provider, repetition })
            }
            _ => {
                self.fail(&expr.place, "`to` must be the address of a managed resource");
                None
            }
        }
    }

    fn target(&mut self, expr: &Expr) -> Option<Target> {
        let word = |(word, key): (Text, Option<Expr>)| match key {
            None => Some((word, InstanceKey::None)),
            Some(key) => Some((word, key_of(&evaluate_constant(&key).ok()?)?)),
        };
        let words =
            expr.as_address().and_then(|words| words.into_iter().map(word).collect::<Option<Vec<_>>>());
        let target = words.and_then(|words| Target::from_words(&words));
        if target.is_none() {
            self.fail(
                &expr.place,
                "this must be the address of a resource or a module, with constant keys only",
            );
        }
        target
    }
}
