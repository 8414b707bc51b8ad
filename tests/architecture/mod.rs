//! The daemon's life, its logs and the layout of the source: docs/architecture.md.

mod daemon;
mod logs;
pub mod structure;
