//! Questions typed at the prompt: docs/shell.md and docs/routing.md.

pub mod hooks;
mod plugins;
mod route;
