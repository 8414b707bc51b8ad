//! What a turn changes, from its first staged write to its undo.
//!
//! A turn writes to a [`Stage`]. A [`Survey`] compares that with the real files, and `review` words the result. Sealing
//! makes it a [`Set`] in `ASH_HOME/changes`. An [`Order`] puts that, or a part of it, in place or takes it back.

mod apply;
mod by_product;
mod call;
mod claim;
mod content;
mod copy;
mod disk;
mod divide;
mod entry;
mod error;
#[cfg(any(test, fuzzing))]
pub mod fuzz;
mod git_index;
mod git_objects;
mod git_refs;
mod in_use;
mod listing;
mod merge;
mod migrate;
mod order;
mod part;
mod progress;
pub mod review;
mod seal;
mod selection;
mod set;
mod sets;
mod stage;
mod stored;
mod survey;
mod texts;
mod upkeep;

pub use apply::{Direction, Obstacles};
pub use call::{IN_USE, after_call, during_call};
pub use error::{ChangeError, names};
pub use listing::Verb;
pub use order::{Audit, Order};
pub use progress::{Progress, with_progress};
pub use selection::Selection;
pub use set::{Listing, Set};
pub use sets::{Sets, Shown, Wanted};
pub use stage::{Gaps, Noticed, Stage, Views};
pub use stored::Damaged;
use stored::Stored;
pub use survey::Survey;
pub use upkeep::{Health, Remains};
