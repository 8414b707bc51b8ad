//! What a turn changes, from its first staged write to its undo.
//!
//! A turn writes to a [`Stage`]. A [`Survey`] compares that with the real files, and `review` words the result. Sealing
//! makes it a [`Set`] in `ASH_HOME/changes`, which `apply` puts in place or takes back, whole or not at all.

mod apply;
mod by_product;
mod disk;
mod entry;
mod error;
#[cfg(any(test, fuzzing))]
pub mod fuzz;
mod git_index;
mod git_objects;
mod git_refs;
mod progress;
pub mod review;
mod seal;
mod set;
mod sets;
mod stage;
mod survey;

pub use apply::Direction;
pub use error::{ChangeError, names};
pub use progress::with_progress;
pub use set::{Listing, Set};
pub use sets::Sets;
pub use stage::{Gaps, Noticed, Stage, Views};
pub use survey::Survey;
