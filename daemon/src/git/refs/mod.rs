//! Refs as values, whichever way a repository stores them.
//!
//! ash writes them itself, under git's locks. No command of git's puts back a log as it was, or takes part in a journal.

mod change;
mod log;
mod loose;
mod reftable;
mod store;
mod values;

pub use change::{LogChange, RefChange, RefChanges};
pub use loose::PACKED;
pub use reftable::Table;
pub use store::{Edit, RefFiles};
pub use values::Refs;
