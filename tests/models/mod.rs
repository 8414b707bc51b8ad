//! Model settings, reasoning and cost: docs/models.md.

mod cost;
mod settings;
