//! Drives stock Terraform providers behind the engine's [`plumb_core::Provider`] trait.
//!
//! | module | job |
//! |---|---|
//! | `wire` | one provider process, and its schemas as they come over gRPC |
//! | `plugin` | one provider program: its cached schemas and its idle processes |
//! | `change` | the host's share of planning, with no I/O |
//! | `session` | one object's life on a configured process, in typed values |
//! | `dialect`, `native`, `bridged` | how programs name types and properties, and how objects are stored |
//! | `timeouts`, `replacement` | where Pulumi's options and order meet Terraform's providers |
//! | `adapter`, `host` | the engine's traits |

mod adapter;
mod bridged;
mod change;
mod dialect;
mod host;
mod lease;
mod native;
mod plugin;
mod replacement;
mod session;
mod timeouts;
mod wire;

pub use self::{bridged::BRIDGE_PLUGIN, host::Terraform};
