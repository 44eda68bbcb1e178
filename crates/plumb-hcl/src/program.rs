use std::{
    collections::HashMap,
    path::{Path, PathBuf},
    sync::Arc,
};

use plumb_core::{
    Config, Conventions, Failure, Map, Monitor, Program, Result, Run, RunKind, Snapshot, Text, Value,
    async_trait, failure,
};
use plumb_cty::{Marks, SchemaSource, json::type_to_core, to_core_plain};
use plumb_hcl_lang::Environment;
use plumb_tfstate::{Layout, notes, output_entry};
use tokio::sync::OnceCell;

use crate::{
    Assignment,
    blueprint::{Blueprint, ROOT, Surroundings},
    config::{Item, Module, Output, configuration_files},
    inputs,
    selection::Selection,
    walk::{Memory, Walk},
};

/// A Terraform configuration, as a program. One value serves a preview and then its update.
pub struct Hcl {
    folder: PathBuf,
    options: Options,
    environment: Environment,
    /// With whether it has errors.
    blueprint: OnceCell<(Arc<Blueprint>, bool)>,
    memory: Arc<Memory>,
}

#[derive(Clone, Default)]
pub struct Options {
    /// Asked in turn for each provider's schemas.
    pub schemas: Vec<Arc<dyn SchemaSource>>,
    pub assignments: Vec<Assignment>,
    /// Whether `--target` takes in what depends on the targets.
    pub target_dependents: bool,
    /// Whether modules are fetched afresh, at the newest versions allowed.
    pub upgrades_modules: bool,
}

/// What a glance at a folder tells.
pub struct Survey {
    /// A `backend` or `cloud` block, as it opens, and its file and line.
    pub store: Option<(String, String)>,
    pub encrypts_state: bool,
}

impl Survey {
    /// Faults in the files are left for a run to report.
    pub fn of(folder: &Path) -> Result<Self> {
        let settings = Module::read(folder, Path::new(""), &mut Vec::new())?.settings;
        Ok(Self {
            store: settings.store.map(|(opening, place)| (opening, place.to_string())),
            encrypts_state: settings.encrypts_state,
        })
    }
}

/// The value of `terraform.workspace`: the stack's setting, or else the one that it was adopted with.
pub fn workspace(run: &Run, prior: &Snapshot) -> Text {
    let setting = run.config.get("terraform:workspace").map(Config::reveal_text);
    setting.as_deref().unwrap_or(notes::workspace(prior)).into()
}

impl Hcl {
    /// `folder` is the absolute path of the root module.
    pub fn new(folder: impl Into<PathBuf>, options: Options) -> Self {
        let folder = folder.into();
        let environment = Environment::new(&folder, true);
        Self { folder, options, environment, blueprint: OnceCell::new(), memory: Arc::default() }
    }

    /// Sets the result of `plantimestamp()`, which is otherwise the present.
    pub fn planned_at(mut self, time: jiff::Timestamp) -> Self {
        self.environment.plan_time = time;
        self
    }

    async fn draw(&self, monitor: &dyn Monitor) -> Result<(Arc<Blueprint>, bool)> {
        let (run, prior) = (monitor.run(), monitor.prior());
        if run.kind == RunKind::Update && configuration_files(&self.folder)?.is_empty() {
            return Err(failure!("there is no Terraform configuration in {}", self.folder.display())
                .with_hint(
                    "go to the folder that has the `.tf` files; to delete everything, run `plumb destroy`",
                ));
        }
        let mut problems = Vec::new();
        let drawn = async {
            let root = Module::read(&self.folder, Path::new(""), &mut problems)?;
            let settings = (&*run.project, &run.config);
            let around = Surroundings {
                inputs: inputs::gather(
                    &self.folder,
                    &root,
                    settings,
                    &self.options.assignments,
                    &mut problems,
                )?,
                environment: self.environment.clone(),
                workspace: workspace(run, prior),
                upgrades_modules: self.options.upgrades_modules,
            };
            let layout = Layout::of_stack(&run.stack, &run.project);
            Blueprint::draw(root, around, (layout, prior), &self.options.schemas, &mut problems).await
        };
        let drawn = drawn.await;
        let is_faulty = self.memory.report_first(monitor.events(), problems);
        Ok((Arc::new(drawn?), is_faulty))
    }
}

#[async_trait]
impl Program for Hcl {
    fn conventions(&self) -> Conventions {
        Conventions {
            planned_order: true,
            refreshes: true,
            always_runs: true,
            continues_on_error: true,
            prunes_to_targets: true,
            adds_only: false,
        }
    }

    async fn run(&self, monitor: Arc<dyn Monitor>) -> Result<()> {
        let (blueprint, is_faulty) = self.blueprint.get_or_try_init(|| self.draw(&*monitor)).await?.clone();
        let selection =
            Selection::new(&blueprint, monitor.run(), monitor.events(), self.options.target_dependents)?;
        let walk = Walk::new(blueprint.clone(), selection, self.memory.clone(), monitor.clone());
        if is_faulty {
            walk.look_for_faults().await;
            return Err(Failure::reported());
        }
        let mut result = async {
            monitor.register(blueprint.layout.root_goal()).await?;
            let walked = walk.evaluate().await;
            if walked.is_ok() || !monitor.run().preview {
                record_checks(&*monitor, &walk);
                record_outputs(&*monitor, &blueprint, &walk.outputs_of(ROOT)).await?;
            }
            walked
        }
        .await;
        if result.is_ok() {
            // Providers may need their ephemeral credentials until the last deletion.
            result = monitor.finish().await;
        }
        walk.close().await.and(result)
    }
}

/// Stores how the conditions came out, in place of all that held only until this run.
fn record_checks(monitor: &dyn Monitor, walk: &Walk) {
    let results =
        Some(walk.check_results()).filter(|all| !all.is_empty() && monitor.run().kind != RunKind::Destroy);
    // A message may quote a value that the configuration has stripped of its mark.
    let note = results.map(|all| Value::from(Map::from([("check_results", Value::list(all))])).into_secret());
    monitor.annotate(notes::UNTIL_UPDATE, note.unwrap_or_default());
}

/// Stores the root module's outputs and their types. One that this run did not work out stays as it was.
async fn record_outputs(
    monitor: &dyn Monitor,
    blueprint: &Blueprint,
    found: &HashMap<Text, plumb_cty::Value>,
) -> Result<()> {
    let (run, prior) = (monitor.run(), monitor.prior());
    if !prior.notes.contains_key(notes::LINEAGE) {
        monitor.annotate(notes::LINEAGE, uuid::Uuid::new_v4().to_string().into());
    }
    if run.kind == RunKind::Destroy {
        return Ok(());
    }
    let stored = |name: &str| {
        let details =
            prior.notes.get(notes::OUTPUTS).and_then(|all| all.get(name)).cloned().unwrap_or_default();
        Some((prior.root()?.outputs.get(name)?.clone(), details))
    };
    let shows_unknowns = run.preview && run.kind == RunKind::Update;
    let outputs = blueprint.tree.0[ROOT].module.all().filter_map(|(_, item)| {
        let Item::Output(output) = item else { return None };
        let entry = match found.get(&output.name).filter(|value| shows_unknowns || value.is_wholly_known()) {
            Some(value) => (!value.is_null()).then(|| entry_of(output, value)),
            None => stored(&output.name),
        };
        entry.map(|(value, details)| ((output.name.clone(), value), (output.name.clone(), details)))
    });
    let (values, details): (Vec<_>, Vec<_>) = outputs.unzip();
    monitor.annotate(notes::OUTPUTS, details.into_iter().collect::<Map>().into());
    monitor.register_outputs(blueprint.layout.root(), values.into_iter().collect()).await
}

fn entry_of(output: &Output, value: &plumb_cty::Value) -> (Value, Value) {
    let fields: [(&str, Value); 3] = [
        ("type", type_to_core(value.ty())),
        ("sensitive", value.contains_sensitive().then_some(true).into()),
        ("deprecated", output.deprecated.clone().into()),
    ];
    output_entry(
        to_core_plain(&value.without_marks_deep(Marks::DECLARED).concealed_as_sensitive()),
        fields.into_iter().filter(|(_, field)| !field.is_null()).collect(),
    )
}
