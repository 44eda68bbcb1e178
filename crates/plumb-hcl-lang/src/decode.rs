//! A body, read under a provider's schema.

use std::{borrow::Cow, collections::BTreeMap};

use itertools::Itertools;
use plumb_core::{Place, Problem, Text, text::count};
use plumb_cty::{self as cty, Marks, NestedBlock, Nesting, Type, TypeExt, Value};

use crate::{Block, Body, Scope, eval::Evaluator, limits};

/// The value of a body: an object with every attribute and block of `schema`, with `dynamic` blocks
/// expanded. Meta-arguments such as `count` must have been taken out.
pub fn decode_body(body: &Body, schema: &cty::Block, scope: &dyn Scope) -> Result<Value, Vec<Problem>> {
    let mut decoder = Decoder { evaluator: Evaluator::new(Some(scope)), evaluates: true };
    let value = decoder.body(body, schema);
    decoder.evaluator.finish(value)
}

/// The faults in a body's names and blocks, found without evaluating anything.
pub fn check_body(body: &Body, schema: &cty::Block) -> Vec<Problem> {
    let mut decoder = Decoder { evaluator: Evaluator::new(None), evaluates: false };
    let value = decoder.body(body, schema);
    decoder.evaluator.finish(value).err().unwrap_or_default()
}

struct Decoder<'a> {
    evaluator: Evaluator<'a>,
    /// If not, only the structure is checked, and every expression is unknown.
    evaluates: bool,
}

/// The blocks of one kind in one body.
#[derive(Default)]
struct Expansion {
    blocks: Vec<Decoded>,
    /// Set if there are more, of which not even the number is known.
    is_unknown: bool,
    marks: Marks,
}

struct Decoded {
    label: Option<Text>,
    value: Value,
    place: Place,
}

impl Decoder<'_> {
    fn body(&mut self, body: &Body, schema: &cty::Block) -> Value {
        let body = self.with_json_blocks(body, schema);
        self.check_names(&body, schema);
        let written = body.blocks.iter().into_group_map_by(|block| block.generated_kind());
        let mut values: BTreeMap<Text, Value> = BTreeMap::new();
        for (name, attribute) in &schema.attributes {
            let blocks = written.get(name).map_or(&[][..], Vec::as_slice);
            values.insert(name.clone(), self.attribute(&body, name, attribute, blocks));
        }
        for (name, nested) in &schema.blocks {
            let expansion = self.expand(written.get(name).map_or(&[], Vec::as_slice), nested);
            self.check_count(&expansion, name, nested, &body.place);
            values.insert(name.clone(), self.gather(expansion, nested));
        }
        Value::object(values)
    }

    fn with_json_blocks<'b>(&mut self, body: &'b Body, schema: &cty::Block) -> Cow<'b, Body> {
        if !body.has_json() {
            return Cow::Borrowed(body);
        }
        let kinds = schema.blocks.iter().map(|(name, nested)| (&**name, label_count(nested)));
        let dynamic = (!schema.attributes.contains_key("dynamic")).then_some(("dynamic", 1));
        let body = body.with_blocks(&kinds.chain(dynamic).collect_vec(), &mut self.evaluator.problems);
        self.evaluator.problems.extend(body.repeated_attributes());
        Cow::Owned(body)
    }

    fn check_names(&mut self, body: &Body, schema: &cty::Block) {
        let names = || schema.attributes.keys().chain(schema.blocks.keys()).map(|name| &**name);
        for attribute in
            body.attributes.iter().filter(|attribute| !schema.attributes.contains_key(&attribute.name))
        {
            let name = &attribute.name;
            let problem = if schema.blocks.contains_key(name) {
                Problem::error(format!("`{name}` is a block, not an argument"))
                    .with_hint(format!("write `{name} {{ ... }}`, without `=`"))
            } else {
                Problem::error(format!("there is no argument named `{name}` here")).suggesting(name, names())
            };
            self.evaluator.report(problem, &attribute.place);
        }
        for block in body.blocks.iter().filter(|block| !schema.blocks.contains_key(block.generated_kind())) {
            let name = block.generated_kind();
            let problem = match schema.attributes.get(name) {
                Some(attribute) if as_nested_block(attribute).is_some() => continue,
                Some(_) => Problem::error(format!("`{name}` is an argument, not a block"))
                    .with_hint(format!("write `{name} = ...`")),
                None => {
                    Problem::error(format!("there is no block named `{name}` here")).suggesting(name, names())
                }
            };
            self.evaluator.report(problem, &block.place);
        }
    }

    fn attribute(&mut self, body: &Body, name: &str, schema: &cty::Attribute, blocks: &[&Block]) -> Value {
        let Some(written) = body.attribute(name) else {
            return self.attribute_from_blocks(name, schema, blocks, &body.place);
        };
        if let Some(block) = blocks.first() {
            self.evaluator
                .fail(&block.place, format!("`{name}` is written both as an argument and as a block"));
        }
        if !self.evaluates {
            return Value::unknown(schema.ty.clone());
        }
        let value = self.evaluator.value_as(&written.expr, &schema.constraint(), &format!("`{name}`"));
        if schema.computed && !schema.optional && !schema.required && value.is_never_null() {
            self.evaluator
                .fail(&written.place, format!("`{name}` is set by the provider, and cannot be configured"));
        }
        value
    }

    /// An attribute that is a list or set of objects may be written as blocks. With none, it is null.
    fn attribute_from_blocks(
        &mut self,
        name: &str,
        schema: &cty::Attribute,
        blocks: &[&Block],
        place: &Place,
    ) -> Value {
        if let Some(nested) = blocks.first().and_then(|_| as_nested_block(schema)) {
            let expansion = self.expand(blocks, &nested);
            if expansion.is_unknown || !expansion.blocks.is_empty() {
                let value = self.gather(expansion, &nested);
                return self.evaluator.converted(&value, &schema.ty, &format!("`{name}`"), &blocks[0].place);
            }
        }
        if schema.required {
            self.evaluator.fail(place, format!("the argument `{name}` is required"));
        }
        Value::null(schema.ty.clone())
    }

    fn expand(&mut self, blocks: &[&Block], nested: &NestedBlock) -> Expansion {
        let mut expansion = Expansion::default();
        for block in blocks {
            if &*block.kind == "dynamic" && !block.labels.is_empty() {
                self.dynamic(block, nested, &mut expansion);
            } else if self.has_labels(block, label_count(nested)) {
                let (label, place) = (block.labels.first().cloned(), block.place.clone());
                expansion.blocks.push(Decoded { label, value: self.body(&block.body, &nested.block), place });
            } else {
                expansion.is_unknown = true;
            }
        }
        expansion
    }

    fn has_labels(&mut self, block: &Block, wanted: usize) -> bool {
        if block.labels.len() != wanted {
            self.evaluator
                .fail(&block.place, format!("a `{}` block takes {}", block.kind, count(wanted, "label")));
        }
        block.labels.len() == wanted
    }

    fn dynamic(&mut self, block: &Block, nested: &NestedBlock, expansion: &mut Expansion) {
        let Some(dynamic) = self.read_dynamic(block, nested) else {
            expansion.is_unknown = true;
            return;
        };
        let collection = if self.evaluates {
            self.evaluator.collection(&dynamic.for_each, "`for_each`")
        } else {
            Value::DYNAMIC
        };
        let marks = collection.marks();
        expansion.is_unknown |= !collection.is_known();
        if collection.members().next().is_none() {
            expansion.marks |= if collection.is_known() { Marks::NONE } else { marks };
            self.evaluator.problems.extend(check_body(&dynamic.content, &nested.block));
        }
        let mut size = 0;
        self.evaluator.allows_loop(&collection, &block.place);
        for (key, value) in collection.pairs() {
            if !self.evaluator.allows(limits::collection(size), &block.place) {
                break;
            }
            let iterator = Value::object([("key", key), ("value", value.clone())]);
            self.evaluator.locals.push((dynamic.iterator.clone(), iterator.marked(marks)));
            let label = dynamic.label.as_ref().map(|label| self.label(label));
            let value = self.body(&dynamic.content, &nested.block).marked(marks);
            self.evaluator.locals.pop();
            size += value.size();
            expansion.blocks.push(Decoded { label: label.flatten(), value, place: block.place.clone() });
        }
    }

    fn label(&mut self, expr: &crate::Expr) -> Option<Text> {
        let (before, label) =
            (self.evaluator.problems.len(), self.evaluator.required(expr, &Type::String, "the label"));
        let text = label.as_text().filter(|_| !label.marks().has(Marks::DECLARED));
        if text.is_none() && self.evaluator.problems.len() == before {
            self.evaluator.fail(&expr.place, "a label must be known while planning, and not sensitive");
        }
        text.cloned()
    }

    fn read_dynamic(&mut self, block: &Block, nested: &NestedBlock) -> Option<Dynamic> {
        let before = self.evaluator.problems.len();
        self.has_labels(block, 1);
        let mut body = block.body.with_blocks(&[("content", 0)], &mut self.evaluator.problems);
        let (for_each, labels) = (body.take_attribute("for_each"), body.take_attribute("labels"));
        let iterator = match body.take_attribute("iterator") {
            None => Some(block.generated_kind().clone()),
            Some(iterator) => iterator.expr.as_keyword(),
        };
        let labels = labels.as_ref().map_or(Some(&[][..]), |labels| labels.expr.as_list());
        let content =
            body.take_blocks("content").into_iter().exactly_one().ok().filter(|only| only.labels.is_empty());
        let lacks = [
            (for_each.is_none(), "needs a `for_each` argument"),
            (content.is_none(), "needs exactly one `content` block"),
            (iterator.is_none(), "needs a single name as its `iterator`"),
            (
                labels.map(<[_]>::len) != Some(label_count(nested)),
                "needs as many `labels` as the block it makes",
            ),
        ];
        for (_, lack) in lacks.iter().filter(|(is_lacking, _)| *is_lacking) {
            self.evaluator.fail(&block.place, format!("a `dynamic` block {lack}"));
        }
        self.check_names(&body, &cty::Block::default());
        let (for_each, content, label) = (for_each?.expr, content?.body, labels?.first().cloned());
        Some(Dynamic { for_each, iterator: iterator?, label, content })
            .filter(|_| self.evaluator.problems.len() == before)
    }

    fn check_count(&mut self, expansion: &Expansion, name: &str, nested: &NestedBlock, place: &Place) {
        let most = match nested.nesting {
            Nesting::Single | Nesting::Group => 1,
            _ if nested.max_items == 0 => usize::MAX,
            _ => nested.max_items,
        };
        let blocks = |number| count(number, &format!("`{name}` block"));
        if let Some(extra) = expansion.blocks.get(most) {
            self.evaluator.fail(&extra.place, format!("there may be at most {}", blocks(most)));
        }
        if expansion.blocks.len() < nested.min_items && !expansion.is_unknown {
            self.evaluator.fail(place, format!("there must be at least {}", blocks(nested.min_items)));
        }
        for repeat in
            expansion.blocks.iter().filter(|block| block.label.is_some()).duplicates_by(|block| &block.label)
        {
            self.evaluator.fail(&repeat.place, format!("another `{name}` block has the same label"));
        }
    }

    fn gather(&mut self, expansion: Expansion, nested: &NestedBlock) -> Value {
        if expansion.is_unknown {
            return Value::unknown(nested.implied_type()).marked(expansion.marks);
        }
        let Some(first) = expansion.blocks.first() else {
            return nested.empty_value();
        };
        let values = expansion.blocks.iter().map(|block| block.value.clone());
        let gathered = match nested.nesting {
            Nesting::Single | Nesting::Group => return first.value.clone(),
            Nesting::List | Nesting::Set => Value::tuple(values),
            Nesting::Map => Value::object(
                expansion.blocks.iter().map(|block| block.label.clone().unwrap_or_default()).zip(values),
            ),
        };
        self.evaluator.converted(&gathered, &nested.implied_type(), "this block", &first.place)
    }
}

/// The parts of a `dynamic` block.
struct Dynamic {
    for_each: crate::Expr,
    iterator: Text,
    label: Option<crate::Expr>,
    content: Body,
}

fn label_count(nested: &NestedBlock) -> usize {
    (nested.nesting == Nesting::Map).into()
}

/// The schema under which an attribute's objects are written as blocks, if they can be.
fn as_nested_block(attribute: &cty::Attribute) -> Option<NestedBlock> {
    let nesting = match attribute.ty {
        Type::List(_) if attribute.nested.is_none() => Nesting::List,
        Type::Set(_) if attribute.nested.is_none() => Nesting::Set,
        _ => return None,
    };
    let Type::Object(object) = attribute.ty.element()? else { return None };
    let attributes =
        object.attributes.iter().map(|(name, ty)| (name.clone(), cty::Attribute::optional(ty.clone())));
    let block = cty::Block { attributes: attributes.collect(), ..cty::Block::default() };
    Some(NestedBlock { nesting, block, ..NestedBlock::default() })
}
