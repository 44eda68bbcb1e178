//! Terraform's objects and state files, as plumb's resources and snapshots. Nothing here needs a provider.

mod address;
mod adopt;
mod conceal;
mod export;
mod file;
mod layout;
pub mod notes;
pub mod object;
mod provider_address;
mod rename;
pub mod sensitive;
pub mod token;

pub use self::{
    address::*, adopt::*, conceal::*, export::*, file::*, layout::*, provider_address::*, rename::*,
};
