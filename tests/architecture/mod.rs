//! The daemon's life, its logs and the layout of the source: docs/internals/architecture.md.

mod daemon;
#[cfg(all(target_os = "linux", target_env = "gnu"))]
pub mod disk;
mod logs;
pub mod structure;
