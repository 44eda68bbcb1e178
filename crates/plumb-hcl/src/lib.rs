//! Runs a Terraform configuration as a program of plumb's engine.
//!
//! | module | job |
//! |---|---|
//! | `config` | one folder's files, as blocks |
//! | `blueprint` | the modules, providers, moves and graph: all that needs no resource |
//! | `selection` | the part of the graph that one run is about |
//! | `walk` | evaluates that part, and declares each instance to the engine |
//! | `lifecycle`, `provisioner` | what happens around the engine's operations |
//! | `component` | a module as a component of a program in another language |

mod blueprint;
mod component;
mod config;
mod inputs;
mod lifecycle;
mod program;
mod provisioner;
mod reference;
mod selection;
mod walk;

use plumb_core::{Failure, Place, Problem};

pub use self::{
    component::{Callee, Construction, Families, Origin, Port, Supplier},
    inputs::{Assignment, Question, questions},
    program::{Hcl, Options, Survey, workspace},
};

fn problem_at(failure: Failure, place: &Place) -> Problem {
    Problem { hint: failure.hint, ..Problem::error(failure.message).at(place.clone()) }
}
