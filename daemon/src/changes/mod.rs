//! What a turn changes, from its first staged write to its undo.
//!
//! A [`Survey`] compares the snapshot of a view with the real files, and `review` words the result. Sealing
//! makes it a [`Set`] in `ASH_HOME/changes`. An [`Order`] puts that, or a part of it, in place or takes it back.

mod apply;
mod carry;
mod contents;
mod continuation;
mod divide;
mod entry;
mod error;
mod export;
#[cfg(any(test, fuzzing))]
pub mod fuzz;
mod in_use;
mod inheritance;
mod left_view;
mod listing;
mod merge;
mod migrate;
mod migrate_git;
mod order;
mod proposal;
mod repository;
pub mod review;
mod seal;
mod selection;
mod set;
mod sets;
mod shadow;
#[cfg(test)]
mod sketch;
mod stored;
mod survey;
mod upgrade;
mod upkeep;

pub use apply::{Direction, Obstacles};
pub use error::ChangeError;
pub use export::{Comparison, Export};
pub use in_use::drop_writes_in_use;
pub use listing::Verb;
pub use order::{Audit, Order};
pub use proposal::{Proposal, Proposed, propose};
pub use selection::Selection;
pub use set::{Listing, Set, clear_staged};
pub use sets::{Sets, Shown, Wanted};
pub use stored::Damaged;
use stored::Stored;
pub use survey::Survey;
pub use upkeep::{Health, Remains};
