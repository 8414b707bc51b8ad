//! What kind of place a path is: a project, a toolchain, a secret. It reads the disk, and changes nothing.

mod by_content;
mod certificates;
mod disk;
mod facts;
mod gather;
mod index;
pub mod installed;
pub mod instructions;
mod kernel;
mod level;
pub mod links;
pub mod places;
mod programs;
mod project;
mod real_disk;
mod repository;
pub mod search;
pub mod secrets;
pub mod skills;
pub mod toolchain_settings;
mod typed;
mod walk;

pub use disk::Disk;
#[cfg(test)]
pub use disk::Kind;
pub use facts::{Facts, check_viewable, system_folders};
pub use index::rest;
pub use kernel::is_kernel;
pub use level::Level;
pub use programs::{denied_programs, installed_programs};
pub use project::{git_root, project_of};
pub use real_disk::{RealDisk, anchored, find_program};
pub use repository::Repository;
pub use typed::typed_paths;
