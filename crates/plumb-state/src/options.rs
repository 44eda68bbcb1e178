use std::{path::PathBuf, sync::Arc, time::Duration};

use plumb_core::{Diagnostic, Result, bail, failure};
use plumb_os::env;
use plumb_store::Environment;

use crate::{Compression, Keyring};

/// How a backend is used.
#[derive(Clone)]
pub struct Options {
    pub keyring: Keyring,
    /// Where the store's credentials and settings are looked up.
    pub environment: Environment,
    /// Told of takeovers, recoveries and whatever else a user should know but that is not a failure.
    pub notify: Arc<dyn Fn(Diagnostic) + Send + Sync>,
    pub compression: Compression,
    /// Whether a backend with nothing in it starts in the layout that has no projects.
    pub legacy_layout: bool,
    /// Whether each operation leaves a copy of the state under `backups/`.
    pub backups: bool,
    /// Whether every checkpoint is also kept under a name with its time.
    pub retain_checkpoints: bool,
    /// Whether a state is checked for dangling references when it is loaded and saved.
    pub check_integrity: bool,
    /// How long a lock's holder may be silent before another may take over.
    pub lease: Duration,
    /// The least time between the checkpoints that are written during an update.
    pub checkpoint_interval: Duration,
    /// Where to try, in order, to save a state that the store would not take.
    pub rescue_folders: Vec<PathBuf>,
    /// Where a holder of a remote store's lock keeps the file that shows this machine whether it lives.
    pub witness_folder: PathBuf,
}

impl Default for Options {
    fn default() -> Self {
        let folders = [std::env::current_dir().ok(), std::env::home_dir(), Some(std::env::temp_dir())];
        Self {
            keyring: Keyring::new(None),
            environment: Environment::default(),
            notify: Arc::new(drop),
            compression: Compression::None,
            legacy_layout: false,
            backups: true,
            retain_checkpoints: false,
            check_integrity: true,
            lease: Duration::from_secs(60),
            checkpoint_interval: Duration::from_secs(10),
            witness_folder: std::env::temp_dir(),
            rescue_folders: folders.into_iter().flatten().collect(),
        }
    }
}

impl Options {
    /// The defaults, as changed by `PULUMI_DIY_BACKEND_*` and `PLUMB_LOCK_LEASE`.
    pub fn from_environment() -> Result<Self> {
        let defaults = Self::default();
        let compression = match (switched_on("GZIP"), switched_on("ZSTD")) {
            (true, true) => {
                return Err(failure!("`PULUMI_DIY_BACKEND_GZIP` and `PULUMI_DIY_BACKEND_ZSTD` are both set")
                    .with_hint("unset one of the two"));
            }
            (true, false) => Compression::Gzip,
            (false, true) => Compression::Zstd,
            (false, false) => Compression::None,
        };
        let lease = match std::env::var("PLUMB_LOCK_LEASE").ok().map(|text| text.parse::<u32>()) {
            None => defaults.lease,
            Some(Ok(seconds @ 1..)) => Duration::from_secs(seconds.into()),
            Some(_) => bail!("`PLUMB_LOCK_LEASE` must be a whole number of seconds, at least 1"),
        };
        let either = |name: &str| switched_on(name) || env::switch(&format!("PULUMI_{name}"));
        Ok(Self {
            compression,
            lease,
            legacy_layout: switched_on("LEGACY_LAYOUT"),
            backups: !either("DISABLE_CHECKPOINT_BACKUPS"),
            retain_checkpoints: either("RETAIN_CHECKPOINTS"),
            ..defaults
        })
    }
}

fn switched_on(name: &str) -> bool {
    ["DIY_BACKEND", "SELF_MANAGED_STATE"].iter().any(|prefix| env::switch(&format!("PULUMI_{prefix}_{name}")))
}
