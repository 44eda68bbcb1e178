//! What a provider's release changes, and which resources of a stack that touches.
//!
//! | module | job |
//! |---|---|
//! | `spec`, `archive`, `release` | get each side, without running any of it |
//! | `read` | TypeScript, JavaScript, Python and schemas, into the two models below |
//! | `api` | the names and types that a program may use, and the rules over them |
//! | `code` | what happens at run time (defaults, secrets, aliases, hand-written code), and its rules |
//! | `manifest`, `role`, `lines` | files that are not code, and line differences |
//! | `compare`, `impact` | the whole comparison, and its meeting with a state |
//! | `view` | text, Markdown, HTML and JSON |

mod api;
mod archive;
mod change;
mod code;
mod compare;
mod impact;
mod lines;
mod manifest;
mod read;
mod release;
mod role;
mod spec;
mod view;

pub use self::{
    change::{Change, Class, Edit, Touch, Usage, Verdict},
    compare::{Comparison, compare},
    lines::{FileChange, Status},
    release::Release,
    spec::{Registry, Spec},
    view::{View, render},
};
