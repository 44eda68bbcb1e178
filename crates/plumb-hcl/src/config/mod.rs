//! One folder of `.tf` files, read and not yet evaluated.

mod call;
mod files;
mod reader;
mod refactoring;
mod resource;
mod settings;
mod values;

use std::path::Path;

use indexmap::IndexMap;
use plumb_core::{Place, Problem, Result, Text};
use plumb_hcl_lang::{Block, Expr};

use self::reader::Reader;
pub(crate) use self::{call::*, files::*, refactoring::*, resource::*, settings::*, values::*};

/// All that a folder declares.
#[derive(Default)]
pub(crate) struct Module {
    /// By the name that a reference or a message gives: `var.zone`, `aws_vpc.main`, `module.net`.
    pub items: IndexMap<String, Declared>,
    pub settings: Settings,
    pub moved: Vec<Moved>,
    pub removed: Vec<Removed>,
}

pub(crate) struct Declared {
    pub item: Item,
    pub place: Place,
}

/// Something that is evaluated as one node of the graph.
pub(crate) enum Item {
    Variable(Variable),
    Local(Expr),
    Output(Output),
    Resource(Box<ResourceBlock>),
    Call(Box<Call>),
    Provider(ProviderBlock),
    Check(Vec<Condition>),
    Import(Box<ImportBlock>),
}

/// How many instances a block has.
#[derive(Clone, Default)]
pub(crate) enum Repetition {
    #[default]
    Single,
    Count(Expr),
    ForEach(Expr),
    Enabled(Expr),
}

/// A `validation`, `precondition`, `postcondition` or `assert` block.
pub(crate) struct Condition {
    pub test: Expr,
    pub message: Expr,
}

impl Repetition {
    pub fn expr(&self) -> Option<&Expr> {
        match self {
            Self::Single => None,
            Self::Count(expr) | Self::ForEach(expr) | Self::Enabled(expr) => Some(expr),
        }
    }

    /// Whether the instances have keys.
    pub fn is_keyed(&self) -> bool {
        matches!(self, Self::Count(_) | Self::ForEach(_))
    }
}

impl Module {
    /// Reads the files of `folder`, which is relative to `root`. Faults in them go to `problems`.
    pub fn read(root: &Path, folder: &Path, problems: &mut Vec<Problem>) -> Result<Self> {
        let blocks = files::read_blocks(root, folder, problems)?;
        let mut reader = Reader::new(problems);
        let mut module = Self::default();
        for block in blocks {
            module.add(block, &mut reader);
        }
        Ok(module)
    }

    pub fn item(&self, index: usize) -> &Item {
        &self.items[index].item
    }

    pub fn find(&self, name: &str) -> Option<(usize, &Item)> {
        self.items.get_full(name).map(|(index, _, declared)| (index, &declared.item))
    }

    pub fn all(&self) -> impl Iterator<Item = (usize, &Item)> {
        self.items.values().map(|declared| &declared.item).enumerate()
    }

    /// The names that follow `prefix` among the items', such as those of the variables for `var.`.
    pub fn names<'a>(&'a self, prefix: &'a str) -> impl Iterator<Item = &'a str> {
        self.items.keys().filter_map(move |name| name.strip_prefix(prefix))
    }

    fn add(&mut self, mut block: Block, reader: &mut Reader<'_>) {
        let place = block.place.clone();
        let label = block.labels.first().cloned().unwrap_or_else(|| Text::from(""));
        let declared = match &*block.kind.clone() {
            "terraform" => return self.settings.add(block, reader),
            "moved" => return self.moved.extend(reader.moved(block)),
            "removed" => return self.removed.extend(reader.removed(block)),
            "locals" => {
                for local in std::mem::take(&mut block.body.attributes) {
                    self.declare(
                        format!("local.{}", local.name),
                        Item::Local(local.expr),
                        local.place,
                        reader,
                    );
                }
                return reader.finish(block.body, &[]);
            }
            "check" => {
                for data in block.body.take_blocks("data") {
                    self.add_scoped_data(data, &label, reader);
                }
                Some((format!("check.{label}"), Item::Check(reader.assertions(block))))
            }
            "variable" => Some((format!("var.{label}"), Item::Variable(reader.variable(block)))),
            "output" => reader.output(block).map(|output| (format!("output.{label}"), Item::Output(output))),
            "module" => reader.call(block).map(|call| (format!("module.{label}"), Item::Call(call.into()))),
            "provider" => {
                let provider = reader.provider(block);
                Some((format!("provider.{}", provider.name), Item::Provider(provider)))
            }
            "import" => {
                let name = format!("import block {}", self.items.len());
                reader.import(block).map(|import| (name, Item::Import(import.into())))
            }
            _ => reader
                .resource(block)
                .map(|resource| (resource.local_address(), Item::Resource(resource.into()))),
        };
        if let Some((name, item)) = declared {
            self.declare(name, item, place, reader);
        }
    }

    fn add_scoped_data(&mut self, block: Block, check: &Text, reader: &mut Reader<'_>) {
        let place = block.place.clone();
        let Some(data) = reader.resource(block) else { return };
        if let Some(expr) = data.repetition.expr() {
            reader.fail(&expr.place, "a data source in a `check` block cannot be repeated");
        }
        let data = ResourceBlock { check: Some(check.clone()), ..data };
        self.declare(data.local_address(), Item::Resource(data.into()), place, reader);
    }

    fn declare(&mut self, name: String, item: Item, place: Place, reader: &mut Reader<'_>) {
        match self.items.get(&name) {
            Some(first) => reader.fail(&place, format!("`{name}` is already declared at {}", first.place)),
            None => drop(self.items.insert(name, Declared { item, place })),
        }
    }
}
