use std::{collections::HashMap, sync::Arc};

/// The variables that credentials and endpoints come from. By default, the process's own.
#[derive(Clone, Default)]
pub struct Environment(Option<Arc<HashMap<String, String>>>);

impl Environment {
    /// These variables, in place of the process's. A cloud's own crate, if it comes to that, still reads those.
    pub fn of(variables: impl IntoIterator<Item = (String, String)>) -> Self {
        Self(Some(Arc::new(variables.into_iter().collect())))
    }

    /// The first of these variables that is set and not empty.
    pub fn get(&self, names: &[&str]) -> Option<String> {
        let value = |name: &&str| match &self.0 {
            Some(variables) => variables.get(*name).cloned(),
            None => std::env::var(name).ok(),
        };
        names.iter().filter_map(value).find(|value| !value.is_empty())
    }
}
