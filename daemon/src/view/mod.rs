//! The place where the model's commands run: a private copy of the user's files, for one turn.
//!
//! A [`View`] is run in, read and written. It ends in a [`Snapshot`] of what differs from the real files. Nothing above
//! this module knows how the copy is made.

pub mod by_product;
mod carried;
pub mod claim;
mod copy;
mod filler;
mod findings;
mod hidden;
mod launch;
mod news;
pub mod node;
mod originals;
mod overlay;
mod record;
mod renames;
mod run;
mod scratch;
mod secret_watch;
mod session;
mod snapshot;
mod stale;
mod support;
mod temporary;
pub mod texts;
mod tool_settings;
mod trial;
mod turn_view;
mod warm;

pub use carried::{Carried, CarriedPath, CarriedRepository};
pub use copy::CopyStore;
pub use filler::{KnownStandIn, Sight};
pub use findings::{IN_USE, Noticed};
pub use news::{EndedFor, News};
pub use originals::{Certainty, EditedFirst, Original};
#[cfg(any(test, fuzzing))]
pub use overlay::parse_mount_table;
pub use overlay::{Gaps, StagedRefs};
pub use record::{Continued, Purpose, Record};
pub use renames::Renames;
pub use run::{Kind, Ran, Runner, Shell};
pub use scratch::Scratch;
pub use snapshot::Snapshot;
pub use support::ViewSupport;
pub use temporary::TemporaryFolder;
pub use turn_view::View;
pub use warm::WarmStore;
