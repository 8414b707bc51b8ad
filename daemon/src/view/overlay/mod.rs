//! What a view lays over the real files: covers, and upper folders with its writes. Those are in the folder of the set
//! that it will become. The kernel mounts all this as overlays, or else a [copy](super::copy) shows it.
//!
//! Whatever is in those was put there by the model. Nothing here follows a link in them.

mod closed;
mod continuing;
mod continuing_git;
mod covers;
mod cut_short;
mod dropped;
mod file_tools;
mod folders;
mod git_index;
mod git_logins;
mod git_refs;
mod hard_links;
mod layout;
pub mod marks;
mod migrate;
mod modes;
mod mount_table;
mod moved;
mod named;
mod not_kept;
mod notice;
mod originals;
mod put_back;
mod sightings;
mod stand_ins;
mod tainted_writes;
mod tops;
mod uppers;
mod warm;

pub use folders::{Overlay, key};
pub use git_logins::can_read_logins;
pub use git_refs::StagedRefs;
pub use layout::{Gaps, LaidOut, Mounted, Use};
#[cfg(any(test, fuzzing))]
pub use mount_table::parse as parse_mount_table;
