//! The engine in process, on a model cloud. Every run checks the state after each prefix of its journal.

mod cloud;
mod model;
mod ordering;
mod plans;
mod program;
mod recovery;
mod refreshing;
mod replacing;
mod safety;
mod scenario;
mod targeting;
