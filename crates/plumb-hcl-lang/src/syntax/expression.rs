//! Expressions in native syntax.

use plumb_core::{Problem, Text};
use plumb_cty::{Number, Value};

use super::{
    Accessor, Call, Expr, For, Kind, Loop, Operator, Traversal, TraversalStep,
    cursor::{Cursor, Parsed},
};

/// Each operator and how tightly it binds. One that starts another comes after it.
const OPERATORS: [(&str, Operator, u8); 13] = [
    ("||", Operator::Or, 0),
    ("&&", Operator::And, 1),
    ("==", Operator::Equal, 2),
    ("!=", Operator::NotEqual, 2),
    ("<=", Operator::LessOrEqual, 3),
    (">=", Operator::GreaterOrEqual, 3),
    ("<", Operator::Less, 3),
    (">", Operator::Greater, 3),
    ("+", Operator::Add, 4),
    ("-", Operator::Subtract, 4),
    ("*", Operator::Multiply, 5),
    ("/", Operator::Divide, 5),
    ("%", Operator::Modulo, 5),
];

impl Cursor<'_> {
    pub fn whole_expression(mut self) -> Result<Expr, Problem> {
        self.spans_lines = true;
        let expr = self.expression().map_err(|problem| *problem)?;
        if self.ahead().is_empty() { Ok(expr) } else { Err(*self.expected("the end of the expression")) }
    }

    pub fn expression(&mut self) -> Parsed<Expr> {
        let start = self.skip_space();
        let condition = self.operations(0)?;
        if !self.eat("?") {
            return Ok(condition);
        }
        self.nested(self.spans_lines, |cursor| {
            let then = cursor.expression()?;
            cursor.expect(":")?;
            let otherwise = cursor.expression()?;
            Ok(cursor.node(start, Kind::Conditional { condition, then, otherwise }))
        })
    }

    fn operations(&mut self, loosest: u8) -> Parsed<Expr> {
        let start = self.skip_space();
        let first = self.operand()?;
        let mut rest = Vec::new();
        while let Some((operator, binding)) = self.operator(loosest) {
            rest.push((operator, self.nested(self.spans_lines, |cursor| cursor.operations(binding + 1))?));
        }
        Ok(if rest.is_empty() { first } else { self.node(start, Kind::Operations(first, rest)) })
    }

    fn operator(&mut self, loosest: u8) -> Option<(Operator, u8)> {
        let ahead = self.ahead();
        let (symbol, operator, binding) = OPERATORS.iter().find(|(symbol, ..)| ahead.starts_with(symbol))?;
        (*binding >= loosest && !ahead.starts_with("/*") && self.eat(symbol)).then_some((*operator, *binding))
    }

    fn operand(&mut self) -> Parsed<Expr> {
        let start = self.skip_space();
        for (symbol, kind) in [("-", Kind::Negate as fn(Expr) -> Kind), ("!", Kind::Not)] {
            if self.eat(symbol) {
                let operand = self.nested(self.spans_lines, Self::operand)?;
                return Ok(self.node(start, kind(operand)));
            }
        }
        let term = self.term(start)?;
        let accessors = self.accessors()?;
        Ok(if accessors.is_empty() { term } else { self.access(start, term, accessors) })
    }

    /// Constant steps straight after a name become part of the reference.
    fn access(&self, start: usize, term: Expr, mut accessors: Vec<Accessor>) -> Expr {
        let Kind::Reference(name) = &*term.kind else {
            return self.node(start, Kind::Access(term, accessors));
        };
        let mut place = name.place.clone();
        let constant = |accessor: &Accessor| match accessor {
            Accessor::Attribute(name, end) => Some((TraversalStep::Attribute(name.clone()), end.range.end)),
            Accessor::Index(key) if let Kind::Literal(value) = &*key.kind => {
                Some((TraversalStep::Index(value.clone()), key.place.range.end))
            }
            _ => None,
        };
        let (steps, ends): (Vec<_>, Vec<_>) = accessors.iter().map_while(constant).unzip();
        place.range.end = ends.last().copied().unwrap_or(place.range.end);
        accessors.drain(..steps.len());
        let traversal = Traversal { root: name.root.clone(), steps, place: place.clone() };
        let reference = Expr::new(Kind::Reference(traversal), place);
        if accessors.is_empty() { reference } else { self.node(start, Kind::Access(reference, accessors)) }
    }

    fn accessors(&mut self) -> Parsed<Vec<Accessor>> {
        let mut accessors = Vec::new();
        loop {
            let start = self.at;
            if self.eat_dot() {
                accessors.push(if self.eat("*") {
                    self.attribute_splat(start)?
                } else {
                    self.after_dot(start)?
                });
            } else if self.eat("[") {
                accessors.push(match self.nested(true, Self::index)? {
                    Some(key) => Accessor::Index(Expr { place: self.place(start), ..key }),
                    None => {
                        let place = self.place(start);
                        Accessor::splat(self.nested(self.spans_lines, Self::accessors)?, place)
                    }
                });
            } else {
                return Ok(accessors);
            }
        }
    }

    fn eat_dot(&mut self) -> bool {
        !self.ahead().starts_with("...") && self.eat(".")
    }

    /// The key between brackets, or `None` for `[*]`.
    fn index(&mut self) -> Parsed<Option<Expr>> {
        let key = if self.eat("*") { None } else { Some(self.expression()?) };
        self.expect("]")?;
        Ok(key)
    }

    /// The older splat, `.*`, which takes attributes and nothing in brackets.
    fn attribute_splat(&mut self, start: usize) -> Parsed<Accessor> {
        let (place, mut each) = (self.place(start), Vec::new());
        while self.eat_dot() {
            each.push(self.after_dot(self.at - 1)?);
        }
        Ok(Accessor::splat(each, place))
    }

    fn after_dot(&mut self, start: usize) -> Parsed<Accessor> {
        if !self.ahead().starts_with(|c: char| c.is_ascii_digit()) {
            return Ok(Accessor::Attribute(self.identifier("the name of an attribute")?, self.place(start)));
        }
        let digits = self.skip_space();
        let index = self.number(digits)?;
        if self.text[digits..self.at].contains('.') {
            return Err(self.error(start, "two indices in a row need brackets, as in `[0][1]`"));
        }
        Ok(Accessor::Index(index))
    }

    fn term(&mut self, start: usize) -> Parsed<Expr> {
        let rule = match self.rest().as_bytes() {
            [b'0'..=b'9', ..] => return self.number(start),
            [b'"', ..] => return self.quoted(),
            [b'<', b'<', ..] => return self.heredoc(),
            [b'(', ..] => Self::parenthesized,
            [b'[', ..] => Self::tuple,
            [b'{', ..] => Self::object,
            _ => return self.named(start),
        };
        self.at += 1;
        let kind = self.nested(true, rule)?;
        Ok(self.node(start, kind))
    }

    fn number(&mut self, start: usize) -> Parsed<Expr> {
        loop {
            self.at += match self.rest().as_bytes() {
                [b'0'..=b'9', ..] => 1,
                [b'.' | b'e' | b'E', b'0'..=b'9', ..] => 2,
                [b'e' | b'E', b'+' | b'-', b'0'..=b'9', ..] => 3,
                _ => break,
            };
        }
        match self.text[start..self.at].parse::<Number>() {
            Ok(number) => Ok(self.node(start, Kind::Literal(number.into()))),
            Err(error) => Err(self.error(start, format!("this is {error}"))),
        }
    }

    fn named(&mut self, start: usize) -> Parsed<Expr> {
        let name = self.identifier("an expression")?;
        let kind = match &*name {
            _ if self.ahead().starts_with('(') || self.ahead().starts_with("::") => self.call(&name)?,
            "true" | "false" => Kind::Literal((&*name == "true").into()),
            "null" => Kind::Literal(Value::NULL),
            _ => Kind::Reference(Traversal { root: name, steps: Vec::new(), place: self.place(start) }),
        };
        Ok(self.node(start, kind))
    }

    fn call(&mut self, first_name: &str) -> Parsed<Kind> {
        let mut name = first_name.to_owned();
        while self.eat("::") {
            name.extend(["::", &self.identifier("the name of a function")?]);
        }
        self.expect("(")?;
        self.nested(true, |cursor| {
            let (mut arguments, mut expands) = (Vec::new(), false);
            while !cursor.eat(")") {
                arguments.push(cursor.expression()?);
                expands = cursor.eat("...");
                if !cursor.ahead().starts_with(')') && (expands || !cursor.eat(",")) {
                    return Err(cursor.expected(if expands { "`)` after `...`" } else { "`,` or `)`" }));
                }
            }
            Ok(Kind::Call(Call { name: name.into(), arguments, expands }))
        })
    }

    fn parenthesized(&mut self) -> Parsed<Kind> {
        let inner = self.expression()?;
        self.expect(")")?;
        Ok(Kind::Parenthesized(inner))
    }

    fn tuple(&mut self) -> Parsed<Kind> {
        if self.eat_keyword("for") {
            return self.comprehension("]");
        }
        let mut items = Vec::new();
        while !self.eat("]") {
            items.push(self.expression()?);
            if !self.ahead().starts_with(']') && !self.eat(",") {
                return Err(self.expected("`,` or `]`"));
            }
        }
        Ok(Kind::Tuple(items))
    }

    fn object(&mut self) -> Parsed<Kind> {
        if self.eat_keyword("for") {
            return self.comprehension("}");
        }
        self.spans_lines = false;
        let mut pairs = Vec::new();
        loop {
            self.skip_lines();
            if self.eat("}") {
                return Ok(Kind::Object(pairs));
            }
            let key = self.key()?;
            if !self.eat("=") && !self.eat(":") {
                return Err(self.expected("`=` after the key"));
            }
            pairs.push((key, self.expression()?));
            if !self.ahead().starts_with(['}', '\n']) && !self.eat(",") {
                return Err(self.expected("`,`, a new line or `}`"));
            }
        }
    }

    /// As a key, `null`, `true` and `false` are words like any other.
    fn key(&mut self) -> Parsed<Expr> {
        let start = self.at;
        let key = self.expression()?;
        Ok(match &self.text[start..self.at] {
            word @ ("null" | "true" | "false") => Expr::literal(word.into(), key.place),
            _ => key,
        })
    }

    fn comprehension(&mut self, closing: &str) -> Parsed<Kind> {
        let head = self.loop_head()?;
        self.expect(":")?;
        let (mut key, mut value) = (None, self.expression()?);
        if closing == "}" {
            self.expect("=>")?;
            key = Some(std::mem::replace(&mut value, self.expression()?));
        }
        let groups = key.is_some() && self.eat("...");
        let condition = if self.eat_keyword("if") { Some(self.expression()?) } else { None };
        self.expect(closing)?;
        Ok(Kind::For(For { head, key, value, groups, condition }))
    }

    /// What follows the word `for`.
    pub fn loop_head(&mut self) -> Parsed<Loop> {
        let (mut key, mut value): (Option<Text>, Text) = (None, self.identifier("a name after `for`")?);
        if self.eat(",") {
            key = Some(std::mem::replace(&mut value, self.identifier("a second name")?));
        }
        if !self.eat_keyword("in") {
            return Err(self.expected("`in`"));
        }
        Ok(Loop { key, value, collection: self.expression()? })
    }
}
