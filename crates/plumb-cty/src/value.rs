use std::{borrow::Cow, collections::BTreeMap, fmt, sync::Arc};

use plumb_core::{Number, Refinements, Text, Type};
use unicode_normalization::{IsNormalized, UnicodeNormalization, is_nfc_quick};

use crate::{Marks, Real, Step, TypeExt, set};

/// The members of a map or the attributes of an object.
pub type Entries = BTreeMap<Text, Value>;

/// A typed value. Cloning shares it, and asking whether it holds a mark or an unknown costs nothing.
///
/// The `as_*` accessors and [`Value::data`] look through marks: whoever uses them passes the marks on.
/// `Debug` and `Display` never show a marked value. `==` is exact, types and marks included; the
/// language's equality is [`Value::equals`].
#[derive(Clone)]
pub struct Value {
    pub(crate) ty: Type,
    pub(crate) data: Data,
    pub(crate) marks: Marks,
    /// The marks of everything inside.
    pub(crate) inner_marks: Marks,
    wholly_known: bool,
    depth: u8,
    /// A number's precision (see [`Real`]), or a container's [`Value::size`].
    measure: u32,
}

/// A value's content. Its type tells a list from a set or tuple, and a map from an object.
#[derive(Clone, PartialEq)]
pub enum Data {
    Null,
    Unknown(Option<Arc<Refinements>>),
    Bool(bool),
    Number(Number),
    String(Text),
    Items(Arc<[Value]>),
    Entries(Arc<Entries>),
}

/// The form (NFC) in which the language holds all text.
pub fn normalize(text: &str) -> Cow<'_, str> {
    if text.is_ascii() || is_nfc_quick(text.chars()) == IsNormalized::Yes {
        text.into()
    } else {
        text.nfc().collect::<String>().into()
    }
}

fn normalize_text(text: Text) -> Text {
    match normalize(&text) {
        Cow::Borrowed(_) => text,
        Cow::Owned(changed) => changed.into(),
    }
}

impl Value {
    /// The literal `null`, which has no type yet.
    pub const NULL: Self = Self::leaf(Type::Dynamic, Data::Null);
    /// An unknown whose type is unknown too.
    pub const DYNAMIC: Self = Self::leaf(Type::Dynamic, Data::Unknown(None));

    /// What each part of a value counts for in [`Value::size`]: about the memory that it takes.
    pub const PART_SIZE: usize = 64;

    const fn leaf(ty: Type, data: Data) -> Self {
        let wholly_known = !matches!(data, Data::Unknown(_));
        let (marks, inner_marks) = (Marks::NONE, Marks::NONE);
        Self { ty, data, marks, inner_marks, wholly_known, depth: 0, measure: Real::FULL_PRECISION as u32 }
    }

    /// The caller vouches that `data` has the type `ty`.
    pub(crate) fn container(ty: Type, data: Data) -> Self {
        let mut value = Self::leaf(ty, data);
        let (mut marks, mut known, mut depth) = (Marks::NONE, true, 0);
        let keys = value.as_entries().into_iter().flat_map(Entries::keys);
        let mut size = keys.fold(Self::PART_SIZE, |size, key| size.saturating_add(key.len()));
        for member in value.members() {
            size = size.saturating_add(member.size());
            marks |= member.deep_marks();
            known &= member.wholly_known;
            depth = member.depth.max(depth);
        }
        (value.inner_marks, value.wholly_known, value.depth) = (marks, known, depth.saturating_add(1));
        value.measure = size.try_into().unwrap_or(u32::MAX);
        value
    }

    pub fn null(ty: Type) -> Self {
        Self::leaf(ty, Data::Null)
    }

    pub fn unknown(ty: Type) -> Self {
        Self::leaf(ty, Data::Unknown(None))
    }

    /// An unknown that will not be null.
    pub fn unknown_not_null(ty: Type) -> Self {
        Self::refined(ty, Refinements { not_null: true, ..Refinements::default() })
    }

    /// An unknown of which something is known. If that leaves one possible value, it is that value.
    pub fn refined(ty: Type, refinements: Refinements) -> Self {
        if ty.is_dynamic() || refinements == Refinements::default() {
            return Self::unknown(ty);
        }
        only_possibility(&ty, &refinements)
            .unwrap_or_else(|| Self::leaf(ty, Data::Unknown(Some(refinements.into()))))
    }

    pub fn string(text: impl Into<Text>) -> Self {
        Self::leaf(Type::String, Data::String(normalize_text(text.into())))
    }

    pub fn number(number: impl Into<Number>) -> Self {
        Self::leaf(Type::Number, Data::Number(number.into()))
    }

    /// A list of `items`, which all have one type. `element` is used where they do not tell it.
    pub fn list(element: Type, items: impl IntoIterator<Item = Value>) -> Self {
        let mut items: Vec<Value> = items.into_iter().collect();
        Self::container(Type::list(share_type(element, items.iter_mut())), Data::Items(items.into()))
    }

    /// A set, in the order that `for` visits it. The marks of members move to the set as a whole.
    pub fn set(element: Type, items: impl IntoIterator<Item = Value>) -> Self {
        let mut marks = Marks::NONE;
        let unmarked = items.into_iter().map(|item| {
            marks |= item.deep_marks();
            item.unmarked_deep()
        });
        let mut items = set::arrange(unmarked.collect());
        Self::container(Type::set(share_type(element, items.iter_mut())), Data::Items(items.into()))
            .marked(marks)
    }

    pub fn tuple(items: impl IntoIterator<Item = Value>) -> Self {
        let items: Arc<[Value]> = items.into_iter().collect();
        Self::container(Type::tuple(items.iter().map(|item| item.ty.clone())), Data::Items(items))
    }

    /// A map of values that all have one type. `element` is used where they do not tell it.
    pub fn map<K: Into<Text>>(element: Type, entries: impl IntoIterator<Item = (K, Value)>) -> Self {
        let mut entries = collect_entries(entries);
        Self::container(Type::map(share_type(element, entries.values_mut())), Data::Entries(entries.into()))
    }

    /// Of attributes with one name, the last wins.
    pub fn object<K: Into<Text>>(attributes: impl IntoIterator<Item = (K, Value)>) -> Self {
        Self::object_like(&Type::Dynamic, attributes)
    }

    /// An object that shares `model` as its type if that is the type it has, which saves memory and
    /// makes later comparisons of types immediate.
    pub fn object_like<K: Into<Text>>(
        model: &Type,
        attributes: impl IntoIterator<Item = (K, Value)>,
    ) -> Self {
        let entries = collect_entries(attributes);
        let types = || entries.iter().map(|(name, value)| (name, &value.ty));
        let ty = match model {
            Type::Object(object) if object.optional.is_empty() && types().eq(&object.attributes) => {
                model.clone()
            }
            _ => Type::object(types().map(|(name, ty)| (name.clone(), ty.clone()))),
        };
        Self::container(ty, Data::Entries(entries.into()))
    }

    /// A list, set or tuple, whichever `model` is.
    pub fn sequence_like(model: &Type, items: impl IntoIterator<Item = Value>) -> Self {
        match model {
            Type::List(element) => Self::list((**element).clone(), items),
            Type::Set(element) => Self::set((**element).clone(), items),
            _ => Self::tuple(items),
        }
    }

    /// A map or object, whichever `model` is.
    pub fn mapping_like<K: Into<Text>>(model: &Type, entries: impl IntoIterator<Item = (K, Value)>) -> Self {
        match model {
            Type::Map(element) => Self::map((**element).clone(), entries),
            _ => Self::object_like(model, entries),
        }
    }

    pub fn ty(&self) -> &Type {
        &self.ty
    }

    pub fn data(&self) -> &Data {
        &self.data
    }

    /// Whether it is known to be null.
    pub fn is_null(&self) -> bool {
        matches!(self.data, Data::Null)
    }

    /// Whether the outermost level is known.
    pub fn is_known(&self) -> bool {
        !matches!(self.data, Data::Unknown(_))
    }

    pub fn is_wholly_known(&self) -> bool {
        self.wholly_known
    }

    /// Whether it is certain not to be null, known or not.
    pub fn is_never_null(&self) -> bool {
        if self.is_known() { !self.is_null() } else { self.refinements().is_some_and(|known| known.not_null) }
    }

    /// How many containers deep it is.
    pub fn depth(&self) -> usize {
        self.depth.into()
    }

    /// The bytes that it would take if nothing in it were shared, up to 4 GiB. Walking it costs as much.
    pub fn size(&self) -> usize {
        match &self.data {
            Data::Items(_) | Data::Entries(_) => self.measure as usize,
            Data::String(text) => Self::PART_SIZE + text.len(),
            _ => Self::PART_SIZE,
        }
    }

    pub fn refinements(&self) -> Option<&Refinements> {
        if let Data::Unknown(refinements) = &self.data { refinements.as_deref() } else { None }
    }

    pub fn as_bool(&self) -> Option<bool> {
        if let Data::Bool(value) = self.data { Some(value) } else { None }
    }

    pub fn as_number(&self) -> Option<&Number> {
        if let Data::Number(number) = &self.data { Some(number) } else { None }
    }

    pub fn as_i64(&self) -> Option<i64> {
        self.as_number()?.as_i64()
    }

    /// The number, for arithmetic.
    pub fn as_real(&self) -> Option<Real> {
        Some(Real { number: self.as_number()?.clone(), precision: self.measure as u16 })
    }

    pub fn as_text(&self) -> Option<&Text> {
        if let Data::String(text) = &self.data { Some(text) } else { None }
    }

    pub fn as_str(&self) -> Option<&str> {
        self.as_text().map(|text| &**text)
    }

    /// The members of a list, set or tuple.
    pub fn as_items(&self) -> Option<&[Value]> {
        if let Data::Items(items) = &self.data { Some(items) } else { None }
    }

    /// The members of a map or object.
    pub fn as_entries(&self) -> Option<&Entries> {
        if let Data::Entries(entries) = &self.data { Some(entries) } else { None }
    }

    /// A member of a map or object, without the marks of the whole.
    pub fn get(&self, name: &str) -> Option<&Value> {
        self.as_entries()?.get(name)
    }

    /// What lies at a path, without the marks of what surrounds it.
    pub fn at(&self, path: &[Step]) -> Option<&Value> {
        path.iter().try_fold(self, |value, step| match step {
            Step::Attribute(name) | Step::Key(name) => value.get(name),
            Step::Index(index) => value.as_items()?.get(*index),
        })
    }

    /// The values directly inside.
    pub fn members(&self) -> impl Iterator<Item = &Value> + Clone {
        self.as_items()
            .unwrap_or_default()
            .iter()
            .chain(self.as_entries().into_iter().flat_map(Entries::values))
    }

    /// The keys and values that `for` visits: a set's members are their own keys.
    pub fn pairs(&self) -> impl Iterator<Item = (Value, &Value)> {
        let is_set = matches!(self.ty, Type::Set(_));
        let items = self.as_items().unwrap_or_default().iter().enumerate();
        let entries = self.as_entries().into_iter().flatten();
        items
            .map(move |(index, item)| (if is_set { item.clone() } else { index.into() }, item))
            .chain(entries.map(|(key, value)| (Self::leaf(Type::String, Data::String(key.clone())), value)))
    }

    /// The least and greatest number of members. Unknown members of a set may prove to be equal.
    pub fn length_range(&self) -> (usize, Option<usize>) {
        match (&self.data, &self.ty) {
            (Data::Items(items), Type::Set(_)) if !self.wholly_known => (1, Some(items.len())),
            (Data::Items(items), _) => (items.len(), Some(items.len())),
            (Data::Entries(entries), _) => (entries.len(), Some(entries.len())),
            (_, Type::Tuple(elements)) => (elements.len(), Some(elements.len())),
            (_, Type::Object(object)) => (object.attributes.len(), Some(object.attributes.len())),
            _ => self.refinements().map_or((0, None), |known| (known.min_length, known.max_length)),
        }
    }

    /// The number of members, if that is certain.
    pub fn known_length(&self) -> Option<usize> {
        let (least, most) = self.length_range();
        most.filter(|most| *most == least)
    }

    /// The same container with each member replaced. Other values come back as they are.
    pub fn map_members(&self, mut change: impl FnMut(Step, &Value) -> Value) -> Value {
        let changed = match &self.data {
            Data::Items(items) => Self::sequence_like(
                &self.ty,
                items.iter().enumerate().map(|(index, item)| change(Step::Index(index), item)),
            ),
            Data::Entries(entries) => Self::mapping_like(
                &self.ty,
                entries.iter().map(|(key, value)| (key.clone(), change(step_into(&self.ty, key), value))),
            ),
            _ => return self.clone(),
        };
        changed.marked(self.marks)
    }

    /// The value with a null in place of each unknown.
    pub fn unknown_as_null(&self) -> Value {
        match self.data {
            _ if self.wholly_known => self.clone(),
            Data::Unknown(_) => Self::null(self.ty.clone()).marked(self.marks),
            _ => self.map_members(|_, member| member.unknown_as_null()),
        }
    }
}

pub(crate) fn step_into(mapping: &Type, key: &Text) -> Step {
    if matches!(mapping, Type::Map(_)) { Step::Key(key.clone()) } else { Step::Attribute(key.clone()) }
}

fn collect_entries<K: Into<Text>>(entries: impl IntoIterator<Item = (K, Value)>) -> Entries {
    entries.into_iter().map(|(key, value)| (normalize_text(key.into()), value)).collect()
}

/// The type of a collection's members, which those that have none yet (nulls and unknowns) take on.
fn share_type<'a>(fallback: Type, members: impl Iterator<Item = &'a mut Value>) -> Type {
    let (mut shared, mut untyped) = (None, Vec::new());
    for member in members {
        if member.ty.is_dynamic() {
            untyped.push(member);
        } else {
            shared.get_or_insert_with(|| member.ty.clone());
        }
    }
    let shared = shared.unwrap_or(fallback);
    untyped.into_iter().for_each(|member| member.ty = shared.clone());
    shared
}

/// A longer list of unknowns stays one unknown, so that a few bytes cannot ask for much memory.
const LONGEST_EXPANDED_LIST: usize = 100_000;

fn only_possibility(ty: &Type, known: &Refinements) -> Option<Value> {
    let length = known.max_length.filter(|most| *most == known.min_length);
    let unknowns = |element: &Type, count| std::iter::repeat_n(Value::unknown(element.clone()), count);
    match (ty, length, &known.lower) {
        _ if !known.not_null => None,
        (Type::Number, _, Some(lower)) if lower.inclusive && known.lower == known.upper => {
            Some(Value::number(lower.number.clone()))
        }
        (Type::List(element), Some(count @ 0..=LONGEST_EXPANDED_LIST), _)
        | (Type::Set(element), Some(count @ 0..=1), _) => {
            Some(Value::sequence_like(ty, unknowns(element, count)))
        }
        (Type::Map(_), Some(0), _) => Some(Value::mapping_like(ty, Entries::new())),
        _ => None,
    }
}

impl Default for Value {
    fn default() -> Self {
        Self::NULL
    }
}

impl PartialEq for Value {
    fn eq(&self, other: &Self) -> bool {
        self.marks == other.marks && self.data == other.data && self.ty == other.ty
    }
}

impl From<bool> for Value {
    fn from(value: bool) -> Self {
        Self::leaf(Type::Bool, Data::Bool(value))
    }
}

impl From<Real> for Value {
    fn from(real: Real) -> Self {
        Self { measure: real.precision.into(), ..Self::number(real.number) }
    }
}

impl From<Number> for Value {
    fn from(number: Number) -> Self {
        Self::number(number)
    }
}

impl From<i64> for Value {
    fn from(integer: i64) -> Self {
        Real::from(integer).into()
    }
}

impl From<usize> for Value {
    fn from(count: usize) -> Self {
        (count as i64).into()
    }
}

impl From<&str> for Value {
    fn from(text: &str) -> Self {
        Self::string(text)
    }
}

impl From<String> for Value {
    fn from(text: String) -> Self {
        Self::string(text)
    }
}

impl From<Text> for Value {
    fn from(text: Text) -> Self {
        Self::string(text)
    }
}

/// JSON on one line, with `[secret]` and `[unknown]` in place of those.
impl fmt::Display for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let masked = |value: &plumb_core::Value| {
            matches!(value, plumb_core::Value::Ephemeral(_)).then(|| "[ephemeral]".into())
        };
        fmt::Display::fmt(&crate::to_core_plain(&self.concealed_as_sensitive()).rewrite(masked), f)
    }
}

impl fmt::Debug for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{self} ({})", self.ty.describe())
    }
}
