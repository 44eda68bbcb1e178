//! The values of the root module's variables, from wherever a user can give them.

use std::{
    collections::HashMap,
    path::{Path, PathBuf},
};

use plumb_core::{Config, Problem, Result, Severity, Source, Text};
use plumb_cty::{Marks, Value};
use plumb_hcl_lang::{Attribute, evaluate_constant, parse_expression, parse_file};

use crate::config::{Item, Module, Variable, file_names, read_source};

/// A `-var` or a `-var-file` option. The last to give a variable wins.
#[derive(Clone)]
pub enum Assignment {
    Text { name: String, value: String },
    File(PathBuf),
}

/// A value for a variable, not yet converted to its type.
#[derive(Clone)]
pub(crate) struct Input {
    pub value: Value,
    /// Where it was given, as in "the value from ...".
    pub origin: String,
}

/// What one source says of a variable. Only the winning one is read.
enum Given {
    Text(String, Marks),
    Written(Attribute),
    Value(Value),
}

struct Gathering<'a> {
    module: &'a Module,
    given: HashMap<Text, (Given, String)>,
    problems: &'a mut Vec<Problem>,
}

/// From weakest to strongest: the environment, the folder's files, the stack's settings, the options.
pub(crate) fn gather(
    root: &Path,
    module: &Module,
    (project, config): (&str, &Config),
    assignments: &[Assignment],
    problems: &mut Vec<Problem>,
) -> Result<HashMap<Text, Input>> {
    let mut gathering = Gathering { module, given: HashMap::new(), problems };
    for name in module.names("var.") {
        if let Ok(text) = std::env::var(format!("TF_VAR_{name}")) {
            gathering.given.insert(name.into(), (Given::Text(text, Marks::NONE), format!("`TF_VAR_{name}`")));
        }
    }
    let names = file_names(root)?;
    let fixed = ["terraform.tfvars", "terraform.tfvars.json"].into_iter().filter_map(|name| names.get(name));
    let automatic = names.iter().filter(|name| name.trim_end_matches(".json").ends_with(".auto.tfvars"));
    for name in fixed.chain(automatic) {
        gathering.file(&root.join(name), Path::new(name))?;
    }
    for (key, setting) in &config.0 {
        if let Some(name) = key.strip_prefix(project).and_then(|rest| rest.strip_prefix(':')) {
            gathering.add(
                name,
                from_setting(setting)?,
                format!("the stack's setting `{name}`"),
                Problem::warning,
            );
        }
    }
    for assignment in assignments {
        match assignment {
            Assignment::File(path) => gathering.file(path, path)?,
            Assignment::Text { name, value } => {
                gathering.add(name, Given::Text(value.clone(), Marks::NONE), "`-var`".into(), Problem::error);
            }
        }
    }
    Ok(gathering.read())
}

/// A variable that needs a value and is given none.
pub struct Question {
    pub name: Text,
    pub description: Option<Text>,
    /// Whether the answer must not be echoed.
    pub is_secret: bool,
}

/// What to ask a person before a run. Nothing, if the files have errors: the run reports those.
pub fn questions(
    root: &Path,
    settings: (&str, &Config),
    assignments: &[Assignment],
) -> Result<Vec<Question>> {
    let mut problems = Vec::new();
    let module = Module::read(root, Path::new(""), &mut problems)?;
    let given = gather(root, &module, settings, assignments, &mut problems)?;
    if problems.iter().any(|problem| problem.severity == Severity::Error) {
        return Ok(Vec::new());
    }
    let unanswered = module.all().filter_map(|(_, item)| {
        let Item::Variable(variable) = item else { return None };
        (variable.default.is_none() && !given.contains_key(&variable.name)).then(|| Question {
            name: variable.name.clone(),
            description: variable.description.clone(),
            is_secret: !variable.marks.is_empty(),
        })
    });
    Ok(unanswered.collect())
}

fn from_setting(setting: &plumb_core::Value) -> Result<Given> {
    let marks = if setting.is_secret() { Marks::SENSITIVE } else { Marks::NONE };
    match setting.reveal().as_str() {
        Some(text) => Ok(Given::Text(text.to_owned(), marks)),
        None => Ok(Given::Value(Value::from_core_plain(setting)?)),
    }
}

impl Gathering<'_> {
    fn variable(&self, name: &str) -> Option<&Variable> {
        if let (_, Item::Variable(variable)) = self.module.find(&format!("var.{name}"))? {
            Some(variable)
        } else {
            None
        }
    }

    /// A stray value is never quoted, since nothing says whether it is sensitive.
    fn add(&mut self, name: &str, given: Given, origin: String, stray: fn(String) -> Problem) {
        if self.variable(name).is_some() {
            self.given.insert(name.into(), (given, origin));
        } else {
            let problem =
                stray(format!("{origin} gives a value for `{name}`, but there is no such variable"));
            self.problems.push(problem.suggesting(name, self.module.names("var.")));
        }
    }

    fn file(&mut self, path: &Path, name: &Path) -> Result<()> {
        let mut problems = Vec::new();
        let body = parse_file(&read_source(path, name)?, &mut problems);
        let no_blocks = || Problem::error("a variables file holds only lines of the form `name = value`");
        problems.extend(body.blocks.iter().map(|block| no_blocks().at(block.place.clone())));
        self.problems.extend(problems.into_iter().map(unquoted));
        for attribute in body.attributes {
            self.add(
                &attribute.name.clone(),
                Given::Written(attribute),
                name.display().to_string(),
                Problem::warning,
            );
        }
        Ok(())
    }

    fn read(mut self) -> HashMap<Text, Input> {
        let mut inputs = HashMap::new();
        for (name, (given, origin)) in std::mem::take(&mut self.given) {
            let value = match given {
                Given::Value(value) => Ok(value),
                Given::Written(attribute) => evaluate_constant(&attribute.expr),
                Given::Text(text, marks)
                    if self.variable(&name).is_some_and(|variable| variable.takes_text) =>
                {
                    Ok(Value::string(text).marked(marks))
                }
                Given::Text(text, marks) => parse_expression(&Source::new(&*origin, text))
                    .map_err(|problem| vec![problem])
                    .and_then(|expr| Ok(evaluate_constant(&expr)?.marked(marks))),
            };
            let about = |problem: Problem| {
                unquoted(Problem {
                    message: format!("the value of `{name}`: {}", problem.message),
                    ..problem
                })
            };
            let value = value.map_err(|problems| self.problems.extend(problems.into_iter().map(about)));
            inputs.insert(name, Input { value: value.unwrap_or(Value::DYNAMIC), origin });
        }
        inputs
    }
}

/// Names the line without showing it: this is where users keep their secrets.
fn unquoted(mut problem: Problem) -> Problem {
    if let Some(place) = problem.place.take() {
        problem.message = format!("{}\n --> {place}", problem.message);
    }
    problem
}

impl Variable {
    /// The variable's value when it is given `input`, or nothing. The problem has no place.
    pub(crate) fn accept(&self, input: Option<&Input>) -> Result<Value, Problem> {
        let name = &self.name;
        let usable = input.filter(|input| self.nullable || !input.value.is_null());
        let value = match (usable, &self.default, input) {
            (Some(Input { value, .. }), ..)
                if value.contains_ephemeral() && !self.marks.has(Marks::EPHEMERAL) =>
            {
                return Err(Problem::error(format!("the variable `{name}` is given an ephemeral value"))
                    .with_hint("declare it with `ephemeral = true`"));
            }
            (Some(Input { value, origin }), ..) => {
                self.constraint.apply(&value.clone().marked(self.marks)).map_err(|mismatch| {
                    Problem::error(format!(
                        "the value of `{name}` from {origin} does not fit its type: {mismatch}"
                    ))
                })?
            }
            (None, Some(default), _) => default.clone(),
            (None, None, Some(_)) => {
                return Err(Problem::error(format!("the variable `{name}` cannot be null")));
            }
            (None, None, None) => {
                return Err(Problem::error(format!("the variable `{name}` has no value")).with_hint(format!(
                    "give it with `-var {name}=VALUE`, `TF_VAR_{name}`, a `.tfvars` file, or `plumb config set {name}`"
                )));
            }
        };
        let value = match value.is_known() || self.nullable || value.is_never_null() {
            true => value,
            false => Value::unknown_not_null(value.ty().clone()).marked(value.marks()),
        };
        Ok(value.marked(self.marks))
    }
}
