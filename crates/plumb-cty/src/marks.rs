use std::ops::{BitOr, BitOrAssign};

use crate::{Path, Step, Value, value::step_into};

/// Labels that follow a value into everything computed from it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Marks(u8);

impl Marks {
    pub const NONE: Self = Self(0);
    /// Never shown.
    pub const SENSITIVE: Self = Self(1);
    /// Never shown or stored.
    pub const EPHEMERAL: Self = Self(2);
    /// Made from a sensitive value whose mark Terraform's language has dropped. It is kept from stores and
    /// views all the same, and changes nothing of what a configuration means.
    pub const CONCEALED: Self = Self(4);
    /// The marks that Terraform's language has, and for which it refuses a value.
    pub const DECLARED: Self = Self(3);
    pub const ALL: Self = Self(7);

    pub fn is_empty(self) -> bool {
        self == Self::NONE
    }

    /// Whether any of `other` is among these.
    pub fn has(self, other: Self) -> bool {
        self.0 & other.0 != 0
    }

    pub fn without(self, other: Self) -> Self {
        Self(self.0 & !other.0)
    }
}

impl BitOr for Marks {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}

impl BitOrAssign for Marks {
    fn bitor_assign(&mut self, other: Self) {
        self.0 |= other.0;
    }
}

impl FromIterator<Marks> for Marks {
    fn from_iter<I: IntoIterator<Item = Marks>>(marks: I) -> Self {
        marks.into_iter().fold(Self::NONE, BitOr::bitor)
    }
}

impl Value {
    /// The marks on the value as a whole.
    pub fn marks(&self) -> Marks {
        self.marks
    }

    /// The marks on the value and on anything inside it.
    pub fn deep_marks(&self) -> Marks {
        self.marks | self.inner_marks
    }

    /// Whether the value as a whole is sensitive.
    pub fn is_sensitive(&self) -> bool {
        self.marks.has(Marks::SENSITIVE)
    }

    pub fn contains_sensitive(&self) -> bool {
        self.deep_marks().has(Marks::SENSITIVE)
    }

    pub fn contains_ephemeral(&self) -> bool {
        self.deep_marks().has(Marks::EPHEMERAL)
    }

    /// Adds marks to the value as a whole.
    pub fn marked(mut self, marks: Marks) -> Self {
        self.marks |= marks;
        self
    }

    /// Takes `marks` off the value as a whole, and leaves those inside it.
    pub fn without_marks(mut self, marks: Marks) -> Self {
        self.marks = self.marks.without(marks);
        self
    }

    /// Takes `marks` off at every depth.
    pub fn without_marks_deep(&self, marks: Marks) -> Self {
        if !self.inner_marks.has(marks) {
            return self.clone().without_marks(marks);
        }
        self.map_members(|_, member| member.without_marks_deep(marks)).without_marks(marks)
    }

    /// The value with `new` in place of `old`, at every depth.
    pub fn remarked(&self, old: Marks, new: Marks) -> Self {
        let value = match self.inner_marks.has(old) {
            true => self.map_members(|_, member| member.remarked(old, new)),
            false => self.clone(),
        };
        if self.marks.has(old) { value.without_marks(old).marked(new) } else { value }
    }

    /// The value, sensitive wherever it is concealed.
    pub fn concealed_as_sensitive(&self) -> Self {
        self.remarked(Marks::CONCEALED, Marks::SENSITIVE)
    }

    /// The value with no mark at any depth. This exposes secrets.
    pub fn unmarked_deep(&self) -> Self {
        self.without_marks_deep(Marks::ALL)
    }

    /// Each place that bears one of `marks`, outermost first.
    pub fn marked_paths(&self, marks: Marks) -> Vec<Path> {
        let mut found = Vec::new();
        self.find_marks(marks, &mut Vec::new(), &mut found);
        found
    }

    fn find_marks(&self, marks: Marks, here: &mut Vec<Step>, found: &mut Vec<Path>) {
        if self.marks.has(marks) {
            found.push(Path(here.clone()));
        }
        if !self.inner_marks.has(marks) {
            return;
        }
        let indices = (0..self.as_items().map_or(0, <[_]>::len)).map(Step::Index);
        let keys = self.as_entries().into_iter().flatten().map(|(key, _)| step_into(&self.ty, key));
        for (step, member) in indices.chain(keys).zip(self.members()) {
            here.push(step);
            member.find_marks(marks, here, found);
            here.pop();
        }
    }

    /// Adds `marks` at a path. A path that leads nowhere changes nothing.
    pub fn marked_at(&self, path: &[Step], marks: Marks) -> Self {
        let Some((first, rest)) = path.split_first() else {
            return self.clone().marked(marks);
        };
        self.map_members(|step, member| match (&step, first) {
            (Step::Attribute(a) | Step::Key(a), Step::Attribute(b) | Step::Key(b)) if a == b => {
                member.marked_at(rest, marks)
            }
            _ if step == *first => member.marked_at(rest, marks),
            _ => member.clone(),
        })
    }

    /// Adds the marks that `model` has at the same paths.
    pub fn marked_like(&self, model: &Value) -> Self {
        if model.inner_marks.is_empty() {
            return self.clone().marked(model.marks);
        }
        let marked = self.map_members(|step, member| {
            model.at(&[step]).map_or_else(|| member.clone(), |model| member.marked_like(model))
        });
        marked.marked(model.marks)
    }
}
