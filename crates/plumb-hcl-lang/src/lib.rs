//! The HCL language as OpenTofu 1.11 speaks it, apart from what its blocks mean.
//!
//! [`parse_file`] gives a [`Body`]. [`evaluate`] gives the value of one [`Expr`] in a [`Scope`], and
//! [`decode_body`] that of a whole body under a provider's schema. Every fault is a
//! [`plumb_core::Problem`] with its place, and none quotes a sensitive or ephemeral value.

mod constraint;
mod decode;
mod eval;
mod functions;
mod limits;
mod scope;
mod syntax;

pub use self::{
    constraint::TypeConstraint,
    decode::{check_body, decode_body},
    eval::{evaluate, evaluate_as, evaluate_constant},
    scope::{Environment, Scope, Variables},
    syntax::{
        Attribute, Block, Body, Expr, MAX_NESTING, ProviderCall, Traversal, TraversalStep, is_identifier,
        parse_expression, parse_file, parse_template,
    },
};
