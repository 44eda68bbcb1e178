use plumb_cty::{Marks, Refinements, Type, Value, normalize};

use super::Evaluator;
use crate::{
    limits,
    syntax::{Loop, Part},
};

/// The most that is remembered of how an unknown string starts.
const LONGEST_PREFIX: usize = 128;

/// A string being put together. It stops growing at the first unknown part.
#[derive(Default)]
struct Rendering {
    text: String,
    marks: Marks,
    is_unknown: bool,
}

impl Rendering {
    fn push_str(&mut self, text: &str) {
        if !self.is_unknown {
            self.text.push_str(text);
        }
    }

    fn push(&mut self, value: &Value) {
        self.marks |= value.marks();
        match value.as_str() {
            Some(text) => self.push_str(text),
            None => self.is_unknown = true,
        }
    }
}

impl Evaluator<'_> {
    pub(super) fn template(&mut self, parts: &[Part]) -> Value {
        let mut rendering = Rendering::default();
        self.render(parts, &mut rendering);
        if rendering.is_unknown { unknown_text(&rendering.text) } else { rendering.text.into() }
            .marked(rendering.marks)
    }

    fn render(&mut self, parts: &[Part], rendering: &mut Rendering) {
        self.depth += 1;
        for part in parts {
            match part {
                Part::Text(text) => rendering.push_str(text),
                Part::Interpolation(expr) => {
                    let value = self.required(expr, &Type::String, "the value to insert");
                    let length = rendering.text.len() + value.as_str().map_or(0, str::len);
                    if self.allows(limits::text(length), &expr.place) {
                        rendering.push(&value);
                    }
                }
                Part::If { condition, then, otherwise } => {
                    let condition = self.required(condition, &Type::Bool, "the condition");
                    rendering.push(&self.choose(&condition, then, otherwise));
                }
                Part::For(head, body) => self.repeat(head, body, rendering),
            }
        }
        self.depth -= 1;
    }

    fn choose(&mut self, condition: &Value, then: &[Part], otherwise: &[Part]) -> Value {
        let choice = condition.as_bool();
        let then = self.branch(choice == Some(true), |this| this.template(then));
        let otherwise = self.branch(choice == Some(false), |this| this.template(otherwise));
        let marks = condition.marks() | then.marks() | otherwise.marks();
        choice.map_or(Value::DYNAMIC, |choice| if choice { then } else { otherwise }).marked(marks)
    }

    fn repeat(&mut self, head: &Loop, body: &[Part], rendering: &mut Rendering) {
        let collection = self.iterate(head, &mut |this| {
            this.render(body, rendering);
            this.allows(limits::text(rendering.text.len()), &head.collection.place);
        });
        rendering.marks |= collection.marks();
        rendering.is_unknown |= !collection.is_known();
    }
}

/// An unknown string that starts with `prefix`.
pub(crate) fn unknown_text(prefix: &str) -> Value {
    let prefix = normalize(&prefix[..prefix.floor_char_boundary(LONGEST_PREFIX)]);
    // What follows may combine with the last character and change it, unless that is a separator.
    let is_settled = prefix.ends_with(|c: char| "-_:;/\\,.(){}[]|?!~ \t@#$%^&*+\"'".contains(c));
    let end = if is_settled {
        prefix.len()
    } else {
        prefix.char_indices().next_back().map_or(0, |(index, _)| index)
    };
    let prefix = (end > 0).then(|| prefix[..end].into());
    Value::refined(Type::String, Refinements { not_null: true, prefix, ..Refinements::default() })
}
