//! What the leading names of a reference stand for.

use plumb_core::Problem;
use plumb_hcl_lang::Traversal;

use crate::config::{Item, Module};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Referent {
    /// One of the module's items.
    Item(usize),
    CountIndex,
    EachKey,
    EachValue,
    /// `self`.
    Own,
    ModuleFolder,
    RootFolder,
    WorkingFolder,
    Workspace,
    Applying,
}

/// What a reference starts with, and how many of its steps say so. The problem has no place.
pub(crate) fn referent(module: &Module, reference: &Traversal) -> Result<(Referent, usize), Problem> {
    let root = &*reference.root;
    let name = |step| reference.name_at(step).map_or("", |name| &**name);
    let fixed = match (root, name(0)) {
        ("self", _) => return Ok((Referent::Own, 0)),
        ("count", "index") => Referent::CountIndex,
        ("each", "key") => Referent::EachKey,
        ("each", "value") => Referent::EachValue,
        ("path", "module") => Referent::ModuleFolder,
        ("path", "root") => Referent::RootFolder,
        ("path", "cwd") => Referent::WorkingFolder,
        ("terraform" | "tofu", "workspace") => Referent::Workspace,
        ("terraform" | "tofu", "applying") => Referent::Applying,
        ("count", _) => return Err(only(root, "`index`")),
        ("each", _) => return Err(only(root, "`key` and `value`")),
        ("path", _) => return Err(only(root, "`module`, `root` and `cwd`")),
        ("terraform" | "tofu", _) => return Err(only(root, "`workspace` and `applying`")),
        (_, "") => {
            return Err(Problem::error(format!("`{root}` is not a complete reference")).with_hint(
                "write `var.NAME`, `local.NAME` or `TYPE.NAME`; text goes between double quotes",
            ));
        }
        ("data" | "ephemeral", ty) => return item(module, &format!("{root}.{ty}.{}", name(1)), 2),
        ("resource", ty) => return item(module, &format!("{ty}.{}", name(1)), 2),
        (_, name) => return item(module, &format!("{root}.{name}"), 1),
    };
    Ok((fixed, 1))
}

fn only(root: &str, attributes: &str) -> Problem {
    Problem::error(format!("`{root}` has only {attributes}"))
}

fn item(module: &Module, name: &str, steps: usize) -> Result<(Referent, usize), Problem> {
    let has_value =
        |item: &Item| matches!(item, Item::Variable(_) | Item::Local(_) | Item::Resource(_) | Item::Call(_));
    match module.find(name).filter(|(_, item)| has_value(item)) {
        Some((index, _)) => Ok((Referent::Item(index), steps)),
        None => {
            let known = module.items.iter().filter(|(_, declared)| has_value(&declared.item));
            Err(Problem::error(format!("`{name}` is not declared"))
                .suggesting(name, known.map(|(name, _)| &**name)))
        }
    }
}
