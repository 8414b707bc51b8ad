//! Questions typed at the prompt: docs/shell.md and docs/internals/routing.md.

mod expiry;
mod harmless;
pub mod hooks;
mod plugins;
mod repeat;
mod route;
mod talk;
