//! The addresses by which Terraform names modules and resources.

use std::{fmt, str::FromStr};

use plumb_core::{Failure, Result, Text, Value, failure};

use crate::token::Mode;

/// Tells apart the instances of one block. `0`, `"0"` and none are three different keys.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum InstanceKey {
    #[default]
    None,
    Index(u64),
    Name(Text),
}

/// One instance of one module call.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ModuleStep {
    pub name: Text,
    pub key: InstanceKey,
}

/// The calls that lead to a module instance: `module.net["a"].module.zone[0]`. Empty for the root.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ModulePath(pub Vec<ModuleStep>);

/// One instance of a resource: `module.net["a"].aws_subnet.private[0]`.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Address {
    pub module: ModulePath,
    pub mode: Mode,
    pub ty: Text,
    pub name: Text,
    pub key: InstanceKey,
}

/// A module or a resource. Where its last key is left out, it stands for every instance.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Target {
    Module(ModulePath),
    Resource(Address),
}

/// One word of an address, with the key that follows it.
pub type Word = (Text, InstanceKey);

impl InstanceKey {
    pub fn is_none(&self) -> bool {
        *self == Self::None
    }

    /// The key that a state's `index_key` stands for.
    pub fn from_value(value: &Value) -> Option<Self> {
        match value {
            Value::Null => Some(Self::None),
            Value::Number(number) => number.as_i64().and_then(|index| index.try_into().ok()).map(Self::Index),
            Value::String(name) => Some(Self::Name(name.clone())),
            _ => None,
        }
    }

    pub fn to_value(&self) -> Value {
        match self {
            Self::None => Value::Null,
            Self::Index(index) => (*index).into(),
            Self::Name(name) => name.clone().into(),
        }
    }

    /// Whether this key, as a user typed it, selects `other`.
    fn covers(&self, other: &Self) -> bool {
        self.is_none() || self == other
    }
}

impl ModulePath {
    pub fn is_root(&self) -> bool {
        self.0.is_empty()
    }

    pub fn child(&self, name: Text, key: InstanceKey) -> Self {
        Self(self.0.iter().cloned().chain([ModuleStep { name, key }]).collect())
    }

    pub fn parent(&self) -> Option<Self> {
        self.0.split_last().map(|(_, steps)| Self(steps.to_vec()))
    }

    /// The calls alone, as the configuration has them.
    pub fn without_keys(&self) -> Self {
        let unkeyed = |step: &ModuleStep| ModuleStep { name: step.name.clone(), key: InstanceKey::None };
        Self(self.0.iter().map(unkeyed).collect())
    }

    /// What the addresses inside this module start with: nothing, or the path and a dot.
    pub fn prefix(&self) -> String {
        if self.is_root() { String::new() } else { format!("{self}.") }
    }

    /// Takes the leading `module.NAME` pairs from `words`.
    pub(crate) fn split_from(mut words: &[Word]) -> (Self, &[Word]) {
        let mut steps = Vec::new();
        while let [(keyword, InstanceKey::None), (name, key), rest @ ..] = words
            && &**keyword == "module"
        {
            steps.push(ModuleStep { name: name.clone(), key: key.clone() });
            words = rest;
        }
        (Self(steps), words)
    }
}

impl Address {
    /// The block that this is an instance of, with no keys: `module.net.aws_subnet.private`.
    pub fn block(&self) -> Text {
        let block = Self { module: self.module.without_keys(), key: InstanceKey::None, ..self.clone() };
        block.to_string().into()
    }

    pub fn with_key(&self, key: InstanceKey) -> Self {
        Self { key, ..self.clone() }
    }
}

impl Target {
    /// `None` if the words name neither a module nor a resource.
    pub fn from_words(words: &[Word]) -> Option<Self> {
        let (module, rest) = ModulePath::split_from(words);
        let (mode, rest) = match rest {
            [] => return (!module.is_root()).then_some(Self::Module(module)),
            [(word, InstanceKey::None), rest @ ..] if &**word == "data" => (Mode::Data, rest),
            [(word, InstanceKey::None), rest @ ..] if &**word == "ephemeral" => (Mode::Ephemeral, rest),
            _ => (Mode::Managed, rest),
        };
        let [(ty, InstanceKey::None), (name, key)] = rest else { return None };
        Some(Self::Resource(Address { module, mode, ty: ty.clone(), name: name.clone(), key: key.clone() }))
    }

    pub fn module(&self) -> &ModulePath {
        match self {
            Self::Module(module) | Self::Resource(Address { module, .. }) => module,
        }
    }

    /// The address with no keys.
    pub fn block(&self) -> Text {
        match self {
            Self::Module(module) => module.without_keys().to_string().into(),
            Self::Resource(address) => address.block(),
        }
    }

    /// Whether `address` is, or lies in, what this names. Any key that is left out matches all.
    pub fn contains(&self, address: &Address) -> bool {
        let (mine, theirs) = (&self.module().0, &address.module.0);
        let on_path = mine.len() <= theirs.len()
            && mine.iter().zip(theirs).all(|(a, b)| a.name == b.name && a.key.covers(&b.key));
        match self {
            Self::Module(_) => on_path,
            Self::Resource(own) => {
                on_path
                    && mine.len() == theirs.len()
                    && (own.mode, &own.ty, &own.name) == (address.mode, &address.ty, &address.name)
                    && own.key.covers(&address.key)
            }
        }
    }
}

/// Splits an address at the dots that are outside its keys.
pub(crate) fn words(mut text: &str) -> Option<Vec<Word>> {
    let mut words = Vec::new();
    loop {
        let end = text.find(['.', '[']).unwrap_or(text.len());
        let (name, mut rest) = text.split_at(end);
        if name.is_empty()
            || name.contains(|c: char| c.is_ascii() && !c.is_alphanumeric() && c != '_' && c != '-')
        {
            return None;
        }
        let mut key = InstanceKey::None;
        if let Some(inside) = rest.strip_prefix('[') {
            (key, rest) = bracketed_key(inside)?;
        }
        words.push((name.into(), key));
        if rest.is_empty() {
            return Some(words);
        }
        text = rest.strip_prefix('.')?;
    }
}

/// Reads a key and its closing bracket.
fn bracketed_key(text: &str) -> Option<(InstanceKey, &str)> {
    let Some(quoted) = text.strip_prefix('"') else {
        let (digits, rest) = text.split_once(']')?;
        return Some((InstanceKey::Index(digits.parse().ok()?), rest));
    };
    let mut name = String::new();
    let mut rest = quoted;
    loop {
        if rest.starts_with("$${") || rest.starts_with("%%{") {
            rest = &rest[1..];
        }
        let mut chars = rest.chars();
        match chars.next()? {
            '"' => return Some((InstanceKey::Name(name.into()), chars.as_str().strip_prefix(']')?)),
            '\\' => name.push(escaped(&mut chars)?),
            plain => name.push(plain),
        }
        rest = chars.as_str();
    }
}

fn escaped(chars: &mut std::str::Chars<'_>) -> Option<char> {
    let digits = match chars.next()? {
        'n' => return Some('\n'),
        'r' => return Some('\r'),
        't' => return Some('\t'),
        literal @ ('"' | '\\') => return Some(literal),
        'u' => 4,
        'U' => 8,
        _ => return None,
    };
    char::from_u32(u32::from_str_radix(&chars.take(digits).collect::<String>(), 16).ok()?)
}

fn invalid(text: &str, what: &str) -> Failure {
    failure!("`{text}` is not the address of {what}")
        .with_hint(r#"addresses look like `module.net.aws_subnet.private["a"]`; quote them for the shell"#)
}

impl FromStr for Target {
    type Err = Failure;

    fn from_str(text: &str) -> Result<Self> {
        words(text)
            .and_then(|words| Self::from_words(&words))
            .ok_or_else(|| invalid(text, "a resource or a module"))
    }
}

impl FromStr for Address {
    type Err = Failure;

    fn from_str(text: &str) -> Result<Self> {
        match text.parse() {
            Ok(Target::Resource(address)) => Ok(address),
            _ => Err(invalid(text, "a resource")),
        }
    }
}

impl FromStr for ModulePath {
    type Err = Failure;

    fn from_str(text: &str) -> Result<Self> {
        match text.parse() {
            Ok(Target::Module(path)) => Ok(path),
            _ if text.is_empty() => Ok(Self::default()),
            _ => Err(invalid(text, "a module")),
        }
    }
}

/// With its brackets, and quoted as HCL would read it back.
impl fmt::Display for InstanceKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let name = match self {
            Self::None => return Ok(()),
            Self::Index(index) => return write!(f, "[{index}]"),
            Self::Name(name) => name,
        };
        f.write_str("[\"")?;
        for (at, c) in name.char_indices() {
            match c {
                '\n' | '\r' | '\t' | '"' | '\\' => write!(f, "{}", c.escape_default())?,
                '$' | '%' if name[at + 1..].starts_with('{') => write!(f, "{c}{c}")?,
                _ if c.is_control() || (c.is_whitespace() && c != ' ') => {
                    write!(f, "\\u{:04x}", u32::from(c))?
                }
                _ => write!(f, "{c}")?,
            }
        }
        f.write_str("\"]")
    }
}

impl fmt::Display for ModulePath {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (position, ModuleStep { name, key }) in self.0.iter().enumerate() {
            write!(f, "{}module.{name}{key}", if position == 0 { "" } else { "." })?;
        }
        Ok(())
    }
}

impl fmt::Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mode = match self.mode {
            Mode::Managed => "",
            Mode::Data => "data.",
            Mode::Ephemeral => "ephemeral.",
        };
        write!(f, "{}{mode}{}.{}{}", self.module.prefix(), self.ty, self.name, self.key)
    }
}

impl fmt::Display for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Module(path) => path.fmt(f),
            Self::Resource(address) => address.fmt(f),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn awkward_keys_come_back() {
        for name in
            ["", "0", "a.b", "a::b", "say \"hi\"", "back\\slash", "größe", "[1]", "${x}", "$${", "\u{1b}\n"]
        {
            let key = InstanceKey::Name(name.into());
            let module = ModulePath::default().child("m".into(), key.clone());
            let address = Address { module, mode: Mode::Data, ty: "t".into(), name: "n".into(), key };
            assert_eq!(address.to_string().parse::<Address>().unwrap(), address);
            assert_eq!(&*address.block(), "module.m.data.t.n");
        }
    }

    #[test]
    fn a_missing_key_selects_every_instance() {
        let address: Address = r#"module.a["x"].t.n[1]"#.parse().unwrap();
        let selects = |target: &str| target.parse::<Target>().unwrap().contains(&address);
        assert!(selects("module.a") && selects(r#"module.a["x"].t.n"#) && selects("module.a.t.n[1]"));
        assert!(!selects("module.a[0]") && !selects("t.n") && !selects(r#"module.a.t.n["1"]"#));
    }

    #[test]
    fn nonsense_is_not_an_address() {
        for text in ["", "a", "a.b.c", "a[0].b", "a.b[", "a.b[x]", "a.b[0][1]", "module", "a. b"] {
            assert!(text.parse::<Target>().is_err(), "{text}");
        }
    }
}
