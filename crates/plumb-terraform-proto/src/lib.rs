//! The messages of Terraform's plugin protocols 5 and 6.
//!
//! Only field numbers and types are on the wire, and the two protocols agree on nearly all of them. So
//! each message is written once, and fields that plumb neither sends nor reads are left out.

include!(concat!(env!("OUT_DIR"), "/terraform.rs"));
