//! File operations that the standard library lacks. They are safe on trees that a confined process has written.

pub mod acl;
pub mod content;
pub mod copy;
pub mod descriptors;
pub mod disk;
pub mod in_use;
mod json;
pub mod open_folder;
pub mod parallel;
pub mod progress;
pub mod status;
pub mod time;
pub mod tree;
mod way;
mod wording;

pub use json::read_json;
pub use way::way_to;
pub use wording::{at, names};
