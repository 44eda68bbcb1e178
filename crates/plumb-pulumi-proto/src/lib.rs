//! The part of Pulumi's gRPC protocol that plumb speaks.
//!
//! Only field numbers, field types and the names of services and methods are on the wire. Messages that
//! have one shape are therefore written once, and fields that plumb neither sends nor reads are left out.

#![allow(clippy::large_enum_variant, clippy::doc_lazy_continuation)]

mod codec;

tonic::include_proto!("pulumirpc");

/// The largest message that Pulumi's SDKs send or accept, in bytes.
pub const LARGEST_MESSAGE: usize = 400 << 20;
