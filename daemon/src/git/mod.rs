//! Git's data and settings, read from their files.

pub mod index;
pub mod objects;
pub mod refs;
pub mod settings;
