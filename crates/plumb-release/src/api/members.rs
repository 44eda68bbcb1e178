//! The rules for one property, method or enum member.

use super::{Flow, Kind, Member, Ty};
use crate::Class;

/// What the rules say of a member.
pub(super) struct Ruling {
    pub class: Class,
    /// Follows the member's noun: "input", "is removed".
    pub says: String,
    pub concerns_unset: bool,
    pub concerns_set: bool,
    /// Generated code changes along with it.
    pub alters_code: bool,
}

impl Ruling {
    pub fn new(class: Class, says: impl Into<String>) -> Self {
        Self { class, says: says.into(), concerns_unset: false, concerns_set: true, alters_code: false }
    }

    pub fn with_code(self) -> Self {
        Self { alters_code: true, ..self }
    }

    fn for_unset(self) -> Self {
        Self { concerns_unset: true, concerns_set: false, ..self }
    }
}

pub(super) fn noun(owner: Kind, member: &Member, flow: Flow) -> &'static str {
    match (owner, &member.ty) {
        (Kind::Enum, _) => "enum member",
        (Kind::Class | Kind::Resource, Ty::Function(_)) => "method",
        _ => flow.noun(),
    }
}

pub(super) fn arrival(member: &Member, flow: Flow) -> Ruling {
    match member.required && flow.includes(Flow::Input) {
        true => Ruling::new(Class::Breaking, "is new and required").for_unset(),
        false => Ruling::new(Class::Added, "is new"),
    }
}

/// Changes in whether it must or may have a value, and in how many.
pub(super) fn presence(old: &Member, new: &Member, flow: Flow) -> Vec<Ruling> {
    let mut rulings = Vec::new();
    if flow.includes(Flow::Input) {
        let strictness = |member: &Member| (member.required, member.required && member.definite);
        if strictness(new) > strictness(old) {
            rulings.push(Ruling::new(Class::Breaking, "is now required").for_unset().with_code());
        } else if strictness(new) < strictness(old) {
            rulings.push(Ruling::new(Class::Widened, "is now optional"));
        }
        match (old.limit.unwrap_or(usize::MAX), new.limit.unwrap_or(usize::MAX)) {
            (was, now) if now < was => {
                rulings.push(Ruling::new(Class::Breaking, format!("now takes at most {now}")))
            }
            (was, now) if now > was => {
                rulings.push(Ruling::new(Class::Widened, format!("now takes more than {was}")))
            }
            _ => {}
        }
    }
    match (flow.includes(Flow::Output), old.definite, new.definite) {
        (true, true, false) => {
            rulings.push(Ruling {
                concerns_unset: true,
                ..Ruling::new(Class::Breaking, "may now be undefined")
            });
        }
        (true, false, true) => rulings.push(Ruling::new(Class::Widened, "now always has a value")),
        _ => {}
    }
    // What is used both ways takes the stricter reading.
    if rulings.iter().any(|ruling| ruling.class == Class::Breaking) {
        rulings.retain(|ruling| ruling.class == Class::Breaking);
    }
    rulings
}

/// The class of a change of type, or `None` if the two mean the same.
pub(super) fn retyping(old: &Ty, new: &Ty, flow: Flow) -> Option<Class> {
    match (old.fits(new), new.fits(old), flow) {
        (true, true, _) => None,
        (false, true, Flow::Output) if takes_more_arguments(old, new) => Some(Class::Added),
        (true, false, Flow::Input) | (false, true, Flow::Output) => Some(Class::Widened),
        _ => Some(Class::Breaking),
    }
}

fn takes_more_arguments(old: &Ty, new: &Ty) -> bool {
    let count = |ty: &Ty| match ty {
        Ty::Function(overloads) => overloads.iter().map(|signature| signature.parameters.len()).sum(),
        _ => 0,
    };
    count(new) > count(old)
}

/// Both types, with as little detail as shows the difference.
pub(super) fn describe_retyping(written: [&Ty; 2], spelt_out: [&Ty; 2]) -> String {
    let forms = [
        written.map(Ty::to_string),
        written.map(|ty| format!("{ty:#}")),
        spelt_out.map(|ty| format!("{ty:#}")),
    ];
    let [old, new] = forms.into_iter().find(|[old, new]| old != new).unwrap_or_default();
    let (old, new) = crate::lines::contrast(&old, &new);
    format!("changes type: `{}` → `{}`", old.concat(), new.concat())
}

pub(super) fn deprecation(old: &Option<String>, new: &Option<String>) -> Option<Ruling> {
    let message = new.as_ref().filter(|_| old.is_none())?;
    let says = ["is deprecated", message.lines().next().unwrap_or_default().trim()].join(": ");
    Some(Ruling::new(Class::Deprecated, says.trim_end_matches([':', ' '])))
}
