//! The policy packs that a command is given.

use std::{path::PathBuf, sync::Arc};

use plumb_core::{FailureKind, PolicyPack, Result, Run, failure};
use plumb_pulumi::{PolicyChoice, Pulumi};

#[derive(clap::Args, Clone, Debug, Default)]
pub struct PolicyFlags {
    /// Check every resource against the policy pack in this folder
    #[arg(long, value_name = "FOLDER")]
    pub policy_pack: Vec<PathBuf>,
    /// A JSON file of settings for each `--policy-pack`, in the same order
    #[arg(long, value_name = "FILE")]
    policy_pack_config: Vec<PathBuf>,
    /// Remediations are shown with or without this.
    #[arg(long, hide = true)]
    show_policy_remediations: bool,
}

/// Starts the packs for each run of a command, since a pack is told whether its run is a preview.
pub struct Policies {
    choices: Vec<PolicyChoice>,
    pulumi: Pulumi,
}

impl Policies {
    pub fn new(flags: &PolicyFlags, pulumi: &Pulumi) -> Result<Self> {
        let (packs, configs) = (&flags.policy_pack, &flags.policy_pack_config);
        if !configs.is_empty() && configs.len() != packs.len() {
            return Err(failure!(
                "`--policy-pack-config` must be given once for each `--policy-pack`, or not at all"
            )
            .of_kind(FailureKind::Usage));
        }
        let choice = |(index, folder): (usize, &PathBuf)| PolicyChoice {
            folder: folder.clone(),
            config: configs.get(index).cloned(),
        };
        Ok(Self { choices: packs.iter().enumerate().map(choice).collect(), pulumi: pulumi.clone() })
    }

    pub fn is_empty(&self) -> bool {
        self.choices.is_empty()
    }

    pub async fn start(&self, run: &Run) -> Result<Vec<Arc<dyn PolicyPack>>> {
        futures::future::try_join_all(self.choices.iter().map(|choice| self.pulumi.policy_pack(choice, run)))
            .await
    }
}
