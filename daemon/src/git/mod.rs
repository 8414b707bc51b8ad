//! Git's data and settings, by what they mean: refs as values, the index as a list, and objects by their hashes.
//!
//! It starts no process, so a crash can be put right without git. What only git can tell is asked in `changes`.

mod bytes;
pub mod config;
pub mod copies;
pub mod credentials;
pub mod folder;
#[cfg(any(test, fuzzing))]
pub mod fuzz;
pub mod housekeeping;
pub mod index;
pub mod inert;
pub mod logins;
pub mod names;
pub mod objects;
pub mod patch;
pub mod refs;
mod scripts;
pub mod setup;
pub mod todo;
