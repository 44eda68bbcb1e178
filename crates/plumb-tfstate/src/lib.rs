//! Terraform's objects and state files, as plumb's resources and snapshots. Nothing here needs a provider.

pub mod object;
pub mod sensitive;
pub mod token;
