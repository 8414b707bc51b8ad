//! What kind of place a path is: a project, a toolchain, a secret. It reads the disk, and changes nothing.

pub mod installed;
mod kernel;
pub mod links;
pub mod places;
pub mod programs;
mod project;
mod repository;
mod resolve;
pub mod search;
pub mod secrets;
pub mod toolchain_settings;

pub use kernel::is_kernel;
pub use programs::find_program;
pub use project::{git_root, project_of};
pub use repository::Repository;
pub use resolve::anchored;
