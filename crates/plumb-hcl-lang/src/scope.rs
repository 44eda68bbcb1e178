use std::{path::PathBuf, sync::Arc};

use plumb_core::{Problem, Result, failure};
use plumb_cty::{Entries, Function, Value};

use crate::{ProviderCall, Traversal};

/// What the names in an expression stand for.
pub trait Scope {
    /// The value of the leading part of a reference, and how many of its steps that took: for
    /// `var.zones[0]`, the variable and 1. The evaluator applies the remaining steps. A problem with no
    /// place is put at the reference.
    fn resolve(&self, reference: &Traversal) -> Result<(Value, usize), Problem>;

    fn environment(&self) -> &Environment;

    /// The signature of a provider's function.
    fn provider_function(&self, _call: &ProviderCall) -> Result<Arc<Function>> {
        Err(failure!("providers' functions are not available here"))
    }

    /// The arguments have no marks, and fit the signature.
    fn call_provider_function(&self, _call: &ProviderCall, _arguments: Vec<Value>) -> Result<Value> {
        Err(failure!("providers' functions are not available here"))
    }
}

/// What functions know of the run.
#[derive(Clone, Debug)]
pub struct Environment {
    /// The absolute path of the root module, which relative paths start from.
    pub root: PathBuf,
    /// While planning, `timestamp`, `uuid` and `bcrypt` are unknown.
    pub planning: bool,
    /// The result of `plantimestamp`, which must be the same in a preview and its update.
    pub plan_time: jiff::Timestamp,
}

impl Environment {
    pub fn new(root: impl Into<PathBuf>, planning: bool) -> Self {
        Self { root: root.into(), planning, plan_time: jiff::Timestamp::now() }
    }
}

/// A scope of plain names, as a template has.
#[derive(Clone, Debug)]
pub struct Variables {
    pub values: Entries,
    pub environment: Environment,
}

impl Scope for Variables {
    fn resolve(&self, reference: &Traversal) -> Result<(Value, usize), Problem> {
        let Some(value) = self.values.get(&reference.root) else {
            let problem = Problem::error(format!("there is no variable named `{}`", reference.root));
            return Err(problem.suggesting(&reference.root, self.values.keys().map(|name| &**name)));
        };
        Ok((value.clone(), 0))
    }

    fn environment(&self) -> &Environment {
        &self.environment
    }
}
