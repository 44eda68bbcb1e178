use std::fmt;

use plumb_core::{FailureKind, Result, Text, failure};

/// The only organization of a self-managed backend.
pub const ORGANIZATION: &str = "organization";

const MAX_LENGTH: usize = 100;

/// A stack's name within a backend. Both parts are safe to use in a key.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct StackName {
    project: Text,
    stack: Text,
}

impl StackName {
    pub fn new(project: &str, stack: &str) -> Result<Self> {
        Ok(Self { project: checked("project", project)?, stack: checked("stack", stack)? })
    }

    /// Reads `STACK`, `organization/STACK` or `organization/PROJECT/STACK`.
    pub fn parse(text: &str, current_project: Option<&str>) -> Result<Self> {
        let usage = |failure: plumb_core::Failure| {
            failure
                .with_hint(format!("name it in full, as `{ORGANIZATION}/PROJECT/STACK`"))
                .of_kind(FailureKind::Usage)
        };
        match (&text.split('/').collect::<Vec<_>>()[..], current_project) {
            (&[ORGANIZATION, project, stack], _) | (&[stack] | &[ORGANIZATION, stack], Some(project)) => {
                Self::new(project, stack)
            }
            ([_] | [ORGANIZATION, _], None) => {
                Err(usage(failure!("no project here says which stack `{text}` is")))
            }
            ([_, _] | [_, _, _], _) => {
                Err(usage(failure!("the organization in the stack name `{text}` must be `{ORGANIZATION}`")))
            }
            _ => Err(usage(failure!("the stack name `{text}` has too many parts"))),
        }
    }

    pub fn project(&self) -> &str {
        &self.project
    }

    pub fn stack(&self) -> &str {
        &self.stack
    }

    /// The shortest name that means this stack from within a project.
    pub fn relative_to(&self, current_project: Option<&str>) -> String {
        if current_project == Some(self.project()) { self.stack.to_string() } else { self.to_string() }
    }
}

fn checked(what: &str, name: &str) -> Result<Text> {
    let allowed = |c: char| c.is_ascii_alphanumeric() || "-_.".contains(c);
    if name.len() > MAX_LENGTH || !name.chars().all(allowed) || name.chars().all(|c| c == '.') {
        return Err(failure!("`{name}` is not a valid {what} name")
            .with_hint(format!("use 1 to {MAX_LENGTH} letters, digits, hyphens, underscores and periods")));
    }
    Ok(name.into())
}

/// `organization/PROJECT/STACK`.
impl fmt::Display for StackName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{ORGANIZATION}/{}/{}", self.project, self.stack)
    }
}

#[cfg(test)]
mod tests {
    use super::StackName;

    #[test]
    fn every_form_names_the_same_stack() {
        for text in ["dev", "organization/dev", "organization/demo/dev"] {
            assert_eq!(StackName::parse(text, Some("demo")).unwrap().to_string(), "organization/demo/dev");
        }
    }

    #[test]
    fn no_name_leaves_its_folder() {
        for text in ["", "..", "organization/../dev", "a/b", "organization/a/b/c", "a b", "a\\b"] {
            assert!(StackName::parse(text, Some("demo")).is_err(), "{text}");
        }
    }
}
