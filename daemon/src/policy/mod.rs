//! Decides what may run. Facts go in and a decision comes out: it touches no disk, and never consults the model.
//!
//! Only this module can make an [`Authorized`], running a tool takes one, and what runs is the [`Action`] inside it.

mod action;
mod apply;
mod arguments;
pub mod change;
mod confinement;
mod decide;
mod egress;
#[cfg(test)]
mod fake;
pub mod fetch;
mod files;
pub mod hosts;
mod intent;
mod jobs;
mod mcp;
mod needs;
mod offer;
mod offer_inputs;
mod opening;
mod process;
mod program;
mod refusal;
mod rights;
mod scope;
mod shell;
mod skills;
mod table;
#[cfg(test)]
mod tests;
mod verdict;

pub use action::Action;
pub use apply::{Doubt, Hold, SetFacts};
pub use confinement::Confinement;
pub use decide::{decide, describe};
pub use egress::{EgressRefusal, check_egress, is_local};
pub use files::{Area, FileAction, FileOperation, Lines};
pub use intent::Intent;
pub use jobs::{JobAction, JobChange, NewJob};
pub use mcp::{McpCall, McpRefusal, mcp_effects, mcp_process};
pub use offer::Offer;
pub use offer_inputs::Input as OfferInput;
pub use opening::Opening;
pub use process::{Process, PythonSource, read_repository};
pub use program::{allowed_own_programs, allowed_programs, python, warnings};
pub use refusal::{Alternative, Refusal};
pub use rights::Rights;
pub use scope::Scope;
pub use shell::{Shell, ShellCall, Time, shell, shell_would_work};
pub use table::{built_in_names, profile};
pub use verdict::{Authorized, Question, Verdict};
