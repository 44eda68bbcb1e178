//! The keys of a snapshot's notes that Terraform's side of a stack uses.

use plumb_core::{Snapshot, Value};

/// The state's lineage: adopted, or made by the first update.
pub const LINEAGE: &str = "terraformLineage";
/// The serial of the state that was adopted.
pub const SERIAL: &str = "terraformSerial";
/// The `terraform_version` of the state that was adopted.
pub const VERSION: &str = "terraformVersion";
/// The value of `terraform.workspace`, unless it is `default`.
pub const WORKSPACE: &str = "terraformWorkspace";
/// For each provider from a public registry, by `namespace/type`, the host that the adopted state gave.
pub const HOSTS: &str = "terraformHosts";
/// For each output, all that a state file has but its value: the type above all.
pub const OUTPUTS: &str = "terraformOutputs";
/// Top-level fields that plumb does not know.
pub const EXTRA: &str = "terraformExtra";
/// What holds only until the next update: `check_results`, and `resources` with no instances.
pub const UNTIL_UPDATE: &str = "terraformUntilUpdate";

pub const DEFAULT_WORKSPACE: &str = "default";

pub fn adopted_serial(snapshot: &Snapshot) -> Option<u64> {
    snapshot.notes.get(SERIAL).and_then(Value::as_number)?.as_i64()?.try_into().ok()
}

pub fn workspace(snapshot: &Snapshot) -> &str {
    snapshot.notes.get_str(WORKSPACE).unwrap_or(DEFAULT_WORKSPACE)
}
